"""The `osteo` command. Each subcommand imports what it needs only when it runs."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from osteo import __version__
from osteo._base.skeleton_choices import BODIES, PRESETS
from osteo.cli import _options, _weight_commands
from osteo.cli._export import export
from osteo.cli._options import FILE
from osteo.cli._terminal import CommandGroup

__all__ = ["main"]


@click.group(cls=CommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="osteo")
def main() -> None:
    """Rig, weight, check, move and preview characters."""


for _command in (export, *_weight_commands.COMMANDS):
    main.add_command(_command)


@main.command()
@_options.inputs
@click.option("-o", "--output", type=_options.OUTPUT, help="The file, or the folder, to write.")
@click.option("--in-place", is_flag=True, help="Overwrite each INPUT.")
@click.option("--skeleton", type=FILE, help="A file with the skeleton for an unskinned INPUT.")
@click.option(
    "--transfer-from",
    type=FILE,
    help="Transfer the weights of this character, such as a body to its clothes.",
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
@click.option(
    "--include-controls",
    is_flag=True,
    help="Also weight IK targets, poles, a root on the floor and end markers.",
)
@_options.max_influences
@click.option(
    "--refine/--no-refine",
    default=True,
    help="Correct heat diffusion with the learned model.  [default: refine]",
)
@click.option(
    "--bits",
    type=click.Choice(["8", "16", "32"]),
    help="The size of a stored weight.  [default: as in INPUT, or 32]",
)
@_options.write_options
@_options.run_options
def bind(*, bits: str | None, **options: Any) -> None:
    """Replace characters' skin weights with automatic ones.

    INPUT is a file, a folder or a pattern: glTF, FBX, USD or .blend; or, with --skeleton or
    --transfer-from, also OBJ, PLY or STL. Everything else in a file is kept.
    """
    for typed, other in (("output", "in_place"), ("in_place", "output")):
        source = click.get_current_context().get_parameter_source
        if options[typed] and source(other) == ParameterSource.DEFAULT_MAP != source(typed):
            options[other] = None
    inputs, output = options["inputs"], options["output"]
    options["in_place"] = bool(options["in_place"])
    if options["in_place"] == (output is not None):
        raise click.UsageError("Give either -o OUTPUT or --in-place.")
    if options["transfer_from"] and any(options[k] for k in ("skeleton", "include", "exclude")):
        raise click.UsageError("With --transfer-from, leave out --skeleton and the patterns.")
    from osteo.batch import _commands
    from osteo.cli import _batch

    single_input = _batch.single_input(inputs, output or inputs[0])
    _batch.write_files(
        _commands.bind,
        "Binding",
        "bound to",
        single_input=single_input,
        bits=bits and int(bits),
        **options,
    )


@main.command()
@_options.inputs
@_options.output
@click.option(
    "--body",
    type=click.Choice(BODIES),
    default="auto",
    show_default=True,
    help="The kind of body. 'any' gets a tree of bones along its middle.",
)
@click.option(
    "--up", type=float, nargs=3, metavar="X Y Z", help="Which way is up.  [default: guessed]"
)
@click.option(
    "--forward",
    type=float,
    nargs=3,
    metavar="X Y Z",
    help="Which way it faces.  [default: guessed]",
)
@click.option(
    "--marker",
    type=(str, float, float, float),
    multiple=True,
    metavar="JOINT X Y Z",
    help="Put this joint at this point, and place the rest around it. May be repeated.",
)
@click.option(
    "--preset",
    type=click.Choice(PRESETS),
    default="vrm",
    show_default=True,
    help="Whose joint names and axes to use.",
)
@click.option("--twist-joints", is_flag=True, help="Add twist joints to the arms and legs.")
@click.option("--template", type=FILE, help="Fit this file's skeleton, in place of a new one.")
@click.option(
    "--animate", type=FILE, multiple=True, help="Retarget this file's motions. May be repeated."
)
@_options.max_influences
@_options.write_options
@_options.run_options
def rig(*, marker: tuple[tuple[str, float, float, float], ...], **options: Any) -> None:
    """Place a skeleton in bare meshes, and bind them.

    INPUT is a file, a folder or a pattern: glTF, OBJ, PLY, STL, FBX, USD or .blend. Materials, UVs
    and shapes are kept. A .vrm is written as a VRM 1.0 humanoid.
    """
    from osteo import batch
    from osteo.cli import _batch

    single_input = _batch.single_input(options["inputs"], options["output"])
    markers = {name: point for name, *point in marker}
    _batch.write_files(
        batch.rig, "Rigging", "bound to", single_input=single_input, markers=markers, **options
    )


@main.command()
@_options.inputs
@_options.max_influences
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option("--strict/--no-strict", help="Fail on a warning too.")
@_options.run_options
def check(*, as_json: bool, **options: Any) -> None:
    """List the faults in characters' weights and meshes.

    It fails on an error.
    """
    from osteo import batch
    from osteo.batch import _reports
    from osteo.cli import _batch

    on_outcome = (
        (lambda _: None) if as_json else partial(_batch.print_check_outcome, options["quiet"])
    )
    run = _batch.run_batch(batch.check, "Checking", on_outcome, **options)
    if as_json:
        click.echo(_reports.as_json(run), nl=False)
    elif len(run) > 1 and not options["quiet"]:
        click.echo(run)
    raise SystemExit(1 if run.failures else 0)


@main.command()
@click.argument("motions", metavar="MOTION...", type=FILE, nargs=-1, required=True)
@click.argument("characters", metavar="CHARACTER", type=FILE)
@_options.output
@click.option("--clip", metavar="NAME", help="The one animation to take.  [default: all]")
@click.option("--match", type=FILE, help="Take the match of joints from this JSON file.")
@click.option("--save-match", type=FILE, help="Write the match to this file, to edit.")
@click.option("--lock-feet/--no-lock-feet", default=True, help="Hold feet that are planted.")
@click.option(
    "--lock-hands/--no-lock-hands",
    default=None,
    help="Let hands meet each other and the floor.  [default: as the feet]",
)
@click.option("--keep-arms-out", is_flag=True, help="Push the arms out of a stout trunk.")
@click.option(
    "--fps",
    type=click.FloatRange(1, 1000),
    metavar="N",
    help="Keys in a second.  [default: the motion's]",
)
@click.option(
    "--up",
    type=float,
    nargs=3,
    metavar="X Y Z",
    help="Which way is up in MOTION.  [default: guessed]",
)
@_options.root_motion
@_options.retarget_write_options
@_options.run_options
def retarget(**options: Any) -> None:
    """Put a motion on a character.

    MOTION is motion capture, or another character with animations. Either it or CHARACTER may be a
    folder or a pattern.
    """
    from osteo import batch
    from osteo.cli import _batch

    single_input = _batch.single_input(
        [options["characters"]], options["output"]
    ) and _batch.single_input(options["motions"], options["output"])
    _batch.write_files(
        batch.retarget, "Retargeting", "moved by", single_input=single_input, **options
    )


@main.command()
@_options.inputs
@_options.output
@click.option("--clip", metavar="NAME", help="The one animation to edit.  [default: all]")
@click.option("--start", type=click.FloatRange(0), metavar="SECONDS", help="Trim from this time.")
@click.option("--end", type=click.FloatRange(0), metavar="SECONDS", help="Trim to this time.")
@click.option("--loop", is_flag=True, help="Find a loop and close it, with the feet planted.")
@click.option(
    "--min-duration",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="The shortest loop.  [default: 0.5]",
)
@click.option(
    "--max-duration",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="The longest loop.  [default: 10]",
)
@click.option("--mirror", is_flag=True, help="Swap left and right.")
@_options.root_motion
@click.option(
    "--up", type=float, nargs=3, metavar="X Y Z", help="Which way is up.  [default: guessed]"
)
@click.option("--fps", type=click.FloatRange(1, 1000), metavar="N", help="Resample to this rate.")
@click.option(
    "--max-error",
    type=click.FloatRange(0),
    metavar="DISTANCE",
    help="Drop keys, moving no bone further than this, in the file's units.",
)
@_options.write_options
@_options.run_options
def clips(**options: Any) -> None:
    """Trim, loop, mirror, resample or reduce clips.

    INPUT is a file, a folder or a pattern: BVH, or characters with animations. The steps run in the
    order of the options below, and each clip keeps its name.
    """
    from osteo import batch
    from osteo.cli import _batch

    single_input = _batch.single_input(options["inputs"], options["output"])
    _batch.write_files(batch.clips, "Editing", "moved by", single_input=single_input, **options)


@main.command()
@_options.inputs
@_options.output
@click.option("--clip", metavar="NAME", help="The animation to fall from.  [default: none]")
@click.option(
    "--start", type=click.FloatRange(0), default=0, metavar="SECONDS", help="The time in it."
)
@click.option(
    "--duration",
    type=click.FloatRange(0.001, 600),
    default=3,
    metavar="SECONDS",
    show_default=True,
    help="Of the fall.",
)
@click.option(
    "--gravity",
    type=float,
    nargs=3,
    default=(0, -9.81, 0),
    metavar="X Y Z",
    help="In the file's units.  [default: 0 -9.81 0]",
)
@_options.write_options
@_options.run_options
def ragdoll(**options: Any) -> None:
    """Add an animation in which the character falls as a ragdoll."""
    from osteo import batch
    from osteo.cli import _batch

    single_input = _batch.single_input(options["inputs"], options["output"])
    _batch.write_files(
        batch.ragdoll, "Simulating", "moved by", single_input=single_input, **options
    )


@main.command()
@click.argument("source", metavar="INPUT", type=FILE)
@click.option(
    "--faces",
    required=True,
    metavar="N,N,...",
    callback=_options.parse_counts,
    help="The triangles of each level, over all meshes.",
)
@click.option(
    "-o",
    "--output",
    type=_options.OUTPUT,
    help="A folder, or a name to add _lod1 and so on to.  [default: INPUT]",
)
@_options.allow_outside
def decimate(*, source: Path, faces: list[int], output: str | None, allow_outside: bool) -> None:
    """Make levels of detail.

    They keep UV seams, weights, shapes and animations.
    """
    from osteo.cli import _decimate

    _decimate.run(source, output, faces, allow_outside=allow_outside)


@main.command()
@click.argument("source", metavar="INPUT", type=FILE)
@click.option(
    "-o", "--output", type=FILE, required=True, help="The .png, .jpg, .webp or .gif to write."
)
@click.option("--clip", metavar="NAME", help="Play this animation.  [default for a .gif: the last]")
@click.option("--poses", is_flag=True, help="Draw the poses of `osteo check`, with faults in red.")
@click.option(
    "--size",
    type=click.IntRange(64, 2048),
    default=720,
    show_default=True,
    help="The picture's height in pixels; with --poses, that of each pose.",
)
@_options.allow_outside
def preview(
    *, source: Path, output: Path, size: int, clip: str | None, poses: bool, allow_outside: bool
) -> None:
    """Draw a character's weights or poses, or play a clip.

    The weights are shown at rest and in a test pose.
    """
    from osteo.cli import _preview

    _preview.run(source, output, size, clip, poses=poses, allow_outside=allow_outside)


@main.command()
@click.option(
    "-o",
    "--output",
    type=FILE,
    default="osteo-demo",
    show_default=True,
    help="The folder for demo.glb and demo.png.",
)
def demo(*, output: Path) -> None:
    """Make a character, bind and animate it, and draw it."""
    from osteo.cli._demo.run import run

    run(output)
