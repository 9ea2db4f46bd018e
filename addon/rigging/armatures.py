"""Writes a skeleton into an armature, and remembers what was placed.

Format 1. The armature's data has the property "osteo_placed": `version`; `options`, those of Auto
Rig; `heads`, each placed bone's head in the armature's space; and `markers`, the bones that the
user has moved. The last two go by the name that a bone was placed under, which the bone keeps in
its own "osteo_placed" if it is renamed.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object

import osteo
from osteo._host.arrays import Doubles, transform_points
from osteo._host.placement import moved_joints

from ..common import checks, read
from ..common.write import Changes

KEY, _VERSION = "osteo_placed", 1


def add_armature(changes: Changes, context: Context, skin: Object) -> Object:
    """Adds an empty armature beside the mesh, in its collection."""
    data = bpy.data.armatures.new(f"{skin.name} Rig")
    changes.on_failure(bpy.data.armatures.remove, data)
    rig = bpy.data.objects.new(data.name, data)
    rig.show_in_front = True
    own = [one for one in skin.users_collection if not (one.library or one.override_library)]
    (own[0] if own else context.scene.collection).objects.link(rig)
    return rig


def with_rolls(rig: Object) -> osteo.Skeleton:
    """Returns the rig's skeleton in world space, with its bones' own frames."""
    plain = read.skeleton(rig)
    frames = [np.array((rig.matrix_world @ bone.matrix_local).to_3x3()) for bone in rig.data.bones]
    return osteo.Skeleton(
        plain.heads,
        plain.parents,
        names=plain.names,
        tails=plain.tails,
        orientations=osteo.rotations.from_matrix(frames),
        deform=plain.deform,
    )


@contextmanager
def editing(context: Context, rig: Object) -> Iterator[Any]:
    """Yields the rig's edit bones, with mirrored editing off, and restores the selection."""
    layer, selected = context.view_layer, list(context.selected_objects)
    active, was_mirrored, was_hidden = layer.objects.active, rig.data.use_mirror_x, rig.hide_get()
    layer.update()
    for obj in selected:
        obj.select_set(False)
    rig.hide_set(False)
    layer.objects.active, rig.data.use_mirror_x = rig, False
    try:
        if not rig.visible_get():
            raise osteo.OsteoError(f'"{rig.name}" is disabled in the viewport, so cannot be edited')
        bpy.ops.object.mode_set(mode="EDIT")
        yield rig.data.edit_bones
    finally:
        if rig.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        rig.hide_set(was_hidden)
        layer.objects.active, rig.data.use_mirror_x = active, was_mirrored
        for obj in selected:
            obj.select_set(True)


def _by_placed_name(bones: Any) -> dict[str, Any]:
    """Returns the bones that were placed. A copy of one has its property too, and is left out."""
    found = {bone[KEY]: bone for bone in reversed(bones) if KEY in bone}
    return found | {bone.name: bone for bone in bones if bone.get(KEY) == bone.name}


def current_names(rig: Object) -> dict[str, str]:
    """Returns the present name of each placed bone, by the name that it was placed under."""
    return {name: bone.name for name, bone in _by_placed_name(rig.data.bones).items()}


def write_bones(
    changes: Changes, context: Context, rig: Object, skeleton: osteo.Skeleton, *, is_fitted: bool
) -> list[str]:
    """Moves the rig's placed bones to the skeleton's, and adds those that it lacks.

    Moved bones keep their constraints, and the user's own bones stay. A skeleton that `is_fitted`
    has the rig's own bones. Returns the placed bones that the skeleton no longer has: they stop
    deforming, and are for `remove_bones` once all else has succeeded.
    """
    placed = {name: name for name in skeleton.names} if is_fitted else current_names(rig)
    if len(rig.data.bones):
        changes.on_failure(_restore, context, rig, with_rolls(rig), _connected(rig))
    with editing(context, rig) as bones:
        own = [
            bones[placed[name]] if name in placed else bones.new(name) for name in skeleton.names
        ]
        connects = [not is_fitted or bone.use_connect for bone in own]
        _move(rig, own, skeleton)
        for joint, (bone, parent) in enumerate(zip(own, skeleton.parents.tolist(), strict=True)):
            bone[KEY] = skeleton.names[joint]
            if bone[KEY] not in placed:
                bone.use_deform = bool(skeleton.deform[joint])
            if bone.parent is None or bone.parent.name in placed.values():
                bone.parent = own[parent] if parent >= 0 else None
            meets = bone.parent and (bone.parent.tail - bone.head).length <= 1e-4 * bone.length
            bone.use_connect = bool(meets and connects[joint])
        dropped = [name for old, name in placed.items() if old not in skeleton.names]
        for name in dropped:
            bones[name].use_deform = False
    return dropped


def _connected(rig: Object) -> list[bool]:
    return [bone.use_connect for bone in rig.data.bones]


def _move(rig: Object, bones: Sequence[Any], skeleton: osteo.Skeleton) -> None:
    """Disconnects the edit bones, and gives them the skeleton's heads, tails and rolls."""
    to_local = rig.matrix_world.inverted_safe()
    heads, tails = (transform_points(to_local, ends) for ends in (skeleton.heads, skeleton.tails))
    rolls = osteo.rotations.to_matrix(skeleton.orientations)[:, :, 2] @ np.array(to_local)[:3, :3].T
    for bone in bones:
        bone.use_connect = False
    for bone, head, tail, roll in zip(bones, heads, tails, rolls, strict=True):
        bone.head, bone.tail = head, tail
        bone.align_roll(roll)


def _restore(context: Context, rig: Object, before: osteo.Skeleton, connected: list[bool]) -> None:
    with editing(context, rig) as bones:
        for bone in [bone for bone in bones if bone.name not in before.names]:
            bones.remove(bone)
        own = [bones[name] for name in before.names]
        _move(rig, own, before)
        for joint, (bone, parent) in enumerate(zip(own, before.parents.tolist(), strict=True)):
            bone.parent = own[parent] if parent >= 0 else None
            bone.use_connect, bone.use_deform = connected[joint], bool(before.deform[joint])


def remove_bones(context: Context, rig: Object, names: Sequence[str]) -> None:
    """Removes the bones, and their vertex groups on the rig's children."""
    if not names:
        return
    with editing(context, rig) as bones:
        for name in names:
            bones.remove(bones[name])
    for skin in (child for child in rig.children if child.type == "MESH" and read.is_local(child)):
        for name in set(names) & set(skin.vertex_groups.keys()):
            skin.vertex_groups.remove(skin.vertex_groups[name])


def stored_options(rig: Object) -> dict[str, Any]:
    checks.check_format(rig.data[KEY]["version"], _VERSION, f'the skeleton "{rig.name}"')
    return dict(rig.data[KEY]["options"])


def markers_of(rig: Object) -> dict[str, Doubles]:
    """Returns the world position of each placed bone that the user has moved, now or earlier."""
    record = rig.data[KEY]
    bones = {n: b for n, b in _by_placed_name(rig.data.bones).items() if n in record["heads"]}
    if not bones:
        return {}
    before = np.array([record["heads"][name][:] for name in bones])
    now = np.array([bone.head_local for bone in bones.values()])
    found = zip(
        bones, transform_points(rig.matrix_world, now), moved_joints(before, now), strict=True
    )
    return {name: point for name, point, moved in found if moved or name in record["markers"]}


def remember(
    changes: Changes,
    rig: Object,
    options: Mapping[str, Any],
    markers: Mapping[str, Doubles],
) -> None:
    if KEY in rig.data:
        changes.on_failure(rig.data.__setitem__, KEY, rig.data[KEY].to_dict())
    rig.data[KEY] = {
        "version": _VERSION,
        "options": dict(options),
        "heads": {n: b.head_local[:] for n, b in _by_placed_name(rig.data.bones).items()},
        "markers": dict.fromkeys(markers, 1),
    }
