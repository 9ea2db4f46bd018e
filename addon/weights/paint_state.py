"""The painter of the character being marked. It is slow to make, so it outlives a stroke."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object

import osteo
from osteo._host import painting
from osteo._host.arrays import Indices
from osteo._host.partial_binds import settle_tails

from ..common import read
from ..common.handlers import Pause, add_handlers
from ..common.object_refs import ObjectRef
from ..common.write import Changes, fill
from . import selection, stored_marks, stored_options
from .skins import MeshCopy, Skins

# During a stroke, a change of weight that is smaller than this is not written until the end.
_VISIBLE_CHANGE = 0.02


class PaintState:
    """All the visible meshes of a rig, as they are solved together. It holds no Blender data.

    `fresh` is whether the meshes are still as this state last read or wrote them.
    """

    def __init__(
        self,
        skins: Skins,
        options: stored_options.Options,
        key: object,
        before: "PaintState | None",
    ) -> None:
        self.options = options
        self.refs, self.key, self.fresh = list(map(ObjectRef.of, skins.objects)), key, True
        self.skeleton, self.locks, self.copies = skins.skeleton, skins.locks, skins.copies
        self.surface: Any = None  # The brush keeps its `Surface` here while the state is fresh.
        self.written = weights = skins.weights
        marks = marks_of(skins)
        if (fixed := skins.mask_for_copies(list(map(stored_marks.fixed, skins.objects)))).any():
            marks.fix(fixed, weights)
        self.painter: painting.Painter
        if (
            before
            and (before.key, before.options) == (key, options)
            and painting.restart_painter(before.painter, weights, marks)
        ):
            self.painter = before.painter
        else:
            self.painter = osteo.HeatPainter(
                skins.meshes,
                weights,
                settle_tails(self.skeleton, options.ignore_tails)[0],
                marks=marks,
                max_influences=painting.influence_limit(weights),
                refine=options.refine,
                include_controls=options.include_controls,
            )
        self._pending = np.zeros(len(fixed), bool)
        self._trackers = [painting.WeightTracker(part) for part in weights[: len(self.refs)]]

    def copy_of(self, skin: Object) -> MeshCopy:
        return next(copy for copy in self.copies if self.refs[copy.owner].get().data == skin.data)

    def active_joint(self, skin: Object) -> int:
        group, names = skin.vertex_groups.active, self.skeleton.names
        joint = names.index(group.name) if group and group.name in names else -1
        if joint < 0 or not self.skeleton.deform[joint]:
            raise osteo.InputError("make the group of a deforming bone the active one")
        if group.lock_weight:
            raise osteo.InputError(f'the group "{group.name}" is locked')
        return joint

    def mark(self, active: Object, vertices: Mapping[Object, Indices], mode: str) -> None:
        """Marks each object's vertices, solves around them, and writes the changes that show."""
        marks = self.painter.marks
        joint = self.active_joint(active) if mode in ("ASSIGN", "BAR") else 0
        chosen = {self.copy_of(skin).owner: indices for skin, indices in vertices.items()}
        # The mesh itself is marked after its images, so that its mark wins on the mirror plane.
        for owner, rows, joint_map in reversed(self.copies):
            own = rows.start + chosen[owner] if owner in chosen else None
            if own is not None and mode == "FIX":
                painting.fix_current_weights(self.painter, own)
            elif own is not None and mode == "ERASE":
                marks.erase(own)
            elif own is not None:
                (marks.assign if mode == "ASSIGN" else marks.bar)(own, int(joint_map[joint]))
        locked = np.any([self.locks[owner] for owner in chosen], axis=0)
        # A mark also changes other objects, on which their own locked groups must hold.
        mesh_locks = np.array([self.locks[owner][joint_map] for owner, _, joint_map in self.copies])
        self._pending[painting.update_painter(self.painter, locked, mesh_locks)] = True
        self._write(self.painter.weights, _VISIBLE_CHANGE)

    def finish(self, rig: Object) -> None:
        self._write(self.painter.weights, 0)
        with Changes() as changes:
            for ref, copy in zip(self.refs, self.copies, strict=False):
                stored_marks.save(changes, self.painter.marks, copy.rows, ref.get(), rig)
        self.written = self.painter.weights
        self._pending[:] = False

    def revert(self) -> None:
        """Restores the weights to what they were when the last stroke ended."""
        self._write(self.written, 0)
        self.fresh = False

    def _write(self, weights: Sequence[osteo.Weights], threshold: float) -> None:
        for ref, tracker, (owner, rows, _) in zip(
            self.refs, self._trackers, self.copies, strict=False
        ):
            if not len(due := np.flatnonzero(self._pending[rows])):
                continue
            groups = ref.get().vertex_groups
            active = groups.active_index
            for joint, removed, vertices, values in tracker.advance(weights[owner], due, threshold):
                if not self.locks[owner][joint]:
                    name = self.skeleton.names[joint]
                    group = groups.get(name) or groups.new(name=name)
                    group.remove(removed.tolist())
                    fill(group, vertices, values)
            groups.active_index = active


def marks_of(skins: Skins) -> osteo.Marks:
    """Returns all the marks that the meshes store, except the fixed vertices."""
    marks = osteo.Marks(skins.meshes, skins.skeleton)
    for owner, rows, joint_map in reversed(skins.copies):
        stored_marks.load(marks, skins.objects[owner], skins.rig, rows.start, joint_map)
    return marks


_current: list[PaintState] = []
_paused = Pause()


def current() -> PaintState | None:
    return _current[0] if _current else None


def open_on(context: Context) -> tuple[PaintState, Object]:
    """Returns the active mesh's paint state, made anew if need be, and the mesh's armature."""
    rig, before = Skins.selected(context).rig, current()
    bound = (
        obj
        for obj in context.view_layer.objects
        if obj.type == "MESH" and rig in selection.rigs_of(obj) and read.is_local(obj)
    )
    objects = {context.active_object, *(obj for obj in bound if obj.visible_get())}
    skins = Skins(rig, sorted(objects, key=lambda obj: obj.session_uid))
    options = stored_options.load(context.active_object)
    if not (
        before
        and before.fresh
        and before.options == options
        and before.refs == list(map(ObjectRef.of, skins.objects))
        and np.array_equal(before.locks, skins.locks)
        and before.skeleton.names == skins.skeleton.names
    ):
        bones = skins.skeleton
        arrays: list[Any] = [bones.heads, bones.tails, bones.parents, bones.deform]
        arrays += (array for mesh in skins.meshes for array in (mesh.vertices, mesh.triangles))
        _current[:] = [
            PaintState(
                skins, options, [bones.names, *(zlib.crc32(array.data) for array in arrays)], before
            )
        ]
    return _current[0], rig


@contextmanager
def writing(context: Context) -> Iterator[None]:
    """Keeps the changes of this block from making the paint state stale, unless the block fails."""
    try:
        with _paused:
            yield
            context.view_layer.update()
    except BaseException:
        _mark_stale()
        raise


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _notice_edits(scene: object, depsgraph: Any) -> None:
    if (
        _current
        and not _paused
        and any(u.is_updated_geometry or u.is_updated_transform for u in depsgraph.updates)
    ):
        _mark_stale()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _mark_stale(*_: object) -> None:
    for state in _current:
        state.fresh = False


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _forget(*_: object) -> None:
    _current.clear()


def register(undo: ExitStack) -> None:
    add_handlers(undo, _notice_edits, "depsgraph_update_post")
    add_handlers(undo, _mark_stale, "undo_post", "redo_post", "frame_change_post")
    add_handlers(undo, _forget, "load_post")
    undo.callback(_forget)
