"""A mark carries to the shells that lie on the marked surface, or hang from it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from support import shapes
from support.attached_shells import BONES, parts

PARTS = parts()
SHAPE = shapes.joined(*(mesh for mesh, _ in PARTS.values()))
MESH, POINTS = osteo.Mesh(*SHAPE), SHAPE[0]
ROWS = dict(zip(PARTS, shapes.rows_of(*(mesh for mesh, _ in PARTS.values())), strict=True))
HIPS, CHEST, NECK, HEAD, EYE = np.eye(5)
ON_HEAD = np.concatenate([ROWS[name] for name in ("glasses", "tooth", "hair")])


def on(name, low, high):
    return ROWS[name][(POINTS[ROWS[name], 1] > low) & (POINTS[ROWS[name], 1] < high)]


SKULL, WAIST = on("body", 1.1, 2), on("body", 0.2, 0.3)


def new_marks():
    marks = osteo.Marks(MESH, BONES)
    for name, (_, kind) in PARTS.items():
        marks.set_kind(ROWS[name], kind)
    return marks


PLAIN = osteo.auto_weights(MESH, BONES, marks=new_marks())


def new_painter(weights=PLAIN):
    return osteo.HeatPainter(MESH, weights, BONES, marks=new_marks())


def by_rebinding(mark):
    marks = new_marks()
    mark(marks)
    return shapes.bind(SHAPE, BONES, marks=marks).to_dense()


def by_painting(mark, weights=PLAIN, locked=()):
    painter = new_painter(weights)
    mark(painter.marks)
    changed, dense = painter.update(locked=locked), painter.weights.to_dense()
    shapes.assert_valid(painter.weights, BONES)
    assert set(np.flatnonzero((dense != weights.to_dense()).any(axis=1))) <= set(changed)
    return dense


def assert_all(rows, wanted, atol=1e-6):
    assert_allclose(rows, np.broadcast_to(wanted, rows.shape), atol=atol)


@pytest.mark.parametrize("solve", [by_rebinding, by_painting])
class TestCarrying:
    def test_glasses_teeth_and_hair_go_with_the_head_but_an_eye_keeps_its_bone(self, solve):
        dense = solve(lambda marks: marks.assign(SKULL, "chest"))
        assert_all(dense[ON_HEAD], CHEST)
        assert_all(dense[ROWS["eye"]], EYE)
        assert_array_equal(dense[ROWS["shirt"]], PLAIN.to_dense()[ROWS["shirt"]])

    def test_a_bar_carries(self, solve):
        def mark(marks):
            marks.bar(SKULL, "head")
            marks.bar(SKULL, "eye")

        assert_all(solve(mark)[ON_HEAD], NECK)

    def test_a_bar_on_a_joint_that_is_not_there_changes_nothing(self, solve):
        dense = solve(lambda marks: marks.bar(on("body", 0, 0.7), "head"))
        assert_allclose(dense, PLAIN.to_dense(), atol=1e-6)

    def test_a_garment_changes_as_the_skin_under_it_does_and_nowhere_else(self, solve):
        dense, shirt = solve(lambda marks: marks.assign(WAIST, "neck")), ROWS["shirt"]
        line = ROWS["body"][:-2:32]
        under = np.interp(POINTS[shirt, 1], POINTS[line, 1], dense[line, 2])
        assert_allclose(dense[shirt, 2], under, atol=0.05)
        assert_all(dense[ROWS["button"]], NECK)
        far = np.r_[on("shirt", 0.55, 1), ON_HEAD]
        assert_array_equal(dense[far], PLAIN.to_dense()[far])

    def test_a_mark_on_a_garment_reaches_its_button_and_not_the_skin(self, solve):
        dense = solve(lambda marks: marks.assign(on("shirt", 0.2, 0.3), "neck"))
        assert_all(dense[ROWS["button"]], NECK)
        assert_array_equal(dense[ROWS["body"]], PLAIN.to_dense()[ROWS["body"]])

    def test_a_dab_at_one_end_does_not_move_a_rigid_shell(self, solve):
        temple = SKULL[np.linalg.norm(POINTS[SKULL] - (-0.1, 1.2, 0), axis=1) < 0.015]
        dense = solve(lambda marks: marks.assign(temple, "chest"))
        assert_all(dense[temple], CHEST)
        assert_array_equal(dense[ROWS["glasses"]], PLAIN.to_dense()[ROWS["glasses"]])

    def test_the_marks_of_an_attached_shell_win(self, solve):
        def mark(marks):
            marks.assign(SKULL, "chest")
            marks.assign(ROWS["glasses"][:1], "hips")
            marks.assign(ROWS["hair"][-2:], "neck")
            marks.bar(ROWS["tooth"][:1], "chest")

        dense = solve(mark)
        assert_all(dense[ROWS["glasses"]], HIPS)
        assert_all(dense[ROWS["hair"][-2:]], NECK)
        assert_all(dense[ROWS["hair"][:2]], CHEST, atol=0.02)
        assert_all(dense[ROWS["tooth"]], NECK)


@pytest.mark.parametrize(("mark", "joint"), [("assign", "head"), ("bar", "hips")])
def test_wrong_weights_are_put_right_though_the_skin_does_not_change(mark, joint):
    wrong = PLAIN.to_dense()
    wrong[SKULL], wrong[ON_HEAD] = HEAD, HIPS
    weights = osteo.Weights.from_dense(wrong)
    dense = by_painting(lambda marks: getattr(marks, mark)(SKULL, joint), weights)
    assert_all(dense[np.r_[SKULL, ON_HEAD]], HEAD)


def test_a_locked_joint_keeps_its_weight_on_an_attached_shell():
    dense = by_painting(lambda marks: marks.assign(SKULL, "chest"), locked=["head"])
    assert PLAIN.to_dense()[ON_HEAD, 3].max() > 0.9
    assert_array_equal(dense[:, 3], PLAIN.to_dense()[:, 3])


def test_fixed_weights_on_an_attached_shell_stay():
    held = np.r_[ROWS["hair"][-4:], ROWS["glasses"][:2]]

    def mark(marks):
        marks.fix(held, PLAIN)
        marks.assign(SKULL, "chest")

    dense = by_rebinding(mark)
    assert_allclose(dense[held], PLAIN.to_dense()[held], atol=1e-6)
    assert_all(dense[ROWS["tooth"]], CHEST)


def test_units_placement_and_threads_change_nothing(threads):
    def solve(move):
        mesh = osteo.Mesh(move(POINTS), SHAPE[1])
        bones = osteo.Skeleton(move(BONES.heads), BONES.parents, tails=move(BONES.tails))
        marks = osteo.Marks(mesh, bones)
        for name, (_, kind) in PARTS.items():
            marks.set_kind(ROWS[name], kind)
        marks.assign(np.r_[SKULL, WAIST], 2)
        return osteo.auto_weights(mesh, bones, marks=marks, refine=False).to_dense()

    threads(1)
    alone = solve(np.asarray)
    threads(4)
    assert_array_equal(solve(np.asarray), alone)
    assert_allclose(solve(lambda points: 100 * points[:, [1, 2, 0]] + 7), alone, atol=0.01)


def test_many_dabs_give_what_a_rebind_gives():
    painter = new_painter()
    for dab in np.array_split(np.r_[SKULL, WAIST], 40):
        painter.marks.assign(dab, "neck")
        painter.update()
    rebound = osteo.auto_weights(MESH, BONES, marks=painter.marks)
    assert_allclose(painter.weights.to_dense(), rebound.to_dense(), atol=0.05)


def test_erasing_undoes_what_was_carried_and_leaves_the_other_marks():
    painter = new_painter()
    painter.marks.assign(np.r_[SKULL, WAIST], "neck")
    painter.marks.assign(np.r_[ROWS["glasses"][:1], on("shirt", 0.38, 0.4)], "head")
    painter.update()
    for erased in (ROWS["glasses"], WAIST, ROWS["shirt"], SKULL):
        painter.marks.erase(erased)
        painter.update()
        rebound = osteo.auto_weights(MESH, BONES, marks=painter.marks)
        assert_allclose(painter.weights.to_dense(), rebound.to_dense(), atol=0.05)
    assert_allclose(painter.weights.to_dense(), PLAIN.to_dense(), atol=0.01)


def test_one_part_of_a_robot_does_not_take_the_next_along():
    limbs = [shapes.moved(shapes.tube(0.1, 0.96), (0, y + 0.02, 0)) for y in (0, 1)]
    robot, (upper, lower) = shapes.joined(*limbs), shapes.rows_of(*limbs)
    marks = osteo.Marks(osteo.Mesh(*robot), shapes.two_bones())
    marks.set_kind([upper[0], lower[0]], "rigid")
    marks.assign(upper, "A")
    assert_all(shapes.bind(robot, marks=marks).to_dense()[lower], [0, 1])


def test_a_real_head_takes_its_teeth_along(corpus):
    import osteo.io

    [hero] = osteo.io.load(corpus / "characters" / "makehuman_clothed.glb").characters
    names = [name.lower() for name in hero.mesh_names]
    index = next(i for i, name in enumerate(names) if "body" in name)
    head, start = hero.skeleton.index("head"), sum(len(m.vertices) for m in hero.meshes[:index])
    marks = osteo.Marks(hero.meshes, hero.skeleton)
    marks.assign(start + np.flatnonzero(hero.weights[index].to_dense()[:, head] > 0.9), "head")
    weights = osteo.auto_weights(hero.meshes, hero.skeleton, marks=marks)
    teeth = [own for own, name in zip(weights, names, strict=True) if "teeth" in name]
    assert min(own.to_dense()[:, head].min() for own in teeth) > 0.99
