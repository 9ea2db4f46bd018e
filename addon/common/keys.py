"""Bones' transforms as the values of their channels, in every rotation mode, and auto-keying."""

import math
from collections.abc import Sequence

from bpy.types import Context, Object, PoseBone
from mathutils import Euler, Matrix, Quaternion, Vector

Channels = dict[tuple[str, str], tuple[float, ...]]  # Values, by the names of bone and property.


def rotation_property(bone: PoseBone) -> str:
    names = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
    return names.get(bone.rotation_mode, "rotation_euler")


def channel_value(
    bone: PoseBone, name: str, basis: Matrix, near: Sequence[float]
) -> tuple[float, ...]:
    """Returns the value of the bone's channel `name` that gives the matrix `basis`.

    Of the equivalent values for a rotation it picks the nearest to `near`, so that keys never flip.
    """
    location, rotation, scale = basis.decompose()
    if name == "rotation_euler":
        return tuple(rotation.to_euler(bone.rotation_mode, Euler(near, bone.rotation_mode)))
    if name == "rotation_quaternion":
        return tuple(-rotation if rotation.dot(Quaternion(near)) < 0 else rotation)
    if name == "rotation_axis_angle":
        vector, before = Vector(rotation[1:]), Vector(near[1:])
        axis = vector.normalized() if vector.length > 1e-7 else before
        angle = 2 * math.atan2(vector.length, rotation.w)
        if axis.dot(before) < 0:
            axis, angle = -axis, -angle
        return (near[0] + math.remainder(angle - near[0], math.tau), *axis)
    return tuple(location if name == "location" else scale)


def assign(rig: Object, channels: Channels) -> None:
    for (bone, name), value in channels.items():
        setattr(rig.pose.bones[bone], name, value)


def auto_key(context: Context, rig: Object, channels: Channels) -> None:
    """Keys the channels if auto-keying is on, as Blender's settings for it say."""
    settings = context.scene.tool_settings
    if not settings.use_keyframe_insert_auto:
        return
    options = set()
    if settings.auto_keying_mode == "REPLACE_KEYS":
        options.add("INSERTKEY_REPLACE")
    if context.preferences.edit.use_keyframe_insert_available:
        options.add("INSERTKEY_AVAILABLE")
    for bone, name in channels:
        rig.pose.bones[bone].keyframe_insert(name, group=bone, options=options)


def current(rig: Object, written: Sequence[tuple[str, str]]) -> Channels:
    return {(bone, name): tuple(getattr(rig.pose.bones[bone], name)) for bone, name in written}
