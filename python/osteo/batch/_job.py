"""The work on one file: the job that a worker is sent, and the state that a command fills in."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import osteo
from osteo._base.files import check_outputs, note_read, write_atomically
from osteo.batch._journal import JournalEntry
from osteo.batch._results import Outcome, failed_outcome

if TYPE_CHECKING:
    from osteo.io import Asset

# A file's outcome, and the entry to add to the journal, if any.
JobResult: TypeAlias = tuple[Outcome, JournalEntry | None]

# Journals that were written before an option existed stay valid while it has its default.
_LATER_DEFAULTS = (
    ("root_motion", "keep"),
    ("turning", False),
    ("lock_hands", None),
    ("keep_arms_out", False),
)


@dataclass(frozen=True)
class Job:
    """One command to run on one file.

    Paths are as the user gave them, relative to `folder`. `options` holds every option that can
    change the result.
    """

    command: str  # Names the module of this package whose `process` does the work.
    source: Path
    output: Path | None
    options: Mapping[str, Any]
    folder: Path
    timeout: float | None
    max_memory: int | None
    picture: bool
    cached: JournalEntry | None = None  # The output's journal entry from an earlier run.
    needed: tuple[Path, ...] = ()  # Files that the rest of the run reads, and the job must keep.

    @property
    def cache_key(self) -> str:
        """A hash of all that decides the output, apart from the contents of the files read."""
        options = sorted(item for item in self.options.items() if item not in _LATER_DEFAULTS)
        words = osteo.__version__, self.command, self.source.name, options
        return hashlib.sha256(ascii(words).encode()).hexdigest()

    def failure(self, reason: str, seconds: float = 0) -> JobResult:
        return failed_outcome(self.source, self.output, reason, seconds), None


@dataclass
class JobState:
    """The results that a command's `process(job, state)` fills in.

    `process` raises `OsteoError` to fail the file.
    """

    progress: Callable[[float], object]
    asset: Asset | None = None
    findings: list[osteo.Finding] = field(default_factory=list)
    vertex_count: int | None = None  # `None` stands for all the vertices of the asset.
    joint_count: int = 0
    timings: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Records in `timings` how long the block takes."""
        started = time.perf_counter()
        yield
        self.timings[name] = time.perf_counter() - started

    def check_warnings(self, *, strict: bool) -> None:
        if strict and (warnings := osteo.Report(tuple(self.findings)).warnings):
            raise osteo.InputError(f"not written, because of --strict: {join_messages(warnings)}")

    def write(
        self,
        asset: Asset,
        output: Path,
        *,
        bits: int | None,
        strict: bool,
        fps: float | None = None,
        motions: Sequence[osteo.Clip] = (),
    ) -> None:
        """Writes the output. `motions` are the new clips, for a .vrma."""
        from osteo.io._vrma.outputs import encode_output

        with self.stage("write"):
            files, report = encode_output(asset, motions, output, bits, fps)
            self.findings += report
            self.check_warnings(strict=strict)
            check_outputs(files)
            for path, parts in files.items():
                write_atomically(path, parts)
                if path != output:
                    note_read(path)  # The output is then out of date if this side file is lost.


def join_messages(findings: Sequence[osteo.Finding]) -> str:
    return "; ".join(finding.message for finding in findings)
