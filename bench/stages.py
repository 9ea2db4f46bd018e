"""Where the time of automatic weights goes, and what threads and AVX2 each buy."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np

import osteo
from bench import scene
from bench.timing import median_seconds, portable_kernels, row, spell

# By the progress at which each ends, in ext/core/weights/auto/auto_weights.c.
STAGES = {
    0.1: "Checking and welding",
    0.15: "The Laplacian",
    0.2: "The tree for rays",
    0.45: "Which bone owns each vertex",
    0.5: "Heat, and what is left of the ordering",
    0.75: "Factorisation, beside sorting the shells",
    0.85: "Solves",
    0.95: "Loose parts and symmetry",
    1.0: "The table of weights",
}


def rows() -> Iterator[str]:
    mesh, skeleton = scene.demo_body(168_000)
    times = np.median([_time_stages(mesh, skeleton) for _ in range(7)], axis=0)
    for name, seconds in zip(STAGES.values(), times, strict=True):
        yield f"| {name} | {spell(seconds)} | All stages | {seconds / times.sum():.0%} |"

    measure = partial(median_seconds, partial(osteo.auto_weights, mesh, skeleton), 7)
    usual = measure()
    with portable_kernels():
        yield row("With AVX2", usual, measure(), "Portable")
    threads = osteo.thread_count()
    osteo.set_thread_count(1)
    yield row(f"On {threads} threads", usual, measure(), "One")
    osteo.set_thread_count(None)


def _time_stages(mesh: osteo.Mesh, skeleton: osteo.Skeleton) -> list[float]:
    heard = {0.0: time.perf_counter()}

    def listen(fraction: float) -> None:
        heard[fraction] = time.perf_counter()

    osteo.auto_weights(mesh, skeleton, progress=listen)
    return list(np.diff([heard[end] for end in (0, *STAGES)]))
