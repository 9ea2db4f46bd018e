"""References to objects that outlive an undo, which a plain Python reference does not."""

from dataclasses import dataclass

import bpy
from bpy.types import Object

import osteo


@dataclass(frozen=True)
class ObjectRef:
    """Refers to an object, and notices if indices of its vertices, faces or bones may be stale."""

    name: str
    uid: int
    signature: tuple[object, ...]

    @classmethod
    def of(cls, obj: Object) -> "ObjectRef":
        return cls(obj.name, obj.session_uid, _signature(obj))

    def find(self) -> Object | None:
        """Returns the object even if it was renamed or edited, or None if it is no longer there."""
        return next((obj for obj in bpy.data.objects if obj.session_uid == self.uid), None)

    def get(self) -> Object:
        """Returns the object, or raises `OsteoError` if it has been deleted or edited."""
        obj = self.find()
        if obj is None or _signature(obj) != self.signature:
            fate = "edited" if obj else "deleted"
            raise osteo.OsteoError(f'"{self.name}" has been {fate} since Osteo read it')
        return obj


def _signature(obj: Object) -> tuple[object, ...]:
    if obj.type == "ARMATURE":
        return tuple(obj.data.bones.keys())
    return (len(obj.data.vertices), len(obj.data.polygons)) if obj.type == "MESH" else ()
