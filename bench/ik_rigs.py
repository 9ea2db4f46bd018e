"""Skeletons with human joint limits, and random poses within those limits."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import osteo
from osteo import rotations
from osteo._host.arrays import Doubles

Range = tuple[float, float]
LOCKED = (0.0, 0.0)


class Bone(NamedTuple):
    """A bone along its +Y. Angles are degrees, and `rotation` is a vector in the parent's space."""

    parent: int
    offset: tuple[float, float, float]
    rotation: tuple[float, float, float]
    length: float
    x: Range = LOCKED
    y: Range = LOCKED
    z: Range = LOCKED


@dataclass
class Rig:
    bones: list[Bone]
    effectors: list[int]

    def __post_init__(self) -> None:
        heads, frames = np.zeros((len(self.bones), 3)), np.zeros((len(self.bones), 4))
        for joint, bone in enumerate(self.bones):
            frames[joint] = rotations.from_vector(np.radians(bone.rotation))
            if bone.parent >= 0:
                frames[joint] = rotations.multiply(frames[bone.parent], frames[joint])
                heads[joint] = (
                    heads[bone.parent] + rotations.to_matrix(frames[bone.parent]) @ bone.offset
                )
        tails = heads + rotations.to_matrix(frames)[:, :, 1] * [
            [bone.length] for bone in self.bones
        ]
        parents = [bone.parent for bone in self.bones]
        self.skeleton = osteo.Skeleton(heads, parents, tails=tails, orientations=frames)
        self.ranges = np.radians([(bone.x, bone.y, bone.z) for bone in self.bones])
        self.limits = {
            joint: osteo.ik.Limit(*axes) for joint, axes in enumerate(self.ranges.tolist())
        }

    def random_angles(self, count: int, seed: int = 0) -> Doubles:
        """Returns (count, joints, 3) angles within the limits: swing x, twist y and swing z."""
        rng = np.random.default_rng(seed)
        angles = np.zeros((count, len(self.bones), 3))
        for joint, ranges in enumerate(self.ranges):
            tried = rng.uniform(ranges[:, 0], ranges[:, 1], (4 * count + 40, 3))
            angles[:, joint] = tried[self.in_ellipse(joint, tried) <= 1][:count]
        return angles

    def in_ellipse(self, joint: int, angles: Doubles) -> Doubles:
        """Returns each swing's radius in the joint's ellipse of limits, which is 1 on the limit."""
        sines = rotations.from_vector(angles * [1, 0, 1])[..., [1, 3]]
        low, high = np.abs(np.sin(self.ranges[joint, [0, 2]] / 2)).T
        reach: Doubles = np.linalg.norm(
            sines / np.maximum(np.where(sines > 0, high, low), 1e-9), axis=-1
        )
        return reach

    def goals(self, angles: Doubles) -> tuple[Doubles, Doubles]:
        swings, twists = (rotations.from_vector(angles * axes) for axes in ([1, 0, 1], [0, 1, 0]))
        return self.tips(osteo.Pose(rotations.multiply(swings, twists)))

    def tips(self, pose: osteo.Pose) -> tuple[Doubles, Doubles]:
        """Returns the effectors' positions and orientations in a pose."""
        matrices = self.skeleton.joint_matrices(pose)[..., self.effectors, :3, :]
        lengths = np.array([[self.bones[joint].length] for joint in self.effectors])
        return matrices[..., 3] + lengths * matrices[..., 1], rotations.from_matrix(
            matrices[..., :3]
        )


def _arm(parent: int, first: int, offset: float, side: int = 1, bend: float = 10) -> list[Bone]:
    def mirrored(low: float, high: float) -> Range:
        return (low, high) if side > 0 else (-high, -low)

    return [
        Bone(parent, (0, offset, 0), (0, 0, 0), 0.3, (-45, 130), mirrored(-70, 90), (-90, 90)),
        Bone(first, (0, 0.3, 0), (bend, 0, 0), 0.26, (-bend, 145 - bend), (-85, 85)),
        Bone(first + 1, (0, 0.26, 0), (0, 0, 0), 0.09, (-70, 80), LOCKED, mirrored(-20, 35)),
    ]


def _humanoid() -> list[Bone]:
    bones = [Bone(-1, (0, 0, 0), (0, 0, 0), 0.1, (-30, 30), (-45, 45), (-20, 20))]
    for joint, rise in enumerate((0.1, 0.13, 0.13)):
        bones.append(Bone(joint, (0, rise, 0), (0, 0, 0), 0.13, (-15, 30), (-15, 15), (-15, 15)))
    bones += [Bone(3, (0, 0.15, 0), (0, 0, 0), 0.1), Bone(4, (0, 0.1, 0), (0, 0, 0), 0.15)]
    for side in (1, -1):
        first, spread = len(bones), (-25, 45) if side > 0 else (-45, 25)
        bones += [
            Bone(3, (0.03 * side, 0.11, 0), (0, 0, -90 * side), 0.15, (-20, 20), LOCKED, (-20, 20)),
            *_arm(first, first + 1, 0.15, side),
            Bone(0, (0.09 * side, -0.05, 0), (0, 0, 180), 0.43, (-30, 120), (-40, 40), spread),
            Bone(first + 4, (0, 0.43, 0), (-5, 0, 0), 0.42, (-135, 5)),
            Bone(first + 5, (0, 0.42, 0), (70, 0, 0), 0.15, (-45, 20), LOCKED, (-20, 20)),
        ]
    return bones


_TAIL = [
    Bone(j - 1, (0, 0.05, 0), (0, 0, 0), 0.05, (-30, 30), (-30, 30), (-30, 30)) for j in range(20)
]
RIGS = {
    "arm": Rig(_arm(-1, 0, 0), [2]),
    "straight arm": Rig(_arm(-1, 0, 0, bend=0), [2]),
    "tail": Rig(_TAIL, [19]),
    "humanoid": Rig(_humanoid(), [9, 12, 16, 19]),
}
