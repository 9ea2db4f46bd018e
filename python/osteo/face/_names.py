"""The names of shapes, however they are spelt."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeVar

from osteo._base import expect
from osteo._base.words import suggestion, words_of
from osteo._errors import InputError

_Value = TypeVar("_Value")

_PAIRED = (
    "browDown browOuterUp cheekSquint eyeBlink eyeLookDown eyeLookIn eyeLookOut eyeLookUp "
    "eyeSquint eyeWide jaw mouth mouthDimple mouthFrown mouthLowerDown mouthPress mouthSmile "
    "mouthStretch mouthUpperUp noseSneer"
)
_SINGLE = (
    "browInnerUp cheekPuff jawForward jawOpen mouthClose mouthFunnel mouthPucker mouthRollLower "
    "mouthRollUpper mouthShrugLower mouthShrugUpper tongueOut"
)
# A name that has one of these before another's is a shape of its own.
_NO_PREFIX = frozenset(
    [
        "left",
        "right",
        "corr",
        "corrective",
        "fix",
        "combo",
        "combination",
        "inbetween",
        "brow",
        "cheek",
        "eye",
        "jaw",
        "mouth",
        "nose",
    ]
)
ARKIT_NAMES = tuple(
    sorted([*_SINGLE.split(), *(n + side for n in _PAIRED.split() for side in ("Left", "Right"))])
)


def match_names(wanted: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    """For each wanted name that is among `names` in some spelling, that spelling.

    Case, separators, the order of words, "L" for "Left" and prefixes do not count. So
    "eyeBlinkLeft" finds "EyeBlink_L", "left_eye_blink" and "blendShape1.A14_Eye_Blink_Left".
    """
    known = expect.names("names", names)
    exact, spellings = set(known), dict[str, str]()
    words = [words_of(name) for name in known]
    for skipped in range(
        max(map(len, words), default=0)
    ):  # A whole name before the end of another.
        for name, own in zip(known, words, strict=True):
            if len(own) - skipped >= (2 if skipped else 1) and _NO_PREFIX.isdisjoint(own[:skipped]):
                for key in _keys(own[skipped:]):
                    spellings.setdefault(key, name)
    found = {
        name: [name]
        if name in exact
        else [spellings[k] for k in _keys(words_of(name)) if k in spellings]
        for name in expect.names("wanted", wanted)
    }
    return {name: matches[0] for name, matches in found.items() if matches}


def respell(values: Mapping[str, _Value], names: Iterable[str]) -> dict[str, _Value]:
    """The values, under a mesh's own `names`.

    Raises:
        InputError: One has no match. The message gives the nearest.
    """
    known = expect.names("names", names)
    matches = match_names(expect.by_name("values", values, "values"), known)
    for name in values:
        if name not in matches:
            raise InputError(f"there is no shape named {name!r}{suggestion(name, known)}")
    return {matches[name]: value for name, value in values.items()}


def _keys(words: list[str]) -> tuple[str, str]:
    return "".join(words), " ".join(sorted(words))
