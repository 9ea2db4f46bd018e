"""Retargeting onto the skeletons that people have, and onto joints beyond the body."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import osteo
from support.animals import horse
from support.conventions import CONVENTIONS, rig
from support.walkers import acted, biped, degrees_between, heads, walk, with_joints

WALK, _ = walk()
BONES = {
    ("shoulder", "elbow"): ("upperarm", "forearm"),
    ("elbow", "wrist"): ("forearm", "hand"),
    ("hip", "knee"): ("thigh", "shin"),
    ("knee", "ankle"): ("shin", "foot"),
}


def direction(clip, start, end):
    points = heads(clip)
    return points[:, clip.skeleton.index(end)] - points[:, clip.skeleton.index(start)]


def turn_of(clip, joint):
    """Returns a joint's turn in model space on the last frame."""
    matrices = clip.skeleton.skinning_matrices(clip.sample(clip.times[-1]))
    return Rotation.from_matrix(matrices[clip.skeleton.index(joint), :3, :3])


def kinds(clip):
    return {finding.kind for finding in clip.report.warnings}


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_a_walk_goes_onto_a_convention_and_comes_back(convention):
    skeleton, at = rig(convention)
    there = osteo.retarget(WALK, skeleton, lock_feet=False)
    back = osteo.retarget(there, WALK.skeleton, lock_feet=False)
    assert not kinds(there) - {"foot_slide"}
    for places, names in BONES.items():
        for side in (".L", ".R"):
            wanted = direction(WALK, *(name + side for name in names))
            got = direction(there, *(at[place + side][0] for place in places))
            assert degrees_between(wanted, got).max() < 0.1
            got = direction(back, *(name + side for name in names))
            assert degrees_between(wanted, got).max() < 0.1


def test_twist_joints_in_line_are_not_taken_for_an_arm():
    """With no second legs, the shape alone would take the collar, the arm and its twist joint."""
    skeleton, at = rig("MikuMikuDance")
    kept = [j for j, name in enumerate(skeleton.names) if not name.endswith(("D", "EX", "\uff2b"))]
    parents = [skeleton.names[p] if p >= 0 else None for p in skeleton.parents[kept]]
    plain = osteo.Skeleton(skeleton.heads[kept], parents, names=[skeleton.names[j] for j in kept])
    match = osteo.match_joints(WALK.skeleton, plain)
    for part, place in (("upper_arm", "shoulder"), ("lower_arm", "elbow"), ("hand", "wrist")):
        assert match[part + ".L"][1] == at[place + ".L"][0]


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_joints_that_lie_together_stay_together(convention):
    """These are twist joints, an engine's IK joints, and the second legs of MikuMikuDance."""
    skeleton, at = rig(convention)
    points = heads(osteo.retarget(WALK, skeleton))
    for place in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle", "ball"):
        own = points[:, [skeleton.index(name) for name in at[place + ".L"]]]
        assert np.ptp(own, axis=1).max() < 1e-5, place
    between = points[:, [skeleton.index(at[p + ".L"][0]) for p in ("elbow", "wrist")]].mean(axis=1)
    assert_allclose(points[:, skeleton.index(at["forearm.L"][0])], between, atol=1e-5)


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_a_twist_joint_halfway_down_the_forearm_takes_half_the_hand_s_roll(convention):
    skeleton, at = rig(convention)
    result = osteo.retarget(acted(biped(), hand_L=(80, 0, 0)), skeleton)
    elbow, twist, hand = (turn_of(result, at[p + ".L"][0]) for p in ("elbow", "forearm", "wrist"))
    rolls = np.degrees([(own * elbow.inv()).as_rotvec() for own in (twist, hand)])
    assert_allclose(rolls, [(40, 0, 0), (80, 0, 0)], atol=0.5)


def test_an_upper_arm_s_twist_joint_holds_back_its_roll():
    skeleton, _ = rig("Unreal")
    still, rolled = (
        osteo.retarget(acted(biped(), upperarm_L=(angle, 0, 0)), skeleton) for angle in (0, 60)
    )
    for joint, share in (("upperarm_twist_01_l", 0.5), ("lowerarm_l", 1)):
        roll = (turn_of(rolled, joint) * turn_of(still, joint).inv()).as_rotvec(degrees=True)
        assert_allclose(roll, (60 * share, 0, 0), atol=0.5)


def test_a_root_s_travel_arrives_on_the_root():
    source = acted(biped(floor_root=True), {"root": (1, 0, 2)}, root=(0, 90, 0))
    target = biped(0.2, 0.25, floor_root=True)
    result = osteo.retarget(source, target, lock_feet=False)
    root, hips = heads(result)[-1, :2]
    assert_allclose(root, (0.5, 0, 1), atol=1e-5)
    assert_allclose(hips - root, target.heads[1], atol=1e-5)
    assert_allclose(turn_of(result, "root").as_rotvec(degrees=True), (0, 90, 0), atol=1e-3)


def test_a_root_s_travel_goes_to_the_hips_of_a_target_with_no_root():
    source = acted(biped(floor_root=True), {"root": (1, 0, 2)})
    target = biped(0.2, 0.25)
    result = osteo.retarget(source, target, lock_feet=False)
    assert_allclose(heads(result)[-1, 0] - target.heads[0], (0.5, 0, 1), atol=1e-5)


def test_a_tail_a_jaw_and_a_prop_carry_over():
    back = (0, 0, -0.2)
    shared = {"jaw": ("head", (0, 0, 0.05)), "sword": ("hand.R", (-0.05, 0, 0))}
    source = with_joints(biped(), tail1=("hips", back), tail2=("tail1", back), **shared)
    tail = {"Tail_A": ("hips", back), "Tail_B": ("Tail_A", back), "Tail_C": ("Tail_B", back)}
    target = with_joints(biped(0.3, 0.3, spines=3), **tail, **shared)
    clip = acted(source, tail1=(0, 20, 0), tail2=(0, 20, 0), jaw=(25, 0, 0), sword=(0, 0, 30))
    result = osteo.retarget(clip, target)
    for theirs, own in (("tail2", "Tail_C"), ("jaw", "jaw"), ("sword", "sword")):
        assert (turn_of(clip, theirs) * turn_of(result, own).inv()).magnitude() < 0.01
    assert result.report.find("left_still") is None


def test_a_joint_that_nothing_follows_is_reported():
    source = with_joints(biped(), tail=("hips", (0, 0, -0.2)), tail2=("tail", (0, 0, -0.2)))
    finding = osteo.retarget(acted(source, tail=(0, 30, 0)), biped(0.3, 0.3)).report.find(
        "left_still"
    )
    assert "moves tail," in finding.message


def pony():
    """Returns a smaller horse with shorter legs, in centimetres, under other names."""
    big = horse()
    places = big.heads * (60, 50, 70)
    names = [name.replace("thigh", "upleg").replace("shin", "calf") for name in big.names]
    return osteo.Skeleton(places, big.parents, names=[f"pony_{name}" for name in names])


def test_a_quadruped_s_legs_follow_another_s():
    turns = {
        "upper_arm_L": (-30, 0, 0),
        "hand_L": (60, 0, 0),
        "thigh_R": (25, 0, 0),
        "shin_R": (20, 0, 0),
    }
    clip = acted(horse(), **turns)
    result = osteo.retarget(clip, pony(), lock_feet=False)
    for theirs, own in (
        (("upper_arm.L", "forearm.L"), ("pony_upper_arm.L", "pony_forearm.L")),
        (("hand.L", "finger.L"), ("pony_hand.L", "pony_finger.L")),
        (("thigh.R", "shin.R"), ("pony_upleg.R", "pony_calf.R")),
        (("shin.R", "foot.R"), ("pony_calf.R", "pony_foot.R")),
    ):
        assert degrees_between(direction(clip, *theirs), direction(result, *own)).max() < 0.1


def test_a_quadruped_that_leans_keeps_four_feet_planted():
    skeleton, times = horse(), np.arange(60) / 30
    hooves = [f"{name}.{side}" for name in ("finger", "toe") for side in "LR"]
    sways = np.outer(np.sin(np.pi * times / 2) ** 2, (0, -0.1, 0.12))
    poses = osteo.Clip(skeleton).sample(times)
    poses.translations[:, 0] = sways @ osteo.rotations.to_matrix(skeleton.orientations[0])
    for hoof, top in zip(hooves, ("upper_arm.L", "upper_arm.R", "thigh.L", "thigh.R"), strict=True):
        solver = osteo.ik.Solver(skeleton, hoof, root=top)
        poses = solver.solve(
            np.tile(skeleton.heads[skeleton.index(hoof)], (60, 1, 1)), start=poses
        ).pose
    clip, target = osteo.Clip.from_poses(skeleton, times, poses), pony()
    joints = [target.index("pony_" + name) for name in hooves]
    loose, held = (
        np.ptp(heads(osteo.retarget(clip, target, lock_feet=lock))[:, joints], axis=0).max()
        for lock in (False, True)
    )
    assert held < 0.1 * loose


def test_two_legs_and_four_are_not_matched():
    with pytest.raises(osteo.InputError, match="four legs"):
        osteo.retarget(WALK, horse())


def test_a_snake_takes_the_motion_of_a_snake_of_its_build():
    def snake(step):
        return osteo.Skeleton(
            np.outer(range(6), (0, 0, step)), range(-1, 5), names=[f"s{i}" for i in range(6)]
        )

    clip = acted(snake(1), {"s0": (0, 0, 2)}, s1=(0, 30, 0), s3=(0, -50, 0))
    assert osteo.match_joints(clip.skeleton, snake(3)) == {}
    assert_allclose(heads(osteo.retarget(clip, snake(3))), 3 * heads(clip), atol=1e-5)


def test_a_match_by_shape_alone_says_that_it_is_a_guess():
    named = biped(0.4, 0.5)
    assert "guessed_match" not in kinds(osteo.retarget(WALK, named))
    nameless = osteo.Skeleton(named.heads[:-1], named.parents[:-1])
    assert "guessed_match" in kinds(osteo.retarget(WALK, nameless))
    match = osteo.match_joints(WALK.skeleton, nameless)
    del match["head"]  # A match that the user has edited is theirs.
    assert "guessed_match" not in kinds(osteo.retarget(WALK, nameless, match=match))


def test_a_control_of_a_forefoot_goes_with_the_foreleg():
    target = with_joints(horse(), **{"ik_foot_front.L": ("hips", (0.18, -1.25, 1.1))})
    clip = acted(pony(), pony_upper_arm_L=(-40, 0, 0))
    points = heads(osteo.retarget(clip, target, lock_feet=False))
    gaps = np.linalg.norm(points[:, -1] - points[:, target.index("finger.L")], axis=1)
    assert np.ptp(gaps) < 1e-5 < 0.3 < np.ptp(points[:, -1, 2])


def reshaped(skeleton, scale):
    return osteo.Skeleton(skeleton.heads * scale, skeleton.parents, names=skeleton.names)


def test_between_rigs_of_one_build_controls_and_twist_joints_follow_their_own_body():
    source, _ = rig("Unreal")
    target = reshaped(source, (1.3, 0.8, 1))
    roll = 80 * (source.heads[source.index("hand_l")] - source.heads[source.index("lowerarm_l")])
    result = osteo.retarget(acted(source, upperarm_l=(0, -60, 0), hand_l=roll / 0.26), target)
    assert np.abs(direction(result, "hand_l", "ik_hand_l")).max() < 1e-5
    twist = turn_of(result, "lowerarm_twist_01_l") * turn_of(result, "lowerarm_l").inv()
    assert np.degrees(twist.magnitude()) == pytest.approx(40, abs=1)


@pytest.mark.parametrize("spines", [1, 4])
def test_a_spine_with_other_joints_but_the_same_names_bends_as_far(spines):
    clip = acted(biped(spines=3), **{f"spine{index}": (12, 0, 0) for index in range(4)})
    target = biped(spines=spines)
    renamed = osteo.Skeleton(target.heads, target.parents, names=[f"a_{n}" for n in target.names])
    assert_allclose(*(heads(osteo.retarget(clip, own)) for own in (target, renamed)), atol=1e-5)


def test_a_twist_joint_does_not_flip_when_the_hand_rolls_past_a_half_turn():
    result = osteo.retarget(acted(biped(), seconds=4, hand_L=(400, 0, 0)), rig("Unreal")[0])
    turns = result.rotations[result.skeleton.index("lowerarm_twist_01_l")].values
    steps = 2 * np.arccos(np.minimum(np.abs((turns[1:] * turns[:-1]).sum(axis=1)), 1))
    assert 1 < np.degrees(steps.max()) < 10


def test_a_prop_that_hangs_from_the_root_goes_with_the_hand_that_holds_it():
    source, bare = (
        with_joints(biped(), sword=("hand.R", (-0.05, 0, 0))),
        biped(0.4, spines=4, floor_root=True),
    )
    target = with_joints(bare, sword=("root", bare.heads[bare.index("hand.R")]))
    result = osteo.retarget(acted(source, upperarm_R=(0, 60, 30)), target)
    assert np.abs(direction(result, "hand.R", "sword")).max() < 1e-5


def test_an_animal_s_tail_takes_the_sway_but_not_the_carriage():
    back = (0, 0, -0.3)
    source = with_joints(horse(), tail1=("hips", back), tail2=("tail1", back))
    target = with_joints(pony(), a_tail=("pony_hips", (0, 0, -20)), b_tail=("a_tail", (0, 0, -20)))
    times = np.arange(61) / 30
    sways = Rotation.from_euler("yx", [(0.3 * np.sin(np.pi * t), -1.2) for t in times])
    frame = osteo.rotations.to_matrix(source.orientations[source.index("tail1")])
    track = osteo.Track(times, osteo.rotations.from_matrix(frame.T @ sways.as_matrix() @ frame))
    result = osteo.retarget(osteo.Clip(source, rotations={"tail1": track}), target)
    tail = direction(result, "a_tail", "b_tail") / 20
    assert np.abs(tail[:, 1]).max() < 0.35
    assert np.ptp(tail[:, 0]) > 0.15


@pytest.mark.parametrize("way", [(0, 0, -1), (1, 0, 0), (0, 0.5, 1)])
def test_a_hop_stays_upward_on_a_chain_that_rests_another_way(way):
    def chain(steps):
        return osteo.Skeleton(np.cumsum(steps, axis=0), range(-1, 5), names=list("abcdef"))

    clip = acted(chain([(0, 0, 1)] * 6), {"a": (0, 1, 0)})
    target = chain([(way[0], 0, way[2])] * 3 + [way] * 3)
    move = heads(osteo.retarget(clip, target))[-1, 0] - target.heads[0]
    assert degrees_between(move, np.array([0, 1, 0])) < 1e-3
