"""Two-bone IK, looking and foot planting."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from osteo.ik import FootPlanter, Limit, LookAt, TwoBone
from support import shapes
from support.ik_kit import largest_step, leg, posed, swing_and_twist, turn_of

FRONT = (0, 1, 5)


@pytest.mark.parametrize("roll", [0, 37, 180])
def test_turning_a_limb_on_moves_nothing(roll):
    skeleton = leg(10, (roll, -roll))
    limb, aside = TwoBone(skeleton, 0, 1), (3, 1, -2)
    for options in ({}, {"poles": FRONT}, {"poles": aside, "pole_angle": limb.pole_angle(aside)}):
        result = limb.solve(skeleton.tails[1], **options)
        assert result.reached
        assert_allclose(result.pose.rotations, [[1, 0, 0, 0]] * 2, atol=1e-6)


@pytest.mark.parametrize("roll", [0, 37, 180])
@pytest.mark.parametrize("side", [(0, 0, 1), (-1, 0, 0), (0.6, 0, -0.8)])
def test_a_straight_leg_bends_towards_its_pole(roll, side):
    skeleton = leg(0, (roll, roll))
    heads, tails = posed(skeleton, TwoBone(skeleton, 0, 1).solve([0, 1.5, 0], poles=side).pose)
    assert_allclose(heads[1], 0.661438 * np.array(side) + [0, 0.75, 0], atol=1e-6)
    assert_allclose(tails[1], [0, 1.5, 0], atol=1e-9)


@pytest.mark.parametrize("scales", [{}, {0: (1, 1.5, 1)}, {0: (-1, 1, 1)}, {1: (1.1, 0.9, 1)}])
def test_any_goal_is_reached_past_a_twist_bone_and_under_scale(scales):
    rng, points = np.random.default_rng(0), np.outer([-1, 0, 0.5, 1, 2], [0, 1, 0]) + 0.0
    points[3, 2] = 0.1
    skeleton = osteo.Skeleton(points[:-1], [-1, 0, 1, 2], tails=points[1:])
    goals = turn_of(rng.normal(size=(200, 4))).apply([0, 1, 0]) * rng.uniform(0.8, 1.7, (200, 1))
    start = skeleton.pose(scales=scales)
    goals += posed(skeleton, start)[0][1]
    result = TwoBone(skeleton, 1, 3).solve(goals, start=start, poles=rng.normal(size=(200, 3)))
    assert_allclose(posed(skeleton, result.pose)[1][:, 3], goals, atol=1e-7)
    assert_array_equal(result.pose.rotations[:, 2], [[1, 0, 0, 0]] * 200)
    if not scales:  # The knee is a hinge.
        assert_allclose(swing_and_twist(result.pose.rotations[:, 3])[:, 1:], 0, atol=1e-7)


def test_a_goal_that_passes_the_pole_flips_the_knee_only_without_history():
    angle = np.radians(np.arange(30, 171))
    goals = 1.5 * np.stack([0 * angle, np.cos(angle), np.sin(angle)], axis=1)
    limb = TwoBone(leg(10), 0, 1)
    stateless, clip = (call(goals, poles=(0, 0, 10)) for call in (limb.solve, limb.track))
    for result in (stateless, clip):
        assert result.reached.all()
        assert result.singular[60]
        assert not result.singular[:50].any()
    assert largest_step(stateless.pose) > 90
    assert largest_step(clip.pose) < 5
    assert clip.lagging[70]
    assert_allclose(
        posed(leg(10), clip.pose[-1])[0], posed(leg(10), stateless.pose[-1])[0], atol=1e-9
    )


def test_a_soft_knee_does_not_pop_at_full_reach():
    reach = np.concatenate([np.arange(1.8, 2.2, 0.001), [2.2] * 100])
    goals = np.outer(reach, [0, 1, 0])

    def knee_step(result):
        return np.linalg.norm(np.diff(posed(leg(), result.pose)[0][:, 1], axis=0), axis=1).max()

    soft = TwoBone(leg(), 0, 1, softness=0.03)
    result = soft.track(goals, poles=FRONT)
    assert (
        knee_step(result) < 0.005 < 0.03 < knee_step(TwoBone(leg(), 0, 1).track(goals, poles=FRONT))
    )
    assert_allclose(
        result.pose.rotations[-100:], result.pose.rotations[-101:-1][[1] * 100], atol=1e-14
    )
    assert not result.reached[-1]
    assert result.error[-1, 0] == pytest.approx(0.2, abs=1e-3)
    forward, backward = (soft.solve(goals[::step], poles=FRONT).pose.rotations for step in (1, -1))
    assert_array_equal(forward, backward[::-1])


@pytest.mark.parametrize("softness", [0, 0.05])
def test_stretch_lengthens_the_limb_only_as_far_as_allowed(softness):
    limb = TwoBone(leg(10), 0, 1, max_stretch=1.2, softness=softness)
    result = limb.solve(np.outer([1.5, 1.97, 2.2, 9], [0.6, 0.8, 0]), poles=FRONT)
    assert result.reached.tolist() == [True, True, True, False]
    assert_allclose(result.error[3], 9 - 2.4, atol=1e-4)
    assert_allclose(result.pose.scales[[0, 3], 0], [[1, 1, 1], [1, 1.2, 1]])


def figure():
    """A figure that stands along +Y and faces +Z, with randomly rotated joint frames."""
    joints = {
        "hips": (None, (0, 1, 0)),
        "neck": ("hips", (0, 1.5, 0)),
        "head": ("neck", (0, 1.6, 0)),
    }
    for side, x in (("L", 1), ("R", -1)):
        joints[f"eye.{side}"] = "head", (0.03 * x, 1.7, 0.1)
        joints[f"thigh.{side}"] = "hips", (0.15 * x, 0.95, 0)
        joints[f"shin.{side}"] = f"thigh.{side}", (0.15 * x, 0.5, 0.03)
        joints[f"foot.{side}"] = f"shin.{side}", (0.15 * x, 0.08, 0)
    parents, heads = zip(*joints.values(), strict=True)
    frames = np.random.default_rng(0).normal(size=(len(joints), 4))
    frames[1:3] = 1, 0, 0, 0
    return osteo.Skeleton(heads, parents, names=list(joints), orientations=frames)


FIGURE = figure()
SHARES = {"hips": 1, "neck": 1, "head": 2, "eye.L": 4, "eye.R": 4}


def gaze(shares=SHARES, **options):
    return LookAt(FIGURE, shares, forward=(0, 0, 1), up=(0, 1, 0), **options)


def carried(pose, name, direction):
    return FIGURE.skinning_matrices(pose)[..., FIGURE.index(name), :3, :3] @ direction


def test_both_eyes_meet_at_the_point_and_the_head_does_not_roll():
    points = np.random.default_rng(0).normal(size=(50, 3)) + [0, 1.7, 3]
    result = gaze().solve(points)
    assert result.reached.all()
    for eye in ("eye.L", "eye.R"):
        to_goal = points - posed(FIGURE, result.pose)[0][:, FIGURE.index(eye)]
        assert_allclose(
            carried(result.pose, eye, [0, 0, 1]),
            to_goal / np.linalg.norm(to_goal, axis=1)[:, None],
            atol=2e-4,
        )
    assert_allclose(carried(result.pose, "head", [1, 0, 0])[:, 1], 0, atol=2e-3)


def test_the_turn_is_shared_as_asked_and_what_a_limit_refuses_goes_to_the_others():
    far = 1e4 * np.array([np.sin(0.8), 0, np.cos(0.8)])
    turns = turn_of(gaze().solve(far).pose.rotations).magnitude()
    assert_allclose(turns[[0, 1, 2, 3, 7]], [0.1, 0.1, 0.2, 0.4, 0.4], atol=1e-3)
    limits = {"neck": Limit(None, (-0.5, 0.5), None), "head": Limit(None, (-0.2, 0.35), None)}
    results = gaze({"neck": 1, "head": 3}, limits=limits).solve([far, far * [-1, 1, 1]])
    assert results.reached.tolist() == [True, False]
    twists = swing_and_twist(results.pose.rotations[:, 1:3])[:, 1]
    assert_allclose(twists, [0.45, 0.35, -0.5, -0.2], atol=1e-3)
    assert results.angle_error[1, 0] == pytest.approx(0.1, abs=1e-3)


def test_a_point_that_passes_behind_does_not_snap_the_head_round():
    angle = np.radians(np.arange(0, 360))
    points = np.stack([3 * np.sin(angle), 1.6 + 0 * angle, 3 * np.cos(angle)], axis=1)
    neck = gaze(
        {"neck": 1, "head": 1}, limits=dict.fromkeys((1, 2), Limit(None, (-0.7, 0.7), None))
    )
    assert largest_step(neck.solve(points).pose) > 60
    result = neck.track(points)
    assert largest_step(result.pose) < 5
    assert result.lagging[185]
    assert result.reached[:70].all()
    assert result.reached[-70:].all()


def slope(rise, level=0):
    vertices, faces = shapes.grid(9, 9, step=0.5)
    x, z, _ = (vertices - 2).T
    return osteo.Mesh(np.column_stack([x, level + rise * x, z]), faces)


def plant(ground, start=None, **options):
    return FootPlanter(FIGURE, ["foot.L", "foot.R"], ground, up=(0, 1, 0)).solve(
        start=start, **options
    )


def test_a_flat_floor_changes_nothing():
    result = plant(slope(0))
    assert result.reached
    assert_allclose(FIGURE.joint_matrices(result.pose), FIGURE.joint_matrices(), atol=1e-6)


@pytest.mark.parametrize("level", [0, 0.3, -0.5])
def test_on_a_slope_the_soles_lie_on_it_and_the_pelvis_follows_the_lower_foot(level):
    result, normal = plant(slope(0.5, level)), np.array([-0.5, 1, 0]) / 1.25**0.5
    heads = posed(FIGURE, result.pose)[0]
    assert result.reached
    for foot in ("foot.L", "foot.R"):
        assert (heads[FIGURE.index(foot)] - [0, level, 0]) @ normal == pytest.approx(0.08, abs=1e-5)
        assert_allclose(carried(result.pose, foot, [0, 1, 0]), normal, atol=2e-4)
    assert heads[0, 1] - 1 == pytest.approx(heads[FIGURE.index("foot.R"), 1] - 0.08, abs=1e-5)
    assert heads[FIGURE.index("shin.L"), 2] > 0.2


def test_a_lifted_foot_keeps_its_height_and_its_tilt_and_missing_ground_is_not_reached():
    lifted = TwoBone(FIGURE, "thigh.L", "shin.L").solve([0.15, 0.4, 0]).pose
    placements = np.tile(np.eye(4), (2, 1, 1))
    placements[:, 0, 3] = 0.5, 50
    result = plant(slope(0.2), lifted, model_to_world=placements)
    assert result.reached.tolist() == [True, False]
    assert posed(FIGURE, result.pose)[0][0, FIGURE.index("foot.L"), 1] == pytest.approx(0.4 + 0.13)
    assert_allclose(
        carried(result.pose, "foot.L", [0, 1, 0]),
        [carried(lifted, "foot.L", [0, 1, 0])] * 2,
        atol=2e-4,
    )
