"""Gives a biped an engine's humanoid: its joints' parents, names and axes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from osteo import rotations
from osteo._anatomy import Role
from osteo._anatomy.build import Build
from osteo._anatomy.vrm import vrm_joints, vrm_spine
from osteo._base.arrays import Doubles
from osteo._model.skeleton import Skeleton, ancestry
from osteo._placement.hinges import frame_of, hinge_of, squared
from osteo._placement.landmarks import ARM, FINGERS, LEG, SIDES, split_side
from osteo.io._engine.engines import Engine
from osteo.io._gltf.humanoid import PARENTS, parent_among

_LONG_BONES = [
    (side + top, side + bottom)
    for side in SIDES
    for limb in (ARM[1:4], LEG[:3])
    for top, bottom in pairwise(limb)
]
_SPINE = ("spine", "chest", "upperChest")


class Humanoid:
    """The parts of a biped, in a skeleton that has only the kept joints and a root at index 0.

    Args:
        skeleton: That skeleton.
        declared: The joints that the file declares to be a humanoid's, by their VRM names.

    Attributes:
        joints: The joints by their VRM names, which are extended by such as "leftLowerArmTwist2",
            "leftIndexMetacarpal" and "neck2". It is empty if the body is no biped.
        parents: The skeleton's parents, with those joints hung as VRM hangs them.
        axes: The body's left, up and forward as columns.
    """

    def __init__(self, skeleton: Skeleton, declared: Mapping[str, int], engine: Engine) -> None:
        self._skeleton, self._engine, self._build = skeleton, engine, Build(skeleton)
        build, self.axes = self._build, np.eye(3)
        self.parents: list[int] = skeleton.parents.tolist()
        self.joints: dict[str, int] = {}
        if not build.stands or build.axes is None or not (found := vrm_joints(skeleton, build)):
            return
        found |= vrm_spine(found, build)
        if "spine" not in found and (spines := build.topmost(Role.SPINE)):
            found["spine"] = spines[0]  # The rig hangs the hips from it, or the head beside it.
        if len(jaws := build.topmost(Role.JAW)) == 1:
            found["jaw"] = jaws[0]
        if {"hips", *(top for top, _ in _LONG_BONES)} <= declared.keys():
            found = dict(declared)
        for bone in PARENTS:
            if found.get(bone, 0) not in (0, *self.joints.values()):
                self.joints[bone] = found[bone]
        if not {"hips", *(top for top, _ in _LONG_BONES)} <= self.joints.keys():
            self.joints = {}
            return
        self.axes = squared(build.axes)
        self._hang_parts()
        self._name_palms()
        self._name_twists()
        self._number_trunk()

    @property
    def points(self) -> dict[str, Doubles]:
        """The place of each of the `joints`."""
        return {bone: self._skeleton.heads[joint] for bone, joint in self.joints.items()}

    def names(self) -> dict[int, str]:
        """Returns the engine's name for each joint of the humanoid."""
        return {joint: self._engine.preset.name(bone) for bone, joint in self.joints.items()}

    def frames(self) -> dict[int, Doubles]:
        """Returns the engine's axes, as columns, for each joint of the humanoid."""
        points, frames = self.points, {}
        for bone, joint in self.joints.items():
            base = bone.partition("Twist")[0]
            hinge = hinge_of(base, points, self.axes, steady=True)
            frames[joint] = self._engine.preset.axes(base, frame_of(self._along(base), hinge))
        return frames

    def _above(self, joint: int) -> Iterator[int]:
        return iter(ancestry(self.parents, joint)[1:])

    def _hang_parts(self) -> None:
        """Hangs each part from its parent in VRM, unless only unnamed joints lie between."""
        named = {0, *self.joints.values()}
        for bone, joint in self.joints.items():
            parent = self.joints.get(parent_among(bone, self.joints), 0)
            is_thumb = split_side(bone)[1] == FINGERS["Thumb"][0]  # Rigify's is on a palm bone.
            if is_thumb or next(j for j in self._above(joint) if j in named) != parent:
                self.parents[joint] = parent

    def _name_palms(self) -> None:
        knuckles = {
            side + finger: self.joints[side + chain[0]]
            for side in SIDES
            for finger, chain in FINGERS.items()
            if side + chain[0] in self.joints
        }
        palms = [self.parents[joint] for joint in knuckles.values()]
        for finger, palm in zip(knuckles, palms, strict=True):
            is_own = palms.count(palm) == 1 and palm not in self.joints.values()
            if is_own and self._build.roles[palm] == Role.PALM:
                self.joints[finger + "Metacarpal"] = palm

    def _name_twists(self) -> None:
        """Names twist joints and a long bone's further segments, and hangs them beside the limb."""
        roles, heads, named = self._build.roles, self._skeleton.heads, set(self.joints.values())
        for top, bottom in _LONG_BONES:
            start, end = self.joints[top], self.joints.get(bottom, 0)
            twists = [
                joint
                for joint in range(1, len(roles))
                if joint not in named
                and next((j for j in self._above(joint) if j in named), 0) == start
                and (roles[joint] == Role.TWIST or joint in self._above(end))
            ]
            twists.sort(key=lambda joint: float(np.linalg.norm(heads[joint] - heads[start])))
            bones = [f"{top}Twist{number + 1 if number else ''}" for number in range(len(twists))]
            own = {self._skeleton.names[joint]: joint for joint in twists}
            if own.keys() == set(names := list(map(self._engine.preset.name, bones))):
                twists = [own[name] for name in names]  # They have the engine's names already.
            self.joints |= zip(bones, twists, strict=True)
            for joint in (*twists, end) if end else twists:
                self.parents[joint] = start

    def _number_trunk(self) -> None:
        if "head" not in self.joints:
            return
        line = ancestry(self.parents, self.joints["head"])[::-1]
        hips, neck = (line.index(self.joints.get(bone, line[-1])) for bone in ("hips", "neck"))
        self.joints |= {f"neck{n}": joint for n, joint in enumerate(line[neck + 1 : -1], start=2)}
        if self._engine.numbers_spine:
            self.joints = {bone: j for bone, j in self.joints.items() if bone not in _SPINE}
            self.joints |= {f"spine{n}": j for n, j in enumerate(line[hips + 1 : neck], start=1)}

    def _along(self, bone: str) -> Doubles:
        """Returns the direction of a bone: towards the next joint of its chain, if there is one."""
        heads, joint, (side, part) = self._skeleton.heads, self.joints[bone], split_side(bone)
        _, up, forward = self.axes.T
        if part in ("Eye", "jaw", "Toes"):
            return np.array(forward)
        if side:
            chains = (ARM, ("Hand", FINGERS["Middle"][0]), LEG, *FINGERS.values())
            following = [side + b for chain in chains for a, b in pairwise(chain) if a == part]
            following.append(bone.replace("Metacarpal", "Proximal"))
            ends = [self.joints[b] for b in following if b in self.joints and b != bone]
        else:
            line = ancestry(self.parents, self.joints.get("head", joint))
            ends = line[: line.index(joint)][::-1] if joint in line else []
        for end in ends:
            if np.linalg.norm(direction := heads[end] - heads[joint]) > 1e-4 * np.ptp(heads):
                return np.array(direction)
        if not side or part == "Foot":
            return np.array(forward if side else up)
        return self._last_direction(joint)

    def _last_direction(self, joint: int) -> Doubles:
        """Returns the joint's own axis that best continues its chain, or else that continuation."""
        heads = self._skeleton.heads
        onward: Doubles = heads[joint] - heads[self.parents[joint]]
        own = rotations.to_matrix(self._skeleton.orientations[[self.parents[joint], joint]])
        # Only a rig whose parent bone lies on one of its own axes tells anything by its axes.
        if np.abs(local := onward @ own[0]).max() > 0.999 * np.linalg.norm(onward):
            return np.array(own[1] @ local)
        return onward
