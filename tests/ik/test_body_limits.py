"""A body's natural limits, and full-body IK, judged by the geometry of the solved poses."""

import numpy as np
import pytest
from bench.performers import Performance
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import osteo
from osteo import ik, rotations
from support import shapes
from support.animals import fold, horse
from support.walkers import biped

LEG, ARM = ("thigh.L", "shin.L", "foot.L"), ("upperarm.R", "forearm.R", "hand.R")


def rolled(skeleton, seed, *, named=True):
    """Returns the skeleton with every joint's axes pointing anywhere."""
    frames = Rotation.random(len(skeleton), seed).as_quat()
    names = skeleton.names if named else None
    return osteo.Skeleton(skeleton.heads, skeleton.parents, names=names, orientations=frames)


def at_head(joint, **options):
    return ik.Effector(joint, offset=(0, 0, 0), **options)


def heads(skeleton, pose):
    return skeleton.joint_matrices(pose)[..., :3, 3]


@pytest.mark.parametrize("method", ["jacobian", "ccd"])
@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(("limb", "sign"), [(LEG, -1), (ARM, 1)])
def test_a_dead_straight_limb_folds_the_right_way_whatever_the_rolls(limb, sign, named, method):
    plain = biped(droop=0.5, twists=True)
    skeleton, joints = rolled(plain, 1, named=named), [plain.index(name) for name in limb]
    body = ik.body_limits(skeleton)
    solver = ik.Solver(
        skeleton,
        at_head(joints[2]),
        root=joints[0],
        method=method,
        limits=body.limits,
        stiffness=body.stiffness,
        preferred=body.preferred,
    )
    top, _, end = plain.heads[joints]
    noise = np.random.default_rng(0).uniform(-0.12, 0.12, (40, 1, 3))
    result = solver.solve(top + (0.65 + noise[..., :1]) * (end - top) + noise / 2)
    assert result.reached.all()
    assert (sign * fold(plain, skeleton.skinning_matrices(result.pose), limb) > 20).all()


@pytest.mark.parametrize("droop", [0, 0.8, 1.5])
def test_a_shoulder_has_the_same_reach_from_any_rest_pose(droop):
    skeleton = rolled(biped(droop=droop), 2)
    limits = ik.body_limits(skeleton).limits
    solver = ik.Solver(skeleton, at_head("forearm.L"), root="upperarm.L", limits=limits)
    ways = np.array([(0, 1, 0.1), (0, -1, 0), (0, 0, 1), (-0.6, 0, 0.8), (-0.6, 0, -0.8)])
    goals = (
        skeleton.heads[skeleton.index("upperarm.L")]
        + 0.28 * ways / np.linalg.norm(ways, axis=1)[:, None]
    )
    assert solver.solve(goals[:, None]).reached.tolist() == [True] * 4 + [False]


def test_a_limit_about_other_axes_is_a_hinge_about_those():
    skeleton, axes = shapes.chain(1), Rotation.from_rotvec([0.2, 0.9, -0.1])
    neutral = Rotation.from_rotvec([0, 0, 0.3])
    quaternions = [np.roll(own.as_quat(), 1) for own in (axes, neutral)]
    limit = ik.Limit((0, 0.5), (0, 0), (0, 0), axes=quaternions[0], neutral=quaternions[1])
    goals = np.random.default_rng(0).normal(size=(30, 1, 3))
    turns = ik.Solver(skeleton, 0, limits={0: limit}).solve(goals).pose.rotations[:, 0]
    angles = (
        axes.inv() * neutral.inv() * Rotation.from_quat(np.roll(turns, -1, 1)) * axes
    ).as_rotvec()
    assert_allclose(angles[:, 1:], 0, atol=1e-9)
    assert_allclose([angles[:, 0].min(), angles[:, 0].max()], [0, 0.5], atol=1e-9)


@pytest.mark.parametrize("z", [(0, 0), (-0.2, 0.2)])
def test_a_limit_that_yields_holds_its_start_pose_and_no_more(z):
    skeleton = shapes.chain(1)
    turns = rotations.from_vector([[[0.9, 0, 0.1]], [[1.3, 0, 0.1]], [[0.2, 0, 0]]])
    tips = skeleton.joint_matrices(osteo.Pose(turns))[..., :3, :] @ [0, 1, 0, 1]
    tips = tips * np.linalg.norm(skeleton.tails[0])
    for yields, reached in ((True, [True, False]), (False, [False, False])):
        solver = ik.Solver(skeleton, 0, limits={0: ik.Limit((0, 0.5), (0, 0), z, yields=yields)})
        assert solver.solve(tips[:2], start=osteo.Pose(turns[0])).reached.tolist() == reached
    # The next problem has the limit as it was declared.
    solver = ik.Solver(skeleton, 0, limits={0: ik.Limit((0, 0.5), (0, 0), z, yields=True)})
    assert solver.solve(tips[[0, 0]], start=osteo.Pose(turns[[0, 2]])).reached.tolist() == [
        True,
        False,
    ]


def test_what_is_no_body_has_no_limits():
    body = ik.body_limits(shapes.chain(5))
    assert (body.limits, body.stiffness, body.preferred, body.feet) == ({}, {}, {}, ())
    with pytest.raises(osteo.InputError, match="no body"):
        ik.FullBody(shapes.chain(5), 4)


def test_a_horse_has_hooves_and_its_legs_fold_in_a_zigzag():
    skeleton = rolled(horse(), 3)
    body = ik.body_limits(skeleton)
    assert (set(body.feet), body.hands) == ({"finger.L", "finger.R", "toe.L", "toe.R"}, ())
    points = ["hips", "chest", *body.feet]
    goals = skeleton.heads[[skeleton.index(name) for name in points]] + [0, 0, 0]
    goals[:2, 1] -= 0.25
    result = ik.FullBody(skeleton, list(map(at_head, points))).solve(goals, start=skeleton.pose())
    skinning, rest = skeleton.skinning_matrices(result.pose), skeleton.skinning_matrices()
    assert result.error.max() < 1e-3
    for names, sign in (
        (("upper_arm.L", "forearm.L", "hand.L"), 1),
        (("forearm.L", "hand.L", "finger.L"), -1),
        (("thigh.R", "shin.R", "foot.R"), -1),
        (("shin.R", "foot.R", "toe.R"), 1),
    ):
        assert sign * (fold(skeleton, skinning, names) - fold(skeleton, rest, names)) > 3


def test_a_full_body_pose_depends_on_neither_rolls_nor_units_nor_placement():
    plain, turn = biped(spines=2), Rotation.from_rotvec([0.7, -0.4, 1.1])
    moved = rolled(
        osteo.Skeleton(100 * turn.apply(plain.heads.copy()) + 7, plain.parents, names=plain.names),
        4,
    )
    names = ["hips", "hand.L", "hand.R", "foot.L", "foot.R"]
    goals = np.array(
        [(0, 0.7, -0.1), (0.3, 1, 0.4), (-0.2, 1.5, 0.2), (0.15, 0.08, 0), (-0.1, 0.3, 0.3)]
    )
    first, second = (
        heads(own, ik.FullBody(own, list(map(at_head, names))).solve(points).pose)
        for own, points in ((plain, goals), (moved, 100 * turn.apply(goals) + 7))
    )
    assert_allclose(first[[plain.index(name) for name in names]], goals, atol=2e-5)
    assert_allclose(turn.inv().apply(second - 7) / 100, first, atol=2e-3)


def test_a_start_that_meets_its_goals_stays_and_a_goal_out_of_reach_leaves_the_heavier_ones_met():
    skeleton = biped()
    start = skeleton.pose({"forearm.L": rotations.from_euler([0.3, 0.2, 0.1])})
    feet = [at_head(name, position_weight=100) for name in ("foot.L", "foot.R")]
    solver = ik.FullBody(skeleton, [at_head("hand.L"), *feet])
    goals = heads(skeleton, start)[[skeleton.index(n) for n in ("hand.L", "foot.L", "foot.R")]]
    assert_allclose(solver.solve(goals, start=start).pose.rotations, start.rotations, atol=1e-7)
    result = solver.solve(goals + [(1e4, 0, 0), (0, 0, 0), (0, 0, 0)], start=start)
    assert not result.reached
    assert result.error[1:].max() < 1e-4
    assert heads(skeleton, result.pose)[skeleton.index("hand.L"), 0] > 1.5


def test_elbows_and_knees_come_near_a_performers(corpus):
    errors = []
    for path in sorted((corpus / "bvh").glob("*.bvh")):
        own = Performance.load(path, 20)
        skinning = own.skeleton.skinning_matrices(own.solve().pose)
        errors.append(own.errors(skinning).mean(axis=0))
        assert not own.backwards(skinning).any(), path.name
    assert (np.mean(errors, axis=0) < 0.05).all()


def test_a_ragdoll_has_the_bodys_hinges():
    skeleton = rolled(horse(), 5)
    mesh = shapes.joined(*(shapes.ball(0.1, head, 5, 6) for head in skeleton.heads))
    owners = np.repeat(np.eye(len(skeleton)), len(mesh[0]) // len(skeleton), axis=0)
    ragdoll = osteo.Ragdoll(osteo.Mesh(*mesh), osteo.Weights.from_dense(owners), skeleton)
    [carpus] = [own for own in ragdoll.capsules if own.joint == skeleton.index("hand.L")]
    assert_allclose(rotations.to_matrix(carpus.orientation)[:, 2], (0, 0, -1), atol=1e-9)
    assert_allclose(np.degrees(carpus.limits), [(0, 155), (-2, 2), (-2, 2)], atol=1e-6)


def slope(x, z, size=5):
    corners = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)], float) * size
    return osteo.Mesh(np.insert(corners, 1, corners @ [x, z], axis=1), [[0, 1, 2, 3]])


@pytest.mark.parametrize(("x", "z"), [(0, 0.27), (0, -0.4), (0.27, 0), (0, 0)])
def test_four_legs_stand_on_a_slope_and_the_body_tilts_with_it(x, z):
    skeleton, normal = rolled(horse(), 6), np.array([-x, 1, -z]) / np.linalg.norm([x, 1, z])
    feet = ik.body_limits(skeleton).feet
    result = ik.FootPlanter(skeleton, feet, slope(x, z), up=(0, 1, 0)).solve()
    skinning, tips = (
        skeleton.skinning_matrices(result.pose),
        [skeleton.index(f"{f}_end") for f in feet],
    )
    assert result.reached
    assert_allclose(heads(skeleton, result.pose)[tips] @ normal, 0, atol=1e-4)
    left, _, forward = skinning[0, :3, :3].T
    assert_allclose([left[1] / left[0], forward[1] / forward[2]], [2 / 3 * x, z], atol=1e-6)
    for side in (".L", ".R"):
        assert fold(skeleton, skinning, [n + side for n in ("forearm", "hand", "finger")]) < 1e-3
        assert fold(skeleton, skinning, [n + side for n in ("shin", "foot", "toe")]) > 20


def test_feet_beyond_the_edge_are_told_apart():
    skeleton, placement = horse(), np.eye(4)
    placement[2, 3] = 1
    planter = ik.FootPlanter(
        skeleton, ["toe.L", "toe.R", "finger.L"], slope(0, 0.1, 1), up=(0, 1, 0)
    )
    assert planter.over_ground(model_to_world=[np.eye(4), placement]).tolist() == [
        [True] * 3,
        [True, True, False],
    ]


def test_a_straight_leg_on_a_step_bends_forwards():
    skeleton = rolled(biped(), 7)
    result = ik.FootPlanter(skeleton, ["foot.L", "foot.R"], slope(0.6, 0), up=(0, 1, 0)).solve()
    knee, hip = heads(skeleton, result.pose)[[skeleton.index(name) for name in LEG[1::-1]]]
    assert knee[2] > 0.15
    assert knee[0] == pytest.approx(hip[0], abs=1e-3)
