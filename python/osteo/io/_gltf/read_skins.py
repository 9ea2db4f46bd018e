"""Reads a document's skinned meshes as characters."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

import numpy as np

from osteo import _arrays
from osteo._arrays import Indices
from osteo._errors import InputError
from osteo._mesh import Mesh
from osteo._weights import Weights
from osteo.io._character import Character
from osteo.io._gltf import accessors, rigs
from osteo.io._gltf.document import Document, Json

_TRIANGLES, _STRIP, _FAN = 4, 5, 6


@dataclass
class Part:
    """Primitives that share their vertices, and so their weights."""

    name: str
    skin: int
    slots: Indices  # The character's joint in each slot of the skin.
    places: list[tuple[int, int]] = field(default_factory=list)  # Mesh, and primitive in it.

    def primitives(self, document: Document) -> list[Json]:
        return [document.item("meshes", mesh)["primitives"][index] for mesh, index in self.places]


@dataclass
class Binding:
    """A character, and where each of its meshes is in the document."""

    character: Character
    parts: list[Part]


def read(document: Document, deforming: set[int] | None = None) -> list[Binding]:
    """`deforming` holds nodes. By default they are those that carry weight."""
    bindings = []
    for rig in rigs.find_rigs(document):
        if not (parts := _parts(document, rig)):
            continue
        meshes = [_mesh(document, rig, part) for part in parts]
        weights = [_weights(document, rig, part) for part in parts]
        skeleton = rig.skeleton(document, _used(rig, weights) if deforming is None else deforming)
        names = [part.name for part in parts]
        character = Character(skeleton, rig.saved_pose(skeleton), meshes, names, weights)
        bindings.append(Binding(character, parts))
    return bindings


def weighted_joints(document: Document, rig: rigs.Rig) -> set[int]:
    """As nodes."""
    return _used(rig, [_weights(document, rig, part) for part in _parts(document, rig)])


def weight_attributes(primitive: Json) -> dict[str, int]:
    """JOINTS_0, WEIGHTS_0 and so on."""
    attributes = primitive["attributes"]
    return {
        key: attributes[key] for key in attributes if re.fullmatch(r"(JOINTS|WEIGHTS)_\d+", key)
    }


def _used(rig: rigs.Rig, weights: list[Weights]) -> set[int]:
    return {rig.nodes[j] for part in weights for j in np.unique(part.joints[part.values > 0])}


def _parts(document: Document, rig: rigs.Rig) -> list[Part]:
    first_user: dict[int, Json] = {}  # A mesh has one set of weights, however many nodes show it.
    for node in document.all("nodes"):
        if "mesh" in node and "skin" in node:
            document.item("skins", node["skin"])
            first_user.setdefault(node["mesh"], node)

    parts: dict[object, Part] = {}
    for index, node in first_user.items():
        mesh, skin = document.item("meshes", index), node["skin"]
        for place, primitive in enumerate(mesh["primitives"] if skin in rig.to_model else []):
            position = primitive["attributes"].get("POSITION")
            if position is None or len(accessors.stored(document, position)) == 0:
                continue
            key = skin, position, frozenset(weight_attributes(primitive).items())
            if key not in parts:
                name = str(node.get("name") or mesh.get("name") or f"mesh_{index}")
                parts[key] = Part(name, skin, rig.joints_of(document, skin))
            parts[key].places.append((index, place))
    return list(parts.values())


def _mesh(document: Document, rig: rigs.Rig, part: Part) -> Mesh:
    primitives, matrix = part.primitives(document), rig.to_model[part.skin]
    try:
        points = accessors.read(document, primitives[0]["attributes"]["POSITION"], 3)
        with np.errstate(all="ignore"):
            vertices = points @ matrix[:3, :3].T + matrix[:3, 3]
        faces = np.concatenate([_triangles(document, p, len(points)) for p in primitives])
        return Mesh(vertices, faces[:, ::-1] if np.linalg.det(matrix) < 0 else faces)
    except InputError as error:
        raise InputError(f"mesh {part.name!r}: {error}") from None


def _triangles(document: Document, primitive: Json, count: int) -> Indices:
    """None for points and lines."""
    corners = np.arange(count, dtype=np.int32)
    if "indices" in primitive:
        given = accessors.read(document, primitive["indices"], 1)[:, 0]
        corners = _arrays.indices("indices", given, ("count",))
    mode = primitive.get("mode", _TRIANGLES)
    if mode == _TRIANGLES:
        return corners[: len(corners) // 3 * 3].reshape(-1, 3)
    step = np.arange(max(len(corners) - 2, 0) if mode in (_STRIP, _FAN) else 0)
    if mode == _FAN:
        return corners[np.column_stack([step + 1, step + 2, 0 * step])]
    return corners[np.column_stack([step, step + 1 + step % 2, step + 2 - step % 2])]


def _weights(document: Document, rig: rigs.Rig, part: Part) -> Weights:
    """From all sets. An entry that makes no sense counts as none: it is about to be replaced."""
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
            sound = (slots >= 0) & (slots < len(part.slots)) & (values > 0) & (values < 1e30)
        all_slots.append(np.where(sound, slots, 0).astype(np.int32))
        all_values.append(np.where(sound, values, 0))
    if not all_slots:
        return Weights(np.zeros((count, 4)), np.zeros((count, 4)), joint_count=len(rig.nodes))
    joints = part.slots[np.hstack(all_slots)]
    return Weights(joints, np.hstack(all_values), joint_count=len(rig.nodes))
