"""A body's natural limits beside a host's own, which are about each bone's own axes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from osteo import ik, rotations
from osteo._base.arrays import Doubles

_ALIGNED = np.cos(np.radians(10))  # A hinge this near to a bone's X or Z is taken to be that axis.


class BoneLimit(NamedTuple):
    """A limit about a bone's own axes, counted from rest."""

    limit: ik.Limit
    stiffness: Doubles
    is_loose: bool  # It stands for a hinge that is along neither X nor Z, and so allows more.


def in_own_axes(natural: ik.Limit, stiffness: ArrayLike) -> BoneLimit:
    """Returns the nearest that a host's own settings come to a natural limit and its stiffness."""
    axes, bounds = rotations.to_matrix(natural.axes), natural._bounds().T
    own_stiffness = axes**2 @ np.asarray(stiffness)
    if bounds[2].any() or not bounds[0].any():
        reaches = [(-_reach(natural, -axis), _reach(natural, axis)) for axis in np.eye(3)]
        return BoneLimit(ik.Limit(*reaches), own_stiffness, is_loose=False)
    hinge, twist = axes[:, 0], np.abs(axes[:, 1]) * bounds[1, 1]
    is_loose = bool(np.abs(hinge[::2]).max() < _ALIGNED)
    # An oblique hinge gets the whole quadrant that holds it, so it still cannot bend backwards.
    signs = np.sign(hinge) * (np.abs(hinge) > (np.sqrt(1 - _ALIGNED**2) if is_loose else 0.5))
    ranges = np.sort(signs[:, None] * bounds[0], axis=1)
    if twist.any():
        ranges[twist.argmax()] = -twist.max(), twist.max()
    return BoneLimit(ik.Limit(*map(tuple, ranges + 0.0)), own_stiffness, is_loose)


def _reach(limit: ik.Limit, axis: Doubles) -> float:
    """Returns how far the joint can turn from rest about one of its own axes."""
    steps = np.radians(np.arange(180.0))
    angles, (low, high) = (
        limit._angles(rotations.from_vector(steps[:, None] * axis)),
        limit._bounds(),
    )
    # The swings bound an ellipse in the sines of their half angles, and the twist stands alone.
    radii = np.maximum(np.where(angles > 0, high, -low), np.radians(1.5))
    swing = np.linalg.norm(angles[:, ::2], axis=1, keepdims=True)
    sines = angles[:, ::2] * np.sinc(swing / (2 * np.pi)) / 2
    used = np.maximum(
        np.linalg.norm(sines / np.sin(radii[:, ::2] / 2), axis=1),
        np.abs(angles[:, 1]) / radii[:, 1],
    )
    outside = np.append(used > max(used[0], 1) + 1e-6, True)
    reach = steps[outside.argmax() - 1]
    return float(reach if reach > np.radians(3) else 0)


def own_limits(
    natural: ik.BodyLimits, own: Mapping[str, ik.Limit], *, complete: bool
) -> dict[str, ik.Limit]:
    """Returns those of a host's limits that restrict anything.

    With `complete`, a knee or an elbow that only has an axis locked gets its natural range about
    the other, since it would otherwise still bend backwards.
    """
    limits = {name: limit for name, limit in own.items() if limit != ik.Limit()}
    for name, limit in limits.items() if complete else ():
        if {limit.x, limit.z} == {None, (0, 0)} and name in natural.limits:
            hinge = in_own_axes(natural.limits[name], np.zeros(3)).limit
            x, z = (hinge.x, limit.z) if limit.x is None else (limit.x, hinge.z)
            if natural.limits[name].z == (0, 0) and x != z:
                limits[name] = ik.Limit(x, limit.y, z, yields=True)
    return limits
