"""Shares jobs out, and gathers their outcomes."""

from __future__ import annotations

import os
import queue
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from osteo._errors import InputError
from osteo.batch._inputs import Pair
from osteo.batch._job import Answer, Job
from osteo.batch._journal import Journal
from osteo.batch._results import Outcome, Run
from osteo.batch._workers import Crew, run_anywhere


@dataclass(frozen=True)
class Settings:
    """How files are worked through. None of it changes an output."""

    jobs: int | None
    executor: Executor | None
    timeout: float | None
    max_memory: int | None
    pictures: bool
    progress: Callable[[float], object] | None
    on_outcome: Callable[[Outcome], object] | None

    def __post_init__(self) -> None:
        for name, count in (("jobs", self.jobs), ("max_memory", self.max_memory)):
            if count is not None and (type(count) is not int or count < 1):
                raise InputError(f"{name} must be a count of 1 or more, not {count!r}")
        if self.jobs and self.executor:
            raise InputError("give jobs or an executor, not both")
        if self.timeout is not None and not self.timeout > 0:
            raise InputError(f"timeout must be over 0, or None, not {self.timeout!r}")


def run(
    command: str,
    pairs: Sequence[Pair],
    options: Mapping[str, Any],
    settings: Settings,
    journal: Journal | None = None,
    *,
    force: bool = False,
) -> Run:
    started, folder, outcomes = time.perf_counter(), Path.cwd(), dict[Path, Outcome]()

    def jobs() -> Iterator[Job]:
        """The largest first, so that none is left running alone at the end."""
        for source, output in sorted(pairs, key=lambda pair: -_size(pair[0])):
            known = journal.take(output) if journal and output and not force else None
            yield Job(
                command,
                source,
                output,
                options,
                folder,
                settings.timeout,
                settings.max_memory,
                settings.pictures,
                known,
            )

    with closing(_events(jobs(), len(pairs), settings)) as events:
        for event in events:
            if not isinstance(event, float):
                outcome, entry = event
                outcomes[outcome.input] = outcome
                if journal and entry and outcome.output:
                    journal.add(outcome.output, entry)
                if settings.on_outcome:
                    settings.on_outcome(outcome)
            if settings.progress:
                settings.progress(event if isinstance(event, float) else len(outcomes) / len(pairs))
    ordered = tuple(outcomes[source] for source, _ in pairs)
    return Run(command, ordered, time.perf_counter() - started)


def _events(
    jobs: Iterator[Job], count: int, settings: Settings
) -> Generator[Answer | float, None, None]:
    """Answers as they come; and for a single file, its own progress."""
    events = queue.SimpleQueue[Future[Answer] | float]()
    pending: dict[Future[Answer], Job] = {}
    with ExitStack() as stack:
        executor, ahead = settings.executor, 1000
        work: Callable[[Job], Answer] = run_anywhere
        if executor is None:
            width = min(settings.jobs or _processors(), count)
            executor, ahead = stack.enter_context(ThreadPoolExecutor(width)), 2 * width
            crew = stack.enter_context(closing(Crew(max(_processors() // width, 1))))
            work = partial(crew.run, progress=events.put if count == 1 else None)
        stack.callback(lambda: [future.cancel() for future in list(pending)])
        while True:
            for job in islice(jobs, ahead - len(pending)):
                future = _submit(executor, work, job)
                pending[future] = job
                future.add_done_callback(events.put)
            if not pending:
                return
            event = events.get()
            yield event if isinstance(event, float) else _answer(event, pending.pop(event))


def _submit(executor: Executor, work: Callable[[Job], Answer], job: Job) -> Future[Answer]:
    try:
        return executor.submit(work, job)
    except Exception as error:  # noqa: BLE001 (Each kind of executor breaks in its own way.)
        future = Future[Answer]()
        future.set_exception(error)
        return future


def _answer(future: Future[Answer], job: Job) -> Answer:
    if future.cancelled():
        return job.failure("the executor cancelled it")
    if error := future.exception():
        return job.failure(f"the executor failed, with {type(error).__name__}: {error}")
    return future.result()


def _processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _size(path: Path) -> int:
    with suppress(OSError, ValueError):
        return path.stat().st_size
    return 0
