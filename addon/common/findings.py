"""What the last operator found, and the operator that selects it. Findings are not saved."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

import bmesh
import bpy
from bpy.props import StringProperty
from bpy.types import Context, Object, Operator

import osteo
from osteo._host.reports import split_finding

from . import compat
from .object_refs import ObjectRef
from .operators import OsteoOperator, sentence


@dataclass(frozen=True)
class Entry:
    """A finding about a rig and its meshes as a whole, and each mesh's part in it."""

    summary: osteo.Finding
    rig: ObjectRef  # The armature, or the main mesh if there is no armature.
    parts: Mapping[ObjectRef, osteo.Finding]
    producer: str = ""  # The `bl_idname` of the operator that published it.

    @property
    def element(self) -> str | None:
        """The type of element that the entry's button selects, or None if it has no button."""
        for name in ("vertices", "faces"):
            if any(len(getattr(part, name)) for part in self.parts.values()):
                return name
        return "bones" if len(self.summary.joints) else "objects" if self.parts else None


ICONS = {"error": "CANCEL", "warning": "ERROR", "note": "INFO"}  # The most severe comes first.
_entries: list[Entry] = []


def publish(operator: Operator, context: Context, entries: Sequence[Entry]) -> None:
    """Replaces the findings, shown below the operator's button. Warnings are also reported."""
    ordered = sorted(entries, key=lambda entry: list(ICONS).index(entry.summary.severity))
    _entries[:] = (replace(entry, producer=type(operator).bl_idname) for entry in ordered)
    for entry in _entries:
        if entry.summary.severity != "note":
            operator.report({"WARNING"}, sentence(entry.summary.message))
    for area in context.screen.areas if context.screen else ():
        area.tag_redraw()


def entries_of(
    report: Iterable[osteo.Finding], rig: Object, skins: Sequence[Object]
) -> list[Entry]:
    """Makes entries from findings whose indices run over the meshes end to end."""
    sizes = [(len(skin.data.vertices), len(skin.data.polygons)) for skin in skins]
    entries = []
    for finding in report:
        parts = {ObjectRef.of(skins[i]): part for i, part in split_finding(finding, sizes).items()}
        entries.append(Entry(finding, ObjectRef.of(rig), parts))
    return entries


def current() -> list[Entry]:
    return _entries if _entries and _entries[0].rig.find() else []


def produced_by(operators: Iterable[type[Operator]]) -> list[Entry]:
    """Returns the current findings if one of these operators published them."""
    names = {operator.bl_idname for operator in operators}
    return current() if _entries and _entries[0].producer in names else []


class OSTEO_OT_select_finding(OsteoOperator):
    """Select the vertices, faces or bones that this is about"""

    bl_idname = "osteo.select_finding"
    bl_label = "Select Finding"
    bl_options = {"UNDO", "INTERNAL"}

    kind: StringProperty(name="Kind", description="Which finding, such as shells or flipped_faces")

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return None if current() else "Nothing has been found yet"

    def run(self, context: Context) -> None:
        found = [entry for entry in current() if entry.summary.kind == self.kind and entry.element]
        if not found:
            raise osteo.InputError(f"there is nothing to select for {self.kind!r}")
        entry = replace(found[0], parts={k: v for one in found for k, v in one.parts.items()})
        element = str(entry.element)
        for obj in context.objects_in_mode if context.mode.startswith("EDIT") else ():
            obj.update_from_editmode()
        objects = [ref.get() for ref in ([entry.rig] if element == "bones" else entry.parts)]
        if not any(obj.visible_get() for obj in objects):
            raise osteo.OsteoError(f'"{objects[0].name}" is hidden')

        _select_objects(context, [obj for obj in objects if obj.visible_get()])
        if element == "bones":
            names = {objects[0].data.bones[int(joint)].name for joint in entry.summary.joints}
            _select_bones(objects[0], names)
        elif element != "objects":
            _select_elements(
                context, dict(zip(objects, entry.parts.values(), strict=True)), element
            )


def _select_objects(context: Context, objects: list[Object]) -> None:
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for obj in context.view_layer.objects:
        obj.select_set(obj in objects)
    context.view_layer.objects.active = objects[0]


def _select_bones(rig: Object, names: set[str]) -> None:
    bpy.ops.object.mode_set(mode="POSE")
    for bone in compat.selectable_bones(rig):
        bone.hide &= bone.name not in names
        bone.select = bone.name in names
    for collections in (rig.data.bones[name].collections for name in names):
        # Rigs such as Rigify's keep their deforming bones in a hidden collection.
        hidden = collections and not any(c.is_visible_effectively for c in collections)
        collection = collections[0] if hidden else None
        while collection:
            collection.is_visible, collection = True, collection.parent


def _select_elements(context: Context, parts: dict[Object, osteo.Finding], element: str) -> None:
    """Selects through BMesh, because `foreach_set` of an edge's "select" can crash Blender 5.0."""
    context.tool_settings.mesh_select_mode = element == "vertices", False, element == "faces"
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="DESELECT")
    for skin, part in parts.items():
        if not skin.data.is_editmode:  # A hidden mesh does not enter Edit Mode.
            continue
        edited = bmesh.from_edit_mesh(skin.data)
        items = edited.verts if element == "vertices" else edited.faces
        items.ensure_lookup_table()
        for index in getattr(part, element).tolist():
            items[index].select_set(True)
        edited.select_flush_mode()
        bmesh.update_edit_mesh(skin.data, loop_triangles=False, destructive=False)


CLASSES = [OSTEO_OT_select_finding]
MENUS: dict[str, object] = {}


def register(undo: ExitStack) -> None:
    undo.callback(_entries.clear)
