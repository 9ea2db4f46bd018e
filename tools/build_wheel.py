"""Builds a wheel into dist/ that holds CHOLMOD and everything which that needs.

On Linux with micromamba, mamba or conda, the compiler and the libraries come from conda-forge, and
the wheel runs on glibc 2.28. Otherwise they are this system's, and so is the oldest system that the
wheel runs on.
"""

from __future__ import annotations

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import find_cholmod

ROOT = Path(__file__).resolve().parent.parent
OLDEST_GLIBC = "2.28"


def run(*command: str | Path, **environment: str) -> None:
    """Runs a command, with the tools that are installed beside this Python first on the path."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(command, check=True, env={**os.environ, "PATH": path, **environment})


def conda_toolchain() -> Path | None:
    """Returns a conda environment under build/, made on first use, or `None` if none can be."""
    prefix = ROOT / "build" / "conda"
    manager = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if sys.platform != "linux" or manager is None:
        return None
    if not (prefix / "ready").exists():
        shutil.rmtree(prefix, ignore_errors=True)
        arch = {"x86_64": "64"}.get(platform.machine(), platform.machine())
        packages = ["libcholmod", "libblas=*=*openblas", "libopenblas=*=*pthreads*"]
        packages += [f"gcc_linux-{arch}=14", f"sysroot_linux-{arch}={OLDEST_GLIBC}"]
        channel = "--override-channels", "--channel", "conda-forge"
        run(manager, "create", "--yes", "--quiet", "--prefix", prefix, *channel, *packages)
        (prefix / "ready").touch()
    return prefix


def compile_wheel(folder: Path, conda: Path | None) -> Path:
    """Returns a wheel that is built from an sdist, so that no stale object file gets in."""
    environment = {}
    if conda:
        [compiler] = conda.glob("bin/*-conda-linux-gnu-gcc")
        environment = {"CC": str(compiler), "LDSHARED": f"{compiler} -shared -s"}
        environment[find_cholmod.OVERRIDE] = str(conda)
    run(sys.executable, "-m", "build", "--quiet", "--outdir", folder, ROOT, **environment)
    [wheel] = folder.glob("*.whl")
    return wheel


def bundle_libraries(wheel: Path, folder: Path, conda: Path | None) -> Path:
    if sys.platform == "darwin":
        run("delocate-wheel", "--wheel-dir", folder, wheel)
    elif sys.platform == "win32":
        binaries = find_cholmod.find().library.parent / "bin"
        run("delvewheel", "repair", "--add-path", binaries, "--wheel-dir", folder, wheel)
    elif conda:
        oldest = f"manylinux_{OLDEST_GLIBC.replace('.', '_')}_{platform.machine()}"
        options = "--plat", oldest, "--only-plat", "--wheel-dir", folder
        run("auditwheel", "repair", *options, wheel, LD_LIBRARY_PATH=str(conda / "lib"))
    else:
        run("auditwheel", "repair", "--wheel-dir", folder, wheel)
    [bundled] = folder.glob("*.whl")
    return bundled


def add_licences(wheel: Path, conda: Path | None) -> None:
    """Adds to the wheel the licences of the conda packages whose libraries it bundles."""
    if conda is None:
        return
    with tempfile.TemporaryDirectory() as folder:
        run(sys.executable, "-m", "wheel", "unpack", "--dest", folder, wheel)
        [tree] = Path(folder).iterdir()
        [licences] = tree.glob("*.dist-info/licenses")
        stems = {library.name.split("-")[0] for library in tree.glob("osteo.libs/*")}
        for record in conda.glob("conda-meta/*.json"):
            package = json.loads(record.read_text())
            names = {Path(file).name.split(".")[0].split("-")[0] for file in package["files"]}
            source = Path(package["extracted_package_dir"], "info", "licenses")
            if names & stems and source.is_dir() and package["name"].startswith("lib"):
                shutil.copytree(source, licences / f"{package['name']}-{package['version']}")
        run(sys.executable, "-m", "wheel", "pack", "--dest-dir", wheel.parent, tree)


def main() -> None:
    """Builds the wheel, and leaves it as Osteo's only wheel in dist/."""
    conda = conda_toolchain()
    if conda is None:
        run(sys.executable, ROOT / "tools" / "find_cholmod.py", "--install")
        print("Using this system's libraries: the wheel will not run on an older system.")
    with tempfile.TemporaryDirectory() as folder:
        plain = compile_wheel(Path(folder, "plain"), conda)
        wheel = bundle_libraries(plain, Path(folder, "bundled"), conda)
        add_licences(wheel, conda)
        (ROOT / "dist").mkdir(exist_ok=True)
        for old in (ROOT / "dist").glob("osteo-*.whl"):
            old.unlink()
        print(shutil.move(wheel, ROOT / "dist"))


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(str(error))
