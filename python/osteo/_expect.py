"""Checks of the arguments that are not arrays. The command uses them too, so they need no NumPy."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import SupportsIndex, TypeVar

from osteo._errors import InputError

_Kind = TypeVar("_Kind")


def count_from(name: str, value: SupportsIndex, least: int, most: int) -> int:
    try:
        count = operator.index(value)
    except TypeError:
        count = least - 1
    if not least <= count <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return count


def positive_count(name: str, value: SupportsIndex) -> int:
    try:
        count = operator.index(value)
    except TypeError:
        count = 0
    if count < 1:
        raise InputError(f"{name} must be a whole number of 1 or more, not {value!r}")
    return count


def listener(progress: Callable[[float], object] | None) -> Callable[[float], object] | None:
    if progress is not None and not callable(progress):
        raise InputError(f"progress must be callable, not {type(progress).__name__}")
    return progress


def one_of(name: str, value: str, choices: Iterable[str]) -> str:
    allowed = list(choices)
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}")
    return value


def instance(name: str, value: object, kind: type[_Kind]) -> _Kind:
    if not isinstance(value, kind):
        raise InputError(f"{name} must be an osteo.{kind.__name__}, not {type(value).__name__}")
    return value
