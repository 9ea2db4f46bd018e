"""Shows an FBX file as a glTF document, in metres and with Y up.

The document's vertices are the file's control points, in order. It has no normals, texture
coordinates or materials until `expand` adds them.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from osteo import rotations
from osteo._base.arrays import Doubles
from osteo._base.report import Finding
from osteo._base.words import listed
from osteo._errors import InputError
from osteo._model.clip import continuous
from osteo._model.weights import Weights
from osteo._shapes.rules import Rules
from osteo.io._fbx import records
from osteo.io._fbx.binds import Bind
from osteo.io._fbx.geometry import Geometry
from osteo.io._fbx.nodes import NOTICEABLE_SHEAR, PROPERTIES, Channels, decompose, shear
from osteo.io._fbx.source import TAKE_KEY, Source
from osteo.io._fbx.takes import Take, is_moved
from osteo.io._gltf import accessors, build, morphs, write_skins
from osteo.io._gltf.document import Document, Json


def read(path: Path, *, allow_outside: bool, takes: bool, bind: bool) -> Document:
    """Reads a file.

    Args:
        path: The file.
        allow_outside: Whether its textures may be read from any folder.
        takes: Whether to sample its takes now. Otherwise `expand` does.
        bind: Whether a file with one skeleton and no skin has its meshes bound to that skeleton.
    """
    with records.expecting_fbx():
        source, document = Source(path), build.empty_document(path)
        document.fbx, document.allow_outside = source, allow_outside
        document.allowance = records.allowance(source.size)
        _add_nodes(document, source)
        _add_meshes(document, source, _binds(document, source, bind))
        document.findings += _unread_skins(source)
        if takes:
            add_takes(document, source)
            source.has_takes = True
    return document


def add_takes(document: Document, source: Source) -> None:
    """Adds an animation for each take that moves a model or a shape, unless its name is in use."""
    replaced = {animation.get("name") for animation in document.all("animations")}
    for stack in source.scene.all("AnimationStack"):
        if stack.name in replaced:
            continue
        take, what = Take(source.scene, stack), f"the take {stack.name!r}"
        moved = [
            index
            for index, node in enumerate(source.nodes.all)
            if any(take.animates(node.element, name) for name in PROPERTIES)
        ]
        width = 10 * len(moved) + 1
        times = take.times(lambda frames: document.spend(frames * width, what))  # noqa: B023
        if len(times) and (
            channels := [
                *_node_channels(document, source, take, moved, times),
                *_shape_channels(document, source, take, times),
            ]
        ):
            early = min(times[0], 0)  # glTF has no times before 0.
            delayed = (channel._replace(times=channel.times - early) for channel in channels)
            index = build.add_animation(document, stack.name, delayed)
            document.item("animations", index)[TAKE_KEY] = stack.id
            document.allowance += sum(one.times.size + one.values.size for one in channels)


def _unread_skins(source: Source) -> list[Finding]:
    nodes = (node for node, geometry in source.meshes.items() if len(geometry.skins) > 1)
    if not (names := [source.nodes.all[node].element.name for node in nodes]):
        return []
    message = f"only the first skin of {listed(names)} is read and changed; there are several"
    return [Finding(kind="several_skins", message=message, severity="warning")]


def _add_nodes(document: Document, source: Source) -> None:
    nodes, matrices = source.nodes.all, source.space.to_gltf(source.nodes.saved, turned=False)
    tops = [index for index, node in enumerate(nodes) if node.parent < 0]
    matrices[tops] = source.space.turn @ matrices[tops]
    if len(bad := np.flatnonzero(~(np.abs(matrices) < 1e30).all(axis=(1, 2)))):
        raise InputError(f"the transform of {nodes[bad[0]].element.name!r} is not finite")
    columns = _split(matrices, np.reshape([node.saved.scale for node in nodes], (-1, 3)))
    for index, (node, matrix) in enumerate(zip(nodes, matrices, strict=True)):
        entry = {path: column[index].tolist() for path, column in columns.items()}
        if shear(matrix[:3, :3]) > 1e-6:
            entry = {"matrix": matrix.T.ravel().tolist()}
        document.add("nodes", {"name": node.element.name, **entry})
        if node.parent < 0:
            document.item("scenes", 0)["nodes"].append(index)
        else:
            document.item("nodes", node.parent).setdefault("children", []).append(index)


def _split(matrices: Doubles, usual_scale: Doubles) -> dict[str, Doubles]:
    turn, scale = decompose(matrices[..., :3, :3], usual_scale)
    rotation = np.roll(rotations.from_matrix(turn), -1, axis=-1)
    return {"translation": matrices[..., :3, 3], "rotation": rotation, "scale": scale}


def _binds(document: Document, source: Source, bind: bool) -> dict[int, Bind]:
    """Returns the bind of each skinned mesh, and adds a skin for each skeleton that has none."""
    skeletons = source.skeletons
    binds, unused = dict(skeletons.binds), skeletons.unused()
    if bind and not binds and len(unused) == 1:
        loose = [
            node
            for node in source.meshes
            if not skeletons.hangs_from_a_joint(node)
            and not is_moved(source.scene, source.nodes.all[node].element)
        ]
        binds = {node: skeletons.bind_as_saved(unused[0], skeletons.world[node]) for node in loose}
        unused = [] if binds else unused
    for joints in unused:
        _add_skin(document, source, skeletons.bind_as_saved(joints, np.eye(4)))
    return binds


def _add_skin(document: Document, source: Source, bind: Bind) -> int:
    document.spend(16 * len(bind.joints), "a skin")
    skin = build.add_skin(document, bind.joints, source.space.to_gltf(bind.to_joints, turned=False))
    if (placement := source.skeletons.placement(bind)) is not None:
        document.bind_placements[skin] = source.space.to_gltf(placement, turned=True)
    return skin


def _add_meshes(document: Document, source: Source, binds: dict[int, Bind]) -> None:
    shared: dict[object, int] = {}
    for index, geometry in source.meshes.items():
        node, matrix = document.item("nodes", index), source.to_vertices(index)
        materials = source.scene.sources(source.nodes.all[index].element, "Material")
        is_new_skin = index in binds and not geometry.clusters
        key = index if is_new_skin else (geometry, matrix.tobytes(), *materials)
        if key not in shared:
            mesh = _mesh(document, geometry, matrix) | {"name": node["name"]}
            if index in binds and geometry.clusters:
                mesh["primitives"][0]["attributes"] |= _weights(document, source, index)
            shared[key] = document.add("meshes", mesh)
        node["mesh"] = shared[key]
        if index in binds:
            node["skin"] = _add_skin(document, source, binds[index])


def _mesh(document: Document, geometry: Geometry, matrix: Doubles) -> Json:
    shapes, triangles = geometry.shapes, geometry.corners[geometry.triangles[0]]
    # A shape's offsets are stored sparsely, so it counts as a sixteenth of the points.
    numbers = geometry.points.size * (1 + len(shapes) // 16) + triangles.size
    document.spend(numbers, "a mesh")
    points = geometry.points @ matrix[:3, :3].T + matrix[:3, 3]
    is_mirrored = np.linalg.det(matrix) < 0
    primitive = build.add_primitive(
        document, {"POSITION": points}, triangles[:, ::-1] if is_mirrored else triangles, None
    )
    mesh: Json = {"primitives": [primitive]}
    for shape in shapes.values():
        deltas = (geometry.deltas(shape) @ matrix[:3, :3].T).astype("<f4")
        target = accessors.add(
            document, deltas, target=accessors.VERTEX_DATA, bounds=True, sparse=True
        )
        primitive.setdefault("targets", []).append({"POSITION": target})
    if shapes:
        percents = [shape.channel.number("DeformPercent", 0) for shape in shapes.values()]
        mesh["weights"] = _amounts(geometry, np.nan_to_num(percents)).tolist()
        morphs.write_extras(mesh, list(shapes), [_rules(geometry)])
    return mesh


def _rules(geometry: Geometry) -> Rules:
    shapes = geometry.shapes
    main = {shape.channel: name for name, shape in shapes.items()}
    inbetweens = {
        name: (main[shape.channel], shape.percent / shapes[main[shape.channel]].percent)
        for name, shape in shapes.items()
        if name != main[shape.channel]
    }
    return Rules(list(shapes).index, inbetweens, None, None)


def _amounts(geometry: Geometry, percents: Doubles) -> Doubles:
    """Turns the (..., shapes) percents of the shapes' channels into morph weights."""
    rules = _rules(geometry)
    factors = [(name not in rules.driven) / s.percent for name, s in geometry.shapes.items()]
    return rules.apply(percents * factors)


def _weights(document: Document, source: Source, node: int) -> dict[str, int]:
    """Adds the accessors of a mesh's weights, and returns its JOINTS_n and WEIGHTS_n."""
    geometry, joints = source.meshes[node], source.skeletons.binds[node].joints
    slot_of = {source.nodes.all[joint].element: slot for slot, joint in enumerate(joints)}
    entries = [geometry.weights(cluster) for cluster in geometry.clusters]
    points, values = (np.concatenate(column) for column in zip(*entries, strict=True))
    slots = np.repeat([slot_of[c.joint] for c in geometry.clusters], [len(v) for v, _ in entries])
    order = np.argsort(points, kind="stable")
    rows = points[order]
    columns = np.arange(len(rows)) - np.searchsorted(rows, rows)
    shape = len(geometry.points), int(columns.max(initial=0)) + 1
    document.spend(2 * shape[0] * shape[1], "a skin")
    table, amounts = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    table[rows, columns], amounts[rows, columns] = slots[order], values[order]
    encoded = write_skins.encode(Weights(table, amounts), np.dtype("<u2"), 32)
    return {
        name: accessors.add(document, array, target=accessors.VERTEX_DATA)
        for name, array in encoded.items()
    }


def _node_channels(
    document: Document, source: Source, take: Take, moved: list[int], times: Doubles
) -> Iterator[build.Channel]:
    animated, sheared = {}, []
    for index in moved:
        node = source.nodes.all[index]
        pairs = zip(PROPERTIES, node.saved, strict=True)
        animated[index] = Channels(
            *(take.sample(node.element, name, saved, times, node.order) for name, saved in pairs)
        )
    for index, local in source.nodes.matrices(animated).items():
        node, holder = source.nodes.all[index], document.item("nodes", index)
        matrices = source.space.to_gltf(local, turned=node.parent < 0)
        if not (np.abs(matrices) < 1e30).all():
            raise InputError(f"the animation of {node.element.name!r} is not finite")
        if shear(matrices[:, :3, :3]) > NOTICEABLE_SHEAR:
            sheared.append(node.element.name)
        if "matrix" in holder:  # glTF cannot animate a node that has a matrix.
            saved = _split(np.reshape(holder.pop("matrix"), (4, 4)).T, node.saved.scale)
            holder.update({path: value.tolist() for path, value in saved.items()})
        for path, values in _split(matrices, node.saved.scale).items():
            smooth = continuous(values) if path == "rotation" else values
            is_still = np.ptp(smooth, axis=0).max() <= 1e-9 * np.abs(smooth).max()
            keys = sorted({0, len(times) - 1}) if is_still else slice(None)
            yield build.Channel(index, path, times[keys], smooth[keys])
    if sheared:
        message = (
            f"in {take.stack.name!r}, a parent's uneven scale is cancelled on {listed(sheared)}, "
            "which a clip can only approximate"
        )
        finding = Finding(kind="lost_shear", message=message, severity="warning")
        document.findings = [*document.findings, finding]


def _shape_channels(
    document: Document, source: Source, take: Take, times: Doubles
) -> Iterator[build.Channel]:
    for index, geometry in source.meshes.items():
        channels = [shape.channel for shape in geometry.shapes.values()]
        if any(take.animates(channel, "DeformPercent") for channel in channels):
            document.spend(len(times) * len(channels), f"the take {take.stack.name!r}")
            percents = [
                take.sample(one, "DeformPercent", np.array([one.number("DeformPercent", 0)]), times)
                for one in channels
            ]
            weights = _amounts(geometry, np.hstack(percents))
            yield build.Channel(index, "weights", times, weights.reshape(-1, 1))
