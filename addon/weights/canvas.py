"""The painter of the character being marked. It is slow to make, so it outlives a stroke."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object

import osteo
from osteo._anatomy.tails import settle_tails
from osteo._base.arrays import Indices

from ..common import read
from ..common.handlers import Pause, add_handlers
from ..common.handles import Handle
from ..common.write import Changes
from . import selection, stored_marks, stored_options
from .shown import Shown
from .skins import Place, Skins

# While a stroke is under way, smaller changes than this wait for its end.
_VISIBLE = 0.02


class Canvas:
    """All the visible meshes of a rig, as they are solved together. It holds no Blender data.

    `fresh` is whether they are as this last read or wrote them.
    """

    def __init__(
        self, skins: Skins, options: stored_options.Options, key: object, before: "Canvas | None"
    ) -> None:
        self.options = options
        self.things, self.key, self.fresh = list(map(Handle.of, skins.objects)), key, True
        self.skeleton, self.locks, self.places = skins.skeleton, skins.locks, skins.places
        self.surface: Any = None  # The brush's, for as long as this is fresh.
        self.written = weights = skins.weights
        marks = marks_of(skins)
        if (fixed := skins.spread(list(map(stored_marks.fixed, skins.objects)))).any():
            marks.fix(fixed, weights)
        self.painter: osteo.HeatPainter[Sequence[osteo.Weights]]
        if (
            before
            and (before.key, before.options) == (key, options)
            and np.array_equal(before.painter.marks._kinds, marks._kinds)
        ):
            self.painter = before.painter
            self.painter._restart(weights, marks)
        else:
            most = max(
                4, *(int(np.count_nonzero(w.values, axis=1).max(initial=0)) for w in weights)
            )
            self.painter = osteo.HeatPainter(
                skins.meshes,
                weights,
                settle_tails(self.skeleton, options.ignore_tails)[0],
                marks=marks,
                max_influences=most,
                refine=options.refine,
                include_controls=options.include_controls,
            )
        self._pending = np.zeros(len(fixed), bool)
        self._shown = [Shown(part) for part in weights[: len(self.things)]]

    def place_of(self, skin: Object) -> Place:
        return next(p for p in self.places if self.things[p.owner].get().data == skin.data)

    def active_joint(self, skin: Object) -> int:
        group, names = skin.vertex_groups.active, self.skeleton.names
        joint = names.index(group.name) if group and group.name in names else -1
        if joint < 0 or not self.skeleton.deform[joint]:
            raise osteo.InputError("make the group of a deforming bone the active one")
        if group.lock_weight:
            raise osteo.InputError(f'the group "{group.name}" is locked')
        return joint

    def mark(self, active: Object, vertices: Mapping[Object, Indices], mode: str) -> None:
        """Marks, solves and shows."""
        marks, joint = (
            self.painter.marks,
            self.active_joint(active) if mode in ("ASSIGN", "BAR") else 0,
        )
        chosen = {self.place_of(skin).owner: indices for skin, indices in vertices.items()}
        for owner, rows, sides in reversed(
            self.places
        ):  # On the mirror plane, the mesh itself wins.
            own = rows.start + chosen[owner] if owner in chosen else None
            if own is not None and mode == "FIX":
                marks.fix(own, self.painter.weights)
                self.painter._restart(self.painter.weights, marks)  # They have those already.
            elif own is not None and mode == "ERASE":
                marks.erase(own)
            elif own is not None:
                (marks.assign if mode == "ASSIGN" else marks.bar)(own, int(sides[joint]))
        locked = np.any([self.locks[owner] for owner in chosen], axis=0)
        # A mark carries to other objects, whose own locks hold too.
        mesh_locks = np.array([self.locks[owner][sides] for owner, _, sides in self.places])
        self._pending[self.painter._update(locked, mesh_locks)] = True
        self._write(self.painter.weights, _VISIBLE)

    def finish(self, rig: Object) -> None:
        self._write(self.painter.weights, 0)
        with Changes() as changes:
            for thing, place in zip(self.things, self.places, strict=False):
                stored_marks.save(changes, self.painter.marks, place.rows, thing.get(), rig)
        self.written = self.painter.weights
        self._pending[:] = False

    def take_back(self) -> None:
        """To where the last stroke ended."""
        self._write(self.written, 0)
        self.fresh = False

    def _write(self, weights: Sequence[osteo.Weights], least: float) -> None:
        for thing, shown, (owner, rows, _) in zip(
            self.things, self._shown, self.places, strict=False
        ):
            if len(due := np.flatnonzero(self._pending[rows])):
                names = [
                    None if held else n
                    for n, held in zip(self.skeleton.names, self.locks[owner], strict=True)
                ]
                shown.update(thing.get(), names, weights[owner], due, least)


def marks_of(skins: Skins) -> osteo.Marks:
    """All that are stored, but the fixed ones."""
    marks = osteo.Marks(skins.meshes, skins.skeleton)
    for owner, rows, sides in reversed(skins.places):
        stored_marks.load(marks, skins.objects[owner], skins.rig, rows.start, sides)
    return marks


_canvas: list[Canvas] = []
_paused = Pause()


def current() -> Canvas | None:
    return _canvas[0] if _canvas else None


def open_on(context: Context) -> tuple[Canvas, Object]:
    """With the active mesh's armature."""
    rig, before = Skins.selected(context).rig, current()
    bound = (
        thing
        for thing in context.view_layer.objects
        if thing.type == "MESH" and rig in selection.rigs_of(thing) and read.is_local(thing)
    )
    things = {context.active_object, *(thing for thing in bound if thing.visible_get())}
    skins = Skins(rig, sorted(things, key=lambda thing: thing.session_uid))
    options = stored_options.load(context.active_object)
    if not (
        before
        and before.fresh
        and before.options == options
        and before.things == list(map(Handle.of, skins.objects))
        and np.array_equal(before.locks, skins.locks)
        and before.skeleton.names == skins.skeleton.names
    ):
        bones = skins.skeleton
        arrays: list[Any] = [bones.heads, bones.tails, bones.parents, bones.deform]
        arrays += (array for mesh in skins.meshes for array in (mesh.vertices, mesh.triangles))
        _canvas[:] = [
            Canvas(
                skins, options, [bones.names, *(zlib.crc32(array.data) for array in arrays)], before
            )
        ]
    return _canvas[0], rig


@contextmanager
def writing(context: Context) -> Iterator[None]:
    """Changes made in this block do not make the canvas stale, unless it fails."""
    try:
        with _paused:
            yield
            context.view_layer.update()
    except BaseException:
        _grow_stale()
        raise


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _notice_edits(scene: object, depsgraph: Any) -> None:
    if (
        _canvas
        and not _paused
        and any(u.is_updated_geometry or u.is_updated_transform for u in depsgraph.updates)
    ):
        _grow_stale()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _grow_stale(*_: object) -> None:
    for canvas in _canvas:
        canvas.fresh = False


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _forget(*_: object) -> None:
    _canvas.clear()


def register(undo: ExitStack) -> None:
    add_handlers(undo, _notice_edits, "depsgraph_update_post")
    add_handlers(undo, _grow_stale, "undo_post", "redo_post", "frame_change_post")
    add_handlers(undo, _forget, "load_post")
    undo.callback(_forget)
