"""`osteo bind` on a folder, beside a Blender script that does the same; each on all processors."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import psutil

import osteo
from bench.timing import median_seconds, row

_OSTEO = [sys.executable, "-m", "osteo"]
_PEER = """
import sys, bpy
for source, output in zip(sys.argv[1::2], sys.argv[2::2]):
    bpy.ops.wm.read_homefile(use_empty=True)
    if source.endswith(".fbx"):
        bpy.ops.import_scene.fbx(filepath=source)
    else:
        bpy.ops.import_scene.gltf(filepath=source, disable_bone_shape=True)
    for rig in [obj for obj in bpy.data.objects if obj.type == "ARMATURE"]:
        bpy.ops.object.select_all(action="DESELECT")
        for skin in [obj for obj in bpy.data.objects if obj.find_armature() == rig]:
            skin.vertex_groups.clear()
            skin.select_set(True)
        bpy.context.view_layer.objects.active = rig
        bpy.ops.object.parent_set(type="ARMATURE_AUTO")
    if source.endswith(".fbx"):
        bpy.ops.export_scene.fbx(
            filepath=output, add_leaf_bones=False, path_mode="COPY", embed_textures=True
        )
    else:
        bpy.ops.export_scene.gltf(filepath=output)
"""


def rows() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        models = characters(folder)
        yield beside_blender(folder / "few", models, 92, "files")
        for count in (200, 2000):
            _fill(folder / str(count), models, count)
            megabytes = _peak(folder / str(count))
            yield f"| Peak memory of all processes, {count:,} files | {megabytes} MB | | |"


def characters(folder: Path) -> list[Path]:
    """Returns the corpus's characters, or else the demo's, which it writes to `folder`."""
    models = sorted(Path(os.environ.get("OSTEO_CORPUS", folder), "characters").glob("*.glb"))
    if not models:
        subprocess.run([*_OSTEO, "demo", "-o", folder], check=True)
    return models or [folder / "demo.glb"]


def beside_blender(folder: Path, models: list[Path], count: int, what: str) -> str:
    """Returns the row for a new folder of `count` files, which are the models over and over."""
    files = _fill(folder, models, count)
    theirs = median_seconds(lambda: _in_blender(files, folder.parent), 1)
    ours = median_seconds(lambda: _bind(folder), 3)
    rates = [f"{60 * count / seconds:,.0f} files a minute" for seconds in (ours, theirs)]
    return row(f"`osteo bind`, {count} {what}: {rates[0]}", ours, theirs, f"Blender, {rates[1]}")


def _fill(folder: Path, models: list[Path], count: int) -> list[Path]:
    folder.mkdir()
    for index, model in enumerate(islice(cycle(models), count)):
        (folder / f"{index}{model.suffix}").symlink_to(model.absolute())
    return sorted(folder.iterdir())


def _command(folder: Path) -> list[str]:
    return [*_OSTEO, "bind", str(folder), "-o", f"{folder}-out", "--force"]


def _bind(folder: Path) -> None:
    subprocess.run(_command(folder), check=True, capture_output=True)


def _in_blender(files: list[Path], folder: Path) -> None:
    """Binds the files in one Blender for each processor, which stays open for all its files."""
    width, quiet = osteo.thread_count(), subprocess.DEVNULL
    pairs = [(str(file), str(folder / file.name)) for file in files]
    shares = [[name for pair in pairs[first::width] for name in pair] for first in range(width)]
    for peer in [
        subprocess.Popen([sys.executable, "-c", _PEER, *s], stdout=quiet, stderr=quiet)
        for s in shares
    ]:
        peer.wait()
    if not all(Path(output).exists() for _, output in pairs):
        raise SystemExit("Blender did not write every file, so its time means nothing")


def _peak(folder: Path) -> int:
    """Returns the peak of resident memory, in megabytes, of a batch and all its workers."""
    batch = psutil.Popen(_command(folder), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    most = 0
    while batch.poll() is None:
        with suppress(psutil.Error):
            most = max(most, sum(one.memory_info().rss for one in (batch, *batch.children())))
        time.sleep(0.02)
    if batch.returncode:
        raise SystemExit("the batch failed")
    shutil.rmtree(f"{folder}-out")
    return most // 10**6
