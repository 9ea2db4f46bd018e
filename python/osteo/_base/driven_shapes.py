"""Exposes driven shape keys to Blender's glTF exporter. It also runs where Osteo is not installed.

The glTF exporter samples no driver of a mesh's shape keys unless each one sets the value of a key
that it exports. A pose corrective also drives custom properties. So the exporter gets a copy of the
mesh without those drivers, whose other drivers read the results from the original.
"""

from contextlib import ExitStack
from typing import Any


def expose_drivers(undo: ExitStack, obj: Any, meshes: Any) -> None:
    """Gives the object such a copy until `undo`, if it needs one. `meshes` is `bpy.data.meshes`."""
    original = obj.data
    keys = original.shape_keys if obj.type == "MESH" else None
    if not keys or not keys.animation_data:
        return
    values = {block.path_from_id("value") for block in keys.key_blocks[1:] if not block.mute}
    others = {curve.data_path for curve in keys.animation_data.drivers} - values
    if not others:
        return
    name, copy = original.name, original.copy()
    # The file's mesh is named after the copy. A linked mesh cannot be renamed, and need not be.
    if not original.library and not original.override_library:
        undo.callback(setattr, original, "name", name)
        original.name = f"Osteo {name}"
    undo.callback(meshes.remove, copy)
    copy.name = name
    drivers = copy.shape_keys.animation_data.drivers
    for curve in [curve for curve in drivers if curve.data_path in others]:
        drivers.remove(curve)
    for variable in (variable for curve in drivers for variable in curve.driver.variables):
        for target in variable.targets:
            if target.id == copy.shape_keys and target.data_path in others:
                target.id = keys
    undo.callback(setattr, obj, "data", original)
    obj.data = copy
