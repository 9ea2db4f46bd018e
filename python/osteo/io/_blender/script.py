"""Runs inside Blender, which need not have Osteo. Opens a file, and describes it or saves it.

Each mesh's vertices go to glTF with their indices, so that weights can come back to the original
mesh, with its quads, materials and shape keys.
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

VERTEX_ID = "_OSTEO_VERTEX"  # This attribute holds the mesh's index and the vertex's index.


def armature_of(skin: Any) -> Any:
    return next((m.object for m in skin.modifiers if m.type == "ARMATURE" and m.object), None)


def find_skins() -> list[Any]:
    """Returns the mesh objects that an armature deforms.

    If the scene has one armature and no mesh is bound to it, the meshes are bound to it first.
    """
    objects = sorted(bpy.context.scene.objects, key=lambda obj: obj.name)
    meshes = [obj for obj in objects if obj.type == "MESH" and obj.data.polygons]
    rigs = [obj for obj in objects if obj.type == "ARMATURE"]
    if len(rigs) == 1 and not any(map(armature_of, meshes)):
        widgets = {bone.custom_shape for bone in rigs[0].pose.bones}
        for skin in meshes:
            if skin not in widgets and not skin.hide_render and skin.parent_type != "BONE":
                skin.modifiers.new("Armature", "ARMATURE").object = rigs[0]
                world = skin.matrix_world.copy()
                skin.parent, skin.matrix_world = skin.parent or rigs[0], world
    return [skin for skin in meshes if armature_of(skin) and armature_of(skin).data.bones]


def describe(skins: list[Any], whole: bool) -> dict[str, Any]:
    """Exports scene.glb and faces.npz, and returns what else glTF cannot carry.

    "bones" has each bone's deform flag and head-to-tail vector, "blank" the meshes with no weights,
    "kept" the meshes with locked groups or marks, and "hidden" what `hidden_meshes` returns.
    """
    kept = [
        s.name
        for s in skins
        if ".osteo_marks" in str(s.data.attributes.keys())
        or any(g.lock_weight for g in s.vertex_groups)
    ]
    blank = []
    for index, skin in enumerate(skins):
        data, bones = skin.data, armature_of(skin).data.bones
        if data.library or data.override_library or skin.library:
            raise RuntimeError(f'"{skin.name}" is linked from another file; make it local first')
        if VERTEX_ID not in data.attributes:
            ids = np.column_stack(np.broadcast_arrays(index, np.arange(len(data.vertices))))
            attribute = data.attributes.new(VERTEX_ID, "FLOAT2", "POINT")
            attribute.data.foreach_set("vector", ids.astype(np.float32).ravel())
        bone_groups = {group.index for group in skin.vertex_groups if group.name in bones}
        if not any(
            e.group in bone_groups and e.weight > 0 for v in data.vertices for e in v.groups
        ):
            # A mesh with no weight at all would be exported with no skin, so it gets a dummy one.
            blank.append(index)
            group = skin.vertex_groups.get(bones[0].name) or skin.vertex_groups.new(
                name=bones[0].name
            )
            group.add(range(len(data.vertices)), 1, "REPLACE")
    files.export_gltf(HERE / "scene.glb", whole=whole, export_attributes=True)
    np.savez(HERE / "faces.npz", *(_triangles(skin.data) for skin in skins if whole))
    bones = [
        {
            bone.name: [
                bone.use_deform,
                *(rig.matrix_world @ bone.tail_local - rig.matrix_world @ bone.head_local),
            ]
            for bone in rig.data.bones
        }
        for rig in map(armature_of, skins)
    ]
    return {"bones": bones, "blank": blank, "kept": kept, "hidden": files.hidden_meshes()}


def _triangles(data: Any) -> Any:
    """Returns, for each triangle of a mesh, its three vertices and the index of its face."""
    triangles = data.loop_triangles
    corners, faces = np.empty(3 * len(triangles), np.int32), np.empty(len(triangles), np.int32)
    triangles.foreach_get("vertices", corners)
    triangles.foreach_get("polygon_index", faces)
    return np.column_stack([corners.reshape(-1, 3), faces])


def set_weights(skins: list[Any], names: list[str]) -> None:
    """Replaces the bones' vertex group weights, on the vertices that weights.npz lists."""
    with np.load(HERE / "weights.npz") as arrays:
        mesh, vertices, joints, values = (
            arrays[key] for key in ("mesh", "vertices", "joints", "values")
        )
    for index, skin in enumerate(skins):
        in_mesh, bones = mesh == index, armature_of(skin).data.bones
        touched = np.unique(vertices[in_mesh]).tolist()
        for group in skin.vertex_groups:
            if group.name in bones and (bones[group.name].use_deform or group.name in names):
                group.remove(touched)
        # A Mirror modifier needs the vertex groups of both sides to exist.
        if any(modifier.type == "MIRROR" for modifier in skin.modifiers):
            for name in (
                b.name for b in bones if b.use_deform and b.name not in skin.vertex_groups
            ):
                skin.vertex_groups.new(name=name)
        for joint in np.unique(joints[in_mesh]):
            group = skin.vertex_groups.get(names[joint]) or skin.vertex_groups.new(
                name=names[joint]
            )
            bones[names[joint]].use_deform = True
            entries = in_mesh & (joints == joint)
            for vertex, value in zip(
                vertices[entries].tolist(), values[entries].tolist(), strict=True
            ):
                group.add((vertex,), value, "REPLACE")


def number_faces(name: str) -> None:
    for data in (mesh for mesh in bpy.data.meshes if not mesh.library):
        numbers = np.arange(len(data.polygons), dtype=np.float32)
        data.attributes.new(name, "FLOAT", "FACE").data.foreach_set("value", numbers)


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
        if face_ids := request.get("face_ids"):
            number_faces(face_ids)
        paths = Path(request["output"]), Path(request["destination"])
        return {"warnings": list(source.save(*paths, attributes=bool(face_ids)))}
    except (RuntimeError, TypeError, ValueError) as error:
        lines = [line for line in str(error).splitlines() if line.strip()]
        last = next(line for line in lines[::-1] + ["it failed"] if not line.startswith("Location"))
        cause = last.removeprefix("Error: ").partition(", see console")[0]
        return {"error": f"Blender cannot {step} it: {cause[:300]}"}


if __name__ == "__main__":
    result = answer(json.loads((HERE / "request.json").read_text()))
    (HERE / "answer.json").write_text(json.dumps(result))
