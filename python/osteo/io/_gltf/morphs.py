"""Morph targets as blend shapes, in model space.

In-betweens and correctives are ordinary targets, whose rules are in `mesh.extras.osteo_shapes`.
Version 2 of those adds `pose_correctives`. A mesh that has none is written as version 1.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from osteo._base.arrays import Doubles
from osteo._errors import InputError
from osteo._model.mesh import Mesh, vertex_normals
from osteo._shapes.blend_shapes import BlendShapes
from osteo._shapes.deltas import dense
from osteo._shapes.rules import Rules
from osteo.io._gltf import accessors, prune, rigs
from osteo.io._gltf.document import Document, Json
from osteo.io._gltf.read_skins import Part
from osteo.io._gltf.targets import set_element, target_of

_KEY, _VERSION = "osteo_shapes", 2


def names_of(mesh: Json) -> list[str]:
    """Returns the names of a mesh's morph targets, with a suffix on any that repeats."""
    first = mesh["primitives"][0]
    given, names = (
        _extras(mesh).get("targetNames") or _extras(first).get("targetNames") or [],
        dict[str, None](),
    )
    for index in range(max(len(primitive.get("targets", [])) for primitive in mesh["primitives"])):
        name = str(given[index]) if index < len(given) else f"target_{index}"
        while name in names:
            name += f"_{index}"
        names[name] = None
    return list(names)


def rules_of(document: Document, mesh: Json) -> Rules:
    """Returns the rules of a mesh's driven shapes.

    Rules about a target or a joint that another program has removed or renamed are left out.
    """
    stored, names = _extras(mesh).get(_KEY, {}), names_of(mesh)
    if stored.get("version", 1) not in (1, _VERSION):
        raise InputError("the rules of its shapes are from a newer Osteo; update it")
    inbetweens = {
        n: rule for n, rule in stored.get("inbetweens", {}).items() if {n, rule[0]} <= set(names)
    }
    correctives = {
        n: rule for n, rule in stored.get("correctives", {}).items() if {n, *rule} <= set(names)
    }
    posed = stored.get("pose_correctives", {})
    joints = _joint_names(document) if posed else set()
    posed = {n: rule for n, rule in posed.items() if n in names and rule[0] in joints}
    return Rules(names.index, inbetweens, correctives, posed)


def drop_pose_correctives(mesh: Json) -> list[str]:
    """Makes ordinary targets of a mesh's pose correctives, and returns their names."""
    stored = _extras(mesh).get(_KEY, {})
    if names := list(stored.pop("pose_correctives", {})):
        stored["version"] = 1
    return names


def read(document: Document, part: Part, mesh: Mesh) -> BlendShapes:
    primitive, holder = part.primitives(document)[0], document.item("meshes", part.locations[0][0])
    normals, stretch = _normals(document, part)
    tables: dict[str, dict[str, Any]] = {"POSITION": {}, "NORMAL": {}}
    targets: list[Json] = [*primitive.get("targets", []), *[{}] * len(names_of(holder))]
    for name, target in zip(names_of(holder), targets, strict=False):
        tables["POSITION"][name] = [], []
        for kind in tables.keys() & target.keys() - ({"NORMAL"} if normals is None else set()):
            deltas = accessors.read(document, target[kind], 3)
            if len(deltas) != len(mesh.vertices):
                raise InputError(
                    f"the target {name!r} of {part.name!r} has {len(deltas)} vertices, not "
                    f"{len(mesh.vertices)}"
                )
            rows = np.flatnonzero(deltas.any(axis=1))
            linear = part.matrix[:3, :3]
            tables[kind][name] = (
                rows,
                deltas[rows] @ linear.T
                if kind == "POSITION"
                else np.nan_to_num(deltas[rows]) @ np.linalg.pinv(linear) / stretch[rows],
            )
    rules = rules_of(document, holder)
    return BlendShapes(
        mesh.vertices,
        tables["POSITION"],
        normals=normals,
        normal_deltas=tables["NORMAL"],
        inbetweens=rules.inbetweens,
        correctives=rules.correctives,
        pose_correctives=rules.pose_correctives,
    )


def write(document: Document, parts: Sequence[tuple[Part, Mesh, BlendShapes, BlendShapes]]) -> None:
    """Rewrites the morph targets of the meshes whose blend shapes have changed.

    Each entry of `parts` has a part, its mesh, its shapes as read, and its shapes as they are now.
    """
    dead: set[int] = set()
    for index in sorted(
        {mesh for part, _, old, new in parts if old is not new for mesh, _ in part.locations}
    ):
        holder = document.item("meshes", index)
        entries = [entry for entry in parts if any(mesh == index for mesh, _ in entry[0].locations)]
        before, names = (
            names_of(holder),
            list(dict.fromkeys(n for *_, new in entries for n in new.names)),
        )
        for part, mesh, old, new in entries:
            primitives = [
                holder["primitives"][primitive_index]
                for m, primitive_index in part.locations
                if m == index
            ]
            kept = dict(zip(before, primitives[0].get("targets", []), strict=False))
            targets = [
                kept[n]
                if n in kept and _is_same(old, new, n)
                else _target(document, part, mesh, new, n)
                for n in names
            ]
            for primitive in primitives:
                dead.update(
                    accessor
                    for target in primitive.pop("targets", [])
                    for accessor in target.values()
                )
                primitive.update(
                    {"targets": [dict(target) for target in targets]} if targets else {}
                )
        write_extras(holder, names, [new._rules for *_, new in entries])
        if names != before:
            dead |= _reorder_morph_weights(
                document,
                index,
                [before.index(n) if n in before else -1 for n in names],
                len(before),
            )
    prune.remove_accessors(document, dead)


def _extras(holder: Json) -> Json:
    extras = holder.get("extras")
    return extras if isinstance(extras, dict) else {}


def _joint_names(document: Document) -> set[str]:
    nodes = {node for skin in document.all("skins") for node in skin["joints"]}
    return {rigs.joint_name(document, node) for node in nodes}


def _normals(document: Document, part: Part) -> tuple[Doubles | None, Doubles]:
    """Returns a part's unit normals in model space, or None if it has no normals.

    The second result is how much the transform to model space stretched each normal.
    """
    if (index := part.primitives(document)[0]["attributes"].get("NORMAL")) is None:
        return None, np.ones(0)
    normals = np.nan_to_num(accessors.read(document, index, 3)) @ np.linalg.pinv(
        part.matrix[:3, :3]
    )
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    lengths[lengths == 0] = 1
    return normals / lengths, lengths


def _is_same(old: BlendShapes, new: BlendShapes, name: str) -> bool:
    pairs = (
        (old._shapes.get(name), new._shapes.get(name)),
        (old._normal_deltas.get(name), new._normal_deltas.get(name)),
    )
    return all(a is b or (a and b and all(map(np.array_equal, a, b))) for a, b in pairs)


def _target(document: Document, part: Part, mesh: Mesh, shapes: BlendShapes, name: str) -> Json:
    linear = part.matrix[:3, :3]
    deltas = (
        shapes.deltas(name) if name in shapes.names else np.zeros(mesh.vertices.shape, np.float32)
    )
    arrays = {"POSITION": deltas @ np.linalg.pinv(linear).T}
    normals, stretch = _normals(document, part)
    if normals is not None:
        if name in shapes._normal_deltas:
            change: Any = dense(shapes._normal_deltas[name], len(deltas))
        else:
            change = vertex_normals(mesh, mesh.vertices + deltas) - vertex_normals(
                mesh, mesh.vertices
            )
        arrays["NORMAL"] = (change * stretch) @ linear
    return {
        kind: accessors.add(
            document,
            values.astype("<f4"),
            target=accessors.VERTEX_DATA,
            bounds=kind == "POSITION",
            sparse=True,
        )
        for kind, values in arrays.items()
    }


def write_extras(mesh: Json, names: list[str], parts: Sequence[Rules]) -> None:
    """Stores the names of a mesh's targets, and the rules of the shapes of its parts."""
    extras = {
        key: value for key, value in _extras(mesh).items() if key not in (_KEY, "targetNames")
    }
    rules = {
        kind: {n: rule for part in parts for n, rule in getattr(part, kind).items()}
        for kind in ("inbetweens", "correctives", "pose_correctives")
    }
    version = _VERSION if rules["pose_correctives"] else 1
    if version == 1:
        del rules["pose_correctives"]
    extras |= {"targetNames": names} if names else {}
    mesh["extras"] = extras | ({_KEY: {"version": version, **rules}} if any(rules.values()) else {})
    for primitive in mesh["primitives"]:
        _extras(primitive).pop("targetNames", None)


def _reorder_morph_weights(
    document: Document, mesh: int, sources: list[int], count: int
) -> set[int]:
    """Reorders a mesh's default and animated morph weights, and returns the replaced accessors.

    `sources` has each target's old index, or -1 for a new target. `count` is the old target count.
    """
    if sources[:count] != list(range(count)) and any(
        "VRM" in name for name in document.extensions()
    ):
        raise InputError("its VRM expressions name shapes by place, so shapes can only be added")
    nodes = {
        index: node for index, node in enumerate(document.all("nodes")) if node.get("mesh") == mesh
    }
    for holder in (document.item("meshes", mesh), *nodes.values()):
        if (old := holder.pop("weights", None)) and sources:
            holder["weights"] = [old[source] if source >= 0 else 0 for source in sources]
    dead = set()
    for animation in document.all("animations"):
        for channel in list(animation["channels"]):
            target = target_of(channel)
            is_own = target.get("node") in nodes or target.get("mesh") == mesh
            if target["path"] != "weights" or not is_own:
                continue
            if "element" in target and target["element"] in sources:
                set_element(channel, sources.index(target["element"]))
                continue
            if "element" in target or not sources:
                animation["channels"] = [c for c in animation["channels"] if c is not channel]
                continue
            sampler = animation["samplers"][channel["sampler"]]
            rows = np.pad(
                accessors.read(document, sampler["output"], 1).reshape(-1, count), ((0, 0), (0, 1))
            )
            output = accessors.add(document, rows[:, sources].reshape(-1, 1).astype("<f4"))
            if sum(other["sampler"] == channel["sampler"] for other in animation["channels"]) > 1:
                channel["sampler"], sampler = len(animation["samplers"]), dict(sampler)
                animation["samplers"].append(sampler)
            dead.add(sampler["output"])
            sampler["output"] = output
    document.keep_only("animations", lambda animation: bool(animation["channels"]))
    return dead
