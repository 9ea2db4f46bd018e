"""Skins a document's unskinned meshes to a skeleton from elsewhere."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from osteo._base.arrays import Doubles
from osteo._base.report import Finding
from osteo._base.words import listed
from osteo._errors import InputError
from osteo._model.skeleton import Skeleton
from osteo.io._gltf import accessors, build, prune
from osteo.io._gltf.document import Document, Json
from osteo.io._gltf.nodes import Tree
from osteo.io._gltf.read_skins import weight_attributes
from osteo.io._gltf.rigs import Rig
from osteo.io._gltf.targets import target_of

_KEPT = ("name", "matrix", "translation", "rotation", "scale", "extras")


@dataclass
class DetachedRig:
    """A rig taken out of its document. Nodes still go by their old indices."""

    nodes: dict[int, Json]  # The joints and their ancestors, by old index.
    roots: list[int]
    joints: list[int]
    rest: Doubles
    animations: list[tuple[str, list[build.Channel]]]


def extract(source: Document, rig: Rig) -> DetachedRig:
    wanted = {*rig.nodes, *(above for node in rig.nodes for above in rig.tree.ancestors(node))}
    nodes = {}
    for index in sorted(wanted):
        node = source.item("nodes", index)
        nodes[index] = {key: node[key] for key in _KEPT if key in node}
        if children := [child for child in node.get("children", []) if child in wanted]:
            nodes[index]["children"] = children
    roots = [index for index in nodes if rig.tree.parents[index] < 0]

    animations = []
    for animation in source.all("animations"):
        channels = [
            _channel(source, target_of(channel), animation["samplers"][channel["sampler"]])
            for channel in animation["channels"]
            if target_of(channel).get("node") in wanted and target_of(channel)["path"] in _KEPT
        ]
        if channels:
            animations.append((animation.get("name", "animation"), channels))
    return DetachedRig(nodes, roots, rig.nodes, rig.rest, animations)


def from_skeleton(skeleton: Skeleton) -> DetachedRig:
    nodes, roots = (
        dict(enumerate(build.joint_nodes(skeleton))),
        np.flatnonzero(skeleton.parents < 0),
    )
    return DetachedRig(nodes, roots.tolist(), list(nodes), skeleton.joint_matrices(), [])


def attach(document: Document, rig: DetachedRig) -> dict[int, int]:
    """Skins every mesh to the rig, and returns the new index of each of the rig's nodes."""
    nodes = document.all("nodes")
    mesh_nodes = [index for index, node in enumerate(nodes) if "mesh" in node]
    if not mesh_nodes:
        raise InputError("it has no mesh")
    if any("skin" in nodes[index] for index in mesh_nodes):
        raise InputError("it has a skeleton of its own; bind it without another")
    tree = Tree(document)
    world = tree.world
    _warn_of_animated_nodes(document, tree, mesh_nodes)
    _drop_stray_weights(document)

    new = {old: len(nodes) + offset for offset, old in enumerate(rig.nodes)}
    for node in rig.nodes.values():
        children = {"children": [new[c] for c in node["children"]]} if "children" in node else {}
        document.add("nodes", {**node, **children})
    roots = [new[root] for root in rig.roots]
    if len(roots) > 1:  # A skin's joints must have a common root.
        roots = [document.add("nodes", {"name": "Armature", "children": roots})]
    for scene in document.all("scenes"):
        scene.setdefault("nodes", []).extend(roots)
    for name, channels in rig.animations:
        build.add_animation(document, name, [c._replace(node=new[c.node]) for c in channels])

    # Viewers ignore the transform of a skinned mesh's node, so it goes into the bind matrices.
    joints, inverse_rest = [new[node] for node in rig.joints], np.linalg.inv(rig.rest)
    skins: dict[bytes, int] = {}
    meshes_seen = set()
    for index in mesh_nodes:
        node, key = nodes[index], world[index].tobytes()
        if key not in skins:
            skins[key] = build.add_skin(document, joints, inverse_rest @ world[index])
            document.bind_placements = document.bind_placements | {skins[key]: world[index]}
        node["skin"] = skins[key]
        mesh = document.item("meshes", node["mesh"])
        if node["mesh"] in meshes_seen:  # Each instance is elsewhere, so needs its own weights.
            node["mesh"] = document.add("meshes", copy.deepcopy(mesh))
        meshes_seen.add(node["mesh"])
    return new


def _channel(source: Document, target: Json, sampler: Json) -> build.Channel:
    times: NDArray[Any] = accessors.read(source, sampler["input"], 1)[:, 0]
    values = accessors.read(source, sampler["output"], 4 if target["path"] == "rotation" else 3)
    interpolation = sampler.get("interpolation", "LINEAR")
    return build.Channel(target["node"], target["path"], times, values, interpolation)


def _warn_of_animated_nodes(document: Document, tree: Tree, mesh_nodes: list[int]) -> None:
    targets = [target_of(c) for clip in document.all("animations") for c in clip["channels"]]
    animated = {target.get("node") for target in targets if target["path"] != "weights"}
    if overridden := [n for n in mesh_nodes if not animated.isdisjoint([n, *tree.ancestors(n)])]:
        names = listed([str(document.item("nodes", n).get("name", n)) for n in overridden])
        message = f"the skeleton now moves {names}, so the file's own animation no longer does"
        finding = Finding(kind="overridden_animations", message=message, severity="warning")
        document.findings.append(finding)


def _drop_stray_weights(document: Document) -> None:
    """Removes the weights of meshes with no skin, which index joints that no longer exist."""
    stray: set[int] = set()
    for primitive in document.primitives():
        stray.update(primitive["attributes"].pop(name) for name in weight_attributes(primitive))
    prune.remove_accessors(document, stray)
