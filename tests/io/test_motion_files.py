"""BVH, animations in glTF, and the commands on them."""

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from PIL import Image

import osteo.io
from osteo.cli import main
from support import shapes
from support.gltf_kit import File, skinned_tube
from support.small_files import BVH
from support.walkers import biped, heads, walk

WALK = walk()[0]


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "a.bvh").write_bytes(text.encode(encoding))
    return osteo.io.load_bvh(tmp_path / "a.bvh")


@pytest.mark.parametrize(("order", "place"), [("ZXY", (0, 0, 1)), ("XZY", (-1, 0, 0))])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n").replace("  ", "\t"),
        lambda text: (
            text.replace("\n  {", " {").replace("End Site", "end site").replace("0.5", "0,5")
        ),
    ],
)
def test_channels_come_in_any_order_and_positions_replace_offsets(tmp_path, order, place, save):
    clip = load(
        tmp_path,
        save(BVH.replace("Zrotation Xrotation", f"{order[0]}rotation {order[1]}rotation", 1)),
    )
    assert clip.skeleton.names == ("rig:Hips", "Upper Back", "Same Place")
    assert_allclose(heads(clip, 0.5), [(0, 0, 0), place, place], atol=1e-12)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (" 0\n\n", "\n", "line 26: a frame has 14 numbers, but there are 15"),
        ("Frames: 2", "Frames: 4000000000", "line 26: it ends after 2 of its 4,000,000,000 frames"),
        ("90 90", "90 nan", "line 26: 'nan' is not a finite number"),
        ("Xposition", "Wposition", "line 9: 'wposition' is not a channel"),
        ("}\nMOTION", "MOTION", "line 21: 'motion' does not belong here"),
        ("Time: 0.5", "Time: 0", "line 24: the Frame Time"),
        ("HIERARCHY", "", "it is not BVH"),
    ],
)
def test_a_fault_is_given_with_its_line(tmp_path, old, new, words):
    with pytest.raises(osteo.InputError, match=rf"a\.bvh: .*{words}"):
        load(tmp_path, BVH.replace(old, new, 1))


@pytest.mark.parametrize("nested", [True, False])
def test_a_bvh_may_have_4096_joints_and_is_refused_at_the_next(tmp_path, nested):
    def text(count):
        joints = "".join(
            f"JOINT j{j} {{ OFFSET 0 1 0 {'}' * (not nested)}\n" for j in range(1, count)
        )
        ends = "} " * (count if nested else 1)
        return f"HIERARCHY ROOT r {{\n{joints}{ends}MOTION Frames: 0 Frame Time: 1"

    assert len(load(tmp_path, text(4096)).skeleton) == 4096
    with pytest.raises(osteo.InputError, match="line 4097: it has more than 4,096 joints"):
        load(tmp_path, text(5000))


def test_a_motion_goes_through_bvh_whatever_its_frames(tmp_path):
    clip = osteo.retarget(WALK, biped(roll=1, droop=0.5, floor_root=True))
    osteo.io.save_bvh(tmp_path / "a.bvh", clip)
    again = osteo.io.load_bvh(tmp_path / "a.bvh")
    order = list(map(again.skeleton.index, clip.skeleton.names))
    assert_allclose(heads(again)[:, order], heads(clip), atol=1e-6)


@pytest.mark.parametrize("scale", [(1, 1, 1), (0.01, 0.01, 0.01), (1, 2, 1)])
@pytest.mark.parametrize("form", ["step", "linear", "hermite", "bezier"])
def test_a_clip_goes_through_gltf(tmp_path, form, scale):
    file, random, times = skinned_tube(), np.random.default_rng(0), np.arange(3.0)
    file.tree["nodes"][0].update(scale=scale, rotation=[0, 0.6, 0, 0.8])
    asset = osteo.io.load(file.save(tmp_path / "in.glb"))

    def track(keys):
        handles = ((times - 0.2, keys), (times + 0.4, keys)) if form == "bezier" else None
        return osteo.Track(times, keys, interpolation=form, handles=handles)

    turns = track(osteo.rotations.from_vector(random.normal(0, 0.3, (3, 3))))
    clip = osteo.Clip(
        asset.characters[0].skeleton,
        rotations={"B": turns},
        translations={"A": track(random.normal(size=(3, 3)))},
    )
    asset.add_clip(clip)
    asset.save(tmp_path / "out.glb")
    [again], when = osteo.io.load(tmp_path / "out.glb").clips, np.linspace(0, 2, 13)
    wanted, got = (c.skeleton.skinning_matrices(c.sample(when)) for c in (clip, again))
    assert_allclose(got, wanted, atol=1e-5)


def test_a_point_cache_keeps_its_frames(tmp_path):
    track = osteo.Track([1, 2], [shapes.cube()[0], shapes.cube(2)[0]])
    osteo.io.save_point_cache(tmp_path / "a.pc2", track, fps=10)
    again = osteo.io.load_point_cache(tmp_path / "a.pc2", fps=10, interpolation="hermite")
    assert_allclose(again.sample([1.25, 2]), track.sample([1.25, 2]), atol=1e-6)
    (tmp_path / "a.pc2").write_bytes((tmp_path / "a.pc2").read_bytes()[:-1])
    with pytest.raises(osteo.InputError, match="too short for 11 frames"):
        osteo.io.load_point_cache(tmp_path / "a.pc2", fps=10)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Returns a command runner, in a folder with two motions and a box bound to a third BVH."""
    monkeypatch.chdir(tmp_path)
    for name in ("mocap/walk.bvh", "mocap/more/again.BVH"):
        osteo.io.save_bvh(name, WALK)
    osteo.io.save_bvh("rig.bvh", osteo.Clip(biped(0.3, 0.3)))
    box = File()
    box.add_mesh(shapes.split_in_four(shapes.cube(1, (0, 0.7, 0))))
    box.save(tmp_path / "box.glb")

    def call(*words):
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    call("bind", "box.glb", "--skeleton", "rig.bvh", "-o", "hero.glb")
    return call


def test_the_match_is_printed_saved_and_taken_back(run):
    words = run("retarget", "mocap/walk.bvh", "hero.glb", "-o", "out.glb", "--save-match", "m.json")
    assert "lower_arm.L: forearm.L -> forearm.L" in words
    assert "and now by 0.00%" in words
    osteo.io.save_match("m.json", osteo.io.load_match("m.json") | {"head": ("hand.L", "head")})
    assert "head: hand.L -> head" in run(
        "retarget", "out.glb", "hero.glb", "-o", "b.glb", "--match", "m.json"
    )
    assert [clip.name for clip in osteo.io.load("b.glb").clips] == ["walk"]


def test_the_commands_make_a_walk_play_on_the_spot(run):
    given = "retarget", "mocap/walk.bvh", "hero.glb"
    run(*given, "-o", "travels.glb", "--keep-arms-out", "--no-lock-hands")
    run(*given, "-o", "a.glb", "--root-motion", "remove")
    run("clips", "travels.glb", "-o", "b.glb", "--root-motion", "remove")
    travels, *still = (
        np.ptp(heads(osteo.io.load(name).clips[0])[:, 0], axis=0).max()
        for name in ("travels.glb", "a.glb", "b.glb")
    )
    assert max(still) < 0.02 * travels


def test_a_folder_of_motions_is_a_batch(run, tmp_path):
    assert "2 done" in run("retarget", "mocap", "hero.glb", "-o", "out")
    assert "2 up to date" in run("retarget", "mocap", "hero.glb", "-o", "out")
    assert "2 done" in run("retarget", "mocap/walk.bvh", "out", "-o", "cast")
    assert len(osteo.io.load(tmp_path / "cast" / "more" / "again.glb").clips) == 2


def test_a_clip_is_previewed_and_ends_in_a_fall(run):
    run("retarget", "mocap/walk.bvh", "hero.glb", "-o", "out.glb")
    run(
        "ragdoll",
        "out.glb",
        "--clip",
        "walk",
        "--start",
        "1",
        "--duration",
        "0.5",
        "-o",
        "fall.glb",
    )
    run("ragdoll", "fall.glb", "--duration", "0.1", "-o", "twice.glb")
    assert [c.name for c in osteo.io.load("twice.glb").clips][-2:] == ["Ragdoll", "Ragdoll 2"]
    run("preview", "fall.glb", "-o", "fall.gif", "--size", "64")
    with Image.open("fall.gif") as film:
        assert film.n_frames == 31


def test_gravity_is_a_vector_and_the_floor_lies_against_it(run, tmp_path):
    (tmp_path / "o.toml").write_text("gravity = [-9.81, 0, 0]\nduration = 0.5")
    run("ragdoll", "hero.glb", "--config", "o.toml", "-o", "a.glb")
    run("ragdoll", "hero.glb", "--gravity", "-9.81", "0", "0", "--duration", "0.5", "-o", "b.glb")
    assert (tmp_path / "a.glb").read_bytes() == (tmp_path / "b.glb").read_bytes()
    [hero] = osteo.io.load("a.glb").characters
    first, last = hero.bake(hero.clips[-1], [0, 0.5])[0].values
    assert first[:, 0].min() - 0.1 < last[:, 0].min() < 0
    assert last[:, 1].mean() == pytest.approx(first[:, 1].mean(), abs=0.2)


@pytest.mark.parametrize("ending", ["Frame Time: 0.5\n", "Frame Time: 0"])
def test_a_file_with_no_frames_is_its_skeleton_at_rest(tmp_path, ending):
    clip = load(tmp_path, BVH.partition("Frames:")[0] + f"Frames: 0\n{ending}")
    assert clip.duration == 0
    assert_allclose(heads(clip), [[(0, 0, 0), (0, 1, 0), (0, 1, 0)]])
