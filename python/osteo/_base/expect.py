"""Checks of the arguments that are not arrays. The command uses them, so they import no NumPy.

Each check returns the value, or raises an `InputError` that calls the argument `name`.
"""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any, SupportsIndex, TypeVar

from osteo._errors import InputError

_Kind = TypeVar("_Kind")
_Listener = TypeVar("_Listener", bound=Callable[..., object])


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


def count_or_none(name: str, value: SupportsIndex | None) -> int | None:
    return None if value is None else positive_count(name, value)


def real(name: str, value: object) -> float:
    if not isinstance(value, Real):
        raise InputError(f"{name} must be a number, not {_type_name(value)}")
    return float(value)


def bits(value: object, choices: tuple[int, ...] = (8, 16, 32)) -> int:
    """Checks the number of bits in which a weight is stored."""
    if hasattr(value, "__len__") or value not in choices:
        allowed = f"{', '.join(map(str, choices[:-1]))} or {choices[-1]}"
        raise InputError(f"bits must be {allowed}, not {value!r}")
    return choices[choices.index(value)]


def flag(name: str, value: object) -> bool:
    """Checks a boolean. NumPy's booleans are accepted, and so are 0 and 1."""
    if hasattr(value, "__len__") or value not in (True, False):
        raise InputError(f"{name} must be True or False, not {_type_name(value)}")
    return bool(value)


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"{name} must be a string, not {_type_name(value)}")
    return value


def joint(name: str, value: Any) -> int | str:
    try:
        return value if isinstance(value, str) else operator.index(value)
    except TypeError:
        raise InputError(f"{name} must be a joint's index or name, not {value!r:.60}") from None


def path(name: str, value: object) -> Path:
    spelling = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(spelling, str) or "\0" in spelling:
        raise InputError(f"{name} must be a path, not {value!r:.60}")
    return Path(spelling)


def one_or_more(value: Any) -> list[Any]:
    """Returns an iterable's items as a list, or a list of one value. A string is one value."""
    several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return list(value) if several and getattr(value, "ndim", None) != 0 else [value]


def names(name: str, value: object) -> list[str]:
    """Returns a list of strings, given one string or several."""
    given = one_or_more(value)
    for one in given:
        if not isinstance(one, str):
            raise InputError(f"{name} must be strings, not {_type_name(one)}")
    return given


def by_name(name: str, value: object, plural: str) -> Mapping[str, Any]:
    """Checks a mapping whose keys are strings. `plural` names its values in the message."""
    if not isinstance(value, Mapping):
        raise InputError(f"{name} must map names to {plural}, not be {_type_name(value)}")
    for key in value:
        text(f"a key of {name}", key)
    return value


def listener(function: _Listener | None, name: str = "progress") -> _Listener | None:
    """Checks an optional callback."""
    if function is not None and not callable(function):
        raise InputError(f"{name} must be callable, not {_type_name(function)}")
    return function


def one_of(name: str, value: str, choices: Iterable[str]) -> str:
    allowed = list(choices)
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}")
    return value


def instance(name: str, value: object, kind: type[_Kind]) -> _Kind:
    if not isinstance(value, kind):
        raise InputError(
            f"{name} must be an {kind.__module__}.{kind.__name__}, not {_type_name(value)}"
        )
    return value


def _type_name(value: object) -> str:
    return "None" if value is None else type(value).__name__
