"""Converts between the bytes of a .glb or .gltf file and a document."""

from __future__ import annotations

import json
import secrets
import struct
from pathlib import Path

from osteo._base.files import note_link, read_bytes
from osteo._base.formats import READ
from osteo._base.report import Finding
from osteo._base.text import decode
from osteo._base.words import listed
from osteo._errors import InputError
from osteo.io._gltf import compression, uris
from osteo.io._gltf.document import Document, Json, count_in

_MAGIC, _JSON, _BINARY = b"glTF", b"JSON", b"BIN\0"

# docs/files.md gives these limits.
_BASE_ALLOWANCE, _ALLOWANCE_PER_BYTE = 2**21, 200
_MAX_COUNTS = {"nodes": 200_000, "skins": 2_000}


def read(path: Path, *, allow_outside: bool = False) -> Document:
    """Reads a .glb or .gltf file. The two are told apart by content, not by name."""
    document = decode_file(read_bytes(path), path, allow_outside=allow_outside)
    for item in (*document.all("buffers"), *document.all("images")):
        uri = item.get("uri")
        if isinstance(uri, str) and (linked := uris.local_path(uri, path.parent)):
            note_link(linked)
    return document


def decode_file(data: bytes, path: Path, *, allow_outside: bool = False) -> Document:
    if not data:
        raise InputError("the file is empty")
    text, binary, extra = _split_glb(memoryview(data)) if data[:4] == _MAGIC else (data, None, b"")
    document = Document(
        path, _with_integers(_parse(text)), extra_chunks=extra, allow_outside=allow_outside
    )
    for kind, limit in _MAX_COUNTS.items():
        if len(document.all(kind)) > limit:
            raise InputError(
                f"it has {len(document.all(kind)):,} {kind}, and the limit is {limit:,}"
            )

    # Buffers are read on first use, by URI, because a meshopt file also has one with no data.
    buffers: dict[object, memoryview] = {}

    def view_bytes(view: Json, what: str) -> memoryview:
        uri = document.item("buffers", view["buffer"]).get("uri", view["buffer"])
        if uri not in buffers:
            buffers[uri] = _read_buffer(document, view["buffer"], binary)
        start = count_in(view, "byteOffset", what, 0)
        end = start + count_in(view, "byteLength", what)
        if end > len(buffers[uri]):
            size = len(buffers[uri])
            raise InputError(f"{what} ends at byte {end}, but its buffer has only {size}")
        return buffers[uri][start:end]

    for index, view in enumerate(document.all("bufferViews")):
        document.views.append(
            view_bytes(compression.meshopt_extension(view) or view, f"bufferViews[{index}]")
        )
    size = len(text) + sum(map(len, buffers.values()))
    document.allowance = _BASE_ALLOWANCE + _ALLOWANCE_PER_BYTE * size
    # Every view counts in full, because saving writes each one out whole.
    document.spend(sum(map(len, document.views)) // 4, "bufferViews")
    compression.decompress(document)
    return document


def encode(document: Document, path: Path) -> list[bytes | memoryview]:
    """Returns the byte strings of one file that holds all the buffers.

    The document's JSON is changed to match the new layout.
    """
    parts: list[bytes | memoryview] = []
    size = 0
    for view, data in zip(document.all("bufferViews"), document.views, strict=True):
        view.update(buffer=0, byteOffset=size, byteLength=len(data))
        parts += [data, bytes(-len(data) % 4)]
        size += len(data) + len(parts[-1])
    buffer = {**next(iter(document.all("buffers")), {}), "byteLength": size}
    buffer.pop("uri", None)
    document.json["buffers"] = [buffer]
    if not size:
        del document.json["buffers"]

    if path.suffix.lower() == ".gltf":
        buffer["uri"] = marker = secrets.token_hex(16)  # The data takes the marker's place.
        before, found, after = _dump_json(document.json, indent=2).partition(marker.encode())
        del buffer["uri"]
        return [before, *(uris.encode_data(parts) if found else ()), after, b"\n"]
    text = _dump_json(document.json, indent=None)
    text += b" " * (-len(text) % 4)
    chunks = [struct.pack("<I4s", len(text), _JSON), text]
    total = 20 + len(text) + (8 + size if size else 0) + len(document.extra_chunks)
    if total >= 2**32:
        raise InputError("it would be larger than the 4 GB that a .glb can hold")
    binary = [struct.pack("<I4s", size, _BINARY), *parts] if size else []
    return [struct.pack("<4sII", _MAGIC, 2, total), *chunks, *binary, document.extra_chunks]


def orphaned_buffers(document: Document, path: Path) -> list[Finding]:
    """Returns a finding for the .bin files that saving over the source leaves unused.

    They are not deleted, because another file may still use them.
    """
    names = [b["uri"] for b in document.all("buffers") if not uris.is_data(b.get("uri", "data:"))]
    if not names or path.resolve() != document.path.resolve():
        return []
    message = f"the file now holds its own data, and no longer uses {listed(names)}"
    return [Finding(kind="unused_buffers", message=message)]


def _with_integers(tree: Json) -> Json:
    """Turns whole floats into integers, except in extras: glTF lets an index be written 1.0."""
    stack: list[object] = [tree]
    while stack:
        if isinstance(holder := stack.pop(), list):
            stack += (item for item in holder if isinstance(item, dict))
        elif isinstance(holder, dict):
            for key in holder.keys() - {"extras"}:
                if key in ("children", "joints", "nodes") and isinstance(holder[key], list):
                    holder[key] = list(map(_int_if_whole, holder[key]))
                if isinstance(value := holder[key], dict | list):
                    stack.append(value)
                else:
                    holder[key] = _int_if_whole(value)
    return tree


def _int_if_whole(value: object) -> object:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return value


def _dump_json(tree: Json, indent: int | None) -> bytes:
    separators = (",", ": " if indent else ":")
    text = json.dumps(tree, ensure_ascii=False, indent=indent, separators=separators)
    return text.encode("utf-8", "backslashreplace")  # This escapes a lone surrogate as JSON does.


def _split_glb(data: memoryview) -> tuple[bytes, memoryview | None, bytes]:
    if len(data) < 20:
        raise InputError(f"the file is cut short: it has only {len(data)} bytes")
    _, version, length = struct.unpack_from("<4sII", data)
    if version != 2:
        raise InputError(f"it is glTF {version}, and Osteo reads glTF 2")
    if length > len(data):
        raise InputError(f"the file is cut short: it has {len(data)} of {length} bytes")

    chunks: list[memoryview] = []
    offset = 12
    for wanted in (_JSON, _BINARY):
        if offset + 8 > length or data[offset + 4 : offset + 8] != wanted:
            break
        end = offset + 8 + struct.unpack_from("<I", data, offset)[0]
        if end > length:
            raise InputError(f"a chunk ends at byte {end}, but the file has only {length}")
        chunks.append(data[offset + 8 : end])
        offset = end
    if not chunks:
        raise InputError("it does not start with a JSON chunk")
    return bytes(chunks[0]), chunks[1] if len(chunks) > 1 else None, bytes(data[offset:length])


def _parse(data: bytes) -> Json:
    text = decode(data)
    if text.startswith("version https://git-lfs"):
        raise InputError("it is only a Git LFS pointer; fetch the file with git lfs pull")
    if text.lstrip().startswith(("//", "/*")):
        raise InputError("it begins with a comment, which JSON does not allow; remove that")
    if not text.lstrip().startswith("{"):
        raise InputError(f"it is not glTF; Osteo reads {', '.join(READ)}")
    try:
        tree: Json = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise InputError(f"its JSON is damaged: {error}") from None
    version = str(tree.get("asset", {}).get("version", ""))
    if not version:
        raise InputError("it is JSON but not glTF: it has no asset.version")
    if version.partition(".")[0] != "2":
        raise InputError(f"it is glTF {version}, and Osteo reads glTF 2")
    return tree


def _read_buffer(document: Document, index: int, binary: memoryview | None) -> memoryview:
    uri = document.item("buffers", index).get("uri")
    if uri is None:
        if index > 0 or binary is None:
            raise InputError(f"buffers[{index}] has no uri, and the file holds no data for it")
        return binary
    folder = document.path.parent
    try:
        if uris.is_data(uri):
            return memoryview(uris.decode_data(uri))
        path = uris.local_path(uri, folder)
        if path is None:
            raise InputError("it is remote, and Osteo reads only local files")
        if not document.may_read(path):
            raise InputError("it is not in the file's own folder; --allow-outside permits that")
        return memoryview(read_bytes(path))
    except InputError as error:
        raise InputError(f"buffers[{index}] ({uri[:80]!r}): {error}") from None
