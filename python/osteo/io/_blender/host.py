"""Finds a Blender, and has it run script.py."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from osteo._base import driven_shapes
from osteo._errors import InputError, OsteoError

_FLAGS = ("--background", "--factory-startup", "--disable-autoexec", "--python-exit-code", "1")


def command() -> list[str]:
    """Returns the command line that runs a script in Blender, without the script's path."""
    program = os.environ.get("OSTEO_BLENDER") or getattr(
        getattr(sys.modules.get("bpy"), "app", None), "binary_path", ""
    )
    if not program and ("bpy" in sys.modules or find_spec("bpy")):
        return [sys.executable]
    if found := shutil.which(program or "blender") or (not program and _installed()):
        return [str(Path(found).absolute()), *_FLAGS, "--python"]
    if program:
        raise OsteoError(f"OSTEO_BLENDER is {program!r}, which is no program")
    raise OsteoError(
        "USD and .blend need Blender: pip install bpy, or put blender on the PATH, or set "
        "OSTEO_BLENDER to it"
    )


def _installed() -> Path | None:
    """Returns the newest Blender of Windows's installer, which does not put it on the PATH."""
    if not (programs := os.environ.get("PROGRAMFILES")):
        return None
    return max(
        Path(programs, "Blender Foundation").glob("Blender*/blender.exe"),
        key=lambda path: list(map(int, re.findall(r"\d+", path.parent.name))),
        default=None,
    )


@contextmanager
def workspace() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="osteo-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def run(folder: Path, **request: object) -> dict[str, Any]:
    """Runs script.py on the request, and returns its answer.

    The script is copied to `folder`, where it finds the request and any other files.
    """
    script, *_ = (
        shutil.copy(Path(__file__).with_name(name), folder)
        for name in ("script.py", "script_files.py", "script_usd.py")
    )
    shutil.copy(driven_shapes.__file__, folder)
    (folder / "request.json").write_text(json.dumps(request))
    try:
        result = subprocess.run(
            [*command(), script], stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
    except OSError as error:
        raise OsteoError(f"Blender cannot be started: {error.strerror}") from None
    # Some versions crash as they exit, so the answer counts and not the exit code.
    if not (folder / "answer.json").exists():
        last = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise OsteoError(f"Blender stopped with code {result.returncode}: {last[:200]}")
    answer: dict[str, Any] = json.loads((folder / "answer.json").read_text())
    if "error" in answer:
        raise InputError(answer["error"])
    return answer
