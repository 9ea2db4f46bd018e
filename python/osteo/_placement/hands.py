"""Finds how many fingers the hands have, and where their joints are."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from osteo._base.arrays import Doubles
from osteo._placement import networks
from osteo._placement.axes import runs_of
from osteo._placement.body import ENCLOSED, Points, settle
from osteo._placement.landmarks import FINGERS, HAND
from osteo._placement.proxy import Proxy

_VIEWS = (2, 4)  # How many samplings are averaged in each pass. The second crops by the first.
# By count of fingers: how common such hands are, beside their share of the training examples.
_PRIOR = np.array([1, 0, 0, 0.5, 1, 2])
# How much of the wrist's place comes from the hand's network, and not from the body's.
_WRIST_SHARE = 0.5
_IN_THE_AIR = 0.08  # This far from the surface, as a fraction of the hand's length.


class HandEstimate(NamedTuple):
    points: Doubles  # By landmark of `HAND`, in the proxy's frame.
    counts: Doubles  # The probability of each count of fingers.
    doubt: float  # How far the fingers may be off, as a fraction of the hand's length.


def estimate_hand(proxy: Proxy, body: Points, side: str, forward: Doubles) -> HandEstimate | None:
    """Returns the estimate for one hand, or `None` if there is no surface where it should be."""
    points, estimate = np.array([body[side + "Hand"], body[side + "HandTip"]]), None
    for views in _VIEWS:
        frame = networks.hand_frame(points[0], points[1], forward, side == "left")
        size = networks.HAND.point_count
        cloud = proxy.cloud(
            size * views // 2 + size // 2, frame.origin, networks.HAND_CROP * frame.unit
        )
        if cloud.found < size // 8:
            break
        found = networks.HAND.predict(runs_of(frame.cloud(cloud.points), views, size))
        points = frame.out_of(found.landmarks.mean(axis=0))
        counts = networks.softmax(found.summary.mean(axis=0)) * _PRIOR + 1e-12
        doubt = found.errors[:, 2:14].mean() / (2 * networks.HALF_HAND)
        estimate = HandEstimate(points, counts / counts.sum(), float(doubt))
    return estimate


def count_fingers(proxy: Proxy, hands: Mapping[str, HandEstimate], side: str) -> int:
    """Returns a hand's count of fingers. The other hand counts too, unless this one is sure."""
    own, points = hands[side].counts, hands[side].points
    both = np.prod([hand.counts for hand in hands.values()], axis=0)
    count = int((own if own.max() > 0.97 else both).argmax())
    # A last finger that was put in the open air is not there.
    while count > 3:
        outer = points[[HAND.index(name) for name in list(FINGERS.values())[count - 1][1:3]]]
        gap = np.linalg.norm(proxy.project(outer) - outer, axis=1).min()
        is_inside = proxy.sections(outer, np.zeros(3), 0).enclosures.max() >= ENCLOSED
        if is_inside or gap < _IN_THE_AIR * np.linalg.norm(points[1] - points[0]):
            break
        count -= 1
    return count


def fingers_named(names: Mapping[str, object] | set[str], side: str) -> int:
    """Returns the least count of fingers that has all the joints of that side among `names`."""
    places = (i for i, c in enumerate(FINGERS.values(), 1) if any(side + n in names for n in c))
    return max(places, default=0)


def add_hand(
    proxy: Proxy,
    points: Points,
    side: str,
    hand: HandEstimate,
    count: int,
    fixed: Mapping[str, Doubles],
) -> None:
    """Refines the wrist in `points`, and adds the joints and the tips of `count` fingers."""
    found = dict(zip(HAND, hand.points, strict=True))
    length = float(np.linalg.norm(found["HandTip"] - found["Hand"]))
    for name in HAND[:2]:
        if side + name not in fixed:
            points[side + name] = points[side + name] + _WRIST_SHARE * (
                found[name] - points[side + name]
            )
    for chain in list(FINGERS.values())[:count]:
        line = np.array([found[name] for name in chain])
        # The first joint lies in the palm, whose middle is not the finger's.
        line[:3] = settle(
            proxy, line[:3], np.gradient(line, axis=0)[:3], np.array([0, 0.5, 0.7]), length / 3
        )
        marked = [i for i, name in enumerate(chain) if side + name in fixed]
        if marked:
            shifts = np.array([fixed[side + chain[i]] - line[i] for i in marked])
            line += np.column_stack([np.interp(range(4), marked, axis) for axis in shifts.T])
        points.update(zip((side + name for name in chain), line, strict=True))
