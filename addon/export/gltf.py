"""Has Blender's glTF exporter sample a character, and puts back all that the exporter changes."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Context, Object

import osteo
from osteo._host.engines import expose_drivers
from osteo._host.reports import listed

from ..common import compat
from .flat_bones import flatten_early

_TRANSFORM = ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale")
_SHOWN_TYPES = ("MESH", "CURVE", "SURFACE", "FONT")
_OPTIONS = {
    "export_format": "GLB",
    "use_active_scene": True,
    "use_active_collection": True,
    "use_active_collection_with_nested": False,
    "export_apply": True,
    "export_all_influences": True,
    # A bone's matrix relative to its parent may have shear, which glTF would lose.
    "export_hierarchy_flatten_bones": True,
    "export_force_sampling": True,
    "export_anim_slide_to_zero": True,
    "export_anim_single_armature": False,
    "export_anim_scene_split_object": False,
    "export_current_frame": True,
}


def props_of(rig: Object) -> list[Object]:
    """Returns the visible things that the rig carries, and the empties on its bones."""
    widgets = {bone.custom_shape for bone in rig.pose.bones}
    return [
        obj
        for obj in rig.children_recursive
        if obj.type in _SHOWN_TYPES or (obj.type, obj.parent_type) == ("EMPTY", "BONE")
        if obj.visible_get() and not obj.hide_render and obj not in widgets
    ]


def write(
    context: Context, rig: Object, others: Sequence[Object], animation: str, path: Path
) -> list[osteo.Finding]:
    """Writes the rig and the other objects as a .glb, and returns what was left out."""
    try:
        exporter = bpy.ops.export_scene.gltf
        exporter.get_rna_type()
    except KeyError:
        raise osteo.OsteoError("this needs Blender's glTF 2.0 add-on; enable it") from None
    objects = list(dict.fromkeys([rig, *others]))
    with ExitStack() as undo:
        undo.callback(context.view_layer.update)
        _keep_state(undo, context, objects)
        _isolate(undo, context, objects)
        flatten_early(undo, context)
        skipped = [obj.name for obj in objects if _suspend_modifiers(undo, obj)]
        for obj in objects:
            expose_drivers(undo, obj, bpy.data.meshes)
        if rig.data.pose_position != "POSE":
            _keep(undo, rig.data, "pose_position")
            rig.data.pose_position = "POSE"
        try:
            exporter(
                filepath=str(path),
                export_animations=animation != "NONE",
                export_animation_mode="SCENE" if animation == "SCENE" else "ACTIONS",
                **_OPTIONS,
            )
        except RuntimeError as error:
            reason = str(error).strip().splitlines()
            raise osteo.OsteoError(f"Blender's glTF exporter failed: {_cause(reason)}") from None
    if not skipped:
        return []
    message = f"modifiers would lose the shape keys of {listed(skipped, 3)}, and were left out; "
    message += "use Apply Modifiers in Shape Keys first"
    return [osteo.Finding(kind="unapplied_modifiers", message=message, severity="warning")]


def _cause(traceback: Sequence[str]) -> str:
    return next((line for line in reversed(traceback) if "Error" in line), "no reason was given")


def _isolate(undo: ExitStack, context: Context, objects: Sequence[Object]) -> None:
    """Makes a collection of the objects the active one. Not every object can be selected."""
    layer, collection = context.view_layer, bpy.data.collections.new("Osteo Export")
    undo.callback(bpy.data.collections.remove, collection)
    _keep(undo, layer, "active_layer_collection")
    for obj in objects:
        collection.objects.link(obj)
    context.scene.collection.children.link(collection)
    layer.active_layer_collection = layer.layer_collection.children[collection.name]


def _suspend_modifiers(undo: ExitStack, obj: Object) -> bool:
    """Turns off the modifiers that would cost a mesh its shape keys, and tells if it did."""
    if obj.type != "MESH" or not obj.data.shape_keys:
        return False
    others = [m for m in obj.modifiers if m.type != "ARMATURE" and m.show_viewport]
    for modifier in others:
        _keep(undo, modifier, "show_viewport")
        modifier.show_viewport = False
    return bool(others)


def _keep_state(undo: ExitStack, context: Context, objects: Sequence[Object]) -> None:
    """Arranges to put back the frame, the actions, and every value that has not been keyed."""
    scene = context.scene
    shapes = [key for obj in scene.objects if (key := getattr(obj.data, "shape_keys", None))]
    for obj in objects:
        for holder in (obj, *(obj.pose.bones if obj.pose else ())):
            _keep(undo, holder, *_TRANSFORM)
        for modifier in obj.modifiers:
            _keep(undo, modifier, "show_viewport")
    for block in (block for keys in shapes for block in keys.key_blocks):
        _keep(undo, block, "value")
    animated = [owner for owner in (*scene.objects, *shapes) if owner.animation_data]
    for owner in animated:
        for data_path in _animated_paths(owner):
            _keep_path(undo, owner, data_path)
    undo.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
    for data in (owner.animation_data for owner in animated):
        _keep(undo, data, "use_tweak_mode", "use_nla")
        if not data.use_tweak_mode:
            _keep(undo, data, *compat.ACTION_PROPERTIES)
        for track in data.nla_tracks:
            _keep(undo, track, "is_solo", "mute")


def _animated_paths(owner: Any) -> Iterator[str]:
    data = owner.animation_data
    strips = (strip for track in data.nla_tracks for strip in track.strips)
    actions = {data.action, *(strip.action for strip in strips)} - {None}
    curve_lists = (curves for action in actions for curves in compat.curve_lists(action))
    return iter({curve.data_path for curves in curve_lists for curve in curves})


def _keep(undo: ExitStack, holder: Any, *names: str) -> None:
    """Arranges to put back the properties, the last one first, if they change."""
    for name in names:
        undo.callback(_put_back, holder, name, _copied(getattr(holder, name)))


def _keep_path(undo: ExitStack, owner: Any, data_path: str) -> None:
    with suppress(ValueError):  # A curve may be for something that this owner lacks.
        value = _copied(owner.path_resolve(data_path))
        is_custom = data_path.endswith('"]')
        above, _, name = data_path.rpartition('["' if is_custom else ".")
        holder = owner.path_resolve(above) if above else owner
        if is_custom:
            undo.callback(holder.__setitem__, bpy.utils.unescape_identifier(name[:-2]), value)
        elif hasattr(holder, name):
            _keep(undo, holder, name)


def _put_back(holder: Any, name: str, value: Any) -> None:
    if _copied(getattr(holder, name)) != value:
        setattr(holder, name, value)


def _copied(value: Any) -> Any:
    is_array = hasattr(value, "__len__") and not isinstance(value, str)
    return value[:] if is_array else value
