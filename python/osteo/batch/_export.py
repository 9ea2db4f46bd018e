"""The worker's side of `osteo export`: makes one file's character ready for an engine."""

from __future__ import annotations

import osteo.io
from osteo.batch._job import Job, JobState


def process(job: Job, state: JobState) -> None:
    options = job.options
    assert job.output
    with state.stage("read"):
        asset = osteo.io.load(job.source, allow_outside=options["allow_outside"])
    with state.stage("solve"):
        own = {name: options[name] for name in ("max_influences", "keep", "parents")}
        asset = osteo.io.for_engine(asset, options["engine"], **own)
    state.asset, state.joint_count = asset, len(asset.characters[0].skeleton)
    state.write(asset, job.output, bits=None, strict=options["strict"], fps=options["fps"])
