"""What the scripts that run inside Blender share. Their arguments come after "--"."""

import sys
from pathlib import Path

import bpy

MODULE = "bl_ext.user_default.osteo"
ARGUMENTS = sys.argv[sys.argv.index("--") + 1 :]
sys.path.append(str(Path(__file__).parents[2]))


def install(archive):
    assert "Zoë's profile" in bpy.utils.resource_path("USER")
    assert "osteo" not in sys.modules
    bpy.ops.extensions.package_install_files(
        filepath=archive, repo="user_default", enable_on_install=True
    )


def finish():
    print("\nfinished", flush=True)
