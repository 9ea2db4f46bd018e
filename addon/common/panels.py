"""Ways into a feature: the Osteo tab of the sidebar, shortcuts and settings."""

import textwrap
from contextlib import ExitStack

import bpy
from bpy.types import Context, Panel, UILayout


class OsteoPanel(Panel):
    """Subclasses appear in the tab."""

    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Osteo"


def paragraph(layout: UILayout, context: Context, text: str, margin: int = 45) -> None:
    """A label that wraps. `margin` is how much of the sidebar's width other things take."""
    width = context.region.width / (context.preferences.system.ui_scale or 1) - margin
    lines = layout.column(align=True)
    lines.scale_y = 0.8
    for line in textwrap.wrap(text, max(int(width / 6), 12)):
        lines.label(text=line, translate=False)


def add_setting(undo: ExitStack, owner: type, name: str, kind: type) -> None:
    """A group of properties on every block of a type, such as Scene. It is saved with them."""
    setattr(owner, name, bpy.props.PointerProperty(type=kind))
    undo.callback(delattr, owner, name)


def add_key(
    undo: ExitStack, keymap: str, operator: str, key: str, menu: str = "", **held: bool
) -> None:
    """`menu` is the name to give to wm.call_menu. Does nothing where Blender has no keymaps."""
    if configuration := bpy.context.window_manager.keyconfigs.addon:
        items = configuration.keymaps.new(name=keymap).keymap_items
        item = items.new(operator, key, "PRESS", **held)
        undo.callback(items.remove, item)
        if menu:
            item.properties.name = menu
