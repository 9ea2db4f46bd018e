"""The batch commands as public functions. Each checks its arguments, and then starts a run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from osteo._base import expect, formats
from osteo._base.clip_choices import ROOT_MOTIONS
from osteo._base.files import refuse_to_overwrite
from osteo._base.skeleton_choices import BODIES, PRESETS
from osteo._errors import InputError
from osteo.batch import _inputs
from osteo.batch._inputs import PathArgument
from osteo.batch._journal import Journal
from osteo.batch._results import Run
from osteo.batch._runner import run
from osteo.batch._settings import RunOptions, Settings

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def bind(
    inputs: PathArgument | Iterable[PathArgument],
    output: PathArgument | None = None,
    *,
    in_place: bool = False,
    format: str | None = None,
    skeleton: PathArgument | None = None,
    transfer_from: PathArgument | None = None,
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    include_controls: bool = False,
    max_influences: int | None = 4,
    refine: bool = True,
    bits: int | None = None,
    force: bool = False,
    **run_options: Unpack[RunOptions],
) -> Run:
    """Gives files automatic weights, as `osteo bind` does.

    A file that fails raises no error: its outcome in the returned `Run` gives the reason.

    Args:
        inputs: Files, folders and patterns such as "assets/**/*.glb".
        output: A folder, which mirrors the folders of the inputs; or, for one input, a file.
        in_place: Overwrite the inputs, instead of writing to `output`.
        format: The extension of the outputs in a folder, such as "glb". Default: each input's own,
            or "glb" if that cannot be written.
        skeleton: A file with the skeleton for inputs that have no skin.
        transfer_from: A character whose weights are transferred, as from a body to its clothes.
        include: Patterns for the joints that deform. Default: those that carry weight, or all.
        exclude: Patterns for the joints that must get no weight.
        include_controls: Also weight IK targets, poles, a root on the floor and end markers.
            Controls that `include` names always deform.
        max_influences: The most joints on one vertex; `None` for no limit.
        refine: Correct heat diffusion with the learned model. `False` gives heat diffusion alone.
        bits: The size of each weight in glTF: 8, 16 or 32. Default: as in the input, or 32.
        force: In an output folder, also remake the outputs that are up to date.
        run_options: The options that every function of `osteo.batch` takes:
            strict: Fail a file that has a warning, and do not write its output.
            allow_outside: Follow links to local files that are not in an input's folder or below.
            jobs: The number of worker processes. Default: one for each processor.
            executor: An executor to run the files on, instead of `jobs`. Its workers must find the
                files at the same paths.
            timeout: The seconds allowed for each file: 600 by default, or `None` for no limit.
            max_memory: The megabytes allowed for each process, on Linux. Default: no limit.
            report: One file or several to write: .json for scripts, or .html for people. A run
                that is stopped writes them too, with the files that were left as failed.
            progress: Is called on this thread with a fraction. An exception from it stops the run.
            on_outcome: Is called on this thread with the `Outcome` of each file, as the file ends.
                An exception from it stops the run.

    Raises:
        InputError: An option is wrong, a folder or a pattern has no input, or two inputs would
            share an output. Nothing has been done then.
    """
    options: dict[str, Any] = {
        "skeleton": _optional_path("skeleton", skeleton),
        "transfer_from": _optional_path("transfer_from", transfer_from),
        "include": expect.names("include", include),
        "exclude": expect.names("exclude", exclude),
        "max_influences": expect.count_or_none("max_influences", max_influences),
        "include_controls": expect.flag("include_controls", include_controls),
        "refine": expect.flag("refine", refine),
        "bits": None if bits is None else expect.bits(bits),
    }
    if transfer_from and (skeleton or options["include"] or options["exclude"]):
        raise InputError("with transfer_from, leave out the skeleton and the patterns")
    settings = Settings(**run_options)
    given, others = (
        _inputs.as_paths("inputs", inputs),
        [Path(p) for p in (skeleton, transfer_from) if p],
    )
    if expect.flag("in_place", in_place) == (output is not None):
        raise InputError("give either an output or in_place")
    if output is not None:
        return _run_with_outputs("bind", given, output, format, others, options, settings, force)
    if format:
        raise InputError("a file that is overwritten keeps its format")
    if others and _inputs.is_one_file(given):
        refuse_to_overwrite(given[0], others[0])
    return run(
        "bind", [(s, s) for s in _inputs.find(given, formats.READ, others)], options, settings
    )


def rig(
    inputs: PathArgument | Iterable[PathArgument],
    output: PathArgument,
    *,
    format: str | None = None,
    body: str = "auto",
    up: ArrayLike | None = None,
    forward: ArrayLike | None = None,
    markers: Mapping[str, ArrayLike] | None = None,
    preset: str = "vrm",
    twist_joints: bool = False,
    template: PathArgument | None = None,
    animate: PathArgument | Iterable[PathArgument] = (),
    max_influences: int | None = 4,
    force: bool = False,
    **run_options: Unpack[RunOptions],
) -> Run:
    """Places a skeleton in each bare file and binds it, as `osteo rig` does.

    Args:
        inputs: Files, folders and patterns such as "scans/**/*.obj". Each file is one character.
        output: A folder, which mirrors the folders of the inputs; or, for one input, a file. A .vrm
            is written as a VRM 1.0 humanoid.
        format: The extension of the outputs in a folder, such as "glb". Default: each input's own,
            or "glb" if that cannot be written.
        body: "humanoid", "quadruped", "any", or "auto" to guess.
        up: (3,): the direction in which the characters stand. Default: guessed.
        forward: (3,): the direction in which they face. Default: guessed.
        markers: By joint's name, the point where that joint must be.
        preset: Whose joint names and axes to use: "vrm", "mixamo", "unreal" or "unity".
        twist_joints: Add a twist joint in the middle of each long bone of the limbs.
        template: A file whose skeleton is fitted, in place of a new one.
        animate: Files whose motions are retargeted onto each character.
        max_influences: The most joints on one vertex; `None` for no limit.
        force: In an output folder, also remake the outputs that are up to date.
        run_options: `strict`, `allow_outside`, `jobs`, `executor`, `timeout` (seconds for each
            file), `max_memory` (megabytes for each process), `report` (.json or .html files to
            write), and the callbacks `progress` and `on_outcome`. `osteo.batch.bind` details them.
    """
    points = {} if markers is None else expect.by_name("markers", markers, "points")
    motions = _inputs.as_paths("animate", animate)
    options = {
        "body": expect.one_of("body", body, BODIES),
        "up": None if up is None else _vector("up", up),
        "forward": None if forward is None else _vector("forward", forward),
        "markers": {name: _vector(f"markers[{name!r}]", points[name]) for name in sorted(points)},
        "preset": expect.one_of("preset", preset, PRESETS),
        "twist_joints": expect.flag("twist_joints", twist_joints),
        "template": _optional_path("template", template),
        "animate": list(map(str, motions)),
        "max_influences": expect.count_or_none("max_influences", max_influences),
    }
    if template and (body, preset, twist_joints) != ("auto", "vrm", False):
        raise InputError("a template has its own body, names and twist joints; leave those out")
    given, settings = _inputs.as_paths("inputs", inputs), Settings(**run_options)
    others = [*motions, *([Path(template)] if template else [])]
    return _run_with_outputs("rig", given, output, format, others, options, settings, force)


def check(
    inputs: PathArgument | Iterable[PathArgument],
    *,
    max_influences: int | None = 4,
    **run_options: Unpack[RunOptions],
) -> Run:
    """Runs `check_weights` on files, as `osteo check` does.

    A file fails on an error, or with `strict` on a warning too.

    Args:
        inputs: Files, folders and patterns such as "assets/**/*.glb".
        max_influences: The most joints allowed on one vertex; `None` for no limit.
        run_options: `strict`, `allow_outside`, `jobs`, `executor`, `timeout` (seconds for each
            file), `max_memory` (megabytes for each process), `report` (.json or .html files to
            write), and the callbacks `progress` and `on_outcome`. `osteo.batch.bind` details them.
    """
    options = {"max_influences": expect.count_or_none("max_influences", max_influences)}
    settings = Settings(**run_options)
    sources = _inputs.find(_inputs.as_paths("inputs", inputs), formats.WRITTEN)
    return run("check", [(source, None) for source in sources], options, settings)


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
        "match": _optional_path("match", match),
        "save_match": _optional_path("save_match", save_match),
        "lock_feet": expect.flag("lock_feet", lock_feet),
        "lock_hands": None if lock_hands is None else expect.flag("lock_hands", lock_hands),
        "keep_arms_out": expect.flag("keep_arms_out", keep_arms_out),
        "fps": None if fps is None else expect.real("fps", fps),
        "up": None if up is None else _vector("up", up),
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
    return _run_with_outputs(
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
        "up": None if up is None else _vector("up", up),
        **_root_motion_options(root_motion, turning),
        **{name: None if n is None else expect.real(name, n) for name, n in numbers.items()},
    }
    if not loop and (min_duration, max_duration) != (None, None):
        raise InputError("a shortest or longest duration is that of a loop; ask for the loop too")
    given, settings = _inputs.as_paths("inputs", inputs), Settings(**run_options)
    known = (*formats.WRITTEN, ".bvh")
    return _run_with_outputs(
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
        "gravity": _vector("gravity", gravity),
    }
    settings = Settings(**run_options)
    return _run_with_outputs(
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


def is_file_to_file(given: Sequence[Path], output: PathArgument) -> bool:
    """Returns whether the input is one file, and `output` names a file rather than a folder."""
    return _inputs.is_one_file(given) and not formats.names_a_folder(output)


def _run_with_outputs(
    command: str,
    given: Sequence[Path],
    output: PathArgument,
    form: str | None,
    others: Sequence[Path],
    options: Mapping[str, Any],
    settings: Settings,
    force: bool,
    suffixes: Sequence[str] = formats.READ,
    written: Sequence[str] = formats.WRITTEN,
) -> Run:
    """Runs a command that writes one output file, or an output folder with its journal."""
    target, force = expect.path("output", output), expect.flag("force", force)
    form = None if form is None else expect.text("format", form).lower().removeprefix(".")
    if form and f".{form}" not in written:
        raise InputError(f"format must be one of {', '.join(written)}, not {form!r}")
    if is_file_to_file(given, output):
        formats.check_output_name(target, written)
        if form and target.suffix.lower() != f".{form}":
            raise InputError(f"{target}: its name does not end in .{form}, the format given")
        advice = ["use --in-place to overwrite it"] * (command == "bind")
        refuse_to_overwrite(target, given[0], *advice)
        for other in others:
            refuse_to_overwrite(target, other)
        return run(command, [(given[0], target)], options, settings)
    for other in others:
        if not other.is_file():
            raise InputError(f"{other}: there is no such file")
    pairs = _inputs.pair_with_outputs(given, target, form, others, suffixes, written)
    return run(command, pairs, options, settings, Journal(target), force=force)


def _root_motion_options(root_motion: str, turning: bool) -> dict[str, Any]:
    expect.one_of("root_motion", root_motion, ROOT_MOTIONS)
    if expect.flag("turning", turning) and root_motion == "keep":
        raise InputError("turning goes with root motion that is extracted or removed")
    return {"root_motion": root_motion, "turning": bool(turning)}


def _optional_path(name: str, given: PathArgument | None) -> str | None:
    return None if given is None else str(expect.path(name, given))


def _vector(name: str, given: ArrayLike) -> list[float]:
    if len(parts := expect.one_or_more(given)) != 3:
        raise InputError(f"{name} must be three numbers, not {given!r}")
    return [expect.real(name, part) for part in parts]
