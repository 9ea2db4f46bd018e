import igl
import numpy as np
import pytest

import osteo
from osteo import InputError, Mesh, biharmonic_weights
from support import shapes


def points(*places):
    return osteo.Skeleton(places, [-1] * len(places))


def weigh(mesh, skeleton, **options):
    weights = biharmonic_weights(Mesh(*mesh), skeleton, **options)
    shapes.assert_valid(weights, skeleton)
    return weights


CONTROLS = points((0.3, 0.3, 0), (1.0, 0.5, 0), (1.3, 0.6, 0), (2.6, 1.2, 0), (2.0, 0.2, 0))


def test_they_match_libigl(kernels):
    vertices, faces = shapes.grid(30, 16, 0.1)
    handles = np.linalg.norm(vertices[:, None] - CONTROLS.heads, axis=2).argmin(axis=0)
    theirs = igl.bbw(vertices, faces, handles, np.eye(5), max_iter=1000)
    assert igl.harmonic(vertices, faces, handles, np.eye(5), 2).min() < -0.2
    weights = weigh((vertices, faces), CONTROLS, max_influences=None)
    np.testing.assert_allclose(weights.to_dense(), theirs / theirs.sum(1, keepdims=True), atol=5e-3)
    assert np.array_equal(weights.to_dense()[handles], np.eye(5))
    assert not weights.report.findings


def test_too_few_iterations_are_reported():
    weights = weigh(shapes.grid(30, 16, 0.1), CONTROLS, max_iterations=1)
    [warning] = weights.report.warnings
    assert warning.kind == "not_converged"
    assert len(warning.joints) > 0


def test_a_dense_mesh_needs_no_more_iterations():
    coarse = weigh(shapes.grid(30, 16, 0.1), CONTROLS, max_iterations=25)
    dense = weigh(shapes.grid(146, 76, 0.02), CONTROLS, max_iterations=25)
    assert not dense.report.findings
    shared = dense.to_dense().reshape(146, 76, 5)[::5, ::5].reshape(-1, 5)
    assert np.abs(shared - coarse.to_dense()).max() < 0.08


def without_a_cap():
    vertices, faces = shapes.tube()
    return vertices[:-1], faces[:-16]


@pytest.mark.parametrize(
    "mesh",
    [
        shapes.tube(),
        without_a_cap(),
        shapes.joined(shapes.tube(), shapes.moved(shapes.tube(), (0.08, 0, 0))),
    ],
    ids=["closed", "open", "overlapping"],
)
def test_case_23_bones_inside_a_surface(mesh):
    weights, y = weigh(mesh, shapes.two_bones()), mesh[0][:, 1]
    on_b = weights.to_dense()[:, 1]
    assert not weights.report.findings
    assert (on_b[y < 0.6] < 0.02).all()
    assert (on_b[y > 1.4] > 0.98).all()
    np.testing.assert_allclose(on_b[y == 1], 0.5, atol=0.02)
    assert (on_b[11 * 16 : 12 * 16] < 0.95).all()  # The bend is wider than one ring.


def test_a_bone_holds_a_line_of_flat_art():
    vertices, faces = shapes.moved(shapes.grid(11, 41, 0.05), (-0.25, 0, 0))
    on_b = weigh((vertices, faces), shapes.two_bones()).to_dense()[:, 1].reshape(11, 41)
    assert (on_b[5, 22:] == 1).all()
    assert (on_b[5, :19] == 0).all()
    assert (np.diff(on_b[0, 10:31]) > -1e-3).all()
    assert 0.55 < on_b[0, 22] < 0.95


def test_layers_of_flat_art_move_together():
    base = shapes.grid(30, 16, 0.1)
    over_all = shapes.moved(base, (0, 0, 0.2))
    eye = shapes.moved(shapes.grid(3, 3, 0.1), (1.6, 0.9, 0.1))
    layers = biharmonic_weights(
        [Mesh(*m) for m in (base, over_all, eye)], CONTROLS, max_influences=5
    )
    under, over, on_eye = (layer.to_dense() for layer in layers)
    np.testing.assert_allclose(over, under, atol=5e-3)
    np.testing.assert_allclose(
        on_eye, under.reshape(30, 16, 5)[16:19, 9:12].reshape(9, 5), atol=0.1
    )
    assert len(layers[2].report.find("following_shells").vertices) == 9


def test_given_handles_are_wholly_their_joints():
    mesh = shapes.soup(shapes.grid(12, 6, 0.1))
    x = mesh[0][:, 0]
    skeleton = osteo.Skeleton(np.zeros((2, 3)), [-1, -1], names=["left", "right"])
    dense = weigh(
        mesh, skeleton, handles={"left": x < 0.15, 1: np.flatnonzero(x > 0.95)}
    ).to_dense()
    assert (dense[x < 0.15, 0] == 1).all()
    assert (dense[x > 0.95, 1] == 1).all()
    np.testing.assert_allclose(
        dense[np.isclose(x, 0.5), 0] + dense[np.isclose(x, 0.6), 0], 1, atol=0.01
    )


def test_joints_that_do_not_deform_or_are_far_away_get_nothing():
    heads = [(0.2, 0.2, 0), (0.8, 0.8, 0), (0.5, 0.5, 0), (50, 0, 0)]
    skeleton = osteo.Skeleton(heads, [-1] * 4, deform=[True, True, False, True])
    weights = weigh(shapes.grid(11, 11, 0.1), skeleton)
    assert not weights.to_dense()[:, 2:].any()
    assert weights.report.find("unused_joints").joints.tolist() == [3]


def test_threads_change_nothing(threads):
    results = []
    for count in (1, 4):
        threads(count)
        results.append(weigh(shapes.grid(90, 48, 0.033), CONTROLS).to_dense())
    assert np.array_equal(*results)


@pytest.mark.parametrize(
    ("mesh", "options", "message"),
    [
        (
            shapes.tube(),
            {"handles": {"A": [3], "B": [3]}},
            "vertex 3 is a handle of both 'A' and 'B'",
        ),
        (shapes.soup(shapes.tube()), {"handles": {"A": [0], "B": [3]}}, "twin across a seam"),
        (shapes.tube(), {"handles": {"A": [1000]}}, "out of range"),
        (shapes.tube(), {"handles": [1]}, "must map joints to vertices"),
        (shapes.tube(), {"max_iterations": 0}, "max_iterations"),
        ((np.eye(3), []), {}, "no face"),
    ],
)
def test_bad_input(mesh, options, message):
    with pytest.raises(InputError, match=message):
        biharmonic_weights(Mesh(*mesh), shapes.two_bones(), **options)
