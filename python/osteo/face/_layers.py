"""Mixing expressions."""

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
    """Values to put over an expression.

    Attributes:
        values: By shape: numbers, or arrays for the frames of a clip.
        amount: How much of it; a number or such an array.
        mode: "override" what is under it, or "add" to that. An override also takes to 0 the shapes
            in its mask that it has no value for.
        mask: Patterns for the shapes that it touches, such as "mouth*", in any case of letters; or
            a fraction for each pattern, of which the last match counts. Default: those in `values`.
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
        self._shares()

    def _shares(self) -> dict[str, float]:
        """By pattern."""
        if isinstance(self.mask, Mapping):
            shares = expect.by_name("mask", self.mask, "fractions")
            return {p: arrays.number(f"mask[{p!r}]", share, 0, 1) for p, share in shares.items()}
        return dict.fromkeys(() if self.mask is None else expect.names("mask", self.mask), 1.0)

    def _share(self, name: str) -> float:
        if self.mask is None:
            return float(name in self.values)
        matching = [share for pattern, share in self._shares().items() if fits(name, pattern)]
        return matching[-1] if matching else 0.0


def mix(base: Mapping[str, ArrayLike], *layers: Layer, clamp: bool = True) -> dict[str, Any]:
    """A base expression with layers over it, in order. With `clamp`, values end within 0 and 1."""
    values, clamp = _checked("base", base), expect.flag("clamp", clamp)
    for index, layer in enumerate(layers):
        own = _checked("values", expect.instance(f"layers[{index}]", layer, Layer).values)
        amount, additive = arrays.finite("amount", layer.amount, (...,)), adds(layer.mode)
        for name in values | own:
            if share := layer._share(name):
                under, over = values.get(name, 0), own.get(name, 0)
                try:
                    values[name] = under + share * amount * (over if additive else over - under)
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
