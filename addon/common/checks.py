"""Refusals that several features share, so that each is worded once."""

from bpy.types import Context, Object

import osteo


def needs_rig(context: Context) -> str | None:
    rig = context.active_object
    fits = context.mode in ("OBJECT", "POSE") and rig and rig.type == "ARMATURE"
    return None if fits else "Select an armature, in Object or Pose Mode"


def check_editable(rig: Object) -> None:
    if rig.library:
        raise osteo.InputError(f'"{rig.name}" is linked from another file; override it first')


def check_has_bones(rig: Object) -> None:
    if not rig.data.bones:
        raise osteo.InputError(f'"{rig.name}" has no bones')


def check_relative_keys(skin: Object) -> None:
    if skin.data.shape_keys and not skin.data.shape_keys.use_relative:
        raise osteo.InputError(f'the shape keys of "{skin.name}" are absolute; make them relative')


def check_format(stored: int, known: int, what: str) -> None:
    """Refuses data in the .blend whose format is newer than the version that this add-on knows."""
    if stored > known:
        raise osteo.OsteoError(f"a newer Osteo made {what}; update Osteo")
