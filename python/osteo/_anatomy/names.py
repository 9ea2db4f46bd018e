"""Reads what the names of a skeleton's joints say, without looking at their positions."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from osteo._anatomy.role import Hint, Role
from osteo._anatomy.vocabulary import ALL_CONTROLS, ENDS, FRONT, ORDERED, RANKS, SIDES

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\n|[左右]|[^\x00-\x7f左右]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_UNKNOWN = len(ORDERED)
_LONGEST = max(map(len, RANKS))
_SHORTEST_INSIDE = 4  # A shorter word would be found by chance inside others, as "ear" in "rear".
_FALSE_FRIENDS = frozenset({"armature", "handle", "handler", "detail", "shine", "wheel", "swing"})
_COMMON = 0.75  # A word in this fraction of the names belongs to the rig, and describes no joint.


class Reading(NamedTuple):
    """What one joint's name says. `meaning` is a `Role` or a `Hint`."""

    meaning: int
    is_control: bool
    is_end: bool
    is_front: bool


def read_names(names: Sequence[str]) -> list[Reading]:
    """Returns a reading for each name. Names that differ only in their numbers are read once."""
    text = "\n".join([name.rpartition(":")[2].replace("\n", " ") for name in names])
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text.replace("ß", "ss")))
        text = unicodedata.normalize("NFC", text)
        # In MikuMikuDance's names, 先 marks an end joint, except in the two words for toes.
        text = text.replace("つま先", "Toe ").replace("足先", "Toe ").replace("先", " End ")
    phrases = f" {' '.join(_WORD.findall(text))} ".lower().split("\n")
    words = {phrase: phrase.split() for phrase in phrases}
    common = _common_words(phrases, words)
    readings = {phrase: _read(own, common) for phrase, own in words.items()}
    return [readings[phrase] for phrase in phrases]


def _common_words(phrases: list[str], words: dict[str, list[str]]) -> set[str]:
    """The words that nearly all names share, as in a rig whose joints all end in "_ctrl"."""
    if len(words) < 3:
        return set()
    text = "".join(phrases)
    probes = {word for at in (1, 2, 3) for word in words[phrases[len(phrases) * at // 4]]}
    return {word for word in probes if text.count(f" {word} ") >= _COMMON * len(phrases)} - SIDES


def _read(words: list[str], common: set[str]) -> Reading:
    own = [word for word in words if word not in common] if common else words
    rank, previous = _UNKNOWN, ""
    for word in own:
        rank = min(rank, RANKS.get(previous + word, _UNKNOWN), _rank(word))
        previous = word
    if rank == _UNKNOWN and common:
        rank = min(map(_rank, words), default=_UNKNOWN)
    meaning: int = ORDERED[rank][1] if rank < _UNKNOWN else Role.OTHER
    is_control = not ALL_CONTROLS.isdisjoint(own)
    if meaning == Role.OTHER:
        is_control = is_control or any(word.endswith(("control", "ctrl")) for word in own)
    elif meaning == Hint.HIP and SIDES.isdisjoint(words):
        meaning = Role.HIPS
    elif meaning == Hint.MOUTH and not SIDES.isdisjoint(words):
        meaning = Role.FACE
    return Reading(meaning, is_control, not ENDS.isdisjoint(own), not FRONT.isdisjoint(own))


@lru_cache(maxsize=4096)
def _rank(word: str) -> int:
    """Returns the word's rank, or that of the longest known word that starts or ends it."""
    if word in RANKS:
        return RANKS[word]
    if word in _FALSE_FRIENDS or word in SIDES:
        return _UNKNOWN
    if word[-1] == "s" and word[:-1] in RANKS:
        return RANKS[word[:-1]]
    if word[0] in "lr" and word[1:] in RANKS and word != "rear":
        return RANKS[word[1:]]
    shortest = _SHORTEST_INSIDE if word.isascii() else 1
    for length in range(min(len(word) - 1, _LONGEST), shortest - 1, -1):
        rank = min(RANKS.get(word[:length], _UNKNOWN), RANKS.get(word[-length:], _UNKNOWN))
        if rank < _UNKNOWN:
            return rank
    return _UNKNOWN
