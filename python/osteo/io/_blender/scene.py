"""A scene that Blender has opened: its glTF document, and how to save weights back into it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from osteo._base.arrays import Indices
from osteo._base.files import digest, note_read, read_bytes
from osteo._base.report import Finding
from osteo._base.words import listed
from osteo._errors import InputError
from osteo._model.skeleton import Skeleton
from osteo._model.weights import Weights
from osteo.io._blender import host
from osteo.io._gltf import accessors, container, prune
from osteo.io._gltf.document import Document
from osteo.io._gltf.read_skins import Binding, triangles
from osteo.io._gltf.rigs import PLACEHOLDER

_VERTEX_ID, _FACE_ID = "_OSTEO_VERTEX", "_OSTEO_FACE"
Files = dict[Path, list[bytes | memoryview]]  # The main file comes last.


@dataclass(frozen=True)
class Scene:
    """A file that Blender has opened. `answer` is what `script.describe` returned for it."""

    path: Path
    digest: str
    answer: dict[str, Any]
    # By POSITION accessor, each glTF vertex's mesh index and vertex index in Blender.
    vertex_ids: dict[int, Indices]

    def restore_rig_data(self, document: Document, binding: Binding) -> None:
        """Restores what glTF could not carry: unweighted vertices, deform flags and tails."""
        character, old = binding.character, binding.character.skeleton
        vertex_ids = self._vertex_ids(document, binding)
        real = np.array(old.names) != PLACEHOLDER
        character.weights = [
            Weights(
                w.joints,
                w.values * real[w.joints] * ~np.isin(ids[:, :1], self.answer["blank"]),
                joint_count=len(old),
            )
            for w, ids in zip(character.weights, vertex_ids, strict=True)
        ]
        used = np.concatenate([w.joints[w.values > 0] for w in character.weights])
        deform, tails = np.isin(np.arange(len(old)), used) if len(used) else real, None
        if self.path.suffix.lower() == ".blend":  # The other formats have neither flags nor tails.
            bones = self.answer["bones"][max(vertex_ids[0][0, 0], 0)]
            rows = np.array([bones.get(name, [0, 0, 0, 0]) for name in old.names])
            deform, tails = rows[:, 0] > 0, old.heads + rows[:, [1, 3, 2]] * [1, 1, -1]
        character._skeleton = Skeleton(
            old.heads,
            old.parents,
            names=old.names,
            tails=tails,
            orientations=old.orientations,
            scales=old.scales,
            deform=deform,
        )

    def with_weights(
        self,
        document: Document,
        bindings: Sequence[Binding],
        tables: list[list[Weights]],
        path: Path,
        findings: list[Finding],
        *,
        number_faces: bool,
    ) -> Files:
        """Has Blender open the file again, set the weights, and save it.

        With `number_faces`, a .glb gets the attribute that `note_polygons` reads.
        """
        if digest(self.path) != self.digest:
            raise InputError("it has changed since it was read")
        if (suffix := path.suffix.lower()) != ".blend":
            findings += about_hidden(document.hidden_meshes, only_rendered=suffix != ".glb")
        names: list[str] = []
        columns: list[tuple[Any, ...]] = [(np.empty(0, int),) * 3 + (np.empty(0),)]
        for binding, parts in zip(bindings, tables, strict=True):
            for ids, weights in zip(self._vertex_ids(document, binding), parts, strict=True):
                rows, slots = np.nonzero(weights.values)
                joints = len(names) + weights.joints[rows, slots]
                columns.append((ids[rows, 0], ids[rows, 1], joints, weights.values[rows, slots]))
            names += binding.character.skeleton.names
        mesh, vertices, joints, values = map(np.concatenate, zip(*columns, strict=True))
        with host.workspace() as folder:
            np.savez(
                folder / "weights.npz", mesh=mesh, vertices=vertices, joints=joints, values=values
            )
            face_ids = _FACE_ID if number_faces else None
            used = [name if j in joints else "" for j, name in enumerate(names)]
            return _save(
                folder, self.path.absolute(), path, findings, names=used, face_ids=face_ids
            )

    def _vertex_ids(self, document: Document, binding: Binding) -> list[Indices]:
        primitives = (part.primitives(document)[0] for part in binding.parts)
        return [self.vertex_ids[primitive["attributes"]["POSITION"]] for primitive in primitives]


def read(path: Path, *, whole: bool, bind: bool = True) -> tuple[Document, Scene]:
    """Has Blender convert a file to glTF, and returns the document and the scene.

    Unless `whole`, the document has only nodes, meshes and skins, which is much quicker.
    """
    if not read_bytes(path):
        raise InputError("the file is empty")
    before = digest(path)
    with host.workspace() as folder:
        answer = host.run(folder, source=str(path.absolute()), whole=whole, bind=bind)
        document = container.decode_file((folder / "scene.glb").read_bytes(), path)
        with np.load(folder / "faces.npz") as tables:
            faces = list(tables.values())
    document.hidden_meshes = answer["hidden"]
    for name in answer["files"]:
        note_read(Path(name))
    if answer["kept"]:
        message = (
            f"only the Blender extension keeps the locks and marks of {listed(answer['kept'])}"
        )
        document.findings.append(Finding(kind="ignored_marks", message=message, severity="warning"))

    primitives, dead, vertex_ids = list(document.primitives()), set(), []
    for attributes in (primitive["attributes"] for primitive in primitives):
        rows = np.full((len(accessors.stored(document, attributes["POSITION"])), 2), -1)
        if (index := attributes.pop(_VERTEX_ID, None)) is not None:
            rows = accessors.read(document, index, 2)
            dead.add(index)
        vertex_ids.append(rows.astype(np.int32))
    prune.remove_accessors(document, dead)
    positions = (primitive["attributes"]["POSITION"] for primitive in primitives)
    scene = Scene(path, before, answer, dict(zip(positions, vertex_ids, strict=True)))
    _match_polygons(document, scene, faces)
    return document, scene


def _match_polygons(document: Document, scene: Scene, faces: Sequence[Indices]) -> None:
    """Notes the face of each skinned triangle, from each skin's table of vertices and faces."""

    def keys(corners: Indices) -> NDArray[Any]:
        return np.sort(corners, axis=1).astype(">i4", order="C").view("S12")[:, 0]

    for index, mesh in enumerate(document.all("meshes")):
        for place, primitive in enumerate(mesh["primitives"]):
            ids = scene.vertex_ids[primitive["attributes"]["POSITION"]]
            if 0 <= ids[0, 0] < len(faces):
                table, own = faces[ids[0, 0]], ids[triangles(document, primitive, len(ids)), 1]
                order = np.argsort(known := keys(table[:, :3]))
                rows = order[np.searchsorted(known[order], keys(own)).clip(max=len(order) - 1)]
                document.polygons[index, place] = table[rows, 3]


def about_hidden(hidden: Mapping[str, bool], *, only_rendered: bool) -> Iterator[Finding]:
    """Yields warnings of what becomes of the hidden meshes in a format that cannot hide them.

    Blender's USD exporter takes `only_rendered` meshes, and its glTF exporter takes all.
    """
    kept = [name for name, is_rendered in hidden.items() if is_rendered or not only_rendered]
    for names, message in (
        (kept, "hidden meshes are visible in the output"),
        (hidden.keys() - kept, "meshes that are hidden in renders are left out"),
    ):
        if names:
            text = f"{message}: {listed(sorted(names))}"
            yield Finding(kind="hidden_meshes", message=text, severity="warning")


def note_polygons(document: Document) -> None:
    """Notes which of Blender's faces each triangle was cut from, where its vertices say."""
    for index, mesh in enumerate(document.all("meshes")):
        for place, primitive in enumerate(mesh["primitives"]):
            if (accessor := primitive["attributes"].get(_FACE_ID)) is not None:
                ids = accessors.read(document, accessor, 1)[:, 0].astype(np.int32)
                document.polygons[index, place] = ids[
                    triangles(document, primitive, len(ids))[:, 0]
                ]


def converted(
    data: Sequence[bytes | memoryview], suffix: str, path: Path, findings: list[Finding]
) -> Files:
    """Has Blender import the data of a .glb or an .fbx, and save it as `path`."""
    with host.workspace() as folder:
        (source := folder / f"scene{suffix}").write_bytes(b"".join(data))
        return _save(folder, source, path, findings, bind=False)


def _save(
    folder: Path, source: Path, path: Path, findings: list[Finding], **request: object
) -> Files:
    """Has Blender convert `source`, and returns the files. Adds what was lost to `findings`."""
    main = folder / "out" / path.with_suffix(path.suffix.lower()).name
    main.parent.mkdir()
    answer = host.run(
        folder, source=str(source), output=str(main), destination=str(path.absolute()), **request
    )
    findings += (Finding(kind=k, message=m, severity="warning") for k, m in answer["warnings"])
    textures = (file for file in main.parent.glob("*_textures/*") if path.suffix.lower() != ".usdz")
    files: Files = {path.parent / f.relative_to(main.parent): [f.read_bytes()] for f in textures}
    return files | {path: [main.read_bytes()]}
