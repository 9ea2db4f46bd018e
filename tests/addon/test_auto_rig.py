import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo
from support import creatures
from support.scenes import add_mesh, bpy, evaluated, groups, select, snapshot

Z_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


def bare(mesh=None):
    vertices, faces = mesh or creatures.person("mitten")
    select(skin := add_mesh((vertices @ Z_UP, faces)))
    return skin


def auto_rig(**options):
    assert bpy.ops.osteo.auto_rig(**options) == {"FINISHED"}
    return bpy.context.active_object


def refuse(*arguments):
    raise osteo.OsteoError("no room")


def heads(rig):
    return {bone.name: np.array(rig.matrix_world @ bone.head_local) for bone in rig.data.bones}


def test_it_gives_the_apis_skeleton_with_rolls_and_a_bound_mesh():
    skin = bare(creatures.person())
    rig, wanted = auto_rig(), creatures.placed()
    assert (skin.parent, skin.modifiers[0].object) == (rig, rig)
    assert set(rig.data.bones.keys()) == set(wanted.names)
    assert_allclose([heads(rig)[name] for name in wanted.names], wanted.heads @ Z_UP, atol=2e-3)
    frames = np.array([rig.data.bones[name].matrix_local for name in wanted.names])[:, :3, :3]
    assert_allclose(frames, Z_UP.T @ osteo.rotations.to_matrix(wanted.orientations), atol=0.05)
    assert rig.data.bones["leftLowerArm"].use_connect
    assert not rig.data.bones["root"].use_deform
    assert_allclose(groups(skin, list(wanted.names)).sum(axis=1), 1, atol=1e-5)

    rest, shin = evaluated(skin), rig.pose.bones["leftLowerLeg"]
    shin.rotation_mode, shin.rotation_euler.x = "XYZ", 1
    back = (evaluated(skin) - rest)[:, 1]
    assert back[(rest[:, 2] < 0.1) & (rest[:, 0] > 0)].min() > 0.1
    assert not back[rest[:, 2] > 0.7].any()


def test_half_a_mesh_under_a_mirror_modifier_gets_both_sides():
    vertices, faces = creatures.person("mitten")
    skin = bare((vertices, faces[vertices[faces, 0].min(axis=1) > -1e-6]))
    skin.modifiers.new("Mirror", "MIRROR")
    at = heads(auto_rig())
    assert_allclose(at["rightHand"], creatures.LIMBS["rightHand"] @ Z_UP, atol=0.05)


def test_moved_joints_stay_and_the_rest_is_placed_again_and_rebound():
    skin = bare()
    rig = auto_rig(preset="UNREAL")
    before = groups(skin, ["calf_l"]).sum()
    rig.location.x = 3
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["calf_l"].head.z += 0.08
    knee = np.array(rig.data.edit_bones["calf_l"].head) + (3, 0, 0)
    own = rig.data.edit_bones.new("mine")
    own.tail.z, own.use_deform = 1, False
    assert auto_rig() == rig
    assert_allclose(heads(rig)["calf_l"], knee, atol=1e-5)
    assert_allclose(heads(rig)["calf_r"], (6, 0, 0) + knee * [-1, 1, 1], atol=2e-3)
    assert groups(skin, ["calf_l"]).sum() > 1.1 * before

    select(skin)
    assert auto_rig(twist_joints=True) == rig
    assert_allclose(heads(rig)["calf_l"], knee, atol=1e-5)
    assert {"mine", "calf_twist_01_l"} <= set(rig.data.bones.keys())
    assert len(bpy.data.armatures) == 1


def test_doubts_reach_the_findings_panel(addon):
    bare(creatures.dog())
    auto_rig(body="HUMANOID")
    assert "unlikely_body" in {entry.summary.kind for entry in addon.common.findings.current()}


@pytest.mark.parametrize("again", [False, True])
def test_a_failure_while_binding_leaves_the_scene_as_it_was(addon, monkeypatch, again):
    skin = bare()
    if again:
        rig = auto_rig()
        bones = heads(rig)
    before = snapshot(), len(bpy.data.armatures), bpy.context.active_object

    monkeypatch.setattr(addon.weights.stored_options, "save", refuse)
    with pytest.raises(RuntimeError, match="No room"):
        bpy.ops.osteo.auto_rig(twist_joints=True)
    assert (snapshot(), len(bpy.data.armatures), bpy.context.active_object) == before
    if again:
        assert heads(skin.parent).keys() == bones.keys()
        assert not rig.data["osteo_placed"]["options"]["twist_joints"]


def test_it_refuses_a_mesh_with_no_faces_a_newer_record_and_rigify_that_is_off():
    select(add_mesh((np.eye(3), np.empty((0, 3), int))))
    with pytest.raises(RuntimeError, match="no faces"):
        bpy.ops.osteo.auto_rig()
    bare()
    with pytest.raises(RuntimeError, match="Rigify add-on"):
        bpy.ops.osteo.auto_rig(rigify=True)
    assert not bpy.data.armatures
    auto_rig().data["osteo_placed"]["version"] = 2
    with pytest.raises(RuntimeError, match="newer Osteo"):
        bpy.ops.osteo.auto_rig()


def test_placing_again_follows_renames_applied_scale_and_a_change_of_bones():
    skin = bare()
    rig = auto_rig(twist_joints=True)
    rig.data.bones["leftLowerArm"].name = "forearm"
    rig.scale = 2, 2, 2
    select(skin, rig)
    bpy.ops.object.transform_apply()
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.remove(rig.data.edit_bones["spine"])
    auto_rig(twist_joints=False)
    bones = rig.data.bones
    assert not rig.data["osteo_placed"]["markers"]
    assert (bones["leftHand"].parent.name, bones["chest"].parent.name) == ("forearm", "spine")
    assert set(skin.vertex_groups.keys()) == {bone.name for bone in bones if bone.use_deform}
    assert len(bones) == len(creatures.placed("mitten"))


def test_a_failure_keeps_the_bones_that_were_to_go(addon, monkeypatch):
    bare()
    rig = auto_rig(twist_joints=True)
    rig.pose.bones["leftLowerArmTwist"].constraints.new("COPY_ROTATION")
    monkeypatch.setattr(addon.weights.stored_options, "save", refuse)
    with pytest.raises(RuntimeError, match="No room"):
        bpy.ops.osteo.auto_rig(twist_joints=False)
    assert len(rig.pose.bones["leftLowerArmTwist"].constraints) == 1
    assert rig.data.bones["leftLowerArmTwist"].use_deform


def test_a_finding_selects_the_bones_that_it_names():
    bare()
    rig = auto_rig()
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["leftLowerLeg"].head.y -= 0.2
    auto_rig()
    bpy.ops.osteo.select_finding(kind="outside_joints")
    assert {bone.name for bone in bpy.context.selected_pose_bones} == {
        "leftLowerLeg",
        "rightLowerLeg",
    }
