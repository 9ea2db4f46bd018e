"""Installs a zip and runs tests on it: ZIP, the folder that holds pytest, and the tests' folder."""

import os
import sys

import host

archive, pytest_folder, tests = host.ARGUMENTS
host.install(archive)
assert "Zoë's profile" in sys.modules["osteo"].__file__

# The folder goes last in the path, so that Blender's own NumPy is used.
sys.path.append(pytest_folder)
os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
import pytest  # noqa: E402

assert pytest.main(["-q", "--tb=short", "-p", "no:cacheprovider", tests]) == 0
host.finish()
os._exit(0)  # The 4.2 module crashes as it quits after Rigify has run, with or without Osteo.
