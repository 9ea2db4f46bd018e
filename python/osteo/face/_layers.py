"""Mixes expressions in layers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from osteo._base import arrays, expect
from osteo._base.words import fits
from osteo._errors import InputError
from osteo._model.clip import Mode, adds


@dataclass(frozen=True)
class Layer:
    """Shape values that `mix` lays over an expression.

    Attributes:
        values: The value of each shape, by name: a number, or an array for the frames of a clip.
        amount: The layer's strength: a number, or an array for the frames of a clip.
        mode: "override" replaces the values under the layer, and "add" adds to them. An override
            also takes to 0 the shapes in its mask that it has no value for.
        mask: Case-insensitive patterns for the shapes that the layer affects, such as "mouth*"; or
            a fraction for each pattern, of which the last match counts. Default:
            the shapes in `values`.
    """

    __module__ = "osteo.face"

    values: Mapping[str, ArrayLike]
    amount: ArrayLike = field(default=1.0, kw_only=True)
    mode: Mode = field(default="override", kw_only=True)
    mask: str | Sequence[str] | Mapping[str, float] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        _checked("values", self.values)
        arrays.finite("amount", self.amount, (...,))
        adds(self.mode)
        self._mask_weights()

    def _mask_weights(self) -> dict[str, float]:
        """Returns the fraction that each pattern of the mask lets through."""
        if isinstance(self.mask, Mapping):
            weights = expect.by_name("mask", self.mask, "fractions")
            return {p: arrays.number(f"mask[{p!r}]", weight, 0, 1) for p, weight in weights.items()}
        return dict.fromkeys(() if self.mask is None else expect.names("mask", self.mask), 1.0)

    def _mask_weight(self, name: str) -> float:
        if self.mask is None:
            return float(name in self.values)
        matching = [
            weight for pattern, weight in self._mask_weights().items() if fits(name, pattern)
        ]
        return matching[-1] if matching else 0.0


def mix(base: Mapping[str, ArrayLike], *layers: Layer, clamp: bool = True) -> dict[str, Any]:
    """Returns the value of each shape after `layers` are applied to `base`, in order.

    With `clamp`, the results are clamped to the range 0 to 1.
    """
    values, clamp = _checked("base", base), expect.flag("clamp", clamp)
    for index, layer in enumerate(layers):
        layer_values = _checked("values", expect.instance(f"layers[{index}]", layer, Layer).values)
        amount, additive = arrays.finite("amount", layer.amount, (...,)), adds(layer.mode)
        for name in values | layer_values:
            if weight := layer._mask_weight(name):
                under, over = values.get(name, 0), layer_values.get(name, 0)
                try:
                    values[name] = under + weight * amount * (over if additive else over - under)
                except ValueError:
                    raise InputError(f"{name!r} is given for different counts of frames") from None
    return {
        name: (np.clip(value, 0, 1) if clamp else value) * 1.0 for name, value in values.items()
    }


def _checked(argument: str, values: Mapping[str, ArrayLike]) -> dict[str, Any]:
    return {
        name: arrays.finite(f"{argument}[{name!r}]", value, (...,))
        for name, value in expect.by_name(argument, values, "values").items()
    }
