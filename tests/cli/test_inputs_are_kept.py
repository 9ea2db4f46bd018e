"""No output, report or side file takes the place of a file that the command reads."""

import json
import os
from pathlib import Path

import pytest
from PIL import Image

import osteo.io
from support import avatars
from support.gltf_kit import skinned_tube
from support.systems import symlink
from support.walkers import walk


def linked_tube(buffer="data.bin", image="skin.png", name="a.gltf"):
    """Writes a .gltf whose buffer and image are files of the given names."""
    file, path = skinned_tube(), Path(name)
    file.add("images", uri=image)
    Image.new("RGB", (2, 2)).save(path.with_name(image), "PNG")
    file.save(path)
    path.with_name("the dáta.bin").rename(path.with_name(buffer))
    file.tree["buffers"][0]["uri"] = buffer
    path.write_text(json.dumps(file.tree))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(run, *words, written=()):
    before, result = contents(), run(*words)
    assert result.exit_code == 1
    assert "also an input" in result.stderr or "needs that file" in result.stderr
    assert {p: data for p, data in contents().items() if str(p) not in written} == before


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"buffer": "b.glb"}, "bind a.gltf -o b.glb"),
        ({"image": "b.gltf"}, "bind a.gltf -o b.gltf"),
        ({"buffer": "a_lod2.glb"}, "decimate a.gltf -o a.glb --faces 300,200"),
        ({}, "preview a.gltf -o skin.png --size 64"),
        ({"buffer": "r.json"}, "check a.gltf --report r.json"),
        ({"image": "r.html"}, "check a.gltf --report r.html"),
    ],
)
def test_the_buffers_and_images_of_an_input(run, files, command):
    if command.startswith("decimate"):
        pytest.importorskip("meshoptimizer")
    linked_tube(**files)
    assert_refused(run, *command.split())


@pytest.mark.parametrize("link", [os.link, symlink])
@pytest.mark.parametrize("command", ["bind a.gltf -o b.glb", "preview a.gltf -o b.png --size 64"])
def test_a_link_to_one(run, link, command):
    linked_tube()
    link("data.bin", command.split()[3])
    assert_refused(run, *command.split())


def test_a_material_library_and_the_buffer_of_a_skeleton(run):
    linked_tube(buffer="rig.glb")
    Path("looks.glb").write_text("newmtl skin\n")
    Path("a.obj").write_text("mtllib looks.glb\nv 0 0 0\nv 1 0 0\nv 0 2 0\nf 1 2 3\n")
    Path("sub").mkdir()
    for output in ("looks.glb", "sub/../rig.glb"):
        assert_refused(run, "bind", "a.obj", "--skeleton", "a.gltf", "-o", output)


@pytest.mark.parametrize("words", [("-o", "b.glb", "--report", "c.json"), ("-o", "c.glb")])
def test_the_config(run, words):
    linked_tube()
    Path("c.json").write_text("jobs = 1\n")
    symlink("c.json", "c.glb")
    assert_refused(run, "bind", "a.gltf", "--config", "c.json", *words)


def test_the_buffer_of_a_file_that_is_up_to_date_while_other_reports_are_written(run):
    Path("in").mkdir()
    linked_tube(buffer="r.json", name="in/a.gltf")
    assert run("bind", "in", "-o", "out").exit_code == 0
    reports = "--report", "in/r.json", "--report", "r.json"
    assert_refused(run, "bind", "in", "-o", "out", *reports, written=["r.json"])
    assert json.loads(Path("r.json").read_text())["files"][0]["status"] == "skipped"


def test_the_input_of_another_job(run):
    avatars.avatar().save(Path("avatar.vrm"))
    for name in ("hero.vrma", "other.vrma"):
        osteo.io.save_vrma(Path("in", name), walk()[0])
    Path("out").mkdir()
    symlink("../in/other.vrma", "out/hero.Walk.vrma")
    kept = Path("in/other.vrma").read_bytes()
    run("retarget", "in", "avatar.vrm", "-o", "out", "--format", "vrm", "--report", "r.json")
    hero, other = json.loads(Path("r.json").read_text())["files"]
    assert (hero["status"], other["status"]) == ("done", "done")
    assert "also an input" in str(hero["findings"])
    assert Path("in/other.vrma").read_bytes() == kept


def test_a_saved_match(run):
    avatars.avatar().save(Path("avatar.gltf"))
    osteo.io.save_vrma("walk.vrma", walk()[0])
    words = "retarget", "walk.vrma", "avatar.gltf", "-o", "out.glb", "--save-match"
    for name in ("the dáta.bin", "./out.glb"):
        assert_refused(run, *words, name)

    assert run(*words, "m.json").exit_code == 0
    Path("m.json").write_text(edited := Path("m.json").read_text() + "\n\n")
    assert run(*words, "m.json", "--match", "./m.json").exit_code == 0
    assert Path("m.json").read_text() == edited


def test_in_place_replaces_the_input_alone(run):
    linked_tube()
    before = contents()
    assert run("bind", "a.gltf", "--in-place").exit_code == 0
    assert [path for path, data in contents().items() if data != before[path]] == [Path("a.gltf")]
