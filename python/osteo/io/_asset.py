"""A file's characters, and all else in it."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np

from osteo._auto_weights import auto_weights
from osteo._errors import InputError
from osteo._report import Finding, Report, counted
from osteo._skeleton import Skeleton
from osteo._weights import Weights
from osteo.io import _obj
from osteo.io._character import Character
from osteo.io._files import blaming, write_atomically
from osteo.io._gltf import attach, container, images, read_skins, rigs, write_skins
from osteo.io._gltf.document import Document, expecting_gltf

GLTF_SUFFIXES = (".glb", ".gltf", ".vrm")


class Asset:
    """A loaded file. Saving it changes the skin weights and keeps everything else.

    Assets come from `osteo.io.load`.
    """

    __module__ = "osteo.io"

    def __init__(self, document: Document, bindings: list[read_skins.Binding]) -> None:
        self._document, self._bindings = document, bindings

    @property
    def characters(self) -> tuple[Character, ...]:
        """One for each skeleton that moves a mesh. Skins that share joints are one skeleton."""
        return tuple(binding.character for binding in self._bindings)

    def save(self, path: str | os.PathLike[str], *, bits: int | None = None) -> Report:
        """Writes one whole file, or nothing: .glb, .gltf or .vrm by the path's ending.

        glTF allows no vertex without weight, so any such gets automatic weights.

        Args:
            path: May be the file that was loaded. Missing folders are made.
            bits: 8, 16 or 32 for each weight. Default: as in the file, or 32.

        Returns:
            What had to be repaired, and images that could not be found.

        Raises:
            InputError: The path has another ending.
            OsteoError: The file cannot be written.
        """
        parts, report = self._encode(Path(path), bits)
        write_atomically(Path(path), parts)
        return report

    def _encode(self, path: Path, bits: int | None) -> tuple[list[bytes | memoryview], Report]:
        check_output_name(path)
        if bits not in (None, 8, 16, 32):
            raise InputError(f"bits must be 8, 16 or 32, not {bits!r}")
        document = self._document.copy()
        findings = list(document.findings)
        with blaming(document.path), expecting_gltf():
            tables = [_without_empty_rows(b.character, findings) for b in self._bindings]
            write_skins.write(document, self._bindings, tables, bits)
            findings += images.carry_along(document, path)
            findings += container.orphaned_buffers(document, path)
            return container.encode(document, path), Report(tuple(findings))

    def __repr__(self) -> str:
        characters = counted(len(self._bindings), "character")
        return f"<osteo.io.Asset: {characters} from {self._document.path.name!r}>"


def load(
    path: str | os.PathLike[str], *, skeleton: str | os.PathLike[str] | Skeleton | None = None
) -> Asset:
    """Reads a .glb, .gltf, .vrm or .obj file.

    Args:
        path: With no skinned mesh and no `skeleton`, the asset has no characters.
        skeleton: A `Skeleton`, or a glTF file whose skeleton and animations are taken. It is added
            to the asset for all its meshes, which must have no skin yet, and get no weights.

    Raises:
        InputError: A file is missing, damaged or of a kind that Osteo does not read.
    """
    document = _read(Path(path))
    deform = None
    if skeleton is not None:
        bones, deform = _bones(skeleton)
        with blaming(document.path), expecting_gltf():
            deform = {node for old, node in attach.attach(document, bones).items() if old in deform}
    with blaming(document.path), expecting_gltf():
        return Asset(document, read_skins.read(document, deform))


def check_output_name(path: Path) -> None:
    if path.suffix.lower() not in GLTF_SUFFIXES:
        raise InputError(f"{path}: the output's name must end in .glb, .gltf or .vrm")


def _bones(skeleton: str | os.PathLike[str] | Skeleton) -> tuple[attach.Bones, set[int]]:
    """With the nodes that deform."""
    if isinstance(skeleton, Skeleton):
        return attach.from_skeleton(skeleton), set(np.flatnonzero(skeleton.deform).tolist())
    source = _read(Path(skeleton))
    with blaming(source.path), expecting_gltf():
        rig = rigs.main_rig(source)
        return attach.extract(source, rig), read_skins.weighted_joints(source, rig)


def _read(path: Path) -> Document:
    with blaming(path):
        if path.suffix.lower() == ".obj":
            return _obj.read(path)
        with expecting_gltf():
            return container.read(path)


def _without_empty_rows(character: Character, findings: list[Finding]) -> list[Weights]:
    empty = [part.values[:, :1] == 0 for part in character.weights]
    count = sum(int(rows.sum()) for rows in empty)
    if count == 0:
        return list(character.weights)

    message = f"{counted(count, 'vertex', 'vertices')} with no weight, given automatic weights"
    vertices = np.flatnonzero(np.concatenate(empty)).astype(np.int32)
    findings.append(Finding(kind="unweighted_vertices", message=message, vertices=vertices))
    automatic = auto_weights(character.meshes, character.skeleton)
    return [
        Weights(
            np.hstack([own.joints, spare.joints]),
            np.hstack([own.values, spare.values * rows]),
            joint_count=len(character.skeleton),
        )
        for own, spare, rows in zip(character.weights, automatic, empty, strict=True)
    ]
