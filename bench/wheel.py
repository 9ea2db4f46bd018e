"""The wheel, with its own BLAS routines, beside this build, with the system's CHOLMOD and BLAS."""

import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from bench import biharmonic, footprint, scene
from bench.isolation import in_new_process
from bench.timing import row

sys.path.append(str(Path(__file__).parents[1] / "tools"))
import platforms
from build_wheel import wheel_of


def rows() -> Iterator[str]:
    [platform] = platforms.named([])
    mesh, skeleton = scene.demo_body(168_000)
    with tempfile.TemporaryDirectory() as folder:
        with zipfile.ZipFile(wheel_of(platform) or sys.exit("run make wheel first")) as archive:
            archive.extractall(folder)
        arrays = mesh.vertices, mesh.triangles
        yield _compare("`auto_weights`", folder, footprint.of_weights, *arrays, skeleton)
        for body in (scene.demo_body(count)[0] for count in (100_000, 1_000_000)):
            arrays, handles = (
                (body.vertices, body.triangles),
                np.concatenate(biharmonic.patches(body)),
            )
            yield _compare("`BiharmonicDeformer`", folder, footprint.of_deformer, *arrays, handles)


def _compare(name: str, folder: str, work: Callable[..., tuple[float, float]], *given: Any) -> str:
    def seconds(first_on_path: list[str]) -> float:
        usual, sys.path = sys.path, [*first_on_path, *sys.path]
        try:
            if in_new_process(footprint.core_file).startswith(folder) != bool(first_on_path):
                sys.exit("the wrong build was imported")
            return in_new_process(work, *given)[0]
        finally:
            sys.path = usual

    ours, theirs = map(
        median, zip(*((seconds([folder]), seconds([])) for _ in range(3)), strict=True)
    )
    return row(f"{name} from the wheel, {len(given[0]):,} vertices", ours, theirs, "OpenBLAS")
