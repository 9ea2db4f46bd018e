import json
from base64 import b64decode

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal
from PIL import Image

import osteo.io
from osteo import _core
from osteo._pictures.characters import weights_panel
from osteo._pictures.poses import PoseSheet
from osteo.cli import main
from support import mannequins, shapes
from support.gltf_kit import File, rebind, skinned_tube, two_joints


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_the_nearer_triangle_covers_exactly_its_pixels():
    near, far = [[2, 2, 1], [12.2, 2, 1], [2, 12.2, 1]], [[-99, -99, 0], [999, 0, 0], [0, 999, 0]]
    colours = np.repeat([[1.0, 0, 0], [0, 0, 1]], 3, axis=0)
    y, x = np.indices((16, 20)) + 0.5
    for faces in ([[0, 1, 2], [3, 4, 5]], [[3, 4, 5], [2, 1, 0]]):
        pixels = np.zeros((16, 20, 3), np.uint8)
        _core.draw_mesh(osteo.Mesh(near + far, faces)._arrays, colours, pixels, 20)
        assert_array_equal(pixels[..., 0] > 0, (x > 2) & (y > 2) & (x + y < 14.2))
        assert_array_equal(pixels[..., 2] > 0, pixels[..., 0] == 0)


def test_a_preview_shows_each_joint_in_its_colour_at_rest_and_bent(tmp_path):
    rebind(skinned_tube().save(tmp_path / "in.glb"), tmp_path / "in.glb")
    assert (
        run("preview", tmp_path / "in.glb", "-o", tmp_path / "a.png", "--size", 200).exit_code == 0
    )
    hue, saturation, _ = np.array(Image.open(tmp_path / "a.png").convert("HSV")).transpose(2, 0, 1)
    assert len(hue) == 200
    rest, bent = np.array_split(saturation > 110, 2, axis=1)
    upper, lower = (np.median(hue[row, : rest.shape[1]][rest[row]]) for row in (40, 150))
    assert abs(upper - lower) > 50
    assert bent.any(axis=0).sum() > 1.5 * rest.any(axis=0).sum()


@pytest.mark.parametrize("left_behind", [False, True])
def test_the_sheet_of_poses_marks_what_the_check_finds(tmp_path, left_behind):
    mesh, weights, _ = mannequins.skin(mannequins.cuff(left_behind), shapes.two_bones())
    joints, values = np.zeros((2, len(weights), 4))
    joints[:, 1], values[:, :2] = 1, weights.to_dense()
    file = two_joints()
    file.add_mesh((mesh.vertices, mesh.triangles), joints, values, skin=0)
    path = file.save(tmp_path / "in.glb")
    assert run("preview", path, "--poses", "-o", tmp_path / "a.png", "--size", 300).exit_code == 0
    red, green, _ = np.array(Image.open(tmp_path / "a.png"), int).transpose(2, 0, 1)
    assert red.shape == (300, 4 * 300)
    assert (red - green > 80).any() == left_behind
    assert ("a gap opens on turning" in run("check", path).output) == left_behind
    refusal = run("preview", path, "--poses", "--clip", "walk", "-o", tmp_path / "b.png")
    assert "cannot be used together" in refusal.stderr


@pytest.mark.parametrize("side", [(1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1)])
def test_a_fault_is_shown_whichever_side_it_is_on(side):
    mesh, skeleton = osteo.Mesh(*shapes.tube()), shapes.two_bones()
    poses = PoseSheet([mesh], [osteo.auto_weights(mesh, skeleton)], skeleton)
    outwards = mesh.vertices @ side
    is_marked = (outwards > 0.95 * outwards.max()) & (np.abs(mesh.vertices[:, 1] - 0.5) < 0.2)
    picture = poses.view(poses.motion.poses[0], 200, np.flatnonzero(is_marked))
    red, green, _ = np.array(picture, int).transpose(2, 0, 1)
    assert (red - green > 80).any()


def test_no_bone_is_drawn_beyond_the_body(tmp_path):
    plain = File()
    plain.add_mesh(shapes.cube())
    skeleton = osteo.Skeleton([(0, -50, 0), (0, 0, 0)], [-1, 0])
    [character] = osteo.io.load(plain.save(tmp_path / "in.glb"), skeleton=skeleton).characters
    panel = weights_panel("", [character], [character.skeleton.pose()])
    assert panel.bones[..., 1].max() <= panel.vertices[:, 1].max() < character.skeleton.tails[1, 1]


def test_a_preview_needs_a_skin_and_a_pictures_name(tmp_path):
    plain = File()
    plain.add_mesh(shapes.cube())
    path = plain.save(tmp_path / "in.glb")
    assert "no skinned mesh" in run("preview", path, "-o", tmp_path / "a.png").stderr
    assert "must end in .png" in run("preview", path, "-o", path).stderr


def test_every_real_character_has_a_preview(character, tmp_path):
    assert run("preview", character, "-o", tmp_path / "a.png", "--size", 128).exit_code == 0
    saturation = np.array(Image.open(tmp_path / "a.png").convert("HSV"))[..., 1]
    assert (saturation > 90).mean() > 0.005


def test_the_demo_binds_a_dirty_character_and_animates_it(tmp_path):
    result = run("demo", "-o", tmp_path)
    assert result.exit_code == 0
    for words in ("separate shells", "on seams", "wound the wrong way", "with no area"):
        assert words in result.stdout
    assert "warning" not in result.output
    assert Image.open(tmp_path / "demo.png").height == 720

    [walker] = osteo.io.load(tmp_path / "walking.glb").characters
    [walk], hips = walker.clips, walker.skeleton.index("hips")
    assert walker.skeleton.joint_matrices(walk.sample(walk.duration))[hips, 2, 3] > 1

    file = File(tmp_path / "demo.glb")
    [character] = osteo.io.load(tmp_path / "demo.glb").characters
    skeleton, face = character.skeleton, character.weights[character.mesh_names.index("Face")]
    assert (face.to_dense()[:, skeleton.index("head")] == 1).all()
    fingertip = np.linalg.norm(
        character.meshes[0].vertices - skeleton.heads[skeleton.index("ring_end.L")], axis=1
    )
    assert set(character.weights[0].joints[fingertip < 0.013, 0]) == {skeleton.index("ring_3.L")}

    rest = file.shown()
    assert rest == pytest.approx(np.vstack([mesh.vertices for mesh in character.meshes]), abs=1e-5)
    [animation] = file.tree["animations"]
    for channel, sampler in zip(animation["channels"], animation["samplers"], strict=True):
        keys = file.array(sampler["output"])
        assert keys[0] == pytest.approx(keys[-1], abs=1e-6)
        file.tree["nodes"][channel["target"]["node"]]["rotation"] = keys[10].tolist()
    assert np.linalg.norm(file.shown() - rest, axis=1).max() > 0.5


def test_a_preview_follows_links_out_of_the_folder_only_if_allowed(tmp_path):
    path = skinned_tube().save(tmp_path / "in.glb")
    rebind(path, tmp_path / "in.gltf")
    tree = json.loads((tmp_path / "in.gltf").read_text())
    (tmp_path / "in.bin").write_bytes(b64decode(tree["buffers"][0]["uri"].split(",")[1]))
    tree["buffers"][0]["uri"] = "../in.bin"
    (tmp_path / "below").mkdir()
    (tmp_path / "below" / "in.gltf").write_text(json.dumps(tree))
    words = "preview", tmp_path / "below" / "in.gltf", "-o", tmp_path / "a.png", "--size", 64
    assert "--allow-outside" in run(*words).stderr
    assert run(*words, "--allow-outside").exit_code == 0
