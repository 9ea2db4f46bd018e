"""The URIs by which glTF refers to buffers and images."""

from __future__ import annotations

import base64
import binascii
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote, unquote_to_bytes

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


def names_a_host(name: str) -> bool:
    """Returns whether a name is a network path. Windows would log in there just to look for it."""
    return name.replace("\\", "/").startswith(("//", "/??/"))


def link_to(path: Path, folder: Path) -> str:
    """Returns the URI of a file from `folder`. It is absolute if the file is on another drive."""
    try:
        return quote(os.path.relpath(path, folder).replace(os.sep, "/"))
    except ValueError:
        return Path(os.path.abspath(path)).as_uri()  # noqa: PTH100 (Links are not followed.)


def local_path(uri: str, folder: Path) -> Path | None:
    """Returns the file that a relative URI names, or None for a URI with a scheme or a host."""
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]*:", uri) or names_a_host(unquote(uri)):
        return None
    spellings = [folder / name.replace("\\", "/") for name in (unquote(uri), uri)]
    for path in spellings:  # Some writers do not percent-encode.
        with suppress(OSError, ValueError):
            if path.is_file():
                return path
    return spellings[0]
