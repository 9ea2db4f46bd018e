"""Finds the centres of a head's eyeballs."""

from __future__ import annotations

from itertools import product

import numpy as np

from osteo._base.arrays import Doubles
from osteo._placement.body import Points
from osteo._placement.proxy import Proxy

# An eyeball's radius, as a fraction of the head's length.
_SMALLEST, _LARGEST = 0.025, 0.3
# A shell with less of its sphere than this is an iris or a painted patch, and shows no centre.
_LEAST_COVERAGE = 0.1


def find_eyes(proxy: Proxy, body: Points, axes: Doubles, on_four_legs: bool) -> Points:
    """Returns "leftEye" and "rightEye" if the head has a pair of round shells at its face."""
    middle = (body["head"] + body["headTip"]) / 2
    length = float(np.linalg.norm(body["headTip"] - body["head"]))
    centres, radii, coverages, centroids = proxy.balls(middle, 0.9 * length)
    places, facings = (centres - middle) @ axes / length, (centroids - centres) @ axes
    fit = (radii > _SMALLEST * length) & (radii < _LARGEST * length) & (coverages > _LEAST_COVERAGE)
    fit &= facings[:, 2] > -0.3 * radii
    if not on_four_legs:  # Earrings, buns and the balls on a hat are elsewhere.
        fit &= (places[:, 2] > 0.3 * abs(places[:, 0])) & (abs(places[:, 1]) < 0.4)
    chosen = np.flatnonzero(fit)
    chosen = chosen[np.argsort(-(radii**2 * np.minimum(coverages, 1))[chosen])[:24]]
    for left, right in product(chosen, repeat=2):
        across, *askew = (centres[left] - centres[right]) @ axes
        if (
            across > 1.2 * radii[left]
            and np.hypot(*askew) < 0.35 * across
            and abs(places[left, 0] + places[right, 0]) * length < across
            and abs(np.log(radii[left] / radii[right])) < 0.25
        ):
            return {"leftEye": centres[left], "rightEye": centres[right]}
    return {}
