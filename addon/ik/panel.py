"""The panels and the menu entries for posing."""

from typing import Any

from bpy.types import Context, UILayout

from ..common.buttons import draw_tool
from ..common.findings_box import draw_findings
from ..common.panels import Order, OsteoPanel, paragraph
from . import live
from .drag import OSTEO_OT_drag_pose
from .feet import OSTEO_OT_plant_feet
from .limits import OSTEO_OT_write_limits
from .look_at import OSTEO_OT_look_at
from .pins import OSTEO_OT_pin_bones, pinned
from .posing import posing_needs
from .ribbon import OSTEO_OT_make_ribbon
from .to_curve import OSTEO_OT_fit_to_curve
from .to_target import OSTEO_OT_solve_to_target

_DRAG_OPTIONS = ["chain_length", "free_root", "mirror", "balance", "keep_rotation", "use_limits"]
# These operators follow Drag Pose and the pins, in the panel and in the menu, with these icons.
_SOLVERS = {
    OSTEO_OT_solve_to_target: "CON_KINEMATIC",
    OSTEO_OT_look_at: "HIDE_OFF",
    OSTEO_OT_plant_feet: "CON_FLOOR",
    OSTEO_OT_fit_to_curve: "CON_SPLINEIK",
    OSTEO_OT_write_limits: "CON_ROTLIMIT",
}


class OSTEO_PT_pose(OsteoPanel):
    bl_label = "Pose"
    bl_order = Order.POSE
    modes = ("POSE",)
    operators = (OSTEO_OT_drag_pose, OSTEO_OT_pin_bones, *_SOLVERS, live.OSTEO_OT_stop_following)

    @classmethod
    def poll(cls, context: Context) -> bool:
        return super().poll(context) or bool(live.failures())

    def draw(self, context: Context) -> None:
        layout = self.layout
        if context.mode == "POSE":
            _draw_tools(layout, context)
        else:
            draw_findings(layout, context, *self.operators)
        if names := live.bones():
            _stop_button(layout)
            paragraph(layout, context, f"Following: {', '.join(names)}")
        for failure in live.failures():
            box = layout.box()
            box.alert = True
            paragraph(box, context, failure)


def _draw_tools(layout: UILayout, context: Context) -> None:
    draw_tool(layout, context, OSTEO_OT_drag_pose, _DRAG_OPTIONS, icon="VIEW_PAN", large=True)
    _pin_buttons(layout.row(align=True))
    draw_findings(layout, context, OSTEO_OT_pin_bones)
    column = layout.column(align=True)
    for operator, icon in _SOLVERS.items():
        draw_tool(column, context, operator, icon=icon)
    if advice := posing_needs(context):
        paragraph(layout, context, advice)
    elif names := pinned(context.active_object):
        paragraph(layout, context, f"Pinned: {', '.join(names)}")


def _pin_buttons(layout: UILayout) -> None:
    layout.operator(OSTEO_OT_pin_bones.bl_idname, icon="PINNED")
    layout.operator(OSTEO_OT_pin_bones.bl_idname, text="Unpin Bones", icon="UNPINNED").clear = True


def _stop_button(layout: UILayout) -> None:
    layout.operator(live.OSTEO_OT_stop_following.bl_idname, icon="PAUSE")


class OSTEO_PT_ribbon(OsteoPanel):
    bl_label = "Ribbon"
    bl_order = Order.RIBBON
    bl_options = {"DEFAULT_CLOSED"}
    modes = ("OBJECT",)
    operators = (OSTEO_OT_make_ribbon,)

    def draw(self, context: Context) -> None:
        options = ["bone_count", "width"]
        draw_tool(self.layout, context, OSTEO_OT_make_ribbon, options, icon="SURFACE_NSURFACE")
        if advice := OSTEO_OT_make_ribbon.needs(context):
            paragraph(self.layout, context, advice)


def menu_entries(menu: Any, context: Context) -> None:
    layout = menu.layout
    layout.separator()
    layout.operator_context = "INVOKE_DEFAULT"
    layout.operator(OSTEO_OT_drag_pose.bl_idname, icon="VIEW_PAN")
    _pin_buttons(layout)
    for operator, icon in _SOLVERS.items():
        layout.operator(operator.bl_idname, icon=icon)
    if live.bones():
        _stop_button(layout)
