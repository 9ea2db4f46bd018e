"""Runs inside Blender, for script.py. Calls importers and exporters, set to lose the least."""

import json
import shutil
import struct
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import bpy

driven_shapes: Any = import_module("driven_shapes")
usd: Any = import_module("script_usd")


def call(operator: Any, **options: object) -> None:
    """Calls an operator with those of the options that this version of Blender has."""
    try:
        known = operator.get_rna_type().properties.keys()
    except KeyError:
        raise RuntimeError(f"this Blender was built without {operator.idname_py()}") from None
    if operator(**{name: options[name] for name in options if name in known}) != {"FINISHED"}:
        raise RuntimeError("it gave up")


class Source:
    """A file that is opened or imported into Blender on construction.

    Each take of an imported file becomes NLA tracks of the same name, one on each data-block that
    the take animates.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.suffix = path, path.suffix.lower()
        if self.suffix == ".blend":
            call(bpy.ops.wm.open_mainfile, filepath=str(path), load_ui=False, use_scripts=False)
            if bpy.context.object and bpy.context.object.mode != "OBJECT":
                bpy.ops.object.mode_set(mode="OBJECT")
            return
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        if self.suffix == ".fbx":
            call(bpy.ops.import_scene.fbx, filepath=str(path), anim_offset=0)
            _disconnect_bones()
            _sort_into_takes()
        elif self.suffix == ".glb":
            copy = _with_still_animation(path)
            call(bpy.ops.import_scene.gltf, filepath=str(copy), disable_bone_shape=True)
        else:
            call(bpy.ops.wm.usd_import, filepath=str(path))
            usd.take_frame_rate(path)
            usd.join_actions(_animated())
            return
        if takes := _takes():
            _activate_take(next(iter(takes.values())))

    def links(self) -> list[str]:
        """Returns the paths of the images, libraries and USD layers that the file refers to."""
        paths = [
            bpy.path.abspath(block.filepath) for block in (*bpy.data.images, *bpy.data.libraries)
        ]
        if self.suffix.startswith(".usd"):
            paths += usd.dependencies(self.path)
        return list(filter(None, paths))

    def save(self, path: Path, destination: Path, attributes: bool) -> Iterator[tuple[str, str]]:
        """Saves the scene to `path`, from where the caller will move it to `destination`.

        Yields the kind and the message of a warning for each loss. A .glb gets the meshes' own
        attributes only if `attributes`.
        """
        suffix = path.suffix.lower()
        if suffix == ".blend":
            yield from self._save_blend(path, destination)
            return
        meshes = [obj for obj in bpy.context.scene.objects if obj.type == "MESH"]
        kinds = ("ARMATURE", "SUBSURF")
        modified = [
            m.name for m in meshes if any(modifier.type not in kinds for modifier in m.modifiers)
        ]
        if modified and bpy.data.shape_keys:
            yield (
                "unapplied_modifiers",
                f"to keep shape keys, the modifiers of {modified[0]} are left out",
            )
        if suffix == ".glb":
            export_gltf(
                path, whole=True, export_apply=not bpy.data.shape_keys, export_attributes=attributes
            )
        else:
            yield from self._prepare_for_usd()
            _save_usd(path)

    def _prepare_for_usd(self) -> Iterator[tuple[str, str]]:
        playing = {block.animation_data.action for block in _animated()} - {None}
        if self.suffix == ".blend":
            tracks = (track for block in _animated() for track in block.animation_data.nla_tracks)
            playing |= {
                strip.action for track in tracks if not track.mute for strip in track.strips
            }
            if lost := [action.name for action in bpy.data.actions if action not in playing]:
                message = f"USD holds what the scene plays, so actions such as {lost[0]} are lost"
                yield "lost_animations", message
        elif len(takes := _takes()) > 1:
            yield "lost_animations", f"USD holds one animation, so only {next(iter(takes))} is kept"
        if self.suffix == ".glb":
            usd.fit_frame_rate(playing)
        if plain := list(usd.give_surfaces()):
            yield (
                "lost_materials",
                f"materials with no Principled BSDF, such as {plain[0]}, are bare",
            )
        usd.leave_only_armatures()
        if bpy.data.actions:
            usd.mend_skeletons()

    def _save_blend(self, path: Path, destination: Path) -> Iterator[tuple[str, str]]:
        old, new = bpy.data.version[:2], bpy.app.version[:2]
        if self.suffix == ".blend" and old[0] < new[0]:
            versions = [".".join(map(str, version)) for version in (old, new)]
            message = "it is from Blender {}, which may not open what {} saves".format(*versions)
            message += "; set OSTEO_BLENDER to the right one"
            if destination.resolve() == self.path.resolve():
                raise RuntimeError(message)
            yield "newer_blend", message
        remap_relative_paths(destination.parent)
        call(bpy.ops.wm.save_as_mainfile, filepath=str(path), copy=True, relative_remap=False)


def hidden_meshes() -> dict[str, bool]:
    """Returns the names of the scene's hidden meshes, and for each whether renders show it."""

    def rendered(layer: Any) -> Iterator[Any]:
        if not (layer.exclude or layer.collection.hide_render):
            yield from (obj for obj in layer.collection.objects if not obj.hide_render)
            for child in layer.children:
                yield from rendered(child)

    shown = set(rendered(bpy.context.view_layer.layer_collection))
    meshes = (obj for obj in bpy.context.scene.objects if obj.type == "MESH")
    return {m.name: m in shown for m in meshes if m not in shown or not m.visible_get()}


def export_gltf(path: Path, *, whole: bool, **options: object) -> None:
    with ExitStack() as undo:
        for obj in bpy.context.scene.objects if whole else ():
            driven_shapes.expose_drivers(undo, obj, bpy.data.meshes)
        call(
            bpy.ops.export_scene.gltf,
            filepath=str(path),
            use_active_scene=True,
            export_all_influences=True,
            export_animations=whole,
            export_merge_animation="ACTION" if bpy.data.filepath else "NLA_TRACK",
            export_morph=whole,
            export_normals=whole,
            export_texcoords=whole,
            export_materials="EXPORT" if whole else "NONE",
            export_extras=whole,
            **options,
        )


def _with_still_animation(path: Path) -> Path:
    """Returns a copy of a .glb, beside this script, whose first animation moves nothing.

    The importer plays the first animation, which would leave its values in every channel that the
    chosen take has no keys for.
    """
    data = path.read_bytes()
    end = 20 + int.from_bytes(data[12:16], "little")
    tree = json.loads(data[20:end])
    if len(animations := tree.get("animations", [])) < 2:
        return path
    for index, animation in enumerate(animations):
        animation["name"] = animation.get("name") or f"Anim_{index}"  # The importer's own default.
    animations.insert(0, {"name": "osteo_still", "channels": [], "samplers": []})
    text = json.dumps(tree).encode()
    text += b" " * (-len(text) % 4)
    sizes = struct.pack("<II", 20 + len(text) + len(data) - end, len(text))
    copy = Path(__file__).with_name("still.glb")
    copy.write_bytes(data[:8] + sizes + b"JSON" + text + data[end:])
    return copy


def _animated() -> list[Any]:
    return [block for block in (*bpy.data.objects, *bpy.data.shape_keys) if block.animation_data]


def _disconnect_bones() -> None:
    """Frees the bones that the FBX importer connected, since those ignore their location's keys."""
    for armature in (obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE"):
        bpy.context.view_layer.objects.active = armature
        bpy.ops.object.mode_set(mode="EDIT")
        for bone in armature.data.edit_bones:
            bone.use_connect = False
        bpy.ops.object.mode_set(mode="OBJECT")


def _sort_into_takes() -> None:
    """Puts each action of an FBX that Osteo made on an NLA track that is named for its take.

    The importer names an action for its owner, its take and perhaps its layer.
    """
    for block in _animated():
        for action in (a for a in bpy.data.actions if a.name.startswith(f"{block.name}|")):
            track = block.animation_data.nla_tracks.new()
            track.name = action.name[len(block.name) + 1 :].removesuffix("|BaseLayer")
            track.mute = True
            track.strips.new(track.name, int(action.frame_range[0]), action)


def _takes() -> dict[str, dict[Any, Any]]:
    """Returns each take by name, as the NLA strip of each data-block that it animates."""
    takes: dict[str, dict[Any, Any]] = {}
    for block in _animated():
        for track in (track for track in block.animation_data.nla_tracks if track.strips):
            takes.setdefault(track.name, {})[block] = track.strips[0]
    return takes


def _activate_take(take: dict[Any, Any]) -> None:
    for block in _animated():
        data, strip = block.animation_data, take.get(block)
        data.action = strip and strip.action
        if strip and (slot := getattr(strip, "action_slot", None)):
            data.action_slot = slot
    ends = [end for strip in take.values() for end in strip.action.frame_range]
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = round(min(ends)), round(max(ends))


def _save_usd(path: Path) -> None:
    gather_images(path.with_name(f"{path.stem}_textures"))
    textures = "NEW" if path.suffix == ".usdz" else "KEEP"
    call(
        bpy.ops.wm.usd_export,
        filepath=str(path),
        export_animation=bool(bpy.data.actions),
        export_textures=textures == "NEW",
        export_textures_mode=textures,
        convert_world_material=False,
    )


def remap_relative_paths(folder: Path) -> None:
    """Remaps relative paths, so that they lead to the same files from `folder`."""
    kinds = ("images", "libraries", "sounds", "fonts", "movieclips", "cache_files", "volumes")
    for block in (block for kind in kinds for block in getattr(bpy.data, kind)):
        key = "filepath_raw" if hasattr(block, "filepath_raw") else "filepath"
        if getattr(block, key).startswith("//") and not block.library:
            path = bpy.path.abspath(block.filepath)
            with suppress(ValueError):  # No relative path leads to another drive.
                path = bpy.path.relpath(path, start=str(folder))
            setattr(block, key, path)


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
