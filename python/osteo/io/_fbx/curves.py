"""Evaluates an FBX animation curve.

Autodesk does not publish the rules of automatic tangents. These follow what ufbx found them to be.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from osteo._base.arrays import Doubles
from osteo._errors import InputError
from osteo._model.track import Track
from osteo.io._fbx.scene import Element, Scene

# These are the bits of a key's flags.
_CONSTANT, LINEAR, _CUBIC = 0x2, 0x4, 0x8
_HOLDS_NEXT, _TCB, _USER = 0x100, 0x200, 0x400
_CLAMPED, _TIME_INDEPENDENT, _NO_OVERSHOOT = 0x1000, 0x2000, 0x4000
_WEIGHTED_OUT, _WEIGHTED_NEXT_IN = 0x1000000, 0x2000000
_STEP = 1e-3  # The seconds that a step is given, where keys must be linear.


class Curve:
    """The keys of one number. Each has flags and four numbers of data for the span after it."""

    def __init__(self, scene: Scene, element: Element) -> None:
        self._record, self._file = element.record, scene.file
        times = self._record.array("KeyTime", np.int64) / scene.ticks_per_second
        values = self._record.array("KeyValueFloat", float)
        if len(times) != len(values) or not np.isfinite(values).all():
            raise InputError("an animation curve lacks a finite value for each of its times")
        # Attributes are stored once for each run of keys that share them.
        run_ends = np.cumsum(np.maximum(self._record.array("KeyAttrRefCount", np.int64), 0))
        flags = self._record.array("KeyAttrFlags", np.int64)
        kept = np.flatnonzero(times > np.append(-np.inf, np.maximum.accumulate(times))[:-1])
        self.times, self._values = times[kept], values[kept]
        self._runs = np.minimum(np.searchsorted(run_ends, kept, "right"), len(flags) - 1)
        self._flags = flags[self._runs] if len(flags) else np.full(len(kept), LINEAR)
        self._ends = [self._extrapolation(f"{side}-Extrapolation") for side in ("Pre", "Post")]

    @property
    def goes_on(self) -> bool:
        """Whether the value changes before the first key or after the last."""
        return len(self.times) > 1 and any(mode != "C" for mode, _ in self._ends)

    @property
    def corners(self) -> Doubles:
        """The times of the keys, and another time beside each step."""
        is_step = (self._flags[:-1] & _CONSTANT > 0) & (np.diff(self._values) != 0)
        gap = np.minimum(_STEP, np.diff(self.times) / 2)
        early = self._flags[:-1] & _HOLDS_NEXT > 0
        beside = np.where(early, self.times[:-1] + gap, self.times[1:] - gap)
        return np.append(self.times, beside[is_step])

    def sample(self, times: Doubles) -> Doubles:
        if not self.goes_on:
            return self._within(times)
        first, last = self.times[[0, -1]]
        length, values = last - first, self._within(times)
        for (mode, limit), end, sign in zip(self._ends, (first, last), (-1, 1), strict=True):
            outside = sign * (times - end) > 0
            beyond = sign * (times[outside] - end)
            if mode == "K":
                step = sign * 1e-4 * length
                slope = np.diff(self._within(np.array([end - step, end])))[0] / abs(step)
                values[outside] += slope * beyond
            elif mode != "C":
                laps = np.minimum(beyond / length, limit)
                whole = np.ceil(laps - 1e-9)
                along = laps - whole + 1
                along = np.where((mode == "M") & (whole % 2 == 1), 1 - along, along)
                values[outside] = self._within(end - sign * length * (1 - along))
                if mode == "A":
                    values[outside] += sign * whole * (self._values[-1] - self._values[0])
        return values

    def _extrapolation(self, name: str) -> tuple[str, float]:
        """Returns the mode and the most repeats.

        The modes are Constant, Keep the slope, Repeat, Mirror, and repeat and Accumulate.
        """
        record = self._record.child(name)
        mode, limit = record.value("Type", "C"), record.value("Repetition", -1)
        mode = mode if isinstance(mode, str) else chr(mode)
        return mode if mode in tuple("KRMA") else "C", limit if limit >= 0 else np.inf

    def _within(self, times: Doubles) -> Doubles:
        values: Doubles = np.interp(times, self.times, self._values)
        spans = np.searchsorted(self.times, times + 1e-7, "right") - 1
        between = (spans >= 0) & (spans < len(self.times) - 1) & (times > self.times[spans] + 1e-7)
        flags = self._flags[spans] * between
        if (cubic := (flags & _CUBIC > 0) & (flags & _CONSTANT == 0)).any():
            values[cubic] = self._bezier.sample(times[cubic])
        held = flags & _CONSTANT > 0
        values[held] = self._values[spans[held] + (flags[held] & _HOLDS_NEXT > 0)]
        return values

    @cached_property
    def _bezier(self) -> Track:
        # An ASCII file from FBX 7.2 on spells each float's bits as a whole number.
        if self._file.is_text and self._file.version >= 7200:
            data = self._record.array("KeyAttrDataFloat", np.int64, 4).astype("u4").view("f4")
        else:
            data = self._record.array("KeyAttrDataFloat", "f4", 4)
        data, flags, gaps = data[self._runs], self._flags, np.diff(self.times)
        packed = np.ascontiguousarray(data[:, 2]).view("u4")
        weight_out = np.where(flags & _WEIGHTED_OUT, (packed & 0xFFFF) / 1e4, 1 / 3)
        weight_in = np.roll(np.where(flags & _WEIGHTED_NEXT_IN, (packed >> 16) / 1e4, 1 / 3), 1)
        runs = weight_in * np.append(1, gaps), weight_out * np.append(gaps, 1)
        slopes = _slopes(self.times, self._values, flags, np.nan_to_num(data).astype(float), runs)
        handles = [
            (self.times + sign * run, self._values + sign * run * slope)
            for sign, run, slope in zip((-1, 1), runs, slopes, strict=True)
        ]
        return Track(
            self.times, self._values, interpolation="bezier", handles=(handles[0], handles[1])
        )


def _slopes(
    times: Doubles,
    values: Doubles,
    flags: NDArray[np.int64],
    data: Doubles,
    runs: tuple[Doubles, Doubles],
) -> tuple[Doubles, Doubles]:
    """Returns the slope into each key and the slope out of it. `runs` are the handles' seconds."""
    chords = np.diff(values) / np.diff(times)
    before, after = np.append(0, chords), np.append(chords, 0)
    kinds = flags * (flags & _CUBIC > 0)
    is_tcb = kinds & _TCB > 0
    is_auto = (kinds > 0) & (kinds & (_TCB | _USER) == 0)
    arriving = np.roll(np.where(is_tcb | (kinds == 0), 0, data[:, 1]), 1)
    arriving[0] = 0

    tension, continuity, bias = data[:, :3].T
    factor = (1 - tension) * np.r_[1, np.full(len(times) - 2, 0.5), 1]
    slopes = []
    for sign, stored in ((-1, arriving), (1, data[:, 0])):
        kochanek_bartels = factor * (
            (1 + bias) * (1 + sign * continuity) * before
            + (1 - bias) * (1 - sign * continuity) * after
        )
        automatic = _automatic(times, values, kinds, sign * stored / 100, runs)
        slopes.append(np.select([is_tcb, is_auto], [kochanek_bartels, automatic], stored))
    return slopes[0], slopes[1]


def _automatic(
    times: Doubles,
    values: Doubles,
    flags: NDArray[np.int64],
    bias: Doubles,
    runs: tuple[Doubles, Doubles],
) -> Doubles:
    """Returns automatic slopes. A `bias` of -1 or 1 gives the chord before or after the key."""
    rises, gaps = np.diff(values), np.diff(times)
    chords = rises / gaps
    before, after = np.append(chords[0], chords), np.append(chords, chords[-1])
    share = np.append(0, gaps) / (np.append(0, gaps) + np.append(gaps, 0))
    across = before * share + after * (1 - share)
    middle = (before + after) / 2
    biased = middle + np.abs(bias) * (np.where(bias > 0, after, before) - middle)
    slopes = np.where(flags & _TIME_INDEPENDENT, across, biased)

    is_flat = (before == 0) | (after == 0)
    sign = np.where(slopes < 0, -1, 1)
    steepest = np.minimum(
        sign * np.append(0, rises) / np.maximum(runs[0], 1e-30),
        sign * np.append(rises, 0) / np.maximum(runs[1], 1e-30),
    )
    limited = sign * np.clip(steepest, 0, np.abs(slopes))
    slopes = np.where(flags & _NO_OVERSHOOT, limited, slopes)
    return np.where((flags & _CLAMPED > 0) & is_flat, 0, slopes)
