"""Decodes and encodes ASCII FBX, in which a record is `Name: value, value { children }`."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from osteo._errors import InputError
from osteo.io._fbx import records
from osteo.io._fbx.records import File, Record

_SPACE = r"(?:\s++|;[^\r\n]*+)*+"
_VALUE = r'(?:"[^"]*+"|[^\s,{}";:*]++(?!:))'
_RECORD = re.compile(
    rf'{_SPACE}(?P<name>[^\s,{{}}";:]++):(?:'
    r"\s*+\*(?P<count>\d{1,12})\s*+\{\s*+(?:a:(?P<numbers>[^{}]*+))?\}"
    rf"|(?P<values>(?:[\s,]*+{_VALUE}(?:\s*+,[\s,]*+{_VALUE})*+)?)(?:\s*+,)?"
    rf"(?P<opens>{_SPACE}\{{)?)"
)
_CLOSE, _END = re.compile(rf"{_SPACE}\}}"), re.compile(rf"{_SPACE}\Z")
_VALUES, _BLANK = re.compile(_VALUE), re.compile(_SPACE)
_WHOLE, _FRACTIONAL = re.compile(r"[-+]?\d{1,20}"), re.compile(r"[^-\d,\s]")
# C libraries spell what is not finite in many ways, such as -1.#IND and nan(ind).
_NOT_FINITE = re.compile(r"1\.#\w+|nan\(\w*\)", re.IGNORECASE)
_NUMBERS_IN_A_LINE = 100


def decode(text: str, encoding: str) -> File:
    root, at, count = Record("", (), []), 0, 0
    stack: list[Any] = [root]
    while True:
        if match := _RECORD.match(text, at):
            count += 1
            records.check_extent(len(stack), count)
            try:
                record = Record(match["name"], _values(match), [], match[0])
            except (ValueError, OverflowError):
                raise _damage(text, at, f"{match['name']:.40} has wrong numbers") from None
            stack[-1].children.append(record)
            stack += [record] * bool(match["opens"])
        elif len(stack) > 1 and (match := _CLOSE.match(text, at)):
            stack.pop().tail = match[0]
        elif not _END.match(text, at):
            raise _damage(text, at, "a record was expected") if count else _not_fbx()
        elif len(stack) > 1:
            raise InputError(f"it is cut short, inside {stack[-1].name:.40}")
        else:
            root.tail = text[at:] or "\n"
            return File(root, _version(root, text), encoding)
        at = match.end()


def encode(file: File) -> list[bytes | memoryview]:
    first = file.root.children
    newline = "\r\n" if any("\r\n" in str(record.head) for record in first) else "\n"
    pieces = (piece for record in first for piece in _pieces(record, newline))
    try:
        return ["".join([*pieces, file.root.tail]).encode(str(file.encoding))]
    except UnicodeEncodeError as error:
        raise InputError(
            f"its encoding, {file.encoding}, has no {error.object[error.start]!r} for a new name; "
            "save it as UTF-8 first"
        ) from None


def _not_fbx() -> InputError:
    return InputError("it is not FBX, neither binary nor ASCII")


def _damage(text: str, at: int, what: str) -> InputError:
    blank = _BLANK.match(text, at)
    line = text.count("\n", 0, blank.end() if blank else at) + 1
    return InputError(f"it is damaged at line {line}: {what}")


def _version(root: Record, text: str) -> int:
    version = root.child("FBXHeaderExtension").value("FBXVersion")
    if not isinstance(version, int):
        if not (comment := re.match(r"\s*; FBX (\d)\.(\d)", text)):
            raise _not_fbx()
        version = int(comment[1] + comment[2]) * 100
    records.check_version(version)
    return version


def _values(match: re.Match[str]) -> list[Any]:
    if match["count"] is None:
        return [_value(word) for word in _VALUES.findall(match["values"])]
    body = (match["numbers"] or "").strip().rstrip(",")
    is_whole = not _FRACTIONAL.search(body) and not re.search(r"\d{20}", body)
    words = _NOT_FINITE.sub("nan", body).split(",") if body else []
    if len(words) != int(match["count"]):
        raise ValueError
    return [np.fromiter(map(int if is_whole else float, words), np.int64 if is_whole else float)]


def _value(word: str) -> Any:
    if word[0] == '"':
        return word[1:-1].replace("&quot;", '"').replace("&cr;", "\r").replace("&lf;", "\n")
    if _WHOLE.fullmatch(word):
        return int(word)
    return word if word[0].isalpha() else float(_NOT_FINITE.sub("nan", word))


def _pieces(record: Record, line_start: str) -> Iterator[str]:
    """Yields a record's text. `line_start` is a line end and the record's indentation."""
    is_new = record.head is None
    opens = bool(record.children or not record.values)
    if is_new:
        values = ", ".join(_encode_value(value, line_start) for value in record.values)
        yield f"{line_start}{record.name}: {values}" + " {" * opens
    else:
        yield record.head
    for child in record.children:
        yield from _pieces(child, line_start + "\t")
    yield (line_start + "}") * opens if is_new else record.tail or ""


def _encode_value(value: Any, line_start: str) -> str:
    if isinstance(value, np.ndarray):
        numbers = ("," + line_start.rstrip("\t")).join(_lines(value.ravel()))
        return f"*{value.size} {{{line_start}\ta: {numbers}{line_start}}}"
    if isinstance(value, bytes):
        return f', "{base64.b64encode(value).decode()}"'
    if isinstance(value, str):
        text = "::".join(reversed(value.split(records.SEPARATOR)))
        return '"' + text.replace('"', "&quot;").replace("\r", "&cr;").replace("\n", "&lf;") + '"'
    return "FT"[value] if isinstance(value, bool) else str(value)


def _lines(numbers: NDArray[Any]) -> Iterator[str]:
    spell = "{:.9g}".format if numbers.dtype == np.float32 else str
    for start in range(0, len(numbers), _NUMBERS_IN_A_LINE):
        yield ",".join(map(spell, numbers[start : start + _NUMBERS_IN_A_LINE].tolist()))
