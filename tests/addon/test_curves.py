import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import shapes
from support.scenes import add_armature, bpy, evaluated, groups, link, select


def arc(kind):
    """A quarter of the circle of radius 2 about (2, 0, 0), from the origin."""
    curve = link("Arc", bpy.data.curves.new("Arc", "CURVE"))
    curve.data.dimensions, curve.data.bevel_depth = "3D", 0.1
    spline = curve.data.splines.new(kind)
    if kind == "BEZIER":
        spline.bezier_points.add(1)
        first, last = spline.bezier_points
        first.handle_right, last.handle_left, last.co = (0, 1.1046, 0), (0.8954, 2, 0), (2, 2, 0)
        return curve
    turns = np.linspace(0, np.pi / 2, 60)
    points = [(0, 0, 0, 1), (0, 2, 0, 0.5**0.5), (2, 2, 0, 1)]
    points = (
        points if kind == "NURBS" else [(2 - 2 * np.cos(t), 2 * np.sin(t), 0, 1) for t in turns]
    )
    spline.points.add(len(points) - 1)
    spline.points.foreach_set("co", np.ravel(points))
    spline.order_u, spline.use_endpoint_u = 3, True
    return curve


def posing(connected):
    rig = add_armature(shapes.chain(8))
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in rig.data.edit_bones:
        bone.use_connect = connected and bool(bone.parent)
    bpy.ops.object.mode_set(mode="POSE")
    rig.data.bones.active = rig.data.bones[-1]
    return rig


def heads(rig):
    bpy.context.view_layer.update()
    return np.array([bone.head for bone in rig.pose.bones])


@pytest.mark.parametrize("kind", ["BEZIER", "NURBS", "POLY"])
@pytest.mark.parametrize(("stretch", "connected"), [(False, True), (True, True), (True, False)])
def test_a_chain_is_laid_along_a_curve(kind, stretch, connected):
    arc(kind).location.z = 1
    rig = posing(connected)
    for _ in range(2):
        bpy.ops.osteo.fit_to_curve(curve="Arc", stretch=stretch, twist=np.pi / 2)
        assert_allclose(np.linalg.norm(heads(rig) - (2, 0, 1), axis=1), 2, atol=2e-3)
        steps = np.linalg.norm(np.diff(heads(rig), axis=0), axis=1)
        assert_allclose(steps, 4 * np.sin(np.pi / 32) if stretch else 0.25, atol=1e-3)
        if stretch:
            assert_allclose(rig.pose.bones[-1].tail, (2, 2, 1), atol=2e-3)
        assert_allclose(rig.pose.bones[-1].x_axis.normalized(), (0, 0, -1), atol=1e-3)


def test_a_curve_that_changes_shape_is_baked():
    end = arc("BEZIER").data.splines[0].bezier_points[1]
    for frame, end.co.z in ((1, 0), (5, 1)):
        end.keyframe_insert("co", frame=frame)
    rig = posing(connected=True)
    bpy.ops.osteo.fit_to_curve(curve="Arc", stretch=True, bake=True, frame_start=1, frame_end=5)
    for frame, height in ((1, 0), (3, 0.5), (5, 1)):
        bpy.context.scene.frame_set(frame)
        assert_allclose(rig.pose.bones[-1].tail, (2, 2, height), atol=1e-4)


@pytest.mark.parametrize("source", ["curve", "patch"])
def test_a_ribbon_comes_with_bones_that_bend_it(source):
    if source == "patch":
        bpy.ops.surface.primitive_nurbs_surface_surface_add(location=(0, 0, 3))
    else:
        select(arc("BEZIER"))
    bpy.ops.osteo.make_ribbon(bone_count=4, steps=3)
    skin, rig = bpy.data.objects["Ribbon"], bpy.data.objects["Ribbon Rig"]
    assert [len(polygon.vertices) for polygon in skin.data.polygons] == [4] * 36
    assert not skin.data.validate()
    dense, rest = groups(skin, rig.data.bones.keys()), evaluated(skin)
    assert_allclose(dense.sum(axis=1), 1, atol=1e-6)
    assert_allclose(rest[:, 2].mean(), 3 * (source == "patch"), atol=0.6)
    rig.pose.bones[3].location.z = 1
    assert_allclose(np.linalg.norm(evaluated(skin) - rest, axis=1), dense[:, 3], atol=1e-5)
    assert dense[:, 3].max() == 1


@pytest.mark.parametrize("kind", ["BEZIER", "NURBS", "POLY"])
def test_a_ribbon_and_its_bones_tilt_as_blenders_own_extrusion_does(kind):
    curve = arc(kind)
    points = curve.data.splines[0].bezier_points or curve.data.splines[0].points
    points.foreach_set("tilt", np.linspace(0.3, 2.5, len(points)))
    curve.data.bevel_depth, curve.data.extrude = 0, 1
    edges = np.array([v.co for v in curve.to_mesh().vertices]).reshape(-1, 2, 3)
    centres, ups = edges.mean(axis=1), (edges[:, 1] - edges[:, 0]) / 2
    select(curve)
    bpy.ops.osteo.make_ribbon(bone_count=11, steps=1, width=0.2)
    sides = evaluated(bpy.data.objects["Ribbon"]).reshape(-1, 2, 3)
    across = sides[:, 1] - sides[:, 0]
    assert_allclose(np.linalg.norm(across, axis=1), 0.2, atol=2e-3)

    def up_at(place):
        return ups[np.linalg.norm(centres - place, axis=1).argmin()]

    assert max(abs(up_at(s.mean(axis=0)) @ a) for s, a in zip(sides, across, strict=True)) < 0.025
    for bone in bpy.data.objects["Ribbon Rig"].pose.bones:
        assert abs(up_at(bone.center) @ bone.z_axis) > 0.97


def test_a_curve_with_a_doubled_point_is_refused_by_name():
    curve = arc("POLY")
    curve.data.splines[0].points[1].co = 0, 0, 0, 1
    select(curve)
    with pytest.raises(RuntimeError, match='"Arc" has two points in one place'):
        bpy.ops.osteo.make_ribbon()
    assert len(bpy.data.objects) == 1
