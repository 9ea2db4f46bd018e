"""Skin weights: the operators, and their panels, menus and shortcuts."""

from contextlib import ExitStack
from typing import Any

from bpy.types import Context, Menu, Mesh

from ..common.panels import OsteoPanel, add_key, paragraph
from ..common.settings import add_setting
from . import brush, edit, marking, paint_state, stored_marks, stored_options, transfer
from .auto_weights import OSTEO_OT_auto_weights

_AUTO = OSTEO_OT_auto_weights.bl_idname


class OSTEO_PT_weights(OsteoPanel):
    bl_label = "Weights"

    def draw(self, context: Context) -> None:
        buttons = self.layout.column(align=True)
        main = buttons.row(align=True)
        main.scale_y = 1.4
        main.operator(_AUTO, icon="MOD_ARMATURE")
        buttons.operator(_AUTO, text="Selected Bones", icon="BONE_DATA").only_selected_bones = True
        vertices = buttons.operator(_AUTO, text="Selected Vertices", icon="VERTEXSEL")
        vertices.only_selected_vertices = True
        row = self.layout.row(align=True)
        row.operator("osteo.transfer_weights", text="Transfer", icon="MOD_DATA_TRANSFER")
        row.operator("osteo.check_weights", text="Check", icon="VIEWZOOM")
        if advice := OSTEO_OT_auto_weights.needs(context):
            paragraph(self.layout, context, advice)


class OSTEO_PT_edit_weights(OsteoPanel):
    bl_label = "Edit"
    bl_parent_id = "OSTEO_PT_weights"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        buttons = self.layout.grid_flow(row_major=True, columns=2, align=True)
        for tool in edit.TOOLS:
            button = buttons.operator(tool.bl_idname, text=tool.bl_label.split()[0])
            button.only_selected_vertices = _is_masked(context)


class OSTEO_PT_marks(OsteoPanel):
    bl_label = "Marks"
    bl_parent_id = "OSTEO_PT_weights"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout = self.layout
        if context.mode == "PAINT_WEIGHT":
            tool = layout.operator("wm.tool_set_by_id", text="Heat Brush", icon="BRUSH_DATA")
            tool.name = brush.HeatBrush.bl_idname
        buttons = layout.grid_flow(row_major=True, columns=2, align=True)
        for mode, text, _ in marking.MODES:
            buttons.operator("osteo.mark_vertices", text=text).mode = mode
        layout.operator_menu_enum("osteo.set_shell_kind", "kind")
        layout.operator("osteo.clear_marks", icon="X")


def _is_masked(context: Context) -> bool:
    """Whether the vertex selection is visible, in which case tools keep to it as Blender's do."""
    data = context.active_object.data if context.mode == "PAINT_WEIGHT" else None
    return context.mode == "EDIT_MESH" or bool(
        data and (data.use_paint_mask or data.use_paint_mask_vertex)
    )


class OSTEO_MT_parent(Menu):
    """Blender builds its Ctrl-P menu in C, where no add-on can reach. This one has the same entries
    and ours. Unless meshes are being parented to an armature, the key goes on to Blender's."""

    bl_label = "Set Parent To"

    @classmethod
    def poll(cls, context: Context) -> bool:
        rig = context.active_object
        return bool(rig and rig.type == "ARMATURE" and not OSTEO_OT_auto_weights.needs(context))

    def draw(self, context: Context) -> None:
        layout = self.layout

        def parent_set(text: str, kind: str, keep: bool = False) -> None:
            entry = layout.operator("object.parent_set", text=text)
            entry.type, entry.keep_transform = kind, keep

        layout.operator_context = "EXEC_DEFAULT"
        parent_set("Object", "OBJECT")
        parent_set("Object (Keep Transform)", "OBJECT", keep=True)
        for text, keep in (("Without Inverse", False), ("Keep Transform Without Inverse", True)):
            entry = layout.operator("object.parent_no_inverse_set", text=f"Object ({text})")
            entry.keep_transform = keep
        parent_set("Armature Deform", "ARMATURE")
        parent_set("   With Empty Groups", "ARMATURE_NAME")
        parent_set("   With Envelope Weights", "ARMATURE_ENVELOPE")
        parent_set("   With Automatic Weights", "ARMATURE_AUTO")
        layout.operator_context = "INVOKE_DEFAULT"
        layout.operator(_AUTO, text="   With Osteo Weights")
        layout.operator_context = "EXEC_DEFAULT"
        parent_set("Bone", "BONE")
        parent_set("Bone Relative", "BONE_RELATIVE")


def _menu_entry(menu: Any, context: Context) -> None:
    menu.layout.separator()
    menu.layout.operator_context = "INVOKE_DEFAULT"
    masked = _is_masked(context)
    if context.mode == "PAINT_WEIGHT":
        bones = menu.layout.operator(_AUTO, text="Osteo Auto Weights: Selected Bones")
        bones.only_selected_bones, bones.only_selected_vertices = True, masked
    menu.layout.operator(_AUTO, text="Osteo Auto Weights").only_selected_vertices = masked


CLASSES = [
    *stored_marks.CLASSES,
    stored_options.OSTEO_PG_bind,
    OSTEO_OT_auto_weights,
    *edit.TOOLS,
    edit.OSTEO_OT_check_weights,
    transfer.OSTEO_OT_transfer_weights,
    marking.OSTEO_OT_mark_vertices,
    marking.OSTEO_OT_set_shell_kind,
    marking.OSTEO_OT_clear_marks,
    brush.OSTEO_OT_paint_marks,
    OSTEO_PT_weights,
    OSTEO_PT_edit_weights,
    OSTEO_PT_marks,
    OSTEO_MT_parent,
]
MENUS = dict.fromkeys(
    ("VIEW3D_MT_object_parent", "VIEW3D_MT_paint_weight", "VIEW3D_MT_edit_mesh_weights"),
    _menu_entry,
)


def register(undo: ExitStack) -> None:
    add_setting(undo, Mesh, "osteo_marks", stored_marks.OSTEO_PG_marks)
    add_setting(undo, Mesh, "osteo_bind", stored_options.OSTEO_PG_bind)
    paint_state.register(undo)
    brush.register(undo)
    for keymap in ("Object Mode", "Pose"):
        add_key(undo, keymap, "wm.call_menu", "P", OSTEO_MT_parent.__name__, ctrl=True)
