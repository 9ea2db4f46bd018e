"""Quaternions (`wxyz`), to and from Euler angles, rotation vectors and matrices.

Every function takes any number of leading axes. Quaternions that go in may have any length but
zero; those that come out have length 1. A number that is not finite raises `InputError`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from osteo import _core
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles

if TYPE_CHECKING:
    from osteo._core import RotationForm

__all__ = [
    "from_euler",
    "from_matrix",
    "from_vector",
    "inverse",
    "multiply",
    "slerp",
    "to_euler",
    "to_matrix",
    "to_vector",
]

_Order: TypeAlias = Literal["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"]
# A `RotationForm` is a form's code and the first two Euler axes. These two forms ignore the axes.
_VECTOR, _MATRIX = (_core.FORM_VECTOR, 0, 1), (_core.FORM_MATRIX, 0, 1)


def from_euler(angles: ArrayLike, *, order: _Order = "XYZ") -> Doubles:
    """Returns (..., 4) `wxyz` quaternions for Euler angles, as Blender defines those.

    Args:
        angles: (..., 3) radians about x, y and z, whatever the order.
        order: The fixed axes, in the order applied: "XYZ" is the matrix Rz Ry Rx.
    """
    return _to_quaternions(_euler_form(order), arrays.doubles("angles", angles, (..., 3)), 1)


def to_euler(quaternions: ArrayLike, *, order: _Order = "XYZ") -> Doubles:
    """Returns (..., 3) Euler angles in radians, about x, y and z whatever the order.

    The angle about the order's middle axis is a quarter turn at most.

    Args:
        quaternions: (..., 4), `wxyz`.
        order: The fixed axes, in the order applied: "XYZ" is the matrix Rz Ry Rx.
    """
    return _from_quaternions(_euler_form(order), quaternions, (3,))


def from_vector(vectors: ArrayLike) -> Doubles:
    """Returns (..., 4) `wxyz` quaternions for (..., 3) rotation vectors: axis times radians."""
    return _to_quaternions(_VECTOR, arrays.doubles("vectors", vectors, (..., 3)), 1)


def to_vector(quaternions: ArrayLike) -> Doubles:
    """Returns (..., 3) rotation vectors for (..., 4) `wxyz` quaternions.

    A rotation vector is the axis times the angle in radians, which is a half turn at most.
    """
    return _from_quaternions(_VECTOR, quaternions, (3,))


def from_matrix(matrices: ArrayLike) -> Doubles:
    """Returns (..., 4) `wxyz` quaternions for the rotations in (..., 3, 3) matrices.

    The matrices act on column vectors. Any scale, shear or reflection in them is discarded.
    """
    return _to_quaternions(_MATRIX, arrays.doubles("matrices", matrices, (..., 3, 3)), 2)


def to_matrix(quaternions: ArrayLike) -> Doubles:
    """Returns (..., 3, 3) matrices on column vectors, for (..., 4) `wxyz` quaternions."""
    return _from_quaternions(_MATRIX, quaternions, (3, 3))


def multiply(left: ArrayLike, right: ArrayLike) -> Doubles:
    """Returns the quaternions that rotate by `right` and then by `left`.

    Both are (..., 4) `wxyz` quaternions, and they broadcast together.
    """
    factors = arrays.doubles("left", left, (..., 4)), arrays.doubles("right", right, (..., 4))
    products = np.empty(arrays.broadcast(left=factors[0].shape, right=factors[1].shape))
    a, b = (np.ascontiguousarray(np.broadcast_to(q, products.shape)) for q in factors)
    _core.multiply_rotations(a.reshape(-1, 4), b.reshape(-1, 4), products.reshape(-1, 4))
    return products


def inverse(quaternions: ArrayLike) -> Doubles:
    """Returns the opposite rotations of (..., 4) `wxyz` quaternions: their conjugates."""
    opposite: Doubles = arrays.doubles("quaternions", quaternions, (..., 4)) * [1, -1, -1, -1]
    return opposite


def slerp(start: ArrayLike, end: ArrayLike, amount: ArrayLike) -> Doubles:
    """Returns quaternions between `start` and `end`, by spherical linear interpolation.

    It follows the shorter arc. The leading axes of all three arguments broadcast together.

    Args:
        start: (..., 4) `wxyz` quaternions: the result at an amount of 0.
        end: (..., 4) `wxyz` quaternions: the result at an amount of 1.
        amount: A fraction, or (...) of them.
    """
    first, last = arrays.doubles("start", start, (..., 4)), arrays.doubles("end", end, (..., 4))
    fraction = arrays.finite("amount", amount, (...,))[..., None]
    arrays.broadcast(start=first.shape[:-1], end=last.shape[:-1], amount=fraction.shape[:-1])
    return multiply(first, from_vector(fraction * to_vector(multiply(inverse(first), last))))


def _euler_form(order: _Order) -> RotationForm:
    expect.one_of("order", order, get_args(_Order))
    return _core.FORM_EULER, "XYZ".index(order[0]), "XYZ".index(order[1])


def _to_quaternions(form: RotationForm, values: Doubles, axes: int) -> Doubles:
    quaternions = np.empty((*values.shape[:-axes], 4))
    _core.to_quaternions(form, values.reshape(-1, 3**axes), quaternions.reshape(-1, 4))
    return quaternions


def _from_quaternions(form: RotationForm, given: ArrayLike, shape: tuple[int, ...]) -> Doubles:
    quaternions = arrays.doubles("quaternions", given, (..., 4))
    values = np.empty((*quaternions.shape[:-1], *shape))
    _core.from_quaternions(form, quaternions.reshape(-1, 4), values.reshape(-1, *shape))
    return values
