"""Processes that do one job after another, and can be killed. Threads of an executor wait on them.

They are plain subprocesses: `multiprocessing` would import the user's script again, and cannot be
used inside a Dask worker. Each ends when its parent does, however that happens.
"""

from __future__ import annotations

import atexit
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

from osteo.batch._execute import perform
from osteo.batch._job import Answer, Job
from osteo.batch._results import STOPPED

_START = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from osteo.batch._workers import serve; serve()"
)


class Crew:
    """Starts as many workers as there are jobs under way at once."""

    def __init__(self, threads: int) -> None:
        self._threads, self._lock = threads, threading.Lock()
        self._idle: list[_Worker] = []
        self._all: set[_Worker] = set()
        self._closed = False

    def run(self, job: Job, progress: Callable[[float], object] | None = None) -> Answer:
        with self._lock:
            if self._closed:
                return job.failure(STOPPED)
            for worker in [worker for worker in self._idle if not worker.is_alive()]:
                self._idle.remove(worker)
                self._dismiss(worker)
            worker = self._idle.pop() if self._idle else _Worker(self._threads)
            self._all.add(worker)
        try:
            return worker.run(job, progress)
        finally:
            with self._lock:
                if worker.is_alive():
                    self._idle.append(worker)
                else:
                    self._dismiss(worker)

    def close(self) -> None:
        """Jobs under way fail."""
        with self._lock:
            self._closed = True
            for worker in self._all:
                worker.kill()
            while self._idle:
                self._dismiss(self._idle.pop())

    def _dismiss(self, worker: _Worker) -> None:
        self._all.discard(worker)
        worker.clean_up()


_crews: dict[int, Crew] = {}  # By process, as a forked one must not share its parent's.


def run_anywhere(job: Job) -> Answer:
    """For an executor that is not ours. Its size says how many processors to use."""
    if os.getpid() not in _crews:
        atexit.register(_crews.setdefault(os.getpid(), Crew(threads=1)).close)
    return _crews[os.getpid()].run(job)


class _Worker:
    def __init__(self, threads: int) -> None:
        self._scratch = tempfile.mkdtemp(prefix="osteo-worker-")
        paths = [os.path.abspath(path) for path in sys.path]  # noqa: PTH100
        settings = {"OPENBLAS_NUM_THREADS": "1", "TMPDIR": self._scratch}
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, json.dumps(paths)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"OSTEO_THREADS": str(threads)} | os.environ | settings,
            start_new_session=True,  # So a kill takes its Blender too, and Ctrl-C is ours alone.
        )

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, job: Job, progress: Callable[[float], object] | None) -> Answer:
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
            late = job.timeout and seconds >= job.timeout
            reason = f"it ran past the timeout of {job.timeout:g} s" if late else self._fate()
            return job.failure(reason, seconds)
        finally:
            timer.cancel()
        answer: Answer = message
        return answer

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

    def _fate(self) -> str:
        code = self._process.returncode
        if code == -9:
            return "its worker was killed, perhaps for lack of memory"
        return f"its worker stopped: {signal.strsignal(-code) if code < 0 else f'code {code}'}"


def serve() -> None:
    """The worker's side. Whatever else is printed goes to the standard error."""
    answers, jobs = os.fdopen(os.dup(1), "wb"), queue.SimpleQueue[Job]()
    os.dup2(2, 1)

    def send(message: Any) -> None:
        with suppress(OSError):
            pickle.dump(message, answers)
            answers.flush()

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
        send(perform(jobs.get(), lambda fraction: send(float(fraction))))
