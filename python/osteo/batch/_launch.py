"""What the commands share: options made plain for a job, and a run to a file or a folder."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from osteo._base import expect, formats
from osteo._base.files import refuse_to_overwrite
from osteo._errors import InputError
from osteo.batch import _inputs
from osteo.batch._inputs import PathArgument
from osteo.batch._journal import Journal
from osteo.batch._results import Run
from osteo.batch._runner import run
from osteo.batch._settings import Settings

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def is_file_to_file(given: Sequence[Path], output: PathArgument) -> bool:
    """Returns whether the input is one file, and `output` names a file rather than a folder."""
    return _inputs.is_one_file(given) and not formats.names_a_folder(output)


def run_with_outputs(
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


def optional_path(name: str, given: PathArgument | None) -> str | None:
    return None if given is None else str(expect.path(name, given))


def vector(name: str, given: ArrayLike) -> list[float]:
    if len(parts := expect.one_or_more(given)) != 3:
        raise InputError(f"{name} must be three numbers, not {given!r}")
    return [expect.real(name, part) for part in parts]
