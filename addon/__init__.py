"""Osteo for Blender: operators over the `osteo` package, which does all the numerics.

The add-on imports only Osteo's public names and `osteo._host`. A feature is a module with `CLASSES`
to register and `MENUS` to append to, and is listed in `_features`.
"""

from contextlib import ExitStack
from types import ModuleType

import bpy

from . import library

_registered = ExitStack()


def _features() -> list[ModuleType]:
    from . import deform, export, ik, motion, other_modes, rigging, shape_keys, weights
    from .common import findings, findings_box

    tools = [rigging, weights, ik, motion, deform, shape_keys, export]
    return [*tools, other_modes, findings, findings_box]


def register() -> None:
    library.check()
    from .common import operators

    with ExitStack() as undo:
        for feature in _features():
            for cls in feature.CLASSES:
                bpy.utils.register_class(cls)
                undo.callback(bpy.utils.unregister_class, cls)
            for name, draw in feature.MENUS.items():
                getattr(bpy.types, name).append(draw)
                undo.callback(getattr(bpy.types, name).remove, draw)
            if hasattr(feature, "register"):
                feature.register(undo)
        undo.callback(operators.stop_all)
        _registered.push(undo.pop_all())


def unregister() -> None:
    _registered.close()
