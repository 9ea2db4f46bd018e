"""The scene's meshes and handles as arrays, in the space of the first mesh."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from bpy.types import Object

import osteo
from osteo._host import handles, jobs
from osteo._host.arrays import Bools, Doubles, Floats, transform_points

from ..common import read
from . import stored


@dataclass(frozen=True)
class Problem:
    """The meshes and handles, until the scene next changes. Masks span the meshes end to end."""

    skins: list[Object]
    points: list[Floats]  # Each mesh's vertices at rest, in its own space.
    to_first: list[Doubles]  # Each mesh's matrix from its own space to the first mesh's.
    groups: list[Bools]
    anchors: list[bool]
    region: Bools | None
    order: int
    mirror: str | None

    @classmethod
    def of(cls, state: Any, skins: Sequence[Object] = ()) -> "Problem":
        skins = list(skins) or [entry.skin for entry in state.meshes]

        def mask(name: str) -> Bools:
            return np.concatenate([read.flags(skin, name) for skin in skins])

        return cls(
            skins,
            [read.rest_points(skin) for skin in skins],
            [relative(skin, skins[0]) for skin in skins],
            [mask(handle.attribute) for handle in stored.handles(state)],
            [handle.is_anchor for handle in stored.handles(state)],
            mask(stored.REGION) if state.has_region else None,
            state.order,
            "x" if state.use_mirror_x else None,
        )

    @cached_property
    def meshes(self) -> list[osteo.Mesh]:
        return list(map(read.mesh, self.skins, self.points, self.to_first))

    @cached_property
    def rest(self) -> Doubles:
        return np.vstack(list(map(transform_points, self.to_first, self.points)))

    def fingerprint(self) -> tuple[object, ...]:
        """Returns a value that is equal for problems that one deformer can serve."""
        arrays = [*self.points, *self.groups, *([] if self.region is None else [self.region])]
        to_first = [np.round(matrix, 4).tolist() for matrix in self.to_first]
        faces = list(map(stored.topology, self.skins))
        return (
            [zlib.crc32(a.data) for a in arrays],
            len(self.groups),
            to_first,
            faces,
            self.order,
            self.mirror,
        )

    def disjoint_groups(self) -> list[Bools]:
        return handles.disjoint_groups(self.meshes, self.groups, self.anchors, self.mirror)

    def deformer_work(self) -> jobs.Work[osteo.BiharmonicDeformer]:
        groups = self.disjoint_groups()
        return jobs.deformer_work(self.meshes, groups, self.region, self.order, self.mirror)


def handle_moves(state: Any) -> Doubles:
    """Returns each handle's (4, 4) move from rest, in the first mesh's space."""
    first = state.meshes[0].skin
    moves = [
        handles.move_from_rest(
            relative(handle.empty, first),
            np.array(handle.rest, float),
            handle.empty.empty_display_size,
        )
        for handle in stored.handles(state)
    ]
    return np.reshape(moves, (-1, 4, 4))


def relative(obj: Object, first: Object) -> Doubles:
    """Returns the matrix from an object's space to that of the first mesh."""
    if obj == first:
        return np.eye(4)
    if obj.parent == first and obj.parent_type == "OBJECT" and not obj.constraints:
        left, right = np.array(obj.matrix_parent_inverse, float), obj.matrix_basis
    else:
        left, right = np.linalg.pinv(np.array(first.matrix_world, float)), obj.matrix_world
    product: Doubles = left @ np.array(right, float)
    return product
