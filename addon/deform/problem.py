"""The scene's meshes and handles as arrays, in the space of the first mesh."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from bpy.types import Object

import osteo
from osteo._base.arrays import Bools, Doubles, Floats
from osteo._base.jobs import Work
from osteo._deform.deformer import building
from osteo._model.mesh import connections, mirror_images

from ..common import read
from . import stored


@dataclass(frozen=True)
class Problem:
    """Only good until the scene next changes. Masks are over the meshes end to end."""

    skins: list[Object]
    points: list[Floats]  # At rest, each in its own space.
    places: list[Doubles]  # From there to the first one's.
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
        return list(map(read.mesh, self.skins, self.points, self.places))

    @cached_property
    def rest(self) -> Doubles:
        return np.vstack(list(map(read.transformed, self.places, self.points)))

    def fingerprint(self) -> tuple[object, ...]:
        """Equal for problems that one deformer serves."""
        arrays = [*self.points, *self.groups, *([] if self.region is None else [self.region])]
        places = [np.round(place, 4).tolist() for place in self.places]
        faces = list(map(stored.topology, self.skins))
        return (
            [zlib.crc32(a.data) for a in arrays],
            len(self.groups),
            places,
            faces,
            self.order,
            self.mirror,
        )

    def holdings(self) -> list[Bools]:
        """The groups, with each point of the surface and all its twins in the newest that has it.
        An anchor gives way to the mirror image of a handle."""
        ids = connections(self.meshes)[0]
        holder = np.full(len(ids), -1)
        for index, group in enumerate(self.groups):
            holder[ids[group]] = index
        if self.mirror:
            images, anchored = mirror_images(self.meshes, self.mirror), np.array(self.anchors)
            moving = (holder[ids] >= 0) & ~anchored[holder[ids]]
            facing = ids[images[moving & (images >= 0)]]
            holder[facing[anchored[holder[facing]]]] = -1
        return [holder[ids] == index for index in range(len(self.groups))]

    def binding(self) -> Work[osteo.BiharmonicDeformer]:
        return building(self.meshes, self.holdings(), self.region, self.order, self.mirror)

    def split(self, by_vertex: Any) -> list[Any]:
        """Each mesh's rows."""
        return np.split(by_vertex, np.cumsum([len(points) for points in self.points])[:-1])

    def shapes(self, moves: Doubles) -> list[Floats]:
        """Each mesh's points in its own space. One that has not moved keeps its very bits."""
        return [
            (points + own @ np.linalg.pinv(place[:3, :3]).T).astype(np.float32)
            for points, own, place in zip(self.points, self.split(moves), self.places, strict=True)
        ]


def matrices(state: Any) -> Doubles:
    """Each handle's move from rest. Rounding does not count as a move."""
    handles, first = stored.handles(state), state.meshes[0].skin
    moves = np.empty((len(handles), 4, 4))
    for move, handle in zip(moves, handles, strict=True):
        move[:], rest = relative(handle.empty, first), np.array(handle.rest, float)
        move[:3, 3] -= move[:3, :3] @ rest
        if np.abs(move - np.eye(4)).max() < 1e-6 * min(1, handle.empty.empty_display_size * 10):
            move[:] = np.eye(4)
    return moves


def relative(thing: Object, first: Object) -> Doubles:
    if thing == first:
        return np.eye(4)
    if thing.parent == first and thing.parent_type == "OBJECT" and not thing.constraints:
        left, right = np.array(thing.matrix_parent_inverse, float), thing.matrix_basis
    else:
        left, right = np.linalg.pinv(np.array(first.matrix_world, float)), thing.matrix_world
    product: Doubles = left @ np.array(right, float)
    return product


def frame_of(rest: Doubles, moved: Doubles) -> Doubles:
    """Where an empty must stand to take these points from rest to there, as near as it can."""
    before, after = rest - rest.mean(axis=0), moved - moved.mean(axis=0)
    stiffness = (1e-4 * np.sum(before**2) + 1e-30) * np.eye(3)  # Where the points do not say.
    frame = np.eye(4)
    frame[:3, :3] += np.linalg.solve(before.T @ before + stiffness, before.T @ (after - before)).T
    frame[:3, 3] = moved.mean(axis=0)
    return frame
