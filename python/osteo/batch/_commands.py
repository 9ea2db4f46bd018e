"""The commands that work through files, as functions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from osteo._base import expect, formats
from osteo._base.files import refuse_to_overwrite
from osteo._errors import InputError
from osteo.batch import _inputs
from osteo.batch._inputs import Name
from osteo.batch._journal import Journal
from osteo.batch._results import Run
from osteo.batch._runner import run
from osteo.batch._settings import RunOptions, Settings

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def bind(
    inputs: Name | Iterable[Name],
    output: Name | None = None,
    *,
    in_place: bool = False,
    format: str | None = None,
    skeleton: Name | None = None,
    transfer_from: Name | None = None,
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    include_controls: bool = False,
    max_influences: int | None = 4,
    refine: bool = True,
    bits: int | None = None,
    force: bool = False,
    **run_options: Unpack[RunOptions],
) -> Run:
    """Gives files automatic weights, as `osteo bind` does. A file that fails is an outcome.

    Args:
        inputs: Files, folders and patterns such as "assets/**/*.glb".
        output: A folder, which mirrors theirs; or for one input, a file.
        in_place: Overwrite the inputs instead.
        format: The ending for the outputs in a folder, such as "glb". Default: each input's own,
            or "glb" if that cannot be written.
        skeleton: A file with the skeleton for inputs that have no skin.
        transfer_from: A character whose weights are transferred, as from a body to its clothes.
        include: Patterns for the joints that deform. Default: those that carry weight, or all.
        exclude: Patterns for joints that do not.
        include_controls: As for `osteo.auto_weights`. Controls that `include` names always deform.
        max_influences: The most joints on one vertex; `None` for no limit.
        refine: As for `osteo.auto_weights`.
        bits: 8, 16 or 32 for each weight, in glTF. Default: as in the input, or 32.
        force: Also make the outputs in a folder that are up to date.
        run_options: Those that every function here takes:
            strict: A warning fails the file, and it is not written.
            allow_outside: As for `osteo.io.load`.
            jobs: How many processes. Default: one for each processor.
            executor: Runs the files instead, wherever the same paths lead to them.
            timeout: Seconds for each file: 600 by default, or `None` for no limit.
            max_memory: Megabytes for each process, on Linux. Default: no limit.
            report: One file or several to write: .json for scripts, or .html for people. A run
                that is stopped writes them too, with the files that were left as failed.
            progress: Is called on this thread with a fraction. An exception from it stops the run.
            on_outcome: Is called likewise, as each file ends.

    Raises:
        InputError: An option is wrong, a folder or a pattern has no input, or two inputs would
            share an output. Nothing has been done then.
    """
    options: dict[str, Any] = {
        "skeleton": _file("skeleton", skeleton),
        "transfer_from": _file("transfer_from", transfer_from),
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
        return _write("bind", given, output, format, others, options, settings, force)
    if format:
        raise InputError("a file that is overwritten keeps its format")
    if others and _inputs.is_one_file(given):
        refuse_to_overwrite(given[0], others[0])
    return run(
        "bind", [(s, s) for s in _inputs.find(given, formats.READ, others)], options, settings
    )


def check(
    inputs: Name | Iterable[Name],
    *,
    max_influences: int | None = 4,
    **run_options: Unpack[RunOptions],
) -> Run:
    """Runs `check_weights` on files. One fails on an error, or with `strict` on a warning.

    The other arguments are as for `bind`.
    """
    options = {"max_influences": expect.count_or_none("max_influences", max_influences)}
    settings = Settings(**run_options)
    sources = _inputs.find(_inputs.as_paths("inputs", inputs), formats.WRITTEN)
    return run("check", [(source, None) for source in sources], options, settings)


def retarget(
    motions: Name | Iterable[Name],
    characters: Name | Iterable[Name],
    output: Name,
    *,
    format: str | None = None,
    clip: str | None = None,
    match: Name | None = None,
    save_match: Name | None = None,
    lock_feet: bool = True,
    fps: float | None = None,
    up: ArrayLike | None = None,
    force: bool = False,
    **run_options: Unpack[RunOptions],
) -> Run:
    """Puts many motions on one character, or one on many, with an output for each.

    Args:
        motions: BVH files, or any with animations.
        characters: The largest skeleton of each is the target.
        output: As for `bind`, and so are the arguments that are not listed.
        clip: The one animation to take. Default: all.
        match: A file from `osteo.io.save_match`. Default: automatic.
        save_match: Where to write the match that was used, for one motion and one character.
        lock_feet: As for `osteo.retarget`.
        fps: Likewise.
        up: Likewise.
    """
    sources, models = (
        _inputs.as_paths("motions", motions),
        _inputs.as_paths("characters", characters),
    )
    by_motion, target = _inputs.is_one_file(models), expect.path("output", output)
    if not by_motion and not _inputs.is_one_file(sources):
        raise InputError("give many motions or many characters, but not both")
    options = {
        "motion": None if by_motion else str(sources[0]),
        "character": str(models[0]) if by_motion else None,
        "clip": None if clip is None else expect.text("clip", clip),
        "match": _file("match", match),
        "save_match": _file("save_match", save_match),
        "lock_feet": expect.flag("lock_feet", lock_feet),
        "fps": None if fps is None else expect.real("fps", fps),
        "up": None if up is None else _vector("up", up),
    }
    settings = Settings(**run_options)
    if save_match and not (by_motion and is_file_name(sources, output)):
        raise InputError(
            "a match can be saved only for one motion, one character and one output file"
        )
    given, other = (sources, models[0]) if by_motion else (models, sources[0])
    for path in (*sources, *models, target) if save_match else ():
        refuse_to_overwrite(Path(save_match or ""), path)
    return _write(
        "retarget",
        given,
        output,
        format,
        [other],
        options,
        settings,
        force,
        (*formats.WRITTEN, *[".bvh"] * by_motion),
    )


def ragdoll(
    inputs: Name | Iterable[Name],
    output: Name,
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

    `clip` is the name of the animation to fall from. The rest is as for `Ragdoll.simulate` and
    `bind`.
    """
    options = {
        "clip": None if clip is None else expect.text("clip", clip),
        "start": expect.real("start", start),
        "duration": expect.real("duration", duration),
        "gravity": _vector("gravity", gravity),
    }
    settings = Settings(**run_options)
    return _write(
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


def is_file_name(given: Sequence[Path], output: Name) -> bool:
    """As against a folder's."""
    return _inputs.is_one_file(given) and not formats.names_a_folder(output)


def _write(
    command: str,
    given: Sequence[Path],
    output: Name,
    form: str | None,
    others: Sequence[Path],
    options: Mapping[str, Any],
    settings: Settings,
    force: bool,
    endings: Sequence[str] = formats.READ,
) -> Run:
    """Into one file, or into a folder with its journal."""
    target, force = expect.path("output", output), expect.flag("force", force)
    form = None if form is None else expect.text("format", form).lower().removeprefix(".")
    if form and f".{form}" not in formats.WRITTEN:
        raise InputError(f"format must be one of {', '.join(formats.WRITTEN)}, not {form!r}")
    if is_file_name(given, output):
        formats.check_output_name(target)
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
    pairs = _inputs.pair(given, target, form, others, endings)
    return run(command, pairs, options, settings, Journal(target), force=force)


def _file(name: str, given: Name | None) -> str | None:
    return None if given is None else str(expect.path(name, given))


def _vector(name: str, given: ArrayLike) -> list[float]:
    if len(parts := expect.one_or_more(given)) != 3:
        raise InputError(f"{name} must be three numbers, not {given!r}")
    return [expect.real(name, part) for part in parts]
