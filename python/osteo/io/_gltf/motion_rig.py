"""Chooses the nodes whose animation is a file's motion, whether or not a skin lists them."""

from __future__ import annotations

from osteo._anatomy.build import Build
from osteo.io._gltf import rigs
from osteo.io._gltf.document import Document
from osteo.io._gltf.nodes import Tree
from osteo.io._gltf.targets import target_of


def motion_rig(document: Document) -> rigs.Rig:
    """Returns the largest rig that is animated, unless most of the motion is outside every rig.

    That is so with a token skin, with a skin for the hands alone, and with a body of rigid parts.
    The joints are then the file's empty nodes and its animated ones, as they were saved.
    """
    tree, skins = Tree(document), rigs.find_rigs(document)
    moved = {
        target["node"]
        for animation in document.all("animations")
        for target in map(target_of, animation["channels"])
        if "node" in target and target["path"] in ("rotation", "translation", "scale")
    }
    linked, empty = _linked(tree, moved), rigs.empty_nodes(document, tree)
    animated = [rig for rig in skins if not moved.isdisjoint(rig.nodes)]
    largest = max(animated, key=lambda rig: len(rig.nodes), default=None)
    joints = {node for rig in skins for node in rig.nodes} if skins else set(empty)
    outside = linked - joints
    if len(outside) > max(len(moved & joints), 1) and not _is_whole_body(document, largest):
        kept = linked.union(empty, joints)
        return rigs.of_nodes(tree, [node for node in tree.order if node in kept])
    return largest or rigs.main_rig(document)


def _linked(tree: Tree, moved: set[int]) -> set[int]:
    """Returns the moved nodes that are above or below another, which a loose prop is not."""
    linked, nearest = set[int](), {-1: -1}  # By node, `nearest` has the moved node at or above it.
    for node in tree.order:
        above = nearest[tree.parents[node]]
        nearest[node] = node if node in moved else above
        if node in moved and above >= 0:
            linked |= {node, above}
    return linked


def _is_whole_body(document: Document, rig: rigs.Rig | None) -> bool:
    """Returns whether the rig has four limbs, so that whatever else moves is not its body."""
    if rig is None:
        return False
    build = Build(rig.skeleton(document, set()))
    return len(build.arms) + len(build.legs) >= 4
