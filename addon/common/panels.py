"""Helpers for a feature's interface: the Osteo tab of the sidebar, and shortcuts."""

import textwrap
from contextlib import ExitStack

import bpy
from bpy.types import Context, Panel, UILayout


class OsteoPanel(Panel):
    """The base of the panels in the sidebar's Osteo tab."""

    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Osteo"


def paragraph(layout: UILayout, context: Context, text: str, margin: int = 45) -> None:
    """Draws a label that wraps. `margin` is the width, in pixels, that other widgets take."""
    width = context.region.width / (context.preferences.system.ui_scale or 1) - margin
    lines = layout.column(align=True)
    lines.scale_y = 0.8
    for line in textwrap.wrap(text, max(int(width / 6), 12)):
        lines.label(text=line, translate=False)


def add_key(
    undo: ExitStack, keymap: str, operator: str, key: str, menu: str = "", **modifier_keys: bool
) -> None:
    """Adds a shortcut, if Blender has keymaps. `menu` names the menu that wm.call_menu opens."""
    if configuration := bpy.context.window_manager.keyconfigs.addon:
        items = configuration.keymaps.new(name=keymap).keymap_items
        item = items.new(operator, key, "PRESS", **modifier_keys)
        undo.callback(items.remove, item)
        if menu:
            item.properties.name = menu
