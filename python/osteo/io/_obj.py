"""Wavefront OBJ, read into a glTF document: a mesh per object, and a primitive per material."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from osteo._base.arrays import Doubles
from osteo._base.text import statements
from osteo._errors import InputError
from osteo._model.mesh import Mesh
from osteo.io import _mtl
from osteo.io._gltf import build
from osteo.io._gltf.document import Document, Json

_KINDS = {"v": "vertex", "vt": "texture coordinate", "vn": "normal"}


@dataclass
class _Rows:
    """The statements of one kind, as words, to be turned into numbers all at once."""

    words: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)


@dataclass
class _Contents:
    rows: dict[str, _Rows] = field(default_factory=lambda: {k: _Rows() for k in (*_KINDS, "f")})
    # The indices of the faces, by object and then by material.
    groups: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    libraries: list[str] = field(default_factory=list)


def read(path: Path, *, allow_outside: bool) -> Document:
    """Reads an OBJ's positions, UVs, normals, vertex colours and materials' base colours."""
    contents = _sort_statements(path)
    rows = contents.rows
    if not rows["f"].words:
        raise InputError("it has no faces")
    positions = _numbers(rows["v"], "v", 3, 3)
    tables = {"TEXCOORD_0": _numbers(rows["vt"], "vt", 1, 2) * [1, -1] + [0, 1]}
    tables["NORMAL"] = _numbers(rows["vn"], "vn", 3, 3)
    colours = _colours(rows["v"])

    sizes = np.array([len(words) for words in rows["f"].words])
    corners = _corners(rows, sizes)
    polygons = np.split(np.arange(len(corners)), np.cumsum(sizes)[:-1])
    uniform = (sizes == sizes[0]).all()
    triangles = Mesh(
        positions[corners[:, 0]], np.array(polygons) if uniform else polygons
    ).triangles
    face_of_triangle = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes - 2)

    document = build.empty_document(path)
    document.allow_outside = allow_outside
    materials = _mtl.Library(document, contents.libraries)
    for name, by_material in contents.groups.items():
        primitives: list[Json] = []
        for material, faces in by_material.items():
            is_own = np.isin(face_of_triangle, faces)
            document.polygons[len(document.all("meshes")), len(primitives)] = face_of_triangle[
                is_own
            ]
            used = corners[triangles[is_own].ravel()]
            attributes, indices = _vertex_arrays(used, positions, colours, tables)
            index = materials.index(material, textured="TEXCOORD_0" in attributes)
            primitives.append(build.add_primitive(document, attributes, indices, index))
        build.add_mesh_node(document, name, primitives)
    return document


def _sort_statements(path: Path) -> _Contents:
    contents = _Contents()
    name, material = path.stem, ""
    for line, keyword, rest in statements(path):
        if rows := contents.rows.get(keyword):
            words = rest.partition("#")[0].split()
            if keyword == "f":
                if len(words) < 3:  # Some exporters write a point or an edge as a face.
                    continue
                by_material = contents.groups.setdefault(name, {})
                by_material.setdefault(material, []).append(len(rows.words))
            rows.words.append(words)
            rows.lines.append(line)
        elif keyword in ("o", "g"):
            name = rest or name
        elif keyword == "usemtl":
            material = rest
        elif keyword == "mtllib":
            contents.libraries.append(rest)
    return contents


def _numbers(rows: _Rows, keyword: str, least: int, width: int) -> Doubles:
    def parse(lines: list[list[str]]) -> Doubles | None:
        padded = [words[:width] + ["0"] * (width - len(words)) for words in lines]
        try:
            table = np.array(padded, float).reshape(len(lines), width)
        except ValueError:
            return None
        # Exporters write NaN as the normal of a face with no area.
        usable = keyword != "v" or (np.abs(table) <= 1e30).all()
        enough = min(map(len, lines), default=least) >= least
        return np.where(np.abs(table) <= 1e30, table, 0) if usable and enough else None

    table = parse(rows.words)
    if table is not None:
        return table
    bad = next(index for index, words in enumerate(rows.words) if parse([words]) is None)
    raise InputError(
        f"line {rows.lines[bad]}: a {_KINDS[keyword]} needs {width} finite numbers, with points "
        f"for decimals, not {' '.join(rows.words[bad])[:60]!r}"
    )


def _colours(vertices: _Rows) -> Doubles | None:
    """Returns linear vertex colours from the sRGB after each position, or None if any lacks it."""
    if not all(len(words) >= 6 for words in vertices.words):
        return None
    colours = _numbers(_Rows([words[3:6] for words in vertices.words], vertices.lines), "v", 3, 3)
    return build.linear_colours(colours / (255 if colours.max(initial=0) > 2 else 1))


def _corners(rows: dict[str, _Rows], sizes: NDArray[Any]) -> NDArray[np.int64]:
    """Returns each corner's position, UV and normal index, from 0, or -1 where it has none."""
    faces = rows["f"]
    fields = [(word + "//").split("/")[:3] for words in faces.words for word in words]
    lines = np.repeat(faces.lines, sizes)
    try:
        given = np.array([[a, b or "0", c or "0"] for a, b, c in fields]).astype(np.int64)
    except (ValueError, OverflowError):
        bad = next(i for i, parts in enumerate(fields) if not _is_corner(parts))
        raise InputError(
            f"line {lines[bad]}: a face's corner is not like 1, 1/2 or 1/2/3"
        ) from None

    corners = given - 1
    for column, (keyword, kind) in enumerate(_KINDS.items()):
        count = len(rows[keyword].lines)
        before = np.searchsorted(rows[keyword].lines, lines)  # A negative index counts back.
        index = np.where(given[:, column] < 0, given[:, column] + before, corners[:, column])
        absent = (column > 0) & ((given[:, column] == 0) | (count == 0))
        if wrong := np.flatnonzero(~absent & ((index < 0) | (index >= count)))[:1].tolist():
            raise InputError(
                f"line {lines[wrong[0]]}: a face uses {kind} {given[wrong[0], column]}, but the "
                f"file has {count}, counted from 1"
            )
        corners[:, column] = np.where(absent, -1, index)
    return corners


def _is_corner(parts: list[str]) -> bool:
    digits = [(part[1:] if part[:1] in "+-" else part) for part in (parts[0], *filter(None, parts))]
    return all(text.isascii() and text.isdigit() and len(text) < 18 for text in digits)


def _vertex_arrays(
    corners: NDArray[np.int64],
    positions: Doubles,
    colours: Doubles | None,
    tables: dict[str, Doubles],
) -> tuple[dict[str, Doubles], NDArray[Any]]:
    """Returns a primitive's attributes and indices.

    glTF has one index for all attributes, so a vertex is split wherever they differ.
    """
    normals = np.vstack([tables["NORMAL"], np.zeros(3)])
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    has_normals = (lengths[corners[:, 2]] > 0).all()
    distinct, indices = np.unique(corners * [1, 1, has_normals], axis=0, return_inverse=True)

    attributes = {"POSITION": positions[distinct[:, 0]]}
    if colours is not None:
        attributes["COLOR_0"] = colours[distinct[:, 0]]
    if (distinct[:, 1] >= 0).any():
        attributes["TEXCOORD_0"] = np.vstack([tables["TEXCOORD_0"], [0, 1]])[distinct[:, 1]]
    if has_normals:
        attributes["NORMAL"] = normals[distinct[:, 2]] / lengths[distinct[:, 2]]
    return attributes, indices.ravel()
