"""Packs the add-on and a self-contained wheel into a zip that Blender installs.

python tools/build_extension.py [PLATFORM... | all]     by default for this machine
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

from build_wheel import DIST, pack, wheel_of
from platforms import PLATFORMS, ROOT, named

MANIFEST = "blender_manifest.toml"

# Some Blenders lack this dependency, such as Debian's, so the zip holds its pure-Python wheel.
BUNDLED = "charset-normalizer~=3.5"
COMMANDS_REQUIREMENTS = re.compile(r"^Requires-Dist: (click|rich|pillow)\b.*\n", re.MULTILINE)


def platform_of(wheel: Path) -> str:
    """Returns Blender's name for the wheel's platform. Exits if Blender cannot use the wheel."""
    for platform in PLATFORMS.values():
        if wheel.stem.endswith(f"-cp311-abi3-{platform.tag}"):
            return platform.name
    sys.exit(f"{wheel.name} is not a self-contained cp311-abi3 wheel; run make wheel")


def without_the_command(wheel: Path, folder: Path) -> Path:
    """Returns a copy of a wheel, in `folder`, that neither installs nor requires the command."""
    with tempfile.TemporaryDirectory() as tree, zipfile.ZipFile(wheel) as archive:
        archive.extractall(tree)
        [info] = Path(tree).glob("*.dist-info")
        (info / "entry_points.txt").unlink()
        text = (info / "METADATA").read_text("utf-8")
        (info / "METADATA").write_text(COMMANDS_REQUIREMENTS.sub("", text), "utf-8")
        pack(Path(tree), folder)
    return folder / wheel.name


def download_dependencies(folder: Path) -> list[Path]:
    """Downloads the wheels that the zip holds beside Osteo's into `folder`, and returns them."""
    pip = sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"
    if subprocess.run([*pip, "--platform=any", "--dest", folder, BUNDLED], check=False).returncode:
        sys.exit(f"pip cannot download {BUNDLED}")
    return sorted(folder.glob("*.whl"))


def build(wheel: Path, folder: Path, dependencies: Sequence[Path] = ()) -> Path:
    """Writes the extension's zip into `folder`, and returns its path."""
    version, platform = wheel.name.split("-")[1], platform_of(wheel)
    wheels = [wheel, *dependencies]  # The add-on's error message names the first wheel.
    names = [f"./wheels/{one.name}" for one in wheels]
    added = {"version": version, "platforms": [platform], "wheels": names}
    source = ROOT / "addon"
    lines = [line for line in (source / MANIFEST).read_text().splitlines() if line[:1] != "#"]
    lines[:0] = [f"{key} = {json.dumps(value)}" for key, value in added.items()]

    path = folder / f"osteo-{version}-{platform}.zip"
    partial = path.with_suffix(".partial")
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(MANIFEST, "\n".join(lines) + "\n")
        archive.write(ROOT / "LICENSE", "LICENSE")
        for module in sorted(source.rglob("*.py")):
            archive.write(module, module.relative_to(source))
        for one in wheels:
            archive.write(one, f"wheels/{one.name}", zipfile.ZIP_STORED)
    return partial.replace(path)


def main() -> None:
    """Writes a zip into dist/ for each platform, from its wheel there."""
    with tempfile.TemporaryDirectory() as folder:
        dependencies = download_dependencies(Path(folder))
        for platform in named(sys.argv[1:]):
            if not (wheel := wheel_of(platform)):
                sys.exit(f"there is no wheel for {platform.name} in dist/; run make wheel")
            print(build(without_the_command(wheel, Path(folder)), DIST, dependencies))


if __name__ == "__main__":
    main()
