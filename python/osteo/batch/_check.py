"""The worker's side of `osteo check`: checks the weights of one file."""

from __future__ import annotations

from dataclasses import replace

import osteo
from osteo._base.words import listed
from osteo.batch._job import Job, JobState, join_messages
from osteo.io._load import load_for_weights


def process(job: Job, state: JobState) -> None:
    with state.stage("read"):
        state.asset = load_for_weights(job.source, None, job.options["allow_outside"])
    characters = state.asset._needs_characters("there is nothing to check")
    with state.stage("solve"):
        for character in characters:
            state.joint_count += int(character.skeleton.deform.sum())
            prefix = f"{listed(list(dict.fromkeys(character.mesh_names)), 2)}: " * (
                len(characters) > 1
            )
            found = osteo.check_weights(
                character.meshes,
                character.weights,
                character.skeleton,
                max_influences=job.options["max_influences"],
            )
            state.findings += (replace(f, message=prefix + f.message) for f in found)
    report = osteo.Report(tuple(state.findings))
    if faults := report.warnings if job.options["strict"] else report.errors:
        raise osteo.InputError(join_messages(faults))
