"""Shapes that follow others: in-betweens and correctives."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from osteo import _arrays
from osteo._arrays import Doubles
from osteo._errors import InputError


class Rules:
    def __init__(
        self,
        index: Callable[[str], int],
        inbetweens: Mapping[str, tuple[str, float]],
        correctives: Mapping[str, Sequence[str]],
    ) -> None:
        try:
            self.inbetweens = {
                n: (main, _arrays.number(f"inbetweens[{n!r}]", at, 0, 1))
                for n, (main, at) in inbetweens.items()
            }
            self.correctives = {
                name: (drivers,) if isinstance(drivers, str) else tuple(drivers)
                for name, drivers in correctives.items()
            }
        except InputError:
            raise
        except (AttributeError, TypeError, ValueError):
            raise InputError(
                "inbetweens must map names to (name, value), and correctives to names"
            ) from None
        self.driven = {*self.inbetweens, *self.correctives}
        self._stops: dict[int, dict[float, int]] = {}  # By main shape, then by value.
        for name, (main, at) in self.inbetweens.items():
            stops = self._stops.setdefault(index(main), {1.0: index(main)})
            if at == 0 or at in stops or main in self.driven or name in self.correctives:
                raise InputError(
                    f"the in-between {name!r} needs a value of its own between 0 and 1, on a shape "
                    "that follows no other"
                )
            stops[at] = index(name)
        self._products = {
            index(name): list(map(index, drivers)) for name, drivers in self.correctives.items()
        }
        for name, drivers in self.correctives.items():
            if not drivers or self.driven.intersection(drivers):
                raise InputError(f"the corrective {name!r} needs shapes that follow no other")

    def apply(self, values: Doubles) -> Doubles:
        """(..., shapes) amounts. A value given for a shape that follows others is added."""
        amounts = values.copy() if self.driven else values
        for shape, drivers in self._products.items():
            amounts[..., shape] += np.clip(values[..., drivers], 0, 1).prod(axis=-1)
        for main, stops in self._stops.items():
            knots, value = np.array([0, *sorted(stops)]), values[..., main]
            span = np.clip(np.searchsorted(knots, value) - 1, 0, len(knots) - 2)
            share = (value - knots[span]) / (knots[span + 1] - knots[span])
            amounts[..., main] = 0
            for place, at in enumerate(knots[1:], start=1):
                amounts[..., stops[at]] += share * (span == place - 1) + (1 - share) * (
                    span == place
                )
        return amounts
