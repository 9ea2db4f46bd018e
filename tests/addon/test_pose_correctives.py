"""Correctives that follow bones, as Blender's own drivers evaluate them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo.io
from support import shapes
from support.control_rigs import Z_UP
from support.scenes import (
    add_armature,
    add_mesh,
    bpy,
    evaluated,
    link,
    select,
    set_groups,
    snapshot,
)

TUBE, BONES = shapes.tube(length=3, rings=16, sides=6), shapes.chain(3, 3)
ELBOW, WRIST = BONES.names[1:]
POSES = [(90, 0, 0), (45, 0, 0), (-60, 0, 10), (0, 0, 80), (50, 60, 50), (174, 0, 0)]


@pytest.fixture
def skin():
    skin, rig = add_mesh(TUBE), add_armature(BONES)
    along = [np.interp(TUBE[0][:, 1], [0.7, 1.3, 1.7, 2.3], w) for w in np.eye(3)[:, [0, 1, 1, 2]]]
    set_groups(skin, BONES.names, np.transpose(along))
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    return skin


def turn(degrees):
    return osteo.rotations.from_vector(np.radians(degrees))


def pose(degrees, bone=ELBOW):
    bpy.data.objects["Rig"].pose.bones[bone].rotation_quaternion = turn(degrees)


def sculpt(skin, height=1.0):
    """Makes a posed copy with a bump at a height of the tube, and returns its vertices."""
    select(skin)
    bpy.ops.osteo.make_posed_copy()
    copy = bpy.context.active_object
    for index in np.flatnonzero(np.abs(TUBE[0][:, 1] - height) < 0.3):
        copy.data.vertices[index].co.x += 0.05
    copy.data.update()
    return evaluated(copy)


def correct(skin, *poses):
    for degrees in poses:
        pose(degrees)
        sculpt(skin)
        bpy.ops.osteo.make_corrective()


def values(skin):
    keys = skin.data.shape_keys.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return [block.value for block in keys.key_blocks[1:]]


def test_each_sculpt_comes_out_at_its_pose_and_the_drivers_agree_with_the_api(skin):
    sculpts = {(0, 0, 0): TUBE[0]}
    for degrees in [*POSES[:-1], POSES[0]]:
        pose(degrees)
        sculpts[degrees] = sculpt(skin)
        bpy.ops.osteo.make_corrective()
        assert bpy.context.selected_objects == [bpy.context.active_object] == [skin]
    assert (len(bpy.data.objects), len(bpy.data.meshes), len(bpy.data.shape_keys)) == (2, 1, 1)
    for degrees, points in sculpts.items():
        pose(degrees)
        assert_allclose(evaluated(skin), points, atol=1e-5)

    correct(skin, POSES[-1])
    rules = {str(i): (ELBOW, turn(p)) for i, p in enumerate([*POSES[:-1], POSES[0], POSES[-1]])}
    made = osteo.BlendShapes(TUBE[0], dict.fromkeys(rules, TUBE[0]), pose_correctives=rules)
    for degrees in [(177, 0, 0), (250, 0, 0), *np.random.default_rng(0).normal(0, 70, (40, 3))]:
        pose(degrees)
        wanted = made.amounts({}, pose=BONES.pose({ELBOW: turn(degrees)}), skeleton=BONES)
        assert_allclose(values(skin), wanted, atol=1e-4)


def test_the_drivers_outlast_renaming_and_need_neither_scripts_nor_osteo(skin, tmp_path):
    correct(skin, POSES[0])
    rig, keys = bpy.data.objects["Rig"], skin.data.shape_keys
    pose(POSES[1])
    sculpt(skin)
    skin.name, rig.data.bones[ELBOW].name, keys.key_blocks[1].name = "Arm", 'El"bow', "Bent"
    bpy.ops.osteo.make_corrective()
    rig.name = "Bones"
    for curve in keys.animation_data.drivers:
        assert curve.driver.type == "SUM" or curve.driver.is_simple_expression
        targets = {variable.targets[0].id for variable in curve.driver.variables}
        assert targets <= {keys, rig}
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"), use_scripts=False)
    for degrees, wanted in ((0, (0, 0)), (45, (0, 1)), (90, (1, 0))):
        bpy.data.objects["Bones"].pose.bones['El"bow'].rotation_quaternion = turn((degrees, 0, 0))
        assert_allclose(values(bpy.data.objects["Arm"]), wanted, atol=1e-5)


def test_a_bone_that_ik_moves_is_followed(skin):
    target = link("Target", None)
    target.location = 0, 1, 1
    ik = bpy.data.objects["Rig"].pose.bones[ELBOW].constraints.new("IK")
    ik.target, ik.chain_count = target, 1
    points = sculpt(skin)
    bpy.ops.osteo.make_corrective()
    assert_allclose(evaluated(skin), points, atol=1e-5)
    for target.location, wanted in (((0, 2, 1), 0.5), ((0, 3, 0), 0)):
        assert_allclose(values(skin), [wanted], atol=1e-3)


@pytest.mark.parametrize(
    ("height", "bone", "wanted"), [(1, "", ELBOW), (2, "", WRIST), (1, WRIST, WRIST)]
)
def test_the_bone_is_the_one_under_the_sculpt_unless_it_is_named(skin, height, bone, wanted):
    for name in BONES.names:
        pose((70, 0, 0), name)
    sculpt(skin, height)
    skin.hide_set(True)
    bpy.ops.osteo.make_corrective(bone=bone, keep_sculpt=bool(bone))
    assert ("Skin Sculpt" in bpy.data.objects) == skin.hide_get() == bool(bone)
    pose((0, 0, 0), wanted)
    assert_allclose(values(skin), [0], atol=1e-6)


def test_a_sculpt_at_rest_follows_nothing(skin):
    correct(skin, (0, 0, 0))
    assert values(skin) == [1]
    assert not skin.data.shape_keys.animation_data


def test_a_script_that_selects_both_keeps_its_sculpt_and_gets_no_driver(skin):
    pose(POSES[0])
    sculpt(skin)
    select(copy := bpy.context.active_object, skin)
    bpy.ops.osteo.make_corrective()
    assert_allclose(evaluated(skin), evaluated(copy), atol=1e-5)
    assert not skin.data.shape_keys.animation_data


def test_only_a_posed_copy_is_removed_whichever_way_the_two_are_selected(skin):
    pose(POSES[0])
    sculpt(skin)
    select(skin, bpy.context.active_object)
    bpy.ops.osteo.make_corrective(rule="POSE", keep_sculpt=False)
    select(add_mesh((evaluated(skin) + 0.01, TUBE[1]), "Scan"), skin)
    bpy.ops.osteo.make_corrective(rule="POSE", keep_sculpt=False)
    assert sorted(bpy.data.objects.keys()) == ["Rig", "Scan", "Skin"]
    assert_allclose(values(skin), [1, 1], atol=1e-6)


def test_refusals_leave_the_scene_and_the_sculpt(skin):
    def refused(words, **options):
        before = snapshot()
        with pytest.raises(RuntimeError, match=words):
            bpy.ops.osteo.make_corrective(**options)
        assert snapshot() == before

    sculpt(skin)
    refused("No bone bends", rule="POSE")
    refused("is at rest", bone=ELBOW)
    refused('has a bone "Knee"', bone="Knee")
    pose(POSES[0])
    refused("pose has changed")
    sculpt(skin, height=9)
    refused("no different")
    correct(skin, POSES[0])
    sculpt(skin)
    skin.data.shape_keys["osteo_poses"]["version"] = 2
    refused("newer Osteo")
    assert_allclose(values(skin), [1], atol=1e-6)


@pytest.mark.parametrize("way", ["transfer", "decimate", "store"])
def test_copies_of_the_keys_follow_the_bone_by_themselves(skin, way, tmp_path):
    correct(skin, *POSES[:2])
    other = add_mesh(TUBE, "Sleeve")
    other.modifiers.new("Armature", "ARMATURE").object = bpy.data.objects["Rig"]
    if way == "transfer":
        select(other, skin)
        bpy.ops.osteo.transfer_shape_keys()
    elif way == "decimate":
        bpy.ops.osteo.decimate(faces=100)
        other = bpy.context.active_object
    else:
        pytest.importorskip("zstandard", exc_type=ImportError)
        bpy.ops.osteo.save_shape_keys(filepath=str(tmp_path / "a.shapes"))
        select(other)
        bpy.ops.osteo.load_shape_keys(filepath=str(tmp_path / "a.shapes"))
    skin.shape_key_clear()
    for degrees, wanted in ((0, (0, 0)), (45, (0, 1)), (90, (1, 0))):
        pose((degrees, 0, 0))
        assert_allclose(values(other), wanted, atol=1e-5)


@pytest.mark.parametrize("ending", ["glb", "fbx", "blend"])
def test_an_export_animates_the_correctives(skin, tmp_path, ending):
    correct(skin, *POSES[:2])
    skin.parent = rig = bpy.data.objects["Rig"]
    scene, data, path = bpy.context.scene, skin.data, tmp_path / f"hero.{ending}"
    for scene.frame_end, degrees in ((1, (0, 0, 0)), (7, POSES[0])):
        pose(degrees)
        rig.pose.bones[ELBOW].keyframe_insert("rotation_quaternion", frame=scene.frame_end)
    before = snapshot(), bpy.data.meshes.keys(), len(data.shape_keys.animation_data.drivers)
    if ending == "blend":
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    else:
        bpy.ops.osteo.export_for_engine(filepath=str(path), engine="GODOT")
    assert skin.data == data
    assert before == (
        snapshot(),
        bpy.data.meshes.keys(),
        len(data.shape_keys.animation_data.drivers),
    )
    assert b"Skin.001" not in path.read_bytes()
    asset = osteo.io.load(path)
    [character], [clip] = asset.characters, asset.clips
    for frame in (1, 4, 7):
        scene.frame_set(frame)
        points = character.bake(clip, [(frame - (ending != "blend")) / 24])[0].values[0] @ Z_UP
        gaps = np.linalg.norm(points[:, None] - evaluated(skin), axis=2)
        assert_allclose([gaps.min(axis=0).max(), gaps.min(axis=1).max()], 0, atol=1e-3)
