"""Splines: Bezier curves joined end to end."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from osteo import _core
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._errors import InputError


class Spline:
    """An immutable spline of Bezier segments. `t` runs from 0 to 1, with an equal part for each.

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
        self._curve, self._length = _core.build_spline(_padded_to_3d(given), given.shape[1])

    @classmethod
    def through(
        cls, points: ArrayLike, *, continuity: Literal["C1", "G1"] = "G1", closed: bool = False
    ) -> Spline:
        """Returns a cubic spline that passes through the points, at equal steps of `t`.

        Args:
            points: (points, 2 or 3): the points to interpolate.
            continuity: "C1" keeps the velocity across each join (Catmull-Rom). "G1" keeps only
                the direction, and so overshoots less where points are unevenly spaced.
            closed: Whether the spline goes on from the last point back to the first.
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
        directions = np.pad(
            chords / np.where(sizes > 0, sizes, 1), ((1, 1), (0, 0)), "wrap" if closed else "edge"
        )
        slopes = (directions[:-1] + directions[1:]) / 2
        if continuity == "G1":
            slopes /= np.maximum(np.linalg.norm(slopes, axis=1, keepdims=True), 1e-9)
        handles = np.array([slopes[:-1], slopes[1:]]) * sizes / 3
        if continuity == "G1":
            # No handle may leave its chord by more than half the length of the adjacent chord.
            ahead = (handles * directions[1:-1]).sum(axis=2, keepdims=True) * directions[1:-1]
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
        """The control points: (segments, degree + 1, 2 or 3), read-only."""
        return self._segments

    @property
    def length(self) -> float:
        """The arc length of the whole spline."""
        return self._length

    def evaluate(self, t: ArrayLike, *, derivative: int = 0) -> Doubles:
        """Evaluates the spline, or one of its derivatives.

        Args:
            t: The parameters. Below 0 and above 1 the spline stays at its ends.
            derivative: How many times to differentiate by `t`.

        Returns:
            An array with the axes of `t`, followed by the spline's dimension.
        """
        order = expect.count_from("derivative", derivative, 0, 32)
        values: Doubles = self._at(order, t) * float(len(self._segments)) ** order
        return values[..., : self._segments.shape[2]]

    def parameters_at(self, lengths: ArrayLike) -> Doubles:
        """Returns the parameter `t` at each arc length in `lengths`, as for even spacing."""
        return self._query(
            _core.QUERY_PARAMETER, arrays.finite("lengths", lengths, (...,))[..., None], 1
        )[..., 0] / len(self._segments)

    def nearest(self, points: ArrayLike) -> Doubles:
        """Returns the `t` of the spline's closest point to each of the (..., 2 or 3) `points`."""
        given = arrays.finite("points", points, (..., self._segments.shape[2]))
        return self._query(_core.QUERY_NEAREST, _padded_to_3d(given), 1)[..., 0] / len(
            self._segments
        )

    def frames(self, t: ArrayLike, *, up: ArrayLike = (0, 0, 1)) -> Doubles:
        """Computes rotation-minimising frames, which do not twist about the spline.

        Args:
            t: The parameters, in any order.
            up: At the spline's start, the frame's Z is as near to this direction as it can be.

        Returns:
            (..., 3, 3) rotation matrices, with Y along the spline as in a bone.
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

    def _at(self, query: int, t: ArrayLike) -> Doubles:
        in_segments = arrays.finite("t", t, (...,))[..., None].astype(float) * len(self._segments)
        return self._query(query, in_segments, 3)

    def _query(self, query: int, given: Doubles, width: int) -> Doubles:
        flat = np.ascontiguousarray(given, float).reshape(-1, given.shape[-1])
        out = np.empty((len(flat), width))
        _core.ask_spline(self._curve, query, flat, out)
        return out.reshape(*given.shape[:-1], width)


def _padded_to_3d(points: Doubles) -> Doubles:
    padded = np.zeros((*points.shape[:-1], 3))
    padded[..., : points.shape[-1]] = points
    return padded
