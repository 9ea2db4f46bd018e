"""Windows's shells, consoles, locks and drives. What can be tried on any system runs on all."""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote

import pytest
from PIL import Image

import osteo.io
from osteo.io._blender import host
from osteo.io._gltf import uris
from support.gltf_kit import File, skinned_tube
from support.systems import WINDOWS, is_wine, native

only_windows = pytest.mark.skipif(not WINDOWS, reason="is about Windows")


@pytest.fixture(autouse=True)
def source(run):
    skinned_tube().save(Path("a.glb"))


@pytest.fixture
def other_drive(tmp_path):
    """Yields a folder on a drive of its own, which is made as `subst` makes one."""
    if is_wine():  # Wine makes no such drive, but its Z: is not the drive of `tmp_path`.
        with tempfile.TemporaryDirectory(dir="Z:/tmp") as folder:
            assert tmp_path.drive != "Z:"
            yield Path(folder)
        return
    define, folder = ctypes.windll.kernel32.DefineDosDeviceW, tmp_path / "drive"
    folder.mkdir()
    drive = absent_drive()
    assert define(0, drive, str(folder))
    yield Path(drive, "/")
    define(2, drive, None)


def absent_drive():
    return next(f"{letter}:" for letter in "QRSTUVW" if not Path(f"{letter}:/").exists())


def command(*words, **environment):
    """Runs the real command, since click's test runner has its own arguments and streams."""
    return subprocess.run(
        [sys.executable, "-m", "osteo", *words],
        env=os.environ | environment,
        capture_output=True,
        timeout=120,
    )


def test_a_pattern_of_joints_is_not_expanded_and_one_of_inputs_is():
    file = skinned_tube()
    file.tree["nodes"][file.tree["skins"][0]["joints"][1]]["name"] = "spike"
    file.save(Path("viking.glb"))
    result = command("bind", "v*.glb", "-o", "out", "--exclude", "*ik*")
    assert result.returncode == 0, result.stderr
    saved = File("out/viking.glb")
    assert saved.dense(*saved.skinned()[0]).max(axis=0).tolist() == [1, 0]


@only_windows
def test_a_tilde_is_the_home_folder(tmp_path):
    assert command("bind", "a.glb", "-o", "~/out/", USERPROFILE=str(tmp_path)).returncode == 0
    assert Path("out/a.glb").exists()


@pytest.mark.parametrize("encoding", ["cp437", "cp1252"])
def test_names_that_the_console_lacks_are_escaped(encoding):
    Path("Zoë's files").mkdir()
    skinned_tube().save(Path("Zoë's files/勇者 é.glb"))
    Path("Zoë's files/空.glb").touch()
    words = "bind", "Zoë's files", "-o", "déjà vu", "--jobs", "2", "--report", "é.json"
    result = command(*words, PYTHONIOENCODING=encoding)
    assert native("déjà vu/") + "\\u52c7\\u8005 é.glb: " in result.stdout.decode(encoding)
    assert result.stderr.decode(encoding).splitlines() == [
        native("Zoë's files/") + "\\u7a7a.glb: failed: the file is empty"
    ]
    files = json.loads(Path("é.json").read_bytes())["files"]
    assert {Path(file["input"]).name for file in files} == {"勇者 é.glb", "空.glb"}
    assert osteo.io.load("déjà vu/勇者 é.glb").characters


def assert_kept(result, reason):
    assert (result.exit_code, result.stderr) == (1, f"Error: b.glb: cannot be written: {reason}\n")
    assert (sorted(map(str, Path().iterdir())), Path("b.glb").read_text()) == (
        ["a.glb", "b.glb"],
        "old",
    )


@only_windows
def test_a_read_only_target_is_one_line(run):
    Path("b.glb").write_text("old")
    Path("b.glb").chmod(0o444)
    assert_kept(run("bind", "a.glb", "-o", "b.glb"), "it is read-only")


@only_windows
def test_an_open_target_is_one_line(run):
    Path("b.glb").write_text("old")
    with Path("b.glb").open("rb"):
        result = run("bind", "a.glb", "-o", "b.glb")
    assert_kept(result, "it is open in another program, or access is denied")


@only_windows
def test_a_drive_that_is_not_there_is_one_line(run):
    for words in (
        ["-o", f"{absent_drive()}/b.glb"],
        ["-o", "b.glb", "--report", f"{absent_drive()}/r.json"],
    ):
        result = run("bind", "a.glb", *words)
        assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
        assert "cannot be written" in result.stderr


@only_windows
def test_a_link_and_the_journal_reach_across_drives(run, other_drive):
    Path("in").mkdir()
    Image.new("RGB", (2, 2)).save("skin é.png")
    file = skinned_tube()
    file.add("images", uri="../skin%20%C3%A9.png")
    file.save(Path("in/b.gltf"))
    words = "bind", "in", "-o", other_drive / "out"
    assert run(*words).exit_code == 0
    [image] = File(other_drive / "out/b.gltf").tree["images"]
    assert Path(unquote(image["uri"].removeprefix("file:///"))).samefile("skin é.png")
    assert "1 up to date" in run(*words).stdout


@only_windows
def test_a_skeleton_and_a_texture_may_be_on_another_drive(run, other_drive):
    Image.new("RGB", (2, 2)).save(texture := other_drive / "skin.png")
    rig = skinned_tube().save(other_drive / "rig.glb")
    Path("b.mtl").write_text(f"newmtl skin\nmap_Kd {texture}\n")
    Path("b.obj").write_text(
        "mtllib b.mtl\nusemtl skin\nv 0 0 0\nv 1 0 0\nv 0 2 0\nvt 0 0\nf 1/1 2/1 3/1\n"
    )
    words = "bind", "b.obj", "--skeleton", rig, "-o", "out/", "--allow-outside"
    assert run(*words).exit_code == 0
    saved = File("out/b.glb")
    assert saved.view(saved.tree["images"][0]["bufferView"]) == texture.read_bytes()
    assert "1 up to date" in run(*words).stdout


@pytest.mark.parametrize("uri", ["//host/a/b.png", "\\\\host\\a\\b.png", "%2F%5Chost/a/b.png"])
def test_a_link_to_another_machine_is_not_looked_for(monkeypatch, uri):
    with monkeypatch.context() as patch:
        patch.setattr(Path, "is_file", lambda path: True)
        assert uris.local_path(uri, Path()) is None


def test_the_newest_installed_blender_is_found(monkeypatch, tmp_path):
    for version in ("4.5", "4.10", "3.6"):
        (folder := tmp_path / "Blender Foundation" / f"Blender {version}").mkdir(parents=True)
        (folder / "blender.exe").touch()
    monkeypatch.setenv("PROGRAMFILES", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("OSTEO_BLENDER", raising=False)
    monkeypatch.delitem(sys.modules, "bpy", raising=False)
    monkeypatch.setattr(host, "find_spec", lambda name: None)
    assert Path(host.command()[0]).parent.name == "Blender 4.10"
