"""Solve to Target, judged by the pose that Blender itself evaluates."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo
from support.control_rigs import at, pose_mode
from support.keyframes import animate, empty, keys_of
from support.scenes import add_armature, bpy, import_gltf

MODES = ["QUATERNION", "AXIS_ANGLE", "XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"]
METHODS = ["JACOBIAN", "CCD", "TWO_BONE"]


@pytest.fixture
def arm():
    points = np.array([[0, 0, -1], [0, 0, 0], [0, 1, 0.1], [0, 2, 0]])
    skeleton = osteo.Skeleton(
        points[:-1], [-1, 0, 1], tails=points[1:], names=["base", "upper", "lower"]
    )
    return pose_mode(add_armature(skeleton), "lower")


@pytest.mark.parametrize("method", METHODS)
def test_a_real_characters_limb_reaches_its_target(character, method):
    rig = next(iter(import_gltf(character)))
    rig.animation_data_clear()
    rig.parent, rig.scale, rig.rotation_mode = None, [0.01] * 3, "XYZ"
    rig.rotation_euler = np.pi / 2, 0, 0
    tip = max(
        (b for b in rig.pose.bones if len(b.parent_recursive) > 2),
        key=lambda b: min(b.length, b.parent.length),
    )
    chain = [tip, tip.parent, tip.parent.parent][: 2 if method == "TWO_BONE" else 3]
    before = [bone.matrix_basis.copy() for bone in chain]
    for bone in chain:
        bone.rotation_quaternion = bone.rotation_quaternion @ type(bone.rotation_quaternion)(
            (1, 0.2, 0.1), 0.6
        )
    goal = at(rig, tip.name)
    for bone, basis in zip(chain, before, strict=True):
        bone.matrix_basis = basis
    points = [goal, *(at(rig, bone.name, "head") for bone in chain)]
    points[0] = at(rig, tip.name)
    length = np.linalg.norm(np.diff(points, axis=0), axis=1).sum()
    empty("Target", goal)
    pose_mode(rig, tip.name)
    # The goal was made by turns that no knee or elbow could make.
    bpy.ops.osteo.solve_to_target(target="Target", method=method, chain_length=3, use_limits=False)
    assert np.linalg.norm(at(rig, tip.name) - goal) < 1e-4 * length


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("method", METHODS)
def test_a_bake_through_two_full_turns_matches_and_never_flips(arm, method, mode):
    angles = np.radians(np.arange(0, 720, 6))
    goals = 1.5 * np.stack([np.sin(angles), np.cos(angles), 0 * angles], axis=1)
    animate(empty("Target", goals[0]), "location", goals)
    empty("Pole", (0, 0, 9))
    for bone in arm.pose.bones:
        bone.rotation_mode = mode
    bpy.context.scene.frame_set(7)
    bpy.ops.osteo.solve_to_target(
        target="Target", pole="Pole", method=method, chain_length=2, bake=True, frame_end=120
    )
    assert bpy.context.scene.frame_current == 7
    for frame in range(1, 120, 7):
        bpy.context.scene.frame_set(frame)
        assert_allclose(at(arm, "lower"), goals[frame - 1], atol=2e-4)
        assert at(arm, "upper")[2] == pytest.approx(0.669, abs=0.01)
        # A flip between two keys would swing the limb far off at this subframe.
        bpy.context.scene.frame_set(frame, subframe=0.5)
        assert_allclose(at(arm, "lower"), goals[frame - 1 : frame + 1].mean(axis=0), atol=0.05)
    assert all("rotation" in path for path, _ in keys_of(arm.animation_data.action))


@pytest.mark.parametrize("method", METHODS)
def test_a_bake_under_an_unevenly_scaled_parent_leaves_the_source_alone(arm, method):
    arm.pose.bones["base"].scale = 1, 1.5, 1
    arm.pose.bones["upper"].rotation_quaternion = osteo.rotations.from_euler([np.pi / 4, 0, 0])
    arm.pose.bones["upper"].keyframe_insert("rotation_quaternion", frame=5)
    animate(arm.pose.bones["base"], "location", np.outer(np.arange(20), [0.01, 0, 0]))
    source = arm.animation_data.action
    before = keys_of(source)
    empty("Target", (0.5, 1, 1.2))
    bpy.ops.osteo.solve_to_target(
        target="Target", method=method, chain_length=2, bake=True, frame_end=20
    )
    assert arm.animation_data.action != source
    assert keys_of(source) == before
    assert source.users
    for frame in range(1, 21):
        bpy.context.scene.frame_set(frame)
        assert_allclose(at(arm, "lower"), (0.5, 1, 1.2), atol=3e-5)
    assert arm.pose.bones["base"].location.x == pytest.approx(0.19)


def test_a_pose_that_keys_cannot_hold_is_reported_by_bone_and_frame(arm, capfd):
    arm.pose.bones["upper"].scale = 1, 1.5, 1
    arm.data.bones["lower"].inherit_scale = "NONE"
    empty("Target", (0.5, 1, 1))
    bpy.ops.osteo.solve_to_target(
        target="Target", chain_length=2, bake=True, frame_start=3, frame_end=4
    )
    assert 'Bone "lower" is not where it was solved at frame 3' in capfd.readouterr().out


@pytest.mark.parametrize("method", METHODS)
def test_locks_limits_and_stiffness_are_the_bones_own(arm, method):
    upper, lower = arm.pose.bones["upper"], arm.pose.bones["lower"]
    lower.lock_ik_y = lower.lock_ik_z = lower.use_ik_limit_x = True
    lower.ik_min_x, lower.ik_max_x, lower.rotation_mode = -1, 0, "XYZ"
    arm.data.bones["upper"].use_inherit_rotation = False
    target = empty("Target", (1, 1.5, 0.2))
    bpy.ops.osteo.solve_to_target(target="Target", method=method, chain_length=2)
    assert_allclose(at(arm, "lower"), target.location, atol=2e-4)
    target.location = 0.3, 0.3, 0
    bpy.ops.osteo.solve_to_target(target="Target", method=method, chain_length=2)
    assert_allclose(lower.rotation_euler, (-1, 0, 0), atol=1e-4)
    assert upper.scale[:] == (1, 1, 1)


def test_limits_that_are_not_met_leave_a_two_bone_swing_past_its_pole_alone(arm):
    angles = np.arange(20) / 8
    goals = 1.5 * np.column_stack([0 * angles + 0.01, np.cos(angles), np.sin(angles)])
    animate(empty("Target", goals[0]), "location", goals)
    pole = empty("Pole", (0, 0, 9))
    arm.pose.bones["lower"].use_ik_limit_x = True
    bpy.ops.osteo.solve_to_target(
        target="Target", pole="Pole", method="TWO_BONE", bake=True, frame_end=20
    )
    bones = arm.data.bones
    skeleton = osteo.Skeleton(
        [b.head_local for b in bones], [-1, 0, 1], tails=[b.tail_local for b in bones]
    )
    swing = osteo.ik.TwoBone(skeleton, 1, 2).track(goals, poles=pole.location)
    assert swing.lagging.any()
    for frame, knee in enumerate(skeleton.joint_matrices(swing.pose)[:, 2, :3, 3], 1):
        bpy.context.scene.frame_set(frame)
        assert_allclose(at(arm, "upper"), knee, atol=1e-4)


def test_a_bake_corrects_a_real_characters_own_animation(corpus):
    [rig] = import_gltf(corpus / "characters" / "khronos_cesiumman.glb")
    rig.scale, rig.rotation_mode, rig.rotation_euler = [0.01] * 3, "XYZ", (np.pi / 2, 0, 0)
    last = max(rig.pose.bones, key=lambda bone: len(bone.parent_recursive))
    hand, upper, goals = last.name, last.parent.parent.name, []
    for frame in range(1, 25):
        bpy.context.scene.frame_set(frame)
        tip, shoulder = at(rig, hand), at(rig, upper, "head")
        goals.append(0.8 * tip + 0.2 * shoulder)
    animate(empty("Target", goals[0]), "location", goals)
    pose_mode(rig, hand)
    bpy.ops.osteo.solve_to_target(target="Target", chain_length=3, bake=True, frame_end=24)
    for frame, goal in enumerate(goals, 1):
        bpy.context.scene.frame_set(frame)
        assert np.linalg.norm(at(rig, hand) - goal) < 1e-4 * np.linalg.norm(tip - shoulder)


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1)])
def test_a_targets_rotation_is_taken_as_blender_decomposes_it(arm, scale):
    arm.scale, lower = scale, arm.pose.bones["lower"]
    lower.rotation_quaternion = osteo.rotations.from_euler([0.3, 0.2, 0.1])
    target = empty("Target", at(arm, "lower"))
    wanted = np.array(lower.matrix)
    target.rotation_euler = (arm.matrix_world @ lower.matrix).decompose()[1].to_euler()
    lower.matrix_basis.identity()
    bpy.ops.osteo.solve_to_target(target="Target", use_rotation=True)
    assert_allclose(at(arm, "lower"), target.location, atol=1e-4)
    assert_allclose(lower.matrix, wanted, atol=1e-3)


def test_a_target_is_followed_live_until_stopped(arm):
    handlers = list(bpy.app.handlers.frame_change_post)
    target = empty("Target", (1, 1, 0))
    bpy.ops.osteo.solve_to_target(target="Target", follow=True, use_rotation=False)
    target.location = 0.5, 1.2, 0.6
    bpy.context.view_layer.update()
    assert_allclose(at(arm, "lower"), target.location, atol=1e-4)
    bpy.ops.osteo.stop_following()
    target.location.x = -1
    bpy.context.view_layer.update()
    assert at(arm, "lower")[0] == pytest.approx(0.5, abs=1e-4)
    assert bpy.app.handlers.frame_change_post == handlers


def test_following_outlasts_a_renaming_and_says_why_it_stops(arm, addon):
    target = empty("Target", (1, 1, 0))
    bpy.ops.osteo.solve_to_target(target="Target", follow=True)
    bpy.context.view_layer.update()
    for bone in arm.data.bones:
        bone.name += ".L"
    target.location = 0.5, 1.2, 0.6
    assert_allclose(at(arm, "lower.L"), target.location, atol=1e-4)
    bpy.ops.object.mode_set(mode="EDIT")
    arm.data.edit_bones.remove(arm.data.edit_bones["lower.L"])
    bpy.ops.object.mode_set(mode="POSE")
    bpy.context.view_layer.update()
    assert addon.ik.live.failures() == ['"lower.L" no longer follows: the bone has been deleted']
    addon.ik.live.stop()


def test_following_makes_no_solver_while_nothing_of_its_own_moves(arm, monkeypatch):
    target, other = empty("Target", (1, 1, 0)), empty("Other", (0, 0, 0))
    bpy.ops.osteo.solve_to_target(target="Target", follow=True)
    target.location.x = 0.9
    bpy.context.view_layer.update()
    made, solver = [], osteo.ik.Solver
    monkeypatch.setattr(osteo.ik, "Solver", lambda *a, **k: made.append(a) or solver(*a, **k))
    for obj, count in ((other, 0), (target, 1), (other, 1)):
        obj.location.z += 0.1
        bpy.context.view_layer.update()
        assert len(made) == count
    bpy.ops.osteo.stop_following()


@pytest.mark.parametrize("method", METHODS)
def test_following_does_not_flip_or_wind_up_the_knee(arm, method):
    target = empty("Target", (0, 1.5, 0))
    bpy.ops.osteo.solve_to_target(target="Target", method=method, chain_length=2, follow=True)
    knee = at(arm, "upper")
    for place in [
        (0, 5, 0),
        *[(0.5, 1.5, 0), (0, 1.5, 0.5), (-0.5, 1.5, 0), (0, 1.5, -0.5)] * 5,
        (0, 1.5, 0),
    ]:
        target.location = place
        bpy.context.view_layer.update()
    assert_allclose(at(arm, "upper"), knee, atol=1e-4)
    bpy.ops.osteo.stop_following()


@pytest.mark.parametrize("mode", ["QUATERNION", "XYZ"])
@pytest.mark.parametrize("in_a_strip", [False, True])
def test_a_partial_bake_leaves_other_frames_alone_and_has_no_flip_at_its_edges(
    arm, mode, in_a_strip
):
    base = arm.pose.bones["base"]
    base.rotation_mode, path = mode, "rotation_euler" if mode == "XYZ" else "rotation_quaternion"
    for frame in range(1, 62, 10):
        angles = [0, 0.15 * frame, 0]
        setattr(base, path, angles if mode == "XYZ" else osteo.rotations.from_euler(angles))
        base.keyframe_insert(path, frame=frame)
    if in_a_strip:
        arm.animation_data.nla_tracks.new().strips.new("Spin", 1, arm.animation_data.action)
        arm.animation_data.action = None

    def tips(frames):
        return np.array(
            [
                (bpy.context.scene.frame_set(int(f), subframe=f % 1), at(arm, "lower"))[1]
                for f in frames
            ]
        )

    before = tips(range(1, 62))
    animate(empty("Target", before[0]), "location", before)
    bpy.ops.osteo.solve_to_target(target="Target", bake=True, frame_start=15, frame_end=45)
    assert_allclose(tips(range(1, 62)), before, atol=1e-3)
    assert_allclose(tips([14.5, 45.5]), (before[[13, 44]] + before[[14, 45]]) / 2, atol=0.02)


def test_a_soft_limb_still_says_when_its_target_is_out_of_reach(arm, capfd):
    target = empty("Target", (0, 1.99, 0))
    for distance, warned in ((1.99, False), (9, True)):
        target.location.y = distance
        bpy.ops.osteo.solve_to_target(target="Target", method="TWO_BONE", softness=0.03)
        assert ("out of reach" in capfd.readouterr().out) == warned


def test_a_bake_that_could_not_work_is_refused_before_any_change(arm):
    target = empty("Target", (1, 1, 0))
    arm.animation_data_create().action_blend_type = "COMBINE"
    with pytest.raises(RuntimeError, match="blending to Replace"):
        bpy.ops.osteo.solve_to_target(target="Target", bake=True)
    target.parent, target.parent_type, target.parent_bone = arm, "BONE", "lower"
    with pytest.raises(RuntimeError, match="carried by a bone"):
        bpy.ops.osteo.solve_to_target(target="Target")
    assert not bpy.data.actions


def test_driven_bones_are_named(arm, capfd):
    target = empty("Target", (1, 1, 0))
    arm.pose.bones["base"].driver_add("rotation_quaternion", 1)
    bpy.ops.osteo.solve_to_target(target="Target")
    assert 'bone "base" is driven by a driver' in capfd.readouterr().out
    assert_allclose(at(arm, "lower"), target.location, atol=1e-4)
    arm.pose.bones["lower"].constraints.new("COPY_ROTATION").target = target
    with pytest.raises(RuntimeError, match='"lower" is driven by the constraint "Copy Rotation"'):
        bpy.ops.osteo.solve_to_target(target="Target")
    with pytest.raises(RuntimeError, match='no object "Gone"'):
        bpy.ops.osteo.plant_feet(ground="Gone")


@pytest.mark.parametrize("use_tail", [True, False])
@pytest.mark.parametrize("length", [0, 1, 2])
def test_the_bones_of_an_ik_constraint_are_those_that_blender_turns(addon, arm, use_tail, length):
    constraint = arm.pose.bones["lower"].constraints.new("IK")
    constraint.target = empty("Target", (0.7, 0.8, 0.3))
    constraint.use_tail, constraint.chain_count = use_tail, length
    bpy.context.view_layer.update()
    armature = addon.common.posed_armature.PosedArmature(arm)
    for bone in arm.pose.bones:
        own = arm.convert_space(
            pose_bone=bone, matrix=bone.matrix, from_space="POSE", to_space="LOCAL"
        )
        if own.to_quaternion().angle > 1e-2:
            with pytest.raises(osteo.InputError, match='driven by the constraint "IK"'):
                armature.refuse_driven([bone.name])
        else:
            armature.refuse_driven([bone.name])
