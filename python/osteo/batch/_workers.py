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
from pathlib import Path
from typing import Any

from osteo.batch._execute import execute
from osteo.batch._job import Job, JobResult
from osteo.batch._results import STOPPED

_BOOTSTRAP = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from osteo.batch._workers import serve; serve()"
)
# Ctrl-C reaches only the parent, as each worker leads a process group. Killing that group kills the
# worker's Blender too, which on Windows is left to `_job_object`.
if sys.platform == "win32":
    _OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    _OWN_GROUP: dict[str, Any] = {"start_new_session": True}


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
        settings = {"OPENBLAS_NUM_THREADS": "1"}
        settings |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), self._scratch)
        self._process = subprocess.Popen(
            [sys.executable, "-c", _BOOTSTRAP, json.dumps(paths)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"OSTEO_THREADS": str(threads)} | os.environ | settings,
            **_OWN_GROUP,
        )

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, job: Job, progress: Callable[[float], object] | None) -> JobResult:
        started, send, receive = time.monotonic(), self._process.stdin, self._process.stdout
        assert send is not None
        assert receive is not None
        timed_out = threading.Event()

        def time_out() -> None:
            timed_out.set()
            self.kill()

        timer = threading.Timer(
            min(job.timeout or threading.TIMEOUT_MAX, threading.TIMEOUT_MAX), time_out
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
            if sys.platform == "win32":  # A launcher passes the worker's exit code on a bit later.
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(1)
            self.kill()
            seconds = time.monotonic() - started
            reason = (
                f"it ran past the timeout of {job.timeout:g} s"
                if timed_out.is_set()
                else self._exit_reason()
            )
            return job.failure(reason, seconds)
        finally:
            timer.cancel()
        result: JobResult = message
        return result

    def kill(self) -> None:
        with suppress(OSError):
            if sys.platform != "win32" and self._process.returncode is None:
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()
        self._process.wait()

    def clean_up(self) -> None:
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                assert pipe is not None
                pipe.close()
        _remove_scratch(self._scratch)

    def _exit_reason(self) -> str:
        code = self._process.returncode
        if code == -9:
            return "its worker was killed, perhaps for lack of memory"
        if code > 0xFFFF:  # Windows gives the status of a crash, which is known by its hex digits.
            return f"its worker stopped: code 0x{code:08X}"
        return f"its worker stopped: {signal.strsignal(-code) if code < 0 else f'code {code}'}"


def _remove_scratch(folder: str) -> None:
    """Removes a worker's folder. On Windows, a killed process holds its files a moment longer."""
    for _ in range(40):
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.lexists(folder):
            return
        time.sleep(0.05)


def serve() -> None:
    """Runs a worker's main loop: unpickles jobs from stdin, and pickles results to stdout.

    Anything else that the worker prints goes to stderr.
    """
    requests, results = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    jobs = queue.SimpleQueue[Job]()
    os.dup2(2, 1)
    # On Windows, a library that looks at stdin as it loads, as NumPy's and SciPy's do, hangs for as
    # long as a thread is reading from it. So the pipe is no longer stdin.
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    # A file's many small records are slow to scan, so cycles are mostly collected between files.
    gc.set_threshold(100_000)

    def send(message: Any) -> None:
        with suppress(OSError):
            pickle.dump(message, results)
            results.flush()

    def listen() -> None:
        try:
            while True:
                jobs.put(pickle.load(requests))
        finally:
            _end_worker()

    threading.Thread(target=listen, daemon=True).start()
    while True:
        send(execute(jobs.get(), lambda fraction: send(float(fraction))))
        gc.collect()
        gc.freeze()  # What outlives a file, such as a module, need not be scanned again.


def _end_worker() -> None:
    """Ends this worker, whose parent has gone, along with its children and its folder."""
    try:
        if sys.platform == "win32":
            from osteo.batch import _job_object

            _job_object.kill_children()
        _remove_scratch(os.environ["TMPDIR"])
    finally:
        if sys.platform != "win32":
            os.killpg(0, signal.SIGKILL)
        os._exit(0)
