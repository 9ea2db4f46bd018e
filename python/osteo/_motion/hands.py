"""Corrects a retargeted body's arms: hands that meet still meet, and arms stay out of the trunk."""

from __future__ import annotations

import numpy as np

from osteo._anatomy.build import unit
from osteo._base.arrays import Doubles
from osteo._base.numerics import smoothstep
from osteo._motion.matched_body import END, MIDDLE, TOP, MatchedBody

# In arm lengths: wrists this near have met, and wrists this far apart have nothing to do together.
_MET, _APART = 0.3, 0.5
_ARM_RADIUS = 0.08  # This too is in arm lengths.
_ON_THE_FLOOR = 0.25  # A wrist begins to count as on the floor below this many arm lengths.


def arm_length(body: MatchedBody) -> float:
    return float(np.linalg.norm(np.diff(body.corners[2:], axis=1), axis=2).sum(axis=1).mean())


def meeting_offsets(
    source: MatchedBody, target: MatchedBody, theirs: Doubles, own: Doubles
) -> Doubles:
    """Returns (frames, 2, 3) moves of the wrists, so that they are as near as the source's are.

    `theirs` and `own` are the two bodies' `points`. Other shoulders would part or cross the hands.
    """
    scale, gaps = arm_length(target) / arm_length(source), theirs[:, 2, END] - theirs[:, 3, END]
    weights = _fade(np.linalg.norm(gaps, axis=1) / arm_length(source), _MET, _APART)
    change = weights[:, None] * (scale * gaps - (own[:, 2, END] - own[:, 3, END])) / 2
    return np.stack([change, -change], axis=1)


def floor_offsets(target: MatchedBody, heights: Doubles, own: Doubles) -> Doubles:
    """Returns (frames, 2, 3) moves that bring low wrists to their (frames, 2) heights."""
    weights = _fade(heights / arm_length(target), _ON_THE_FLOOR / 2, _ON_THE_FLOOR)
    rises = weights * (heights - (own[:, 2:, END] @ target.up - target.floor))
    offsets: Doubles = rises[..., None] * target.up
    return offsets


def pushes_out(target: MatchedBody, sections: Doubles, own: Doubles, points: Doubles) -> Doubles:
    """Returns the moves that take (frames, 2, 3) points of the arms out of the trunk.

    `sections` are those of `Flesh`, and `own` is the body's `points`.
    """
    hips, shoulders = own[:, :2, TOP].mean(axis=1), own[:, 2:, TOP].mean(axis=1)
    line = (shoulders - hips)[:, None]
    along = ((points - hips[:, None]) * line).sum(axis=2) / (line * line).sum(axis=2)
    # The trunk twists from the hips to the shoulders, and the thighs carry it on a little lower.
    shares, lefts = np.clip(along, 0, 1)[..., None], unit(own[:, ::2, TOP] - own[:, 1::2, TOP])
    forward = unit(np.cross((1 - shares) * lefts[:, :1] + shares * lefts[:, 1:], line))
    left = unit(np.cross(line, forward))
    ahead, width, depth = (np.interp(along, sections[:, 0], column) for column in sections.T[1:])
    width, depth = (own_radius + _ARM_RADIUS * arm_length(target) for own_radius in (width, depth))
    offsets = points - hips[:, None] - along[..., None] * line
    x, z = (offsets * left).sum(axis=2), (offsets * forward).sum(axis=2) - ahead
    radii = np.maximum(np.hypot(x / width, z / depth), 1e-6)
    growth = np.maximum(1 / radii - 1, 0) * _fade(-along, 0.2, 0.7) * _fade(along, 0.8, 1.05)
    pushes: Doubles = growth[..., None] * (x[..., None] * left + z[..., None] * forward)
    return pushes


def arms_out(
    target: MatchedBody, sections: Doubles, own: Doubles, moves: Doubles
) -> tuple[Doubles, Doubles]:
    """Returns the wrists' moves, made larger to clear the trunk, and the elbows' own moves."""
    elbows = pushes_out(target, sections, own, own[:, 2:, MIDDLE] + moves / 2)
    # An arm swings out as a whole, so a straight one's wrist goes twice as far as its elbow.
    upper, whole = (own[:, 2:, corner] - own[:, 2:, TOP] for corner in (MIDDLE, END))
    levers = (whole * upper).sum(axis=2) / np.maximum((upper * upper).sum(axis=2), 1e-300)
    moves = moves + np.clip(levers, 0, 3)[..., None] * elbows
    return moves + pushes_out(target, sections, own, own[:, 2:, END] + moves), elbows


def _fade(values: Doubles, whole: float, none: float) -> Doubles:
    """Returns 1 up to `whole` and 0 from `none` on, and eases between."""
    return smoothstep((none - values) / (none - whole))
