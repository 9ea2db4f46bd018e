"""The skeletons of a document, in their bind pose.

The nodes' own transforms are only the pose that the file was saved in. The bind pose is what the
inverse bind matrices describe, each skin in a space of its own. A rig brings those spaces to world
space, by leaving its first root where the nodes have it, unless the file states the bind pose's
place, as FBX does.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from osteo import rotations
from osteo._base.arrays import Doubles, Indices
from osteo._errors import InputError
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton
from osteo.io._gltf import accessors, humanoid
from osteo.io._gltf.document import Document
from osteo.io._gltf.nodes import Tree

# Blender's exporter gives this joint the vertices that have no weight.
PLACEHOLDER = "neutral_bone"


@dataclass
class Rig:
    """The joints of a group of skins that share joints, in the bind pose."""

    tree: Tree
    nodes: list[int]  # Each joint's node, in the order that the skins list them.
    rest: Doubles  # Each joint's matrix from its own frame to model space.
    to_model: dict[int, Doubles]  # Each skin's matrix from its vertices' space to model space.

    def joints_of(self, document: Document, skin: int) -> Indices:
        """Returns the rig's joint index for each entry of the skin's `joints`."""
        joint = {node: index for index, node in enumerate(self.nodes)}
        return np.array([joint[node] for node in document.item("skins", skin)["joints"]], np.int32)

    def skeleton(self, document: Document, deforming: set[int]) -> Skeleton:
        """Returns the rig as a skeleton, in which the joints whose nodes are in `deforming` deform.

        If `deforming` has none of this rig's nodes, all joints deform.
        """
        names = [joint_name(document, node) for node in self.nodes]
        real = np.array([name != PLACEHOLDER for name in names])
        joint = {node: index for index, node in enumerate(self.nodes)}
        orientations = rotations.from_matrix(self.rest[:, :3, :3])
        deform = real & [node in deforming for node in self.nodes]
        skeleton = Skeleton(
            self.rest[:, :3, 3],
            [
                next((joint[a] for a in self.tree.ancestors(n) if a in joint), -1)
                for n in self.nodes
            ],
            names=names,
            orientations=orientations,
            scales=(rotations.to_matrix(orientations) * self.rest[:, :3, :3]).sum(axis=1),
            deform=deform if deform.any() else real if real.any() else None,
        )
        bones = {bone: joint[n] for bone, n in humanoid.human_bones(document).items() if n in joint}
        return skeleton._declaring(bones, self.saved_pose(skeleton)) if bones else skeleton

    def saved_pose(self, skeleton: Skeleton) -> Pose:
        skinning = self.tree.world[self.nodes] @ np.linalg.inv(self.rest)
        return skeleton.pose_from_matrices(skinning @ skeleton.joint_matrices())


def joint_name(document: Document, node: int) -> str:
    return str(document.item("nodes", node).get("name") or f"node_{node}")


def find_rigs(document: Document) -> list[Rig]:
    tree = Tree(document)
    skins = {index: _bind_matrices(document, index) for index in range(len(document.all("skins")))}
    rigs = []
    while skins:
        bound: dict[int, Doubles] = {}
        to_first: dict[int, Doubles] = {}
        skin: int | None = next(iter(skins))
        while skin is not None:
            to_first[skin] = _merge(skins.pop(skin), bound)
            skin = next(
                (other for other in skins if not bound.keys().isdisjoint(skins[other])), None
            )
        stated = document.bind_placements.get(next(iter(to_first)))
        rigs.append(_rig_in_world_space(tree, bound, to_first, stated))
    return rigs


def main_rig(document: Document) -> Rig:
    """Returns the rig with the most joints.

    In a VRM animation, the joints are the humanoid's bones. In another file with no skin, they are
    the empty nodes that are not just containers.
    """
    if humanoid.is_animation(document) and (bones := humanoid.human_bones(document)):
        return of_nodes(Tree(document), list(bones.values()))
    if rigs := find_rigs(document):
        return max(rigs, key=lambda rig: len(rig.nodes))
    tree = Tree(document)
    if len(nodes := empty_nodes(document, tree)) < 2:
        raise InputError("it has no skeleton")
    return of_nodes(tree, nodes)


def of_nodes(tree: Tree, nodes: list[int]) -> Rig:
    """Returns the rig of nodes that need no skin, which rests as the file was saved."""
    return _rig_in_world_space(tree, {node: tree.world[node] for node in nodes}, {})


def empty_nodes(document: Document, tree: Tree) -> list[int]:
    """Returns the nodes that hold nothing and are not just containers, with parents first."""
    objects = set()
    for index, node in enumerate(document.all("nodes")):
        container = re.search(r"(?i)armature|^rootnode$|^scene$", str(node.get("name")))
        if "mesh" in node and tree.parents[index] >= 0 and tree.parents[tree.parents[index]] < 0:
            objects.add(tree.parents[index])
        if container or node.keys() & {"mesh", "camera", "extensions"}:
            objects.add(index)
    return [node for node in tree.order if node not in objects]


def _bind_matrices(document: Document, index: int) -> dict[int, Doubles]:
    """Returns, by node, the bind matrix from the joint's frame to the skin's space.

    The matrix is NaN where the file's inverse bind matrix cannot be inverted.
    """
    skin, what = document.item("skins", index), f"skins[{index}]"
    nodes = skin["joints"]
    if not nodes:
        raise InputError(f"{what} has no joints")
    for node in nodes:
        document.item("nodes", node)
    inverses = np.tile(np.eye(4), (len(nodes), 1, 1))
    if "inverseBindMatrices" in skin:
        given = accessors.read(document, skin["inverseBindMatrices"], 16)
        if len(given) < len(nodes):
            raise InputError(f"{what} has {len(nodes)} joints but {len(given)} bind matrices")
        with np.errstate(invalid="ignore"):
            inverses[:, :3] = given[: len(nodes)].reshape(-1, 4, 4).transpose(0, 2, 1)[:, :3]
    return {
        node: np.linalg.inv(inverse) if is_invertible(inverse) else np.full((4, 4), np.nan)
        for node, inverse in zip(nodes, inverses, strict=True)
    }


def is_invertible(matrix: Doubles) -> bool:
    """Returns whether the matrix is finite and has an inverse."""
    if not (np.abs(matrix) < 1e20).all():
        return False
    sizes = np.linalg.svd(matrix[:3, :3], compute_uv=False)
    return bool(sizes[2] > max(1e-9 * sizes[0], 1e-20))


def _merge(skin: dict[int, Doubles], bound: dict[int, Doubles]) -> Doubles:
    """Adds a skin's joints to `bound`, and returns the matrix from its space to that of `bound`."""
    shared = [n for n in skin if n in bound and np.isfinite(skin[n] + bound[n]).all()]
    change = np.eye(4)
    if shared:
        # Every shared joint should give the same matrix, but a skin may leave unused joints at the
        # identity, so the matrix nearest to the median is taken.
        changes = np.array([bound[n] @ np.linalg.inv(skin[n]) for n in shared])
        change = changes[np.abs(changes - np.median(changes, axis=0)).sum(axis=(1, 2)).argmin()]
    for node, matrix in skin.items():
        if node not in bound or not np.isfinite(bound[node]).all():
            bound[node] = change @ matrix
    return change


def _rig_in_world_space(
    tree: Tree,
    bound: dict[int, Doubles],
    to_first: dict[int, Doubles],
    stated: Doubles | None = None,
) -> Rig:
    anchors = (n for n in tree.order if n in bound and is_invertible(bound[n]))
    anchor = next((n for n in anchors if is_invertible(tree.world[n])), None)
    to_model = np.eye(4) if anchor is None else tree.world[anchor] @ np.linalg.inv(bound[anchor])
    to_model = to_model if stated is None else stated

    rest = to_model @ np.array(list(bound.values()))
    for joint, node in enumerate(bound):
        if not is_invertible(rest[joint]):  # A joint scaled to zero still has a position.
            rest[joint] = np.eye(4)
            rest[joint, :3, 3] = tree.world[node, :3, 3]
    return Rig(tree, list(bound), rest, {skin: to_model @ m for skin, m in to_first.items()})
