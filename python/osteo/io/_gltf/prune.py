"""Removes unused accessors and buffer views from a document."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from osteo.io._gltf import accessors
from osteo.io._gltf.document import Document, Json

# These extensions hold no index of an accessor or a view, other than those this module finds.
_UNDERSTOOD = (
    "EXT_mesh_gpu_instancing",
    "EXT_texture_",
    "KHR_animation_pointer",
    "KHR_lights_punctual",
    "KHR_materials_",
    "KHR_mesh_quantization",
    "KHR_texture_",
    "KHR_xmp",
    "VRM",
)

Reference = tuple[Json, str]  # The JSON object that holds an index, and the index's key.


def accessor_references(document: Document) -> Iterator[Reference]:
    tables, holders = [], list(document.all("skins"))
    for primitive in document.primitives():
        tables += [primitive.get("attributes", {}), *primitive.get("targets", [])]
        holders.append(primitive)
    for node in document.all("nodes"):
        instancing = node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {})
        tables.append(instancing.get("attributes", {}))
    for animation in document.all("animations"):
        holders += animation.get("samplers", [])
    yield from ((table, key) for table in tables for key in table)
    keys = ("indices", "inverseBindMatrices", "input", "output")
    yield from ((holder, key) for holder in holders for key in keys if key in holder)


def remove_accessors(document: Document, candidates: set[int]) -> None:
    """Removes the candidate accessors that nothing refers to any more.

    An unknown extension may hold indices that we cannot see. Then nothing is renumbered, and a stub
    of a few bytes takes the place of each dead accessor.
    """
    dead = candidates - {holder[key] for holder, key in accessor_references(document)}
    if not dead:
        return
    table = document.all("accessors")
    touched = {holder[key] for index in dead for holder, key in _view_references(table[index])}
    for index in dead:
        table[index] = {"componentType": 5121, "count": 1, "type": "SCALAR"}
    live: dict[int, list[int]] = {}
    for index, accessor in enumerate(table):
        if accessor.get("bufferView") in touched:
            live.setdefault(accessor["bufferView"], []).append(index)
    for view in sorted(live):
        _move_accessors(document, view, live[view])

    if _is_understood(document):
        _renumber(document, "accessors", dead, list(accessor_references(document)))
    remove_views(document, touched)


def remove_unused(document: Document) -> None:
    """Removes every accessor that nothing refers to. It is quick however many there are."""
    table = document.all("accessors")
    live = {holder[key] for holder, key in accessor_references(document)}
    shared = {holder[key] for index in live for holder, key in _view_references(table[index])}
    dead, views = set(range(len(table))) - live, set[int]()
    for index in dead:
        own = {holder[key] for holder, key in _view_references(table[index])}
        if shared.isdisjoint(own):
            views |= own
            table[index] = {}  # Its views hold nothing that must be moved out of them.
    remove_views(document, views)
    remove_accessors(document, dead)


def remove_views(document: Document, candidates: set[int]) -> None:
    """Removes the candidate buffer views that nothing refers to any more.

    If the document has an unknown extension, a stub of four bytes takes each one's place instead.
    """
    dead = candidates - {holder[key] for holder, key in _view_references(document.json)}
    for view in dead:
        document.views[view] = memoryview(bytes(4))
        document.all("bufferViews")[view] = {"buffer": 0, "byteLength": 4}
    if dead and _is_understood(document):
        _renumber(document, "bufferViews", dead, list(_view_references(document.json)))
        document.views = [data for i, data in enumerate(document.views) if i not in dead]


def _is_understood(document: Document) -> bool:
    return all(name.startswith(_UNDERSTOOD) for name in document.extensions())


def _view_references(tree: Any) -> Iterator[Reference]:
    if isinstance(tree, dict):
        if type(tree.get("bufferView")) is int:
            yield tree, "bufferView"
        tree = [value for key, value in tree.items() if key != "extras"]
    for branch in tree:
        if isinstance(branch, dict | list):
            yield from _view_references(branch)


def _move_accessors(document: Document, view: int, indices: list[int]) -> None:
    """Copies accessors of a view to new views, one for each stride."""
    old = document.item("bufferViews", view)
    by_stride: dict[int, list[tuple[Json, bytes]]] = {}
    for index in indices:
        rows = np.ascontiguousarray(accessors.stored(document, index)).view(np.uint8)
        if "byteStride" in old:
            rows = np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4)))
        stride = rows.shape[1] if "byteStride" in old else 0
        by_stride.setdefault(stride, []).append((document.item("accessors", index), rows.tobytes()))

    for stride, members in by_stride.items():
        data = bytearray()
        for accessor, accessor_bytes in members:
            accessor.update(bufferView=len(document.views), byteOffset=len(data))
            data += accessor_bytes + bytes(-len(accessor_bytes) % 4)
        settings = {"target": old.get("target"), "byteStride": stride}
        document.add_view(bytes(data), **{key: value for key, value in settings.items() if value})


def _renumber(document: Document, kind: str, dead: set[int], references: list[Reference]) -> None:
    kept = [index for index in range(len(document.all(kind))) if index not in dead]
    new = {index: new_index for new_index, index in enumerate(kept)}
    for holder, key in references:
        document.item(kind, holder[key])
        holder[key] = new[holder[key]]
    document.json[kind] = [document.all(kind)[index] for index in kept]
