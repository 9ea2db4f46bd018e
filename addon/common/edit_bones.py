"""An armature in Edit Mode, read as `read` will find it once that mode has been left.

`Object.update_from_editmode` cannot serve: it may free bones of no length, which a drag may hold.
"""

import numpy as np
from bpy.types import EditBone, Object
from mathutils import Vector

import osteo
from osteo._host.arrays import Doubles, transform_points

from . import read

_SHORTEST = 1e-6  # A bone no longer than this, as at the start of an extrusion, is left out.
_CURVE_SAMPLES = 33
_SHAPE = ("roll", "bbone_easein", "bbone_easeout")
_OFFSETS = ("bbone_curveinx", "bbone_curveinz", "bbone_curveoutx", "bbone_curveoutz")


def _parent(bone: EditBone) -> str | None:
    while (bone := bone.parent) and bone.length <= _SHORTEST:
        pass
    return bone.name if bone else None


def ordered(rig: Object) -> list[EditBone]:
    """Returns the edit bones in the order that `rig.data.bones` will have, which is depth first."""
    children: dict[str | None, list[EditBone]] = {}
    for bone in rig.data.edit_bones:
        if bone.length > _SHORTEST:
            children.setdefault(_parent(bone), []).append(bone)
    bones, stack = [], children.get(None, [])[::-1]
    while stack:
        bones.append(stack.pop())
        stack += children.get(bones[-1].name, [])[::-1]
    return bones


def fingerprint(rig: Object) -> object:
    """Returns a cheap value that changes whenever `skeleton` or `bendy_bones` would."""
    bones = rig.data.edit_bones
    columns = [read.column(bones, name, np.float32, 3) for name in ("head", "tail")]
    columns += [read.column(bones, name, np.float32) for name in (*_SHAPE, *_OFFSETS)]
    columns += [read.column(bones, name, bool) for name in ("use_deform", "use_connect")]
    columns += [read.column(bones, "bbone_segments", np.int32)]
    handles = [
        (getattr(bone, f"bbone_handle_type_{end}"), getattr(handle, "name", None))
        for bone in bones
        if bone.bbone_segments > 1
        for end in ("start", "end")
        for handle in [getattr(bone, f"bbone_custom_handle_{end}")]
    ]
    links = [(bone.name, bone.parent and bone.parent.name) for bone in bones]
    return [column.tobytes() for column in columns], links, handles


def skeleton(rig: Object) -> osteo.Skeleton:
    """Returns the skeleton in world space, with joints in the order of `ordered`."""
    if not (bones := ordered(rig)):
        raise osteo.InputError(f'"{rig.name}" has no bones')
    return osteo.Skeleton(
        transform_points(rig.matrix_world, np.array([bone.head for bone in bones], np.float32)),
        [_parent(bone) for bone in bones],
        names=[bone.name for bone in bones],
        tails=transform_points(rig.matrix_world, np.array([b.tail for b in bones], np.float32)),
        deform=np.array([bone.use_deform for bone in bones]),
    )


def bendy_bones(rig: Object) -> dict[int, Doubles]:
    """Returns, by joint, the points in world space that a deforming B-Bone runs through.

    Blender does not evaluate B-Bones in Edit Mode, so their curves are worked out here.
    """
    return {
        joint: transform_points(rig.matrix_world, _curve(bone))
        for joint, bone in enumerate(ordered(rig))
        if bone.use_deform and bone.bbone_segments > 1
    }


def _tangent(bone: EditBone, end: str) -> Vector:
    """Returns the direction, from head to tail, that a B-Bone's handle gives its start or end."""
    kind = getattr(bone, f"bbone_handle_type_{end}")
    handle = getattr(bone, f"bbone_custom_handle_{end}")
    if kind == "AUTO" and end == "start":
        handle = bone.parent if bone.use_connect else None
    elif kind == "AUTO":
        handle = next((child for child in bone.children[::-1] if child.use_connect), None)
    if handle is None or kind == "RELATIVE":
        direction = bone.vector
    elif kind == "TANGENT":
        direction = handle.vector
    elif end == "start":  # Two B-Bones share the tangent at their joint.
        direction = (bone.tail if handle.bbone_segments > 1 else bone.head) - handle.head
    else:
        direction = handle.tail - (bone.head if handle.bbone_segments > 1 else bone.tail)
    return (direction if direction.length else bone.vector).normalized()


def _curve(bone: EditBone) -> Doubles:
    """Returns the ends of a B-Bone's segments, which divide a cubic Bézier curve evenly."""
    start, end = _tangent(bone, "start"), _tangent(bone, "end")
    # With an ease of 1, handles of this length make the curve nearly an arc of a circle.
    reach = bone.length * 2 / 3 / (1 + (start + end).length / 2)
    in_x, in_z, out_x, out_z = (getattr(bone, name) for name in _OFFSETS)
    first = start * reach * bone.bbone_easein + bone.x_axis * in_x + bone.z_axis * in_z
    last = -end * reach * bone.bbone_easeout + bone.x_axis * out_x + bone.z_axis * out_z
    controls = np.array([bone.head, bone.head + first, bone.tail + last, bone.tail])

    def at(t: Doubles) -> Doubles:
        basis = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3]
        return np.asarray(np.transpose(basis) @ controls)

    samples = np.linspace(0, 1, _CURVE_SAMPLES)
    lengths = np.cumsum([0, *np.linalg.norm(np.diff(at(samples), axis=0), axis=1)])
    return at(np.interp(np.linspace(0, lengths[-1], bone.bbone_segments + 1), lengths, samples))
