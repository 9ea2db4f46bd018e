"""Runs inside Blender, which need not have Osteo. Opens a file, and describes it or saves it.

Each mesh's vertices go to glTF with their numbers, so that weights can come back to the very mesh
that was opened, with its quads, materials and shape keys.
"""

import json
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import bpy
import numpy as np

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE))
files: Any = import_module("script_files")

NUMBER = "_OSTEO_VERTEX"  # The mesh's and the vertex's.


def rig_of(skin: Any) -> Any:
    return next((m.object for m in skin.modifiers if m.type == "ARMATURE" and m.object), None)


def find_skins() -> list[Any]:
    """If nothing is bound to a scene's one armature, all its meshes now are."""
    things = sorted(bpy.context.scene.objects, key=lambda thing: thing.name)
    meshes = [thing for thing in things if thing.type == "MESH" and thing.data.polygons]
    rigs = [thing for thing in things if thing.type == "ARMATURE"]
    if len(rigs) == 1 and not any(map(rig_of, meshes)):
        widgets = {bone.custom_shape for bone in rigs[0].pose.bones}
        for skin in meshes:
            if skin not in widgets and not skin.hide_render and skin.parent_type != "BONE":
                skin.modifiers.new("Armature", "ARMATURE").object = rigs[0]
                world = skin.matrix_world.copy()
                skin.parent, skin.matrix_world = skin.parent or rigs[0], world
    return [skin for skin in meshes if rig_of(skin) and rig_of(skin).data.bones]


def describe(skins: list[Any], whole: bool) -> dict[str, Any]:
    """Writes scene.glb."""
    kept = [
        s.name
        for s in skins
        if ".osteo_marks" in str(s.data.attributes.keys())
        or any(g.lock_weight for g in s.vertex_groups)
    ]
    blank = []
    for index, skin in enumerate(skins):
        data, bones = skin.data, rig_of(skin).data.bones
        if data.library or data.override_library or skin.library:
            raise RuntimeError(f'"{skin.name}" is linked from another file; make it local first')
        if NUMBER not in data.attributes:
            numbers = np.column_stack(np.broadcast_arrays(index, np.arange(len(data.vertices))))
            attribute = data.attributes.new(NUMBER, "FLOAT2", "POINT")
            attribute.data.foreach_set("vector", numbers.astype(np.float32).ravel())
        own = {group.index for group in skin.vertex_groups if group.name in bones}
        if not any(e.group in own and e.weight > 0 for v in data.vertices for e in v.groups):
            blank.append(index)  # With no weight at all, it would be exported with no skin.
            group = skin.vertex_groups.get(bones[0].name) or skin.vertex_groups.new(
                name=bones[0].name
            )
            group.add(range(len(data.vertices)), 1, "REPLACE")
    files.export_gltf(HERE / "scene.glb", whole=whole, export_attributes=True)
    bones = [
        {
            bone.name: [
                bone.use_deform,
                *(rig.matrix_world @ bone.tail_local - rig.matrix_world @ bone.head_local),
            ]
            for bone in rig.data.bones
        }
        for rig in map(rig_of, skins)
    ]
    return {"bones": bones, "blank": blank, "kept": kept}


def set_weights(skins: list[Any], names: list[str]) -> None:
    """Replaces the groups of those bones, on the vertices that have entries."""
    with np.load(HERE / "weights.npz") as arrays:
        mesh, vertices, joints, values = (
            arrays[key] for key in ("mesh", "vertices", "joints", "values")
        )
    for index, skin in enumerate(skins):
        own, bones = mesh == index, rig_of(skin).data.bones
        touched = np.unique(vertices[own]).tolist()
        for group in skin.vertex_groups:
            if group.name in bones and (bones[group.name].use_deform or group.name in names):
                group.remove(touched)
        if any(modifier.type == "MIRROR" for modifier in skin.modifiers):  # It needs both sides'.
            for name in (
                b.name for b in bones if b.use_deform and b.name not in skin.vertex_groups
            ):
                skin.vertex_groups.new(name=name)
        for joint in np.unique(joints[own]):
            group = skin.vertex_groups.get(names[joint]) or skin.vertex_groups.new(
                name=names[joint]
            )
            bones[names[joint]].use_deform = True
            entries = own & (joints == joint)
            for vertex, value in zip(
                vertices[entries].tolist(), values[entries].tolist(), strict=True
            ):
                group.add((vertex,), value, "REPLACE")


def answer(request: dict[str, Any]) -> dict[str, Any]:
    step = "open"
    try:
        source = files.Source(Path(request["source"]))
        step = "convert"
        skins = find_skins() if request.get("bind", True) else []
        if "output" not in request:
            return describe(skins, request["whole"]) | {"files": source.links()}
        if "names" in request:
            set_weights(skins, request["names"])
        return {
            "warnings": list(source.save(Path(request["output"]), Path(request["destination"])))
        }
    except (RuntimeError, TypeError, ValueError) as error:
        lines = [line for line in str(error).splitlines() if line.strip()]
        last = next(line for line in lines[::-1] + ["it failed"] if not line.startswith("Location"))
        cause = last.removeprefix("Error: ").partition(", see console")[0]
        return {"error": f"Blender cannot {step} it: {cause[:300]}"}


if __name__ == "__main__":
    result = answer(json.loads((HERE / "request.json").read_text()))
    (HERE / "answer.json").write_text(json.dumps(result))
