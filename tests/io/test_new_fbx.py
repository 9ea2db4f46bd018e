"""An FBX that is made from another format is one that an engine takes with no fixes."""

import io
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import osteo.io
from support import fbx_kit as kit
from support import shapes
from support.fbx_oracles import by_blender, by_osteo, by_ufbx, distance, error, moments_of
from support.gltf_kit import File, skinned_tube, translation

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def png(colour):
    Image.new("RGB", (2, 2), colour).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def animated(source):
    asset = osteo.io.load(source)
    [tube], times = asset.shapes, np.arange(25) / 24
    asset.shapes = [tube.with_shape("Bulge", tube.vertices * [2, 1, 2])]
    turns = osteo.Track(times, osteo.rotations.from_euler(np.outer(times, (1, 0.5, -2))))
    bulge = {"Bulge": osteo.Track([0, 1], [0, 1])}
    skeleton = asset.characters[0].skeleton
    asset.add_clip(osteo.Clip(skeleton, rotations={1: turns}, shapes=bulge, name="Bend"))
    return asset


def test_it_has_unit_scale_no_extra_root_and_a_bind_pose():
    source = skinned_tube()
    half = 0.5**0.5
    source.add(
        "nodes", name="Armature", scale=[0.01] * 3, rotation=[half, 0, 0, half], children=[0, 2]
    )
    asset = animated(source.save(Path("in.glb")))
    assert not asset.save("out.fbx").findings
    moments = [(None, 0), ("Bend", 0.5), ("Bend", 1)]
    read = by_ufbx("out.fbx", moments)
    for moment, theirs in zip(moments, read["posed"], strict=True):
        assert distance(by_osteo(asset, *moment), theirs) < 1e-5
    joints = {name for name, (_, _, is_joint) in read["nodes"].items() if is_joint}
    assert joints == set(asset.characters[0].skeleton.names)
    [mesh] = read["nodes"].keys() - joints
    assert_allclose(read["nodes"][mesh][1], np.eye(4))
    for _, local, _ in read["nodes"].values():
        assert_allclose(np.linalg.norm(local[:3, :3], axis=0), 1)
    assert (read["unit"], read["bind_poses"], read["shapes"]) == (0.01, 1, ["Bulge"])


@pytest.mark.parametrize(("asked", "rate"), [(None, 24), (60, 60), (12.5, 12.5)])
def test_takes_have_the_rate_that_was_asked_for_or_their_own(asked, rate):
    animated(skinned_tube().save(Path("in.glb"))).save("out.fbx", fps=asked)
    assert by_ufbx("out.fbx")["fps"] == rate
    curves = (below for _, _, below in kit.records_of(Path("out.fbx"))["Objects"])
    keys = (own[0] for below in curves for name, own, _ in below if name == "KeyTime")
    ticks = max((kit.unpacked(one, "<i8") for one in keys), key=len)
    assert_allclose(np.diff(ticks) / kit.TICKS, 1 / rate)


def test_an_obj_keeps_its_quads_its_hard_edges_and_each_materials_texture():
    Path("in.obj").write_text(
        "mtllib in.mtl\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 1 0 1\nv 1 1 1\nv 0 2 0\nv 1 2 0\n"
        "vt 0 0\nvn 0 0 1\nvn -1 0 0\nusemtl red\nf 1/1/1 2/1/1 3/1/1 4/1/1\n"
        "f 4/1/1 3/1/1 8/1/1 7/1/1\nusemtl blue\nf 2/1/2 5/1/2 6/1/2 3/1/2\n"
    )
    Path("in.mtl").write_text("".join(f"newmtl {c}\nmap_Kd {c}.png\n" for c in ("red", "blue")))
    for colour in ("red", "blue"):
        Path(f"{colour}.png").write_bytes(png(colour))
    osteo.io.load("in.obj").save("far/out.fbx")
    read = by_ufbx("far/out.fbx")
    assert read["faces"] == [(3, 6)]
    assert read["smoothing"][0].count(False) == 1
    images = {name: own["DiffuseColor"] for name, own in read["materials"].items()}
    assert {name: data for name, (_, data) in images.items()} == {c: png(c) for c in images}
    assert len({name for name, _ in images.values()}) == 2


def test_two_characters_that_share_a_mesh_each_get_it():
    source = skinned_tube()
    source.add("nodes", name="A2", translation=[3, 0, 0])
    source.add("nodes", name="B2", translation=[0, 1, 0])
    source.tree["nodes"][3]["children"] = [4]
    source.add("nodes", name="Twin", mesh=0, skin=1)
    source.add_skin([3, 4], [np.eye(4), translation(0, 1, 0)])
    osteo.io.load(source.save(Path("in.glb"))).save("out.fbx")
    [posed] = by_ufbx("out.fbx", [(None, 0)])["posed"]
    middles = [points[:, 0].mean() for parts in posed.values() for points in parts]
    assert_allclose(sorted(middles), [0, 3], atol=1e-3)


def test_a_skeleton_does_not_stay_under_a_mesh_and_every_colour_set_is_kept():
    source = skinned_tube()
    hull = source.add_mesh(shapes.tube(), name="Hull", translation=[0, 2, 0], children=[0])
    for index, colour in enumerate(np.eye(3)[:2]):
        hull["attributes"][f"COLOR_{index}"] = source.add_array(shapes.tube()[0] * 0 + colour)
    osteo.io.load(source.save(Path("in.glb"))).save("out.fbx")
    assert by_ufbx("out.fbx")["nodes"]["A"][0] == ""
    osteo.io.load("out.fbx").save("out.glb")
    file = File("out.glb")
    [own] = (m["primitives"][0]["attributes"] for m in file.tree["meshes"] if m["name"] == "Hull")
    assert_allclose(file.array(own["COLOR_1"])[0], (0, 1, 0, 1), atol=1e-6)


def test_a_rerun_gives_the_same_bytes():
    source = skinned_tube().save(Path("in.glb"))
    for name in ("a/out.fbx", "b/out.fbx"):
        animated(source).save(name)
    assert Path("a/out.fbx").read_bytes() == Path("b/out.fbx").read_bytes()


def test_real_characters_are_posed_by_ufbx_and_blender_as_they_were(corpus):
    pytest.importorskip("bpy", reason="needs Blender: make test BPY=1")
    paths = sorted((corpus / "characters").glob("*.glb"))
    assert paths
    for path in paths:
        file = File(path)
        file.tree["animations"] = file.tree.get("animations", [])[:1]  # This saves the tests' time.
        source = osteo.io.load(file.save(Path("in.glb")))
        source.save("out.fbx", fps=30)
        asset = osteo.io.load("out.fbx")
        moments = moments_of(asset, 30, most=1)
        oracles = by_ufbx("out.fbx", [(None, 0), *moments])["posed"]
        for moment, theirs in zip([(None, 0), *moments], oracles, strict=True):
            assert error(by_osteo(asset, *moment), theirs) < 1e-4, path
        for moment, theirs in zip(moments, oracles[1:], strict=True):
            assert distance(by_osteo(source, *moment), theirs) < 1e-4, path
        moments = moments or [(None, 0)]
        for moment, theirs in zip(moments, by_blender(Path("out.fbx"), moments), strict=True):
            assert distance(by_osteo(asset, *moment), theirs) < 1e-4, path
