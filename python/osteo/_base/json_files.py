"""Reads and writes Osteo's own small JSON files, which people also edit."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from osteo._base.files import read_bytes, write_atomically
from osteo._base.text import decode
from osteo._errors import InputError


def parse(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid JSON: {error}") from None


def load(path: Path, key: str, version: int) -> dict[str, Any]:
    """Returns the table under `key`. A bare table, with no version, is accepted too."""
    tree = parse(decode(read_bytes(path)))
    if isinstance(tree, dict) and (key in tree or "version" in tree):
        if str(given := tree.get("version", version)) not in (str(version), f"{version}.0"):
            raise InputError(f"its version is {given!r}, and this Osteo reads {version}")
        tree = tree.get(key)
    if not isinstance(tree, dict):
        raise InputError(f"it has no table of {key}")
    return tree


def save(path: Path, key: str, version: int, table: Mapping[str, Any]) -> None:
    text = json.dumps({"version": version, key: table}, indent=2, ensure_ascii=False)
    write_atomically(path, [text.encode("utf-8", "backslashreplace"), b"\n"])
