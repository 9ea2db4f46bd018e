"""A dense mesh is solved on a coarse stand-in, which must not show in its weights."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import osteo
from support import creatures, shapes

TUBE = shapes.tube(rings=401, sides=100)
GAP = 0.001


def hairpin(rings=801, sides=60):
    """Returns a tube that turns and comes back GAP from itself, with a bone in each leg."""
    along, angle = np.meshgrid(
        np.linspace(-1.2, 1.2, rings), np.arange(sides) / sides, indexing="ij"
    )
    turn, radius = np.clip(along / 0.2, -1, 1) * np.pi / 2, 0.05
    reach = radius + GAP / 2 + radius * np.cos(2 * np.pi * angle)
    x, y = reach * np.sin(turn), reach * np.cos(turn) - np.maximum(np.abs(along) - 0.2, 0)
    mesh = shapes.loft(np.stack([x, y, radius * np.sin(2 * np.pi * angle)], axis=2))
    heads = np.array([(0, 0.05, 0), (-radius, 0, 0), (radius, 0, 0)])
    tails = heads + [(0, 0.01, 0), (0, -1, 0), (0, -1, 0)]
    return mesh, osteo.Skeleton(heads, [-1, 0, 0], tails=tails)


def test_it_gets_nearly_the_weights_of_the_same_shape_with_fewer_vertices():
    mesh = shapes.tube(rings=101, sides=40)
    dense = shapes.split_in_four(shapes.split_in_four(mesh))
    skeleton = shapes.chain(5)
    few, many = (shapes.bind(one, skeleton).to_dense() for one in (mesh, dense))
    assert np.abs(many[: len(few)] - few).sum(axis=1).mean() < 0.05


def test_the_weights_have_no_facets():
    rings = shapes.bind(TUBE).to_dense()[:-2, 1].reshape(401, 100)
    slopes = np.diff(rings, axis=0)
    assert slopes.min() > -0.05 * slopes.max()
    assert np.abs(np.diff(slopes, axis=0)).max() < 0.35 * slopes.max()
    assert np.ptp(rings, axis=1).max() < 0.06


def test_faces_with_no_area_do_not_tear_the_weights():
    mesh = shapes.split_in_four(shapes.split_in_four(creatures.person()))
    weights = shapes.bind(mesh, creatures.placed())
    assert len(weights.report.find("degenerate_faces").faces) > 0
    assert shapes.largest_step(mesh, weights) < 0.35


def test_parts_that_nearly_touch_stay_apart_and_mirror_each_other_exactly():
    (points, faces), skeleton = hairpin()
    weights = shapes.bind((points, faces), skeleton).to_dense()
    low = points[:, 1] < -0.3
    assert_array_equal(weights[low, 2], points[low, 0] > 0)
    distances, images = KDTree(points).query(points * (-1, 1, 1))
    assert distances.max() < 1e-9
    assert_allclose(weights[images][:, [0, 2, 1]], weights, atol=1e-6)


def test_a_strand_much_thinner_than_a_cluster_keeps_its_own_joints():
    strand = shapes.moved(shapes.tube(0.001, 1, 2001, 6), (0, 2.05, 0))
    mesh, skeleton = shapes.joined(shapes.tube(rings=601, sides=100), strand), shapes.chain(6, 3)
    points, weights = mesh[0], shapes.bind(mesh, skeleton).to_dense()
    for joint, height in ((4, 2.25), (5, 2.8)):
        assert weights[np.abs(points[:, 1] - height) < 0.05, joint].min() > 0.9


def test_faults_are_reported_by_the_dense_meshs_own_indices_and_change_nothing():
    points, faces = TUBE[0], TUBE[1].copy()
    faces[::3] = faces[::3, ::-1]
    weights = shapes.bind((np.vstack([points, (0.2, 1.9, 0)]), faces))
    assert_array_equal(weights.report.find("flipped_faces").faces, np.arange(0, len(faces), 3))
    assert weights.report.find("loose_vertices").vertices.tolist() == [len(points)]
    assert_array_equal(weights.to_dense()[-1], (0, 1))
    assert np.abs(weights.to_dense()[:-1] - shapes.bind(TUBE).to_dense()).mean() < 0.003


@pytest.mark.parametrize("side", [1, -1])
def test_of_an_open_mesh_with_exactly_half_flipped_the_inward_half_is_reported(side):
    points, faces = shapes.tube(rings=401, sides=100, closed=False)
    inward = side * (points[faces, 1].mean(axis=1) - 1) > 0
    faces[inward] = faces[inward, ::-1]
    skeleton = shapes.two_bones()
    weighter = osteo.AutoWeighter(osteo.Mesh(points, faces), skeleton)
    for refine in (True, False):
        report = weighter.solve(skeleton, refine=refine).report
        assert_array_equal(report.find("flipped_faces").faces, np.flatnonzero(inward))


def test_bones_closer_together_than_the_clusters_all_get_weight():
    across = np.linspace(0.9, 1.1, 15)
    heads = np.array([(1, 1, -0.3), *((x, y, -0.01) for x in across for y in across)])
    skeleton = osteo.Skeleton(heads, [-1] + [0] * 225, tails=heads + (0, 0, 0.005))
    fractions = []
    weights = shapes.bind(shapes.grid(200, 200, 0.01), skeleton, progress=fractions.append)
    assert weights.to_dense()[:, 1:].max(axis=0).min() > 0.02
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_turning_and_scaling_change_little_and_threads_nothing(threads):
    (points, faces), skeleton = hairpin()
    threads(1)
    usual = shapes.bind((points, faces), skeleton).to_dense()
    threads(3)
    assert_array_equal(shapes.bind((points, faces), skeleton).to_dense(), usual)
    matrix = 70 * Rotation.from_euler("xyz", [20, 50, 80], degrees=True).as_matrix()
    turned = osteo.Skeleton(
        skeleton.heads @ matrix, skeleton.parents, tails=skeleton.tails @ matrix
    )
    assert np.abs(shapes.bind((points @ matrix, faces), turned).to_dense() - usual).mean() < 0.005


def test_marks_hold_on_single_vertices_of_it():
    mesh, skeleton = osteo.Mesh(*TUBE), shapes.two_bones()
    painter = osteo.HeatPainter(mesh, osteo.auto_weights(mesh, skeleton), skeleton)
    painter.marks.assign([5000], "B")
    painter.update()
    for weights in (painter.weights, osteo.auto_weights(mesh, skeleton, marks=painter.marks)):
        assert weights.to_dense()[5000, 1] == 1
        assert 0 < weights.to_dense()[5100, 1] < 1


@pytest.mark.parametrize("mesh", [TUBE, shapes.tube()], ids=["dense", "light"])
@pytest.mark.parametrize("refine", [True, False])
def test_a_weighter_gives_what_auto_weights_does_for_each_skeleton(mesh, refine):
    mesh, skeletons = osteo.Mesh(*mesh), [shapes.chain(count) for count in (2, 3, 4)]
    weighter = osteo.AutoWeighter(mesh, skeletons[0])
    with ThreadPoolExecutor(3) as pool:
        solved = list(pool.map(lambda one: weighter.solve(one, refine=refine), skeletons))
    for skeleton, weights in zip(skeletons, solved, strict=True):
        wanted = osteo.auto_weights(mesh, skeleton, refine=refine)
        assert_array_equal(weights.to_dense(), wanted.to_dense())
        assert str(weights.report) == str(wanted.report)


def test_a_weighter_takes_several_meshes_or_none():
    meshes, skeleton = (
        [osteo.Mesh(*creatures.person()), osteo.Mesh(*shapes.cube())],
        shapes.chain(3),
    )
    solved = osteo.AutoWeighter(meshes, skeleton).solve(skeleton, max_influences=2)
    for ours, wanted in zip(
        solved, osteo.auto_weights(meshes, skeleton, max_influences=2), strict=True
    ):
        assert_array_equal(ours.to_dense(), wanted.to_dense())
    assert osteo.AutoWeighter([], skeleton).solve(skeleton) == []
