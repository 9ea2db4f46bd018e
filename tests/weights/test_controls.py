"""Controls, roots and end markers take no weight, unless there is reason to think they should."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from osteo._anatomy.idle import idle_joints
from osteo._weights.auto import auto_weights_work
from osteo._weights.controls import arrays_without
from osteo._weights.existing import Existing, Role
from osteo._weights.report import summarize
from support import bodies, shapes

FLESH = bodies.flesh()
MESH = osteo.Mesh(*FLESH)
JOINTS = bodies.with_controls()
RIG = bodies.skeleton(JOINTS)
CONTROLS = [j for j, (_, _, role) in enumerate(JOINTS.values()) if role in ("ROOT", "CONTROL")]
IK_FOOT = RIG.index("ik_foot_l")
SOLE = np.flatnonzero((FLESH[0][:, 1] < 0.05) & (FLESH[0][:, 0] > 0))


def left_out(joints, *, off=()):
    skeleton = bodies.skeleton(joints, deform=[name not in off for name in joints])
    finding = shapes.bind(FLESH, skeleton).report.find("control_joints")
    return {skeleton.names[joint] for joint in finding.joints} if finding else set()


@pytest.mark.parametrize("named", [True, False])
def test_controls_get_no_weight_and_are_reported_once(named):
    skeleton = bodies.skeleton(JOINTS, named=named)
    weights = shapes.bind(FLESH, skeleton)
    by_hand = skeleton.with_deform(~np.isin(range(len(JOINTS)), CONTROLS))
    assert_array_equal(weights.to_dense(), shapes.bind(FLESH, by_hand).to_dense())
    assert weights.report.find("control_joints").joints.tolist() == CONTROLS
    assert not any(set(CONTROLS) & set(finding.joints) for finding in weights.report.warnings)
    assert [f.kind for f in summarize([weights, weights], skeleton)].count("control_joints") == 1


def test_they_can_all_be_included():
    weights = shapes.bind(FLESH, RIG, include_controls=True, refine=False)
    assert weights.to_dense()[:, CONTROLS].max() > 0.1
    assert not weights.report.find("control_joints")


@pytest.mark.parametrize("option", ["refine", "include_controls"])
def test_the_options_are_true_or_false(option):
    with pytest.raises(osteo.InputError, match=option):
        osteo.auto_weights(MESH, RIG, **{option: "no"})
    with pytest.raises(osteo.InputError, match=option):
        osteo.HeatPainter(MESH, shapes.bind(FLESH, RIG), RIG, **{option: "no"})


def test_a_mark_keeps_a_control_but_a_bar_does_not():
    marks = osteo.Marks(MESH, RIG)
    marks.assign(SOLE, IK_FOOT)
    marks.bar([0], "ik_hand_l")
    weights = shapes.bind(FLESH, RIG, marks=marks)
    assert_allclose(weights.to_dense()[SOLE, IK_FOOT], 1)
    assert set(weights.report.find("control_joints").joints) == set(CONTROLS) - {IK_FOOT}
    fixed = osteo.Marks(MESH, RIG)
    fixed.fix(SOLE, weights)
    assert_allclose(shapes.bind(FLESH, RIG, marks=fixed).to_dense()[SOLE, IK_FOOT], 1)


def test_the_painter_leaves_controls_out_until_one_is_marked():
    painter = osteo.HeatPainter(MESH, shapes.bind(FLESH, RIG), RIG)
    painter.marks.assign(SOLE, "calf_l")
    painter.update()
    painter.marks.erase(SOLE)
    painter.update()
    assert not painter.weights.to_dense()[:, CONTROLS].any()
    painter.marks.assign(SOLE, IK_FOOT)
    painter.update()
    assert_allclose(painter.weights.to_dense()[SOLE, IK_FOOT], 1)


def test_a_partial_bind_clears_stale_weights_on_the_chosen_vertices_alone():
    count, chosen = len(FLESH[0]), FLESH[0][:, 0] > 0
    stale = np.full((count, 1), IK_FOOT, np.int32), np.ones((count, 1), np.float32)
    existing = Existing(*stale, np.full(len(RIG), Role.FREE, np.uint8), chosen)
    dense = auto_weights_work([MESH], RIG, 4, existing=[existing]).run()[0].to_dense()
    assert_array_equal(dense[:, IK_FOOT], ~chosen)
    assert_allclose(dense.sum(axis=1), 1, atol=1e-6)


def test_controls_are_weighted_if_all_else_is_locked():
    count = len(FLESH[0])
    roles = np.where(np.arange(len(RIG)) == IK_FOOT, Role.FREE, Role.LOCKED).astype(np.uint8)
    empty = np.zeros((count, 0), np.int32), np.zeros((count, 0), np.float32)
    [weights] = auto_weights_work(
        [MESH], RIG, 4, existing=[Existing(*empty, roles, np.ones(count, bool))]
    ).run()
    assert_allclose(weights.to_dense()[:, IK_FOOT], 1)


def test_an_end_marker_gets_no_weight_and_still_aims_its_parent():
    top = (0, 1.8, 0.01)
    joints = bodies.person() | {
        "HeadTop_End": ("head", top, "END"),
        "eye_l": ("head", (0.03, 1.65, 0.09), "EYE"),
    }
    assert left_out(joints) == {"HeadTop_End"}
    skeleton = bodies.skeleton(joints)
    tails = arrays_without(skeleton, idle_joints(skeleton, [MESH]))[2]
    assert_array_equal(tails[skeleton.index("head")], top)


def test_chosen_flags_are_trusted_unless_a_control_is_a_copy_or_far_outside():
    joints = JOINTS | {
        "head_end": ("head", (0, 1.65, 0.01), "END"),
        "spine_ctrl": ("spine_01", (0, 1.2, 0.02), "CONTROL"),
        "knee_pole": ("root", (0.1, 0.5, 0.8), "CONTROL"),
    }
    copies = {"ik_foot_l", "ik_foot_r", "ik_hand_l", "ik_hand_r"}
    off = ("root", "ik_foot_root", "ik_hand_root")
    assert left_out(joints, off=off) == {*copies, "knee_pole"}
    assert left_out(joints) == {*copies, *off, "knee_pole", "spine_ctrl", "head_end"}


def test_hooves_on_ik_bones_are_kept():
    joints = {name: joint for name, joint in JOINTS.items() if joint[2] not in ("FOOT", "TOE")}
    assert {"ik_hand_l", "ik_foot_l"} & left_out(joints) == {"ik_hand_l"}


def test_a_rig_of_nothing_but_controls_is_weighted():
    bones = shapes.two_bones()
    for names in (["root", "tip_end"], ["a_ik", "b_pole"]):
        weights = shapes.bind(shapes.tube(), osteo.Skeleton(bones.heads, [-1, 0], names=names))
        assert weights.to_dense().max(axis=0).min() > 0.9


def test_next_to_none_of_the_artists_weight_is_on_joints_left_out(corpus):
    paths = sorted((corpus / "characters").glob("*.glb"))
    assert paths
    for path in paths:
        for character in osteo.io.load(path).characters:
            idle = idle_joints(character.skeleton, character.meshes)
            lost = sum(float(part.values[idle[part.joints]].sum()) for part in character.weights)
            assert lost < 0.01 * sum(map(len, character.weights)), path.name
