"""Adds takes to an FBX file, and removes them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from osteo._base.arrays import Doubles
from osteo.io._fbx.curves import LINEAR
from osteo.io._fbx.editor import Editor, animatable, properties
from osteo.io._fbx.geometry import Geometry
from osteo.io._fbx.nodes import PROPERTIES, Nodes
from osteo.io._fbx.records import Record, leaf, leaves
from osteo.io._fbx.scene import Element

Keys = dict[tuple[Any, str], Doubles]  # By object's id and property, (frames, components) values.
_NODE_NAMES = dict(zip(PROPERTIES, "TRS", strict=True))


def model_keys(nodes: Nodes, matrices: Mapping[int, Doubles]) -> Keys:
    """Returns the keys that give the models these (frames, 4, 4) local matrices."""
    return {
        (nodes.all[index].element.id, name): values.astype(np.float32)
        for index, channels in nodes.channels(matrices).items()
        for name, values in zip(PROPERTIES, channels, strict=True)
    }


def shape_keys(geometry: Geometry, weights: Mapping[str, Doubles]) -> Keys:
    """Returns the keys that give the mesh's shapes these (frames,) morph weights."""
    keys: Keys = {}
    for name, shape in geometry.shapes.items():
        if name in weights:
            key = shape.channel.id, "DeformPercent"
            keys[key] = keys.get(key, 0) + shape.percent * weights[name][:, None]
    return keys


def add_take(editor: Editor, name: str, times: Doubles, keys: Keys) -> None:
    """Adds a take of one layer, with linear keys."""
    ticks = (times * editor.scene.ticks_per_second).round().astype(np.int64)
    ends = {"Start": ticks[0], "Stop": ticks[-1]}
    span = [
        (kind + end, "KTime", "Time", "", tick)
        for kind in ("Local", "Reference")
        for end, tick in ends.items()
    ]
    stack = editor.add("AnimationStack", name, "", [properties(*span)], "AnimStack")
    layer = editor.add("AnimationLayer", "BaseLayer", "", [properties()], "AnimLayer")
    editor.connect(layer, stack)
    for (target, key), values in keys.items():
        components = ["d|X", "d|Y", "d|Z"] if values.shape[1] == 3 else [f"d|{key}"]
        firsts = (animatable(c, "Number", x) for c, x in zip(components, values[0], strict=True))
        node = editor.add(
            "AnimationCurveNode",
            _NODE_NAMES.get(key, key),
            "",
            [properties(*firsts)],
            "AnimCurveNode",
        )
        editor.connect(node, layer)
        editor.connect(node, target, key)
        for component, column in zip(components, values.T, strict=True):
            editor.connect(_add_curve(editor, ticks, column), node, component)

    summary = [
        leaf("FileName", f"{name}.tak"),
        *(leaf(f"{kind}Time", *ends.values()) for kind in ("Local", "Reference")),
    ]
    takes = editor.section("Takes")
    before = takes.children or leaves(Current="")
    editor.set_section(takes.with_children([*before, Record("Take", (name,), summary)]))


def remove_take(editor: Editor, stack: Element) -> None:
    """Removes a take, with the layers, curve nodes and curves that no other take uses."""
    scene, gone = editor.scene, [stack]
    for kind in ("AnimationLayer", "AnimationCurveNode", "AnimationCurve", None):
        owners = set(gone)
        for element in gone:
            editor.remove(element)
        if kind is not None:
            below = (
                source
                for owner in gone
                for source in (
                    *scene.sources(owner, kind),
                    *scene.by_property(owner, kind).values(),
                )
            )
            gone = [
                element
                for element in below
                if all(t in owners or t.kind != gone[0].kind for t, _ in scene.targets(element))
            ]
    takes = editor.section("Takes")
    kept = [r for r in takes.children if r.name != "Take" or list(r.values[:1]) != [stack.name]]
    editor.set_section(takes.with_children(kept))


def _add_curve(editor: Editor, ticks: Any, column: Doubles) -> np.int64:
    is_still = np.ptp(column) <= 1e-7 * max(np.abs(column).max(), 1)
    keys = sorted({0, len(ticks) - 1}) if is_still else slice(None)
    values = column[keys].astype(np.float32)
    children = leaves(
        Default=float(values[0]),
        KeyVer=4009,
        KeyTime=ticks[keys],
        KeyValueFloat=values,
        KeyAttrFlags=np.array([LINEAR], np.int32),
        KeyAttrDataFloat=np.zeros(4, np.float32),
        KeyAttrRefCount=np.array([len(values)], np.int32),
    )
    return editor.add("AnimationCurve", "", "", children, "AnimCurve")
