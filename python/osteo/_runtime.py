"""Settings of the whole process: how many threads, and which kernels."""

from __future__ import annotations

import os
import warnings

from osteo import _core
from osteo._arrays import positive_count

_MOST_THREADS = 256


def thread_count() -> int:
    """How many threads a call may use, the caller's own included."""
    return _core.thread_count()


def set_thread_count(count: int | None) -> None:
    """Sets how many threads a call may use. Results do not depend on it.

    Args:
        count: `None` restores the default: `OSTEO_THREADS` if that is set, else one thread for
            each processor that this process may run on.
    """
    wanted = _default_thread_count() if count is None else positive_count("count", count)
    _core.set_thread_count(min(wanted, _MOST_THREADS))


def _default_thread_count() -> int:
    text = os.environ.get("OSTEO_THREADS", "").strip()
    if text and not text.isdecimal():
        warnings.warn(f"OSTEO_THREADS={text!r} is not a count, and is ignored", stacklevel=3)
    return int(text) if text.isdecimal() else 0


set_thread_count(None)
_core.choose_kernels(os.environ.get("OSTEO_KERNELS") != "portable")
