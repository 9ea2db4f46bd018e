"""A worker's job object, which on Windows does the work of a process group and of resource limits.

The worker holds the only handle, so however it ends, Windows ends every process that it started.
"""

from __future__ import annotations

import ctypes
import os
import signal
import sys
from contextlib import suppress
from ctypes import Structure, byref, c_int64, c_size_t, c_uint32, c_uint64, c_void_p, sizeof
from functools import cache
from typing import Any

assert sys.platform == "win32"

# These constants and the structures below are those of winnt.h.
_BASIC_PROCESS_ID_LIST, _EXTENDED_LIMIT_INFORMATION = 3, 9
_LIMIT_PROCESS_MEMORY, _LIMIT_DIE_ON_UNHANDLED_EXCEPTION = 0x100, 0x400
_LIMIT_KILL_ON_JOB_CLOSE = 0x2000
_CURRENT_PROCESS = c_void_p(-1)


class _ExtendedLimits(Structure):
    _fields_ = (
        ("user_time_limits", c_int64 * 2),
        ("limit_flags", c_uint32),
        ("working_set_sizes", c_size_t * 2),
        ("active_process_limit", c_uint32),
        ("affinity", c_size_t),
        ("priority_and_scheduling_class", c_uint32 * 2),
        ("io_counters", c_uint64 * 6),
        ("process_memory_limit", c_size_t),
        ("job_memory_limit", c_size_t),
        ("peak_memory_used", c_size_t * 2),
    )


class _ProcessIds(Structure):
    _fields_ = (("assigned", c_uint32), ("listed", c_uint32), ("ids", c_size_t * 256))


_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = c_void_p


def confine(memory: int | None = None) -> None:
    """Puts this process and its future children in the job, with `memory` bytes for each."""
    # A crash must end the process, and not wait for someone to close a dialog.
    flags = _LIMIT_KILL_ON_JOB_CLOSE | _LIMIT_DIE_ON_UNHANDLED_EXCEPTION
    limits = _ExtendedLimits(
        limit_flags=flags | (_LIMIT_PROCESS_MEMORY if memory else 0),
        process_memory_limit=min(memory or 0, sys.maxsize),
    )
    _checked(
        _kernel.SetInformationJobObject(
            _job(), _EXTENDED_LIMIT_INFORMATION, byref(limits), sizeof(limits)
        )
    )


def kill_children() -> None:
    """Ends every other process of the job, so that the files that they have open can be removed."""
    found = _ProcessIds()
    _kernel.QueryInformationJobObject(
        _job(), _BASIC_PROCESS_ID_LIST, byref(found), sizeof(found), None
    )
    for child in set(found.ids[: found.listed]) - {os.getpid()}:
        with suppress(OSError):
            os.kill(child, signal.SIGTERM)


@cache
def _job() -> c_void_p:
    job = c_void_p(_checked(_kernel.CreateJobObjectW(None, None)))
    _checked(_kernel.AssignProcessToJobObject(job, _CURRENT_PROCESS))
    return job


def _checked(result: Any) -> Any:
    if not result:
        error = ctypes.WinError(ctypes.get_last_error())
        error.filename = "the worker's job object"
        raise error
    return result
