"""Finds CHOLMOD for the build, or says how to install it.

python tools/find_cholmod.py             print where it is
python tools/find_cholmod.py --install   install it and OpenBLAS first, if it is missing
"""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

OVERRIDE = "OSTEO_CHOLMOD_PREFIX"

# Each package manager has commands that install CHOLMOD and OpenBLAS, and a flag for needing root.
INSTALLERS = {
    "apt-get": (["apt-get update", "apt-get install -y libsuitesparse-dev libopenblas-dev"], True),
    "dnf": (["dnf install -y suitesparse-devel openblas-devel"], True),
    "zypper": (["zypper install -y suitesparse-devel openblas-devel"], True),
    "pacman": (["pacman -S --needed --noconfirm suitesparse blas-openblas"], True),
    "apk": (["apk add suitesparse-dev openblas-dev"], True),
    "brew": (["brew install suite-sparse"], False),
    "conda": (["conda install -y -c conda-forge libcholmod libblas=*=*openblas"], False),
}


@dataclass(frozen=True)
class Cholmod:
    """The folders that hold CHOLMOD's header and its library."""

    include: Path
    library: Path


class NotFoundError(Exception):
    """CHOLMOD was not found. The message says how to install it or point to it."""


def find() -> Cholmod:
    """Searches for CHOLMOD at the override, or in conda, pkg-config, the system and Homebrew.

    The first place that has it wins. If the override is set, no other place is searched.
    """
    if override := os.environ.get(OVERRIDE):
        if found := _find_under(Path(override).resolve()):
            return found
        raise NotFoundError(
            f"{OVERRIDE} is {override}, but that has no cholmod.h under include/ with a CHOLMOD "
            "library under lib/."
        )
    if found := next(filter(None, _candidates()), None):
        return found
    commands = install_commands() or [shlex.split(INSTALLERS["conda"][0][0])]
    raise NotFoundError(
        "Osteo needs CHOLMOD, which is part of SuiteSparse. Install it with\n\n    "
        + " && ".join(map(shlex.join, commands))
        + f"\n\nor set {OVERRIDE} to the folder that holds its include/ and lib/."
    )


def install_commands() -> list[list[str]]:
    """Returns the install commands of this system's first package manager, or [] if it has none."""
    for manager, (commands, needs_root) in INSTALLERS.items():
        if shutil.which(manager):
            sudo = ["sudo"] if needs_root and os.geteuid() != 0 else []
            return [[*sudo, *shlex.split(command)] for command in commands]
    return []


def _candidates() -> Iterator[Cholmod | None]:
    # An active conda environment comes first: its Python expects its own libraries.
    if conda := os.environ.get("CONDA_PREFIX"):
        yield _find_under(Path(conda))
        yield _find_under(Path(conda, "Library"))
    include = _output_of("pkg-config", "--variable=includedir", "CHOLMOD")
    library = _output_of("pkg-config", "--variable=libdir", "CHOLMOD")
    if include and library:
        yield _find_among([Path(include)], [Path(library)])
    for prefix in (sys.base_prefix, "/usr/local", "/usr", "/opt/local"):
        yield _find_under(Path(prefix))
    if brewed := _output_of("brew", "--prefix", "suite-sparse"):
        yield _find_under(Path(brewed))


def _find_under(prefix: Path) -> Cholmod | None:
    libraries = [prefix / "lib64", prefix / "lib"]
    if multiarch := _output_of(os.environ.get("CC", "cc").split()[0], "-print-multiarch"):
        libraries.insert(0, prefix / "lib" / multiarch)
    return _find_among([prefix / "include"], libraries)


def _find_among(includes: list[Path], libraries: list[Path]) -> Cholmod | None:
    folders = [folder for include in includes for folder in (include / "suitesparse", include)]
    names = ("libcholmod.so", "libcholmod.dylib", "cholmod.lib", "libcholmod.dll.a")
    include = next((folder for folder in folders if (folder / "cholmod.h").is_file()), None)
    library = next((f for f in libraries if any((f / name).exists() for name in names)), None)
    return Cholmod(include, library) if include and library else None


def _output_of(*command: str) -> str:
    """Returns what the command prints, or "" if it is missing or fails."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def _install_if_missing() -> None:
    try:
        find()
    except NotFoundError:
        commands = install_commands()
        if not commands or os.environ.get(OVERRIDE):
            raise
        print("CHOLMOD is missing. Installing it and OpenBLAS with:")
        print("".join(f"    {shlex.join(command)}\n" for command in commands), flush=True)
        for command in commands:
            subprocess.run(command, check=False)  # A stale package source must not stop the rest.


def main() -> None:
    """Runs the command line."""
    try:
        if "--install" in sys.argv[1:]:
            _install_if_missing()
        found = find()
    except (NotFoundError, OSError) as error:
        sys.exit(str(error))
    print(f"CHOLMOD: {found.include} and {found.library}")


if __name__ == "__main__":
    main()
