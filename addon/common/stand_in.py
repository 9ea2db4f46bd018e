"""A copy of a rig in a scene of its own, on which controls are tried.

Blender then evaluates the bones alone, without the meshes, and the user's scene is not touched.
"""

from collections.abc import Mapping
from itertools import product
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from bpy.utils import unescape_identifier
from mathutils import Matrix

from osteo._host.arrays import Doubles

from . import constraints
from .posed_armature import matrices_of


class StandIn:
    """Arrays are by bone, in the order of `rig.data.bones`. Call `remove` when done."""

    def __init__(self, rig: Object) -> None:
        self._scene, self._copy = bpy.data.scenes.new("Osteo Trials"), rig.copy()
        self._copy.hide_viewport = False
        if animation := self._copy.animation_data:
            animation.use_tweak_mode = False
            animation.action, animation.use_nla = None, False
        self._scene.collection.objects.link(self._copy)
        self._order = [rig.pose.bones.find(bone.name) for bone in rig.data.bones]
        self._bones = [self._copy.pose.bones[index] for index in self._order]
        self._bases = matrices_of(self._copy.pose.bones, "matrix_basis")[self._order]
        self._at_rest: tuple[Doubles, Doubles] | None = None
        targets = {
            obj
            for bone in rig.pose.bones
            for constraint in bone.constraints
            for obj, _ in constraints.targets_of(constraint)
        }
        self._reads_others = bool(targets - {rig})
        self._copies = {obj: obj.copy() for obj in constraints.helpers(rig, targets)} | {
            rig: self._copy
        }
        if len(self._copies) > 1:
            self._link_copies()

    def remove(self) -> None:
        bpy.data.batch_remove([*self._copies.values(), self._scene])

    def _link_copies(self) -> None:
        """Makes the copies of the rig and of its helpers read each other, and not the originals."""
        constrained = [*self._copies.values(), *self._copy.pose.bones]
        holders = [own for owner in constrained for own in owner.constraints]
        holders += [target for own in holders for target in getattr(own, "targets", ())]
        holders += [modifier for obj in self._copies.values() for modifier in obj.modifiers]
        for holder, name in product(holders, ("target", "pole_target", "object")):
            if getattr(holder, name, None) in self._copies:
                # Setting a hook's object resets the matrix that says where it was attached.
                attached = getattr(holder, "matrix_inverse", Matrix()).copy()
                setattr(holder, name, self._copies[getattr(holder, name)])
                if hasattr(holder, "matrix_inverse"):
                    holder.matrix_inverse = attached
        for obj in self._copies.values():
            if obj.parent in self._copies:
                kept = obj.parent_type, obj.parent_bone, obj.matrix_parent_inverse.copy()
                obj.parent = self._copies[obj.parent]
                obj.parent_type, obj.parent_bone, obj.matrix_parent_inverse = kept

    def set_up(self, frame: int, placement: Matrix, properties: Mapping[str, Any]) -> None:
        """Sets the time, the object's own transform, and properties by their data paths."""
        for path, value in properties.items():
            if self._copy.path_resolve(path) != value:
                _assign(self._copy, path, value)
                self._copy.update_tag()
                self._at_rest = None
        if self._reads_others:
            self._copy.matrix_basis = placement
            self._scene.frame_set(frame)
            self._at_rest = None

    def evaluate_rest(self, bases: Doubles) -> Doubles:
        """Does as `evaluate`, but keeps the result, for a pose that every frame sets out from."""
        if self._at_rest is None or not np.array_equal(self._at_rest[0], bases):
            self._at_rest = bases, self.evaluate(bases)
        return self._at_rest[1]

    def evaluate(self, bases: Doubles) -> Doubles:
        """Returns the bones' matrices in armature space, for their local transforms."""
        for index in np.flatnonzero((bases != self._bases).any(axis=(1, 2))).tolist():
            self._bones[index].matrix_basis = Matrix(bases[index])
        self._bases, layer = bases.copy(), self._scene.view_layers[0]
        layer.update()
        shown = self._copy.evaluated_get(layer.depsgraph)
        return matrices_of(shown.pose.bones, "matrix")[self._order]


def _assign(obj: Object, path: str, value: object) -> None:
    if path.endswith('"]'):
        owner, _, name = path[:-2].rpartition('["')
        (obj.path_resolve(owner) if owner else obj)[unescape_identifier(name)] = value
    else:
        owner, _, name = path.rpartition(".")
        setattr(obj.path_resolve(owner) if owner else obj, name, value)
