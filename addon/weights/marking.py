"""Operators that mark the selected vertices, and that say how their shells are weighted."""

import numpy as np
from bpy.props import EnumProperty
from bpy.types import Context

import osteo

from ..frame import read, write
from ..frame.operators import OsteoOperator
from . import canvas, stored_marks
from .skins import Skins, needs_skins

MODES = [
    ("ASSIGN", "Assign", "They belong to the active group's bone, which claims the surface nearby"),
    ("BAR", "Bar", "They get no weight from the active group's bone"),
    ("FIX", "Fix", "They keep the weights that they have, whatever is solved"),
    ("ERASE", "Erase", "Take their marks away, and go back to automatic weights nearby"),
]


def needs_active_skin(context: Context) -> str | None:
    skin = context.active_object
    return (
        needs_skins(context) if skin and skin.type == "MESH" else "Make a bound mesh the active one"
    )


class OSTEO_OT_mark_vertices(OsteoOperator):
    """Mark the selected vertices, and solve around them. Auto Weights keeps the marks"""

    bl_idname = "osteo.mark_vertices"
    bl_label = "Mark Vertices"

    mode: EnumProperty(name="Mode", items=MODES)

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return needs_active_skin(context)

    def run(self, context: Context) -> None:
        with write.outside_edit_mode(context):
            chosen = read.column(context.active_object.data.vertices, "select", bool)
            if not chosen.any():
                raise osteo.InputError("no vertex is selected")
            sheet, skin, rig = canvas.open_on(context)
            with canvas.writing(context):
                sheet.mark(skin, np.flatnonzero(chosen).astype(np.int32), self.mode)
                sheet.finish(skin, rig)


class OSTEO_OT_set_shell_kind(OsteoOperator):
    """Say how the next Auto Weights treats the shells of the selected vertices"""

    bl_idname = "osteo.set_shell_kind"
    bl_label = "Set Shell Kind"

    kind: EnumProperty(
        name="Kind",
        items=[
            ("AUTOMATIC", "Automatic", "Let Osteo choose"),
            ("SKIN", "Skin", "Weighted from the bones"),
            ("RIGID", "Rigid", "Wholly on one bone, like an eye or a plate"),
            ("FOLLOWS", "Follows", "Weighted like what is under it, like clothes"),
            ("HANGS", "Hangs", "Weighted like where it is attached, like hair"),
        ],
    )

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return needs_skins(context)

    def run(self, context: Context) -> None:
        skins = Skins.selected(context)
        skins.chosen(only_selected=True)
        with write.outside_edit_mode(context), write.Changes() as changes:
            for skin, mesh in zip(skins.objects, skins.meshes, strict=True):
                marks = osteo.Marks(mesh, skins.skeleton)
                stored_marks.load(marks, skin, skins.rig)
                marks._fixed = stored_marks.fixed(skin)
                marks.set_kind(read.column(skin.data.vertices, "select", bool), self.kind.lower())
                stored_marks.save(changes, marks, skin, skins.rig, skins.skeleton.names)


class OSTEO_OT_clear_marks(OsteoOperator):
    """Take all marks and kinds of shell off the selected meshes. Their weights stay as they are"""

    bl_idname = "osteo.clear_marks"
    bl_label = "Clear Marks"

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return needs_skins(context)

    def run(self, context: Context) -> None:
        skins = Skins.selected(context).objects
        counts = [len(stored_marks.sets(skin)) for skin in skins]
        with write.outside_edit_mode(context):
            for skin, count in zip(skins, counts, strict=True):
                stored_marks.remove(skin, range(count))
                skin.data.update()
