"""An armature's motion as arrays, and the channels that it is baked into."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
from bpy.props import IntProperty
from bpy.types import Context, Object, PoseBone, Scene

import osteo
from osteo._host.arrays import Doubles

from ..common import actions
from ..common.posed_armature import PosedArmature


class ActionRange:
    """An operator's range of frames, by default that of an armature's action."""

    frame_start: IntProperty(
        name="Start", description="The first frame. By default the action's", options={"SKIP_SAVE"}
    )
    frame_end: IntProperty(
        name="End", description="The last frame. By default the action's", options={"SKIP_SAVE"}
    )

    def frames(self: Any, rig: Object, scene: Scene) -> range:
        action = rig.animation_data and rig.animation_data.action
        ends = action.frame_range if action else (scene.frame_start, scene.frame_end)
        for name, frame in zip(("frame_start", "frame_end"), ends, strict=True):
            if not self.properties.is_property_set(name):
                setattr(self, name, round(frame))
        if self.frame_end < self.frame_start:
            raise osteo.InputError(
                f"the range from frame {self.frame_start} to {self.frame_end} is empty"
            )
        return range(self.frame_start, self.frame_end + 1)


def record(
    context: Context,
    armature: PosedArmature,
    frames: Sequence[int],
    also: Callable[[int], object] = lambda _: None,
) -> tuple[Doubles, Doubles]:
    """Returns, by frame, the bones' matrices with their constraints, and the rig's world matrix.

    `also` is called at each frame, to read more of the scene.
    """
    bones, world_matrices = [], []
    with actions.keeping_the_frame(context):
        for frame in frames:
            context.scene.frame_set(frame)
            also(frame)
            bones.append(armature.matrices())
            world_matrices.append(np.array(armature.rig.matrix_world, float))
    return np.array(bones), np.array(world_matrices)


def channels_of(armature: PosedArmature, bones: Collection[PoseBone]) -> list[tuple[str, str]]:
    """Returns the bones' rotation channels, and the location channels of unconnected bones."""
    own = [bone for bone in armature.bones if bone in bones]
    free = [(bone.name, "location") for bone in own if not bone.bone.use_connect]
    return armature.rotations(bone.name for bone in own) + free
