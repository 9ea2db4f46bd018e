"""What the last operator found, in a panel with buttons that select it. Nothing of it is saved."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

import bmesh
import bpy
import numpy as np
from bpy.props import StringProperty
from bpy.types import Context, Object, Operator

import osteo
from osteo._base.arrays import Indices

from . import compat
from .handles import Handle
from .operators import OsteoOperator, sentence
from .panels import OsteoPanel, paragraph


@dataclass(frozen=True)
class Entry:
    """A finding about a rig and its meshes as a whole, and each mesh's part in it."""

    summary: osteo.Finding
    rig: Handle  # Or, where there is none, the main mesh.
    parts: Mapping[Handle, osteo.Finding]

    @property
    def element(self) -> str | None:
        """What the button selects."""
        for name in ("vertices", "faces"):
            if any(len(getattr(part, name)) for part in self.parts.values()):
                return name
        return "bones" if len(self.summary.joints) else "objects" if self.parts else None


_ICONS = {"error": "CANCEL", "warning": "ERROR", "note": "INFO"}
_entries: list[Entry] = []


def publish(operator: Operator, context: Context, entries: Sequence[Entry]) -> None:
    """Replaces the panel's list. Warnings also go to the status bar."""
    _entries[:] = sorted(entries, key=lambda entry: list(_ICONS).index(entry.summary.severity))
    for entry in _entries:
        if entry.summary.severity != "note":
            operator.report({"WARNING"}, sentence(entry.summary.message))
    for area in context.screen.areas if context.screen else ():
        area.tag_redraw()


def spread(report: Iterable[osteo.Finding], rig: Object, skins: Sequence[Object]) -> list[Entry]:
    """From findings whose indices run over the meshes end to end."""
    entries = []
    for finding in report:
        parts, vertex, face = {}, 0, 0
        for skin in skins:
            vertices = _within(finding.vertices, vertex, vertex := vertex + len(skin.data.vertices))
            faces = _within(finding.faces, face, face := face + len(skin.data.polygons))
            if len(vertices) or len(faces):
                parts[Handle.of(skin)] = replace(finding, vertices=vertices, faces=faces)
        entries.append(Entry(finding, Handle.of(rig), parts))
    return entries


def _within(indices: Indices, start: int, end: int) -> Indices:
    return indices[(indices >= start) & (indices < end)] - np.int32(start)


def current() -> list[Entry]:
    return _entries if _entries and _entries[0].rig.find() else []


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
        for thing in context.objects_in_mode if context.mode.startswith("EDIT") else ():
            thing.update_from_editmode()
        things = [h.get() for h in ([entry.rig] if element == "bones" else entry.parts)]
        if not any(thing.visible_get() for thing in things):
            raise osteo.OsteoError(f'"{things[0].name}" is hidden')

        _select_objects(context, [thing for thing in things if thing.visible_get()])
        if element == "bones":
            names = {things[0].data.bones[int(joint)].name for joint in entry.summary.joints}
            _select_bones(things[0], names)
        elif element != "objects":
            _select_elements(context, dict(zip(things, entry.parts.values(), strict=True)), element)


def _select_objects(context: Context, things: list[Object]) -> None:
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for thing in context.view_layer.objects:
        thing.select_set(thing in things)
    context.view_layer.objects.active = things[0]


def _select_bones(rig: Object, names: set[str]) -> None:
    bpy.ops.object.mode_set(mode="POSE")
    for bone in compat.selectable_bones(rig):
        bone.hide &= bone.name not in names
        bone.select = bone.name in names
    for collections in (rig.data.bones[name].collections for name in names):
        # Rigify, for one, keeps its deforming bones out of sight.
        hidden = collections and not any(c.is_visible_effectively for c in collections)
        collection = collections[0] if hidden else None
        while collection:
            collection.is_visible, collection = True, collection.parent


def _select_elements(context: Context, parts: dict[Object, osteo.Finding], element: str) -> None:
    """Through BMesh: in Blender 5.0, `foreach_set` of "select" on a mesh's edges can crash."""
    context.tool_settings.mesh_select_mode = element == "vertices", False, element == "faces"
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="DESELECT")
    for skin, part in parts.items():
        if not skin.data.is_editmode:  # It is hidden.
            continue
        edited = bmesh.from_edit_mesh(skin.data)
        items = edited.verts if element == "vertices" else edited.faces
        items.ensure_lookup_table()
        for index in getattr(part, element).tolist():
            items[index].select_set(True)
        edited.select_flush_mode()
        bmesh.update_edit_mesh(skin.data, loop_triangles=False, destructive=False)


class OSTEO_PT_findings(OsteoPanel):
    bl_label = "Findings"
    bl_order = 100

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(current())

    def draw(self, context: Context) -> None:
        for entry in current():
            row = self.layout.box().row()
            row.label(icon=_ICONS[entry.summary.severity])
            paragraph(row, context, sentence(entry.summary.message), margin=115)
            if entry.element:
                button = row.operator("osteo.select_finding", text="", icon="RESTRICT_SELECT_OFF")
                button.kind = entry.summary.kind


CLASSES = [OSTEO_OT_select_finding, OSTEO_PT_findings]
MENUS: dict[str, object] = {}


def register(undo: ExitStack) -> None:
    undo.callback(_entries.clear)
