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
from osteo.batch._job import Answer, Desk, Job
from osteo.batch._journal import Entry
from osteo.batch._results import Outcome

if TYPE_CHECKING:
    from osteo.io import Asset

_MOST_LISTED = 20  # Indices of one finding.


def perform(job: Job, progress: Callable[[float], object]) -> Answer:
    started, desk, reason = time.perf_counter(), Desk(progress), None
    try:
        os.chdir(job.folder)
        _cap_memory(job.max_memory)
        if job.known and _is_current(job, job.known):
            return _skip(job, job.known, started), None
        with noting_reads() as digests:
            import_module(f"osteo.batch._{job.command}").process(job, desk)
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

    characters = desk.asset.characters if desk.asset else ()
    counts = {
        "vertex_count": sum(len(w) for c in characters for w in c.weights),
        "joint_count": desk.joint_count,
    }
    findings = list(map(_spell, desk.findings))
    outcome = Outcome(
        input=job.source,
        output=job.output,
        status="failed" if reason else "done",
        reason=reason,
        _picture=_picture(lambda: desk.asset) if job.picture else None,
        timings=desk.timings | {"total": time.perf_counter() - started},
        vertex_count=counts["vertex_count"],
        joint_count=desk.joint_count,
        _findings=findings,
    )
    if reason or not job.output:
        return outcome, None
    known = {_relative(path, job): value for path, value in digests.items()} | {
        "": digest(job.output)
    }
    return outcome, {"recipe": job.recipe, "digests": known, "findings": findings, **counts}


def _cap_memory(megabytes: int | None) -> None:
    """Of this process, and of a Blender that it starts."""
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        soft = hard if megabytes is None else min(megabytes * 10**6, hard % 2**63)
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def _relative(path: Path, job: Job) -> str:
    """To the input, so that both folders can be moved."""
    with suppress(ValueError):
        return os.path.relpath(path, job.source.parent)
    return str(path.absolute())


def _is_current(job: Job, known: Entry) -> bool:
    """The digest with no name is the output's."""
    assert job.output
    return known["recipe"] == job.recipe and all(
        digest(Path(os.path.normpath(job.source.parent / name)) if name else job.output) == value
        for name, value in known["digests"].items()
    )


def _skip(job: Job, known: Entry, started: float) -> Outcome:
    def load() -> Asset:
        from osteo.io._load import load_for_weights

        assert job.output
        return load_for_weights(job.output, None, allow_outside=False)

    return Outcome(
        input=job.source,
        output=job.output,
        status="skipped",
        _picture=_picture(load) if job.picture else None,
        timings={"total": time.perf_counter() - started},
        vertex_count=known["vertex_count"],
        joint_count=known["joint_count"],
        _findings=known["findings"],
    )


def _picture(load: Callable[[], Asset | None]) -> bytes | None:
    from osteo._pictures.characters import thumbnail

    with suppress(osteo.OsteoError, MemoryError):
        if (asset := load()) and asset.characters:
            return thumbnail(asset)
    return None


def _spell(finding: osteo.Finding) -> dict[str, Any]:
    entry = {key: getattr(finding, key) for key in ("kind", "severity", "message", "value")}
    for name in ("vertices", "faces", "joints"):
        if len(indices := getattr(finding, name)):
            entry[name] = {"count": len(indices), "first": indices[:_MOST_LISTED].tolist()}
    return entry
