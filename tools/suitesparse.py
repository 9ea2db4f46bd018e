"""Fetches the source of SuiteSparse, and names the parts of it that the wheels link."""

from __future__ import annotations

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from platforms import BUILD, run

VERSION = "7.10.1"
UPSTREAM = "https://github.com/DrTimothyAldenDavis/SuiteSparse"
DEBIAN_FILE = f"pool/main/s/suitesparse/suitesparse_{VERSION}+dfsg.orig.tar.xz"
DEBIAN_HASH = "SHA256:f33dc4dbbaa16711861bb986604ac7ea15d949276951c706c6997d5567cebfcc"

PACKAGES = ("SuiteSparse_config", "AMD", "CAMD", "COLAMD", "CCOLAMD", "CHOLMOD")
SOURCES = (
    "SuiteSparse_config/SuiteSparse_config.c",
    "*AMD/Source/*.c",
    "CHOLMOD/Utility/cholmod_*.c",
    "CHOLMOD/Cholesky/cholmod_*.c",
    "CHOLMOD/Supernodal/cholmod_super_*.c",
    "CHOLMOD/Partition/cholmod_c*.c",
)
# These are the forms for 64-bit indices, and the solves, which Osteo does itself.
LEFT_OUT = re.compile(r"_l[_\d.]|solve")
MACROS = ("NPARTITION", "NMATRIXOPS", "NMODIFY", "NCHECK", "NPRINT", "NTIMER", "BLAS_UNDERSCORE")
LICENCES = (
    "SuiteSparse_config/README.txt",
    "*/Doc/License.txt",
    "CHOLMOD/Cholesky/lesser.txt",
    "CHOLMOD/Supernodal/gpl.txt",
)


def source_tree() -> Path:
    """Returns the source's folder. Debian gets it from its mirror, and others from upstream."""
    tree = BUILD / f"SuiteSparse-{VERSION}"
    if not (tree / "ready").exists():
        shutil.rmtree(tree, ignore_errors=True)
        if not _unpack_debians():
            run("git", "clone", "--quiet", "--depth=1", f"--branch=v{VERSION}", UPSTREAM, tree)
        (tree / "ready").touch()
    return tree


def files(patterns: tuple[str, ...]) -> list[Path]:
    tree = source_tree()
    found = (path for pattern in patterns for path in sorted(tree.glob(pattern)))
    own = (path for path in found if path.relative_to(tree).parts[0] in PACKAGES)
    return [path for path in own if not LEFT_OUT.search(path.name)]


def include_folders() -> list[Path]:
    return [source_tree() / PACKAGES[0], *files(("*/Include",))]


def _unpack_debians() -> bool:
    """Has apt fetch Debian's archive and check its hash, and returns whether that worked."""
    ask = "apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"
    mirrors = subprocess.check_output(ask, text=True).split() if shutil.which(ask[0]) else []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "source.tar.xz")
        fetch = "/usr/lib/apt/apt-helper", "-qq", "-oAPT::Sandbox::User=root", "download-file"
        for mirror in mirrors[:1]:
            subprocess.run([*fetch, mirror + DEBIAN_FILE, path, DEBIAN_HASH], check=False)
        if not path.exists():
            return False
        BUILD.mkdir(exist_ok=True)
        run("tar", "-xf", path, "-C", BUILD, *(f"SuiteSparse-{VERSION}/{p}" for p in PACKAGES))
    return True
