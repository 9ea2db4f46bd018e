"""Reading a dense OBJ with UVs and normals, beside Blender's importer."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import bpy
import numpy as np

import osteo
from bench import footprint, scene
from bench.isolation import in_new_process
from bench.timing import row
from osteo._model.mesh import vertex_normals


def rows() -> Iterator[str]:
    mesh, _ = scene.demo_body(168_000)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "body.obj")
        for groups, words in ((1, "one group"), (4000, "4,000 groups")):
            write(path, mesh, groups)
            # The two take turns, so that a slow period of the machine affects both alike.
            runs = [(*in_new_process(footprint.of_loading, path), _import(path)) for _ in range(3)]
            ours, megabytes, theirs = map(statistics.median, zip(*runs, strict=True))
            job = f"OBJ of {len(mesh.vertices):,} vertices in {words}, {megabytes:,.0f} MB at peak"
            yield row(job, ours, theirs)


def write(path: Path, mesh: osteo.Mesh, groups: int) -> None:
    with path.open("w", encoding="ascii") as file:
        np.savetxt(file, mesh.vertices, "v %.6f %.6f %.6f")
        np.savetxt(file, mesh.vertices[:, :2] % 1, "vt %.6f %.6f")
        np.savetxt(file, vertex_normals(mesh, mesh.vertices), "vn %.4f %.4f %.4f")
        for index, faces in enumerate(np.array_split(mesh.triangles + 1, groups)):
            file.write(f"g part_{index}\n")
            np.savetxt(file, np.repeat(faces, 3, axis=1), "f" + " %d/%d/%d" * 3)


def _import(path: Path) -> float:
    """Returns the seconds that Blender takes to make an object of each group, in an empty scene."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    start = time.perf_counter()
    bpy.ops.wm.obj_import(filepath=str(path), use_split_groups=True)
    return time.perf_counter() - start
