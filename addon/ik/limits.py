"""The Write Limits operator."""

from bpy.props import BoolProperty
from bpy.types import Context, PoseBone

import osteo
from osteo._host.limits import BoneLimit, in_own_axes
from osteo._host.reports import counted

from ..common import checks
from ..common.control_rig import open_armature
from ..common.operators import OsteoOperator
from ..common.write import Changes
from .posing import selected_joints

_MOST_STIFFNESS = 0.99  # Blender allows no more.


class OSTEO_OT_write_limits(OsteoOperator):
    """Write the body's natural limits and stiffness into its bones' IK settings, for editing"""

    bl_idname = "osteo.write_limits"
    bl_label = "Write Limits"

    only_selected_bones: BoolProperty(
        name="Only Selected", description="Leave the other bones alone"
    )
    overwrite: BoolProperty(
        name="Overwrite", description="Replace the limits that bones already have"
    )

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return (
            checks.needs_rig(context) if context.mode == "POSE" else "Put an armature in Pose Mode"
        )

    def run(self, context: Context) -> None:
        rig = context.active_object
        checks.check_editable(rig)
        with open_armature(rig) as armature:
            natural = armature.natural
            if not natural.limits:
                raise osteo.InputError(f'"{rig.name}" is no body on two legs or more')
            names = (
                selected_joints(armature) if self.only_selected_bones else armature.skeleton.names
            )
            own = armature.limits(names, natural=False)
        limits = {
            name: in_own_axes(natural.limits[name], natural.stiffness[name])
            for name in names
            if name in natural.limits and (self.overwrite or own[name] == osteo.ik.Limit())
        }
        with Changes() as changes:
            for name, limit in limits.items():
                _write(changes, rig.pose.bones[name], limit)
        self.report({"INFO"}, f"Wrote the limits of {counted(len(limits), 'bone')}")
        if loose := [f'"{name}"' for name, limit in limits.items() if limit.is_loose]:
            listed = ", ".join(loose[:4]) + " and more" * (len(loose) > 4)
            self.report(
                {"WARNING"},
                f"The hinges of {listed} are along neither X nor Z, so their limits are looser "
                "than a hinge. Correct their rolls to keep them hinges",
            )


def _write(changes: Changes, bone: PoseBone, own: BoneLimit) -> None:
    for axis, stiffness in zip("xyz", own.stiffness, strict=True):
        low, high = getattr(own.limit, axis)
        changes.set(bone, f"lock_ik_{axis}", low == high)
        changes.set(bone, f"use_ik_limit_{axis}", low != high)
        changes.set(bone, f"ik_min_{axis}", low)
        changes.set(bone, f"ik_max_{axis}", high)
        changes.set(bone, f"ik_stiffness_{axis}", min(stiffness, _MOST_STIFFNESS))
