"""The batch command that exports for an engine. It checks its arguments, and then starts a run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Unpack

from osteo._base import expect, formats
from osteo._base.skeleton_choices import ENGINE_FORMATS
from osteo.batch import _inputs
from osteo.batch._inputs import PathArgument
from osteo.batch._launch import is_file_to_file, run_with_outputs
from osteo.batch._results import Run
from osteo.batch._settings import RunOptions, Settings


def export(
    inputs: PathArgument | Iterable[PathArgument],
    output: PathArgument,
    *,
    engine: str,
    format: str | None = None,
    max_influences: int | None = 4,
    keep: str | Sequence[str] = (),
    parents: Mapping[str, str] | None = None,
    fps: float | None = None,
    force: bool = False,
    **run_options: Unpack[RunOptions],
) -> Run:
    """Writes each character for a game engine, as `osteo export` and `osteo.io.for_engine` do.

    Args:
        inputs: Files, folders and patterns such as "assets/**/*.glb".
        output: A folder, which mirrors the folders of the inputs; or, for one input, a file.
        engine: "unreal", "unity" or "godot".
        format: The extension of the outputs in a folder. Default: "glb" for Godot, and else "fbx".
        max_influences: The most joints on one vertex; `None` for no limit.
        keep: Patterns for further joints or empty nodes to keep, such as "socket_*".
        parents: By joint's name, the name of its parent in the rig, in place of the file's.
        fps: The frame rate of the takes in an FBX. Default: the clips' own.
        force: In an output folder, also remake the outputs that are up to date.
        run_options: `strict`, `allow_outside`, `jobs`, `executor`, `timeout` (seconds for each
            file), `max_memory` (megabytes for each process), `report` (.json or .html files to
            write), and the callbacks `progress` and `on_outcome`. `osteo.batch.bind` details them.
    """
    links = {} if parents is None else expect.by_name("parents", parents, "names")
    options = {
        "engine": expect.one_of("engine", engine, ENGINE_FORMATS),
        "max_influences": expect.count_or_none("max_influences", max_influences),
        "fps": None if fps is None else expect.real("fps", fps),
        "keep": expect.names("keep", keep),
        "parents": {name: expect.text(f"parents[{name!r}]", links[name]) for name in sorted(links)},
    }
    given, settings = _inputs.as_paths("inputs", inputs), Settings(**run_options)
    expect.path("output", output)
    if format is None and not is_file_to_file(given, output):
        format = ENGINE_FORMATS[engine]
    return run_with_outputs(
        "export", given, output, format, [], options, settings, force, formats.WRITTEN
    )
