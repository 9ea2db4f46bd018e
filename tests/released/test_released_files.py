"""The files that the first release wrote still work. write_v1.py says what each one holds."""

import json
import shutil
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import osteo
import osteo.batch
import osteo.io
from osteo.cli import main

V1, V2 = Path(__file__).with_name("v1"), Path(__file__).with_name("v2")
SCHEMA = Path(__file__).parents[2] / "docs" / "report.schema.json"


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(V1, tmp_path / "v1"))


def run(*words):
    return CliRunner().invoke(main, words, catch_exceptions=False)


def read_json(path):
    return json.loads(Path(path).read_text("utf-8"))


@pytest.mark.parametrize(
    "load",
    [lambda: osteo.io.load_shapes("face.shapes"), lambda: osteo.io.load("face.glb").shapes[0]],
    ids=["store", "gltf"],
)
def test_shapes_keep_their_deltas_their_inbetween_and_their_corrective(load):
    shapes = load()
    assert list(shapes.names) == ["smile", "half", "open", "fix"]
    assert sorted(shapes.vertices.tolist()) == [[x, y, 0] for x in range(3) for y in range(3)]
    x, y, _ = shapes.vertices.T
    smile, half = np.outer(x, [0, 0, 0.5]), np.outer(x, [0, 0.125, 0])
    opened, fix = np.outer(y, [0, -0.25, 0]), np.outer(y, [0.0625, 0, 0])
    for values, moves in (
        ({"smile": 1}, smile),
        ({"smile": 0.25}, half),
        ({"smile": 0.625}, (half + smile) / 2),
        ({"open": 1}, opened),
        ({"smile": 1, "open": 0.5}, smile + (opened + fix) / 2),
    ):
        assert_allclose(shapes.evaluate(values), shapes.vertices + moves, atol=1e-6)


def test_shapes_of_version_2_follow_their_joint():
    asset = osteo.io.load(V2 / "arm.glb")
    posed = {"pose": asset.clips[0].sample([0, 0.1, 0.2]), "skeleton": asset.characters[0].skeleton}
    assert not asset.clips[0].shapes
    for shapes in (asset.shapes[0], osteo.io.load_shapes(V2 / "arm.shapes")):
        moves = np.array([(0, 0, 0), (0.25, 0, 0), (0, 0, 0.5)])[:, None]
        assert_allclose(shapes.evaluate({}, **posed), shapes.vertices + moves, atol=1e-6)


def test_presets_set_a_face():
    presets = osteo.face.load_presets("presets.json")
    assert presets == {"happy": {"smile": 1, "open": 0.5}, "gêné": {"smile": 0.25}}
    corner = osteo.io.load_shapes("face.shapes").evaluate(presets["happy"])[-1]
    assert_allclose(corner, [2.0625, 1.75, 1], atol=1e-6)


def test_the_edited_match_retargets():
    """The motion turns three joints by 0.5, and the left toe was taken out of the match."""
    words = "retarget", "motions/bend.bvh", "hero.glb", "--no-lock-feet", "-o", "out.glb"
    for options, left_toe in ((["--match", "match.json"], 0), ([], 0.5)):
        assert run(*words, *options).exit_code == 0
        [clip] = osteo.io.load("out.glb").characters[0].clips
        joints = [clip.skeleton.index(name) for name in ("forearm.L", "toe.R", "toe.L")]
        turns = osteo.rotations.to_vector(clip.sample(1).rotations[joints])
        assert_allclose(np.linalg.norm(turns, axis=1), [0.5, 0.5, left_toe], atol=1e-3)


def test_options_from_toml_reach_their_commands():
    assert run("bind", "--config", "osteo.toml").exit_code == 0
    assert read_json("for-the-engine.json")["files"][0]["status"] == "done"
    [tube] = osteo.io.load("for-the-engine/tube.glb").characters
    dense, y = tube.weights[0].to_dense(), tube.meshes[0].vertices[:, 1]
    assert_array_equal(dense.max(axis=1), 1)
    assert (dense[y < 0.9] == [1, 0, 0]).all()
    assert (dense[y > 1.1] == [0, 1, 0]).all()  # C, from y = 2 on, is excluded.

    data = Path("for-the-engine/tube.glb").read_bytes()
    gltf = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])
    weights = gltf["accessors"][gltf["meshes"][0]["primitives"][0]["attributes"]["WEIGHTS_0"]]
    assert weights["componentType"] == 5121  # Unsigned bytes.

    assert run("check", "assets/tube.glb").exit_code == 0
    checked = run("check", "assets/tube.glb", "--config", "osteo.toml", "--json")
    [outcome] = json.loads(checked.stdout)["files"]
    assert "too_many_influences" in [finding["kind"] for finding in outcome["findings"]]


def retarget_folder(**options):
    options = {"match": "match.json", "fps": 2} | options
    [outcome] = osteo.batch.retarget("motions", "hero.glb", "clips", **options)
    return outcome


def test_the_journal_skips_an_unchanged_file_until_the_version_changes():
    outcome = retarget_folder()
    assert outcome.status == ("skipped" if osteo.__version__ == "0.1.0" else "done")
    assert (outcome.vertex_count, outcome.joint_count) == (8, 16)
    assert outcome.report.find("match").message == "hips: hips -> hips"


@pytest.mark.parametrize("changed", ["motions/bend.bvh", "match.json", "clips/bend.glb", "options"])
def test_the_journal_does_not_hide_a_change(changed):
    if changed != "options":
        Path(changed).write_bytes(Path(changed).read_bytes() + b"\n")
    assert retarget_folder(lock_feet=changed != "options").status == "done"


def test_weights_that_the_release_bound_are_made_again_once():
    """Binding has gained options since, whose defaults give other weights."""
    statuses = [osteo.batch.bind("assets", "bound").outcomes[0].status for _ in range(2)]
    assert statuses == ["done", "skipped"]


def test_a_folder_with_a_journal_is_known_as_output_and_not_searched_for_inputs():
    Path("scene.blend").unlink()
    inputs = {outcome.input.as_posix() for outcome in osteo.batch.bind(".", "again", jobs=2)}
    assert inputs == {"assets/tube.glb", "broken.glb", "face.glb", "hero.glb"}


def typed_keys(value, path=""):
    """Yields the path of every value in a JSON tree, with its type."""
    yield path, float if type(value) is int else type(value)
    if isinstance(value, dict):
        for key, item in value.items():
            yield from typed_keys(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from typed_keys(item, f"{path}[]")


def test_the_report_fits_the_schema_and_a_new_one_says_all_that_it_said():
    old = read_json("report.json")
    jsonschema.validate(old, read_json(SCHEMA))
    words = "bind", "assets/tube.glb", "broken.glb", "-o", "scratch", "--report", "new.json"
    assert run(*words).exit_code == 1
    new = read_json("new.json")
    assert set(typed_keys(old)) <= set(typed_keys(new))
    assert (new["version"], new["command"]) == (old["version"], old["command"])
    for before, now in zip(old["files"], new["files"], strict=True):
        for key in ("status", "vertex_count", "joint_count"):
            assert now[key] == before[key]
        found = {finding["kind"]: finding for finding in now["findings"]}
        for finding in before["findings"]:
            assert found[finding["kind"]] | {"message": ""} == finding | {"message": ""}
