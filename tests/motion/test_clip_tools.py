"""The clip tools, judged by where the joints are."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo
from osteo import rotations
from support.walkers import biped, heads, runs, walk

WALK, PLANTED = walk()
TIMES = WALK.times


def rooted(turn=0.0):
    """Returns the walk, along an arc, on a skeleton with a root and random rolls."""
    plain = biped(floor_root=True)
    frames = np.random.default_rng(0).normal(size=(len(plain), 4))
    skeleton = osteo.Skeleton(plain.heads, plain.parents, names=plain.names, orientations=frames)
    skinning = np.tile(np.eye(4), (len(TIMES), len(plain), 1, 1))
    skinning[:, 1:, :3, :3] = rotations.to_matrix(
        rotations.from_vector(np.outer(TIMES, (0, turn, 0)))
    )[:, None]
    skinning[:, 1:] = skinning[:, 1:] @ WALK.skeleton.skinning_matrices(WALK.sample(TIMES))
    poses = skeleton.pose_from_matrices(skinning @ skeleton.joint_matrices())
    shapes = {"blinkLeft": osteo.Track([0, 1, 2.4], [0, 1, 0]), "L": osteo.Track([0], [1])}
    return osteo.Clip.from_poses(skeleton, TIMES, poses, shapes=shapes)


def test_trimming_and_resampling_keep_the_motion():
    clip = rooted()
    part = osteo.resample_clip(osteo.trim_clip(clip, start=0.51, end=1.5), fps=10)
    assert_allclose(part.times, [*np.arange(10) / 10, 0.99])
    assert_allclose(heads(part), heads(clip, part.times + 0.51), atol=1e-9)
    assert part.sample_shapes(0)["blinkLeft"] == pytest.approx(0.51)
    for start, end in ((1, 1), (2, 1), (9, None)):
        with pytest.raises(osteo.InputError, match="is empty"):
            osteo.trim_clip(clip, start=start, end=end)


def test_a_mirror_image_does_not_depend_on_rolls():
    clip = rooted(0.5)
    other = [
        clip.skeleton.index(n.translate(str.maketrans("LR", "RL"))) for n in clip.skeleton.names
    ]
    mirrored = osteo.mirror_clip(clip)
    assert_allclose(heads(mirrored)[:, other], heads(clip) * (-1, 1, 1), atol=1e-9)
    assert set(mirrored.shapes) == {"blinkRight", "L"}
    assert "blinkLeft" in osteo.mirror_clip(clip, shapes=["blinkLeft"]).shapes


@pytest.mark.parametrize("turning", [False, True])
def test_root_motion_is_extracted_and_removed(turning):
    clip = rooted(0.5)
    moved = osteo.extract_root_motion(clip, turning=turning)
    assert_allclose(heads(moved)[:, 1:], heads(clip)[:, 1:], atol=1e-9)
    assert_allclose(heads(moved)[-1, 0], heads(clip)[-1, 1] * (1, 0, 1), atol=1e-6)
    turn = rotations.from_matrix(clip.skeleton.skinning_matrices(moved.sample(2.4))[0, :3, :3])
    assert_allclose(rotations.to_vector(turn), (0, 1.2 * turning, 0), atol=1e-6)
    for source in (clip, moved):
        still = heads(osteo.remove_root_motion(source, turning=turning))
        assert np.abs(still[:, 0]).max() < 1e-9
        assert np.ptp(still[:, 1], axis=0).max() < 0.05


def test_with_no_root_motion_can_only_be_removed():
    with pytest.raises(osteo.InputError, match="no root to carry"):
        osteo.extract_root_motion(WALK)
    assert np.ptp(heads(osteo.remove_root_motion(WALK))[:, 0], axis=0).max() < 1e-9


def test_an_uneven_walk_is_looped_with_its_feet_planted():
    poses = WALK.sample(TIMES)
    poses.translations[:, 0, 1] -= 0.02 * TIMES
    for side in "LR":
        foot = WALK.skeleton.index(f"foot.{side}")
        lifts = np.cumsum(~PLANTED[side])[:, None] * (0.001, 0, 0)
        effector = osteo.ik.Effector(foot, offset=(0, 0, 0))
        leg = osteo.ik.TwoBone(WALK.skeleton, f"thigh.{side}", f"shin.{side}", effector=effector)
        poses = leg.solve(heads(WALK)[:, foot] + lifts, start=poses).pose
    poses.rotations[0] = 1, 0, 0, 0
    loop = osteo.loop_clip(osteo.Clip.from_poses(WALK.skeleton, TIMES, poses))
    assert loop.report.find("calibration_pose")
    assert loop.duration == pytest.approx(1.2, abs=0.02)
    points, first = heads(loop), round(60 * loop.report.find("loop_found").value)
    assert np.ptp(points[-1] - points[0], axis=0).max() < 1e-6
    for side in "LR":
        for run in runs(PLANTED[side][first : first + len(points)]):
            assert np.ptp(points[run, WALK.skeleton.index(f"foot.{side}")], axis=0).max() < 1e-3


def test_half_a_stride_has_no_loop():
    with pytest.raises(osteo.InputError, match="has no loop"):
        osteo.loop_clip(osteo.trim_clip(WALK, end=0.7))


@pytest.mark.parametrize("error", [0.001, 0.02])
def test_dropped_keys_keep_the_error(error):
    clip, times = rooted(0.5), np.linspace(0, 2.4, 1999)
    reduced = osteo.reduce_clip(clip, max_error=error)
    assert (
        error / 4
        < np.linalg.norm(heads(reduced, times) - heads(clip, times), axis=-1).max()
        <= error
    )
    before, after = (sum(len(t.times) for t in c.rotations.values()) for c in (clip, reduced))
    assert after < 0.6 * before
