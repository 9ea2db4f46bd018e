"""The batch commands for weight files and for moving weight. Each checks its arguments first."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Unpack

from osteo._base import expect, formats
from osteo._errors import InputError
from osteo.batch import _inputs
from osteo.batch._inputs import PathArgument
from osteo.batch._launch import is_file_to_file, optional_path, run_with_outputs
from osteo.batch._results import Run
from osteo.batch._settings import RunOptions, Settings


def save_weights(
    inputs: PathArgument | Iterable[PathArgument],
    output: PathArgument,
    *,
    format: str | None = None,
    mesh: str | Sequence[str] = (),
    scale: float = 100.0,
    force: bool = False,
    **run_options: Unpack[RunOptions],
) -> Run:
    """Writes each file's skin weights for Maya's `deformerWeights`, as `osteo save-weights` does.

    Args:
        inputs: Files, folders and patterns such as "assets/**/*.glb".
        output: A folder, which mirrors the folders of the inputs; or, for one input, a file.
        format: For the outputs in a folder: "json", which is the default, or "xml".
        mesh: Patterns for the names of the meshes to write. Default: all that have a skin.
        scale: The factor on the positions. The default turns metres into centimetres.
        force: In an output folder, also remake the outputs that are up to date.
        run_options: `strict`, `allow_outside`, `jobs`, `executor`, `timeout` (seconds for each
            file), `max_memory` (megabytes for each process), `report` (.json or .html files to
            write), and the callbacks `progress` and `on_outcome`. `osteo.batch.bind` details them.
    """
    options = {"mesh": expect.names("mesh", mesh), "scale": (factor := expect.real("scale", scale))}
    if not 1e-9 <= factor <= 1e9:
        raise InputError(f"scale must be from 1e-9 to 1e9, not {scale!r}")
    given, settings = _inputs.as_paths("inputs", inputs), Settings(**run_options)
    expect.path("output", output)
    form = "json" if format is None and not is_file_to_file(given, output) else format
    read, written = formats.WRITTEN, formats.WEIGHT_FILES
    return run_with_outputs(
        "save_weights", given, output, form, [], options, settings, force, read, written
    )


def load_weights(
    inputs: PathArgument | Iterable[PathArgument],
    output: PathArgument,
    *,
    weights: PathArgument | Iterable[PathArgument],
    format: str | None = None,
    skeleton: PathArgument | None = None,
    shape: str | None = None,
    deformer: str | None = None,
    rename: Mapping[str, str] | None = None,
    force: bool = False,
    **run_options: Unpack[RunOptions],
) -> Run:
    """Gives files the weights of Maya's `deformerWeights` files, as `osteo load-weights` does.

    Args:
        inputs: Files, folders and patterns such as "assets/**/*.glb".
        output: A folder, which mirrors the folders of the inputs; or, for one input, a file.
        weights: Weight files, which are applied in turn; or a folder that mirrors the inputs, as
            `save_weights` fills it. A vertex that none covers keeps its weights.
        format: The extension of the outputs in a folder, such as "glb". Default: each input's own,
            or "glb" if that cannot be written.
        skeleton: A file with the skeleton for inputs that have no skin.
        shape: The one shape of a weight file to read. Default: whichever fits each mesh.
        deformer: The one skinCluster to read. Default: the first of each shape.
        rename: By a joint's name in the weight files, the name of the joint that takes its weight.
        force: In an output folder, also remake the outputs that are up to date.
        run_options: `strict`, `allow_outside`, `jobs`, `executor`, `timeout` (seconds for each
            file), `max_memory` (megabytes for each process), `report` (.json or .html files to
            write), and the callbacks `progress` and `on_outcome`. `osteo.batch.bind` details them.
    """
    if not (files := _inputs.as_paths("weights", weights)):
        raise InputError("weights must name a file or a folder")
    pairs = {} if rename is None else expect.by_name("rename", rename, "joints' names")
    options = {
        "weights": list(map(str, files)),
        "skeleton": optional_path("skeleton", skeleton),
        "shape": None if shape is None else expect.text("shape", shape),
        "deformer": None if deformer is None else expect.text("deformer", deformer),
        "rename": {old: expect.text(f"rename[{old!r}]", pairs[old]) for old in sorted(pairs)},
    }
    given, settings = _inputs.as_paths("inputs", inputs), Settings(**run_options)
    places = _inputs.find(given, formats.READ)
    options["top"] = top = _top_folder(places) if any(map(Path.is_dir, files)) else ""
    needed = {
        os.path.realpath(n) for f in files for s in places for n in weight_file_names(f, s, top)
    }
    for report in settings.reports:
        if os.path.realpath(report) in needed:
            raise InputError(f"{report}: the run needs that file; choose another for the report")
    others = [path for path in files if not path.is_dir()] + ([Path(skeleton)] if skeleton else [])
    return run_with_outputs("load_weights", given, output, format, others, options, settings, force)


def move_weights(
    inputs: PathArgument | Iterable[PathArgument],
    output: PathArgument,
    *,
    source: str | Sequence[str],
    target: str | None = None,
    fraction: float = 1.0,
    format: str | None = None,
    force: bool = False,
    **run_options: Unpack[RunOptions],
) -> Run:
    """Moves the weight of some joints to another in each file, as `osteo move-weights` does.

    Args:
        inputs: Files, folders and patterns such as "assets/**/*.glb".
        output: A folder, which mirrors the folders of the inputs; or, for one input, a file.
        source: Patterns for the joints that give their weight.
        target: The name of the joint that takes it. Default: for each source, the nearest joint
            above it that deforms and is no source.
        fraction: How much of the weight moves, from 0 to 1.
        format: The extension of the outputs in a folder, such as "glb". Default: each input's own.
        force: In an output folder, also remake the outputs that are up to date.
        run_options: `strict`, `allow_outside`, `jobs`, `executor`, `timeout` (seconds for each
            file), `max_memory` (megabytes for each process), `report` (.json or .html files to
            write), and the callbacks `progress` and `on_outcome`. `osteo.batch.bind` details them.
    """
    options = {
        "source": expect.names("source", source),
        "target": None if target is None else expect.text("target", target),
        "fraction": (share := expect.real("fraction", fraction)),
    }
    if not options["source"]:
        raise InputError("source must have a pattern")
    if not 0 <= share <= 1:
        raise InputError(f"fraction must be from 0 to 1, not {fraction!r}")
    given, settings = _inputs.as_paths("inputs", inputs), Settings(**run_options)
    return run_with_outputs(
        "move_weights", given, output, format, [], options, settings, force, formats.WRITTEN
    )


def weight_file_names(given: Path, source: Path, top: str) -> list[Path]:
    """Returns the files that `given` may stand for, for an input in the folder `top` or below."""
    if not given.is_dir():
        return [given]
    mirrored = given / os.path.relpath(source, top)
    return [mirrored.with_suffix(suffix) for suffix in formats.WEIGHT_FILES]


def _top_folder(places: Mapping[Path, Path]) -> str:
    """Returns the folder that the inputs' places are relative to, spelt as the first input is."""
    source, place = next(iter(places.items()))
    return os.path.normpath(source.joinpath(*[os.pardir] * len(place.parts)))
