from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import osteo.io
from support import shapes
from support.walkers import biped, degrees_between, heads, runs, walk

WALK, PLANTED = walk()
LIMBS = [
    ("upper_arm", "lower_arm"),
    ("lower_arm", "hand"),
    ("upper_leg", "lower_leg"),
    ("lower_leg", "foot"),
]


def limbs(clip, match, column, times):
    points, index = heads(clip, times), lambda part: clip.skeleton.index(match[part][column])
    return np.stack(
        [points[:, index(b + s)] - points[:, index(a + s)] for a, b in LIMBS for s in (".L", ".R")],
        1,
    )


def worst_angle(source, result):
    """Returns the largest angle between two clips' limbs, after the best-fitting global
    rotation."""
    match = osteo.match_joints(source.skeleton, result.skeleton)
    theirs, ours = (
        limbs(clip, match, i, result.times).reshape(-1, 3)
        for i, clip in enumerate((source, result))
    )
    theirs, ours = (v / np.linalg.norm(v, axis=1, keepdims=True) for v in (theirs, ours))
    return degrees_between(Rotation.align_vectors(ours, theirs)[0].apply(theirs), ours).max()


def test_short_legs_in_centimetres_keep_their_feet_planted():
    target = biped(0.25, 0.35, unit=100, floor_root=True)
    loose, held = (osteo.retarget(WALK, target, lock_feet=lock) for lock in (False, True))
    points = heads(held)
    for side, planted in PLANTED.items():
        hip, knee, ankle = (
            points[:, target.index(f"{name}.{side}")] for name in ("thigh", "shin", "foot")
        )
        for run in runs(planted):
            assert np.ptp(ankle[run], axis=0).max() < 0.1
            assert_allclose(ankle[run, 1], 8, atol=0.1)
        assert ankle[:, 1].min() > 7.9
        bends = [degrees_between(knee - hip, ankle - knee)]
        bends.append(
            degrees_between(
                *limbs(loose, osteo.match_joints(target, target), 0, None)[
                    :, [4, 6] if side == "L" else [5, 7]
                ].swapaxes(0, 1)
            )
        )
        assert (
            np.abs(np.diff(bends[0], 2)).max() < np.abs(np.diff(bends[1], 2)).max() + 2
        )  # The knee does not pop.
    assert np.ptp(points[:, 1, 2]) == pytest.approx(
        100 * 2 / 3 * np.ptp(heads(WALK)[:, 0, 2]), rel=0.01
    )
    assert loose.report.find("foot_slide").value > 1 > 0.1 > held.report.find("foot_slide").value
    assert sum(finding.kind == "contact" for finding in held.report) == sum(
        len(runs(p)) for p in PLANTED.values()
    )


@pytest.mark.parametrize("spines", [0, 4])
def test_an_a_pose_with_rolls_and_twist_bones_follows_a_t_pose(spines):
    target = biped(droop=np.pi / 4, roll=np.pi / 2, twists=True, spines=spines)
    before = [
        array.copy()
        for array in (target.heads, target.orientations, WALK.skeleton.heads, heads(WALK))
    ]
    result = osteo.retarget(WALK, target, lock_feet=False)
    assert worst_angle(WALK, result) < 0.5
    for name in ("hand.L", "head", "foot.R"):  # These joints also twist as the source's do.
        theirs, ours = (
            c.skeleton.skinning_matrices(c.sample(1))[c.skeleton.index(name), :3, 2]
            for c in (WALK, result)
        )
        assert degrees_between(theirs, ours) < 0.5
    for old, new in zip(
        before, (target.heads, target.orientations, WALK.skeleton.heads, heads(WALK)), strict=True
    ):
        assert_array_equal(old, new)


def test_a_nameless_target_on_other_axes_is_matched_by_its_shape():
    named = biped(0.4, 0.5)
    turn = Rotation.from_euler("xz", [90, 180], degrees=True)
    target = osteo.Skeleton(turn.apply(np.array(named.heads)), named.parents)
    assert_allclose(
        heads(osteo.retarget(WALK, target)).reshape(-1, 3),
        turn.apply(heads(osteo.retarget(WALK, named)).reshape(-1, 3)),
        atol=1e-4,
    )


NAMINGS = {
    "mixamo": "rig:{}Arm rig:{}ForeArm rig:{}Hand rig:{}UpLeg rig:{}Leg rig:{}Foot",
    "vrm": "J_{1}_UpperArm J_{1}_LowerArm J_{1}_Hand J_{1}_UpperLeg J_{1}_LowerLeg J_{1}_Foot",
    "daz": "{1}Shldr {1}ForeArm {1}Hand {1}Thigh {1}Shin {1}Foot",
    "cmu": "{1}humerus {1}radius {1}wrist {1}femur {1}tibia {1}foot",
}


@pytest.mark.parametrize("naming", NAMINGS)
def test_names_say_which_side_is_which(naming):
    """The skeleton's toes point backwards, so that its shape alone would swap the sides."""
    plain, parts, new = biped(), ["upperarm", "forearm", "hand", "thigh", "shin", "foot"], {}
    for side in ("Left", "Right"):
        spelt = (word.format(side, side[0].lower()) for word in NAMINGS[naming].split())
        new |= {f"{part}.{side[0]}": name for part, name in zip(parts, spelt, strict=True)}
    target = osteo.Skeleton(
        plain.heads * [1, 1, -1], plain.parents, names=[new.get(n, n[:5]) for n in plain.names]
    )
    match = osteo.match_joints(plain, target)
    assert {a: b for a, b in match.values() if a in new} == new


FINGERS = ("thumb", "index", "middle", "ring", "little")


def with_fingers(spell, fingers=FINGERS, *, palms=False):
    """Returns a biped with fingers in no particular order.

    `spell` names a joint, given its finger, its number and its side.
    """
    plain = biped()
    points, parents, names = list(plain.heads), list(plain.parents), list(plain.names)
    for side, x in (("L", 1), ("R", -1)):
        hand = plain.index(f"hand.{side}")
        for finger in sorted(fingers):
            across, parent = 0.05 - 0.02 * fingers.index(finger), hand
            along = [0.03, 0.06, 0.08] if finger == "thumb" else [0.02] * palms + [0.09, 0.13, 0.16]
            for number, reach in enumerate(along, start=4 - len(along)):
                points.append(plain.heads[hand] + (x * reach, 0, across))
                parents.append(parent)
                names.append(spell(finger, number, side))
                parent = len(names) - 1
    return osteo.Skeleton(points, parents, names=names)


def plainly(finger, number, side):
    return f"{finger}_{number}.{side}"


def in_code(finger, number, side):
    return f"{finger[::-1]}{number}.{side}"


def as_vrm(finger, number, side):
    bones = ("Metacarpal", "Proximal", "Intermediate", "Distal")
    bone = ("Metacarpal", "Proximal", "Distal")[number - 1] if finger == "thumb" else bones[number]
    return f"{side}_{finger.title()}{bone}"


def only_thumbs_named(finger, number, side):
    return (plainly if finger == "thumb" else in_code)(finger, number, side)


@pytest.mark.parametrize("spell", [in_code, only_thumbs_named, as_vrm])
@pytest.mark.parametrize(("count", "palms"), [(5, True), (4, False)])
def test_fingers_are_matched_whatever_they_are_called(spell, count, palms):
    source, target = with_fingers(plainly), with_fingers(spell, FINGERS[:count], palms=palms)
    match = osteo.match_joints(source, target)
    assert {part: pair[1] for part, pair in match.items() if part.startswith(FINGERS)} == {
        plainly(*joint): spell(*joint) for joint in product(FINGERS[:count], (1, 2, 3), "LR")
    }
    assert not osteo.retarget(osteo.Clip(source), target).report.warnings


def test_fingers_that_cannot_be_told_apart_are_reported():
    still, thumbless = osteo.Clip(with_fingers(plainly)), with_fingers(in_code, FINGERS[1:])
    finding = osteo.retarget(still, thumbless).report.find("unmatched_fingers")
    assert finding.severity == "warning"
    assert {thumbless.names[joint] for joint in finding.joints} == {
        in_code(finger, 1, side) for finger in FINGERS[1:] for side in "LR"
    }
    assert not osteo.retarget(osteo.Clip(biped()), thumbless).report.warnings
    on_purpose = osteo.match_joints(biped(), biped())
    assert not osteo.retarget(still, still.skeleton, match=on_purpose).report.warnings


def test_feet_that_hang_from_the_root_still_go_with_their_legs():
    whole = biped(floor_root=True)
    parents = [
        0 if name.startswith("foot") else parent
        for name, parent in zip(whole.names, whole.parents, strict=True)
    ]
    apart = osteo.Skeleton(whole.heads, parents, names=whole.names)
    assert_allclose(
        heads(osteo.retarget(WALK, apart)), heads(osteo.retarget(WALK, whole)), atol=1e-6
    )


def test_a_source_with_no_standing_rest_moves_a_target_with_no_hands():
    own = WALK.skeleton
    folded = own.pose({f"thigh.{s}": osteo.rotations.from_euler([np.pi, 0, 0]) for s in "LR"})
    rest = own.joint_matrices(folded)
    frames = osteo.rotations.from_matrix(rest[:, :3, :3])
    source = osteo.Skeleton(rest[:, :3, 3], own.parents, names=own.names, orientations=frames)
    poses = source.pose_from_matrices(own.joint_matrices(WALK.sample(WALK.times)))
    clip, target = osteo.Clip.from_poses(source, WALK.times, poses), biped(0.3, 0.4)
    match = osteo.match_joints(source, target)
    del match["hand.L"], match["hand.R"]
    assert worst_angle(WALK, osteo.retarget(clip, target, match=match, lock_feet=False)) < 0.5


def test_a_walk_in_place_is_reported_and_left_unlocked():
    source, target = walk(treadmill=True)[0], biped(0.25, 0.35)
    result = osteo.retarget(source, target)
    assert [finding.kind for finding in result.report] == ["in_place"]
    assert worst_angle(source, result) < 0.5


def test_an_edited_match_is_followed_and_a_wrong_one_is_refused():
    target = biped()
    match = osteo.match_joints(WALK.skeleton, target)
    result = osteo.retarget(WALK, target, match=match | {"head": ("hand.L", "head")})
    assert (
        np.ptp(result.sample(result.times).rotations[:, target.index("head")], axis=0).max() > 0.3
    )
    faults = {
        "lacks chest": {"chest": ("", "spine1")},
        "did you mean 'head'": {"head": ("haed", "head")},
        "for the target's head, there is no": {"head": ("head", "skull")},
        "as both head and hand.L": {"hand.L": ("hand.L", "head")},
        "it is above": {"upper_leg.L": ("shin.L", "shin.L"), "lower_leg.L": ("thigh.L", "thigh.L")},
    }
    for words, change in faults.items():
        with pytest.raises(osteo.InputError, match=words):
            osteo.retarget(WALK, target, match=match | change)


def test_what_cannot_be_matched_is_listed():
    with pytest.raises(osteo.InputError, match=r"target cannot .* hips, chest, upper_arm\.L, "):
        osteo.retarget(WALK, shapes.chain(9))
    with pytest.raises(osteo.InputError, match=r"source cannot .* hips, chest, upper_arm\.L, "):
        osteo.match_joints(osteo.Skeleton(np.zeros((0, 3)), []), biped())
    plain = biped()
    bent = np.where(
        plain.heads[:, 1:2] > 1, (plain.heads[:, [0, 2, 1]] + (0, 0.98, -0.98)), plain.heads
    )
    dog = osteo.Skeleton(bent, plain.parents, names=plain.names)
    for clip, target in ((WALK, dog), (osteo.Clip(dog), plain)):
        with pytest.raises(osteo.InputError, match="two legs"):
            osteo.retarget(clip, target)


MOTIONS = [
    "cmu_01_01",
    "cmu_jumping_jacks",
    "fair_wave_hello",
    "fair_zombie_walk",
    "makehuman_walk",
    "rokoko_dance",
]


@pytest.mark.parametrize(
    "model", ["makehuman_clothed", "blender_sintel", "kaykit_knight", "khronos_cesiumman"]
)
@pytest.mark.parametrize("motion", MOTIONS)
def test_real_motions_go_onto_real_characters(corpus, motion, model):
    source = osteo.io.load_bvh(corpus / "bvh" / f"{motion}.bvh")
    target = osteo.io.load(corpus / "characters" / f"{model}.glb").characters[0].skeleton
    assert worst_angle(source, osteo.retarget(source, target, lock_feet=False)) < 2
    result, match = osteo.retarget(source, target), osteo.match_joints(source.skeleton, target)
    if motion == "makehuman_walk":
        assert result.report.find("in_place")
        return

    theirs, ours = (
        np.linalg.norm(limbs(clip, match, i, [0])[0, [4, 6]], axis=1).sum()
        for i, clip in enumerate((source, result))
    )
    points, moved, found = heads(source, result.times), heads(result), 0
    up = np.abs(
        (points[:, source.skeleton.index(match["head"][0])] - points[:, 0]).mean(axis=0)
    ).argmax()
    for side in (".L", ".R"):
        ankle = points[:, source.skeleton.index(match["foot" + side][0])] / theirs
        slow = np.linalg.norm(np.gradient(ankle, result.times, axis=0), axis=1) < 0.2
        for run in runs(slow & (ankle[:, up] < np.quantile(ankle[:, up], 0.05) + 0.05)):
            if np.ptp(result.times[run]) >= 0.1:
                foot, found = moved[run, target.index(match["foot" + side][1])], found + 1
                assert np.linalg.norm(foot - foot[0], axis=1).max() < 0.005 * ours
    assert found


def test_slips_in_an_edited_match_are_refused():
    target = biped()
    match = osteo.match_joints(WALK.skeleton, target)
    with pytest.raises(osteo.InputError, match=r"did you mean 'foot\.L'"):
        osteo.retarget(WALK, target, match=match | {"foot_L": match["foot.L"]})
    crossed = {"upper_leg.L": match["upper_leg.R"], "upper_leg.R": match["upper_leg.L"]}
    with pytest.raises(osteo.InputError, match="opposite sides"):
        osteo.retarget(WALK, target, match=match | crossed)


def test_a_pose_that_lies_on_the_floor_stays_there():
    source, target = WALK.skeleton, biped()
    lying = source.pose(
        {0: osteo.rotations.from_euler([-np.pi / 2, 0, 0])}, translations={0: (0, -0.85, -1)}
    )
    clip = osteo.Clip.from_poses(
        source, [0], osteo.Pose(lying.rotations[None], lying.translations[None])
    )
    assert heads(osteo.retarget(clip, target), 0)[:, 1].max() < 0.5


@pytest.mark.parametrize(
    ("start", "end"),
    [((0, -0.4, 3), (0, -0.4, 3)), ((0, 0, 0), (0, 0, 4)), ((0, 0, 0.9), (0, 0, 5))],
    ids=["on a bed", "swimming", "pushing off"],
)
def test_a_level_body_stays_level_wherever_it_is(start, end):
    prone = osteo.Track([0], [osteo.rotations.from_euler([np.pi / 2, 0, 0])])
    way = osteo.Track([0, 1], [start, end])
    clip = osteo.Clip(WALK.skeleton, rotations={0: prone}, translations={0: way})
    result = osteo.retarget(clip, biped(), lock_feet=False)
    assert np.ptp(heads(result)[..., 1], axis=1).max() < 0.2
    assert result.report.find("never_upright")


def test_a_motion_on_another_axis_than_its_rest_pose_is_turned_upright():
    def on_z(floor):
        turn = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, floor], [0, 0, 0, 1]])
        matrices = turn @ WALK.skeleton.joint_matrices(WALK.sample(WALK.times))
        poses = WALK.skeleton.pose_from_matrices(matrices)
        return osteo.Clip.from_poses(WALK.skeleton, WALK.times, poses)

    target = biped(0.3, 0.3)
    guessed, told = osteo.retarget(on_z(0), target), osteo.retarget(on_z(-5), target, up=(0, 0, 1))
    assert "+Z" in guessed.report.find("turned_upright").message
    assert not told.report.warnings
    for result in (guessed, told):
        assert_allclose(heads(result), heads(osteo.retarget(WALK, target)), atol=1e-6)
