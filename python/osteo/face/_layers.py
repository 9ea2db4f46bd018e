"""Mixing expressions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from osteo import _arrays, _expect
from osteo._errors import InputError


@dataclass(frozen=True)
class Layer:
    """Values to put over an expression.

    Attributes:
        values: By shape: numbers, or arrays for the frames of a clip.
        amount: How much of it; a number or such an array.
        mode: "add" to what is under it, or "override" that. An override also takes to 0 the shapes
            in its mask that it has no value for.
        mask: Patterns for the shapes that it touches, such as "mouth*", in any case of letters; or
            a fraction for each pattern, of which the last match counts. Default: those in `values`.
    """

    __module__ = "osteo.face"

    values: Mapping[str, ArrayLike]
    amount: ArrayLike = 1.0
    mode: Literal["add", "override"] = field(default="add", kw_only=True)
    mask: str | Sequence[str] | Mapping[str, float] | None = field(default=None, kw_only=True)

    def _share(self, name: str) -> float:
        if self.mask is None:
            return float(name in self.values)
        patterns = [self.mask] if isinstance(self.mask, str) else self.mask
        shares = patterns if isinstance(patterns, Mapping) else dict.fromkeys(patterns, 1.0)
        matching = [
            share
            for p, share in shares.items()
            if p == name or fnmatchcase(name.casefold(), p.casefold())
        ]
        return _arrays.number("mask", matching[-1], 0, 1) if matching else 0.0


def mix(base: Mapping[str, ArrayLike], *layers: Layer, clamp: bool = True) -> dict[str, Any]:
    """A base expression with layers over it, in order. With `clamp`, values end within 0 and 1."""
    values: dict[str, Any] = {
        name: _arrays.finite(f"base[{name!r}]", v, (...,)) for name, v in base.items()
    }
    for layer in layers:
        adds = (
            _expect.one_of(
                "mode", _expect.instance("layers", layer, Layer).mode, ("add", "override")
            )
            == "add"
        )
        amount = _arrays.finite("amount", layer.amount, (...,))
        for name in {**values, **layer.values}:
            if share := layer._share(name):
                under, over = (
                    values.get(name, 0),
                    _arrays.finite(f"values[{name!r}]", layer.values.get(name, 0), (...,)),
                )
                try:
                    values[name] = under + share * amount * (over if adds else over - under)
                except ValueError:
                    raise InputError(f"{name!r} is given for different counts of frames") from None
    return {
        name: (np.clip(value, 0, 1) if clamp else value) * 1.0 for name, value in values.items()
    }
