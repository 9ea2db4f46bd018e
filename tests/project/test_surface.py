import subprocess
import sys

import pytest

from support import surface


def test_every_promise_is_kept_and_every_public_name_is_a_promise():
    """After adding to the API, run `python tests/support/surface.py`. No line may be removed."""
    assert {*surface.python(), *surface.commands()} == surface.recorded("osteo", "$")


@pytest.mark.parametrize(
    "script",
    ["import osteo", "from osteo.cli import main; main(['--help'], standalone_mode=False)"],
)
def test_importing_and_asking_for_help_load_nothing_heavy(script):
    command = [sys.executable, "-c", f"{script}; import sys; print(*sys.modules)"]
    loaded = subprocess.check_output(command, text=True).splitlines()[-1].split()
    assert "osteo" in loaded
    assert not {"numpy", "osteo._core", "osteo._base.files", "PIL", "rich", "distributed"} & set(
        loaded
    )
