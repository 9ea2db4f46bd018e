import numpy as np
import pytest
from bench.ik_rigs import RIGS, Bone, Rig
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize

import osteo
from osteo import _core, rotations
from osteo.ik import Effector, Limit, Solver, _batch
from support import shapes
from support.ik_kit import assert_legal, largest_step, leg, posed, swing_and_twist, turn_of

both_methods = pytest.mark.parametrize("method", ["jacobian", "ccd"])


def solver_for(rig, **options):
    return Solver(rig.skeleton, rig.effectors, limits=rig.limits, **options)


@pytest.mark.parametrize("uneven", [False, True])
def test_the_jacobian_matches_finite_differences(uneven):
    rng, count, step = np.random.default_rng(0), 6, 1e-6
    skeleton = osteo.Skeleton(
        rng.normal(size=(count, 3)),
        [-1, 0, 1, 2, 1, 4],
        orientations=rng.normal(size=(count, 4)),
        scales=rng.uniform(0.5, 2, (count, 1)).repeat(3, axis=1),
    )
    limits = {
        1: Limit((-0.2, 0.4), (-1, 1), (-0.3, 0.1)),
        2: Limit((-3, 3), None, (0, 0)),
        4: Limit(None, (0, 0), None),
    }
    slides, stiffness = {3: Limit((0, 0), None, (0, 0))}, {0: (0.1, 0.5, 0.9), 1: (0.7, 0, 0)}
    solver = Solver(
        skeleton, [3, 5], limits=limits, slides=slides, stiffness=stiffness, free_root=True
    )
    start = osteo.Pose(rng.normal(size=(count, 4)), rng.normal(size=(count, 3)))
    start.rotations[1] = rotations.from_vector([0.25, 0.3, -0.15])
    start.scales = rng.uniform(0.5, 2, (count, 3 if uneven else 1)) * np.ones(3)

    def after(amount):
        goals = np.zeros((20, 2, 3)), np.ones((20, 2, 4)), None
        batch, result = _batch.prepare(skeleton, 2, start, goals, is_motion=False)
        columns = np.zeros((20, 2, 2, 3))
        _core.probe_ik(solver._chain.arrays, batch, amount, columns)
        rigid = skeleton.joint_matrices(osteo.Pose(result.pose.rotations))[:, [3, 5], :3, :3]
        return columns, posed(skeleton, result.pose)[1][:, [3, 5]], rotations.from_matrix(rigid)

    (columns, ahead, turned), (_, behind, unturned) = after(step), after(-step)
    speeds = (ahead - behind) / (2 * step)
    spins = (turn_of(turned) * turn_of(unturned).inv()).as_rotvec().reshape(20, 2, 3) / (2 * step)
    assert np.abs(columns).sum(axis=(1, 2, 3)).min() > 0  # All 20 degrees of freedom act.
    for exact, measured in ((columns[:, :, 0], speeds), (columns[:, :, 1], spins)):
        weight = np.linalg.norm(exact) / np.linalg.norm(measured)  # Each kind of row has a scale.
        assert_allclose(exact, weight * measured, atol=1e-6)


@both_methods
@pytest.mark.parametrize(
    ("name", "oriented"),
    [("arm", True), ("straight arm", False), ("tail", False), ("humanoid", False)],
)
def test_reachable_goals_are_reached_within_the_limits(name, oriented, method):
    rig = RIGS[name]
    positions, orientations = rig.goals(rig.random_angles(100, seed=5))
    result = solver_for(rig, method=method).solve(positions, orientations if oriented else None)
    tips, facings = rig.tips(result.pose)
    assert result.reached.mean() >= (1 if method == "jacobian" else 0.9)
    assert_allclose(result.error, np.linalg.norm(tips - positions, axis=2), atol=1e-12)
    assert result.error[result.reached].max() < 1.3e-5
    assert result.iterations.min() > 0
    assert_legal(rig, result.pose)
    if oriented:
        missed = (turn_of(facings).inv() * turn_of(orientations)).magnitude()
        assert_allclose(result.angle_error[:, 0], missed, atol=1e-9)
        assert missed[result.reached].max() <= 1e-4


@both_methods
@pytest.mark.parametrize("with_pole", [False, True])
def test_three_hinges_with_turned_rest_frames(method, with_pole):
    wide = (-120, 120)
    bones = [
        Bone(-1, (0, 0, 0), (20, 30, 40), 1, y=wide),
        Bone(0, (0, 1, 0), (35, -50, 10), 1, z=wide),
    ]
    rig = Rig([*bones, Bone(1, (0, 1, 0), (-10, 25, 15), 1, z=wide)], [2])
    goals, solver = (
        rig.goals(rig.random_angles(1000))[0],
        solver_for(rig, method=method, tolerance=3e-6),
    )
    result = solver.solve(goals, poles=(0, 1, 5) if with_pole else None)
    assert_legal(rig, result.pose)
    assert (result.error < 1e-5).mean() >= 0.995

    first = pose = result.pose[int(result.reached.argmax())]
    for _ in range(1000):
        pose = solver.solve(goals[result.reached.argmax()], start=pose).pose
    assert_array_equal(pose.rotations, first.rotations)


@both_methods
def test_a_goal_out_of_reach_gives_the_nearest_pose(method):
    hinge = Limit((-0.5, 0.7), (0, 0), (0, 0))
    goal, skeleton = np.array([0.3, 0.9, 1.2]), leg()
    result = Solver(skeleton, 1, limits={0: hinge, 1: hinge}, method=method).solve(goal)

    def distance(angles):
        total = np.cumsum(angles)
        return np.linalg.norm([0, np.cos(total).sum(), np.sin(total).sum()] - goal)

    assert not result.reached
    assert result.error[0] == pytest.approx(
        minimize(distance, [0, 0.1], bounds=[hinge.x] * 2).fun, abs=1e-5
    )


@both_methods
def test_weights_decide_between_goals_that_conflict(method):
    effectors = [Effector(0, position_weight=3), Effector(0), Effector(0, position_weight=0)]
    result = Solver(leg(), effectors, method=method).solve([[1, 0, 0], [0, 0, 1], [0, -9, 0]])
    assert_allclose(posed(leg(), result.pose)[1][0], np.array([3, 0, 1]) / 10**0.5, atol=1e-3)


@both_methods
def test_an_orientation_alone_and_a_root_below_a_posed_scaled_parent(method):
    skeleton, turn = shapes.chain(4), rotations.from_euler([1, 2, 0.5])
    facing = Solver(skeleton, 3, method=method).solve(orientations=turn)
    assert_allclose(
        skeleton.joint_matrices(facing.pose)[3, :3, :3], rotations.to_matrix(turn), atol=2e-4
    )

    start = skeleton.pose({0: turn, 1: [1, 0, 0, 0.4]}, scales={0: (1, 1.5, 1)})
    goal = posed(skeleton, start)[0][2] + [0.3, 0.2, -0.4]
    result = Solver(skeleton, 3, root=2, method=method).solve(goal, start=start)
    assert_allclose(posed(skeleton, result.pose)[1][3], goal, atol=2e-5)
    assert_array_equal(result.pose.rotations[:2], start.rotations[:2])
    assert_array_equal(result.pose.scales, start.scales)


@both_methods
def test_slides_and_a_free_root(method):
    rigid = dict.fromkeys((0, 1), Limit((0, 0), (0, 0), (0, 0)))
    piston = Solver(
        leg(), 1, limits=rigid, slides={1: Limit((0, 0), (-0.5, 1), (0, 0))}, method=method
    )
    result = piston.solve([[[0, 2.4, 0]], [[1, 9, 0]]])
    assert_allclose(result.pose.translations[:, 1], [[0, 0.4, 0], [0, 1, 0]], atol=1e-4)
    assert result.reached.tolist() == [True, False]
    assert Solver(leg(), 1, free_root=True, method=method).solve([7, 3, 1]).reached


@both_methods
def test_a_stiff_joint_turns_less_and_a_rigid_one_not_at_all(method):
    def turned(stiffness):
        result = Solver(shapes.chain(4), 3, stiffness={1: stiffness}, method=method).solve(
            [0.9, 1.2, 0]
        )
        assert result.reached
        return turn_of(result.pose.rotations[1]).magnitude()[0]

    assert turned(0) > 2 * turned(0.9) > turned(1) == 0


@both_methods
@pytest.mark.parametrize("sign", [1, -1])
def test_preferred_angles_and_poles_choose_the_bend(method, sign):
    preferring = Solver(leg(), 1, preferred={1: (-0.3 * sign, 0, 0)}, method=method).solve(
        [0, 1.5, 0]
    )
    assert_allclose(posed(leg(), preferring.pose)[0][1], [0, 0.75, 0.6614 * sign], atol=1e-3)
    pointed = Solver(leg(), 1, method=method).solve([0, 1.5, 0], poles=[3 * sign, 1, 0])
    assert_allclose(posed(leg(), pointed.pose)[0][1], [0.6614 * sign, 0.75, 0], atol=1e-3)


def test_a_half_ellipse_and_a_limit_on_one_swing_alone():
    goals = np.random.default_rng(0).normal(size=(300, 1, 3))
    for limit in (Limit((0, 1), (0, 0), (-0.5, 0.5)), Limit((-0.2, 1), None, None)):
        pose = Solver(leg(), 0, limits={0: limit}).solve(goals).pose
        sines = rotations.from_vector(swing_and_twist(pose.rotations[:, 0]) * [1, 0, 1])[:, 1]
        assert_allclose([sines.min(), sines.max()], np.sin(np.array(limit.x) / 2), atol=2e-3)


def test_any_order_any_thread_count_and_any_units_give_the_same(threads):
    rig = RIGS["arm"]
    goals, order = (
        1.1 * rig.goals(rig.random_angles(200))[0],
        np.random.default_rng(0).permutation(200),
    )
    threads(1)
    alone = solver_for(rig).solve(goals)
    threads(3)
    assert_array_equal(
        solver_for(rig).solve(goals[order]).pose.rotations, alone.pose.rotations[order]
    )

    bones = rig.skeleton
    big = osteo.Skeleton(
        128 * bones.heads, bones.parents, tails=128 * bones.tails, orientations=bones.orientations
    )
    assert_allclose(
        Solver(big, 2, limits=rig.limits).solve(128 * goals).error, 128 * alone.error, atol=1e-3
    )


@both_methods
def test_a_motion_through_full_reach_has_no_jump_and_holds_still(method):
    reach = np.concatenate([np.arange(1.8, 2.2, 0.001), [2.2] * 100, np.arange(2.2, 1.8, -0.001)])
    goals = np.outer(reach, [0.6, 0.8, 0])[:, None]
    result = Solver(shapes.chain(10), 9, method=method).track(goals)
    assert largest_step(result.pose) < 3.5
    assert_array_equal(result.pose.rotations[402:500], result.pose.rotations[401:499])
    assert_allclose(result.error[reach > 2.01, 0], reach[reach > 2.01] - 2, atol=1e-4)
    assert not result.reached[reach > 2.0001].any()
    assert result.reached[reach < 1.95].all()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("name", "oriented"), [("arm", True), ("humanoid", False)])
def test_tracking_follows_a_legal_motion(name, oriented, seed):
    rig, (key, part) = RIGS[name], np.divmod(np.arange(300), 60)
    keys, ease = rig.random_angles(6, seed), np.sin(part * np.pi / 120)[:, None, None] ** 2
    positions, orientations = rig.goals(keys[key] * (1 - ease) + keys[key + 1] * ease)
    result = solver_for(rig).track(positions, orientations if oriented else None)
    assert (result.error.max(axis=1) < 1e-3).mean() >= 0.95
    assert largest_step(result.pose) < 15
    assert_legal(rig, result.pose)


def test_tracking_leaves_an_animation_that_meets_its_goals_alone():
    rig = RIGS["arm"]
    angles = np.linspace(*rig.random_angles(2), 40)
    start = osteo.Pose(
        rotations.multiply(*(rotations.from_vector(angles * a) for a in ([1, 0, 1], [0, 1, 0])))
    )
    result = solver_for(rig).track(rig.tips(start)[0], start=start)
    assert_allclose(result.pose.rotations, start.rotations, atol=1e-9)


def test_a_full_circle_has_no_jump_of_sign():
    angle = np.radians(np.arange(0, 721, 2))
    result = Solver(leg(40), 1).track(
        1.5 * np.stack([np.sin(angle), np.cos(angle), 0 * angle], 1)[:, None]
    )
    assert result.reached.all()
    assert largest_step(result.pose) < 10
    assert_array_equal(result.pose.scales, 1)


@pytest.mark.parametrize("table", [1, 3], ids=["settings", "effectors"])
@pytest.mark.parametrize("change", [-1, 1])
def test_the_core_refuses_rows_that_are_not_the_size_of_its_structs(table, change):
    solver = Solver(leg(), 1)
    batch, _ = _batch.prepare(leg(), 1, None, (np.ones((1, 3)), None, None), is_motion=False)
    rig = list(solver._chain.arrays)
    _core.solve_ik(tuple(rig), batch, solver._options, None)
    count, width = rig[table].shape
    rig[table] = np.zeros((count, width + change))
    with pytest.raises(TypeError, match=f"rows of {width}"):
        _core.solve_ik(tuple(rig), batch, solver._options, None)


def test_an_exception_from_progress_cancels():
    with pytest.raises(ZeroDivisionError):
        Solver(leg(), 1).solve(np.ones((999, 1, 3)), progress=lambda done: 1 / (done < 0.1))


RANGE = st.none() | st.just((0, 0)) | st.tuples(st.floats(-4, 4), st.floats(-4, 4)).map(sorted)
NUMBER = st.floats(-2, 2) | st.sampled_from([0.0, 1e-9, 1e12])


@given(st.data())
def test_any_rig_and_goal_give_a_finite_honest_result(data):
    points = st.lists(st.tuples(NUMBER, NUMBER, NUMBER), min_size=3, max_size=3)
    skeleton = osteo.Skeleton(data.draw(points), [-1, 0, 1], tails=data.draw(points))
    limits = {joint: Limit(*data.draw(st.tuples(RANGE, RANGE, RANGE))) for joint in range(3)}
    method, goals = data.draw(st.sampled_from(["jacobian", "ccd"])), np.array(data.draw(points))
    start = skeleton.pose(
        scales={1: data.draw(st.sampled_from([(1, 1, 1), (0, 0, 0), (-1, 2, 1)]))}
    )
    solver = Solver(skeleton, 2, limits=limits, method=method, restarts=2, max_iterations=50)
    for call in (solver.solve, solver.track):
        result = call(
            goals[:, None], start=start, poles=data.draw(st.sampled_from([None, (0, 0, 1)]))
        )
        size = 1 + max(np.abs(array).max() for array in (skeleton.heads, skeleton.tails, goals))
        distances = np.linalg.norm(posed(skeleton, result.pose)[1][:, 2] - goals, axis=1)
        assert_allclose(result.error[:, 0], distances, atol=1e-5 * size)


MISTAKES = {
    r"positions\[1\] holds NaN": lambda: Solver(leg(), 1).solve([[[0, 0, 0]], [[np.nan, 0, 0]]]),
    r"orientations\[0\] is zero": lambda: Solver(leg(), 1).solve(orientations=[0, 0, 0, 0]),
    r"positions must have shape \(..., 2, 3\)": lambda: Solver(leg(), [0, 1]).solve([1, 2, 3]),
    r"limit y must be finite with low not above high": lambda: Limit(y=(1, -1)),
    r"angles are radians": lambda: Solver(leg(), 1, limits={0: Limit((-90, 90))}),
    r"no joint named 'toe'": lambda: Solver(leg(), "toe"),
    r"no joint 5": lambda: Solver(leg(), 1, limits={5: Limit()}),
    r"'joint_0' is outside the chain": lambda: Solver(leg(), 0, root=1),
    r"stiffness\[0\] must be from 0 to 1": lambda: Solver(leg(), 1, stiffness={0: 2}),
    r"give positions, orientations or both": lambda: Solver(leg(), 1).solve(),
    r"track needs one leading axis": lambda: Solver(leg(), 1).track([0, 1, 0]),
    r"poles need a solver with one": lambda: Solver(leg(), [0, 1]).solve(
        np.ones((2, 3)), poles=[0, 0, 1]
    ),
    r"start is for 3 joints": lambda: Solver(leg(), 1).solve(
        [0, 1, 0], start=shapes.chain(3).pose()
    ),
    r"must be below upper": lambda: osteo.ik.TwoBone(leg(), 1, 0),
    r"effector is outside the chain": lambda: osteo.ik.TwoBone(leg(), 0, 1, effector=0),
    r"poles\[0\] holds NaN": lambda: osteo.ik.TwoBone(leg(), 0, 1).solve(
        [0, 1, 0], poles=[np.nan] * 3
    ),
    r"forward and up": lambda: osteo.ik.LookAt(leg(), {1: 1}, forward=(0, 1, 0), up=(0, 2, 0)),
    r"needs a thigh, a shin and a foot": lambda: osteo.ik.FootPlanter(
        leg(), [1], osteo.Mesh([], []), up=(0, 1, 0)
    ),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises(osteo.InputError, match=message):
        MISTAKES[message]()


@pytest.mark.parametrize(("count", "degrees"), [(8, 60), (20, 30), (60, 12)])
def test_ccd_needs_few_sweeps_however_long_the_chain(count, degrees):
    """Sweeps with no extrapolation number over fifty on the longer chains."""
    ranges = [(-degrees, degrees)] * 3
    rig = Rig([Bone(j - 1, (0, 1, 0), (0, 0, 0), 1, *ranges) for j in range(count)], [count - 1])
    positions = rig.goals(rig.random_angles(50, seed=7))[0]
    result = solver_for(rig, method="ccd").solve(positions)
    assert_allclose(rig.tips(result.pose)[0], positions, atol=1e-5 * count)
    assert_legal(rig, result.pose)
    assert result.iterations.mean() < 25
