"""The options that several subcommands share."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, TypeAlias

import click

from osteo._base.clip_choices import ROOT_MOTIONS
from osteo._base.formats import RETARGETED, WEIGHT_FILES, WRITTEN

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]

FILE = click.Path(path_type=Path, readable=False)
OUTPUT = click.Path(readable=False)  # Stays a string, since a trailing slash marks a folder.


class _CountOrAll(click.ParamType):  # type: ignore[type-arg]  # Generic only from click 8.4.
    name = "N|all"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        text = str(value)
        if text.lower() == "all":
            return None
        if not text.isdecimal() or int(text) < 1:
            self.fail(f"{text!r} is neither a count of 1 or more nor 'all'.", param, ctx)
        return int(text)


def parse_counts(ctx: click.Context, parameter: click.Parameter, text: str) -> list[int]:
    words = [word.strip() for word in text.split(",")]
    if not all(word.isdecimal() and int(word) > 0 and len(word) < 10 for word in words):
        raise click.BadParameter(f"{text!r} is not counts with commas between, like 8000,3000.")
    return list(map(int, words))


def _read_config(ctx: click.Context, parameter: click.Parameter, path: Path | None) -> None:
    if path is not None:
        from osteo.cli._config import read_config

        read_config(ctx, path)


def _option_group(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


inputs: Decorator = click.argument("inputs", metavar="INPUT...", type=FILE, nargs=-1, required=True)
output: Decorator = click.option(
    "-o", "--output", type=OUTPUT, required=True, help="The file, or the folder, to write."
)
max_influences: Decorator = click.option(
    "--max-influences",
    type=_CountOrAll(),
    metavar="N|all",
    default="4",
    show_default=True,
    help="The most joints on one vertex.",
)
allow_outside: Decorator = click.option(
    "--allow-outside", is_flag=True, help="Follow links out of a file's own folder."
)
root_motion = _option_group(
    click.option(
        "--root-motion",
        type=click.Choice(ROOT_MOTIONS),
        default="keep",
        show_default=True,
        help="Extract the travel from the hips to the root, or remove it to play in place.",
    ),
    click.option("--turning", is_flag=True, help="Extract or remove the body's turning too."),
)


def _write_options(suffixes: tuple[str, ...], default: str = "the input's, or glb") -> Decorator:
    return _option_group(
        click.option(
            "--format",
            type=click.Choice([suffix[1:] for suffix in suffixes], case_sensitive=False),
            help=f"For the outputs in a folder.  [default: {default}]",
        ),
        click.option("--strict/--no-strict", help="On a warning, write nothing and fail."),
        click.option("--force", is_flag=True, help="Also make the outputs that are up to date."),
    )


write_options, retarget_write_options = _write_options(WRITTEN), _write_options(RETARGETED)
weight_file_write_options = _write_options(WEIGHT_FILES, "json")
export_write_options = _write_options(WRITTEN, "glb for Godot, else fbx")
run_options = _option_group(
    allow_outside,
    click.option(
        "-j",
        "--jobs",
        type=click.IntRange(1),
        metavar="N",
        help="How many files at once.  [default: one for each processor]",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead."),
    click.option(
        "--timeout",
        type=click.FloatRange(0),
        metavar="SECONDS",
        default=600,
        show_default=True,
        help="For each file; 0 for no limit.",
    ),
    click.option(
        "--max-memory", type=click.IntRange(1), metavar="MB", help="For each process; not on macOS."
    ),
    click.option(
        "--report",
        type=FILE,
        multiple=True,
        help="Write a .json report, or an .html contact sheet. May be repeated.",
    ),
    click.option(
        "--config",
        type=FILE,
        callback=_read_config,
        is_eager=True,
        expose_value=False,
        help="Take options from this TOML file.",
    ),
    click.option("-q", "--quiet", is_flag=True, help="Print only warnings and errors."),
)
