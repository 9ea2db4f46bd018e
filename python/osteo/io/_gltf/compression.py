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


def meshopt_extension(view: Json) -> Json | None:
    """Returns the meshopt extension that locates a view's compressed bytes, or None."""
    return next((ext for name in _MESHOPT if (ext := view.get("extensions", {}).get(name))), None)


def decompress(document: Document) -> None:
    """Decompresses a document in place. Until then, its views hold the compressed bytes."""
    views = [i for i, view in enumerate(document.all("bufferViews")) if meshopt_extension(view)]
    for index in views:
        _decompress_view(document, index)
    for holder in (*document.all("bufferViews"), *document.all("buffers")):
        for name in _MESHOPT:
            _pop_extension(holder, name)
    draco_primitives = [
        (p, extension) for p in document.primitives() if (extension := _pop_extension(p, _DRACO))
    ]
    for primitive, extension in draco_primitives:
        _decompress_primitive(document, primitive, extension)
    for name in {_DRACO, *_MESHOPT}.intersection(document.extensions()):
        document.drop_extension(name)
    prune.remove_views(document, {extension["bufferView"] for _, extension in draco_primitives})
    if views or draco_primitives:
        message = (
            f"it was compressed with {'Draco' if draco_primitives else 'meshopt'}, and is now plain"
        )
        document.findings.append(Finding(kind="decompressed", message=message))


def _pop_extension(holder: Json, name: str) -> Json | None:
    extension: Json | None = holder.get("extensions", {}).pop(name, None)
    if extension is not None and not holder["extensions"]:
        del holder["extensions"]
    return extension


def _decompress_view(document: Document, index: int) -> None:
    meshopt, what = library("meshopt", "meshopt", "meshopt compression"), f"bufferViews[{index}]"
    extension = meshopt_extension(document.item("bufferViews", index)) or {}
    count, stride = count_in(extension, "count", what), count_in(extension, "byteStride", what)
    document.spend(count * stride // 4, what)
    data, mode, filter_name = (
        bytes(document.views[index]),
        extension["mode"],
        extension.get("filter", "NONE"),
    )
    try:
        rows = meshopt.decode_gltf_buffer(
            data, count, stride, mode, None if filter_name == "NONE" else filter_name
        )
    except (RuntimeError, ValueError) as error:
        raise InputError(f"the meshopt data of {what} is damaged: {error}") from None
    document.views[index] = memoryview(rows.tobytes())


def _decompress_primitive(document: Document, primitive: Json, extension: Json) -> None:
    draco = library("DracoPy", "dracopy", "Draco compression")
    document.item("bufferViews", extension["bufferView"])
    what, data = (
        f"the Draco data of bufferViews[{extension['bufferView']}]",
        document.views[extension["bufferView"]],
    )
    document.spend(3 * _claimed_size(bytes(data[:32])), what)
    try:
        mesh = draco.decode(bytes(data))
    except MemoryError:
        raise
    except Exception:  # noqa: BLE001 (The library's errors have no common base.)
        raise InputError(f"{what} is damaged") from None
    for name, unique_id in extension["attributes"].items():
        if (attribute := mesh.get_attribute_by_unique_id(unique_id)) is None:
            raise InputError(f"{what} has no {name}")
        _set_accessor_data(
            document, primitive["attributes"][name], attribute["data"], accessors.VERTEX_DATA
        )
    if hasattr(mesh, "faces"):
        corners = np.reshape(mesh.faces, (-1, 1))
        if "indices" not in primitive:
            primitive["indices"] = document.add("accessors", {"type": "SCALAR"})
        component_type = 5123 if corners.max(initial=0) < 2**16 - 1 else 5125
        document.item("accessors", primitive["indices"])["componentType"] = component_type
        _set_accessor_data(document, primitive["indices"], corners, accessors.INDEX_DATA)
        if "mode" in primitive:
            primitive["mode"] = 4


def _claimed_size(header: bytes) -> int:
    """Returns the larger of the vertex and face counts in a Draco header.

    The decoder would allocate for those counts unchecked. Returns 0 if they are not at the start,
    as when metadata comes first.
    """
    if len(header) < 32 or header[:8] != b"DRACO\2\2\1" or header[10] & 0x80:
        return 0
    counts = re.findall(rb"[\x80-\xff]*[\0-\x7f]", header[11 + (header[8] == 1) :])[:2]
    return max((sum((byte & 127) << 7 * i for i, byte in enumerate(c)) for c in counts), default=0)


def _set_accessor_data(document: Document, index: int, values: NDArray[Any], target: int) -> None:
    accessor = document.item("accessors", index)
    document.spend(values.size, f"accessors[{index}]")
    dtype = accessors.component_type(accessor)
    if values.dtype.kind == "f" and dtype.kind != "f" and accessor.get("normalized"):
        values = np.round(values * np.iinfo(dtype).max)
    with np.errstate(invalid="ignore"):
        values = np.ascontiguousarray(values, dtype)
    accessor.pop("byteOffset", None)
    accessor.update(bufferView=accessors.add_view(document, values, target), count=len(values))
    accessors.overwrite(document, index, values)  # This updates the accessor's min and max.
