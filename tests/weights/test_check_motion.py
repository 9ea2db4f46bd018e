"""The faults that `check_weights` finds by moving the character."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import osteo
import osteo.io
from osteo._weights.range_of_motion import RangeOfMotion
from support import shapes
from support.mannequins import BUST, EYES, bending, bust, cuff, on, ramp, skin, tube_between
from support.walkers import biped

KINDS = ("opening_gaps", "poke_through", "sheared_parts", "dragged_parts")
BONES = shapes.two_bones()
TURN = Rotation.from_rotvec([0.4, -1.3, 2.1])


def found(mesh, weights, skeleton):
    report = osteo.check_weights(mesh, weights, skeleton, max_influences=None)
    return {finding.kind: finding for finding in report if finding.kind in KINDS}


def blamed(finding, skeleton):
    assert finding.severity == "warning"
    assert skeleton.names[finding.joints[0]] in finding.message
    return [skeleton.names[joint] for joint in finding.joints]


def rows(parts):
    return shapes.rows_of(*(mesh for mesh, _ in parts))


def placed(skeleton, place, names=True):
    heads, tails = place(skeleton.heads), place(skeleton.tails)
    return osteo.Skeleton(
        heads, skeleton.parents, tails=tails, names=skeleton.names if names else None
    )


def posed_heads(skeleton, name):
    [pose] = [pose for pose in RangeOfMotion(skeleton).poses if pose.name == name]
    return (
        np.einsum("jab,jb->ja", pose.matrices[:, :3, :3], skeleton.heads) + pose.matrices[:, :3, 3]
    )


@pytest.mark.parametrize("droop", [0, 0.8, 1.5])
@pytest.mark.parametrize("names", [True, False])
def test_a_body_takes_the_same_poses_from_any_rest_pose_and_axes(droop, names):
    plain = biped(droop=droop, roll=1.0)
    turned = placed(plain, lambda points: 100 * TURN.apply(points.copy()), names)
    overhead, squat = (
        dict(zip(plain.names, TURN.inv().apply(posed_heads(turned, name)) / 100, strict=True))
        for name in ("arms overhead", "squat")
    )
    for side, x in (("L", 1), ("R", -1)):
        arm = overhead[f"hand.{side}"] - overhead[f"upperarm.{side}"]
        assert_allclose(arm / 0.54, [0.37 * x, 0.92, 0.14], atol=0.01)
        assert squat[f"shin.{side}"][2] > 0.4
        assert squat[f"foot.{side}"][2] < 0.3
        assert_allclose(squat[f"toe.{side}"] - squat[f"foot.{side}"], [0, -0.06, 0.12], atol=1e-6)


def test_a_foot_that_hangs_from_the_root_goes_with_its_leg():
    plain = biped(floor_root=True)
    parents = [
        0 if name.startswith("foot") else p
        for name, p in zip(plain.names, plain.parents, strict=True)
    ]
    loose = osteo.Skeleton(plain.heads, parents, names=plain.names)
    assert_allclose(posed_heads(loose, "squat"), posed_heads(plain, "squat"), atol=1e-9)


def test_a_sound_head_passes_though_its_eyes_turn_and_its_jaw_opens():
    assert {"eyes aside", "jaw open"} < {pose.name for pose in RangeOfMotion(BUST).poses}
    assert not found(*skin(bust(), BUST))


def test_teeth_come_through_a_face(kernels):
    parts = bust("loose teeth")
    finding = found(*skin(parts, BUST))["poke_through"]
    assert blamed(finding, BUST) == ["head"]
    assert np.isin(finding.vertices, rows(parts)[2]).all()
    # The head is a ball, so the height above it has a closed form.
    heights = [
        np.linalg.norm(teeth - (pose.matrices[2] @ [0, 1.65, 0, 1])[:3], axis=1).max() - 0.1
        for pose in RangeOfMotion(BUST).poses
        for teeth in [parts[2][0][0] @ pose.matrices[1, :3, :3].T + pose.matrices[1, :3, 3]]
    ]
    assert finding.value == pytest.approx(max(heights), abs=1e-3)


def test_a_skull_that_lags_behind_the_head_shears():
    parts = bust("soft skull")
    finding = found(*skin(parts, BUST))["sheared_parts"]
    assert blamed(finding, BUST) == ["head"]
    assert np.isin(finding.vertices, rows(parts)[0]).all()


def test_an_eye_drags_the_forehead_and_the_hair():
    parts = bust("eye.L")
    mesh, weights, _ = skin(parts, BUST)
    finding = found(mesh, weights, BUST)["dragged_parts"]
    assert blamed(finding, BUST) == ["eye.L"]
    head, _, _, hair, *_ = rows(parts)
    assert set(hair) < set(finding.vertices) < {*head, *hair}
    from_axis = np.linalg.norm((mesh.vertices - EYES["eye.L"])[:, ::2], axis=1)
    chords = 2 * np.sin(np.radians(15)) * from_axis * weights.to_dense()[:, 4]
    assert finding.value == pytest.approx(chords.max(), rel=1e-5)


def test_a_jaw_drags_the_crown():
    assert blamed(found(*skin(bust("jaw"), BUST))["dragged_parts"], BUST) == ["jaw"]


def test_a_rim_leaves_its_cuff():
    assert not found(*skin(cuff(False), BONES))
    mesh, weights, _ = skin(cuff(True), BONES)
    finding = found(mesh, weights, BONES)["opening_gaps"]
    assert blamed(finding, BONES) == ["B"]
    assert_allclose(mesh.vertices[finding.vertices, 1], 1.49, atol=0.011)


@pytest.mark.parametrize("left_behind", [False, True])
def test_a_rim_leaves_a_cuff_on_its_own_shell(left_behind):
    (arm, arm_weights), (hand, hand_weights) = cuff(left_behind)
    vertices, faces = shapes.joined(arm, hand)
    thread = [[0, 1, len(vertices) - 1]]  # It joins the two far ends.
    mesh = osteo.Mesh(vertices, np.vstack([faces, thread]))
    weights = osteo.Weights.from_dense(np.vstack([arm_weights, hand_weights]))
    assert ("opening_gaps" in found(mesh, weights, BONES)) == left_behind


@pytest.mark.parametrize("rings", [41, 900])
def test_a_body_comes_through_clothes_that_lag(rings):
    body, clothes = shapes.tube(rings=rings), tube_between(0.11, 0.1, 1.9, rings)
    assert not found(*skin([bending(body), bending(clothes)], BONES))
    lagging = on(BONES, clothes, "A", B=0.85 * ramp(clothes[0][:, 1], 0.7, 1.3))
    mesh, weights, _ = skin([bending(body), lagging], BONES)
    finding = found(mesh, weights, BONES)["poke_through"]
    assert finding.vertices.max() < len(body[0])
    assert mesh.vertices[finding.vertices, 1].min() > 1


def test_the_parts_of_a_robot_may_part():
    parts = [on(BONES, mesh, name) for (mesh, _), name in zip(cuff(False), "AB", strict=True)]
    assert not found(*skin(parts, BONES))


def test_fingers_that_lie_close_may_part():
    heads = [(0, -0.5, 0), (-0.101, 0, 0), (-0.101, 1, 0), (0.101, 0, 0), (0.101, 0.4, 0)]
    skeleton = osteo.Skeleton(heads, [-1, 0, 1, 0, 3], names=list("pabcd"))
    left, right = (shapes.moved(shapes.tube(), (x, 0, 0)) for x in (-0.101, 0.101))
    y = left[0][:, 1]
    parts = [
        on(skeleton, left, "a", b=ramp(y, 0.8, 1.2)),
        on(skeleton, right, "c", d=ramp(y, 0.2, 0.6)),
    ]
    assert not found(*skin(parts, skeleton))


@pytest.mark.parametrize("bent", [False, True])
def test_a_staff_in_a_hand_must_stay_straight(bent):
    body = biped()
    staff = shapes.moved(
        shapes.tube(0.015, 1.2), body.heads[body.index("hand.L")] + (0.08, -0.6, 0)
    )
    share = bent * 0.8 * ramp(staff[0][:, 1], 1.4, 1.9)
    parts = [
        on(body, shapes.ball(0.3, (0, 1, 0)), "hips"),
        on(body, staff, "hand.L", **{"forearm.L": share}),
    ]
    findings = found(*skin(parts, body))
    assert list(findings) == ["sheared_parts"] * bent
    assert all(blamed(finding, body) == ["hand.L"] for finding in findings.values())


@pytest.mark.parametrize("fault", ["soft skull", "eye.L"])
def test_findings_do_not_depend_on_units_placement_or_threads(fault, threads):
    def place(points):
        return 250 * TURN.apply(points.copy()) + 900

    mesh, weights, _ = skin(bust(fault), BUST)
    threads(1)
    plain = found(mesh, weights, BUST)
    threads(3)
    moved = found(osteo.Mesh(place(mesh.vertices), mesh.triangles), weights, placed(BUST, place))
    assert plain
    assert list(moved) == list(plain)
    for kind, finding in plain.items():
        assert_array_equal(moved[kind].vertices, finding.vertices)
        assert moved[kind].value == pytest.approx(250 * finding.value)


@pytest.mark.parametrize(
    "name", ["characters/makehuman_clothed", "characters/blender_sintel", "faces/makehuman_face"]
)
def test_artists_weights_pass(corpus, name):
    for one in osteo.io.load(corpus / f"{name}.glb").characters:
        assert not found(one.meshes, one.weights, one.skeleton)
