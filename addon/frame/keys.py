"""Bones' transforms as the values of their channels, in every rotation mode, and keys of those."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import bpy
from bpy.types import Context, Object, PoseBone
from mathutils import Euler, Matrix, Quaternion, Vector

from . import compat

Channels = dict[tuple[str, str], tuple[float, ...]]  # By bone and property.


def rotation_property(bone: PoseBone) -> str:
    names = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
    return names.get(bone.rotation_mode, "rotation_euler")


def channel_value(
    bone: PoseBone, name: str, basis: Matrix, near: Sequence[float]
) -> tuple[float, ...]:
    """Of the many ways to write a rotation, the one nearest to `near`: no sign jump, no flip."""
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
    """If auto-keying is on, and as its settings say."""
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


def new_action(rig: Object, name: str, frames: Mapping[int, Channels]) -> None:
    """Gives the rig a copy of its action, in which these frames replace the keys in their range."""
    animation = rig.animation_data_create()
    source, slot = animation.action, getattr(animation, "action_slot", None)
    action = source.copy() if source else bpy.data.actions.new(name)
    action.name, action.use_fake_user = f"{source.name} {name}" if source else name, False
    animation.action = action
    if slot:
        animation.action_slot = action.slots[slot.identifier]
    if source and not source.users:
        source.use_fake_user = True  # Or it would be gone from the saved file.

    first, last = min(frames), max(frames)
    for (bone, channel), value in frames[first].items():
        path = rig.pose.bones[bone].path_from_id(channel)
        for index in range(len(value)):
            curve = compat.animation_curve(rig, path, index, bone)
            _replace_keys(
                curve, first, last, {f: c[bone, channel][index] for f, c in frames.items()}
            )


def _replace_keys(curve: Any, first: int, last: int, values: Mapping[int, float]) -> None:
    points = curve.keyframe_points
    for index in reversed(range(len(points))):
        if first <= points[index].co.x <= last:
            points.remove(points[index], fast=True)
    kept = len(points)
    points.add(len(values))
    for point, key in zip(points[kept:], values.items(), strict=True):
        point.co = point.handle_left = point.handle_right = key
        point.interpolation = "LINEAR"
    curve.update()
