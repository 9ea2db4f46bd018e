"""Detects foot contacts: the frames of a motion in which an ankle or a toe is low and still."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from osteo._anatomy.humanoid import LEG, SIDES
from osteo._base.arrays import Bools, Doubles
from osteo._motion.biped import Biped

# Lengths are in leg lengths, and speeds in leg lengths per second. A run of frames in which a foot
# drifts too far is a drag, and is searched again with the next lower speed threshold.
_CONTACT_HEIGHT, _SPEED_THRESHOLDS, _MOST_DRIFT = 0.15, (0.5, 0.35, 0.25, 0.15, 0.08), 0.12
_ON_THE_FLOOR, _TREADMILL_SPEED = 0.04, 0.4
_SPEED_WINDOW_SECONDS, _LEAST_CONTACT_SECONDS = 0.04, 0.05


@dataclass(frozen=True)
class FootContacts:
    """The foot contacts of a motion. `ankles` and `toes` hold runs of planted frames, by side."""

    floor: float  # The height of an ankle whose foot stands on the floor.
    ankles: dict[str, list[slice]]
    toes: dict[str, list[slice]]
    grounded: dict[str, Bools]  # By frame: whether the ankle is at the floor's height.
    in_place: bool


def find_contacts(
    biped: Biped, heads: Doubles, tails: Doubles, times: Doubles, up: Doubles
) -> FootContacts:
    """Finds the contacts, given the (frames, joints, 3) posed heads and tails."""
    ankles = {
        side: biped.limb_points(LEG, side, heads, tails)[2] / biped.leg_length for side in SIDES
    }
    toes = {
        s: heads[:, biped.parts["toes" + s]] / biped.leg_length
        for s in SIDES
        if "toes" + s in biped.parts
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
        np.linalg.norm(np.cross(np.ptp(heads[:, biped.parts["hips"]], axis=0), up))
        / biped.leg_length
    )
    treadmill_speed = float(np.quantile(lower, 0.25))
    in_place = treadmill_speed > _TREADMILL_SPEED and travel < 0.3 * treadmill_speed * (
        times[-1] - times[0]
    )

    def planted(points: dict[str, Doubles]) -> dict[str, list[slice]]:
        level = (
            np.quantile(np.min([own @ up for own in points.values()], axis=0), 0.1) if points else 0
        )
        return {
            side: []
            if in_place
            else list(
                _still_runs(own, own @ up < level + _CONTACT_HEIGHT, times, _SPEED_THRESHOLDS)
            )
            for side, own in points.items()
        }

    grounded = dict(zip(SIDES, heights < floor + _ON_THE_FLOOR, strict=True))
    return FootContacts(
        floor * biped.leg_length, planted(ankles), planted(toes), grounded, bool(in_place)
    )


def runs(flags: Bools) -> list[slice]:
    """Returns a slice for each run of consecutive true flags."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def _speed(points: Doubles, times: Doubles) -> Doubles:
    """Returns each frame's speed: the lesser of the backward and the forward difference.

    Taking the lesser lets the first and last frames of a contact count as still.
    """
    stride = max(round(_SPEED_WINDOW_SECONDS / np.diff(times).mean()), 1) if len(times) > 1 else 1
    if len(times) <= stride:
        return np.zeros(len(times))
    differences = np.linalg.norm(points[stride:] - points[:-stride], axis=1) / (
        times[stride:] - times[:-stride]
    )
    both = np.minimum(
        *(np.pad(differences, pad, constant_values=np.inf) for pad in ((stride, 0), (0, stride)))
    )
    speeds: Doubles = np.where(np.isfinite(both), both, differences.max())
    return speeds


def _still_runs(
    points: Doubles, low: Bools, times: Doubles, speeds: tuple[float, ...]
) -> Iterator[slice]:
    """Yields the runs of frames in which a point is `low`, slow, and does not drift."""
    for run in runs(low & (_speed(points, times) < speeds[0])):
        if times[run][-1] - times[run][0] < _LEAST_CONTACT_SECONDS - 1e-6:
            continue
        if np.linalg.norm(np.ptp(points[run], axis=0)) <= _MOST_DRIFT:
            yield run
        elif speeds[1:]:
            within = np.zeros_like(low)
            within[run] = True
            yield from _still_runs(points, within, times, speeds[1:])
