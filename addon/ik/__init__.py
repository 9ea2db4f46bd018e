"""Posing by inverse kinematics: the operators, and their panel, menu and shortcut."""

from contextlib import ExitStack

import bpy
from bpy.types import Object

from ..common import control_list
from ..common.control_rig import forget_trials
from ..common.handlers import add_handlers
from ..common.panels import add_key
from ..common.settings import add_setting
from . import controls, live, panel
from .drag import OSTEO_OT_drag_pose
from .dragging import forget_drags
from .feet import OSTEO_OT_plant_feet
from .limits import OSTEO_OT_write_limits
from .look_at import OSTEO_OT_look_at
from .pins import OSTEO_OT_pin_bones, OSTEO_PG_pins
from .planted import OSTEO_PG_planted
from .ribbon import OSTEO_OT_make_ribbon
from .to_curve import OSTEO_OT_fit_to_curve
from .to_target import OSTEO_OT_solve_to_target

CLASSES = [
    OSTEO_PG_pins,
    OSTEO_PG_planted,
    control_list.OSTEO_PG_control,
    control_list.OSTEO_PG_controls,
    OSTEO_OT_drag_pose,
    OSTEO_OT_pin_bones,
    OSTEO_OT_solve_to_target,
    OSTEO_OT_look_at,
    OSTEO_OT_plant_feet,
    OSTEO_OT_fit_to_curve,
    OSTEO_OT_write_limits,
    OSTEO_OT_make_ribbon,
    controls.OSTEO_OT_find_controls,
    controls.OSTEO_OT_edit_controls,
    controls.OSTEO_UL_controls,
    live.OSTEO_OT_stop_following,
    panel.OSTEO_PT_pose,
    controls.OSTEO_PT_controls,
    panel.OSTEO_PT_ribbon,
]
MENUS = {"VIEW3D_MT_pose_ik": panel.menu_entries}


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _forget_the_last_file(*_: object) -> None:
    forget_trials()
    forget_drags()


def register(undo: ExitStack) -> None:
    add_setting(undo, Object, "osteo_pins", OSTEO_PG_pins)
    add_setting(undo, Object, "osteo_planted", OSTEO_PG_planted)
    add_setting(undo, Object, "osteo_controls", control_list.OSTEO_PG_controls)
    undo.callback(live.stop)
    add_handlers(undo, _forget_the_last_file, "load_post")
    add_key(undo, "Pose", OSTEO_OT_drag_pose.bl_idname, "G", ctrl=True, shift=True)
