"""Where the time of automatic weights goes, and what threads, AVX2 and our own dissection buy."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np

import osteo
from bench import scene
from bench.timing import format_seconds, median_seconds, portable_kernels, row
from osteo import _core

# Each stage is listed under the progress that ext/core/weights/auto/ reports at its end.
STAGES = {
    0.16: "Checking and welding",
    0.2: "Pairing the two sides",
    0.32: "The coarse surface",
    0.5: "The Laplacian, and which bone owns each vertex",
    0.64: "Factorisation and solves, beside the shells and their ties",
    0.78: "The model, beside ordering the finish",
    0.88: "The finish: factorisation and solves",
    0.94: "Back to the mesh",
    1.0: "Symmetry and the table of weights",
}


def rows() -> Iterator[str]:
    mesh, skeleton = scene.demo_body(168_000)
    times = np.median([_time_stages(mesh, skeleton) for _ in range(7)], axis=0)
    for name, seconds in zip(STAGES.values(), times, strict=True):
        yield f"| {name} | {format_seconds(seconds)} | All stages | {seconds / times.sum():.0%} |"

    measure = partial(median_seconds, partial(osteo.auto_weights, mesh, skeleton), 7)
    usual = measure()
    with portable_kernels():
        yield row("With AVX2", usual, measure(), "Portable")
    threads = osteo.thread_count()
    osteo.set_thread_count(1)
    yield row(f"On {threads} threads", usual, measure(), "One")
    osteo.set_thread_count(None)

    exact = partial(median_seconds, partial(osteo.auto_weights, mesh, skeleton, refine=False), 3)
    dissected = exact()
    _core.allow_dissection(False)
    yield row("Heat diffusion alone, on every vertex", dissected, exact(), "Plain CHOLMOD")
    _core.allow_dissection(True)


def _time_stages(mesh: osteo.Mesh, skeleton: osteo.Skeleton) -> list[float]:
    times = {0.0: time.perf_counter()}

    def record(fraction: float) -> None:
        times[fraction] = time.perf_counter()

    osteo.auto_weights(mesh, skeleton, progress=record)
    return list(np.diff([times[end] for end in (0, *STAGES)]))
