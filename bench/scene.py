"""The subjects of the benchmarks, as arrays and as Blender scenes."""

import bpy
import numpy as np
from bpy.types import Object

import osteo
from osteo.cli._demo import figure
from osteo.cli._demo.surfaces import wrap


def demo_body(vertex_count: int) -> tuple[osteo.Mesh, osteo.Skeleton]:
    """The demo's body as one clean surface with about that many vertices.

    It is scaled up ten times, as riggers do to give Blender's solver its best chance.
    """
    sample = wrap(figure.body(), figure.SKIN, 0.01)
    body = wrap(figure.body(), figure.SKIN, 0.01 * np.sqrt(len(sample.points) / vertex_count))
    rig = figure.skeleton()
    tails = rig.tails + 1e-3 * (rig.tails == rig.heads).all(axis=1, keepdims=True)
    skeleton = osteo.Skeleton(
        10 * rig.heads, rig.parents, names=rig.names, tails=10 * tails, deform=rig.deform
    )
    return osteo.Mesh(10 * body.points, body.triangles), skeleton


def build(mesh: osteo.Mesh, skeleton: osteo.Skeleton) -> tuple[Object, Object]:
    """A new scene with the mesh selected and the armature active."""
    bpy.ops.wm.read_homefile(use_empty=True)
    skin = bpy.data.objects.new("Skin", bpy.data.meshes.new("Skin"))
    skin.data.from_pydata(mesh.vertices.tolist(), [], mesh.triangles.tolist())
    rig = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    for thing in (skin, rig):
        bpy.context.collection.objects.link(thing)
        thing.select_set(True)
    bpy.context.view_layer.objects.active = rig

    bpy.ops.object.mode_set(mode="EDIT")
    bones = [rig.data.edit_bones.new(name) for name in skeleton.names]
    for joint, (bone, parent) in enumerate(zip(bones, skeleton.parents, strict=True)):
        bone.head, bone.tail = skeleton.heads[joint], skeleton.tails[joint]
        bone.use_deform = bool(skeleton.deform[joint])
        bone.parent = bones[parent] if parent >= 0 else None
    bpy.ops.object.mode_set(mode="OBJECT")
    return skin, rig
