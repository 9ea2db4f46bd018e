"""Builds and reads Blender scenes. Importing this skips a test file where there is no Blender."""

import numpy as np
import pytest

bpy = pytest.importorskip("bpy", reason="needs Blender: make test BPY=1, or set BLENDER")


def link(name, data):
    thing = bpy.data.objects.new(name, data)
    bpy.context.collection.objects.link(thing)
    return thing


def add_mesh(mesh, name="Skin"):
    data = bpy.data.meshes.new(name)
    data.from_pydata(np.asarray(mesh[0]).tolist(), [], np.asarray(mesh[1]).tolist())
    return link(name, data)


def add_armature(skeleton, name="Rig"):
    rig = link(name, bpy.data.armatures.new(name))
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    bones = [rig.data.edit_bones.new(name) for name in skeleton.names]
    for joint, bone in enumerate(bones):
        bone.head, bone.tail = skeleton.heads[joint], skeleton.tails[joint]
        bone.use_deform = bool(skeleton.deform[joint])
        bone.parent = bones[skeleton.parents[joint]] if skeleton.parents[joint] >= 0 else None
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def select(*things):
    """The last is the active one."""
    bpy.context.view_layer.update()
    for thing in bpy.context.view_layer.objects:
        thing.select_set(thing in things)
    bpy.context.view_layer.objects.active = things[-1]


def groups(skin, names):
    """(vertices, names) weights."""
    column = {
        group.index: names.index(group.name) for group in skin.vertex_groups if group.name in names
    }
    dense = np.zeros((len(skin.data.vertices), len(names)))
    for vertex in skin.data.vertices:
        for entry in vertex.groups:
            if entry.group in column:
                dense[vertex.index, column[entry.group]] = entry.weight
    return dense


def set_groups(skin, names, dense):
    for name, column in zip(names, np.transpose(dense), strict=True):
        group = skin.vertex_groups.get(name) or skin.vertex_groups.new(name=name)
        for vertex in np.flatnonzero(column):
            group.add([int(vertex)], float(column[vertex]), "REPLACE")


def evaluated(skin):
    """World positions after all modifiers."""
    result = skin.evaluated_get(bpy.context.evaluated_depsgraph_get())
    points = np.empty((len(result.data.vertices), 3), np.float32)
    result.data.vertices.foreach_get("co", points.ravel())
    matrix = np.array(result.matrix_world)
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def import_gltf(path):
    """The skinned meshes, by armature."""
    bpy.ops.import_scene.gltf(filepath=str(path))
    skins = {}
    for thing in bpy.context.scene.objects:
        for modifier in getattr(thing, "modifiers", []):
            if modifier.type == "ARMATURE":
                skins.setdefault(modifier.object, []).append(thing)
    return skins
