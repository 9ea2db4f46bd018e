"""Joint matches for retargeting, stored as JSON that a user can edit."""

from __future__ import annotations

import os

from osteo._base import expect, json_files
from osteo._base.files import blaming
from osteo._model.skeleton import Joint
from osteo._motion.match import Match, pairs_of

_VERSION = 1


def load_match(path: str | os.PathLike[str]) -> dict[str, tuple[Joint, Joint]]:
    """Reads a joint match: by body part, its joint in the source and in the target skeleton."""
    with blaming(path := expect.path("path", path)):
        return pairs_of(json_files.load(path, "match", _VERSION))


def save_match(path: str | os.PathLike[str], match: Match) -> None:
    """Writes a joint match for retargeting as JSON. The file is written whole or not at all."""
    json_files.save(expect.path("path", path), "match", _VERSION, pairs_of(match))
