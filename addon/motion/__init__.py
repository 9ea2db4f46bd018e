"""Retargeting and ragdolls: the operators, and their panels."""

from contextlib import ExitStack

from bpy.types import Context, Object, UILayout

from ..common.panels import OsteoPanel, paragraph
from ..common.settings import add_setting
from . import ragdoll, retarget


class OSTEO_PT_retarget(OsteoPanel):
    bl_label = "Retarget"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, context.active_object
        if rig and rig.type == "ARMATURE":
            layout.prop(rig.osteo_match, "source")
            if rig.osteo_match.parts:
                layout.template_list(
                    "OSTEO_UL_match",
                    "",
                    rig.osteo_match,
                    "parts",
                    rig.osteo_match,
                    "active",
                    rows=8,
                )
                _draw_part(layout, rig)
        row = layout.row(align=True)
        row.operator("osteo.match_bones", text="Match")
        row.operator("osteo.retarget")
        if advice := retarget.OSTEO_OT_retarget.needs(context):
            paragraph(layout, context, advice)


def _draw_part(layout: UILayout, rig: Object) -> None:
    match, column = rig.osteo_match, layout.column(align=True)
    part = match.parts[min(max(match.active, 0), len(match.parts) - 1)]
    column.label(text=part.name, translate=False)
    for side, text, obj in (("source", "From", match.source), ("target", "To", rig)):
        if obj:
            column.prop_search(part, side, obj.data, "bones", text=text)


class OSTEO_PT_ragdoll(OsteoPanel):
    bl_label = "Ragdoll"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        row = self.layout.row(align=True)
        for verb in ("Make", "Bake", "Remove"):
            row.operator(f"osteo.{verb.lower()}_ragdoll", text=verb)


CLASSES = [
    retarget.OSTEO_PG_matched_part,
    retarget.OSTEO_PG_match,
    retarget.OSTEO_UL_match,
    retarget.OSTEO_OT_match_bones,
    retarget.OSTEO_OT_retarget,
    ragdoll.OSTEO_OT_make_ragdoll,
    ragdoll.OSTEO_OT_bake_ragdoll,
    ragdoll.OSTEO_OT_remove_ragdoll,
    OSTEO_PT_retarget,
    OSTEO_PT_ragdoll,
]
MENUS: dict[str, object] = {}


def register(undo: ExitStack) -> None:
    add_setting(undo, Object, "osteo_match", retarget.OSTEO_PG_match)
