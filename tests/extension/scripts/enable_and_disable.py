"""Installs a zip, binds, disables it and compares Blender with how it was; twice."""

import sys
from pathlib import Path

import bpy
import host


def traces():
    menus = (getattr(bpy.types, name) for name in dir(bpy.types) if name.startswith("VIEW3D_MT"))
    appended = [f for menu in menus for f in getattr(menu.draw, "_draw_funcs", [])]
    lists = (getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers))
    handlers = [f for functions in lists if isinstance(functions, list) for f in functions]
    keymaps = getattr(bpy.context.window_manager.keyconfigs.addon, "keymaps", [])
    holders = bpy.types.Scene, bpy.types.Object, bpy.types.Mesh, bpy.types.WindowManager
    names = [
        *dir(bpy.types),
        *(f"osteo.{name}" for name in dir(bpy.ops.osteo)),
        *(function.__module__ for function in appended + handlers),
        *(
            item.idname + str(getattr(item.properties, "name", ""))
            for keys in keymaps
            for item in keys.keymap_items
        ),
        *(entry.identifier for holder in holders for entry in holder.bl_rna.properties),
    ]
    return sorted(name for name in names if "osteo" in name.lower())


def bind():
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.mesh.primitive_cube_add()
    cube = bpy.context.object
    bpy.ops.object.armature_add()
    cube.select_set(True)
    bpy.ops.osteo.auto_weights()
    assert cube.vertex_groups[0].weight(7) == 1


assert not traces()
host.install(host.ARGUMENTS[0])
enabled = traces()
assert {"OSTEO_PT_weights", "osteo.auto_weights", f"{host.MODULE}.weights"} <= set(enabled)
files = sorted(Path(sys.modules[host.MODULE].__file__).parent.rglob("*"))
for _ in range(2):
    bind()
    bpy.ops.preferences.addon_disable(module=host.MODULE)
    assert not traces(), traces()
    bpy.ops.preferences.addon_enable(module=host.MODULE)
    assert traces() == enabled
bind()
assert sorted(Path(sys.modules[host.MODULE].__file__).parent.rglob("*")) == files
host.finish()
