"""Runs inside Blender, which need not have Osteo. Opens a file, and describes it or saves it.

Each mesh's vertices go to glTF with their numbers, so that weights can come back to the very mesh
that was opened, with its quads, materials and shape keys.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import bpy
import numpy as np

HERE = Path(__file__).parent
NUMBER = "_OSTEO_VERTEX"  # The mesh's and the vertex's.


def call(operator: Any, **options: object) -> None:
    """With those of the options that this Blender has."""
    try:
        known = operator.get_rna_type().properties.keys()
    except KeyError:
        raise RuntimeError(f"this Blender was built without {operator.idname_py()}") from None
    if operator(**{name: options[name] for name in options if name in known}) != {"FINISHED"}:
        raise RuntimeError("it gave up")


def open_file(path: str) -> None:
    suffix = Path(path).suffix.lower()
    if suffix == ".blend":
        call(bpy.ops.wm.open_mainfile, filepath=path, load_ui=False, use_scripts=False)
        if bpy.context.object and bpy.context.object.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        return
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    if suffix == ".fbx":
        call(bpy.ops.import_scene.fbx, filepath=path, anim_offset=0)
        for action in bpy.data.actions:  # Or each trip would add the object's name once more.
            action.name = action.name.rpartition("|")[2] or action.name
    elif suffix == ".glb":
        call(bpy.ops.import_scene.gltf, filepath=path, disable_bone_shape=True)
    else:
        call(bpy.ops.wm.usd_import, filepath=path)
    if bpy.data.actions and not suffix.startswith(".usd"):
        ranges = np.array([action.frame_range for action in bpy.data.actions]).round()
        scene = bpy.context.scene
        scene.frame_start, scene.frame_end = int(ranges.min()), int(ranges.max())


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
    export_gltf(HERE / "scene.glb", whole=whole, export_attributes=True)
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
    files = [bpy.path.abspath(block.filepath) for block in (*bpy.data.images, *bpy.data.libraries)]
    return {"bones": bones, "blank": blank, "kept": kept, "files": list(filter(None, files))}


def export_gltf(path: Path, *, whole: bool, **options: object) -> None:
    call(
        bpy.ops.export_scene.gltf,
        filepath=str(path),
        use_active_scene=True,
        export_all_influences=True,
        export_animations=whole,
        export_morph=whole,
        export_normals=whole,
        export_texcoords=whole,
        export_materials="EXPORT" if whole else "NONE",
        export_extras=whole,
        **options,
    )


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


def save_file(path: Path, destination: Path) -> None:
    """To `path`, for it to be moved to `destination`."""
    suffix = path.suffix.lower()
    if suffix == ".blend":
        keep_links(destination.parent)
        call(bpy.ops.wm.save_as_mainfile, filepath=str(path), copy=True, relative_remap=False)
    elif suffix == ".fbx":
        call(
            bpy.ops.export_scene.fbx,
            filepath=str(path),
            add_leaf_bones=False,
            use_mesh_modifiers=False,  # Applying them would drop the shape keys.
            use_custom_props=True,
            bake_anim_use_nla_strips=False,
            bake_anim_simplify_factor=0,
            path_mode="COPY",
            embed_textures=True,
        )
    elif suffix == ".glb":
        # Applying modifiers drops shape keys.
        export_gltf(path, whole=True, export_apply=not bpy.data.shape_keys)
    else:
        gather_images(path.with_name(f"{path.stem}_textures"))
        textures = "NEW" if suffix == ".usdz" else "KEEP"
        call(
            bpy.ops.wm.usd_export,
            filepath=str(path),
            export_animation=bool(bpy.data.actions),
            export_textures=textures == "NEW",
            export_textures_mode=textures,
            convert_world_material=False,
        )


def keep_links(folder: Path) -> None:
    """Makes relative paths lead to the same files from there."""
    kinds = ("images", "libraries", "sounds", "fonts", "movieclips", "cache_files", "volumes")
    for block in (block for kind in kinds for block in getattr(bpy.data, kind)):
        key = "filepath_raw" if hasattr(block, "filepath_raw") else "filepath"
        if getattr(block, key).startswith("//") and not block.library:
            setattr(
                block, key, bpy.path.relpath(bpy.path.abspath(block.filepath), start=str(folder))
            )


def gather_images(folder: Path) -> None:
    for index, image in enumerate(bpy.data.images):
        source = Path(bpy.path.abspath(image.filepath))
        if not (image.packed_file or source.is_file()):
            continue
        folder.mkdir(exist_ok=True)
        name = f"{index}_{bpy.path.clean_name(Path(image.name).stem)}"
        copy = folder / (name + (source.suffix or f".{image.file_format.lower()}"))
        if image.packed_file:
            copy.write_bytes(image.packed_file.data)
            image.unpack(method="REMOVE")
        else:
            shutil.copyfile(source, copy)
        image.filepath_raw = str(copy)


def answer(request: dict[str, Any]) -> dict[str, Any]:
    step = "open"
    try:
        open_file(request["source"])
        step = "convert"
        skins = find_skins() if request.get("bind", True) else []
        if "output" not in request:
            return describe(skins, request["whole"])
        if "names" in request:
            set_weights(skins, request["names"])
        save_file(Path(request["output"]), Path(request["destination"]))
    except (RuntimeError, TypeError, ValueError) as error:
        lines = [
            line
            for line in str(error).splitlines()
            if line.strip() and not line.startswith("Location")
        ]
        return {"error": f"Blender cannot {step} it: {lines[-1].removeprefix('Error: ')[:300]}"}
    return {}


if __name__ == "__main__":
    result = answer(json.loads((HERE / "request.json").read_text()))
    (HERE / "answer.json").write_text(json.dumps(result))
