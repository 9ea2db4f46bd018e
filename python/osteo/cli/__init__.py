"""The `osteo` command. Each subcommand has a module, which is loaded when it runs."""

from __future__ import annotations

from pathlib import Path

import click

from osteo import __version__
from osteo.cli._terminal import Commands, count_or_all

__all__ = ["main"]

_FILE = click.Path(path_type=Path, readable=False)
_MAX_INFLUENCES = click.option(
    "--max-influences",
    callback=count_or_all,
    metavar="N|all",
    default="4",
    show_default=True,
    help="The most joints on one vertex.",
)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="osteo")
def main() -> None:
    """Weight, pose and preview characters."""


@main.command()
@click.argument("source", metavar="INPUT", type=_FILE)
@click.option("-o", "--output", type=_FILE, help="The .glb, .gltf or .vrm to write.")
@click.option("--in-place", is_flag=True, help="Overwrite INPUT.")
@click.option(
    "--skeleton", type=_FILE, help="A glTF file with the skeleton for an unskinned INPUT."
)
@click.option(
    "--from",
    "body",
    type=_FILE,
    help="Transfer the weights of this glTF character, such as a body to its clothes.",
)
@click.option(
    "--include",
    multiple=True,
    metavar="PATTERN",
    help="Deform with the joints that match, such as 'DEF-*'. May be repeated.  "
    "[default: those that carry weight, or all]",
)
@click.option(
    "--exclude",
    multiple=True,
    metavar="PATTERN",
    help="Give no weight to the joints that match. May be repeated.",
)
@_MAX_INFLUENCES
@click.option(
    "--bits",
    type=click.Choice(["8", "16", "32"]),
    help="The size of a stored weight.  [default: as in INPUT, or 32]",
)
@click.option("--strict", is_flag=True, help="On a warning, write nothing and fail.")
@click.option("-q", "--quiet", is_flag=True, help="Print only warnings and errors.")
def bind(
    *,
    source: Path,
    output: Path | None,
    in_place: bool,
    skeleton: Path | None,
    body: Path | None,
    include: tuple[str, ...],
    exclude: tuple[str, ...],
    max_influences: int | None,
    bits: str | None,
    strict: bool,
    quiet: bool,
) -> None:
    """Replace a character's skin weights with automatic ones.

    INPUT is a .glb, .gltf or .vrm; or, with --skeleton or --from, an unskinned one or an .obj.
    Everything else in the file is kept.
    """
    if in_place == (output is not None):
        raise click.UsageError("Give either -o OUTPUT or --in-place.")
    if body and (skeleton or include or exclude):
        raise click.UsageError("--from decides the joints: leave out --skeleton and the patterns.")
    from osteo.cli import _bind

    options = _bind.Options(
        skeleton, body, include, exclude, max_influences, int(bits or 0) or None, strict
    )
    _bind.run(source, output, options, quiet=quiet)


@main.command()
@click.argument("sources", metavar="INPUT...", type=_FILE, nargs=-1, required=True)
@_MAX_INFLUENCES
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
@click.option("--strict", is_flag=True, help="Fail on a warning too.")
def check(
    *, sources: tuple[Path, ...], max_influences: int | None, as_json: bool, strict: bool
) -> None:
    """List the faults in characters' weights and meshes, and fail on an error."""
    from osteo.cli import _check

    raise SystemExit(_check.run(sources, max_influences, as_json=as_json, strict=strict))


@main.command()
@click.argument("source", metavar="INPUT", type=_FILE)
@click.option("-o", "--output", type=_FILE, required=True, help="The .png or .jpg to write.")
@click.option(
    "--size",
    type=click.IntRange(64, 2048),
    default=720,
    show_default=True,
    help="The picture's height in pixels.",
)
def preview(*, source: Path, output: Path, size: int) -> None:
    """Draw a character's weights in colour, at rest and in a test pose."""
    from osteo.cli import _preview

    _preview.run(source, output, size)


@main.command()
@click.option(
    "-o",
    "--output",
    type=_FILE,
    default="osteo-demo",
    show_default=True,
    help="The folder for demo.glb and demo.png.",
)
def demo(*, output: Path) -> None:
    """Make a character, bind and animate it, and draw it."""
    from osteo.cli import _demo

    _demo.run(output)
