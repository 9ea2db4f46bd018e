"""Reads the animations of a .vrma as clips."""

from __future__ import annotations

import os
from collections.abc import Iterator

import numpy as np

from osteo._base import expect
from osteo._base.files import blaming
from osteo._base.words import listed
from osteo._errors import InputError
from osteo._model.clip import Clip, linear_times
from osteo._model.track import Track
from osteo.io._gltf import animations, container, humanoid, rigs
from osteo.io._gltf.document import Document, Json, expecting_gltf

_PATHS = ("rotation", "translation", "scale", "weights")


def load_vrma(path: str | os.PathLike[str]) -> Clip:
    """Reads a VRM animation as a clip, whose skeleton is the file's humanoid in its T-pose.

    Expressions become the clip's `shapes`, by their names. A file of expressions alone gives a clip
    with no skeleton. Of several animations the first is read, as players do.

    Raises:
        InputError: The file is missing or damaged, or is not a VRM animation.
    """
    with blaming(path := expect.path("path", path)), expecting_gltf():
        document = container.read(path)
        if not humanoid.is_animation(document):
            raise InputError(f"it is not a VRM animation, as it lacks {humanoid.ANIMATION}")
        if (clip := next(clips_in(document), None)) is None:
            raise InputError("it has no animation of a humanoid or of its expressions")
        return clip


def clips_in(document: Document) -> Iterator[Clip]:
    """Yields a clip for each animation that moves the humanoid or an expression."""
    bones, expressions = humanoid.human_bones(document), _expression_nodes(document)
    animated = None
    if bones:
        if "hips" not in bones:
            raise InputError("its humanBones lack the hips")
        rig = rigs.main_rig(document)
        animated = animations.AnimatedRig(document, rig, rig.skeleton(document, set()))
    # The specification forbids these channels, so players do not show them.
    ignored = {(node, path) for node in bones.values() for path in ("translation", "scale")}
    ignored.discard((bones.get("hips", -1), "translation"))
    for index, animation in enumerate(document.all("animations")):
        name = str(animation.get("name") or document.path.stem + f"_{index}" * (index > 0))
        _check_paths(animation)
        tracks = dict(animations.read_tracks(document, animation))
        tracks = {key: track for key, track in tracks.items() if key not in ignored}
        shapes = {
            expression: _weight(tracks[node, "translation"])
            for expression, node in expressions.items()
            if (node, "translation") in tracks
        }
        if animated and any(node in animated.index_of for node, _ in tracks):
            yield animations.clip_of(animated, tracks, shapes, name)
        elif shapes:
            yield Clip(shapes=shapes, name=name)


def _check_paths(animation: Json) -> None:
    """Refuses a node's channel with an unknown path, which would leave its bone still unnoticed."""
    for target in (channel["target"] for channel in animation["channels"]):
        if "node" in target and target["path"] not in _PATHS:
            raise InputError(f"it animates {target['path']!r}, which is none of {listed(_PATHS)}")


def _expression_nodes(document: Document) -> dict[str, int]:
    groups = document.json["extensions"][humanoid.ANIMATION].get("expressions") or {}
    entries = (groups.get("custom") or {}) | (groups.get("preset") or {})
    for entry in entries.values():
        document.item("nodes", entry["node"])
    return {name: entry["node"] for name, entry in entries.items()}


def _weight(translation: Track) -> Track:
    """Returns an expression's weight, which is its node's X, held between 0 and 1."""
    is_step = translation.interpolation == "step"
    times = translation.times if is_step else linear_times(translation)
    weights = np.clip(translation.sample(times)[:, 0], 0, 1)
    return Track(times, weights, interpolation="step" if is_step else "linear")
