"""The Heat Brush: a tool of Weight Paint mode that marks vertices, and solves as it goes."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy.props import EnumProperty, IntProperty
from bpy.types import Context, Event, Object, WorkSpaceTool
from bpy_extras import view3d_utils
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from osteo._host.arrays import Doubles, Indices, transform_points
from osteo._host.meshes import connected_within
from osteo._host.painting import masks_to_draw

from ..common import compat, read
from ..common.operators import OsteoOperator
from . import paint_state
from .marking import MODES, needs_active_skin

_COLOURS = {"assigned": (1, 1, 1, 1), "barred": (0, 0, 0, 1), "fixed": (1, 0.3, 1, 1)}


@dataclass(frozen=True)
class Surface:
    """The mesh as the user sees it, in world space, with a tree for casting rays."""

    uid: int
    points: Doubles
    triangles: Indices
    tree: BVHTree

    @classmethod
    def of(cls, context: Context, skin: Object) -> "Surface":
        seen = skin.evaluated_get(context.evaluated_depsgraph_get()).data
        triangles = read.column(skin.data.loop_triangles, "vertices", np.int32, 3)
        # Subdivision and Mirror keep the mesh's own vertices first.
        local = read.column(seen.vertices, "co", np.float32, 3)[: len(skin.data.vertices)]
        local = local if len(local) == len(skin.data.vertices) else read.rest_points(skin)
        points = transform_points(skin.matrix_world, local)
        tree = BVHTree.FromPolygons(points.tolist(), triangles.tolist(), all_triangles=True)
        return cls(skin.session_uid, points, triangles, tree)

    def around(self, centre: Doubles, triangle: int, radius: float) -> Indices:
        """Returns the vertices under a brush whose centre is on that triangle."""
        return connected_within(self.points, self.triangles, centre, triangle, radius)


class OSTEO_OT_paint_marks(OsteoOperator):
    """Mark the vertices under the brush, and solve the weights around them"""

    bl_idname = "osteo.paint_marks"
    bl_label = "Heat Brush"
    bl_options = {"UNDO", "BLOCKING", "INTERNAL"}

    mode: EnumProperty(name="Mode", items=MODES)
    radius: IntProperty(name="Radius", default=12, min=1, soft_max=100, subtype="PIXEL")

    @classmethod
    def needs(cls, context: Context) -> str | None:
        if context.mode != "PAINT_WEIGHT" or not context.region_data:
            return "It works in the 3D view, in Weight Paint mode"
        return needs_active_skin(context)

    def invoke(self, context: Context, event: Event) -> set[str]:
        self._mode = "BAR" if event.ctrl else "ERASE" if event.shift else self.mode
        self._button = event.type
        if self._attempt(lambda: self._begin(context, event)) == {"CANCELLED"}:
            return {"CANCELLED"}
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        if event.type == self._button and event.value == "RELEASE":
            with paint_state.writing(context):
                return self._attempt(lambda: self._state.finish(self._rig))
        moved = event.type == "MOUSEMOVE"
        outcome = self._attempt(lambda: self._dab(context, event)) if moved else None
        if outcome == {"CANCELLED"} or event.type == "ESC":
            self._state.revert()
            return {"CANCELLED"}
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> set[str]:
        self.report({"ERROR"}, "It needs a mouse; from a script, use osteo.mark_vertices")
        return {"CANCELLED"}

    def _begin(self, context: Context, event: Event) -> None:
        self._state, self._rig = paint_state.open_on(context)
        surface, skin = self._state.surface, context.active_object
        if surface is None or surface.uid != skin.session_uid:
            self._state.surface = Surface.of(context, skin)
        self._dab(context, event)

    def _dab(self, context: Context, event: Event) -> None:
        view, surface = (context.region, context.region_data), self._state.surface
        mouse = Vector((event.mouse_region_x, event.mouse_region_y))
        origin = view3d_utils.region_2d_to_origin_3d(*view, mouse)
        hit, _, triangle, _ = surface.tree.ray_cast(
            origin, view3d_utils.region_2d_to_vector_3d(*view, mouse)
        )
        if hit is None:
            return
        edge = view3d_utils.region_2d_to_location_3d(*view, mouse + Vector((self.radius, 0)), hit)
        vertices = surface.around(np.array(hit, float), triangle, (edge - hit).length)
        with paint_state.writing(context):
            self._state.mark(context.active_object, {context.active_object: vertices}, self._mode)


class HeatBrush(WorkSpaceTool):
    bl_space_type = "VIEW_3D"
    bl_context_mode = "PAINT_WEIGHT"
    bl_idname = "osteo.heat_brush"
    bl_label = "Heat Brush"
    bl_description = (
        "Give a few vertices to the active bone, and let heat diffusion do the rest.\n"
        "Ctrl: bar them from it. Shift: erase marks"
    )
    bl_icon = "ops.paint.weight_sample_group"
    bl_keymap = tuple(
        (
            OSTEO_OT_paint_marks.bl_idname,
            {"type": "LEFTMOUSE", "value": "PRESS", **modifier_keys},
            None,
        )
        for modifier_keys in ({}, {"ctrl": True}, {"shift": True})
    )

    def draw_settings(context: Context, layout: Any, tool: Any) -> None:
        settings = tool.operator_properties(OSTEO_OT_paint_marks.bl_idname)
        layout.prop(settings, "mode", text="")
        layout.prop(settings, "radius")

    def draw_cursor(context: Context, tool: Any, position: Any) -> None:
        from gpu_extras.presets import draw_circle_2d

        radius = tool.operator_properties(OSTEO_OT_paint_marks.bl_idname).radius
        draw_circle_2d(position, (1, 1, 1, 1), radius, segments=32)


def _draw_marks() -> None:
    """Draws the active bone's marks and the fixed vertices, once a stroke has been made."""
    import gpu
    from gpu_extras.batch import batch_for_shader

    context, state = bpy.context, paint_state.current()
    if context.mode != "PAINT_WEIGHT" or not (state and state.fresh and state.surface):
        return
    skin, marks, names = context.active_object, state.painter.marks, state.skeleton.names
    if skin.session_uid != state.surface.uid:
        return
    name = getattr(skin.vertex_groups.active, "name", None)
    joint = names.index(name) if name in names else None
    masks = masks_to_draw(marks, state.copy_of(skin).rows, joint)
    view = context.region_data
    towards_eye = np.array(view.view_rotation @ Vector((0, 0, view.view_distance / 200)))
    shader = gpu.shader.from_builtin(compat.POINT_SHADER)
    gpu.state.depth_test_set("LESS_EQUAL")
    gpu.state.point_size_set(5)
    for mask, colour in zip(masks, _COLOURS.values(), strict=True):
        if np.any(mask):
            shader.bind()
            shader.uniform_float("color", colour)
            points = (state.surface.points[mask] + towards_eye).astype(np.float32)
            batch_for_shader(shader, "POINTS", {"pos": points}).draw(shader)
    gpu.state.depth_test_set("NONE")


def register(undo: ExitStack) -> None:
    if bpy.app.background:
        return
    bpy.utils.register_tool(HeatBrush, separator=True)
    undo.callback(bpy.utils.unregister_tool, HeatBrush)
    space = bpy.types.SpaceView3D
    undo.callback(
        space.draw_handler_remove,
        space.draw_handler_add(_draw_marks, (), "WINDOW", "POST_VIEW"),
        "WINDOW",
    )
