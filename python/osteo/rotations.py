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
# A form, and then two Euler axes, which these forms do not use.
_VECTOR, _MATRIX = (_core.FORM_VECTOR, 0, 1), (_core.FORM_MATRIX, 0, 1)


def from_euler(angles: ArrayLike, *, order: _Order = "XYZ") -> Doubles:
    """Quaternions from Euler angles, with Blender's meaning.

    Args:
        angles: (..., 3): about x, y and z, whatever the order.
        order: The fixed axes, first turn first: "XYZ" is the matrix Rz Ry Rx.
    """
    return _to_quaternions(_euler(order), arrays.doubles("angles", angles, (..., 3)), 1)


def to_euler(quaternions: ArrayLike, *, order: _Order = "XYZ") -> Doubles:
    """The inverse of `from_euler`. The middle turn is a quarter turn at most."""
    return _from_quaternions(_euler(order), quaternions, (3,))


def from_vector(vectors: ArrayLike) -> Doubles:
    """Quaternions from (..., 3) rotation vectors: the axis times the angle."""
    return _to_quaternions(_VECTOR, arrays.doubles("vectors", vectors, (..., 3)), 1)


def to_vector(quaternions: ArrayLike) -> Doubles:
    """The inverse of `from_vector`. The angle is a half turn at most."""
    return _from_quaternions(_VECTOR, quaternions, (3,))


def from_matrix(matrices: ArrayLike) -> Doubles:
    """The rotation in (..., 3, 3) matrices, apart from any scale, shear or mirror."""
    return _to_quaternions(_MATRIX, arrays.doubles("matrices", matrices, (..., 3, 3)), 2)


def to_matrix(quaternions: ArrayLike) -> Doubles:
    """(..., 3, 3) matrices that act on column vectors."""
    return _from_quaternions(_MATRIX, quaternions, (3, 3))


def multiply(left: ArrayLike, right: ArrayLike) -> Doubles:
    """The turn by `right` and then by `left`. The two broadcast together."""
    factors = arrays.doubles("left", left, (..., 4)), arrays.doubles("right", right, (..., 4))
    products = np.empty(arrays.broadcast(left=factors[0].shape, right=factors[1].shape))
    a, b = (np.ascontiguousarray(np.broadcast_to(q, products.shape)) for q in factors)
    _core.multiply_rotations(a.reshape(-1, 4), b.reshape(-1, 4), products.reshape(-1, 4))
    return products


def inverse(quaternions: ArrayLike) -> Doubles:
    """The opposite turns."""
    opposite: Doubles = arrays.doubles("quaternions", quaternions, (..., 4)) * [1, -1, -1, -1]
    return opposite


def slerp(start: ArrayLike, end: ArrayLike, amount: ArrayLike) -> Doubles:
    """That far from one to the other, the shorter way. All three broadcast together."""
    first, last = arrays.doubles("start", start, (..., 4)), arrays.doubles("end", end, (..., 4))
    share = arrays.finite("amount", amount, (...,))[..., None]
    arrays.broadcast(start=first.shape[:-1], end=last.shape[:-1], amount=share.shape[:-1])
    return multiply(first, from_vector(share * to_vector(multiply(inverse(first), last))))


def _euler(order: _Order) -> RotationForm:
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
