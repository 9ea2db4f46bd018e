"""The tree of records that an FBX file is, whether it is stored as binary or as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from osteo._errors import InputError

MAX_BYTES, MAX_RECORDS, MAX_DEPTH = 2**31, 10**7, 32
SEPARATOR = "\0\1"  # A binary file joins an object's name and its class with this.


@dataclass(slots=True)
class Record:
    """A name, a list of values, and child records. A record that was read is never changed.

    A value is a bool, int, float, str, bytes or array. An `np.int64` is stored in 64 bits.
    `head` and `tail` are what the file had before and after the children, so that a record is
    written back exactly as it was. They are None in a new record.
    """

    name: str
    values: Sequence[Any] = ()
    children: Sequence[Record] = ()
    head: Any = None
    tail: Any = None

    def all(self, name: str) -> list[Record]:
        return [child for child in self.children if child.name == name]

    def child(self, name: str) -> Record:
        """Returns the first child of that name, or an empty record."""
        return next((child for child in self.children if child.name == name), Record(name))

    def value(self, name: str, default: Any = None) -> Any:
        """Returns the first value of the child of that name."""
        return next(iter(self.child(name).values), default)

    def array(self, name: str, dtype: Any, width: int = 1) -> NDArray[Any]:
        """Returns the numbers of the child of that name, in rows if `width` is over 1."""
        values = self.child(name).values
        given = values[0] if values and isinstance(values[0], np.ndarray) else np.array(values)
        if given.size % width:
            raise InputError(f"its {name} has {given.size} numbers, which are not rows of {width}")
        numbers: NDArray[Any] = given.astype(dtype, copy=False)
        return numbers.reshape(-1, width) if width > 1 else numbers

    def with_children(self, children: Sequence[Record]) -> Record:
        if self.tail:
            return replace(self, children=children)
        return Record(self.name, self.values, children)

    def with_child(self, new: Record) -> Record:
        """Returns a copy with `new` in place of the first child of its name, or else last."""
        children = self.children
        at = next((i for i, child in enumerate(children) if child.name == new.name), len(children))
        return self.with_children([*children[:at], new, *children[at + 1 :]])


@dataclass(frozen=True)
class File:
    """The records of a file, under a root that has no name."""

    root: Record
    version: int
    encoding: str | None = None  # The codec of an ASCII file, which may hold any letters.

    @property
    def is_text(self) -> bool:
        return self.encoding is not None


def leaf(name: str, *values: Any) -> Record:
    return Record(name, values)


def leaves(**values: Any) -> list[Record]:
    """Returns a record with one value for each keyword."""
    return [Record(name, (value,)) for name, value in values.items()]


def allowance(size: int) -> int:
    """Returns how many numbers a file of `size` bytes may unpack to."""
    return 2 * 10**6 + 200 * size


def check_version(version: int) -> None:
    if not 7000 <= version < 8000:
        raise InputError(
            f"it is FBX {version // 1000}.{version % 1000 // 100}, and Osteo reads FBX 7; export "
            "it as FBX 2011 or later"
        )


def check_extent(depth: int, count: int) -> None:
    if depth > MAX_DEPTH:
        raise InputError(f"its records are nested more than {MAX_DEPTH} deep, which is the limit")
    if count > MAX_RECORDS:
        raise InputError(f"it has more than {MAX_RECORDS:,} records, which is the limit")


@contextmanager
def expecting_fbx() -> Iterator[None]:
    """Reports a record of the wrong shape, which can turn up at any step, as a fault of the file.

    Arithmetic does not warn inside the block, since what is kept is checked for finiteness.
    """
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError:
        raise
    except (LookupError, OverflowError, TypeError, ValueError) as error:
        raise InputError(f"not valid FBX: a record has the wrong values ({error})") from error
