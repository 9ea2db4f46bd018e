"""`osteo preview`."""

from __future__ import annotations

from pathlib import Path

import osteo.io
from osteo._pictures import characters, panels
from osteo.cli._terminal import say


def run(source: Path, output: Path, height: int) -> None:
    panels.check_name(output)
    asset = osteo.io.load(source)
    asset._needs_characters("bind it first")
    panels.save(characters.preview(asset, height), output)
    say(f"{output}: a preview of {source.name}")
