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
        self.local, self.world = np.empty((2, len(nodes), 4, 4))
        stack = [index for index in reversed(range(len(nodes))) if self.parents[index] < 0]
        while stack:
            index = stack.pop()
            self.order.append(index)
            local, parent = _local_matrix(nodes[index], f"nodes[{index}]"), self.parents[index]
            self.local[index] = local
            with np.errstate(all="ignore"):
                self.world[index] = local if parent < 0 else self.world[parent] @ local
            if not (np.abs(self.world[index]) < 1e30).all():
                raise InputError(f"the transform of nodes[{index}] is not finite")
            stack += reversed(dict.fromkeys(nodes[index].get("children", [])))
        if len(self.order) < len(nodes):
            stray = min(set(range(len(nodes))) - set(self.order))
            raise InputError(f"the ancestors of nodes[{stray}] form a cycle")

    def ancestors(self, node: int) -> Iterator[int]:
        """Yields a node's ancestors, from its parent up to its root."""
        while (node := self.parents[node]) >= 0:
            yield node


def _local_matrix(node: Json, what: str) -> Doubles:
    def numbers(key: str, default: list[float]) -> Doubles:
        return arrays.doubles(f"{what}.{key}", node.get(key, default), (len(default),))

    matrix = np.eye(4)
    if "matrix" in node:
        matrix[:3] = numbers("matrix", [0] * 16).reshape(4, 4).T[:3]
        return matrix
    rotation = np.roll(numbers("rotation", [0, 0, 0, 1]), 1)
    if not (np.abs(rotation) < 1e30).all():
        raise InputError(f"{what}.rotation is not finite")
    with np.errstate(all="ignore"):
        linear = rotations.to_matrix(rotation) if np.abs(rotation).max() > 1e-30 else np.eye(3)
        matrix[:3, :3] = linear * numbers("scale", [1, 1, 1])
    matrix[:3, 3] = numbers("translation", [0, 0, 0])
    return matrix
