"""What Plant Feet has done to a rig, so that another run starts from the flat floor again.

Format 1. `Object.osteo_planted.changes` is JSON: by frame, and by bone and part of the pose, the
numbers before and after. The frame "" is the last run that did not bake, whose pose has no keys.
"""

import json
from collections.abc import Sequence

from bpy.props import IntProperty, StringProperty
from bpy.types import Object, PropertyGroup

import osteo
from osteo._host.posing import PoseLog, PosePart

from ..common import checks
from ..common.settings import OVERRIDABLE

VERSION = 1
_PARTS: dict[str, PosePart] = {"location": "translations", "scale": "scales"}


class OSTEO_PG_planted(PropertyGroup):
    version: IntProperty(override=OVERRIDABLE)
    changes: StringProperty(override=OVERRIDABLE)


def load(rig: Object, skeleton: osteo.Skeleton, written: Sequence[tuple[str, str]]) -> PoseLog:
    stored = rig.osteo_planted
    checks.check_format(stored.version, VERSION, f'the planted feet of "{rig.name}"')
    parts: list[tuple[str, PosePart]] = [
        (bone, _PARTS.get(channel, "rotations")) for bone, channel in written
    ]
    return PoseLog(skeleton, parts, json.loads(stored.changes or "{}"))


def save(rig: Object, log: PoseLog) -> None:
    rig.osteo_planted.version, rig.osteo_planted.changes = VERSION, json.dumps(log.changes)
