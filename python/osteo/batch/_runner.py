"""Shares jobs out, and gathers their outcomes."""

from __future__ import annotations

import os
import queue
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from osteo.batch._inputs import Pair
from osteo.batch._job import Answer, Job
from osteo.batch._journal import Journal
from osteo.batch._reports import save_report
from osteo.batch._results import STOPPED, Outcome, Run, failed
from osteo.batch._settings import Settings
from osteo.batch._workers import Crew, run_anywhere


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
                {**options, **settings.deciding},
                folder,
                settings.timeout,
                settings.max_memory,
                settings.pictures,
                known,
            )

    try:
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
                    done = event if isinstance(event, float) else len(outcomes) / len(pairs)
                    settings.progress(done)
    finally:  # Or a report from an earlier run would pass for that of one that was stopped.
        ordered = tuple(outcomes.get(pair[0]) or failed(*pair, STOPPED) for pair in pairs)
        result = Run(command, ordered, time.perf_counter() - started)
        for path in settings.reports:
            save_report(result, path)
    return result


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
