"""The worker's side of `osteo rig`: places a skeleton in one file, binds it and animates it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import osteo
from osteo._anatomy.build import Build
from osteo._base.files import blaming
from osteo._base.formats import check_output_name
from osteo._weights.report import summarize
from osteo.batch._job import Job, JobState
from osteo.io._load import BareFile, load_skeleton, read_document
from osteo.io._motions import add_beside, load_motions, named_clips
from osteo.io._vrm import as_vrm

_PLACING = 0.3  # The share of the progress bar that placement takes.


def process(job: Job, state: JobState) -> None:
    options, allow_outside = job.options, job.options["allow_outside"]
    assert job.output
    check_output_name(job.output)
    is_avatar = job.output.suffix.lower() == ".vrm"
    with state.stage("read"):
        bare = BareFile(read_document(job.source, allow_outside))
        template, clips = None, list[osteo.Clip]()
        if path := options["template"]:
            template = load_skeleton(Path(path), allow_outside)
        for path in map(Path, options["animate"]):
            with blaming(path):
                clips += named_clips(load_motions(path, allow_outside), None)

    with state.stage("solve"):
        if is_avatar and options["body"] == "auto":
            options = {**options, "body": "humanoid"}
        skeleton = _place(bare.meshes, template, options, lambda f: state.progress(_PLACING * f))
        state.findings += skeleton.report
        if clips and not Build(skeleton).stands:
            raise osteo.InputError("--animate needs a humanoid, and this is rigged as another body")
        asset = bare.with_skeleton(skeleton)
        [character] = asset.characters
        # The placed skeleton has tails, which the file's copy of it has lost.
        character.weights = osteo.auto_weights(
            character.meshes,
            skeleton,
            max_influences=options["max_influences"],
            progress=lambda fraction: state.progress(_PLACING + (1 - _PLACING) * fraction),
        )
        state.findings += summarize(character.weights, skeleton)
        for clip in clips:
            moved = osteo.retarget(clip, character.skeleton)
            state.findings += moved.report
            add_beside(asset, moved)
        if is_avatar:
            asset = as_vrm(asset, job.source.stem)
    state.asset, state.joint_count = asset, int(skeleton.deform.sum())
    moves = asset.clips if is_avatar and clips else ()
    state.write(asset, job.output, bits=None, strict=options["strict"], motions=moves)


def _place(
    meshes: Sequence[osteo.Mesh],
    template: osteo.Skeleton | None,
    options: Mapping[str, Any],
    progress: Callable[[float], object],
) -> osteo.Skeleton:
    shared = {name: options[name] for name in ("up", "forward", "markers")}
    if template:
        return osteo.fit_skeleton(meshes, template, progress=progress, **shared)
    own = {name: options[name] for name in ("body", "preset", "twist_joints")}
    return osteo.place_skeleton(meshes, progress=progress, **shared, **own)
