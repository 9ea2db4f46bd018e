"""Samples an FBX take, with its layers blended."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from osteo import rotations
from osteo._base.arrays import Doubles
from osteo._model.track import frame_times, merged_times
from osteo.io._fbx.curves import Curve
from osteo.io._fbx.nodes import PROPERTIES
from osteo.io._fbx.scene import Element, Scene

_ADDITIVE, _OVERRIDE, _PASSTHROUGH = range(3)  # These are the values of a layer's `BlendMode`.
_KEYS_IN_A_FRAME = 8  # Keys that are denser than this are resampled.


class Take:
    """An animation stack. Each of its layers has curve nodes, which animate one property each."""

    def __init__(self, scene: Scene, stack: Element) -> None:
        self._scene, self.stack = scene, stack
        layers = scene.sources(stack, "AnimationLayer")
        solo = [layer for layer in layers[1:] if layer.number("Solo", 0)]
        self._layers = layers[:1] + [one for one in solo or layers[1:] if not one.number("Mute", 0)]
        # By object's id and property, each layer's curve node with its curves by component.
        self._curves: dict[tuple[Any, str], dict[Element, tuple[Element, dict[str, Curve]]]] = {}
        for layer in self._layers:
            for node in scene.sources(layer, "AnimationCurveNode"):
                elements = scene.by_property(node, "AnimationCurve").items()
                curves = {name: Curve(scene, element) for name, element in elements}
                curves = {name: curve for name, curve in curves.items() if len(curve.times)}
                for target, name in scene.targets(node):
                    self._curves.setdefault((target.id, name), {})[layer] = node, curves

    def animates(self, element: Element, name: str) -> bool:
        return (element.id, name) in self._curves

    def times(self, spend: Callable[[int], object]) -> Doubles:
        """Returns the frames and the keys within the take's range, or none if it has no key.

        `spend` is told the number of frames before they are made.
        """
        pairs = (pair for by_layer in self._curves.values() for pair in by_layer.values())
        curves = [curve for _, own in pairs for curve in own.values()]
        if not len(keys := merged_times(*(curve.corners for curve in curves))):
            return keys
        ticks, rate = self._scene.ticks_per_second, self._scene.frame_rate
        start, stop = (self.stack.number(name, 0) / ticks for name in ("LocalStart", "LocalStop"))
        if not (start < stop and start <= keys[-1] and keys[0] <= stop):
            start, stop = keys[0], keys[-1]
        first, last = max(start, keys[0]), min(stop, keys[-1])
        if any(curve.goes_on for curve in curves):
            first, last = start, stop
        spend(int((last - first) * rate))
        keys = keys[(start < keys) & (keys < stop)]
        if len(keys) > _KEYS_IN_A_FRAME * max((last - first) * rate, 100):
            keys, rate = keys[:0], _KEYS_IN_A_FRAME * rate
        frames = frame_times(np.ceil(first * rate - 1e-4) / rate, last, rate)
        # A key that is a rounding error away from a frame stands for that frame.
        nearest = np.interp(frames, keys, np.arange(len(keys))).round() if len(keys) else None
        if nearest is not None:
            frames = frames[np.abs(frames - keys[nearest.astype(int)]) > 1e-4]
        return merged_times(np.array([start, stop]), keys, frames)

    def sample(
        self, element: Element, name: str, saved: Doubles, times: Doubles, order: Any = "XYZ"
    ) -> Doubles:
        """Returns a property's (times, components) values. `order` is that of a rotation."""
        values = np.tile(saved, (len(times), 1))
        for layer, (node, curves) in self._curves.get((element.id, name), {}).items():
            own = _sample_node(node, curves, name, saved, times)
            mode = layer.number("BlendMode", _ADDITIVE)
            if layer is self._layers[0] or mode not in (_ADDITIVE, _PASSTHROUGH):
                values = own
            else:
                values = _blended(layer, name, values, own, self._weight(layer, times), order)
        return values

    def _weight(self, layer: Element, times: Doubles) -> Doubles:
        percent = np.array([layer.number("Weight", 100)])
        for node, curves in self._curves.get((layer.id, "Weight"), {}).values():
            percent = _sample_node(node, curves, "Weight", percent[:1].ravel(), times)
        return np.broadcast_to(np.clip(percent / 100, 0, 1), (len(times), 1))


def is_moved(scene: Scene, model: Element) -> bool:
    """Returns whether any take has keys that change a model's own transform."""
    return any(
        len(np.unique(curve.record.array("KeyValueFloat", float))) > 1
        for node, name in scene.all_by_property(model, "AnimationCurveNode")
        if name in PROPERTIES
        for curve in scene.by_property(node, "AnimationCurve").values()
    )


def _sample_node(
    node: Element, curves: dict[str, Curve], name: str, saved: Doubles, times: Doubles
) -> Doubles:
    """Samples a curve node. A component with no curve has the node's own value."""
    keys = ["d|X", "d|Y", "d|Z"] if len(saved) == 3 else [next(iter(curves), f"d|{name}")]
    return np.column_stack(
        [
            curves[key].sample(times) if key in curves else np.full(len(times), node.number(key, x))
            for key, x in zip(keys, saved, strict=True)
        ]
    )


def _blended(
    layer: Element, name: str, below: Doubles, own: Doubles, weight: Doubles, order: Any
) -> Doubles:
    adds = layer.number("BlendMode", _ADDITIVE) == _ADDITIVE
    if name == "Lcl Rotation" and not layer.number("RotationAccumulationMode", 0):
        start, end = (rotations.from_euler(np.radians(one), order=order) for one in (below, own))
        end = rotations.multiply(start, end) if adds else end
        return np.degrees(
            rotations.to_euler(rotations.slerp(start, end, weight[:, 0]), order=order)
        )
    kept = np.ones_like(weight) if adds else 1 - weight
    if name == "Lcl Scaling" and not layer.number("ScaleAccumulationMode", 0):
        size = np.abs(below) ** kept * np.abs(own) ** weight
        scaled: Doubles = size * np.sign(below) ** (kept > 0) * np.sign(own) ** (weight > 0)
        return scaled
    return below * kept + own * weight
