"""Chooses the reader for a file, and makes an asset of what it reads."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from osteo._base import expect, formats
from osteo._base.files import blaming
from osteo._errors import InputError
from osteo._model.skeleton import Skeleton
from osteo.io import _obj, _scans
from osteo.io._asset import Asset
from osteo.io._blender import scene
from osteo.io._bvh import load_bvh
from osteo.io._fbx import read as fbx
from osteo.io._gltf import attach, container, humanoid, read_skins, rigs
from osteo.io._gltf.document import Document, expecting_gltf


def load(
    path: str | os.PathLike[str],
    *,
    skeleton: str | os.PathLike[str] | Skeleton | None = None,
    allow_outside: bool = False,
) -> Asset:
    """Reads glTF, FBX, OBJ, PLY or STL; or, through Blender, USD or .blend.

    Args:
        path: The file to read. With no skinned mesh and no `skeleton`, the asset has no characters.
        skeleton: A `Skeleton`, or a file whose skeleton and animations are taken. It is added to
            the asset for all its meshes, which must have no skin yet, and get no weights.
        allow_outside: Follow links to local files that are not in the file's folder or below it.

    Raises:
        InputError: A file is missing, damaged or of a kind that Osteo does not read.
        OsteoError: The file needs a library, or Blender, which is not there.
    """
    if not isinstance(skeleton, Skeleton | None):
        skeleton = expect.path("skeleton", skeleton)
    outside = expect.flag("allow_outside", allow_outside)
    return load_for_weights(expect.path("path", path), skeleton, outside, whole=True)


def load_for_weights(
    path: Path,
    skeleton: str | os.PathLike[str] | Skeleton | None,
    allow_outside: bool,
    *,
    whole: bool = False,
) -> Asset:
    """Loads an asset that is needed for its weights.

    Unless `whole`, it lacks the clips of an FBX file, and the clips and materials of a file that
    Blender opens. Saving it still keeps them.
    """
    if isinstance(skeleton, str | os.PathLike) and Path(skeleton).suffix.lower() == ".bvh":
        motion = load_bvh(skeleton)
        asset = load_for_weights(path, motion.skeleton, allow_outside)
        if motion.duration > 0:
            asset.add_clip(motion)
        return asset
    origin = None
    if skeleton is None and path.suffix.lower() in formats.THROUGH_BLENDER:
        with blaming(path), expecting_gltf():
            document, origin = scene.read(path, whole=whole)
    elif skeleton is None and path.suffix.lower() == formats.FBX:
        with blaming(path):
            document = fbx.read(path, allow_outside=allow_outside, takes=whole, bind=True)
    else:
        document = read_document(path, allow_outside)
    if skeleton is not None:
        return _with_rig(document, *_detached_rig(skeleton, allow_outside))
    with blaming(path), expecting_gltf():
        return Asset(document, read_skins.read(document), origin)


class BareFile:
    """A file whose meshes have no skeleton yet.

    Attributes:
        meshes: Every instance of every mesh, where its node puts it.
    """

    def __init__(self, document: Document) -> None:
        self._document = document
        with blaming(document.path), expecting_gltf():
            if any("skin" in node and "mesh" in node for node in document.all("nodes")):
                raise InputError("it has a skeleton already; use osteo bind to weight it anew")
        characters = self.with_skeleton(Skeleton([(0, 0, 0)], [-1])).characters
        self.meshes = [mesh for character in characters for mesh in character.meshes]

    def with_skeleton(self, skeleton: Skeleton) -> Asset:
        """Returns an asset whose meshes all have the skeleton, and no weights."""
        document = self._document.copy()
        document.findings = list(document.findings)
        return _with_rig(document, *_detached_rig(skeleton, allow_outside=False))


def load_skeleton(path: Path, allow_outside: bool) -> Skeleton:
    """Returns the largest skeleton in any file, even in one with no mesh."""
    if path.suffix.lower() == ".bvh":
        skeleton = load_bvh(path).skeleton
        assert skeleton is not None
        return skeleton
    document = read_document(path, allow_outside)
    with blaming(path), expecting_gltf():
        rig = rigs.main_rig(document)
        return rig.skeleton(document, read_skins.weighted_joints(document, rig))


def _detached_rig(
    skeleton: str | os.PathLike[str] | Skeleton, allow_outside: bool
) -> tuple[attach.DetachedRig, set[int], Mapping[str, int]]:
    """Returns the rig of a skeleton or of a file, its nodes that deform, and its VRM bones."""
    if isinstance(skeleton, Skeleton):
        deform = set(np.flatnonzero(skeleton.deform).tolist())
        return attach.from_skeleton(skeleton), deform, skeleton._humanoid
    source = read_document(Path(skeleton), allow_outside)
    with blaming(source.path), expecting_gltf():
        rig, bones = rigs.main_rig(source), humanoid.human_bones(source)
        return attach.extract(source, rig), read_skins.weighted_joints(source, rig), bones


def _with_rig(
    document: Document, rig: attach.DetachedRig, deform: set[int], bones: Mapping[str, int]
) -> Asset:
    """Adds what `_detached_rig` returns to the document, and returns its asset."""
    with blaming(document.path), expecting_gltf():
        nodes = attach.attach(document, rig)
        bindings = read_skins.read(document, {nodes[old] for old in deform if old in nodes})
        for binding in bindings if bones else ():
            joints = {node: joint for joint, node in enumerate(binding.rig.nodes)}
            kept = {b: joints[nodes[old]] for b, old in bones.items() if nodes.get(old) in joints}
            binding.character.skeleton._declaring(kept)
        return Asset(document, bindings)


def read_document(path: Path, allow_outside: bool) -> Document:
    suffix = path.suffix.lower()
    with blaming(path):
        if suffix == ".bvh":
            raise InputError("BVH has no mesh; give it as the skeleton, or retarget it")
        if suffix == ".obj":
            return _obj.read(path, allow_outside=allow_outside)
        if suffix == formats.FBX:
            return fbx.read(path, allow_outside=allow_outside, takes=True, bind=False)
        if suffix in (".ply", ".stl"):
            return _scans.read_ply(path) if suffix == ".ply" else _scans.read_stl(path)
        with expecting_gltf():
            if suffix in formats.THROUGH_BLENDER:
                return scene.read(path, whole=True, bind=False)[0]
            return container.read(path, allow_outside=allow_outside)
