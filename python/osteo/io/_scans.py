"""PLY and STL, read through their libraries into a glTF document with one mesh."""

from __future__ import annotations

import io
import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from osteo._base.files import read_bytes
from osteo._base.formats import library
from osteo._base.text import decode
from osteo._errors import InputError, OsteoError
from osteo._model.mesh import Mesh
from osteo.io._gltf import build
from osteo.io._gltf.document import Document


def read_ply(path: Path) -> Document:
    """Reads a PLY's faces, and its vertices' positions, normals, colours and UVs."""
    plyfile, data = library("plyfile", "plyfile", "PLY"), read_bytes(path)
    if b"format binary" not in data[:200]:
        data = _as_ascii(data)
    for name, count in re.findall(
        rb"(?:^|[\r\n])[ \t]*element\s+(\S+)\s+\+?([\d_]+)", data.partition(b"end_header")[0]
    ):
        if len(count) > 18 or int(b"0" + count.replace(b"_", b"")) > len(data):
            raise InputError(f"it is too short for {count.decode()} of {name.decode('latin1')}")
    with _expecting("PLY"):
        ply = plyfile.PlyData.read(io.BytesIO(data), mmap=False)
        if "face" not in ply or not len(ply["face"].data):
            raise InputError("it has no faces")
        vertices, faces = ply["vertex"].data, ply["face"].data
        key = "vertex_index" if "vertex_index" in faces.dtype.names else "vertex_indices"
        polygons = [polygon for polygon in faces[key] if len(polygon) > 2]
        attributes = _ply_attributes(vertices)
    return _document(path, attributes, Mesh(attributes["POSITION"], polygons))


def read_stl(path: Path) -> Document:
    """Reads an STL, and welds corners at the same position into one vertex."""
    stl, data = library("stl", "numpy-stl", "STL"), read_bytes(path)
    count = struct.unpack_from("<I", data, 80)[0] if len(data) >= 84 else len(data)
    # In an ASCII file, those four bytes read as a count of over 150 million.
    binary = 84 + 50 * count <= len(data)
    if not binary and not (data := _as_ascii(data)).lower().startswith(b"solid"):
        raise InputError(f"it is cut short, or not STL: it should have {count:,} triangles")
    with _expecting("STL"):
        mode = stl.Mode.BINARY if binary else stl.Mode.ASCII
        solids = stl.Mesh.from_multi_file("", False, io.BytesIO(data), mode, speedups=False)
        corners = np.vstack([s.vectors for s in ([next(solids)] if binary else solids)])
    points, triangles = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
    return _document(path, {"POSITION": points}, Mesh(points, triangles.reshape(-1, 3)))


def _as_ascii(data: bytes) -> bytes:
    lines = (line.strip() for line in decode(data).splitlines())
    return "".join(f"{line}\n" for line in lines if line).encode("ascii", "replace")


@contextmanager
def _expecting(format_name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (OsteoError, MemoryError):
        raise
    except Exception as error:  # The libraries raise many types of error on a damaged file.
        message = str(error.args[-1] if type(error) is RuntimeError and error.args else error)
        raise InputError(f"not valid {format_name}: {message[:200] or 'it ends early'}") from error


def _ply_attributes(vertices: NDArray[Any]) -> dict[str, NDArray[Any]]:
    def columns(*names: str) -> NDArray[Any] | None:
        present = set(names) <= set(vertices.dtype.names or ())
        return np.column_stack([vertices[name] for name in names]) if present else None

    if (points := columns("x", "y", "z")) is None:
        raise InputError("its vertices have no x, y and z")
    attributes = {"POSITION": points}
    if (normals := columns("nx", "ny", "nz")) is not None:
        lengths = np.linalg.norm(normals.astype(float), axis=1, keepdims=True)
        if ((lengths > 0) & np.isfinite(lengths)).all():
            attributes["NORMAL"] = normals / lengths
    if (colours := columns("red", "green", "blue")) is not None:
        top = np.iinfo(colours.dtype).max if colours.dtype.kind == "u" else 1
        attributes["COLOR_0"] = build.linear_colours(np.nan_to_num(colours / top))
    for names in (("s", "t"), ("u", "v"), ("texture_u", "texture_v")):
        if (uvs := columns(*names)) is not None:
            attributes["TEXCOORD_0"] = np.nan_to_num(uvs) * [1, -1] + [0, 1]
    return attributes


def _document(path: Path, attributes: dict[str, NDArray[Any]], mesh: Mesh) -> Document:
    if not len(mesh.triangles):
        raise InputError("it has no faces")
    document = build.empty_document(path)
    primitive = build.add_primitive(document, attributes, mesh.triangles, None)
    build.add_mesh_node(document, path.stem, [primitive])
    return document
