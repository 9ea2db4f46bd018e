"""Pieces of messages and of names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

_SIDES = {"l": "left", "lf": "left", "r": "right", "rt": "right"}


def words_of(name: str) -> list[str]:
    """Such as "left", "fore", "arm" and "2" for "L_ForeArm2"."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\x00-\x7f]+", name)
    return [_SIDES.get(word.lower(), word.lower()) for word in words]


def fits(name: str, pattern: str) -> bool:
    """As in a shell, in any case of letters. A name fits itself, brackets and all."""
    return name == pattern or fnmatchcase(name.casefold(), pattern.casefold())


def counted(count: int, thing: str, things: str = "") -> str:
    """Such as "1 face" and "2,000 faces"."""
    return f"{count:,} {thing if count == 1 else things or thing + 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def suggestion(name: str, names: Iterable[str]) -> str:
    """Such as "; did you mean 'jobs'?", or nothing."""
    from difflib import get_close_matches

    folded = {known.casefold(): known for known in names}
    near = get_close_matches(name.casefold(), folded, 1)
    return f"; did you mean {folded[near[0]]!r}?" if near else ""
