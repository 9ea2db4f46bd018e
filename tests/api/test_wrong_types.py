"""Every argument of the API in turn is given values of the wrong type."""

import inspect
import re
from importlib.util import find_spec

import numpy as np
import pytest

import osteo
from osteo.batch import _runner
from support import adapters, surface
from support.public_calls import GROUPS, calls


class Unusable:
    def __repr__(self):
        return "?"


# No argument takes the first value, so each must refuse it by name. The other values may be valid.
WRONG = [
    Unusable(),
    None,
    "text",
    1.5,
    [Unusable()],
    [[1], 2],
    {"a": Unusable()},
    {0: Unusable()},
    {1.5: 1},
]
WRONG += [np.ones((2, 2)), np.array(1), [], b"a"]


def with_each_argument_wrong(function, given, keywords, wrong):
    """Yields each argument's name, and the call's arguments with that one replaced by `wrong`."""
    for line in surface.arguments("", function):
        place, name = re.match(r"\((\S+): (\w+)", line).groups()
        names = list(inspect.signature(function).parameters)
        if place != "*" and names.index(name) < len(given):
            at = names.index(name)
            yield name, [*given[:at], wrong, *given[at + 1 :]], keywords
        else:
            yield name, given, keywords | {name: wrong}


@pytest.mark.parametrize("group", GROUPS)
def test_a_wrong_type_is_an_input_error_that_names_the_argument(
    group, tmp_path, monkeypatch, threads
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_runner.WorkerPool, "run", lambda _, job, progress: job.failure("not run"))
    faults = []
    for function, *sound in calls(group):
        function(*sound[0], **sound[1])
        for wrong in WRONG:
            for name, given, keywords in with_each_argument_wrong(function, *sound, wrong):
                try:
                    function(*given, **keywords)
                    fault = "accepted" if wrong is WRONG[0] else None
                except osteo.InputError as error:
                    named = re.search(rf"\b{name}\b", str(error))
                    fault = None if named or wrong is not WRONG[0] else str(error)
                except Exception as error:  # noqa: BLE001
                    fault = repr(error)
                faults += [f"{function.__qualname__}({name}={wrong!r}): {fault}"] * bool(fault)
    assert not faults, "\n".join(faults)


def test_no_function_is_left_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tried = {function.__qualname__ for group in GROUPS for function, *_ in group()}
    paths = {line.partition("(")[0] for line in surface.python() if "(" in line}
    short = {re.sub(rf"^osteo({'|'.join(surface.MODULES[1:])})?\.", "", path) for path in paths}
    left_out = {"Pose.__getitem__"} | (set() if find_spec("meshoptimizer") else {"decimate"})
    if adapters.missing():
        left_out |= {"DeviceMesh", "DeviceMesh.evaluate", "DeviceMesh.dispatch"}
    assert short - tried == left_out
