"""Marks, as a mesh keeps them. They are saved, undone and subdivided with it.

Format 1. `Mesh.osteo_marks` lists sets of vertices, each a boolean attribute with a meaning.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from bpy.props import CollectionProperty, FloatVectorProperty, IntProperty, StringProperty
from bpy.types import Object, PropertyGroup

import osteo
from osteo._arrays import Bools, Indices
from osteo._marks import KINDS
from osteo._report import listed

from ..frame import read
from ..frame.write import Changes, free_name

VERSION = 1
ASSIGNED, BARRED, FIXED = "assigned", "barred", "fixed"


class OSTEO_PG_mark_set(PropertyGroup):
    attribute: StringProperty()
    meaning: StringProperty(description="assigned, barred, fixed, or a kind of shell")
    bone: StringProperty()
    head: FloatVectorProperty(description="The bone's, to find it by if it is renamed")


class OSTEO_PG_marks(PropertyGroup):
    version: IntProperty()
    sets: CollectionProperty(type=OSTEO_PG_mark_set)


CLASSES = [OSTEO_PG_mark_set, OSTEO_PG_marks]


def sets(skin: Object) -> Any:
    if skin.data.osteo_marks.version > VERSION:
        raise osteo.OsteoError(f'the marks of "{skin.name}" are from a newer Osteo; update it')
    return skin.data.osteo_marks.sets


def fixed(skin: Object) -> Bools:
    masks = [read.flags(skin, one.attribute) for one in sets(skin) if one.meaning == FIXED]
    return masks[0] if masks else np.zeros(len(skin.data.vertices), bool)


def _joint(one: Any, rig: Object) -> int:
    """-1 if its bone is gone, or does not deform."""
    bones = rig.data.bones
    if (joint := bones.find(one.bone)) < 0:
        heads = read.column(bones, "head_local", np.float32, 3)
        there = np.flatnonzero(
            (heads == one.head[:]).all(axis=1) & read.column(bones, "use_deform", bool)
        )
        joint = there[0] if len(there) == 1 else -1
    return int(joint) if joint >= 0 and bones[joint].use_deform else -1


def load(
    marks: osteo.Marks, skin: Object, rig: Object, start: int = 0, sides: Indices | None = None
) -> None:
    """All but the fixed ones. The mesh's vertices begin at `start`; `sides` swaps its joints."""
    for one in sets(skin):
        vertices = start + np.flatnonzero(read.flags(skin, one.attribute))
        if one.meaning in KINDS:
            marks.set_kind(vertices, one.meaning)
        elif one.meaning != FIXED and (joint := _joint(one, rig)) >= 0:
            mark = marks.assign if one.meaning == ASSIGNED else marks.bar
            mark(vertices, joint if sides is None else int(sides[joint]))


def orphans(skin: Object, rig: Object) -> Iterator[osteo.Finding]:
    if names := sorted({one.bone for one in sets(skin) if one.bone and _joint(one, rig) < 0}):
        message = (
            f'"{skin.name}" has marks for bones that are gone or do not deform: {listed(names)}'
        )
        yield osteo.Finding(kind="orphaned_marks", message=message, severity="warning")


def save(
    changes: Changes, marks: osteo.Marks, skin: Object, rig: Object, names: Sequence[str]
) -> None:
    """`marks` are for this mesh alone. Those for bones that are gone stay as they were."""
    owners = marks._owners
    masks = {(ASSIGNED, names[joint]): owners == joint for joint in np.unique(owners[owners >= 0])}
    masks |= {(BARRED, names[joint]): barred for joint, barred in marks._barred.items()}
    masks |= {(kind, ""): marks._kinds == number for number, kind in enumerate(KINDS) if number}
    masks[FIXED, ""] = marks._fixed
    stored, unused = sets(skin), []
    for index, one in enumerate(stored):
        joint = _joint(one, rig) if one.bone else -1
        if one.bone and joint < 0:
            continue
        one.bone = names[joint] if one.bone else ""
        mask = masks.pop((one.meaning, one.bone), None)
        if mask is None or not mask.any():
            unused.append(index)
        else:
            changes.attribute(skin, one.attribute, mask)
    for (meaning, bone), mask in masks.items():
        if mask.any():
            one = stored.add()
            changes.on_failure(stored.remove, len(stored) - 1)
            used = {*skin.data.attributes.keys(), *(other.attribute for other in stored)}
            one.attribute, one.meaning, one.bone = free_name(".osteo_marks", used), meaning, bone
            one.head = rig.data.bones[bone].head_local if bone else (0, 0, 0)
            changes.attribute(skin, one.attribute, mask)
    skin.data.osteo_marks.version = VERSION
    remove(skin, unused)


def remove(skin: Object, indices: Sequence[int]) -> None:
    stored, attributes = sets(skin), skin.data.attributes
    for index in sorted(indices, reverse=True):
        if stored[index].attribute in attributes:
            attributes.remove(attributes[stored[index].attribute])
        stored.remove(index)
