"""Runs the batch subcommands, locally or on a Dask cluster, and prints their outcomes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from osteo._base.formats import library
from osteo._base.words import counted
from osteo._errors import OsteoError
from osteo.batch import Outcome, Run
from osteo.batch._launch import is_file_to_file
from osteo.cli._terminal import echo, progress_bar


def single_input(inputs: Sequence[Path], output: str | Path) -> Path | None:
    """Returns the input if it is one file and the output is a file too, and otherwise `None`."""
    return inputs[0] if is_file_to_file(inputs, output) else None


def run_batch(
    command: Callable[..., Run],
    label: str,
    on_outcome: Callable[[Outcome], None],
    *,
    scheduler: str | None,
    timeout: float,
    quiet: bool,
    **options: Any,
) -> Run:
    """Calls `command`, a function of `osteo.batch`, with a progress bar."""
    if scheduler:  # The cluster's workers decide how many files run at once.
        options["jobs"] = None
    with (
        _dask_executor(scheduler) if scheduler else nullcontext() as executor,
        progress_bar(label, quiet=quiet) as progress,
    ):
        return command(
            **options,
            executor=executor,
            timeout=timeout or None,
            progress=progress,
            on_outcome=on_outcome,
        )


def write_files(
    command: Callable[..., Run],
    activity: str,
    verb: str,
    *,
    single_input: Path | None,
    **options: Any,
) -> None:
    """Runs a batch command that writes outputs, and exits with 1 if any file fails.

    `activity` labels the progress bar, and `verb` joins the counts in each file's summary.
    `single_input` is the input if one file is written to one named file, and otherwise `None`.
    """
    quiet = options["quiet"]
    label = f"{activity} {single_input.name}" if single_input else activity
    run = run_batch(
        command, label, partial(_print_write_outcome, verb, bool(single_input), quiet), **options
    )
    if single_input and run.failures:
        [outcome] = run
        reason = str(outcome.reason)
        raise OsteoError(
            reason if reason.startswith(f"{outcome.output}: ") else f"{outcome.input}: {reason}"
        )
    if not single_input and not quiet:
        echo(str(run))
    if run.failures:
        raise SystemExit(1)


def print_check_outcome(quiet: bool, outcome: Outcome) -> None:
    failed = outcome.status == "failed"
    if failed or not quiet:
        verdict = outcome.reason if not outcome._findings else "failed" if failed else "passed"
        echo(f"{outcome.input}: {verdict}")
        for finding in outcome._findings:
            if finding["severity"] != "note" or not quiet:
                echo(f"  {finding['severity']}: {finding['message']}")


def _print_write_outcome(verb: str, is_single: bool, quiet: bool, outcome: Outcome) -> None:
    if outcome.status == "failed" and not is_single:
        echo(f"{outcome.input}: failed: {outcome.reason}", warning=True)
    if outcome.status != "done":
        return
    if not quiet:
        is_motion = str(outcome.output).lower().endswith(".bvh")
        subject = f"{counted(outcome.vertex_count, 'vertex', 'vertices')} {verb}"
        echo(
            f"{outcome.output}: {'a motion of' if is_motion else subject} "
            f"{counted(outcome.joint_count, 'joint')} in {outcome.timings['total']:.2f} s"
        )
    for finding in outcome._findings:
        warning, prefix = finding["severity"] != "note", "  " if is_single else f"{outcome.input}: "
        if warning or (is_single and not quiet and finding["kind"] != "contact"):
            echo(f"{prefix}{finding['severity']}: {finding['message']}", warning=warning)


@contextmanager
def _dask_executor(address: str) -> Iterator[Executor]:
    distributed = library("distributed", "distributed", "--scheduler")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OsteoError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        if not client.nthreads():
            echo(f"The scheduler at {address} has no worker yet; waiting for one", warning=True)
        yield client.get_executor(pure=False)
