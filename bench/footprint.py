"""Time and memory of one call. It runs in a process of its own, so it must not import Blender."""

import re
import time
from pathlib import Path

import osteo
from bench.timing import median_seconds
from osteo._base.arrays import Doubles, Indices


def of_deformer(vertices: Doubles, triangles: Indices, handles: Indices) -> tuple[float, float]:
    """Seconds, and megabytes."""
    mesh, before, start = osteo.Mesh(vertices, triangles), _status("VmRSS"), time.perf_counter()
    osteo.BiharmonicDeformer(mesh, handles)
    return time.perf_counter() - start, _status("VmHWM") - before


def of_weights(vertices: Doubles, triangles: Indices, rig: osteo.Skeleton) -> tuple[float, float]:
    """The median of three, and the megabytes of the first."""
    mesh, before = osteo.Mesh(vertices, triangles), _status("VmRSS")
    osteo.auto_weights(mesh, rig)
    megabytes = _status("VmHWM") - before
    return median_seconds(lambda: osteo.auto_weights(mesh, rig), 3), megabytes


def _status(name: str) -> float:
    [kilobytes] = re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) / 1024
