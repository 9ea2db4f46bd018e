"""Keyframe tracks, with step, linear, Hermite and Bézier interpolation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from osteo import _core
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._errors import InputError

Interpolation: TypeAlias = Literal["step", "linear", "hermite", "bezier"]
_Pair: TypeAlias = tuple[ArrayLike, ArrayLike]
# Hermite and Bézier are KEYS_CUBIC.
_FORMS = {"step": _core.KEYS_STEP, "linear": _core.KEYS_LINEAR}


class Track:
    """Keyframes of a value of any shape: a number, a rotation, or all the vertices of a mesh.

    A track cannot be changed. Its value is constant before the first key and after the last.

    Args:
        times: (keys,), rising, in seconds.
        values: (keys, ...): the value at each key.
        interpolation: "step", "linear", "hermite" or "bezier".
        tangents: For "hermite": the incoming and the outgoing slopes, per second, each shaped as
            `values`. Default: finite differences of the neighbouring keys.
        handles: For "bezier": the left handles and the right handles, each as (times, values). A
            handle that passes the neighbouring key is shortened.
    """

    __module__ = "osteo"

    def __init__(
        self,
        times: ArrayLike,
        values: ArrayLike,
        *,
        interpolation: Interpolation = "linear",
        tangents: _Pair | None = None,
        handles: tuple[_Pair, _Pair] | None = None,
    ) -> None:
        self._interpolation = interpolation
        expect.one_of("interpolation", interpolation, get_args(Interpolation))
        self._times = arrays.frozen(np.array(arrays.finite("times", times, ("keys",)), float))
        if len(late := np.flatnonzero(np.diff(self._times) <= 0)):
            raise InputError(f"times must rise, but times[{late[0] + 1}] does not")
        given = arrays.finite("values", values, (...,))
        if not len(self._times) or given.shape[:1] != self._times.shape:
            raise InputError(
                f"there are {len(self._times)} times and values of shape {given.shape}; a track "
                "needs a key or more, with one of each"
            )
        single = given.dtype.type is np.float32 and interpolation != "bezier"
        self._values: NDArray[Any] = arrays.frozen(
            np.array(given, np.float32 if single else float, order="C")
        )
        if (handles is None) == (interpolation == "bezier") or (
            tangents is not None and interpolation != "hermite"
        ):
            raise InputError(
                '"bezier" needs handles, "hermite" may have tangents, and others have neither'
            )

        self._has_default_tangents, self._handle_spans = (
            tangents is None and interpolation == "hermite",
            None,
        )
        if handles is not None:
            tangents, self._handle_spans = self._from_handles(handles)
        elif self._has_default_tangents:
            slopes = np.gradient(self._values, self._times, axis=0) if len(given) > 1 else 0 * given
            tangents = slopes, slopes
        self._slopes = [
            np.array(arrays.finite("tangents", side, given.shape), self._values.dtype, order="C")
            for side in _checked_pair("tangents", tangents)
        ]

    @property
    def times(self) -> Doubles:
        """The (keys,) times of the keys, in seconds. Read-only."""
        return self._times

    @property
    def values(self) -> NDArray[Any]:
        """The (keys, ...) values at the keys. Read-only."""
        return self._values

    @property
    def interpolation(self) -> Interpolation:
        """How values between keys are found: "step", "linear", "hermite" or "bezier"."""
        return self._interpolation

    def sample(self, times: ArrayLike, *, loop: bool = False) -> Doubles:
        """Returns the interpolated values, with the axes of `times` before those of one value.

        Args:
            times: One time or an array of them, in seconds.
            loop: Repeat the track outside its keys, instead of holding the first or last value.
        """
        when = wrap_times(times, self._times[0], self._times[-1], loop)
        flat = sample_together([(self, False, 0)], when, np.empty(self._values[0].size))
        return flat.reshape((*when.shape, *self._values.shape[1:]))

    def __repr__(self) -> str:
        return f"<osteo.Track: {len(self._times)} keys, {self._interpolation}>"

    def _from_handles(self, handles: tuple[_Pair, _Pair]) -> tuple[_Pair, Doubles]:
        """Returns the handles' slopes, and the fraction of its interval that each spans."""
        gaps, slopes, handle_spans = np.diff(self._times), [], []
        for sign, handle, spans in zip(
            (-1, 1),
            _checked_pair("handles", handles),
            (np.r_[1, gaps], np.r_[gaps, 1]),
            strict=True,
        ):
            times, values = _checked_pair("handles", handle)
            run = sign * (arrays.finite("handles", times, self._times.shape) - self._times)
            run = np.maximum(run, 1e-12 * spans)
            rise = arrays.finite("handles", values, self._values.shape) - self._values
            slopes.append(sign * (rise.T / run).T)
            handle_spans.append(np.minimum(run / spans, 1))
        return (slopes[0], slopes[1]), np.column_stack(handle_spans)

    def _mapped(self, matrix: Doubles, shift: ArrayLike = 0) -> Track:
        """Returns the track under an affine map of its values, with its tangents mapped too."""
        track = Track(self._times, self._values @ matrix.T + shift)
        track._interpolation, track._handle_spans = self._interpolation, self._handle_spans
        track._slopes = [np.ascontiguousarray(side @ matrix.T, float) for side in self._slopes]
        return track


def wrap_times(times: ArrayLike, start: float, end: float, loop: bool) -> Doubles:
    """Returns the checked times, wrapped into the range from `start` to `end` if `loop`."""
    when = np.asarray(arrays.finite("times", times, (...,)), float)
    if expect.flag("loop", loop) and end > start:
        return np.asarray(start + (when - start) % (end - start))
    return when


def sample_together(
    tracks: Sequence[tuple[Track, bool, int]], times: Doubles, default: Doubles
) -> Doubles:
    """Samples many tracks into one (times, columns) array, whose other columns are `default`.

    Each entry of `tracks` is a track, whether it holds quaternions, and its first column.
    """
    entries = []
    for track, is_rotation, column in tracks:
        arriving, leaving = track._slopes or (None, None)
        form = _FORMS.get(track.interpolation, _core.KEYS_CUBIC)
        keys = track.times, track.values, arriving, leaving, track._handle_spans
        entries.append(
            ((*keys, track.values[0].size, form, track.values.itemsize == 4), is_rotation, column)
        )
    out = np.tile(default, (times.size, 1))
    _core.sample_tracks(tuple(entries), np.ascontiguousarray(times).reshape(-1), len(default), out)
    return out


def frame_times(start: float, end: float, fps: float) -> Doubles:
    """Returns times at steps of 1 / `fps` from `start`, with `end` as the last."""
    if (count := math.ceil((end - start) * fps - 1e-4)) > 10**7:
        raise InputError(
            f"{end - start:.3g} seconds are too many frames; are the times in milliseconds?"
        )
    return np.append(start + np.arange(max(count, 0)) / fps, end)


def merged_times(*times: Doubles) -> Doubles:
    """Returns the sorted union of the times, less any that float32 would merge with another."""
    # The tracks of a long take share their times, which are worth sorting only once.
    distinct = (new for old, new in pairwise((np.empty(0), *times)) if not np.array_equal(old, new))
    ordered = np.unique(np.concatenate([np.empty(0), *distinct]))
    kept: Doubles = ordered[np.diff(ordered, prepend=-np.inf) > 1e-6 + 2e-7 * np.abs(ordered)]
    return kept


def _checked_pair(name: str, pair: Any) -> tuple[Any, ...]:
    if pair is not None and len(expect.one_or_more(pair)) != 2:
        raise InputError(f"{name} must come as a pair")
    return () if pair is None else tuple(pair)
