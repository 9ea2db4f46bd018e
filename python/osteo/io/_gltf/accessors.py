"""Accessors as NumPy arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from osteo._errors import InputError
from osteo.io._gltf.document import Document, Json, count_in

VERTEX_DATA, INDEX_DATA = 34962, 34963  # These are the values of a buffer view's target.

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "MAT2": 4, "VEC4": 4, "MAT3": 9, "MAT4": 16}
_CODES = {np.dtype(name): code for code, name in _COMPONENTS.items()}
_TYPES = {width: name for name, width in _WIDTHS.items()}


def component_type(accessor: Json) -> np.dtype[Any]:
    return np.dtype(_COMPONENTS[accessor["componentType"]])


def stored(document: Document, index: int) -> NDArray[Any]:
    """Returns a (count, width) array over the view's own bytes, without any sparse values."""
    accessor, what = document.item("accessors", index), f"accessors[{index}]"
    shape = count_in(accessor, "count", what), _WIDTHS[accessor["type"]]
    if "bufferView" in accessor:
        return _strided_array(document, accessor, component_type(accessor), shape, what)
    if shape[0] > document.allowance:
        raise InputError(f"{what} has no data, yet a count of {shape[0]}")
    return np.zeros(shape, component_type(accessor))


def read(
    document: Document, index: int, width: int | None = None, *, raw: bool = False
) -> NDArray[Any]:
    """Returns an accessor's (count, width) values. Unless `raw`, normalised ones become floats."""
    values, what = stored(document, index), f"accessors[{index}]"
    accessor = document.item("accessors", index)
    if width is not None and values.shape[1] != width:
        raise InputError(f"{what} is {accessor['type']}, where {width} numbers each are needed")
    document.spend(values.size, what)
    if sparse := accessor.get("sparse"):
        count = count_in(sparse, "count", f"{what}.sparse")
        dtype = component_type(sparse["indices"])
        rows = _strided_array(document, sparse["indices"], dtype, (count, 1), what)[:, 0]
        if count and not 0 <= rows.min() <= rows.max() < len(values):
            raise InputError(f"{what} has a sparse index beyond its count of {len(values)}")
        values = values.copy()
        shape = count, values.shape[1]
        values[rows] = _strided_array(document, sparse["values"], values.dtype, shape, what)
    if accessor.get("normalized") and values.dtype.kind != "f" and not raw:
        values = np.maximum(values / np.float32(np.iinfo(values.dtype).max), -1, dtype=np.float32)
    return values


def add(
    document: Document,
    values: NDArray[Any],
    *,
    target: int | None = None,
    normalized: bool = False,
    bounds: bool = False,
    sparse: bool = False,
) -> int:
    """Adds an accessor of (count, width) values in a view of its own, and returns its index.

    If `sparse`, the accessor is stored as a sparse one where enough of its rows are zero.
    """
    accessor: Json = {"componentType": _CODES[values.dtype], "count": len(values)}
    if sparse and len(rows := np.flatnonzero(values.any(axis=1))) < 0.7 * len(values):
        rows = rows if len(rows) else np.zeros(1, int)  # Some readers need at least one row.
        indices = {
            "bufferView": document.add_view(rows.astype("<u4").tobytes()),
            "componentType": 5125,
        }
        patch = {"bufferView": document.add_view(values[rows].tobytes())}
        accessor["sparse"] = {"count": len(rows), "indices": indices, "values": patch}
    else:
        accessor["bufferView"] = add_view(document, values, target)
    accessor["type"] = _TYPES[values.shape[1]]
    if normalized:
        accessor["normalized"] = True
    if bounds:
        _set_bounds(accessor, values)
    return document.add("accessors", accessor)


def add_view(document: Document, values: NDArray[Any], target: int | None) -> int:
    """Adds a buffer view, and returns its index. Rows of vertex data are padded to four bytes."""
    rows, settings = values, {"target": target} if target else {}
    if target == VERTEX_DATA and (padding := -values.shape[1] * values.itemsize % 4):
        rows = np.pad(np.ascontiguousarray(values).view(np.uint8), ((0, 0), (0, padding)))
        settings["byteStride"] = rows.shape[1]
    return document.add_view(rows.tobytes(), **settings)


def overwrite(document: Document, index: int, values: NDArray[Any]) -> None:
    """Stores values of the accessor's own shape and type where the old ones were."""
    accessor = document.item("accessors", index)
    view = accessor["bufferView"]
    if document.views[view].readonly:
        document.views[view] = memoryview(bytearray(document.views[view]))
    stored(document, index)[:] = values
    if "min" in accessor or "max" in accessor:
        _set_bounds(accessor, values)


def _set_bounds(accessor: Json, values: NDArray[Any]) -> None:
    accessor.update(min=values.min(axis=0).tolist(), max=values.max(axis=0).tolist())


def _strided_array(
    document: Document, holder: Json, dtype: np.dtype[Any], shape: tuple[int, int], what: str
) -> NDArray[Any]:
    view = document.item("bufferViews", holder["bufferView"])
    data = document.views[holder["bufferView"]]
    row = shape[1] * dtype.itemsize
    stride = count_in(view, "byteStride", f"the view of {what}", 0) or row
    start = count_in(holder, "byteOffset", what, 0)
    if shape[0] == 0:
        return np.zeros(shape, dtype)
    end = start + (shape[0] - 1) * stride + row
    if end > len(data):
        raise InputError(f"{what} ends at byte {end}, but its view has only {len(data)}")
    if stride < row:
        raise InputError(f"{what} takes {row} bytes a row, but its view's stride is {stride}")
    return np.ndarray(shape, dtype, data, start, (stride, dtype.itemsize))
