"""Mends the glTF exporter's flat hierarchy of bones, in the versions of Blender that need it.

Those list an armature's top bones before they flatten it. The other bones then leave the armature,
and the objects that they carry are lost. The exporter's own hook lets us flatten it earlier.
"""

from contextlib import ExitStack
from typing import Any

from bpy.types import Context

from ..common import compat


class glTF2ExportUserExtension:  # The exporter looks for this name.
    def vtree_before_filter_hook(self, tree: Any, settings: Any) -> None:
        tree.break_bone_hierarchy()


def flatten_early(undo: ExitStack, context: Context) -> None:
    """Lists this module as an add-on for a while, because the exporter takes hooks from those."""
    if compat.GLTF_FLATTENS_LATE:
        preferences = context.preferences
        undo.callback(setattr, preferences, "is_dirty", preferences.is_dirty)
        entry = preferences.addons.new()
        undo.callback(preferences.addons.remove, entry)
        entry.module = __name__
