"""The heat solver against a reference solution, and what must not change its result."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from support import shapes
from support.heat_oracle import rough_tube, solve_heat

heat = partial(shapes.bind, refine=False)


@pytest.mark.parametrize(("bones", "rings", "sides"), [(2, 21, 16), (9, 60, 20), (37, 240, 40)])
def test_weights_solve_the_heat_equation(kernels, bones, rings, sides):
    mesh, skeleton = rough_tube(rings, sides), shapes.chain(bones)
    weights = heat(mesh, skeleton, max_influences=None)
    assert_allclose(weights.to_dense(), solve_heat(*mesh, skeleton), atol=1e-4)
    assert weights.values[:, -1].any()


def test_a_mesh_that_is_cut_at_several_levels_solves_it_too():
    mesh, skeleton = rough_tube(900, 110), shapes.chain(5)
    weights = heat(mesh, skeleton, max_influences=None)
    assert_allclose(weights.to_dense(), solve_heat(*mesh, skeleton), atol=1e-4)


def test_the_benchmarks_plain_cholmod_gives_the_same_to_rounding():
    mesh = rough_tube(240, 40)
    osteo._core.allow_dissection(False)
    try:
        plain = heat(mesh).to_dense()
    finally:
        osteo._core.allow_dissection(True)
    assert_allclose(heat(mesh).to_dense(), plain, atol=1e-5)


def test_shells_that_part_with_no_cut_solve_it_each():
    both = shapes.joined(*(shapes.moved(rough_tube(100, 40), (0, y, 0)) for y in (0, 3)))
    skeleton = shapes.chain(9, 5)
    marks = osteo.Marks(osteo.Mesh(*both), skeleton)
    marks.set_kind(np.arange(len(both[0])), "skin")
    weights = heat(both, skeleton, marks=marks, max_influences=None).to_dense()
    assert_allclose(weights, solve_heat(*both, skeleton), atol=1e-4)


def test_small_shells_beside_one_that_is_cut_solve_it_too():
    beads = (shapes.moved(shapes.tube(0.1, 0.3, 20, 5), (0, 3 + y / 2, 0)) for y in range(10))
    mesh, skeleton = shapes.joined(rough_tube(200, 40), *beads), shapes.chain(19, 8)
    marks = osteo.Marks(osteo.Mesh(*mesh), skeleton)
    marks.set_kind(np.arange(len(mesh[0])), "skin")
    weights = heat(mesh, skeleton, marks=marks, max_influences=None).to_dense()
    assert_allclose(weights, solve_heat(*mesh, skeleton), atol=1e-4)


@pytest.mark.parametrize("limit", [1, 2, 4])
@pytest.mark.parametrize("bind", [heat, shapes.bind])
def test_a_limit_keeps_the_heaviest(limit, bind):
    mesh, skeleton = rough_tube(60, 20), shapes.chain(37)
    full = bind(mesh, skeleton, max_influences=None)
    limited = bind(mesh, skeleton, max_influences=limit)
    assert full.joints.shape[1] > limit
    assert_array_equal(limited.joints, full.joints[:, :limit])
    kept = full.values[:, :limit].astype(float)
    kept = np.minimum(kept, 2 * (kept - full.values[:, limit, None]))  # Thinned, to leave no step.
    assert_allclose(limited.values, kept / kept.sum(axis=1, keepdims=True), atol=1e-4)


@pytest.mark.parametrize("bind", [heat, shapes.bind])
def test_the_order_of_joints_changes_nothing(bind):
    mesh, skeleton = rough_tube(60, 20), shapes.chain(12)
    order = np.random.default_rng(0).permutation(12)
    parents = np.append(order.argsort(), -1)[skeleton.parents[order]]
    shuffled = osteo.Skeleton(skeleton.heads[order], parents, tails=skeleton.tails[order])
    wanted = bind(mesh, skeleton).to_dense()[:, order]
    assert_allclose(bind(mesh, shuffled).to_dense(), wanted, atol=1e-6)


def test_a_wall_hides_a_nearer_bone_only_within_one_shell():
    """The second bone is the nearer to the slab's top, but lies beyond its floor."""
    vertices, faces = shapes.split_in_four(shapes.split_in_four(shapes.cube()))
    slab = vertices * [4, 0.1, 4], faces
    heads = [[-1.9, 0, -1.9], [0, -0.5, 0]]
    skeleton = osteo.Skeleton(heads, [-1, -1], tails=heads)
    top = np.flatnonzero((np.abs(vertices - [0, 0.5, 0]) < 1e-9).all(axis=1))
    lid = shapes.moved(shapes.cube(0.02), (0, 0.1, 0))
    both = shapes.joined(slab, lid)
    marks = osteo.Marks(osteo.Mesh(*both), skeleton)
    marks.set_kind([len(vertices)], "skin")  # Or the lid would take the slab's weights.
    dense = heat(both, skeleton, marks=marks).to_dense()
    assert 0.2 < dense[top, 0] < 0.8  # No bone heats the top, which takes the rim's weights.
    assert_array_equal(dense[-8:, 1], 1)
