"""The options that every batch command takes. The docstring of `bind` describes each."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from typing import TypedDict

from osteo._base import expect
from osteo._errors import InputError
from osteo.batch._inputs import PathArgument, as_paths
from osteo.batch._reports import check_report_name
from osteo.batch._results import Outcome


class RunOptions(TypedDict, total=False):
    """The arguments of `Settings`, for type checkers."""

    strict: bool
    allow_outside: bool
    jobs: int | None
    executor: Executor | None
    timeout: float | None
    max_memory: int | None
    report: PathArgument | Iterable[PathArgument] | None
    progress: Callable[[float], object] | None
    on_outcome: Callable[[Outcome], object] | None


class Settings:
    """The run options, validated. Only those in `output_options` can change an output."""

    def __init__(
        self,
        *,
        strict: bool = False,
        allow_outside: bool = False,
        jobs: int | None = None,
        executor: Executor | None = None,
        timeout: float | None = 600,
        max_memory: int | None = None,
        report: PathArgument | Iterable[PathArgument] | None = None,
        progress: Callable[[float], object] | None = None,
        on_outcome: Callable[[Outcome], object] | None = None,
    ) -> None:
        self.output_options = {
            "strict": expect.flag("strict", strict),
            "allow_outside": expect.flag("allow_outside", allow_outside),
        }
        self.jobs, self.executor = expect.count_or_none("jobs", jobs), executor
        self.timeout = None if timeout is None else expect.real("timeout", timeout)
        self.max_memory = expect.count_or_none("max_memory", max_memory)
        self.reports = [] if report is None else as_paths("report", report)
        self.pictures = any(path.suffix.lower() == ".html" for path in self.reports)
        self.progress = expect.listener(progress)
        self.on_outcome = expect.listener(on_outcome, "on_outcome")
        if executor is not None and not hasattr(executor, "submit"):
            raise InputError(f"executor must be an Executor, not {type(executor).__name__}")
        if jobs and executor:
            raise InputError("give jobs or an executor, not both")
        if self.timeout is not None and not self.timeout > 0:
            raise InputError(f"timeout must be over 0, or None, not {timeout!r}")
        for path in self.reports:
            check_report_name(path)
