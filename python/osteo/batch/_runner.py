"""Distributes jobs to workers, and gathers their outcomes."""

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
from osteo.batch._job import Job, JobResult
from osteo.batch._journal import Journal
from osteo.batch._needed import NeededFiles
from osteo.batch._results import STOPPED, Outcome, Run, failed_outcome
from osteo.batch._settings import Settings
from osteo.batch._workers import WorkerPool, run_in_shared_pool


def run(
    command: str,
    pairs: Sequence[Pair],
    options: Mapping[str, Any],
    settings: Settings,
    journal: Journal | None = None,
    *,
    force: bool = False,
) -> Run:
    needed = NeededFiles(pairs, options)
    needed.check_reports(settings.reports)
    started, folder, outcomes = time.perf_counter(), Path.cwd(), dict[Path, Outcome]()

    def jobs() -> Iterator[Job]:
        """Yields the jobs, largest input first, so that none runs alone at the end."""
        for source, output in sorted(pairs, key=lambda pair: -_size(pair[0])):
            cached = journal.pop(output) if journal and output and not force else None
            yield Job(
                command,
                source,
                output,
                {**options, **settings.output_options},
                folder,
                settings.timeout,
                settings.max_memory,
                settings.pictures,
                cached,
                needed.within_reach(output),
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
    finally:  # A stopped run writes its reports too, or an earlier run's would be taken for them.
        ordered = tuple(outcomes.get(pair[0]) or failed_outcome(*pair, STOPPED) for pair in pairs)
        result = Run(command, ordered, time.perf_counter() - started)
        needed.save_reports(result, settings.reports)
    return result


def _events(
    jobs: Iterator[Job], count: int, settings: Settings
) -> Generator[JobResult | float, None, None]:
    """Yields each job's result as it arrives, and for a single file its progress fractions too."""
    events = queue.SimpleQueue[Future[JobResult] | float]()
    pending: dict[Future[JobResult], Job] = {}
    with ExitStack() as stack:
        executor, max_pending = settings.executor, 1000
        work: Callable[[Job], JobResult] = run_in_shared_pool
        if executor is None:
            worker_count = min(settings.jobs or _cpu_count(), count)
            executor, max_pending = (
                stack.enter_context(ThreadPoolExecutor(worker_count)),
                2 * worker_count,
            )
            pool = stack.enter_context(closing(WorkerPool(max(_cpu_count() // worker_count, 1))))
            work = partial(pool.run, progress=events.put if count == 1 else None)
        stack.callback(lambda: [future.cancel() for future in list(pending)])
        while True:
            for job in islice(jobs, max_pending - len(pending)):
                future = _submit(executor, work, job)
                pending[future] = job
                future.add_done_callback(events.put)
            if not pending:
                return
            event = _next_event(events)
            yield event if isinstance(event, float) else _result_of(event, pending.pop(event))


def _next_event(events: queue.SimpleQueue[Future[JobResult] | float]) -> Future[JobResult] | float:
    """Waits in short spells, because on Windows Ctrl-C does not interrupt a wait."""
    while True:
        with suppress(queue.Empty):
            return events.get(timeout=0.2)


def _submit(executor: Executor, work: Callable[[Job], JobResult], job: Job) -> Future[JobResult]:
    try:
        return executor.submit(work, job)
    except Exception as error:  # noqa: BLE001 (Each kind of executor breaks in its own way.)
        future = Future[JobResult]()
        future.set_exception(error)
        return future


def _result_of(future: Future[JobResult], job: Job) -> JobResult:
    if future.cancelled():
        return job.failure("the executor cancelled it")
    if error := future.exception():
        return job.failure(f"the executor failed, with {type(error).__name__}: {error}")
    return future.result()


def _cpu_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _size(path: Path) -> int:
    with suppress(OSError, ValueError):
        return path.stat().st_size
    return 0
