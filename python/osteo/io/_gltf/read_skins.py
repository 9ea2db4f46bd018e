"""Reads a document's skinned meshes as characters."""

from __future__ import annotations

import copy
import re
from dataclasses import dataclass, field, replace

import numpy as np

from osteo._base import arrays
from osteo._base.arrays import Doubles, Indices
from osteo._errors import InputError
from osteo._model.mesh import Mesh
from osteo._model.weights import Weights
from osteo.io._character import Character
from osteo.io._gltf import accessors, rigs
from osteo.io._gltf.document import Document, Json
from osteo.io._gltf.nodes import Tree

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_WEIGHT_ATTRIBUTE = re.compile(r"(JOINTS|WEIGHTS)_\d+")
_IDENTITY = np.eye(4).tobytes()


@dataclass
class Part:
    """Primitives that share their vertices, and so their weights."""

    name: str
    skin: int  # The index of the skin, or -1 for an unskinned part.
    slots: Indices  # The character's joint in each slot of the skin.
    matrix: Doubles  # The transform from the vertices' space to model space.
    # For each primitive, the index of its mesh and its index within that mesh.
    locations: list[tuple[int, int]] = field(default_factory=list)

    def primitives(self, document: Document) -> list[Json]:
        return [
            document.item("meshes", mesh)["primitives"][index] for mesh, index in self.locations
        ]


@dataclass
class Binding:
    """A character, and where each of its meshes is in the document."""

    character: Character
    parts: list[Part]
    rig: rigs.Rig


def read(document: Document, deforming: set[int] | None = None) -> list[Binding]:
    """Returns a binding for each rig that moves a mesh.

    `deforming` has the nodes of the joints that deform. By default, those that carry weight do.
    """
    bindings, mesh_nodes = [], _mesh_nodes(document)
    for rig in rigs.find_rigs(document):
        if not (parts := _parts(document, rig, mesh_nodes)):
            continue
        meshes = [read_mesh(document, part) for part in parts]
        weights = [_weights(document, rig, part) for part in parts]
        skeleton = rig.skeleton(
            document, _weighted_nodes(rig, weights) if deforming is None else deforming
        )
        names = [part.name for part in parts]
        character = Character(skeleton, rig.saved_pose(skeleton), meshes, names, weights)
        bindings.append(Binding(character, parts, rig))
    return bindings


def weighted_joints(document: Document, rig: rigs.Rig) -> set[int]:
    """Returns the nodes of the rig's joints that carry weight."""
    return _weighted_nodes(
        rig,
        [_weights(document, rig, part) for part in _parts(document, rig, _mesh_nodes(document))],
    )


def separate_instances(document: Document) -> None:
    """Gives each skinned node a mesh of its own, since each may have another skin."""
    seen = {node["mesh"] for node in document.all("nodes") if "mesh" in node and "skin" not in node}
    for node in (node for node in document.all("nodes") if "mesh" in node and "skin" in node):
        if (mesh := node["mesh"]) in seen:
            node["mesh"] = document.add("meshes", copy.deepcopy(document.item("meshes", mesh)))
        seen.add(mesh)


def weight_attributes(primitive: Json) -> dict[str, int]:
    """Returns the accessor of each of a primitive's JOINTS_n and WEIGHTS_n attributes."""
    attributes = primitive["attributes"]
    return {key: attributes[key] for key in attributes if _WEIGHT_ATTRIBUTE.fullmatch(key)}


def _weighted_nodes(rig: rigs.Rig, weights: list[Weights]) -> set[int]:
    return {rig.nodes[j] for part in weights for j in np.unique(part.joints[part.values > 0])}


def unskinned_parts(document: Document) -> list[Part]:
    """Returns the parts that have no skin, each placed by the first node that uses its mesh."""
    world, no_slots, parts = Tree(document).world, np.empty(0, np.int32), dict[object, Part]()
    for node in _mesh_nodes(document):
        if "skin" not in document.item("nodes", node):
            _add_parts(document, node, Part("", -1, no_slots, world[node]), parts)
    return list(parts.values())


def _mesh_nodes(document: Document) -> list[int]:
    """Returns one node for each mesh in use, and prefers a node with a skin.

    A mesh has one set of weights, however many nodes instance it. Skinned nodes come first.
    """
    by_mesh: dict[int, int] = {}
    for index, node in sorted(
        enumerate(document.all("nodes")), key=lambda pair: "skin" not in pair[1]
    ):
        if "mesh" in node:
            if "skin" in node:
                document.item("skins", node["skin"])
            by_mesh.setdefault(node["mesh"], index)
    return list(by_mesh.values())


def _parts(document: Document, rig: rigs.Rig, mesh_nodes: list[int]) -> list[Part]:
    parts: dict[object, Part] = {}
    for node in mesh_nodes:
        if (skin := document.all("nodes")[node].get("skin")) in rig.to_model:
            _add_parts(
                document,
                node,
                Part("", skin, rig.joints_of(document, skin), rig.to_model[skin]),
                parts,
            )
    return list(parts.values())


def _add_parts(
    document: Document, node_index: int, template: Part, parts: dict[object, Part]
) -> None:
    node = document.item("nodes", node_index)
    mesh = document.item("meshes", node["mesh"])
    for primitive_index, primitive in enumerate(mesh["primitives"]):
        position = primitive["attributes"].get("POSITION")
        if position is None or len(accessors.stored(document, position)) == 0:
            continue
        key = (
            template.skin if template.skin >= 0 else ~node_index,
            position,
            frozenset(weight_attributes(primitive).items()),
        )
        name = str(node.get("name") or mesh.get("name") or f"mesh_{node['mesh']}")
        parts.setdefault(key, replace(template, name=name, locations=[])).locations.append(
            (node["mesh"], primitive_index)
        )


def read_mesh(document: Document, part: Part) -> Mesh:
    primitives, matrix = part.primitives(document), part.matrix
    try:
        points = accessors.read(document, primitives[0]["attributes"]["POSITION"], 3)
        faces = np.concatenate([triangles(document, p, len(points)) for p in primitives])
        if matrix.tobytes() == _IDENTITY:
            return Mesh(points, faces)
        with np.errstate(all="ignore"):
            vertices = points @ matrix[:3, :3].T + matrix[:3, 3]
        return Mesh(vertices, faces[:, ::-1] if np.linalg.det(matrix) < 0 else faces)
    except InputError as error:
        raise InputError(f"mesh {part.name!r}: {error}") from None


def triangles(document: Document, primitive: Json, count: int) -> Indices:
    """Returns a primitive's (triangles, 3) indices, which are empty for points and lines."""
    corners = np.arange(count, dtype=np.int32)
    if "indices" in primitive:
        given = accessors.read(document, primitive["indices"], 1)[:, 0]
        corners = arrays.indices("indices", given, ("count",))
    mode = primitive.get("mode", _TRIANGLES)
    if mode == _TRIANGLES:
        return corners[: len(corners) // 3 * 3].reshape(-1, 3)
    step = np.arange(max(len(corners) - 2, 0) if mode in (_STRIP, _FAN) else 0)
    if mode == _FAN:
        return corners[np.column_stack([step + 1, step + 2, 0 * step])]
    return corners[np.column_stack([step, step + 1 + step % 2, step + 2 - step % 2])]


def _weights(document: Document, rig: rigs.Rig, part: Part) -> Weights:
    """Returns a part's weights, from all its JOINTS_n and WEIGHTS_n sets.

    An invalid entry counts as no weight and is not an error, since it is about to be replaced.
    """
    attributes = part.primitives(document)[0]["attributes"]
    count = len(accessors.stored(document, attributes["POSITION"]))
    all_slots: list[Indices] = []
    all_values = []
    while (key := f"JOINTS_{len(all_slots)}") in attributes:
        if (values_key := key.replace("JOINTS", "WEIGHTS")) not in attributes:
            break
        slots = accessors.read(document, attributes[key], 4)
        values = accessors.read(document, attributes[values_key], 4)
        if not len(slots) == len(values) == count:
            raise InputError(f"mesh {part.name!r} has {count} vertices, but not as many in {key}")
        with np.errstate(invalid="ignore"):
            valid = (slots >= 0) & (slots < len(part.slots)) & (values > 0) & (values < 1e30)
        all_slots.append(np.where(valid, slots, 0).astype(np.int32))
        all_values.append(np.where(valid, values, 0))
    if not all_slots:
        return Weights(np.zeros((count, 4)), np.zeros((count, 4)), joint_count=len(rig.nodes))
    joints = part.slots[np.hstack(all_slots)]
    return Weights(joints, np.hstack(all_values), joint_count=len(rig.nodes))
