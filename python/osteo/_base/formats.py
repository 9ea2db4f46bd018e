"""The file extensions that Osteo knows, and the optional libraries that some formats need."""

from __future__ import annotations

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from osteo._errors import InputError, OsteoError

GLTF = (".glb", ".gltf", ".vrm")
FBX = ".fbx"
THROUGH_BLENDER = (".usd", ".usda", ".usdc", ".usdz", ".blend")
WEIGHT_FILES = (".json", ".xml")
BARE_MESHES = (".obj", ".ply", ".stl")
WRITTEN = (*GLTF, FBX, *THROUGH_BLENDER)
READ = (*WRITTEN, *BARE_MESHES)
RETARGETED = (*WRITTEN, ".vrma")  # These are the formats that `osteo retarget` writes.


def check_output_name(path: Path, written: Sequence[str] = WRITTEN) -> None:
    if path.suffix.lower() not in written:
        raise InputError(
            f"{path}: the output's name must end in one of {', '.join(written)}, or in / for a "
            "folder"
        )


def names_a_folder(output: str | os.PathLike[str]) -> bool:
    """Returns whether `output` is an existing folder, ends in a slash, or has no extension."""
    exists = os.path.isdir(output)  # noqa: PTH112 (It never raises.)
    return exists or os.fspath(output).endswith(("/", os.sep)) or not Path(output).suffix


def library(module: str, package: str, purpose: str) -> Any:
    """Imports an optional module. If it is missing, the error says which package to install."""
    try:
        return import_module(module)
    except ImportError:
        raise OsteoError(f"{purpose} needs a library: pip install {package}") from None
