"""Matches the names of shapes, however they are spelt."""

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
# These words are never skipped as a prefix: "corrective_jawOpen" is not the shape "jawOpen".
_NOT_PREFIXES = frozenset(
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
    """Maps each wanted name to its spelling in `names`. Names with no match are left out.

    Case, separators, the order of words, "L" for "Left" and prefixes do not count. So
    "eyeBlinkLeft" finds "EyeBlink_L", "left_eye_blink" and "blendShape1.A14_Eye_Blink_Left".
    """
    known = expect.names("names", names)
    exact, spellings = set(known), dict[str, str]()
    words = [words_of(name) for name in known]
    # Fewer skipped words come first, so a whole name wins over the end of a longer name.
    for skipped in range(max(map(len, words), default=0)):
        for name, own in zip(known, words, strict=True):
            if len(own) - skipped >= (2 if skipped else 1) and _NOT_PREFIXES.isdisjoint(
                own[:skipped]
            ):
                for key in _lookup_keys(own[skipped:]):
                    spellings.setdefault(key, name)
    found = {
        name: [name]
        if name in exact
        else [spellings[k] for k in _lookup_keys(words_of(name)) if k in spellings]
        for name in expect.names("wanted", wanted)
    }
    return {name: matches[0] for name, matches in found.items() if matches}


def respell(values: Mapping[str, _Value], names: Iterable[str]) -> dict[str, _Value]:
    """Returns `values` with each key replaced by its spelling in `names`, a mesh's shape names.

    Raises:
        InputError: A key of `values` matches none of `names`. The message gives the nearest name.
    """
    known = expect.names("names", names)
    matches = match_names(expect.by_name("values", values, "values"), known)
    for name in values:
        if name not in matches:
            raise InputError(f"there is no shape named {name!r}{suggestion(name, known)}")
    return {matches[name]: value for name, value in values.items()}


def _lookup_keys(words: list[str]) -> tuple[str, str]:
    return "".join(words), " ".join(sorted(words))
