"""One file's work, as it is sent to a worker and done there."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import osteo
from osteo._base.files import note_read, write_atomically
from osteo.batch._journal import Entry
from osteo.batch._results import Outcome, failed

if TYPE_CHECKING:
    from osteo.io import Asset

Answer: TypeAlias = tuple[Outcome, Entry | None]  # With what the journal should now say.


@dataclass(frozen=True)
class Job:
    """Paths are as the user gave them, from `folder`. `options` is all that decides the result."""

    command: str  # The module of this package whose `process` does it.
    source: Path
    output: Path | None
    options: Mapping[str, Any]
    folder: Path
    timeout: float | None
    max_memory: int | None
    picture: bool
    known: Entry | None = None

    @property
    def recipe(self) -> str:
        words = osteo.__version__, self.command, self.source.name, sorted(self.options.items())
        return hashlib.sha256(ascii(words).encode()).hexdigest()

    def failure(self, reason: str, seconds: float = 0) -> Answer:
        return failed(self.source, self.output, reason, seconds), None


@dataclass
class Desk:
    """What a command's `process(job, desk)` fills in. It raises `OsteoError` to fail."""

    progress: Callable[[float], object]
    asset: Asset | None = None
    findings: list[osteo.Finding] = field(default_factory=list)
    joint_count: int = 0
    timings: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.timings[name] = time.perf_counter() - started

    def write(self, asset: Asset, output: Path, *, bits: int | None, strict: bool) -> None:
        with self.stage("write"):
            files, report = asset._encode(output, bits)
            self.findings += report
            if strict and (warnings := osteo.Report(tuple(self.findings)).warnings):
                raise osteo.InputError(f"not written, because of --strict: {reasons(warnings)}")
            for path, parts in files.items():
                write_atomically(path, parts)
                if path != output:
                    note_read(path)  # So that it is missed if it goes.


def reasons(findings: Sequence[osteo.Finding]) -> str:
    return "; ".join(finding.message for finding in findings)
