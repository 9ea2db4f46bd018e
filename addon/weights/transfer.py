"""The Transfer Weights operator."""

from functools import partial
from math import pi, radians

import numpy as np
from bpy.props import FloatProperty
from bpy.types import Context, Object

import osteo
from osteo._base.arrays import Bools
from osteo._base.report import about_vertices, merged
from osteo._model.tables import Joined
from osteo._weights.transfer import transferring

from ..common import findings, read, write
from ..common.handles import Handle
from ..common.operators import MAX_INFLUENCES, LongOperator, Task
from . import selection
from .skins import Skins


def _targets(context: Context) -> list[Object]:
    return [t for t in context.selected_objects if t.type == "MESH" and t != context.active_object]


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
        work = transferring(
            Joined(body.weights, body.meshes, body.skeleton),
            clothes.meshes,
            self.max_distance or None,
            min(self.max_angle, pi),
            self.max_step,
            self.max_influences or None,
        )
        own, shared, children = (list(map(Handle.of, x)) for x in (solved, to_unlink, found.skins))
        return Task(work, partial(self._apply, Handle.of(rig), own, shared, children))

    def _apply(
        self,
        rig: Handle,
        targets: list[Handle],
        to_unlink: list[Handle],
        children: list[Handle],
        context: Context,
        solved: list[osteo.Weights],
    ) -> None:
        clothes, own = (
            Skins(rig.get(), [t.get() for t in targets], share=False),
            solved[: len(targets)],
        )
        results = [
            _around(new, skin, locked, clothes.skeleton) if locked.any() else new
            for new, skin, locked in zip(own, clothes.objects, clothes.locks, strict=True)
        ]
        with write.outside_edit_mode(context), write.Changes() as changes:
            for target in to_unlink:
                changes.make_single_user(target.get())
            clothes.write(changes, results, clothes.chosen(only_selected=False))
            for skin in (child.get() for child in children):
                changes.parent(skin, clothes.rig, read.parent_frame(skin, clothes.rig))
        found = merged([part.report for part in own], list(map(len, own)))
        left = np.concatenate([part.values[:, 0] == 0 for part in results])
        found += about_vertices("locked_out", left, "left with no weight by locks", "warning")
        findings.publish(self, context, findings.spread(found, clothes.rig, clothes.objects))


def _around(
    new: osteo.Weights, skin: Object, locked: Bools, skeleton: osteo.Skeleton
) -> osteo.Weights:
    """The mesh's locked weights, and the rest from the new."""
    joints, values = read.weights(skin, skeleton.names)
    values = np.hstack([values * locked[joints], new.values * ~locked[new.joints]])
    joints = np.hstack([joints, new.joints])
    return osteo.Weights(joints, values, joint_count=len(locked), locked=locked)
