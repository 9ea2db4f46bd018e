"""Shapes that follow joints' rotations."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import osteo
from support import shapes

MESH, BONES = osteo.Mesh(*shapes.tube()), shapes.two_bones()
BASE = MESH.vertices
BALL = [(90, 0, 0), (-60, 0, 0), (0, 0, 80), (60, 0, 60), (0, 70, 0), (150, 10, 0)]


def turn(degrees):
    """Returns the `wxyz` quaternions of rotation vectors in degrees."""
    return np.roll(Rotation.from_rotvec(degrees, degrees=True).as_quat(), 1, axis=-1)


def following(*poses):
    rules = {f"s{i}": ("B", turn(pose)) for i, pose in enumerate(poses)}
    return osteo.BlendShapes(BASE, dict.fromkeys(rules, BASE), pose_correctives=rules)


def amounts(made, quaternions):
    rotations = np.stack(np.broadcast_arrays(turn((0, 30, 0)), quaternions), axis=-2)
    return made.amounts({}, pose=osteo.Pose(rotations), skeleton=BONES)


def test_one_pose_eases_in_holds_beyond_and_ignores_other_directions():
    made, angles = following((90, 0, 0)), np.arange(-170, 171, 5)
    t = np.clip(angles / 90, 0, 1)
    assert_allclose(
        amounts(made, turn(np.outer(angles, (1, 0, 0))))[:, 0], 3 * t**2 - 2 * t**3, atol=1e-12
    )
    assert_allclose(amounts(made, turn([(0, 120, 0), (0, 0, -90)])), 0, atol=1e-12)
    assert amounts(made, osteo.rotations.multiply(turn((90, 0, 0)), turn((0, 45, 0)))) > 0.98
    assert not made.amounts({}).any()


def test_a_hinge_blends_only_the_two_poses_beside_it_and_never_turns_back():
    stops, angles = [40, 90, 130], np.arange(0.0, 170)
    found = amounts(following(*np.outer(stops, (1, 0, 0))), turn(np.outer(angles, (1, 0, 0))))
    for column, low, stop, high in zip(found.T, [0, 40, 90], stops, [90, 130, 999], strict=True):
        assert_allclose(column[(angles <= low) | (angles >= high)], 0, atol=1e-12)
        assert (np.diff(column[: stop + 1]) > -1e-12).all()
        assert (np.diff(column[stop:]) < 1e-12).all()
    assert_allclose(found[40:].sum(axis=1), 1)
    assert np.abs(np.diff(found, 2, axis=0)).max() < 0.01


def test_a_ball_joint_is_exact_at_its_poses_and_continuous_and_bounded_everywhere():
    made = following(*BALL)
    assert_allclose(amounts(made, turn([(0, 0, 0), *BALL])), np.eye(7)[:, 1:], atol=1e-12)
    anywhere = turn(Rotation.random(5000, random_state=0).as_rotvec(degrees=True))
    found = amounts(made, anywhere)
    assert found.min() >= 0
    assert found.sum(axis=1).max() <= 1 + 1e-12
    assert_allclose(amounts(made, -3 * anywhere), found, atol=1e-12)
    nudged = osteo.rotations.multiply(anywhere, turn((0.3, 0.2, 0.1)))
    assert np.abs(amounts(made, nudged) - found).max() < 0.06


def test_every_sculpt_comes_out_exactly_whatever_is_on_at_its_pose():
    weights, rng = osteo.auto_weights(MESH, BONES), np.random.default_rng(0)
    made, sculpts = osteo.BlendShapes(BASE, {}), {}
    for name, joint, turns in [
        ("shoulder", "A", {"A": (0, 0, 50)}),
        ("bent", "B", {"B": (90, 0, 0)}),
        ("half", 1, {"A": (0, 0, 30), "B": (45, 0, 0)}),
        ("far", "B", {"B": (130, 0, 20)}),
        ("bent", None, {"B": (80, 0, 0)}),
        ("far", "B", {"B": (130, 0, 20)}),
    ]:
        pose = BONES.pose({key: turn(degrees) for key, degrees in turns.items()})
        matrices = BONES.skinning_matrices(pose)
        sculpt = osteo.skin(BASE, weights, matrices) + rng.normal(0, 0.01, BASE.shape)
        positions = osteo.unskin(sculpt, weights, matrices)
        made = made.with_shape(name, positions, joint=joint, pose=pose, skeleton=BONES)
        sculpts[name] = pose, matrices, sculpt
        for pose, matrices, sculpt in sculpts.values():
            shown = made.evaluate({}, weights, matrices, pose=pose, skeleton=BONES)
            assert_allclose(shown, sculpt, atol=1e-6)


def test_a_second_sculpt_at_nearly_the_same_pose_adds_to_the_first():
    pose = BONES.pose({"B": turn((19.2, 0, 0))})
    made = following((20, 0, 0)).with_shape("more", 3 * BASE, joint="B", pose=pose, skeleton=BONES)
    assert_allclose(made.evaluate({}, pose=pose, skeleton=BONES), 3 * BASE, atol=1e-6)
    assert_allclose(amounts(made, turn((20, 0, 0))), 1)


def test_copies_keep_the_rule():
    made, bent = following((45, 0, 0), (90, 0, 0)), turn((90, 0, 0))
    for copy in (
        pickle.loads(pickle.dumps(made)),
        osteo.transfer_shapes(MESH, made, MESH),
        made.split("s1", falloff=0.1),
        made.with_shape("s1", BASE + 1),
    ):
        assert copy.pose_correctives == made.pose_correctives
        assert_allclose(amounts(copy, bent), np.equal(copy.names, "s1"), atol=1e-12)
    assert_allclose(amounts(made.without("s1"), bent), [1])


def test_frames_of_values_and_of_poses_go_together():
    poses = osteo.Pose(np.stack([turn([(0, 0, 0)] * 2), turn([(0, 0, 0), (90, 0, 0)])], axis=1))
    found = following((90, 0, 0)).amounts({"s0": [0.25, 0.5]}, pose=poses, skeleton=BONES)
    assert_allclose(found, [[0.25], [1.5]])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda s: following((0.5, 0, 0)), "at rest"),
        (lambda s: following((180, 0, 0)), "half turn"),
        (lambda s: s.amounts({}, pose=BONES.pose()), "both pose and skeleton"),
        (lambda s: s.amounts({}, pose=BONES.pose(), skeleton=shapes.chain(2)), "named 'B'"),
        (lambda s: s.amounts({}, pose=BONES.pose(), skeleton=shapes.chain(3)), "for 2 joints"),
        (lambda s: amounts(s, np.full(4, np.nan)), "finite"),
        (lambda s: amounts(s, np.zeros(4)), "zero"),
        (lambda s: s.with_shape("a", BASE, joint="B"), "needs the pose"),
        (lambda s: s.with_shape("a", BASE, corrective=["s0"]), "follow no other"),
    ],
)
def test_bad_rules_and_poses_are_refused(call, words):
    with pytest.raises(osteo.InputError, match=words):
        call(following((90, 0, 0)))
