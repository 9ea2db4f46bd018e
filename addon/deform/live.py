"""Updates the meshes' preview shape keys whenever the handles move."""

import zlib
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy.types import Scene

import osteo
from osteo._host.arrays import Doubles
from osteo._host.handles import displace

from ..common.handlers import Pause, add_handlers
from . import stored
from .problem import Problem, handle_moves, relative


@dataclass
class _Cache:
    """The last deformer and the last failure. It holds no Blender data, so it outlives an undo."""

    fingerprint: object = None
    deformer: osteo.BiharmonicDeformer | None = None
    rest: Doubles | None = None
    failed_on: str = ""
    failure: str = ""


_cache = _Cache()

paused = Pause()  # The handler is paused while an operator moves the empties.


def failure() -> str:
    """Returns why the last update failed, or "". For stale handles, see `stored.staleness`."""
    return _cache.failure


def remember(fingerprint: object, deformer: osteo.BiharmonicDeformer | None) -> None:
    _cache.fingerprint, _cache.deformer, _cache.rest = fingerprint, deformer, None
    _cache.failed_on = _cache.failure = ""


def deformer_for(problem: Problem) -> osteo.BiharmonicDeformer:
    """Returns the cached deformer, or builds one if the cache is for another problem."""
    fingerprint = problem.fingerprint()
    if fingerprint != _cache.fingerprint or _cache.deformer is None:
        remember(None, None)  # The old factorisation is freed first, to halve the peak of memory.
        remember(fingerprint, problem.deformer_work().run())
    assert _cache.deformer is not None
    return _cache.deformer


def show(state: Any) -> None:
    """Writes the deformed shapes into the preview keys, or raises `OsteoError` and writes none."""
    stored.check_fresh(state)
    problem, shapes = Problem.of(state), None
    if any(group.any() for group in problem.groups):
        deformer = deformer_for(problem)
        if _cache.rest is None:
            _cache.rest = problem.rest
        moved = deformer.drag(handle_moves(state), arap_iterations=state.arap_iterations)
        shapes = displace(problem.points, problem.to_first, moved - _cache.rest)
    for entry, points in zip(state.meshes, shapes or problem.points, strict=True):
        stored.preview(entry).points.foreach_set("co", points.ravel())
        entry.written = stored.checksum(points)
        entry.skin.data.update_tag()
    state.shown = _checksum(state)
    _cache.failed_on = _cache.failure = ""


def bring_up_to_date(state: Any) -> None:
    """Calls `show` only if the handles have changed, so that sculpting on a preview key is kept."""
    stored.check_fresh(state)
    if state.shown != _checksum(state):
        show(state)


def _checksum(state: Any) -> str:
    options = state.order, state.arap_iterations, state.use_mirror_x
    names = [handle.attribute for handle in stored.handles(state)]
    to_first = [relative(entry.skin, state.meshes[0].skin) for entry in state.meshes]
    moves = np.vstack([np.round(handle_moves(state), 12), np.round(to_first, 4) + 0])
    return f"{zlib.crc32(repr((options, names)).encode() + moves.tobytes()):08x}"


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _refresh(scene: Scene, depsgraph: object = None) -> None:
    """Updates the preview if a handle or an option has changed, which writing a key does not do."""
    # Before Blender 5, reading the property would add it to the scene.
    if not scene.is_property_set("osteo_deform"):
        return
    state = scene.osteo_deform
    if paused or not stored.is_under_way(state) or bpy.app.is_job_running("RENDER"):
        return
    if any(entry.skin is None or entry.skin.data.is_editmode for entry in state.meshes):
        return
    checksum = _checksum(state)
    if checksum == state.shown:
        _cache.failed_on = _cache.failure = ""
    elif checksum != _cache.failed_on:
        try:
            show(state)
        except (osteo.OsteoError, MemoryError) as error:
            _cache.failed_on, _cache.failure = checksum, str(error) or "not enough memory"


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _forget(*_: object) -> None:
    remember(None, None)


def register(undo: ExitStack) -> None:
    add_handlers(undo, _refresh, "depsgraph_update_post", "frame_change_post")
    add_handlers(undo, _forget, "load_post")
    undo.callback(_forget)
    stored.option_listeners.append(_refresh)
    undo.callback(stored.option_listeners.remove, _refresh)
