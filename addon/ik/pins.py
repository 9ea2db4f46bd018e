"""Pins, which keep bones where they are during Drag Pose."""

from typing import Any

from bpy.props import BoolProperty
from bpy.types import Context, Object

from ..common.operators import OsteoOperator, option_description
from .posing import posing_needs

# A pin is a custom property of the pose bone, whose value is the version of this format.
PIN, PIN_VERSION = "osteo_pin", 1


def pinned(rig: Object) -> list[str]:
    return [bone.name for bone in rig.pose.bones if bone.get(PIN)]


class OSTEO_OT_pin_bones(OsteoOperator):
    """Pin the selected bones, so that Drag Pose leaves them where they are"""

    bl_idname = "osteo.pin_bones"
    bl_label = "Pin Bones"

    clear: BoolProperty(name="Clear", description="Unpin the selected bones", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return option_description(properties, "clear")

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return posing_needs(context)

    def run(self, context: Context) -> None:
        for bone in context.selected_pose_bones:
            if self.clear:
                bone.pop(PIN, None)
            else:
                bone[PIN] = PIN_VERSION
