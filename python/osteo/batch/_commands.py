"""The commands that work through files, as functions."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from osteo import _formats
from osteo._errors import InputError
from osteo._files import refuse_to_overwrite
from osteo.batch import _inputs
from osteo.batch._inputs import Name
from osteo.batch._journal import Journal
from osteo.batch._results import Outcome, Run
from osteo.batch._runner import Settings, run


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
    max_influences: int | None = 4,
    bits: int | None = None,
    strict: bool = False,
    allow_outside: bool = False,
    force: bool = False,
    jobs: int | None = None,
    executor: Executor | None = None,
    timeout: float | None = 600,
    max_memory: int | None = None,
    pictures: bool = False,
    progress: Callable[[float], object] | None = None,
    on_outcome: Callable[[Outcome], object] | None = None,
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
        max_influences: The most joints on one vertex; `None` for no limit.
        bits: 8, 16 or 32 for each weight, in glTF. Default: as in the input, or 32.
        strict: A warning fails the file, and it is not written.
        allow_outside: As for `osteo.io.load`.
        force: Also make the outputs in a folder that are up to date.
        jobs: How many processes. Default: one for each processor.
        executor: Runs the files instead, wherever the same paths lead to them.
        timeout: Seconds for each file; `None` for no limit.
        max_memory: Megabytes for each process, on Linux. Default: no limit.
        pictures: Draw each character, for a report in HTML.
        progress: Is called on this thread with a fraction. An exception from it stops the run.
        on_outcome: Is called likewise, as each file ends.

    Raises:
        InputError: An option is wrong, a folder or a pattern has no input, or two inputs would
            share an output. Nothing has been done then.
    """
    if transfer_from and (skeleton or include or exclude):
        raise InputError("a transfer decides the joints: leave out the skeleton and the patterns")
    if bits not in (None, 8, 16, 32):
        raise InputError(f"bits must be 8, 16 or 32, not {bits!r}")
    options = {
        "skeleton": skeleton and os.fspath(skeleton),
        "transfer_from": transfer_from and os.fspath(transfer_from),
        "include": [include] if isinstance(include, str) else list(include),
        "exclude": [exclude] if isinstance(exclude, str) else list(exclude),
        "max_influences": _limit(max_influences),
        "bits": bits,
        "strict": strict,
        "allow_outside": allow_outside,
    }
    settings = Settings(jobs, executor, timeout, max_memory, pictures, progress, on_outcome)
    given, others = _inputs.as_paths(inputs), [Path(p) for p in (skeleton, transfer_from) if p]
    if in_place == (output is not None):
        raise InputError("give either an output or in_place")
    if output is not None:
        return _write("bind", given, output, format, others, options, settings, force)
    if format:
        raise InputError("a file that is overwritten keeps its format")
    if others and _inputs.is_one_file(given):
        refuse_to_overwrite(given[0], others[0])
    return run(
        "bind", [(s, s) for s in _inputs.find(given, _formats.READ, others)], options, settings
    )


def check(
    inputs: Name | Iterable[Name],
    *,
    max_influences: int | None = 4,
    strict: bool = False,
    allow_outside: bool = False,
    jobs: int | None = None,
    executor: Executor | None = None,
    timeout: float | None = 600,
    max_memory: int | None = None,
    pictures: bool = False,
    progress: Callable[[float], object] | None = None,
    on_outcome: Callable[[Outcome], object] | None = None,
) -> Run:
    """Runs `check_weights` on files. One fails on an error, or with `strict` on a warning.

    The other arguments are as for `bind`.
    """
    options = {
        "max_influences": _limit(max_influences),
        "strict": strict,
        "allow_outside": allow_outside,
    }
    settings = Settings(jobs, executor, timeout, max_memory, pictures, progress, on_outcome)
    sources = _inputs.find(_inputs.as_paths(inputs), _formats.WRITTEN)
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
    strict: bool = False,
    allow_outside: bool = False,
    force: bool = False,
    jobs: int | None = None,
    executor: Executor | None = None,
    timeout: float | None = 600,
    max_memory: int | None = None,
    pictures: bool = False,
    progress: Callable[[float], object] | None = None,
    on_outcome: Callable[[Outcome], object] | None = None,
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
    """
    sources, models = _inputs.as_paths(motions), _inputs.as_paths(characters)
    by_motion = _inputs.is_one_file(models)
    if not by_motion and not _inputs.is_one_file(sources):
        raise InputError("give many motions or many characters, but not both")
    if save_match and not (by_motion and is_file_name(sources, output)):
        raise InputError(
            "a match can be saved only for one motion, one character and one output file"
        )
    options = {
        "motion": None if by_motion else str(sources[0]),
        "character": str(models[0]) if by_motion else None,
        "clip": clip,
        "match": match and os.fspath(match),
        "save_match": save_match and os.fspath(save_match),
        "lock_feet": lock_feet,
        "fps": fps,
        "strict": strict,
        "allow_outside": allow_outside,
    }
    settings = Settings(jobs, executor, timeout, max_memory, pictures, progress, on_outcome)
    given, other = (sources, models[0]) if by_motion else (models, sources[0])
    for path in (*sources, *models, Path(output)) if save_match else ():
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
        (*_formats.WRITTEN, *[".bvh"] * by_motion),
    )


def ragdoll(
    inputs: Name | Iterable[Name],
    output: Name,
    *,
    format: str | None = None,
    clip: str | None = None,
    start: float = 0.0,
    duration: float = 3.0,
    gravity: float = 9.81,
    strict: bool = False,
    allow_outside: bool = False,
    force: bool = False,
    jobs: int | None = None,
    executor: Executor | None = None,
    timeout: float | None = 600,
    max_memory: int | None = None,
    pictures: bool = False,
    progress: Callable[[float], object] | None = None,
    on_outcome: Callable[[Outcome], object] | None = None,
) -> Run:
    """Adds the animation "Ragdoll", in which each character falls to the floor that it stands on.

    `clip` is the name of the animation to fall from. The rest is as for `Ragdoll.simulate` and
    `bind`.
    """
    options = {
        "clip": clip,
        "start": start,
        "duration": duration,
        "gravity": gravity,
        "strict": strict,
        "allow_outside": allow_outside,
    }
    settings = Settings(jobs, executor, timeout, max_memory, pictures, progress, on_outcome)
    return _write(
        "ragdoll",
        _inputs.as_paths(inputs),
        output,
        format,
        [],
        options,
        settings,
        force,
        _formats.WRITTEN,
    )


def is_file_name(given: Sequence[Path], output: Name) -> bool:
    """As against a folder's."""
    return _inputs.is_one_file(given) and not _formats.names_a_folder(output)


def _write(
    command: str,
    given: Sequence[Path],
    output: Name,
    form: str | None,
    others: Sequence[Path],
    options: Mapping[str, Any],
    settings: Settings,
    force: bool,
    endings: Sequence[str] = _formats.READ,
) -> Run:
    """Into one file, or into a folder with its journal."""
    target, form = Path(output), form and form.lower().removeprefix(".")
    if form and f".{form}" not in _formats.WRITTEN:
        raise InputError(f"format must be one of {', '.join(_formats.WRITTEN)}, not {form!r}")
    if is_file_name(given, output):
        _formats.check_output_name(target)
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


def _limit(count: int | None) -> int | None:
    if count is not None and (not hasattr(count, "__index__") or count < 1):
        raise InputError(f"max_influences must be a count of 1 or more, or None, not {count!r}")
    return count and int(count)
