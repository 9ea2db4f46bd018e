"""Posing by inverse kinematics: the operators, and their panel, menu and shortcut."""

from contextlib import ExitStack
from typing import Any

from bpy.types import Context, Object, UILayout

from ..common.panels import OsteoPanel, add_key, paragraph
from ..common.settings import add_setting
from . import live
from .drag import OSTEO_OT_drag_pose
from .feet import OSTEO_OT_plant_feet
from .look_at import OSTEO_OT_look_at
from .pins import OSTEO_OT_pin_bones, OSTEO_PG_pins, pinned
from .planted import OSTEO_PG_planted
from .posing import posing_needs
from .ribbon import OSTEO_OT_make_ribbon
from .to_curve import OSTEO_OT_fit_to_curve
from .to_target import OSTEO_OT_solve_to_target

_ICONS = {
    OSTEO_OT_drag_pose: "VIEW_PAN",
    OSTEO_OT_pin_bones: "PINNED",
    OSTEO_OT_solve_to_target: "CON_KINEMATIC",
    OSTEO_OT_look_at: "HIDE_OFF",
    OSTEO_OT_plant_feet: "CON_FLOOR",
    OSTEO_OT_fit_to_curve: "CON_SPLINEIK",
}


def _buttons(layout: UILayout) -> None:
    layout.operator_context = "INVOKE_DEFAULT"
    for operator, icon in _ICONS.items():
        layout.operator(operator.bl_idname, icon=icon)
        if operator is OSTEO_OT_pin_bones:
            layout.operator(operator.bl_idname, text="Unpin Bones", icon="UNPINNED").clear = True
    if live.bones():
        layout.operator(live.OSTEO_OT_stop_following.bl_idname, icon="PAUSE")


class OSTEO_PT_pose(OsteoPanel):
    bl_label = "Pose"

    def draw(self, context: Context) -> None:
        _buttons(self.layout.column(align=True))
        self.layout.operator(OSTEO_OT_make_ribbon.bl_idname, icon="SURFACE_NSURFACE")
        if advice := posing_needs(context):
            paragraph(self.layout, context, advice)
        elif names := pinned(context.active_object):
            paragraph(self.layout, context, f"Pinned: {', '.join(names)}")
        if names := live.bones():
            paragraph(self.layout, context, f"Following: {', '.join(names)}")
        for failure in live.failures():
            box = self.layout.box()
            box.alert = True
            paragraph(box, context, failure)


def _menu_entries(menu: Any, context: Context) -> None:
    menu.layout.separator()
    _buttons(menu.layout)


CLASSES = [
    OSTEO_PG_pins,
    OSTEO_PG_planted,
    *_ICONS,
    OSTEO_OT_make_ribbon,
    live.OSTEO_OT_stop_following,
    OSTEO_PT_pose,
]
MENUS = {"VIEW3D_MT_pose_ik": _menu_entries}


def register(undo: ExitStack) -> None:
    add_setting(undo, Object, "osteo_pins", OSTEO_PG_pins)
    add_setting(undo, Object, "osteo_planted", OSTEO_PG_planted)
    undo.callback(live.stop)
    add_key(undo, "Pose", OSTEO_OT_drag_pose.bl_idname, "G", ctrl=True, shift=True)
