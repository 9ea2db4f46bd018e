"""The Drag Pose operator."""

from functools import partial

import numpy as np
from bpy.props import BoolProperty, FloatVectorProperty, IntProperty
from bpy.types import Context, Event
from bpy_extras import view3d_utils
from mathutils import Matrix, Vector, geometry

from osteo._host.drag_pose import DragSolver, plan_drag

from ..common import keys
from ..common.operators import OsteoOperator, sentence
from ..common.posed_armature import PosedArmature
from .pins import pinned
from .posing import posing_needs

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
        self._world_tail = rig.matrix_world @ bone.tail
        self._bone_to_world = (rig.matrix_world @ bone.matrix).to_3x3()
        self._first_mouse = Vector((event.mouse_x, event.mouse_y))
        # The axis lock is (axis, is_plane, is_local). A plane lock moves across the axis.
        self._lock: tuple[str, bool, bool] | None = None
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
        keys.assign(self._armature.rig, self._original)
        self._clear(context)

    def _begin(self, context: Context) -> None:
        context.view_layer.update()
        self._armature, self._bone = (
            PosedArmature(context.active_object),
            context.active_pose_bone.name,
        )
        self._start = self._pose = self._armature.skeleton.pose_from_matrices(
            self._armature.matrices()
        )
        self._original: keys.Channels = {}
        self._prepare()

    def _prepare(self) -> None:
        armature, rig = self._armature, self._armature.rig
        keys.assign(rig, self._original)  # Bones that leave the chain go back to their old pose.
        self._warnings: list[str] = []
        self._chain = armature.chain(self._bone, self.chain_length, self._warnings)
        root = rig.pose.bones[self._chain[-1]]
        plan = plan_drag(
            armature.skeleton,
            self._chain,
            pinned(rig),
            root_can_translate=not root.bone.use_connect and not any(root.lock_location),
            free_root=self.free_root,
        )
        armature.refuse_driven(plan.rotated)
        self._solver = DragSolver(
            armature.skeleton,
            self._start,
            plan,
            length=rig.data.bones[self._bone].length,
            limits=armature.limits(plan.rotated),
            stiffness=armature.stiffness(plan.rotated),
        )
        self._written = armature.rotations(plan.rotated)
        self._written += [(root.name, "location")] * plan.root_translates
        self._original = keys.current(rig, self._written)

    def _apply(self) -> None:
        rig = self._armature.rig
        offset = rig.matrix_world.inverted_safe().to_3x3() @ Vector(self.offset)
        self._pose = self._solver.pose(np.array(offset, float))
        keys.assign(rig, self._armature.channels(self._pose, self._written, self._original))

    def _finish(self, context: Context) -> None:
        keys.auto_key(context, self._armature.rig, self._original)
        context.view_layer.update()
        mismatch = self._armature.mismatch(self._pose, self._written, context.scene.frame_current)
        for warning in filter(None, [*self._warnings, mismatch]):
            self.report({"WARNING"}, sentence(warning))

    def _respond(self, context: Context, event: Event, pressed: str) -> None:
        # Each press goes on from the world's axis to the bone's, and then to no lock.
        if pressed in ("X", "Y", "Z"):
            locks = [(pressed, event.shift, False), (pressed, event.shift, True), None]
            self._lock = locks[locks.index(self._lock) + 1 if self._lock in locks[:2] else 0]
        elif pressed in _CHAIN_KEYS:
            longest = 1 + len(self._armature.rig.pose.bones[self._bone].parent_recursive)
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
            view3d_utils.region_2d_to_location_3d(region, view, point - corner, self._world_tail)
            for point in (mouse, self._first_mouse)
        )
        if self._lock is None:
            return now - first
        # The tail goes where the view ray through the unlocked point meets the axis or the plane.
        name, is_plane, is_local = self._lock
        axis = (
            (self._bone_to_world if is_local else Matrix.Identity(3))
            .col["XYZ".index(name)]
            .normalized()
        )
        free = self._world_tail + now - first
        view_to_world = view.view_matrix.inverted()
        view_ray = (
            free - view_to_world.translation if view.is_perspective else view_to_world.col[2].xyz
        ).normalized()
        if is_plane and abs(view_ray.dot(axis)) > 0.1:
            return (
                geometry.intersect_line_plane(free, free + view_ray, self._world_tail, axis)
                - self._world_tail
            )
        if not is_plane and abs(view_ray.dot(axis)) < 0.99:
            return (
                geometry.intersect_line_line(
                    self._world_tail, self._world_tail + axis, free, free + view_ray
                )[0]
                - self._world_tail
            )
        along = (now - first).project(axis)
        return now - first - along if is_plane else along

    def _show(self, context: Context) -> None:
        name, is_plane, is_local = self._lock or ("", False, False)
        lock = f"   {'locking' if is_plane else 'along'} {'local' if is_local else 'global'} {name}"
        move = "   ".join(
            f"D{axis}: {value:.3f}" for axis, value in zip("xyz", self.offset, strict=True)
        )
        context.area.header_text_set(f"{move}{lock if name else ''}   Chain: {len(self._chain)}")
        context.workspace.status_text_set(
            "Confirm: Click    Cancel: Esc    Axis: X Y Z    Plane: Shift X Y Z    "
            "Chain Length: Wheel    Free Root: F"
        )

    def _clear(self, context: Context) -> None:
        if context.area:
            context.area.header_text_set(None)
        context.workspace.status_text_set(None)
