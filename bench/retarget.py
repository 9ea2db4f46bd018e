"""Retargeting, beside a bake of Copy Rotation constraints, and its memory for a long take."""

from collections.abc import Iterator
from functools import partial

import bpy
import numpy as np
from bpy.types import Object

import osteo
from bench import footprint, scene
from bench.isolation import in_new_process
from bench.takes import skeleton_of, swaying
from bench.timing import median_seconds, row

_SHORT_CLIP, _FRAMES, _LONG_TAKE = 200, 10_000, 100_000


def rows() -> Iterator[str]:
    clip, target = swaying(_FRAMES), skeleton_of(stretched=True)
    theirs = median_seconds(_bake, 3, partial(_constrain, clip))
    for job, lock_feet in (("Rotations alone", False), ("With feet and hands locked", True)):
        ours = median_seconds(partial(osteo.retarget, clip, target, lock_feet=lock_feet), 7)
        rates = f"{_FRAMES / ours:,.0f} frames/s | Blender: {_FRAMES / theirs:,.0f} frames/s"
        yield f"| {job}, {len(target)} joints | {rates} | {theirs / ours:.3g} |"
    short = median_seconds(partial(osteo.retarget, swaying(_SHORT_CLIP), target), 7)
    yield row(
        f"A clip of {_SHORT_CLIP} frames", short, theirs * _SHORT_CLIP / _FRAMES, "At that rate"
    )
    peak = in_new_process(footprint.of_long_take, _LONG_TAKE)
    yield f"| Peak memory for {_LONG_TAKE:,} frames, with both clips | {peak:.0f} MB | | |"


def _constrain(clip: osteo.Clip) -> None:
    """Builds a scene in which the active armature copies the rotations of an animated one."""
    assert clip.skeleton is not None
    _, source = scene.build(osteo.Mesh([], []), clip.skeleton)
    _animate(source, clip)
    follower = bpy.data.objects.new("Target", source.data.copy())
    bpy.context.collection.objects.link(follower)
    bpy.context.view_layer.update()
    for bone in follower.pose.bones:
        constraint = bone.constraints.new("COPY_ROTATION")
        constraint.target, constraint.subtarget = source, bone.name
    bpy.ops.object.select_all(action="DESELECT")
    follower.select_set(True)
    bpy.context.view_layer.objects.active = follower


def _animate(rig: Object, clip: osteo.Clip) -> None:
    assert clip.skeleton is not None
    action = rig.animation_data_create().action = bpy.data.actions.new("Take")
    for joint, track in clip.rotations.items():
        path = rig.pose.bones[clip.skeleton.names[joint]].path_from_id("rotation_quaternion")
        for index, values in enumerate(track.values.T):
            keys = action.fcurve_ensure_for_datablock(rig, path, index=index).keyframe_points
            keys.add(len(values))
            keys.foreach_set(
                "co", np.column_stack([range(len(values)), values]).astype("f4").ravel()
            )


def _bake() -> None:
    bpy.ops.nla.bake(
        frame_start=0,
        frame_end=_FRAMES - 1,
        only_selected=False,
        visual_keying=True,
        bake_types={"POSE"},
        channel_types={"ROTATION"},
    )
