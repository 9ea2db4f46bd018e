"""The Drag Pose operator."""

from functools import partial

import numpy as np
from bpy.props import BoolProperty, FloatVectorProperty, IntProperty
from bpy.types import Context, Event
from bpy_extras import view3d_utils
from mathutils import Matrix, Vector, geometry

from ..common import keys
from ..common.operators import OsteoOperator, sentence
from ..common.puppet import Puppet
from .posing import posing_needs
from .pull import Pull

_CHAIN_KEYS = {"WHEELDOWNMOUSE": 1, "PAGE_UP": 1, "WHEELUPMOUSE": -1, "PAGE_DOWN": -1}
_CONFIRM, _CANCEL = ("LEFTMOUSE", "RET", "NUMPAD_ENTER", "SPACE"), ("RIGHTMOUSE", "ESC")


class OSTEO_OT_drag_pose(OsteoOperator):
    """Move the active bone's tail, and the body follows. Pinned bones stay where they are"""

    bl_idname = "osteo.drag_pose"
    bl_label = "Drag Pose"
    bl_options = {"REGISTER", "UNDO", "GRAB_CURSOR", "BLOCKING"}

    offset: FloatVectorProperty(
        name="Move",
        description="How far, along the world's axes",
        subtype="TRANSLATION",
        options={"SKIP_SAVE"},
    )
    chain_length: IntProperty(
        name="Chain Length", description="How many bones follow, or 0 for the whole body", min=0
    )
    free_root: BoolProperty(
        name="Free Root",
        description="Let the top of the chain be pulled along, as a body with pins always is",
    )

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return posing_needs(context)

    def run(self, context: Context) -> None:
        self._begin(context)
        self._apply()
        self._finish(context)

    def invoke(self, context: Context, event: Event) -> set[str]:
        if context.area is None or context.area.type != "VIEW_3D":
            return self.execute(context)
        if self._attempt(partial(self._begin, context)) == {"CANCELLED"}:
            return {"CANCELLED"}
        rig, bone = context.active_object, context.active_pose_bone
        self._grip, self._frame = (
            rig.matrix_world @ bone.tail,
            (rig.matrix_world @ bone.matrix).to_3x3(),
        )
        self._first_mouse = Vector((event.mouse_x, event.mouse_y))
        self._lock: tuple[str, bool, bool] | None = (
            None  # The axis, its plane instead, the bone's own.
        )
        self._show(context)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        pressed = event.type if event.value == "PRESS" else ""
        if pressed in _CANCEL or self._attempt(partial(self._respond, context, event, pressed)) == {
            "CANCELLED"
        }:
            self.cancel(context)
            return {"CANCELLED"}
        if pressed not in _CONFIRM:
            return {"RUNNING_MODAL"}
        self._clear(context)
        self._finish(context)
        return {"FINISHED"}

    def cancel(self, context: Context) -> None:
        keys.assign(self._puppet.rig, self._original)
        self._clear(context)

    def _begin(self, context: Context) -> None:
        context.view_layer.update()
        self._puppet, self._bone = Puppet(context.active_object), context.active_pose_bone.name
        self._start = self._pose = self._puppet.skeleton.pose_from_matrices(self._puppet.matrices())
        self._original: keys.Channels = {}
        self._prepare()

    def _prepare(self) -> None:
        rig = self._puppet.rig
        keys.assign(rig, self._original)  # Bones that leave the chain go back.
        self._pull = Pull(self._puppet, self._start, self._bone, self.chain_length, self.free_root)
        self._original = keys.current(rig, self._pull.written)

    def _apply(self) -> None:
        rig = self._puppet.rig
        offset = rig.matrix_world.inverted_safe().to_3x3() @ Vector(self.offset)
        self._pose = self._pull.pose(np.array(offset, float))
        keys.assign(rig, self._puppet.channels(self._pose, self._pull.written, self._original))

    def _finish(self, context: Context) -> None:
        keys.auto_key(context, self._puppet.rig, self._original)
        context.view_layer.update()
        astray = self._puppet.astray(self._pose, self._pull.written, context.scene.frame_current)
        for warning in filter(None, [*self._pull.warnings, astray]):
            self.report({"WARNING"}, sentence(warning))

    def _respond(self, context: Context, event: Event, pressed: str) -> None:
        if pressed in ("X", "Y", "Z"):  # The world's axis, then the bone's, then none.
            turns = [(pressed, event.shift, False), (pressed, event.shift, True), None]
            self._lock = turns[turns.index(self._lock) + 1 if self._lock in turns[:2] else 0]
        elif pressed in _CHAIN_KEYS:
            longest = 1 + len(self._puppet.rig.pose.bones[self._bone].parent_recursive)
            length = max(min(self.chain_length or longest, longest) + _CHAIN_KEYS[pressed], 1)
            self.chain_length = length if length < longest else 0
            self._prepare()
        elif pressed == "F":
            self.free_root = not self.free_root
            self._prepare()
        elif event.type != "MOUSEMOVE":
            return
        self.offset = self._mouse_offset(context, Vector((event.mouse_x, event.mouse_y)))
        self._apply()
        self._show(context)

    def _mouse_offset(self, context: Context, mouse: Vector) -> Vector:
        region = next(region for region in context.area.regions if region.type == "WINDOW")
        view, corner = context.area.spaces.active.region_3d, Vector((region.x, region.y))
        now, first = (
            view3d_utils.region_2d_to_location_3d(region, view, point - corner, self._grip)
            for point in (mouse, self._first_mouse)
        )
        if self._lock is None:
            return now - first
        # Where the line of sight through the freely dragged point meets the axis or the plane.
        name, is_plane, is_own = self._lock
        axis = (self._frame if is_own else Matrix.Identity(3)).col["XYZ".index(name)].normalized()
        free = self._grip + now - first
        eye = view.view_matrix.inverted()
        sight = (free - eye.translation if view.is_perspective else eye.col[2].xyz).normalized()
        if is_plane and abs(sight.dot(axis)) > 0.1:
            return geometry.intersect_line_plane(free, free + sight, self._grip, axis) - self._grip
        if not is_plane and abs(sight.dot(axis)) < 0.99:
            return (
                geometry.intersect_line_line(self._grip, self._grip + axis, free, free + sight)[0]
                - self._grip
            )
        along = (now - first).project(axis)
        return now - first - along if is_plane else along

    def _show(self, context: Context) -> None:
        name, is_plane, is_own = self._lock or ("", False, False)
        lock = f"   {'locking' if is_plane else 'along'} {'local' if is_own else 'global'} {name}"
        move = "   ".join(
            f"D{axis}: {value:.3f}" for axis, value in zip("xyz", self.offset, strict=True)
        )
        context.area.header_text_set(
            f"{move}{lock if name else ''}   Chain: {len(self._pull.chain)}"
        )
        context.workspace.status_text_set(
            "Confirm: Click    Cancel: Esc    Axis: X Y Z    Plane: Shift X Y Z    "
            "Chain Length: Wheel    Free Root: F"
        )

    def _clear(self, context: Context) -> None:
        if context.area:
            context.area.header_text_set(None)
        context.workspace.status_text_set(None)
