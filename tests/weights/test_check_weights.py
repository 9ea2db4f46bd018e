import numpy as np
import pytest

import osteo
from support import shapes

TUBE, BONES = shapes.tube(rings=41), shapes.two_bones()
Y = TUBE[0][:, 1]


def check(dense, mesh=TUBE, skeleton=BONES, **options):
    weights = osteo.Weights.from_dense(dense)
    return osteo.check_weights(osteo.Mesh(*mesh), weights, skeleton, **options)


def faults(report):
    return {finding.kind: finding.vertices.tolist() for finding in report.warnings}


@pytest.fixture
def dense():
    return shapes.bind(TUBE).to_dense()


def test_automatic_weights_on_a_clean_mesh_pass(dense):
    report = check(dense)
    assert not report.warnings
    assert report.find("quad_share").value > 0.9


def test_empty_rows_and_bad_sums_are_errors(dense):
    dense[3], dense[40] = 0, 0.9 * dense[40]
    report = check(dense)
    assert faults(report) == {"unweighted_vertices": [3], "uneven_sums": [40]}
    assert len(report.errors) == 2


def test_influences_are_counted_against_the_limit(dense):
    blended = np.flatnonzero(dense.all(axis=1)).tolist()
    assert blended
    assert faults(check(dense, max_influences=1)) == {"too_many_influences": blended}
    assert not check(dense, max_influences=None).warnings


def test_a_stray_island_names_its_joint(dense):
    dense[20] = 0.7, 0.3
    report = check(dense)
    assert faults(report) == {"stray_weights": [20]}
    assert report.find("stray_weights").joints.tolist() == [1]


def test_a_torn_seam_is_found(dense):
    corners = TUBE[1].ravel()
    twins = np.flatnonzero(corners == 20 * 16)
    torn = dense[corners]
    torn[twins[0]] = 0.6, 0.4
    assert faults(check(torn, shapes.soup(TUBE))) == {"torn_seams": twins.tolist()}


@pytest.mark.parametrize(("rings_between", "abrupt"), [(0, True), (2, True), (3, False)])
def test_a_transition_needs_three_vertices(rings_between, abrupt):
    share = np.clip((Y - 1) / (0.05 * (rings_between + 1)), 0, 1).round(6)
    found = faults(check(np.column_stack([1 - share, share])))
    assert list(found) == ["abrupt_transitions"] * abrupt
    assert all(0.99 < Y[vertex] < 1.16 for vertex in found.get("abrupt_transitions", []))


def test_asymmetry_is_found_only_on_a_symmetric_character():
    points, faces = shapes.tube(rings=41)
    across = points[:, [1, 2, 0]] - (1, 0, 0), faces
    heads = [(0, 0, 0), (0.2, 0, 0), (-0.2, 0, 0)]
    skeleton = osteo.Skeleton(heads, [-1, 0, 0], tails=[(0, 0.05, 0), (1, 0, 0), (-1, 0, 0)])
    dense = shapes.bind(across, skeleton).to_dense()
    assert not check(dense, across, skeleton).find("asymmetric_weights")
    dense[26 * 16] = 0.5, 0.5, 0
    assert faults(check(dense, across, skeleton))["asymmetric_weights"] == [14 * 16, 26 * 16]


def test_faces_are_judged_as_they_were_given():
    points = np.vstack([shapes.grid(3, 2)[0], [(1, 0.5, 1), (3, 0, 0)]])
    polygons = [(0, 2, 3, 1), (2, 4, 5, 3), (2, 3, 6), (2, 4, 7)]
    report = check(np.tile([1, 0], (8, 1)), (points, polygons))
    assert report.find("non_manifold_edges").faces.tolist() == [0, 1, 2]
    assert report.find("degenerate_faces").faces.tolist() == [3]
    assert report.find("quad_share").value == 0.5


def test_stretched_faces_are_less_even():
    points, faces = shapes.grid(9, 9)
    even, stretched = (
        check(np.tile([1, 0], (81, 1)), (points * (x, 1, 1), faces)).find("edge_evenness").value
        for x in (1, 10)
    )
    assert even > 0.7
    assert stretched == pytest.approx(0.1, abs=0.01)
