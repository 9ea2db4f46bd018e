"""`osteo preview`: draws a character's weights, its review poses or a clip."""

from __future__ import annotations

from pathlib import Path

import osteo.io
from osteo._base.files import blaming
from osteo._pictures import characters, film, panels
from osteo._pictures.poses import PoseSheet, sheet
from osteo.cli._terminal import echo
from osteo.io._motions import named_clips


def run(
    source: Path, output: Path, height: int, clip: str | None, *, poses: bool, allow_outside: bool
) -> None:
    if poses and clip is not None:
        raise osteo.InputError("--poses and --clip cannot be used together")
    panels.check_name(output)
    asset = osteo.io.load(source, allow_outside=allow_outside)
    asset._needs_characters("bind it first")
    if poses:
        skins = [PoseSheet(c.meshes, c.weights, c.skeleton) for c in asset.characters]
        panels.save(sheet(skins, height), output)
    elif clip is None and output.suffix.lower() != ".gif":
        panels.save(characters.preview(asset, height), output)
    else:
        with blaming(source):
            chosen = named_clips(asset.clips, clip)[-1]
        film.save(asset, chosen, height, output)
    echo(f"{output}: a preview of {source.name}")
