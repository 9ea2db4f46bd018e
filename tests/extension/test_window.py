"""Drives a real window. The Blender in BLENDER needs a display, or must make one if WINDOW=1."""

import os

from click.testing import CliRunner

from osteo.cli import main


def test_invoke_progress_escape_undo_and_redo(program, archive, tmp_path):
    assert CliRunner().invoke(main, ["demo", "-o", str(tmp_path)]).exit_code == 0
    program.call("--command", "extension", "install-file", "-r", "user_default", "-e", archive)
    pictures = os.environ.get("OSTEO_SCREENSHOTS", "")
    output = program.script("drive_window.py", tmp_path / "demo.glb", pictures, window=True)
    assert "Traceback" not in output  # Blender only prints an error in a panel's drawing.
