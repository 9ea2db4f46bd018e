"""A posed copy's link to the mesh that it was made from.

Format 1. The copy has the property "osteo_sculpt": `version`; `original`, the object; `frame`; and
`pose`, the matrices of the bones that deformed it, end to end.
"""

import bpy
import numpy as np
from bpy.types import Context, Object

import osteo

from ..common import checks
from . import pose_drivers

_KEY, _VERSION, _SUFFIX = "osteo_sculpt", 1, " Sculpt"


def new(context: Context, skin: Object, data: bpy.types.Mesh) -> Object:
    """Adds an object for `data`, a posed copy of `skin`, which remembers where it came from."""
    copy = bpy.data.objects.new(skin.name + _SUFFIX, data)
    copy.matrix_world = skin.matrix_world
    copy[_KEY] = {
        "version": _VERSION,
        "original": skin,
        "frame": context.scene.frame_current,
        "pose": _pose(context, skin),
    }
    context.collection.objects.link(copy)
    return copy


def original(context: Context, sculpt: Object) -> Object | None:
    """Returns the mesh in the scene that a posed copy was made from, by its link or its name."""
    if record := sculpt.get(_KEY):
        skin = record.get("original")
    else:
        stem, found, _ = sculpt.name.rpartition(_SUFFIX)
        skin = context.scene.objects.get(stem) if found else None
    return skin if skin and skin.type == "MESH" and skin in context.scene.objects[:] else None


def is_copy_of(sculpt: Object, skin: Object) -> bool:
    """Whether Make Posed Copy made the sculpt from `skin`. A likely name is not enough."""
    return bool((record := sculpt.get(_KEY)) and record.get("original") == skin)


def check_pose(context: Context, sculpt: Object, skin: Object) -> None:
    """Refuses a copy of `skin` whose rig has moved since: the key would undo that move."""
    if not (record := sculpt.get(_KEY)):
        return
    checks.check_format(record["version"], _VERSION, f'"{sculpt.name}"')
    then, now = list(record["pose"]), _pose(context, skin)
    comparable = record.get("original") == skin and len(then) == len(now)
    if comparable and not np.allclose(then, now, rtol=1e-3, atol=1e-3):
        raise osteo.InputError(
            f'the pose has changed since "{sculpt.name}" was made, on frame {record["frame"]}; '
            "go back to that pose"
        )


def remove(context: Context, sculpt: Object, skin: Object) -> None:
    """Deletes the sculpt, and shows and selects the mesh in its place."""
    data = sculpt.data
    if skin in context.view_layer.objects[:]:
        skin.hide_set(False)
        skin.select_set(True)
        context.view_layer.objects.active = skin
    bpy.data.objects.remove(sculpt)
    if not data.users:
        bpy.data.batch_remove([data, *filter(None, [data.shape_keys])])


def _pose(context: Context, skin: Object) -> list[float]:
    depsgraph = context.evaluated_depsgraph_get()
    return [
        number
        for rig in pose_drivers.rigs(skin)
        for bone in rig.evaluated_get(depsgraph).pose.bones
        if bone.name in skin.vertex_groups
        for row in bone.matrix
        for number in row
    ]
