"""An armature as the solvers see it: in its own space, with its bones' IK settings."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from bpy.types import Object, PoseBone
from mathutils import Matrix

import osteo
from osteo._host.arrays import Doubles
from osteo._host.posing import first_mismatch

from . import checks, keys, read

# These constraints only restrict a bone. `PosedArmature.mismatch` reports one that spoils a result.
_LIMITING_CONSTRAINTS = {
    "LIMIT_ROTATION",
    "LIMIT_LOCATION",
    "LIMIT_SCALE",
    "LIMIT_DISTANCE",
    "FLOOR",
}


class PosedArmature:
    """An armature's skeleton and pose. It holds Blender data, so it lasts for one call only."""

    def __init__(self, rig: Object) -> None:
        checks.check_has_bones(rig)
        bones = rig.data.bones
        self.rig, self.bones = rig, [rig.pose.bones[bone.name] for bone in bones]
        rest = _matrices(bones, "matrix_local")
        self.skeleton = osteo.Skeleton(
            rest[:, :3, 3],
            [bone.parent.name if bone.parent else None for bone in bones],
            names=bones.keys(),
            tails=read.column(bones, "tail_local", np.float32, 3),
            orientations=osteo.rotations.from_matrix(rest[:, :3, :3]),
        )
        self._order = [rig.pose.bones.find(bone.name) for bone in bones]
        self._driven = _driven_bones(rig)

    def matrices(self) -> Doubles:
        """Returns each joint's matrix in armature space, as last evaluated with constraints."""
        return _matrices(self.rig.pose.bones, "matrix")[self._order]

    def limits(self, names: Iterable[str]) -> dict[str, osteo.ik.Limit]:
        return {name: _limit(self.rig.pose.bones[name]) for name in names}

    def stiffness(self, names: Iterable[str]) -> dict[str, Doubles]:
        bones = (self.rig.pose.bones[name] for name in names)
        return {
            b.name: np.array([b.ik_stiffness_x, b.ik_stiffness_y, b.ik_stiffness_z]) for b in bones
        }

    def chain(self, name: str, length: int, warnings: list[str]) -> list[str]:
        """Returns the names of a bone and its ancestors: `length` bones, or all if that is 0.

        The chain ends below a driven bone, and then a warning is added to `warnings`.
        """
        bone = self.rig.pose.bones[name]
        names = [link.name for link in (bone, *bone.parent_recursive)][: length or None]
        self.refuse_driven(names[:1])
        if driven := next((name for name in names if name in self._driven), None):
            warnings.append(f"the chain stops short, because {self._describe(driven)}")
            return names[: names.index(driven)]
        return names

    def refuse_driven(self, names: Iterable[str]) -> None:
        if driven := [name for name in names if name in self._driven]:
            reasons = "; ".join(map(self._describe, driven[:3]))
            raise osteo.InputError(f"{reasons}, which would defeat the solve")

    def channels(
        self,
        pose: osteo.Pose,
        written: Sequence[tuple[str, str]],
        near: keys.Channels,
    ) -> keys.Channels:
        """Returns the values of the `written` channels that give `pose`, however bones inherit."""
        matrices, values = self.skeleton.joint_matrices(pose), {}
        for name, channel in written:
            joint = self.skeleton.index(name)
            bone, parent_matrices = self.bones[joint], {}
            if bone.parent:
                parent_matrices["parent_matrix"] = Matrix(matrices[self.skeleton.parents[joint]])
                parent_matrices["parent_matrix_local"] = bone.parent.bone.matrix_local
            basis = bone.bone.convert_local_to_pose(
                Matrix(matrices[joint]), bone.bone.matrix_local, invert=True, **parent_matrices
            )
            values[name, channel] = keys.channel_value(bone, channel, basis, near[name, channel])
        return values

    def by_frame(
        self,
        frames: Sequence[int],
        poses: osteo.Pose,
        written: Sequence[tuple[str, str]],
        near: keys.Channels,
    ) -> dict[int, keys.Channels]:
        """Returns the `channels` of each pose, with rotations continuous from frame to frame."""
        keyed = {}
        for index, frame in enumerate(frames):
            keyed[frame] = near = self.channels(poses[index], written, near)
        return keyed

    def rotations(self, names: Iterable[str]) -> list[tuple[str, str]]:
        return [(name, keys.rotation_property(self.rig.pose.bones[name])) for name in names]

    def mismatch(
        self, pose: osteo.Pose, written: Sequence[tuple[str, str]], frame: int
    ) -> str | None:
        """Returns a warning if Blender does not show a written bone where `pose` has it."""
        joints = [self.skeleton.index(name) for name, _ in written]
        lengths = [bone.bone.length for bone in self.bones]
        joint = first_mismatch(self.skeleton, pose, self.matrices(), joints, lengths)
        if joint is None:
            return None
        return (
            f'bone "{self.skeleton.names[joint]}" is not where it was solved at frame '
            f"{frame}. A limit constraint holds it, or it needs shear, which keys cannot "
            "hold: then set Inherit Scale to Full, or unparent it for a flat hierarchy"
        )

    def _describe(self, name: str) -> str:
        return f'bone "{name}" is driven by {self._driven[name]}'


def _matrices(items: Any, name: str) -> Doubles:
    return (
        read.column(items, name, np.float32, 16).reshape(-1, 4, 4).transpose(0, 2, 1).astype(float)
    )


def _limit(bone: PoseBone) -> osteo.ik.Limit:
    def axis(name: str) -> tuple[float, float] | None:
        if getattr(bone, f"lock_ik_{name}"):
            return 0, 0
        limited = getattr(bone, f"use_ik_limit_{name}")
        return (
            (getattr(bone, f"ik_min_{name}"), getattr(bone, f"ik_max_{name}")) if limited else None
        )

    return osteo.ik.Limit(*map(axis, "xyz"))


def _bones_set_by(constraint: Any, bone: PoseBone) -> list[PoseBone]:
    """Returns the bones that a constraint on `bone` sets."""
    if constraint.type not in ("IK", "SPLINE_IK"):
        return [bone]
    # Without Use Tail, an IK chain ends at the bone's head, and so is counted from its parent.
    skipped = constraint.type == "IK" and not constraint.use_tail
    return [bone, *bone.parent_recursive][skipped:][: constraint.chain_count or None]


def _driven_bones(rig: Object) -> dict[str, str]:
    """Returns, by bone, a description of the constraint or driver that overrides its channels."""
    driven = {}
    for bone in rig.pose.bones:
        for constraint in bone.constraints:
            active = constraint.enabled and constraint.influence > 0
            if (
                not active
                or constraint.type in _LIMITING_CONSTRAINTS
                or not (constraint.is_valid or constraint.type == "IK")
            ):
                continue
            for link in _bones_set_by(constraint, bone):
                driven[link.name] = f'the constraint "{constraint.name}" on "{bone.name}"'
    for curve in rig.animation_data.drivers if rig.animation_data else ():
        owner, _, name = curve.data_path.rpartition(".")
        if (
            not curve.mute
            and owner.startswith("pose.bones")
            and name.startswith(("rotation_", "location"))
        ):
            driven |= {
                b.name: f"a driver on its {name}"
                for b in rig.pose.bones
                if b.path_from_id() == owner
            }
    return driven
