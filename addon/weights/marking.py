"""Operators that mark the selected vertices, and that say how their shells are weighted."""

import numpy as np
from bpy.props import EnumProperty
from bpy.types import Context

import osteo
from osteo._host.painting import flag_as_fixed

from ..common import read, write
from ..common.operators import OsteoOperator
from . import paint_state, selection, stored_marks
from .skins import Skins, needs_skins

MODES = [
    ("ASSIGN", "Assign", "They belong to the active group's bone, which claims the surface nearby"),
    ("BAR", "Bar", "They get no weight from the active group's bone"),
    ("FIX", "Fix", "Auto Weights and the brush leave their weights as they are"),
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
        edited = context.objects_in_mode if context.mode == "EDIT_MESH" else []
        edited = {context.active_object, *(skin for skin in edited if selection.rigs_of(skin))}
        with write.outside_edit_mode(context):
            masks = {skin: read.column(skin.data.vertices, "select", bool) for skin in edited}
            chosen = {
                skin: np.flatnonzero(mask).astype(np.int32)
                for skin, mask in masks.items()
                if mask.any()
            }
            if not chosen:
                raise osteo.InputError("no vertex is selected")
            state, rig = paint_state.open_on(context)
            with paint_state.writing(context):
                state.mark(context.active_object, chosen, self.mode)
                state.finish(rig)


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
        with write.outside_edit_mode(context), write.Changes() as changes:
            marks = paint_state.marks_of(skins)
            flag_as_fixed(
                marks, skins.mask_for_copies(list(map(stored_marks.fixed, skins.objects)))
            )
            marks.set_kind(skins.chosen(only_selected=True), self.kind.lower())
            for skin, copy in zip(skins.objects, skins.copies, strict=False):
                stored_marks.save(changes, marks, copy.rows, skin, skins.rig)


class OSTEO_OT_clear_marks(OsteoOperator):
    """Take all marks and kinds of shell off the selected meshes. Their weights stay as they are"""

    bl_idname = "osteo.clear_marks"
    bl_label = "Clear Marks"

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return needs_skins(context)

    def run(self, context: Context) -> None:
        skins = Skins.selected(context).objects
        with write.outside_edit_mode(context):
            for skin in [skin for skin in skins if stored_marks.sets(skin)]:
                stored_marks.clear(skin)
