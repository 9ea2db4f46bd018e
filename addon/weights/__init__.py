"""Skin weights: the operators, and their menus and shortcuts."""

from contextlib import ExitStack
from typing import Any

from bpy.types import Context, Menu, Mesh

from ..common.panels import add_key
from ..common.settings import add_setting
from . import (
    brush,
    edit,
    files,
    live,
    marking,
    paint_state,
    panels,
    stored_marks,
    stored_options,
    transfer,
)
from .auto_weights import OSTEO_OT_auto_weights

_AUTO = OSTEO_OT_auto_weights.bl_idname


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
    masked = panels.is_masked(context)
    if context.mode == "PAINT_WEIGHT":
        bones = menu.layout.operator(_AUTO, text="Osteo Auto Weights: Selected Bones")
        bones.only_selected_bones, bones.only_selected_vertices = True, masked
    menu.layout.operator(_AUTO, text="Osteo Auto Weights").only_selected_vertices = masked


CLASSES = [
    *stored_marks.CLASSES,
    stored_options.OSTEO_PG_bind,
    OSTEO_OT_auto_weights,
    live.OSTEO_OT_live_weights,
    *edit.TOOLS,
    edit.OSTEO_OT_check_weights,
    *files.OPERATORS,
    transfer.OSTEO_OT_transfer_weights,
    marking.OSTEO_OT_mark_vertices,
    marking.OSTEO_OT_set_shell_kind,
    marking.OSTEO_OT_clear_marks,
    brush.OSTEO_OT_paint_marks,
    *panels.CLASSES,
    OSTEO_MT_parent,
]
MENUS = files.MENUS | dict.fromkeys(
    ("VIEW3D_MT_object_parent", "VIEW3D_MT_paint_weight", "VIEW3D_MT_edit_mesh_weights"),
    _menu_entry,
)


def register(undo: ExitStack) -> None:
    add_setting(undo, Mesh, "osteo_marks", stored_marks.OSTEO_PG_marks)
    add_setting(undo, Mesh, "osteo_bind", stored_options.OSTEO_PG_bind)
    paint_state.register(undo)
    brush.register(undo)
    live.register(undo)
    for keymap in ("Object Mode", "Pose"):
        add_key(undo, keymap, "wm.call_menu", "P", OSTEO_MT_parent.__name__, ctrl=True)
