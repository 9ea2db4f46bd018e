"""A loaded file: its characters, meshes, blend shapes and clips, and how it is saved."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import repeat
from pathlib import Path

import numpy as np

from osteo._base import arrays, expect, formats
from osteo._base.files import blaming, write_atomically
from osteo._base.report import Finding, Report
from osteo._base.words import counted
from osteo._errors import InputError
from osteo._model.clip import Clip
from osteo._model.mesh import Mesh
from osteo._model.weights import Weights
from osteo._shapes.blend_shapes import BlendShapes
from osteo._weights.auto import auto_weights
from osteo.io._blender import scene
from osteo.io._character import Character
from osteo.io._contents import Contents
from osteo.io._fbx import create, update
from osteo.io._fbx.expand import expand
from osteo.io._fbx.read_materials import broken_links
from osteo.io._fbx.records import expecting_fbx
from osteo.io._fbx.source import encode as encode_fbx
from osteo.io._fbx.write_shapes import baked_rules
from osteo.io._gltf import container, images, read_skins, write_skins
from osteo.io._gltf.document import Document, expecting_gltf


class Asset:
    """A loaded file. Saving it writes its weights, shapes and new clips, and keeps all else.

    Assets come from `osteo.io.load`.
    """

    __module__ = "osteo.io"

    def __init__(
        self,
        document: Document,
        bindings: list[read_skins.Binding],
        origin: scene.Scene | None = None,
    ) -> None:
        self._document, self._bindings, self._origin = document, bindings, origin
        self._contents, row = Contents(document, bindings), 0
        for binding in bindings:
            binding.character._contents = self._contents
            binding.character._rows = range(row, row := row + len(binding.parts))
            if origin:
                origin.restore_rig_data(document, binding)
        self._weights_as_read = [binding.character.weights for binding in bindings]

    @property
    def characters(self) -> tuple[Character, ...]:
        """The characters, one for each skeleton that moves a mesh.

        Skins that share joints count as one skeleton.
        """
        return tuple(binding.character for binding in self._bindings)

    @property
    def meshes(self) -> tuple[Mesh, ...]:
        """All meshes: the characters' in order, then unskinned ones where their nodes put them."""
        return self._contents.meshes

    @property
    def mesh_names(self) -> tuple[str, ...]:
        """The name of each mesh in `meshes`."""
        return tuple(part.name for part in self._contents.parts)

    @property
    def shapes(self) -> tuple[BlendShapes, ...]:
        """The blend shapes of each mesh in `meshes`, which may be empty. They can be set."""
        return self._contents.shapes

    @shapes.setter
    def shapes(self, shapes: Sequence[BlendShapes]) -> None:
        self._contents.set_shapes(range(len(self.meshes)), shapes)

    @property
    def clips(self) -> tuple[Clip, ...]:
        """The clips, one for each animation and each character that it moves.

        An animation that moves only blend shapes gives one clip with no skeleton.
        """
        return self._contents.clips

    @property
    def report(self) -> Report:
        """The findings from reading or making the asset."""
        return Report(tuple(self._document.findings))

    def add_clip(self, clip: Clip) -> None:
        """Adds a clip, in place of any clip of the same name.

        The clip must be for a character's skeleton, or for blend shapes alone.
        """
        self._contents.add_clip(clip)

    def save(
        self, path: str | os.PathLike[str], *, bits: int | None = None, fps: float | None = None
    ) -> Report:
        """Writes one whole file, or nothing: glTF, FBX, USD or .blend by the path's ending.

        glTF allows no vertex without weight, so any such gets automatic weights.

        Args:
            path: The file to write, which may be the one that was loaded. Missing folders are made.
            bits: The size of a weight in glTF: 8, 16 or 32. Default: as in the file, or 32.
            fps: The frame rate of the takes that are written to FBX. Default: the clips' own.

        Returns:
            A report of what had to be repaired, and of images that could not be found.

        Raises:
            InputError: The path has another ending.
            OsteoError: The file cannot be written.
        """
        files, report = self._encode(expect.path("path", path), bits, fps)
        for name, parts in files.items():
            write_atomically(name, parts)
        return report

    def _encode(
        self, path: Path, bits: int | None, fps: float | None = None
    ) -> tuple[scene.Files, Report]:
        formats.check_output_name(path)
        bits = None if bits is None else expect.bits(bits)
        fps = None if fps is None else arrays.number("fps", fps, 1e-3, 1e4)
        document, suffix = self._document.copy(), path.suffix.lower()
        findings = [*document.findings, *_not_an_avatar(document, path)]
        with blaming(document.path), expecting_gltf():
            if document.fbx and suffix == formats.FBX:
                files = {path: self._updated_fbx(document, path, fps, findings)}
            elif self._origin and not self._contents.is_changed:
                files = self._saved_by_blender(self._origin, path, bits, fps, findings)
            else:
                self._write_changes(document, bits if suffix in formats.GLTF else None, findings)
                files = _converted(document, path, fps, findings)
        return files, Report(tuple(findings))

    def _write_changes(self, document: Document, bits: int | None, findings: list[Finding]) -> None:
        """Makes a copy of the asset's document a whole glTF file, with all the changes."""
        tables = [_without_empty_rows(character, findings) for character in self.characters]
        write_skins.write(document, self._bindings, tables, bits)
        self._contents.write(document)
        known = len(document.findings)
        expand(document)
        findings += document.findings[known:]

    def _updated_fbx(
        self, document: Document, path: Path, fps: float | None, findings: list[Finding]
    ) -> list[bytes | memoryview]:
        source = document.fbx
        assert source
        weights = []
        for binding, read in zip(self._bindings, self._weights_as_read, strict=True):
            is_new, now = update.is_new(source, binding), binding.character.weights
            changed = [is_new or table is not old for table, old in zip(now, read, strict=True)]
            tables = _without_empty_rows(binding.character, findings, changed)
            weights.append(
                (binding, [t if c else None for t, c in zip(tables, changed, strict=True)])
            )
        self._contents.write(document)
        findings += baked_rules(document) if self._contents.has_new_shapes else []
        findings += broken_links(source.scene, document.path, path)
        has_new_shapes = self._contents.has_new_shapes
        with expecting_fbx():
            file = update.updated(document, source, weights, has_new_shapes=has_new_shapes, fps=fps)
            return encode_fbx(file)

    def _saved_by_blender(
        self,
        origin: scene.Scene,
        path: Path,
        bits: int | None,
        fps: float | None,
        findings: list[Finding],
    ) -> scene.Files:
        """Has Blender put the weights on the very meshes that it opened."""
        tables = [_without_empty_rows(character, findings) for character in self.characters]
        suffix = path.suffix.lower()
        output = path if suffix in formats.THROUGH_BLENDER else path.with_suffix(".glb")
        files = origin.with_weights(
            self._document,
            self._bindings,
            tables,
            output,
            findings,
            number_faces=suffix == formats.FBX,
        )
        if suffix in formats.THROUGH_BLENDER:
            return files
        document = container.decode_file(b"".join(files[output]), path)
        scene.note_polygons(document)
        bindings = read_skins.read(document)
        write_skins.write(document, bindings, [list(b.character.weights) for b in bindings], bits)
        return _converted(document, path, fps, findings)

    def _as_saved(self) -> Asset:
        """Returns a new asset whose document holds all the changes made to this one."""
        document = self._document.copy()
        with blaming(document.path), expecting_gltf():
            self._write_changes(document, None, [])
            return Asset(document, read_skins.read(document))

    def _needs_characters(self, advice: str) -> tuple[Character, ...]:
        """Returns the characters, or raises an `InputError` with `advice` if there are none."""
        if not self._bindings:
            raise InputError(f"{self._document.path}: it has no skinned mesh; {advice}")
        return self.characters

    def __repr__(self) -> str:
        characters = counted(len(self._bindings), "character")
        return f"<osteo.io.Asset: {characters} from {self._document.path.name!r}>"


def _not_an_avatar(document: Document, path: Path) -> list[Finding]:
    if path.suffix.lower() != ".vrm" or {"VRM", "VRMC_vrm"} & {*document.extensions()}:
        return []
    message = f"{path.name} has no VRM data, so avatar programs will refuse it; osteo rig adds that"
    return [Finding(kind="no_vrm_data", message=message, severity="warning")]


def _converted(
    document: Document, path: Path, fps: float | None, findings: list[Finding]
) -> scene.Files:
    """Returns the files of a whole glTF document, in the format that `path` names."""
    findings += scene.about_hidden(document.hidden_meshes, only_rendered=False)
    findings += images.embed_or_relink(document, path)
    findings += container.orphaned_buffers(document, path)
    if path.suffix.lower() == formats.FBX:
        return {path: encode_fbx(create.created(document, path, fps, findings))}
    if path.suffix.lower() in formats.GLTF:
        return {path: container.encode(document, path)}
    if document.path.suffix.lower() == formats.FBX:  # By way of glTF, it would lose its quads.
        fbx = encode_fbx(create.created(document, path, fps, findings))
        return scene.converted(fbx, formats.FBX, path, findings)
    glb = container.encode(document, path.with_suffix(".glb"))
    return scene.converted(glb, ".glb", path, findings)


def _without_empty_rows(
    character: Character, findings: list[Finding], wanted: Sequence[bool] = ()
) -> list[Weights]:
    """Returns the character's weights, with automatic weights for vertices that have none.

    `wanted` says for each mesh whether it gets those. By default all do.
    """
    parts = zip(character.weights, wanted or repeat(True), strict=False)
    empty = [(part.values[:, :1] == 0) & is_wanted for part, is_wanted in parts]
    count = sum(int(rows.sum()) for rows in empty)
    if count == 0:
        return list(character.weights)

    message = f"{counted(count, 'vertex', 'vertices')} with no weight, given automatic weights"
    vertices = np.flatnonzero(np.concatenate(empty)).astype(np.int32)
    findings.append(Finding(kind="unweighted_vertices", message=message, vertices=vertices))
    automatic = auto_weights(character.meshes, character.skeleton)
    return [
        Weights(
            np.hstack([given.joints, fallback.joints]),
            np.hstack([given.values, fallback.values * rows]),
            joint_count=len(character.skeleton),
        )
        for given, fallback, rows in zip(character.weights, automatic, empty, strict=True)
    ]
