"""The Transfer Weights operator."""

from functools import partial
from math import pi, radians

import numpy as np
from bpy.props import FloatProperty
from bpy.types import Context, Object

import osteo
from osteo._host.jobs import transfer_weights_work
from osteo._host.partial_binds import keep_locked
from osteo._host.reports import about_vertices, merge_reports

from ..common import findings, read, write
from ..common.object_refs import ObjectRef
from ..common.operators import MAX_INFLUENCES, LongOperator, Task
from . import selection
from .skins import Skins


def _targets(context: Context) -> list[Object]:
    return [
        obj
        for obj in context.selected_objects
        if obj.type == "MESH" and obj != context.active_object
    ]


class OSTEO_OT_transfer_weights(LongOperator):
    """Bind the selected meshes, such as clothes, with the weights of the active one"""

    bl_idname = "osteo.transfer_weights"
    bl_label = "Transfer Weights"

    max_distance: FloatProperty(
        name="Distance",
        description="The widest gap to copy across, or 0 to choose it from the body's size",
        min=0,
        unit="LENGTH",
    )
    max_angle: FloatProperty(
        name="Angle",
        description="The most that the two surfaces may face apart by",
        default=radians(30),
        min=0,
        max=pi,
        unit="ROTATION",
    )
    max_step: FloatProperty(
        name="Step",
        description="On loose cloth, the most that a weight should change along an edge",
        default=0.2,
        min=0,
        max=1,
    )
    max_influences: MAX_INFLUENCES

    @classmethod
    def needs(cls, context: Context) -> str | None:
        body = context.active_object
        if context.mode == "OBJECT" and body and selection.rigs_of(body) and body.type == "MESH":
            return None if _targets(context) else "Select the clothes, and then the body"
        return "In Object Mode, select the clothes, and then a body that is bound"

    def prepare(self, context: Context) -> Task[list[osteo.Weights]]:
        context.view_layer.update()
        rig = selection.rig_of(context.active_object)
        found = selection.Selection(rig, _targets(context), parenting=True)
        selection.check(found)
        solved, to_unlink = selection.sort_duplicates(context, found)
        body, clothes = Skins(rig, [context.active_object]), Skins(rig, solved, share=False)
        if any(skin.data == context.active_object.data for skin in clothes.objects):
            raise osteo.InputError("a selected object shares its mesh with the body; deselect it")
        work = transfer_weights_work(
            body.meshes,
            body.weights,
            body.skeleton,
            clothes.meshes,
            max_distance=self.max_distance or None,
            max_angle=min(self.max_angle, pi),
            max_step=self.max_step,
            max_influences=self.max_influences or None,
        )
        own, shared, children = (
            list(map(ObjectRef.of, x)) for x in (solved, to_unlink, found.skins)
        )
        return Task(work, partial(self._apply, ObjectRef.of(rig), own, shared, children))

    def _apply(
        self,
        rig: ObjectRef,
        targets: list[ObjectRef],
        to_unlink: list[ObjectRef],
        children: list[ObjectRef],
        context: Context,
        solved: list[osteo.Weights],
    ) -> None:
        clothes = Skins(rig.get(), [target.get() for target in targets], share=False)
        own, names = solved[: len(targets)], clothes.skeleton.names
        results = [
            keep_locked(new, *read.weights(skin, names), locked) if locked.any() else new
            for new, skin, locked in zip(own, clothes.objects, clothes.locks, strict=True)
        ]
        with write.outside_edit_mode(context), write.Changes() as changes:
            for target in to_unlink:
                changes.make_single_user(target.get())
            clothes.write(changes, results, clothes.chosen(only_selected=False))
            for skin in (child.get() for child in children):
                changes.parent(skin, clothes.rig, read.parent_frame(skin, clothes.rig))
        found = merge_reports(own)
        left = np.concatenate([part.values[:, 0] == 0 for part in results])
        found += about_vertices("locked_out", left, "left with no weight by locks", "warning")
        findings.publish(self, context, findings.entries_of(found, clothes.rig, clothes.objects))
