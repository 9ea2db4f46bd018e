"""Runs inside Blender, for script_files.py. Makes up for what its USD importer and exporter lose.

The functions that need the `pxr` module do nothing in a Blender that was built without it.
"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import bpy
import numpy as np

_RATES = (24, 30, 25, 48, 50, 60, 90, 100, 120)  # In frames per second, by preference.


def _pxr(name: str) -> Any:
    """Imports a module of Blender's own USD, which the `bpy` module keeps off the import path."""
    bundle = Path(bpy.utils.resource_path("LOCAL"), "python")
    for pattern in ("lib/site-packages/pxr", "lib/python*/site-packages/pxr"):
        for package in bundle.glob(pattern):
            if str(package.parent) not in sys.path:
                sys.path.insert(0, str(package.parent))
    return import_module(f"pxr.{name}")


def dependencies(path: Path) -> list[str]:
    """Returns the sublayers, references, payloads and assets of a file, found or not."""
    with suppress(ImportError):
        layers, assets, missing = _pxr("UsdUtils").ComputeAllDependencies(str(path))
        names = (*(layer.realPath for layer in layers), *assets, *missing)
        return [_pxr("Ar").SplitPackageRelativePathOuter(name)[0] for name in names]
    return []


def take_frame_rate(path: Path) -> None:
    """Gives the scene the file's rate, because the importer makes a frame of each time code."""
    with suppress(ImportError):
        layer = _pxr("Sdf").Layer.OpenAsAnonymous(str(path), metadataOnly=True)
        if layer and (rate := layer.timeCodesPerSecond) > 0:
            render = bpy.context.scene.render
            render.fps = min(max(round(rate), 1), 32767)
            render.fps_base = render.fps / rate


def join_actions(blocks: list[Any]) -> None:
    """Makes one take of the actions that the importer gives to each skeleton, object and shape key.

    The glTF exporter joins the NLA tracks that have the same name.
    """
    blocks = sorted(blocks, key=lambda block: getattr(block, "type", "") != "ARMATURE")
    playing = [block.animation_data for block in blocks if block.animation_data.action]
    for data in playing if len(playing) > 1 else ():
        track = data.nla_tracks.new()
        track.name, track.mute = playing[0].action.name, True
        track.strips.new(track.name, int(data.action.frame_range[0]), data.action)


def fit_frame_rate(actions: set[Any]) -> None:
    """Changes the scene's rate and range so that frames fall on the keys of imported actions.

    The exporter samples whole frames, and glTF has no rate of its own. Keys that fit no usual rate
    get the highest.
    """
    scene = bpy.context.scene
    keys = [curve.keyframe_points for action in actions for curve in _curves(action)]
    if not (frames := [_coordinates(points, "co")[:, 0] for points in keys if points]):
        return
    seconds = np.unique(np.concatenate(frames)).astype(float) / scene.render.fps
    slack = 1e-5 + 3e-7 * np.abs(seconds)
    fitting = (r for r in _RATES if (np.abs(np.round(seconds * r) / r - seconds) < slack).all())
    rate = next(fitting, _RATES[-1])
    for points in keys:
        for name in ("co", "handle_left", "handle_right"):
            scaled = _coordinates(points, name) * [rate / scene.render.fps, 1]
            points.foreach_set(name, scaled.astype(np.float32).ravel())
    scene.render.fps = rate
    scene.frame_start = int(np.floor((seconds + slack)[0] * rate))
    scene.frame_end = int(np.ceil((seconds - slack)[-1] * rate))


def _curves(action: Any) -> list[Any]:
    if not getattr(action, "layers", None):
        return list(getattr(action, "fcurves", ()))
    strips = (strip for layer in action.layers for strip in layer.strips)
    return [curve for strip in strips for bag in strip.channelbags for curve in bag.fcurves]


def _coordinates(points: Any, name: str) -> Any:
    values = np.empty(2 * len(points), np.float32)
    points.foreach_get(name, values)
    return values.reshape(-1, 2)


def leave_only_armatures() -> None:
    """Applies the other modifiers of skinned meshes, or with shape keys turns them off.

    The exporter writes a skin only if the armature is the one modifier, apart from a last
    subdivision. Otherwise it bakes the points of each frame.
    """
    for mesh in (obj for obj in bpy.context.scene.objects if obj.type == "MESH"):
        rig = next((m for m in mesh.modifiers if m.type == "ARMATURE" and m.object), None)
        others = [m for m in mesh.modifiers if m != rig and m.show_render] if rig else []
        if others and others[-1].type == "SUBSURF" and others[-1] == mesh.modifiers[-1]:
            others.pop()
        if others and not bpy.data.shape_keys:
            for modifier in mesh.modifiers:
                modifier.show_viewport = modifier in others and modifier.type != "ARMATURE"
            graph = bpy.context.evaluated_depsgraph_get()
            mesh.data = bpy.data.meshes.new_from_object(
                mesh.evaluated_get(graph), preserve_all_data_layers=True, depsgraph=graph
            )
            for modifier in mesh.modifiers:
                modifier.show_viewport = modifier.show_render
        for modifier in others:
            mesh.modifiers.remove(modifier)


def give_surfaces() -> Iterator[str]:
    """Gives unlit materials a Principled BSDF, and yields the names of those that still lack one.

    The exporter writes no surface, and so no texture, for a material without a BSDF that it knows.
    """
    meshes = (obj for obj in bpy.context.scene.objects if obj.type == "MESH")
    for material in dict.fromkeys(slot.material for obj in meshes for slot in obj.material_slots):
        tree: Any = material and getattr(material, "use_nodes", True) and material.node_tree
        nodes = {node.type: node for node in tree.nodes} if tree else {}
        if not nodes or nodes.keys() & {"BSDF_PRINCIPLED", "BSDF_DIFFUSE"}:
            continue
        if not (emission := nodes.get("EMISSION")):
            yield material.name
            continue
        old, surface = emission.inputs["Color"], tree.nodes.new("ShaderNodeBsdfPrincipled")
        surface.inputs["Base Color"].default_value = old.default_value
        surface.inputs["Roughness"].default_value = 1
        for link in old.links:
            tree.links.new(link.from_socket, surface.inputs["Base Color"])
        if output := tree.get_output_node("ALL"):
            tree.links.new(surface.outputs[0], output.inputs["Surface"])


def mend_skeletons() -> None:
    """Has the next export correct the rest transforms and the scales of animated skeletons.

    The exporter writes the first frame as rest, and drops changes of scale that are under 0.01.
    A skeleton that is not animated keeps its pose as rest, as USD has no other place for it.
    """

    def on_export(context: Any) -> bool:
        for skeleton in filter(None, map(skel.Skeleton, context.get_stage().Traverse())):
            prim = skeleton.GetPrim()
            name = prim.GetParent().GetAttribute("userProperties:blender:object_name")
            rig = name and bpy.data.objects.get(name.Get() or "")
            animation = skel.Animation(skel.BindingAPI(prim).GetAnimationSource())
            if rig and animation and len(rig.data.bones) == len(skeleton.GetJointsAttr().Get()):
                rests = (_relative(bone, "matrix_local") for bone in rig.data.bones)
                skeleton.GetRestTransformsAttr().Set(
                    [matrix(np.array(rest).T.tolist()) for rest in rests]
                )
                _set_scales(animation.GetScalesAttr(), scales.get(rig.name, {}))
        return True

    with suppress(ImportError):
        skel, matrix, scales = _pxr("UsdSkel"), _pxr("Gf").Matrix4d, _sampled_scales()
        members = {"bl_idname": "osteo", "bl_label": "Osteo", "on_export": staticmethod(on_export)}
        bpy.utils.register_class(type("Skeletons", (bpy.types.USDHook,), members))


def _relative(bone: Any, matrix: str) -> Any:
    """Returns the named matrix of a bone or a pose bone, relative to that of its parent."""
    own = getattr(bone, matrix)
    return getattr(bone.parent, matrix).inverted_safe() @ own if bone.parent else own


def _sampled_scales() -> dict[str, dict[int, Any]]:
    """Returns the (bones, 3) scales by armature and frame, or nothing if no scale can change."""
    scene = bpy.context.scene
    rigs = [obj for obj in scene.objects if obj.type == "ARMATURE"]
    curves = (c for action in bpy.data.actions for c in _curves(action) if c.keyframe_points)
    keys = (_coordinates(c.keyframe_points, "co") for c in curves if c.data_path.endswith("scale"))
    constrained = any(bone.constraints for rig in rigs for bone in rig.pose.bones)
    if not constrained and not any(np.ptp(own[:, 1]) > 1e-4 for own in keys):
        return {}
    scales: dict[str, dict[int, Any]] = {rig.name: {} for rig in rigs}
    for frame in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame)
        for rig in rigs:
            bones = (rig.pose.bones[bone.name] for bone in rig.data.bones)
            scales[rig.name][frame] = np.array([_relative(b, "matrix").to_scale() for b in bones])
    return scales


def _set_scales(attribute: Any, scales: dict[int, Any]) -> None:
    """Sets each frame's scales, apart from any that the exporter has decomposed another way."""
    written = {frame: np.array(attribute.Get(frame), float) for frame in scales}
    for frame, exact in scales.items():
        values = np.where(np.abs(exact - written[frame]) < 0.02, exact, written[frame])
        attribute.Set(_pxr("Vt").Vec3hArray(list(map(tuple, values.tolist()))), frame)
