"""Keeps the meshes' shape keys up with the handles."""

import zlib
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy.types import Scene

import osteo
from osteo._base.arrays import Doubles

from ..common.handlers import Pause, add_handlers
from . import problem, stored
from .problem import Problem


@dataclass
class _Memory:
    """Holds no Blender data, so it is still good after an undo."""

    fingerprint: object = None
    deformer: osteo.BiharmonicDeformer | None = None
    rest: Doubles | None = None
    failed_on: str = ""
    failure: str = ""


_memory = _Memory()

paused = Pause()  # While an operator moves the empties.


def failure() -> str:
    """Why the meshes do not follow at present, if that is not for being stale."""
    return _memory.failure


def remember(fingerprint: object, deformer: osteo.BiharmonicDeformer | None) -> None:
    _memory.fingerprint, _memory.deformer, _memory.rest = fingerprint, deformer, None
    _memory.failed_on = _memory.failure = ""


def deformer_for(task: Problem) -> osteo.BiharmonicDeformer:
    """Binds only if the last deformer was for something else."""
    fingerprint = task.fingerprint()
    if fingerprint != _memory.fingerprint or _memory.deformer is None:
        remember(None, None)  # Two factors at once would double the memory.
        remember(fingerprint, task.binding().run())
    assert _memory.deformer is not None
    return _memory.deformer


def show(state: Any) -> None:
    """Raises `OsteoError`, with the keys as they were, if it cannot."""
    stored.check_fresh(state)
    task, shapes = Problem.of(state), None
    if any(group.any() for group in task.groups):
        deformer = deformer_for(task)
        if _memory.rest is None:
            _memory.rest = task.rest
        moved = deformer.drag(problem.matrices(state), arap_iterations=state.arap_iterations)
        shapes = task.shapes(moved - _memory.rest)
    for entry, points in zip(state.meshes, shapes or task.points, strict=True):
        stored.preview(entry).points.foreach_set("co", points.ravel())
        entry.written = stored.checksum(points)
        entry.skin.data.update_tag()
    state.shown = _checksum(state)
    _memory.failed_on = _memory.failure = ""


def bring_up_to_date(state: Any) -> None:
    """As `show`, but what the user has sculpted into a key since then is kept."""
    stored.check_fresh(state)
    if state.shown != _checksum(state):
        show(state)


def _checksum(state: Any) -> str:
    options = state.order, state.arap_iterations, state.use_mirror_x
    names = [handle.attribute for handle in stored.handles(state)]
    places = [problem.relative(entry.skin, state.meshes[0].skin) for entry in state.meshes]
    moves = np.vstack([np.round(problem.matrices(state), 12), np.round(places, 4) + 0])
    return f"{zlib.crc32(repr((options, names)).encode() + moves.tobytes()):08x}"


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def catch_up(scene: Scene, depsgraph: object = None) -> None:
    """Writing a key brings this handler back, and then nothing has moved."""
    if not scene.is_property_set("osteo_deform"):  # Before Blender 5, reading it would add it.
        return
    state = scene.osteo_deform
    if paused or not stored.is_under_way(state) or bpy.app.is_job_running("RENDER"):
        return
    if any(entry.skin is None or entry.skin.data.is_editmode for entry in state.meshes):
        return
    checksum = _checksum(state)
    if checksum == state.shown:
        _memory.failed_on = _memory.failure = ""
    elif checksum != _memory.failed_on:
        try:
            show(state)
        except (osteo.OsteoError, MemoryError) as error:
            _memory.failed_on, _memory.failure = checksum, str(error) or "not enough memory"


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _forget(*_: object) -> None:
    remember(None, None)


def register(undo: ExitStack) -> None:
    add_handlers(undo, catch_up, "depsgraph_update_post", "frame_change_post")
    add_handlers(undo, _forget, "load_post")
    undo.callback(_forget)
