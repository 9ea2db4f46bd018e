"""Median times, and the rows of the tables that show them."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from osteo import _core


def median_seconds(
    work: Callable[[], object], runs: int, prepare: Callable[[], object] = lambda: None
) -> float:
    """Returns the median seconds of `work`. `prepare` runs before each run, and is not timed."""
    times = []
    for _ in range(runs):
        prepare()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def row(job: str, ours: float, theirs: float, peer: str = "Blender") -> str:
    times = f"{format_seconds(ours)} | {peer}: {format_seconds(theirs)}"
    return f"| {job} | {times} | {theirs / ours:.3g} |"


def format_seconds(seconds: float) -> str:
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-4 else ("µs", 1e6)
    return f"{seconds * factor:.3g} {unit}"


@contextmanager
def portable_kernels() -> Iterator[None]:
    _core.choose_kernels(False)
    try:
        yield
    finally:
        _core.choose_kernels(True)
