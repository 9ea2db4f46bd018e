"""Pulling one bone while the body follows and pinned bones stay, and the pins themselves."""

from typing import Any

import numpy as np
from bpy.props import BoolProperty
from bpy.types import Context, Object

import osteo
from osteo._base.arrays import Doubles

from ..common.operators import OsteoOperator, option_description
from ..common.puppet import Puppet
from .posing import posing_needs

# A custom property of the pose bone. Its value is the version of this format.
PIN, PIN_VERSION = "osteo_pin", 1

_STEPS = 8


def pinned(rig: Object) -> list[str]:
    return [bone.name for bone in rig.pose.bones if bone.get(PIN)]


class Pull:
    """The pose depends only on how far the bone is pulled, so going back undoes it."""

    def __init__(
        self, puppet: Puppet, start: osteo.Pose, bone: str, chain_length: int, free_root: bool
    ) -> None:
        skeleton, self.warnings = puppet.skeleton, list[str]()
        self.chain = puppet.chain(bone, chain_length, self.warnings)
        root, moved = self.chain[-1], dict.fromkeys(self.chain)
        pins = []
        for name in pinned(puppet.rig):
            line = [name, *(above.name for above in puppet.rig.pose.bones[name].parent_recursive)]
            if name != bone and root in line:
                pins.append(
                    osteo.ik.Effector(
                        name, offset=(0, 0, 0), position_weight=30, orientation_weight=30
                    )
                )
                moved |= dict.fromkeys(line[: line.index(root)])
        puppet.refuse_driven(moved)
        # With its feet pinned, a body that could not shift would hardly move at all.
        top = puppet.rig.pose.bones[root]
        movable = not top.bone.use_connect and not any(top.lock_location)
        slides = movable and (free_root or (top.parent is None and bool(pins)))
        self.written = puppet.rotations(moved) + [(root, "location")] * slides

        ease = _ease(skeleton)
        stiffness = {
            n: 1 - (1 - own) * ease[skeleton.index(n)] for n, own in puppet.stiffness(moved).items()
        }

        def solver(effectors: list[osteo.ik.Effector]) -> osteo.ik.Solver:
            limits = puppet.limits(moved)
            return osteo.ik.Solver(
                skeleton,
                effectors,
                root=root,
                free_root=slides,
                limits=limits,
                stiffness=stiffness,
                restarts=0,
            )

        self._all = solver([osteo.ik.Effector(bone, orientation_weight=0), *pins])
        self._pins = solver(pins) if pins else None
        self._start = start
        held = skeleton.joint_matrices(start)[
            [skeleton.index(j) for j in (bone, *(p.joint for p in pins))], :3
        ]
        self._points = held[:, :, 3].copy()
        self._points[0] += held[0, :, 1] * puppet.rig.data.bones[bone].length
        self._turns = osteo.rotations.from_matrix(held[:, :, :3])

    def pose(self, offset: Doubles) -> osteo.Pose:
        """`offset` is in the armature's space."""
        pose, goals = self._start, self._points.copy()
        for step in range(1, _STEPS + 1):
            goals[0] = self._points[0] + offset * step / _STEPS
            pose = self._all.solve(goals, self._turns, start=pose).pose
        if self._pins:  # Out of reach, the pull has drawn them a little off their places.
            pose = self._pins.solve(goals[1:], self._turns[1:], start=pose).pose
        return pose


def _ease(skeleton: osteo.Skeleton) -> Doubles:
    """By joint: the more of the body a bone carries, the less readily it turns."""
    carried = np.linalg.norm(skeleton.tails - skeleton.heads, axis=1)
    total = carried.sum()
    for joint in reversed(range(len(skeleton))):  # Blender lists parents first.
        if skeleton.parents[joint] >= 0:
            carried[skeleton.parents[joint]] += carried[joint]
    ease: Doubles = np.maximum((1 - carried / total) ** 4, 0.02)
    return ease


class OSTEO_OT_pin_bones(OsteoOperator):
    """Pin the selected bones, so that Drag Pose leaves them where they are"""

    bl_idname = "osteo.pin_bones"
    bl_label = "Pin Bones"

    clear: BoolProperty(name="Clear", description="Unpin the selected bones", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return option_description(properties, "clear")

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return posing_needs(context)

    def run(self, context: Context) -> None:
        for bone in context.selected_pose_bones:
            if self.clear:
                bone.pop(PIN, None)
            else:
                bone[PIN] = PIN_VERSION
