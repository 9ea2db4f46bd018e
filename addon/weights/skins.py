"""Bound meshes with their weights, read for a tool and written back."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from bpy.types import Context, Object

import osteo
from osteo._arrays import Bools

from ..frame import read
from ..frame.write import Changes
from . import selection


def needs_skins(context: Context) -> str | None:
    found = selection.find(context)
    return (
        found.replace("the meshes, and then the armature", "a bound mesh")
        if isinstance(found, str)
        else None
    )


class Skins:
    """Only good until the scene next changes. Bones that do not deform have no weight here."""

    def __init__(self, rig: Object, objects: Sequence[Object]) -> None:
        self.rig, self.skeleton = rig, read.skeleton(rig)
        self.objects = list({skin.data: skin for skin in reversed(objects)}.values())[::-1]
        for skin in self.objects:
            skin.update_from_editmode()
        held = {g.name for skin in self.objects for g in skin.vertex_groups if g.lock_weight}
        self.locked: Bools = np.array([name in held for name in self.skeleton.names])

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
    def meshes(self) -> list[osteo.Mesh]:
        return [
            read.mesh(s, read.rest_points(s), read.rest_matrix(s, self.rig)) for s in self.objects
        ]

    @cached_property
    def weights(self) -> Sequence[osteo.Weights]:
        """Normalised around the locks."""
        tables = [read.weights(skin, self.skeleton.names) for skin in self.objects]
        count, deform = len(self.skeleton), self.skeleton.deform
        locked = np.flatnonzero(self.locked)
        return [
            osteo.Weights(j, v * deform[j], joint_count=count, locked=locked) for j, v in tables
        ]

    def chosen(self, only_selected: bool) -> Bools:
        masks = [read.column(skin.data.vertices, "select", bool) for skin in self.objects]
        chosen: Bools = np.concatenate(masks) | (not only_selected)
        if only_selected and not chosen.any():
            raise osteo.InputError("no vertex is selected")
        return chosen

    def write(self, changes: Changes, results: Sequence[osteo.Weights], chosen: Bools) -> None:
        """On the chosen vertices, which run over the meshes end to end. Outside Edit Mode."""
        names, start = self.skeleton.names, 0
        for skin, weights in zip(self.objects, results, strict=True):
            own = chosen[start : (start := start + len(weights))]
            used = np.isin(np.arange(len(names)), weights.joints[own][weights.values[own] > 0])
            used |= [name in skin.vertex_groups for name in names]
            joints = np.flatnonzero(used & self.skeleton.deform & ~self.locked)
            changes.weights(skin, {int(joint): names[joint] for joint in joints}, weights, own)
