"""The URIs by which glTF refers to buffers and images."""

from __future__ import annotations

import base64
import binascii
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes

from osteo._errors import InputError


def is_data(uri: str) -> bool:
    return uri[:5].lower() == "data:"


def decode_data(uri: str) -> bytes:
    header, _, payload = uri.partition(",")
    data = unquote_to_bytes(payload) if "%" in payload else payload.encode()
    try:
        return base64.b64decode(data + b"==") if header.lower().endswith(";base64") else data
    except binascii.Error:
        raise InputError("its base64 data is damaged") from None


def encode_data(parts: Iterable[bytes | memoryview]) -> Iterator[bytes]:
    """Yields the data URI of the parts piece by piece, so that they need never be joined."""
    yield b"data:application/octet-stream;base64,"
    spare = b""
    for part in parts:
        data = spare + part
        whole = len(data) // 3 * 3
        yield base64.b64encode(data[:whole])
        spare = data[whole:]
    yield base64.b64encode(spare)


def local_path(uri: str, folder: Path) -> Path | None:
    """Returns the file that a relative URI names, or None for a URI with a scheme or a host."""
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]*:|//", uri):
        return None
    spellings = [folder / name.replace("\\", "/") for name in (unquote(uri), uri)]
    for path in spellings:  # Some writers do not percent-encode.
        with suppress(OSError, ValueError):
            if path.is_file():
                return path
    return spellings[0]
