"""Auto Rig: a skeleton and weights for bare meshes, and its panel and menu entry."""

from typing import Any

from bpy.types import Context

from ..common.panels import OsteoPanel, paragraph
from .auto_rig import OSTEO_OT_auto_rig, placed_rig


class OSTEO_PT_rig(OsteoPanel):
    bl_label = "Rig"

    def draw(self, context: Context) -> None:
        buttons = self.layout.column(align=True)
        main = buttons.row(align=True)
        main.scale_y = 1.4
        if placed_rig(context):
            main.operator(OSTEO_OT_auto_rig.bl_idname, text="Place Again", icon="FILE_REFRESH")
            advice = (
                "Move wrong joints in Edit Mode. They stay, and the rest are placed around them"
            )
        else:
            main.operator(OSTEO_OT_auto_rig.bl_idname, icon="ARMATURE_DATA")
            buttons.operator(OSTEO_OT_auto_rig.bl_idname, text="With Rigify").rigify = True
            advice = OSTEO_OT_auto_rig.needs(context) or ""
        if advice:
            paragraph(self.layout, context, advice)


def _menu_entry(menu: Any, context: Context) -> None:
    menu.layout.separator()
    menu.layout.operator_context = "INVOKE_DEFAULT"
    menu.layout.operator(OSTEO_OT_auto_rig.bl_idname, text="Osteo Auto Rig")


CLASSES = [OSTEO_OT_auto_rig, OSTEO_PT_rig]
MENUS = {"VIEW3D_MT_object": _menu_entry}
