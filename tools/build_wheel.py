"""Builds wheels into dist/ that need nothing but their Python packages.

python tools/build_wheel.py [PLATFORM... | all]     by default for this machine
"""

from __future__ import annotations

import re
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import build_core
import platforms
from platforms import ROOT, Platform, run

DIST = ROOT / "dist"


def wheel_of(platform: Platform) -> Path | None:
    return next(DIST.glob(f"osteo-*-{platform.tag}.whl"), None)


def pack(tree: Path, folder: Path) -> None:
    """Packs an unpacked wheel into `folder`, under the name that its metadata give it."""
    run(sys.executable, "-m", "wheel", "pack", "--dest-dir", folder, tree)


def _pure_wheel(folder: Path) -> Path:
    """Returns a wheel of the Python files alone, which is what a copy without setup.py gives."""
    ignored = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__", "*.egg-info")
    shutil.copytree(ROOT / "python", folder / "python", ignore=ignored)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    run(sys.executable, "-m", "build", "--quiet", "--wheel", "--outdir", folder, folder)
    [wheel] = folder.glob("*.whl")
    return wheel


def _add_core(tree: Path, platform: Platform) -> None:
    shutil.copy(build_core.build(platform), tree / "osteo")
    [info] = tree.glob("*.dist-info")
    for name, source in build_core.licences(platform).items():
        (target := info / "licenses" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    text = (info / "WHEEL").read_text().replace("Purelib: true", "Purelib: false")
    (info / "WHEEL").write_text(re.sub("Tag: .*", f"Tag: cp311-abi3-{platform.tag}", text))


def main() -> None:
    """Builds each wheel, in place of any older one for its platform."""
    chosen = platforms.named(sys.argv[1:])
    DIST.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        pure = _pure_wheel(Path(folder, "source"))
        for platform in chosen:
            with zipfile.ZipFile(pure) as archive:
                archive.extractall(tree := Path(folder, platform.name))
            _add_core(tree, platform)
            while old := wheel_of(platform):
                old.unlink()
            pack(tree, DIST)


if __name__ == "__main__":
    main()
