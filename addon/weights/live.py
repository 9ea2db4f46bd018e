"""Live Weights: the weights of an armature's meshes follow its bones in Edit Mode.

A timer polls the bones and the job. During a drag only the overlay follows, and the vertex groups
are written when the drag ends. Following ends with Edit Mode, and is not saved in the .blend.
"""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import bpy
from bpy.types import Context

import osteo

from ..common import read
from ..common.handlers import add_handlers
from ..common.operators import MAX_INFLUENCES, OsteoOperator, sentence
from .live_overlay import Overlay, draw_active_bone
from .live_session import Session

_INTERVAL = 0.02  # The time between polls, in seconds.


@dataclass
class _State:
    session: Session | None = None  # It is kept until Edit Mode is left, for an undo's sake.
    failure: str = ""
    is_reported: bool = True


_state = _State()
_overlay = Overlay()


def is_on() -> bool:
    return bool(_state.session and _state.session.is_following)


def failure() -> str:
    """Returns why following has stopped during this stay in Edit Mode, or ""."""
    return _state.failure


class OSTEO_OT_live_weights(OsteoOperator):
    """Replace the weights of the armature's visible meshes, and solve them again whenever a \
bone changes, until Edit Mode is left. Marks and locked groups are kept"""

    bl_idname = "osteo.live_weights"
    bl_label = "Live Weights"
    bl_options: set[str] = set()  # An undo step of Edit Mode would record only the bones.

    max_influences: MAX_INFLUENCES

    @classmethod
    def needs(cls, context: Context) -> str | None:
        if context.mode != "EDIT_ARMATURE":
            return "Switch to an armature's Edit Mode"
        if is_on() or read.visible_skins(context.scene, context.active_object):
            return None
        return "Bind a visible mesh to this armature first"

    def run(self, context: Context) -> None:
        rig, session = context.active_object, _state.session
        _state.failure = ""
        _redraw()
        if session and session.is_following:
            try:
                session.finish(context)
            finally:
                session.stop()
            return
        if not session or session.rig.find() != rig:
            session = Session(rig)
        session.follow(context, read.visible_skins(context.scene, rig), self.max_influences)
        _state.session = session
        if not bpy.app.timers.is_registered(tick):
            bpy.app.timers.register(tick)


def tick() -> float | None:
    """Takes one step, and returns the time until the next, or None once Edit Mode is over."""
    if (session := _state.session) is None:
        return None
    rig, shown, is_dragging = session.rig.find(), session.solution, _is_dragging()
    is_edited = bool(rig and rig.data.is_editmode)
    try:
        is_done = not session.is_following or session.advance(
            bpy.context, may_write=not is_dragging
        )
    except BaseException as error:
        session.stop()
        if not isinstance(error, osteo.OsteoError | MemoryError):
            _end()
            raise
        _state.failure = sentence(str(error) or "not enough memory")
        _state.is_reported, is_done = False, True
        _redraw()
    if session.solution is not shown:
        _redraw()
    if not (_state.is_reported or is_dragging):
        _report()
    session.has_changed &= not is_edited
    if is_edited or not is_done:
        return _INTERVAL
    if session.has_changed:  # The step that left Edit Mode was recorded before the last write.
        with _in_a_window():
            bpy.ops.ed.undo_push(message="Live Weights")
    _end()
    return None


def _is_dragging() -> bool:
    return any(
        operator.bl_idname.startswith(("TRANSFORM_OT", "ARMATURE_OT"))
        for window in bpy.context.window_manager.windows
        for operator in window.modal_operators
    )


def _in_a_window() -> Any:
    """Returns a context manager that gives a timer the window that it lacks."""
    return bpy.context.temp_override(window=next(iter(bpy.context.window_manager.windows), None))


def _report() -> None:
    _state.is_reported, message = True, _state.failure
    if not bpy.app.background:
        with _in_a_window():
            bpy.context.window_manager.popup_menu(
                lambda menu, _: menu.layout.label(text=message, translate=False),
                title="Live Weights has stopped",
                icon="ERROR",
            )


def _redraw() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.tag_redraw()


def _draw() -> None:
    context, session = bpy.context, _state.session
    if not (session and session.solution and context.mode == "EDIT_ARMATURE"):
        return
    rig = context.active_object
    bone = rig.data.edit_bones.active
    if bone and rig.session_uid == session.rig.uid and context.space_data.overlay.show_overlays:
        _overlay.draw(session.solution, bone.name, context.region_data)
        draw_active_bone(context, rig)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _after_undo(*_: object) -> None:
    if (session := _state.session) is None:
        return
    rig = session.rig.find()
    if rig and rig.data.is_editmode:
        session.check_tracking()
    else:
        _end()
        session.take_back()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _end(*_: object) -> None:
    if _state.session:
        _state.session.stop()
    _state.session, _state.failure, _state.is_reported = None, "", True
    _overlay.clear()


def _stop_timer() -> None:
    if bpy.app.timers.is_registered(tick):
        bpy.app.timers.unregister(tick)


def register(undo: ExitStack) -> None:
    add_handlers(undo, _after_undo, "undo_post", "redo_post")
    add_handlers(undo, _end, "load_pre")
    undo.callback(_end)
    undo.callback(_stop_timer)
    if not bpy.app.background:
        space = bpy.types.SpaceView3D
        handler = space.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW")
        undo.callback(space.draw_handler_remove, handler, "WINDOW")
