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
    """Selects only these objects, and makes the last one active."""
    bpy.context.view_layer.update()
    for thing in bpy.context.view_layer.objects:
        thing.select_set(thing in things)
    bpy.context.view_layer.objects.active = things[-1]


def groups(skin, names):
    """Returns the (vertices, names) weights of the named vertex groups."""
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
    """Returns the object's vertex positions in world space, after all modifiers."""
    result = skin.evaluated_get(bpy.context.evaluated_depsgraph_get())
    points = np.empty((len(result.data.vertices), 3), np.float32)
    result.data.vertices.foreach_get("co", points.ravel())
    matrix = np.array(result.matrix_world)
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def import_gltf(path):
    """Imports a glTF file, and returns its skinned mesh objects by armature."""
    bpy.ops.import_scene.gltf(filepath=str(path))
    skins = {}
    for thing in bpy.context.scene.objects:
        for modifier in getattr(thing, "modifiers", []):
            if modifier.type == "ARMATURE":
                skins.setdefault(modifier.object, []).append(thing)
    return skins


def auto_weights(*things, **options):
    """Selects the objects, and runs the Auto Weights operator as a script would."""
    select(*things)
    assert bpy.ops.osteo.auto_weights(**options) == {"FINISHED"}


def bone_states(rig):
    return rig.pose.bones if bpy.app.version >= (5, 0) else rig.data.bones


def select_bones(rig, *names):
    for bone in bone_states(rig):
        bone.select = bone.name in names


def select_vertices(skin, chosen):
    import bmesh

    select(skin)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="DESELECT")
    edited = bmesh.from_edit_mesh(skin.data)
    for vertex in edited.verts:
        vertex.select = bool(chosen[vertex.index])
    edited.select_flush_mode()
    bpy.ops.object.mode_set(mode="OBJECT")


def snapshot():
    """Returns the state of the scene that Osteo's operators could change, for comparison."""

    def describe(thing):
        state = [thing.name, thing.mode, thing.parent_type, thing.parent_bone]
        state += [getattr(other, "name", None) for other in (thing.parent, thing.data)]
        state += [np.array(m).tolist() for m in (thing.matrix_basis, thing.matrix_parent_inverse)]
        state += [(modifier.name, modifier.is_active) for modifier in thing.modifiers]
        if thing.type == "MESH":
            state += [thing.vertex_groups.keys(), thing.vertex_groups.active_index]
            state += [sorted((e.group, e.weight) for e in v.groups) for v in thing.data.vertices]
        return state

    counts = [len(kind) for kind in (bpy.data.meshes, bpy.data.shape_keys, bpy.data.actions)]
    return [describe(thing) for thing in bpy.data.objects], counts
