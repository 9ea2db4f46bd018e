"""Corners of glTF, OBJ and cue files that other programs use."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import osteo.batch
import osteo.face
import osteo.io
from support import shapes
from support.gltf_kit import File, rebind, skinned_tube


def pointing(file, pointer, values):
    file.tree["extensionsUsed"] = ["KHR_animation_pointer"]
    sampler = {"input": file.add_array([0, 1], min=[0], max=[1]), "output": file.add_array(values)}
    target = {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}}
    file.add("animations", samplers=[sampler], channels=[{"sampler": 0, "target": target}])
    return file


def test_a_joint_that_is_animated_through_a_pointer_gives_a_clip(tmp_path):
    file = pointing(skinned_tube(), "/nodes/1/translation", [(0, 1, 0), (2, 1, 0)])
    file.save(tmp_path / "a.glb")
    [clip] = osteo.io.load(tmp_path / "a.glb").clips
    assert_allclose(clip.skeleton.joint_matrices(clip.sample(0.5))[1, :3, 3], (1, 1, 0), atol=1e-6)


@pytest.mark.parametrize("pointer", ["/nodes/2/weights", "/meshes/0/weights"])
def test_a_new_shape_lengthens_the_weights_that_a_pointer_animates(tmp_path, pointer):
    file, points = skinned_tube(), shapes.tube()[0]
    offsets = file.add_array(0 * points + 1, min=[1] * 3, max=[1] * 3)
    file.tree["meshes"][0]["primitives"][0]["targets"] = [{"POSITION": offsets}]
    pointing(file, pointer, [0.25, 0.75]).save(tmp_path / "a.glb")
    asset = osteo.io.load(tmp_path / "a.glb")
    asset.shapes = [asset.shapes[0].with_shape("wide", 2 * points)]
    asset.save(tmp_path / "b.glb")
    saved = File(tmp_path / "b.glb")
    weights = saved.array(saved.tree["animations"][0]["samplers"][0]["output"])
    assert weights.ravel().tolist() == [0.25, 0, 0.75, 0]


def test_a_clip_that_starts_before_zero_is_written_from_zero(tmp_path):
    skinned_tube().save(tmp_path / "a.glb")
    asset = osteo.io.load(tmp_path / "a.glb")
    track = osteo.Track([-1, 2], [(0, 0, 0), (1, 0, 0)])
    asset.add_clip(osteo.Clip(asset.characters[0].skeleton, translations={1: track}))
    asset.save(tmp_path / "b.glb")
    saved = File(tmp_path / "b.glb")
    times = [saved.array(own["input"]) for own in saved.tree["animations"][0]["samplers"]]
    assert (min(map(np.min, times)), max(map(np.max, times))) == (0, 3)


def test_decimation_drops_an_outline_of_the_old_vertices(tmp_path):
    pytest.importorskip("meshoptimizer")
    file, name = skinned_tube(), "CESIUM_primitive_outline"
    outline = {"indices": file.add_array([0, len(shapes.tube()[0]) - 1], "u2")}
    file.tree["meshes"][0]["primitives"][0]["extensions"] = {name: outline}
    file.tree["extensionsUsed"] = [name]
    asset = osteo.io.load(file.save(tmp_path / "a.glb"))
    osteo.io.decimate(asset, faces=len(shapes.tube()[1]) // 2).save(tmp_path / "less.glb")
    asset.save(tmp_path / "whole.glb")
    for saved, is_kept in (("less.glb", False), ("whole.glb", True)):
        [(primitive, _)] = File(tmp_path / saved).skinned()
        assert (name in primitive.get("extensions", {})) == is_kept


def test_plain_gltf_that_is_saved_as_an_avatar_is_warned_of(tmp_path):
    skinned_tube().save(tmp_path / "a.glb")
    asset = osteo.io.load(tmp_path / "a.glb")
    assert asset.save(tmp_path / "b.vrm").find("no_vrm_data").severity == "warning"
    assert not asset.save(tmp_path / "b.glb").find("no_vrm_data")


def test_a_comment_and_text_for_a_number_are_named(tmp_path):
    file, path = skinned_tube(), tmp_path / "a.gltf"
    file.tree["nodes"][1]["translation"] = [0, "1", 0]
    file.save(path)
    with pytest.raises(osteo.InputError, match=r"nodes\[1\].translation .* not text"):
        osteo.io.load(path)
    path.write_text("// Exported today\n" + json.dumps(file.tree))
    with pytest.raises(osteo.InputError, match="begins with a comment"):
        osteo.io.load(path)


@pytest.mark.parametrize(("line", "opacity"), [("Tr 0.25", 0.75), ("Tr 0.25\nd 0.5", 0.5)])
def test_a_library_in_a_folder_has_its_textures_beside_it(tmp_path, line, opacity):
    (tmp_path / "looks").mkdir()
    Image.new("RGB", (2, 2)).save(tmp_path / "looks" / "skin.png")
    (tmp_path / "looks" / "a.mtl").write_text(f"newmtl skin\nmap_Kd skin.png\n{line}\n")
    (tmp_path / "a.obj").write_text(
        "mtllib looks/a.mtl\nv 0 0 0\nv 1 0 0\nv 0 2 0\nvt 0 0\nusemtl skin\nf 1/1 2/1 3/1\n"
    )
    saved = rebind(tmp_path / "a.obj", tmp_path / "out.glb", skeleton=shapes.two_bones())
    look = saved.tree["materials"][0]["pbrMetallicRoughness"]
    assert "baseColorTexture" in look
    assert look["baseColorFactor"][3] == opacity


@pytest.mark.parametrize("names", [("X", "A", "C", "E"), ("rest", "MBP", "E", "O")])
def test_a_dat_counts_frames_from_one(tmp_path, names):
    lines = (f"{frame} {name}" for frame, name in zip((1, 13, 25, 49), names, strict=True))
    (tmp_path / "a.dat").write_text("\r\n".join(["MohoSwitch1", *lines]))
    cues = osteo.face.load_cues(tmp_path / "a.dat")
    assert [cue.start for cue in cues] == [0, 0.5, 1, 2]
    assert [cue.sound for cue in cues] == [f"rhubarb:{letter}" for letter in "XACE"]
    assert osteo.face.load_cues(tmp_path / "a.dat", fps=48)[-1].start == 1


@pytest.mark.parametrize("option", ["match", "save_match"])
def test_a_report_never_takes_the_place_of_a_match(tmp_path, option):
    (tmp_path / "m.json").write_text("mine")
    for name in ("a.bvh", "a.glb"):
        (tmp_path / name).touch()
    files = [tmp_path / name for name in ("a.bvh", "a.glb", "b.glb")]
    with pytest.raises(osteo.InputError, match="needs that file"):
        osteo.batch.retarget(*files, report=tmp_path / "m.json", **{option: tmp_path / "m.json"})
    assert (tmp_path / "m.json").read_text() == "mine"
