"""Adds meshes and handles to a deformation, and restores the meshes when it ends."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object

import osteo
from osteo._host.arrays import Doubles, transform_points
from osteo._host.handles import fit_frame

from ..common import checks, read
from ..common.write import Changes, remove_shape_keys
from . import live, stored
from .problem import Problem, relative

_PREVIEW = "Osteo Handles"


def wanted_meshes(context: Context) -> list[Object]:
    """Returns the meshes already in the deformation, then the active one, then other selected."""
    state = context.scene.osteo_deform
    stored.check_version(state)
    if state.meshes and not stored.is_under_way(state):
        _forget(state)
    members = [entry.skin for entry in state.meshes if stored.is_there(entry.skin)]
    chosen = [*context.selected_objects, *(context.objects_in_mode or ())]
    chosen.sort(key=lambda obj: obj != context.active_object)
    skins = list(dict.fromkeys(obj for obj in members + chosen if obj.type == "MESH"))
    owners: dict[Any, Object] = {}
    for skin in skins:
        read.check_local(skin)
        checks.check_relative_keys(skin)
        if (other := owners.setdefault(skin.data, skin)) != skin:
            raise osteo.InputError(
                f'"{skin.name}" and "{other.name}" share one mesh; deselect one, or unlink them'
            )
    return skins


def add_meshes(changes: Changes, state: Any, skins: Sequence[Object]) -> None:
    """Gives each mesh that is new to the deformation an entry and a preview shape key."""
    changes.set(state, "version", stored.VERSION)
    for skin in skins:
        entry = next((entry for entry in state.meshes if entry.skin == skin), None)
        if entry is None:
            entry = state.meshes.add()
            changes.on_failure(state.meshes.remove, len(state.meshes) - 1)
            entry.skin = skin
            stored.note_as_bound(entry)
            entry.had_keys, entry.was_solo = bool(skin.data.shape_keys), skin.show_only_shape_key
            changes.set(skin, "show_only_shape_key", False)
            add_preview(entry)
            changes.on_failure(_remove_key, skin, entry.key, entry.had_keys)


def add_preview(entry: Any) -> None:
    """Gives an entry its preview key: a new one, or one that was renamed or came with a split."""
    skin, active = entry.skin, entry.skin.active_shape_key_index
    if not skin.data.shape_keys:
        skin.shape_key_add(name="Basis", from_mix=False)
    keys = skin.data.shape_keys.key_blocks
    if _PREVIEW in keys and keys.find(_PREVIEW) > 0:
        entry.key, entry.had_keys = _PREVIEW, entry.had_keys and len(keys) > 2
        return
    for key in keys[1:] if entry.written else ():
        if stored.checksum(read.column(key.points, "co", np.float32, 3)) == entry.written:
            entry.key = key.name
            return
    key = skin.shape_key_add(name=_PREVIEW, from_mix=False)
    key.points.foreach_set("co", read.rest_points(skin).ravel())
    key.value, entry.key, skin.active_shape_key_index = 1, key.name, active


def shown_points(state: Any) -> Doubles:
    """Returns the points of all the preview keys, end to end, in the first mesh's space."""
    first = state.meshes[0].skin
    return np.vstack(
        [
            transform_points(
                relative(entry.skin, first),
                read.column(stored.preview(entry).points, "co", np.float32, 3),
            )
            for entry in state.meshes
        ]
    )


def place_empties(context: Context, frames: Sequence[Doubles]) -> None:
    """Moves the empties to frames in the first mesh's space, whatever they are parented to."""
    state = context.scene.osteo_deform
    first, empties = state.meshes[0].skin, [handle.empty for handle in stored.handles(state)]
    pairs = sorted(zip(empties, frames, strict=True), key=lambda p: -len(p[0].children_recursive))
    with live.paused:
        for empty, frame in pairs:
            if empty.parent == first and empty.parent_type == "OBJECT":
                empty.matrix_parent_inverse.identity()
                empty.matrix_basis = frame.T.tolist()
            else:
                context.view_layer.update()
                empty.matrix_world = (np.array(first.matrix_world, float) @ frame).T.tolist()
        context.view_layer.update()
    state.shown = ""


def recentre(context: Context) -> None:
    """Fits the handles to the preview keys after the basis has moved, as by Apply Transform."""
    state = context.scene.osteo_deform
    problem, shown, frames = Problem.of(state), shown_points(state), []
    for handle, group in zip(stored.handles(state), problem.groups, strict=True):
        rest, moved = (problem.rest[group], shown[group]) if group.any() else (shown[:1], shown[:1])
        handle.rest = rest.mean(axis=0)
        frames.append(fit_frame(rest, moved))
    place_empties(context, frames)


def add_empty(changes: Changes, context: Context, name: str, points: Doubles) -> Object:
    """Adds an empty at the centre of `points`, which are in the first mesh's space."""
    first = context.scene.osteo_deform.meshes[0].skin
    empty = bpy.data.objects.new(name, None)
    changes.on_failure(bpy.data.objects.remove, empty)
    first.users_collection[0].objects.link(empty)
    empty.parent, empty.location, empty.show_in_front = first, points.mean(axis=0), True
    diagonal = float(np.linalg.norm(np.ptp(np.array(first.bound_box), axis=0)))
    spread = float(np.sqrt(points.var(axis=0).sum()))
    empty.empty_display_size = float(np.clip(spread, diagonal / 200, diagonal / 30))
    return empty


def release(state: Any) -> None:
    """Removes all that the deformation added to the scene, except its options."""
    names = [stored.REGION, *(handle.attribute for handle in state.handles)]
    for entry in state.meshes:
        if (skin := entry.skin) is None:
            continue
        _remove_key(skin, entry.key if stored.preview(entry) else "", entry.had_keys)
        skin.show_only_shape_key = entry.was_solo
        for name in names:
            if name in skin.data.attributes:
                skin.data.attributes.remove(skin.data.attributes[name])
    empties = [handle.empty for handle in state.handles if handle.empty]
    _forget(state)
    for empty in empties:
        bpy.data.objects.remove(empty)
    live.remember(None, None)


def _forget(state: Any) -> None:
    state.meshes.clear()
    state.handles.clear()
    state.has_region, state.shown = False, ""


def _remove_key(skin: Object, name: str, had_keys: bool) -> None:
    if name:
        active = skin.active_shape_key.name
        skin.shape_key_remove(skin.data.shape_keys.key_blocks[name])
        skin.active_shape_key_index = max(skin.data.shape_keys.key_blocks.find(active), 0)
    if not had_keys and skin.data.shape_keys and len(skin.data.shape_keys.key_blocks) == 1:
        points = read.rest_points(skin)
        remove_shape_keys(skin)
        skin.data.vertices.foreach_set("co", points.ravel())
    skin.data.update()
