"""Helpers that word messages, and that split and match names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

_SIDES = {"l": "left", "lf": "left", "r": "right", "rt": "right"}


def words_of(name: str) -> list[str]:
    """Splits a name into lower-case words: "L_ForeArm2" gives "left", "fore", "arm" and "2"."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\x00-\x7f]+", name)
    return [_SIDES.get(word.lower(), word.lower()) for word in words]


def fits(name: str, pattern: str) -> bool:
    """Whether a name matches a shell pattern, ignoring case, or equals it, brackets and all."""
    return name == pattern or fnmatchcase(name.casefold(), pattern.casefold())


def counted(count: int, singular: str, plural: str = "") -> str:
    """Returns a count with its noun, such as "1 face" or "2,000 faces"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """Joins the first `most` names with commas, and says how many more there are."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def suggestion(name: str, names: Iterable[str]) -> str:
    """Returns a hint such as "; did you mean 'jobs'?" if one of `names` is close, or else ""."""
    from difflib import get_close_matches

    folded = {known.casefold(): known for known in names}
    near = get_close_matches(name.casefold(), folded, 1)
    return f"; did you mean {folded[near[0]]!r}?" if near else ""
