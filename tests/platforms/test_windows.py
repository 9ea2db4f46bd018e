"""The Windows wheel and zip, under Wine. The short run is the tests with "short" in their names."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import osteo.io
import platforms
from support import creatures, wine
from support.agreement import mean_l1
from support.gltf_kit import File

pytestmark = pytest.mark.windows
LIBRARY = (
    "core api base model anatomy weights placement deform shapes face bezier ik motion io released"
)
SHORT = (
    "cli/test_windows_habits.py",
    "cli/test_failing_alone.py::test_a_file_that_runs_too_long_fails_alone",
    "core/test_rays.py",
    "weights/test_heat_equation.py",
)


@pytest.fixture(scope="module", autouse=True)
def installed():
    wine.install()
    yield
    wine.stop()


@pytest.fixture
def say(capsys):
    """Returns a function that shows a line of results, though the test passes."""

    def show(line):
        with capsys.disabled():
            print(f"\n{line}")

    return show


def run_tests(names, **settings):
    """Runs tests inside Wine, and returns their counts."""
    options = "-q", "--tb=short", "-p", "no:cacheprovider", "--basetemp", "C:\\Zoë's tests"
    wine.stop()  # A process that an earlier failure left would hold files of that folder.
    files = (f"tests/{name}" for name in names)
    output = wine.run(
        wine.PYTHON, "-m", "pytest", *options, *files, settings=settings, timeout=3000
    )
    return re.findall(r"^\d+ passed.*", output, re.MULTILINE)[-1]


def test_a_short_list_of_tests_passes(say):
    say(run_tests(SHORT))


def test_the_commands_tests_pass(say):
    say(run_tests(["cli"]))


def test_the_librarys_tests_pass_on_blenders_numpy(say):
    """The default integer of NumPy 1 has 32 bits on Windows."""
    say(run_tests(LIBRARY.split(), PYTHONPATH=wine.path(wine.packages("numpy1"))))


def write_bare(source, target):
    """Writes a character's meshes without its skeleton."""
    file = File()
    for character in osteo.io.load(source).characters:
        for mesh in character.meshes:
            file.add_mesh((mesh.vertices, mesh.triangles))
    file.save(target)


def assert_commands_agree(characters, folder, say):
    """Rigs and binds the characters on both systems, and compares the weights of each."""
    inputs = {"bind": folder / "à lier", "rig": folder / "à gréer"}
    for path in inputs.values():
        path.mkdir()
    for path in characters:
        shutil.copy(path, inputs["bind"])
        write_bare(path, inputs["rig"] / path.name)
    for command, source in inputs.items():
        words = command, source.name, "--jobs", "2", "--quiet", "-o"
        here, there = folder / f"{command} here", folder / f"{command} là"
        subprocess.run([sys.executable, "-m", "osteo", *words, here], cwd=folder, check=True)
        wine.run(wine.OSTEO, *words, there, folder=folder)
        gaps = {path.stem: mean_l1(here / path.name, there / path.name) for path in characters}
        worst = max(gaps, key=gaps.get)
        say(f"{command}: the largest mean L1 of {len(gaps)} is {gaps[worst]:.2g}, in {worst}")
        assert {name: gap for name, gap in gaps.items() if not gap < 0.001} == {}


def demo_characters(folder):
    subprocess.run([sys.executable, "-m", "osteo", "demo", "-o", folder / "demo"], check=True)
    return [folder / "demo" / name for name in ("demo.glb", "walking.glb")]


def test_a_short_run_of_the_commands_agrees_with_linux(tmp_path, say):
    assert_commands_agree(demo_characters(tmp_path), tmp_path, say)


def test_the_commands_agree_with_linux(tmp_path, say):
    if corpus := os.environ.get("OSTEO_CORPUS"):
        characters = sorted(Path(corpus, "characters").glob("*.glb"))
    else:
        characters = demo_characters(tmp_path)
    assert_commands_agree(characters, tmp_path, say)


def test_the_zip_installs_into_blender_and_rigs_a_character(tmp_path, say):
    mesh, z_up = osteo.Mesh(*creatures.person()), np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    np.savez(tmp_path / "bare.npz", vertices=mesh.vertices @ z_up, faces=mesh.triangles)
    (profile := tmp_path / "Zoë's profile").mkdir()
    output = wine.run(
        wine.WINDOWS.python() / "python.exe",
        *(platforms.ROOT / "tests/extension/scripts/rig_a_file.py", "--"),
        platforms.ROOT / "dist" / f"osteo-{osteo.__version__}-{wine.WINDOWS.name}.zip",
        *(tmp_path / "bare.npz", tmp_path / "rigged.npz"),
        settings={
            "PYTHONPATH": wine.path(wine.packages("blender")),
            "BLENDER_USER_RESOURCES": wine.path(profile),
        },
    )
    assert "\nfinished\n" in output, output[-8000:]
    rigged, skeleton = np.load(tmp_path / "rigged.npz"), osteo.place_skeleton(mesh)
    names = rigged["names"].tolist()
    assert sorted(names) == sorted(skeleton.names)
    weights = rigged["weights"][:, list(map(names.index, skeleton.names))]
    gap = np.abs(weights - osteo.auto_weights(mesh, skeleton).to_dense()).sum(axis=1).mean()
    say(f"Blender: the mean L1 is {gap:.2g}")
    assert gap < 0.001
