"""Trim, Resample and Reduce. They edit the action's curves, so they work on any rig."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from bpy.props import FloatProperty
from bpy.types import Context, Event

import osteo
from osteo._host.arrays import Bools, Doubles
from osteo._host.clips import Curve, has_calibration, reduce_curves

from ..common import actions, compat
from ..common.posed_armature import PosedArmature
from ..common.write import Changes
from . import baking
from .clip_operator import ClipOperator, action_frames, recorded_clip, set_range

_TRANSFORM = re.compile(r'(pose\.bones\[".*"\])\.(location|scale|rotation_(?!mode)\w+)')
_CALIBRATION_FRAMES = 10  # Enough frames to tell a calibration pose from the motion after it.


class OSTEO_OT_trim_clip(ClipOperator, baking.ActionRange):
    """Keep a range of the action's frames, as a new action"""

    bl_idname = "osteo.trim_clip"
    bl_label = "Trim Clip"

    def invoke(self, context: Context, event: Event) -> set[str]:
        self.frames(context.active_object, context.scene)
        return set(context.window_manager.invoke_props_dialog(self))

    def run(self, context: Context) -> None:
        rig = self.checked_rig(context)
        own, asked = action_frames(rig), self.frames(rig, context.scene)
        frames, found = range(max(own.start, asked.start), min(own.stop, asked.stop)), []
        if len(frames) < 2:
            raise osteo.InputError(
                f"the range from frame {asked[0]} to {asked[-1]} is empty; "
                f"the action runs from {own[0]} to {own[-1]}"
            )
        if frames[0] == own[0]:
            opening = recorded_clip(context, PosedArmature(rig), own[:_CALIBRATION_FRAMES])
            if has_calibration(opening):
                frames, found = frames[1:], list(osteo.trim_clip(opening).report)
        with Changes() as changes:
            actions.copy_action(changes, rig, "Trimmed")
            for curve in _played_curves(rig):
                _rekey(curve, frames, [curve.evaluate(frame) for frame in frames])
            set_range(rig, frames)
        self.publish(context, found)


class OSTEO_OT_resample_clip(ClipOperator):
    """Key the action evenly at another rate and the same speed, as a new action"""

    bl_idname = "osteo.resample_clip"
    bl_label = "Resample Clip"

    fps: FloatProperty(name="Rate", description="Keys in a second", default=30, min=1, max=1000)

    def run(self, context: Context) -> None:
        rig, rate = self.checked_rig(context), actions.frame_rate(context.scene)
        first, last = rig.animation_data.action.frame_range
        span = osteo.Clip(shapes={"": osteo.Track([0, max(last - first, 1) / rate], [0, 1])})
        frames = (first + rate * osteo.resample_clip(span, fps=self.fps).times).tolist()
        with Changes() as changes:
            actions.copy_action(changes, rig, "Resampled")
            for curve in _played_curves(rig):
                _rekey(curve, frames, [curve.evaluate(frame) for frame in frames])
        self.publish(context, [])


class OSTEO_OT_reduce_clip(ClipOperator):
    """Drop the keys that the bones can do without, as a new action"""

    bl_idname = "osteo.reduce_clip"
    bl_label = "Reduce Clip"

    max_error: FloatProperty(
        name="Error",
        description="The furthest that a deforming bone may move, in the world",
        default=0.001,
        min=0,
        precision=4,
        subtype="DISTANCE",
    )

    def run(self, context: Context) -> None:
        rig = self.checked_rig(context)
        armature, frames = PosedArmature(rig), action_frames(rig)
        names = {bone.path_from_id(): bone.name for bone in armature.bones}
        wanted = baking.record(context, armature, frames)[0]
        scale = max(map(abs, rig.matrix_world.to_scale())) or 1
        with Changes() as changes:
            actions.copy_action(changes, rig, "Reduced")
            targets, curves = [], []
            for one in _played_curves(rig):
                if (path := _TRANSFORM.fullmatch(one.data_path)) and path[1] in names:
                    kinds = path[2] == "location", path[2] == "rotation_quaternion"
                    values = np.array([one.evaluate(frame) for frame in frames])
                    targets.append(one)
                    curves.append(Curve(names[path[1]], *kinds, values))
            before = sum(len(one.keyframe_points) for one in targets)

            def write(masks: list[Bools]) -> None:
                for one, curve, kept in zip(targets, curves, masks, strict=True):
                    _rekey(one, np.array(frames)[kept].tolist(), curve.values[kept].tolist())
                rig.animation_data.action.update_tag()

            def play(masks: list[Bools]) -> Doubles:
                write(masks)
                return baking.record(context, armature, frames)[0]

            masks, error = reduce_curves(
                armature.skeleton, curves, wanted, play, self.max_error / scale
            )
            if (after := sum(int(kept.sum()) for kept in masks)) >= before:
                raise osteo.InputError(
                    f"the action's {before:,} keys are already as few as this error allows"
                )
            write(masks)
        message = f"{after:,} of {before:,} keys are kept, with an error of {error * scale:.3g}"
        found = osteo.Finding(kind="reduced_keys", message=message, value=error * scale)
        self.publish(context, [found])


def _played_curves(rig: Any) -> list[Any]:
    return [curve for curve in compat.own_curves(rig) if not curve.mute and not curve.is_empty]


def _rekey(curve: Any, frames: Sequence[float], values: Sequence[float]) -> None:
    """Replaces all of a curve's keys with linear ones, or with steps if it had only steps."""
    points = curve.keyframe_points
    has_steps = len(points) > 1 and all(point.interpolation == "CONSTANT" for point in points)
    keys = dict(zip(frames, values, strict=True))
    if min(values) == max(values):
        keys = {frames[0]: values[0], frames[-1]: values[0]}
    points.clear()
    actions.replace_keys(curve, keys)
    for point in points if has_steps else ():
        point.interpolation = "CONSTANT"
