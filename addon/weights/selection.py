"""Which meshes and which armature the user means."""

from dataclasses import dataclass

import numpy as np
from bpy.types import Context, Object

import osteo

from ..common import read


@dataclass(frozen=True)
class Selection:
    """The meshes and their rig. `parenting` is whether the rig is selected too, as for Ctrl-P."""

    rig: Object
    skins: list[Object]
    parenting: bool


def find(context: Context) -> Selection | str:
    """Returns the selection, or a message that tells the user what to select."""
    if context.mode not in ("OBJECT", "POSE", "EDIT_MESH", "PAINT_WEIGHT"):
        return "Switch to Object, Pose, Weight Paint or mesh Edit Mode"
    active, on_objects = context.active_object, context.mode in ("OBJECT", "POSE")
    objects = context.selected_objects if on_objects else context.objects_in_mode or [active]
    skins = [obj for obj in objects if obj.type == "MESH"]
    if not skins:
        return "Select the meshes, and then the armature"

    rigs = [obj for obj in objects if obj.type == "ARMATURE"]
    if on_objects and active and active.type == "ARMATURE" and (active in rigs or not rigs):
        return Selection(active, skins, parenting=True)
    if len(rigs) == 1:
        return Selection(rigs[0], skins, parenting=True)
    bound_to = {rig_of(skin) for skin in skins}
    if not rigs and len(bound_to) == 1 and None not in bound_to:
        return Selection(bound_to.pop(), skins, parenting=False)
    return "Select the armature too, last" if on_objects else "Bind the mesh in Object Mode first"


def check(selection: Selection) -> None:
    """Refuses a selection whose meshes could not be bound to its armature."""
    above = selection.rig
    while selection.parenting and (above := above.parent):
        if above in selection.skins:
            raise osteo.InputError(
                f'the armature is a child of "{above.name}"; clear its parent first'
            )
    for skin in selection.skins:
        read.check_local(skin)
    if not any(bone.use_deform for bone in selection.rig.data.bones):
        raise osteo.InputError(
            f'"{selection.rig.name}" has no deforming bone; turn on Deform for some'
        )


def sort_duplicates(context: Context, selection: Selection) -> tuple[list[Object], list[Object]]:
    """Returns the meshes to solve, and those among them that must first be made single-user.

    Linked duplicates share their weights, which suits only duplicates with the same transform
    relative to their rigs. A selected mesh that is not returned gets its weights from a duplicate.
    """
    rig, solved, to_unlink = selection.rig, list[Object](), []
    for skin in selection.skins:
        sharing = [other for other in solved if other.data == skin.data and other not in to_unlink]
        if sharing and _same_place(skin, rig, sharing[0], rig):
            continue
        solved.append(skin)
        others = context.blend_data.objects if skin.data.users > 1 else []
        bound = [
            o for o in others if o.data == skin.data and o not in selection.skins and rig_of(o)
        ]
        if sharing or not all(_same_place(skin, rig, other, rig_of(other)) for other in bound):
            to_unlink.append(skin)
    return solved, to_unlink


def rigs_of(skin: Object) -> list[Object]:
    return [m.object for m in skin.modifiers if m.type == "ARMATURE" and m.object]


def rig_of(skin: Object) -> Object | None:
    """Returns the mesh's armature. Of several: one in Pose Mode, else its parent, else the last."""
    rigs = reversed(rigs_of(skin))
    return max(rigs, key=lambda rig: (rig.mode == "POSE", rig == skin.parent), default=None)


def _same_place(skin: Object, rig: Object, other: Object, other_rig: Object) -> bool:
    here = rig.matrix_world.inverted_safe() @ read.rest_matrix(skin, rig)
    there = other_rig.matrix_world.inverted_safe() @ read.rest_matrix(other, other_rig)
    return np.allclose(here, there, rtol=1e-4, atol=1e-5 * np.abs(here).max())
