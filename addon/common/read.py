"""Blender data as Osteo's arrays, in world space and at rest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bpy.types import Context, Object, PoseBone, Scene
from mathutils import Matrix
from numpy.typing import NDArray

import osteo
from osteo._host.arrays import Bools, Doubles, Floats, Indices, transform_points
from osteo._host.meshes import mesh_from_triangles
from osteo._host.partial_binds import influence_table

from . import checks, compat


def column(items: Any, name: str, dtype: type, width: int = 1) -> NDArray[Any]:
    """Returns one property of every item. It is fastest with the `dtype` that Blender stores."""
    values: NDArray[Any] = np.empty(len(items) * width, dtype)
    items.foreach_get(name, values)
    return values.reshape(-1, width) if width > 1 else values


def is_local(skin: Object) -> bool:
    return not (skin.library or skin.data.library or skin.data.override_library)


def check_local(skin: Object) -> None:
    if not is_local(skin):
        raise osteo.InputError(f'"{skin.name}" is linked from another file; make it local first')


def visible_skins(scene: Scene, rig: Object) -> list[Object]:
    return [
        obj
        for obj in scene.objects
        if obj.type == "MESH" and obj.find_armature() == rig and obj.visible_get()
    ]


def carrying_bone(obj: Object, rig: Object) -> PoseBone | None:
    """Returns the bone of the rig that the object, or one of its ancestors, is parented to."""
    while obj.parent and obj.parent != rig:
        obj = obj.parent
    on_a_bone = obj.parent == rig and obj.parent_type == "BONE"
    return rig.pose.bones.get(obj.parent_bone) if on_a_bone else None


def rest_matrix(skin: Object, rig: Object | None) -> Matrix:
    """Returns the object's world matrix with the rig at rest, which differs on a posed bone."""
    if rig is None or (bone := carrying_bone(skin, rig)) is None:
        return skin.matrix_world.copy()
    posed, rest = rig.matrix_world @ bone.matrix, rig.matrix_world @ bone.bone.matrix_local
    return rest @ posed.inverted_safe() @ skin.matrix_world


def parent_frame(skin: Object, rig: Object) -> Matrix:
    """Returns the matrix that the object's parent adds to its own when the rig is at rest."""
    if skin.parent is None:
        return Matrix.Identity(4)
    if skin.parent_type != "OBJECT":
        return rest_matrix(skin, rig) @ skin.matrix_basis.inverted_safe()
    return rest_matrix(skin.parent, rig) @ skin.matrix_parent_inverse


def rest_points(skin: Object) -> Floats:
    """Returns the vertices in the object's space, before modifiers and with only the basis key."""
    keys = skin.data.shape_keys
    return column(keys.reference_key.points if keys else skin.data.vertices, "co", np.float32, 3)


def flags(skin: Object, name: str) -> Bools:
    """Returns a boolean attribute of the vertices, or all False if it is missing."""
    attribute = skin.data.attributes.get(name)
    if attribute is None or (attribute.domain, attribute.data_type) != ("POINT", "BOOLEAN"):
        return np.zeros(len(skin.data.vertices), bool)
    return column(attribute.data, "value", bool)


def _triangles(data: Any) -> Indices:
    """Reads triangles through the corner attribute, 50 times faster, unless Edit Mode hides it."""
    corners = data.attributes.get(".corner_vert")
    if corners is None or len(corners.data) != len(data.loops):
        return column(data.loop_triangles, "vertices", np.int32, 3)
    return column(corners.data, "value", np.int32).take(
        column(data.loop_triangles, "loops", np.uint32, 3)
    )


def mesh(skin: Object, points: NDArray[Any], matrix: Any, kept: Bools | None = None) -> osteo.Mesh:
    """Returns the object's faces on `points`, moved by `matrix`. Findings name Blender's faces.

    If the vertex mask `kept` is given, only the triangles that touch a kept vertex are taken.
    """
    triangles = _triangles(skin.data)
    faces = column(skin.data.loop_triangle_polygons, "value", np.int32)
    if kept is not None:
        touching = kept[triangles].any(axis=1)
        triangles, faces = triangles[touching], faces[touching]
    try:
        return mesh_from_triangles(points, triangles, faces, matrix)
    except osteo.InputError as error:
        raise osteo.InputError(f'"{skin.name}": {error}') from None


def skeleton(rig: Object) -> osteo.Skeleton:
    """Returns the rig's skeleton in world space, with joints in the order of `rig.data.bones`."""
    checks.check_has_bones(rig)
    bones = rig.data.bones
    return osteo.Skeleton(
        transform_points(rig.matrix_world, column(bones, "head_local", np.float32, 3)),
        [bone.parent.name if bone.parent else None for bone in bones],
        names=bones.keys(),
        tails=transform_points(rig.matrix_world, column(bones, "tail_local", np.float32, 3)),
        deform=column(bones, "use_deform", bool),
    )


def bendy_bones(context: Context, rig: Object) -> dict[int, Doubles]:
    """Returns, by joint, the points in world space that a deforming B-Bone runs through at rest."""
    posed = rig.evaluated_get(context.evaluated_depsgraph_get()).pose.bones
    curves = {}
    for joint, bone in enumerate(rig.data.bones):
        if bone.use_deform and bone.bbone_segments > 1:
            frames = range(bone.bbone_segments + 1)
            points = [
                posed[bone.name].bbone_segment_matrix(i, rest=True).translation for i in frames
            ]
            curves[joint] = transform_points(rig.matrix_world @ bone.matrix_local, np.array(points))
    return curves


def selected_bones(rig: Object) -> Bools:
    """Returns the selection by joint. As in Blender's own tools, a hidden bone is not selected."""
    states = compat.selectable_bones(rig)
    return np.array(
        [
            states[bone.name].select
            and not states[bone.name].hide
            and (not bone.collections or any(c.is_visible_effectively for c in bone.collections))
            for bone in rig.data.bones
        ],
        bool,
    )


def group_entries(data: Any) -> tuple[Indices, Indices, Floats]:
    """Returns the vertex, group and weight of every entry, for which Blender has no bulk call."""
    entries = ((i, e.group, e.weight) for i, v in enumerate(data.vertices) for e in v.groups)
    table = np.fromiter(
        entries, [("vertex", np.int32), ("group", np.int32), ("weight", np.float32)]
    )
    return table["vertex"], table["group"], table["weight"]


def weights(skin: Object, names: Sequence[str]) -> tuple[Indices, Floats]:
    """Returns (vertices, k) joints and values, as stored in the groups named in `names`."""
    joint = {name: index for index, name in enumerate(names)}
    by_group = np.array([*(joint.get(group.name, -1) for group in skin.vertex_groups), -1])
    vertices, groups, values = group_entries(skin.data)
    joints = by_group[np.minimum(groups, len(by_group) - 1)]
    return influence_table(vertices, joints, values, len(skin.data.vertices))
