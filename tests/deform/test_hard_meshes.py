"""Thin plates on fans, long strips and large meshes, against solutions that are known exactly."""

import igl
import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo
from osteo import BiharmonicDeformer, Mesh
from support import shapes


def double_cone(count):
    """Returns a rim of `count` vertices and then two poles, with the faces shuffled."""
    rim = np.arange(count)
    angles, after = rim * 2 * np.pi / count, (rim + 1) % count
    vertices = np.c_[np.cos(angles), np.ones(count), np.sin(angles)]
    faces = np.r_[np.c_[rim, after, rim * 0 + count], np.c_[after, rim, rim * 0 + count + 1]]
    return np.r_[vertices, [[0, 0, 0], [0, 2, 0]]], np.random.default_rng(0).permutation(faces)


def sheet(columns, rows):
    """Returns a grid of squares that is 2 long in y, and each vertex's column and row."""
    row, column = np.divmod(np.arange(columns * rows), columns)
    first = np.flatnonzero((column < columns - 1) & (row < rows - 1))[:, None]
    faces = first + np.array([0, 1, columns + 1, columns])
    return Mesh(np.c_[column, row, row * 0] * 2 / (rows - 1), faces), column, row


def heights(mesh, handles, wanted):
    """Returns how far each vertex moves in z when the handles move by `wanted`."""
    deformer = BiharmonicDeformer(mesh, handles)
    assert not deformer.report.find("thin_faces")
    positions = mesh.vertices[handles] + np.outer(wanted, [0, 0, 1])
    return (deformer.solve(positions) - mesh.vertices)[:, 2]


@pytest.mark.parametrize("count", [49, 203])
@pytest.mark.parametrize("handles", [[0, 20], [-1, 5, 6, 30], [-1, -2, 3]])
def test_uneven_fans_match_libigl(count, handles):
    vertices, faces = double_cone(count)
    rng, handles = np.random.default_rng(1), np.array(handles) % len(vertices)
    vertices += rng.uniform(-1, 1, vertices.shape) / count
    wanted = rng.normal(size=len(handles))
    theirs = igl.harmonic(vertices, faces, handles, wanted[:, None], 2).ravel()
    assert_allclose(heights(Mesh(vertices, faces), handles, wanted), theirs, atol=1e-6)


def test_fans_of_20000_triangles_match_the_fourier_series():
    count = 20_000
    vertices, faces = double_cone(count)
    # Opposite moves of opposite vertices excite only odd waves, which leave the poles still.
    apex = 2 * np.arcsin(np.sin(np.pi / count) / np.sqrt(2))
    waves = np.arange(count)
    eigenvalues = 2 * np.tan(apex / 2) + 4 * np.sin(np.pi * waves / count) ** 2 / np.tan(apex)
    exact = np.fft.ifft(waves % 2 / eigenvalues**2).real
    ours = heights(Mesh(vertices, faces), [0, count // 2], [1, -1])
    assert_allclose(ours, np.r_[exact / exact[0], 0, 0], atol=1e-5)


def test_a_strip_of_100000_vertices_bends_as_a_cubic():
    mesh, _, row = sheet(2, 50_000)
    y = mesh.vertices[:, 1]
    handles, exact = np.flatnonzero((row < 2) | (row >= row.max() - 1)), y**2 * (3 - y) / 4
    assert_allclose(heights(mesh, handles, exact[handles]), exact, atol=1e-5)


def test_a_plate_whose_factor_is_stored_in_floats_bends_as_a_cubic():
    mesh, column, row = sheet(620, 620)
    x, y, _ = mesh.vertices.T
    handles = np.flatnonzero((np.minimum(column, row) < 2) | (np.maximum(column, row) >= 618))
    exact = (x**3 - 2 * x * y**2 + y) / 8
    assert_allclose(heights(mesh, handles, exact[handles]), exact, atol=1e-7)


def test_bounded_weights_on_a_long_strip_are_a_smooth_step():
    mesh, _, _ = sheet(2, 50_000)
    y = mesh.vertices[:, 1]
    handles = {0: y <= 0.5, 1: y >= 1.5}
    weights = osteo.biharmonic_weights(mesh, shapes.two_bones(), handles=handles)
    along = np.clip(y - 0.5, 0, 1)
    assert_allclose(weights.to_dense()[:, 1], along**2 * (3 - 2 * along), atol=3e-3)


def test_the_weight_tools_take_fans_of_20000_triangles():
    cone, skeleton = Mesh(*double_cone(20_000)), shapes.two_bones()
    tube = Mesh(*shapes.tube(0.3))
    share = np.clip(tube.vertices[:, 1] / 2, 0, 1)
    automatic = osteo.auto_weights(cone, skeleton, refine=False)
    for weights in (
        automatic,
        osteo.smooth_weights(cone, automatic, radius=0.2),
        osteo.transfer_weights(tube, osteo.Weights.from_dense(np.c_[1 - share, share]), cone),
    ):
        upper = weights.to_dense()[:, 1]
        assert_allclose(upper[:-2], 0.5, atol=0.02)
        assert upper[-2] < 0.5 < upper[-1]
    for bind in (osteo.auto_weights, osteo.biharmonic_weights):
        shapes.assert_valid(bind(cone, skeleton), skeleton)


def test_order_3_refuses_such_fans():
    with pytest.raises(osteo.OsteoError, match="thousands of edges; use a lower order"):
        BiharmonicDeformer(Mesh(*double_cone(20_000)), [0, 1], order=3)
