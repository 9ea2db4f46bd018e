"""Moves weight from some joints to another."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from osteo._base import arrays, expect
from osteo._base.report import Finding, about_vertices
from osteo._base.words import listed
from osteo._errors import InputError
from osteo._model import tables
from osteo._model.mesh import Mesh
from osteo._model.skeleton import Skeleton
from osteo._model.tables import Joined, OneOrMany
from osteo._model.weights import Weights
from osteo._weights.edit import row_by_row


def move_weights(
    mesh: Mesh | Sequence[Mesh],
    weights: OneOrMany,
    skeleton: Skeleton,
    *,
    source: int | str | Sequence[int | str],
    target: int | str | None = None,
    fraction: float = 1.0,
    vertices: ArrayLike | None = None,
    locked: ArrayLike = (),
) -> OneOrMany:
    """Moves the weight of some joints to another, where it is added to what that joint has.

    Args:
        mesh: The mesh, or a sequence of meshes, whose seams stay closed.
        weights: The weights of each mesh, which are left unchanged.
        skeleton: The skeleton.
        source: The joint or joints that give their weight.
        target: The joint that takes it. Default: for each source, the nearest joint above it that
            deforms and is no source.
        fraction: How much of the weight moves, from 0 to 1. Under 1, a vertex may gain influences.
        vertices: The vertices that may change, along with their twins across seams: indices or a
            mask, over the meshes end to end. Default: all.
        locked: Joints that keep their weights: names, indices or a mask.

    Returns:
        New weights: one `Weights`, or a list if a sequence was given.

    Raises:
        InputError: A source or its target is locked, or a source has no target but itself.
    """
    joined = Joined(weights, mesh, skeleton)
    _, is_locked, chosen, *_ = row_by_row(joined, vertices, locked).arrays
    share = np.float32(arrays.number("fraction", fraction, 0, 1))
    sources = [skeleton._index("source", joint) for joint in expect.one_or_more(source)]
    taker = None if target is None else skeleton._index("target", target)
    target_of = np.arange(len(skeleton), dtype=np.int32)
    for joint in sources:
        target_of[joint] = _ancestor(skeleton, joint, sources) if taker is None else taker
    if not sources or set(sources) == {taker}:
        raise InputError("source must name a joint other than the target")
    involved = np.union1d(sources, target_of[sources])
    if held := [skeleton.names[joint] for joint in involved if is_locked[joint]]:
        raise InputError(f"no weight can move to or from a locked joint: {listed(held)}")

    joints, values, width, count = joined.arrays
    moving = values * share * ((target_of[joints] != joints) & chosen[:, None])
    changed = moving.any(axis=1)
    both = np.hstack([joints, target_of[joints]]), np.hstack([values - moving, moving])
    tidy = Weights(both[0][changed], both[1][changed], joint_count=count)
    # The other rows are copied, and so stay the same to the last bit.
    padding = (0, 0), (0, width)
    new_joints, new_values = np.pad(joints, padding), np.pad(values, padding)
    new_joints[changed], new_values[changed] = tidy.joints, tidy.values
    table = tables.trimmed((new_joints, new_values, 2 * width, count), width)
    names = listed([skeleton.names[joint] for joint in sources])

    def findings(rows: slice) -> list[Finding]:
        if share > 0 and not changed.any():
            message = f"there is no weight on {names} to move"
            return [Finding(kind="nothing_moved", message=message, severity="warning")]
        return about_vertices("moved_weights", changed[rows], f"with weight moved from {names}")

    return tables.like(weights, tables.split(table, count, joined.ranges, findings))


def _ancestor(skeleton: Skeleton, joint: int, sources: Sequence[int]) -> int:
    above = joint
    while (above := int(skeleton.parents[above])) >= 0:
        if skeleton.deform[above] and above not in sources:
            return above
    raise InputError(f"no joint above {skeleton.names[joint]!r} deforms; give a target")
