"""Drives a real window. The Blender in BLENDER needs a display, or must make one if WINDOW=1."""

import os

import pytest
from click.testing import CliRunner

from osteo.cli import main


@pytest.mark.parametrize("script", ["drive_auto_weights.py", "drive_drag_pose.py"])
def test_a_tool_by_mouse_and_keys(program, archive, tmp_path, script):
    assert CliRunner().invoke(main, ["demo", "-o", str(tmp_path)]).exit_code == 0
    program.call("--command", "extension", "install-file", "-r", "user_default", "-e", archive)
    pictures = os.environ.get("OSTEO_SCREENSHOTS", "")
    output = program.script(script, tmp_path / "demo.glb", pictures, window=True)
    assert "Traceback" not in output  # Blender only prints an error in a panel's drawing.
