"""Export for Engine: its operator, and its entry in File > Export. Its button is in Rig."""

from typing import Any

from bpy.types import Context

from .for_engine import OSTEO_OT_export_for_engine


def _menu_entry(menu: Any, context: Context) -> None:
    menu.layout.operator(OSTEO_OT_export_for_engine.bl_idname, text="Osteo for Engine (.fbx/.glb)")


CLASSES = [OSTEO_OT_export_for_engine]
MENUS = {"TOPBAR_MT_file_export": _menu_entry}
