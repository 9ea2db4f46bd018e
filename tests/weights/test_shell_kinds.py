"""Eyes, teeth, hair and clothes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from support import shapes

EYES = np.array([[-0.35, 0.3, 0.887], [0.35, 0.3, 0.887]])


def head():
    """It faces +Z. The skin with its dents; then eyes, upper teeth, lower teeth and hair cards."""
    points, faces = shapes.ball(rings=48, sides=64)
    dents = sum(0.15 * np.exp(-((points - eye) ** 2).sum(axis=1) / 0.02) for eye in EYES)
    dents += 0.45 * np.exp(-(((points - (0, -0.35, 0.94)) / (0.45, 0.2, 0.6)) ** 4).sum(axis=1))
    skin = points * (1 - dents[:, None]), faces
    eyes = [shapes.ball(0.1, 0.9 * eye) for eye in EYES]
    upper, lower = (
        [shapes.cube(0.08, (x, y, 0.7)) for x in (-0.15, -0.05, 0.05, 0.15)] for y in (-0.17, -0.37)
    )
    cards = []
    for turn in np.linspace(0, 2 * np.pi, 20, endpoint=False):
        corners, quad = shapes.grid(2, 2, 0.2)
        angle, tilt = turn + corners[:, 0], 0.4 + corners[:, 1]
        around = [np.sin(tilt) * np.cos(angle), np.cos(tilt), np.sin(tilt) * np.sin(angle)]
        cards.append((1.02 * np.column_stack(around), quad))
    skeleton = osteo.Skeleton(
        [(0, -0.2, -0.1), (0, -0.35, -0.1)],
        [-1, 0],
        tails=[(0, 0.8, 0), (0, -0.65, 0.6)],
        names=["head", "jaw"],
    )
    return [skin, *eyes, *upper, *lower, *cards], skeleton


def test_lower_teeth_go_with_the_jaw_and_the_rest_stays_in_the_head():
    parts, skeleton = head()
    mesh, rows = shapes.joined(*parts), shapes.rows_of(*parts)
    weights = shapes.bind(mesh, skeleton)
    opened = skeleton.pose({"jaw": osteo.rotations.from_euler([np.radians(25), 0, 0])})
    matrices = skeleton.skinning_matrices(opened)
    posed = osteo.skin(mesh[0], weights, matrices)
    for index, own in enumerate(rows[1:], start=1):
        matrix = matrices[1] if 7 <= index < 11 else np.eye(4)
        assert_allclose(posed[own], mesh[0][own] @ matrix[:3, :3].T + matrix[:3, 3], atol=1e-5)
    assert set(np.concatenate(rows[1:11])) <= set(weights.report.find("rigid_shells").vertices)


def test_one_mark_moves_a_whole_tooth_and_nothing_else():
    parts, skeleton = head()
    mesh, tooth = shapes.joined(*parts), shapes.rows_of(*parts)[3]
    marks = osteo.Marks(osteo.Mesh(*mesh), skeleton)
    marks.assign(tooth[:1], "jaw")
    wanted = shapes.bind(mesh, skeleton).to_dense()
    wanted[tooth] = 0, 1
    assert_allclose(shapes.bind(mesh, skeleton, marks=marks).to_dense(), wanted, atol=1e-5)


def figure_with_long_hair():
    torso, skull = shapes.tube(0.16, 0.6), shapes.ball(0.11, (0, 0.76, 0))
    points, faces = shapes.tube(0.05, 0.5)
    arm = points + (0.23, 0.08, 0), faces
    share, across = shapes.grid(12, 2)[0].T[:2] / [[11], [1]]
    out = np.minimum(share / 0.3, 1)
    path = [
        0.07 + 0.145 * out + 0.03 * across,
        0.83 - 0.6 * share,
        np.full(24, -0.07) + 0.02 * (1 - out),
    ]
    skeleton = osteo.Skeleton(
        [(0, 0, 0), (0, 0.65, 0), (0.23, 0.58, 0)],
        [-1, 0, 0],
        tails=[(0, 0.65, 0), (0, 0.87, 0), (0.23, 0.08, 0)],
        names=["spine", "head", "arm"],
    )
    return [torso, skull, arm, (np.column_stack(path), shapes.grid(12, 2)[1])], skeleton


def test_long_hair_hangs_from_the_head_past_the_arm():
    parts, skeleton = figure_with_long_hair()
    mesh, hair = shapes.joined(*parts), shapes.rows_of(*parts)[3]
    weights = shapes.bind(mesh, skeleton)
    assert not weights.to_dense()[hair, 2].any()
    raised = skeleton.pose({"arm": osteo.rotations.from_euler([0, 0, np.pi / 2])})
    posed = osteo.skin(mesh[0], weights, skeleton.skinning_matrices(raised))
    assert_allclose(posed[hair], mesh[0][hair], atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "finding", "on_the_arm"),
    [
        ("skin", None, True),
        ("follows", "following_shells", True),
        ("hangs", "hanging_shells", False),
        ("rigid", "rigid_shells", None),
    ],
)
def test_a_kind_can_be_chosen_and_is_reported(kind, finding, on_the_arm):
    parts, skeleton = figure_with_long_hair()
    mesh, hair = shapes.joined(*parts), shapes.rows_of(*parts)[3]
    marks = osteo.Marks(osteo.Mesh(*mesh), skeleton)
    marks.set_kind(hair[-1:], kind)
    weights = shapes.bind(mesh, skeleton, marks=marks)
    listing = [
        f.kind for f in weights.report if f.kind.endswith("_shells") and hair[0] in f.vertices
    ]
    assert listing == ([finding] if finding else [])
    dense = weights.to_dense()[hair]
    if kind == "rigid":
        assert_array_equal(dense[:, dense[0].argmax()], 1)
    else:
        assert (dense[-1, 2] > 0.5) == on_the_arm


def test_a_sleeve_bends_with_the_arm_under_it():
    arm = shapes.tube()
    sleeve = shapes.moved(shapes.tube(0.11, 1, rings=11, closed=False), (0, 0.5, 0))
    weights = shapes.bind(shapes.joined(arm, sleeve))
    dense = weights.to_dense()
    assert_allclose(dense[len(arm[0]) :], dense[5 * 16 : 16 * 16], atol=0.02)
    assert len(weights.report.find("following_shells").vertices) == len(sleeve[0])


def test_an_eyeball_turns_with_its_joint_though_its_lid_has_the_same_centre():
    parts, _ = head()
    centre = 0.9 * EYES[0]
    heads = [(0, -0.2, 0), centre, centre]
    skeleton = osteo.Skeleton(
        heads, [-1, 0, 0], tails=[(0, 0.8, 0), EYES[0], EYES[0] + (0, 0.1, 0)]
    )
    dense = shapes.bind(shapes.joined(*parts), skeleton).to_dense()
    assert_array_equal(dense[shapes.rows_of(*parts)[1], 1], 1)
