from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import quad, solve_ivp
from scipy.interpolate import BPoly

import osteo
from osteo import bezier
from support import shapes

RANDOM = np.random.default_rng(0)
T = np.linspace(0, 1, 41)


def bernstein(points):
    return BPoly(points[:, None], [0, 1])


@pytest.mark.parametrize("degree", [1, 2, 3, 7, 40])
@pytest.mark.parametrize("dimension", [(), (2,), (5,)])
def test_curves_match_the_bernstein_form(degree, dimension):
    points = RANDOM.uniform(-1, 1, (degree + 1, *dimension))
    for order in range(min(degree + 2, 4)):
        assert_allclose(
            bezier.evaluate(points, T, derivative=order),
            bernstein(points)(T, order),
            atol=1e-12 * degree**order,
            rtol=0,
        )
    before, after = bezier.split(points, 0.3)
    assert_allclose(bezier.evaluate(before, T), bernstein(points)(0.3 * T), atol=1e-12, rtol=0)
    assert_allclose(bezier.evaluate(after, T), bernstein(points)(0.3 + 0.7 * T), atol=1e-12, rtol=0)


@pytest.mark.parametrize("orders", [(0, 0), (1, 0), (1, 2)])
def test_surfaces_match_the_bernstein_form(orders):
    grid = RANDOM.uniform(-1, 1, (3, 6, 3))
    rows, columns = bernstein(np.eye(3))(T, orders[0]), bernstein(np.eye(6))(T[:7], orders[1])
    wanted = np.einsum("ui,vj,ijx->uvx", rows, columns, grid)
    assert_allclose(
        bezier.surface(grid, T[:, None], T[:7], derivative=orders), wanted, atol=1e-12, rtol=0
    )


def test_a_pole_gets_triangles_and_the_normal_of_its_tangent_plane():
    rim = np.array([(1, 0, -1), (1, 1, -1), (0, 1, -1)])
    grid = np.array([0 * rim, rim * [1, 1, 0], rim]) + 1000.1
    sheet = bezier.tessellate(grid, steps=(4, 3))
    assert len(sheet.mesh.triangles) == 3 + 2 * 9
    assert_allclose(sheet.normals[sheet.uvs[:, 0] == 0], [(0, 0, 1)] * 4, atol=1e-5)
    assert_allclose(sheet.mesh.vertices, bezier.surface(grid, *sheet.uvs.T))


def test_the_teapot_has_no_crack_and_sound_normals(corpus):
    lines = [line.split() for line in (corpus / "meshes" / "teapot.bpt").read_text().splitlines()]
    grids = np.array([line for line in lines if len(line) == 3], float).reshape(-1, 4, 4, 3)
    pot = bezier.tessellate(grids, steps=7)
    assert_allclose(np.linalg.norm(pot.normals, axis=1), 1)
    _, same = np.unique(pot.mesh.vertices + 0.0, axis=0, return_inverse=True)
    sides = np.sort(same.ravel()[pot.mesh.triangles][:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2))
    borders = Counter(
        min(tuple(side.flat), tuple(side[::-1].flat))
        for grid in grids
        for side in (grid[0], grid[-1], grid[:, 0], grid[:, -1])
        if np.ptp(side, axis=0).any()
    )
    assert list(Counter(map(tuple, sides)).values()).count(1) == 7 * list(borders.values()).count(1)
    a, b, c = pot.mesh.vertices[pot.mesh.triangles.T]
    assert (
        (np.cross(b - a, c - a) * pot.normals[pot.mesh.triangles].sum(axis=1)).sum(axis=1) > 0
    ).all()


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("continuity", ["C1", "G1"])
def test_a_spline_passes_through_its_points_with_smooth_joins(continuity, closed):
    points = RANDOM.normal(size=(6, 3)) * [[1], [5], [1], [0.2], [1], [3]]
    spline = bezier.Spline.through(points, continuity=continuity, closed=closed)
    assert_allclose(spline.evaluate(np.arange(6) / (5 + closed)), points, atol=1e-12)
    arriving, leaving = (np.diff(spline.segments, axis=1)[:, end] for end in (-1, 0))
    if continuity == "G1":
        arriving, leaving = (
            v / np.linalg.norm(v, axis=1, keepdims=True) for v in (arriving, leaving)
        )
    assert_allclose(
        arriving[: 4 + 2 * closed], np.roll(leaving, -1, axis=0)[: 4 + 2 * closed], atol=1e-12
    )


WIGGLE = np.array([(0, 0, 0), (2, 1, 0), (0, 2, 2), (-2, 0, 1), (1, -1, 3.0)])


def test_lengths_match_quadrature():
    spline, speed = bezier.Spline(WIGGLE), lambda t: np.linalg.norm(bernstein(WIGGLE)(t, 1))
    lengths = np.linspace(0, spline.length, 7)
    assert_allclose(
        [quad(speed, 0, t)[0] for t in spline.parameters_at(lengths)], lengths, atol=1e-8
    )


def test_no_point_of_the_curve_is_nearer_than_the_nearest():
    spline, points = bezier.Spline.through(WIGGLE), RANDOM.normal(0, 2, (50, 3))
    dense = np.linalg.norm(spline.evaluate(np.linspace(0, 1, 20001)) - points[:, None], axis=2).min(
        axis=1
    )
    found = np.linalg.norm(spline.evaluate(spline.nearest(points)) - points, axis=1)
    assert (found <= dense + 1e-12).all()


def test_frames_match_the_equation_of_no_twist():
    def change(t, normal):
        velocity, bend = (bernstein(WIGGLE)(t, order) for order in (1, 2))
        return -velocity * (bend @ normal) / (velocity @ velocity)

    frames = bezier.Spline(WIGGLE).frames(T)
    assert_allclose(frames[0, :, 2], (0, 0, 1), atol=1e-12)
    assert_allclose(
        frames[..., 2],
        solve_ivp(change, (0, 1), [0, 0, 1], t_eval=T, rtol=1e-10, atol=1e-12).y.T,
        atol=1e-4,
    )
    assert_allclose(np.linalg.det(frames), 1)


def test_handles_of_no_length_and_repeated_points_give_frames():
    for spline in (
        bezier.Spline([(0, 0), (0, 0), (3, 4), (3, 4)]),
        bezier.Spline.through([(0, 0), (0, 0), (3, 4)]),
    ):
        assert spline.length == pytest.approx(5)
        assert_allclose(spline.frames(T)[..., 1], [(0.6, 0.8, 0)] * len(T), atol=1e-5)


S_CURVE = bezier.Spline.through(
    [
        (0, 0, 0),
        (0.6, 0.3, 0),
        (0.6, 0.8, 0),
        (0.6, 1.2, 0),
        (0.6, 1.6, 0),
        (0, 2, 0),
        (-0.5, 2.6, 0),
    ]
)


@pytest.mark.parametrize("stretch", [False, True])
@pytest.mark.parametrize("twist", [0, 4 * np.pi])
def test_a_chain_lies_on_an_s_curve_with_an_even_twist(twist, stretch):
    chain = shapes.chain(12, 3)
    result = osteo.ik.AlongSpline(chain, 0, 11, stretch=stretch).solve(S_CURVE, twist=twist)
    matrices = chain.joint_matrices(result.pose)
    heads, axes = matrices[:, :3, 3], matrices[:, :3, :3]
    assert_allclose(heads, S_CURVE.evaluate(S_CURVE.nearest(heads)), atol=1e-9)
    steps = np.diff(heads, axis=0)
    length = np.linalg.norm(steps[0]) if stretch else 0.25
    assert_allclose(steps, length * axes[:-1, :, 1], atol=1e-9)
    if stretch:
        assert_allclose(heads[-1] + 0.25 * axes[-1, :, 1], (-0.5, 2.6, 0), atol=1e-9)
    assert result.reached == stretch
    rolls = np.unwrap(np.arctan2(-axes[:, 2, 0], axes[:, 2, 2]))
    assert_allclose(rolls, twist * np.arange(1, 13) / 12, atol=1e-9)


def test_a_long_chain_goes_straight_on_and_frames_stand_alone():
    chain, short = shapes.chain(4), bezier.Spline([(1, 0, 0), (1, 0, 0.7)])
    solver = osteo.ik.AlongSpline(chain, 0, 3)
    result = solver.solve([short, S_CURVE], twist=[0, 1])
    assert_allclose(
        chain.joint_matrices(result.pose[0])[:, :3, 3], [(1, 0, z / 2) for z in range(4)], atol=1e-9
    )
    assert result.error[0] == pytest.approx(1.3)
    assert_array_equal(result.pose.rotations[1], solver.solve(S_CURVE, twist=1).pose.rotations)


@pytest.mark.parametrize(
    "call",
    [
        lambda: bezier.evaluate([(1, 2)], 0.5),
        lambda: bezier.split([], 0.5),
        lambda: bezier.surface(np.zeros((1, 4, 3)), 0, 0),
        lambda: bezier.Spline([(0, 0, 0)]),
        lambda: bezier.Spline.through([(0, 0, 0)]),
    ],
)
def test_too_few_control_points_are_refused(call):
    with pytest.raises(osteo.InputError, match=r"2 (to 32 )?(control )?points"):
        call()


@pytest.mark.parametrize("direction", [(0, 1, 0), (0.6, 0, 0.8)])
def test_a_stretched_chains_own_tail_is_at_the_end(direction):
    chain = osteo.Skeleton(np.outer(range(3), direction), range(-1, 2))
    pose = osteo.ik.AlongSpline(chain, 0, 2, stretch=True).solve(S_CURVE).pose
    tail = chain.skinning_matrices(pose)[2, :3] @ [*chain.tails[2], 1]
    assert_allclose(tail, S_CURVE.evaluate(1), atol=1e-9)


def test_a_small_step_between_long_chords_stays_small():
    spline = bezier.Spline.through([(0, 0), (10, 0), (10, 0.1), (20, 0.1)])
    assert np.ptp(spline.evaluate(np.linspace(0, 1, 301))[:, 1]) < 0.15
