"""Turns handles into an armature with bounded biharmonic weights."""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object, Scene
from mathutils import Matrix

import osteo
from osteo._host.arrays import Doubles
from osteo._host.handles import HandleBone, bone_weights_work, complete_bones

from ..common import actions, findings, keys, read, write
from ..common.object_refs import ObjectRef
from ..common.operators import MAX_INFLUENCES, LongOperator, Task
from . import live, members, stored
from .editing import needs_handles
from .problem import Problem, handle_moves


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
        problem = Problem.of(state)
        frames = _animated_frames(context.scene)
        if not (bones := _bones(state, problem, _moves(context, frames))):
            raise osteo.InputError("no handle has a vertex")
        work = bone_weights_work(problem.meshes, bones, self.max_influences or None)
        return Task(
            work, partial(self._apply, list(map(ObjectRef.of, problem.skins)), bones, frames)
        )

    def _apply(
        self,
        refs: list[ObjectRef],
        bones: list[HandleBone],
        frames: range,
        context: Context,
        solved: list[osteo.Weights],
    ) -> None:
        skins = [ref.get() for ref in refs]
        warnings = [*solved[0].report.warnings, *_export_warnings(context.scene.osteo_deform)]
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
                skin.modifiers.move(
                    skin.modifiers.find(skin.modifiers.active.name), _modifier_index(skin)
                )
        members.release(context.scene.osteo_deform)
        findings.publish(
            self, context, [findings.Entry(w, ObjectRef.of(rig), {}) for w in warnings]
        )


def _modifier_index(skin: Object) -> int:
    """Returns the new modifier's index: first, as the handles were, but after Multiresolution."""
    return int(skin.modifiers[0].type == "MULTIRES")


def _animated_frames(scene: Scene) -> range:
    """Returns the scene's frames, extended to the empties' keys; empty if nothing is animated."""
    objects = [handle.empty for handle in stored.handles(scene.osteo_deform)]
    for obj in objects:
        if obj.parent and obj.parent not in objects:
            objects.append(obj.parent)
    if not any(obj.animation_data or obj.constraints for obj in objects):
        return range(0)
    ends = [scene.frame_start, scene.frame_end]
    for handle in stored.handles(scene.osteo_deform):
        if action := getattr(handle.empty.animation_data, "action", None):
            ends.extend(action.frame_range)
    return range(math.floor(min(ends)), math.ceil(max(ends)) + 1)


def _moves(context: Context, frames: range) -> Doubles:
    """Returns (handles, 1 + frames, 4, 4): each handle's move now, and then at each frame."""
    state = context.scene.osteo_deform
    moves = [handle_moves(state)]
    with live.paused, actions.keeping_the_frame(context) if frames else nullcontext():
        for frame in frames:
            context.scene.frame_set(frame)
            moves.append(handle_moves(state))
    return np.stack(moves, axis=1)


def _bones(state: Any, problem: Problem, moves: Doubles) -> list[HandleBone]:
    pairs = zip(stored.handles(state), problem.disjoint_groups(), moves, strict=True)
    bones = [
        HandleBone(
            h.empty.name, group, np.array(h.rest, float), 2 * h.empty.empty_display_size, move
        )
        for h, group, move in pairs
        if group.any()
    ]
    if not bones:
        return []
    used, named = {group.name for skin in problem.skins for group in skin.vertex_groups}, []
    for bone in complete_bones(bones, problem.meshes, problem.region, problem.mirror):
        named.append(replace(bone, name=write.free_name(bone.name, used)))
        used.add(named[-1].name)
    return named


def _export_warnings(state: Any) -> Iterator[osteo.Finding]:
    if any(m.type == "ARMATURE" for entry in state.meshes for m in entry.skin.modifiers):
        message = "another armature deforms the mesh too, and exporters write only one of the two"
        yield osteo.Finding(kind="other_armatures", message=message, severity="warning")


def _add_armature(
    changes: write.Changes, context: Context, first: Object, bones: list[HandleBone]
) -> Object:
    data = bpy.data.armatures.new(f"{first.name} Handles")
    changes.on_failure(bpy.data.armatures.remove, data)
    rig = bpy.data.objects.new(data.name, data)
    context.scene.collection.objects.link(rig)
    rig.parent, rig.show_in_front = first.parent, True
    rig.matrix_world = first.matrix_world
    for obj in context.selected_objects:
        obj.select_set(False)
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


def _basis(rig: Object, bone: HandleBone, index: int) -> Matrix:
    rest = rig.data.bones[bone.name].matrix_local
    return rest.inverted() @ Matrix(bone.moves[index].tolist()) @ rest


def _animate(changes: write.Changes, rig: Object, moving: list[HandleBone], frames: range) -> None:
    parts = ("location", "rotation_quaternion", "scale")
    near, keyed = keys.current(rig, [(bone.name, part) for bone in moving for part in parts]), {}
    for index, frame in enumerate(frames, 1):
        bases = {bone.name: _basis(rig, bone, index) for bone in moving}
        keyed[frame] = near = {
            (name, part): keys.channel_value(rig.pose.bones[name], part, bases[name], value)
            for (name, part), value in near.items()
        }
    actions.bake_whole(changes, rig, rig.name, keyed)
