"""Property groups that are saved with Blender's data-blocks, library overrides included."""

from contextlib import ExitStack

import bpy

from .handlers import add_handlers

# Blender saves a change to a library override only in a property that has this flag.
OVERRIDABLE = {"LIBRARY_OVERRIDABLE"}


def add_setting(undo: ExitStack, owner: type, name: str, group: type) -> None:
    """Adds a property group to every data-block of a type, such as Scene, to be saved with it."""
    setattr(owner, name, bpy.props.PointerProperty(type=group, override=OVERRIDABLE))
    undo.callback(delattr, owner, name)

    @bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
    def make_in_references(*_: object) -> None:
        # Blender 5.0 drops an override's group unless its reference has one. Reading it makes one.
        for obj in bpy.data.objects:
            if obj.override_library:
                getattr(obj.override_library.reference, name)

    if owner is bpy.types.Object:
        add_handlers(undo, make_in_references, "save_pre")
