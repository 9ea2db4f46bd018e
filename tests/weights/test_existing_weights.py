"""Weighting again while some weights stay, curved bones, and jobs: what the add-on asks for."""

import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from osteo._weights.auto import auto_weights_work
from osteo._weights.existing import Existing, Role
from support import shapes
from support.heat_oracle import rough_tube, solve_heat

MESH, CHAIN = rough_tube(41, 12), shapes.chain(4)
HEIGHT, COUNT = MESH[0][:, 1], len(MESH[0])


def existing(dense, roles=(0, 0, 0, 0), chosen=True):
    joints = np.tile(np.arange(dense.shape[1], dtype=np.int32), (len(dense), 1))
    return Existing(joints, np.float32(dense), np.uint8(roles), np.broadcast_to(chosen, len(dense)))


def again(dense, roles=(0, 0, 0, 0), chosen=True, limit=None, mesh=MESH, refine=True):
    kept = [existing(dense, roles, chosen)]
    work = auto_weights_work([osteo.Mesh(*mesh)], CHAIN, limit, existing=kept, refine=refine)
    return work.run()[0].to_dense()


def test_unchosen_vertices_are_the_boundary_of_the_heat_equation(kernels):
    painted = np.random.default_rng(0).dirichlet(np.ones(4), COUNT)
    chosen = np.abs(HEIGHT - 1) < 0.3
    result = again(0.5 * painted, chosen=chosen, refine=False)
    assert_array_equal(result[~chosen], np.float32(0.5 * painted[~chosen]))
    wanted = solve_heat(*MESH, CHAIN, fixed=~chosen, values=painted)
    assert_allclose(result[chosen], wanted[chosen], atol=1e-4)


def test_refining_part_of_the_automatic_weights_again_changes_nothing():
    automatic = shapes.bind(MESH, CHAIN, max_influences=None).to_dense()
    assert_allclose(again(automatic, chosen=np.abs(HEIGHT - 1.1) < 0.2), automatic, atol=0.02)


def test_refined_weights_blend_into_those_that_are_kept():
    painted, chosen = np.tile([1.0, 0, 0, 0], (COUNT, 1)), HEIGHT > 1.23
    result = again(painted, chosen=chosen)
    assert_array_equal(result[~chosen], painted[~chosen])
    assert result[chosen & (HEIGHT < 1.27), 0].mean() > 0.25
    assert not result[HEIGHT > 1.6, 0].any()


def test_a_chosen_vertex_takes_after_its_unchosen_twin():
    soup = shapes.soup(MESH)
    painted = np.tile([0.01, 0.99, 0, 0], (len(soup[0]), 1))
    chosen = np.repeat(soup[0][soup[1]][:, :, 1].mean(axis=1) > 1.5, 3)
    result = again(painted, chosen=chosen, mesh=soup)
    first_twin = np.unique(MESH[1].ravel(), return_index=True)[1][MESH[1].ravel()]
    assert_allclose(result, result[first_twin], atol=1e-7)
    assert result[soup[0][:, 1] > 1.9, 3].min() > 0.9


def test_the_others_share_what_a_locked_joint_leaves():
    painted = np.outer(np.clip(1.5 - HEIGHT, 0, 1), [0, 1, 0, 0])
    without = shapes.bind(MESH, CHAIN.with_deform([1, 0, 1, 1]), refine=False).to_dense()
    result = again(painted, [0, Role.LOCKED, 0, 0], refine=False)
    assert_allclose(result, painted + (1 - painted[:, 1:2]) * without, atol=1e-6)
    refined = again(painted, [0, Role.LOCKED, 0, 0])
    assert_allclose(refined[:, 1], painted[:, 1], atol=1e-6)
    assert np.abs(refined - result).sum(axis=1).mean() < 0.1


@pytest.mark.parametrize("role", [Role.UNTOUCHED, Role.YIELDING])
def test_a_new_joint_takes_its_ground_from_the_others(role):
    before = shapes.bind(MESH, CHAIN.with_deform([1, 1, 0, 1])).to_dense()
    share = shapes.bind(MESH, CHAIN).to_dense()[:, 2:3]
    others = before * (1 - share if role == Role.YIELDING else 1)
    assert_allclose(again(before, [role, role, 0, role]), others + share * [0, 0, 1, 0], atol=1e-6)


@pytest.mark.parametrize("refine", [True, False])
@pytest.mark.parametrize("kind", [None, "follows", "rigid"])
@pytest.mark.parametrize(
    "part",
    [
        shapes.cube(0.02, (0.11, 0.2, 0)),
        shapes.cube(0.006, (0.103, 0.2, 0)),
        shapes.moved(shapes.tube(0.104, 0.2, 5, closed=False), (0, 0.1, 0)),
    ],
    ids=["button", "rivet", "belt"],
)
def test_a_part_is_weighted_though_the_joint_under_it_is_locked_on_it_alone(part, kind, refine):
    meshes = [osteo.Mesh(*shapes.tube(rings=81, sides=32)), osteo.Mesh(*part)]
    body, own = (len(mesh.vertices) for mesh in meshes)
    kept = [existing(np.zeros((body, 4))), existing(np.zeros((own, 4)), (Role.LOCKED, 0, 0, 0))]
    marks = osteo.Marks(meshes, CHAIN)
    if kind:
        marks.set_kind(body + np.arange(own), kind)
    work = auto_weights_work(meshes, CHAIN, 4, marks=marks, existing=kept, refine=refine)
    assert_allclose(work.run()[1].to_dense(), np.tile([0, 1, 0, 0], (own, 1)), atol=1e-6)


def test_each_mesh_has_its_own_locks():
    meshes, nothing = [osteo.Mesh(*MESH, weld=False)] * 2, np.zeros((COUNT, 4))
    kept = [existing(nothing, [0, 1, 1, 1]), existing(nothing, [1, 1, 1, 0])]
    first, second = auto_weights_work(meshes, CHAIN, 4, existing=kept).run()
    assert (first.to_dense()[:, 0] == 1).all()
    assert (second.to_dense()[:, 3] == 1).all()
    with pytest.raises(osteo.InputError, match="every deforming bone is locked"):
        again(nothing, [Role.LOCKED] * 4)


@given(st.permutations([0, 0, 1, 3]), st.sampled_from([1, 2, 4, None]), st.integers(0, 99))
def test_locks_sums_and_limits_hold_whatever_was_there(roles, limit, seed):
    rng = np.random.default_rng(seed)
    painted = rng.dirichlet(np.full(4, 0.3), COUNT) * (rng.random((COUNT, 4)) < 0.7)
    chosen, locked = rng.random(COUNT) < 0.8, roles.index(Role.LOCKED)
    result = again(painted, roles, chosen, limit)
    assert_array_equal(result[:, locked], np.float32(painted[:, locked]))
    changed = (result != np.float32(painted)).any(axis=1)
    assert changed.any()
    assert not changed[~chosen].any()
    assert_allclose(result[changed].sum(axis=1), 1, atol=2e-6)
    most = np.maximum(limit or 4, 1 + (painted[changed, locked] > 0))
    assert (np.count_nonzero(result[changed], axis=1) <= most).all()


def test_a_curved_bone_is_the_sum_of_its_pieces():
    points = np.array([[0, 0, 0], [0.05, 0.7, 0], [0, 1.4, 0.03], [0, 1.7, 0], [0, 2, 0]])
    pieces = osteo.Skeleton(points[:-1], [-1, 0, 1, 2], tails=points[1:])
    straight = osteo.Skeleton([[9, 9, 9], points[3]], [-1, 0], tails=[[9, 8, 9], points[4]])
    [curved] = auto_weights_work(
        [osteo.Mesh(*MESH)], straight, 4, curves={0: points[:4]}, refine=False
    ).run()
    wanted = shapes.bind(MESH, pieces, refine=False).to_dense()[:, 3]
    assert_allclose(curved.to_dense()[:, 1], wanted, atol=0.01)


def test_a_job_gives_what_the_call_gives():
    job, fractions = auto_weights_work([osteo.Mesh(*MESH)], CHAIN, 4).start(), [0]
    while not job.done:
        fractions.append(job.fraction)
        time.sleep(0.001)
    assert fractions == sorted(fractions)
    assert job.fraction == 1
    assert_array_equal(job.result()[0].values, shapes.bind(MESH, CHAIN).values)


def test_a_job_can_fail_be_cancelled_or_be_dropped():
    with pytest.raises(osteo.InputError, match="no deforming bone"):
        auto_weights_work([osteo.Mesh(*MESH)], CHAIN.with_deform([0] * 4), 4).start().result()
    work = auto_weights_work([osteo.Mesh(*shapes.tube(rings=1500, sides=200))], CHAIN, 4)
    work.start()
    job = work.start()
    job.cancel()
    with pytest.raises(osteo.OsteoError, match="cancelled"):
        job.result()
    assert job.fraction < 1


@pytest.mark.parametrize("refine", [False, True])
def test_a_seam_between_meshes_with_other_locks_is_weighted_on_both(refine):
    lower = shapes.tube(0.1, 0.3, 4, 8, closed=False)
    meshes = [osteo.Mesh(*part) for part in (lower, shapes.moved(lower, (0, 0.3, 0)))]
    nothing = np.zeros((32, 1), np.int32), np.zeros((32, 1), np.float32)
    kept = [Existing(*nothing, np.uint8(locks), np.ones(32, bool)) for locks in ([0, 1], [1, 0])]
    first, second = auto_weights_work(
        meshes, shapes.two_bones(), 4, existing=kept, refine=refine
    ).run()
    assert_allclose(first.to_dense(), [[1, 0]] * 32, atol=1e-6)
    assert_allclose(second.to_dense(), [[0, 1]] * 32, atol=1e-6)
