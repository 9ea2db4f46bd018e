"""Curves end to end."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from osteo import _core
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._errors import InputError


class Spline:
    """Bezier segments, over which `t` runs from 0 to 1 in equal parts. It cannot be changed.

    Args:
        segments: (segments, degree + 1, 2 or 3) control points, or those of a single curve.
    """

    __module__ = "osteo.bezier"

    def __init__(self, segments: ArrayLike) -> None:
        given = arrays.finite("segments", segments, (..., "points", "dimension"))
        given = given[None] if given.ndim == 2 else given
        if given.ndim != 3 or given.shape[2] not in (2, 3):
            raise InputError(f"segments must be (segments, points, 2 or 3), not {given.shape}")
        self._segments = arrays.frozen(given.astype(float))
        self._curve, self._length = _core.build_spline(_in_space(given), given.shape[1])

    @classmethod
    def through(
        cls, points: ArrayLike, *, continuity: Literal["C1", "G1"] = "G1", closed: bool = False
    ) -> Spline:
        """Cubics that pass through the points, at equal steps of `t`.

        Args:
            points: (points, 2 or 3).
            continuity: "C1" keeps the velocity across each join (Catmull-Rom). "G1" keeps only
                the direction, and so overshoots less where points are unevenly spaced.
            closed: Go on from the last to the first.
        """
        given = arrays.finite("points", points, ("points", "dimension")).astype(float)
        closed = expect.flag("closed", closed)
        if len(given) < 2 + closed:
            raise InputError(f"a spline needs {2 + closed} points or more, not {len(given)}")
        knots = np.vstack([given, given[:1]]) if closed else given
        chords = np.diff(knots, axis=0)
        sizes = np.linalg.norm(chords, axis=1, keepdims=True)
        if expect.one_of("continuity", continuity, ("C1", "G1")) == "C1":
            sizes = np.ones_like(sizes)
        ways = np.pad(
            chords / np.where(sizes > 0, sizes, 1), ((1, 1), (0, 0)), "wrap" if closed else "edge"
        )
        slopes = (ways[:-1] + ways[1:]) / 2
        if continuity == "G1":
            slopes /= np.maximum(np.linalg.norm(slopes, axis=1, keepdims=True), 1e-9)
        handles = np.array([slopes[:-1], slopes[1:]]) * sizes / 3
        if continuity == "G1":  # None swings aside by more than half of the next chord.
            ahead = (handles * ways[1:-1]).sum(axis=2, keepdims=True) * ways[1:-1]
            aside = np.linalg.norm(handles - ahead, axis=2, keepdims=True)
            beside = np.pad(sizes, ((1, 1), (0, 0)), "wrap" if closed else "edge")
            room = np.array([beside[:-2], beside[2:]]) / 2
            handles *= np.divide(
                room, aside, out=np.ones_like(room), where=(aside > room) & (room > 0)
            )
        inner = knots[:-1] + handles[0], knots[1:] - handles[1]
        return cls(np.stack([knots[:-1], *inner, knots[1:]], axis=1))

    @property
    def segments(self) -> Doubles:
        """(segments, degree + 1, 2 or 3), read-only."""
        return self._segments

    @property
    def length(self) -> float:
        """Along the curve."""
        return self._length

    def evaluate(self, t: ArrayLike, *, derivative: int = 0) -> Doubles:
        """Its points, or a derivative there. Beyond 0 and 1 it stays at its ends."""
        order = expect.count_from("derivative", derivative, 0, 32)
        values: Doubles = self._at(order, t) * float(len(self._segments)) ** order
        return values[..., : self._segments.shape[2]]

    def parameters_at(self, lengths: ArrayLike) -> Doubles:
        """The `t` at those distances along it, as for even steps."""
        return self._ask(
            _core.QUERY_PARAMETER, arrays.finite("lengths", lengths, (...,))[..., None], 1
        )[..., 0] / len(self._segments)

    def nearest(self, points: ArrayLike) -> Doubles:
        """The `t` of its closest point to each."""
        given = arrays.finite("points", points, (..., self._segments.shape[2]))
        return self._ask(_core.QUERY_NEAREST, _in_space(given), 1)[..., 0] / len(self._segments)

    def frames(self, t: ArrayLike, *, up: ArrayLike = (0, 0, 1)) -> Doubles:
        """(..., 3, 3) rotations that do not twist, with Y along the curve as in a bone.

        Args:
            t: Any, in any order.
            up: At the start, Z is as near to this as it can be.
        """
        wanted, first = arrays.direction("up", up), self._at(_core.QUERY_NORMAL, 0)
        angle = np.arctan2(
            wanted @ np.cross(self._at(_core.QUERY_TANGENT, 0), first), wanted @ first
        )
        along, normal = self._at(_core.QUERY_TANGENT, t), self._at(_core.QUERY_NORMAL, t)
        top = np.cos(angle) * normal + np.sin(angle) * np.cross(along, normal)
        return np.stack([np.cross(along, top), along, top], axis=-1)

    def __repr__(self) -> str:
        return f"<osteo.bezier.Spline: {len(self._segments)} segments, {self._length:.3g} long>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Spline, (self._segments,)

    def _at(self, question: int, t: ArrayLike) -> Doubles:
        own = arrays.finite("t", t, (...,))[..., None].astype(float) * len(self._segments)
        return self._ask(question, own, 3)

    def _ask(self, question: int, given: Doubles, width: int) -> Doubles:
        flat = np.ascontiguousarray(given, float).reshape(-1, given.shape[-1])
        out = np.empty((len(flat), width))
        _core.ask_spline(self._curve, question, flat, out)
        return out.reshape(*given.shape[:-1], width)


def _in_space(points: Doubles) -> Doubles:
    padded = np.zeros((*points.shape[:-1], 3))
    padded[..., : points.shape[-1]] = points
    return padded
