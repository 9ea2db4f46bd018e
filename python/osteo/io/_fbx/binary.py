"""Decodes and encodes binary FBX.

A record starts with the offset of its end, the number and the length of its values, and its name.
A list of children ends with a header of zeros.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from osteo._errors import InputError
from osteo.io._fbx import records
from osteo.io._fbx.records import File, Record

MAGIC = b"Kaydara FBX Binary  \0\x1a"
# Autodesk's reader checks that a file's id, creation time and footer belong together, by a rule
# that is not published. `FILE_ID`, `CREATION_TIME` and `_FOOTER_ID` pass that check.
FILE_ID = bytes.fromhex("28b32aebb624ccc2bfc8b02aa92bfcf1")
CREATION_TIME = "1970-01-01 10:00:00:000"
_FOOTER_ID = bytes.fromhex("fabcab09d0c8d466b176fb831cf7267e")
_LAST_BYTES = bytes(120) + bytes.fromhex("f85a8c6adef5d97eece90ce3758f290b")

_SCALARS = {
    ord(code): struct.Struct(f"<{form}") for code, form in zip("ZYCBIFDL", "bhB?ifdq", strict=True)
}
_ARRAYS = {
    ord(code): np.dtype(name)
    for code, name in zip("cbilfd", ("i1", "u1", "<i4", "<i8", "<f4", "<f8"), strict=True)
}
_ARRAY_CODES = {dtype: code for code, dtype in _ARRAYS.items()}
_SCALAR_CODES: dict[type, bytes] = {bool: b"C", int: b"I", np.int64: b"L", float: b"D"}
_LENGTH, _ARRAY_HEADER = struct.Struct("<I"), struct.Struct("<III")
_STRING, _RAW = b"SR"
_FIRST_RECORD = len(MAGIC) + 5
# Most of a file's records are inside these, and binding has no use for them.
_DEFERRED = ("AnimationCurve", "AnimationCurveNode")
_SHORT = 256  # A record with at most this many bytes of values may be shared.
_LEAST_COMPRESSED = 128  # An array of fewer bytes is stored as it is.


def decode(data: bytes) -> File:
    if len(data) < _FIRST_RECORD:
        raise InputError("it is cut short, after its first bytes")
    if data[len(MAGIC)]:
        raise InputError("it is a big-endian FBX, which Osteo does not read; export it again")
    [version] = _LENGTH.unpack_from(data, len(MAGIC) + 1)
    records.check_version(version)
    decoder = _Decoder(data, version)
    try:
        children, end, is_closed = decoder.children(_FIRST_RECORD, len(data), 0)
    except (struct.error, IndexError):
        is_closed = False
    if not is_closed:
        raise InputError(f"it is cut short, at {len(data):,} bytes")
    return File(Record("", (), children, tail=data[end : end + len(_FOOTER_ID)]), version)


def encode(file: File) -> list[bytes | memoryview]:
    header, out = _header(file.version), bytearray(MAGIC + b"\0" + _LENGTH.pack(file.version))

    def write(record: Record, is_object: bool) -> None:
        start, name = len(out), record.name.encode("latin_1")
        is_new = record.head is None
        values = b"".join(map(_encode_value, record.values)) if is_new else record.head
        if not (is_new or record.tail or record.children):
            end = start + header.size + len(name) + len(values)
            out.extend(header.pack(end, len(record.values), len(values), len(name)) + name + values)
            return
        out.extend(bytes(header.size) + name)
        out.extend(values)
        if isinstance(inner := record.children, _Deferred):
            out.extend(inner.decoder.shifted(inner.start, inner.stop, len(out) - inner.start))
        else:
            for child in inner:
                write(child, record.name == "Objects")
            # Autodesk's reader drops an object that has no list of children, even an empty one.
            if inner or record.tail or (is_new and (is_object or not record.values)):
                out.extend(bytes(header.size))
        if len(out) > records.MAX_BYTES:
            raise InputError(f"the FBX would be over the limit of {records.MAX_BYTES:,} bytes")
        header.pack_into(out, start, len(out), len(record.values), len(values), len(name))

    for section in file.root.children:
        write(section, False)
    out += bytes(header.size) + (file.root.tail or _FOOTER_ID)
    out += bytes(20 - len(out) % 16) + _LENGTH.pack(file.version) + _LAST_BYTES
    return [memoryview(out)]


def _header(version: int) -> struct.Struct:
    return struct.Struct("<QQQB" if version >= 7500 else "<IIIB")


class _Decoder:
    def __init__(self, data: bytes, version: int) -> None:
        self._data, self._view, self._header = data, memoryview(data), _header(version)
        self._count, self._allowance = 0, records.allowance(len(data))
        # Most short records are repeats, so each is decoded once, and found again by its bytes.
        self._leaves: dict[bytes, Record] = {}

    def children(self, at: int, stop: int, depth: int) -> tuple[list[Record], int, bool]:
        """Returns the records from `at` on, where they end, and whether zeros closed the list."""
        data, size, found = self._data, self._header.size, list[Record]()
        while at + size <= stop:
            self._count += 1
            if depth >= records.MAX_DEPTH or self._count > records.MAX_RECORDS:
                records.check_extent(depth + 1, self._count)
            end, count, length, name_length = self._header.unpack_from(data, at)
            start = at + size + name_length
            if not end:
                return found, at + size, True
            if not depth and end > stop:
                break
            if not start + length <= end <= stop:
                raise _wrong_length(at)
            is_short = length <= _SHORT and start + length == end
            key = data[at + size // 3 : end] if is_short else b""
            if (record := self._leaves.get(key)) is None:
                name = data[at + size : start].decode("latin_1")
                values, at = self._values(start, count, start + length), start + length
                inner, closed = self._inner(name, at, end, depth + 1) if at < end else ((), False)
                record = Record(name, values, inner, self._view[start:at], closed)
                if is_short:
                    self._leaves[key] = record
            found.append(record)
            at = end
        return found, at, False

    def shifted(self, start: int, stop: int, shift: int) -> bytearray:
        """Returns the bytes of a list of records, for a place `shift` bytes further on."""
        block, at, header = bytearray(self._view[start:stop]), 0, self._header
        while at + header.size <= len(block):
            end, count, length, name_length = header.unpack_from(block, at)
            if end:
                if not start + at < end <= stop:
                    break
                header.pack_into(block, at, end + shift, count, length, name_length)
            at += header.size + name_length + length
        if at != len(block):
            raise _wrong_length(start + at)
        return block

    def _inner(self, name: str, at: int, stop: int, depth: int) -> tuple[Sequence[Record], bool]:
        """Returns a record's children, and whether zeros closed their list."""
        if name in _DEFERRED:
            return _Deferred(self, at, stop, depth), True
        children, _, is_closed = self.children(at, stop, depth)
        return children, is_closed

    def _values(self, at: int, count: int, stop: int) -> list[Any]:
        data, start, values = self._data, at, list[Any]()
        while at < stop:
            code, at = data[at], at + 1
            if scalar := _SCALARS.get(code):
                values.append(scalar.unpack_from(data, at)[0])
                at += scalar.size
            elif code in (_STRING, _RAW):
                first, at = at + 4, at + 4 + _LENGTH.unpack_from(data, at)[0]
                text = data[first:at]
                values.append(text.decode(errors="replace") if code == _STRING else text)
            elif code in _ARRAYS:
                values.append(self._array(_ARRAYS[code], at))
                at += _ARRAY_HEADER.size + _ARRAY_HEADER.unpack_from(data, at)[2]
            else:
                raise InputError(f"it is damaged: byte {at - 1:,} is no type of value")
        if at != stop or len(values) != count:
            raise InputError(f"it is damaged: the values at byte {start:,} have a wrong length")
        return values

    def _array(self, dtype: np.dtype[Any], at: int) -> NDArray[Any]:
        count, is_compressed, size = _ARRAY_HEADER.unpack_from(self._data, at)
        self._allowance -= count
        if self._allowance < 0:
            raise InputError("its arrays ask for far more numbers than a file of this size holds")
        stored: Any = self._view[at + _ARRAY_HEADER.size :][:size]
        try:
            if is_compressed:
                stored = zlib.decompressobj().decompress(stored, count * dtype.itemsize + 1)
        except zlib.error:
            stored = b"?"
        if len(stored) != count * dtype.itemsize:
            raise InputError(f"it is damaged: the array at byte {at:,} cannot be unpacked")
        return np.frombuffer(stored, dtype)


@dataclass
class _Deferred(Sequence[Record]):
    """The children of a record, which are decoded when they are first used."""

    decoder: _Decoder
    start: int
    stop: int
    depth: int

    @cached_property
    def _records(self) -> list[Record]:
        try:
            return self.decoder.children(self.start, self.stop, self.depth)[0]
        except (struct.error, IndexError):
            raise _wrong_length(self.start) from None

    def __iter__(self) -> Iterator[Record]:
        return iter(self._records)

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, index: Any) -> Any:
        return self._records[index]


def _wrong_length(at: int) -> InputError:
    return InputError(f"it is damaged: the record at byte {at:,} has a wrong length")


def _encode_value(value: Any) -> bytes:
    if isinstance(value, np.ndarray):
        code = _ARRAY_CODES[value.dtype]
        is_compressed = value.nbytes >= _LEAST_COMPRESSED
        data = zlib.compress(value.tobytes(), 1) if is_compressed else value.tobytes()
        return bytes([code]) + _ARRAY_HEADER.pack(value.size, is_compressed, len(data)) + data
    if isinstance(value, str | bytes):
        data = value.encode(errors="replace") if isinstance(value, str) else value
        return (b"S" if isinstance(value, str) else b"R") + _LENGTH.pack(len(data)) + data
    letter = _SCALAR_CODES[type(value)]
    return letter + _SCALARS[letter[0]].pack(value)
