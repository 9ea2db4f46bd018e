import os
import subprocess
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(
    not os.environ.get("BLENDER"), reason="needs Blender: set BLENDER to the program"
)
def test_the_blender_tests_pass_inside_the_program(tmp_path):
    [wheel] = (ROOT / "dist").glob("osteo-*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path)
    script = "--python-exit-code", "1", "--python", ROOT / "tests" / "inside_blender.py"
    arguments = tmp_path, Path(pytest.__file__).parents[1], "-q", ROOT / "tests" / "blender"
    command = [os.environ["BLENDER"], "-b", "--factory-startup", *script, "--", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr[-2000:]
    assert " passed" in result.stdout
