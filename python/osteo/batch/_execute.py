"""Runs one job inside a worker process."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import osteo
from osteo._base.files import digest, noting_reads
from osteo.batch._job import Job, JobResult, JobState
from osteo.batch._journal import JournalEntry
from osteo.batch._results import Outcome

if TYPE_CHECKING:
    from osteo.io import Asset

_MAX_INDICES = 20  # The most indices that a report lists for one finding.


def execute(job: Job, progress: Callable[[float], object]) -> JobResult:
    """Runs a job unless its output is up to date. An error becomes a failed outcome."""
    started, state, reason = time.perf_counter(), JobState(progress), None
    needed: set[Path] = set()
    try:
        os.chdir(job.folder)
        _confine(job.max_memory)
        if job.cached and _is_up_to_date(job, job.cached):
            return _skipped_outcome(job, job.cached, started), None
        in_place = job.source if job.output == job.source else None
        with noting_reads(job.needed, in_place=in_place) as reads:
            needed = reads.needed
            import_module(f"osteo.batch._{job.command}").process(job, state)
    except osteo.OsteoError as error:
        reason = str(error).removeprefix(f"{job.source}: ")
    except MemoryError:
        reason = "there is not enough memory" + f" within {job.max_memory} MB" * bool(
            job.max_memory
        )
    except OSError as error:
        reason = f"{error.filename}: {error.strerror}"
    except Exception as error:  # noqa: BLE001 (A fault of ours must not stop the other files.)
        reason = f"Osteo itself failed, with {type(error).__name__}: {error}"

    characters = state.asset.characters if state.asset else ()
    counts = {
        "vertex_count": state.vertex_count or sum(len(w) for c in characters for w in c.weights),
        "joint_count": state.joint_count,
    }
    findings = list(map(_finding_as_dict, state.findings))
    outcome = Outcome(
        input=job.source,
        output=job.output,
        status="failed" if reason else "done",
        reason=reason,
        _picture=_thumbnail(lambda: state.asset) if job.picture else None,
        timings=state.timings | {"total": time.perf_counter() - started},
        vertex_count=counts["vertex_count"],
        joint_count=state.joint_count,
        _findings=findings,
        _needed=tuple(needed),
    )
    if reason or not job.output:
        return outcome, None
    recorded = {_relative(path, job): value for path, value in reads.digests.items()} | {
        "": digest(job.output)
    }
    return outcome, {"recipe": job.cache_key, "digests": recorded, "findings": findings, **counts}


def _confine(megabytes: int | None) -> None:
    """Limits the memory of this process, and of any Blender that it starts. macOS has no way.

    On Windows, this also makes that Blender end when this process does.
    """
    if sys.platform == "win32":
        from osteo.batch import _job_object

        _job_object.confine(megabytes and megabytes * 10**6)
    elif sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        soft = hard if megabytes is None else min(megabytes * 10**6, hard % 2**63)
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def _relative(path: Path, job: Job) -> str:
    """Returns `path` relative to the input's folder, so that input and output folders can move."""
    with suppress(ValueError):
        return os.path.relpath(path, job.source.parent)
    return str(path.absolute())


def _recorded_path(name: str, job: Job) -> Path:
    """Returns the path for which `_relative` gave `name`."""
    return Path(os.path.normpath(job.source.parent / name))


def _is_up_to_date(job: Job, cached: JournalEntry) -> bool:
    """Returns whether the options, the files read and the output all match the journal's entry.

    The entry stores the output's digest under the empty name.
    """
    assert job.output
    return cached["recipe"] == job.cache_key and all(
        digest(_recorded_path(name, job) if name else job.output) == value
        for name, value in cached["digests"].items()
    )


def _skipped_outcome(job: Job, cached: JournalEntry, started: float) -> Outcome:
    def load() -> Asset:
        from osteo.io._load import load_for_weights

        assert job.output
        return load_for_weights(job.output, None, allow_outside=False)

    return Outcome(
        input=job.source,
        output=job.output,
        status="skipped",
        _picture=_thumbnail(load) if job.picture else None,
        timings={"total": time.perf_counter() - started},
        vertex_count=cached["vertex_count"],
        joint_count=cached["joint_count"],
        _findings=cached["findings"],
        _needed=tuple(_recorded_path(name, job) for name in cached["digests"] if name),
    )


def _thumbnail(load: Callable[[], Asset | None]) -> bytes | None:
    from osteo._pictures.characters import thumbnail

    with suppress(osteo.OsteoError, MemoryError):
        if (asset := load()) and asset.characters:
            return thumbnail(asset)
    return None


def _finding_as_dict(finding: osteo.Finding) -> dict[str, Any]:
    entry = {key: getattr(finding, key) for key in ("kind", "severity", "message", "value")}
    for name in ("vertices", "faces", "joints"):
        if len(indices := getattr(finding, name)):
            entry[name] = {"count": len(indices), "first": indices[:_MAX_INDICES].tolist()}
    return entry
