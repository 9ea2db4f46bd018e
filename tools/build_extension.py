"""Packs the add-on and a self-contained wheel into a zip that Blender installs.

python tools/build_extension.py [WHEEL...]     by default the wheel in dist/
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

ROOT = Path(__file__).resolve().parent.parent
MANIFEST = "blender_manifest.toml"

# A wheel's platform tag, and Blender's name for that platform.
PLATFORMS = {
    r"manylinux.*_x86_64": "linux-x64",
    r"manylinux.*_aarch64": "linux-arm64",
    r"macosx.*_x86_64": "macos-x64",
    r"macosx.*_arm64": "macos-arm64",
    r"win_amd64": "windows-x64",
    r"win_arm64": "windows-arm64",
}
BLENDERS_GLIBC = (2, 28)
# Some Blenders lack this dependency, such as Debian's, so the zip holds its pure-Python wheel.
BUNDLED = "charset-normalizer~=3.5"


def platform_of(wheel: Path) -> str:
    """Returns Blender's name for the wheel's platform. Exits if Blender cannot use the wheel."""
    *_, python, abi, tag = wheel.stem.split("-")
    names = [name for pattern, name in PLATFORMS.items() if re.fullmatch(pattern, tag)]
    if (python, abi) != ("cp311", "abi3") or not names:
        sys.exit(f"{wheel.name} is not a self-contained cp311-abi3 wheel; run make wheel")
    needs = [tuple(map(int, pair)) for pair in re.findall(r"manylinux_(\d+)_(\d+)", tag)]
    if needs and min(needs) > BLENDERS_GLIBC:
        print(
            f"warning: {wheel.name} needs a newer glibc than Blender's 2.28, so this zip suits "
            "only systems like this one. With micromamba or conda, make wheel builds for all.",
            file=sys.stderr,
        )
    return names[0]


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
    lines += [f"{key} = {json.dumps(value)}" for key, value in added.items()]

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
    """Writes a zip into dist/ for each wheel."""
    wheels = list(map(Path, sys.argv[1:])) or sorted((ROOT / "dist").glob("osteo-*.whl"))
    if not wheels:
        sys.exit("there is no wheel in dist/; run make wheel")
    with tempfile.TemporaryDirectory() as folder:
        dependencies = download_dependencies(Path(folder))
        for wheel in wheels:
            print(build(wheel, ROOT / "dist", dependencies))


if __name__ == "__main__":
    main()
