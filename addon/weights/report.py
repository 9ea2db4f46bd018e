"""What Auto Weights found, for the Findings panel."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

import osteo
from osteo._report import listed
from osteo._weights_report import summarize

from ..frame.findings import Entry
from ..frame.handles import Handle
from . import mirror

_UNLINKED = osteo.Finding(
    kind="unlinked_meshes", message="no longer a linked duplicate, so as to have its own weights"
)
_ONE_SIDED = osteo.Finding(
    kind="unmirrored_groups",
    message="turn on Vertex Groups in the Mirror modifier, or both halves follow the same bones",
    severity="warning",
)


def entries(
    rig: Handle,
    skeleton: osteo.Skeleton,
    weights: Mapping[Handle, osteo.Weights],
    unlinked: Sequence[Handle],
) -> list[Entry]:
    found = [
        Entry(summary, rig, dict(_parts(summary, weights)))
        for summary in summarize(list(weights.values()), skeleton)
    ]
    found += [Entry(finding, rig, {}) for finding in _stray_tails(skeleton)]
    one_sided = [
        skin
        for skin in weights
        if not all(modifier.use_mirror_vertex_groups for modifier in mirror.modifiers(skin.get()))
    ]
    for finding, skins in ((_UNLINKED, unlinked), (_ONE_SIDED, one_sided)):
        if skins:
            message = f"{listed([repr(skin.name) for skin in skins])}: {finding.message}"
            found.append(
                Entry(replace(finding, message=message), rig, dict.fromkeys(skins, finding))
            )
    return found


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
