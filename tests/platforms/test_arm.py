"""The wheel for Linux on Arm, under qemu and on glibc 2.28. Run by make test-arm."""

import os
import re
import subprocess
import sys

import pytest

import build_core
from build_wheel import wheel_of
from platforms import BUILD, PLATFORMS, ROOT
from support import creatures
from support.agreement import mean_l1
from support.gltf_kit import File

pytestmark = pytest.mark.arm
ARM, QEMU = PLATFORMS["linux-arm64"], "qemu-aarch64-static"
# The short run has a test file for each feature that has SIMD kernels or calls CHOLMOD.
SHORT = "core/test_blas.py core/test_rays.py model/test_skinning.py weights/test_heat_equation.py"
WHOLE = "core api model anatomy weights deform shapes motion ik face bezier"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Returns a function that runs Arm's Python, with the wheel installed."""
    prefix, packages = ARM.python(), BUILD / ARM.name / "packages"
    if not (packages / "ready").exists():
        needs = "pytest hypothesis scipy threadpoolctl libigl charset-normalizer click rich pillow"
        ARM.install(packages, *needs.split(), "mujoco")
        (packages / "ready").touch()
    folder = tmp_path_factory.mktemp("arm")
    ARM.install(folder, "--no-deps", wheel_of(ARM))
    # The kernel cannot start a program for Arm, so a script stands for sys.executable.
    [sysroot], launcher = prefix.glob("*/sysroot"), folder / "python"
    start = f'{QEMU} -cpu cortex-a72 -L "{sysroot}" -0 "$0" "{prefix}/bin/python"'
    launcher.write_text(f'#!/bin/sh\nexec {start} "$@"\n')
    launcher.chmod(0o755)
    own = {"PYTHONHOME": str(prefix), "PYTHONPATH": f"{folder}:{packages}", "OSTEO_CORPUS": ""}
    own["OSTEO_TEST_BLAS"] = str(build_core.build_blas(ARM, folder / "blas.so"))
    own["PYTHONDONTWRITEBYTECODE"] = ""  # Compiling again for each process is slow under qemu.

    def run(*arguments):
        command, environment = [launcher, *arguments], os.environ | own
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, (done.stdout + done.stderr)[-8000:]
        return done.stdout

    where = run("-c", "import osteo, platform; print(platform.machine(), osteo.__file__)")
    assert where.startswith(f"aarch64 {folder}")
    return run


def test_each_neon_operation_agrees_with_the_portable_one(tmp_path):
    source, outputs = ROOT / "tests/support/simd_operations.c", []
    for form in ("-DOST_SIMD_PORTABLE", "-UOST_SIMD_PORTABLE"):
        command = [*build_core.compiler(ARM), form, "-I", ROOT / "ext/core", source]
        assert (b"simd_neon.h" in subprocess.check_output([*command, "-E"])) == (form[1] == "U")
        subprocess.run([*command, "-o", tmp_path / "operations"], check=True)
        [sysroot] = ARM.python().glob("*/sysroot")
        run = [QEMU, "-L", sysroot, tmp_path / "operations"]
        outputs.append(subprocess.check_output(run, text=True).splitlines())
    assert outputs[0] == outputs[1]
    header = (ROOT / "ext/core/math/simd_portable.h").read_text()
    operations = set(re.findall(r"\b[fi]\d\dx\d_(?!store|load)\w+", header))
    assert operations <= {line.split()[0] for line in outputs[1]}


def test_a_character_is_rigged_and_bound_as_on_this_machine(python, tmp_path):
    def here(*arguments):
        subprocess.run([sys.executable, *arguments], check=True)

    (file := File()).add_mesh(creatures.person())
    bare = file.save(tmp_path / "bare.glb")
    for command, source in (("rig", bare), ("bind", tmp_path / "rig-here.glb")):
        outputs = tmp_path / f"{command}-here.glb", tmp_path / f"{command}-arm.glb"
        for run, output in zip((here, python), outputs, strict=True):
            run("-m", "osteo", command, source, "-o", output, "-q")
        print(f"{command}: mean L1 {(distance := mean_l1(*outputs)):.2g}")
        assert distance < 0.001


def test_the_cores_tests_pass(python):
    chosen = (f"tests/{name}" for name in (SHORT if os.environ.get("SHORT") else WHOLE).split())
    print(python("-m", "pytest", "-q", "-p", "no:cacheprovider", *chosen)[-1500:])
