"""The Auto Rig operator."""

from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty
from bpy.types import Context, Object

import osteo
from osteo._host.arrays import Doubles
from osteo._host.placement import guess_body

from ..common import axes, findings, read
from ..common.object_refs import ObjectRef
from ..common.operators import MAX_INFLUENCES, LongOperator, Task
from ..common.write import Changes
from ..weights import mirror, selection, stored_options
from ..weights.binding import Binding
from . import armatures, rigify

# These options are stored with the armature, and hold when it is placed again.
_REMEMBERED = ("body", "up", "forward", "preset", "twist_joints", "rigify")
_DIRECTIONS = [("AUTOMATIC", "Guess", "Find it from the shape"), *axes.ITEMS]


def _control_rig(rig: Object) -> Object:
    """Returns the rig that Rigify generated from this one, or else the rig itself."""
    return getattr(rig.data, "rigify_target_rig", None) or rig


def placed_rig(context: Context) -> Object | None:
    """Returns the armature that Auto Rig placed, if it or its meshes are selected."""
    chosen = {*context.selected_objects, *filter(None, [context.edit_object])}
    chosen |= {rig for obj in chosen if obj.type == "MESH" for rig in selection.rigs_of(obj)}
    rigs = (obj for obj in context.view_layer.objects if obj and obj.type == "ARMATURE")
    placed = (rig for rig in rigs if armatures.KEY in rig.data)
    return next((rig for rig in placed if chosen & {rig, _control_rig(rig)}), None)


def _skins(context: Context, placed: Object | None) -> list[Object]:
    """Returns the selected meshes, and all those that the placed armature deforms."""
    rig = placed and _control_rig(placed)
    meshes = (obj for obj in context.view_layer.objects if obj and obj.type == "MESH")
    return [obj for obj in meshes if obj.select_get() or rig in selection.rigs_of(obj)]


class OSTEO_OT_auto_rig(LongOperator):
    """Place a skeleton in the selected meshes and bind them. On a skeleton that was placed before,
    keep the joints that you moved, and place the rest again"""

    bl_idname = "osteo.auto_rig"
    bl_label = "Auto Rig"

    body: EnumProperty(
        name="Body",
        items=[
            ("AUTOMATIC", "Guess", "Find the kind of body from the shape"),
            ("HUMANOID", "Humanoid", "Two arms and two legs"),
            ("QUADRUPED", "Quadruped", "Four legs"),
            ("ANY", "Any", "A tree of bones along the middle of the shape"),
        ],
        options={"SKIP_SAVE"},
    )
    up: EnumProperty(name="Up", items=_DIRECTIONS, default="POSITIVE_Z", options={"SKIP_SAVE"})
    forward: EnumProperty(name="Forward", items=_DIRECTIONS, options={"SKIP_SAVE"})
    preset: EnumProperty(
        name="Names",
        description="Whose names the bones have",
        items=[(name.upper(), name, "") for name in ("VRM", "Mixamo", "Unreal", "Unity")],
        options={"SKIP_SAVE"},
    )
    twist_joints: BoolProperty(
        name="Twist Bones",
        description="Add a twist bone to each long bone of the limbs",
        options={"SKIP_SAVE"},
    )
    rigify: BoolProperty(
        name="Rigify",
        description="Fit Rigify's metarig, generate the control rig, and bind to that",
        options={"SKIP_SAVE"},
    )
    max_influences: MAX_INFLUENCES

    @classmethod
    def needs(cls, context: Context) -> str | None:
        placed = placed_rig(context)
        if context.mode not in ("OBJECT", *(("EDIT_ARMATURE", "POSE") if placed else ())):
            return "Switch to Object Mode"
        return None if _skins(context, placed) else "Select the character's meshes"

    def draw(self, context: Context) -> None:
        layout = self.layout
        layout.use_property_split = True
        for name in ("body", "up", "forward", "rigify"):
            layout.prop(self, name)
        own = layout.column()
        own.active = not self.rigify
        own.prop(self, "preset")
        own.prop(self, "twist_joints")
        layout.prop(self, "max_influences")

    def prepare(self, context: Context) -> Task[list[osteo.Weights]]:
        placed = placed_rig(context)
        skins = _skins(context, placed)
        for skin in skins:
            read.check_local(skin)
        if placed:
            self._recall(placed)
        with Changes() as changes:
            _keep_selection(changes, context)
            context.view_layer.update()
            rig, skeleton, markers = self._place(changes, context, skins, placed)
            dropped = armatures.write_bones(changes, context, rig, skeleton, is_fitted=self.rigify)
            armatures.remember(changes, rig, {n: getattr(self, n) for n in _REMEMBERED}, markers)
            bound = rigify.generate(changes, context, rig) if self.rigify else rig
            notes = findings.entries_of(_about_bones(skeleton, rig), rig, [])
            options = stored_options.Options(ignore_tails=False)
            binding = Binding(self, self.max_influences, options, earlier_findings=notes)
            task = binding.task(context, selection.Selection(bound, skins, parenting=True))
            for obj in context.view_layer.objects:
                obj.select_set(obj == bound)
            context.view_layer.objects.active = bound
        ref = ObjectRef.of(rig)

        def apply(context: Context, weights: list[osteo.Weights]) -> None:
            task.apply(context, weights)
            armatures.remove_bones(context, ref.get(), dropped)

        return Task(task.work, apply, changes.undo)

    def _recall(self, placed: Object) -> None:
        stored = armatures.stored_options(placed)
        for name in _REMEMBERED:
            if name in ("rigify", "preset") or not self.properties.is_property_set(name):
                setattr(self, name, type(getattr(self, name))(stored[name]))

    def _place(
        self, changes: Changes, context: Context, skins: list[Object], rig: Object | None
    ) -> tuple[Object, osteo.Skeleton, dict[str, Doubles]]:
        """Returns the armature, the skeleton that it is to have, and the markers for that."""
        meshes = [half.mesh for skin in skins for half in mirror.halves(skin, rig)]
        markers = armatures.markers_of(rig) if rig else {}
        body = "auto" if self.body == "AUTOMATIC" else self.body.lower()
        shared: dict[str, Any] = {"markers": markers}
        for name in ("up", "forward"):
            shared[name] = (
                None if getattr(self, name) == "AUTOMATIC" else axes.direction(getattr(self, name))
            )
        if self.rigify:
            if rig is None:
                body = guess_body(meshes) if body == "auto" else body
                rig = rigify.add_metarig(changes, context, body)
            elif _control_rig(rig) != rig:
                changes.on_failure(rigify.generate, Changes(), context, rig)
            names = armatures.current_names(rig)
            shared["markers"] = markers = {names[name]: point for name, point in markers.items()}
            skeleton = osteo.fit_skeleton(meshes, armatures.with_rolls(rig), **shared)
        else:
            own = {"body": body, "preset": self.preset.lower(), "twist_joints": self.twist_joints}
            skeleton = osteo.place_skeleton(meshes, **own, **shared)
            rig = rig or armatures.add_armature(
                changes,
                context,
                context.active_object if context.active_object in skins else skins[0],
            )
        return rig, skeleton, markers


def _about_bones(skeleton: osteo.Skeleton, rig: Object) -> list[osteo.Finding]:
    """Returns the skeleton's findings, with joints numbered as the armature's bones are."""
    names = armatures.current_names(rig)
    bones = np.array([rig.data.bones.find(names[name]) for name in skeleton.names], np.int32)
    return [replace(finding, joints=bones[finding.joints]) for finding in skeleton.report]


def _keep_selection(changes: Changes, context: Context) -> None:
    """Goes to Object Mode. An undo of the changes restores the mode and the selection."""
    layer, selected = context.view_layer, list(context.selected_objects)
    active = layer.objects.active
    mode = active.mode if active else "OBJECT"

    def restore() -> None:
        layer.update()
        for obj in layer.objects:
            obj.select_set(obj in selected)
        layer.objects.active = active
        if mode != "OBJECT":
            bpy.ops.object.mode_set(mode=mode)

    if mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    changes.on_failure(restore)
