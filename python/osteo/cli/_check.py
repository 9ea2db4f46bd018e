"""`osteo check`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

import click

import osteo
import osteo.io
from osteo.cli._inputs import characters_of
from osteo.cli._terminal import say


def run(sources: Sequence[Path], max_influences: int | None, *, as_json: bool, strict: bool) -> int:
    """Returns the exit code."""
    files, code = [], 0
    for source in sources:
        characters = characters_of(osteo.io.load(source), source, "there is nothing to check")
        findings = [
            finding
            for c in characters
            for finding in osteo.check_weights(
                c.meshes, c.weights, c.skeleton, max_influences=max_influences
            )
        ]
        report = osteo.Report(tuple(findings))
        failed = bool(report.warnings if strict else report.errors)
        code |= failed
        listing = [{"kind": f.kind, "severity": f.severity, "message": f.message} for f in findings]
        files.append(
            {"input": str(source), "status": "failed" if failed else "done", "findings": listing}
        )
        if not as_json:
            say(f"{source}: {'failed' if failed else 'passed'}")
            for finding in findings:
                say(f"  {finding}")
    if as_json:
        click.echo(json.dumps({"version": 1, "files": files}, indent=1))
    return code
