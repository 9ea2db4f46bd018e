"""Marks, as a mesh keeps them. They are saved, undone, subdivided and joined with it.

Format 1. A set of vertices is a boolean attribute named `.osteo_marks_<meaning>`, followed, if it
is about a bone, by `_` and the CRC-32 of the bone's name, because the name might be too long.
`Mesh.osteo_marks` has the version, and the head of each such bone, to find it if it is renamed.
"""

import re
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from bpy.props import CollectionProperty, FloatVectorProperty, IntProperty
from bpy.types import Object, PropertyGroup

import osteo
from osteo._host.arrays import Bools, Indices
from osteo._host.painting import SHELL_KINDS, mark_masks
from osteo._host.reports import listed

from ..common import checks, edit_bones, read
from ..common.write import Changes

VERSION = 1
ASSIGNED, BARRED, FIXED = "assigned", "barred", "fixed"
_NAME = re.compile(r"\.osteo_marks_([a-z]+)(?:_([0-9a-f]{8}))?")


class OSTEO_PG_marked_bone(PropertyGroup):
    head: FloatVectorProperty()


class OSTEO_PG_marks(PropertyGroup):
    version: IntProperty()
    bones: CollectionProperty(type=OSTEO_PG_marked_bone)


CLASSES = [OSTEO_PG_marked_bone, OSTEO_PG_marks]


class StoredSet(NamedTuple):
    attribute: str
    meaning: str  # What the set means: assigned, barred, fixed, or a kind of shell.
    key: str | None  # The CRC-32 of the bone's name, if the set is about a bone.


def sets(skin: Object) -> list[StoredSet]:
    if skin.data.is_property_set("osteo_marks"):
        checks.check_format(skin.data.osteo_marks.version, VERSION, f'the marks of "{skin.name}"')
    matches = filter(None, map(_NAME.fullmatch, skin.data.attributes.keys()))
    return [StoredSet(match[0], match[1], match[2]) for match in matches]


def fixed(skin: Object) -> Bools:
    return read.flags(skin, _attribute(FIXED))


def load(
    marks: osteo.Marks, skin: Object, rig: Object, start: int, joint_map: Indices | None
) -> None:
    """Adds the mesh's stored marks, except the fixed vertices, to `marks`.

    The mesh's vertices begin at index `start` there. For a mirror image, `joint_map` swaps joints.
    """
    joints = _joints(skin, rig)
    for one in sets(skin):
        vertices = start + np.flatnonzero(read.flags(skin, one.attribute))
        if one.meaning in SHELL_KINDS:
            marks.set_kind(vertices, one.meaning)
        elif one.key in joints:
            joint = joints[one.key] if joint_map is None else int(joint_map[joints[one.key]])
            if joint in joints.values():
                (marks.assign if one.meaning == ASSIGNED else marks.bar)(vertices, joint)


def _known_bones(skin: Object) -> list[Any]:
    """Returns the stored bones without adding the property, as reading it does before Blender 5."""
    return list(skin.data.osteo_marks.bones) if skin.data.is_property_set("osteo_marks") else []


def orphans(skin: Object, rig: Object) -> Iterator[osteo.Finding]:
    names = {_key(bone.name): bone.name for bone in (*_known_bones(skin), *rig.data.bones)}
    lost = {one.key for one in sets(skin) if one.key} - _joints(skin, rig).keys()
    if lost:
        whose = listed(sorted(names.get(key, "one unknown") for key in lost))
        message = f'"{skin.name}" has marks for bones that are gone or do not deform: {whose}'
        yield osteo.Finding(kind="orphaned_marks", message=message, severity="warning")


def save(changes: Changes, marks: osteo.Marks, rows: slice, skin: Object, rig: Object) -> None:
    """Stores those `rows` of the marks on the mesh. Sets for bones that are gone are left alone."""
    own, bones, joints = mark_masks(marks, rows), rig.data.bones, _joints(skin, rig)
    masks = {(ASSIGNED, joint): mask for joint, mask in own.assigned.items()}
    masks |= {(BARRED, joint): mask for joint, mask in own.barred.items()}
    masks |= {(kind, -1): mask for kind, mask in own.kinds.items()}
    masks[FIXED, -1] = own.fixed
    unused = {one.attribute for one in sets(skin) if not one.key or one.key in joints}
    stored = skin.data.osteo_marks
    for (meaning, joint), mask in masks.items():
        if not mask.any():
            continue
        name = bones[joint].name if joint >= 0 else None
        changes.attribute(skin, _attribute(meaning, name), mask)
        changes.set(stored, "version", VERSION)
        unused.discard(_attribute(meaning, name))
        if name:
            known = stored.bones.get(name) or stored.bones.add()
            known.name, known.head = name, bones[joint].head_local
    for attribute in unused:
        skin.data.attributes.remove(skin.data.attributes[attribute])


def clear(skin: Object) -> None:
    for one in sets(skin):
        skin.data.attributes.remove(skin.data.attributes[one.attribute])
    skin.data.property_unset("osteo_marks")
    skin.data.update()


def _key(bone: str) -> str:
    return f"{zlib.crc32(bone.encode()):08x}"


def _attribute(meaning: str, bone: str | None = None) -> str:
    return f".osteo_marks_{meaning}" + (f"_{_key(bone)}" if bone else "")


def _joints(skin: Object, rig: Object) -> dict[str | None, int]:
    """Returns the deforming joints by key, with the old keys of bones that have been renamed."""
    is_edited = rig.data.is_editmode
    bones = edit_bones.ordered(rig) if is_edited else rig.data.bones
    heads = np.array([bone.head if is_edited else bone.head_local for bone in bones], np.float32)
    deform, names = np.array([bone.use_deform for bone in bones]), {bone.name for bone in bones}
    joints: dict[str | None, int] = {_key(b.name): j for j, b in enumerate(bones) if deform[j]}
    for known in _known_bones(skin):
        there = np.flatnonzero((heads == known.head[:]).all(axis=1) & deform)
        if known.name not in names and len(there) == 1:
            joints[_key(known.name)] = int(there[0])
    return joints
