"""The subcommands for weight files and for moving weight."""

from __future__ import annotations

from typing import Any

import click

from osteo.cli import _options
from osteo.cli._options import FILE


def _run(name: str, activity: str, options: dict[str, Any]) -> None:
    """Runs the function of `osteo.batch` that is called `name`."""
    from osteo import batch
    from osteo.cli import _batch

    single_input = _batch.single_input(options["inputs"], options["output"])
    _batch.write_files(
        getattr(batch, name), activity, "bound to", single_input=single_input, **options
    )


@click.command("save-weights")
@_options.inputs
@_options.output
@click.option(
    "--mesh",
    multiple=True,
    metavar="PATTERN",
    help="Write the meshes whose names match. May be repeated.  [default: all]",
)
@click.option(
    "--scale",
    type=click.FloatRange(1e-9, 1e9),
    default=100,
    metavar="FACTOR",
    help="On the positions.  [default: 100, from metres to centimetres]",
)
@_options.weight_file_write_options
@_options.run_options
def save_weights(**options: Any) -> None:
    """Write skin weights as Maya's JSON or XML.

    INPUT is a file, a folder or a pattern. Each input gives one file for Maya's deformerWeights,
    with a shape for each of its meshes.
    """
    _run("save_weights", "Saving", options)


@click.command("load-weights")
@_options.inputs
@_options.output
@click.option(
    "--weights",
    type=FILE,
    multiple=True,
    required=True,
    help="A weight file, or a folder of them that mirrors the inputs. May be repeated.",
)
@click.option("--skeleton", type=FILE, help="A file with the skeleton for an unskinned INPUT.")
@click.option("--shape", metavar="NAME", help="The one shape to read.  [default: any that fits]")
@click.option("--deformer", metavar="NAME", help="The skinCluster to read.  [default: the first]")
@click.option(
    "--rename",
    type=(str, str),
    multiple=True,
    metavar="OLD NEW",
    help="Give the weight of the file's joint OLD to the joint NEW. May be repeated.",
)
@_options.write_options
@_options.run_options
def load_weights(*, rename: tuple[tuple[str, str], ...], **options: Any) -> None:
    """Take skin weights from Maya's JSON or XML.

    INPUT is a file, a folder or a pattern. Joints are matched by name, and vertices by position.
    What the weight files do not cover is kept.
    """
    _run("load_weights", "Loading", options | {"rename": dict(rename)})


@click.command("move-weights")
@_options.inputs
@_options.output
@click.option(
    "--source",
    multiple=True,
    required=True,
    metavar="PATTERN",
    help="The joints that give their weight, such as '*twist*'. May be repeated.",
)
@click.option(
    "--target",
    metavar="JOINT",
    help="The joint that takes it.  [default: the nearest above each that deforms]",
)
@click.option(
    "--fraction",
    type=click.FloatRange(0, 1),
    default=1,
    show_default=True,
    help="How much of the weight moves.",
)
@_options.write_options
@_options.run_options
def move_weights(**options: Any) -> None:
    """Move or merge joints' weight into another joint.

    INPUT is a file, a folder or a pattern. The joints themselves stay in the skeleton.
    """
    _run("move_weights", "Moving", options)


COMMANDS = (save_weights, load_weights, move_weights)
