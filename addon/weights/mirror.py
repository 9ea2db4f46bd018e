"""The halves that Mirror modifiers add. `osteo._host.mirrors` says how they are weighted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

import osteo
from osteo._host.arrays import Indices
from osteo._host.mirrors import MirrorPlane, apply_mirrors

from ..common import read


@dataclass(frozen=True)
class Half:
    """A mesh or a mirror image of it. `swapped` is whether left and right bones trade places."""

    mesh: osteo.Mesh
    swapped: bool


def modifiers(skin: Object) -> list[Any]:
    return [m for m in skin.modifiers if m.type == "MIRROR" and (m.show_viewport or m.show_render)]


def halves(skin: Object, rig: Object | None) -> list[Half]:
    """Returns the mesh itself and then its mirror images, in world space and at rest."""
    points, kept, copies = apply_mirrors(
        read.rest_points(skin).astype(float),
        np.array(read.rest_matrix(skin, rig), float),
        _planes(skin),
    )
    return [Half(read.mesh(skin, points, matrix, kept), swapped) for matrix, swapped in copies]


def other_side(names: Sequence[str]) -> Indices:
    """Returns, for each joint, the joint whose group a Mirror modifier swaps with its own."""
    index = {name: joint for joint, name in enumerate(names)}
    return np.array([index.get(bpy.utils.flip_name(n), index[n]) for n in names], np.int32)


def _planes(skin: Object) -> Iterator[MirrorPlane]:
    for modifier in modifiers(skin):
        plane_to_world = (modifier.mirror_object or skin).matrix_world
        for axis in np.flatnonzero(modifier.use_axis).tolist():
            side = -1 if modifier.use_bisect_flip_axis[axis] else 1
            yield MirrorPlane(
                object_to_plane=np.array(plane_to_world.inverted_safe() @ skin.matrix_world, float),
                axis=axis,
                merge_distance=modifier.merge_threshold if modifier.use_mirror_merge else 0,
                kept_side=side if modifier.use_bisect_axis[axis] else 0,
                swaps_sides=modifier.use_mirror_vertex_groups,
            )
