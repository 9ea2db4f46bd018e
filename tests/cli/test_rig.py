"""`osteo rig`, with its outputs read by code that shares nothing with Osteo."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import osteo.io
from support import creatures, shapes
from support.fbx_oracles import by_blender, joined
from support.gltf_kit import File, skinned_tube
from support.walkers import biped, walk


def write_obj(path, mesh):
    lines = [f"v {x} {y} {z}" for x, y, z in mesh[0]] + [
        f"f {a} {b} {c}" for a, b, c in mesh[1] + 1
    ]
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("\n".join(lines))


def joint_names(file):
    return [file.tree["nodes"][node]["name"] for node in file.tree["skins"][0]["joints"]]


def test_it_rigs_and_animates_a_gltf_and_keeps_its_material_uvs_and_shapes(run):
    vertices, faces = creatures.person()
    source = File()
    primitive = source.add_mesh((vertices * 100, faces), scale=[0.01] * 3, name="Hero")
    primitive["attributes"]["TEXCOORD_0"] = source.add_array(vertices[:, :2])
    primitive["targets"] = [{"POSITION": source.add_array(vertices * [1, 0, 0])}]
    primitive["material"] = source.add("materials", name="Skin", doubleSided=True)
    source.save(Path("bare.glb"))
    osteo.io.save_bvh("walk.bvh", walk()[0])

    result = run("rig", "bare.glb", "-o", "hero.glb", "--animate", "walk.bvh", "--strict")
    assert result.exit_code == 0, result.output
    assert "taken for a humanoid" in result.output
    file = File("hero.glb")
    [(kept, _)] = file.skinned()
    assert {"hips", "leftIndexDistal", "rightEye"} <= set(joint_names(file))
    assert file.tree["materials"][kept["material"]] == source.tree["materials"][0]
    assert_array_equal(file.array(kept["attributes"]["TEXCOORD_0"]), np.float32(vertices[:, :2]))
    assert_array_equal(file.array(kept["targets"][0]["POSITION"]), np.float32(vertices * [1, 0, 0]))
    assert_allclose(file.sets(kept, "WEIGHTS").sum(axis=1), 1, atol=1e-6)
    assert_allclose(file.shown(), vertices, atol=1e-5)

    [hero] = osteo.io.load("hero.glb").characters
    [moved] = hero.bake(hero.clips[0], np.linspace(0, 2.4, 9))
    lows = moved.values[:, :, 1].min(axis=1)
    assert np.abs(lows).max() < 0.03
    assert moved.values[-1, :, 2].mean() - moved.values[0, :, 2].mean() > 1.2


def test_a_vrm_is_a_humanoid_in_a_t_pose_in_metres_that_faces_z(run):
    vertices, faces = creatures.person()
    write_obj(
        "scan.obj",
        (Rotation.from_euler("xz", [90, 90], degrees=True).apply(vertices) * 100 + 7, faces),
    )
    assert run("rig", "scan.obj", "-o", "avatar.vrm", "--preset", "mixamo").exit_code == 0
    file = File("avatar.vrm")
    assert "VRMC_vrm" in file.tree["extensionsUsed"]
    vrm = file.tree["extensions"]["VRMC_vrm"]
    assert vrm["specVersion"] == "1.0"
    assert vrm["meta"] == {
        "name": "scan",
        "authors": ["Unknown"],
        "licenseUrl": "https://vrm.dev/licenses/1.0/",
    }
    nodes = {name: bone["node"] for name, bone in vrm["humanoid"]["humanBones"].items()}
    assert nodes.keys() == set(creatures.placed().names) - {"root"}
    assert len(set(nodes.values())) == len(nodes)

    at = {name: file.world(node)[:3, 3] for name, node in nodes.items()}
    for side, sign in (("left", 1), ("right", -1)):
        line = np.array(
            [at[side + part] for part in ("UpperArm", "LowerArm", "Hand", "MiddleProximal")]
        )
        assert_allclose(line[:, 1:], line[[0] * 4, 1:], atol=1e-4)
        assert (np.diff(line[:, 0]) * sign > 0.05).all()
        across = at[side + "IndexProximal"] - at[side + "LittleProximal"]
        assert abs(across[1]) < 0.01 < across[2]
        assert at[side + "Toes"][2] > at[side + "Foot"][2]
    shown = file.shown()
    assert_allclose([shown[:, 1].min(), shown[:, 1].max(), at["hips"][0]], [0, 1.7, 0], atol=1e-3)


def test_a_folder_gets_a_kind_for_each_file_a_report_and_a_contact_sheet(run):
    write_obj("in/man.obj", creatures.person("mitten"))
    write_obj("in/dog.obj", creatures.dog())
    write_obj("in/ball.obj", shapes.ball())
    skinned_tube().save(Path("in/rigged.glb"))
    result = run("rig", "in", "-o", "out", "--report", "r.json", "--report", "r.html")
    assert result.exit_code == 1
    files = {
        Path(one["input"]).stem: one for one in json.loads(Path("r.json").read_text())["files"]
    }
    assert "has a skeleton already" in files["rigged"]["reason"]
    assert "unlikely_body" in {finding["kind"] for finding in files["ball"]["findings"]}
    assert "tail1" in joint_names(File("out/dog.glb"))
    assert "leftShoulder" in joint_names(File("out/man.glb"))
    assert Path("r.html").read_text().count("<img") == 3
    assert [one.status for one in osteo.batch.rig("in/*.obj", "out")] == ["skipped"] * 3


def test_the_hips_of_an_fbx_still_travel_when_blender_imports_it(run):
    pytest.importorskip("bpy", reason="needs Blender: make test BPY=1")
    write_obj("man.obj", creatures.person("mitten"))
    osteo.io.save_bvh("walk.bvh", walk()[0])
    assert run("rig", "man.obj", "-o", "man.fbx", "--animate", "walk.bvh").exit_code == 0
    rest, *frames = map(joined, by_blender("man.fbx", [(None, 0), ("walk", 0), ("walk", 2)]))
    assert max(frame[:, 1].max() for frame in frames) < rest[:, 1].max() - 0.03
    assert (frames[1] - frames[0])[:, 2].mean() > 1


def test_a_template_and_markers_are_used(run):
    write_obj("man.obj", creatures.person("mitten"))
    osteo.io.save_bvh("studio.bvh", osteo.Clip(biped()))
    options = "--template", "studio.bvh", "--marker", "shin.L", 0.11, 0.5, 0.02, "--up", 0, 1, 0
    assert run("rig", "man.obj", "-o", "man.glb", *options).exit_code == 0
    skeleton = osteo.io.load("man.glb").characters[0].skeleton
    assert set(biped().names) <= set(skeleton.names)
    assert_allclose(skeleton.heads[skeleton.index("shin.L")], (0.11, 0.5, 0.02), atol=1e-6)


def test_options_and_markers_may_come_from_a_file(run):
    write_obj("man.obj", creatures.person("mitten"))
    Path("o.toml").write_text('[rig]\npreset = "unreal"\nmarker = [["calf_l", 0.11, 0.5, 0.02]]')
    assert run("rig", "man.obj", "-o", "man.glb", "--config", "o.toml").exit_code == 0
    skeleton = osteo.io.load("man.glb").characters[0].skeleton
    assert_allclose(skeleton.heads[skeleton.index("calf_l")], (0.11, 0.5, 0.02), atol=1e-6)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "dog.vrm", "--body", "quadruped"], "must be a humanoid"),
        (["-o", "dog.glb", "--marker", "paw", 0, 0, 0], "no joint named 'paw'"),
        (["-o", "dog.glb", "--animate", "none.bvh"], "none.bvh"),
        (["-o", "dog.glb", "--animate", "walk.bvh"], "needs a humanoid"),
        (["-o", "dog.glb", "--template", "a.glb", "--preset", "unreal"], "a template has its own"),
        (["-o", "dog.glb", "--body", "humanoid", "--strict"], "looks more like a quadruped"),
    ],
)
def test_a_failure_is_one_line_and_writes_nothing(run, words, message):
    write_obj("dog.obj", creatures.dog())
    osteo.io.save_bvh("walk.bvh", osteo.Clip(biped()))
    result = run("rig", "dog.obj", *words)
    assert result.exit_code == 1
    assert message in result.output
    assert len(result.output.splitlines()) == 1
    assert {path.name for path in Path().iterdir()} == {"dog.obj", "walk.bvh"}
