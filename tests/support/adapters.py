"""Whether the tests of `osteo.gpu` can run."""

import os
from functools import cache

import pytest

import osteo
from osteo.gpu._shader import default_device


@cache
def missing():
    """Returns why there is no device, or None. With OSTEO_REQUIRE_GPU set, that is an error."""
    try:
        default_device()
    except osteo.OsteoError as error:
        if os.environ.get("OSTEO_REQUIRE_GPU"):
            raise
        return str(error)
    return None


def skip_if_missing():
    if reason := missing():
        pytest.skip(reason)
