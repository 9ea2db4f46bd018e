"""The characters that artists rigged, as plain arrays."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import osteo
import osteo.io
from osteo._base.arrays import Bools, Doubles, Floats, Indices
from osteo._model.skeleton import parents_first

_LEAST_WEIGHT = 0.05  # A joint deforms only if its weight on some vertex is greater than this.


@dataclass(frozen=True)
class Character:
    """A mesh with its skeleton and the weights to learn. Parents come before their children."""

    name: str  # The part before "__" names the family: one author, game or generator.
    vertices: Doubles
    faces: Indices
    weights: Floats  # (vertices, joints)
    heads: Doubles
    parents: Indices
    names: tuple[str, ...] | None
    tails: Doubles | None = None
    stored_order: tuple[int, ...] = ()  # By joint, as it was read: its index in the file.

    @property
    def family(self) -> str:
        return self.name.partition("__")[0]

    @property
    def deform(self) -> Bools:
        used: Bools = self.weights.max(axis=0) > _LEAST_WEIGHT
        return used

    @property
    def size(self) -> float:
        """The square root of the mesh's area, which is the core's unit of length."""
        return float(np.sqrt(self.face_areas().sum()))

    def face_normals(self) -> Doubles:
        """Returns unnormalised face normals, each twice as long as its face's area."""
        a, b, c = (self.vertices[self.faces[:, k]] for k in range(3))
        return np.cross(b - a, c - a)

    def face_areas(self) -> Doubles:
        areas: Doubles = np.linalg.norm(self.face_normals(), axis=1) / 2
        return areas

    def mesh(self) -> osteo.Mesh:
        return osteo.Mesh(self.vertices, self.faces)

    def skeleton(self) -> osteo.Skeleton:
        return osteo.Skeleton(
            self.heads,
            self.parents,
            names=self.names,
            tails=self.tails,
            deform=self.deform,
        )


def read_corpus(folder: Path) -> Iterator[Character]:
    """Yields the characters in `wild/train` and `characters`, and opens nothing else."""
    yield from map(read_arrays, sorted((folder / "wild" / "train").glob("*.npz")))
    yield from map(read_gltf, sorted((folder / "characters").glob("*.glb")))


def read_arrays(path: Path) -> Character:
    with np.load(path) as stored:
        weights = np.zeros((len(stored["vertices"]), len(stored["heads"])), np.float32)
        np.add.at(weights, (np.arange(len(weights))[:, None], stored["joints"]), stored["values"])
        names = stored["names"].tolist()
        skeleton = osteo.Skeleton(stored["heads"], stored["parents"], names=names)
        return _character(path.stem, stored["vertices"], stored["faces"], weights, skeleton)


def read_gltf(path: Path) -> Character:
    rigged = osteo.io.load(path).characters[0]
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in rigged.meshes)])
    return _character(
        path.stem.replace("_", "__", 1),
        np.vstack([mesh.vertices for mesh in rigged.meshes]),
        np.vstack([m.triangles + start for m, start in zip(rigged.meshes, starts, strict=False)]),
        np.vstack([weights.to_dense() for weights in rigged.weights]),
        rigged.skeleton,
    )


def _character(
    name: str, vertices: Doubles, faces: Indices, weights: Floats, skeleton: osteo.Skeleton
) -> Character:
    order = np.array(parents_first(skeleton.parents.tolist()))
    new_indices = np.append(order.argsort(), -1).astype(np.int32)
    return Character(
        name,
        vertices.astype(float),
        faces.astype(np.int32),
        weights[:, order] / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9),
        skeleton.heads[order],
        new_indices[skeleton.parents[order]],
        tuple(skeleton.names[joint] for joint in order),
        stored_order=tuple(order.tolist()),
    )
