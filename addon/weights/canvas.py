"""The painter of the mesh that is being marked. It is slow to make, so it outlives a stroke."""

import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object

import osteo
from osteo._arrays import Indices

from ..frame.panels import add_handlers
from ..frame.write import Changes, fill
from . import stored_marks
from .skins import Skins

# While a stroke is under way, smaller changes than this wait for its end.
_VISIBLE = 0.02


class Canvas:
    """Holds no Blender data. `fresh` is whether the mesh is as this last read or wrote it."""

    def __init__(self, skins: Skins, key: object, before: "Canvas | None") -> None:
        [skin], [mesh], [weights] = skins.objects, skins.meshes, skins.weights
        self.uid, self.key, self.fresh = skin.session_uid, key, True
        self.skeleton, self.locked, self.written = skins.skeleton, skins.locked, weights
        self.surface: Any = None  # The brush's, for as long as this is fresh.
        marks = osteo.Marks(mesh, self.skeleton)
        stored_marks.load(marks, skin, skins.rig)
        if (fixed := stored_marks.fixed(skin)).any():
            marks.fix(fixed, weights)
        self.painter: osteo.HeatPainter[osteo.Weights]
        if (
            before
            and before.key == key
            and np.array_equal(before.painter.marks._kinds, marks._kinds)
        ):
            self.painter = before.painter
            self.painter._restart(weights, marks)
        else:
            most = max(4, int(np.count_nonzero(weights.values, axis=1).max(initial=0)))
            self.painter = osteo.HeatPainter(
                mesh, weights, self.skeleton, marks=marks, max_influences=most
            )
        self._pending = np.zeros(len(weights), bool)
        self._shown = weights.joints.copy(), weights.values.copy()

    def active_joint(self, skin: Object) -> int:
        group = skin.vertex_groups.active
        names = self.skeleton.names
        joint = names.index(group.name) if group and group.name in names else -1
        if joint < 0 or not self.skeleton.deform[joint]:
            raise osteo.InputError("make the group of a deforming bone the active one")
        if self.locked[joint]:
            raise osteo.InputError(f'the group "{group.name}" is locked')
        return joint

    def mark(self, skin: Object, vertices: Indices, mode: str) -> None:
        """Marks, solves and shows."""
        marks = self.painter.marks
        if mode == "ERASE":
            marks.erase(vertices)
        elif mode == "FIX":
            marks.fix(vertices, self.painter.weights)
            self.painter._restart(self.painter.weights, marks)  # They have those weights already.
        else:
            (marks.assign if mode == "ASSIGN" else marks.bar)(vertices, self.active_joint(skin))
        self._pending[self.painter.update(locked=self.locked)] = True
        self._write(skin, self.painter.weights, _VISIBLE)

    def finish(self, skin: Object, rig: Object) -> None:
        self._write(skin, self.painter.weights, 0)
        with Changes() as changes:
            stored_marks.save(changes, self.painter.marks, skin, rig, self.skeleton.names)
        self.written = self.painter.weights
        self._pending[:] = False

    def take_back(self, skin: Object) -> None:
        """To where the last stroke ended."""
        self._write(skin, self.written, 0)
        self.fresh = False

    def _write(self, skin: Object, weights: osteo.Weights, least: float) -> None:
        """Only the entries that differ: Blender takes them one at a time."""
        rows = np.flatnonzero(self._pending)
        padding = ((0, 0), (0, max(weights.joints.shape[1] - self._shown[0].shape[1], 0)))
        self._shown = np.pad(self._shown[0], padding), np.pad(self._shown[1], padding)
        shown_joints, shown_values = self._shown
        padding = ((0, 0), (0, shown_joints.shape[1] - weights.joints.shape[1]))
        joints = np.pad(weights.joints[rows], padding)
        values = np.pad(weights.values[rows], padding)
        old_joints, old_values = shown_joints[rows], shown_values[rows]
        same = joints[:, :, None] == old_joints[:, None, :]
        change = np.abs(values - (same * old_values[:, None, :]).sum(axis=2)) * (values > 0)
        gone = (old_values > 0) & ~(same & (values[:, :, None] > 0)).any(axis=1)
        due = (np.maximum(change, old_values * gone) > least).any(axis=1, keepdims=True)
        shown_joints[rows] = np.where(due, joints, old_joints)
        shown_values[rows] = np.where(due, values, old_values)

        groups, active = skin.vertex_groups, skin.vertex_groups.active_index
        to_set, to_drop = due & (values > 0) & ((change > 0) | (least == 0)), due & gone
        for joint in np.unique(np.concatenate([joints[to_set], old_joints[to_drop]])):
            if self.locked[joint]:
                continue
            group = groups.get(name := self.skeleton.names[joint]) or groups.new(name=name)
            group.remove(rows[(to_drop & (old_joints == joint)).any(axis=1)].tolist())
            own = to_set & (joints == joint)
            fill(group, rows[own.any(axis=1)].astype(np.int32), values[own])
        groups.active_index = active


_canvas: list[Canvas] = []
_writing: list[None] = []


def current() -> Canvas | None:
    return _canvas[0] if _canvas else None


def open_on(context: Context) -> tuple[Canvas, Object, Object]:
    """With the active mesh and its armature."""
    skin, found = context.active_object, Skins.selected(context)
    skins, before = Skins(found.rig, [skin]), current()
    unchanged = before and before.fresh and before.uid == skin.session_uid
    if not (
        before
        and unchanged
        and np.array_equal(before.locked, skins.locked)
        and before.skeleton.names == skins.skeleton.names
    ):
        [mesh], rig = skins.meshes, skins.skeleton
        arrays = mesh.vertices, mesh.triangles, rig.heads, rig.tails, rig.parents, rig.deform
        _canvas[:] = [Canvas(skins, [zlib.crc32(array.data) for array in arrays], before)]
    return _canvas[0], skin, skins.rig


@contextmanager
def writing(context: Context) -> Iterator[None]:
    """Changes made in this block do not make the canvas stale, unless it fails."""
    _writing.append(None)
    try:
        yield
        context.view_layer.update()
    except BaseException:
        _grow_stale()
        raise
    finally:
        _writing.pop()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _notice_edits(scene: object, depsgraph: Any) -> None:
    if (
        _canvas
        and not _writing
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
