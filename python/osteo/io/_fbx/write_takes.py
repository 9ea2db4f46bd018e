"""Adds takes to an FBX file, and removes them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from osteo._base.arrays import Doubles
from osteo.io._fbx.curves import LINEAR
from osteo.io._fbx.editor import Editor, animatable, properties
from osteo.io._fbx.geometry import Geometry
from osteo.io._fbx.nodes import PROPERTIES, Nodes
from osteo.io._fbx.records import Record, leaf, leaves
from osteo.io._fbx.scene import Element

Channel = tuple[Any, str]  # An object's id and one of its properties.
Keys = dict[Channel, Doubles]  # The values are (frames, components).
_NODE_NAMES = dict(zip(PROPERTIES, "TRS", strict=True))


def model_keys(nodes: Nodes, matrices: Mapping[int, Doubles]) -> Keys:
    """Returns the keys that give the models these (frames, 4, 4) local matrices.

    A translation or a scale that stays as the model has it gets no keys.
    """
    return {
        (nodes.all[index].element.id, name): values.astype(np.float32)
        for index, channels in nodes.channels(matrices).items()
        for name, values, saved in zip(PROPERTIES, channels, nodes.all[index].saved, strict=True)
        if values is channels.rotation or np.abs(values - saved).max() > 2e-6 * np.abs(saved).max()
    }


def shape_keys(geometry: Geometry, weights: Mapping[str, Doubles]) -> Keys:
    """Returns the keys that give the mesh's shapes these (frames,) morph weights."""
    keys: Keys = {}
    for name, shape in geometry.shapes.items():
        if name in weights:
            key = shape.channel.id, "DeformPercent"
            keys[key] = keys.get(key, 0) + shape.percent * weights[name][:, None]
    return keys


def add_take(
    editor: Editor, name: str, times: Doubles, keys: Keys, stale: Collection[Channel] = ()
) -> None:
    """Adds a take with linear keys, in place of any take of that name.

    The new take inherits the old one's curves, such as a camera's, apart from those of `stale`.
    """
    ticks = (times * editor.scene.ticks_per_second).round().astype(np.int64)
    ends, layers = {"Start": ticks[0], "Stop": ticks[-1]}, list[Any]()
    for old in (stack for stack in editor.scene.all("AnimationStack") if stack.name == name):
        kept, is_whole = _remove_take(editor, old, stale)
        layers += (layer.id for layer in kept)
        if kept and is_whole:
            ends["Start"] = np.int64(old.number("LocalStart", ticks[0])).clip(max=ticks[0])
            ends["Stop"] = np.int64(old.number("LocalStop", ticks[-1])).clip(min=ticks[-1])
    span = [
        (kind + end, "KTime", "Time", "", tick)
        for kind in ("Local", "Reference")
        for end, tick in ends.items()
    ]
    stack = editor.add("AnimationStack", name, "", [properties(*span)], "AnimStack")
    layers = layers or [editor.add("AnimationLayer", "BaseLayer", "", [properties()], "AnimLayer")]
    for layer in layers:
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
        editor.connect(node, layers[0])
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


def remove_curves(editor: Editor, node: Element) -> None:
    """Removes a curve node, with the curves that no other one uses."""
    editor.remove(node)
    for curve in editor.scene.by_property(node, "AnimationCurve").values():
        if all(target is node for target, _ in editor.scene.targets(curve)):
            editor.remove(curve)


def _remove_take(
    editor: Editor, stack: Element, stale: Collection[Channel]
) -> tuple[list[Element], bool]:
    """Removes a take and its curves for `stale`.

    Returns its layers if other curves remain in them, and whether no curve was removed.
    """
    scene, layers = editor.scene, editor.scene.sources(stack, "AnimationLayer")
    own = [layer for layer in layers if len(scene.targets(layer)) == 1]
    nodes = {node for layer in own for node in scene.sources(layer, "AnimationCurveNode")}
    gone = {n for n in nodes if any((target.id, key) in stale for target, key in scene.targets(n))}
    is_kept = any(scene.by_property(node, "AnimationCurve") for node in nodes - gone)
    for node in gone if is_kept else nodes:
        remove_curves(editor, node)
    for element in [stack] if is_kept else [stack, *own]:
        editor.remove(element)
    takes = editor.section("Takes")
    others = [r for r in takes.children if r.name != "Take" or list(r.values[:1]) != [stack.name]]
    editor.set_section(takes.with_children(others))
    return (own if is_kept else []), not gone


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
