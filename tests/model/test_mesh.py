import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import osteo


def signed_areas(points, triangles):
    a, b, c = points[triangles].transpose(1, 0, 2)
    return np.cross(b - a, c - a)[:, 2] / 2


@given(st.lists(st.floats(0.1, 1), min_size=4, max_size=30), st.integers(0, 99))
def test_a_concave_polygon_is_cut_into_triangles_that_tile_it(radii, seed):
    angles = np.arange(len(radii)) * 2 * np.pi / len(radii)
    flat = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), 0 * angles])
    turned = Rotation.random(random_state=seed).apply(flat)
    areas = signed_areas(flat, osteo.Mesh(turned, [range(len(radii))]).triangles)
    assert len(areas) == len(radii) - 2
    assert (areas > -1e-12).all()
    assert_allclose(areas.sum(), np.cross(flat, np.roll(flat, -1, axis=0))[:, 2].sum() / 2)


def test_a_dart_is_cut_along_its_longer_diagonal_because_the_shorter_is_outside():
    dart = np.array([[0, 0, 0], [1, -1, 0], [0, 5, 0], [-1, -1, 0]])
    for start in range(4):
        triangles = osteo.Mesh(dart, [np.roll(range(4), start)]).triangles
        assert_allclose(signed_areas(dart, triangles), 2.5)


def test_mixed_polygons_keep_their_order():
    square = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]
    mesh = osteo.Mesh(square, [(3, 2, 1), np.arange(4)])
    assert_array_equal(mesh.triangles, [[3, 2, 1], [0, 1, 2], [2, 3, 0]])


def test_a_huge_tangled_polygon_does_not_hang():
    points = np.random.default_rng(0).normal(size=(20000, 3))
    assert len(osteo.Mesh(points, [range(20000)]).triangles) == 19998
