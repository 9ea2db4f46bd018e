"""Compiles the core for the platforms that CI cannot run, with warnings as errors."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import find_cholmod
from lint_c import WARNINGS, passes

TARGETS = ["x86_64-windows-gnu", "aarch64-linux-gnu", "aarch64-macos"]


def main() -> None:
    """Compiles every file for every target, and exits with 1 if any fails."""
    sources = sorted(Path("ext/core").rglob("*.c"))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        # CHOLMOD's headers are copied, so that the compiler sees no other header of this system.
        for pattern in ("cholmod*.h", "SuiteSparse_config.h"):
            for header in find_cholmod.find().include.glob(pattern):
                shutil.copy(header, folder)
        compiler = [sys.executable, "-m", "ziglang", "cc", "-std=c11", "-O2", "-c", *WARNINGS]
        compiler += ["-Iext/core", "-isystem", folder]
        commands = [
            [*compiler, "-target", target, str(source), "-o", f"{folder}/{target}-{index}.o"]
            for target in TARGETS
            for index, source in enumerate(sources)
        ]
        results = list(pool.map(passes, commands))
    print(f"{sum(results)} of {len(results)} compiled, for {', '.join(TARGETS)}")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
