"""What Auto Weights found, for the Findings panel."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal

from bpy.types import Object

import osteo
from osteo._host.arrays import Indices
from osteo._host.reports import counted, summarize

from ..common.findings import Entry, entries_of
from ..common.object_refs import ObjectRef
from . import selection

_ABOUT_OBJECTS: dict[str, tuple[Literal["note", "warning"], str]] = {
    "unlinked_meshes": ("note", "no longer a linked duplicate, so as to have its own weights"),
    "unmirrored_groups": (
        "warning",
        "the mirrored half will follow the wrong bones; name them like arm.L and arm.R, and turn "
        "on Vertex Groups in the Mirror modifier",
    ),
    "other_armatures": ("warning", "another armature still deforms it too"),
    "constrained_meshes": ("warning", "a constraint moves it with the armature too"),
}


def entries(
    rig: Object,
    skeleton: osteo.Skeleton,
    weights: Mapping[Object, osteo.Weights],
    about_tails: osteo.Finding | None,
) -> list[Entry]:
    found = entries_of([about_tails] if about_tails else [], rig, [])
    for summary in summarize(list(weights.values()), skeleton):
        message = summary.message.replace("deforming joint", "deforming bone")
        [entry] = entries_of([replace(summary, message=message)], rig, list(weights))
        # A summary's face indices are meaningless, so each mesh's own finding is used.
        if len(summary.faces):
            own = {ObjectRef.of(skin): w.report.find(summary.kind) for skin, w in weights.items()}
            entry = replace(entry, parts={skin: part for skin, part in own.items() if part})
        found.append(entry)
    return found


def about_object(
    skin: Object, rig: Object, unlinked: bool, mirrors: bool
) -> Iterator[osteo.Finding]:
    holds = {
        "unlinked_meshes": unlinked,
        "unmirrored_groups": not mirrors,
        "other_armatures": any(other != rig for other in selection.rigs_of(skin)),
        "constrained_meshes": any(
            c.enabled and getattr(c, "target", None) == rig for c in skin.constraints
        ),
    }
    for kind, (severity, text) in _ABOUT_OBJECTS.items():
        if holds[kind]:
            yield osteo.Finding(kind=kind, message=f'"{skin.name}": {text}', severity=severity)


def uneven_sums(rig: ObjectRef, skin: ObjectRef, vertices: Indices) -> Iterator[Entry]:
    if len(vertices):
        count = counted(len(vertices), "vertex", "vertices")
        message = f'"{skin.name}": weights sum to over 1 on {count}; try Make Room'
        finding = osteo.Finding(
            kind="uneven_sums", message=message, severity="warning", vertices=vertices
        )
        yield Entry(finding, rig, {skin: finding})
