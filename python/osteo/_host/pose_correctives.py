"""Pose correctives in a host: which joint a sculpt is about, and the numbers for its drivers."""

from __future__ import annotations

import numpy as np

from osteo import rotations
from osteo._base.arrays import Bools, Doubles, Floats, Indices
from osteo._model.skeleton import Skeleton
from osteo._shapes.pose_space import SAME_POSE, PoseSpace, Quaternion, read_pose_rule

__all__ = ["PoseSpace", "Quaternion", "read_pose_rule", "sculpted_joint"]

_FULL_TURN = np.radians(45)  # A joint that is turned farther than this is no likelier for it.
_NEAR = 0.02  # Distances under this fraction of the mesh's size count alike.
_OFF_SEAM = 0.1  # What a vertex counts for if the joint moves it wholly or not at all.


def sculpted_joint(
    skeleton: Skeleton,
    quaternions: Doubles,
    points: Doubles,
    influences: tuple[Indices, Floats],
    deltas: Doubles,
) -> int | None:
    """Returns the turned joint that a sculpt most likely corrects, or None if none bends the mesh.

    A joint scores for each sculpted vertex by how far the vertex was moved, how near it is, and how
    evenly it is shared between the two sides of the joint.

    Args:
        skeleton: The skeleton at rest.
        quaternions: (joints, 4): the pose.
        points: (vertices, 3) at rest, in the skeleton's space.
        influences: The (vertices, k) joints and values of the skin weights.
        deltas: (vertices, 3): what the sculpt adds.
    """
    joints, values = influences
    angles = np.linalg.norm(rotations.to_vector(quaternions), axis=1)
    weighted: Bools = np.isin(np.arange(len(skeleton)), joints[values > 0])
    moved = np.flatnonzero(deltas.any(axis=1))
    sizes, near = np.linalg.norm(deltas[moved], axis=1), _NEAR * np.ptp(points, axis=0).max()
    totals = values[moved].sum(axis=1).clip(1e-12)
    scores = {}
    for joint in np.flatnonzero(angles >= SAME_POSE).tolist():
        below = skeleton.below(joint)
        # A joint that carries the whole mesh bends none of it, and a control carries none.
        if below[weighted].all() or not (below[weighted].any() or skeleton.deform[joint]):
            continue
        share = (values[moved] * below[joints[moved]]).sum(axis=1) / totals
        squares = ((points[moved] - skeleton.heads[joint]) ** 2).sum(axis=1) + near**2
        score = (sizes * (_OFF_SEAM + 4 * share * (1 - share)) / squares).sum()
        scores[joint] = score * min(angles[joint] / _FULL_TURN, 1) * (1 if weighted[joint] else 0.5)
    return max(scores, key=scores.__getitem__, default=None)
