"""Ways to come back to an object later. A Python reference to one is dead after an undo."""

from dataclasses import dataclass

import bpy
from bpy.types import Object

import osteo


@dataclass(frozen=True)
class Handle:
    """An object, for as long as indices of its vertices, faces or bones still hold."""

    name: str
    uid: int
    layout: tuple[object, ...]

    @classmethod
    def of(cls, thing: Object) -> "Handle":
        return cls(thing.name, thing.session_uid, _layout(thing))

    def find(self) -> Object | None:
        """Even if it was renamed or edited. None once it is deleted, or another file is open."""
        return next((thing for thing in bpy.data.objects if thing.session_uid == self.uid), None)

    def get(self) -> Object:
        """Raises `OsteoError` if it is gone or has been edited."""
        thing = self.find()
        if thing is None or _layout(thing) != self.layout:
            fate = "edited" if thing else "deleted"
            raise osteo.OsteoError(f'"{self.name}" has been {fate} since Osteo read it')
        return thing


def _layout(thing: Object) -> tuple[object, ...]:
    if thing.type == "ARMATURE":
        return tuple(thing.data.bones.keys())
    return (len(thing.data.vertices), len(thing.data.polygons)) if thing.type == "MESH" else ()
