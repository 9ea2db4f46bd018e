"""Finds the floor of a motion, and the path over it that a target's hips should take."""

from __future__ import annotations

import numpy as np

from osteo._base.arrays import Doubles
from osteo._base.numerics import smoothstep
from osteo._motion.flesh import guessed_seat
from osteo._motion.matched_body import MIDDLE, TOP, MatchedBody

# Lengths are in leg lengths. A body that stands this near a likely floor is standing on it.
_CALIBRATION = 0.15
_MOST_HOVER = 0.8  # The highest above a likely floor that a body may sit or lie.
_SEATED = 0.3  # Hips begin to count as on the floor this far above their seat.
_KNEELING = 0.25  # A knee begins to count as on the floor below this height.


def clearances(body: MatchedBody) -> Doubles:
    """Returns how far above the floor the point of contact of each leg is at rest."""
    heights: Doubles = body.corners[body.legs, body.contact] @ body.up - body.floor
    return heights


def floor_of(source: MatchedBody, points: Doubles, up: Doubles, rest_floor: float | None) -> float:
    """Returns the height of the floor under a motion.

    Many files rest with their hips at the origin, and a capture is often a little off its floor. So
    the frames in which a leg stands decide among the likely floors. Without any, as on a stool, the
    body's height is believed.

    Args:
        source: The body.
        points: Its `points` in each frame.
        up: The up direction for those.
        rest_floor: The floor of its rest pose, if the motion stands along the same axis.
    """
    length, legs = source.leg_length, points[:, source.legs]
    levels = legs[:, :, source.contact] @ up - clearances(source)
    drops = (legs[:, :, TOP] - legs[:, :, source.contact]) @ up
    rest = source.corners[source.legs]
    stands = drops > 0.8 * (rest[:, TOP] - rest[:, source.contact]) @ source.up
    standing = np.where(stands, levels, np.inf).min(axis=1)[stands.any(axis=1)]
    likely = [*([] if rest_floor is None else [rest_floor]), 0.0]
    for floor in likely:
        near = standing[np.abs(standing - floor) < _CALIBRATION * length]
        if len(near) > 0.05 * len(standing):
            return float(np.quantile(near, 0.1))
    is_on_origin = rest_floor is not None and abs(rest_floor) < 0.05 * length
    if len(standing):
        lowest = float(np.quantile(standing, 0.1))
        return likely[0] if is_on_origin and lowest > likely[0] else lowest
    lowest = float(np.quantile((points @ up).min(axis=(1, 2)), 0.1))
    fitting = [own for own in likely if -_CALIBRATION < (lowest - own) / length < _MOST_HOVER]
    return fitting[0] if fitting else likely[0] if is_on_origin else lowest - 0.08 * length


def hip_path(
    source: MatchedBody, target: MatchedBody, points: Doubles, origin: Doubles, seat: float
) -> Doubles:
    """Returns the path of the target's hips: the source's from `origin`, scaled by the legs.

    Near the floor the flesh counts and not the legs. `seat` is the target's, as in `Flesh`.
    """
    up, scale = target.up, target.leg_length / source.leg_length
    moves = scale * (points[:, :2, TOP].mean(axis=1) - origin)
    # Heels of another height raise a body that stands, but not one that lies.
    heels = clearances(target)[:2].mean() - scale * clearances(source)[:2].mean()
    theirs = scale * guessed_seat(source)
    standing = max(0.7 * (target.hips @ up - target.floor), 1.2 * theirs)
    rises = np.interp(moves @ up, (theirs, standing), (0, heels))
    if not target.on_four_legs:
        clear = max(theirs, seat) + _SEATED * target.leg_length
        rises += np.interp(moves @ up, (0, theirs, clear), (0, seat - theirs, 0))
    path: Doubles = place_on_floor(target, target.hips) + moves + np.outer(rises, up)
    return path


def place_on_floor(body: MatchedBody, point: Doubles) -> Doubles:
    below: Doubles = point + (body.floor - point @ body.up) * body.up
    return below


def kneeling_lift(target: MatchedBody, wanted_heights: Doubles, points: Doubles) -> Doubles:
    """Returns how far the body must rise for knees on the floor to be at their (frames, 2) heights.

    That differs from the hips' own path if the thigh and the shin have other proportions.
    """
    weights = smoothstep(2 - 2 * wanted_heights / (_KNEELING * target.leg_length))
    gaps = wanted_heights - (points[:, :2, MIDDLE] @ target.up - target.floor)
    lift: Doubles = (weights * gaps).sum(axis=1) / np.maximum(weights.sum(axis=1), 1)
    return lift
