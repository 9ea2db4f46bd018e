"""Lets one file's character fall."""

from __future__ import annotations

import numpy as np

import osteo
import osteo.io
from osteo._motion.physics import up_from
from osteo.batch._job import Desk, Job
from osteo.io._motions import add_beside, main_character, named_clips


def process(job: Job, desk: Desk) -> None:
    options = job.options
    assert job.output
    with desk.stage("read"):
        asset = osteo.io.load(job.source, allow_outside=options["allow_outside"])
        one = main_character(asset)
        clip = None if options["clip"] is None else named_clips(one.clips, options["clip"])[0]
    with desk.stage("solve"):
        ragdoll = osteo.Ragdoll(one.meshes, one.weights, one.skeleton)
        up = up_from(np.array(options["gravity"]))
        floor = min(float((mesh.vertices @ up).min()) for mesh in one.meshes)
        fall = ragdoll.simulate(
            clip,
            start=options["start"],
            duration=options["duration"],
            gravity=options["gravity"],
            floor=floor,
        )
        add_beside(asset, fall)
    desk.asset, desk.joint_count = asset, len(ragdoll.capsules)
    desk.findings += fall.report
    desk.write(asset, job.output, bits=None, strict=options["strict"])
