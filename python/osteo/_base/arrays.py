"""Converts what users pass into the arrays that the core takes, or raises `InputError`.

`name` is the argument's name, for the message. A shape is a tuple of lengths. A string in a shape
names a length that may be anything, and a leading `...` allows any number of axes before the rest.
"""

from __future__ import annotations

from types import EllipsisType
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from osteo._base import startup  # noqa: F401
from osteo._base.expect import one_of
from osteo._errors import InputError

Bools: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]
Doubles: TypeAlias = NDArray[np.float64]
Floats: TypeAlias = NDArray[np.float32]
Indices: TypeAlias = NDArray[np.int32]
Shape: TypeAlias = tuple[int | str | EllipsisType, ...]

_Array = TypeVar("_Array", bound=NDArray[Any])
_Scalar = TypeVar("_Scalar", bound=np.generic)


def numbers(name: str, value: ArrayLike, shape: Shape) -> NDArray[Any]:
    """Returns `value` as an array of real numbers of the given shape, keeping its dtype."""
    if value is None:
        raise InputError(f"{name} must be numbers of shape {_format_shape(shape)}, not None")
    try:
        array = np.asarray(value)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{name} must be numbers of shape {_format_shape(shape)}: {error}"
        ) from None
    if array.dtype.kind not in "biuf":
        found = "text" if array.dtype.kind in "SU" else array.dtype
        raise InputError(f"{name} must be real numbers, not {found}")

    batched = shape[:1] == (...,)
    fixed = shape[1:] if batched else shape
    if array.shape == (0,) and len(fixed) == 2 and isinstance(fixed[0], str):
        array = array.reshape(0, fixed[1] if isinstance(fixed[1], int) else 1)
    fits = array.ndim >= len(fixed) if batched else array.ndim == len(fixed)
    lengths = zip(reversed(fixed), reversed(array.shape), strict=False)
    if not fits or any(isinstance(want, int) and want != got for want, got in lengths):
        raise InputError(f"{name} must have shape {_format_shape(shape)}, not {array.shape}")
    return array


def contiguous(array: NDArray[Any], dtype: type[_Scalar]) -> NDArray[_Scalar]:
    """Returns the array aligned, in C order and of type `dtype`, copying only if it must."""
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    with np.errstate(over="ignore", invalid="ignore"):  # The core rejects overflowed values.
        return np.array(array, dtype, order="C")


def doubles(name: str, value: ArrayLike, shape: Shape) -> Doubles:
    """Returns `value` as contiguous float64, and leaves the core to check that it is finite."""
    return contiguous(numbers(name, value, shape), np.float64)


def finite(name: str, value: ArrayLike, shape: Shape) -> NDArray[Any]:
    """Returns `value` as real numbers, checked here to be finite and within 1e30 of zero."""
    array = numbers(name, value, shape)
    _reject_any(name, array, ~(np.abs(array) <= 1e30), "is not finite")
    return array


def whole_numbers(name: str, value: ArrayLike, shape: Shape) -> NDArray[Any]:
    array = numbers(name, value, shape)
    if array.dtype.kind == "f":
        _reject_any(name, array, array != np.floor(array), "is not a whole number")
    return array


def indices(name: str, value: ArrayLike, shape: Shape) -> Indices:
    """Returns `value` as contiguous int32, and leaves the core to check the indices' range."""
    array = whole_numbers(name, value, shape)
    if not np.can_cast(array.dtype, np.int32):
        _reject_any(name, array, np.abs(array.astype(np.float64)) >= 2**31, "is out of range")
    return contiguous(array, np.int32)


def selection(name: str, value: ArrayLike, count: int, plural: str = "vertices") -> Indices:
    """Returns indices among `count` elements, given one index, several, or a mask."""
    one = isinstance(value, int | np.integer) and not isinstance(value, bool)
    array = whole_numbers(name, np.atleast_1d(value) if one else value, (plural,))
    if array.dtype == bool:
        return where(numbers(name, array, (count,)))
    wrong = (array < 0) | (array >= count)
    _reject_any(name, array, wrong, f"is out of range for {count} {plural}")
    return contiguous(array, np.int32)


def mask(name: str, value: ArrayLike, count: int, plural: str = "vertices") -> Bools:
    """Returns a mask of `count` elements, given one index, several, or a mask."""
    chosen = np.zeros(count, bool)
    chosen[selection(name, value, count, plural)] = True
    return chosen


def broadcast(**shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Returns the shape that the shapes broadcast to. Each keyword is an argument's name."""
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        names, shape_text = " and ".join(shapes), " and ".join(map(str, shapes.values()))
        raise InputError(f"{names} do not broadcast: {shape_text}") from None


def where(chosen: NDArray[Any]) -> Indices:
    """Returns the flat indices of the non-zero elements, as read-only int32."""
    return frozen(chosen.ravel().nonzero()[0].astype(np.int32))


def frozen(array: _Array) -> _Array:
    """Makes an array read-only in place, and returns it. Never pass it a user's array."""
    array.setflags(write=False)
    return array


def frozen_copy(array: _Array) -> _Array:
    return frozen(array.copy())


def number(name: str, value: ArrayLike, low: float, high: float = 1e30) -> float:
    """Returns `value` as a single float, checked to be from `low` to `high`."""
    result = float(numbers(name, value, ()))
    if not low <= result <= high:
        bounds = f"{low:g} or more" if high == 1e30 else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be {bounds}, not {result:g}")
    return result


def direction(name: str, value: ArrayLike) -> Doubles:
    """Returns `value` as a unit 3-vector."""
    vector = doubles(name, value, (3,))
    if not 1e-30 < np.abs(vector).max() < 1e30:
        raise InputError(f"{name} must be a direction: finite and not zero")
    return vector / float(np.linalg.norm(vector))


def plane(name: str, value: str | ArrayLike) -> Doubles:
    """Returns a plane's point and unit normal, given a point and a normal or an axis's name."""
    if isinstance(value, str):
        return np.array([np.zeros(3), np.eye(3)["xyz".index(one_of(name, value, "xyz"))]])
    point, normal = doubles(name, value, (2, 3))
    return np.array([point, direction(f"{name}[1]", normal)])


def _reject_any(name: str, array: NDArray[Any], wrong: Bools, fault: str) -> None:
    if wrong.any():
        place = tuple(np.argwhere(wrong)[0])
        element = f"{name}[{place[0]}]" if place else name
        raise InputError(f"{element} holds {array[place]}, which {fault}")


def _format_shape(shape: Shape) -> str:
    lengths = ["..." if length is ... else str(length) for length in shape]
    return f"({', '.join(lengths)}{',' * (len(shape) == 1)})"
