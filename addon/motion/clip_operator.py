"""What the clip tools share: they read the active armature's action, and make a new one."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from bpy.types import Context, Object

import osteo

from ..common import actions, checks, findings
from ..common.operators import OsteoOperator
from ..common.posed_armature import PosedArmature
from . import baking


class ClipOperator(OsteoOperator):
    @classmethod
    def needs(cls, context: Context) -> str | None:
        if advice := checks.needs_rig(context):
            return advice
        animation = context.active_object.animation_data
        return None if animation and animation.action else "Give the armature an action"

    def checked_rig(self, context: Context) -> Object:
        rig = context.active_object
        checks.check_editable(rig)
        checks.check_has_bones(rig)
        actions.check_can_bake(rig)
        if rig.data.pose_position == "REST" or rig.hide_viewport:
            raise osteo.InputError(
                f'"{rig.name}" is in Rest Position or disabled, so it does not move'
            )
        context.view_layer.update()
        return rig

    def publish(self, context: Context, found: Iterable[osteo.Finding]) -> None:
        findings.publish(self, context, findings.entries_of(found, context.active_object, []))


def action_frames(rig: Object) -> range:
    first, last = map(round, rig.animation_data.action.frame_range)
    return range(first, last + 1)


def recorded_clip(
    context: Context,
    armature: PosedArmature,
    frames: Sequence[int],
    also: Callable[[int], object] = lambda _: None,
) -> osteo.Clip:
    """Returns what the bones do in the armature's own space, with the first frame at time 0."""
    poses = armature.skeleton.pose_from_matrices(baking.record(context, armature, frames, also)[0])
    times = np.arange(len(frames)) / actions.frame_rate(context.scene)
    name = armature.rig.animation_data.action.name
    return osteo.Clip.from_poses(armature.skeleton, times, poses, name=name)


def set_range(rig: Object, frames: Sequence[int]) -> None:
    """Makes the frames the range of the rig's new action, if its keys do not already."""
    action = rig.animation_data.action
    if action_frames(rig) != frames:
        action.use_frame_range = True
        action.frame_range = frames[0], frames[-1]
