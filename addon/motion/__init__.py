"""Retargeting, the clip tools and ragdolls: the operators, and their panels."""

from contextlib import ExitStack

from bpy.types import Context, Object, UILayout

from ..common.buttons import draw_tool
from ..common.findings_box import draw_findings
from ..common.panels import Order, OsteoPanel, paragraph
from ..common.settings import add_setting
from . import clip_curves, clip_poses, ragdoll, retarget


class OSTEO_PT_retarget(OsteoPanel):
    bl_label = "Retarget"
    bl_order = Order.RETARGET
    bl_options = {"DEFAULT_CLOSED"}
    modes = ("OBJECT", "POSE")
    operators = (retarget.OSTEO_OT_retarget, retarget.OSTEO_OT_match_bones)

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, context.active_object
        match = rig.osteo_match if rig and rig.type == "ARMATURE" else None
        if match:
            layout.prop(match, "source")
        # The long list comes last, so that the findings stay on the screen.
        draw_tool(layout, context, retarget.OSTEO_OT_retarget, ["lock_feet", "keep_arms_out"])
        if advice := retarget.OSTEO_OT_retarget.needs(context):
            paragraph(layout, context, advice)
        draw_tool(layout, context, retarget.OSTEO_OT_match_bones, text="Match")
        if match and match.parts:
            layout.template_list("OSTEO_UL_match", "", match, "parts", match, "active", rows=8)
            _draw_part(layout, rig)


def _draw_part(layout: UILayout, rig: Object) -> None:
    match, column = rig.osteo_match, layout.column(align=True)
    part = match.parts[min(max(match.active, 0), len(match.parts) - 1)]
    column.label(text=part.name, translate=False)
    for side, text, obj in (("source", "From", match.source), ("target", "To", rig)):
        if obj:
            column.prop_search(part, side, obj.data, "bones", text=text)


class OSTEO_PT_clip(OsteoPanel):
    bl_label = "Clip"
    bl_order = Order.CLIP
    bl_options = {"DEFAULT_CLOSED"}
    modes = ("OBJECT", "POSE")
    operators = (
        clip_curves.OSTEO_OT_trim_clip,
        clip_poses.OSTEO_OT_loop_clip,
        clip_poses.OSTEO_OT_mirror_clip,
        clip_poses.OSTEO_OT_extract_root_motion,
        clip_poses.OSTEO_OT_remove_root_motion,
        clip_curves.OSTEO_OT_resample_clip,
        clip_curves.OSTEO_OT_reduce_clip,
    )

    def draw(self, context: Context) -> None:
        layout, (trim, loop, mirror, extract, remove, resample, reduce) = (
            self.layout,
            self.operators,
        )
        draw_tool(layout, context, trim, text="Trim")
        draw_tool(layout, context, loop, ["min_duration", "max_duration"], text="Loop")
        draw_tool(layout, context, mirror, text="Mirror")
        draw_tool(layout, context, extract, ["turning"], text="To Root")
        draw_tool(layout, context, remove, ["turning"], text="In Place")
        draw_tool(layout, context, resample, ["fps"], text="Resample")
        draw_tool(layout, context, reduce, ["max_error"], text="Reduce")
        if advice := trim.needs(context):
            paragraph(layout, context, advice)


class OSTEO_PT_ragdoll(OsteoPanel):
    bl_label = "Ragdoll"
    bl_order = Order.RAGDOLL
    bl_options = {"DEFAULT_CLOSED"}
    modes = ("OBJECT", "POSE")
    operators = (
        ragdoll.OSTEO_OT_make_ragdoll,
        ragdoll.OSTEO_OT_bake_ragdoll,
        ragdoll.OSTEO_OT_remove_ragdoll,
    )

    def draw(self, context: Context) -> None:
        layout, (make, bake, remove) = self.layout, self.operators
        draw_tool(layout, context, make, ["mass", "add_floor"], text="Make")
        row = layout.row(align=True)
        row.operator(bake.bl_idname, text="Bake")
        row.operator(remove.bl_idname, text="Remove")
        draw_findings(layout, context, bake, remove)


CLASSES = [
    retarget.OSTEO_PG_matched_part,
    retarget.OSTEO_PG_match,
    retarget.OSTEO_UL_match,
    retarget.OSTEO_OT_match_bones,
    retarget.OSTEO_OT_retarget,
    ragdoll.OSTEO_OT_make_ragdoll,
    ragdoll.OSTEO_OT_bake_ragdoll,
    ragdoll.OSTEO_OT_remove_ragdoll,
    *OSTEO_PT_clip.operators,
    OSTEO_PT_retarget,
    OSTEO_PT_clip,
    OSTEO_PT_ragdoll,
]
MENUS: dict[str, object] = {}


def register(undo: ExitStack) -> None:
    add_setting(undo, Object, "osteo_match", retarget.OSTEO_PG_match)
