import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import osteo


def test_rows_are_merged_sorted_and_normalised():
    weights = osteo.Weights([[3, 1, 3], [2, 4, 1], [1, 1, 1]], [[1, 1, 2], [0, 2, 2], [0, 0, 0]])
    assert_array_equal(weights.joints, [[3, 1, 0], [1, 4, 0], [0, 0, 0]])
    assert_array_equal(weights.values, [[0.75, 0.25, 0], [0.5, 0.5, 0], [0, 0, 0]])
    assert weights.joint_count == 5
    assert_array_equal(weights.report.find("unweighted_vertices").vertices, [2])


@given(arrays(float, (5, 40), elements=st.just(0) | st.floats(1e-3, 10)))
def test_dense_weights_survive_a_round_trip(dense):
    weights = osteo.Weights.from_dense(dense)
    wanted = dense / np.maximum(dense.sum(axis=1, keepdims=True), 1e-30)
    assert_allclose(weights.to_dense(), wanted, atol=1e-6)
    assert weights.joints.shape[1] == max(np.count_nonzero(dense, axis=1).max(), 1)
    assert (np.diff(weights.values) <= 0).all()


def test_a_limit_keeps_the_heaviest():
    weights = osteo.Weights.from_dense([[0.1, 0.6, 0.1, 0.2]], max_influences=2)
    assert_allclose(weights.to_dense(), [[0, 0.75, 0, 0.25]])
