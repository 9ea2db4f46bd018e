"""Timed sounds, from the files of Rhubarb Lip Sync and of aligners."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from osteo import _json
from osteo._errors import InputError
from osteo._files import blaming, read_bytes
from osteo._text import decode

RHUBARB = "rhubarb:"  # Its letters would be taken for phonemes.
_LAST = 0.1  # Seconds, for a last cue that has no end.
_LONGEST = 10**5
_Row = tuple[str, Any, Any, Any]  # Where it is; and its start, its end or None, and its sound.


class Cue(NamedTuple):
    """A sound, from `start` to `end` in seconds: a phoneme, a viseme, or such as "rhubarb:A"."""

    start: float
    end: float
    sound: str


def load_cues(path: str | os.PathLike[str]) -> list[Cue]:
    """Reads Rhubarb's TSV, JSON or XML; a Praat TextGrid; or lines of start, end and phoneme."""
    with blaming(Path(path)):
        text = decode(read_bytes(Path(path))).rstrip("\0\x1a").strip()
        reader = (
            _from_json
            if text.startswith(("{", "["))
            else _from_xml
            if text.startswith("<")
            else _from_lines
        )
        rows = list((_from_textgrid if "ooTextFile" in text[:40] else reader)(text))
        if not rows:
            raise InputError("it has no cues")
        starts, cues = [_seconds(where, start) for where, start, _, _ in rows], []
        for (where, _, end, sound), start, after in zip(
            rows, starts, [*starts[1:], starts[-1] + _LAST], strict=True
        ):
            cues.append(Cue(start, after if end is None else _seconds(where, end), str(sound)))
            if cues[-1].end < start:
                raise InputError(f"{where}: it ends before it starts")
        return cues


def _seconds(where: str, value: Any) -> float:
    try:
        if (
            0
            <= (number := float(value.replace(",", ".") if isinstance(value, str) else value))
            <= _LONGEST
        ):
            return number
    except (OverflowError, TypeError, ValueError):
        pass
    raise InputError(f"{where}: {value!r:.40} is not a time in seconds")


def _from_json(text: str) -> Iterator[_Row]:
    tree = _json.parse(text)
    cues, prefix = (tree.get("mouthCues"), RHUBARB) if isinstance(tree, dict) else (tree, "")
    if not isinstance(cues, list):
        raise InputError("it has no list of mouthCues")
    for index, cue in enumerate(cues, start=1):
        keys = [k for k in ("value", "phoneme", "sound") if isinstance(cue, dict) and k in cue]
        if not keys:
            raise InputError(f"cue {index} needs a start, and a value or a phoneme")
        yield f"cue {index}", cue.get("start"), cue.get("end"), f"{prefix}{cue[keys[0]]}"


def _from_xml(text: str) -> Iterator[_Row]:
    for index, (tag, sound) in enumerate(re.findall(r"<mouthCue\s([^<>]*)>([^<]*)", text), start=1):
        times = dict(re.findall(r"""\b(start|end)\s*=\s*["']([^"']*)""", tag))
        yield f"cue {index}", times.get("start"), times.get("end"), RHUBARB + sound.strip()


def _from_textgrid(text: str) -> Iterator[_Row]:
    """The tier of phones, or else the last."""
    tiers = re.split(r"item \[\d+\]:", text)
    tier = next((one for one in tiers if re.search(r'(?i)name = "[^"]{0,99}phon', one)), tiers[-1])
    intervals = re.findall(r'xmin = (\S+)\s+xmax = (\S+)\s+text = "([^"]*)"', tier)
    for index, (start, end, sound) in enumerate(intervals, start=1):
        yield f"interval {index}", start, end, sound


def _from_lines(text: str) -> Iterator[_Row]:
    rows: list[_Row] = []
    for number, line in enumerate(text.splitlines(), start=1):
        sign = (
            r"[;\t]"
            if re.search("[;\t]", line)
            else ","
            if "," in line and (" " not in line.strip() or ", " in line)
            else r"\s+"
        )
        words = [word.strip().strip('"') for word in re.split(sign, line.strip())]
        numbers = any(re.fullmatch(r"[\d.,]+", word) for word in words[1:])
        heading = not rows and not numbers and re.fullmatch(r"[^\W\d].*", words[0])
        if not any(words) or heading or re.match(r"#(?![A-Z/0]+[!?]?$)", words[0]):
            continue
        words = words[:3] if not any(words[3:]) else words
        if len(words) not in (2, 3):
            raise InputError(f"line {number}: a cue is a start, perhaps an end, and a sound")
        silent = len(words) == 2 and bool(re.fullmatch(r"[\d.,]+", words[1]))  # Its label is empty.
        rows.append(
            (
                f"line {number}",
                words[0],
                words[1] if len(words) == 3 or silent else None,
                "" if silent else words[-1],
            )
        )
    by_rhubarb = all(end is None and sound in tuple("ABCDEFGHX") for _, _, end, sound in rows)
    yield from ((*row[:3], RHUBARB * by_rhubarb + row[3]) for row in rows)
