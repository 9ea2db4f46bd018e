"""The solver beside SciPy's solution of the system that docs/weights.md states."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.linalg import splu

import osteo
import shapes


def laplacian_and_areas(vertices, faces):
    corners = vertices[faces]
    ahead, behind = np.roll(corners, -1, axis=1) - corners, np.roll(corners, 1, axis=1) - corners
    twice_area = np.linalg.norm(np.cross(ahead, behind), axis=2)
    cotangents = (ahead * behind).sum(axis=2) / twice_area
    ends = np.roll(faces, -1, axis=1).ravel(), np.roll(faces, 1, axis=1).ravel()
    edges = sparse.coo_array((cotangents.ravel() / 2, ends), shape=(len(vertices),) * 2).tocsr()
    edges = edges + edges.T
    edges.data = np.maximum(edges.data, 0)

    opposite = cotangents * ((ahead - behind) ** 2).sum(axis=2) / 8
    voronoi = opposite.sum(axis=1, keepdims=True) - opposite
    obtuse = (cotangents < 0).any(axis=1, keepdims=True)
    areas = np.where(obtuse, twice_area / np.where(cotangents < 0, 4, 8), voronoi)
    return sparse.diags(edges.sum(axis=1)) - edges, np.bincount(faces.ravel(), areas.ravel())


def oracle(vertices, faces, skeleton):
    """For a closed mesh in which nothing hides a bone."""
    normals = np.zeros_like(vertices)
    a, b, c = vertices[faces].transpose(1, 0, 2)
    np.add.at(normals, faces, np.cross(b - a, c - a)[:, None])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)

    along, offsets = skeleton.tails - skeleton.heads, vertices[:, None] - skeleton.heads
    t = np.clip((offsets * along).sum(axis=2) / (along**2).sum(axis=1), 0, 1)
    away = offsets - t[..., None] * along
    distances = np.linalg.norm(away, axis=2)
    distances /= np.maximum((1 + (away * normals[:, None]).sum(axis=2) / distances) / 2, 1 / 3)
    nearest = distances.min(axis=1, keepdims=True)
    shares = np.maximum(1 - (distances / nearest - 1) / 0.002, 0)
    shares /= shares.sum(axis=1, keepdims=True)

    laplacian, areas = laplacian_and_areas(vertices, faces)
    heat = 4 * areas / nearest[:, 0] ** 2
    weights = splu(sparse.csc_matrix(laplacian + sparse.diags(heat))).solve(heat[:, None] * shares)
    faint = 0.025 * weights.max(axis=1, keepdims=True)
    weights = np.clip(2 * (weights - faint), 0, weights)
    return weights / weights.sum(axis=1, keepdims=True)


def rough_tube(rings, sides):
    """With uneven, partly obtuse triangles."""
    vertices, faces = shapes.tube(rings=rings, sides=sides)
    vertices[:, 1] += np.random.default_rng(3).uniform(-0.8, 0.8, len(vertices)) / rings
    return vertices * [1.3, 1, 0.8], faces


@pytest.mark.parametrize(("bones", "rings", "sides"), [(2, 21, 16), (9, 60, 20), (37, 240, 40)])
def test_weights_solve_the_heat_equation(kernels, bones, rings, sides):
    mesh, skeleton = rough_tube(rings, sides), shapes.chain(bones)
    weights = shapes.bind(mesh, skeleton, max_influences=None)
    assert_allclose(weights.to_dense(), oracle(*mesh, skeleton), atol=1e-4)
    assert weights.values[:, -1].any()


@pytest.mark.parametrize("limit", [1, 2, 4])
def test_a_limit_keeps_the_heaviest(limit):
    mesh, skeleton = rough_tube(60, 20), shapes.chain(37)
    full = shapes.bind(mesh, skeleton, max_influences=None)
    limited = shapes.bind(mesh, skeleton, max_influences=limit)
    assert full.joints.shape[1] > limit
    assert_array_equal(limited.joints, full.joints[:, :limit])
    kept = full.values[:, :limit]
    assert_allclose(limited.values, kept / kept.sum(axis=1, keepdims=True), atol=1e-6)


def test_the_order_of_joints_changes_nothing():
    mesh, skeleton = rough_tube(60, 20), shapes.chain(12)
    order = np.random.default_rng(0).permutation(12)
    parents = np.append(order.argsort(), -1)[skeleton.parents[order]]
    shuffled = osteo.Skeleton(skeleton.heads[order], parents, tails=skeleton.tails[order])
    wanted = shapes.bind(mesh, skeleton).to_dense()[:, order]
    assert_allclose(shapes.bind(mesh, shuffled).to_dense(), wanted, atol=1e-6)


def test_a_wall_hides_a_nearer_bone_only_within_one_shell():
    """The second bone is the nearer to the slab's top, but lies beyond its floor."""
    vertices, faces = shapes.split_in_four(shapes.split_in_four(shapes.cube()))
    slab = vertices * [4, 0.1, 4], faces
    heads = [[-1.9, 0, -1.9], [0, -0.5, 0]]
    skeleton = osteo.Skeleton(heads, [-1, -1], tails=heads)
    top = np.flatnonzero((np.abs(vertices - [0, 0.5, 0]) < 1e-9).all(axis=1))
    lid = shapes.moved(shapes.cube(0.02), (0, 0.1, 0))
    dense = shapes.bind(shapes.joined(slab, lid), skeleton).to_dense()
    assert 0.2 < dense[top, 0] < 0.8  # Nothing heats it directly: it takes after the rim.
    assert_array_equal(dense[-8:, 1], 1)
