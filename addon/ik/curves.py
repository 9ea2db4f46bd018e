"""Blender's curves as Osteo's splines."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object

import osteo
from osteo import bezier
from osteo._host.arrays import Doubles

from ..common import read


def spline_of(context: Context, obj: Object) -> bezier.Spline:
    """Returns a curve object's first spline in its own space, after hooks and shape keys."""
    if obj.type != "CURVE" or not obj.data.splines:
        raise osteo.InputError(f'"{obj.name}" is not a curve')
    depsgraph = context.evaluated_depsgraph_get()
    evaluated = obj.evaluated_get(depsgraph)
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


def tilts_of(obj: Object) -> Doubles:
    """Returns the tilt at each end of the segments of `spline_of`. As in Blender, it is 0 in 2D."""
    own = obj.data.splines[0]
    tilts = read.column(own.bezier_points or own.points, "tilt", np.float32).astype(float)
    if own.type == "NURBS":  # Tilts are interpolated as positions are, so they are evaluated as X.
        points = read.column(own.points, "co", np.float32, 4)
        points[:, 0] = tilts
        tilts = _along_nurbs(own, points)[:, 0].astype(float)
    if own.use_cyclic_u:
        tilts = np.append(tilts, tilts[0])
    return tilts if obj.data.dimensions == "3D" else np.zeros_like(tilts)


def _along_nurbs(original: Any, points: Doubles) -> Doubles:
    """Returns points along a NURBS like `original` on other control points, without its bevel."""
    data = bpy.data.curves.new("Osteo", "CURVE")
    obj, spline = bpy.data.objects.new("Osteo", data), data.splines.new("NURBS")
    try:
        data.dimensions = "3D"
        spline.points.add(len(points) - 1)
        spline.points.foreach_set("co", points.ravel())
        for name in ("order_u", "use_cyclic_u", "use_endpoint_u", "use_bezier_u"):
            setattr(spline, name, getattr(original, name))
        return read.column(obj.to_mesh().vertices, "co", np.float32, 3)
    finally:
        bpy.data.objects.remove(obj)
        bpy.data.curves.remove(data)
