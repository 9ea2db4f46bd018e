"""Measuring in a new process, which has its own peak of memory and its own processors."""

import multiprocessing
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

_Result = TypeVar("_Result")


def in_new_process(
    work: Callable[..., _Result], *arguments: Any, cores: int | None = None
) -> _Result:
    """Returns `work(*arguments)` from a new process that may use `cores` processors, or all."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, _initialise, (allowed,)) as pool:
        return pool.submit(work, *arguments).result()


def _initialise(processors: list[int]) -> None:
    os.sched_setaffinity(0, processors)
    # The folders that bpy adds to the path would hide the bpy module itself.
    sys.path = [p for p in sys.path if "/bpy/" not in p]
