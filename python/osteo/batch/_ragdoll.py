"""The worker's side of `osteo ragdoll`: simulates the fall of one file's character."""

from __future__ import annotations

import numpy as np

import osteo
import osteo.io
from osteo._motion.physics import up_from
from osteo.batch._job import Job, JobState
from osteo.io._motions import add_beside, main_character, named_clips


def process(job: Job, state: JobState) -> None:
    options = job.options
    assert job.output
    with state.stage("read"):
        asset = osteo.io.load(job.source, allow_outside=options["allow_outside"])
        character = main_character(asset)
        clip = None if options["clip"] is None else named_clips(character.clips, options["clip"])[0]
    with state.stage("solve"):
        ragdoll = osteo.Ragdoll(character.meshes, character.weights, character.skeleton)
        up = up_from(np.array(options["gravity"]))
        floor = min(float((mesh.vertices @ up).min()) for mesh in character.meshes)
        fall = ragdoll.simulate(
            clip,
            start=options["start"],
            duration=options["duration"],
            gravity=options["gravity"],
            floor=floor,
        )
        add_beside(asset, fall)
    state.asset, state.joint_count = asset, len(ragdoll.capsules)
    state.findings += fall.report
    state.write(asset, job.output, bits=None, strict=options["strict"])
