"""Decides which direction is up in a motion.

A file's rest pose may stand along another axis than its motion does. But a body may also lie or
swim for a whole clip, and only its height above the floor tells the two cases apart.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from osteo._anatomy.build import unit
from osteo._base import arrays
from osteo._base.arrays import Doubles
from osteo._base.report import Finding
from osteo._motion.matched_body import END, TOP, MatchedBody, body_axes, shortest_arc, snap_to_axis

_HOW_TO_OVERRIDE = "; if that is wrong, set up= or --up"


def axes_of_motion(
    source: MatchedBody, skinning: Doubles, given: ArrayLike | None, *, has_rest: bool
) -> tuple[Doubles, list[Finding]]:
    """Returns the motion's left, up and forward axes as columns, and a finding if up is in doubt.

    `given` is the user's up direction, if any. `has_rest` is false if the rest pose was inferred.
    """
    heads = np.einsum(
        "fjik,jk->fji", skinning[..., :3, :], np.insert(source.original.heads, 3, 1, axis=1)
    )
    if given is not None:
        return _axes(source, heads[0], arrays.direction("up", given)), []
    if source.on_four_legs:
        return source.axes, []
    points = source.points(skinning).swapaxes(0, 1)
    ankles, shoulders = points[:2, :, END], points[2:, :, TOP]
    body, rest_up = (shoulders - ankles).mean(axis=0), source.axes[:, 1]
    if (unit(body) @ rest_up > 0.8).mean() > 0.1:
        return source.axes, []
    up = snap_to_axis(body.mean(axis=0), 0)
    if not has_rest:
        return _axes(source, heads[0], up), []

    heights = heads[:, list(source.parts.values())] @ rest_up / np.linalg.norm(body, axis=1).max()
    # Whether the body lies on the floor of its rest pose.
    lies = -0.04 < heights.min() < 0.2 and heights.max() < 1.2
    low, usual = np.quantile((ankles @ up).min(axis=0) / source.leg_length, [0.1, 0.5])
    stands = -0.3 < low < 0.4 and usual - low < 0.3
    if stands and not lies and up @ rest_up < 0.8:
        message = (
            f"the motion stands on {_axis_name(up)}, unlike its rest pose, and was turned upright"
        )
        finding = Finding(
            kind="turned_upright", message=message + _HOW_TO_OVERRIDE, severity="warning"
        )
        return _axes(source, heads[0], up), [finding]
    message = f"the body is never upright, with {_axis_name(rest_up)} taken for up"
    return source.axes, [Finding(kind="never_upright", message=message + _HOW_TO_OVERRIDE)]


def _axes(source: MatchedBody, heads: Doubles, up: Doubles) -> Doubles:
    """Returns the body's axes for the direction `up`, given the first frame's `heads`.

    If `up` is not the rest pose's, that frame gives the facing, unless the body lies on its side.
    """
    across, rest_up = unit(source.across(heads)), source.axes[:, 1]
    if up @ rest_up > 0.8 or abs(across @ up) > 0.9:
        return shortest_arc(rest_up, up) @ source.axes
    return body_axes(across, up)


def _axis_name(direction: Doubles) -> str:
    axis = np.abs(direction).argmax()
    return ("+" if direction[axis] > 0 else "-") + "XYZ"[axis]
