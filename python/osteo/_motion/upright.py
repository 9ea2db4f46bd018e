"""Which way is up in a motion.

A file's rest pose may lie along another axis than the one that its motion stands on. But a body may
also lie or swim for a whole clip, and only the floor tells the two apart.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from osteo._anatomy.humanoid import ARM, LEG, SIDES
from osteo._base import arrays
from osteo._base.arrays import Doubles
from osteo._base.report import Finding
from osteo._motion.figure import Figure, arc, axes_of, snapped, unit

_FIX = "; if that is wrong, set up= or --up"


def axes_of_motion(
    source: Figure, skinning: Doubles, given: ArrayLike | None, *, has_rest: bool
) -> tuple[Doubles, list[Finding]]:
    """Its left, up and ahead as columns; and a finding, if those are a guess."""
    heads, tails = source.posed(skinning)
    if given is not None:
        return _axes(source, heads[0], arrays.direction("up", given)), []
    ankles, shoulders = (
        np.array([source.limb(limb, side, heads, tails)[corner] for side in SIDES])
        for limb, corner in ((LEG, 2), (ARM, 0))
    )
    body, rest_up = (shoulders - ankles).mean(axis=0), source.axes[:, 1]
    if (unit(body) @ rest_up > 0.8).mean() > 0.1:
        return source.axes, []
    up = snapped(body.mean(axis=0), 0)
    if not has_rest:
        return _axes(source, heads[0], up), []

    heights = heads[:, list(source.parts.values())] @ rest_up / np.linalg.norm(body, axis=1).max()
    lies = -0.04 < heights.min() < 0.2 and heights.max() < 1.2  # On the floor of its rest pose.
    low, usual = np.quantile((ankles @ up).min(axis=0) / source.leg_length, [0.1, 0.5])
    stands = -0.3 < low < 0.4 and usual - low < 0.3
    if stands and not lies and up @ rest_up < 0.8:
        message = f"the motion stands on {_spelt(up)}, unlike its rest pose, and was turned upright"
        finding = Finding(kind="turned_upright", message=message + _FIX, severity="warning")
        return _axes(source, heads[0], up), [finding]
    message = f"the body is never upright, with {_spelt(rest_up)} taken for up"
    return source.axes, [Finding(kind="never_upright", message=message + _FIX)]


def _axes(source: Figure, heads: Doubles, up: Doubles) -> Doubles:
    """With another up than at rest, the first frame gives the facing, unless it is on its side."""
    across, rest_up = unit(source.across(heads)), source.axes[:, 1]
    if up @ rest_up > 0.8 or abs(across @ up) > 0.9:
        return arc(rest_up, up) @ source.axes
    return axes_of(across, up)


def _spelt(way: Doubles) -> str:
    axis = np.abs(way).argmax()
    return ("+" if way[axis] > 0 else "-") + "XYZ"[axis]
