"""Timed sounds, from the files of Rhubarb Lip Sync and of aligners."""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Iterator
from html.parser import HTMLParser
from typing import Any, NamedTuple

from osteo._base import arrays, expect, json_files
from osteo._base.files import blaming, read_bytes
from osteo._base.text import decode
from osteo._base.words import words_of
from osteo._errors import InputError

RHUBARB = "rhubarb:"  # Its letters would be taken for phonemes.
_LAST = 0.1  # Seconds, for a last cue that has no end.
_LONGEST = 10**5
_SECONDS = "( time)?( s| sec| secs| seconds)?"
_HEADINGS = {  # The likeliest first.
    "start": (f"(start|begin|onset|from|xmin|tmin){_SECONDS}", f"time{_SECONDS}"),
    "end": (f"(end|stop|offset|to|xmax|tmax){_SECONDS}",),
    "duration": (f"(duration|dur|length){_SECONDS}",),
    "sound": ("sound|phone|phoneme|viseme|mouth shape", "label|value|shape|text"),
    "tier": ("type|tier",),
}
_Row = tuple[str, Any, Any, Any]  # Where it is; and its start, its end or None, and its sound.


class _Fields(NamedTuple):
    start: float
    end: float
    sound: str


class Cue(_Fields):
    """A sound, from `start` to `end` in seconds: a phoneme, a viseme, or such as "rhubarb:A"."""

    __slots__ = ()

    def __new__(cls, start: float, end: float, sound: str) -> Cue:
        times = float(arrays.finite("start", start, ())), float(arrays.finite("end", end, ()))
        return super().__new__(cls, *times, expect.text("sound", sound))


def load_cues(path: str | os.PathLike[str]) -> list[Cue]:
    """Reads Rhubarb's TSV, JSON or XML; a Praat TextGrid; or lines of start, end and phoneme.

    With a line of headings, the columns may be in any order and among others.
    """
    with blaming(path := expect.path("path", path)):
        text = decode(read_bytes(path)).strip()
        reader = (
            _from_json
            if text.startswith(("{", "["))
            else _from_xml
            if text.startswith("<")
            else _from_lines
        )
        rows = list((_from_textgrid if "ooTextFile" in text[:40] else reader)(text))
        if not any(sound for *_, sound in rows):
            raise InputError("it has no cues" + " with a sound" * bool(rows))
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
    tree = json_files.parse(text)
    cues, prefix = (tree.get("mouthCues"), RHUBARB) if isinstance(tree, dict) else (tree, "")
    if not isinstance(cues, list):
        raise InputError("it has no list of mouthCues")
    for index, cue in enumerate(cues, start=1):
        keys = [k for k in ("value", "phoneme", "sound") if isinstance(cue, dict) and k in cue]
        if not keys:
            raise InputError(f"cue {index} needs a start, and a value or a phoneme")
        yield f"cue {index}", cue.get("start"), cue.get("end"), f"{prefix}{cue[keys[0]]}"


class _MouthCues(HTMLParser):
    """Collects Rhubarb's cues. Unlike `xml.etree`, this parser also reads a fragment of XML."""

    def __init__(self) -> None:
        super().__init__()
        self.cues: list[tuple[dict[str, str | None], list[str]]] = []  # Attributes and text.
        self._text: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._text = []
        if tag == "mouthcue" and attrs:
            self.cues.append((dict(attrs), self._text))

    def handle_endtag(self, tag: str) -> None:
        self._text = []

    def handle_data(self, data: str) -> None:
        self._text.append(data)


def _from_xml(text: str) -> Iterator[_Row]:
    parser = _MouthCues()
    try:
        parser.feed(text)
        parser.close()
    except AssertionError as error:  # The parser raises this for a damaged declaration.
        raise InputError(f"it is not valid XML: {error}") from None
    for index, (times, sound) in enumerate(parser.cues, start=1):
        yield f"cue {index}", times.get("start"), times.get("end"), RHUBARB + "".join(sound).strip()


def _from_textgrid(text: str) -> Iterator[_Row]:
    """The tier of phones, or else the last."""
    tiers = re.split(r"item \[\d+\]:", text)
    tier = next((one for one in tiers if re.search(r'(?i)name = "[^"]{0,99}phon', one)), tiers[-1])
    intervals = re.findall(r'xmin = (\S+)\s+xmax = (\S+)\s+text = "([^"]*)"', tier)
    for index, (start, end, sound) in enumerate(intervals, start=1):
        yield f"interval {index}", start, end, sound


def _from_lines(text: str) -> Iterator[_Row]:
    """What comes before a line of headings is a title."""
    lines, rows = text.splitlines(), list[_Row]()
    headings = (_heading(_cells(line.lstrip("# "), _delimiter(line))) for line in lines[:20])
    top, columns = next(((n, found) for n, found in enumerate(headings, 1) if found), (0, {}))
    delimiter = _delimiter(lines[top - 1]) if top else None
    for number, line in enumerate(lines[top:], start=top + 1):
        where, words = f"line {number}", _cells(line, delimiter or _delimiter(line))
        if not any(words) or re.match(r"#(?![A-Z/0]+[!?]?$)", words[0]):
            continue
        if not (top or rows) and _is_title(words):
            continue
        if row := _by_heading(where, words, columns) if columns else _by_place(where, words):
            rows.append(row)
    by_rhubarb = all(end is None and sound in tuple("ABCDEFGHX") for _, _, end, sound in rows)
    yield from ((*row[:3], RHUBARB * by_rhubarb + row[3]) for row in rows)


def _is_title(words: list[str]) -> bool:
    """As against a cue, even one whose time is spoilt."""
    has_number = any(re.match(r"[-+]?[.,]?\d|#", word) for word in words)
    return not has_number and len(words[-1]) != 1


def _delimiter(line: str) -> str:
    """Sniffs one line, since a file that was edited by hand may mix tabs and spaces."""
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", ","]
    has_decimal_commas = re.match(r"\s*[\d,]*\d +[^ ,]", line)  # As in "0,25 0,35 D".
    try:
        return sniffer.sniff(line[:1000], "\t;" if has_decimal_commas else "\t;,").delimiter
    except csv.Error:
        return " "


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        [cells] = csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True)
    except csv.Error as error:
        raise InputError(f"it is not a table: {error}") from None
    return [cell.strip() for cell in cells]


def _heading(words: list[str]) -> dict[str, int]:
    """By what it holds, each column's place. Empty unless they name a start and a sound."""
    names = [" ".join(words_of(re.sub(r"[(\[].*", "", word))) for word in words]
    columns: dict[str, int] = {}
    for role, patterns in _HEADINGS.items():
        places = (i for p in patterns for i, name in enumerate(names) if re.fullmatch(p, name))
        if (place := next(places, None)) is not None:
            columns[role] = place
    others = [place for place in range(len(words)) if place not in columns.values()]
    if len(columns) > 1 and len(others) == 1:
        columns.setdefault("sound", others[0])
    return columns if {"start", "sound"} <= columns.keys() else {}


def _by_heading(where: str, words: list[str], columns: dict[str, int]) -> _Row | None:
    """None for a word, where an aligner lists those beside the phones."""
    cell = {role: words[place] if place < len(words) else "" for role, place in columns.items()}
    if cell.get("tier", "").lower() in ("word", "words"):
        return None
    end: Any = cell.get("end")
    if end is None and "duration" in cell:
        end = _seconds(where, cell["start"]) + _seconds(where, cell["duration"])
    return where, cell["start"], end, cell["sound"]


def _by_place(where: str, words: list[str]) -> _Row:
    while len(words) > 2 and not words[-1]:
        words = words[:-1]
    if len(words) not in (2, 3) or re.match(r"[^\W\d]", words[0]):
        raise InputError(
            f"{where}: a cue is a start, perhaps an end, and a sound; for other columns, put a "
            "line of headings first, with start, end and sound among them"
        )
    if len(words) == 3:
        return where, words[0], words[1], words[2]
    silent = re.fullmatch(r"[\d.,]+", words[1])  # Its label is empty.
    return (where, words[0], words[1], "") if silent else (where, words[0], None, words[1])
