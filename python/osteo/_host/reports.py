"""Findings about several meshes at once, and the wording that Osteo's own messages use.

A host lists one finding of each kind for a whole character, with indices that run over its meshes
end to end. `merge_reports` and `summarize` make such findings, `about_vertices` makes one of the
host's own, and `split_finding` gives each mesh its part back, to select it.
`counted`, `listed` and `suggestion` word the host's messages.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from osteo._base import report
from osteo._base.arrays import Indices
from osteo._base.report import Finding, about_vertices
from osteo._base.words import counted, listed, suggestion
from osteo._model.weights import Weights
from osteo._weights.report import summarize

__all__ = [
    "about_vertices",
    "counted",
    "listed",
    "merge_reports",
    "split_finding",
    "suggestion",
    "summarize",
]


def merge_reports(weights: Sequence[Weights]) -> list[Finding]:
    """Returns one finding of each kind from the reports of an edit or a transfer of weights."""
    return report.merged([part.report for part in weights], list(map(len, weights)))


def split_finding(finding: Finding, sizes: Sequence[tuple[int, int]]) -> dict[int, Finding]:
    """Returns, by index of mesh, the finding with only that mesh's own vertices and faces.

    `sizes` has each mesh's counts of vertices and faces. A mesh that has no part is left out.
    """
    parts, first_vertex, first_face = {}, 0, 0
    for index, (vertex_count, face_count) in enumerate(sizes):
        vertices = _local_indices(finding.vertices, first_vertex, vertex_count)
        faces = _local_indices(finding.faces, first_face, face_count)
        if len(vertices) or len(faces):
            parts[index] = replace(finding, vertices=vertices, faces=faces)
        first_vertex, first_face = first_vertex + vertex_count, first_face + face_count
    return parts


def _local_indices(indices: Indices, start: int, count: int) -> Indices:
    return indices[(indices >= start) & (indices < start + count)] - np.int32(start)
