"""Bound meshes with their weights, read for a tool and written back."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from bpy.types import Context, Object

import osteo
from osteo._base.arrays import Bools, Indices
from osteo._base.report import about_vertices
from osteo._model.mesh import row_ranges

from ..common import read
from ..common.write import Changes
from . import mirror, selection


def needs_skins(context: Context) -> str | None:
    found = selection.find(context)
    return (
        found.replace("the meshes, and then the armature", "a bound mesh")
        if isinstance(found, str)
        else None
    )


class Place(NamedTuple):
    """Of an object's mesh, or of an image of it."""

    owner: int  # Among the objects.
    rows: slice
    sides: Indices  # For each of the object's joints, which it is here.


class Skins:
    """Only good until the scene next changes. Bones that do not deform have no weight here.

    `meshes` and `weights` have one for each object, and then one for each image that a Mirror
    modifier adds. Indices of vertices run over all of those end to end.
    """

    def __init__(self, rig: Object, objects: Sequence[Object], *, share: bool = True) -> None:
        """With `share`, of linked duplicates only the first counts."""
        self.rig, self.skeleton = rig, read.skeleton(rig)
        first = {skin.data: skin for skin in reversed(objects)}
        self.objects = [skin for skin in objects if first[skin.data] == skin or not share]
        for skin in self.objects:
            skin.update_from_editmode()
        names = self.skeleton.names
        self.locks: list[Bools] = [
            np.isin(names, [group.name for group in skin.vertex_groups if group.lock_weight])
            for skin in self.objects
        ]

    @classmethod
    def selected(cls, context: Context, *, to_write: bool = True) -> "Skins":
        found = selection.find(context)
        if isinstance(found, str):
            raise osteo.InputError(found)
        if to_write:
            selection.check(found)
        context.view_layer.update()
        return cls(found.rig, found.skins)

    @cached_property
    def _halves(self) -> list[tuple[int, mirror.Half]]:
        own = [list(enumerate(mirror.halves(skin, self.rig))) for skin in self.objects]
        flat = [
            (min(place, 1), index, half) for index, one in enumerate(own) for place, half in one
        ]
        return [(index, half) for _, index, half in sorted(flat, key=lambda entry: entry[0])]

    @cached_property
    def meshes(self) -> list[osteo.Mesh]:
        return [half.mesh for _, half in self._halves]

    @cached_property
    def places(self) -> list[Place]:
        same, other = (
            np.arange(len(self.skeleton), dtype=np.int32),
            mirror.other_side(self.skeleton.names),
        )
        sides = np.where(self.skeleton.deform[other], other, same)
        return [
            Place(index, rows, sides if half.swapped else same)
            for (index, half), rows in zip(self._halves, row_ranges(self.meshes), strict=True)
        ]

    @cached_property
    def weights(self) -> Sequence[osteo.Weights]:
        """Normalised around the locks."""
        tables = [read.weights(skin, self.skeleton.names) for skin in self.objects]
        count, deform, weights = len(self.skeleton), self.skeleton.deform, []
        for index, _, sides in self.places:
            (joints, values), locked = tables[index], sides[self.locks[index]]
            weights.append(
                osteo.Weights(
                    sides[joints], values * deform[joints], joint_count=count, locked=locked
                )
            )
        return weights

    def spread(self, masks: Sequence[Bools]) -> Bools:
        """From one for each object."""
        return np.concatenate([masks[place.owner] for place in self.places])

    def chosen(self, only_selected: bool) -> Bools:
        masks = [read.column(skin.data.vertices, "select", bool) for skin in self.objects]
        chosen: Bools = self.spread(masks) | (not only_selected)
        if only_selected and not chosen.any():
            raise osteo.InputError("no vertex is selected")
        return chosen

    def write(self, changes: Changes, results: Sequence[osteo.Weights], chosen: Bools) -> None:
        """`results` has one for each object. Outside Edit Mode."""
        names = self.skeleton.names
        for skin, weights, locked, place in zip(
            self.objects, results, self.locks, self.places, strict=False
        ):
            own = chosen[place.rows]
            used = np.isin(np.arange(len(names)), weights.joints[own][weights.values[own] > 0])
            used |= [name in skin.vertex_groups for name in names]
            if mirror.modifiers(skin):  # It swaps only groups that are both there.
                used |= used[mirror.other_side(names)]
            joints = np.flatnonzero(used & self.skeleton.deform & ~locked)
            changes.weights(skin, {int(joint): names[joint] for joint in joints}, weights, own)

    def short_of_one(self, results: Sequence[osteo.Weights]) -> list[osteo.Finding]:
        """After `write`: vertices where only a locked group could have made up the rest."""
        short = [
            (part.values[:, 0] > 0)
            & ~(part.values * ~locked[part.joints]).any(axis=1)
            & (np.abs(read.weights(skin, self.skeleton.names)[1].sum(axis=1) - 1) > 1e-3)
            if locked.any()
            else np.zeros(len(part), bool)
            for skin, part, locked in zip(self.objects, results, self.locks, strict=True)
        ]
        words = "whose weights do not sum to 1, as they have only locked groups"
        return about_vertices("uneven_sums", np.concatenate(short), words, "warning")
