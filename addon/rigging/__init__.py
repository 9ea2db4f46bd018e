"""Auto Rig: a skeleton and weights for bare meshes, and its panel and menu entry."""

from functools import partial
from typing import Any

from bpy.types import Context

from ..common.buttons import draw_tool
from ..common.panels import Order, OsteoPanel, paragraph
from ..export.for_engine import OSTEO_OT_export_for_engine
from .auto_rig import OSTEO_OT_auto_rig, placed_rig


class OSTEO_PT_rig(OsteoPanel):
    bl_label = "Rig"
    bl_order = Order.RIG
    modes = ("OBJECT", "EDIT_ARMATURE")
    operators = (OSTEO_OT_auto_rig, OSTEO_OT_export_for_engine)

    def draw(self, context: Context) -> None:
        tool = partial(draw_tool, self.layout, context, OSTEO_OT_auto_rig, large=True)
        advice = OSTEO_OT_auto_rig.needs(context)
        if placed_rig(context):
            # No option is passed, because the armature remembers those that it was placed with.
            tool(text="Place Again", icon="FILE_REFRESH")
            if not advice and context.mode != "POSE":
                advice = "Move wrong joints in Edit Mode. The rest are placed around them"
        else:
            tool(["body"], icon="ARMATURE_DATA", variants={"With Rigify": {"rigify": True}})
        if advice:
            paragraph(self.layout, context, advice)
        if OSTEO_OT_export_for_engine.needs(context) is None:
            draw_tool(self.layout, context, OSTEO_OT_export_for_engine, icon="EXPORT")


def _menu_entry(menu: Any, context: Context) -> None:
    menu.layout.separator()
    menu.layout.operator_context = "INVOKE_DEFAULT"
    menu.layout.operator(OSTEO_OT_auto_rig.bl_idname, text="Osteo Auto Rig")


CLASSES = [OSTEO_OT_auto_rig, OSTEO_PT_rig]
MENUS = {"VIEW3D_MT_object": _menu_entry}
