"""What tests do differently on each system."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import pytest

WINDOWS = sys.platform == "win32"


def is_wine() -> bool:
    import ctypes

    return sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version")


def native(text: str) -> str:
    """Returns a message with its paths spelt as this system spells them."""
    return text.replace("/", os.sep)


def symlink(target: str | Path, link: str | Path) -> None:
    """Makes a symbolic link, or skips the test where none can be made."""
    try:
        Path(link).symlink_to(Path(target))
    except OSError:
        if not WINDOWS:
            raise
    if not os.path.lexists(link):
        pytest.skip("needs symbolic links: Windows makes them in Developer Mode, and Wine never")


def python_program(path: Path, script: Path) -> Path:
    """Writes a program that runs a Python script, and returns the program's full name."""
    if WINDOWS:
        # This is the launcher that pip makes for a package's commands.
        from pip._vendor.distlib.scripts import ScriptMaker

        maker = ScriptMaker(None, str(path.parent))
        maker.variants = {""}
        maker.script_template = f"import runpy; runpy.run_path({str(script)!a})\n"
        return Path(maker.make(f"{path.name} = unused:unused")[0])
    path.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{script}"\n')
    path.chmod(0o755)
    return path
