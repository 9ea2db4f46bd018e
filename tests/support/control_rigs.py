"""Builds control rigs in Blender as a rigger would by hand, with names that tell nothing."""

import numpy as np

import osteo
from support import shapes
from support.scenes import add_armature, add_mesh, bpy, select, select_bones, set_groups
from support.walkers import biped

Z_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # For rows of points that have +Y up.


def upright(skeleton, name="Rig"):
    heads, tails = skeleton.heads @ Z_UP, skeleton.tails @ Z_UP
    return add_armature(
        osteo.Skeleton(heads, skeleton.parents, names=skeleton.names, tails=tails), name
    )


def pose_mode(rig, *names):
    """Selects the named bones in Pose Mode, and makes the last of them active."""
    select(rig)
    bpy.ops.object.mode_set(mode="POSE")
    select_bones(rig, *names)
    rig.data.bones.active = rig.data.bones[names[-1]]
    return rig


def at(rig, name, end="tail"):
    bpy.context.view_layer.update()
    return np.array(rig.matrix_world @ getattr(rig.pose.bones[name], end))


def posed_bones(rig):
    return {b.name for b in rig.pose.bones if not np.allclose(b.matrix_basis, np.eye(4), atol=1e-6)}


def keyed_bones(rig):
    action = rig.animation_data.action
    curves = (
        action.fcurves
        if bpy.app.version < (4, 4)
        else action.layers[0].strips[0].channelbags[0].fcurves
    )
    return {curve.data_path.split('"')[1] for curve in curves}


def flesh_on(rig):
    """Adds a mesh with a rigid tube around each deforming bone."""
    bones = [bone for bone in rig.data.bones if bone.use_deform]
    tubes = [
        (shapes.tube(0.04, b.length, 2, 5, closed=False), np.array(b.matrix_local)) for b in bones
    ]
    skin = add_mesh(shapes.joined(*((v @ m[:3, :3].T + m[:3, 3], f) for (v, f), m in tubes)))
    rigid = np.repeat(np.eye(len(bones)), len(skin.data.vertices) // len(bones), axis=0)
    set_groups(skin, [bone.name for bone in bones], rigid)
    skin.parent = skin.modifiers.new("Armature", "ARMATURE").object = rig
    return skin


def hand_built():
    """Returns a rig whose legs have IK with poles, and whose arms copy FK controls.

    Its spine's deforming bones are their own controls. The controls are, by side, "a" the foot, "b"
    the pole, and "c" and "d" the upper arm and the forearm.
    """
    rig = upright(biped(droop=0.6, floor_root=True))
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    bones["root"].use_deform = False

    def add(name, like, parent, shift=(0, 0, 0)):
        bone = bones.new(name)
        bone.head, bone.tail = (np.add(point, shift) for point in (like.head, like.tail))
        bone.roll, bone.parent, bone.use_deform = like.roll, bones[parent], False
        return bone

    for side in (".L", ".R"):
        bones["thigh" + side].tail.y = bones["shin" + side].head.y = -0.03
        add("a" + side, bones["foot" + side], "root").use_local_location = False
        add("b" + side, bones["shin" + side], "a" + side, (0, -0.6, 0))
        add("c" + side, bones["upperarm" + side], "spine1")
        add("d" + side, bones["forearm" + side], "c" + side)
    bpy.ops.object.mode_set(mode="OBJECT")

    for side in (".L", ".R"):
        for name, control in (("foot", "a"), ("upperarm", "c"), ("forearm", "d")):
            copy = rig.pose.bones[name + side].constraints.new("COPY_ROTATION")
            copy.target, copy.subtarget = rig, control + side
        solver = rig.pose.bones["shin" + side].constraints.new("IK")
        solver.target = solver.pole_target = rig
        solver.subtarget, solver.pole_subtarget = "a" + side, "b" + side
        solver.chain_count, solver.pole_angle, solver.use_stretch = 2, -np.pi / 2, False
    return rig
