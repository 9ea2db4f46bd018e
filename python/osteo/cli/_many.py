"""What the commands that work through files share: where they run, and what is said of them."""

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
from osteo.batch._commands import is_file_name
from osteo.cli._terminal import progress_bar, say


def alone(inputs: Sequence[Path], output: str | Path) -> Path | None:
    """The input, if there is one and the output is a file."""
    return inputs[0] if is_file_name(inputs, output) else None


def work_through(
    command: Callable[..., Run],
    label: str,
    tell: Callable[[Outcome], None],
    *,
    scheduler: str | None,
    timeout: float,
    quiet: bool,
    **options: Any,
) -> Run:
    """Calls a function of `osteo.batch`."""
    if scheduler:  # Its workers decide how many run at once.
        options["jobs"] = None
    with (
        _cluster(scheduler) if scheduler else nullcontext() as executor,
        progress_bar(label, quiet=quiet) as progress,
    ):
        return command(
            **options,
            executor=executor,
            timeout=timeout or None,
            progress=progress,
            on_outcome=tell,
        )


def write_files(
    command: Callable[..., Run], doing: str, done: str, *, alone: Path | None, **options: Any
) -> None:
    """For a command with outputs. `alone` is the input, if it was given one and told where to."""
    quiet = options["quiet"]
    label = f"{doing} {alone.name}" if alone else doing
    run = work_through(
        command, label, partial(_tell_of_output, done, bool(alone), quiet), **options
    )
    if alone and run.failures:
        [outcome] = run
        reason = str(outcome.reason)
        raise OsteoError(
            reason if reason.startswith(f"{outcome.output}: ") else f"{outcome.input}: {reason}"
        )
    if not alone and not quiet:
        say(str(run))
    if run.failures:
        raise SystemExit(1)


def tell_of_check(quiet: bool, outcome: Outcome) -> None:
    failed = outcome.status == "failed"
    if failed or not quiet:
        verdict = outcome.reason if not outcome._findings else "failed" if failed else "passed"
        say(f"{outcome.input}: {verdict}")
        for finding in outcome._findings:
            if finding["severity"] != "note" or not quiet:
                say(f"  {finding['severity']}: {finding['message']}")


def _tell_of_output(done: str, alone: bool, quiet: bool, outcome: Outcome) -> None:
    if outcome.status == "failed" and not alone:
        say(f"{outcome.input}: failed: {outcome.reason}", warning=True)
    if outcome.status != "done":
        return
    if not quiet:
        say(
            f"{outcome.output}: {counted(outcome.vertex_count, 'vertex', 'vertices')} {done} "
            f"{counted(outcome.joint_count, 'joint')} in {outcome.timings['total']:.2f} s"
        )
    for finding in outcome._findings:
        warning, whose = finding["severity"] != "note", "  " if alone else f"{outcome.input}: "
        if warning or (alone and not quiet and finding["kind"] != "contact"):
            say(f"{whose}{finding['severity']}: {finding['message']}", warning=warning)


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    distributed = library("distributed", "distributed", "--scheduler")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OsteoError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        if not client.nthreads():
            say(f"The scheduler at {address} has no worker yet; waiting for one", warning=True)
        yield client.get_executor(pure=False)
