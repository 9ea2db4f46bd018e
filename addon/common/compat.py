"""All that differs between the supported versions of Blender."""

from typing import Any

import bpy
from bpy.types import Object

POINT_SHADER = "POINT_UNIFORM_COLOR" if bpy.app.version >= (4, 5) else "UNIFORM_COLOR"
GLTF_FLATTENS_LATE = bpy.app.version < (5, 0)  # See export/flat_bones.py.
# These properties of animation data name its action. Assigning the action resets the slot.
ACTION_PROPERTIES = ("action_slot", "action") if bpy.app.version >= (4, 4) else ("action",)


def selectable_bones(rig: Object) -> Any:
    """Returns the collection of bones whose items have `select` and `hide` for Pose Mode."""
    return rig.pose.bones if bpy.app.version >= (5, 0) else rig.data.bones


def animation_curve(obj: Object, path: str, index: int, group: str) -> Any:
    """Returns the F-curve of a property in the object's action, and makes it if it is missing."""
    action = obj.animation_data.action
    if bpy.app.version >= (5, 0):
        return action.fcurve_ensure_for_datablock(obj, path, index=index, group_name=group)
    if bpy.app.version >= (4, 4):
        return action.fcurve_ensure_for_datablock(obj, path, index=index)
    return action.fcurves.find(path, index=index) or action.fcurves.new(
        path, index=index, action_group=group
    )


def curve_lists(action: Any) -> list[Any]:
    """Returns the collections that hold an action's F-curves."""
    if bpy.app.version < (4, 4):
        return [action.fcurves]
    strips = (strip for layer in action.layers for strip in layer.strips)
    return [bag.fcurves for strip in strips for bag in strip.channelbags]


def own_curves(obj: Object) -> list[Any]:
    """Returns the F-curves of the object's action that animate this object."""
    animation = obj.animation_data
    if bpy.app.version < (4, 4):
        return list(animation.action.fcurves)
    strips = (strip for layer in animation.action.layers for strip in layer.strips)
    bags = (bag for strip in strips for bag in strip.channelbags)
    return [
        c for bag in bags if bag.slot_handle == animation.action_slot_handle for c in bag.fcurves
    ]
