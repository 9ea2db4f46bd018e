"""Retarget, and the match of bones that it uses.

Format 1. `Object.osteo_match`, on the target, has the source and a list of parts with their bones.
"""

from typing import Any

import numpy as np
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Context, Object, PropertyGroup, UIList

import osteo
from osteo._host.motion import REQUIRED_PARTS, find_parts, rotated_joints, travelling_joints

from ..common import actions, axes, checks, findings, keys, read
from ..common.control_rig import ControlRig, open_armature
from ..common.operators import OsteoOperator, sentence
from ..common.posed_armature import PosedArmature
from ..common.settings import OVERRIDABLE
from ..common.write import Changes
from . import baking

VERSION = 1


class OSTEO_PG_matched_part(PropertyGroup):
    source: StringProperty(name="Source", override=OVERRIDABLE)
    target: StringProperty(name="Target", override=OVERRIDABLE)


class OSTEO_PG_match(PropertyGroup):
    version: IntProperty(override=OVERRIDABLE)
    source: PointerProperty(
        name="Source", type=Object, poll=lambda _, obj: obj.type == "ARMATURE", override=OVERRIDABLE
    )
    parts: CollectionProperty(type=OSTEO_PG_matched_part, override=OVERRIDABLE | {"USE_INSERTION"})
    active: IntProperty(name="Part", override=OVERRIDABLE)


class OSTEO_UL_match(UIList):
    def draw_item(
        self, context: Context, layout: Any, match: Any, part: Any, icon: int, owner: Any, name: str
    ) -> None:
        layout.alert = part.name in REQUIRED_PARTS and not (part.source and part.target)
        layout.label(text=part.source or f"No {part.name}", translate=False)
        layout.label(text=part.target or f"No {part.name}", translate=False)


def _source(context: Context) -> Object | None:
    target = context.active_object
    others = [obj for obj in context.selected_objects if obj.type == "ARMATURE" and obj != target]
    source = others[0] if len(others) == 1 else target.osteo_match.source
    return None if source == target else source


def _check(target: Object) -> None:
    checks.check_editable(target)
    checks.check_format(target.osteo_match.version, VERSION, f'the match of "{target.name}"')


def _skeleton(armature: PosedArmature) -> osteo.Skeleton:
    return armature.skeleton if isinstance(armature, ControlRig) else read.skeleton(armature.rig)


def _joint(armature: PosedArmature, bone: str) -> str:
    """A control in the list of matched bones stands for the deforming bone that it poses."""
    return armature.joint_of(bone) if bone in armature.rig.data.bones else bone


def _fill(armature: PosedArmature, source: Object) -> None:
    """Fills the target's list of matched bones, with blanks for missing required parts."""
    target, found = (
        armature.rig,
        [find_parts(read.skeleton(source)), find_parts(_skeleton(armature))],
    )
    match = target.osteo_match
    match.version, match.source = VERSION, source
    # An override cannot delete the parts that its library has, so they are written over.
    if not target.override_library:
        match.parts.clear()
    for name in dict.fromkeys([*match.parts.keys(), *REQUIRED_PARTS, *found[1], *found[0]]):
        part = match.parts.get(name) or match.parts.add()
        part.name, part.source, part.target = name, *(own.get(name, "") for own in found)


class _RetargetOperator(OsteoOperator):
    @classmethod
    def needs(cls, context: Context) -> str | None:
        fits = not checks.needs_rig(context) and _source(context)
        return None if fits else "Select the armature that moves, and then the one to move"


class OSTEO_OT_match_bones(_RetargetOperator):
    """Fill the list of matched bones afresh, from their names and the skeletons' shapes"""

    bl_idname = "osteo.match_bones"
    bl_label = "Match Bones"

    def run(self, context: Context) -> None:
        _check(context.active_object)
        with open_armature(context.active_object) as target:
            _fill(target, _source(context))


class OSTEO_OT_retarget(_RetargetOperator, baking.ActionRange):
    """Give the active armature the motion of the other, as a new action"""

    bl_idname = "osteo.retarget"
    bl_label = "Retarget"

    lock_feet: BoolProperty(name="Lock Feet", description="Hold planted feet still", default=True)
    lock_hands: BoolProperty(
        name="Lock Hands",
        description="With the feet locked, let hands meet each other and the floor as the source's",
        default=True,
    )
    keep_arms_out: BoolProperty(
        name="Keep Arms Out", description="Push the arms out of a stout trunk"
    )
    up: EnumProperty(
        name="Up",
        description="Which way is up in the motion",
        items=[("AUTOMATIC", "Automatic", "As the source stands"), *axes.ITEMS],
    )

    def run(self, context: Context) -> None:
        _check(context.active_object)
        context.view_layer.update()
        with open_armature(context.active_object) as target:
            self._retarget(context, target)

    def _retarget(self, context: Context, target: PosedArmature) -> None:
        rig, source, scene = target.rig, _source(context), context.scene
        assert source is not None
        stored, source_armature = rig.osteo_match, PosedArmature(source)
        if source.data.pose_position == "REST" or source.hide_viewport:
            raise osteo.InputError(
                f'"{source.name}" is in Rest Position or disabled, so it does not move'
            )
        has_stored_match = len(stored.parts) and (
            stored.source == source
            or (stored.source and stored.source.data.bones.keys() == source.data.bones.keys())
        )
        match: Any = (
            {part.name: (part.source, _joint(target, part.target)) for part in stored.parts}
            if has_stored_match
            else osteo.match_joints(read.skeleton(source), _skeleton(target))
        )

        action = source.animation_data and source.animation_data.action
        frames = self.frames(source, scene)
        snapshots: list[keys.Channels] = []
        bones, world_matrices = baking.record(
            context, source_armature, frames, lambda f: snapshots.append(target.snapshot(f, []))
        )
        if action and not source.visible_get() and not np.ptp(bones, axis=0).any():
            raise osteo.InputError(f'"{source.name}" does not move; enable its collection')
        poses = source_armature.skeleton.pose_from_matrices(
            np.linalg.pinv(world_matrices[0]) @ world_matrices[:, None] @ bones
        )
        fps = actions.frame_rate(scene)
        times = np.arange(len(frames)) / fps
        clip = osteo.Clip.from_poses(source_armature.skeleton, times, poses)
        up = None if self.up == "AUTOMATIC" else axes.nearest_local(world_matrices[0], self.up)
        to_rig = rig.matrix_world.inverted_safe()
        result = osteo.retarget(
            clip,
            target.skeleton,
            match=match,
            lock_feet=self.lock_feet,
            lock_hands=self.lock_feet and self.lock_hands,
            keep_arms_out=self.keep_arms_out,
            mesh=[
                read.mesh(skin, read.rest_points(skin), to_rig @ read.rest_matrix(skin, rig))
                for skin in read.visible_skins(scene, rig)
            ],
            fps=fps,
            up=up,
        )
        result_poses = result.sample(times)
        rotated = rotated_joints(result_poses)
        # A matched bone that stays at rest is keyed too, or it would keep the pose that it had.
        rotated[[target.skeleton.index(pair[1]) for pair in match.values() if "" not in pair]] = (
            True
        )
        moved = [target.bones[joint] for joint in np.flatnonzero(rotated)]
        written = baking.channels_of(
            target, {b for one in moved for b in (one, *one.parent_recursive)}
        )
        target.refuse_driven(pair[1] for pair in match.values())
        for name in travelling_joints(target.skeleton, result_poses):
            if rig.data.bones[name].use_connect:
                target.lift_move(name, result_poses)
        if isinstance(target, ControlRig):
            target.rest_at(frames)
        near = snapshots[0] | keys.current(rig, written)
        keyed = target.by_frame(frames, result_poses, written, near)
        with Changes() as changes:
            actions.bake_whole(changes, rig, f"{rig.name} {(action or source).name}", keyed)
        if match and not has_stored_match:
            _fill(target, source)
        stored.source = source
        with actions.keeping_the_frame(context):
            mismatch = target.first_mismatch(context, frames, result_poses, written, step=True)
        found = (target.in_bones(finding) for finding in result.report if finding.kind != "contact")
        findings.publish(self, context, findings.entries_of(found, rig, []))
        if mismatch:
            self.report({"WARNING"}, sentence(mismatch))
