"""Osteo for Blender: operators over the `osteo` package, which does all the numerics."""

import bpy

from .auto_weights import OSTEO_OT_auto_weights

register, unregister = bpy.utils.register_classes_factory([OSTEO_OT_auto_weights])
