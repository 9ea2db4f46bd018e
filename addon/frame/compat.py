"""All that differs between the versions of Blender that we run on."""

from typing import Any

import bpy
from bpy.types import Object


def selectable_bones(rig: Object) -> Any:
    """The collection whose items have `select` and `hide` for Pose Mode."""
    return rig.pose.bones if bpy.app.version >= (5, 0) else rig.data.bones
