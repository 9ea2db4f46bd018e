"""Bound meshes with their weights, read for a tool and written back."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from bpy.types import Context, Object

import osteo
from osteo._host.arrays import Bools, Indices
from osteo._host.meshes import row_ranges
from osteo._host.reports import about_vertices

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


class MeshCopy(NamedTuple):
    """One of the meshes that are solved: an object's own mesh, or a mirror image of it."""

    owner: int  # The object's index in `Skins.objects`.
    rows: slice
    joint_map: Indices  # By joint of the object, the joint that takes its place on this copy.


class Skins:
    """Bound meshes, until the scene next changes. Bones that do not deform have no weight here.

    `meshes`, `weights` and `copies` have an item for each object, and then one for each image that
    a Mirror modifier adds. Vertex indices run over all those meshes end to end.
    """

    def __init__(self, rig: Object, objects: Sequence[Object], *, share: bool = True) -> None:
        """With `share`, only the first of any linked duplicates is taken."""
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
        by_object = list(enumerate(mirror.halves(skin, self.rig) for skin in self.objects))
        originals = [(index, halves[0]) for index, halves in by_object]
        return originals + [(index, half) for index, halves in by_object for half in halves[1:]]

    @cached_property
    def meshes(self) -> list[osteo.Mesh]:
        return [half.mesh for _, half in self._halves]

    @cached_property
    def copies(self) -> list[MeshCopy]:
        same = np.arange(len(self.skeleton), dtype=np.int32)
        other = mirror.other_side(self.skeleton.names)
        joint_map = np.where(self.skeleton.deform[other], other, same)
        return [
            MeshCopy(index, rows, joint_map if half.swapped else same)
            for (index, half), rows in zip(self._halves, row_ranges(self.meshes), strict=True)
        ]

    @cached_property
    def weights(self) -> Sequence[osteo.Weights]:
        """The weights of each mesh, with the unlocked groups scaled so that rows sum to 1."""
        tables = [read.weights(skin, self.skeleton.names) for skin in self.objects]
        count, deform, weights = len(self.skeleton), self.skeleton.deform, []
        for index, _, joint_map in self.copies:
            (joints, values), locked = tables[index], joint_map[self.locks[index]]
            weights.append(
                osteo.Weights(
                    joint_map[joints], values * deform[joints], joint_count=count, locked=locked
                )
            )
        return weights

    def mask_for_copies(self, masks: Sequence[Bools]) -> Bools:
        """Joins a vertex mask for each object into one mask over all meshes and their images."""
        return np.concatenate([masks[copy.owner] for copy in self.copies])

    def chosen(self, only_selected: bool) -> Bools:
        masks = [read.column(skin.data.vertices, "select", bool) for skin in self.objects]
        chosen: Bools = self.mask_for_copies(masks) | (not only_selected)
        if only_selected and not chosen.any():
            raise osteo.InputError("no vertex is selected")
        return chosen

    def write(self, changes: Changes, results: Sequence[osteo.Weights], chosen: Bools) -> None:
        """Writes each object's result on its chosen vertices. Call it outside Edit Mode."""
        names = self.skeleton.names
        for skin, weights, locked, copy in zip(
            self.objects, results, self.locks, self.copies, strict=False
        ):
            own = chosen[copy.rows]
            used = np.isin(np.arange(len(names)), weights.joints[own][weights.values[own] > 0])
            used |= [name in skin.vertex_groups for name in names]
            if mirror.modifiers(skin):  # A Mirror modifier swaps two groups only if both exist.
                used |= used[mirror.other_side(names)]
            joints = np.flatnonzero(used & self.skeleton.deform & ~locked)
            changes.weights(skin, {int(joint): names[joint] for joint in joints}, weights, own)

    def uneven_sums(self, results: Sequence[osteo.Weights]) -> list[osteo.Finding]:
        """Reports the vertices that, after `write`, have only locked groups and do not sum to 1."""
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
