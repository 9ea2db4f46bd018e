"""The journal of an output folder, which records what each output was made from.

Format 1: a JSON object on each line, added as each file ends, so that a kill loses at most one
line. The journal is only a cache: if a line cannot be understood, its output is made again.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from osteo._base.files import write_atomically

JournalEntry: TypeAlias = dict[str, Any]

JOURNAL_NAME, _VERSION = ".osteo-journal.jsonl", 1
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
        self._path, self._entries = folder / JOURNAL_NAME, dict[str, JournalEntry]()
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
            write_atomically(self._path, map(_encode, self._entries.values()))

    def pop(self, output: Path) -> JournalEntry | None:
        return self._entries.pop(self._key(output), None)

    def add(self, output: Path, entry: JournalEntry) -> None:
        with suppress(OSError), self._path.open("ab") as stream:
            stream.write(_encode({"version": _VERSION, "output": self._key(output), **entry}))

    def _key(self, output: Path) -> str:
        return Path(os.path.relpath(output, self._path.parent)).as_posix()


def _encode(entry: JournalEntry) -> bytes:
    return json.dumps(entry).encode() + b"\n"
