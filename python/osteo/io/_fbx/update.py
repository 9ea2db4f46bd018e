"""Writes what has changed in an FBX file's document back into the file's own records."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from osteo._base.arrays import Doubles
from osteo._errors import InputError
from osteo._model.weights import Weights
from osteo.io._fbx import write_models, write_shapes, write_skins, write_takes
from osteo.io._fbx.editor import Editor
from osteo.io._fbx.geometry import Geometry
from osteo.io._fbx.motion import Motion
from osteo.io._fbx.nodes import PROPERTIES, Nodes
from osteo.io._fbx.records import File
from osteo.io._fbx.scene import ROOT, Scene
from osteo.io._fbx.source import TAKE_KEY, Source
from osteo.io._gltf import accessors, morphs
from osteo.io._gltf.document import Document
from osteo.io._gltf.nodes import Tree
from osteo.io._gltf.read_skins import Binding
from osteo.io._gltf.rigs import joint_name

_SAME_SHAPE = 1e-6  # Offsets that differ by less than this share of the mesh are unchanged.


def updated(
    document: Document,
    source: Source,
    weights: Sequence[tuple[Binding, Sequence[Weights | None]]],
    *,
    has_new_shapes: bool,
    fps: float | None,
) -> File:
    """Returns the file with the document's new nodes and animations, and with `weights`.

    A mesh whose weights are None keeps its clusters as they are.
    """
    update = _Update(document, source)
    update.add_models()
    if has_new_shapes:
        update.write_shapes()
    for binding, tables in weights:
        update.write_weights(binding, tables)
    return update.with_takes(fps)


def is_new(source: Source, binding: Binding) -> bool:
    """Returns whether a character's skeleton is not in the file yet."""
    return min(binding.rig.nodes) >= len(source.nodes.all)


class _Update:
    def __init__(self, document: Document, source: Source) -> None:
        self._document, self._source, self._space = document, source, source.space
        self._editor, self._tree = Editor(source.scene), Tree(document)
        self._ids: dict[int, Any] = {i: node.element.id for i, node in enumerate(source.nodes.all)}
        self._joints = {node for skin in document.all("skins") for node in skin["joints"]}
        self._written: set[Geometry] = set()
        self._instances: dict[Geometry, list[int]] = {}  # These are the nodes that show each.
        for node, geometry in source.meshes.items():
            self._instances.setdefault(geometry, []).append(node)
        self._deformers = {
            geometry: [
                d.id for d in source.scene.sources(geometry.element, "Deformer", "BlendShape")
            ]
            for geometry in self._instances
        }

    def add_models(self) -> None:
        for node in (node for node in self._tree.order if node not in self._ids):
            parent = self._tree.parents[node]
            self._ids[node] = write_models.add_model(
                self._editor,
                joint_name(self._document, node),
                write_models.JOINT if node in self._joints else write_models.EMPTY,
                self._ids.get(parent, ROOT),
                self._space.from_gltf(self._tree.local[node], turned=parent < 0),
            )

    def write_weights(self, binding: Binding, tables: Sequence[Weights | None]) -> None:
        nodes, pose = self._document.all("nodes"), dict[Any, Doubles]()
        node_of = {(n.get("skin"), n.get("mesh")): index for index, n in enumerate(nodes)}
        for part, table in zip(binding.parts, tables, strict=True):
            if table is None:
                continue
            node = node_of[part.skin, part.locations[0][0]]
            geometry = self._source.meshes[node]
            joints = self._joints_of(binding, node, part.matrix)
            if not geometry.clusters:
                write_skins.add_skin(self._editor, self._own_geometry(node), joints, table)
                pose |= {self._ids[node]: joints.to_world} | joints.bind_matrices()
            elif geometry not in self._written:
                added = write_skins.replace_weights(self._editor, geometry, joints, table)
                self._add_to_bind_pose(node, added)
                self._written.add(geometry)
        if pose:
            # Autodesk's reader discards a bind pose that lacks an ancestor of one of its models.
            members = (node for node, id_ in self._ids.items() if id_ in pose)
            above = {ancestor for node in members for ancestor in self._tree.ancestors(node)}
            world = self._space.from_gltf(self._tree.world, turned=True)
            write_models.add_bind_pose(self._editor, {self._ids[n]: world[n] for n in above} | pose)

    def _add_to_bind_pose(self, node: int, matrices: Mapping[Any, Doubles]) -> None:
        """Adds the joints of new clusters to each bind pose that has the mesh's model."""
        for pose in self._source.scene.all("Pose") if matrices else ():
            if pose.subtype == "BindPose":
                write_models.extend_bind_pose(self._editor, pose, self._ids[node], matrices)

    def write_shapes(self) -> None:
        for geometry, (node, *others) in self._instances.items():
            mesh, *copies = (
                self._document.item("meshes", self._document.item("nodes", one)["mesh"])
                for one in (node, *others)
            )
            if any(morphs.names_of(copy) != morphs.names_of(mesh) for copy in copies):
                raise InputError(
                    f"{mesh['name']!r} shares its geometry with another model, so both need the "
                    "same shapes"
                )
            to_points = np.linalg.pinv(self._source.to_vertices(node)[:3, :3])
            names, shapes = morphs.names_of(mesh), dict[str, tuple[Doubles, float] | None]()
            saved = mesh.get("weights") or [0] * len(names)
            targets = mesh["primitives"][0].get("targets", [])
            for name, target, weight in zip(names, targets, saved, strict=True):
                deltas = accessors.read(self._document, target["POSITION"], 3) @ to_points.T
                old = geometry.deltas(geometry.shapes[name]) if name in geometry.shapes else np.inf
                is_same = np.abs(deltas - old).max() <= _SAME_SHAPE * np.abs(geometry.points).max()
                shapes[name] = None if is_same else (deltas, weight)
            self._deformers[geometry] = write_shapes.replace_shapes(self._editor, geometry, shapes)

    def with_takes(self, fps: float | None) -> File:
        """Finishes the edits so far, and adds the new takes, each in place of any of its name."""
        animations = enumerate(self._document.all("animations"))
        new = (Motion(self._document, self._tree, i) for i, a in animations if TAKE_KEY not in a)
        file, motions = self._editor.finish(), list(filter(None, new))
        if not motions:
            return file
        scene = Scene(file)
        editor, nodes = Editor(scene), Nodes(scene)
        for motion in motions:
            times = motion.frames(fps or motion.own_rate(scene.frame_rate))
            keys = write_takes.model_keys(nodes, self._matrices(motion, nodes, times))
            for node in sorted(motion.morphed & self._source.meshes.keys()):
                model = scene.elements[self._ids[node]]
                geometry = Geometry(scene, scene.sources(model, "Geometry", "Mesh")[0], model.name)
                keys |= write_takes.shape_keys(geometry, motion.weights(node, times))
            write_takes.add_take(editor, motion.name, times, keys, {*keys, *self._stale(motion)})
        return editor.finish()

    def _stale(self, motion: Motion) -> Iterator[write_takes.Channel]:
        """Yields what a clip stands for: its skeleton with all ancestors, and the shapes.

        The animation of a skeleton that is new to the file replaces nothing.
        """
        keyed = self._keyed(motion)
        if keyed and min(keyed) >= len(self._source.nodes.all):
            return
        for node in keyed.union(*map(self._tree.ancestors, keyed)):
            yield from ((self._ids[node], name) for name in PROPERTIES)
        for geometry in self._source.meshes.values():
            yield from ((shape.channel.id, "DeformPercent") for shape in geometry.shapes.values())

    def _keyed(self, motion: Motion) -> set[int]:
        """Returns the nodes that move, and all other joints of their skeletons."""
        skins: Iterable[list[int]] = (skin["joints"] for skin in self._document.all("skins"))
        return motion.moved.union(*(own for own in skins if not motion.moved.isdisjoint(own)))

    def _matrices(self, motion: Motion, nodes: Nodes, times: Doubles) -> Mapping[int, Doubles]:
        """Returns, by model, the local matrices of the keyed nodes."""
        return {
            nodes.index_of[self._ids[node]]: self._space.from_gltf(
                motion.local([node], times), turned=self._tree.parents[node] < 0
            )
            for node in sorted(self._keyed(motion))
        }

    def _joints_of(self, binding: Binding, node: int, to_model: Doubles) -> write_skins.Joints:
        """Returns the character's joints, bound to a mesh's model as the document has them."""
        to_joints = np.linalg.inv(binding.rig.rest) @ to_model
        old, members = self._source.skeletons.binds.get(node), set(binding.rig.nodes)
        holder = self._tree.parents[next(n for n in self._tree.order if n in members)]
        return write_skins.Joints(
            [self._ids[joint] for joint in binding.rig.nodes],
            binding.character.skeleton.names,
            self._space.from_gltf(to_joints, turned=False),
            old.to_world if old else self._space.from_gltf(to_model, turned=True),
            self._space.from_gltf(self._tree.world[holder], turned=True) if holder >= 0 else None,
        )

    def _own_geometry(self, node: int) -> Any:
        """Returns the id of a geometry that this model alone shows, and that has no skin.

        Instances stand in different places, so each needs weights of its own.
        """
        editor, geometry = self._editor, self._source.meshes[node]
        self._instances[geometry].remove(node)
        if not self._instances[geometry]:
            if geometry.skin:
                editor.remove(geometry.skin)
            return geometry.element.id
        copy = editor.copy(geometry.element)
        editor.disconnect(geometry.element, self._source.nodes.all[node].element)
        editor.connect(copy, self._ids[node])
        for deformer in self._deformers[geometry]:
            editor.connect(deformer, copy)
        return copy
