"""What a call found on its way."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from osteo._arrays import Indices


def _nothing() -> Indices:
    return np.empty(0, np.int32)


@dataclass(frozen=True, eq=False, kw_only=True)
class Finding:
    """One thing that was found, with the indices that it concerns.

    Attributes:
        kind: A fixed word to branch on, such as "degenerate_faces".
        message: A sentence for people. Its wording may change.
        severity: "note" if it was dealt with; "warning" if the result needs a look.
        vertices: Indices into the mesh's vertices.
        faces: Indices into the faces as they were given.
        joints: Indices into the skeleton.
        value: The distance or other figure that the message gives, if any.
    """

    kind: str
    message: str
    severity: Literal["note", "warning"] = "note"
    vertices: Indices = field(default_factory=_nothing, repr=False)
    faces: Indices = field(default_factory=_nothing, repr=False)
    joints: Indices = field(default_factory=_nothing, repr=False)
    value: float | None = None

    def __str__(self) -> str:
        return f"{self.severity}: {self.message}"


@dataclass(frozen=True, eq=False)
class Report:
    """Findings, which iterating gives in turn and `str` lists a line each.

    Attributes:
        findings: Warnings come first.
        shells: For each vertex the connected part that it lies on, or -1 if it is loose. Meshes
            that were solved together share one numbering. Empty if no mesh was looked at.
    """

    findings: tuple[Finding, ...] = ()
    shells: Indices = field(default_factory=_nothing, repr=False, kw_only=True)

    @property
    def warnings(self) -> tuple[Finding, ...]:
        """The findings that need a look."""
        return tuple(finding for finding in self.findings if finding.severity != "note")

    def find(self, kind: str) -> Finding | None:
        """The finding of that kind, if there is one."""
        return next((finding for finding in self.findings if finding.kind == kind), None)

    def __len__(self) -> int:
        return len(self.findings)

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.findings)

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings)) or "nothing to report"


def counted(count: int, thing: str, things: str = "") -> str:
    """Such as "1 face" and "2,000 faces"."""
    return f"{count:,} {thing if count == 1 else things or thing + 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
