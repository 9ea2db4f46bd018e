"""The Make Ribbon operator."""

from typing import Any

import bpy
import numpy as np
from bpy.props import FloatProperty, IntProperty
from bpy.types import Context, Object
from mathutils import Matrix

import osteo
from osteo._host.arrays import Doubles
from osteo._host.ribbons import Ribbon, ribbon_from_curve, ribbon_from_patch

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
        obj = context.active_object
        fits = (
            context.mode == "OBJECT"
            and obj
            and obj.type in ("CURVE", "SURFACE")
            and obj.data.splines
        )
        return None if fits else "Select a curve or a surface, in Object Mode"

    def run(self, context: Context) -> None:
        source = context.active_object
        ribbon = self._ribbon(context, source)
        with Changes() as changes:
            skin = _link(changes, context, source, bpy.data.meshes, "Ribbon")
            rig = _link(changes, context, source, bpy.data.armatures, "Ribbon Rig")
            skin.data.from_pydata(ribbon.vertices.tolist(), [], ribbon.faces)
            corners = read.column(skin.data.loops, "vertex_index", np.int32)
            uvs = ribbon.uvs[corners].astype(np.float32)
            skin.data.uv_layers.new().data.foreach_set("uv", uvs.ravel())
            skin.data.shade_smooth()
            names = _add_chain(context, rig, ribbon.bone_ends, ribbon.bone_normals)
            everywhere = np.ones(len(ribbon.vertices), bool)
            changes.weights(skin, dict(enumerate(names)), ribbon.weights, everywhere)
            changes.parent(skin, rig, Matrix.Identity(4))

    def _ribbon(self, context: Context, source: Object) -> Ribbon:
        if source.type == "SURFACE":
            patch = source.data.splines[0]
            if min(patch.point_count_u, patch.point_count_v) < 2:
                raise osteo.InputError(
                    f'"{source.name}" is one row of points; use a patch or a curve'
                )
            points = read.column(patch.points, "co", np.float32, 4)[:, :3].astype(float)
            grid = points.reshape(patch.point_count_v, patch.point_count_u, 3).swapaxes(0, 1)
            return ribbon_from_patch(grid, bone_count=self.bone_count, steps=self.steps)
        spline = spline_of(context, source)
        if not np.ptp(spline.segments, axis=1).any(axis=1).all():
            raise osteo.InputError(f'"{source.name}" has two points in one place; delete one')
        return ribbon_from_curve(
            spline, tilts_of(source), width=self.width, bone_count=self.bone_count, steps=self.steps
        )


def _link(
    changes: Changes, context: Context, source: Object, data_blocks: Any, name: str
) -> Object:
    obj = bpy.data.objects.new(name, data_blocks.new(name))
    changes.on_failure(data_blocks.remove, obj.data)
    changes.on_failure(bpy.data.objects.remove, obj)
    context.collection.objects.link(obj)
    obj.matrix_world = source.matrix_world
    return obj


def _add_chain(context: Context, rig: Object, points: Doubles, normals: Doubles) -> list[str]:
    for obj in context.selected_objects:
        obj.select_set(False)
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
