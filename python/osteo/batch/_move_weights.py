"""The worker's side of `osteo move-weights`: moves weight between the joints of one file."""

from __future__ import annotations

import osteo
from osteo._base.report import merged
from osteo._base.words import fits, listed
from osteo.batch._job import Job, JobState
from osteo.batch._load_weights import weighted_joint_count
from osteo.io._load import load_for_weights


def process(job: Job, state: JobState) -> None:
    options, patterns = job.options, job.options["source"]
    assert job.output
    with state.stage("read"):
        asset = load_for_weights(job.source, None, options["allow_outside"])
    characters = asset._needs_characters("there is no weight to move")
    names = [name for character in characters for name in character.skeleton.names]
    for pattern in patterns:
        if not any(fits(name, pattern) for name in names):
            raise osteo.InputError(f"--source {pattern!r} matches none of {listed(names, 8)}")

    with state.stage("solve"):
        for character in characters:
            own = enumerate(character.skeleton.names)
            if sources := [j for j, name in own if any(fits(name, p) for p in patterns)]:
                character.weights = moved = osteo.move_weights(
                    character.meshes,
                    character.weights,
                    character.skeleton,
                    source=sources,
                    target=options["target"],
                    fraction=options["fraction"],
                )
                state.findings += merged([part.report for part in moved], list(map(len, moved)))
            state.joint_count += weighted_joint_count(character)
    state.asset = asset
    state.write(asset, job.output, bits=None, strict=options["strict"])
