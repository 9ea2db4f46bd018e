import os
from pathlib import Path

import pytest

import osteo
from osteo import _core
from osteo._base import startup  # noqa: F401  (Later, it would undo a choice of kernels.)

CORPUS = Path(os.environ["OSTEO_CORPUS"]).resolve() if os.environ.get("OSTEO_CORPUS") else None
NO_CORPUS = "needs real characters: set OSTEO_CORPUS to their folder"


def pytest_configure(config):
    if config.pluginmanager.has_plugin("hypothesispytest"):  # It is left out inside Blender.
        from hypothesis import settings

        settings.register_profile("quick", derandomize=True, deadline=None, database=None)
        settings.load_profile("quick")


def pytest_generate_tests(metafunc):
    """`character` is each character of the corpus, and `sample` each of its other glTF files."""
    for name, folders in (("character", ["characters"]), ("sample", ["gltf", "faces"])):
        if name not in metafunc.fixturenames:
            continue
        if CORPUS is None:
            metafunc.parametrize(name, [pytest.param(None, marks=pytest.mark.skip(NO_CORPUS))])
            continue
        paths = sorted(path for folder in folders for path in (CORPUS / folder).rglob("*.gl*"))
        assert paths, f"no glTF files in {folders} under {CORPUS}"
        metafunc.parametrize(name, paths, ids=[path.stem for path in paths])


@pytest.fixture
def corpus():
    return CORPUS or pytest.skip(NO_CORPUS)


@pytest.fixture(params=["avx2", "portable"])
def kernels(request):
    """Runs the test on each set of kernels."""
    if _core.choose_kernels(request.param == "avx2") != (request.param == "avx2"):
        pytest.skip("this processor has no AVX2")
    yield
    _core.choose_kernels(True)


@pytest.fixture
def threads():
    """Sets the thread count, for the length of the test."""
    yield osteo.set_thread_count
    osteo.set_thread_count(None)
