"""Cloth with a flipped copy of its faces, on vertices of their own."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from support import shapes

BODY, BONES = osteo.Mesh(*shapes.tube(rings=41)), shapes.two_bones()
SLEEVE = shapes.moved(shapes.tube(0.12, 1, rings=15, closed=False), (0, 0.5, 0))


def quads(triangles):
    """The quads that `shapes.loft` cut in two."""
    return triangles.reshape(-1, 6)[:, [0, 1, 2, 5]]


def two_sided(vertices, faces):
    return np.vstack([vertices, vertices]), np.vstack([faces, faces[:, ::-1] + len(vertices)])


def automatic(cloth, refine=True):
    return osteo.auto_weights([BODY, osteo.Mesh(*cloth)], BONES, refine=refine)[1]


def transferred(cloth):
    return osteo.transfer_weights(BODY, osteo.auto_weights(BODY, BONES), osteo.Mesh(*cloth))


@pytest.mark.parametrize("solve", [automatic, transferred])
@pytest.mark.parametrize(
    "cloth",
    [SLEEVE, (SLEEVE[0], quads(SLEEVE[1])), shapes.ball(0.25, (0, 1, 0))],
    ids=["triangles", "quads", "closed"],
)
def test_both_sides_get_the_weights_of_one(solve, cloth):
    weights = solve(two_sided(*cloth))
    front, back = np.split(weights.to_dense(), 2)
    assert_array_equal(front, back)
    if solve is automatic:  # The copy adds to the area, which the model reads as the size.
        solve = partial(automatic, refine=False)
    front, _ = np.split(solve(two_sided(*cloth)).to_dense(), 2)
    assert_allclose(front, solve(cloth).to_dense(), atol=0.03)
    assert not weights.report.find("non_manifold_edges")


@pytest.mark.parametrize("solve", [automatic, transferred])
@pytest.mark.parametrize("gap", [2e-5, 1e-3])
def test_sides_that_are_a_hair_apart_stay_together(solve, gap):
    shrink = 1 - gap / 0.12
    cloth = shapes.joined(SLEEVE, (SLEEVE[0] * (shrink, 1, shrink), SLEEVE[1][:, ::-1]))
    bent = BONES.skinning_matrices(BONES.pose({"B": osteo.rotations.from_euler([0.8, 0, 0])}))
    front, back = np.split(osteo.skin(cloth[0], solve(cloth), bent), 2)
    assert np.linalg.norm(front - back, axis=1).max() < gap + 1e-3


@pytest.mark.parametrize("copy_first", [False, True])
def test_a_part_of_a_shell_may_be_two_sided(copy_first):
    rows = np.arange(4 * 16, 10 * 16)
    lining = SLEEVE[0][rows], SLEEVE[1][np.isin(SLEEVE[1], rows).all(axis=1), ::-1] - rows[0]
    parts = (lining, SLEEVE) if copy_first else (SLEEVE, lining)
    dense = automatic(shapes.joined(*parts)).to_dense()
    back, front = sorted((dense[own] for own in shapes.rows_of(*parts)), key=len)
    assert_array_equal(back, front[rows])


def test_a_stack_of_boxes_that_share_every_corner_is_not_fused():
    boxes = shapes.joined(*(shapes.cube(1, (0, y + 0.5, 0)) for y in range(3)))
    weights = shapes.bind(boxes, shapes.chain(3, length=3))
    assert len(set(weights.report.shells)) == 3
    assert not weights.report.find("welded_vertices")
