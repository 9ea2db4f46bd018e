"""Matches of joints, as JSON to edit."""

from __future__ import annotations

import os
from pathlib import Path

from osteo import _json
from osteo._errors import InputError
from osteo._files import blaming
from osteo._motion.match import Match
from osteo._skeleton import Joint

_VERSION = 1


def load_match(path: str | os.PathLike[str]) -> dict[str, tuple[Joint, Joint]]:
    """By part of the body, its joint in the source and in the target."""
    with blaming(Path(path)):
        table = _json.load(Path(path), "match", _VERSION)
        for part, pair in table.items():
            if not isinstance(pair, list) or len(pair) != 2:
                raise InputError(f"{part!r} must be a list of two joints")
        return {part: (pair[0], pair[1]) for part, pair in table.items()}


def save_match(path: str | os.PathLike[str], match: Match) -> None:
    """The file is written whole or not at all."""
    table = {
        part: [j if isinstance(j, str) else int(j) for j in pair] for part, pair in match.items()
    }
    _json.save(Path(path), "match", _VERSION, table)
