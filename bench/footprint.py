"""Time and memory of one call. This module runs in its own process, and must not import bpy."""

import re
import time
from pathlib import Path

import osteo
import osteo.io
from bench.takes import skeleton_of, swaying
from bench.timing import median_seconds
from osteo import _core
from osteo._host.arrays import Doubles, Indices


def of_deformer(vertices: Doubles, triangles: Indices, handles: Indices) -> tuple[float, float]:
    """Returns the seconds and the peak megabytes of making a deformer."""
    mesh, before, start = osteo.Mesh(vertices, triangles), _status("VmRSS"), time.perf_counter()
    osteo.BiharmonicDeformer(mesh, handles)
    return time.perf_counter() - start, _status("VmHWM") - before


def of_weights(vertices: Doubles, triangles: Indices, rig: osteo.Skeleton) -> tuple[float, float]:
    """Returns the median seconds of three binds, and the peak megabytes of a first bind."""
    mesh, before = osteo.Mesh(vertices, triangles), _status("VmRSS")
    osteo.auto_weights(mesh, rig)
    megabytes = _status("VmHWM") - before
    return median_seconds(lambda: osteo.auto_weights(mesh, rig), 3), megabytes


def of_long_take(frame_count: int) -> float:
    """Returns the peak megabytes of the whole process, once it has retargeted a take."""
    osteo.retarget(swaying(frame_count), skeleton_of(stretched=True))
    return _status("VmHWM")


def of_loading(path: Path) -> tuple[float, float]:
    """Returns the seconds of loading a file's meshes, and the peak megabytes that this adds."""
    before, start = _status("VmRSS"), time.perf_counter()
    _ = osteo.io.load(path).meshes
    return time.perf_counter() - start, _status("VmHWM") - before


def core_file() -> str:
    return str(_core.__file__)


def _status(name: str) -> float:
    [kilobytes] = re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) / 1024
