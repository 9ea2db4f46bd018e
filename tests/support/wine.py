"""The Windows Python under Wine, with Osteo's wheel installed into an environment of it."""

from __future__ import annotations

import os
import shutil
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

import platforms
from build_wheel import wheel_of

WINDOWS = platforms.PLATFORMS["windows-x64"]
HOME = platforms.BUILD / WINDOWS.name
ENVIRONMENT = HOME / "Zoë's env"
PYTHON, OSTEO = (ENVIRONMENT / "Scripts" / name for name in ("python.exe", "osteo.exe"))

# pip reads markers for the system that it runs on, so colorama and tzdata are named.
# meshoptimizer has no wheel for Windows, and a later rpds-py needs a library that Wine 8 lacks.
PACKAGES = {
    "packages": (
        *("numpy>=2", "charset-normalizer", "click", "colorama", "rich", "pillow", "dracopy>=2"),
        *("meshopt", "plyfile", "numpy-stl", "zstandard", "mujoco"),
        *("distributed", "tzdata", "pytest", "hypothesis", "scipy", "threadpoolctl", "libigl"),
        *("jsonschema", "rpds-py==0.18.0", "psutil", "ufbx==0.0.5"),
    ),
    "numpy1": ("numpy==1.26.*",),
    "blender": ("bpy==5.0.1",),
}
_SETTINGS = {
    "WINEPREFIX": str(HOME / "wine"),
    "WINEDEBUG": "-all",
    # Wine's own C runtime lacks functions that NumPy needs, and its debugger waits after a crash.
    # Its mount manager would be asked about every file, which makes the tests several times slower.
    "WINEDLLOVERRIDES": "mscoree,mshtml=;ucrtbase=n,b;winedbg.exe,mountmgr.sys=d",
    "LC_ALL": "C.UTF-8",
}
# Debian's Wine has no preloader, so a heap at a random address may take a page that Windows needs.
_WINE = "setarch", "--addr-no-randomize", "wine"
_HOST_ONLY = ("PYTHON", "PYTEST_", "PIP_", "OSTEO_", "VIRTUAL_ENV", "TMP", "TEMP", "DISPLAY")


def path(file: Path) -> str:
    """Returns the name under which Windows programs find a file of this machine."""
    return "Z:" + str(file.absolute()).replace("/", "\\")


def packages(name: str) -> Path:
    """Returns the folder with one set of `PACKAGES`, which are fetched on first use."""
    folder, wanted = HOME / name, "\n".join(PACKAGES[name])
    if not (note := folder / "ready").exists() or note.read_text() != wanted:
        shutil.rmtree(folder, ignore_errors=True)
        WINDOWS.install(folder, *PACKAGES[name])
        note.write_text(wanted)
    return folder


def run(
    *command: str | Path,
    folder: Path = platforms.ROOT,
    settings: Mapping[str, str] | None = None,
    timeout: float = 600,
) -> str:
    """Runs a Windows program, which must succeed, and returns its output."""
    words: Sequence[str] = [path(word) if isinstance(word, Path) else word for word in command]
    # Python cannot use Wine's handle of a file as a standard stream, so all three are pipes.
    process = subprocess.Popen(
        [*_WINE, *words],
        cwd=folder,
        env=_environment() | dict(settings or {}),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
    )
    process.stdin.close()
    # Wine's services inherit the pipe and outlive the program, so its end is not waited for.
    chunks: list[bytes] = []
    reader = threading.Thread(target=_drain, args=(process.stdout, chunks), daemon=True)
    reader.start()
    try:
        process.wait(timeout)
        verdict = f"Its exit code is {process.returncode}."
    except subprocess.TimeoutExpired:
        stop()
        verdict = f"It ran for more than {timeout} s."
    reader.join(1)
    output = b"".join(chunks).decode(errors="replace").replace("\r\n", "\n")
    assert process.returncode == 0, f"{output[-20000:]}\n{verdict}"
    return output


def install() -> None:
    """Makes Wine's folder and the environment if need be, and installs the wheel with pip."""
    wheel = wheel_of(WINDOWS)
    assert wheel, "there is no wheel for Windows: run make test-windows"
    python, libraries = WINDOWS.python() / "python.exe", packages("packages")
    note = ENVIRONMENT / "Lib" / "site-packages" / "packages.pth"
    if not note.exists():
        run("winecfg", "-v", "win10")
        run(python, "-m", "venv", "--clear", ENVIRONMENT)
        note.write_text(os.path.relpath(libraries, note.parent))
    options = "--quiet", "--no-index", "--no-deps", "--no-compile", "--force-reinstall"
    run(PYTHON, "-m", "pip", "install", *options, wheel)


def stop() -> None:
    """Ends every process in this Wine folder, and no other."""
    for option in ("--kill", "--wait"):
        subprocess.run(["wineserver", option], env=_environment(), check=False)


def _environment() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if not k.startswith(_HOST_ONLY)} | _SETTINGS


def _drain(pipe: BinaryIO, chunks: list[bytes]) -> None:
    with pipe:
        while chunk := pipe.read(65536):
            chunks.append(chunk)
