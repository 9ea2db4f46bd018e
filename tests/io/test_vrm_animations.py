"""A VRM's humanoid, and .vrma files."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import osteo.io
from osteo.cli import main
from support import avatars, shapes
from support.avatars import BONES
from support.gltf_kit import File
from support.walkers import biped, heads, walk

WALK, EXTENSION = walk()[0], "VRMC_vrm_animation"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def character_of(file):
    return osteo.io.load(file.save(Path("avatar.vrm"))).characters[0]


def retarget(*words):
    return CliRunner().invoke(main, ["retarget", *words], catch_exceptions=False)


@pytest.mark.parametrize("version", [0, 1])
def test_a_skeleton_and_its_copies_know_the_declared_bones(version):
    skeleton = character_of(avatars.avatar(version, named=False)).skeleton
    Path("bare.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    given = (osteo.io.load("bare.obj", skeleton=one) for one in (skeleton, "avatar.vrm"))
    for one in (
        skeleton,
        skeleton.with_deform(skeleton.deform),
        copy.deepcopy(skeleton),
        pickle.loads(pickle.dumps(skeleton)),
        *(asset.characters[0].skeleton for asset in given),
    ):
        named = {bone: one.names[joint] for bone, joint in one._humanoid.items()}
        assert named == {bone: f"bone{node}" for node, bone in enumerate(BONES)}


@pytest.mark.parametrize(
    ("table", "kept"),
    [(7, []), ([1], []), ({"hips": {"node": 0}, "head": {"node": -1}, "jaw": None}, ["hips"])],
)
def test_an_avatar_with_a_faulty_table_still_loads(table, kept):
    file = avatars.declare(avatars.avatar(), "VRMC_vrm", table)
    assert list(character_of(file).skeleton._humanoid) == kept


@pytest.mark.parametrize("version", [0, 1])
def test_a_player_shows_an_avatar_what_its_own_animation_did(version):
    model = avatars.avatar(version, named=False)
    keys = avatars.wriggle(model)
    [clip] = character_of(avatars.animate(model, keys)).clips
    assert not osteo.io.save_vrma("a.vrma", clip)
    played = avatars.play(File("a.vrma"), model, half_turn=version == 0)
    for frame in range(3):
        assert_allclose(*(avatars.posed(model, k, frame) for k in (played, keys)), atol=1e-5)


@pytest.mark.parametrize("unit", [1, 100])
def test_any_humanoid_is_written_in_a_t_pose_in_metres_that_faces_z(unit):
    plain = biped(droop=0.7, roll=1, twists=True, floor_root=True, unit=unit)
    z_up = plain.heads[:, [2, 0, 1]]
    body = osteo.Skeleton(z_up, plain.parents, names=plain.names, orientations=plain.orientations)
    clip = osteo.retarget(WALK, body)
    osteo.io.save_vrma("a.vrma", clip)
    file, model = File("a.vrma"), avatars.avatar()
    assert file.tree["extensionsUsed"] == [EXTENSION]
    bones = file.tree["extensions"][EXTENSION]["humanoid"]["humanBones"]
    rest = {name: file.world(entry["node"])[:3, 3] for name, entry in bones.items()}
    assert_allclose(rest["hips"], (0, 0.98, 0), atol=0.03)
    assert_allclose(rest["leftHand"] - rest["leftUpperArm"], (0.54, 0, 0), atol=0.02)
    assert rest["leftToes"][2] > 0.1
    assert [key for key in avatars.keys_of(file) if key[1] != "rotation"] == [(0, "translation")]

    keys, wanted = avatars.play(file, model), heads(clip)[..., [1, 2, 0]] / unit
    for frame in (0, 50, 100):
        shown = dict(zip(BONES, avatars.posed(model, keys, frame)[:, :3, 3], strict=True))
        assert_allclose(shown["hips"], wanted[frame, body.index("hips")] / 0.98, atol=1e-5)
        for top, end, own_top, own_end in (
            ("leftUpperArm", "leftLowerArm", "upperarm.L", "forearm.L"),
            ("rightLowerArm", "rightHand", "forearm.R", "hand.R"),
            ("leftLowerLeg", "leftFoot", "shin.L", "foot.L"),
        ):
            own = wanted[frame, body.index(own_end)] - wanted[frame, body.index(own_top)]
            pair = own, shown[end] - shown[top]
            assert_allclose(*(way / np.linalg.norm(way) for way in pair), atol=1e-4)


@pytest.mark.parametrize(("drop", "lift"), [(0.98, 0), (0.98, 0.98), (0, -0.98)])
def test_a_body_with_its_hips_at_the_origin_stays_on_its_floor(drop, lift):
    plain = WALK.skeleton
    body = osteo.Skeleton(plain.heads - (0, drop, 0), plain.parents, names=plain.names)
    poses = WALK.sample(WALK.times)
    poses.translations[:, 0, 1] += lift
    osteo.io.save_vrma("a.vrma", osteo.Clip.from_poses(body, WALK.times, poses))
    assert_allclose(avatars.keys_of(File("a.vrma"))[0, "translation"][:, 1], 0.91, atol=0.025)


def test_a_file_is_read_as_its_nodes_move():
    file = avatars.animation()
    keys = avatars.keys_of(file)
    clip = osteo.io.load_vrma(file.save(Path("wave.vrma")))
    assert (clip.name, len(clip.skeleton)) == ("wave", len(BONES) - 2)
    assert_allclose(clip.shapes["happy"].values, (1, 0.75, 0.75))
    nodes = [list(BONES).index(bone) for bone in clip.skeleton._humanoid]
    matrices = clip.skeleton.joint_matrices(clip.sample(1))[list(clip.skeleton._humanoid.values())]
    assert_allclose(matrices, avatars.posed(file, keys, 1)[nodes], atol=1e-5)


def test_shapes_become_expressions():
    track = osteo.Track([0, 1], [0.25, 2])
    clip = osteo.Clip(shapes=dict.fromkeys(["A", "aa", "Joy", "wink", "lookUp"], track))
    assert "lookUp" in osteo.io.save_vrma("a.vrma", clip).find("not_in_vrma").message
    file = File("a.vrma")
    table = file.tree["extensions"][EXTENSION]["expressions"]
    assert (set(table["preset"]), set(table["custom"])) == ({"aa", "happy"}, {"A", "wink"})
    keys = avatars.keys_of(file)[table["preset"]["happy"]["node"], "translation"]
    assert_allclose(keys, [(0.25, 0, 0), (1, 0, 0)])
    assert osteo.io.load_vrma("a.vrma").skeleton is None


@pytest.mark.parametrize("clip", [osteo.Clip(shapes.chain(4)), osteo.Clip()])
def test_what_is_no_humanoid_is_not_written(clip):
    with pytest.raises(osteo.InputError, match=r"a \.vrma"):
        osteo.io.save_vrma("a.vrma", clip)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("extension", "table", "words"),
    [
        ("VRMC_vrm", {}, "not a VRM animation"),
        (EXTENSION, {}, "no animation of a humanoid"),
        (EXTENSION, {"head": {"node": 4}}, "lack the hips"),
        (EXTENSION, {"hips": {"node": 99}}, r"nodes\[99\]"),
        (EXTENSION, {"hips": {"node": 0}, "head": {"node": 0}}, "the same node"),
    ],
)
def test_a_faulty_file_is_refused(extension, table, words):
    path = avatars.declare(avatars.animation(), extension, table).save(Path("a.vrma"))
    with pytest.raises(osteo.InputError, match=rf"a\.vrma: .*{words}"):
        osteo.io.load_vrma(path)


def test_a_misspelt_channel_is_refused():
    file = avatars.animation()
    file.tree["animations"][0]["channels"][0]["target"]["path"] = "Rotation"
    with pytest.raises(osteo.InputError, match="it animates 'Rotation'"):
        osteo.io.load_vrma(file.save(Path("a.vrma")))


def test_the_command_reads_and_writes_them():
    avatars.avatar().save(Path("avatar.vrm"))
    smile = osteo.Clip(shapes={"happy": osteo.Track([0, 1], [0, 1])})
    osteo.io.save_vrma("in/walk.vrma", WALK.layer(smile))
    assert retarget("in", "avatar.vrm", "-o", "out", "--format", "vrma").exit_code == 0
    assert list(osteo.io.load_vrma("out/walk.vrma").shapes) == ["happy"]

    result = retarget("in/walk.vrma", "avatar.vrm", "-o", "hero.vrm", "--strict")
    assert "hero.Walk.vrma" in result.output
    assert Path("hero.Walk.vrma").read_bytes() == Path("out/walk.vrma").read_bytes()
    model = File("hero.vrm")
    both = avatars.play(File("hero.Walk.vrma"), model), avatars.keys_of(model)
    assert_allclose(*(avatars.posed(model, keys, 40) for keys in both), atol=1e-4)

    Path("in/walk.vrma").replace("hero.Walk.vrma")
    motion = Path("hero.Walk.vrma").read_bytes()
    assert "also an input" in retarget("hero.Walk.vrma", "avatar.vrm", "-o", "hero.vrm").output
    assert Path("hero.Walk.vrma").read_bytes() == motion


def test_one_file_takes_one_of_several_animations():
    model = avatars.avatar()
    model.save(Path("avatar.vrm"))
    for name in ("One", "Two"):
        avatars.animate(model, avatars.wriggle(model), name=name).save(Path("both.glb"))
    assert "--clip" in retarget("both.glb", "avatar.vrm", "-o", "a.vrma").output
    assert not Path("a.vrma").exists()
