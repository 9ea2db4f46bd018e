"""The Osteo tab of the 3D view's sidebar."""

import textwrap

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
