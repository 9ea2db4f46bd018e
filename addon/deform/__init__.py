"""Deformation by handles: the operators, and their panel."""

from contextlib import ExitStack
from typing import Any

from bpy.types import Context, Scene

from ..common.findings_box import draw_findings
from ..common.operators import sentence
from ..common.panels import Order, OsteoPanel, paragraph
from ..common.settings import add_setting
from . import editing, finishing, live, stored, to_bones


class OSTEO_PT_deform(OsteoPanel):
    bl_label = "Deform"
    bl_order = Order.DEFORM
    modes = ("OBJECT", "EDIT_MESH")
    operators = (
        editing.OSTEO_OT_add_handle,
        editing.OSTEO_OT_set_handle_region,
        editing.OSTEO_OT_rebind_handles,
        finishing.OSTEO_OT_apply_handles,
        finishing.OSTEO_OT_remove_handles,
        to_bones.OSTEO_OT_handles_to_bones,
    )

    def draw(self, context: Context) -> None:
        layout, state = self.layout, context.scene.osteo_deform
        buttons = layout.column(align=True)
        row = buttons.row(align=True)
        row.operator("osteo.add_handle", text="Handle", icon="SPHERE")
        row.operator("osteo.add_handle", text="Anchor", icon="PINNED").anchor = True
        row = buttons.row(align=True)
        row.operator("osteo.set_handle_region", icon="SELECT_SET", depress=state.has_region)
        if state.has_region:
            row.operator("osteo.set_handle_region", text="", icon="X").clear = True
        # The other buttons may be gone once they have run, so their findings are drawn here too.
        draw_findings(buttons, context, *self.operators)
        if not stored.is_under_way(state):
            return

        if trouble := stored.staleness(state) or live.failure():
            box = layout.box()
            box.alert = True
            paragraph(box, context, sentence(trouble))
            box.operator("osteo.rebind_handles", icon="FILE_REFRESH")
        elif context.mode == "EDIT_MESH":
            paragraph(layout, context, "Move the empties in Object Mode")
        options = layout.column(align=True)
        for name in ("order", "arap_iterations", "use_mirror_x"):
            options.prop(state, name)

        finish_buttons = layout.column(align=True)
        for apply_as, text, icon in (
            ("SHAPE_KEY", "Apply as Shape Key", "SHAPEKEY_DATA"),
            ("MESH", "Apply to Mesh", "CHECKMARK"),
        ):
            finish_buttons.operator("osteo.apply_handles", text=text, icon=icon).apply_as = apply_as
        finish_buttons.operator("osteo.handles_to_bones", icon="BONE_DATA")
        finish_buttons.operator("osteo.remove_handles", text="Remove", icon="X")


def _menu_entries(menu: Any, context: Context) -> None:
    menu.layout.separator()
    menu.layout.operator("osteo.add_handle", text="Osteo Handle")
    menu.layout.operator("osteo.add_handle", text="Osteo Anchor").anchor = True


CLASSES = [*stored.CLASSES, *OSTEO_PT_deform.operators, OSTEO_PT_deform]
MENUS = {"VIEW3D_MT_hook": _menu_entries}


def register(undo: ExitStack) -> None:
    add_setting(undo, Scene, "osteo_deform", stored.OSTEO_PG_deform)
    live.register(undo)
