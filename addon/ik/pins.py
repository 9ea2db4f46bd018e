"""Pins, which keep bones where they are during Drag Pose.

Format 1. A pin is the pose bone's custom property "osteo_pin", whose value is the version. Blender
does not save such a property on a library override. There `Object.osteo_pins.changes` also has, as
JSON by the bone's name, whether it was last pinned or unpinned.
"""

import json
from typing import Any

from bpy.props import BoolProperty, IntProperty, StringProperty
from bpy.types import Context, Object, PropertyGroup

from ..common import checks
from ..common.operators import OsteoOperator, option_description
from ..common.settings import OVERRIDABLE
from .posing import posing_needs

PIN, PIN_VERSION = "osteo_pin", 1


class OSTEO_PG_pins(PropertyGroup):
    version: IntProperty(override=OVERRIDABLE)
    changes: StringProperty(override=OVERRIDABLE)


def _changes(rig: Object) -> dict[str, bool]:
    stored = rig.osteo_pins
    return dict(json.loads(stored.changes)) if stored.version == PIN_VERSION else {}


def pinned(rig: Object) -> list[str]:
    changes = _changes(rig)
    return [bone.name for bone in rig.pose.bones if changes.get(bone.name, bone.get(PIN))]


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
        for rig in context.objects_in_mode:
            checks.check_format(rig.osteo_pins.version, PIN_VERSION, f'the pins of "{rig.name}"')
        for bone in context.selected_pose_bones:
            rig = bone.id_data
            if self.clear:
                bone.pop(PIN, None)
            else:
                bone[PIN] = PIN_VERSION
            if (changes := _changes(rig)) or rig.override_library:
                rig.osteo_pins.version = PIN_VERSION
                rig.osteo_pins.changes = json.dumps(changes | {bone.name: not self.clear})
