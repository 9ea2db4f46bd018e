"""An armature's motion as arrays, and the channels that it is baked into."""

from collections.abc import Collection, Sequence

import numpy as np
from bpy.types import Context, PoseBone

from osteo._base.arrays import Doubles

from ..common import actions
from ..common.puppet import Puppet


def record(context: Context, puppet: Puppet, frames: Sequence[int]) -> tuple[Doubles, Doubles]:
    """At each frame, its bones' matrices with constraints and all; and the object's."""
    bones, places = [], []
    with actions.keeping_the_frame(context):
        for frame in frames:
            context.scene.frame_set(frame)
            bones.append(puppet.matrices())
            places.append(np.array(puppet.rig.matrix_world, float))
    return np.array(bones), np.array(places)


def channels_of(puppet: Puppet, bones: Collection[PoseBone]) -> list[tuple[str, str]]:
    """Their rotations, and locations where they can have any."""
    own = [bone for bone in puppet.bones if bone in bones]
    free = [(bone.name, "location") for bone in own if not bone.bone.use_connect]
    return puppet.rotations(bone.name for bone in own) + free
