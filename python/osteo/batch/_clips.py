"""The worker's side of `osteo clips`: edits the clips of one file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import osteo
import osteo.io
from osteo._base.words import listed
from osteo.batch._job import Job, JobState
from osteo.io._gltf.animations import name_of
from osteo.io._gltf.targets import target_of
from osteo.io._motions import load_motions, main_character, named_clips


def process(job: Job, state: JobState) -> None:
    assert job.output
    if job.output.suffix.lower() == ".bvh":
        _write_motion(job, job.output, state)
    elif job.source.suffix.lower() == ".bvh":
        raise osteo.InputError("BVH has no character; write a .bvh, or retarget it onto one")
    elif job.source.suffix.lower() == ".vrma":
        raise osteo.InputError("a .vrma has no character; retarget it onto one, and edit that")
    else:
        _write_character(job, job.output, state)


def with_root_motion(
    clip: osteo.Clip, choice: str, turning: bool, up: Sequence[float] | None
) -> osteo.Clip:
    tool = osteo.extract_root_motion if choice == "extract" else osteo.remove_root_motion
    return tool(clip, turning=turning, up=up)


def _write_motion(job: Job, output: Path, state: JobState) -> None:
    options = job.options
    if options["max_error"] is not None:
        raise osteo.InputError("BVH has a key on every frame, so none can be dropped")
    with state.stage("read"):
        chosen = named_clips(load_motions(job.source, options["allow_outside"]), options["clip"])
    if len(chosen) > 1:
        names = listed([clip.name for clip in chosen], 8)
        raise osteo.InputError(f"BVH holds one clip; choose with --clip among {names}")
    with state.stage("solve"):
        clip = _edited(chosen[0], options, None, state)
    state.joint_count = len(clip.skeleton or ())
    state.check_warnings(strict=options["strict"])
    with state.stage("write"):
        osteo.io.save_bvh(output, clip, fps=_whole_frame_rate(clip, options["fps"]))


def _whole_frame_rate(clip: osteo.Clip, fps: float | None) -> float | None:
    """Returns the rate nearest to the clip's at which it lasts a whole number of frames."""
    if not (duration := clip.duration):
        return fps
    steps = sorted(clip.times[1:] - clip.times[:-1])
    rate = fps or min(max(1 / steps[len(steps) // 2], 24), 240)
    return max(round(duration * rate), 1) / duration


def _write_character(job: Job, output: Path, state: JobState) -> None:
    options = job.options
    with state.stage("read"):
        asset = osteo.io.load(job.source, allow_outside=options["allow_outside"])
        character = main_character(asset)
        chosen = named_clips(character.clips, options["clip"])
        shapes = [name for own in asset.shapes for name in own.names] if options["mirror"] else None
    with state.stage("solve"):
        refusals = []
        for done, clip in enumerate(chosen, start=1):
            try:
                asset.add_clip(_edited(clip, options, shapes, state))
                state.findings += _lost_channels(asset, character, clip.name)
            except osteo.InputError as error:
                refusals.append(error)
                message = f"{clip.name!r} is left as it was: {error}"
                state.findings.append(
                    osteo.Finding(kind="clip_unchanged", message=message, severity="warning")
                )
            state.progress(done / len(chosen))
        if len(refusals) == len(chosen):
            raise refusals[0]
    state.asset, state.joint_count = asset, len(character.skeleton)
    state.write(asset, output, bits=None, strict=options["strict"], fps=options["fps"])


def _edited(
    clip: osteo.Clip, options: Mapping[str, Any], shapes: list[str] | None, state: JobState
) -> osteo.Clip:
    """Runs the steps that the options ask for. Their findings are kept only if all succeed."""
    findings: list[osteo.Finding] = []

    def noted(result: osteo.Clip) -> osteo.Clip:
        findings.extend(result.report)
        return result

    trimmed = noted(osteo.trim_clip(clip, start=options["start"], end=options["end"]))
    if findings or (options["start"], options["end"]) != (None, None):
        clip = trimmed  # Otherwise the clip keeps its curves.
    del trimmed
    if options["loop"]:
        durations = {name: options[name] for name in ("min_duration", "max_duration")}
        clip = noted(osteo.loop_clip(clip, up=options["up"], **durations))
    if options["mirror"]:
        clip = noted(osteo.mirror_clip(clip, shapes=shapes))
    if options["root_motion"] != "keep":
        choice = options["root_motion"], options["turning"], options["up"]
        clip = noted(with_root_motion(clip, *choice))
    if options["fps"] is not None:
        clip = osteo.resample_clip(clip, fps=options["fps"])
    if options["max_error"] is not None:
        clip = noted(osteo.reduce_clip(clip, max_error=options["max_error"]))
    state.findings += findings
    return clip


def _lost_channels(
    asset: osteo.io.Asset, character: osteo.io.Character, name: str
) -> Iterator[osteo.Finding]:
    """Yields a warning if the animation of that name also moves nodes outside the character."""
    document = asset._document
    rig = asset._contents._animated_rigs(document)[asset.characters.index(character)]
    targets = (
        target_of(channel)
        for index, animation in enumerate(document.all("animations"))
        if name_of(animation, index) == name
        for channel in animation["channels"]
    )
    nodes = {t["node"] for t in targets if "node" in t and t["path"] != "weights"}
    if lost := sorted(nodes - set(rig.members)):
        names = listed([str(document.item("nodes", node).get("name", node)) for node in lost])
        message = f"{name!r} no longer moves what is outside the skeleton: {names}"
        yield osteo.Finding(kind="lost_channels", message=message, severity="warning")
