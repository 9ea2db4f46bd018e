"""How the points of a weight file are matched to a mesh's vertices."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from osteo import _core, rotations
from support import maya_files, shapes

BONES, CHANCE = shapes.chain(4), np.random.default_rng(2)
POINTS = CHANCE.random((300, 3)) * (1, 2, 0.4) + (0.1, 0, 0.3)
DENSE, ORDER = maya_files.random_weights(300, 4), CHANCE.permutation(300)
Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
TILT = rotations.to_matrix(rotations.from_vector([0.3, 0.5, -0.2]))


@pytest.fixture
def load(tmp_path):
    """Returns a function that loads a file of (points, weights) shapes onto vertex arrays."""

    def load(given, *skins, world=maya_files.IDENTITY, **options):
        named = {f"shape{i}": skin for i, skin in enumerate(skins or [(POINTS, DENSE)])}
        layers = [
            layer
            for name, (_, dense) in named.items()
            for layer in maya_files.layers(dense, BONES.names, name, f"skin_{name}")
        ]
        placed = {name: points for name, (points, _) in named.items() if points is not None}
        path = maya_files.write(tmp_path / "skin.json", placed, layers, world)
        mesh = (
            [osteo.Mesh(v, []) for v in given] if isinstance(given, list) else osteo.Mesh(given, [])
        )
        return osteo.io.load_weights(path, mesh, BONES, **options)

    return load


def check(weights, dense, *warnings):
    assert_allclose(weights.to_dense(), dense, atol=1e-5)
    assert {finding.kind for finding in weights.report.warnings} == set(warnings)


@pytest.mark.parametrize("count", [1, 2, 9, 3000])
def test_the_core_finds_the_nearest_point(count):
    cloud, queries = CHANCE.normal(size=(count, 3)), CHANCE.normal(size=(400, 3)) ** 5
    queries[0], found = cloud[-1], np.empty(400, np.int32)
    _core.find_nearest_points(cloud, queries, found)
    assert_array_equal(found, np.linalg.norm(queries[:, None] - cloud, axis=2).argmin(axis=1))


@pytest.mark.parametrize("order", [np.arange(300), ORDER, np.r_[ORDER, ORDER[:50]], ORDER[:20]])
@pytest.mark.parametrize("turn", [np.eye(3), Z_UP, Z_UP.T])
@pytest.mark.parametrize("scale", [1, 0.01, 100, 0.0254])
def test_order_seams_parts_units_and_the_up_axis_may_differ(load, order, turn, scale):
    weights = load((POINTS[order] @ turn.T * scale).astype(np.float32))
    check(weights, DENSE[order])
    assert bool(weights.report.find("other_space")) == (scale != 1 or turn[1, 1] != 1)
    assert bool(weights.report.find("matched_by_position")) == (order[0] != 0)


@pytest.mark.parametrize("is_applied", [False, True])
def test_the_mesh_may_be_in_object_space_or_in_the_world(load, is_applied):
    world = np.block([[TILT * (1, 2, 3), np.c_[[5, 6, 7]]], [0, 0, 0, 1]])
    points = POINTS @ world[:3, :3].T + world[:3, 3] if is_applied else POINTS
    check(load(points[ORDER[:200]] / 100, world=world), DENSE[ORDER[:200]])


def test_a_moved_copy_is_found(load):
    check(load(POINTS @ TILT * 1.7 + 3), DENSE)
    turned = POINTS[ORDER] * (-1.7, 1.7, -1.7) + 3
    check(load(turned), DENSE[ORDER])
    for weights, rows in zip(load(np.split(turned, 3)), np.split(ORDER, 3), strict=True):
        check(weights, DENSE[rows])


def test_a_symmetric_mesh_in_reverse_order_is_not_taken_for_a_turned_one(load):
    points = shapes.grid(20, 15)[0]
    check(load(points[::-1], (points, DENSE)), DENSE[::-1])


def test_a_symmetric_mesh_that_was_moved_and_reordered_warns(load):
    points = shapes.grid(20, 15)[0]
    check(load(points[ORDER] + 0.3, (points, DENSE)), DENSE[ORDER], "ambiguous_shape")


def test_coincident_points_keep_their_own_weights(load):
    lips = np.vstack([POINTS[:290], POINTS[:10]])
    check(load(lips, (lips, DENSE)), DENSE)
    order = np.r_[np.arange(290)[::-1], 290:300]
    weights = load(lips[order], (lips, DENSE))
    check(weights, DENSE[order], "coincident_vertices")
    assert weights.report.find("coincident_vertices").vertices.tolist() == list(range(280, 300))
    seams = np.vstack([DENSE[:290], DENSE[:10]])
    check(load(lips[ORDER], (lips, seams)), seams[ORDER])


def test_a_posed_or_mirrored_mesh_goes_by_index_and_warns(load):
    bent = POINTS + np.outer(np.maximum(POINTS[:, 1] - 1, 0) ** 2, (0, 0, 0.5))
    check(load(bent), DENSE, "unchecked_order")
    check(load(POINTS * (-1, 1, 1)), DENSE, "unchecked_order")


def test_an_edited_mesh_takes_the_nearest_points_and_warns(load):
    noisy = POINTS + CHANCE.normal(0, 1e-3, (300, 3))
    check(load(noisy[ORDER] * 100), DENSE[ORDER], "nearest_points")
    swapped = np.r_[1, 0, 2:300]
    check(load(POINTS[swapped]), DENSE[swapped])
    weights = load(np.vstack([POINTS, POINTS[5] + 1e-3, (0, 3, 0)]))
    check(
        weights, np.vstack([DENSE, DENSE[5], np.zeros(4)]), "nearest_points", "unweighted_vertices"
    )
    assert weights.report.find("nearest_points").vertices.tolist() == [300]


@pytest.mark.parametrize("other", [shapes.tube()[0], shapes.ball()[0], CHANCE.random((300, 3))])
def test_another_mesh_is_refused(load, other):
    with pytest.raises(osteo.InputError, match=r"another mesh: .* shape0 with 300 vertices"):
        load(other)


def test_a_file_without_positions_goes_by_index_if_the_counts_agree(load):
    check(load(POINTS, (None, DENSE)), DENSE, "unchecked_order")
    for count in (299, 301):
        with pytest.raises(osteo.InputError, match="no positions to match by"):
            load(np.resize(POINTS, (count, 3)), (None, DENSE))
    small, large = load([POINTS[:100], POINTS[100:]], (None, DENSE[100:]), (None, DENSE[:100]))
    check(small, DENSE[:100], "unchecked_order")
    check(large, DENSE[100:], "unchecked_order")


def test_each_mesh_finds_its_shape_and_a_joined_mesh_finds_all(load):
    halves = [(POINTS[rows], DENSE[rows]) for rows in np.split(ORDER, 2)]
    weights = load(halves[1][0][::-1], *halves)
    check(weights, halves[1][1][::-1])
    assert "shape0" in weights.report.find("unused_shapes").message
    check(load(POINTS, *halves), DENSE)
    check(load(POINTS * 3 + 1, *halves), DENSE)


def test_two_shapes_in_one_place_warn_until_one_is_named(load):
    skins = (POINTS, DENSE), (POINTS, DENSE[::-1])
    check(load(POINTS, *skins), DENSE, "ambiguous_shape")
    check(load(POINTS, *skins, shape="shape1"), DENSE[::-1])


def test_a_shapes_weights_do_not_spread_to_its_clothes_or_its_twin(load):
    *others, body = load([POINTS + 0.004, POINTS[:200] + 0.004, POINTS + (2, 0, 0), POINTS[ORDER]])
    check(body, DENSE[ORDER])
    for weights in others:
        check(weights, 0, "unweighted_vertices")


def test_primitives_that_make_up_a_shape_in_order_go_by_index(load):
    lips = np.vstack([POINTS[:290], POINTS[:10]])
    _, first, second = load([POINTS[:5] + 9, lips[:200], lips[200:]], (lips, DENSE))
    check(first, DENSE[:200])
    check(second, DENSE[200:])


def test_a_remeshed_shape_is_taken_whole_or_in_parts_but_not_a_patch_that_lies_near_it(load):
    points, remeshed = shapes.grid(60, 60)[0], shapes.grid(50, 50, 1.17)[0] + 0.213
    skin = points, maya_files.random_weights(3600, 4)
    wanted = skin[1][(np.rint(remeshed[:, :2]) @ (60, 1)).astype(int)]
    check(load(remeshed, skin), wanted, "nearest_points")
    for weights, rows in zip(load(np.split(remeshed, 2), skin), np.split(wanted, 2), strict=True):
        check(weights, rows, "nearest_points")
    with pytest.raises(osteo.InputError, match="another mesh"):
        load([remeshed[:500], remeshed + (0, 0, 200)], skin)
