"""Retargets between two skeletons of one build, joint by joint, with no idea of a body."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import permutations, product

import numpy as np

from osteo._base.arrays import Doubles
from osteo._base.numerics import nearest_rotation
from osteo._base.progress import Progress
from osteo._model.blocks import frame_blocks
from osteo._model.clip import Clip
from osteo._model.skeleton import Skeleton
from osteo._motion import pairing
from osteo._motion.gathering import gather
from osteo._motion.transfer import Transfer

_REPLICA = 0.005  # How far a replica's joints may be from the source's, as a share of its size.
_SWAPS = np.array(
    [
        np.eye(3)[list(order)] * signs
        for order in permutations(range(3))
        for signs in product((1, -1), repeat=3)
    ]
)
_QUARTER_TURNS = _SWAPS[np.linalg.det(_SWAPS) > 0]


def is_replica(source: Skeleton, target: Skeleton, pairs: Mapping[int, int]) -> bool:
    """Whether the target is the source, turned and scaled about the origin."""
    if not pairs:
        return False
    turn, scale = _similarity(source, target, pairs)
    theirs, own = source.heads[list(pairs.values())], target.heads[list(pairs)]
    return bool(np.abs(own - scale * theirs @ turn.T).max() < _REPLICA * np.ptp(own, axis=0).max())


def retarget(
    clip: Clip, target: Skeleton, pairs: Mapping[int, int], times: Doubles, span: Progress
) -> tuple[Clip, Transfer]:
    source = clip.skeleton
    assert source is not None
    turn, scale = _similarity(source, target, pairs)
    transfer = Transfer(source, target, turn, scale)
    for joint, other in pairs.items():
        transfer.pair(joint, other, turn.T)
    transfer.slide(pairing.sliding_pairs(source, target, pairs))
    poses = (
        (own, transfer.apply(clip.sample(times[own])))
        for own in span.over(frame_blocks(len(times), max(len(source), len(target))))
    )
    return gather(target, times, poses, clip.name), transfer


def _similarity(
    source: Skeleton, target: Skeleton, pairs: Mapping[int, int]
) -> tuple[Doubles, float]:
    """Returns the rotation and the scale that take the source's joints onto the target's.

    Another rest pose would tilt the best fit, and with it all travel. So unless that fit is exact,
    the rotation only swaps axes; among equals, it keeps +Y and turns least.
    """
    theirs, own = source.heads[list(pairs.values())], target.heads[list(pairs)]
    theirs, own = theirs - theirs.mean(axis=0), own - own.mean(axis=0)
    sizes = [max(float(np.linalg.norm(points)), 1e-300) for points in (theirs, own)]
    covariance = (own / sizes[1]).T @ (theirs / sizes[0])
    fits = (_QUARTER_TURNS * covariance).sum(axis=(1, 2))
    best = (fits + (_QUARTER_TURNS * np.diag([0.01, 0.03, 0.015])).sum(axis=(1, 2))).argmax()
    # The small identity leaves a straight chain unturned about itself.
    turn = nearest_rotation(covariance + 1e-7 * np.eye(3))
    is_exact = (turn * covariance).sum() > max(1 - _REPLICA**2, fits[best] + 1e-9)
    return turn if is_exact else _QUARTER_TURNS[best], sizes[1] / sizes[0]
