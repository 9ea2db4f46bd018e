"""When the feet of a motion are planted."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from osteo._anatomy.humanoid import LEG, SIDES
from osteo._base.arrays import Bools, Doubles
from osteo._motion.figure import Figure

# Lengths are in legs. A run that strays too far is a drag, and is tried at the next speed.
_HEIGHT, _SPEEDS, _STRAY = 0.15, (0.5, 0.35, 0.25, 0.15, 0.08), 0.12
_ON_THE_FLOOR, _TREADING = 0.04, 0.4
_WINDOW, _BRIEFEST = 0.04, 0.05  # Seconds.


@dataclass(frozen=True)
class Plants:
    """Runs of frames, by side."""

    floor: float  # The height of an ankle that stands on it.
    ankles: dict[str, list[slice]]
    toes: dict[str, list[slice]]
    grounded: dict[str, Bools]  # By frame: whether the ankle is at the floor's height.
    in_place: bool


def find(figure: Figure, heads: Doubles, tails: Doubles, times: Doubles, up: Doubles) -> Plants:
    ankles = {side: figure.limb(LEG, side, heads, tails)[2] / figure.leg_length for side in SIDES}
    toes = {
        s: heads[:, figure.parts["toes" + s]] / figure.leg_length
        for s in SIDES
        if "toes" + s in figure.parts
    }
    heights, speeds = (
        np.array([a @ up for a in ankles.values()]),
        np.array([_speed(a, times) for a in ankles.values()]),
    )
    floor = float(np.quantile(heights.min(axis=0), 0.1))

    # On a treadmill, the lower foot keeps moving though the body goes nowhere.
    lower = np.take_along_axis(speeds, heights.argmin(axis=0)[None], 0)[0][
        heights.min(axis=0) < floor + _ON_THE_FLOOR
    ]
    travel = (
        np.linalg.norm(np.cross(np.ptp(heads[:, figure.parts["hips"]], axis=0), up))
        / figure.leg_length
    )
    treading = float(np.quantile(lower, 0.25))
    in_place = treading > _TREADING and travel < 0.3 * treading * (times[-1] - times[0])

    def planted(points: dict[str, Doubles]) -> dict[str, list[slice]]:
        level = (
            np.quantile(np.min([own @ up for own in points.values()], axis=0), 0.1) if points else 0
        )
        return {
            side: [] if in_place else list(_still(own, own @ up < level + _HEIGHT, times, _SPEEDS))
            for side, own in points.items()
        }

    grounded = dict(zip(SIDES, heights < floor + _ON_THE_FLOOR, strict=True))
    return Plants(
        floor * figure.leg_length, planted(ankles), planted(toes), grounded, bool(in_place)
    )


def runs(flags: Bools) -> list[slice]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def _speed(points: Doubles, times: Doubles) -> Doubles:
    """The lesser of those just before and just after, so that a plant's first and last frames
    count."""
    reach = max(round(_WINDOW / np.diff(times).mean()), 1) if len(times) > 1 else 1
    if len(times) <= reach:
        return np.zeros(len(times))
    paces = np.linalg.norm(points[reach:] - points[:-reach], axis=1) / (
        times[reach:] - times[:-reach]
    )
    both = np.minimum(
        *(np.pad(paces, pad, constant_values=np.inf) for pad in ((reach, 0), (0, reach)))
    )
    speeds: Doubles = np.where(np.isfinite(both), both, paces.max())
    return speeds


def _still(
    points: Doubles, low: Bools, times: Doubles, speeds: tuple[float, ...]
) -> Iterator[slice]:
    for run in runs(low & (_speed(points, times) < speeds[0])):
        if times[run][-1] - times[run][0] < _BRIEFEST - 1e-6:
            continue
        if np.linalg.norm(np.ptp(points[run], axis=0)) <= _STRAY:
            yield run
        elif speeds[1:]:
            within = np.zeros_like(low)
            within[run] = True
            yield from _still(points, within, times, speeds[1:])
