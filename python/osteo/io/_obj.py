"""Wavefront OBJ, read into a glTF document: a mesh per object, and a primitive per material."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from osteo import _core
from osteo._base.arrays import Doubles, Floats, Indices
from osteo._base.files import read_bytes
from osteo._base.text import decode, split_statements
from osteo.io import _mtl
from osteo.io._gltf import build
from osteo.io._gltf.document import Document

# These are the rows of a table of corners, or of vertices.
_PRIMITIVE, _POSITION, _UV, _NORMAL = range(4)


@dataclass
class _Contents:
    positions: Doubles
    uvs: Doubles
    normals: Doubles
    colours: Doubles  # This is empty unless every position has a colour.
    # By corner, its primitive and its rows of the tables. Those count from 1, and 0 means none.
    corners: Indices
    sizes: Indices  # By face, its count of corners.
    primitives: list[tuple[str, str]]  # The object and the material of each, object by object.
    primitive_of_face: Indices
    libraries: list[str]


def read(path: Path, *, allow_outside: bool) -> Document:
    """Reads an OBJ's positions, UVs, normals, vertex colours and materials' base colours."""
    contents = _parse(path)
    vertices, vertex_of_corner = _merge_corners(contents)
    triangles, faces = _triangulate(contents, vertices, vertex_of_corner)
    attributes = _attributes(contents, vertices)

    numbers = np.arange(len(contents.primitives) + 1)
    vertex_starts = np.searchsorted(vertices[_PRIMITIVE], numbers)
    triangle_starts = np.searchsorted(contents.primitive_of_face[faces], numbers)
    triangles -= np.repeat(vertex_starts[:-1], np.diff(triangle_starts))[:, None]
    has_uvs, has_normals = np.maximum.reduceat(vertices[_UV:], vertex_starts[:-1], axis=1) > 0
    present = {"TEXCOORD_0": has_uvs, "NORMAL": has_normals}

    document = build.empty_document(path)
    document.allow_outside = allow_outside
    materials = _mtl.Library(document, contents.libraries)
    by_object = groupby(enumerate(contents.primitives), lambda entry: entry[1][0])
    for mesh, (name, entries) in enumerate(by_object):
        primitives = []
        for place, (index, (_, material)) in enumerate(entries):
            rows = slice(vertex_starts[index], vertex_starts[index + 1])
            cut = slice(triangle_starts[index], triangle_starts[index + 1])
            own = {
                k: v[rows] for k, v in attributes.items() if k not in present or present[k][index]
            }
            document.polygons[mesh, place] = faces[cut]
            number = materials.index(material, textured="TEXCOORD_0" in own)
            primitives.append(build.add_primitive(document, own, triangles[cut], number))
        build.add_mesh_node(document, name, primitives)
    return document


def _parse(path: Path) -> _Contents:
    text = decode(read_bytes(path)).encode()
    tables, corners, sizes, labels = _core.read_obj(text)

    # A run is the faces between one label and the next.
    runs, libraries = [(path.stem, "")], []
    for begin, end, _ in labels.tolist():
        name, material = runs[-1]
        for _, keyword, rest in split_statements(text[begin:end].decode()):
            if keyword == "mtllib":
                libraries.append(rest)
            elif keyword == "usemtl":
                material = rest
            else:
                name = rest or name
        runs.append((name, material))
    del text
    lengths = np.diff(labels[:, 2], prepend=0, append=len(sizes))
    primitives, of_run = _number_primitives([runs[run] for run in np.flatnonzero(lengths)])
    of_face = np.repeat(of_run, lengths[lengths > 0])
    keys = np.stack([np.repeat(of_face, sizes), *corners])
    return _Contents(*tables, keys, sizes, primitives, of_face, libraries)


def _number_primitives(runs: list[tuple[str, str]]) -> tuple[list[tuple[str, str]], Indices]:
    """Returns the distinct pairs of object and material, and each run's index among them."""
    objects = {name: rank for rank, name in enumerate(dict.fromkeys(name for name, _ in runs))}
    primitives = sorted(dict.fromkeys(runs), key=lambda pair: objects[pair[0]])
    indices = {pair: index for index, pair in enumerate(primitives)}
    return primitives, np.array([indices[run] for run in runs], np.int32)


def _merge_corners(contents: _Contents) -> tuple[Indices, Indices]:
    """Returns the table of vertices, primitive by primitive, and each corner's vertex.

    glTF has one index for all attributes, so a vertex is split wherever they differ. A primitive
    loses its normals unless every corner has one.
    """
    corners = contents.corners
    is_usable = np.append(False, np.linalg.norm(contents.normals, axis=1) > 0)
    keeps_normals = np.ones(len(contents.primitives), bool)
    keeps_normals[corners[_PRIMITIVE][~is_usable[corners[_NORMAL]]]] = False
    corners[_NORMAL] *= keeps_normals[corners[_PRIMITIVE]]

    vertex_of_corner = np.empty(corners.shape[1], np.int32)
    _core.merge_corners(corners, vertex_of_corner)
    corner_of_vertex = np.empty(vertex_of_corner.max() + 1, np.int32)
    corner_of_vertex[vertex_of_corner] = np.arange(len(vertex_of_corner), dtype=np.int32)
    return corners.take(corner_of_vertex, axis=1), vertex_of_corner


def _triangulate(
    contents: _Contents, vertices: Indices, vertex_of_corner: Indices
) -> tuple[Indices, Indices]:
    """Returns the triangles, primitive by primitive, and the face that each was cut from."""
    faces = np.repeat(np.arange(len(contents.sizes), dtype=np.int32), contents.sizes - 2)
    triangles = np.empty((len(faces), 3), np.int32)
    points = contents.positions.take(vertices[_POSITION] - 1, axis=0)
    _core.triangulate(points, contents.sizes, vertex_of_corner, triangles)
    order = np.argsort(contents.primitive_of_face[faces], kind="stable")
    return triangles.take(order, axis=0), faces[order]


def _attributes(contents: _Contents, vertices: Indices) -> dict[str, Floats]:
    """Returns the glTF attributes of the vertices of all primitives."""

    def by_vertex(table: Doubles, row: int, absent: tuple[float, ...] = (0, 0, 0)) -> Floats:
        padded = np.concatenate([[absent], table], dtype=np.float32)
        values: Floats = padded.take(vertices[row], axis=0)
        return values

    attributes = {"POSITION": by_vertex(contents.positions, _POSITION)}
    if len(srgb := contents.colours):
        colours = build.linear_colours(srgb / (255 if srgb.max() > 2 else 1))
        attributes["COLOR_0"] = by_vertex(colours, _POSITION)
    attributes["TEXCOORD_0"] = by_vertex(contents.uvs * [1, -1] + [0, 1], _UV, (0, 1))
    lengths = np.linalg.norm(contents.normals, axis=1, keepdims=True)
    attributes["NORMAL"] = by_vertex(contents.normals / np.where(lengths > 0, lengths, 1), _NORMAL)
    return attributes
