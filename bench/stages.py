"""Where the time of automatic weights goes, and what threads and AVX2 each buy."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np

import osteo
from bench import scene
from bench.timing import format_seconds, median_seconds, portable_kernels, row

# Each stage is listed under the progress that ext/core/weights/auto/ reports at its end.
STAGES = {
    0.07: "Checking and welding",
    0.1: "The Laplacian",
    0.15: "The tree for rays",
    0.3: "Which bone owns each vertex",
    0.35: "Heat, and what is left of the ordering",
    0.5: "Factorisation, beside sorting the shells",
    0.55: "Solves",
    0.62: "Attached shells, sides and ties",
    0.72: "The model, beside ordering the finish",
    0.93: "The finish: factorisation and solves",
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


def _time_stages(mesh: osteo.Mesh, skeleton: osteo.Skeleton) -> list[float]:
    times = {0.0: time.perf_counter()}

    def record(fraction: float) -> None:
        times[fraction] = time.perf_counter()

    osteo.auto_weights(mesh, skeleton, progress=record)
    return list(np.diff([times[end] for end in (0, *STAGES)]))
