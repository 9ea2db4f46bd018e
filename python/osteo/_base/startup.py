"""Sets the core's threads and kernels from the environment. Importing `arrays` runs this."""

from __future__ import annotations

import os
import warnings

from osteo import _core

MOST_THREADS = 256


def default_thread_count() -> int:
    """Returns the count in `OSTEO_THREADS`, or 0 for one thread on each processor."""
    text = os.environ.get("OSTEO_THREADS", "").strip()
    if text and not text.isdecimal():
        warnings.warn(f"OSTEO_THREADS={text!r} is not a count, and is ignored", stacklevel=3)
    return int(text) if text.isdecimal() else 0


_core.set_thread_count(min(default_thread_count(), MOST_THREADS))
_core.choose_kernels(os.environ.get("OSTEO_KERNELS") != "portable")
