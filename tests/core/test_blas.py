"""The wheels' own BLAS routines, with each set of kernels, against NumPy."""

import ctypes
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

EXT = Path(__file__).parents[2] / "ext"
# These lie on both sides of the sizes of a vector, a tile and a block.
SIZES = 1, 3, 8, 9, 23, 24, 49, 97, 200
chance = np.random.default_rng(0)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    if given := os.environ.get("OSTEO_TEST_BLAS"):  # The tests of the wheels build it with zig.
        return ctypes.CDLL(given)
    if sys.platform == "win32" or not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    path = tmp_path_factory.mktemp("blas") / "blas.so"
    sources = [*EXT.glob("blas/*.c"), EXT / "core/base/cpu.c"]
    command = ["cc", "-O2", "-shared", "-fPIC", "-I", EXT / "core", *sources, "-lm", "-o", path]
    subprocess.run(command, check=True)
    return ctypes.CDLL(str(path))


@pytest.fixture(params=[0, 1, 2], ids=["baseline", "avx2", "avx512"])
def call(request, library):
    """Returns a function that calls a routine as Fortran does. A matrix brings its stride."""
    library.ost_choose_kernels(request.param)
    if (
        sum(bool(use() & 1) for use in (library.ost_use_avx2, library.ost_use_avx512))
        < request.param
    ):
        pytest.skip("this processor lacks those instructions")

    def references(value):
        if isinstance(value, np.ndarray):
            return [ctypes.c_void_p(value.ctypes.data), *references(value.strides[1] // 8)]
        if isinstance(value, int | float):
            value = (ctypes.c_int if isinstance(value, int) else ctypes.c_double)(value)
        return [value if isinstance(value, bytes) else ctypes.pointer(value)]

    return lambda name, *given: library[name](*(one for v in given for one in references(v)))


def inside(values):
    """Returns a copy that is the middle of a larger matrix, whose border is NaN."""
    whole = np.full(np.add(values.shape, 2), np.nan, order="F")
    whole[1:-1, 1:-1] = values
    return whole[1:-1, 1:-1]


def assert_is(matrix, wanted):
    assert_allclose(matrix.base, inside(wanted).base, atol=1e-11)


@pytest.mark.parametrize(("alpha", "beta"), [(1.0, 0.0), (-0.5, 2.0)])
def test_products(call, alpha, beta):
    for m, n, k in chance.choice(SIZES, (60, 3)).tolist():
        a, b = inside(chance.normal(size=(m, k))), inside(chance.normal(size=(n, k)))
        old = chance.normal(size=(m, max(m, n)))
        start = old if beta else old * np.nan
        c = inside(start[:, :n])
        call("dgemm_", b"N", b"C", m, n, k, alpha, a, b, beta, c)
        assert_is(c, alpha * a @ b.T + beta * old[:, :n])
        c = inside(start[:, :m])
        call("dsyrk_", b"L", b"N", m, k, alpha, a, beta, c)
        assert_is(c, np.where(np.tri(m), alpha * a @ a.T + beta * old[:, :m], start[:, :m]))


@pytest.mark.parametrize("n", SIZES)
def test_factoring_and_solving(call, n):
    root, info = chance.normal(size=(n, n)), ctypes.c_int(-1)
    matrix = root @ root.T + n * np.eye(n)
    lower = inside(np.where(np.tri(n), matrix, np.nan))
    call("dpotrf_", b"L", n, lower, info)
    assert info.value == 0
    assert_is(lower, np.where(np.tri(n), factor := np.linalg.cholesky(matrix), np.nan))
    for m in SIZES:
        b = inside(given := chance.normal(size=(m, n)))
        call("dtrsm_", b"R", b"L", b"C", b"N", m, n, 1.0, lower, b)
        assert_is(b, np.linalg.solve(factor, given.T).T)


@pytest.mark.parametrize("pivot", [0, -1, np.nan])
def test_the_first_bad_pivot_is_named(call, pivot):
    matrix, info = inside(np.diag([*[4] * 37, pivot, -1, 1])), ctypes.c_int()
    call("dpotrf_", b"L", 40, matrix, info)
    assert info.value == 38
    assert_array_equal(matrix.diagonal()[:37], 2)
