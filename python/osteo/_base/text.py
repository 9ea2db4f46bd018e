"""Decodes text files, whichever encoding they were saved in."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from osteo._base.files import read_bytes, reading

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

_UTF_8, _UTF_16 = ["ascii", "utf_8"], ["utf_16", "utf_16_le", "utf_16_be"]
# These are Western, Japanese and Cyrillic Windows, and Latin-1, which fits any bytes.
_CODE_PAGES = ["cp1252", "cp932", "cp1251", "latin_1"]
_PADDING = "\0\x1a"  # Some exporters end a file with NULs, and DOS ends it with Ctrl-Z.
_BLOCK = 1 << 21


def decode(data: bytes) -> str:
    """Returns the text of a file, without its byte-order mark or the padding at its end."""
    return decode_for_editing(data)[0]


def decode_for_editing(data: bytes) -> tuple[str, str]:
    """Returns what `decode` does, and the codec that turns the text back into the same bytes."""
    match = _best_match(data)
    codec = match.encoding.replace("ascii", "utf_8")
    text = str(match).removeprefix("\ufeff").rstrip(_PADDING)
    return text, "utf_8_sig" if match.bom and codec == "utf_8" else codec


def text_blocks(path: Path) -> Generator[str, None, None]:
    """Yields the text of a file as `decode` gives it, in blocks of whole lines that end in LF."""
    with reading(path) as stream:
        encoding = _best_match(stream.read(_BLOCK)).encoding.replace("ascii", "utf_8")
        stream.seek(0)
        with io.TextIOWrapper(stream, encoding, errors="replace") as text:
            while block := text.read(_BLOCK) + text.readline():
                yield block.removeprefix("\ufeff").rstrip(_PADDING)


def _best_match(data: bytes) -> CharsetMatch:
    from charset_normalizer import from_bytes

    body = data.rstrip(_PADDING.encode())
    matches = from_bytes(
        data if b"\0" in body else body,  # In UTF-16, a last NUL may be half of a letter.
        steps=1,  # Names come first in these formats. Later samples would hold only numbers.
        chunk_size=1 << 16,
        threshold=math.inf,
        cp_isolation=_UTF_8 + _UTF_16 + _CODE_PAGES,
        preemptive_behaviour=False,
    )
    # Text that is valid UTF-8 is never anything else, however odd its symbols are.
    return min(matches, key=lambda one: (one.encoding not in _UTF_8 or "\0" in str(one), one))


def statements(path: Path) -> Iterator[tuple[int, str, str]]:
    """Yields the line number, keyword and rest of each statement of an OBJ or MTL file."""
    return split_statements(decode(read_bytes(path)))


def split_statements(text: str) -> Iterator[tuple[int, str, str]]:
    """Yields what `statements` does, from text."""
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
