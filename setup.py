"""Builds the C extension. Everything else about the package is in pyproject.toml."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

sys.path.insert(0, str(Path(__file__).parent / "tools"))
import c_flags
import find_cholmod


class BuildCore(build_ext):
    """Looks for CHOLMOD only when there is something to compile: an sdist does not need it."""

    def build_extension(self, ext: Extension) -> None:
        try:
            cholmod = find_cholmod.find()
        except find_cholmod.NotFoundError as error:
            sys.exit(f"\n{error}\n")
        ext.include_dirs.append(str(cholmod.include))
        ext.library_dirs.append(str(cholmod.library))
        if self.compiler.compiler_type == "msvc":
            ext.extra_compile_args += ["/std:c11", "/O2"]
        else:
            ext.extra_compile_args += [*c_flags.OPTIONS, *c_flags.WARNINGS, "-pthread"]
            ext.extra_link_args += ["-pthread", f"-Wl,-rpath,{cholmod.library}"]
            ext.libraries += ["m", "dl"] if sys.platform == "linux" else []
            self.compiler.compile = partial(compile_side_by_side, self.compiler.compile)
        super().build_extension(ext)


def compile_side_by_side(
    compile_files: Callable[..., list[str]], sources: list[str], **options: object
) -> list[str]:
    """Setuptools takes the files of one extension one by one."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda source: compile_files([source], **options)[0], sources))


def files(pattern: str) -> list[str]:
    """Returns the module's files. It uses CHOLMOD's own BLAS, so ext/blas is not among them."""
    folders = Path("ext/core"), Path("ext/bind")
    return sorted(path.as_posix() for folder in folders for path in folder.rglob(pattern))


core = Extension(
    "osteo._core",
    sources=files("*.c"),
    depends=files("*.h"),
    include_dirs=["ext/core", np.get_include()],
    libraries=["cholmod"],
    define_macros=list(c_flags.MACROS.items()),
    py_limited_api=True,
)

setup(
    ext_modules=[core],
    cmdclass={"build_ext": BuildCore},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
