"""Measuring in a new process, which has its own peak of memory and its own processors."""

import multiprocessing
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

_Result = TypeVar("_Result")


def apart(work: Callable[..., _Result], *arguments: Any, cores: int | None = None) -> _Result:
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, _settle, (allowed,)) as pool:
        return pool.submit(work, *arguments).result()


def _settle(processors: list[int]) -> None:
    os.sched_setaffinity(0, processors)
    sys.path = [p for p in sys.path if "/bpy/" not in p]  # Blender's own would hide its module.
