"""Adds nodes, meshes, materials, skins and animations to a document."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from osteo import rotations
from osteo._base.arrays import Doubles
from osteo._model.skeleton import Skeleton
from osteo.io._gltf import accessors
from osteo.io._gltf.document import Document, Json


class Channel(NamedTuple):
    """The keys of one property of one node. Quaternions are glTF's xyzw."""

    node: int
    path: str
    times: NDArray[Any]
    values: NDArray[Any]
    interpolation: str = "LINEAR"


def empty_document(path: Path) -> Document:
    """Returns a document with one empty scene, which counts as having been read from `path`."""
    tree = {
        "asset": {"version": "2.0", "generator": "Osteo"},
        "scene": 0,
        "scenes": [{"nodes": []}],
    }
    return Document(path, tree)


def joint_nodes(skeleton: Skeleton) -> list[Json]:
    """Returns a node for each joint, at rest. Children are given by their joint's index."""
    local = skeleton.joint_matrices(space="local")
    quaternions = rotations.from_matrix(local[:, :3, :3])
    scales = np.einsum("jrc,jrc->jc", rotations.to_matrix(quaternions), local[:, :3, :3])
    nodes: list[Json] = [
        {
            "name": name,
            "translation": matrix[:3, 3].tolist(),
            "rotation": np.roll(quaternion, -1).tolist(),
        }
        | ({} if np.allclose(scale, 1, 0, 1e-9) else {"scale": scale.tolist()})
        for name, matrix, quaternion, scale in zip(
            skeleton.names, local, quaternions, scales, strict=True
        )
    ]
    for joint in np.flatnonzero(skeleton.parents >= 0).tolist():
        nodes[skeleton.parents[joint]].setdefault("children", []).append(joint)
    return nodes


def linear_colours(srgb: Doubles) -> Doubles:
    srgb = np.clip(srgb, 0, 1)
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def add_material(
    document: Document, name: str, colour: Sequence[float], image: str | None = None
) -> int:
    """Adds a material, and returns its index. `colour` is linear RGBA, and `image` is a URI."""
    surface: Json = {"baseColorFactor": list(colour), "metallicFactor": 0, "roughnessFactor": 0.8}
    if image:
        known = [entry.get("uri") for entry in document.all("images")]
        source = known.index(image) if image in known else document.add("images", {"uri": image})
        surface["baseColorTexture"] = {"index": document.add("textures", {"source": source})}
    material = {"name": name, "pbrMetallicRoughness": surface, "doubleSided": True}
    return document.add("materials", material | ({"alphaMode": "BLEND"} if colour[3] < 1 else {}))


def add_primitive(
    document: Document,
    attributes: Mapping[str, NDArray[Any]],
    triangles: NDArray[Any],
    material: int | None,
) -> Json:
    """Adds a primitive's accessors, and returns the primitive for `add_mesh_node`."""
    indices = triangles.reshape(-1, 1).astype("<u2" if triangles.max() < 2**16 - 1 else "<u4")
    primitive: Json = {
        "attributes": {
            name: accessors.add(
                document,
                data.astype("<f4", copy=False),
                target=accessors.VERTEX_DATA,
                bounds=name == "POSITION",
            )
            for name, data in attributes.items()
        },
        "indices": accessors.add(document, indices, target=accessors.INDEX_DATA),
    }
    return primitive if material is None else primitive | {"material": material}


def add_mesh_node(document: Document, name: str, primitives: list[Json]) -> int:
    """Adds a mesh with a node at the root of the first scene, and returns the node's index."""
    mesh = document.add("meshes", {"name": name, "primitives": primitives})
    node = document.add("nodes", {"name": name, "mesh": mesh})
    document.item("scenes", 0)["nodes"].append(node)
    return node


def add_skin(document: Document, joints: list[int], inverse_binds: Doubles) -> int:
    columns = inverse_binds.transpose(0, 2, 1).reshape(-1, 16).astype("<f4")
    columns[:, 3::4] = 0, 0, 0, 1  # The last row must be exact, despite rounding in the inverse.
    skin = {"joints": joints, "inverseBindMatrices": accessors.add(document, columns)}
    return document.add("skins", skin)


def add_animation(document: Document, name: str, channels: Iterable[Channel]) -> int:
    inputs: dict[bytes, int] = {}
    animation: Json = {"name": name, "channels": [], "samplers": []}
    for index, channel in enumerate(channels):
        times = channel.times.reshape(-1, 1).astype("<f4")
        if (key := times.tobytes()) not in inputs:
            inputs[key] = accessors.add(document, times, bounds=True)
        output = accessors.add(document, channel.values.astype("<f4"))
        sampler = {"input": inputs[key], "output": output, "interpolation": channel.interpolation}
        animation["samplers"].append(sampler)
        target = {"node": channel.node, "path": channel.path}
        animation["channels"].append({"sampler": index, "target": target})
    return document.add("animations", animation)
