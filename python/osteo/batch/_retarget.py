"""The worker's side of `osteo retarget`: puts the motions of one file on one character."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import osteo
import osteo.io
from osteo._base.files import blaming, check_outputs, identity
from osteo.batch._clips import with_root_motion
from osteo.batch._job import Job, JobState
from osteo.io._motions import add_beside, load_motions, main_character, named_clips
from osteo.io._vrma.outputs import with_expressions


def process(job: Job, state: JobState) -> None:
    options = job.options
    assert job.output
    motion, model = (Path(options[role] or job.source) for role in ("motion", "character"))
    with state.stage("read"):
        clips = load_motions(motion, options["allow_outside"])
        with blaming(motion):
            chosen = named_clips(clips, options["clip"])
        asset = osteo.io.load(model, allow_outside=options["allow_outside"])
        character = main_character(asset)
        skeleton = character.skeleton
    with state.stage("solve"):
        assert chosen[0].skeleton is not None
        match = (
            osteo.io.load_match(options["match"])
            if options["match"]
            else osteo.match_joints(chosen[0].skeleton, skeleton)
        )
        state.findings += (
            osteo.Finding(kind="match", message=f"{part}: {a} -> {b}")
            for part, (a, b) in match.items()
        )
        moved = []
        for done, clip in enumerate(chosen, start=1):
            result = osteo.retarget(
                clip,
                skeleton,
                match=match,
                lock_feet=options["lock_feet"],
                lock_hands=options["lock_hands"],
                keep_arms_out=options["keep_arms_out"],
                mesh=character.meshes,
                fps=options["fps"],
                up=options["up"],
            )
            state.findings += result.report
            if options["root_motion"] != "keep":
                choice = options["root_motion"], options["turning"]
                with blaming(model):
                    result = with_root_motion(result, *choice, None)
                state.findings += result.report
            add_beside(asset, result)
            moved.append(with_expressions(result, clip))
            state.progress(done / len(chosen))
    state.asset, state.joint_count = asset, len(match)
    saved = _match_to_save(options)
    check_outputs([saved] if saved else [])
    state.write(
        asset, job.output, bits=None, strict=options["strict"], fps=options["fps"], motions=moved
    )
    if saved:
        osteo.io.save_match(saved, match)


def _match_to_save(options: Mapping[str, Any]) -> Path | None:
    """Returns where to save the match. The file that it came from has it already, so is left."""
    read, saved = options["match"], options["save_match"]
    if not saved or (read and identity(Path(read)) == identity(Path(saved))):
        return None
    return Path(saved)
