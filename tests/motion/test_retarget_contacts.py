"""What touches the floor or the body in the source does so on the target."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo
from osteo._model import blocks
from support import shapes
from support.walkers import acted, biped, heads, walk

WALK, _ = walk()
SOURCE = biped()


def last(clip, *names):
    return heads(clip)[-1, [clip.skeleton.index(name) for name in names]]


def both(**turns):
    return {f"{name}_{side}": turn for name, turn in turns.items() for side in "LR"}


def held(clip):
    """Returns the clip's last pose alone, so that the motion never stands."""
    return osteo.Clip.from_poses(clip.skeleton, clip.times[:20], clip.sample(clip.times[-20:]))


def after_standing(clip):
    """Returns a cut from the clip's first pose to its last, so that no foot passes the floor."""
    ends = np.repeat(clip.times[[0, -1]], 20)
    return osteo.Clip.from_poses(clip.skeleton, clip.times[:40], clip.sample(ends))


def wider(skeleton, by):
    places = skeleton.heads.copy()
    is_arm = [name.startswith(("upperarm", "forearm", "hand")) for name in skeleton.names]
    places[is_arm, 0] += by * np.sign(places[is_arm, 0])
    return osteo.Skeleton(places, skeleton.parents, names=[f"a_{n}" for n in skeleton.names])


POSES = {
    "on a high seat": ({"hips": (0, -0.2, 0)}, both(thigh=(-90, 0, 0), shin=(90, 0, 0))),
    "on the floor": ({"hips": (0, -0.88, 0)}, both(thigh=(-90, 0, 0))),
    "lying": ({"hips": (0, -0.86, 0)}, {"hips": (-90, 0, 0)}),
    "on a ladder": ({"hips": (0, 1.2, 0)}, {"thigh_L": (-80, 0, 0), "shin_L": (90, 0, 0)}),
}


@pytest.mark.parametrize("pose", POSES)
@pytest.mark.parametrize("size", [1, 0.5])
def test_a_body_that_does_not_stand_keeps_its_height(pose, size):
    moves, turns = POSES[pose]
    clip = acted(SOURCE, moves, **turns)
    for own in (after_standing(clip), held(clip)):
        result = osteo.retarget(own, biped(unit=size, spines=3))
        assert last(result, "hips")[0, 1] == pytest.approx(
            size * last(own, "hips")[0, 1], abs=0.01 * size
        )


@pytest.mark.parametrize("legs", [(0.55, 0.35), (0.35, 0.55)])
def test_knees_that_are_on_the_floor_are_so_on_other_legs(legs):
    clip = after_standing(acted(SOURCE, {"hips": (0, -0.48, 0)}, **both(shin=(95, 0, 0))))
    knees = last(osteo.retarget(clip, biped(*legs)), "shin.L", "shin.R")
    assert_allclose(knees[:, 1], last(clip, "shin.L")[0, 1], atol=0.02)


def test_long_feet_do_not_sink_when_the_heels_rise():
    clip = acted(SOURCE, {"hips": (0, 0.055, 0)}, **both(foot=(35, 0, 0), toe=(-35, 0, 0)))
    places = SOURCE.heads.copy()
    places[[SOURCE.index("toe.L"), SOURCE.index("toe.R")], 2] = 0.25
    target = osteo.Skeleton(places, SOURCE.parents, names=SOURCE.names)
    assert last(clip, "toe.L")[0, 1] == pytest.approx(0.02, abs=0.005)
    assert last(osteo.retarget(clip, target, lock_feet=False), "toe.L")[0, 1] < -0.04
    assert heads(osteo.retarget(clip, target))[:, target.index("toe.L"), 1].min() > -0.002


def test_hands_that_meet_do_so_between_wider_shoulders():
    turns = {"upperarm_L": (0, -75, 0), "forearm_L": (0, -70, 0)}
    clip = acted(SOURCE, **turns, upperarm_R=(0, 75, 0), forearm_R=(0, 70, 0))
    gap = np.linalg.norm(np.subtract(*last(clip, "hand.L", "hand.R")))
    loose, locked = (
        np.linalg.norm(np.subtract(*last(own, "a_hand.L", "a_hand.R")))
        for own in (osteo.retarget(clip, wider(SOURCE, 0.1), lock_hands=on) for on in (False, True))
    )
    assert gap < 0.1 < 0.15 < loose - gap
    assert locked == pytest.approx(gap, abs=0.005)


def test_arms_are_kept_out_of_a_stout_mesh():
    clip, target = acted(SOURCE, upperarm_L=(0, 0, -85), upperarm_R=(0, 0, 85)), wider(SOURCE, 0.02)
    points, faces = shapes.tube(0.3, 0.55, 12, 24)
    points = points - points.mean(axis=0)
    axis = np.ptp(points, axis=0).argmin()
    belly = osteo.Mesh(np.roll(points, 1 - axis, axis=1) + np.array([0, 1.03, 0]), faces)
    inside, outside = (
        last(osteo.retarget(clip, target, keep_arms_out=on, mesh=belly), "a_forearm.L", "a_hand.L")
        for on in (False, True)
    )
    assert np.hypot(*inside[:, ::2].T).max() < 0.27
    assert np.hypot(*outside[:, ::2].T).min() > 0.3


def test_a_loop_stays_a_loop_with_its_feet_locked():
    times = WALK.times[:73]  # These are two steps.
    cycle = osteo.Clip.from_poses(WALK.skeleton, times, WALK.sample(times))
    points = heads(osteo.retarget(cycle, biped(0.25, 0.4)))
    assert_allclose(points[-1] - points[-1, 0], points[0] - points[0, 0], atol=1e-4)
    assert points[-1, 0, 1] == pytest.approx(points[0, 0, 1], abs=1e-4)


def test_a_calibration_pose_is_left_out():
    poses = WALK.sample(WALK.times)
    poses.rotations[0], poses.translations[0] = (1, 0, 0, 0), 0
    result = osteo.retarget(osteo.Clip.from_poses(WALK.skeleton, WALK.times, poses), SOURCE)
    assert result.report.find("calibration_pose")
    assert len(result.times) == len(WALK.times) - 1
    assert np.abs(np.diff(heads(result), axis=0)).max() < 0.08
    assert osteo.retarget(WALK, SOURCE).report.find("calibration_pose") is None


def test_the_size_of_the_blocks_changes_nothing(monkeypatch):
    target = biped(0.25, 0.4, twists=True, floor_root=True)
    whole = heads(osteo.retarget(WALK, target, keep_arms_out=True))
    monkeypatch.setattr(blocks, "_JOINTS_IN_A_BLOCK", 7 * len(target))
    assert len(blocks.frame_blocks(len(WALK.times), len(target))) > 10
    assert_allclose(heads(osteo.retarget(WALK, target, keep_arms_out=True)), whole, atol=1e-6)


def shod(behind, ahead):
    """Returns a flat triangle of a sole under each foot."""
    sole = np.array([(-0.04, 0, -behind), (0.04, 0, -behind), (0, 0, ahead)])
    points = np.vstack([sole + np.array([x, 0, 0]) for x in (0.1, -0.1)])
    return osteo.Mesh(points, [(0, 1, 2), (3, 4, 5)])


def test_big_shoes_do_not_sink_in_a_walk_on_the_spot():
    spot = walk(treadmill=True)[0]
    poses = spot.sample(spot.times)
    foot = SOURCE.index("foot.L")
    tilt = osteo.rotations.from_euler([0.4, 0, 0])
    poses.rotations[:, foot] = osteo.rotations.multiply(poses.rotations[:, foot], tilt)
    poses.translations[:, 0, 1] += 0.05 * np.sin(np.pi * spot.times / 2.4) ** 2
    clip, target = osteo.Clip.from_poses(spot.skeleton, spot.times, poses), biped(spines=3)
    depths = []
    for lock_feet in (False, True):
        result = osteo.retarget(clip, target, lock_feet=lock_feet, mesh=shod(0.05, 0.4))
        skinning = target.skinning_matrices(result.sample(result.times))
        depths.append(-(skinning[:, target.index("toe.L"), 1] @ [0.1, 0, 0.4, 1]).min())
    assert result.report.find("in_place")
    assert depths[1] < 0.01 < 0.1 < depths[0]


def test_a_mesh_whose_feet_point_against_its_names_is_warned_of():
    body = [j for j, name in enumerate(SOURCE.names) if not name.startswith("toe")]
    parents = [SOURCE.names[p] if p >= 0 else None for p in SOURCE.parents[body]]
    target = osteo.Skeleton(SOURCE.heads[body], parents, names=[SOURCE.names[j] for j in body])
    assert not osteo.retarget(WALK, target, mesh=shod(0.05, 0.2)).report.find("guessed_match")
    assert osteo.retarget(WALK, target, mesh=shod(0.2, 0.05)).report.find("guessed_match")


def test_a_long_leg_sits_on_the_floor_where_a_short_one_does():
    turns = both(thigh=(-90, 0, 0))
    clip = after_standing(acted(biped(0.15, 0.15), {"hips": (0, 0.11 - 0.38, 0)}, **turns))
    assert last(osteo.retarget(clip, biped(spines=4)), "hips")[0, 1] == pytest.approx(
        0.11, abs=0.01
    )


def test_a_capture_that_rests_about_the_origin_stands_on_its_own_skeleton_s_floor():
    centred = osteo.Skeleton(SOURCE.heads - SOURCE.heads[0], SOURCE.parents, names=SOURCE.names)
    poses = WALK.sample(WALK.times)
    poses.translations[:, 0] += SOURCE.heads[0]
    result = osteo.retarget(osteo.Clip.from_poses(centred, WALK.times, poses), WALK.skeleton)
    assert heads(result)[..., 1].min() == pytest.approx(0.02, abs=0.005)


@pytest.mark.parametrize(("step", "start"), [(0.5, 0), (1 / 30, 70)])
def test_an_animator_s_first_key_is_no_calibration_pose(step, start):
    angles = np.radians([(0, 0, start)] + [(0, 0, -80)] * 11)
    track = osteo.Track(step * np.arange(12), osteo.rotations.from_euler(angles))
    clip = osteo.Clip(WALK.skeleton, rotations={"upperarm.L": track})
    assert_allclose(heads(osteo.retarget(clip, WALK.skeleton), 0), heads(clip, 0), atol=1e-5)
