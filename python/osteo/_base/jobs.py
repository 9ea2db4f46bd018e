"""Long calls of the core, run either on the calling thread or on a native background thread."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from osteo import _core
from osteo._base import expect

if TYPE_CHECKING:
    from osteo._core import How

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Work(Generic[_Result]):
    """A call of the core that has not been made yet, with a function that converts its result."""

    call: Callable[[How], Any]
    finish: Callable[[Any], _Result]

    def run(self, progress: Callable[[float], object] | None = None) -> _Result:
        return self.finish(self.call(expect.listener(progress)))

    def start(self) -> Job[_Result]:
        return Job(self.call(...), self.finish)


@dataclass(frozen=True)
class Job(Generic[_Result]):
    """`Work` that is running on a thread that never calls Python.

    Dropping the last reference cancels the job, and waits for its thread.
    """

    _handle: object
    _finish: Callable[[Any], _Result]

    @property
    def fraction(self) -> float:
        return _core.poll_job(self._handle)[0]

    @property
    def done(self) -> bool:
        return _core.poll_job(self._handle)[1]

    def cancel(self) -> None:
        """Asks the job to stop, without waiting. It is `done` once its current step has ended."""
        _core.cancel_job(self._handle)

    def result(self) -> _Result:
        """Waits for the result. Raises the work's error, or `OsteoError` if it was cancelled."""
        return self._finish(_core.job_result(self._handle))
