"""The platforms that wheels are built for, and the foreign Pythons and packages that they need."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PYTHON_VERSION = "3.11"


@dataclass(frozen=True)
class Platform:
    """A system and a processor, by the names that Blender, zig, wheels and conda-forge give it."""

    name: str
    zig: str
    tag: str
    conda: str

    @property
    def system(self) -> str:
        return self.name.partition("-")[0]

    def python(self) -> Path:
        """Returns the folder of conda-forge's Python for this platform, fetched on first use."""
        prefix = BUILD / self.name / "python"
        if not (prefix / "ready").exists():
            if not (conda := next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)):
                sys.exit(f"Python for {self.name} comes from conda-forge: install micromamba")
            shutil.rmtree(prefix, ignore_errors=True)
            extras = {"linux": [f"sysroot_{self.conda}=2.28"], "windows": ["vc14_runtime", "ucrt"]}
            run(
                *(conda, "create", "--yes", "--quiet", "--prefix", prefix),
                *["--no-pyc"] * (conda != "conda"),  # A foreign Python cannot be run here.
                *("--platform", self.conda, "--override-channels", "--channel", "conda-forge"),
                *(f"python={PYTHON_VERSION}", *extras.get(self.system, ())),
            )
            (prefix / "ready").touch()
        return prefix

    def python_headers(self) -> Path:
        if self == native():
            return Path(sysconfig.get_path("include"))
        return self.python() / "include" / ("" if self.system == "windows" else "python3.11")

    def python_library(self) -> Path:
        """Returns the import library of the stable ABI, which Windows alone needs."""
        return (Path(sys.base_prefix) if self == native() else self.python()) / "libs/python3.lib"

    def install(self, folder: Path, *requirements: str | Path) -> None:
        """Unpacks this platform's wheels of some packages into `folder`."""
        older = [self.tag.replace("2_28", glibc) for glibc in ("2_27", "2_24", "2_17")]
        run(
            *(sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--no-compile"),
            *("--target", folder, "--only-binary=:all:", "--python-version", PYTHON_VERSION),
            *(f"--platform={tag}" for tag in {self.tag, *older}),
            *("--no-warn-conflicts", *requirements),
        )


# Linux needs only the glibc that Blender does.
PLATFORMS = {
    one.name: one
    for one in (
        Platform("linux-x64", "x86_64-linux-gnu.2.28", "manylinux_2_28_x86_64", "linux-64"),
        Platform(
            "linux-arm64", "aarch64-linux-gnu.2.28", "manylinux_2_28_aarch64", "linux-aarch64"
        ),
        Platform("windows-x64", "x86_64-windows-gnu", "win_amd64", "win-64"),
        Platform("macos-arm64", "aarch64-macos.11.0", "macosx_11_0_arm64", "osx-arm64"),
        Platform("macos-x64", "x86_64-macos.11.0", "macosx_11_0_x86_64", "osx-64"),
    )
}


def native() -> Platform | None:
    system = {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform)
    processors = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64", "arm64": "arm64"}
    return PLATFORMS.get(f"{system}-{processors.get(platform.machine().lower())}")


def named(names: list[str]) -> list[Platform]:
    """Returns the platforms of a command line. It may have "all", or "native", the default."""
    if names == ["all"]:
        return list(PLATFORMS.values())
    found = [native() if name == "native" else PLATFORMS.get(name) for name in names or ["native"]]
    if None in found:
        sys.exit(f"name a platform: {', '.join(PLATFORMS)} or all")
    return list(filter(None, found))


def run(*command: str | Path, **environment: str) -> None:
    """Runs a command, and exits if it fails."""
    if subprocess.run(command, check=False, env=os.environ | environment).returncode:
        sys.exit(f"this failed: {' '.join(map(str, command))[:300]}")
