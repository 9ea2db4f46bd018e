"""Heat-diffusion painting."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from support import shapes

TUBE, BONES = shapes.tube(rings=81, sides=24), shapes.two_bones()
MESH, Y = osteo.Mesh(*TUBE), TUBE[0][:, 1]
PLAIN = osteo.auto_weights(MESH, BONES)
ENDS = np.outer([0, 1, 1.6, 2], [0, 1, 0])
THREE = osteo.Skeleton(ENDS[:3], [-1, 0, 1], tails=ENDS[1:], names=["A", "B", "C"])


def ring(y):
    return np.flatnonzero(np.isclose(Y, y))


def by_rebinding(mark, bones=BONES):
    marks = osteo.Marks(MESH, bones)
    mark(marks)
    return shapes.bind(TUBE, bones, marks=marks)


def by_painting(mark, bones=BONES):
    plain = osteo.auto_weights(MESH, bones)
    painter = osteo.HeatPainter(MESH, plain, bones)
    mark(painter.marks)
    changed = painter.update()
    shapes.assert_valid(painter.weights, bones)
    differs = (painter.weights.to_dense() != plain.to_dense()).any(axis=1)
    assert set(np.flatnonzero(differs)) <= set(changed)
    assert len(changed) < len(Y) / 2
    return painter.weights


@pytest.mark.parametrize("solve", [by_rebinding, by_painting])
class TestMarks:
    def test_assigned_vertices_are_wholly_the_joints_and_the_rest_blends(self, solve):
        weights = solve(lambda marks: marks.assign(ring(1.05), "A"))
        share = weights.to_dense()[:, 0]
        assert_array_equal(share[ring(1.05)], 1)
        all_a = osteo.Weights.from_dense(np.tile([1, 0], (len(Y), 1)))
        pinned = solve(lambda marks: marks.fix(ring(1.05), all_a))  # It gives no heat.
        assert share[ring(1.1)].min() > pinned.to_dense()[ring(1.1), 0].max()
        assert shapes.largest_step(TUBE, weights) < shapes.largest_step(TUBE, pinned)
        assert_array_equal(share[Y > 1.6], 0)

    def test_barred_vertices_get_none_even_deep_in_its_ground(self, solve):
        weights = solve(lambda marks: marks.bar(np.r_[ring(1), ring(0.9)[:1]], "A"))
        assert not weights.to_dense()[np.r_[ring(1), ring(0.9)[:1]], 0].any()
        assert_array_equal(weights.to_dense()[Y < 0.3, 0], 1)

    @pytest.mark.parametrize("mark", ["assign", "bar"])
    def test_a_bar_on_another_joint_does_not_stop_a_mark_spreading(self, solve, mark):
        def dab(marks):
            getattr(marks, mark)(ring(0.4)[:3], "B" if mark == "assign" else "A")

        def bar_and_dab(marks):
            marks.bar(Y < 0.6, "C")
            dab(marks)

        alone = solve(dab, THREE).to_dense()
        assert alone[ring(0.45)[1], 1] > 0.3
        assert_allclose(solve(bar_and_dab, THREE).to_dense(), alone, atol=1e-3)

    def test_an_assignment_does_not_spread_into_a_bar_on_its_joint(self, solve):
        def mark(marks):
            marks.bar(ring(0.45), "B")
            marks.assign(ring(0.4), "B")

        share = solve(mark).to_dense()[:, 1]
        assert_array_equal([share[ring(0.4)], 1 - share[ring(0.45)]], 1)
        alone = solve(lambda marks: marks.assign(ring(0.4), "B")).to_dense()[:, 1]
        assert_allclose(share[Y < 0.4], alone[Y < 0.4], atol=1e-3)
        assert share[ring(0.5)].max() < 0.02

    def test_a_fixed_ring_fades_as_the_heat_equation_says(self, solve):
        """On a tube of radius r, a change dies away as exp(-2 y / r)."""
        halves = osteo.Weights.from_dense(np.ones((len(Y), 2)))
        share = solve(lambda marks: marks.fix(ring(0.4), halves)).to_dense()[:, 1]
        assert_allclose(share[Y < 0.7], 0.5 * np.exp(-20 * np.abs(Y[Y < 0.7] - 0.4)), atol=0.015)


def test_a_rebind_gives_what_the_brush_showed():
    painter = osteo.HeatPainter(MESH, PLAIN, BONES)
    for vertex in ring(1.2)[:8]:
        painter.marks.assign([vertex], "A")
        painter.update()
    painter.marks.bar(ring(0.9)[12:16], "A")
    painter.update()
    rebound = osteo.auto_weights(MESH, BONES, marks=painter.marks)
    assert_allclose(painter.weights.to_dense(), rebound.to_dense(), atol=0.05)


def test_erasing_goes_back_to_the_automatic_weights():
    painter = osteo.HeatPainter(MESH, PLAIN, BONES)
    painter.marks.assign(ring(1.2), "A")
    painter.update()
    painter.marks.erase(Y > 1)
    painter.update()
    assert_allclose(painter.weights.to_dense(), PLAIN.to_dense(), atol=0.01)
    assert not len(painter.update())
    assert "on 0 of" in repr(painter.marks)


def test_hand_work_away_from_a_stroke_stays():
    by_hand = osteo.Weights.from_dense(np.random.default_rng(0).random((len(Y), 2)))
    painter = osteo.HeatPainter(MESH, by_hand, BONES)
    painter.marks.assign(ring(1.8), "A")
    painter.update()
    assert_array_equal(painter.weights.to_dense()[Y < 1.3], by_hand.to_dense()[Y < 1.3])


def test_a_new_mark_replaces_what_it_contradicts():
    def mark(marks):
        marks.bar(ring(1), "A")
        marks.assign(ring(1), "A")
        marks.assign(ring(0.5), "A")
        marks.bar(ring(0.5), "A")

    share = by_rebinding(mark).to_dense()[:, 0]
    assert_array_equal([share[ring(1)], 1 - share[ring(0.5)]], 1)


def test_marks_that_do_not_fit_are_refused():
    marks = osteo.Marks(MESH, BONES.with_deform([True, False]))
    with pytest.raises(osteo.InputError, match="'B' does not deform"):
        marks.assign([0], "B")
    with pytest.raises(osteo.InputError, match="vertices"):
        marks.bar([len(Y)], "A")
    with pytest.raises(osteo.InputError, match="hangs"):
        marks.set_kind([0], "hair")
    with pytest.raises(osteo.InputError, match="the marks are for 1946 vertices"):
        shapes.bind(shapes.tube(), marks=marks)


def test_marks_can_be_read_back():
    marks = osteo.Marks(MESH, BONES)
    marks.assign([3, 4, 5], "B")
    marks.bar([5, 6], "B")
    marks.fix([3], PLAIN)
    marks.set_kind([0], "rigid")
    found = marks.assigned_to("B"), marks.barred_from(1), marks.barred_from("A"), marks.fixed()
    assert [vertices.tolist() for vertices in found] == [[4], [5, 6], [], [3]]
    assert (len(marks.of_kind("rigid")), len(marks.of_kind("automatic"))) == (len(Y), 0)
