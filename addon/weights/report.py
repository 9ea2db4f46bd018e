"""What Auto Weights found, for the Findings panel."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal

import numpy as np
from bpy.types import Object

import osteo
from osteo._arrays import Bools
from osteo._report import counted
from osteo._weights_report import summarize

from ..frame.findings import Entry
from ..frame.handles import Handle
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
    rig: Handle, skeleton: osteo.Skeleton, weights: Mapping[Handle, osteo.Weights]
) -> list[Entry]:
    found = [Entry(finding, rig, {}) for finding in _stray_tails(skeleton)]
    for summary in summarize(list(weights.values()), skeleton):
        message = summary.message.replace("deforming joint", "deforming bone")
        found.append(Entry(replace(summary, message=message), rig, dict(_parts(summary, weights))))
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


def uneven_sums(
    rig: Handle, skin: Handle, weights: osteo.Weights, chosen: Bools
) -> Iterator[Entry]:
    vertices = np.flatnonzero(chosen & (weights.values.sum(axis=1) > 1.05)).astype(np.int32)
    if len(vertices):
        count = counted(len(vertices), "vertex", "vertices")
        message = f'"{skin.name}": weights sum to over 1 on {count}; try Make Room'
        finding = osteo.Finding(
            kind="uneven_sums", message=message, severity="warning", vertices=vertices
        )
        yield Entry(finding, rig, {skin: finding})


def _stray_tails(skeleton: osteo.Skeleton) -> Iterator[osteo.Finding]:
    """glTF and FBX have no tails, so an importer may well point every bone the same way."""
    children = np.flatnonzero((skeleton.parents >= 0) & skeleton.deform)
    children = children[skeleton.deform[skeleton.parents[children]]]
    parents = skeleton.parents[children]
    along = skeleton.tails[parents] - skeleton.heads[parents]
    onward = skeleton.heads[children] - skeleton.heads[parents]
    lengths = np.linalg.norm(along, axis=1) * np.linalg.norm(onward, axis=1)
    aimed = parents[(along * onward).sum(axis=1) >= np.cos(np.radians(40)) * lengths]
    stray = np.setdiff1d(parents, aimed)
    if len(stray) > max(3, len(set(aimed))):
        message = f"{len(stray)} bones do not point at their children; try Ignore Tails"
        yield osteo.Finding(kind="stray_tails", message=message, severity="warning", joints=stray)


def _parts(
    summary: osteo.Finding, weights: Mapping[Handle, osteo.Weights]
) -> Iterator[tuple[Handle, osteo.Finding]]:
    if summary.kind != "shells":
        own = {skin: part.report.find(summary.kind) for skin, part in weights.items()}
        yield from ((skin, finding) for skin, finding in own.items() if finding)
        return
    # A mesh that is a single shell, among others, has no such finding of its own.
    shells = np.concatenate([part.report.shells for part in weights.values()])
    largest = int(np.bincount(shells[shells >= 0]).argmax())
    for skin, part in weights.items():
        islands = np.flatnonzero(~np.isin(part.report.shells, (-1, largest))).astype(np.int32)
        if len(islands):
            yield skin, replace(summary, vertices=islands)
