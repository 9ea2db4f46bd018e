"""Operators that edit the weights of the selected meshes, or check them."""

from collections.abc import Sequence

import numpy as np
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Event

import osteo
from osteo._host.arrays import Bools
from osteo._host.meshes import extend_across_seams
from osteo._host.reports import merge_reports

from ..common import findings, write
from ..common.operators import MAX_INFLUENCES, OsteoOperator
from . import selection
from .skins import Skins, needs_skins


class _Tool(OsteoOperator):
    """An operator that edits the selected meshes' weights. Subclasses define `edit`."""

    only_selected_vertices: BoolProperty(
        name="Selected Vertices",
        description="Change only the selected vertices, and their twins across seams",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return needs_skins(context)

    def edit(self, skins: Skins, chosen: Bools, locked: Bools) -> Sequence[osteo.Weights]:
        raise NotImplementedError

    def run(self, context: Context) -> None:
        skins = Skins.selected(context)
        chosen = skins.chosen(self.only_selected_vertices)
        if not chosen.all():
            chosen = extend_across_seams(skins.meshes, chosen)
        distinct = {locked.tobytes(): locked for locked in skins.locks}
        edited = {key: self.edit(skins, chosen, locked) for key, locked in distinct.items()}
        results = [edited[locked.tobytes()][index] for index, locked in enumerate(skins.locks)]
        with write.outside_edit_mode(context), write.Changes() as changes:
            skins.write(changes, results, chosen)
            found = skins.uneven_sums(results)
        found += merge_reports(results)
        findings.publish(self, context, findings.entries_of(found, skins.rig, skins.objects))


class OSTEO_OT_smooth_weights(_Tool):
    """Even out the weights, by as much on dense faces as on coarse ones, without opening seams"""

    bl_idname = "osteo.smooth_weights"
    bl_label = "Smooth Weights"

    radius: FloatProperty(name="Radius", default=0.02, min=0, step=0.1, unit="LENGTH")

    def edit(self, skins: Skins, chosen: Bools, locked: Bools) -> Sequence[osteo.Weights]:
        return osteo.smooth_weights(
            skins.meshes, skins.weights, radius=self.radius, vertices=chosen, locked=locked
        )


class OSTEO_OT_mirror_weights(_Tool):
    """Copy the weights from one side of the armature to the other"""

    bl_idname = "osteo.mirror_weights"
    bl_label = "Mirror Weights"

    mirror: EnumProperty(name="Axis", items=[(a, a, f"The armature's own {a}") for a in "XYZ"])
    source: EnumProperty(
        name="From",
        items=[
            ("POSITIVE", "Positive", "On X, usually the character's left"),
            ("NEGATIVE", "Negative", "On X, usually the character's right"),
            ("BOTH", "Both", "Give each side the mean of the two"),
        ],
    )

    def edit(self, skins: Skins, chosen: Bools, locked: Bools) -> Sequence[osteo.Weights]:
        frame = np.array(skins.rig.matrix_world, float)
        return osteo.mirror_weights(
            skins.meshes,
            skins.weights,
            skins.skeleton,
            mirror=np.array([frame[:3, 3], frame[:3, "XYZ".index(self.mirror)]]),
            source=self.source.lower(),
            vertices=chosen,
            locked=locked,
        )


class OSTEO_OT_limit_weights(_Tool):
    """Leave each vertex a few bones, and fade the others out so that there is no step"""

    bl_idname = "osteo.limit_weights"
    bl_label = "Limit Weights"

    max_influences: IntProperty(name="Influences", default=4, min=1, soft_max=8)

    def edit(self, skins: Skins, chosen: Bools, locked: Bools) -> Sequence[osteo.Weights]:
        return osteo.limit_weights(
            skins.meshes,
            skins.weights,
            skins.skeleton,
            max_influences=self.max_influences,
            vertices=chosen,
            locked=locked,
        )


class OSTEO_OT_prune_weights(_Tool):
    """Drop small weights, and give them to the vertex's other bones"""

    bl_idname = "osteo.prune_weights"
    bl_label = "Prune Weights"

    threshold: FloatProperty(name="Threshold", default=0.01, min=0, max=1, step=0.1, precision=3)

    def edit(self, skins: Skins, chosen: Bools, locked: Bools) -> Sequence[osteo.Weights]:
        return osteo.prune_weights(
            skins.meshes, skins.weights, threshold=self.threshold, locked=locked
        )


class OSTEO_OT_normalize_weights(_Tool):
    """Make each vertex's weights sum to 1, and leave locked groups as they are"""

    bl_idname = "osteo.normalize_weights"
    bl_label = "Normalize Weights"

    def edit(self, skins: Skins, chosen: Bools, locked: Bools) -> Sequence[osteo.Weights]:
        return skins.weights


class OSTEO_OT_quantize_weights(_Tool):
    """Round the weights to what an engine will store, so that they still sum to 1"""

    bl_idname = "osteo.quantize_weights"
    bl_label = "Quantize Weights"

    bits: EnumProperty(name="Bits", items=[("8", "8", "256 levels"), ("16", "16", "65,536 levels")])

    def edit(self, skins: Skins, chosen: Bools, locked: Bools) -> Sequence[osteo.Weights]:
        return osteo.quantize_weights(
            skins.meshes, skins.weights, bits=int(self.bits), locked=locked
        )


def _deforming_bones(operator: object, context: Context, text: str) -> list[str]:
    found = selection.find(context)
    return [] if isinstance(found, str) else [b.name for b in found.rig.data.bones if b.use_deform]


class OSTEO_OT_move_weights(_Tool):
    """Move one bone's weight to another bone, and add it to what that bone has"""

    bl_idname = "osteo.move_weights"
    bl_label = "Move Weights"

    source: StringProperty(
        name="From",
        description="The bone that gives its weight, or none for that of the active vertex group",
        search=_deforming_bones,
        options={"SKIP_SAVE"},
    )
    target: StringProperty(
        name="To",
        description="The bone that takes it, or none for the nearest deforming bone above",
        search=_deforming_bones,
        options={"SKIP_SAVE"},
    )
    fraction: FloatProperty(name="Amount", default=1, min=0, max=1, subtype="FACTOR")

    def invoke(self, context: Context, event: Event) -> set[str]:
        self.source = self.source or _active_group(context)
        return set(context.window_manager.invoke_props_dialog(self))

    def run(self, context: Context) -> None:
        self.source = self.source or _active_group(context)
        if not self.source:
            raise osteo.InputError("choose the bone that gives its weight")
        super().run(context)

    def edit(self, skins: Skins, chosen: Bools, locked: Bools) -> Sequence[osteo.Weights]:
        for name in filter(None, (self.source, self.target)):
            if not skins.skeleton.deform[skins.skeleton.index(name)]:
                raise osteo.InputError(f'"{name}" does not deform; turn on Deform for it')
        return osteo.move_weights(
            skins.meshes,
            skins.weights,
            skins.skeleton,
            source=self.source,
            target=self.target or None,
            fraction=self.fraction,
            vertices=chosen,
            locked=locked,
        )


def _active_group(context: Context) -> str:
    obj = context.active_object
    group = obj.vertex_groups.active if obj and obj.type == "MESH" else None
    return group.name if group else ""


class OSTEO_OT_check_weights(OsteoOperator):
    """List the faults in the weights and faces of the selected meshes, at rest and in motion"""

    bl_idname = "osteo.check_weights"
    bl_label = "Check Weights"
    bl_options = {"REGISTER"}

    max_influences: MAX_INFLUENCES

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return needs_skins(context)

    def run(self, context: Context) -> None:
        skins = Skins.selected(context, to_write=False)
        report = osteo.check_weights(
            skins.meshes[: len(skins.objects)],
            skins.weights[: len(skins.objects)],
            skins.skeleton,
            max_influences=self.max_influences or None,
        )
        findings.publish(self, context, findings.entries_of(report, skins.rig, skins.objects))
        if not report.warnings:
            self.report({"INFO"}, "No faults found")


TOOLS = [
    OSTEO_OT_smooth_weights,
    OSTEO_OT_mirror_weights,
    OSTEO_OT_limit_weights,
    OSTEO_OT_prune_weights,
    OSTEO_OT_normalize_weights,
    OSTEO_OT_quantize_weights,
    OSTEO_OT_move_weights,
]
