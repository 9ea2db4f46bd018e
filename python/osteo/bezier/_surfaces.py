"""Tensor-product Bezier patches, and their tessellation."""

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
    """A mesh made from Bezier patches, with the surface's parameters and normals.

    Each patch has vertices of its own, which coincide exactly along an edge that two patches share.

    Attributes:
        mesh: Quads, and triangles where an edge of a patch collapses to a pole.
        uvs: (vertices, 2): each vertex's parameters on its own patch.
        normals: (vertices, 3): the surface's exact normals, of length 1.
        patches: (vertices,): the index of the patch that each vertex is on.
    """

    __module__ = "osteo.bezier"

    mesh: Mesh
    uvs: Doubles
    normals: Doubles
    patches: Indices


def surface(
    grid: ArrayLike, u: ArrayLike, v: ArrayLike, *, derivative: tuple[int, int] = (0, 0)
) -> Doubles:
    """Evaluates a tensor-product Bezier patch, or one of its derivatives.

    Args:
        grid: (rows, columns, dimension) control points.
        u: The parameters from 0 to 1 along the grid's first axis.
        v: The parameters from 0 to 1 along the grid's second axis. They broadcast with `u`.
        derivative: How many times to differentiate by `u`, and how many times by `v`.

    Returns:
        An array with the broadcast axes of `u` and `v`, followed by the grid's dimension.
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
    """Tessellates one Bezier patch or several into a mesh.

    Args:
        grids: The (rows, columns, 3) control points of a patch,
            or a sequence of such grids, of any degrees.
        steps: How many faces lie along each side of a patch; or a count for u and one for v.

    Returns:
        The mesh with its parameters and normals. It faces along the cross product of the
        derivatives by u and by v.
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
        vertices = values_at(grid, places, (0, 0))
        for side, on_side in (
            (grid[0], i == 0),
            (grid[-1], i == rows),
            (grid[:, 0], j == 0),
            (grid[:, -1], j == columns),
        ):
            if (side == side[0]).all():
                vertices[on_side] = side[0]
        distinct = (vertices[quads] != vertices[np.roll(quads, 1, axis=1)]).any(axis=2)
        whole, pinched, start = distinct.all(axis=1), distinct.sum(axis=1) == 3, index * len(places)
        faces += (quads[whole] + start).tolist()
        faces += (quads[pinched][distinct[pinched]].reshape(-1, 3) + start).tolist()
        points.append(vertices)
        normals.append(_normals(grid, places, index))
    patches = np.repeat(np.arange(len(many), dtype=np.int32), len(places))
    return Tessellation(
        Mesh(np.vstack(points), faces),
        np.tile(places[:, ::2], (len(many), 1)),
        np.vstack(normals),
        patches,
    )


def _normals(grid: Doubles, places: Doubles, index: int) -> Doubles:
    """Returns unit normals at `places`. At a pole, the normal is taken just inside the patch."""
    grid = (grid - grid[0, 0]) / (np.ptp(grid, axis=(0, 1)).max() or 1)
    normals, pending = np.empty((len(places), 3)), np.arange(len(places))
    for inset in (0, 1e-7, 1e-5, 1e-3, 1e-1):
        near = places[pending] + inset * ([0.47, 0.53, 0.56, 0.44] - places[pending])
        crossed = np.cross(values_at(grid, near, (1, 0)), values_at(grid, near, (0, 1)))
        lengths = np.linalg.norm(crossed, axis=1)
        defined = lengths > 1e-11
        normals[pending[defined]], pending = (
            crossed[defined] / lengths[defined, None],
            pending[~defined],
        )
    if len(pending):
        raise InputError(f"grids[{index}] has no area")
    return normals


def _grid(name: str, grid: ArrayLike, dimension: int | str) -> Doubles:
    points = arrays.finite(name, grid, ("rows", "columns", dimension)).astype(float)
    if min(points.shape[:2]) < 2:
        raise InputError(f"{name} needs 2 control points or more each way, not {points.shape[:2]}")
    return points
