"""Finds faults in weights and meshes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from osteo import _core
from osteo._base import arrays, expect
from osteo._base.arrays import Bytes, Indices
from osteo._base.progress import reporting
from osteo._base.report import Finding, Report, about_vertices
from osteo._base.words import counted, listed
from osteo._model.mesh import Mesh, join
from osteo._model.skeleton import Skeleton
from osteo._model.tables import Joined
from osteo._model.weights import Weights
from osteo._weights.check_motion import MotionCheck
from osteo._weights.range_of_motion import RangeOfMotion

_FACE_FAULTS = {
    "non_manifold_edges": (_core.FACE_NON_MANIFOLD, "meeting three or more to an edge"),
    "degenerate_faces": (_core.FACE_DEGENERATE, "with no area"),
}


def check_weights(
    mesh: Mesh | Sequence[Mesh],
    weights: Weights | Sequence[Weights],
    skeleton: Skeleton,
    *,
    max_influences: int | None = 4,
    progress: Callable[[float], object] | None = None,
) -> Report:
    """Lists what is wrong with a skin, at rest and over a range of motion.

    Args:
        mesh: The mesh, at rest. For several, the report's indices run over them end to end.
        weights: The weights of each mesh. Rows that did not sum to 1 when the weights were made are
            reported, though they have been normalised since.
        skeleton: The skeleton, which gives the hierarchy, the symmetry and the poses to try.
        max_influences: The most joints that the engine allows a vertex; `None` for no limit.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels the call.

    Returns:
        A report of the faults. The skin is sound if the report has no `errors`.
    """
    with reporting(progress) as span:
        joined = Joined(weights, mesh, skeleton)
        values = joined.arrays[1]
        limit = values.shape[1]
        if max_influences is not None:
            limit = expect.positive_count("max_influences", max_influences)
        faults, face_faults, strays, paired, evenness = _core.inspect(
            join(joined.meshes), joined.arrays, skeleton._arrays
        )
        span(0.2)
        uneven = np.zeros(len(values), bool)
        for part, rows in zip(joined.parts, joined.ranges, strict=True):
            if finding := part.report.find("uneven_sums"):
                uneven[rows][finding.vertices] = True
        crowded = np.count_nonzero(values, axis=1) > limit

        names = listed([skeleton.names[joint] for joint in np.flatnonzero(strays)])
        stray = about_vertices(
            "stray_weights", faults & _core.VERTEX_STRAY, f"in stray islands of {names}", "warning"
        )
        abrupt = "where one bone passes to the next in under three vertices"
        return Report(
            (
                *about_vertices(
                    "unweighted_vertices", values[:, 0] == 0, "with no weight", "error"
                ),
                *about_vertices(
                    "uneven_sums", uneven, "with weights that do not sum to 1", "error"
                ),
                *about_vertices(
                    "too_many_influences", crowded, f"with over {limit} influences", "error"
                ),
                *about_vertices(
                    "torn_seams", faults & _core.VERTEX_TORN, "on seams that will open", "error"
                ),
                *MotionCheck(joined, RangeOfMotion(skeleton), span.part(0.2, 1)).findings(),
                *(replace(finding, joints=arrays.where(strays)) for finding in stray),
                *about_vertices(
                    "asymmetric_weights",
                    faults & _core.VERTEX_ASYMMETRIC,
                    "unlike their mirror image",
                    "warning",
                ),
                *about_vertices(
                    "abrupt_transitions", faults & _core.VERTEX_ABRUPT, abrupt, "warning"
                ),
                *_about_faces(joined.meshes, face_faults, paired, evenness),
            )
        )


def _about_faces(
    meshes: Sequence[Mesh], faults: Bytes, paired: float, evenness: float
) -> Iterator[Finding]:
    sizes: Indices = np.concatenate([mesh._face_sizes() for mesh in meshes])
    face_of = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    for kind, (flag, words) in _FACE_FAULTS.items():
        if len(faces := np.unique(face_of[faults & flag > 0])):
            message = f"{counted(len(faces), 'face')} {words}"
            yield Finding(kind=kind, message=message, severity="warning", faces=faces)
    if not len(sizes):
        return
    if (sizes == 1).all():
        share = paired / (2 - paired)
        message = f"all faces are triangles; {share:.0%} would be quads if they were paired"
        yield Finding(kind="quad_share", message=message, value=share)
    else:
        share = float((sizes == 2).mean())
        others = arrays.where(sizes != 2)
        yield Finding(
            kind="quad_share", message=f"{share:.0%} of faces are quads", faces=others, value=share
        )
    message = f"a vertex's shortest edge is {evenness:.0%} of its longest, on average"
    yield Finding(kind="edge_evenness", message=message, value=evenness)
