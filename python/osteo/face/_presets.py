"""Presets: named sets of shape values, for expressions and for visemes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from osteo._base import expect, json_files
from osteo._base.files import blaming
from osteo._errors import InputError
from osteo.face._names import match_names

Presets: TypeAlias = dict[str, dict[str, float]]

_VERSION = 1
# The shapes have ARKit's names. A name with no side stands for both its left and its right shape.
_EXPRESSIONS: Presets = {
    "neutral": {},
    "happy": {"mouthSmile": 0.8, "cheekSquint": 0.5, "eyeSquint": 0.3, "mouthDimple": 0.2},
    "sad": {"browInnerUp": 0.8, "mouthFrown": 0.7, "mouthShrugLower": 0.4, "eyeBlink": 0.15},
    "angry": {"browDown": 0.9, "noseSneer": 0.4, "eyeSquint": 0.5, "mouthPress": 0.5},
    "surprised": {"browInnerUp": 0.8, "browOuterUp": 0.8, "eyeWide": 0.8, "jawOpen": 0.4},
    "afraid": {"browInnerUp": 1.0, "eyeWide": 0.9, "mouthStretch": 0.6, "jawOpen": 0.2},
    "disgusted": {"noseSneer": 0.9, "mouthUpperUp": 0.5, "browDown": 0.5, "mouthFrown": 0.4},
    "blink": {"eyeBlink": 1.0},
}


def default_presets(names: Iterable[str]) -> Presets:
    """Returns a few expressions, such as "happy", made of the ARKit shapes among `names`."""
    return from_arkit(_EXPRESSIONS, expect.names("names", names))


def load_presets(path: str | os.PathLike[str]) -> Presets:
    """Reads presets from a JSON file: for each preset's name, the value of each shape."""
    with blaming(path := expect.path("path", path)):
        return checked("presets", json_files.load(path, "presets", _VERSION))


def save_presets(path: str | os.PathLike[str], presets: Mapping[str, Mapping[str, float]]) -> None:
    """Writes presets to a JSON file. The file is written whole or not at all."""
    json_files.save(expect.path("path", path), "presets", _VERSION, checked("presets", presets))


def from_arkit(presets: Presets, names: list[str]) -> Presets:
    """Returns the presets with ARKit's names respelt as in `names`, and missing shapes left out."""
    result = {}
    for preset, values in presets.items():
        sided = {
            name + side: value for name, value in values.items() for side in ("", "Left", "Right")
        }
        matches = match_names(sided, names)
        has_sides = {name for name in values if name + "Left" in matches}
        result[preset] = {
            own: sided[name] for name, own in matches.items() if name not in has_sides
        }
    return result


def checked(argument: str, presets: Mapping[str, Any]) -> Presets:
    result: Presets = {}
    for preset, values in expect.by_name(argument, presets, "tables of values").items():
        if not isinstance(values, Mapping):
            raise InputError(f"{preset!r} must be a table of shapes and their values")
        result[preset] = {}
        for name, value in values.items():
            try:
                number = float(value)
            except (OverflowError, TypeError, ValueError):
                number = float("nan")
            if not abs(number) <= 1e30:
                raise InputError(f"{name!r} of {preset!r} must be a number, not {value!r:.40}")
            result[preset][str(name)] = number
    return result
