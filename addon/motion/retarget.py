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
from osteo._anatomy.humanoid import NEEDED, Body

from ..common import actions, axes, checks, findings, keys, read
from ..common.operators import OsteoOperator
from ..common.puppet import Puppet
from ..common.write import Changes
from . import baking

VERSION = 1


class OSTEO_PG_matched_part(PropertyGroup):
    source: StringProperty(name="Source")
    target: StringProperty(name="Target")


class OSTEO_PG_match(PropertyGroup):
    version: IntProperty()
    source: PointerProperty(
        name="Source", type=Object, poll=lambda _, thing: thing.type == "ARMATURE"
    )
    parts: CollectionProperty(type=OSTEO_PG_matched_part)
    active: IntProperty(name="Part")


class OSTEO_UL_match(UIList):
    def draw_item(
        self, context: Context, layout: Any, match: Any, part: Any, icon: int, owner: Any, name: str
    ) -> None:
        layout.alert = part.name in NEEDED and not (part.source and part.target)
        layout.label(text=part.source or f"No {part.name}", translate=False)
        layout.label(text=part.target or f"No {part.name}", translate=False)


def _source(context: Context) -> Object | None:
    target = context.active_object
    others = [t for t in context.selected_objects if t.type == "ARMATURE" and t != target]
    source = others[0] if len(others) == 1 else target.osteo_match.source
    return None if source == target else source


def _check(target: Object) -> None:
    checks.check_editable(target)
    checks.check_format(target.osteo_match.version, VERSION, f'the match of "{target.name}"')


def _fill(target: Object, source: Object) -> None:
    """With blanks for the parts that are needed and were not found."""
    skeletons = [read.skeleton(rig) for rig in (source, target)]
    found = [{part: s.names[joint] for part, joint in Body(s).parts().items()} for s in skeletons]
    match = target.osteo_match
    match.version, match.source = VERSION, source
    match.parts.clear()
    for name in dict.fromkeys([*NEEDED, *found[1], *found[0]]):
        part = match.parts.add()
        part.name, part.source, part.target = name, *(own.get(name, "") for own in found)


class _Retargeting(OsteoOperator):
    @classmethod
    def needs(cls, context: Context) -> str | None:
        fits = not checks.needs_rig(context) and _source(context)
        return None if fits else "Select the armature that moves, and then the one to move"


class OSTEO_OT_match_bones(_Retargeting):
    """Fill the list of matched bones afresh, from their names and the skeletons' shapes"""

    bl_idname = "osteo.match_bones"
    bl_label = "Match Bones"

    def run(self, context: Context) -> None:
        _check(context.active_object)
        _fill(context.active_object, _source(context))


class OSTEO_OT_retarget(_Retargeting):
    """Give the active armature the motion of the other, as a new action"""

    bl_idname = "osteo.retarget"
    bl_label = "Retarget"

    lock_feet: BoolProperty(name="Lock Feet", description="Hold planted feet still", default=True)
    up: EnumProperty(
        name="Up",
        description="Which way is up in the motion",
        items=[("AUTOMATIC", "Automatic", "As the source stands"), *axes.ITEMS],
    )

    def run(self, context: Context) -> None:
        rig, source, scene = context.active_object, _source(context), context.scene
        assert source is not None
        stored, target, performer = rig.osteo_match, Puppet(rig), Puppet(source)
        _check(rig)
        if source.data.pose_position == "REST" or source.hide_viewport:
            raise osteo.InputError(
                f'"{source.name}" is in Rest Position or disabled, so it does not move'
            )
        listed = len(stored.parts) and (
            stored.source == source
            or (stored.source and stored.source.data.bones.keys() == source.data.bones.keys())
        )
        match: Any = {part.name: (part.source, part.target) for part in stored.parts}
        match = match if listed else osteo.match_joints(read.skeleton(source), read.skeleton(rig))

        action = source.animation_data and source.animation_data.action
        first, last = (
            map(round, action.frame_range) if action else (scene.frame_start, scene.frame_end)
        )
        frames = range(first, last + 1)
        bones, places = baking.record(context, performer, frames)
        if action and not source.visible_get() and not np.ptp(bones, axis=0).any():
            raise osteo.InputError(f'"{source.name}" does not move; enable its collection')
        poses = performer.skeleton.pose_from_matrices(
            np.linalg.pinv(places[0]) @ places[:, None] @ bones
        )
        fps = actions.frame_rate(scene)
        times = np.arange(len(frames)) / fps
        clip = osteo.Clip.from_poses(performer.skeleton, times, poses)
        up = None if self.up == "AUTOMATIC" else axes.nearest_own(places[0], self.up)
        result = osteo.retarget(
            clip, target.skeleton, match=match, lock_feet=self.lock_feet, fps=fps, up=up
        )
        result_poses = result.sample(times)
        turned = np.ptp(result_poses.rotations, axis=0).any(axis=1) | (
            np.abs(result_poses.rotations[0, :, 0]) < 1 - 1e-9
        )
        # A matched bone that stays at rest is keyed too, or it would keep the pose that it had.
        turned[[target.skeleton.index(pair[1]) for pair in match.values() if "" not in pair]] = True
        moved = [target.bones[joint] for joint in np.flatnonzero(turned)]
        written = baking.channels_of(
            target, {b for one in moved for b in (one, *one.parent_recursive)}
        )
        target.refuse_driven(pair[1] for pair in match.values())
        keyed = target.by_frame(frames, result_poses, written, keys.current(rig, written))
        with Changes() as changes:
            actions.bake_whole(changes, rig, f"{rig.name} {(action or source).name}", keyed)
        if not listed:
            _fill(rig, source)
        stored.source = source
        scene.frame_set(scene.frame_current)
        findings.publish(
            self,
            context,
            findings.spread((f for f in result.report if f.kind != "contact"), rig, []),
        )
