import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import osteo

RNG = np.random.default_rng(0)
PARENTS = [4, 0, -1, 1, 2, 2, -1]  # Some children precede their parents, and two joints are roots.
SKELETON = osteo.Skeleton(
    RNG.normal(size=(7, 3)),
    PARENTS,
    orientations=RNG.normal(size=(7, 4)),
    scales=RNG.uniform(0.5, 2, (7, 3)),
)
POSE = osteo.Pose(
    RNG.normal(size=(2, 3, 7, 4)), RNG.normal(size=(2, 3, 7, 3)), RNG.uniform(0.5, 2, (2, 3, 7, 3))
)


def compose(translation, quaternion, scale):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat(np.roll(quaternion, -1)).as_matrix() * scale
    matrix[:3, 3] = translation
    return matrix


REST = np.array(list(map(compose, SKELETON.heads, SKELETON.orientations, SKELETON.scales)))
PLACEMENT = compose([5, 6, 7], [1, 2, 3, 4], 0.01)


def posed(pose, joint):
    own = REST[joint] @ compose(pose.translations[joint], pose.rotations[joint], pose.scales[joint])
    parent = PARENTS[joint]
    return own if parent < 0 else posed(pose, parent) @ np.linalg.inv(REST[parent]) @ own


def test_every_space_matches_a_plain_recursion():
    model = np.array([posed(POSE[1][2], joint) for joint in range(7)])
    above = np.array([np.eye(4) if parent < 0 else model[parent] for parent in PARENTS])
    world = SKELETON.joint_matrices(POSE, space="world", model_to_world=PLACEMENT)
    assert_allclose(SKELETON.joint_matrices(POSE)[1, 2], model, atol=1e-10)
    assert_allclose(above @ SKELETON.joint_matrices(POSE, space="local")[1, 2], model, atol=1e-10)
    assert_allclose(world[1, 2], PLACEMENT @ model, atol=1e-10)
    assert_allclose(SKELETON.skinning_matrices(POSE)[1, 2] @ REST, model, atol=1e-10)


def test_the_default_pose_is_rest():
    assert_allclose(SKELETON.joint_matrices(), REST, atol=1e-12)
    assert_allclose(SKELETON.skinning_matrices(), np.tile(np.eye(4), (7, 1, 1)), atol=1e-12)


@pytest.mark.parametrize("space", ["local", "model", "world"])
def test_a_pose_comes_back_from_its_matrices(space):
    options = {"space": space, "model_to_world": PLACEMENT if space == "world" else None}
    pose = SKELETON.pose_from_matrices(SKELETON.joint_matrices(POSE, **options), **options)
    assert_allclose(pose.translations, POSE.translations, atol=1e-8)
    assert_allclose(pose.scales, POSE.scales, atol=1e-8)
    to_matrix = osteo.rotations.to_matrix
    assert_allclose(to_matrix(pose.rotations), to_matrix(POSE.rotations), atol=1e-8)


@pytest.mark.parametrize("scale", [(-1, 1, 1), (0, 0, 0), (1, 0, 2)])
def test_mirrored_and_flattened_poses_give_the_same_matrices_back(scale):
    matrices = SKELETON.joint_matrices(SKELETON.pose({4: [1, 2, 3, 4]}, scales={4: scale}))
    again = SKELETON.joint_matrices(SKELETON.pose_from_matrices(matrices))
    assert_allclose(again, matrices, atol=1e-9)


def test_given_tails_aim_the_y_axis_and_guessed_tails_do_not():
    heads = [[0, 0, 0], [1, 0, 0], [1, 0, 2]]
    aimed = osteo.Skeleton(heads, [-1, 0, 1], tails=[[1, 0, 0], [1, 0, 2], [1, -3, 2]])
    assert_allclose(
        aimed.joint_matrices()[:, :3, 1], [[1, 0, 0], [0, 0, 1], [0, -1, 0]], atol=1e-12
    )
    assert_array_equal(osteo.Skeleton(heads, [-1, 0, 1]).orientations, [[1, 0, 0, 0]] * 3)


def test_a_guessed_tail_is_the_straightest_deforming_child():
    joints = {
        "hips": (None, [0, 0, 0]),
        "chest": ("hips", [0, 1, 0]),
        "arm": ("chest", [1, 1.2, 0]),
        "neck": ("chest", [0.2, 2, 0]),
        "control": ("chest", [0, 3, 0]),
        "twist": ("arm", [1, 1.2, 0]),
    }
    parents, heads = zip(*joints.values(), strict=True)
    skeleton = osteo.Skeleton(heads, parents, names=list(joints), deform=[1, 1, 1, 1, 0, 1])
    assert_array_equal(skeleton.tails[skeleton.index("chest")], [0.2, 2, 0])
    assert_allclose(skeleton.tails[[2, 5]], [[1.7, 1.34, 0]] * 2)
    assert_array_equal(skeleton.with_deform([1] * 6).tails[1], [0, 3, 0])


def test_a_very_long_chain_needs_no_stack():
    count = 200_000
    skeleton = osteo.Skeleton(np.zeros((count, 3)), np.arange(count) - 1)
    pose = skeleton.pose(translations={0: [1, 2, 3]})
    assert_array_equal(skeleton.joint_matrices(pose)[-1, :3, 3], [1, 2, 3])


def test_a_batch_of_poses_can_be_counted_picked_from_and_changed():
    pose = POSE[:, 1]
    pose.translations += 1
    pose.scales = (1, 2, 3)
    assert len(pose) == len(list(pose)) == 2
    assert_allclose(pose.translations, POSE.translations[:, 1] + 1)
    assert_array_equal(pose.scales[1, 6], [1, 2, 3])
