"""Loads, selects and adds clips for the commands."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from osteo._base.files import blaming
from osteo._base.words import listed, suggestion
from osteo._errors import InputError
from osteo._model.clip import Clip
from osteo.io._asset import Asset
from osteo.io._bvh import load_bvh
from osteo.io._character import Character
from osteo.io._gltf import animations, humanoid, read_skins
from osteo.io._gltf.document import expecting_gltf
from osteo.io._gltf.motion_rig import motion_rig
from osteo.io._load import read_document
from osteo.io._vrma.read import clips_in


def load_motions(path: Path, allow_outside: bool) -> list[Clip]:
    """Returns the clips that move joints in any file, even one with a skeleton and no mesh."""
    if path.suffix.lower() == ".bvh":
        return [load_bvh(path)]
    document = read_document(path, allow_outside)
    with blaming(path), expecting_gltf():
        if humanoid.is_animation(document):
            return [clip for clip in clips_in(document) if clip.skeleton is not None]
        rig = motion_rig(document)
        animated = animations.AnimatedRig(
            document, rig, rig.skeleton(document, read_skins.weighted_joints(document, rig))
        )
        return [clip for clip in animations.read(document, [animated]) if clip.skeleton is not None]


def named_clips(clips: Sequence[Clip], name: str | None) -> Sequence[Clip]:
    """Returns the clips called `name`, or all the clips if `name` is None."""
    if not clips:
        raise InputError("it has no animation")
    if name is not None and name not in (names := [clip.name for clip in clips]):
        raise InputError(
            f"it has no animation {name!r}{suggestion(name, names) or f', but {listed(names, 8)}'}"
        )
    return [clip for clip in clips if name in (None, clip.name)]


def add_beside(asset: Asset, clip: Clip) -> None:
    """Adds a clip to the asset, with a number after its name if that name is taken."""
    used = {other.name for other in asset.clips}
    names = (clip.name, *(f"{clip.name} {number}" for number in range(2, len(used) + 2)))
    asset.add_clip(clip._named(next(name for name in names if name not in used)))


def main_character(asset: Asset) -> Character:
    """Returns the character with the most joints."""
    return max(
        asset._needs_characters("bind it first"), key=lambda character: len(character.skeleton)
    )
