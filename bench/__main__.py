"""python -m bench [NAME...] runs the benchmarks named, or all, and writes their tables."""

import platform
import re
import sys
from pathlib import Path

import bpy

import osteo
from bench import (
    batch,
    biharmonic,
    brush,
    fbx,
    gpu,
    growth,
    ik,
    obj,
    placement,
    posing,
    retarget,
    shapes,
    skinning,
    stages,
    weights,
    wheel,
)

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
BENCHMARKS = {
    module.__name__.removeprefix("bench."): module
    for module in (
        placement,
        weights,
        growth,
        stages,
        brush,
        skinning,
        ik,
        posing,
        retarget,
        biharmonic,
        shapes,
        gpu,
        batch,
        fbx,
        obj,
        wheel,
    )
}


def main() -> None:
    names = sys.argv[1:] or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"no benchmark named {unknown.pop()}; there are {', '.join(BENCHMARKS)}")
    machine = (
        f"Blender {bpy.app.version_string}, and {osteo.thread_count()} cores of {_processor()}."
    )
    for name in names:
        head = getattr(BENCHMARKS[name], "HEAD", "| Job | Osteo | Beside | Ratio |")
        table = "\n".join([head, "|---" * (head.count("|") - 1) + "|", *BENCHMARKS[name].rows()])
        print(table, flush=True)
        _write(name, table)
    _write("machine", machine)


def _write(name: str, text: str) -> None:
    """Replaces the paragraph of the page that follows the HTML comment of that name."""
    before, mark, rest = PAGE.read_text("utf-8").partition(f"<!-- {name} -->\n")
    PAGE.write_text(before + mark + text + rest[rest.index("\n\n") :], "utf-8")


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", listing.read_text() if listing.exists() else "")
    return found[1] if found else platform.machine()


if __name__ == "__main__":
    main()
