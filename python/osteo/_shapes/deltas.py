"""Sparse deltas of blend shapes: only the vertices that move are stored."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from osteo._base import arrays, expect
from osteo._base.arrays import Doubles, Floats, Indices
from osteo._errors import InputError
from osteo._model.skinning import Points

Deltas: TypeAlias = ArrayLike | tuple[ArrayLike, ArrayLike]
Sparse: TypeAlias = tuple[Indices, Floats]

_NOTHING: Sparse = (np.empty(0, np.int32), np.empty((0, 3), np.float32))


def concatenated(
    table: Mapping[str, Sparse], names: Sequence[str]
) -> tuple[Indices, Indices, Floats]:
    """Returns each named shape's count of entries, and all their vertices and deltas end to end."""
    parts = [*(table.get(name, _NOTHING) for name in names), _NOTHING]
    counts = np.array([len(vertices) for vertices, _ in parts[:-1]], np.int32)
    return counts, np.concatenate([p[0] for p in parts]), np.concatenate([p[1] for p in parts])


def dense(shape: Sparse, count: int) -> Floats:
    deltas = np.zeros((count, 3), np.float32)
    deltas[shape[0]] = shape[1]
    return deltas


def without_noise(deltas: Doubles, positions: Points) -> Doubles:
    """Returns `deltas`, with zero for each one within the float32 rounding of `positions`."""
    floor = 2e-7 * np.ptp(positions, axis=0).max() if len(positions) else 0
    cleaned: Doubles = deltas * (np.abs(deltas) > floor).any(axis=1, keepdims=True)
    return cleaned


def wrong_count_message(what: str, given: int, wanted: int) -> str:
    return (
        f"{what} has {given} vertices, but the base has {wanted}; transfer_shapes can carry it over"
    )


def sparse(argument: str, table: Mapping[str, Any], count: int) -> dict[str, Sparse]:
    """Checks the dense or sparse deltas of each shape in `table`, and drops the zero deltas."""
    result = {}
    for name, given in expect.by_name(argument, table, "deltas").items():
        what = f"{argument}[{name!r}]"
        if (
            isinstance(given, tuple)
            and len(given) == 2
            and (np.ndim(given[1]) == 2 or not np.size(given[1]))
        ):
            vertices = arrays.selection(what, given[0], count)
            deltas = arrays.finite(
                what,
                np.reshape(given[1], (0, 3)) if not np.size(given[1]) else given[1],
                (len(vertices), 3),
            )
            order = vertices.argsort()
            vertices, deltas = vertices[order], deltas[order]
            if (np.diff(vertices) == 0).any():
                raise InputError(f"{what} names a vertex twice")
        else:
            deltas = arrays.finite(what, given, ("vertices", 3))
            if len(deltas) != count:
                raise InputError(wrong_count_message(what, len(deltas), count))
            vertices = np.arange(count, dtype=np.int32)
        moving = deltas.any(axis=1)
        result[name] = vertices[moving], deltas[moving].astype(np.float32)
    return result
