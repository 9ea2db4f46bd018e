"""Retargeting with a match that the user can edit, and ragdolls for a host's own physics engine.

`REQUIRED_PARTS` names the parts of a body that `osteo.retarget` cannot do without.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from osteo._anatomy import parts
from osteo._anatomy.humanoid import NEEDED
from osteo._base.arrays import Bools, Doubles
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton
from osteo._motion.capsule import Capsule
from osteo._motion.physics import overlap

REQUIRED_PARTS: tuple[str, ...] = NEEDED


def find_parts(skeleton: Skeleton) -> dict[str, str]:
    """Returns the joint's name for each part of the body that is found, such as "foot.L".

    Unlike `osteo.match_joints`, this raises nothing if a required part is missing.
    """
    return {part: skeleton.names[joint] for part, joint in parts.find_parts(skeleton).parts.items()}


def rotated_joints(poses: Pose) -> Bools:
    """Returns, by joint, whether it is rotated from rest in any frame, and so needs keys."""
    varies = np.ptp(poses.rotations, axis=0).any(axis=1)
    rotated: Bools = varies | (np.abs(poses.rotations[0, :, 0]) < 1 - 1e-9)
    return rotated


def travelling_joints(skeleton: Skeleton, poses: Pose) -> list[str]:
    """Returns the names of the joints that are moved from rest in any frame."""
    moves = np.abs(poses.translations).max(axis=(0, 2))
    return [skeleton.names[j] for j in np.flatnonzero(moves > 1e-4 * np.ptp(skeleton.heads))]


def overlapping_capsules(capsules: Sequence[Capsule], skinning: Doubles) -> list[list[int]]:
    """Returns, for each capsule, the earlier capsules that it must not collide with.

    Those overlap it at rest or in the pose of the (joints, 4, 4) skinning matrices, so an engine
    would throw them apart. A capsule's parent is left out.
    """
    posed = [capsule._moved(skinning) for capsule in capsules]
    return [
        [
            other
            for other in range(index)
            if other != capsule.parent
            and any(overlap(state[index], state[other]) for state in (capsules, posed))
        ]
        for index, capsule in enumerate(capsules)
    ]


def limits_from_pose(capsule: Capsule, parent: Capsule, skinning: Doubles) -> Doubles:
    """Returns the capsule's (3, 2) limits, counted from a pose and not from rest.

    The pose is given by its (joints, 4, 4) skinning matrices. A range that does not hold 0 means
    that the pose is beyond that limit.
    """
    return capsule.limits - capsule._angles(skinning, parent)[:, None]
