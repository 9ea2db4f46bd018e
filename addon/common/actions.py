"""Baking channels into a new action, so that the old action stays as it was."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object, Scene
from mathutils import Quaternion

import osteo

from . import compat, read
from .keys import Channels
from .write import Changes

_LINEAR = 1  # The number of "LINEAR" in the enumeration `Keyframe.interpolation`.


def check_can_bake(rig: Object) -> None:
    animation = rig.animation_data
    if animation and animation.use_tweak_mode:
        raise osteo.InputError("leave NLA tweak mode before baking")
    if animation and (animation.action_blend_type != "REPLACE" or animation.action_influence < 1):
        raise osteo.InputError(
            "set the action's NLA blending to Replace, at full influence, to bake"
        )


def bake_range(
    changes: Changes,
    scene: Scene,
    rig: Object,
    name: str,
    frames: Mapping[int, Channels],
    last_before: Channels,
) -> None:
    """Gives the rig a copy of its action, in which `frames` replaces the keys of that range.

    `last_before` has the values that the channels had on the last of those frames before the bake.
    """
    animation = rig.animation_data_create()
    source = animation.action
    copy_action(changes, rig, name)
    over_strips = not source and any(t.strips and not t.mute for t in animation.nla_tracks)
    if over_strips:
        changes.set(animation, "action_extrapolation", "NOTHING")

    first, last = min(frames), max(frames)
    for (bone, channel), value in frames[last].items():
        path, before = rig.pose.bones[bone].path_from_id(channel), last_before[bone, channel]
        for index, (factor, shift) in enumerate(_continuity_terms(channel, before, value)):
            curve = compat.animation_curve(rig, path, index, bone)
            values = {frame: channels[bone, channel][index] for frame, channels in frames.items()}
            if not over_strips:
                around = _frames_around(curve, first, last, scene)
                held = {
                    f: curve.evaluate(f) if curve.keyframe_points else before[index] for f in around
                }
                values |= {f: v if f < first else factor * v + shift for f, v in held.items()}
            replace_keys(curve, values, factor, shift)


def bake_whole(changes: Changes, rig: Object, name: str, frames: Mapping[int, Channels]) -> None:
    """Gives the rig a copy of its action, with `frames` for all rotations and locations."""
    check_can_bake(rig)
    copy_action(changes, rig, name)
    rig.animation_data.action.name = name
    for curves in compat.curve_lists(rig.animation_data.action):
        for curve in list(curves):
            if re.fullmatch(r'pose\.bones\[".*"\]\.(location|rotation_\w+)', curve.data_path):
                curves.remove(curve)
    for bone, channel in frames[min(frames)]:
        values = np.array([channels[bone, channel] for channels in frames.values()])
        kept = values if np.ptp(values, axis=0).max() > 1e-6 else values[:1]
        path = rig.pose.bones[bone].path_from_id(channel)
        for index, column in enumerate(kept.T):
            curve = compat.animation_curve(rig, path, index, bone)
            replace_keys(curve, dict(zip(frames, column, strict=False)))


def copy_action(changes: Changes, owner: Any, name: str) -> None:
    """Gives an object or its shape keys a copy of their action, or a new one if there is none."""
    animation = owner.animation_data_create()
    source, slot = animation.action, getattr(animation, "action_slot", None)
    action = source.copy() if source else bpy.data.actions.new(name)
    changes.on_failure(bpy.data.actions.remove, action)
    action.name, action.use_fake_user = f"{source.name} {name}" if source else name, False
    changes.set(animation, "action", action)
    if slot:
        animation.action_slot = action.slots[slot.identifier]
    if source and not source.users:
        # Blender does not save an action that has no user.
        changes.set(source, "use_fake_user", True)


@contextmanager
def keeping_the_frame(context: Context) -> Iterator[None]:
    frame, subframe = context.scene.frame_current, context.scene.frame_subframe
    try:
        yield
    finally:
        context.scene.frame_set(frame, subframe=subframe)


def frame_rate(scene: Scene) -> float:
    return float(scene.render.fps / scene.render.fps_base)


def _continuity_terms(
    channel: str, before: Sequence[float], after: Sequence[float]
) -> list[tuple[float, float]]:
    """Returns a factor and a shift for each component, which bring `before` near `after`.

    They leave the rotation the same: a quaternion may be negated, and an angle gain whole turns.
    """
    if channel == "rotation_quaternion":
        return [(math.copysign(1, Quaternion(before).dot(Quaternion(after))), 0)] * 4
    angles = {"rotation_euler": 3, "rotation_axis_angle": 1}.get(channel, 0)
    turns = [round((new - old) / math.tau) for old, new in zip(before, after, strict=True)]
    return [(1, math.tau * count * (index < angles)) for index, count in enumerate(turns)]


def _frames_around(curve: Any, first: int, last: int, scene: Scene) -> list[int]:
    """Returns the frames outside the range that need keys of their old values, to keep them."""
    times = [point.co.x for point in curve.keyframe_points]
    earlier, later = [t for t in times if t < first], [t for t in times if t > last]
    start = math.floor(max(earlier)) + 1 if earlier else first - (first > scene.frame_start)
    end = math.ceil(min(later)) - 1 if later else last + (last < scene.frame_end)
    return [*range(start, first), *range(last + 1, end + 1)]


def replace_keys(
    curve: Any, values: Mapping[Any, float], factor: float = 1, shift: float = 0
) -> None:
    """Replaces an F-curve's keys in the range of `values`, which is by frame, with linear keys.

    Later keys are multiplied by `factor` and moved by `shift`. The curve is unmuted and loses its
    modifiers, which would override the new keys.
    """
    curve.mute = False
    for modifier in list(curve.modifiers):
        curve.modifiers.remove(modifier)
    points, first, last = curve.keyframe_points, min(values), max(values)
    for index in reversed(range(len(points))):
        point = points[index]
        # Free handles keep the old keys' curves as they are when keys are added beside them.
        point.handle_left_type = point.handle_right_type = "FREE"
        if first <= point.co.x <= last:
            points.remove(point, fast=True)
        elif point.co.x > last:
            for position in (point.co, point.handle_left, point.handle_right):
                position.y = factor * position.y + shift
    kept = len(points)
    points.add(len(values))
    keys = np.column_stack([list(values), list(values.values())])
    for name in ("co", "handle_left", "handle_right"):
        positions = read.column(points, name, np.float32, 2)
        positions[kept:] = keys
        points.foreach_set(name, positions.ravel())
    interpolations = read.column(points, "interpolation", np.int32)
    interpolations[kept:] = _LINEAR
    points.foreach_set("interpolation", interpolations)
    curve.update()
