"""Named to run last: once Rigify is disabled, the glTF importer crashes Blender 4.2 and 4.3."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import creatures, shapes
from support.scenes import add_mesh, auto_weights, bpy, evaluated, groups, select


def test_a_generated_rigify_rig(addon):
    import addon_utils

    addon_utils.enable("rigify", default_set=True)
    bpy.ops.object.armature_basic_human_metarig_add()
    bpy.ops.pose.rigify_generate()
    bpy.ops.object.mode_set(mode="OBJECT")
    rig = bpy.data.objects["rig"]
    bones = [bone for bone in rig.data.bones if bone.use_deform]
    assert any(bone.bbone_segments > 1 for bone in bones)
    limbs = [(shapes.tube(0.04, bone.length, 6, 8), np.array(bone.matrix_local)) for bone in bones]
    points, faces = shapes.joined(*((v @ m[:3, :3].T + m[:3, 3], f) for (v, f), m in limbs))
    skin = add_mesh((points, faces))
    auto_weights(skin, rig)

    kinds = {entry.summary.kind for entry in addon.common.findings.current()}
    assert not kinds & {"stray_tails", "control_joints"}
    assert sorted(skin.vertex_groups.keys()) == sorted(bone.name for bone in bones)
    assert_allclose(groups(skin, [bone.name for bone in bones]).sum(axis=1), 1, atol=1e-6)
    rig.pose.bones["foot_ik.L"].location.z = 0.2
    rig.update_tag()
    rise = (evaluated(skin) - points)[:, 2]
    sole = points[:, 2] < 0.02
    assert_allclose(rise[sole], 0.2 * (points[sole, 0] > 0), atol=0.01)

    # A corrective at the knee follows the deforming bone, which the IK control moves.
    select(skin)
    bpy.ops.osteo.make_posed_copy()
    sculpt = bpy.context.active_object
    knee = np.linalg.norm(points - rig.data.bones["DEF-shin.L"].head_local, axis=1) < 0.1
    sculpt.data.vertices.foreach_set("co", (evaluated(sculpt) + 0.02 * knee[:, None]).ravel())
    sculpt.data.update()
    wanted = evaluated(sculpt)
    bpy.ops.osteo.make_corrective()
    assert_allclose(evaluated(skin), wanted, atol=1e-5)
    assert addon.shape_keys.pose_drivers.rules(skin)["Corrective"].bone == "DEF-shin.L"
    rig.pose.bones["foot_ik.L"].location.z = 0
    rig.update_tag()
    assert_allclose(evaluated(skin), points, atol=1e-3)
    skin.shape_key_clear()

    # Every bone is now made to deform, as after a round trip through glTF.
    names = [bone.name for bone in bones]
    for bone in rig.data.bones:
        bone.use_deform = True
    auto_weights(skin, rig)
    assert not groups(skin, [b.name for b in rig.data.bones if b.name.startswith("MCH-")]).any()
    assert groups(skin, names).sum(axis=1).mean() > 0.95
    addon_utils.disable("rigify", default_set=True)


@pytest.mark.parametrize("body", [creatures.person, creatures.dog])
def test_auto_rig_fits_the_metarig_generates_and_binds(addon, body):
    import addon_utils

    addon_utils.enable("rigify", default_set=True)
    vertices, faces = body()
    points = vertices @ [[1, 0, 0], [0, 0, 1], [0, -1, 0]]
    select(skin := add_mesh((points, faces)))
    assert bpy.ops.osteo.auto_rig(rigify=True) == {"FINISHED"}
    rig, metarig = skin.parent, bpy.data.objects["metarig"]
    assert metarig.data.rigify_target_rig == rig
    assert all(name.startswith("DEF-") for name in skin.vertex_groups.keys())  # noqa: SIM118
    assert_allclose(evaluated(skin), points, atol=5e-3)
    rig.pose.bones["foot_ik.L"].matrix.translation.z += 0.1
    rig.update_tag()
    rise, sole = (evaluated(skin) - points)[:, 2], points[:, 2] < 0.02
    lifted = (points[sole, 0] > 0) & ((points[sole, 1] > 0) | (body is creatures.person))
    assert_allclose(rise[sole], 0.1 * lifted, atol=0.015)

    select(metarig)
    bpy.ops.object.mode_set(mode="EDIT")
    metarig.data.edit_bones["shin.L"].head.z += 0.03
    knee = metarig.data.edit_bones["shin.L"].head.copy()
    assert bpy.ops.osteo.auto_rig() == {"FINISHED"}
    assert skin.parent == rig
    assert_allclose(rig.data.bones["DEF-shin.L"].head_local, knee, atol=1e-5)
    addon_utils.disable("rigify", default_set=True)
