"""The batch commands for motion. Each checks its arguments, and then starts a run."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from osteo._base import expect, formats
from osteo._base.clip_choices import ROOT_MOTIONS
from osteo._base.files import refuse_to_overwrite
from osteo._errors import InputError
from osteo.batch import _inputs
from osteo.batch._inputs import PathArgument
from osteo.batch._launch import is_file_to_file, optional_path, run_with_outputs, vector
from osteo.batch._results import Run
from osteo.batch._settings import RunOptions, Settings

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def retarget(
    motions: PathArgument | Iterable[PathArgument],
    characters: PathArgument | Iterable[PathArgument],
    output: PathArgument,
    *,
    format: str | None = None,
    clip: str | None = None,
    match: PathArgument | None = None,
    save_match: PathArgument | None = None,
    lock_feet: bool = True,
    lock_hands: bool | None = None,
    keep_arms_out: bool = False,
    fps: float | None = None,
    up: ArrayLike | None = None,
    root_motion: str = "keep",
    turning: bool = False,
    force: bool = False,
    **run_options: Unpack[RunOptions],
) -> Run:
    """Puts many motions on one character, or one on many, with an output for each.

    Args:
        motions: BVH, .vrma, or any files with animations. Folders and patterns are accepted.
        characters: Files, folders or patterns. The largest skeleton in each file is the target.
        output: A folder, which mirrors the folders of the inputs; or, for one input, a file.
        format: The extension of the outputs in a folder, such as "glb". Default: each input's own,
            or "glb" if that cannot be written.
        clip: The name of the one animation to take. Default: all.
        match: A joint match saved by `osteo.io.save_match`. Default: an automatic match.
        save_match: Where to write the match that was used, for one motion and one character.
        lock_feet: Hold each foot still while the source's foot is planted.
        lock_hands: Let hands meet each other and the floor where the source's do. Default: as
            `lock_feet`.
        keep_arms_out: Push the arms out of the trunk, for a body that is stouter than the source.
        fps: Keys per second. Default: the motion's own key times, or 30 if those are sparse.
        up: The up direction in the motion's model space. Default: that of its rest pose, unless the
            motion plainly stands along another axis.
        root_motion: "extract" moves the travel from the hips to the root, and "remove" makes the
            clips play in place.
        turning: Extract or remove the body's turning too.
        force: In an output folder, also remake the outputs that are up to date.
        run_options: `strict`, `allow_outside`, `jobs`, `executor`, `timeout` (seconds for each
            file), `max_memory` (megabytes for each process), `report` (.json or .html files to
            write), and the callbacks `progress` and `on_outcome`. `osteo.batch.bind` details them.
    """
    sources, models = (
        _inputs.as_paths("motions", motions),
        _inputs.as_paths("characters", characters),
    )
    one_character, target = _inputs.is_one_file(models), expect.path("output", output)
    if not one_character and not _inputs.is_one_file(sources):
        raise InputError("give many motions or many characters, but not both")
    options = {
        "motion": None if one_character else str(sources[0]),
        "character": str(models[0]) if one_character else None,
        "clip": None if clip is None else expect.text("clip", clip),
        "match": optional_path("match", match),
        "save_match": optional_path("save_match", save_match),
        "lock_feet": expect.flag("lock_feet", lock_feet),
        "lock_hands": None if lock_hands is None else expect.flag("lock_hands", lock_hands),
        "keep_arms_out": expect.flag("keep_arms_out", keep_arms_out),
        "fps": None if fps is None else expect.real("fps", fps),
        "up": None if up is None else vector("up", up),
        **_root_motion_options(root_motion, turning),
    }
    settings = Settings(**run_options)
    if save_match and not (one_character and is_file_to_file(sources, output)):
        raise InputError(
            "a match can be saved only for one motion, one character and one output file"
        )
    given, other = (sources, models[0]) if one_character else (models, sources[0])
    for path in (*sources, *models, target) if save_match else ():
        refuse_to_overwrite(Path(save_match or ""), path)
    return run_with_outputs(
        "retarget",
        given,
        output,
        format,
        [other],
        options,
        settings,
        force,
        (*formats.WRITTEN, *[".bvh", ".vrma"] * one_character),
        formats.RETARGETED,
    )


def clips(
    inputs: PathArgument | Iterable[PathArgument],
    output: PathArgument,
    *,
    format: str | None = None,
    clip: str | None = None,
    start: float | None = None,
    end: float | None = None,
    loop: bool = False,
    min_duration: float | None = None,
    max_duration: float | None = None,
    mirror: bool = False,
    root_motion: str = "keep",
    turning: bool = False,
    up: ArrayLike | None = None,
    fps: float | None = None,
    max_error: float | None = None,
    force: bool = False,
    **run_options: Unpack[RunOptions],
) -> Run:
    """Edits the clips in files, as `osteo clips` does. The steps run in the order listed here.

    A calibration pose on the first frame is left out, unless `start` is given.

    Args:
        inputs: BVH files, or characters with animations. Folders and patterns are accepted.
        output: A folder, which mirrors the folders of the inputs; or, for one input, a file. A .bvh
            holds one clip, and no character.
        format: The extension of the outputs in a folder, such as "glb". Default: each input's own.
        clip: The name of the one animation to edit. Default: all.
        start: The time to trim from, in seconds.
        end: The time to trim to, in seconds.
        loop: Find and close a loop.
        min_duration: The shortest loop, in seconds.
        max_duration: The longest loop, in seconds.
        mirror: Swap left and right.
        root_motion: "extract" moves the travel from the hips to the root, and "remove" makes the
            clips play in place.
        turning: Extract or remove the body's turning too.
        up: (3,): the floor's normal, for loops and root motion. Default: as the body stands.
        fps: Resample to this many keys per second.
        max_error: Drop keys, within this distance in the file's units.
        force: In an output folder, also remake the outputs that are up to date.
        run_options: `strict`, `allow_outside`, `jobs`, `executor`, `timeout` (seconds for each
            file), `max_memory` (megabytes for each process), `report` (.json or .html files to
            write), and the callbacks `progress` and `on_outcome`. `osteo.batch.bind` details them.
    """
    numbers = {
        "start": start,
        "end": end,
        "min_duration": min_duration,
        "max_duration": max_duration,
        "fps": fps,
        "max_error": max_error,
    }
    options = {
        "clip": None if clip is None else expect.text("clip", clip),
        "loop": expect.flag("loop", loop),
        "mirror": expect.flag("mirror", mirror),
        "up": None if up is None else vector("up", up),
        **_root_motion_options(root_motion, turning),
        **{name: None if n is None else expect.real(name, n) for name, n in numbers.items()},
    }
    if not loop and (min_duration, max_duration) != (None, None):
        raise InputError("a shortest or longest duration is that of a loop; ask for the loop too")
    given, settings = _inputs.as_paths("inputs", inputs), Settings(**run_options)
    known = (*formats.WRITTEN, ".bvh")
    return run_with_outputs(
        "clips", given, output, format, [], options, settings, force, known, known
    )


def ragdoll(
    inputs: PathArgument | Iterable[PathArgument],
    output: PathArgument,
    *,
    format: str | None = None,
    clip: str | None = None,
    start: float = 0.0,
    duration: float = 3.0,
    gravity: ArrayLike = (0, -9.81, 0),
    force: bool = False,
    **run_options: Unpack[RunOptions],
) -> Run:
    """Adds the animation "Ragdoll", in which each character falls to the floor that it stands on.

    Args:
        inputs: Files, folders and patterns such as "assets/**/*.glb".
        output: A folder, which mirrors the folders of the inputs; or, for one input, a file.
        format: The extension of the outputs in a folder, such as "glb". Default: each input's own,
            or "glb" if that cannot be written.
        clip: The name of the animation to fall from. Default: none.
        start: The time in `clip` at which the fall begins, in seconds.
        duration: The length of the fall, in seconds.
        gravity: (3,): the acceleration, in the file's units per second squared.
        force: In an output folder, also remake the outputs that are up to date.
        run_options: `strict`, `allow_outside`, `jobs`, `executor`, `timeout` (seconds for each
            file), `max_memory` (megabytes for each process), `report` (.json or .html files to
            write), and the callbacks `progress` and `on_outcome`. `osteo.batch.bind` details them.
    """
    options = {
        "clip": None if clip is None else expect.text("clip", clip),
        "start": expect.real("start", start),
        "duration": expect.real("duration", duration),
        "gravity": vector("gravity", gravity),
    }
    settings = Settings(**run_options)
    return run_with_outputs(
        "ragdoll",
        _inputs.as_paths("inputs", inputs),
        output,
        format,
        [],
        options,
        settings,
        force,
        formats.WRITTEN,
    )


def _root_motion_options(root_motion: str, turning: bool) -> dict[str, Any]:
    expect.one_of("root_motion", root_motion, ROOT_MOTIONS)
    if expect.flag("turning", turning) and root_motion == "keep":
        raise InputError("turning goes with root motion that is extracted or removed")
    return {"root_motion": root_motion, "turning": bool(turning)}
