"""The findings of deformers and of bounded biharmonic weights."""

from __future__ import annotations

from collections.abc import Iterator

from osteo import _core
from osteo._base.arrays import Bytes, where
from osteo._base.report import Finding, about_vertices
from osteo._base.words import counted

_ATTACHMENTS = {
    "following_shells": (
        _core.SLOT_FOLLOWS,
        "on shells with no handle, which bend with the surface under them",
    ),
    "rigid_shells": (
        _core.SLOT_RIGID,
        "on small shells with no handle, which ride on the surface rigidly",
    ),
    "loose_vertices": (_core.SLOT_LOOSE, "on no face, carried by the nearest surface"),
}


def findings(states: Bytes, roughened: bool) -> Iterator[Finding]:
    """Yields the findings, warnings first, from the core's state of each vertex."""
    if len(unmirrored := where(states & _core.UNMIRRORED)):
        count = counted(len(unmirrored), "handle vertex", "handle vertices")
        message = f"{count} with no mirror image; check that the mesh is symmetric about the plane"
        yield Finding(
            kind="unmirrored_vertices", message=message, severity="warning", vertices=unmirrored
        )
    for kind, (role, words) in _ATTACHMENTS.items():
        yield from about_vertices(kind, states % _core.UNMIRRORED == role, words)
    if roughened:
        message = "very thin or tiny faces were taken as larger, to keep the solve accurate"
        yield Finding(kind="thin_faces", message=message)
