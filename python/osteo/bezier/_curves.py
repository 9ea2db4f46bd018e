"""Single Bezier curves, by de Casteljau's algorithm."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from osteo import _core
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._errors import InputError


def evaluate(points: ArrayLike, t: ArrayLike, *, derivative: int = 0) -> Doubles:
    """Evaluates a Bezier curve of any degree, or one of its derivatives.

    Args:
        points: (degree + 1, dimension) control points, or (degree + 1,) numbers.
        t: The parameters, from 0 at the first control point to 1 at the last. Outside that range
            the curve is extrapolated.
        derivative: How many times to differentiate.

    Returns:
        An array with the axes of `t`, followed by the dimension if `points` has one.
    """
    controls, at = _controls(points), arrays.finite("t", t, (...,)).astype(float)
    order = expect.count_from("derivative", derivative, 0, 2**30)
    places = np.stack(np.broadcast_arrays(at, 1 - at, 0, 1), axis=-1)
    values = values_at(controls.reshape(len(controls), 1, -1), places, (order, 0))
    return values.reshape((*at.shape, *controls.shape[1:]))


def split(points: ArrayLike, t: float) -> tuple[Doubles, Doubles]:
    """Splits a Bezier curve in two, by de Casteljau's algorithm.

    Args:
        points: (degree + 1, dimension) control points, or (degree + 1,) numbers.
        t: The parameter at which to split.

    Returns:
        The control points of the part before `t`, and those of the part after `t`.
    """
    controls, at = _controls(points), arrays.number("t", t, -1e30)
    before, after = controls[::-1].copy(), controls.copy()
    _core.keep_bezier_after(before, controls[0].size, 1 - at, at)
    _core.keep_bezier_after(after, controls[0].size, at, 1 - at)
    return before[::-1].copy(), after


def values_at(grid: Doubles, places: Doubles, derivatives: tuple[int, int]) -> Doubles:
    """Evaluates a patch or a derivative at `places`, which is (..., 4): u, 1 - u, v and 1 - v."""
    flat = np.ascontiguousarray(places, float).reshape(-1, 4)
    out = np.empty((len(flat), grid.shape[2]))
    _core.evaluate_bezier(
        np.ascontiguousarray(grid), grid.shape[1], grid.shape[2], derivatives, flat, out
    )
    return out.reshape(*places.shape[:-1], grid.shape[2])


def _controls(points: ArrayLike) -> Doubles:
    controls = arrays.finite("points", points, (...,)).astype(float)
    if controls.ndim not in (1, 2) or len(controls) < 2 or not controls.size:
        raise InputError(
            "a curve needs 2 control points or more, as (points, dimension), not shape "
            f"{controls.shape}"
        )
    return controls
