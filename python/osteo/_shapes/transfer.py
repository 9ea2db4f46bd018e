"""Transfers blend shapes from one mesh to another."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from osteo import _core
from osteo._base import expect
from osteo._base.progress import reporting
from osteo._errors import InputError
from osteo._model.mesh import Mesh, as_list, join, row_ranges, vertex_normals
from osteo._shapes.blend_shapes import BlendShapes

# A delta under this fraction of its shape's largest is dropped, to keep the result sparse.
_MIN_DELTA = 1e-4
# A target is refused if its gap to the source is over this fraction of the source's size.
_MAX_GAP = 0.25


def transfer_shapes(
    source_mesh: Mesh | Sequence[Mesh],
    source_shapes: BlendShapes | Sequence[BlendShapes],
    target_mesh: Mesh,
    *,
    progress: Callable[[float], object] | None = None,
) -> BlendShapes:
    """Transfers blend shapes and their rules to another mesh: a new topology, lashes or a beard.

    Where the target touches the source, it moves and turns with the source. The rest of the target
    follows smoothly.

    Args:
        source_mesh: The mesh that has the shapes, such as a head. Several meshes count as one.
        source_shapes: The blend shapes of each source mesh.
        target_mesh: The mesh that gets the shapes, in the same space as the source.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels the call.

    Returns:
        The target's blend shapes. If the source has normals, the result has normals from the
        target's own faces, and normal deltas for the shapes that have them in the source.

    Raises:
        InputError: The shapes are not for the source, or the target is nowhere near the source.
    """
    with reporting(progress) as span:
        meshes = as_list(source_mesh, "source_mesh")
        many = source_shapes if isinstance(source_shapes, Sequence) else [source_shapes]
        parts = [expect.instance("source_shapes", part, BlendShapes) for part in many]
        if not parts or [len(p.vertices) for p in parts] != [len(m.vertices) for m in meshes]:
            raise InputError("source_shapes must have the vertices of source_mesh, one for each")
        source, target = join(meshes), expect.instance("target_mesh", target_mesh, Mesh)
        wrap, gap = _core.build_wrap(source, target._arrays, span)
        if np.isfinite(gap) and gap > _MAX_GAP * np.linalg.norm(np.ptp(source[0], axis=0)):
            raise InputError(
                f"the target is {gap:.3g} units from the source; "
                "give both the same position and scale"
            )

        names, shapes = dict.fromkeys(name for part in parts for name in part.names), {}
        has_normals, normal_deltas = any(part._normals is not None for part in parts), {}
        normals = vertex_normals(target, target.vertices) if has_normals else None
        for name in span.over(names):
            deltas, transferred = np.zeros(source[0].shape), np.empty(target.vertices.shape)
            for part, rows in zip(parts, row_ranges(meshes), strict=True):
                deltas[rows] = part.deltas(name) if name in part.names else 0
            _core.carry_by_wrap(wrap, deltas, transferred)
            moving = np.abs(transferred).max(axis=1) > _MIN_DELTA * np.abs(deltas).max()
            shapes[name] = np.flatnonzero(moving), transferred[moving]
            if normals is not None and any(name in part._normal_deltas for part in parts):
                points = target.vertices + transferred * moving[:, None]
                normal_deltas[name] = vertex_normals(target, points) - normals
        return BlendShapes(
            target.vertices,
            shapes,
            normals=normals,
            normal_deltas=normal_deltas,
            inbetweens={name: rule for part in parts for name, rule in part.inbetweens.items()},
            correctives={name: rule for part in parts for name, rule in part.correctives.items()},
            pose_correctives={
                n: rule for part in parts for n, rule in part.pose_correctives.items()
            },
        )
