"""The number of threads that the core uses, which is one setting for the whole process."""

from __future__ import annotations

from osteo import _core
from osteo._base.expect import positive_count
from osteo._base.startup import MOST_THREADS, default_thread_count


def thread_count() -> int:
    """Returns how many threads a call of Osteo may use, the caller's own included."""
    return _core.thread_count()


def set_thread_count(count: int | None) -> None:
    """Sets how many threads a call of Osteo may use. Results do not depend on the count.

    Args:
        count: 1 or more. `None` restores the default: `OSTEO_THREADS` if that is set, else one
            thread for each processor that this process may run on.
    """
    wanted = default_thread_count() if count is None else positive_count("count", count)
    _core.set_thread_count(min(wanted, MOST_THREADS))
