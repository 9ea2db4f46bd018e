"""Moving weight from some joints to another."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from support import shapes
from support.maya_files import random_weights

TUBE, BONES = shapes.tube(), shapes.chain(5)
MESH, WEIGHTS = osteo.Mesh(*TUBE), osteo.Weights.from_dense(random_weights(len(TUBE[0]), 5))
DENSE = WEIGHTS.to_dense()


@pytest.mark.parametrize("fraction", [0, 0.3, 1])
def test_the_target_gains_what_the_source_loses(fraction):
    moved = osteo.move_weights(MESH, WEIGHTS, BONES, source="joint_1", target=4, fraction=fraction)
    wanted = DENSE + np.outer(DENSE[:, 1] * fraction, [0, -1, 0, 0, 1])
    assert_allclose(moved.to_dense(), wanted, atol=1e-6)
    assert moved.values.shape[1] == np.count_nonzero(wanted > 1e-7, axis=1).max()
    assert_array_equal(moved.to_dense()[DENSE[:, 1] == 0], DENSE[DENSE[:, 1] == 0])
    shapes.assert_valid(moved, BONES)


def test_the_default_target_is_the_nearest_deforming_joint_above():
    bones = BONES.with_deform(np.arange(5) != 2)
    moved = osteo.move_weights(MESH, WEIGHTS, bones, source=[3, 4]).to_dense()
    assert_allclose(moved[:, 1], DENSE[:, [1, 3, 4]].sum(axis=1), atol=1e-6)
    assert not moved[:, 3:].any()
    with pytest.raises(osteo.InputError, match="no joint above 'joint_0' deforms; give a target"):
        osteo.move_weights(MESH, WEIGHTS, bones, source=0)


def test_chosen_vertices_change_with_their_twins_in_other_meshes():
    points, faces = shapes.tube(closed=False)
    meshes = [osteo.Mesh(points, faces), osteo.Mesh(points + (0, 2, 0), faces)]
    weights = [osteo.Weights.from_dense(np.full((len(points), 5), 0.2))] * 2
    lower, upper = osteo.move_weights(meshes, weights, BONES, source=2, vertices=[320])
    assert np.flatnonzero(lower.to_dense()[:, 2] == 0).tolist() == [320]
    assert upper.report.find("moved_weights").vertices.tolist() == [0]


def test_a_source_with_no_weight_warns():
    once = osteo.move_weights(MESH, WEIGHTS, BONES, source=2)
    [warning] = osteo.move_weights(MESH, once, BONES, source=2).report.warnings
    assert warning.kind == "nothing_moved"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"locked": [2]}, "locked joint: joint_2"),
        ({"locked": ["joint_1"]}, "locked joint: joint_1"),
        ({"target": 2}, "other than the target"),
        ({"target": "joint"}, "target: there is no joint named"),
        ({"fraction": 2}, "fraction"),
    ],
)
def test_what_cannot_be_done_is_refused(options, cause):
    with pytest.raises(osteo.InputError, match=cause):
        osteo.move_weights(MESH, WEIGHTS, BONES, source=2, **options)
