"""The zip, installed as a user would into each Blender that is at hand."""

import os
import subprocess
from pathlib import Path

import pytest

import osteo
import platforms

HERE = Path(__file__).parent
PROGRAM = os.environ.get("BLENDER")
NO_PROGRAM = "needs the Blender program: set BLENDER to it"
MODULES = os.environ.get("OSTEO_BPY_PYTHONS", "").split()


class Blender:
    """The Blender program, or a Python that has bpy, with its own profile that starts empty."""

    def __init__(self, executable, folder):
        self.executable, self.folder = executable, folder
        self.profile = folder / "Zoë's profile"
        self.profile.mkdir()

    def call(self, *arguments, **environment):
        ours = {"BLENDER_USER_RESOURCES": str(self.profile), "PYTHONDONTWRITEBYTECODE": "1"}
        result = subprocess.run(
            [self.executable, *arguments],
            cwd=self.folder,
            env=os.environ | ours | {"LC_ALL": "C.UTF-8"} | environment,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=600,
        )
        output = result.stdout + result.stderr
        assert result.returncode == 0, output[-8000:]
        return output

    def script(self, name, *arguments, window=None):
        """Runs a file of scripts/, which ends by printing "finished", and returns its output.

        `window` is the width and height of a window to run it in.
        """
        command = [HERE / "scripts" / name, "--", *arguments]
        if self.executable == PROGRAM:
            start = (
                ["--enable-event-simulate", "--window-geometry", "0", "0", *map(str, window)]
                if window
                else ["-b"]
            )
            # Unlike Python, the program does not look for modules beside the script.
            start += ["--python-expr", f"import sys; sys.path.append({str(HERE / 'scripts')!r})"]
            command = [*start, "--offline-mode", "--python-exit-code", "1", "--python", *command]
        output = self.call(*command, **({"WINDOW": "1"} if window else {}))
        assert "\nfinished\n" in output, output[-8000:]
        return output


@pytest.fixture(scope="session")
def archive():
    if not PROGRAM and not MODULES:
        pytest.skip(f"{NO_PROGRAM}, or run make test BPY=all")
    return platforms.ROOT / "dist" / f"osteo-{osteo.__version__}-{platforms.native().name}.zip"


@pytest.fixture
def program(tmp_path):
    return Blender(PROGRAM or pytest.skip(NO_PROGRAM), tmp_path)


@pytest.fixture(
    params=["program", *MODULES], ids=lambda host: host.split("/bin/")[0].split("/")[-1]
)
def blender(request, tmp_path):
    if request.param == "program":
        return request.getfixturevalue("program")
    return Blender(request.param, tmp_path)
