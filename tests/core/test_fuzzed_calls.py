"""Fuzzes the functions of `_core`, with no Python layer to check their arguments.

`make sanitize` runs these tests too. OSTEO_FUZZ_ROUNDS makes a longer run.
"""

import contextlib
import ctypes
import os

import numpy as np
import pytest

import osteo
from osteo import _core
from osteo._weights.auto import auto_weights_work
from osteo._weights.weighter import subject_work
from support import shapes
from support.core_calls import FUNCTIONS, recorded

ROUNDS = int(os.environ.get("OSTEO_FUZZ_ROUNDS", "150"))
WHOLE = [-(2**31), -2, -1, 0, 1, 2, 3, 7, 255, 2**31 - 1]
REAL = [np.nan, np.inf, -np.inf, 0, -1, 1e-300, 1e-30, 1e29, -1e29, 1e300]


def copied(value):
    if isinstance(value, tuple):
        return tuple(map(copied, value))
    return value.copy() if isinstance(value, np.ndarray) else value


def flat(value):
    if isinstance(value, tuple):
        return np.concatenate([[], *map(flat, value)])
    return value.ravel().astype(float) if isinstance(value, np.ndarray) else []


def with_one_mutated(items, random):
    place = random.integers(len(items))
    return (*items[:place], mutated(items[place], random), *items[place + 1 :])


def mutated(value, random):
    if random.random() < 0.03:
        return [None, "text", (), np.zeros(3), 1][random.integers(5)]
    if isinstance(value, tuple) and value:
        return with_one_mutated(value, random)
    if isinstance(value, np.ndarray) and value.size:
        if random.random() < 0.15:
            return [value[:-1], value[:0], value[..., ::2], np.concatenate([value, value])][
                random.integers(4)
            ]
        odd = {"f": REAL, "b": [0, 1]}.get(value.dtype.kind, WHOLE)
        places = random.integers(value.size, size=random.choice([1, 3, value.size]))
        with np.errstate(all="ignore"):
            new = random.choice([random.choice(odd), value.flat[random.integers(value.size)]])
            value.flat[places] = np.array(new).astype(value.dtype)
    elif isinstance(value, int):  # A huge integer could be a count of iterations, and hang.
        return int(random.choice(WHOLE[:-1]))
    elif isinstance(value, float):
        return float(random.choice(REAL))
    return value


@pytest.mark.parametrize("name", sorted(FUNCTIONS))
def test_any_arguments_give_a_result_or_an_exception(name):
    calls, random = recorded()[name], np.random.default_rng(list(name.encode()))
    assert calls, "add a use of it to core_calls.py"
    for index in range(ROUNDS):
        arguments = copied(calls[index % len(calls)])
        for _ in range(random.integers(1, 4)):
            arguments = with_one_mutated(arguments, random)
        with contextlib.suppress(osteo.OsteoError, TypeError, ValueError, MemoryError):
            getattr(_core, name)(*arguments)


def with_a_list_for_a_tuple(items):
    """Yields a copy of `items` for each tuple in it that holds an array, with that one a list."""
    for place, item in enumerate(items):
        if isinstance(item, tuple) and len(flat(item)):
            for changed in (list(item), *with_a_list_for_a_tuple(item)):
                yield (*items[:place], changed, *items[place + 1 :])


@pytest.mark.parametrize("name", sorted(FUNCTIONS))
def test_arrays_are_borrowed_only_from_tuples(name):
    """Any other sequence could drop an array while the core is using it."""
    for call in recorded()[name]:
        for arguments in with_a_list_for_a_tuple(copied(call)):
            with pytest.raises(TypeError, match="tuple"):
                getattr(_core, name)(*arguments)


@pytest.mark.parametrize("name", sorted(FUNCTIONS))
def test_each_allocation_can_fail_with_no_leak(name, threads):
    fail_each_allocation(name, recorded()[name], threads)


def test_each_allocation_can_fail_in_a_mesh_that_is_factored_in_pieces(threads):
    mesh = osteo.Mesh(*shapes.tube(rings=151, sides=40))
    work = auto_weights_work([mesh], shapes.chain(2), 2)
    fail_each_allocation("auto_weights", [(*work.call.args, None)], threads)


def test_each_allocation_can_fail_in_a_mesh_that_is_coarsened(threads):
    mesh = osteo.Mesh(*shapes.tube(rings=301, sides=100))
    work = subject_work([mesh], shapes.chain(2))
    fail_each_allocation("prepare_subject", [(*work.call.args, None)], threads)


def fail_each_allocation(name, calls, threads):
    library = ctypes.CDLL(_core.__file__)
    if not hasattr(library, "fail_allocation"):
        pytest.skip("needs the build of make sanitize")
    threads(1)

    def attempt(arguments, doomed):
        """Fails allocation `doomed`. Returns the call's numbers or None, and its allocations."""
        arguments, before, numbers = copied(arguments), library.live_blocks(), None
        library.fail_allocation(ctypes.c_long(doomed))
        try:
            with contextlib.suppress(MemoryError):
                numbers = flat((getattr(_core, name)(*arguments), arguments))
        finally:
            count = library.fail_allocation(ctypes.c_long(-1))
        assert library.live_blocks() == before, doomed
        return numbers, count

    for arguments in calls:
        wanted, count = attempt(arguments, -1)
        assert wanted is not None
        results = [attempt(arguments, doomed)[0] for doomed in range(count)]
        spared = [numbers for numbers in results if numbers is not None]
        assert len(spared) <= count / 10  # CHOLMOD survives three failures, in its postorder.
        for numbers in spared:
            np.testing.assert_allclose(numbers, wanted, atol=1e-4)
