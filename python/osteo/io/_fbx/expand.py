"""Completes the document of an FBX file, so that it can be written in another format.

FBX has normals and texture coordinates at each corner, and glTF at each vertex. So a control point
becomes one vertex for each set of values that its corners have.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from osteo._base.arrays import Doubles, Indices
from osteo._model.mesh import Mesh, vertex_normals
from osteo.io._fbx import read, records
from osteo.io._fbx.geometry import Geometry
from osteo.io._fbx.read_materials import Materials
from osteo.io._fbx.source import TAKE_KEY, Source
from osteo.io._gltf import accessors, build, prune
from osteo.io._gltf.document import Document, Json


def expand(document: Document) -> None:
    """Adds the surfaces, materials and takes of the document's FBX file, if it came from one."""
    if (source := document.fbx) is None:
        return
    document.fbx = None
    with records.expecting_fbx():
        if not source.has_takes:
            read.add_takes(document, source)
        for animation in document.all("animations"):
            animation.pop(TAKE_KEY, None)
        old = {holder[key] for holder, key in prune.accessor_references(document)}
        materials = Materials(document, source.scene)
        users = {document.item("nodes", node)["mesh"]: node for node in source.meshes}
        for mesh, node in users.items():
            _split_vertices(document, source, materials, node, mesh)
        prune.remove_accessors(document, old)
        document.findings = [*document.findings, *materials.findings()]


def distinct_rows(columns: list[NDArray[Any]]) -> tuple[Indices, Indices]:
    """Returns the first of each distinct row of the joined tables, and each row's place there."""
    table = np.hstack(
        [
            np.asarray(part, np.float32).view(np.uint32)
            if part.dtype.kind == "f"
            else part.astype(np.uint32)
            for part in columns
        ]
    )
    table[table == 0x80000000] = 0  # The two zeros of floats are equal.
    keys = np.ascontiguousarray(table).view(f"V{4 * table.shape[1]}")[:, 0]
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return firsts[order].astype(np.int32), np.argsort(order)[places].astype(np.int32)


def _split_vertices(
    document: Document, source: Source, materials: Materials, node: int, mesh: int
) -> None:
    geometry, linear = source.meshes[node], source.to_vertices(node)[:3, :3]
    [primitive] = document.item("meshes", mesh)["primitives"]
    corners = geometry.triangles[0][:, :: -1 if np.linalg.det(linear) < 0 else 1]
    points = accessors.read(document, primitive["attributes"]["POSITION"], 3)
    surface = Mesh(points, geometry.corners[corners], weld=False)
    smooth = vertex_normals(surface, surface.vertices)
    layers, uv_sets = _layers(geometry, linear, smooth)

    used = corners.ravel()
    firsts, places = distinct_rows(
        [geometry.corners[used, None], *(v[used] for v in layers.values())]
    )
    chosen, rows = used[firsts], geometry.corners[used[firsts]]
    attributes = {
        name: _add(document, name, accessors.read(document, index)[rows])
        for name, index in primitive["attributes"].items()
    } | {
        name: _add(document, name, values[chosen].astype("<f4")) for name, values in layers.items()
    }
    targets = []
    for target in primitive.get("targets", []):
        deltas = accessors.read(document, target["POSITION"], 3)
        turned = vertex_normals(surface, surface.vertices + deltas) - smooth
        moves = {"POSITION": deltas, "NORMAL": turned.astype("<f4")}
        targets.append({k: _add(document, k, v[rows], sparse=True) for k, v in moves.items()})

    own = source.scene.sources(source.nodes.all[node].element, "Material")
    slots, primitives = np.clip(geometry.material_slots(), 0, max(len(own) - 1, 0)), list[Json]()
    for slot in np.unique(slots):
        triangles = places.reshape(-1, 3)[slots == slot]
        document.polygons[mesh, len(primitives)] = geometry.triangles[1][slots == slot]
        material = materials.index(own[slot], uv_sets) if own else None
        primitives.append(
            build.add_primitive(document, {}, triangles, material)
            | {"attributes": dict(attributes)}
            | ({"targets": [dict(target) for target in targets]} if targets else {})
        )
    document.item("meshes", mesh)["primitives"] = primitives


def _layers(
    geometry: Geometry, linear: Doubles, smooth: Doubles
) -> tuple[dict[str, Doubles], list[str]]:
    """Returns glTF's attributes at each corner, and the names of the texture coordinates.

    `smooth` has the normal of each control point, for corners that have none of their own.
    """
    record, normals = geometry.element.record, smooth[geometry.corners]
    if (given := geometry.layer(record.child("LayerElementNormal"), "Normals", 3)) is not None:
        normals = np.where(
            np.any(given, axis=1, keepdims=True), given @ np.linalg.pinv(linear), normals
        )
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    layers, uv_sets = {"NORMAL": np.where(lengths > 0, normals / lengths, (0, 1, 0))}, list[str]()
    for layer in record.all("LayerElementUV"):
        if (uvs := geometry.layer(layer, "UV", 2)) is not None:
            layers[f"TEXCOORD_{len(uv_sets)}"] = uvs * (1, -1) + (0, 1)
            uv_sets.append(layer.value("Name", ""))
    colour_sets = (geometry.layer(layer, "Colors", 4) for layer in record.all("LayerElementColor"))
    for index, srgb in enumerate(colours for colours in colour_sets if colours is not None):
        rgba = np.hstack([build.linear_colours(srgb[:, :3]), srgb[:, 3:].clip(0, 1)])
        layers[f"COLOR_{index}"] = rgba
    return layers, uv_sets


def _add(document: Document, name: str, values: NDArray[Any], *, sparse: bool = False) -> int:
    return accessors.add(
        document, values, target=accessors.VERTEX_DATA, bounds=name == "POSITION", sparse=sparse
    )
