"""Adds, changes and removes the blend shapes of an FBX mesh."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from osteo._base.arrays import Doubles
from osteo._base.report import Finding
from osteo._base.words import listed
from osteo.io._fbx.editor import Editor, animatable, properties
from osteo.io._fbx.geometry import Geometry
from osteo.io._fbx.records import Record, leaf, leaves
from osteo.io._fbx.write_takes import remove_curves
from osteo.io._gltf import morphs
from osteo.io._gltf.document import Document


def add_shapes(
    editor: Editor,
    geometry: Any,
    shapes: Iterable[tuple[str, Doubles, float]],
    deformer: Any = None,
) -> Any:
    """Adds a channel for each name, with its (points, 3) offsets and its saved weight.

    Returns the id of the deformer, which is made if there is none and one is needed.
    """
    for name, deltas, weight in shapes:
        if deformer is None:
            deformer = editor.add("Deformer", "shapes", "BlendShape", leaves(Version=100))
            editor.connect(deformer, geometry)
        children = [
            properties(animatable("DeformPercent", "Number", 100 * weight)),
            *leaves(Version=100, DeformPercent=100 * float(weight), FullWeights=np.array([100.0])),
        ]
        channel = editor.add("Deformer", name, "BlendShapeChannel", children, "SubDeformer")
        editor.connect(channel, deformer)
        editor.connect(editor.add("Geometry", name, "Shape", _offsets(deltas)), channel)
    return deformer


def baked_rules(document: Document) -> list[Finding]:
    """Returns a note of the shapes that follow others or joints, and will no longer do so.

    Blender's importer takes no in-betweens, so each of those gets a channel of its own too.
    """
    driven = {name for m in document.all("meshes") for name in morphs.rules_of(document, m).driven}
    for geometry in document.fbx.meshes.values() if document.fbx else ():
        main = {shape.channel: name for name, shape in geometry.shapes.items()}
        driven -= geometry.shapes.keys() - set(main.values())
    message = (
        f"FBX has no rules for shapes, so only the takes written now drive {listed(sorted(driven))}"
    )
    return [Finding(kind="baked_shapes", message=message)] if driven else []


def replace_shapes(
    editor: Editor, geometry: Geometry, shapes: Mapping[str, tuple[Doubles, float] | None]
) -> list[Any]:
    """Makes the mesh have just these shapes: new offsets and a weight, or None to leave one.

    Returns the ids of its blend shape deformers.
    """
    old = geometry.shapes
    for name, shape in old.items():
        if name not in shapes:
            editor.remove(shape.element)
        elif given := shapes[name]:
            editor.replace(shape.element, _offsets(given[0]))
    for channel in {shape.channel for name, shape in old.items() if name not in shapes}:
        percents = [s.percent for name, s in old.items() if s.channel is channel and name in shapes]
        if percents:
            record = channel.record.with_child(leaf("FullWeights", np.array(percents)))
            editor.replace(channel, record.children)
        else:
            editor.remove(channel)
            for node, _ in editor.scene.all_by_property(channel, "AnimationCurveNode"):
                remove_curves(editor, node)
    deformers = [d.id for d in editor.scene.sources(geometry.element, "Deformer", "BlendShape")]
    new = ((name, *given) for name, given in shapes.items() if given and name not in old)
    used = add_shapes(editor, geometry.element.id, new, deformers[-1] if deformers else None)
    return deformers or ([] if used is None else [used])


def _offsets(deltas: Doubles) -> list[Record]:
    # Some importers drop a shape that lists no vertex.
    points = np.flatnonzero(deltas.any(axis=1)) if deltas.any() else np.zeros(1, int)
    return leaves(
        Version=100,
        Indexes=points.astype(np.int32),
        Vertices=deltas[points].astype(float).ravel(),
        Normals=np.zeros(3 * len(points)),
    )
