"""Compiles the extension module for any platform with zig, and links CHOLMOD into it.

On macOS its BLAS is Accelerate, and elsewhere ext/blas. zig's cache makes a second build quick.
"""

from __future__ import annotations

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import suitesparse
from c_flags import MACROS, OPTIONS, STRICT_WARNINGS
from platforms import BUILD, ROOT, Platform, run

_FUSED = "-ffp-contract=fast"
# This tells the linker what Accelerate has, so that Apple's SDK is not needed.
_ACCELERATE = """--- !tapi-tbd
tbd-version: 4
targets: [ arm64-macos, x86_64-macos ]
install-name: /System/Library/Frameworks/Accelerate.framework/Versions/A/Accelerate
current-version: 4
exports:
  - targets: [ arm64-macos, x86_64-macos ]
    symbols: [ _dgemm_, _dsyrk_, _dtrsm_, _dpotrf_ ]
...
"""


def compiler(platform: Platform) -> list[str]:
    """Returns the command that compiles C for the oldest processor of a platform."""
    import ziglang  # Starting it through Python would take longer than most files do.

    zig = Path(ziglang.__file__).with_name("zig")
    return [str(zig), "cc", "-target", platform.zig, "-mcpu=baseline", *OPTIONS, "-g0", "-DNDEBUG"]


def build(platform: Platform) -> Path:
    """Returns the module's file."""
    folder = BUILD / platform.name
    folder.mkdir(parents=True, exist_ok=True)
    jobs = {folder / f"{n}.o": job for n, job in enumerate(_compilations(platform))}
    command = [*compiler(platform), "-fPIC", "-ffunction-sections", "-fdata-sections", "-c"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda path: run(*command, *jobs[path], "-o", path), jobs))

    options: list[str | Path] = ["-Wl,--gc-sections"]
    if platform.system == "windows":
        options.append(platform.python_library())
    elif platform.system == "macos":
        (stub := folder / "libAccelerate.tbd").write_text(_ACCELERATE)
        options = ["-Wl,-dead_strip", "-undefined", "dynamic_lookup", "-L", stub.parent]
        options += "-lAccelerate", "-install_name", "@rpath/_core.abi3.so"
    module = folder / ("_core.pyd" if platform.system == "windows" else "_core.abi3.so")
    run(*compiler(platform), "-shared", "-s", *jobs, *options, "-o", module)
    return module


def build_blas(platform: Platform, path: Path) -> Path:
    """Compiles ext/blas into a library of its own, as it is in the module, for its tests."""
    sources = [*(ROOT / "ext/blas").glob("*.c"), ROOT / "ext/core/base/cpu.c"]
    options = "-shared", "-fPIC", "-fvisibility=default", _FUSED, f"-I{ROOT / 'ext/core'}"
    run(*compiler(platform), *options, *sources, "-o", path)
    return path


def _compilations(platform: Platform) -> list[list[str]]:
    """Returns each source file, with the options that are particular to it."""
    numpy = BUILD / platform.name / "numpy"
    if not (numpy_headers := numpy / "numpy/_core/include").exists():
        platform.install(numpy, "numpy~=2.2.0")
    cholmod = [f"-isystem{folder}" for folder in suitesparse.include_folders()]
    cholmod += (f"-D{name}" for name in suitesparse.MACROS)
    ours = [*STRICT_WARNINGS, f"-I{ROOT / 'ext/core'}"]
    python = [f"-isystem{folder}" for folder in (platform.python_headers(), numpy_headers)]
    python += (f"-D{name}={value}" for name, value in MACROS.items())
    blas = "unused.c" if platform.system == "macos" else "*.c"
    groups = [
        (suitesparse.files(suitesparse.SOURCES), [*cholmod, "-O2", "-w", "-std=gnu11"]),
        ((ROOT / "ext/core").rglob("*.c"), [*ours, *cholmod, "-DOST_STATIC_CHOLMOD"]),
        ((ROOT / "ext/bind").glob("*.c"), [*ours, *python]),
        ((ROOT / "ext/blas").glob(blas), [*ours, _FUSED]),
    ]
    return [[str(path), *options] for paths, options in groups for path in sorted(paths)]


def licences(platform: Platform) -> dict[str, Path]:
    """Returns the licence of all that is linked into the module, by a name for the wheel."""
    import ziglang

    zig, tree = Path(ziglang.__file__).parent, suitesparse.source_tree()
    found = {
        f"SuiteSparse/{path.relative_to(tree).parts[0]}/{path.name}": path
        for path in suitesparse.files(suitesparse.LICENCES)
    }
    # These two cover the compiler's run-time routines, of which some are musl's mathematics.
    found |= {"zig/LICENSE": zig / "LICENSE", "musl/COPYRIGHT": zig / "lib/libc/musl/COPYRIGHT"}
    if platform.system == "windows":
        found["mingw-w64/COPYING"] = zig / "lib/libc/mingw/COPYING"
    if missing := [str(path) for path in found.values() if not path.is_file()]:
        sys.exit(f"{missing[0]} is missing")
    return found
