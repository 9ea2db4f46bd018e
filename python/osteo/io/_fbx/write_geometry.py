"""Adds a mesh to an FBX file, with its normals, smoothing, texture coordinates and colours."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from osteo._base.arrays import Doubles, Indices
from osteo.io._fbx.editor import Editor
from osteo.io._fbx.expand import distinct_rows
from osteo.io._fbx.records import Record, leaves
from osteo.io._fbx.surfaces import Surface

# For a set of texture coordinates, this gives the (2, 3) matrix that each primitive's go through.
UvTransforms = Callable[[int], list[Doubles]]
_SMOOTH = 0.9999  # Two normals whose cosine is above this are the same.


def uv_set_name(index: int) -> str:
    return f"map{index + 1}"


def add_geometry(
    editor: Editor, name: str, surface: Surface, slots: Indices, uv_transforms: UvTransforms
) -> np.int64:
    """Adds the surface, and returns its id.

    `slots` has each primitive's index into the materials of the model.
    """
    ends, stored = np.cumsum(surface.sizes) - 1, surface.corners.astype(np.int32)
    stored[ends] = ~stored[ends]
    following = np.arange(1, len(stored) + 1, dtype=np.int32)
    following[ends] = ends - surface.sizes + 1
    normals = surface.normals()[surface.vertices]
    edges, is_smooth = _edges(surface.corners, following, normals)
    materials = slots[surface.owners].astype(np.int32)
    is_one = not np.ptp(materials)
    layers = [
        _layer("Normal", 0, "", "ByPolygonVertex", Normals=normals.ravel()),
        _layer("Smoothing", 0, "", "ByEdge", Smoothing=is_smooth.astype(np.int32)),
        *_colours(surface),
        *_uv_sets(surface, uv_transforms),
        _layer(
            "Material",
            0,
            "",
            "AllSame" if is_one else "ByPolygon",
            Materials=materials[:1] if is_one else materials,
        ),
    ]
    children = leaves(
        Vertices=surface.points.ravel(), PolygonVertexIndex=stored, Edges=edges, GeometryVersion=124
    )
    children += layers
    for index in sorted({layer.values[0] for layer in layers}):
        members = [
            Record("LayerElement", (), leaves(Type=layer.name, TypedIndex=index))
            for layer in layers
            if layer.values[0] == index
        ]
        children.append(Record("Layer", (index,), [*leaves(Version=100), *members]))
    return editor.add("Geometry", name, "Mesh", children)


def _edges(corners: Indices, following: Indices, normals: Doubles) -> tuple[Indices, NDArray[Any]]:
    """Returns a corner at which each edge starts, and whether its faces share their normals."""
    own = np.arange(len(corners))
    is_forward = corners < corners[following]
    low, high = np.where(is_forward, own, following), np.where(is_forward, following, own)
    firsts, edge_of = distinct_rows([corners[low, None], corners[high, None]])
    agree = [(normals[end] * normals[end[firsts][edge_of]]).sum(axis=1) for end in (low, high)]
    return firsts, np.bincount(edge_of, np.minimum(*agree) < _SMOOTH, len(firsts)) == 0


def _colours(surface: Surface) -> Iterator[Record]:
    for index in takewhile(lambda i: surface.has(f"COLOR_{i}"), count()):
        colours = np.nan_to_num(surface.attribute(f"COLOR_{index}", 4, 1)).clip(0, 1)
        linear = colours[:, :3]
        colours[:, :3] = np.where(
            linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055
        )
        firsts, indices = distinct_rows([colours])
        arrays = {"Colors": colours[firsts].ravel(), "ColorIndex": indices[surface.vertices]}
        yield _layer("Color", index, f"colorSet{index + 1}", "ByPolygonVertex", **arrays)


def _uv_sets(surface: Surface, transforms: UvTransforms) -> Iterator[Record]:
    for index in takewhile(lambda i: surface.has(f"TEXCOORD_{i}"), count()):
        uvs = np.nan_to_num(surface.attribute(f"TEXCOORD_{index}", 2, 0))[surface.vertices]
        matrices = surface.per_primitive(transforms(index))[surface.vertices]
        uvs = np.einsum("cij,cj->ci", matrices[..., :2], uvs) + matrices[..., 2]
        uvs[:, 1] = 1 - uvs[:, 1]
        # Corners share an entry only at one control point, which is how UV shells are found.
        firsts, indices = distinct_rows([surface.corners[:, None], uvs])
        arrays = {"UV": uvs[firsts].ravel(), "UVIndex": indices}
        yield _layer("UV", index, uv_set_name(index), "ByPolygonVertex", **arrays)


def _layer(kind: str, index: int, name: str, mapping: str, **arrays: NDArray[Any]) -> Record:
    is_indexed = len(arrays) > 1 or kind == "Material"
    header = leaves(
        Version=102 if kind == "Smoothing" else 101,
        Name=name,
        MappingInformationType=mapping,
        ReferenceInformationType="IndexToDirect" if is_indexed else "Direct",
    )
    return Record(f"LayerElement{kind}", (index,), [*header, *leaves(**arrays)])
