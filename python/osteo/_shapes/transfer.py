"""Blend shapes from one mesh onto another."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from osteo import _core
from osteo._base import expect
from osteo._errors import InputError
from osteo._model.mesh import Mesh, as_list, join, row_ranges, vertex_normals
from osteo._shapes.blend_shapes import BlendShapes

_FAINT = 1e-4  # Of a shape's largest move. Less than this is dropped, to keep the result sparse.
_FAR = 0.25  # Of the source's size.


def transfer_shapes(
    source_mesh: Mesh | Sequence[Mesh],
    source_shapes: BlendShapes | Sequence[BlendShapes],
    target_mesh: Mesh,
    *,
    progress: Callable[[float], object] | None = None,
) -> BlendShapes:
    """Gives another mesh all the shapes, with their rules: a new topology, lashes or a beard.

    Where it touches the source, it moves and turns with that. The rest follows smoothly. If the
    source has normals, the result has those of the target's own faces, and they turn with the
    shapes whose normals do.

    Args:
        source_mesh: Such as a head. Several count as one.
        source_shapes: One for each.
        target_mesh: In the same space.
        progress: As for `auto_weights`.

    Raises:
        InputError: The shapes are not for the source, or the target is nowhere near it.
    """
    meshes = as_list(source_mesh, "source_mesh")
    many = source_shapes if isinstance(source_shapes, Sequence) else [source_shapes]
    parts = [expect.instance("source_shapes", part, BlendShapes) for part in many]
    if not parts or [len(p.vertices) for p in parts] != [len(m.vertices) for m in meshes]:
        raise InputError("source_shapes must have the vertices of source_mesh, one for each")
    source, target = join(meshes), expect.instance("target_mesh", target_mesh, Mesh)
    expect.listener(progress)
    wrap, gap = _core.build_wrap(source, target._arrays)
    if np.isfinite(gap) and gap > _FAR * np.linalg.norm(np.ptp(source[0], axis=0)):
        raise InputError(
            f"the target is {gap:.3g} units from the source; give both the same position and scale"
        )

    names, shapes = dict.fromkeys(name for part in parts for name in part.names), {}
    has_normals, normal_deltas = any(part._normals is not None for part in parts), {}
    normals = vertex_normals(target, target.vertices) if has_normals else None
    for done, name in enumerate(names, start=1):
        moves, carried = np.zeros(source[0].shape), np.empty(target.vertices.shape)
        for part, rows in zip(parts, row_ranges(meshes), strict=True):
            moves[rows] = part.deltas(name) if name in part.names else 0
        _core.carry_by_wrap(wrap, moves, carried)
        moving = np.abs(carried).max(axis=1) > _FAINT * np.abs(moves).max()
        shapes[name] = np.flatnonzero(moving), carried[moving]
        if normals is not None and any(name in part._normal_deltas for part in parts):
            points = target.vertices + carried * moving[:, None]
            normal_deltas[name] = vertex_normals(target, points) - normals
        if progress:
            progress(done / len(names))
    return BlendShapes(
        target.vertices,
        shapes,
        normals=normals,
        normal_deltas=normal_deltas,
        inbetweens={name: rule for part in parts for name, rule in part.inbetweens.items()},
        correctives={name: rule for part in parts for name, rule in part.correctives.items()},
    )
