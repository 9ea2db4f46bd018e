"""Packs the add-on and a self-contained wheel into a zip that Blender installs.

python tools/build_extension.py [WHEEL...]     by default the wheel in dist/
"""

from __future__ import annotations

import json
import re
import sys
import zipfile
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


def platform_of(wheel: Path) -> str:
    """Exits unless Blender can use the wheel."""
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


def build(wheel: Path, folder: Path) -> Path:
    """Returns the zip."""
    version, platform = wheel.name.split("-")[1], platform_of(wheel)
    added = {"version": version, "platforms": [platform], "wheels": [f"./wheels/{wheel.name}"]}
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
        archive.write(wheel, f"wheels/{wheel.name}", zipfile.ZIP_STORED)
    return partial.replace(path)


def main() -> None:
    """Writes a zip into dist/ for each wheel."""
    wheels = list(map(Path, sys.argv[1:])) or sorted((ROOT / "dist").glob("osteo-*.whl"))
    if not wheels:
        sys.exit("there is no wheel in dist/; run make wheel")
    for wheel in wheels:
        print(build(wheel, ROOT / "dist"))


if __name__ == "__main__":
    main()
