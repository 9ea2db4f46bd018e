"""`osteo save-weights`, `load-weights` and `move-weights`."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import maya_files, shapes
from support.gltf_kit import File, two_joints

TUBE, BALL = shapes.tube(), shapes.ball(0.3, (0, 2.5, 0))
RAMP = np.c_[1 - TUBE[0][:, 1] / 2, TUBE[0][:, 1] / 2].clip(0, 1)


def character(path, tube=(1, 0), ball=(0.5, 0.5)):
    file = two_joints()
    for name, mesh, dense in (("Tube", TUBE, tube), ("Ball", BALL, ball)):
        values = np.zeros((len(mesh[0]), 4))
        values[:, :2] = dense
        file.add_mesh(mesh, np.tile([0, 1, 0, 0], (len(values), 1)), values, skin=0, name=name)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return file.save(Path(path))


def weights_in(path):
    file = File(path)
    return [file.dense(*pair) for pair in file.skinned()]


def from_maya(name, mesh=TUBE, dense=RAMP, joints=("ns:A", "ns:B")):
    layers = maya_files.layers(dense[::-1], joints)
    maya_files.write(Path(name), {"bodyShape": mesh[0][::-1] * 100}, layers)


def test_a_file_from_maya_changes_its_own_mesh_and_nothing_else(run):
    character("in.glb")
    from_maya("tube.xml")
    result = run("load-weights", "in.glb", "--weights", "tube.xml", "-o", "out.glb", "--strict")
    assert (result.exit_code, result.stderr) == (0, "")
    assert f"{len(BALL[0])} vertices with no weight in the file" in result.stdout
    tube, ball = weights_in("out.glb")
    assert_allclose(tube, RAMP, atol=1e-5)
    assert_allclose(ball, 0.5)
    assert File("out.glb").apart_from_weights() == File("in.glb").apart_from_weights()


def test_several_files_are_applied_and_a_missing_joint_fails_strict_until_renamed(run):
    character("in.glb")
    from_maya("tube.json")
    from_maya("ball.json", BALL, np.tile([0.25, 0.75], (len(BALL[0]), 1)), ("A", "ns:head"))
    words = "load-weights in.glb --weights tube.json --weights ball.json -o out.glb --strict"
    result = run(*words.split())
    assert (result.exit_code, Path("out.glb").exists()) == (1, False)
    assert "ball.json: " in result.stderr
    assert "ns:head" in result.stderr
    assert "there is no joint 'C'" in run(*words.split(), "--rename", "head", "C").stderr
    assert run(*words.split(), "--rename", "head", "B").exit_code == 0
    tube, ball = weights_in("out.glb")
    assert_allclose(tube, RAMP, atol=1e-5)
    assert_allclose(ball[:, 1], 0.75)


def test_a_bare_mesh_takes_a_skeleton_and_the_weights(run):
    character("rig.glb")
    lines = [f"v {x} {y} {z}" for x, y, z in TUBE[0]] + [
        f"f {a} {b} {c}" for a, b, c in TUBE[1] + 1
    ]
    Path("in.obj").write_text("\n".join(lines))
    from_maya("tube.json")
    words = ["load-weights", "in.obj", "--weights", "tube.json", "-o", "out.glb"]
    assert "--skeleton" in run(*words).stderr
    assert run(*words, "--skeleton", "rig.glb").exit_code == 0
    file = File("out.glb")
    heights = file.array(file.skinned()[0][0]["attributes"]["POSITION"])[:, 1]
    assert_allclose(weights_in("out.glb")[0][:, 1], (heights / 2).clip(0, 1), atol=1e-5)


def test_the_chosen_mesh_is_saved_in_centimetres(run):
    character("in.glb", RAMP)
    result = run("save-weights", "in.glb", "--mesh", "t*", "-o", "a.json")
    assert "a.json: 338 vertices bound to 2 joints" in result.stdout
    [shape] = json.loads(Path("a.json").read_text())["deformerWeight"]["shapes"]
    assert shape["name"] == "Tube"
    assert_allclose([point["value"] for point in shape["points"]], TUBE[0] * 100, atol=1e-4)
    assert (
        "none of Tube, Ball" in run("save-weights", "in.glb", "--mesh", "x", "-o", "b.xml").stderr
    )
    assert ".json, .xml" in run("save-weights", "in.glb", "-o", "b.glb").stderr


@pytest.mark.parametrize("form", [(), ("--format", "xml")])
def test_folders_go_out_and_back_and_only_what_changed_is_made_again(run, form):
    for place, tube in (("hero.glb", RAMP), ("npc/hero.glb", RAMP[:, ::-1])):
        character(f"painted/{place}", tube)
        character(f"plain/{place}")
    save = ["save-weights", "painted", "-o", "skins", "-j", 1, *form]
    load = ["load-weights", "plain", "--weights", "skins", "-o", "out", "-j", 1]
    assert "2 done" in run(*save, "--report", "sheet.html").stdout
    assert Path("skins/npc/hero.xml" if form else "skins/npc/hero.json").exists()
    assert "2 done" in run(*load).stdout
    assert_allclose(weights_in("out/hero.glb")[0], RAMP, atol=1e-6)
    assert_allclose(weights_in("out/npc/hero.glb")[0], RAMP[:, ::-1], atol=1e-6)

    character("painted/hero.glb", (0, 1))
    assert "1 done, 1 up to date" in run(*save, "--report", "sheet.html").stdout
    character("plain/new.glb")
    result = run(*load)
    assert "1 done, 1 up to date, 1 failed" in result.stdout
    assert f"no weight file {Path('skins/new.json')} or" in result.stderr


def test_an_input_does_not_take_the_file_of_a_namesake_in_another_folder(run):
    character("plain/hero.glb")
    character("plain/npc/hero.glb")
    Path("skins").mkdir()
    from_maya("skins/hero.json")
    result = run("load-weights", "plain", "--weights", "skins", "-o", "out", "-j", 1)
    assert "1 done, 1 failed" in result.stdout
    assert not Path("out/npc/hero.glb").exists()


@pytest.mark.parametrize("given", ["skins", "skins/in.json"])
def test_a_report_cannot_replace_a_weight_file(run, given):
    character("in.glb")
    Path("skins").mkdir()
    from_maya("skins/in.json")
    result = run(
        "load-weights", "in.glb", "--weights", given, "-o", "out.glb", "--report", "skins/in.json"
    )
    assert "the run needs that file" in result.stderr
    assert "deformerWeight" in Path("skins/in.json").read_text()


def test_weight_is_moved(run):
    character("in.glb", RAMP)
    assert run("move-weights", "in.glb", "--source", "b*", "-o", "merged.glb").exit_code == 0
    assert_allclose(np.vstack(weights_in("merged.glb"))[:, 0], 1)
    run(
        "move-weights",
        "in.glb",
        "--source",
        "A",
        "--target",
        "B",
        "--fraction",
        0.5,
        "-o",
        "half.glb",
    )
    assert_allclose(weights_in("half.glb")[0][:, 0], RAMP[:, 0] / 2, atol=1e-6)
    assert "none of A, B" in run("move-weights", "in.glb", "--source", "C", "-o", "x.glb").stderr
