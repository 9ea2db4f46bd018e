"""The results of a batch: an `Outcome` for each file, and the `Run` that holds them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import osteo

if TYPE_CHECKING:
    from osteo._base.report import Report

STOPPED = "the run was stopped"


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The result of a batch command for one file.

    Attributes:
        input: The input's path, as it was found.
        output: The output's path, or `None` for a command that writes nothing.
        status: "done"; "skipped" if its output was up to date; or "failed".
        reason: Why the file failed, in one line; otherwise `None`.
        timings: Seconds in "total", and in each of "read", "solve" and "write" that was reached.
        vertex_count: How many vertices were weighted or checked.
        joint_count: How many joints deform those vertices.
    """

    __module__ = "osteo.batch"

    input: Path
    output: Path | None
    status: Literal["done", "skipped", "failed"]
    reason: str | None = None
    timings: Mapping[str, float] = field(default_factory=dict)
    vertex_count: int = 0
    joint_count: int = 0
    _picture: bytes | None = field(default=None, repr=False)  # A JPEG, for the contact sheet.
    _findings: list[dict[str, Any]] = field(default_factory=list, repr=False)
    _needed: tuple[Path, ...] = field(default=(), repr=False, compare=False)  # The files read.

    @property
    def report(self) -> Report:
        """The findings for this file, without their vertex, face and joint indices."""
        keys = "kind", "severity", "message", "value"
        return osteo.Report(tuple(osteo.Finding(**{k: f[k] for k in keys}) for f in self._findings))


@dataclass(frozen=True)
class Run:
    """The results of a batch command. Iterating gives the outcomes, in the order of the inputs.

    Attributes:
        command: The name of the command, such as "bind".
        outcomes: An `Outcome` for each file.
        seconds: The time that the whole run took.
    """

    __module__ = "osteo.batch"

    command: str
    outcomes: tuple[Outcome, ...] = field(repr=False)
    seconds: float

    @property
    def failures(self) -> tuple[Outcome, ...]:
        """The outcomes of the files that failed."""
        return tuple(outcome for outcome in self if outcome.status == "failed")

    def __len__(self) -> int:
        return len(self.outcomes)

    def __iter__(self) -> Iterator[Outcome]:
        return iter(self.outcomes)

    def __str__(self) -> str:
        statuses = [outcome.status for outcome in self]
        words = {"done": "done", "skipped": "up to date", "failed": "failed"}
        counts = (f"{statuses.count(s):,} {words[s]}" for s in words if s in statuses)
        return f"{', '.join(counts)} in {self.seconds:.1f} s"


def failed_outcome(source: Path, output: Path | None, reason: str, seconds: float = 0) -> Outcome:
    timings = {"total": seconds}
    return Outcome(input=source, output=output, status="failed", reason=reason, timings=timings)
