"""Matches of joints, as JSON to edit."""

from __future__ import annotations

import os

from osteo import _expect, _json
from osteo._files import blaming
from osteo._motion.match import Match, pairs_of
from osteo._skeleton import Joint

_VERSION = 1


def load_match(path: str | os.PathLike[str]) -> dict[str, tuple[Joint, Joint]]:
    """By part of the body, its joint in the source and in the target."""
    with blaming(path := _expect.path("path", path)):
        return pairs_of(_json.load(path, "match", _VERSION))


def save_match(path: str | os.PathLike[str], match: Match) -> None:
    """The file is written whole or not at all."""
    _json.save(_expect.path("path", path), "match", _VERSION, pairs_of(match))
