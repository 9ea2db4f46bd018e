"""Progress of a long call that has several steps, in Python or in the core."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from osteo._base import expect

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Progress:
    """A span of a call's progress. Calling it reports the fraction of the span that is done."""

    _report: Callable[[float], object] = lambda _: None
    _start: float = 0.0
    _end: float = 1.0

    def __call__(self, done: float) -> None:
        self._report(self._at(done))

    def part(self, start: float, end: float) -> Progress:
        """Returns the span between two fractions of this one."""
        return Progress(self._report, self._at(start), self._at(end))

    def share(self, index: int, count: int) -> Progress:
        """Returns one of `count` equal parts of this span."""
        return self.part(index / count, (index + 1) / count)

    def over(self, items: Collection[_Item]) -> Iterator[_Item]:
        """Yields the items, and reports after each one."""
        for done, item in enumerate(items, start=1):
            yield item
            self(done / len(items))

    def _at(self, done: float) -> float:
        return self._start + done * (self._end - self._start)


SILENT = Progress()


class _Cancelled(BaseException):
    """Carries a listener's exception past the handlers that would blame it on a file."""

    def __init__(self, error: Exception, owner: object) -> None:
        self.error, self.owner = error, owner


@contextmanager
def reporting(progress: Callable[[float], object] | None) -> Iterator[Progress]:
    """Gives a caller's `progress` 0, then the block's rising fractions, and 1 if it succeeds."""
    listener = expect.listener(progress)
    if listener is None:
        yield SILENT
        return
    latest = 0.0

    def report(fraction: float) -> None:
        nonlocal latest
        if latest < fraction < 1:
            latest = fraction
            try:
                listener(fraction)
            except Exception as error:
                raise _Cancelled(error, report) from error

    listener(0.0)
    try:
        yield Progress(report)
    except _Cancelled as cancelled:
        if cancelled.owner is not report:
            raise
        raise cancelled.error from cancelled.error.__cause__
    listener(1.0)
