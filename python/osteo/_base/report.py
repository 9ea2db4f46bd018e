"""Findings and reports: what a call noticed about its input or its result."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from osteo._base import expect
from osteo._base.arrays import Indices, where
from osteo._base.words import counted


def _no_indices() -> Indices:
    return np.empty(0, np.int32)


@dataclass(frozen=True, eq=False, kw_only=True)
class Finding:
    """One observation in a `Report`, with the vertices, faces or joints that it concerns.

    Attributes:
        kind: A fixed word to branch on, such as "degenerate_faces".
        message: A sentence for people. Its wording may change.
        severity: "note" if Osteo dealt with the matter; "warning" if the result needs a look;
            "error", from `check_weights` alone, if the fault will show in an engine.
        vertices: Indices into the mesh's vertices.
        faces: Indices into the faces as they were given.
        joints: Indices into the skeleton.
        value: The distance or other figure that the message gives, if any.
    """

    __module__ = "osteo"

    kind: str
    message: str
    severity: Literal["note", "warning", "error"] = "note"
    vertices: Indices = field(default_factory=_no_indices, repr=False)
    faces: Indices = field(default_factory=_no_indices, repr=False)
    joints: Indices = field(default_factory=_no_indices, repr=False)
    value: float | None = None

    def __str__(self) -> str:
        return f"{self.severity}: {self.message}"


@dataclass(frozen=True, eq=False)
class Report:
    """The findings of one call. Iterating yields each `Finding`, and `str` gives a line for each.

    Attributes:
        findings: All the findings: errors first, then warnings, then notes.
        shells: For each vertex the connected part that it lies on, or -1 if it is loose. Meshes
            that were solved together share one numbering. Empty if no mesh was looked at.
    """

    __module__ = "osteo"

    findings: tuple[Finding, ...] = ()
    shells: Indices = field(default_factory=_no_indices, repr=False, kw_only=True)

    @property
    def warnings(self) -> tuple[Finding, ...]:
        """The findings that need a look: those of severity "warning" or "error"."""
        return tuple(finding for finding in self.findings if finding.severity != "note")

    @property
    def errors(self) -> tuple[Finding, ...]:
        """The findings of severity "error", which must be mended."""
        return tuple(finding for finding in self.findings if finding.severity == "error")

    def find(self, kind: str) -> Finding | None:
        """Returns the first finding whose `kind` is the given word, or `None`."""
        expect.text("kind", kind)
        return next((finding for finding in self.findings if finding.kind == kind), None)

    def __len__(self) -> int:
        return len(self.findings)

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.findings)

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings)) or "nothing to report"


def about_vertices(
    kind: str,
    chosen: NDArray[Any],
    words: str,
    severity: Literal["note", "warning", "error"] = "note",
) -> list[Finding]:
    """Returns one finding about the vertices in the mask `chosen`, or none if it is empty.

    The message is their count and then `words`, as in "3 vertices with no weight".
    """
    vertices = where(chosen)
    message = f"{counted(len(vertices), 'vertex', 'vertices')} {words}"
    finding = Finding(kind=kind, message=message, severity=severity, vertices=vertices)
    return [finding] if len(vertices) else []


def merged(reports: Sequence[Report], sizes: Sequence[int]) -> list[Finding]:
    """Merges the reports of several meshes into one finding of each kind.

    `sizes` are the meshes' vertex counts. Vertices are numbered and counted over the joined meshes.
    """
    by_kind: dict[str, Finding] = {}
    for report, start in zip(reports, accumulate(sizes, initial=0), strict=False):
        for finding in report:
            first = by_kind.setdefault(finding.kind, replace(finding, vertices=_no_indices()))
            worst = finding if (finding.value or 0) > (first.value or 0) else first
            vertices = np.concatenate([first.vertices, finding.vertices + np.int32(start)])
            count = counted(len(vertices), "vertex", "vertices")
            message = re.sub(r"^[\d,]+ vert(ex|ices)", count, worst.message)
            by_kind[finding.kind] = replace(worst, vertices=vertices, message=message)
    return list(by_kind.values())
