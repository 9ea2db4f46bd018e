"""Chooses the models of a new FBX file, and their frames.

Engines want a skeleton at the top of the scene, in its bind pose and at unit scale. So the nodes
that only turn, scale or group others are left out, and what they do is folded into the rest.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from osteo._base.arrays import Doubles
from osteo.io._fbx.motion import Motion
from osteo.io._fbx.nodes import affine, decompose
from osteo.io._fbx.space import Space
from osteo.io._gltf import rigs
from osteo.io._gltf.document import Document
from osteo.io._gltf.nodes import Tree


@dataclass(frozen=True)
class Frame:
    """A node that is kept. Its matrices are in the document's space."""

    parent: int  # The nearest kept node above it, or -1.
    chain: list[int]  # The nodes from below the parent down to this one.
    rest: Doubles  # Its new matrix to the world, at rest.
    to_old: Doubles  # The matrix from its new frame to the node's own.


class Hierarchy:
    """The kept nodes of a document.

    Attributes:
        frames: By node, parents first. Skinned meshes are not among them.
        joints: The nodes that are joints.
    """

    def __init__(self, document: Document, tree: Tree, moved: set[int], space: Space) -> None:
        bound = {
            node: rest
            for rig in rigs.find_rigs(document)
            for node, rest in zip(rig.nodes, rig.rest, strict=True)
        }
        self.joints, self.frames, self._space = set(bound), dict[int, Frame](), space
        kept, old_rest = _kept(document, tree, self.joints, moved), {-1: np.eye(4)}
        for node in tree.order:
            old_rest[node] = bound.get(node, old_rest[tree.parents[node]] @ tree.local[node])
            if node in kept:
                is_root = node in bound and self.joints.isdisjoint(tree.ancestors(node))
                stops = () if is_root else kept  # A skeleton does not stay under a mesh.
                between = takewhile(lambda n: n not in stops, tree.ancestors(node))  # noqa: B023
                chain = [node, *between][::-1]
                parent = tree.parents[chain[0]]
                rest = self._new_rest(old_rest[node], is_top=parent < 0, is_joint=node in bound)
                is_flat = not rigs.is_invertible(old_rest[node])
                to_old: Doubles = np.eye(4) if is_flat else np.linalg.inv(old_rest[node]) @ rest
                self.frames[node] = Frame(
                    parent, chain, old_rest[node] if is_flat else rest, to_old
                )

    def local_rest(self, node: int) -> Doubles:
        """Returns a model's local matrix at rest, in the file's space."""
        frame = self.frames[node]
        above = self.frames[frame.parent].rest if frame.parent >= 0 else np.eye(4)
        return self._space.from_gltf(np.linalg.pinv(above) @ frame.rest, turned=frame.parent < 0)

    def local(self, node: int, motion: Motion, times: Doubles) -> Doubles:
        """Returns a model's (times, 4, 4) local matrices in a motion, in the file's space."""
        frame = self.frames[node]
        above = self.frames[frame.parent].to_old if frame.parent >= 0 else np.eye(4)
        local = np.linalg.inv(above) @ motion.local(frame.chain, times) @ frame.to_old
        return self._space.from_gltf(local, turned=frame.parent < 0)

    def _new_rest(self, old: Doubles, *, is_top: bool, is_joint: bool) -> Doubles:
        """Returns the frame without its scale. One at the top takes the file's axes if it can."""
        turn = decompose(old[:3, :3])[0]
        if is_top and (not is_joint or np.allclose(turn, np.eye(3), atol=1e-5)):
            turn = self._space.turn[:3, :3]
        return affine(turn, old[:3, 3])


def _kept(document: Document, tree: Tree, joints: set[int], moved: set[int]) -> set[int]:
    """Returns the joints, the rigid meshes, the sockets, and the nodes that move any of those."""
    nodes = document.all("nodes")
    above_joints = {above for joint in joints for above in tree.ancestors(joint)}
    ends = {
        index
        for index, node in enumerate(nodes)
        if (
            "skin" not in node
            if "mesh" in node
            else not node.keys() & {"children", "camera", "extensions"}
        )
    }
    carriers = {above for end in ends for above in tree.ancestors(end)}
    return joints | ends | (moved & carriers) - above_joints
