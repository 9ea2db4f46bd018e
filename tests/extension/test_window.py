"""Drives a real window. The Blender in BLENDER needs a display, or must make one if WINDOW=1."""

import os

import pytest
from click.testing import CliRunner

from osteo.cli import main


@pytest.mark.parametrize(
    "tool",
    [
        "auto_rig",
        "auto_weights",
        "brush",
        "drag_pose",
        "handles",
        "live_weights",
        "modes",
        "panels",
    ],
)
def test_a_tool_by_mouse_and_keys(program, archive, tmp_path, tool, request, monkeypatch):
    if tool == "handles":
        monkeypatch.setenv("OSTEO_CORPUS", str(request.getfixturevalue("corpus")))
    if tool != "modes":
        assert CliRunner().invoke(main, ["demo", "-o", str(tmp_path)]).exit_code == 0
    program.call("--command", "extension", "install-file", "-r", "user_default", "-e", archive)
    pictures = os.environ.get("OSTEO_SCREENSHOTS", "")
    size = (1920, 1080) if tool == "modes" else (1280, 860)
    output = program.script(f"drive_{tool}.py", tmp_path / "demo.glb", pictures, window=size)
    assert "Traceback" not in output  # Blender only prints an error in a panel's drawing.
