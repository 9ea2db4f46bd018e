"""Pose correctives in the store and in glTF, whose baked weights another reader checks."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo.io
from support import shapes
from support.gltf_kit import File, skinned_tube

BASE = shapes.tube()[0]
BENT = osteo.rotations.from_vector((np.pi / 2, 0, 0))
TABLE = {"wide": BASE * [1, 0, 1], "bulge": BASE * [0, 0, 1]}
SHAPES = osteo.BlendShapes(BASE, TABLE, pose_correctives={"bulge": ("B", BENT)})


@pytest.fixture
def asset(tmp_path):
    return osteo.io.load(skinned_tube().save(tmp_path / "in.glb"))


def bend(asset, **tracks):
    turning = {"B": osteo.Track([0, 1], [(1, 0, 0, 0), BENT])}
    return osteo.Clip(asset.characters[0].skeleton, rotations=turning, shapes=tracks)


def saved(asset, path):
    asset.save(path)
    return osteo.io.load(path)


def played(path):
    """Returns the times and the morph weights of the file's only animation."""
    file = File(path)
    [animation] = file.tree["animations"]
    [channel] = (c for c in animation["channels"] if c["target"]["path"] == "weights")
    sampler = animation["samplers"][channel["sampler"]]
    times = file.array(sampler["input"])[:, 0]
    assert len(times) > 30
    return times, file.array(sampler["output"]).reshape(len(times), -1)


def test_the_store_is_version_2_only_if_it_has_the_rule(tmp_path):
    for made, version in ((SHAPES, 2), (SHAPES.without("bulge"), 1)):
        osteo.io.save_shapes(path := tmp_path / "a.shapes", made)
        assert struct.unpack_from("<I", path.read_bytes(), 8) == (version,)
        assert osteo.io.load_shapes(path).pose_correctives == made.pose_correctives


def test_the_extras_are_version_2_only_if_they_have_the_rule(asset, tmp_path):
    older = SHAPES.with_shape("bulge", BASE, inbetween=("wide", 0.5))
    for made, version, more in ((SHAPES, 2, {"pose_correctives"}), (older, 1, set())):
        asset.shapes = [made]
        asset = saved(asset, tmp_path / "out.glb")
        stored = File(tmp_path / "out.glb").tree["meshes"][0]["extras"]["osteo_shapes"]
        assert stored["version"] == version
        assert stored.keys() == {"version", "inbetweens", "correctives", *more}
        assert asset.shapes[0].pose_correctives == made.pose_correctives


@pytest.mark.parametrize("clip_first", [False, True])
def test_new_and_old_clips_are_baked_once(asset, tmp_path, clip_first):
    path = tmp_path / "out.glb"
    asset.shapes = [SHAPES.without("bulge")]
    asset.add_clip(bend(asset, wide=osteo.Track([0, 1], [1, 0])))
    asset = saved(asset, path) if clip_first else asset
    asset.shapes = [SHAPES]
    for _ in range(3):
        asset = saved(asset, path)
        t, weights = played(path)
        assert_allclose(weights, np.c_[1 - t, 3 * t**2 - 2 * t**3], atol=1e-5)
        [hero], [clip] = asset.characters, asset.clips
        assert list(clip.shapes) == ["wide"]
        matrices = hero.skeleton.skinning_matrices(clip.sample(1))
        wanted = osteo.skin(BASE + TABLE["bulge"], hero.weights[0], matrices)
        assert_allclose(hero.bake(clip, [1])[0].values[0], wanted, atol=1e-6)
        asset.add_clip(clip)


def test_a_further_pose_bakes_the_old_clips_again(asset, tmp_path):
    asset.shapes = [SHAPES]
    asset.add_clip(bend(asset))
    asset = saved(asset, path := tmp_path / "out.glb")
    skeleton, pose = asset.characters[0].skeleton, asset.clips[0].sample(0.5)
    asset.shapes = [SHAPES.with_shape("half", 2 * BASE, joint="B", pose=pose, skeleton=skeleton)]
    asset.save(path)
    t, weights = played(path)
    assert_allclose(
        weights[[0, np.abs(t - 0.5).argmin(), -1]], np.eye(3)[[0, 2, 1]] * [0, 1, 1], atol=1e-5
    )


def test_a_file_saved_in_a_pose_shows_its_correctives_and_clips_leave_that_pose(tmp_path):
    file = skinned_tube()
    file.tree["nodes"][1]["rotation"] = np.roll(BENT, -1).tolist()
    asset = osteo.io.load(file.save(path := tmp_path / "a.glb"))
    asset.shapes = [SHAPES]
    asset.add_clip(bend(asset))
    asset.save(path)
    assert_allclose(File(path).tree["meshes"][0]["weights"], [0, 1])
    assert_allclose(played(path)[1][[0, -1], 1], [0, 1], atol=1e-6)


def test_a_level_of_detail_keeps_the_rule(asset):
    pytest.importorskip("meshoptimizer")
    asset.shapes = [SHAPES]
    assert osteo.io.decimate(asset, faces=200).shapes[0].pose_correctives == SHAPES.pose_correctives


def test_a_missing_joint_is_refused_and_a_renamed_one_leaves_the_baked_weights(asset, tmp_path):
    with pytest.raises(osteo.InputError, match=r"shapes\[0\].*no joint named 'C'"):
        asset.shapes = [osteo.BlendShapes(BASE, TABLE, pose_correctives={"bulge": ("C", BENT)})]
    asset.shapes = [SHAPES]
    asset.add_clip(bend(asset))
    asset.save(path := tmp_path / "out.glb")
    file = File(path)
    file.tree["nodes"][1]["name"] = "Elbow"
    asset = osteo.io.load(file.save(path))
    assert not asset.shapes[0].pose_correctives
    assert asset.clips[0].sample_shapes(1)["bulge"] == pytest.approx(1)
