import os
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import osteo.io
from osteo.cli import main
from support import bodies, shapes
from support.gltf_kit import File, nonsense, skinned_tube, translation, two_joints

TUBE = shapes.tube()


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return skinned_tube().save(tmp_path / "in.glb")


def bind(*arguments):
    return CliRunner().invoke(main, ["bind", *arguments], catch_exceptions=False)


def weights_in(name):
    file = File(name)
    return file.dense(*file.skinned()[0])


def test_it_binds_and_sums_up_in_one_line(source):
    before = source.read_bytes()
    result = bind("in.glb", "-o", "new/out.glb", "--strict")
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout.count("\n") == 1
    assert "338 vertices bound to 2 joints" in result.stdout
    wanted = shapes.bind(TUBE, shapes.two_joints()).to_dense()
    assert_allclose(weights_in("new/out.glb"), wanted, atol=1e-3)
    assert source.read_bytes() == before


def test_the_input_is_overwritten_only_on_request(source):
    before = source.read_bytes()
    os.link(source, "alias.glb")
    for name in ("in.glb", "./in.glb", "alias.glb"):
        result = bind("in.glb", "-o", name)
        assert result.exit_code == 1
        assert "--in-place" in result.stderr
    assert bind("in.glb").exit_code == 2
    assert source.read_bytes() == before
    assert bind("in.glb", "--in-place", "-q").output == ""
    assert source.read_bytes() != before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gone.glb"], "gone.glb: cannot be read: No such file"),
        (["."], "the output must be a folder"),
        (["plain.glb"], "no skinned mesh; give it a skeleton with --skeleton"),
        (["plain.glb", "--skeleton", "in.glb", "-o", "in.glb"], "the output is also an input"),
        (["in.glb", "--exclude", "*"], "leave no deforming joint"),
        (["in.glb", "--include", "DEF-*"], "'DEF-*' matches none of A, B"),
        (["in.glb", "-o", "out.obj"], "must end in one of .glb"),
        (["in.glb", "-o", "in.glb/out.glb"], "cannot be written"),
    ],
)
def test_a_failure_is_one_line_and_writes_nothing(tmp_path, arguments, message):
    plain = File()
    plain.add_mesh(TUBE)
    plain.save(tmp_path / "plain.glb")
    result = bind("-o", "out.glb", *arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"in.glb", "plain.glb"}


def test_strict_turns_a_warning_into_a_failure(tmp_path):
    file = two_joints()
    file.add_mesh(shapes.moved(TUBE, (3, 0, 0)), *nonsense(len(TUBE[0])), skin=0)
    file.save(tmp_path / "aside.glb")
    result = bind("aside.glb", "-o", "out.glb", "--strict")
    assert result.exit_code == 1
    assert "skeleton is outside the mesh, 2.9 units" in result.stderr
    assert not (tmp_path / "out.glb").exists()
    result = bind("aside.glb", "-o", "out.glb")
    assert result.exit_code == 0
    assert "warning: the skeleton is outside" in result.stderr


@pytest.fixture
def twelve_joints(tmp_path):
    file, names = File(), [f"DEF-{j}" if j % 2 else f"Twist[{j}]" for j in range(12)]
    joints = [
        file.add("nodes", name=name, translation=[0, 1 + j / 50, 0]) for j, name in enumerate(names)
    ]
    file.add_skin(joints, [translation(0, 1 + j / 50, 0) for j in joints])
    file.add_mesh(shapes.tube(rings=201), *nonsense(201 * 16 + 2), skin=0)
    file.save(tmp_path / "in.glb")


@pytest.mark.usefixtures("twelve_joints")
@pytest.mark.parametrize(
    ("arguments", "joints"),
    [
        ([], [0, 1]),
        (["--exclude", "Twist[0]"], [1]),
        (["--include", "def-*"], [1, 3, 5, 7, 9, 11]),
        (["--include", "DEF-?", "--include", "*10*", "--exclude", "*[35]"], [1, 7, 9, 10]),
    ],
)
def test_patterns_choose_the_joints(arguments, joints):
    assert bind("in.glb", "-o", "out.glb", *arguments).exit_code == 0
    assert np.flatnonzero(weights_in("out.glb").any(axis=0)).tolist() == joints


@pytest.mark.usefixtures("twelve_joints")
def test_the_influence_limit_and_the_bits_are_followed():
    def most(*arguments):
        assert bind("in.glb", "-o", "out.glb", "--include", "*", *arguments).exit_code == 0
        return np.count_nonzero(weights_in("out.glb"), axis=1).max()

    assert (most(), most("--max-influences", "2")) == (4, 2)
    assert most("--max-influences", "all", "--bits", "16") > 8
    file = File("out.glb")
    assert file.sets(file.skinned()[0][0], "WEIGHTS").dtype == np.uint16
    assert bind("in.glb", "-o", "out.glb", "--max-influences", "0").exit_code == 2


def test_the_summary_counts_all_meshes_and_names_stay_text(tmp_path):
    file = skinned_tube()
    file.tree["nodes"][1]["name"] = "[red]\x1b[2J\nB"
    for height in (1.6, 1.8):
        file.add_mesh(shapes.soup(shapes.cube(0.02, (0.3, height, 0))), skin=0)
    file.save(tmp_path / "in.glb")
    assert bind("in.glb", "-o", "out.glb").stdout.splitlines()[1:] == [
        "  note: 3 separate shells",
        r"  note: 2 shells bound rigidly, on [red]\x1b[2J\nB",
        "  note: 72 vertices on seams, kept together",
    ]


def test_a_terminal_gets_a_progress_bar():
    terminal, child = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-m", "osteo", "bind", "in.glb", "-o", "out.glb"]
    subprocess.run(
        command, stderr=child, env=os.environ | {"TERM": "xterm"}, check=True, timeout=60
    )
    shown = os.read(terminal, 1 << 16).decode()
    os.close(terminal)
    os.close(child)
    assert "Binding in.glb" in shown
    assert "100%" in shown


def test_a_second_skeleton_that_no_pattern_matches_keeps_its_weights(tmp_path):
    file = skinned_tube()
    skin = file.add_skin(
        [file.add("nodes", name=name) for name in ("Hilt", "Tip")], [np.eye(4)] * 2
    )
    file.add_mesh(shapes.cube(), *nonsense(8), skin=skin, name="Sword")
    file.save(tmp_path / "in.glb")
    assert (
        "Sword has no joint chosen" in bind("in.glb", "-o", "out.glb", "--include", "[AB]").stdout
    )
    saved = File("out.glb")
    assert saved.dense(*saved.skinned()[1])[:, 1].tolist() == [1, 0] * 4


@pytest.mark.usefixtures("twelve_joints")
def test_a_single_deforming_joint_among_many_is_a_warning():
    assert "only DEF-1 deforms" in bind("in.glb", "-o", "out.glb", "--exclude", "Twist*").stderr


def test_a_buffer_that_is_left_behind_is_named(tmp_path):
    skinned_tube().save(tmp_path / "in.gltf")
    assert "no longer uses the%20d" in bind("in.gltf", "--in-place").stdout


@pytest.mark.parametrize(
    ("options", "toml", "with_controls", "refine"),
    [
        ([], "", False, True),
        (["--no-refine"], "", False, False),
        (["--include-controls"], "", True, True),
        (["--include", "*"], "", True, True),
        ([], "no-refine = true\ninclude-controls = true", True, False),
        ([], "refine = false", False, False),
        (["--refine"], "no-refine = true", False, True),
    ],
)
def test_controls_and_refining_are_chosen_as_in_python(
    tmp_path, options, toml, with_controls, refine
):
    joints, (vertices, faces) = bodies.with_controls(), bodies.flesh()
    rig, file = bodies.skeleton(joints), File()
    for joint, name in enumerate(rig.names):
        above = rig.heads[rig.parents[joint]] if rig.parents[joint] >= 0 else 0
        below = np.flatnonzero(rig.parents == joint).tolist()
        children = {"children": below} if below else {}
        file.add("nodes", name=name, translation=(rig.heads[joint] - above).tolist(), **children)
    file.add_skin(list(range(len(rig))), [translation(*head) for head in rig.heads])
    file.add_mesh((vertices, faces), *np.zeros((2, len(vertices), 4)), skin=0)
    file.save(tmp_path / "game.glb")
    (tmp_path / "options.toml").write_text(toml)

    result = bind("game.glb", "-o", "out.glb", "--config", "options.toml", *options)
    assert f"bound to {28 if with_controls else 21} joints" in result.stdout
    assert ("left without weight" in result.output) != with_controls
    [game] = osteo.io.load("game.glb").characters
    [expected] = osteo.auto_weights(
        game.meshes, game.skeleton, refine=refine, include_controls=with_controls
    )
    assert_allclose(weights_in("out.glb"), expected.to_dense(), atol=1e-3)
