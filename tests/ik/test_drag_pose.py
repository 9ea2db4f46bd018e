"""What an animator expects of a dragged body, measured on the joints."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from osteo import rotations
from osteo._host.drag_pose import Drag, DragSolver
from support.animals import fold
from support.walkers import biped, degrees_between

BODY, UP = biped(spines=3, roll=0.7, floor_root=True), np.array([0.0, 1, 0])
FEET, FLOOR = ["foot.L", "foot.R"], np.array([-0.6, -1.2, 0.45])


def solver(joint, start=None, **options):
    start = BODY.pose() if start is None else start
    point = BODY.skinning_matrices(start)[BODY.index(joint), :3] @ [
        *BODY.tails[BODY.index(joint)],
        1,
    ]
    return DragSolver(
        BODY, start, Drag(**{"joint": joint, "point": point, "up": UP, "pinned": FEET} | options)
    )


def dragged(joint, offset, turn=(0, 0, 0), **options):
    pose = solver(joint, **options).pose(np.array(offset, float), np.array(turn, float))
    return BODY.skinning_matrices(pose)


def at(skinning, name, points=BODY.heads):
    return skinning[..., BODY.index(name), :3, :] @ [*points[BODY.index(name)], 1]


def tilt(skinning, name):
    return degrees_between(skinning[BODY.index(name), :3, 1], UP)


def centre_of_mass(skinning):
    """Has other fractions than the solver: those of de Leva (1996), on the joints."""
    masses = {"hips": 0.11, "spine1": 0.16, "spine3": 0.16, "head": 0.07}
    for side in (".L", ".R"):
        limbs = {
            "upperarm": 0.014,
            "forearm": 0.022,
            "hand": 0.014,
            "thigh": 0.08,
            "shin": 0.085,
            "foot": 0.035,
        }
        masses |= {name + side: mass for name, mass in limbs.items()}
    return sum(mass * at(skinning, name) for name, mass in masses.items())


def test_a_limb_moves_before_the_trunk_and_its_elbow_hangs():
    skinning = dragged("hand.L", (-0.7, -0.1, 0.3))
    assert_allclose(
        at(skinning, "hand.L", BODY.tails) - BODY.tails[BODY.index("hand.L")],
        (-0.7, -0.1, 0.3),
        atol=1e-5,
    )
    assert np.linalg.norm(at(skinning, "head") - BODY.heads[BODY.index("head")]) < 0.03
    assert at(skinning, "forearm.L")[1] < at(skinning, "upperarm.L")[1] - 0.15


def test_a_reach_to_the_floor():
    skinning = dragged("hand.L", FLOOR)
    assert_allclose(
        at(skinning, "hand.L", BODY.tails), BODY.tails[BODY.index("hand.L")] + FLOOR, atol=1e-5
    )
    assert_allclose(skinning[[BODY.index(foot) for foot in FEET]], [np.eye(4)] * 2, atol=1e-5)
    assert -0.04 < centre_of_mass(skinning)[2] < 0.22
    assert tilt(skinning, "head") < 0.5 * tilt(skinning, "spine3")
    assert at(skinning, "hand.R")[1] < at(skinning, "upperarm.R")[1] - 0.3
    for side in (".L", ".R"):
        assert fold(BODY, skinning, [name + side for name in ("thigh", "shin", "foot")]) < -30
    chain = [BODY.index(name) for name in ("hips", "spine0", "spine1", "spine2", "spine3")]
    bends = degrees_between(skinning[chain[:-1], :3, 1], skinning[chain[1:], :3, 1])
    assert bends.min() > 0.6 * bends.max() > 2


def test_the_weight_goes_over_the_standing_foot_unless_balance_is_off():
    kicks = [dragged("foot.R", (0, 0.7, 0.6), balance=balance) for balance in (True, False)]
    assert [centre_of_mass(kick)[0] > 0.06 for kick in kicks] == [True, False]
    assert tilt(kicks[0], "head") < 5


def test_a_goal_far_out_of_reach_topples_nobody():
    skinning = dragged("hand.L", (0, 0, 50))
    assert_allclose(skinning[[BODY.index(foot) for foot in FEET]], [np.eye(4)] * 2, atol=1e-5)
    assert centre_of_mass(skinning)[2] < 0.26
    assert at(skinning, "hand.L")[2] > 0.8


@pytest.mark.parametrize(
    ("joint", "offset"), [("hand.L", FLOOR), ("hips", (0, -0.45, -0.2)), ("foot.R", (0, 0.7, 0.6))]
)
def test_the_pose_follows_the_mouse_without_a_jump(joint, offset):
    drag, fractions = solver(joint), np.linspace(0, 1, 61)
    heads = np.array(
        [BODY.joint_matrices(drag.pose(f * np.array(offset)))[:, :3, 3] for f in fractions]
    )
    assert_allclose(heads[0], BODY.heads, atol=1e-12)
    assert np.linalg.norm(np.diff(heads, axis=0), axis=-1).max() < 0.09


def test_a_posed_arm_that_nobody_pulls_stays_as_posed():
    start = solver("hand.R").pose(np.array([0.5, 0.6, 0.1]))
    before, after = BODY.skinning_matrices(start), dragged("hand.L", (-0.5, -0.9, 0.5), start=start)
    arms = [at(own, "hand.R") - at(own, "upperarm.R") for own in (before, after)]
    assert abs(np.subtract(*degrees_between(np.array(arms), UP))) < 12 < tilt(after, "spine3")


def test_a_mirrored_drag_is_symmetric():
    skinning = dragged("hand.L", (-0.5, -0.3, 0.5), turn=(0.3, 0.2, 0.1), mirror=True)
    for name in ("hand", "forearm", "shin"):
        for points in (BODY.heads, BODY.tails):
            assert_allclose(
                at(skinning, name + ".L", points) * (-1, 1, 1),
                at(skinning, name + ".R", points),
                atol=2e-3,
            )


@pytest.mark.parametrize("joint", ["hand.L", "foot.R"])
def test_a_hand_or_a_foot_turns_about_its_head(joint):
    offset, turn = (-0.1, 0.2, 0.15), (0.4, 0.2, 0)
    held, turned = (dragged(joint, offset, own, keep_rotation=True) for own in ((0, 0, 0), turn))
    assert_allclose(held[BODY.index(joint), :3], np.column_stack([np.eye(3), offset]), atol=1e-5)
    assert_allclose(at(turned, joint), at(held, joint), atol=1e-5)
    assert_allclose(
        turned[BODY.index(joint), :3, :3],
        rotations.to_matrix(rotations.from_vector(turn)),
        atol=1e-5,
    )


@pytest.mark.parametrize("back", [0, 0.25])
def test_a_squat_leans_forwards_and_standing_up_again_is_upright(back):
    squat = solver("hips").pose(np.array([0, -0.4, -back]))
    skinning = BODY.skinning_matrices(squat)
    assert (at(skinning, "head") - at(skinning, "hips"))[2] > 0.15
    assert at(skinning, "shin.L")[0] > 0.1
    standing = dragged("hips", (0, 0.4, back), start=squat)
    assert max(tilt(standing, name) for name in ("hips", "spine3", "head", "shin.L")) < 8
