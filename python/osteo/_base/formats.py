"""The file extensions that Osteo knows, and the optional libraries that some formats need."""

from __future__ import annotations

import os
from importlib import import_module
from pathlib import Path
from typing import Any

from osteo._errors import InputError, OsteoError

GLTF = (".glb", ".gltf", ".vrm")
THROUGH_BLENDER = (".fbx", ".usd", ".usda", ".usdc", ".usdz", ".blend")
BARE_MESHES = (".obj", ".ply", ".stl")
WRITTEN = (*GLTF, *THROUGH_BLENDER)
READ = (*WRITTEN, *BARE_MESHES)


def check_output_name(path: Path) -> None:
    if path.suffix.lower() not in WRITTEN:
        raise InputError(
            f"{path}: the output's name must end in one of {', '.join(WRITTEN)}, or in / for a "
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
