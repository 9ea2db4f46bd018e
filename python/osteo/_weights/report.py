"""Splits the core's automatic weights by mesh, and words their reports."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

from osteo import _core
from osteo._anatomy.face import undeforming_face_parts
from osteo._base.arrays import Bools, Bytes, Indices, frozen, where
from osteo._base.report import Finding, Report
from osteo._base.words import counted, listed
from osteo._model.mesh import Mesh
from osteo._model.skeleton import Skeleton
from osteo._model.skeleton_findings import skeleton_warnings
from osteo._model.weights import Weights
from osteo._weights.existing import Role

if TYPE_CHECKING:
    from osteo._core import WeightsSolution

# By kind of finding: its flag for vertices, its flag for faces, and its message.
_FAULTS = {
    "welded_vertices": (_core.VERTEX_WELDED, 0, "{vertices} on seams, kept together"),
    "loose_vertices": (_core.VERTEX_LOOSE, 0, "{vertices} on no face, bound to what is nearest"),
    "degenerate_faces": (0, _core.FACE_DEGENERATE, "{faces} with no area, worked around"),
    "duplicate_faces": (0, _core.FACE_DUPLICATE, "{faces} repeating another, passed over"),
    "flipped_faces": (0, _core.FACE_FLIPPED, "{faces} wound the wrong way, taken as facing out"),
    "non_manifold_edges": (
        _core.VERTEX_NON_MANIFOLD,
        _core.FACE_NON_MANIFOLD,
        "{faces} meeting three or more to an edge, worked around",
    ),
}
# By kind of shell, other than skin: the kind of its finding, and what the message says of it.
_SHELL_KINDS = {
    _core.KIND_RIGID: ("rigid_shells", "bound rigidly"),
    _core.KIND_FOLLOWS: ("following_shells", "following the surface underneath"),
    _core.KIND_HANGS: ("hanging_shells", "hanging from the place of attachment"),
}


def split_solution(
    solution: WeightsSolution,
    meshes: Sequence[Mesh],
    skeleton: Skeleton,
    roles: Bytes | None,
    controls: Bools,
) -> list[Weights]:
    """Returns the weights of each mesh, with a report in that mesh's own indices.

    `controls` marks the deforming joints that were kept out of the solve.
    """
    (joints, values), vertex_faults, face_faults, shells, kinds, outside = solution
    frozen(shells)
    uses = np.bincount(joints.ravel(), minlength=len(skeleton))
    uses[0] -= np.count_nonzero(values == 0)  # Empty slots name joint 0.
    replaced = skeleton.deform
    if roles is not None:
        replaced = replaced & (roles == Role.FREE).any(axis=0)
    unused = replaced & ~controls & (uses == 0)
    about_joints = [
        *skeleton_warnings(skeleton, where(unused), outside),
        *_face_warnings(skeleton),
        *_control_notes(skeleton, where(replaced & controls)),
    ]
    weights, first_vertex, first_triangle = [], 0, 0
    for mesh in meshes:
        rows = slice(first_vertex, first_vertex + len(mesh.vertices))
        triangles = slice(first_triangle, first_triangle + len(mesh.triangles))
        first_vertex, first_triangle = rows.stop, triangles.stop

        findings = [*about_joints, *_shell_notes(shells[rows], kinds, joints[rows, 0], skeleton)]
        findings += _fault_notes(mesh, vertex_faults[rows], face_faults[triangles])
        report = Report(tuple(findings), shells=shells[rows])
        weights.append(Weights._adopt(joints[rows], values[rows], len(skeleton), report))
    return weights


def summarize(weights: Sequence[Weights], skeleton: Skeleton) -> list[Finding]:
    """Merges the reports of meshes that were solved together into one finding of each kind.

    The findings' vertices run over the meshes end to end. Their faces are not meaningful.
    """
    by_kind: dict[str, list[Finding]] = {}
    for part, start in zip(weights, accumulate(map(len, weights), initial=0), strict=False):
        for finding in part.report:
            moved = replace(finding, vertices=finding.vertices + np.int32(start))
            by_kind.setdefault(finding.kind, []).append(moved)

    def vertices_of(kind: str) -> Indices:
        return np.concatenate([np.empty(0, np.int32), *(f.vertices for f in by_kind.get(kind, []))])

    shells = np.concatenate([part.report.shells for part in weights])
    joints = np.concatenate([part.joints[:, 0] for part in weights])
    kinds = np.zeros(shells.max(initial=0) + 1, np.uint8)
    for number, (kind, _) in _SHELL_KINDS.items():
        kinds[shells[vertices_of(kind)]] = number

    controls = by_kind.get("control_joints", [])[:1]
    summary = [
        *weights[0].report.warnings,
        *controls,
        *_shell_notes(shells, kinds, joints, skeleton),
    ]
    for kind in _FAULTS:
        if found := by_kind.get(kind):
            vertices = vertices_of(kind)
            message = _describe_fault(kind, len(vertices), sum(len(f.faces) for f in found))
            summary.append(replace(found[0], message=message, vertices=vertices))
    return summary


def _fault_notes(mesh: Mesh, by_vertex: Bytes, by_triangle: Bytes) -> Iterator[Finding]:
    on_vertices, on_faces = (int(np.bitwise_or.reduce(flags)) for flags in (by_vertex, by_triangle))
    for kind, (vertex_flag, face_flag, _) in _FAULTS.items():
        if vertex_flag & on_vertices or face_flag & on_faces:
            vertices = where(by_vertex & vertex_flag > 0)
            faces = mesh._faces_of(where(by_triangle & face_flag > 0))
            message = _describe_fault(kind, len(vertices), len(faces))
            yield Finding(kind=kind, message=message, vertices=vertices, faces=faces)


def _describe_fault(kind: str, vertices: int, faces: int) -> str:
    words = _FAULTS[kind][2]
    return words.format(
        vertices=counted(vertices, "vertex", "vertices"), faces=counted(faces, "face")
    )


def _face_warnings(skeleton: Skeleton) -> Iterator[Finding]:
    if idle := undeforming_face_parts(skeleton):
        names = listed([skeleton.names[joint] for joint in idle])
        yield Finding(
            kind="undeforming_face_joints",
            message=f"eyes and teeth will go with the skin, since {names} do not deform; "
            "turn Deform on for them, or use Rigify's Upgrade Face Rig",
            severity="warning",
            joints=np.array(idle, np.int32),
        )


def _control_notes(skeleton: Skeleton, controls: Indices) -> Iterator[Finding]:
    if len(controls):
        count = counted(len(controls), "control or end marker", "controls and end markers")
        names = listed([skeleton.names[joint] for joint in controls])
        message = f"{count} left without weight: {names}"
        yield Finding(kind="control_joints", message=message, joints=controls)


def _shell_notes(
    shells: Indices, kinds: Bytes, joints: Indices, skeleton: Skeleton
) -> Iterator[Finding]:
    """Reports the separate shells and their kinds. `joints` is each vertex's heaviest joint."""
    if len(kinds) == 1 and kinds[0] not in _SHELL_KINDS:
        return
    places = shells + np.intp(1)  # A vertex on no face has shell -1, which becomes 0.
    sizes = np.bincount(places, minlength=len(kinds) + 1)[1:]
    if (count := np.count_nonzero(sizes)) > 1:
        islands = where((shells >= 0) & (shells != sizes.argmax()))
        yield Finding(
            kind="shells", message=counted(int(count), "separate shell"), vertices=islands
        )
    counts = np.bincount(kinds[sizes > 0], minlength=max(_SHELL_KINDS) + 1).tolist()
    if not any(counts[number] for number in _SHELL_KINDS):
        return
    kind_of_vertex = np.concatenate([np.zeros(1, np.uint8), kinds]).take(places)
    for number, (kind, words) in _SHELL_KINDS.items():
        if counts[number]:
            vertices = where(kind_of_vertex == number)
            used = where(np.bincount(joints.take(vertices)))
            names = listed([skeleton.names[joint] for joint in used.tolist()])
            message = f"{counted(counts[number], 'shell')} {words}, on {names}"
            yield Finding(kind=kind, message=message, vertices=vertices, joints=used)
