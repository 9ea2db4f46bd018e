"""An armature's motion as a clip, and poses as a new action."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Context

import osteo
from osteo._arrays import Doubles

from ..frame import actions, keys
from ..frame.puppet import Puppet
from ..frame.write import Changes


def record(context: Context, puppet: Puppet, frames: Sequence[int]) -> tuple[Doubles, Doubles]:
    """At each frame, its bones' matrices with constraints and all; and the object's."""
    bones, places = [], []
    with actions.keeping_the_frame(context):
        for frame in frames:
            context.scene.frame_set(frame)
            bones.append(puppet.matrices())
            places.append(np.array(puppet.rig.matrix_world, float))
    return np.array(bones), np.array(places)


def write(
    changes: Changes,
    puppet: Puppet,
    name: str,
    frames: Sequence[int],
    poses: osteo.Pose,
    joints: Sequence[int],
) -> None:
    """Keys those joints and the ones above them, with locations where they can have any."""
    bones = {
        b for joint in joints for b in (puppet.bones[joint], *puppet.bones[joint].parent_recursive)
    }
    names = [bone.name for bone in puppet.bones if bone in bones]
    free = [name for name in names if not puppet.rig.data.bones[name].use_connect]
    written = [*puppet.rotations(names), *((name, "location") for name in free)]
    rows = [keys.current(puppet.rig, written)]
    for index in range(len(frames)):
        rows.append(puppet.channels(poses[index], written, rows[-1]))
    actions.start_action(changes, puppet.rig, name)
    for bone, channel in written:
        values = np.array([row[bone, channel] for row in rows[1:]])
        kept = slice(None) if np.ptp(values, axis=0).max() > 1e-6 else slice(1)
        path = puppet.rig.pose.bones[bone].path_from_id(channel)
        actions.set_keys(puppet.rig, path, bone, np.array(frames)[kept], values[kept])
