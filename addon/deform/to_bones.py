"""Turns handles into an armature with bounded biharmonic weights."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object
from mathutils import Matrix

import osteo
from osteo._arrays import Bools, Doubles
from osteo._biharmonic_weights import bounding
from osteo._mesh import mirror_images

from ..frame import findings, read, write
from ..frame.handles import Handle
from ..frame.operators import MAX_INFLUENCES, LongOperator, Task
from . import members, problem, stored
from .editing import needs_handles

_FLIP = np.diag([-1.0, 1, 1, 1])


@dataclass
class _Bone:
    name: str
    vertices: Bools
    head: Doubles
    length: float
    move: Doubles


class OSTEO_OT_handles_to_bones(LongOperator):
    """Replace the handles with an armature that has a bone for each, posed as they are now.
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
        if not (bones := _bones(state, task)):
            raise osteo.InputError("no handle has a vertex")
        heads = [bone.head for bone in bones]
        skeleton = osteo.Skeleton(heads, [-1] * len(bones), names=[bone.name for bone in bones])
        held = {bone.name: bone.vertices for bone in bones}
        work = bounding(task.meshes, skeleton, held, self.max_influences or None)
        return Task(work, partial(self._apply, list(map(Handle.of, task.skins)), bones))

    def _apply(
        self,
        handles: list[Handle],
        bones: list[_Bone],
        context: Context,
        solved: list[osteo.Weights],
    ) -> None:
        skins = [handle.get() for handle in handles]
        warnings = [*solved[0].report.warnings, *_losses(context.scene.osteo_deform)]
        with write.Changes() as changes:
            rig = _add_armature(changes, context, skins[0], bones)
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


def _bones(state: Any, task: problem.Problem) -> list[_Bone]:
    pairs = zip(stored.handles(state), task.holdings(), problem.matrices(state), strict=True)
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
                move, head = _FLIP @ bone.move @ _FLIP, bone.head * (-1, 1, 1)
                bones.append(_Bone(f"{bone.name}.mirror", image, head, bone.length, move))
                taken = taken | image
    if region is not None and (fixed := ~region & ~taken).any():
        bones.append(
            _Bone("Fixed", fixed, task.rest[fixed].mean(axis=0), bones[0].length, np.eye(4))
        )

    used = {group.name for skin in task.skins for group in skin.vertex_groups}
    for bone in bones:
        bone.name = write.free_name(bone.name, used)
        used.add(bone.name)
    return bones


def _losses(state: Any) -> Iterator[osteo.Finding]:
    if any(m.type == "ARMATURE" for entry in state.meshes for m in entry.skin.modifiers):
        message = "another armature deforms the mesh too, and exporters write only one of the two"
        yield osteo.Finding(kind="other_armatures", message=message, severity="warning")
    if any(h.empty.animation_data and h.empty.animation_data.action for h in stored.handles(state)):
        message = "the empties' animation is not carried over to the bones; undo to keep it"
        yield osteo.Finding(kind="lost_animation", message=message, severity="warning")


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
        rest = data.bones[bone.name].matrix_local
        rig.pose.bones[bone.name].matrix_basis = rest.inverted() @ Matrix(bone.move.tolist()) @ rest
    context.view_layer.update()
    return rig
