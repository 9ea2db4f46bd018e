"""Draws findings: the worst in a box below their operator's button, and all in a popover."""

import textwrap
from collections.abc import Sequence

from bpy.types import Context, Operator, Panel, UILayout

from . import findings
from .operators import sentence
from .panels import draw_lines, text_width

# These limits keep the box on a screen of 1080 pixels, below any of the tab's buttons.
_MAX_ENTRIES, _MAX_LINES, _MAX_LINES_OF_ONE = 3, 8, 4
_POPOVER_WIDTH = 72  # In characters.


def draw_findings(layout: UILayout, context: Context, *operators: type[Operator]) -> None:
    """Draws the current findings, if one of these operators published them."""
    if not (entries := findings.produced_by(operators)):
        return
    box, width = layout.box().column(), text_width(context, margin=105)
    room, is_cut = _MAX_LINES, len(entries) > _MAX_ENTRIES
    for entry in entries[:_MAX_ENTRIES]:
        message = sentence(entry.summary.message)
        lines = textwrap.wrap(message, width, max_lines=_MAX_LINES_OF_ONE, placeholder=" …")
        is_cut |= len(lines) > room or lines != textwrap.wrap(message, width)
        if len(lines) > room:
            break
        room -= len(lines)
        _draw_entry(box, entry, lines)
    if is_cut:
        box.popover(OSTEO_PT_findings.__name__, text=f"Show All ({len(entries)})")


def _draw_entry(layout: UILayout, entry: findings.Entry, lines: Sequence[str]) -> None:
    row = layout.row()
    row.label(icon=findings.ICONS[entry.summary.severity])
    draw_lines(row, lines)
    if entry.element:
        button = row.operator("osteo.select_finding", text="", icon="RESTRICT_SELECT_OFF")
        button.kind = entry.summary.kind


class OSTEO_PT_findings(Panel):
    """Everything that the last tool found"""

    bl_label = "Findings"
    bl_space_type = "VIEW_3D"
    bl_region_type = "HEADER"  # A panel of this region is drawn only as a popover.
    bl_ui_units_x = 24

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(findings.current())

    def draw(self, context: Context) -> None:
        for entry in findings.current():
            lines = textwrap.wrap(sentence(entry.summary.message), _POPOVER_WIDTH)
            _draw_entry(self.layout, entry, lines)


CLASSES = [OSTEO_PT_findings]
MENUS: dict[str, object] = {}
