from concurrent.futures import ThreadPoolExecutor

import igl
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import osteo
from osteo import BiharmonicDeformer, InputError, Mesh
from support import shapes


def bumpy_tube(rings=41, sides=16):
    """A clean but irregular tube, with obtuse triangles."""
    vertices, faces = shapes.tube(0.2, rings=rings, sides=sides)
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, vertices.shape) / rings
    return vertices + noise, faces


def ends(vertices):
    return [np.flatnonzero(vertices[:, 1] < 0.12), np.flatnonzero(vertices[:, 1] > 1.88)]


def matrix(turn=(0, 0, 0), shift=(0, 0, 0), scale=1.0):
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = Rotation.from_rotvec(turn).as_matrix() * scale, shift
    return result


def moved(points, by):
    return points @ by[:3, :3].T + by[:3, 3]


BEND = np.array([np.eye(4), matrix((0.7, 0.2, 0), (0.1, 0.2, -0.6))])


def goals(vertices, groups, matrices=BEND):
    return np.vstack([moved(vertices[g], m) for g, m in zip(groups, matrices, strict=True)])


def distances(points):
    return np.linalg.norm(points[:, None] - points, axis=2)


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("size", [(41, 16), (121, 64)])
def test_it_matches_libigl(order, size, kernels):
    vertices, faces = bumpy_tube(*size)
    handles, positions = np.concatenate(ends(vertices)), goals(vertices, ends(vertices))
    ours = BiharmonicDeformer(Mesh(vertices, faces), handles, order=order).solve(positions)
    theirs = vertices + igl.harmonic(vertices, faces, handles, positions - vertices[handles], order)
    np.testing.assert_allclose(ours, theirs, atol=1e-5 if order == 3 else 1e-7)
    assert np.array_equal(ours[handles], positions)


def test_a_region_is_the_same_as_anchoring_the_rest():
    vertices, faces = bumpy_tube()
    region, handle = np.abs(vertices[:, 1] - 1) < 0.5, [20 * 16]
    fixed = np.flatnonzero(~region)
    for given in (region, np.flatnonzero(region)):
        ours = BiharmonicDeformer(Mesh(vertices, faces), handle, region=given).solve([[1, 1, 0]])
        moves = np.vstack([[1, 1, 0] - vertices[handle], 0 * vertices[fixed]])
        theirs = vertices + igl.harmonic(vertices, faces, np.r_[handle, fixed], moves, 2)
        np.testing.assert_allclose(ours, theirs, atol=1e-8)
        assert np.array_equal(ours[fixed], vertices[fixed])


@pytest.mark.parametrize("options", [{}, {"mirror": "x"}, {"region": range(100, 500), "order": 3}])
def test_a_drag_is_a_solve(options, kernels):
    vertices, faces = shapes.joined(shapes.tube(0.2, rings=41), shapes.cube(0.05, (0, 1, 0.25)))
    groups = [*ends(vertices), [20 * 16 + 1, 20 * 16 + 2]]
    matrices = [*BEND, matrix((0, 0, 1), (1.2, 0.3, 0), scale=(1, 2, 0.5))]
    deformer = BiharmonicDeformer(Mesh(vertices, faces), groups, **options)
    solved = deformer.solve(goals(vertices, groups, matrices))
    np.testing.assert_allclose(deformer.drag(matrices), solved, atol=1e-5)
    np.testing.assert_allclose(deformer.drag([np.eye(4)] * 3), vertices, atol=1e-15)


@pytest.mark.parametrize("nested", [False, True])
def test_a_drag_of_more_groups_than_a_basis_holds(nested):
    vertices, faces = bumpy_tube()
    handles = np.arange(0, 600, 7)
    matrices = np.array([matrix(shift=(0, 0, np.sin(h))) for h in handles])
    deformer = BiharmonicDeformer(Mesh(vertices, faces), handles[:, None] if nested else handles)
    solved = deformer.solve(vertices[handles] + matrices[:, :3, 3])
    np.testing.assert_allclose(deformer.drag(matrices), solved, atol=1e-12)


def arap_energy(rest, faces, deformed):
    """The spokes-and-rims energy, with each vertex's best rotation found by SVD."""
    weights = igl.cotmatrix_entries(rest, faces)
    old, new = (p[faces[:, [1, 2, 0]]] - p[faces[:, [2, 0, 1]]] for p in (rest, deformed))
    covariances = np.zeros((len(rest), 3, 3))
    np.add.at(covariances, faces, np.einsum("tk,tki,tkj->tij", weights, new, old)[:, None])
    singular = np.linalg.svd(covariances, compute_uv=False)
    singular[:, 2] *= np.sign(np.linalg.det(covariances))
    return 3 * (weights * (old**2 + new**2).sum(axis=2)).sum() - 2 * singular.sum()


@pytest.mark.parametrize("turn", [(1.5, 0, 0), (0, 3, 0), (2.8, 0, 1)])
def test_the_arap_energy_never_rises(turn):
    vertices, faces = bumpy_tube()
    deformer = BiharmonicDeformer(Mesh(vertices, faces), ends(vertices))
    positions = goals(vertices, ends(vertices), [np.eye(4), matrix(turn)])
    results = [deformer.solve(positions, arap_iterations=count) for count in range(30)]
    energies = [arap_energy(vertices, faces, result) for result in results]
    assert (np.diff(energies) <= 1e-12).all()
    assert energies[-1] < 0.5 * energies[0]
    assert np.array_equal(results[-1][deformer.handles], positions)


def test_arap_matches_libigl():
    vertices, faces = bumpy_tube()
    deformer = BiharmonicDeformer(Mesh(vertices, faces), ends(vertices))
    positions, data = goals(vertices, ends(vertices)), igl.ARAPData()
    data.max_iter, data.energy = 8, igl.ARAP_ENERGY_TYPE_SPOKES_AND_RIMS
    igl.arap_precomputation(vertices, faces, 3, deformer.handles, data)
    theirs = igl.arap_solve(positions, data, deformer.solve(positions))
    np.testing.assert_allclose(deformer.solve(positions, arap_iterations=8), theirs, atol=1e-4)


def test_arap_turns_flat_art_in_its_plane():
    vertices, faces = shapes.grid(30, 6, 0.1)
    turn = matrix((0, 0, 2))
    deformer = BiharmonicDeformer(Mesh(vertices, faces), [range(12)])
    result = deformer.drag([turn], arap_iterations=2000)
    np.testing.assert_allclose(result, moved(vertices, turn), atol=0.02)
    assert not result[:, 2].any()


def test_a_mirror_gives_both_sides_though_they_are_cut_differently():
    vertices, faces = shapes.grid(21, 11, 0.1)
    image = np.arange(231).reshape(21, 11)[::-1].ravel()
    mesh, plane, handle, anchors = Mesh(vertices, faces), [(1, 5, 5), (3, 0, 0)], 60, range(11)
    deformer = BiharmonicDeformer(mesh, [[handle], anchors], mirror=plane, order=3)
    moves = deformer.drag([matrix(shift=(0.1, 0.2, 0.3)), np.eye(4)]) - vertices
    np.testing.assert_allclose(moves[image], moves * (-1, 1, 1), atol=1e-14)
    np.testing.assert_allclose(moves[handle], (0.1, 0.2, 0.3))
    assert not moves[-11:].any()
    assert not deformer.report.findings

    lopsided = BiharmonicDeformer(mesh, [handle], mirror="x").report.find("unmirrored_vertices")
    assert (lopsided.severity, lopsided.vertices.tolist()) == ("warning", [handle])


def test_seams_stay_closed():
    vertices, faces = bumpy_tube()
    whole = BiharmonicDeformer(Mesh(vertices, faces), ends(vertices)).drag(BEND)
    split = shapes.soup((vertices, faces))
    one_twin_each = [np.unique(faces.ravel(), return_index=True)[1][g] for g in ends(vertices)]
    result = BiharmonicDeformer(Mesh(*split), one_twin_each).drag(BEND)
    np.testing.assert_allclose(result, whole[faces.ravel()], atol=1e-6)


@pytest.fixture
def dressed():
    """A tube, a sleeve around it, a button on the sleeve, and a loose vertex."""
    sleeve = shapes.moved(shapes.tube(0.25, 0.8, 17, closed=False), (0, 0.6, 0))
    point = np.array([[0.3, 1, 0]]), np.empty((0, 3), int)
    parts = [shapes.tube(0.2, rings=41), sleeve, shapes.cube(0.04, (0, 1, 0.27)), point]
    starts = np.cumsum([0] + [len(part[0]) for part in parts])
    return *shapes.joined(*parts), np.split(np.arange(starts[-1]), starts[1:-1])


def test_parts_with_no_handle_ride_and_are_reported(dressed):
    vertices, faces, (body, sleeve, button, point) = dressed
    deformer = BiharmonicDeformer(Mesh(vertices, faces), ends(vertices))
    found = {finding.kind: finding.vertices.tolist() for finding in deformer.report}
    kinds = {"following_shells": sleeve, "rigid_shells": button, "loose_vertices": point}
    assert found == {kind: indices.tolist() for kind, indices in kinds.items()}

    result = deformer.drag([np.eye(4), matrix((1.2, 0, 0))], arap_iterations=30)
    np.testing.assert_allclose(distances(result[button]), distances(vertices[button]), atol=1e-9)
    assert np.linalg.norm(result - vertices, axis=1)[np.r_[sleeve, button, point]].min() > 0.1
    for attachment, carrier in ((sleeve, body), (button, sleeve), (point, sleeve)):
        before, after = (
            distances(p)[attachment][:, carrier].min(axis=1) for p in (vertices, result)
        )
        np.testing.assert_allclose(after, before, atol=0.012)


def test_attachments_follow_a_rigid_motion_exactly(dressed):
    vertices, faces, (body, *_) = dressed
    turn = matrix((1, 2, -0.5), (3, 0, 1))
    result = BiharmonicDeformer(Mesh(vertices, faces), [body]).drag([turn])
    np.testing.assert_allclose(result, moved(vertices, turn), atol=1e-9)


def test_attachments_outside_the_region_stay(dressed):
    vertices, faces, (_, sleeve, *_) = dressed
    region = vertices[:, 1] > 1.1
    deformer = BiharmonicDeformer(Mesh(vertices, faces), ends(vertices)[1:], region=region)
    result = deformer.drag([matrix(shift=(0, 0, 1))])
    assert np.array_equal(result[~region], vertices[~region])
    assert (result - vertices)[sleeve[-1], 2] > 0.05


def test_several_meshes_count_as_one(dressed):
    vertices = dressed[0]
    parts = [shapes.tube(0.2, rings=41), shapes.cube(0.04, (0, 1, 0.27))]
    apart = BiharmonicDeformer([Mesh(*part) for part in parts], ends(vertices))
    together = BiharmonicDeformer(Mesh(*shapes.joined(*parts)), ends(vertices))
    assert np.array_equal(apart.drag(BEND), together.drag(BEND))


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("steps", [0, 3])
def test_case_22_loose_parts_and_a_face_with_no_area(order, steps):
    triangle = np.array([[3, 3, 1], [4, 3, 1], [3, 4, 1.0]]), np.array([[0, 1, 2]])
    vertices, faces = shapes.joined(shapes.grid(10, 10), triangle)
    vertices = np.vstack([vertices, [20, 20, 20], [4.5, 4, 0]])
    faces = np.vstack([faces, [44, 54, 104]])
    handles = np.r_[:20, 80:100]
    deformer = BiharmonicDeformer(Mesh(vertices, faces), handles, order=order)
    for shift in ((0, 0, 0), (5, -3, 1000)):
        result = deformer.solve(vertices[handles] + shift, arap_iterations=steps)
        np.testing.assert_allclose(result, vertices + shift, atol=1e-7)
    lifted = deformer.solve(
        vertices[handles] + np.outer(handles > 50, (0, 0, 2)), arap_iterations=steps
    )
    assert ((lifted - vertices)[100:103, 2] > 0.1).all()
    assert np.abs(lifted - vertices)[:103].max() < 2.2
    assert deformer.report.find("following_shells").vertices.tolist() == [100, 101, 102]
    assert deformer.report.find("loose_vertices").vertices.tolist() == [103]


def test_case_24_a_concave_quad_a_fin_and_an_island():
    vertices, _ = shapes.grid(6, 6)
    vertices[14] = (2.8, 2.8, 0)
    quads = [[i, i + 6, i + 7, i + 1] for i in range(30) if i % 6 < 5]
    vertices = np.vstack([vertices, [1, 3.5, 1], [9, 0, 0], [9, 1, 0], [9, 0, 1]])
    deformer = BiharmonicDeformer(Mesh(vertices, [*quads, [9, 10, 36], [37, 38, 39]]), [0, 5, 35])
    np.testing.assert_allclose(deformer.solve(vertices[[0, 5, 35]]), vertices, atol=1e-12)
    assert np.isfinite(deformer.solve([[0, 0, 1], [0, 5, 0], [5, 5, 2]])).all()


@pytest.mark.parametrize("order", [2, 3])
def test_a_knot_of_tiny_faces_does_not_spoil_the_rest(order):
    vertices, faces = shapes.grid(30, 30, 0.1)
    knot = np.abs(vertices[:, :2] - 1.5).max(axis=1) < 0.35
    vertices[knot, :2] = 1.5 + (vertices[knot, :2] - 1.5) * 1e-9
    deformer = BiharmonicDeformer(Mesh(vertices, faces), [range(90), range(810, 900)], order=order)
    height = deformer.drag([np.eye(4), matrix(shift=(0, 0, 1))])[:, 2]
    assert np.abs(height[knot] - 0.53).max() < 0.1
    assert np.abs(height - 0.5).max() < 0.51


@pytest.mark.parametrize(("scale", "offset"), [(1e-3, 0), (1e3, 0), (1, 1000)])
def test_units_and_placement_do_not_matter(dressed, scale, offset):
    vertices, faces, _ = dressed
    vertices = vertices + np.random.default_rng(1).normal(0, 1e-3, vertices.shape)
    groups, place = ends(vertices), matrix((1, 0.5, 0), offset, scale)
    plain = BiharmonicDeformer(Mesh(vertices, faces), groups).drag(BEND)
    deformer = BiharmonicDeformer(Mesh(moved(vertices, place), faces), groups)
    result = deformer.drag(place @ BEND @ np.linalg.inv(place))
    np.testing.assert_allclose(moved(result, np.linalg.inv(place)), plain, atol=1e-4)


def test_threads_change_nothing_and_may_share_a_deformer(threads):
    vertices, faces = bumpy_tube(201, 64)
    deformer = BiharmonicDeformer(Mesh(vertices, faces), ends(vertices))
    positions = goals(vertices, ends(vertices))
    threads(1)
    alone = deformer.solve(positions, arap_iterations=2)
    threads(5)
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(lambda _: deformer.solve(positions, arap_iterations=2), range(6)):
            assert np.array_equal(result, alone)


def test_progress_rises_to_one_and_can_cancel():
    mesh, seen = Mesh(*bumpy_tube()), []
    BiharmonicDeformer(mesh, ends(mesh.vertices), progress=seen.append)
    assert seen == sorted(seen)
    assert seen[-1] == 1
    for limit in seen[:-1]:
        with pytest.raises(ZeroDivisionError):
            BiharmonicDeformer(mesh, ends(mesh.vertices), progress=lambda f, at=limit: 1 / (f < at))


def test_a_system_that_cannot_be_solved_accurately_is_refused():
    vertices, faces = shapes.grid(6000, 2)
    with pytest.raises(osteo.OsteoError, match="lower order or a smaller region"):
        BiharmonicDeformer(Mesh(vertices, faces), [0], order=3)


@pytest.mark.parametrize(
    ("handles", "options", "message"),
    [
        ([], {}, "no handles"),
        ([[], []], {}, "no handles"),
        ([0, 101], {}, r"handles\[1\] holds 101, which is out of range for 101 vertices"),
        ([[0], [-1]], {}, r"handles\[1\]\[0\] holds -1"),
        ([0.5], {}, "not a whole number"),
        ([np.nan], {}, "not a whole number"),
        ([True, False], {}, r"shape \(101,\)"),
        ([100], {}, "no handle lies on a face"),
        ([0], {"order": 4}, "order must be a whole number from 1 to 3"),
        ([0], {"region": [200]}, r"region\[0\]"),
        ([0], {"mirror": "w"}, "mirror must be one of"),
        ([0], {"mirror": [(0, 0, 0), (0, 0, 0)]}, "must be a direction"),
        ([0], {"mirror": [(np.nan, 0, 0), (1, 0, 0)]}, "mirror"),
    ],
)
def test_bad_handles_and_options(handles, options, message):
    vertices, faces = shapes.grid(10, 10)
    with pytest.raises(InputError, match=message):
        BiharmonicDeformer(Mesh(np.vstack([vertices, [0, 0, 1]]), faces), handles, **options)


def test_bad_positions():
    vertices, faces = shapes.soup(shapes.grid(3, 3))
    deformer = BiharmonicDeformer(Mesh(vertices, faces), [0, 0, 3, 7])
    rest = vertices[deformer.handles]
    assert np.array_equal(deformer.solve(rest), vertices)
    for row, value, message in (
        (1, 1, "vertex 0 is given two positions"),
        (2, 1, "vertices 0 and 3 are one point on a seam"),
        (3, np.nan, r"positions\[3\]"),
        (3, np.inf, r"positions\[3\]"),
        (3, 1e29, "handle 3 is moved by over"),
    ):
        positions = rest.copy()
        positions[row, 2] = value
        with pytest.raises(InputError, match=message):
            deformer.solve(positions)
    with pytest.raises(InputError, match=r"shape \(4, 3\)"):
        deformer.solve(rest[:3])
    with pytest.raises(InputError, match="transposed"):
        deformer.drag([matrix(shift=(1, 0, 0)).T] * 4)
    with pytest.raises(InputError, match="arap_iterations"):
        deformer.solve(rest, arap_iterations=-1)
    with pytest.raises(InputError, match=r"matrices\[0\]"):
        deformer.drag(np.full((4, 4, 4), np.nan))
