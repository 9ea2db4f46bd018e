"""A document's node hierarchy, with its local and world matrices."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from osteo import rotations
from osteo._base import arrays
from osteo._base.arrays import Doubles
from osteo._errors import InputError
from osteo.io._gltf.document import Document, Json


class Tree:
    """Each node's parent (-1 for a root) and its matrix to world space, as the file was saved."""

    def __init__(self, document: Document) -> None:
        nodes = document.all("nodes")
        self.parents = [-1] * len(nodes)
        for index, node in enumerate(nodes):
            for child in node.get("children", []):
                document.item("nodes", child)
                if self.parents[child] not in (-1, index):
                    raise InputError(f"nodes[{child}] has two parents")
                self.parents[child] = index

        self.order: list[int] = []  # The nodes, with parents before their children.
        self.local, self.world = _local_matrices(nodes), np.empty((len(nodes), 4, 4))
        stack = [index for index in reversed(range(len(nodes))) if self.parents[index] < 0]
        while stack:
            index = stack.pop()
            self.order.append(index)
            stack += reversed(dict.fromkeys(nodes[index].get("children", [])))
        if len(self.order) < len(nodes):
            stray = min(set(range(len(nodes))) - set(self.order))
            raise InputError(f"the ancestors of nodes[{stray}] form a cycle")
        with np.errstate(all="ignore"):
            for index in self.order:
                local, parent = self.local[index], self.parents[index]
                self.world[index] = local if parent < 0 else self.world[parent] @ local
        if len(bad := np.flatnonzero(~(np.abs(self.world[self.order]) < 1e30).all(axis=(1, 2)))):
            raise InputError(f"the transform of nodes[{self.order[bad[0]]}] is not finite")

    def ancestors(self, node: int) -> Iterator[int]:
        """Yields a node's ancestors, from its parent up to its root."""
        while (node := self.parents[node]) >= 0:
            yield node


def _local_matrices(nodes: list[Json]) -> Doubles:
    parts = [{} if "matrix" in node else node for node in nodes]
    turns = np.roll(_column(parts, "rotation", [0, 0, 0, 1]), 1, axis=1)
    sizes = np.abs(turns).max(axis=1)
    if len(bad := np.flatnonzero(~(sizes < 1e30))):
        raise InputError(f"nodes[{bad[0]}].rotation is not finite")
    turns[sizes <= 1e-30] = 1, 0, 0, 0
    matrices = np.tile(np.eye(4), (len(nodes), 1, 1))
    with np.errstate(all="ignore"):
        scales = _column(parts, "scale", [1, 1, 1])
        matrices[:, :3, :3] = rotations.to_matrix(turns) * scales[:, None]
    matrices[:, :3, 3] = _column(parts, "translation", [0, 0, 0])
    for index, node in enumerate(nodes):
        if "matrix" in node:
            given = arrays.doubles(f"nodes[{index}].matrix", node["matrix"], (16,))
            matrices[index, :3] = given.reshape(4, 4).T[:3]
    return matrices


def _column(nodes: list[Json], key: str, default: list[float]) -> Doubles:
    """Returns one property of all nodes. If they make no table, the error names the node."""
    rows = [node.get(key, default) for node in nodes]
    try:
        return arrays.doubles(key, rows, ("nodes", len(default)))
    except InputError:
        for index, row in enumerate(rows):
            arrays.doubles(f"nodes[{index}].{key}", row, (len(default),))
        raise
