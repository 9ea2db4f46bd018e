"""Blender data as Osteo's arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

import osteo


def column(items: Any, name: str, dtype: type, width: int = 1) -> NDArray[Any]:
    """One property of every item. Fastest with the type that Blender stores."""
    values: NDArray[Any] = np.empty(len(items) * width, dtype)
    items.foreach_get(name, values)
    return values.reshape(-1, width) if width > 1 else values


def in_world(thing: Object, points: NDArray[Any]) -> NDArray[np.float64]:
    matrix = np.array(thing.matrix_world, float)
    moved: NDArray[np.float64] = points @ matrix[:3, :3].T + matrix[:3, 3]
    return moved


def rest_mesh(skin: Object) -> osteo.Mesh:
    """In world space, before modifiers."""
    mesh = skin.data
    vertices = in_world(skin, column(mesh.vertices, "co", np.float32, 3))
    return osteo.Mesh(vertices, column(mesh.loop_triangles, "vertices", np.int32, 3))


def skeleton(rig: Object) -> osteo.Skeleton:
    """At rest, in world space."""
    bones = rig.data.bones
    return osteo.Skeleton(
        in_world(rig, column(bones, "head_local", np.float32, 3)),
        [bone.parent.name if bone.parent else None for bone in bones],
        names=bones.keys(),
        tails=in_world(rig, column(bones, "tail_local", np.float32, 3)),
        deform=column(bones, "use_deform", bool),
    )
