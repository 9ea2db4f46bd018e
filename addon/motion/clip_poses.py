"""Loop, Mirror and root motion. They edit the body's poses, and bake those into a new action."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from bpy.props import BoolProperty, FloatProperty
from bpy.types import Context

import osteo
from osteo._host.arrays import Doubles
from osteo._host.clips import scaled_joints, start_of
from osteo._host.motion import travelling_joints

from ..common import actions, axes, compat, keys
from ..common.control_rig import ControlRig, open_armature
from ..common.operators import sentence
from ..common.posed_armature import PosedArmature
from ..common.write import Changes
from . import baking
from .clip_operator import ClipOperator, action_frames, recorded_clip, set_range

_TURNING: Any = BoolProperty(name="Turning", description="Take the body's turning too")


class _PoseOperator(ClipOperator):
    suffix: ClassVar[str]  # It is added to the name of the action.

    def edit(self, armature: PosedArmature, clip: osteo.Clip, up: Doubles) -> osteo.Clip:
        raise NotImplementedError

    def run(self, context: Context) -> None:
        with open_armature(self.checked_rig(context)) as armature:
            self._bake(context, armature)

    def _bake(self, context: Context, armature: PosedArmature) -> None:
        rig, fps = armature.rig, actions.frame_rate(context.scene)
        frames = action_frames(rig)
        snapshots: list[keys.Channels] = []
        clip = recorded_clip(
            context, armature, frames, lambda frame: snapshots.append(armature.snapshot(frame, []))
        )
        up = axes.nearest_local(np.array(rig.matrix_world, float), "POSITIVE_Z")
        result = self.edit(armature, clip, np.asarray(up))
        # A loop stays on its own frames, in step with whatever else is animated.
        frames = frames[round(start_of(result) * fps) :][: round(result.duration * fps) + 1]
        poses = result.sample(np.linspace(0, result.duration, len(frames)))
        written = _written(armature, [clip, result])
        if isinstance(armature, ControlRig):
            armature.rest_at(frames)
        else:
            for name in _connected_travellers(armature, poses):
                armature.lift_move(name, poses)
        keyed = armature.by_frame(frames, poses, written, snapshots[0] | keys.current(rig, written))
        with Changes() as changes:
            name = f"{rig.animation_data.action.name} {self.suffix}"
            actions.bake_whole(changes, rig, name, keyed)
            set_range(rig, frames)
        with actions.keeping_the_frame(context):
            mismatch = armature.first_mismatch(context, frames, poses, written, step=True)
        self.publish(context, map(armature.in_bones, result.report))
        if mismatch:
            self.report({"WARNING"}, sentence(mismatch))


class OSTEO_OT_loop_clip(_PoseOperator):
    """Find a loop in the action and close it with the feet planted, as a new action"""

    bl_idname = "osteo.loop_clip"
    bl_label = "Loop Clip"
    suffix = "Loop"

    min_duration: FloatProperty(
        name="Min", description="The shortest loop, in seconds", default=0.5, min=0
    )
    max_duration: FloatProperty(
        name="Max", description="The longest loop, in seconds", default=10, min=0.01
    )

    def edit(self, armature: PosedArmature, clip: osteo.Clip, up: Doubles) -> osteo.Clip:
        least, most = self.min_duration, self.max_duration
        return osteo.loop_clip(clip, min_duration=least, max_duration=most, up=up)


class OSTEO_OT_mirror_clip(_PoseOperator):
    """Swap the action's left and right, whatever the bones' rolls, as a new action"""

    bl_idname = "osteo.mirror_clip"
    bl_label = "Mirror Clip"
    suffix = "Mirrored"

    def edit(self, armature: PosedArmature, clip: osteo.Clip, up: Doubles) -> osteo.Clip:
        return osteo.mirror_clip(clip)


class OSTEO_OT_extract_root_motion(_PoseOperator):
    """Move the body's travel from its hips to its root bone, as a new action"""

    bl_idname = "osteo.extract_root_motion"
    bl_label = "Extract Root Motion"
    suffix = "Root Motion"

    turning: _TURNING

    def edit(self, armature: PosedArmature, clip: osteo.Clip, up: Doubles) -> osteo.Clip:
        if isinstance(armature, ControlRig):
            raise osteo.InputError(
                f'"{armature.rig.name}" is a control rig, whose root cannot be given the motion; '
                "retarget it onto a plain armature first"
            )
        result = osteo.extract_root_motion(clip, turning=self.turning, up=up)
        if names := _connected_travellers(armature, result.sample(result.times)):
            raise osteo.InputError(f'bone "{names[0]}" must move; turn off its Connected')
        return result


class OSTEO_OT_remove_root_motion(_PoseOperator):
    """Take the body's travel away, so that it plays in place, as a new action"""

    bl_idname = "osteo.remove_root_motion"
    bl_label = "Remove Root Motion"
    suffix = "In Place"

    turning: _TURNING

    def edit(self, armature: PosedArmature, clip: osteo.Clip, up: Doubles) -> osteo.Clip:
        curves = compat.own_curves(armature.rig)
        moves = (
            [key.co.y for key in c.keyframe_points] for c in curves if c.data_path == "location"
        )
        if any(len(set(values)) > 1 for values in moves):
            self.report(
                {"WARNING"}, f'The object "{armature.rig.name}" still travels by its own keys'
            )
        return osteo.remove_root_motion(clip, turning=self.turning, up=up)


def _connected_travellers(armature: PosedArmature, poses: osteo.Pose) -> list[str]:
    bones, names = armature.rig.data.bones, travelling_joints(armature.skeleton, poses)
    return [name for name in names if bones[name].use_connect and name not in armature.driven]


def _written(armature: PosedArmature, clips: Sequence[osteo.Clip]) -> list[tuple[str, str]]:
    """Returns the channels of all the bones that can be set, with scales where a clip has any."""
    bones = {bone for bone in armature.bones if bone.name not in armature.driven}
    scaled = (armature.bones[joint] for clip in clips for joint in scaled_joints(clip))
    scales = sorted({(bone.name, "scale") for bone in scaled if bone in bones})
    return baking.channels_of(armature, bones) + scales * (not isinstance(armature, ControlRig))
