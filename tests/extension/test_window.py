"""Drives a real window. The Blender in BLENDER needs a display, or must make one if WINDOW=1."""

import os

import pytest
from click.testing import CliRunner

from osteo.cli import main


@pytest.mark.parametrize(
    "tool", ["auto_rig", "auto_weights", "brush", "drag_pose", "handles", "panels"]
)
def test_a_tool_by_mouse_and_keys(program, archive, tmp_path, tool, request, monkeypatch):
    if tool == "handles":
        monkeypatch.setenv("OSTEO_CORPUS", str(request.getfixturevalue("corpus")))
    assert CliRunner().invoke(main, ["demo", "-o", str(tmp_path)]).exit_code == 0
    program.call("--command", "extension", "install-file", "-r", "user_default", "-e", archive)
    pictures = os.environ.get("OSTEO_SCREENSHOTS", "")
    output = program.script(f"drive_{tool}.py", tmp_path / "demo.glb", pictures, window=True)
    assert "Traceback" not in output  # Blender only prints an error in a panel's drawing.
