"""Decodes text files, whichever encoding they were saved in."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path

from osteo._base.files import read_bytes

# Western, Japanese and Cyrillic Windows; the earlier wins a tie. Latin-1 fits any bytes.
_CODE_PAGES = ("cp1252", "cp932", "cp1251", "latin_1")


def decode(data: bytes) -> str:
    """Returns the text of a file, without a byte-order mark, or NULs and Ctrl-Z at its end.

    Valid Unicode is always read as such. Other text is read in the code page that
    charset-normalizer finds the least chaotic.
    """
    from charset_normalizer import from_bytes

    encodings = [json.detect_encoding(data).removesuffix("-sig").replace("-", "_"), *_CODE_PAGES]
    matches = from_bytes(
        _excerpt(data),
        steps=1,
        chunk_size=4096,
        threshold=math.inf,  # No encoding that fits the bytes is ruled out.
        cp_isolation=encodings,
        preemptive_behaviour=False,
    )
    # The library's own first choice misreads short names, even in UTF-8.
    *_, encoding = min(
        (name != encodings[0], match.chaos, encodings.index(name), name)
        for match in matches
        for name in match.could_be_from_charset
    )
    return data.decode(encoding, "replace").removeprefix("\ufeff").rstrip("\0\x1a")


def _excerpt(data: bytes) -> bytes:
    """Shortens each run of ASCII, or the library would sample a mesh's numbers and miss its names.

    Whole pairs of bytes are cut, and the length is made even, so that UTF-16 stays valid.
    """
    short = re.sub(rb"[\t-~]{18,}", lambda run: run[0][:8] + run[0][-8 - len(run[0]) % 2 :], data)
    return short + b"\n" * (len(short) % 2) if short else b"\n\n"


def statements(path: Path) -> Iterator[tuple[int, str, str]]:
    """Yields the line number, keyword and rest of each statement of an OBJ or MTL file."""
    text = decode(read_bytes(path))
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
