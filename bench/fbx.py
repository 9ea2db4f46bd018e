"""`osteo bind` on folders of FBX, beside a Blender script that imports, binds and exports."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import osteo.io
from bench.batch import beside_blender, characters


def rows() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as name:
        folder, written = Path(name), list[Path]()
        for model in characters(folder):
            written.append(folder / f"{model.stem}.fbx")
            osteo.io.load(model).save(written[-1])
        yield beside_blender(folder / "written", written, 46, "characters as FBX, with their takes")
        if real := sorted(Path(os.environ.get("OSTEO_CORPUS", name), "fbx").glob("*.fbx")):
            yield beside_blender(folder / "real", real, 200, "files from Maya and 3ds Max")
