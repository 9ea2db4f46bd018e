"""Writes the report of a run, as JSON or as an HTML contact sheet."""

from __future__ import annotations

import json
import os
from pathlib import Path

import osteo
from osteo._base.files import write_atomically
from osteo._errors import InputError
from osteo.batch import _sheet
from osteo.batch._results import Run

REPORT_VERSION = 1  # The version of docs/report.schema.json.


def save_report(run: Run, path: Path) -> None:
    """Writes JSON if `path` ends in .json, and otherwise the contact sheet."""
    if path.suffix.lower() == ".json":
        write_atomically(path, [as_json(run).encode()])
    else:
        write_atomically(path, (part.encode("utf-8", "replace") for part in _sheet.page(run)))


def as_json(run: Run) -> str:
    files = [
        {
            "input": str(outcome.input),
            "output": outcome.output and str(outcome.output),
            "status": outcome.status,
            "reason": outcome.reason,
            "timings": {stage: round(time, 4) for stage, time in outcome.timings.items()},
            "vertex_count": outcome.vertex_count,
            "joint_count": outcome.joint_count,
            "findings": outcome._findings,
        }
        for outcome in run
    ]
    head = {"version": REPORT_VERSION, "osteo": osteo.__version__, "command": run.command}
    return json.dumps(head | {"seconds": round(run.seconds, 3), "files": files}, indent=1) + "\n"


def check_report_name(path: Path) -> None:
    if path.suffix.lower() not in (".json", ".html"):
        raise InputError(f"{path}: a report's name must end in .json or .html")
    folder = next(filter(os.path.lexists, path.absolute().parents), None)  # A drive may be absent.
    if path.is_dir() or not (folder and folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{path}: a report cannot be written there")
