"""Fit to Curve, and Make Ribbon."""

from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Object, UILayout
from mathutils import Matrix

import osteo
from osteo import bezier
from osteo._arrays import Doubles

from ..frame import read
from ..frame.operators import OsteoOperator
from ..frame.puppet import Puppet
from ..frame.write import Changes
from .posing import Plan, PosingOperator, Samples, named_object


def spline_of(context: Context, thing: Object) -> bezier.Spline:
    """Its first, as hooks and shape keys leave it, in its own space."""
    if thing.type != "CURVE" or not thing.data.splines:
        raise osteo.InputError(f'"{thing.name}" is not a curve')
    depsgraph = context.evaluated_depsgraph_get()
    evaluated = thing.evaluated_get(depsgraph)
    try:
        own = evaluated.to_curve(depsgraph, apply_modifiers=True).splines[0]
        closed = own.use_cyclic_u
        if own.type == "BEZIER":
            left, knots, right = (
                read.column(own.bezier_points, n, np.float32, 3)
                for n in ("handle_left", "co", "handle_right")
            )
            segments = np.stack([knots, right, np.roll(left, -1, 0), np.roll(knots, -1, 0)], axis=1)
            return bezier.Spline(segments if closed else segments[:-1])
        points = read.column(own.points, "co", np.float32, 4)
        if own.type == "NURBS":
            return bezier.Spline.through(_along_nurbs(own, points), closed=closed)
        segments = np.stack([points, np.roll(points, -1, 0)], axis=1)[..., :3]
        return bezier.Spline(segments if closed else segments[:-1])
    finally:
        evaluated.to_curve_clear()


def _along_nurbs(original: Any, points: Doubles) -> Doubles:
    """From a copy that has no bevel."""
    data = bpy.data.curves.new("Osteo", "CURVE")
    thing, spline = bpy.data.objects.new("Osteo", data), data.splines.new("NURBS")
    try:
        data.dimensions = "3D"
        spline.points.add(len(points) - 1)
        spline.points.foreach_set("co", points.ravel())
        for name in ("order_u", "use_cyclic_u", "use_endpoint_u", "use_bezier_u"):
            setattr(spline, name, getattr(original, name))
        return read.column(thing.to_mesh().vertices, "co", np.float32, 3)
    finally:
        bpy.data.objects.remove(thing)
        bpy.data.curves.remove(data)


class OSTEO_OT_fit_to_curve(PosingOperator):
    """Lay the active bone and its parents along a curve, with no roll"""

    bl_idname = "osteo.fit_to_curve"
    bl_label = "Fit to Curve"

    curve: StringProperty(name="Curve", description="By default the other selected object")
    chain_length: IntProperty(
        name="Chain Length", description="How many bones, or 0 for all up to the root", min=0
    )
    stretch: BoolProperty(name="Stretch", description="Make the chain end where the curve does")
    twist: FloatProperty(
        name="Twist", description="Of the last bone, spread along the chain", unit="ROTATION"
    )

    def draw_options(self, context: Context, layout: UILayout) -> None:
        layout.prop_search(self, "curve", context.scene, "objects")
        for name in ("chain_length", "stretch", "twist"):
            layout.prop(self, name)

    def plan(self, context: Context, puppet: Puppet) -> Plan:
        curve, warnings, splines = (
            named_object(context, self.curve, "curve"),
            list[str](),
            list[bezier.Spline](),
        )
        names, skeleton = (
            puppet.chain(context.active_pose_bone.name, self.chain_length, warnings)[::-1],
            puppet.skeleton,
        )
        joints = list(map(skeleton.index, names))
        solver = osteo.ik.AlongSpline(skeleton, joints[0], joints[-1], stretch=self.stretch)
        connected = [puppet.bones[joint].bone.use_connect for joint in joints]
        grows = self.stretch and any(connected[1:])  # Connected bones cannot move apart.
        moved = names[connected[0] :][
            : None if self.stretch and not grows else int(not connected[0])
        ]

        def solve(samples: Samples) -> osteo.ik.Result:
            start = samples.start
            placed = [
                read.transformed(m, s.segments)
                for m, s in zip(samples.watched[0], splines, strict=True)
            ]
            if connected[0]:  # It cannot go to the curve, so the curve comes to it.
                heads = skeleton.joint_matrices(start)[:, joints[0], :3, 3]
                placed = [
                    segments - segments[0, 0] + head
                    for segments, head in zip(placed, heads, strict=True)
                ]
            start.rotations[:, joints] = 1, 0, 0, 0  # Or each run would add its twist again.
            start.translations[:, joints[1:]] = 0
            if self.stretch:
                start.scales[:, joints[-1]] = 1
            result = solver.solve(list(map(bezier.Spline, placed)), twist=self.twist, start=start)
            if grows:
                spans = (
                    np.linalg.norm(
                        np.diff(skeleton.joint_matrices(pose)[..., :3, 3][:, joints], axis=1),
                        axis=2,
                    ).sum(axis=1)
                    for pose in (result.pose, start)
                )
                result.pose.scales[:, joints[0]] *= np.divide(*spans)[:, None]
                result.pose.translations[:, joints[1:]] = 0
                result.pose.scales[:, joints[-1]] = 1
            result.reached[:] = True  # Unless it stretches, it is not meant to end there.
            return result

        written = [
            *puppet.rotations(names),
            *((n, "location") for n in moved),
            *[(names[0], "scale")] * grows,
            *[(names[-1], "scale")] * self.stretch,
        ]
        return Plan(
            written, solve, [curve], warnings, lambda: splines.append(spline_of(context, curve))
        )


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
        sheet = bezier.tessellate(grids, (along, self.steps))
        uvs = np.column_stack([(sheet.patches + sheet.uvs[:, 0]) / len(grids), sheet.uvs[:, 1]])
        middle = bezier.Spline([[bezier.evaluate(row, 0.5) for row in grid] for grid in grids])
        t = middle.parameters_at(np.linspace(0, middle.length, 2 * self.bone_count + 1))
        shares = [np.interp(uvs[:, 0], t[1::2], row) for row in np.eye(self.bone_count)]
        weights = osteo.Weights.from_dense(np.column_stack(shares))
        nearest = np.abs(uvs[:, :1] - t[1::2]) + np.abs(uvs[:, 1:] - 0.5)

        with Changes() as changes:
            skin = _link(changes, context, source, bpy.data.meshes, "Ribbon")
            rig = _link(changes, context, source, bpy.data.armatures, "Ribbon Rig")
            # Patches that meet share their vertices, as Blender would otherwise show a seam.
            _, first, own = np.unique(uvs.round(9), axis=0, return_index=True, return_inverse=True)
            faces = np.split(
                own.ravel()[sheet.mesh.triangles], np.cumsum(sheet.mesh._face_sizes())[:-1]
            )
            skin.data.from_pydata(
                sheet.mesh.vertices[first].tolist(), [], list(map(_polygon, faces))
            )
            corners = read.column(skin.data.loops, "vertex_index", np.int32)
            skin.data.uv_layers.new().data.foreach_set(
                "uv", uvs[first][corners].astype(np.float32).ravel()
            )
            skin.data.shade_smooth()
            names = _add_chain(
                context, rig, middle.evaluate(t[::2]), sheet.normals[nearest.argmin(axis=0)]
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
        count, order = spline.segments.shape[:2]
        t = (np.arange(count)[:, None] + np.linspace(0, 1, order)) / count
        across = spline.frames(t)[..., 0] * self.width / 2
        return list(np.stack([spline.segments + across, spline.segments - across], axis=2))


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
