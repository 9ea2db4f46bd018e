"""Applying modifiers to a mesh that has shape keys.

The basis decides the new topology. The mesh and its keys stay the same data, so their names,
ranges, drivers and animation need no copying.
"""

from collections.abc import Sequence
from typing import Any

import bmesh
import bpy
import numpy as np
from bpy.props import StringProperty
from bpy.types import Context, Object
from mathutils.kdtree import KDTree

import osteo
from osteo._host.arrays import Doubles, Indices
from osteo._host.reports import about_vertices
from osteo._host.shapes import merge_targets

from ..common import findings, read
from ..common.operators import OsteoOperator
from . import convert
from .scratch import Scratch, scratch_copy

# By type of modifier, the option that makes it merge vertices that come together.
_MERGING = {
    "MIRROR": "use_mirror_merge",
    "ARRAY": "use_merge_vertices",
    "SCREW": "use_merge_vertices",
}
# These modifiers choose vertices by shape, so an equal count does not mean the same vertices.
_BY_SHAPE = {"BOOLEAN", "DECIMATE", "REMESH", "WELD"}
_PHYSICS = {"CLOTH", "COLLISION", "DYNAMIC_PAINT", "FLUID", "PARTICLE_SYSTEM", "SOFT_BODY"}


def check_geometry(skin: Object) -> None:
    """Refuses a mesh that cannot be read, by its own name and not by that of a later copy."""
    read.mesh(skin, read.rest_points(skin), np.eye(4))


def apply(context: Context, skin: Object, names: Sequence[str]) -> list[osteo.Finding]:
    """Applies the named modifiers to the mesh and its keys, which change only on success."""
    blocks, found = convert.blocks(skin), []
    mirrors = any(skin.modifiers[name].type == "MIRROR" for name in names)
    masked = [block for block in blocks if mirrors and block.vertex_group]
    base, targets = read.rest_points(skin).astype(float), []
    for block in blocks:
        # The mask is baked in, because the mirrored half has another group and would not move.
        if block in masked:
            points = convert.points(block.relative_key) + convert.deltas(skin, block)
        else:
            points = convert.points(block)
        targets.append(points.astype(float))
    with scratch_copy(context, skin) as scratch:
        for name in names:
            _keep_rest_shape(context, scratch, name)
        for name in names:
            scratch.enable([name])
            base, targets, notes = _step(scratch, scratch.obj.modifiers[name], base, targets)
            found += notes
        _replace_geometry(skin.data, scratch.obj.data)
    if keys := skin.data.shape_keys:
        for block, points in zip(keys.key_blocks, (base, *targets), strict=True):
            block.points.foreach_set("co", points.astype(np.float32).ravel())
    for block in masked:
        block.vertex_group = ""
    for name in names:
        skin.modifiers.remove(skin.modifiers[name])
    skin.data.update()
    return found


def _keep_rest_shape(context: Context, scratch: Scratch, name: str) -> None:
    """Binds a Corrective Smooth, which otherwise measures from vertices that each step replaces."""
    modifier = scratch.obj.modifiers[name]
    if modifier.type == "CORRECTIVE_SMOOTH" and modifier.rest_source == "ORCO":
        scratch.enable([name])
        scratch.evaluate(read.rest_points(scratch.source))
        modifier.rest_source = "BIND"
        with context.temp_override(object=scratch.obj, active_object=scratch.obj):
            for _ in range(1 + modifier.is_bind):  # The first call undoes an old binding.
                bpy.ops.object.correctivesmooth_bind(modifier=name)


def _step(
    scratch: Scratch, modifier: Any, base: Doubles, targets: list[Doubles]
) -> tuple[Doubles, list[Doubles], list[osteo.Finding]]:
    """Applies one modifier, and returns the new basis, the new targets and any findings."""
    source = read.mesh(scratch.obj, base, np.eye(4))
    new, data, found = scratch.evaluate(base), scratch.baked(), []
    merges = modifier.type in _MERGING and getattr(modifier, _MERGING[modifier.type])
    if merges:
        setattr(modifier, _MERGING[modifier.type], False)
    unmerged, moved = scratch.evaluate(base), None
    if modifier.type not in _BY_SHAPE:
        moved = [scratch.evaluate(points) for points in targets]
    scratch.replace_mesh(data)

    if moved is None or any(len(points) != len(unmerged) for points in moved):
        shapes = osteo.BlendShapes(
            base, {str(i): points - base for i, points in enumerate(targets)}
        )
        transferred = (
            osteo.transfer_shapes(source, shapes, read.mesh(scratch.obj, new, np.eye(4)))
            if targets
            else shapes
        )
        moved = [new + transferred.deltas(name) for name in transferred.names]
        message = f'"{modifier.name}" gives each key other vertices, so the keys were transferred'
        found += [osteo.Finding(kind="transferred_keys", message=message)] * bool(targets)
    elif merges and len(new) != len(unmerged):
        moved, parted = merge_targets(new, unmerged, moved, _merged_into(new, unmerged))
        words = f'that a key pulls off the seam of "{modifier.name}", now held on it'
        found += about_vertices("parted_vertices", parted, words, "warning")
    return new, moved, found


def _merged_into(new: Doubles, unmerged: Doubles) -> Indices:
    """Returns, for each vertex before a merge, the nearest vertex after the merge."""
    tree, owners = KDTree(len(new)), np.empty(len(unmerged), np.int32)
    for index, point in enumerate(new):
        tree.insert(point, index)
    tree.balance()
    taken = np.zeros(len(new), bool)
    # Coincident vertices that stayed apart are paired off in order.
    for index, point in enumerate(unmerged):
        nearest = sorted(found for _, found, _ in tree.find_range(point, 1e-9)) or [
            tree.find(point)[1]
        ]
        owners[index] = next((found for found in nearest if not taken[found]), nearest[0])
        taken[owners[index]] = True
    return owners


def _replace_geometry(data: Any, fresh: Any) -> None:
    """Copies a mesh's geometry into `data` through a BMesh, so that Blender resizes the keys."""
    edited = bmesh.new()
    edited.from_mesh(fresh)
    edited.to_mesh(data)
    edited.free()
    data.vertices.foreach_set("co", read.column(fresh.vertices, "co", np.float32, 3).ravel())
    for material in fresh.materials[len(data.materials) :]:
        data.materials.append(material and material.original)


def _default_modifiers(skin: Object) -> list[str]:
    """Returns the modifiers to apply by default: the visible ones, except armatures and physics.

    A Corrective Smooth after an armature corrects the pose, so it stays with the armature.
    """
    names, staying = [], {"ARMATURE", *_PHYSICS}
    for modifier in skin.modifiers:
        if modifier.type == "ARMATURE":
            staying.add("CORRECTIVE_SMOOTH")
        if modifier.show_viewport and modifier.type not in staying:
            names.append(modifier.name)
    return names


class OSTEO_OT_apply_modifiers(OsteoOperator):
    """Apply the mesh's modifiers, but not armatures, physics or hidden ones, and keep its keys"""

    bl_idname = "osteo.apply_modifiers"
    bl_label = "Apply Modifiers"

    modifier: StringProperty(
        name="Only", description="The one modifier to apply", options={"SKIP_SAVE"}
    )

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return convert.needs_mesh(context)

    def run(self, context: Context) -> None:
        skin = context.active_object
        read.check_local(skin)
        if skin.data.users - skin.data.use_fake_user > 1:
            raise osteo.InputError(f'"{skin.name}" shares its mesh; make it single-user first')
        if self.modifier and self.modifier not in skin.modifiers:
            raise osteo.InputError(f'"{skin.name}" has no modifier "{self.modifier}"')
        if not (names := [self.modifier] if self.modifier else _default_modifiers(skin)):
            raise osteo.InputError(f'"{skin.name}" has no modifier to apply')
        check_geometry(skin)
        found = apply(context, skin, names)
        findings.publish(self, context, findings.entries_of(found, skin, [skin]))
