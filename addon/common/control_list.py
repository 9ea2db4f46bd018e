"""The user's list of a rig's controls, which overrules what trying them finds.

Format 1. `Object.osteo_controls.entries` has an entry for each control, named after it, with the
deforming `bone` that it poses and its `kind`.
"""

from bpy.props import CollectionProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import Object, PropertyGroup

from . import checks
from .settings import OVERRIDABLE

VERSION = 1
# The numbers are what the file stores.
KINDS = [
    ("FK", "FK", "Turns its bone", 0),
    ("IK", "IK", "Places the hand or foot of a limb", 1),
    ("POLE", "Pole", "Points the knee or elbow of its bone's limb", 2),
    ("BODY", "Body", "Carries the whole trunk", 3),
    ("AIM", "Aim", "Is the point that its bone looks at", 4),
    ("NEVER", "Never", "Is left alone, and another control is found for its bone", 5),
]


class OSTEO_PG_control(PropertyGroup):
    name: StringProperty(name="Control", override=OVERRIDABLE)
    bone: StringProperty(name="Poses", override=OVERRIDABLE)
    kind: EnumProperty(name="Kind", items=KINDS, override=OVERRIDABLE)


class OSTEO_PG_controls(PropertyGroup):
    version: IntProperty(override=OVERRIDABLE)
    entries: CollectionProperty(type=OSTEO_PG_control, override=OVERRIDABLE | {"USE_INSERTION"})
    active: IntProperty(name="Control", override=OVERRIDABLE)


def load(rig: Object) -> list[tuple[str, str, str]]:
    """Returns each entry's control, bone and kind, unless it names a bone that the rig lacks."""
    stored, bones = rig.osteo_controls, rig.data.bones
    checks.check_format(stored.version, VERSION, f'the list of controls of "{rig.name}"')
    return [
        (entry.name, entry.bone, entry.kind)
        for entry in stored.entries
        if entry.name in bones and (entry.bone in bones or entry.kind == "NEVER")
    ]
