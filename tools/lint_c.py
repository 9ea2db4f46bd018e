"""Runs the C compiler with warnings as errors, and clang-tidy, on every file of ext/."""

from __future__ import annotations

import os
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import find_cholmod
from c_flags import MACROS, STRICT_WARNINGS


def compiler_flags() -> list[str]:
    """Returns the flags that decide what the code means: standard, macros and include paths."""
    flags = ["-std=c11", "-Iext/core", *(f"-D{name}={value}" for name, value in MACROS.items())]
    for folder in (sysconfig.get_path("include"), np.get_include(), find_cholmod.find().include):
        flags += ["-isystem", str(folder)]
    return flags


def passes(command: list[str]) -> bool:
    """Runs a command and returns whether it succeeded. Prints its output if it failed."""
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        print(result.stdout + result.stderr)
    return result.returncode == 0


def main() -> None:
    """Lints every file, and exits with 1 on any finding."""
    flags, tidy = compiler_flags(), str(Path(sys.executable).with_name("clang-tidy"))
    compile_only = [os.environ.get("CC", "cc"), "-O2", "-c", "-o", os.devnull, *flags]
    compile_only += STRICT_WARNINGS
    commands = []
    for path in sorted(map(str, Path("ext").rglob("*.c"))):
        commands += [[*compile_only, path], [tidy, "--quiet", path, "--", *flags]]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(passes, commands))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
