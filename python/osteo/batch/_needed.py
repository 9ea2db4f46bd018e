"""Keeps a run's outputs and reports off the files that the run reads.

`noting_reads` keeps each job off the files that it reads itself. This module adds those that the
job cannot know: the other jobs' inputs, and what the command read before the run.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from osteo._base.files import identity, needed_files, noting_reads
from osteo._errors import InputError
from osteo.batch._inputs import Pair
from osteo.batch._reports import save_report
from osteo.batch._results import Run

_FILE_OPTIONS = ("skeleton", "transfer_from", "template", "motion", "character", "match")


class NeededFiles:
    """The files that a run is known to read before any job has started."""

    def __init__(self, pairs: Sequence[Pair], options: Mapping[str, Any]) -> None:
        named = [*map(options.get, _FILE_OPTIONS), *options.get("animate", ())]
        self._shared = (*needed_files(), *(Path(name) for name in named if name))
        self._inputs = {identity(source) for source, _ in pairs}
        self._outputs = [output for _, output in pairs if output]
        # These are the inputs that lie in an output's folder, themselves or as links.
        self._near: dict[tuple[Path, str], list[Path]] = {}
        for folder in {output.parent for output in self._outputs}:
            with suppress(OSError, ValueError):
                for path in folder.iterdir():
                    if identity(path) in self._inputs:
                        self._near.setdefault(_family(path), []).append(path)
        if saved := options.get("save_match"):
            self._outputs.append(Path(saved))

    def within_reach(self, output: Path | None) -> tuple[Path, ...]:
        """Returns the files that `output`, or a side file that is named after it, might replace."""
        return (*self._shared, *self._near.get(_family(output), ())) if output else ()

    def check_reports(self, reports: Sequence[Path]) -> None:
        """Refuses a report that would take the place of a file that the run reads or writes."""
        for report in reports:
            key, others = identity(report), (*self._shared, *self._outputs)
            if key in self._inputs or key in map(identity, others):
                raise InputError(
                    f"{report}: the run needs that file; choose another for the report"
                )

    def save_reports(self, run: Run, reports: Sequence[Path]) -> None:
        """Writes the reports, but refuses any that would replace a file that a job has read."""
        refusals = []
        with noting_reads(path for outcome in run for path in outcome._needed):
            for report in reports:
                try:
                    save_report(run, report)
                except InputError as error:
                    refusals.append(error)
        if refusals:
            raise refusals[0]


def _family(path: Path) -> tuple[Path, str]:
    """Returns what an output shares with its side files: the folder, and the name up to a dot."""
    return path.parent, unicodedata.normalize("NFC", path.name.partition(".")[0]).casefold()
