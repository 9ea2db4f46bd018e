"""A symmetric character with one more joint, which has no mirror image."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from support import shapes

RINGS, SIDES = 41, 16
POINTS, FACES = shapes.tube(rings=RINGS, sides=SIDES, closed=False)
ARMS = POINTS[:, [1, 0, 2]] - (1, 0, 0), FACES[:, ::-1]  # Along X, from -1 to 1.
MESH, X = osteo.Mesh(*ARMS), ARMS[0][:, 0]
IMAGE = np.arange(len(X)).reshape(RINGS, SIDES)[::-1].ravel()


def skeleton(head, tail, parent):
    """A middle joint, three pairs of joints outward from it, and the extra joint last."""
    starts = np.array([0, 0.1, -0.1, 0.4, -0.4, 0.7, -0.7])
    heads, tails = np.outer(starts, [1, 0, 0]), np.outer(starts + 0.3 * np.sign(starts), [1, 0, 0])
    tails[0, 1] = 0.05
    parents = [-1, 0, 0, 1, 2, 3, 4, parent]
    return osteo.Skeleton([*heads, head], parents, tails=[*tails, tail])


PAD = skeleton((0.45, 0.06, 0), (0.65, 0.06, 0), 3)
BAG = skeleton((0, 0, 0.02), (0.35, 0, 0.08), 0)


@pytest.mark.parametrize("bones", [PAD, BAG], ids=["beside the plane", "from the plane"])
def test_it_weights_its_own_side_alone(bones):
    dense = shapes.bind(ARMS, bones).to_dense()
    assert dense[X > 0, -1].max() > 0.3
    assert_array_equal(dense[X < -0.3, -1], 0)
    far = X > 0.95
    assert_allclose(dense[far][:, [5, 6]], dense[IMAGE[far]][:, [6, 5]], atol=0.01)


def test_the_check_allows_for_it_and_still_finds_other_asymmetry():
    dense = np.eye(8)[np.where(X > 0, 1, 2)]
    dense[np.isclose(X, 0)] = np.eye(8)[0]
    dense[X > 0.5] = 0.4 * np.eye(8)[1] + 0.6 * np.eye(8)[7]

    def finding():
        report = osteo.check_weights(MESH, osteo.Weights.from_dense(dense), PAD)
        return report.find("asymmetric_weights")

    assert not finding()
    dense[X < -0.8] = np.eye(8)[6]
    assert_array_equal(np.sort(finding().vertices), np.flatnonzero(np.abs(X) > 0.8))


def test_limiting_does_not_halve_it():
    row = np.array([0.05, 0.15, 0, 0.3, 0, 0, 0, 0.5])
    dense = np.where(X[:, None] > 0, row, [0.1, 0, 0.3, 0, 0.6, 0, 0, 0])
    limited = osteo.limit_weights(MESH, osteo.Weights.from_dense(dense), PAD, max_influences=3)
    assert_allclose(limited.to_dense()[X > 0.5, -1], 0.5, atol=0.03)
