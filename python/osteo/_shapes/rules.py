"""Shapes that other shapes drive: in-betweens and correctives."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._errors import InputError


class Rules:
    """Checked in-betweens and correctives. `index` gives the index of a shape from its name."""

    def __init__(
        self,
        index: Callable[[str], int],
        inbetweens: Mapping[str, tuple[str, float]] | None,
        correctives: Mapping[str, Sequence[str]] | None,
    ) -> None:
        self.inbetweens: dict[str, tuple[str, float]] = {}
        self.correctives: dict[str, tuple[str, ...]] = {}
        if inbetweens is not None:
            for name, rule in expect.by_name("inbetweens", inbetweens, "(name, value)").items():
                self.inbetweens[name] = read_inbetween(f"inbetweens[{name!r}]", rule)
        if correctives is not None:
            for name, drivers in expect.by_name("correctives", correctives, "names").items():
                self.correctives[name] = tuple(expect.names(f"correctives[{name!r}]", drivers))
        self.driven = {*self.inbetweens, *self.correctives}
        # By main shape, then by its value: the shape that is whole at that value.
        self._shape_at_value: dict[int, dict[float, int]] = {}
        for name, (main, at) in self.inbetweens.items():
            shape_at = self._shape_at_value.setdefault(index(main), {1.0: index(main)})
            if at == 0 or at in shape_at or main in self.driven or name in self.correctives:
                raise InputError(
                    f"the in-between {name!r} needs a value of its own between 0 and 1, on a shape "
                    "that follows no other"
                )
            shape_at[at] = index(name)
        self._products = {
            index(name): list(map(index, drivers)) for name, drivers in self.correctives.items()
        }
        for name, drivers in self.correctives.items():
            if not drivers or self.driven.intersection(drivers):
                raise InputError(f"the corrective {name!r} needs shapes that follow no other")

    def apply(self, values: Doubles) -> Doubles:
        """Turns (..., shapes) values into amounts. A driven shape's own value is added on top."""
        amounts = values.copy() if self.driven else values
        for shape, drivers in self._products.items():
            amounts[..., shape] += np.clip(values[..., drivers], 0, 1).prod(axis=-1)
        for main, shape_at in self._shape_at_value.items():
            knots, value = np.array([0, *sorted(shape_at)]), values[..., main]
            span = np.clip(np.searchsorted(knots, value) - 1, 0, len(knots) - 2)
            fraction = (value - knots[span]) / (knots[span + 1] - knots[span])
            amounts[..., main] = 0
            for place, at in enumerate(knots[1:], start=1):
                amounts[..., shape_at[at]] += fraction * (span == place - 1) + (1 - fraction) * (
                    span == place
                )
        return amounts


def read_inbetween(argument: str, rule: object) -> tuple[str, float]:
    """Checks an in-between's rule, and returns the main shape's name and value."""
    if len(parts := expect.one_or_more(rule)) != 2 or not isinstance(parts[0], str):
        raise InputError(f"{argument} must be a shape's name and a value, not {rule!r:.60}")
    return parts[0], arrays.number(argument, parts[1], 0, 1)
