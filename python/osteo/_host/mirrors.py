"""Meshes that are modelled as one half, and completed by the host's mirror modifiers.

The mirror images are solved along with the half, so that the surface is closed and its weights
blend across the middle. Their own weights are then dropped: the host makes them again by swapping
left and right joints. A `joint_map` has, for each joint, the joint that it is swapped with.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from osteo._base.arrays import Bools, Doubles, Indices
from osteo._host.arrays import transform_points
from osteo._model.weights import Weights
from osteo._weights.existing import Existing

_MIN_AGREEMENT = 0.9


class MirrorPlane(NamedTuple):
    """One reflection that the host applies to a mesh."""

    object_to_plane: Doubles  # (4, 4), into a space whose origin is on the plane.
    axis: int  # The axis of that space that is normal to the plane.
    merge_distance: float  # A vertex that is nearer than this to its image goes onto the plane.
    kept_side: int  # 1 or -1 if the mesh is cut at the plane and only that side stays; else 0.
    swaps_sides: bool  # Whether left and right joints trade places on the image.


class Mirrored(NamedTuple):
    """A mesh and its mirror images, as copies of one set of points."""

    points: Doubles  # In the object's space, with merged and cut vertices moved onto the planes.
    kept: Bools  # By vertex. Only a triangle that touches a kept vertex outlasts the cuts.
    copies: list[tuple[Doubles, bool]]  # Each one's matrix to the world, and if sides are swapped.


def apply_mirrors(
    points: Doubles, object_to_world: Doubles, planes: Iterable[MirrorPlane]
) -> Mirrored:
    """Reflects a mesh in each plane in turn. The first copy is the mesh itself."""
    kept, copies = np.ones(len(points), bool), [(object_to_world, False)]
    for to_plane, axis, merge_distance, kept_side, swaps_sides in planes:
        from_plane, plane_points = np.linalg.pinv(to_plane), transform_points(to_plane, points)
        plane_points[2 * np.abs(plane_points[:, axis]) < merge_distance, axis] = 0
        if kept_side:
            heights = plane_points[:, axis] * kept_side
            kept &= heights > 0
            plane_points[heights < 0, axis] = 0
        points = transform_points(from_plane, plane_points)
        object_flip = from_plane @ np.diag(np.where(np.arange(4) == axis, -1, 1)) @ to_plane
        world_flip = object_to_world @ object_flip @ np.linalg.pinv(object_to_world)
        copies += [(world_flip @ matrix, swapped != swaps_sides) for matrix, swapped in copies]
    return Mirrored(points, kept, copies)


def swap_sides(existing: Existing, joint_map: Indices) -> Existing:
    """Returns the existing weights of a mesh as its mirror image has them."""
    return replace(existing, joints=joint_map[existing.joints], roles=existing.roles[joint_map])


def reproduces_image(own: Weights, image: Weights, joint_map: Indices | None) -> bool:
    """Whether the host's mirror will give an image about the weights that were solved for it.

    `own` is the result for the mesh itself. `joint_map` is None if the host swaps no joints.
    """
    strongest = own.joints[:, :1] if joint_map is None else joint_map[own.joints[:, :1]]
    agrees = ((image.joints == strongest) & (image.values > 0)).any(axis=1)
    judged = (own.values[:, 0] > 0) & (own.report.shells >= 0)
    return bool(agrees[judged].sum() >= _MIN_AGREEMENT * judged.sum())
