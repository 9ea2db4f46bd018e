"""Turns handles into an armature with bounded biharmonic weights."""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object, Scene
from mathutils import Matrix

import osteo
from osteo._base.arrays import Bools, Doubles
from osteo._deform.bounded_weights import bounding
from osteo._model.mesh import mirror_images

from ..common import actions, findings, keys, read, write
from ..common.handles import Handle
from ..common.operators import MAX_INFLUENCES, LongOperator, Task
from . import live, members, problem, stored
from .editing import needs_handles

_FLIP = np.diag([-1.0, 1, 1, 1])


@dataclass
class _Bone:
    name: str
    vertices: Bools
    head: Doubles
    length: float
    moves: Doubles  # Now, and then at each frame of the animation.


class OSTEO_OT_handles_to_bones(LongOperator):
    """Replace the handles with an armature that has a bone for each, which moves as it does.
    Its weights are bounded biharmonic, and export as an ordinary skin"""

    bl_idname = "osteo.handles_to_bones"
    bl_label = "Handles to Bones"

    max_influences: MAX_INFLUENCES

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return needs_handles(context) or (None if context.mode == "OBJECT" else "Go to Object Mode")

    def prepare(self, context: Context) -> Task[list[osteo.Weights]]:
        state = context.scene.osteo_deform
        stored.check_fresh(state)
        context.view_layer.update()
        task = problem.Problem.of(state)
        frames = _animated_frames(context.scene)
        if not (bones := _bones(state, task, _moves(context, frames))):
            raise osteo.InputError("no handle has a vertex")
        heads = [bone.head for bone in bones]
        skeleton = osteo.Skeleton(heads, [-1] * len(bones), names=[bone.name for bone in bones])
        held = {bone.name: bone.vertices for bone in bones}
        work = bounding(task.meshes, skeleton, held, self.max_influences or None)
        return Task(work, partial(self._apply, list(map(Handle.of, task.skins)), bones, frames))

    def _apply(
        self,
        handles: list[Handle],
        bones: list[_Bone],
        frames: range,
        context: Context,
        solved: list[osteo.Weights],
    ) -> None:
        skins = [handle.get() for handle in handles]
        warnings = [*solved[0].report.warnings, *_losses(context.scene.osteo_deform)]
        with write.Changes() as changes:
            rig = _add_armature(changes, context, skins[0], bones)
            if moving := [b for b in bones if frames and np.ptp(b.moves[1:], axis=0).max() > 1e-6]:
                _animate(changes, rig, moving, frames)
            names = dict(enumerate(bone.name for bone in bones))
            for skin, weights in zip(skins, solved, strict=True):
                changes.weights(skin, names, weights, np.ones(len(weights), bool))
                if skin.parent:
                    changes.deform(skin, rig)
                else:
                    changes.parent(skin, rig, read.parent_frame(skin, rig))
                skin.modifiers.move(skin.modifiers.find(skin.modifiers.active.name), _place(skin))
        members.release(context.scene.osteo_deform)
        findings.publish(self, context, [findings.Entry(w, Handle.of(rig), {}) for w in warnings])


def _place(skin: Object) -> int:
    """The handles worked on the mesh before its modifiers. Multiresolution must stay first."""
    return int(skin.modifiers[0].type == "MULTIRES")


def _animated_frames(scene: Scene) -> range:
    """The scene's, and as far as the empties' keys go. None if nothing could move them."""
    things = [handle.empty for handle in stored.handles(scene.osteo_deform)]
    for thing in things:
        if thing.parent and thing.parent not in things:
            things.append(thing.parent)
    if not any(thing.animation_data or thing.constraints for thing in things):
        return range(0)
    ends = [scene.frame_start, scene.frame_end]
    for handle in stored.handles(scene.osteo_deform):
        if action := getattr(handle.empty.animation_data, "action", None):
            ends.extend(action.frame_range)
    return range(math.floor(min(ends)), math.ceil(max(ends)) + 1)


def _moves(context: Context, frames: range) -> Doubles:
    """By handle, its move now and then at each frame."""
    state = context.scene.osteo_deform
    moves = [problem.matrices(state)]
    with live.paused, actions.keeping_the_frame(context) if frames else nullcontext():
        for frame in frames:
            context.scene.frame_set(frame)
            moves.append(problem.matrices(state))
    return np.stack(moves, axis=1)


def _bones(state: Any, task: problem.Problem, moves: Doubles) -> list[_Bone]:
    pairs = zip(stored.handles(state), task.holdings(), moves, strict=True)
    bones = [
        _Bone(h.empty.name, group, np.array(h.rest, float), 2 * h.empty.empty_display_size, move)
        for h, group, move in pairs
        if group.any()
    ]
    if not bones:
        return []
    taken, region = np.any([bone.vertices for bone in bones], axis=0), task.region
    if task.mirror:
        images = mirror_images(task.meshes, task.mirror)
        found = images >= 0
        region = None if region is None else region | (found & region[images])
        for bone in list(bones):
            image = found & bone.vertices[images] & ~taken
            if image.any():
                move, head = _FLIP @ bone.moves @ _FLIP, bone.head * (-1, 1, 1)
                bones.append(_Bone(f"{bone.name}.mirror", image, head, bone.length, move))
                taken = taken | image
    if region is not None and (fixed := ~region & ~taken).any():
        still = np.broadcast_to(np.eye(4), moves[0].shape)
        bones.append(_Bone("Fixed", fixed, task.rest[fixed].mean(axis=0), bones[0].length, still))

    used = {group.name for skin in task.skins for group in skin.vertex_groups}
    for bone in bones:
        bone.name = write.free_name(bone.name, used)
        used.add(bone.name)
    return bones


def _losses(state: Any) -> Iterator[osteo.Finding]:
    if any(m.type == "ARMATURE" for entry in state.meshes for m in entry.skin.modifiers):
        message = "another armature deforms the mesh too, and exporters write only one of the two"
        yield osteo.Finding(kind="other_armatures", message=message, severity="warning")


def _add_armature(
    changes: write.Changes, context: Context, first: Object, bones: list[_Bone]
) -> Object:
    data = bpy.data.armatures.new(f"{first.name} Handles")
    changes.on_failure(bpy.data.armatures.remove, data)
    rig = bpy.data.objects.new(data.name, data)
    context.scene.collection.objects.link(rig)
    rig.parent, rig.show_in_front = first.parent, True
    rig.matrix_world = first.matrix_world
    for thing in context.selected_objects:
        thing.select_set(False)
    rig.select_set(True)
    context.view_layer.objects.active = rig

    bpy.ops.object.mode_set(mode="EDIT")
    for bone in bones:
        made = data.edit_bones.new(bone.name)
        made.head, made.tail = bone.head, bone.head + (0, bone.length, 0)
    bpy.ops.object.mode_set(mode="OBJECT")
    for bone in bones:
        rig.pose.bones[bone.name].matrix_basis = _basis(rig, bone, 0)
    context.view_layer.update()
    return rig


def _basis(rig: Object, bone: _Bone, index: int) -> Matrix:
    rest = rig.data.bones[bone.name].matrix_local
    return rest.inverted() @ Matrix(bone.moves[index].tolist()) @ rest


def _animate(changes: write.Changes, rig: Object, moving: list[_Bone], frames: range) -> None:
    parts = ("location", "rotation_quaternion", "scale")
    near, keyed = keys.current(rig, [(bone.name, part) for bone in moving for part in parts]), {}
    for index, frame in enumerate(frames, 1):
        bases = {bone.name: _basis(rig, bone, index) for bone in moving}
        keyed[frame] = near = {
            (name, part): keys.channel_value(rig.pose.bones[name], part, bases[name], value)
            for (name, part), value in near.items()
        }
    actions.bake_whole(changes, rig, rig.name, keyed)
