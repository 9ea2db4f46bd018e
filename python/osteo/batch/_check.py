"""Checks one file."""

from __future__ import annotations

from dataclasses import replace

import osteo
from osteo._base.words import listed
from osteo.batch._job import Desk, Job, reasons
from osteo.io._load import load_for_weights


def process(job: Job, desk: Desk) -> None:
    with desk.stage("read"):
        desk.asset = load_for_weights(job.source, None, job.options["allow_outside"])
    characters = desk.asset._needs_characters("there is nothing to check")
    with desk.stage("solve"):
        for one in characters:
            desk.joint_count += int(one.skeleton.deform.sum())
            whose = f"{listed(list(dict.fromkeys(one.mesh_names)), 2)}: " * (len(characters) > 1)
            found = osteo.check_weights(
                one.meshes, one.weights, one.skeleton, max_influences=job.options["max_influences"]
            )
            desk.findings += (replace(f, message=whose + f.message) for f in found)
    report = osteo.Report(tuple(desk.findings))
    if faults := report.warnings if job.options["strict"] else report.errors:
        raise osteo.InputError(reasons(faults))
