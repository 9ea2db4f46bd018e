"""These tests run in real Blender: here in the bpy module, and from the zip in tests/extension."""

import importlib.util
import sys
from pathlib import Path

import pytest

import osteo.io
from support.walkers import walk


@pytest.fixture(scope="session")
def addon():
    """The add-on's package: the extension if it is installed, and otherwise the source."""
    if installed := sys.modules.get("bl_ext.user_default.osteo"):
        yield installed
        return
    source = Path(__file__).parents[2] / "addon" / "__init__.py"
    spec = importlib.util.spec_from_file_location("osteo_addon", source)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.register()
    yield module
    module.unregister()


@pytest.fixture(autouse=True)
def empty_scene(addon):
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True)


@pytest.fixture
def walker(tmp_path):
    import bpy

    osteo.io.save_bvh(tmp_path / "walk.bvh", walk()[0])
    bpy.context.scene.render.fps = 60
    bpy.ops.import_anim.bvh(filepath=str(tmp_path / "walk.bvh"))
    return bpy.context.object
