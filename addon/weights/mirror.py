"""The halves that Mirror modifiers add.

They are solved along with the mesh, so that it is closed and its weights blend across the middle.
Their own weights are dropped: the modifier makes them again by swapping the sides' groups.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

import osteo
from osteo._base.arrays import Doubles, Indices
from osteo._weights.existing import Existing

from ..common import read


@dataclass(frozen=True)
class Half:
    """`swapped` is whether left and right bones trade places on it."""

    mesh: osteo.Mesh
    swapped: bool


def modifiers(skin: Object) -> list[Any]:
    return [m for m in skin.modifiers if m.type == "MIRROR" and (m.show_viewport or m.show_render)]


def halves(skin: Object, rig: Object) -> list[Half]:
    """The mesh itself, and then its mirror images."""
    points = read.rest_points(skin).astype(float)
    kept = np.ones(len(points), bool)
    copies = [(np.array(read.rest_matrix(skin, rig), float), False)]
    for modifier in modifiers(skin):
        plane = (modifier.mirror_object or skin).matrix_world
        to_plane = np.array(plane.inverted_safe() @ skin.matrix_world, float)
        from_plane = np.linalg.pinv(to_plane)
        for axis in np.flatnonzero(modifier.use_axis).tolist():
            placed = _snapped(read.transformed(to_plane, points), axis, modifier)
            if modifier.use_bisect_axis[axis]:
                side = placed[:, axis] * (-1 if modifier.use_bisect_flip_axis[axis] else 1)
                kept &= side > 0
                placed[side < 0, axis] = 0
            points = read.transformed(from_plane, placed)
            flip = from_plane @ np.diag(np.where(np.arange(4) == axis, -1, 1)) @ to_plane
            world = copies[0][0] @ flip @ np.linalg.pinv(copies[0][0])
            swaps = modifier.use_mirror_vertex_groups
            copies += [(world @ matrix, swapped != swaps) for matrix, swapped in copies]
    return [Half(read.mesh(skin, points, matrix, kept), swapped) for matrix, swapped in copies]


def other_side(names: Sequence[str]) -> Indices:
    """For each joint, the one whose group the modifier swaps with its own."""
    index = {name: joint for joint, name in enumerate(names)}
    return np.array([index.get(bpy.utils.flip_name(n), index[n]) for n in names], np.int32)


def swap_sides(existing: Existing, names: Sequence[str]) -> Existing:
    other = other_side(names)
    return replace(existing, joints=other[existing.joints], roles=existing.roles[other])


def reproduces(
    own: osteo.Weights, image: osteo.Weights, swapped: bool, names: Sequence[str]
) -> bool:
    """Whether the modifier will give the image about the weights that were solved for it."""
    joints = other_side(names)[own.joints[:, :1]] if swapped else own.joints[:, :1]
    has_it = ((image.joints == joints) & (image.values > 0)).any(axis=1)
    judged = (own.values[:, 0] > 0) & (own.report.shells >= 0)
    return bool(has_it[judged].sum() >= 0.9 * judged.sum())


def _snapped(points: Doubles, axis: int, modifier: Any) -> Doubles:
    """Those that the modifier merges with their image go onto the plane."""
    if modifier.use_mirror_merge:
        points[2 * np.abs(points[:, axis]) < modifier.merge_threshold, axis] = 0
    return points
