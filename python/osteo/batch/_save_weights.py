"""The worker's side of `osteo save-weights`: writes the weight file of one input."""

from __future__ import annotations

from osteo._base.words import fits, listed
from osteo._errors import InputError
from osteo.batch._job import Job, JobState
from osteo.io._load import load_for_weights
from osteo.io._maya.save import Part, write_parts


def process(job: Job, state: JobState) -> None:
    assert job.output
    with state.stage("read"):
        state.asset = load_for_weights(job.source, None, job.options["allow_outside"])
    characters = state.asset._needs_characters("there are no weights to save")
    parts = [
        Part(*own, character.skeleton)
        for character in characters
        for own in zip(character.mesh_names, character.meshes, character.weights, strict=True)
    ]
    names = list(dict.fromkeys(part.name for part in parts))
    for pattern in (patterns := job.options["mesh"]):
        if not any(fits(name, pattern) for name in names):
            raise InputError(f"--mesh {pattern!r} matches none of {listed(names, 8)}")
    parts = [part for part in parts if not patterns or any(fits(part.name, p) for p in patterns)]
    state.vertex_count = sum(len(part.weights) for part in parts)
    skeletons = {id(part.skeleton): part.skeleton for part in parts}
    state.joint_count = sum(int(skeleton.deform.sum()) for skeleton in skeletons.values())
    state.findings += state.asset.report
    state.check_warnings(strict=job.options["strict"])
    with state.stage("write"):
        write_parts(job.output, parts, job.options["scale"])
