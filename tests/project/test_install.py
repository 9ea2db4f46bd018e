"""Installing as a user would, away from the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.install


def install_and_run_demo(folder, *requirements):
    subprocess.run([sys.executable, "-m", "venv", folder / "env"], check=True)
    programs = folder / "env" / "bin"
    subprocess.run([programs / "pip", "install", "--quiet", *requirements], check=True)
    subprocess.run([programs / "osteo", "demo"], cwd=folder, check=True)
    assert (folder / "osteo-demo" / "demo.glb").read_bytes()[:4] == b"glTF"
    return programs / "python"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_wheel_brings_its_own_libraries_and_runs_on_the_oldest_numpy(tmp_path):
    [wheel] = (ROOT / "dist").glob("osteo-*.whl")
    oldest = ["numpy==1.24.*"] if sys.version_info[:2] == (3, 11) else []
    python = install_and_run_demo(tmp_path, wheel, *oldest)
    script = "from osteo import Mesh; print(open('/proc/self/maps').read())"
    loaded = subprocess.check_output([python, "-c", script], cwd=tmp_path, text=True).split()
    names = ("cholmod", "suitesparse", "blas", "lapack", "gfortran", "gomp", "amd-", "amd.")
    libraries = {Path(path) for path in loaded if any(name in Path(path).name for name in names)}
    assert any("cholmod" in path.name for path in libraries)
    assert all(path.is_relative_to(tmp_path) for path in libraries), libraries


def test_pip_installs_from_git(tmp_path):
    install_and_run_demo(tmp_path, f"git+{ROOT.as_uri()}")
