"""The contract of ext/core/base/memory.h, checked by AddressSanitizer."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ARRAYS = ["before the mark", "kept", "after the rewind", "rewound"]

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs GCC's sanitizer")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    program, core = tmp_path_factory.mktemp("allocator") / "read", ROOT / "ext" / "core"
    sources = [core / "base" / name for name in ("memory.c", "system_posix.c")]
    sources.append(ROOT / "tests" / "support" / "rewound_memory.c")
    flags = ["-fsanitize=address", "-pthread", f"-I{core}"]
    subprocess.run(["cc", *flags, *sources, "-o", program, "-ldl"], check=True)
    # The leak checker cannot run in every container.
    environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
    return lambda array: subprocess.run(
        [program, str(ARRAYS.index(array))],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize("array", ARRAYS[:3])
def test_a_rewind_spares_the_other_arrays(read, array):
    result = read(array)
    assert (result.returncode, result.stderr) == (0, "")


def test_rewound_memory_is_poisoned(read):
    assert "heap-use-after-free" in read("rewound").stderr
