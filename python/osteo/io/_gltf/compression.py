"""Turns Draco and meshopt data into plain buffer views, with the libraries made for them."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from osteo._base.formats import library
from osteo._base.report import Finding
from osteo._errors import InputError
from osteo.io._gltf import accessors, prune
from osteo.io._gltf.document import Document, Json, count_in

_DRACO = "KHR_draco_mesh_compression"
_MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")


def meshopt_part(view: Json) -> Json | None:
    """Where the view's compressed bytes are, if it has any."""
    return next((part for name in _MESHOPT if (part := view.get("extensions", {}).get(name))), None)


def expand(document: Document) -> None:
    """The views hold the compressed bytes until then."""
    views = [i for i, view in enumerate(document.all("bufferViews")) if meshopt_part(view)]
    for index in views:
        _expand_view(document, index)
    for holder in (*document.all("bufferViews"), *document.all("buffers")):
        for name in _MESHOPT:
            _take(holder, name)
    packed = [(p, part) for p in document.primitives() if (part := _take(p, _DRACO))]
    for primitive, part in packed:
        _expand_primitive(document, primitive, part)
    for name in {_DRACO, *_MESHOPT}.intersection(document.extensions()):
        document.drop_extension(name)
    prune.remove_views(document, {part["bufferView"] for _, part in packed})
    if views or packed:
        message = f"it was compressed with {'Draco' if packed else 'meshopt'}, and is now plain"
        document.findings.append(Finding(kind="decompressed", message=message))


def _take(holder: Json, name: str) -> Json | None:
    part: Json | None = holder.get("extensions", {}).pop(name, None)
    if part is not None and not holder["extensions"]:
        del holder["extensions"]
    return part


def _expand_view(document: Document, index: int) -> None:
    meshopt, what = library("meshopt", "meshopt", "meshopt compression"), f"bufferViews[{index}]"
    part = meshopt_part(document.item("bufferViews", index)) or {}
    count, stride = count_in(part, "count", what), count_in(part, "byteStride", what)
    document.spend(count * stride // 4, what)
    data, mode, kind = bytes(document.views[index]), part["mode"], part.get("filter", "NONE")
    try:
        rows = meshopt.decode_gltf_buffer(
            data, count, stride, mode, None if kind == "NONE" else kind
        )
    except (RuntimeError, ValueError) as error:
        raise InputError(f"the meshopt data of {what} is damaged: {error}") from None
    document.views[index] = memoryview(rows.tobytes())


def _expand_primitive(document: Document, primitive: Json, part: Json) -> None:
    draco = library("DracoPy", "dracopy", "Draco compression")
    document.item("bufferViews", part["bufferView"])
    what, data = (
        f"the Draco data of bufferViews[{part['bufferView']}]",
        document.views[part["bufferView"]],
    )
    document.spend(3 * _claimed_size(bytes(data[:32])), what)
    try:
        mesh = draco.decode(bytes(data))
    except MemoryError:
        raise
    except Exception:  # noqa: BLE001 (The library's errors have no common base.)
        raise InputError(f"{what} is damaged") from None
    for name, number in part["attributes"].items():
        if (attribute := mesh.get_attribute_by_unique_id(number)) is None:
            raise InputError(f"{what} has no {name}")
        _fill(document, primitive["attributes"][name], attribute["data"], accessors.VERTEX_DATA)
    if hasattr(mesh, "faces"):
        corners = np.reshape(mesh.faces, (-1, 1))
        if "indices" not in primitive:
            primitive["indices"] = document.add("accessors", {"type": "SCALAR"})
        kind = 5123 if corners.max(initial=0) < 2**16 - 1 else 5125
        document.item("accessors", primitive["indices"])["componentType"] = kind
        _fill(document, primitive["indices"], corners, accessors.INDEX_DATA)
        if "mode" in primitive:
            primitive["mode"] = 4


def _claimed_size(header: bytes) -> int:
    """The most vertices or faces, which the decoder would allocate for unasked; 0 if they are not
    at the start, as after metadata."""
    if len(header) < 32 or header[:8] != b"DRACO\2\2\1" or header[10] & 0x80:
        return 0
    counts = re.findall(rb"[\x80-\xff]*[\0-\x7f]", header[11 + (header[8] == 1) :])[:2]
    return max((sum((byte & 127) << 7 * i for i, byte in enumerate(c)) for c in counts), default=0)


def _fill(document: Document, index: int, values: NDArray[Any], target: int) -> None:
    accessor = document.item("accessors", index)
    document.spend(values.size, f"accessors[{index}]")
    kind = accessors.component_type(accessor)
    if values.dtype.kind == "f" and kind.kind != "f" and accessor.get("normalized"):
        values = np.round(values * np.iinfo(kind).max)
    with np.errstate(invalid="ignore"):
        values = np.ascontiguousarray(values, kind)
    accessor.pop("byteOffset", None)
    accessor.update(bufferView=accessors.add_view(document, values, target), count=len(values))
    accessors.overwrite(document, index, values)  # For its bounds.
