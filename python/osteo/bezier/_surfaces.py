"""Patches, and meshes from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from osteo._base import arrays, expect
from osteo._base.arrays import Doubles, Indices
from osteo._errors import InputError
from osteo._model.mesh import Mesh
from osteo.bezier._curves import values_at


@dataclass(frozen=True, eq=False)
class Tessellation:
    """Each patch has vertices of its own, which coincide exactly along an edge that two share.

    Attributes:
        mesh: Quads, and triangles at a pole.
        uvs: (vertices, 2): each patch's own parameters.
        normals: (vertices, 3), of length 1: the surface's true ones.
        patches: (vertices,): which patch each is on.
    """

    __module__ = "osteo.bezier"

    mesh: Mesh
    uvs: Doubles
    normals: Doubles
    patches: Indices


def surface(
    grid: ArrayLike, u: ArrayLike, v: ArrayLike, *, derivative: tuple[int, int] = (0, 0)
) -> Doubles:
    """The patch's points, or a derivative there.

    Args:
        grid: (rows, columns, dimension) control points.
        u: From 0 to 1 along the grid's first axis.
        v: Along its second. The two broadcast together.
        derivative: How many times to differentiate by each.
    """
    first, second = (
        arrays.finite(name, x, (...,)).astype(float) for name, x in (("u", u), ("v", v))
    )
    orders = [
        expect.count_from("derivative", n, 0, 2**30)
        for n in arrays.indices("derivative", derivative, (2,))
    ]
    arrays.broadcast(u=first.shape, v=second.shape)
    places = np.stack(np.broadcast_arrays(first, 1 - first, second, 1 - second), axis=-1)
    return values_at(_grid("grid", grid, "dimension"), places, (orders[0], orders[1]))


def tessellate(
    grids: ArrayLike | Sequence[ArrayLike], *, steps: int | tuple[int, int] = 8
) -> Tessellation:
    """A mesh of one patch or of several, facing along the cross product of u and v.

    Args:
        grids: Each (rows, columns, 3), of any degrees.
        steps: How many faces along each patch, or a count for u and one for v.
    """
    counts = steps if isinstance(steps, Sequence) else (steps, steps)
    rows, columns = (
        expect.count_from("steps", n, 1, 4096) for n in arrays.indices("steps", counts, (2,))
    )
    try:
        many: list[Any] = [grids] if np.ndim(grids[0][0]) == 1 else list(grids)  # type: ignore[index, arg-type]
    except (LookupError, TypeError, ValueError):
        raise InputError("grids must be a grid of control points, or several") from None
    i, j = np.indices((rows + 1, columns + 1)).reshape(2, -1)
    places = np.column_stack([i / rows, (rows - i) / rows, j / columns, (columns - j) / columns])
    corner = np.flatnonzero((i < rows) & (j < columns))
    quads = np.column_stack([corner, corner + columns + 1, corner + columns + 2, corner + 1])

    points, normals, faces = [], [], []
    for index, given in enumerate(many):
        grid = _grid(f"grids[{index}]", given, 3)
        own = values_at(grid, places, (0, 0))
        for side, on_it in (
            (grid[0], i == 0),
            (grid[-1], i == rows),
            (grid[:, 0], j == 0),
            (grid[:, -1], j == columns),
        ):
            if (side == side[0]).all():
                own[on_it] = side[0]
        distinct = (own[quads] != own[np.roll(quads, 1, axis=1)]).any(axis=2)
        whole, pinched, start = distinct.all(axis=1), distinct.sum(axis=1) == 3, index * len(places)
        faces += (quads[whole] + start).tolist()
        faces += (quads[pinched][distinct[pinched]].reshape(-1, 3) + start).tolist()
        points.append(own)
        normals.append(_normals(grid, places, index))
    patches = np.repeat(np.arange(len(many), dtype=np.int32), len(places))
    return Tessellation(
        Mesh(np.vstack(points), faces),
        np.tile(places[:, ::2], (len(many), 1)),
        np.vstack(normals),
        patches,
    )


def _normals(grid: Doubles, places: Doubles, index: int) -> Doubles:
    """At a pole, those from a hair's breadth inside the patch."""
    grid = (grid - grid[0, 0]) / (np.ptp(grid, axis=(0, 1)).max() or 1)
    normals, left = np.empty((len(places), 3)), np.arange(len(places))
    for inset in (0, 1e-7, 1e-5, 1e-3, 1e-1):
        near = places[left] + inset * ([0.47, 0.53, 0.56, 0.44] - places[left])
        crossed = np.cross(values_at(grid, near, (1, 0)), values_at(grid, near, (0, 1)))
        lengths = np.linalg.norm(crossed, axis=1)
        sound = lengths > 1e-11
        normals[left[sound]], left = crossed[sound] / lengths[sound, None], left[~sound]
    if len(left):
        raise InputError(f"grids[{index}] has no area")
    return normals


def _grid(name: str, grid: ArrayLike, dimension: int | str) -> Doubles:
    points = arrays.finite(name, grid, ("rows", "columns", dimension)).astype(float)
    if min(points.shape[:2]) < 2:
        raise InputError(f"{name} needs 2 control points or more each way, not {points.shape[:2]}")
    return points
