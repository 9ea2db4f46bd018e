"""Makes a new binary FBX 7.4 file of a document, in centimetres."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from osteo._base.arrays import Doubles
from osteo._base.report import Finding
from osteo._base.words import listed
from osteo._model.weights import Weights
from osteo.io._fbx import binary, write_models, write_shapes, write_skins, write_takes
from osteo.io._fbx.editor import Editor, properties
from osteo.io._fbx.flatten import Hierarchy
from osteo.io._fbx.geometry import Geometry
from osteo.io._fbx.motion import Motion
from osteo.io._fbx.nodes import NOTICEABLE_SHEAR, Nodes, shear
from osteo.io._fbx.records import File, Record, leaf, leaves
from osteo.io._fbx.scene import CUSTOM_RATE, FRAME_RATES, ROOT, TICKS, USUAL_RATE, Scene
from osteo.io._fbx.space import AXES, Space
from osteo.io._fbx.surfaces import Surface
from osteo.io._fbx.write_geometry import add_geometry
from osteo.io._fbx.write_materials import Materials
from osteo.io._gltf import read_skins
from osteo.io._gltf.document import Document, Json
from osteo.io._gltf.nodes import Tree
from osteo.io._gltf.rigs import joint_name

_VERSION = 7400
# By up axis, the index and the sign of the file's axis that is each of glTF's X, Y and Z.
_AXES = {"y": ((0, 1), (1, 1), (2, 1)), "z": ((0, 1), (2, 1), (1, -1))}


def created(document: Document, path: Path, fps: float | None, findings: list[Finding]) -> File:
    """Returns the file, and adds what it cannot hold to `findings`."""
    read_skins.separate_instances(document)
    tree = Tree(document)
    every = (Motion(document, tree, index) for index in range(len(document.all("animations"))))
    motions = list(filter(None, every))
    usual = max(motions, key=Motion.key_count).own_rate(USUAL_RATE) if motions else USUAL_RATE
    rate = fps or max((motion.own_rate(usual) for motion in motions), default=usual)
    span = motions[0].frames(rate)[[0, -1]] if motions else np.array([0, 1.0])
    builder = _Builder(
        document, tree, motions, Scene(_empty_file(document.up_axis, rate, span)), path
    )
    builder.add_models()
    for binding in read_skins.read(document):
        builder.add_skinned_meshes(binding)
    file = builder.with_takes(rate)
    findings += builder.findings + write_shapes.baked_rules(document)
    return file


class _Builder:
    def __init__(
        self, document: Document, tree: Tree, motions: list[Motion], scene: Scene, path: Path
    ) -> None:
        self._document, self._motions = document, motions
        self._editor, self._space = Editor(scene), Space.of(scene)
        moved = set[int]().union(*(motion.moved for motion in motions))
        self._hierarchy = Hierarchy(document, tree, moved, self._space)
        self._materials = Materials(self._editor, document, path.stem)
        self._ids: dict[int, Any] = {-1: ROOT}
        self._geometries: dict[int, Any] = {}  # By node, the id of its mesh.
        self._to_units = np.diag([*[1 / self._space.metres] * 3, 1])
        self.findings: list[Finding] = []

    def add_models(self) -> None:
        for node, frame in self._hierarchy.frames.items():
            holder, name = self._document.item("nodes", node), joint_name(self._document, node)
            is_joint, surface = node in self._hierarchy.joints, None
            if "mesh" in holder and "skin" not in holder:
                surface = self._surface(holder, self._to_units @ np.linalg.inv(frame.to_old), {})
            subtype = (
                write_models.JOINT
                if is_joint
                else write_models.MESH
                if surface
                else write_models.EMPTY
            )
            local = self._hierarchy.local_rest(node)
            model = write_models.add_model(
                self._editor, name, subtype, self._ids[frame.parent], local
            )
            self._ids[node] = model
            if surface and is_joint:  # A model is either a joint or a mesh.
                model = write_models.add_model(
                    self._editor, f"{name}_mesh", write_models.MESH, model, np.eye(4)
                )
            if surface:
                self._add_mesh(node, model, surface)

    def add_skinned_meshes(self, binding: read_skins.Binding) -> None:
        """Adds a character's meshes at the top of the scene, with no transform of their own."""
        frames, nodes = self._hierarchy.frames, binding.rig.nodes
        rest = self._space.from_gltf(np.array([frames[node].rest for node in nodes]), turned=True)
        ids, names = [self._ids[node] for node in nodes], binding.character.skeleton.names
        joints = write_skins.Joints(ids, names, np.linalg.inv(rest).astype(float), np.eye(4))
        tables = {
            location: table
            for part, table in zip(binding.parts, binding.character.weights, strict=True)
            for location in part.locations
        }
        pose = joints.bind_matrices()
        for node, holder in enumerate(self._document.all("nodes")):
            mesh = holder.get("mesh")
            if holder.get("skin") not in binding.rig.to_model or mesh is None:
                continue
            matrix = self._to_units @ self._space.turn.T @ binding.rig.to_model[holder["skin"]]
            own = {primitive: table for (m, primitive), table in tables.items() if m == mesh}
            if own and (surface := self._surface(holder, matrix, own)):
                name = next(part.name for part in binding.parts if mesh in dict(part.locations))
                model = write_models.add_model(
                    self._editor, name, write_models.MESH, ROOT, np.eye(4)
                )
                geometry = self._add_mesh(node, model, surface)
                write_skins.add_skin(self._editor, geometry, joints, surface.weights())
                pose[model] = np.eye(4)
        write_models.add_bind_pose(self._editor, pose)

    def with_takes(self, rate: float) -> File:
        self.findings += self._materials.findings()
        scene = Scene(self._editor.finish())
        editor, nodes, frames = Editor(scene), Nodes(scene), self._hierarchy.frames
        sheared: dict[str, None] = {}
        for motion in self._motions:
            times = motion.frames(rate)
            # A joint with no keys would stay in the bind pose, not in the pose that was saved.
            matrices = {
                nodes.index_of[self._ids[node]]: self._hierarchy.local(node, motion, times)
                for node, frame in frames.items()
                if node in self._hierarchy.joints or not motion.moved.isdisjoint(frame.chain)
            }
            for index, local in matrices.items():
                if shear(local[:, :3, :3]) > NOTICEABLE_SHEAR:
                    sheared[nodes.all[index].element.name] = None
            keys = write_takes.model_keys(nodes, matrices)
            for node in sorted(motion.morphed & self._geometries.keys()):
                geometry = Geometry(scene, scene.elements[self._geometries[node]], "")
                keys |= write_takes.shape_keys(geometry, motion.weights(node, times))
            write_takes.add_take(editor, motion.name, times, keys)
        if sheared:
            message = (
                f"{listed(list(sheared))} turn under an uneven scale, which joints of unit scale "
                "can only approximate"
            )
            self.findings.append(Finding(kind="lost_shear", message=message, severity="warning"))
        return editor.finish()

    def _surface(self, node: Json, matrix: Doubles, tables: dict[int, Weights]) -> Surface | None:
        surface = Surface(self._document, node["mesh"], matrix, tables)
        return surface if surface.primitives and len(surface.sizes) else None

    def _add_mesh(self, node: int, model: Any, surface: Surface) -> np.int64:
        holder = self._document.item("nodes", node)
        mesh = self._document.item("meshes", holder["mesh"])
        used = [primitive.get("material") for primitive in surface.primitives]
        distinct = list(dict.fromkeys(used))
        for material in distinct:
            self._editor.connect(self._materials.id_of(material), model)
        geometry = self._geometries[node] = add_geometry(
            self._editor,
            str(mesh.get("name") or joint_name(self._document, node)),
            surface,
            np.array([distinct.index(material) for material in used]),
            lambda uv_set: [self._materials.uv_transform(material, uv_set) for material in used],
        )
        self._editor.connect(geometry, model)
        saved = dict(enumerate(holder.get("weights") or mesh.get("weights") or ()))
        shapes = ((*shape, saved.get(index, 0)) for index, shape in enumerate(surface.shapes()))
        write_shapes.add_shapes(self._editor, geometry, shapes)
        return geometry


def _empty_file(up_axis: str, rate: float, span: Doubles) -> File:
    """Returns a file with no objects. It has a fixed date, so that a rerun gives the same bytes."""
    date = leaves(
        Version=1000, Year=1970, Month=1, Day=1, Hour=10, Minute=0, Second=0, Millisecond=0
    )
    header = leaves(FBXHeaderVersion=1003, FBXVersion=_VERSION, EncryptionType=0)
    header += [Record("CreationTimeStamp", (), date), leaf("Creator", "Osteo")]
    mode = next(
        (m for m, known in FRAME_RATES.items() if abs(known / rate - 1) < 1e-5), CUSTOM_RATE
    )
    start, stop = (span * TICKS).round().astype(np.int64)
    settings = properties(
        *(
            (name + key, "int", "Integer", "", value)
            for name, axis in zip(AXES, _AXES[up_axis], strict=True)
            for key, value in zip(("", "Sign"), axis, strict=True)
        ),
        ("UnitScaleFactor", "double", "Number", "", 1.0),
        ("OriginalUnitScaleFactor", "double", "Number", "", 1.0),
        ("TimeMode", "enum", "", "", mode),
        ("TimeSpanStart", "KTime", "Time", "", start),
        ("TimeSpanStop", "KTime", "Time", "", stop),
        ("CustomFrameRate", "double", "Number", "", float(rate)),
    )
    scene = Record("Document", (np.int64(1), "Scene", "Scene"), leaves(RootNode=np.int64(ROOT)))
    kinds = [Record("ObjectType", ("GlobalSettings",), leaves(Count=1))]
    sections = [
        Record("FBXHeaderExtension", (), header),
        *leaves(FileId=binary.FILE_ID, CreationTime=binary.CREATION_TIME, Creator="Osteo"),
        Record("GlobalSettings", (), [leaf("Version", 1000), settings]),
        Record("Documents", (), [leaf("Count", 1), scene]),
        Record("References"),
        Record("Definitions", (), [*leaves(Version=100, Count=1), *kinds]),
        Record("Objects"),
        Record("Connections"),
        Record("Takes", (), leaves(Current="")),
    ]
    return File(Record("", (), sections), _VERSION)
