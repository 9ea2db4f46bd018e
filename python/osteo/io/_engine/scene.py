"""Replaces a document's nodes, skins, animations and scenes with those that an engine gets."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from osteo._base.progress import Progress
from osteo._base.words import fits
from osteo._model.skeleton import Skeleton
from osteo.io._engine.bake import Baker
from osteo.io._engine.source import PATHS, UNMOVED, Source
from osteo.io._gltf import animations, build
from osteo.io._gltf.document import Document, Json
from osteo.io._gltf.targets import target_of

# These extensions of a file or of a node hold no index of a node.
_KEPT_EXTENSIONS = ("KHR_lights_punctual", "KHR_materials_", "KHR_xmp", "EXT_mesh_gpu_instancing")
_NOT_COPIED = ("matrix", "children", "skin", *PATHS)


def drop_node_extensions(document: Document) -> list[str]:
    """Removes the extensions that may refer to nodes, such as VRM's, and returns their names."""
    dropped = set()
    for holder in (document.json, *document.all("nodes")):
        extensions = holder.pop("extensions", {})
        if kept := {k: v for k, v in extensions.items() if k.startswith(_KEPT_EXTENSIONS)}:
            holder["extensions"] = kept
        dropped |= extensions.keys() - kept.keys()
    for name in dropped:
        document.drop_extension(name)
    return sorted(dropped)


def props_of(source: Source, patterns: Sequence[str]) -> list[int]:
    """Returns the nodes with a rigid mesh, a camera or a light, and the empty ones that match."""

    def is_prop(index: int, node: Json) -> bool:
        if "mesh" in node:
            return "skin" not in node
        matches = any(fits(str(node.get("name")), pattern) for pattern in patterns)
        return bool(node.keys() & {"camera", "extensions"}) or (
            matches and index not in source.joint_of
        )

    return [i for i, node in enumerate(source.document.all("nodes")) if is_prop(i, node)]


def unique(names: Sequence[str], first: Sequence[int] = ()) -> list[str]:
    """Returns the names with a number after each repeat, whatever its case. `first` keep theirs."""
    result, used = list(names), set[str]()
    own = {name.casefold() for name in names}
    for index in dict.fromkeys([*first, *range(len(names))]):
        number = 1
        while result[index].casefold() in (used if number == 1 else own):
            number += 1
            result[index] = f"{names[index]}_{number}"
        used.add(result[index].casefold())
        own.add(result[index].casefold())
    return result


def replace(
    source: Source, skeleton: Skeleton, carriers: Mapping[int, int], baker: Baker, span: Progress
) -> dict[str, float]:
    """Rewrites the source's document, and returns the error of each animation by its name.

    The nodes are the joints, the props, and then the skinned meshes. `carriers` has the joint of
    each prop's old node, or -1.
    """
    document = source.document
    old = document.all("nodes")
    skinned = [index for index, node in enumerate(old) if "mesh" in node and "skin" in node]
    new_nodes = {node: len(skeleton) + i for i, node in enumerate([*carriers, *skinned])}
    errors: dict[str, float] = {}
    unbaked = document.json.pop("animations", [])
    for index, animation in enumerate(unbaked):
        name = animations.name_of(animation, index)
        tracks = dict(animations.read_tracks(document, animation))
        channels, error = baker.bake(tracks, span.share(index, len(unbaked)))
        errors[name] = max(error, errors.get(name, 0))
        added = document.item("animations", build.add_animation(document, name, channels))
        for channel in _other_channels(animation, new_nodes):
            added["channels"].append(channel | {"sampler": len(added["samplers"])})
            added["samplers"].append(dict(animation["samplers"][channel["sampler"]]))
    document.keep_only("animations", lambda animation: bool(animation["channels"]))

    nodes: list[Json] = [{"name": name} for name in skeleton.names]
    nodes += [{k: v for k, v in old[i].items() if k not in _NOT_COPIED} for i in new_nodes]
    names = unique([str(node.get("name") or f"node_{i}") for i, node in enumerate(nodes)])
    for node, name in zip(nodes, names, strict=True):
        node["name"] = name
    parents = [*skeleton.parents.tolist(), *carriers.values()]
    for index, parent in enumerate(parents):
        for path, values in baker.rest.items():
            if not np.allclose(values[index], UNMOVED[path], rtol=0, atol=1e-9):
                nodes[index][path] = values[index].tolist()
        if parent >= 0:
            nodes[parent].setdefault("children", []).append(index)
    for node in nodes[len(parents) :]:
        node["skin"] = 0
    tops = [i for i in range(len(nodes)) if i >= len(parents) or parents[i] < 0]
    document.json.update(nodes=nodes, skins=[], scene=0, scenes=[{"nodes": tops}])
    document.bind_placements = {}
    inverse_binds = np.linalg.inv(skeleton.joint_matrices()).astype(float)
    build.add_skin(document, list(range(len(skeleton))), inverse_binds)
    document.item("skins", 0)["skeleton"] = 0
    return errors


def _other_channels(animation: Json, new_nodes: Mapping[int, int]) -> Iterator[Json]:
    """Yields the channels that are not baked: those of shapes, materials, lights and cameras."""
    for channel in animation["channels"]:
        target = target_of(channel)
        if target["path"] == "weights" and target.get("node") in new_nodes:
            yield channel | {"target": {"node": new_nodes[target["node"]], "path": "weights"}}
        elif "node" not in target:
            pointer = target.get("extensions", {}).get("KHR_animation_pointer", {}).get("pointer")
            if not str(pointer).startswith("/nodes/"):
                yield channel
