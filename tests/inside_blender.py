"""Runs pytest inside the Blender program: blender -b --python THIS -- OSTEO PYTEST ARGUMENT...

OSTEO is an unpacked wheel, and PYTEST the folder that holds pytest. That goes last on the path, so
that Blender's own NumPy is the one used.
"""

import os
import sys

osteo_folder, pytest_folder, *arguments = sys.argv[sys.argv.index("--") + 1 :]
sys.path[:] = [osteo_folder, *sys.path, pytest_folder]
sys.dont_write_bytecode = True
os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"

import pytest  # noqa: E402

sys.exit(pytest.main(["-p", "no:cacheprovider", *arguments]))
