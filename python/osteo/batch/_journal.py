"""What an output folder holds, and what that was made from.

Format 1: a JSON object on each line, added as each file ends, so that a kill loses at most one. It
is only a cache: a line that cannot be understood means that its file is made again.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from osteo._base.files import write_atomically

Entry: TypeAlias = dict[str, Any]

JOURNAL, _VERSION = ".osteo-journal.jsonl", 1
_FIELDS = {
    "output": str,
    "recipe": str,
    "digests": dict,
    "vertex_count": int,
    "joint_count": int,
    "findings": list,
}


class Journal:
    def __init__(self, folder: Path) -> None:
        self._path, self._entries = folder / JOURNAL, dict[str, Entry]()
        lines: list[bytes] = []
        with suppress(OSError):
            lines = self._path.read_bytes().splitlines(keepends=True)
        for line in lines:
            with suppress(ValueError, KeyError, TypeError, RecursionError):
                entry = json.loads(line)
                if entry["version"] == _VERSION and all(
                    type(entry[k]) is t for k, t in _FIELDS.items()
                ):
                    self._entries[entry["output"]] = entry
        if len(lines) > len(self._entries):
            write_atomically(self._path, map(_line, self._entries.values()))

    def take(self, output: Path) -> Entry | None:
        return self._entries.pop(self._key(output), None)

    def add(self, output: Path, entry: Entry) -> None:
        with suppress(OSError), self._path.open("ab") as stream:
            stream.write(_line({"version": _VERSION, "output": self._key(output), **entry}))

    def _key(self, output: Path) -> str:
        return Path(os.path.relpath(output, self._path.parent)).as_posix()


def _line(entry: Entry) -> bytes:
    return json.dumps(entry).encode() + b"\n"
