"""Adding Blender's handlers, and keeping them from reacting to the add-on's own changes."""

from contextlib import ExitStack

import bpy


class Pause:
    """A flag that is true inside its `with` blocks, which may nest, to tell a handler to return."""

    def __init__(self) -> None:
        self._depth = 0

    def __enter__(self) -> None:
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1

    def __bool__(self) -> bool:
        return self._depth > 0


def add_handlers(undo: ExitStack, handler: object, *events: str) -> None:
    for event in events:
        getattr(bpy.app.handlers, event).append(handler)
        undo.callback(getattr(bpy.app.handlers, event).remove, handler)
