"""Helpers for a feature's interface: the Osteo tab of the sidebar, and shortcuts."""

import textwrap
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from enum import IntEnum, auto
from typing import ClassVar

import bpy
from bpy.types import Context, Panel, UILayout

from . import findings
from .operators import OsteoOperator


class Order(IntEnum):
    """The panels from top to bottom. Those that belong to one mode come before the general ones."""

    POSE = auto()
    CONTROLS = auto()
    MARKS = auto()
    EDIT_WEIGHTS = auto()
    LIVE_WEIGHTS = auto()
    RIG = auto()
    WEIGHTS = auto()
    RETARGET = auto()
    CLIP = auto()
    RAGDOLL = auto()
    SHAPE_KEYS = auto()
    DEFORM = auto()
    RIBBON = auto()
    OTHER_MODES = auto()


class OsteoPanel(Panel):
    """The base of the panels in the sidebar's Osteo tab.

    A panel always shows in its `modes`, which are values of `Context.mode`. In any other mode it
    shows while one of its `operators` can run, or has findings: selecting one changes the mode.
    """

    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Osteo"

    modes: ClassVar[Collection[str]] = ()
    operators: ClassVar[Sequence[type[OsteoOperator]]] = ()

    @classmethod
    def poll(cls, context: Context) -> bool:
        return (
            context.mode in cls.modes
            or bool(findings.produced_by(cls.operators))
            or any(operator.needs(context) is None for operator in cls.operators)
        )

    def draw_header_preset(self, context: Context) -> None:
        """Counts the findings in the header, where they are seen even if the panel is closed."""
        if entries := findings.produced_by(self.operators):
            icon = findings.ICONS[entries[0].summary.severity]
            self.layout.label(text=f"{len(entries)}  ", icon=icon)


def text_width(context: Context, margin: int) -> int:
    """Returns how many characters fit in a line, if other widgets take `margin` pixels of it."""
    width = context.region.width / (context.preferences.system.ui_scale or 1) - margin
    return max(int(width / 6), 12)


def draw_lines(layout: UILayout, lines: Sequence[str]) -> None:
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in lines:
        column.label(text=line, translate=False)


def paragraph(layout: UILayout, context: Context, text: str, margin: int = 45) -> None:
    """Draws a label that wraps. `margin` is the width, in pixels, that other widgets take."""
    draw_lines(layout, textwrap.wrap(text, text_width(context, margin)))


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
