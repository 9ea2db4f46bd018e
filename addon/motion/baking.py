"""An armature's motion as arrays, and the channels that it is baked into."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
from bpy.types import Context, PoseBone

from osteo._host.arrays import Doubles

from ..common import actions
from ..common.posed_armature import PosedArmature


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
