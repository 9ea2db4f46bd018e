"""Worker processes, which run one job after another and can be killed.

The threads of an executor wait on the workers. Workers are plain subprocesses: `multiprocessing`
would import the user's script again, and cannot be used inside a Dask worker. Each worker ends when
its parent does, however that happens.
"""

from __future__ import annotations

import atexit
import gc
import json
import os
import pickle
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from osteo.batch._execute import execute
from osteo.batch._job import Job, JobResult
from osteo.batch._results import STOPPED

_BOOTSTRAP = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from osteo.batch._workers import serve; serve()"
)


class WorkerPool:
    """A pool that starts as many worker processes as there are jobs under way at once."""

    def __init__(self, threads: int) -> None:
        self._threads, self._lock = threads, threading.Lock()
        self._idle: list[_Worker] = []
        self._all: set[_Worker] = set()
        self._closed = False

    def run(self, job: Job, progress: Callable[[float], object] | None = None) -> JobResult:
        with self._lock:
            if self._closed:
                return job.failure(STOPPED)
            for worker in [worker for worker in self._idle if not worker.is_alive()]:
                self._idle.remove(worker)
                self._remove(worker)
            worker = self._idle.pop() if self._idle else _Worker(self._threads)
            self._all.add(worker)
        try:
            return worker.run(job, progress)
        finally:
            with self._lock:
                if worker.is_alive():
                    self._idle.append(worker)
                else:
                    self._remove(worker)

    def close(self) -> None:
        """Kills every worker. The jobs that are under way fail."""
        with self._lock:
            self._closed = True
            for worker in self._all:
                worker.kill()
            while self._idle:
                self._remove(self._idle.pop())

    def _remove(self, worker: _Worker) -> None:
        self._all.discard(worker)
        worker.clean_up()


# The pools are keyed by process id, because a forked process must not share its parent's pool.
_pools: dict[int, WorkerPool] = {}


def run_in_shared_pool(job: Job) -> JobResult:
    """Runs a job for the caller's own executor, in a pool that this whole process shares.

    Each worker has one thread, so the executor's size decides how many processors are used.
    """
    if os.getpid() not in _pools:
        atexit.register(_pools.setdefault(os.getpid(), WorkerPool(threads=1)).close)
    return _pools[os.getpid()].run(job)


class _Worker:
    def __init__(self, threads: int) -> None:
        self._scratch = tempfile.mkdtemp(prefix="osteo-worker-")
        paths = [os.path.abspath(path) for path in sys.path]  # noqa: PTH100
        settings = {"OPENBLAS_NUM_THREADS": "1", "TMPDIR": self._scratch}
        self._process = subprocess.Popen(
            [sys.executable, "-c", _BOOTSTRAP, json.dumps(paths)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"OSTEO_THREADS": str(threads)} | os.environ | settings,
            # Killing the worker then kills its Blender too, and Ctrl-C reaches only the parent.
            start_new_session=True,
        )

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, job: Job, progress: Callable[[float], object] | None) -> JobResult:
        started, send, receive = time.monotonic(), self._process.stdin, self._process.stdout
        assert send is not None
        assert receive is not None
        timer = threading.Timer(
            min(job.timeout or threading.TIMEOUT_MAX, threading.TIMEOUT_MAX), self.kill
        )
        timer.daemon = True
        timer.start()
        try:
            pickle.dump(job, send)
            send.flush()
            while isinstance(message := pickle.load(receive), float):
                if progress:
                    progress(message)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.kill()
            seconds = time.monotonic() - started
            timed_out = job.timeout and seconds >= job.timeout
            reason = (
                f"it ran past the timeout of {job.timeout:g} s"
                if timed_out
                else self._exit_reason()
            )
            return job.failure(reason, seconds)
        finally:
            timer.cancel()
        result: JobResult = message
        return result

    def kill(self) -> None:
        with suppress(OSError):
            if hasattr(os, "killpg") and self._process.returncode is None:
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()
        self._process.wait()

    def clean_up(self) -> None:
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                assert pipe is not None
                pipe.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _exit_reason(self) -> str:
        code = self._process.returncode
        if code == -9:
            return "its worker was killed, perhaps for lack of memory"
        return f"its worker stopped: {signal.strsignal(-code) if code < 0 else f'code {code}'}"


def serve() -> None:
    """Runs a worker's main loop: unpickles jobs from stdin, and pickles results to stdout.

    Anything else that the worker prints goes to stderr.
    """
    results, jobs = os.fdopen(os.dup(1), "wb"), queue.SimpleQueue[Job]()
    os.dup2(2, 1)
    gc.set_threshold(100_000)  # A file's many small records make no cycles, and are slow to scan.

    def send(message: Any) -> None:
        with suppress(OSError):
            pickle.dump(message, results)
            results.flush()

    def listen() -> None:
        try:
            while True:
                jobs.put(pickle.load(sys.stdin.buffer))
        finally:
            shutil.rmtree(os.environ["TMPDIR"], ignore_errors=True)
            if hasattr(os, "killpg"):
                os.killpg(0, signal.SIGKILL)
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        send(execute(jobs.get(), lambda fraction: send(float(fraction))))
