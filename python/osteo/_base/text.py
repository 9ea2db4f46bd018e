"""Text files, however they were saved."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from osteo._base.files import read_bytes


def decode(data: bytes) -> str:
    """UTF-8 or UTF-16, with or without a byte-order mark; failing those, Windows-1252."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if (
        len(data) > 3
        and (data[0] == 0) != (data[1] == 0)
        and data[:2].count(0) == data[2:4].count(0)
    ):
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le", "replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def statements(path: Path) -> Iterator[tuple[int, str, str]]:
    """The line number, keyword and rest of each statement of an OBJ or MTL file."""
    text = decode(read_bytes(path)).rstrip("\x00\x1a")
    pending: list[str] = []
    for number, line in enumerate([*re.split("\r\n|\r|\n", text), ""], 1):
        line = line.strip()
        if line.endswith("\\") and not line.startswith("#"):
            pending.append(line[:-1])
            continue
        words = (" ".join([*pending, line]) if pending else line).split(None, 1)
        if words:
            yield number - len(pending), words[0].lower(), words[1] if len(words) > 1 else ""
        pending.clear()
