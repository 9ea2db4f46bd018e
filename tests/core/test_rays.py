"""The BVH culls triangles in single precision, and must never cull the right one."""

import igl
import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo
from osteo import _core
from support import shapes

PLACES = pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1e14, 0), (1, 3e4)])


def heap():
    """Triangles of all sizes through a ball, and points all around them."""
    random = np.random.default_rng(0)
    sizes = 10 ** random.uniform(-3, 0, (300, 1, 1))
    corners = random.normal(size=(300, 1, 3)) + sizes * random.normal(size=(300, 3, 3))
    soup = corners.reshape(-1, 3), np.arange(900).reshape(-1, 3)
    return *shapes.joined(soup, shapes.ball()), 2 * random.normal(size=(500, 3))


def cast(vertices, faces, starts, ends):
    fractions, normals = np.empty(len(starts)), np.empty((len(starts), 3))
    _core.cast_rays(osteo.Mesh(vertices, faces)._arrays, starts, ends, fractions, normals)
    return fractions


@PLACES
def test_the_nearest_point_is_libigls(kernels, scale, offset):
    vertices, faces, points = heap()
    wanted = np.sqrt(igl.point_mesh_squared_distance(points, vertices, faces)[0])
    gaps = np.empty(len(points))
    mesh = osteo.Mesh(vertices * scale + offset, faces)
    _core.measure_gaps(mesh._arrays, points * scale + offset, gaps)
    assert_allclose(gaps / scale, wanted, atol=1e-9)


@PLACES
def test_the_first_hit_is_the_first_of_all_triangles(kernels, scale, offset):
    vertices, faces, starts = heap()
    a, b, c = vertices[faces].transpose(1, 0, 2)
    aims = (0.998 * a + 0.001 * b + 0.001 * c)[: len(starts)]  # Each is just inside a corner.
    ends = 2 * aims - starts
    systems = np.stack(np.broadcast_arrays(b - a, c - a, (starts - ends)[:, None]), axis=-1)
    u, v, t = np.linalg.solve(systems, (starts[:, None] - a)[..., None])[..., 0].transpose(2, 0, 1)
    wanted = np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (t > 0), t, np.inf).min(axis=1)
    vertices, starts, ends = (points * scale + offset for points in (vertices, starts, ends))
    assert_allclose(cast(vertices, faces, starts, ends), wanted, atol=1e-7)


def test_no_ray_slips_through_a_vertex(kernels):
    vertices, faces = shapes.ball(rings=60, sides=80)
    assert_allclose(cast(vertices, faces, 0 * vertices, 2 * vertices), 0.5, atol=1e-9)


def test_a_tree_whose_every_split_parts_one_triangle_has_room():
    count = 233  # Seven triangles for each level that splits by planes, and nine for the last.
    sizes = 1e14 / 1.3 ** np.arange(count)[:, None, None]
    corners = sizes * (np.eye(3)[np.arange(count) % 3, None] + 0.01 * np.eye(3))
    vertices, gaps = corners.reshape(-1, 3), np.empty(3 * count)
    mesh = osteo.Mesh(vertices, np.arange(3 * count).reshape(-1, 3))
    _core.measure_gaps(mesh._arrays, vertices, gaps)
    assert not gaps.any()
