"""The Make Ribbon operator."""

from typing import Any

import bpy
import numpy as np
from bpy.props import FloatProperty, IntProperty
from bpy.types import Context, Object
from mathutils import Matrix

import osteo
from osteo import bezier
from osteo._base.arrays import Doubles

from ..common import read
from ..common.operators import OsteoOperator
from ..common.write import Changes
from .curves import spline_of, tilts_of


class OSTEO_OT_make_ribbon(OsteoOperator):
    """Make a mesh with a chain of bones from a curve, or from a surface's points as a Bezier
    patch"""

    bl_idname = "osteo.make_ribbon"
    bl_label = "Make Ribbon"

    bone_count: IntProperty(name="Bones", default=6, min=1, max=256)
    steps: IntProperty(
        name="Steps", description="Faces along each bone, and across", default=4, min=1, max=16
    )
    width: FloatProperty(
        name="Width", description="For a curve", default=0.2, min=1e-4, unit="LENGTH"
    )

    @classmethod
    def needs(cls, context: Context) -> str | None:
        thing = context.active_object
        fits = (
            context.mode == "OBJECT"
            and thing
            and thing.type in ("CURVE", "SURFACE")
            and thing.data.splines
        )
        return None if fits else "Select a curve or a surface, in Object Mode"

    def run(self, context: Context) -> None:
        source = context.active_object
        grids = self._grids(context, source)
        along = -(-self.bone_count * self.steps // len(grids))
        sheet = bezier.tessellate(grids, steps=(along, self.steps))
        uvs = np.column_stack([(sheet.patches + sheet.uvs[:, 0]) / len(grids), sheet.uvs[:, 1]])
        middle = bezier.Spline([[bezier.evaluate(row, 0.5) for row in grid] for grid in grids])
        t = middle.parameters_at(np.linspace(0, middle.length, 2 * self.bone_count + 1))
        shares = [np.interp(uvs[:, 0], t[1::2], row) for row in np.eye(self.bone_count)]
        weights = osteo.Weights.from_dense(np.column_stack(shares))
        nearest = np.abs(uvs[:, :1] - t[1::2]) + np.abs(uvs[:, 1:] - 0.5)
        vertices, normals = sheet.mesh.vertices, sheet.normals
        if source.type == "CURVE":
            vertices, normals = _swept(middle, uvs, self.width, tilts_of(source))

        with Changes() as changes:
            skin = _link(changes, context, source, bpy.data.meshes, "Ribbon")
            rig = _link(changes, context, source, bpy.data.armatures, "Ribbon Rig")
            # Patches that meet share their vertices, as Blender would otherwise show a seam.
            _, first, own = np.unique(uvs.round(9), axis=0, return_index=True, return_inverse=True)
            faces = np.split(
                own.ravel()[sheet.mesh.triangles], np.cumsum(sheet.mesh._face_sizes())[:-1]
            )
            skin.data.from_pydata(vertices[first].tolist(), [], list(map(_polygon, faces)))
            corners = read.column(skin.data.loops, "vertex_index", np.int32)
            skin.data.uv_layers.new().data.foreach_set(
                "uv", uvs[first][corners].astype(np.float32).ravel()
            )
            skin.data.shade_smooth()
            names = _add_chain(
                context, rig, middle.evaluate(t[::2]), normals[nearest.argmin(axis=0)]
            )
            kept = osteo.Weights(weights.joints[first], weights.values[first])
            changes.weights(skin, dict(enumerate(names)), kept, np.ones(len(first), bool))
            changes.parent(skin, rig, Matrix.Identity(4))

    def _grids(self, context: Context, source: Object) -> list[Doubles]:
        """With u along the ribbon."""
        if source.type == "SURFACE":
            patch = source.data.splines[0]
            if min(patch.point_count_u, patch.point_count_v) < 2:
                raise osteo.InputError(
                    f'"{source.name}" is one row of points; use a patch or a curve'
                )
            points = read.column(patch.points, "co", np.float32, 4)[:, :3].astype(float)
            return [points.reshape(patch.point_count_v, patch.point_count_u, 3).swapaxes(0, 1)]
        spline = spline_of(context, source)
        if not np.ptp(spline.segments, axis=1).any(axis=1).all():
            raise osteo.InputError(f'"{source.name}" has two points in one place; delete one')
        count, order = spline.segments.shape[:2]
        t = (np.arange(count)[:, None] + np.linspace(0, 1, order)) / count
        across = spline.frames(t)[..., 0] * self.width / 2
        return list(np.stack([spline.segments + across, spline.segments - across], axis=2))


def _swept(
    middle: bezier.Spline, uvs: Doubles, width: float, tilts: Doubles
) -> tuple[Doubles, Doubles]:
    """Vertices and normals. A patch's own would be narrower wherever it bends or tilts."""
    t, v = uvs.T
    angles = np.interp(t, np.linspace(0, 1, len(tilts)), tilts)
    tilted = osteo.rotations.to_matrix(osteo.rotations.from_vector(np.outer(angles, (0, 1, 0))))
    frames = middle.frames(t) @ tilted
    return middle.evaluate(t) + frames[..., 0] * width * (0.5 - v[:, None]), frames[..., 2]


def _polygon(triangles: Any) -> list[int]:
    """The quad that two were cut from; or the one."""
    corners = triangles[0].tolist()
    for other in triangles[1:].tolist():
        [new] = (vertex for vertex in other if vertex not in corners)
        corners.insert(corners.index(other[other.index(new) - 1]) + 1, new)
    return list(corners)


def _link(changes: Changes, context: Context, source: Object, kind: Any, name: str) -> Object:
    thing = bpy.data.objects.new(name, kind.new(name))
    changes.on_failure(kind.remove, thing.data)
    changes.on_failure(bpy.data.objects.remove, thing)
    context.collection.objects.link(thing)
    thing.matrix_world = source.matrix_world
    return thing


def _add_chain(context: Context, rig: Object, points: Doubles, normals: Doubles) -> list[str]:
    for thing in context.selected_objects:
        thing.select_set(False)
    rig.select_set(True)
    context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    names, parent = [f"Ribbon.{index:03}" for index in range(len(normals))], None
    for name, head, tail, normal in zip(names, points, points[1:], normals, strict=False):
        bone = rig.data.edit_bones.new(name)
        bone.head, bone.tail, bone.parent = head, tail, parent
        bone.align_roll(normal)
        parent = bone
    bpy.ops.object.mode_set(mode="OBJECT")
    return names
