"""Installing as a user would, away from the checkout."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import build_core
import platforms
import suitesparse
from build_wheel import wheel_of

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.install


def install_and_run_demo(folder, *requirements):
    subprocess.run([sys.executable, "-m", "venv", folder / "env"], check=True)
    programs = folder / "env" / ("Scripts" if sys.platform == "win32" else "bin")
    subprocess.run([programs / "pip", "install", "--quiet", *requirements], check=True)
    subprocess.run([programs / "osteo", "demo"], cwd=folder, check=True)
    assert (folder / "osteo-demo" / "demo.glb").read_bytes()[:4] == b"glTF"


def test_the_wheel_brings_its_own_libraries_and_runs_on_the_oldest_numpy(tmp_path):
    oldest = ["numpy==1.24.*"] if sys.version_info[:2] == (3, 11) else []
    install_and_run_demo(tmp_path, wheel_of(platforms.native()), *oldest)
    if sys.platform == "linux":
        [core] = tmp_path.glob("env/lib/*/site-packages/osteo/_core*.so")
        needed = re.findall(
            r"lib(\w+)\.so\S* =>", subprocess.check_output(["ldd", core], text=True)
        )
        assert {"c"} <= set(needed) <= {"c", "m", "pthread", "dl"}
        licences = {path.parent.name for path in tmp_path.glob("env/**/osteo-*/licenses/*/*/*")}
        assert licences == set(suitesparse.PACKAGES)


@pytest.mark.skipif(sys.platform != "linux", reason="macOS has Accelerate")
def test_the_blas_routines_pass_their_tests_as_the_wheel_compiles_them(tmp_path, monkeypatch):
    library = build_core.build_blas(platforms.native(), tmp_path / "blas.so")
    monkeypatch.setenv("OSTEO_TEST_BLAS", str(library))
    subprocess.run([sys.executable, "-m", "pytest", ROOT / "tests/core/test_blas.py"], check=True)


def test_pip_installs_from_git(tmp_path):
    install_and_run_demo(tmp_path, f"git+{ROOT.as_uri()}")
