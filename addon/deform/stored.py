"""What a scene keeps of a deformation that is under way. It is saved, and undone, with the scene.

Format 1. `Scene.osteo_deform` holds the groups below. Each handle's vertices, and the region's,
are a boolean attribute on each mesh. The result is shown in a shape key, so the mesh is untouched.
"""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Context, Object, PropertyGroup, Scene

import osteo
from osteo._host.arrays import Floats

from ..common import checks, read

VERSION = 1
REGION = ".osteo_region"

# Each is called with the scene when the user changes an option of its deformation.
option_listeners: list[Callable[[Scene], None]] = []


def _changed(settings: Any, context: Context) -> None:
    for listener in option_listeners:
        listener(settings.id_data)


class OSTEO_PG_deformed_mesh(PropertyGroup):
    skin: PointerProperty(type=Object)
    topology: StringProperty(description="A checksum of its faces when it was bound")
    shape: StringProperty(description="A checksum of its basis then")
    key: StringProperty(description="The shape key that shows the result")
    written: StringProperty(description="A checksum of that key, to find it by if it is renamed")
    had_keys: BoolProperty()
    was_solo: BoolProperty(description="Whether only its active shape key was shown")


class OSTEO_PG_handle(PropertyGroup):
    empty: PointerProperty(type=Object)
    attribute: StringProperty()
    is_anchor: BoolProperty()
    rest: FloatVectorProperty(description="Its place at rest, in the space of the first mesh")


class OSTEO_PG_deform(PropertyGroup):
    version: IntProperty()
    meshes: CollectionProperty(type=OSTEO_PG_deformed_mesh)
    handles: CollectionProperty(type=OSTEO_PG_handle)
    has_region: BoolProperty()
    shown: StringProperty(description="A checksum of the handles and options that the keys show")

    order: IntProperty(
        name="Smoothness",
        description="1 stretches like a membrane, 2 bends like a plate, and 3 is rounder still",
        default=2,
        min=1,
        max=3,
        options=set(),
        update=_changed,
    )
    arap_iterations: IntProperty(
        name="Rigidity",
        description="Steps that keep the surface from shrinking where handles are turned far",
        min=0,
        soft_max=30,
        max=1000,
        options=set(),
        update=_changed,
    )
    use_mirror_x: BoolProperty(
        name="Mirror X",
        description="Apply the handles to both sides of the first mesh",
        options=set(),
        update=_changed,
    )


CLASSES = [OSTEO_PG_deformed_mesh, OSTEO_PG_handle, OSTEO_PG_deform]


def is_there(obj: Object | None) -> bool:
    """Whether an object is still in use. A deleted one lives on while a property points to it."""
    return obj is not None and bool(obj.users_collection)


def is_under_way(state: Any) -> bool:
    """Whether the scene has a deformation, and not just another scene's copied settings."""
    if not state.meshes:
        return False
    first = state.meshes[0].skin
    return not is_there(first) or state.id_data in first.users_scene


def handles(state: Any) -> list[Any]:
    return [handle for handle in state.handles if is_there(handle.empty)]


def preview(entry: Any) -> Any:
    """Returns the shape key that shows the result on an entry's mesh, or None if it is gone."""
    keys = entry.skin.data.shape_keys if entry.skin else None
    return keys.key_blocks[entry.key] if keys and keys.key_blocks.find(entry.key) > 0 else None


def topology(skin: Object) -> str:
    corners = skin.data.attributes.get(".corner_vert")
    checksum = zlib.crc32(read.column(corners.data, "value", np.int32).data) if corners else 0
    return f"{len(skin.data.vertices)} {len(skin.data.polygons)} {checksum:08x}"


def checksum(points: Floats) -> str:
    return f"{zlib.crc32(points.data):08x}"


def note_as_bound(entry: Any) -> None:
    entry.topology, entry.shape = topology(entry.skin), checksum(read.rest_points(entry.skin))


def check_version(state: Any) -> None:
    checks.check_format(state.version, VERSION, "these handles")


def staleness(state: Any) -> str | None:
    """Returns why the meshes must be bound again, or None if they need not be."""
    for entry in state.meshes:
        if not is_there(entry.skin):
            return "the handles are stale: one of their meshes has been deleted"
        if entry.topology != topology(entry.skin):
            return f'the handles are stale: the topology of "{entry.skin.name}" has changed'
        if entry.shape != checksum(read.rest_points(entry.skin)):
            return f'the handles are stale: the vertices of "{entry.skin.name}" have been moved'
        if preview(entry) is None:
            return f'the handles are stale: "{entry.skin.name}" has lost the shape key {entry.key}'
    return None


def check_fresh(state: Any) -> None:
    check_version(state)
    if reason := staleness(state):
        advice = "rebind them" if is_there(state.meshes[0].skin) else "remove them"
        raise osteo.OsteoError(f"{reason}; {advice}")
