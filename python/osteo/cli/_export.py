"""The subcommand `osteo export`."""

from __future__ import annotations

from typing import Any

import click

from osteo._base.skeleton_choices import ENGINE_FORMATS
from osteo.cli import _options


@click.command()
@_options.inputs
@_options.output
@click.option(
    "--engine",
    type=click.Choice(list(ENGINE_FORMATS), case_sensitive=False),
    required=True,
    help="Whose joint names and axes to use.",
)
@_options.max_influences
@click.option(
    "--keep",
    multiple=True,
    metavar="PATTERN",
    help="Also keep the joints and empty nodes that match, such as 'socket_*'. May be repeated.",
)
@click.option(
    "--parent",
    type=(str, str),
    multiple=True,
    metavar="JOINT PARENT",
    help="Hang this joint from that one. May be repeated.",
)
@click.option(
    "--fps",
    type=click.FloatRange(1, 1000),
    metavar="N",
    help="The frame rate of an FBX's takes.  [default: the clips' own]",
)
@_options.export_write_options
@_options.run_options
def export(*, parent: tuple[tuple[str, str], ...], **options: Any) -> None:
    """Make characters ready for Unreal, Unity or Godot.

    The deforming joints alone are kept, below one root, with the animations baked onto them. A
    humanoid gets the engine's names and axes.
    """
    from osteo import batch
    from osteo.cli import _batch

    single_input = _batch.single_input(options["inputs"], options["output"])
    _batch.write_files(
        batch.export,
        "Exporting",
        "bound to",
        single_input=single_input,
        parents=dict(parent),
        **options,
    )
