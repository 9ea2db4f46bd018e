"""Reads timed sounds from the files of Rhubarb Lip Sync and of forced aligners."""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from html.parser import HTMLParser
from typing import Any, NamedTuple

from osteo._base import arrays, expect, json_files
from osteo._base.files import blaming, read_bytes
from osteo._base.text import decode
from osteo._base.words import words_of
from osteo._errors import InputError

RHUBARB = "rhubarb:"  # Prefixes Rhubarb's letters, which would otherwise be taken for phonemes.
# Rhubarb's letter for each of Preston Blair's mouth shapes.
_PRESTON_BLAIR = dict(
    zip(("MBP", "etc", "E", "AI", "O", "U", "WQ", "FV", "L", "rest"), "ABCDEFFGHX", strict=True)
)
_LAST_DURATION = 0.1  # The length in seconds of a last cue that has no end.
_MAX_SECONDS = 10**5
_UNIT_PATTERN = "( time)?( s| sec| secs| seconds)?"
_HEADINGS = {  # The patterns for the heading of each column, with the likeliest first.
    "start": (f"(start|begin|onset|from|xmin|tmin){_UNIT_PATTERN}", f"time{_UNIT_PATTERN}"),
    "end": (f"(end|stop|offset|to|xmax|tmax){_UNIT_PATTERN}",),
    "duration": (f"(duration|dur|length){_UNIT_PATTERN}",),
    "sound": ("sound|phone|phoneme|viseme|mouth shape", "label|value|shape|text"),
    "tier": ("type|tier",),
}
# A row holds a cue's location (for messages), its start, its end or None, and its sound.
_Row = tuple[str, Any, Any, Any]


class _CueFields(NamedTuple):
    start: float
    end: float
    sound: str


class Cue(_CueFields):
    """A sound that lasts from `start` to `end`, in seconds.

    `sound` is a phoneme, a viseme, or one of Rhubarb's mouth shapes, such as "rhubarb:A".
    """

    __slots__ = ()

    def __new__(cls, start: float, end: float, sound: str) -> Cue:
        times = float(arrays.finite("start", start, ())), float(arrays.finite("end", end, ()))
        return super().__new__(cls, *times, expect.text("sound", sound))


def load_cues(path: str | os.PathLike[str], *, fps: float = 24) -> list[Cue]:
    """Reads Rhubarb's TSV, JSON, XML or .dat; a Praat TextGrid; or lines of start, end and phoneme.

    With a line of headings, the columns may be in any order and among others.

    Args:
        path: The file.
        fps: The frame rate of a .dat, which counts frames from 1 and does not say how fast.
    """
    fps = arrays.number("fps", fps, 1, 1000)
    with blaming(path := expect.path("path", path)):
        text = decode(read_bytes(path)).strip()
        rows = list(_read_rows(text, fps))
        if not any(sound for *_, sound in rows):
            raise InputError("it has no cues" + " with a sound" * bool(rows))
        starts, cues = [_seconds(where, start) for where, start, _, _ in rows], []
        for (where, _, end, sound), start, after in zip(
            rows, starts, [*starts[1:], starts[-1] + _LAST_DURATION], strict=True
        ):
            cues.append(Cue(start, after if end is None else _seconds(where, end), str(sound)))
            if cues[-1].end < start:
                raise InputError(f"{where}: it ends before it starts")
        return cues


def _read_rows(text: str, fps: float) -> Iterator[_Row]:
    """Chooses the reader by how the text begins, since cue files have no fixed extension."""
    if text.startswith("MohoSwitch"):
        return _from_moho(text, fps)
    if "ooTextFile" in text[:40]:
        return _from_textgrid(text)
    if text.startswith(("{", "[")):
        return _from_json(text)
    return _from_xml(text) if text.startswith("<") else _from_table(text)


def _seconds(where: str, value: Any) -> float:
    with suppress(OverflowError, TypeError, ValueError):
        number = float(value.replace(",", ".") if isinstance(value, str) else value)
        if 0 <= number <= _MAX_SECONDS:
            return number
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


class _MouthCueParser(HTMLParser):
    """Collects Rhubarb's cues. Unlike `xml.etree`, this parser also reads a fragment of XML."""

    def __init__(self) -> None:
        super().__init__()
        self.cues: list[
            tuple[dict[str, str | None], list[str]]
        ] = []  # Each is attributes and text.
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
    parser = _MouthCueParser()
    try:
        parser.feed(text)
        parser.close()
    except AssertionError as error:  # The parser raises this for a damaged declaration.
        raise InputError(f"it is not valid XML: {error}") from None
    for index, (times, sound) in enumerate(parser.cues, start=1):
        yield f"cue {index}", times.get("start"), times.get("end"), RHUBARB + "".join(sound).strip()


def _from_moho(text: str, fps: float) -> Iterator[_Row]:
    """Yields the switches of a .dat, as Rhubarb and Papagayo write it for Moho."""
    # "E" is both one of Rhubarb's letters and the name of another shape, so the whole file decides.
    names = {} if {*text.split()[2::2]} <= {*"ABCDEFGHX"} else _PRESTON_BLAIR
    for number, line in enumerate(text.splitlines()[1:], start=2):
        if not (words := line.split()):
            continue
        if len(words) != 2 or not re.fullmatch(r"[0-9]{1,9}", words[0]):
            raise InputError(f"line {number}: a cue in a .dat is a frame and a mouth shape")
        letter = names.get(words[1], words[1])
        yield f"line {number}", max(int(words[0]) - 1, 0) / fps, None, RHUBARB + letter


def _from_textgrid(text: str) -> Iterator[_Row]:
    """Yields the intervals of the tier of phones, or of the last tier if none is so named."""
    tiers = re.split(r"item \[\d+\]:", text)
    tier = next((one for one in tiers if re.search(r'(?i)name = "[^"]{0,99}phon', one)), tiers[-1])
    intervals = re.findall(r'xmin = (\S+)\s+xmax = (\S+)\s+text = "([^"]*)"', tier)
    for index, (start, end, sound) in enumerate(intervals, start=1):
        yield f"interval {index}", start, end, sound


def _from_table(text: str) -> Iterator[_Row]:
    """Yields the rows of separated values. Lines before the header are a title, and are skipped."""
    lines, rows = text.splitlines(), list[_Row]()
    headings = (
        _header_columns(_cells(line.lstrip("# "), _sniff_delimiter(line))) for line in lines[:20]
    )
    header_line, columns = next(
        ((n, found) for n, found in enumerate(headings, 1) if found), (0, {})
    )
    delimiter = _sniff_delimiter(lines[header_line - 1]) if header_line else None
    for number, line in enumerate(lines[header_line:], start=header_line + 1):
        where, words = f"line {number}", _cells(line, delimiter or _sniff_delimiter(line))
        if not any(words) or re.match(r"#(?![A-Z/0]+[!?]?$)", words[0]):
            continue
        if not (header_line or rows) and _is_title(words):
            continue
        if (
            row := _row_by_header(where, words, columns)
            if columns
            else _row_by_position(where, words)
        ):
            rows.append(row)
    is_rhubarb = all(end is None and sound in tuple("ABCDEFGHX") for _, _, end, sound in rows)
    yield from ((*row[:3], RHUBARB * is_rhubarb + row[3]) for row in rows)


def _is_title(words: list[str]) -> bool:
    """Returns whether a line is a title rather than a cue, even a cue with a malformed time."""
    has_number = any(re.match(r"[-+]?[.,]?\d|#", word) for word in words)
    return not has_number and len(words[-1]) != 1


def _sniff_delimiter(line: str) -> str:
    """Sniffs one line, since a file that was edited by hand may mix tabs and spaces."""
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", ","]
    has_decimal_commas = re.match(r"\s*[\d,]*\d +[^ ,]", line)  # An example is "0,25 0,35 D".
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


def _header_columns(words: list[str]) -> dict[str, int]:
    """Returns each column's index by its role, or {} unless a start and a sound are named."""
    names = [" ".join(words_of(re.sub(r"[(\[].*", "", word))) for word in words]
    columns: dict[str, int] = {}
    for role, patterns in _HEADINGS.items():
        positions = (i for p in patterns for i, name in enumerate(names) if re.fullmatch(p, name))
        if (position := next(positions, None)) is not None:
            columns[role] = position
    others = [position for position in range(len(words)) if position not in columns.values()]
    if len(columns) > 1 and len(others) == 1:
        columns.setdefault("sound", others[0])
    return columns if {"start", "sound"} <= columns.keys() else {}


def _row_by_header(where: str, words: list[str], columns: dict[str, int]) -> _Row | None:
    """Returns a line's row, or `None` for a word, which some aligners list beside the phones."""
    cell = {
        role: words[position] if position < len(words) else "" for role, position in columns.items()
    }
    if cell.get("tier", "").lower() in ("word", "words"):
        return None
    end: Any = cell.get("end")
    if end is None and "duration" in cell:
        end = _seconds(where, cell["start"]) + _seconds(where, cell["duration"])
    return where, cell["start"], end, cell["sound"]


def _row_by_position(where: str, words: list[str]) -> _Row:
    while len(words) > 2 and not words[-1]:
        words = words[:-1]
    if len(words) not in (2, 3) or re.match(r"[^\W\d]", words[0]):
        raise InputError(
            f"{where}: a cue is a start, perhaps an end, and a sound; for other columns, put a "
            "line of headings first, with start, end and sound among them"
        )
    if len(words) == 3:
        return where, words[0], words[1], words[2]
    silent = re.fullmatch(r"[\d.,]+", words[1])  # The second cell is an end, so the sound is empty.
    return (where, words[0], words[1], "") if silent else (where, words[0], None, words[1])
