"""`osteo decimate`: writes the levels of detail of one file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import osteo.io
from osteo._base import formats
from osteo._base.files import check_outputs, write_atomically
from osteo._base.words import counted
from osteo.cli._terminal import echo


def run(source: Path, output: str | None, counts: Sequence[int], *, allow_outside: bool) -> None:
    """Writes a level for each face count. Nothing is written until every level has been made."""
    own = source if source.suffix.lower() in formats.WRITTEN else source.with_suffix(".glb")
    base = Path(output or own)
    if output and formats.names_a_folder(output):
        base /= own.name
    formats.check_output_name(base)
    asset, levels = osteo.io.load(source, allow_outside=allow_outside), []
    for number, count in enumerate(counts, start=1):
        path = base.with_stem(f"{base.stem}_lod{number}")
        level = osteo.io.decimate(asset, faces=count)
        levels.append(
            (path, sum(len(mesh.triangles) for mesh in level.meshes), *level._encode(path, None))
        )
    check_outputs(name for _, _, files, _ in levels for name in files)
    for path, faces, files, report in levels:
        for name, parts in files.items():
            write_atomically(name, parts)
        echo(f"{path}: {counted(faces, 'face')}")
        for finding in report:
            echo(f"  {finding}", warning=finding.severity != "note")
