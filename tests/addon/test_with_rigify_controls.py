"""Posing Rigify's own rigs. This runs last, for the reason that test_with_rigify.py gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo.io
from support import shapes
from support.control_rigs import at, keyed_bones, pose_mode
from support.scenes import add_mesh, bpy, link, select
from support.walkers import degrees_between, runs, walk

FRAMES = range(1, 49)


@pytest.fixture(scope="module")
def generated(addon, tmp_path_factory):
    import addon_utils

    folder = tmp_path_factory.mktemp("rigify")
    for kind in ("basic_human", "basic_quadruped"):
        bpy.ops.wm.read_homefile(use_empty=True)
        addon_utils.enable("rigify", default_set=True)
        getattr(bpy.ops.object, f"armature_{kind}_metarig_add")()
        bpy.ops.pose.rigify_generate()
        bpy.ops.object.mode_set(mode="OBJECT")
        bpy.data.objects.remove(bpy.data.objects["metarig"])
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / f"{kind}.blend"))
        addon_utils.disable("rigify", default_set=True)

    def load(kind="basic_human", mode="IK"):
        bpy.ops.wm.open_mainfile(filepath=str(folder / f"{kind}.blend"))
        rig = bpy.data.objects["rig"]
        for bone in (bone for bone in rig.pose.bones if "IK_FK" in bone):
            bone["IK_FK"], bone["pole_vector"] = float(mode == "FK"), mode == "POLE"
        rig.update_tag()
        bpy.context.scene.tool_settings.use_keyframe_insert_auto = True
        bpy.context.preferences.edit.use_keyframe_insert_available = False
        return rig

    return load


def assert_only_controls(rig, mode):
    keyed, idle = (
        keyed_bones(rig),
        "_ik" if mode == "FK" else ("arm_fk", "hand_fk", "thigh_fk", "foot_fk"),
    )
    assert not any(
        name.startswith(("DEF-", "ORG-", "MCH-", "VIS_")) or "tweak" in name for name in keyed
    )
    assert not any(word in name for name in keyed for word in ([idle] if mode == "FK" else idle))


@pytest.mark.parametrize("mode", ["IK", "POLE", "FK"])
def test_a_hand_is_dragged_to_the_floor(generated, mode, capfd):
    rig = generated(mode=mode)
    pose_mode(rig, *(("foot_fk.L", "foot_fk.R") if mode == "FK" else ("foot_ik.L", "foot_ik.R")))
    bpy.ops.osteo.pin_bones()
    rig.pose.bones["foot_heel_ik.L"].rotation_euler.x = 0.3
    hand, feet = at(rig, "DEF-hand.L"), [at(rig, f"DEF-foot.{side}", "head") for side in "LR"]
    pose_mode(rig, "hand_fk.L" if mode == "FK" else "hand_ik.L")
    bpy.ops.osteo.drag_pose(offset=(-0.4, -0.4, -1))
    assert_allclose(at(rig, "DEF-hand.L"), hand + (-0.4, -0.4, -1), atol=1e-3)
    assert_allclose([at(rig, f"DEF-foot.{side}", "head") for side in "LR"], feet, atol=1e-3)
    assert at(rig, "DEF-shin.R", "head")[1] < -0.2
    assert rig.pose.bones["foot_heel_ik.L"].rotation_euler.x == pytest.approx(0.3)
    assert ("upper_arm_ik_target.L" in keyed_bones(rig)) == (mode == "POLE")
    assert_only_controls(rig, mode)
    assert "Warning" not in capfd.readouterr().out


@pytest.mark.parametrize("mode", ["IK", "FK"])
def test_two_bone_look_at_and_following(generated, mode):
    rig, target, pole = generated(mode=mode), link("Target", None), link("Pole", None)
    target.location, pole.location = (0.3, -0.35, 1.5), (0.3, 0, 4)
    pose_mode(rig, "hand_ik.L")
    bpy.ops.osteo.solve_to_target(target="Target", pole="Pole", method="TWO_BONE", follow=True)
    for place in ((0.3, -0.35, 1.5), (0.4, -0.3, 1.45)):
        target.location = place
        bpy.context.view_layer.update()
        assert_allclose(at(rig, "DEF-hand.L", "head"), place, atol=1e-3)
        assert at(rig, "DEF-forearm.L", "head")[2] > 1.6
    bpy.ops.osteo.stop_following()

    target.location = 2, -2, 1
    pose_mode(rig, "chest", "neck", "head")
    bpy.ops.osteo.look_at(target="Target")
    wanted, head = (
        np.array(target.location) - at(rig, "DEF-spine.006", "head"),
        rig.pose.bones["DEF-spine.006"],
    )
    assert (
        degrees_between(np.array(head.matrix @ head.bone.matrix_local.inverted())[:3, 1], -wanted)
        < 0.2
    )
    assert_only_controls(rig, mode)
    assert len(bpy.data.scenes) == 1


@pytest.mark.parametrize("mode", ["IK", "POLE", "FK", "BY_HAND", "SWITCHING"])
def test_a_walk_plays_with_planted_feet(generated, mode, tmp_path):
    rig = generated(mode="FK" if mode == "BY_HAND" else mode)
    osteo.io.save_bvh(tmp_path / "walk.bvh", walk()[0])
    bpy.context.scene.render.fps = 60
    bpy.ops.import_anim.bvh(filepath=str(tmp_path / "walk.bvh"))
    walker = bpy.context.object
    action = walker.animation_data.action
    action.use_frame_range, action.frame_start, action.frame_end = True, FRAMES[0], FRAMES[-1]
    select(walker, rig)
    if mode == "BY_HAND":
        bpy.ops.osteo.match_bones()
        for part, name in {
            "upper_leg": "thigh",
            "lower_leg": "shin",
            "upper_arm": "upper_arm",
        }.items():
            rig.osteo_match.parts[f"{part}.L"].target = f"{name}_fk.L"
    for frame, value in ((24, 0.0), (25, 1.0)) if mode == "SWITCHING" else ():
        rig.pose.bones["thigh_parent.L"]["IK_FK"] = value
        rig.pose.bones["thigh_parent.L"].keyframe_insert('["IK_FK"]', frame=frame)
    bpy.ops.osteo.retarget()

    names, rows = ("thigh.L", "shin.L", "foot.L", "forearm.R", "hand.R"), []
    for frame in FRAMES:
        bpy.context.scene.frame_set(frame)
        rows.append(
            [
                [at(one, prefix + n, "head") for n in names]
                for one, prefix in ((walker, ""), (rig, "DEF-"))
            ]
        )
    theirs, ours = np.swapaxes(rows, 0, 1)
    assert (
        degrees_between(*(np.diff(own, axis=1)[:, [0, 1, 3]] for own in (theirs, ours))).max() < 8
    )
    assert np.ptp(ours[runs(walk()[1]["L"])[0], 2], axis=0).max() < 1e-3
    if mode != "SWITCHING":
        assert_only_controls(rig, "FK" if mode == "BY_HAND" else mode)


@pytest.mark.parametrize("mode", ["IK", "FK"])
def test_four_paws_are_planted_on_a_slope(generated, mode, capfd):
    rig, (vertices, faces) = generated("basic_quadruped", mode), shapes.grid(3, 3, step=4)
    add_mesh((vertices - [4, 4, 0], faces), "Ground").rotation_euler.x = 0.26
    paws = [f"DEF-{name}.{side}" for name in ("front_toe", "toe") for side in "LR"]
    heights, normal = [at(rig, paw)[2] for paw in paws], np.array([0, -np.sin(0.26), np.cos(0.26)])
    pose_mode(rig, *(f"{name}_ik.{side}" for name in ("front_foot", "foot") for side in "LR"))
    for _ in range(2):
        bpy.ops.osteo.plant_feet(ground="Ground")
        assert_allclose([at(rig, paw) @ normal for paw in paws], heights, atol=1e-3)
    assert rig.pose.bones["torso"].rotation_quaternion.angle == pytest.approx(0.26, abs=0.01)
    assert_only_controls(rig, mode)
    assert "Warning" not in capfd.readouterr().out


def test_the_root_a_scaled_rig_and_an_idle_pole_drag_what_they_should(generated):
    rig = generated()
    rig.pose.bones["root"].scale = 0.5, 0.5, 0.5
    for name, shown, still in (
        ("hand_ik.L", "DEF-hand.L", "DEF-foot.L"),
        ("thigh_ik_target.L", "", "DEF-foot.L"),
        ("root", "root", ""),
    ):
        before = {bone: at(rig, bone) for bone in filter(None, (shown, still))}
        pose_mode(rig, name)
        bpy.ops.osteo.drag_pose(
            offset=(0, -0.1, 0.05), free_root=True, keep_rotation=name == "root"
        )
        for bone, place in before.items():
            assert_allclose(
                at(rig, bone) - place, np.multiply((0, -0.1, 0.05), bone == shown), atol=1e-3
            )


def test_a_whole_chain_solved_to_a_target_leaves_the_feet_on_their_ik(generated):
    rig, target = pose_mode(generated(), "hand_ik.L"), link("Target", None)
    target.location, foot = (0.6, -0.6, 1), at(rig, "DEF-foot.R")
    bpy.ops.osteo.solve_to_target(target="Target")
    assert_allclose(
        [at(rig, "DEF-hand.L"), at(rig, "DEF-foot.R")], [target.location, foot], atol=2e-3
    )
