"""The panels for weights.

Marks and edit tools lead the tab in the modes that show vertices, and are closed parts of Weights
in the others. A panel's place is fixed when it is registered, so each has a class for either place.
"""

from bpy.types import Context

from ..common import findings
from ..common.buttons import draw_tool
from ..common.findings_box import draw_findings
from ..common.panels import Order, OsteoPanel, paragraph
from . import brush, edit, files, live, marking
from .auto_weights import OSTEO_OT_auto_weights
from .skins import needs_skins
from .transfer import OSTEO_OT_transfer_weights

_VERTEX_MODES = ("PAINT_WEIGHT", "EDIT_MESH")
_EDIT_OPTIONS = {
    edit.OSTEO_OT_smooth_weights: ["radius"],
    edit.OSTEO_OT_mirror_weights: ["source"],
    edit.OSTEO_OT_limit_weights: ["max_influences"],
    edit.OSTEO_OT_prune_weights: ["threshold"],
    edit.OSTEO_OT_quantize_weights: ["bits"],
}


def is_masked(context: Context) -> bool:
    """Whether the vertex selection is visible, in which case tools keep to it as Blender's do."""
    data = context.active_object.data if context.mode == "PAINT_WEIGHT" else None
    return context.mode == "EDIT_MESH" or bool(
        data and (data.use_paint_mask or data.use_paint_mask_vertex)
    )


class OSTEO_PT_weights(OsteoPanel):
    bl_label = "Weights"
    bl_order = Order.WEIGHTS
    modes = ("OBJECT", "PAINT_WEIGHT")
    operators = (OSTEO_OT_auto_weights, OSTEO_OT_transfer_weights, edit.OSTEO_OT_check_weights)

    @classmethod
    def poll(cls, context: Context) -> bool:
        return super().poll(context) or bool(findings.produced_by(_EditTools.operators))

    def draw(self, context: Context) -> None:
        layout = self.layout
        draw_tool(
            layout,
            context,
            OSTEO_OT_auto_weights,
            ["max_influences", "refine"],
            icon="MOD_ARMATURE",
            large=True,
            variants={
                "Selected Bones": {"only_selected_bones": True},
                "Selected Vertices": {"only_selected_vertices": True},
            },
        )
        if advice := OSTEO_OT_auto_weights.needs(context):
            paragraph(layout, context, advice)
        column = layout.column(align=True)
        if context.mode == "OBJECT" or findings.produced_by([OSTEO_OT_transfer_weights]):
            draw_tool(
                column,
                context,
                OSTEO_OT_transfer_weights,
                text="Transfer",
                icon="MOD_DATA_TRANSFER",
            )
        draw_tool(column, context, edit.OSTEO_OT_check_weights, text="Check", icon="VIEWZOOM")


class OSTEO_PT_live_weights(OsteoPanel):
    bl_label = "Live Weights"
    bl_order = Order.LIVE_WEIGHTS
    modes = ("EDIT_ARMATURE",)
    operators = (live.OSTEO_OT_live_weights,)

    def draw(self, context: Context) -> None:
        column, tool, is_on = self.layout.column(align=True), self.operators[0], live.is_on()
        shared = context.window_manager.operator_properties_last(OSTEO_OT_auto_weights.bl_idname)
        row = column.row(align=True)
        row.scale_y = 1.4
        button = row.operator(tool.bl_idname, icon="MOD_VERTEX_WEIGHT", depress=is_on)
        button.max_influences = shared.max_influences
        row = column.row(align=True)
        row.enabled = not is_on
        row.prop(shared, "max_influences")
        if failure := live.failure():
            box = self.layout.box()
            box.label(text="Stopped", icon="ERROR")
            paragraph(box, context, failure)
        effect = (
            "The weights are being replaced. Colours show those of the active bone"
            if is_on
            else "Replaces the weights of this armature's visible meshes"
        )
        paragraph(self.layout, context, tool.needs(context) or effect)


class _EditTools(OsteoPanel):
    operators = (*edit.TOOLS, *files.OPERATORS)

    def draw(self, context: Context) -> None:
        column = self.layout.column(align=True)
        values = {"only_selected_vertices": is_masked(context)}
        for tool in edit.TOOLS:
            options, text = _EDIT_OPTIONS.get(tool, []), tool.bl_label.split()[0]
            draw_tool(column, context, tool, options, text=text, values=values)
        row = column.row(align=True)
        row.operator(files.OSTEO_OT_load_weights.bl_idname, text="Load", icon="IMPORT")
        row.operator(files.OSTEO_OT_save_weights.bl_idname, text="Save", icon="EXPORT")
        draw_findings(column, context, files.OSTEO_OT_load_weights)


class _Marks(OsteoPanel):
    bl_label = "Marks"
    operators = (
        marking.OSTEO_OT_mark_vertices,
        marking.OSTEO_OT_set_shell_kind,
        marking.OSTEO_OT_clear_marks,
    )

    def draw(self, context: Context) -> None:
        layout = self.layout
        if context.mode == "PAINT_WEIGHT":
            active = context.workspace.tools.from_space_view3d_mode(context.mode)
            is_on = bool(active and active.idname == brush.HeatBrush.bl_idname)
            row = layout.row()
            row.scale_y = 1.4
            tool = row.operator(
                "wm.tool_set_by_id", text="Heat Brush", icon="BRUSH_DATA", depress=is_on
            )
            tool.name = brush.HeatBrush.bl_idname
        column = layout.column(align=True)
        row = column.row(align=True)
        for mode, text, _ in marking.MODES:
            row.operator("osteo.mark_vertices", text=text).mode = mode
        row = column.row(align=True)
        row.operator_menu_enum("osteo.set_shell_kind", "kind")
        row.operator("osteo.clear_marks", icon="X")


class _Leading(OsteoPanel):
    """A panel of its own in Weight Paint mode, and in Edit Mode if the mesh is bound."""

    @classmethod
    def poll(cls, context: Context) -> bool:
        is_bound = context.mode == "EDIT_MESH" and not needs_skins(context)
        return context.mode == "PAINT_WEIGHT" or is_bound


class _Nested(OsteoPanel):
    """A closed part of Weights, in the other modes."""

    bl_parent_id = "OSTEO_PT_weights"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return context.mode not in _VERTEX_MODES


class OSTEO_PT_leading_marks(_Leading, _Marks):
    bl_order = Order.MARKS


class OSTEO_PT_leading_edit_weights(_Leading, _EditTools):
    bl_label = "Edit Weights"
    bl_order = Order.EDIT_WEIGHTS


class OSTEO_PT_edit_weights(_Nested, _EditTools):
    bl_label = "Edit"


class OSTEO_PT_marks(_Nested, _Marks):
    pass


CLASSES = [
    OSTEO_PT_leading_marks,
    OSTEO_PT_leading_edit_weights,
    OSTEO_PT_live_weights,
    OSTEO_PT_weights,
    OSTEO_PT_edit_weights,
    OSTEO_PT_marks,
]
