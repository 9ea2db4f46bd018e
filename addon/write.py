"""Osteo's results as plain Blender data."""

from __future__ import annotations

import numpy as np
from bpy.types import Object

import osteo


def vertex_groups(skin: Object, skeleton: osteo.Skeleton, weights: osteo.Weights) -> None:
    """Replaces the group of each deforming bone."""
    everything = range(len(weights))
    for joint in np.flatnonzero(skeleton.deform):
        name = skeleton.names[joint]
        group = skin.vertex_groups.get(name) or skin.vertex_groups.new(name=name)
        group.remove(everything)
        vertices, slots = np.nonzero((weights.joints == joint) & (weights.values > 0))
        values = weights.values[vertices, slots].tolist()
        for vertex, value in zip(vertices.tolist(), values, strict=True):
            group.add((vertex,), value, "REPLACE")


def parent(skin: Object, rig: Object) -> None:
    """Parents the mesh where it stands, with one Armature modifier for the rig."""
    if skin.parent != rig or skin.parent_type != "OBJECT":
        world = skin.matrix_world.copy()
        had_parent = skin.parent is not None
        skin.parent, skin.parent_type = rig, "OBJECT"
        skin.matrix_parent_inverse = rig.matrix_world.inverted_safe()
        if had_parent:
            skin.matrix_basis = world
    if not any(m.type == "ARMATURE" and m.object == rig for m in skin.modifiers):
        skin.modifiers.new("Armature", "ARMATURE").object = rig
