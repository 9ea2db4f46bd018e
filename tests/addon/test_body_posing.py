"""Posing whole bodies with no set-up, judged by the pose that Blender itself evaluates."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo.io
from support import shapes
from support.animals import fold, horse
from support.control_rigs import at, hand_built, keyed_bones, pose_mode, posed_bones, upright
from support.scenes import add_armature, add_mesh, bpy, link, select, snapshot
from support.walkers import biped, degrees_between, runs, walk


def knee_fold(rig, side=".L"):
    bones = [rig.pose.bones[name + side] for name in ("thigh", "shin", "foot")]
    bpy.context.view_layer.update()
    skeleton = osteo.Skeleton([b.bone.head_local for b in bones], [-1, 0, 1])
    skinning = np.array([b.matrix @ b.bone.matrix_local.inverted() for b in bones])
    return fold(skeleton, skinning, range(3), forward=(0, -1, 0))


def roll_bones(rig, angle):
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in rig.data.edit_bones:
        bone.roll += angle
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def pin_feet(rig, *names):
    pose_mode(rig, *(names or ("foot.L", "foot.R")))
    bpy.ops.osteo.pin_bones()


def add_slope(x=0.0, y=0.0, size=4):
    vertices, faces = shapes.grid(3, 3, step=size)
    ground = add_mesh((vertices - [size, size, 0], faces), "Ground")
    ground.rotation_euler = x, y, 0
    bpy.context.view_layer.update()
    return np.array(ground.matrix_world)[:3, 2]


def paths(rig, names, frames=range(1, 146)):
    return np.array(
        [(bpy.context.scene.frame_set(f), [at(rig, n, "head") for n in names])[1] for f in frames]
    )


@pytest.mark.parametrize("tool", ["DRAG", "JACOBIAN", "CCD", "TWO_BONE"])
@pytest.mark.parametrize("locked", [False, True])
def test_a_straight_knee_bends_forwards_with_no_limits_or_with_two_locks(tool, locked):
    rig = roll_bones(upright(biped()), 0 if locked else 0.8)
    shin = pose_mode(rig, "shin.L").pose.bones["shin.L"]
    shin.lock_ik_y = shin.lock_ik_z = locked
    target = link("Target", None)
    for offset in ((0, -0.3, 0.4), (0, 0, 0.3), (0, 0.3, 0.3)):
        for bone in rig.pose.bones:
            bone.matrix_basis.identity()
        target.location = at(rig, "shin.L") + offset
        if tool == "DRAG":
            bpy.ops.osteo.drag_pose(offset=offset)
        else:
            bpy.ops.osteo.solve_to_target(target="Target", method=tool, chain_length=2)
        assert_allclose(at(rig, "shin.L"), target.location, atol=1e-4)
        assert knee_fold(rig) < -40


def test_the_limits_can_be_switched_off_and_a_bones_own_come_first():
    rig, target = pose_mode(upright(biped()), "shin.L"), link("Target", None)
    target.location = at(rig, "thigh.L") + (0, -0.45, 0)
    bpy.ops.osteo.solve_to_target(target="Target", chain_length=1)
    assert knee_fold(rig) < 1e-3
    bpy.ops.osteo.solve_to_target(target="Target", chain_length=1, use_limits=False)
    assert knee_fold(rig) == pytest.approx(90, abs=0.1)
    shin = rig.pose.bones["shin.L"]
    shin.matrix_basis.identity()
    shin.use_ik_limit_x, shin.ik_min_x, shin.ik_max_x = True, -0.5, 0.5
    bpy.ops.osteo.solve_to_target(target="Target", chain_length=1)
    assert knee_fold(rig) == pytest.approx(np.degrees(0.5), abs=0.1)


@pytest.mark.parametrize("roll", [0, np.pi / 2, np.pi, 0.8])
def test_written_limits_bend_a_knee_forwards_in_blenders_own_ik(roll, capfd):
    rig = pose_mode(roll_bones(upright(biped()), roll), "shin.L")
    rig.pose.bones["head"].lock_ik_x = True
    bpy.ops.osteo.write_limits()
    assert ("looser than a hinge" in capfd.readouterr().out) == (roll == 0.8)
    assert rig.pose.bones["head"].lock_ik_x
    assert rig.pose.bones["spine0"].ik_stiffness_x > rig.pose.bones["thigh.L"].ik_stiffness_x
    solver = rig.pose.bones["shin.L"].constraints.new("IK")
    solver.target, solver.chain_count = link("Target", None), 1
    for ahead, angle in ((-0.45, 0), (0.45, -90)):
        solver.target.location = np.array(rig.data.bones["shin.L"].head_local) + (0, ahead, -1e-3)
        assert knee_fold(rig) == pytest.approx(angle, abs=1)


@pytest.mark.parametrize("make", [lambda: upright(biped(spines=2)), hand_built])
def test_dragging_away_and_back_restores_the_pose(make):
    pin_feet(rig := make())
    pose_mode(rig, "hand.R")
    bpy.ops.osteo.drag_pose(offset=(0.1, -0.2, 0.1))
    pose_mode(rig, "hand.L")
    before = [at(rig, bone.name) for bone in rig.pose.bones if bone.bone.use_deform]
    for offset in ((-0.3, -0.4, -0.8), (0.2, 0, 0.3), (0.1, 0.4, 0.5)):
        bpy.ops.osteo.drag_pose(offset=offset)
    assert_allclose(
        [at(rig, b.name) for b in rig.pose.bones if b.bone.use_deform], before, atol=1e-3
    )


def test_a_drag_mirrors_and_turns_in_the_worlds_axes():
    rig = pose_mode(upright(biped(unit=100)), "hand.L")
    rig.scale, rig.rotation_euler.z = [0.01] * 3, np.pi / 2
    wrists = [at(rig, name, "head") for name in ("hand.L", "hand.R")]
    bpy.ops.osteo.drag_pose(
        offset=(0.2, -0.2, 0), rotation=(0.5, 0, 0), mirror=True, keep_rotation=True
    )
    for name, wrist, side in zip(("hand.L", "hand.R"), wrists, (1, -1), strict=True):
        assert_allclose(at(rig, name, "head") - wrist, (0.2, -0.2 * side, 0), atol=1e-4)
        along = at(rig, name) - at(rig, name, "head")
        assert degrees_between(along, np.array([0, side * np.cos(0.5), np.sin(0.5)])) < 0.01


def connected_hips():
    rig = upright(biped(floor_root=True), "Hero")
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    bones["root"].tail, bones["hips"].use_connect = bones["hips"].head, True
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def test_connected_hips_squat_and_travel_by_their_root(walker):
    pin_feet(rig := connected_hips())
    foot, hips = at(rig, "foot.L"), at(pose_mode(rig, "hips"), "hips")
    bpy.ops.osteo.drag_pose(offset=(0, 0.1, -0.3))
    assert_allclose([at(rig, "foot.L"), at(rig, "hips")], [foot, hips + (0, 0.1, -0.3)], atol=1e-4)
    bpy.ops.object.mode_set(mode="OBJECT")
    select(walker, rig)
    bpy.ops.osteo.retarget()
    theirs, ours = (paths(one, ["hips"], (1, 145))[:, 0] for one in (walker, rig))
    assert_allclose(ours[1] - ours[0], theirs[1] - theirs[0], atol=0.01)


def test_a_horse_stands_on_a_slope_and_is_told_of_its_edge(capfd):
    rig, normal = upright(horse()), add_slope(x=np.radians(-15))
    hooves = ["finger.L", "finger.R", "toe.L", "toe.R"]
    pose_mode(rig, *hooves)
    for _ in range(2):
        bpy.ops.osteo.plant_feet(ground="Ground")
        assert_allclose([at(rig, f"{hoof}_end", "head") @ normal for hoof in hooves], 0, atol=1e-4)
        assert (at(rig, "chest", "head") - at(rig, "hips", "head")) @ normal == pytest.approx(
            0, abs=1e-4
        )
    assert "Warning" not in capfd.readouterr().out
    rig.location = 0, 3.6, -1
    bpy.ops.osteo.plant_feet(ground="Ground")
    said = capfd.readouterr().out
    assert 'no ground under "toe.L", "toe.R" on 1 frame' in said
    assert "out of reach" not in said


def test_a_hand_built_rig_is_dragged_by_its_controls_alone(capfd):
    rig = pose_mode(hand_built(), "d.L")
    rig.pose.bones["root"].location.x, rig.pose.bones["root"].rotation_quaternion = (
        0.5,
        (2, 0, 1, 0),
    )
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = True
    bpy.context.preferences.edit.use_keyframe_insert_available = False
    wrist, feet = at(rig, "forearm.L"), [at(rig, name) for name in ("foot.L", "foot.R")]
    counts = len(bpy.data.scenes), len(bpy.data.objects)
    bpy.ops.osteo.drag_pose(offset=(-0.1, -0.3, -0.7))
    assert_allclose(at(rig, "forearm.L"), wrist + (-0.1, -0.3, -0.7), atol=5e-4)
    assert_allclose([at(rig, name) for name in ("foot.L", "foot.R")], feet, atol=5e-4)
    driven = {
        bone.name
        for bone in rig.pose.bones
        if bone.name.startswith(("thigh", "shin", "foot", "upper", "fore"))
    }
    assert {"hips", "c.L", "d.L"} <= keyed_bones(rig)
    assert driven.isdisjoint(keyed_bones(rig) | posed_bones(rig))
    assert (len(bpy.data.scenes), len(bpy.data.objects)) == counts
    assert "Warning" not in capfd.readouterr().out


def test_a_walk_plays_on_a_hand_built_rigs_controls(walker):
    select(walker, rig := hand_built())
    bpy.ops.osteo.retarget()
    assert {"a.L", "b.L", "c.R", "hips"} <= keyed_bones(rig)
    assert not {"shin.L", "foot.L", "forearm.R"} & keyed_bones(rig)
    names = ["thigh.L", "shin.L", "foot.L", "upperarm.R", "forearm.R", "hand.R"]
    theirs, ours = (paths(one, names) for one in (walker, rig))
    assert (
        degrees_between(*(np.diff(own, axis=1)[:, [0, 1, 3, 4]] for own in (theirs, ours))).max()
        < 3
    )
    for run in runs(walk()[1]["L"]):
        assert np.ptp(ours[run, 2], axis=0).max() < 1e-3


def test_the_list_of_controls_is_found_edited_and_saved(tmp_path, capfd):
    rig = pose_mode(hand_built(), "a.L")
    bpy.ops.osteo.find_controls()
    entries = {entry.name: (entry.bone, entry.kind) for entry in rig.osteo_controls.entries}
    assert [entries[name] for name in ("a.L", "b.L", "c.R", "d.R", "hips")] == [
        ("foot.L", "IK"),
        ("thigh.L", "POLE"),
        ("upperarm.R", "FK"),
        ("forearm.R", "FK"),
        ("hips", "BODY"),
    ]
    rig.osteo_controls.entries["b.L"].kind = "NEVER"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    rig = bpy.data.objects["Rig"]
    bpy.ops.osteo.drag_pose(offset=(0.2, -0.2, 0.4))
    assert "a.L" in posed_bones(rig)
    assert "b.L" not in posed_bones(rig)

    capfd.readouterr()
    rig.osteo_controls.entries["a.L"].bone = "hand.R"
    pose_mode(rig, "d.R")
    bpy.ops.osteo.drag_pose(offset=(0.2, -0.2, 0.2), chain_length=2)
    assert "listed wrongly" in capfd.readouterr().out
    bpy.ops.osteo.edit_controls(action="CLEAR")
    assert not rig.osteo_controls.entries
    rig.osteo_controls.version = 2
    with pytest.raises(RuntimeError, match="newer Osteo"):
        bpy.ops.osteo.drag_pose(offset=(0, 0, 0.1))
    assert len(bpy.data.scenes) == 1


def test_a_limb_that_follows_another_object_is_refused_with_nothing_changed():
    rig = pose_mode(hand_built(), "shin.L")
    rig.pose.bones["shin.L"].constraints[0].target = link("Handle", None)
    bpy.data.objects["Handle"].location = rig.data.bones["shin.L"].tail_local
    before = snapshot()
    with pytest.raises(RuntimeError, match="no bone of the rig controls it"):
        bpy.ops.osteo.drag_pose(offset=(0, 0, 0.2))
    assert (snapshot(), posed_bones(rig), len(bpy.data.scenes)) == (before, set(), 1)


def test_a_drag_forgets_an_earlier_one_that_fell_short_or_had_other_settings():
    rig = pose_mode(upright(biped()), "hand.L")
    for first, stiffness in (((2, 0, 0), 0), ((-0.4, -0.3, -0.2), 0.95)):
        bpy.ops.osteo.drag_pose(offset=first, chain_length=3)
        rig.pose.bones["upperarm.L"].ik_stiffness_y = stiffness
        hand, elbow = at(rig, "hand.L"), at(rig, "upperarm.L")
        bpy.ops.osteo.drag_pose(offset=(-0.01, 0, 0), chain_length=3)
        assert_allclose(at(rig, "hand.L"), hand - (0.01, 0, 0), atol=1e-4)
        assert np.linalg.norm(at(rig, "upperarm.L") - elbow) < 0.06


def test_a_long_rope_can_be_dragged():
    rig = pose_mode(add_armature(shapes.chain(300)), "joint_299")
    tip, move = at(rig, "joint_299"), 0.1 * rig.data.bones[0].length * np.array([300, -300, 0])
    bpy.ops.osteo.drag_pose(offset=move)
    assert_allclose(at(rig, "joint_299"), tip + move, atol=1e-3 * move[0])


def test_scale_locks_and_the_root_work_on_a_control_rig_as_on_a_plain_one():
    rig = pose_mode(hand_built(), "hand.L")
    rig.pose.bones["root"].scale = rig.pose.bones["hand.L"].scale = 2, 2, 2
    rig.pose.bones["spine0"].lock_rotation = rig.pose.bones["hand.L"].lock_rotation = [True] * 3
    for name, options in (("hand.L", {}), ("root", {"free_root": True, "keep_rotation": True})):
        goal = at(pose_mode(rig, name), name) + (-0.2, -0.5, -0.3)
        bpy.ops.osteo.drag_pose(offset=(-0.2, -0.5, -0.3), **options)
        assert_allclose(at(rig, name), goal, atol=1e-3)


def test_a_free_arm_stretches_although_the_head_tracks_something():
    rig, target = pose_mode(upright(biped()), "forearm.L"), link("Target", None)
    rig.pose.bones["head"].constraints.new("DAMPED_TRACK").target = target
    target.location = 0.85, 0, 1.4
    bpy.ops.osteo.solve_to_target(target="Target", method="TWO_BONE", max_stretch=1.5)
    assert_allclose(at(rig, "forearm.L"), target.location, atol=1e-4)


def test_controls_are_not_tried_in_rest_position():
    rig = pose_mode(hand_built(), "a.L")
    rig.data.pose_position = "REST"
    with pytest.raises(RuntimeError, match="to Pose Position"):
        bpy.ops.osteo.find_controls()
    rig.data.pose_position = "POSE"
    assert bpy.ops.osteo.drag_pose(offset=(0, 0, 0.2)) == {"FINISHED"}


def test_feet_are_planted_whatever_the_locks_of_the_pelvis():
    rig, normal = pose_mode(upright(biped()), "foot.L", "foot.R"), add_slope(y=0.3)
    rig.pose.bones["hips"].lock_location = True, True, False
    bpy.ops.osteo.plant_feet(ground="Ground")
    assert_allclose([at(rig, f"foot.{s}", "head") @ normal for s in "LR"], 0.08, atol=1e-4)


def test_both_eyes_look_by_their_common_target(capfd):
    rig = hand_built()
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    places = {"eye.L": (0.03, -0.08, 1.6), "eye.R": (-0.03, -0.08, 1.6), "look": (0, -2, 1.6)}
    places |= {"look.L": (0.03, -2, 1.6), "look.R": (-0.03, -2, 1.6)}
    for name, head in places.items():
        bone = bones.new(name)
        bone.head, bone.tail = head, np.add(head, (0, -0.02, 0))
        bone.parent, bone.use_deform = bones["look" if "look." in name else "head"], "eye" in name
    bpy.ops.object.mode_set(mode="OBJECT")
    for side in "LR":
        track = rig.pose.bones[f"eye.{side}"].constraints.new("DAMPED_TRACK")
        track.target, track.subtarget = rig, f"look.{side}"
    target = link("Target", None)
    target.location = 1, -2, 2
    pose_mode(rig, "head", "look")
    bpy.ops.osteo.look_at(target="Target")
    for eye in ("eye.L", "eye.R"):
        origin = at(rig, eye, "head")
        assert degrees_between(at(rig, eye) - origin, np.array(target.location) - origin) < 0.2
    assert "Warning" not in capfd.readouterr().out


def test_a_spine_on_a_hooked_curve_is_posed_by_its_hooks(capfd):
    rig, curve = hand_built(), bpy.data.curves.new("Spine", "CURVE")
    curve.dimensions, path = "3D", link("Spine", curve)
    ends = [rig.data.bones["spine0"].head_local.copy(), rig.data.bones["spine1"].tail_local.copy()]
    spline = curve.splines.new("POLY")
    spline.points.add(1)
    bpy.ops.object.mode_set(mode="EDIT")
    for name, end in zip("pq", ends, strict=True):
        bone = rig.data.edit_bones.new(name)
        bone.head, bone.tail, bone.use_deform = end, np.add(end, (0, 0.1, 0)), False
        bone.parent = rig.data.edit_bones["hips"]
    bpy.ops.object.mode_set(mode="OBJECT")
    for index, (name, end) in enumerate(zip("pq", ends, strict=True)):
        spline.points[index].co = *end, 1
        hook = path.modifiers.new(name, "HOOK")
        hook.object, hook.subtarget = rig, name
        hook.matrix_inverse = rig.data.bones[name].matrix_local.inverted()
        hook.vertex_indices_set([index])
    solver = rig.pose.bones["spine1"].constraints.new("SPLINE_IK")
    solver.target, solver.chain_count = path, 2
    hips, count = at(pose_mode(rig, "hips"), "hips"), len(bpy.data.objects)
    bpy.ops.osteo.drag_pose(offset=(0, 0.1, -0.3))
    assert_allclose(at(rig, "hips"), hips + (0, 0.1, -0.3), atol=1e-3)
    assert (len(bpy.data.objects), path.modifiers[0].object) == (count, rig)
    assert "Warning" not in capfd.readouterr().out
