"""Gives the side of the demo's chest to its arm with the Heat Brush, and takes that back."""

import sys
from pathlib import Path

import bpy
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d

sys.path.append(str(Path(__file__).parent))
from window import in_view, move, picture, play, press, settle, show_demo, show_tab, view, window


def weights(skin):
    own = skin.vertex_groups.active_index
    return np.array([sum(e.weight for e in v.groups if e.group == own) for v in skin.data.vertices])


def marks(skin):
    return [one.name.split("_")[2] for one in skin.data.attributes if "osteo" in one.name]


def pixel(point):
    region = view()[1]["WINDOW"]
    x, y = location_3d_to_region_2d(region, view()[0].spaces.active.region_3d, point)
    return int(region.x + x), int(region.y + y)


def stroke(start, end, **held):
    """Leaves the button down."""
    yield from move(*pixel(start))
    window().event_simulate("LEFTMOUSE", "PRESS", **move.place, **held)
    yield
    for point in np.linspace(start, end, 4):
        yield from move(*pixel(point))


def release():
    window().event_simulate("LEFTMOUSE", "RELEASE", **move.place)
    yield from settle()


def steps():
    with in_view():
        rig = show_demo()
        skin = bpy.data.objects["Shirt"]
        bone = rig.data.bones["arm.L"]
        for thing in bpy.data.objects:
            thing.select_set(thing == skin)
        bpy.context.view_layer.objects.active = skin
        skin.vertex_groups.active = skin.vertex_groups[bone.name]
        bpy.ops.object.mode_set(mode="WEIGHT_PAINT")
        bpy.ops.wm.tool_set_by_id(name="osteo.heat_brush")
        shoulder = np.array(rig.matrix_world @ bone.head_local)
        space = bpy.context.space_data
        space.region_3d.view_location, space.region_3d.view_distance = shoulder - (0, 0, 0.1), 1
        bpy.ops.ed.undo_push()
    yield from show_tab()
    name, plain = skin.name, weights(skin)
    line = shoulder + (-0.07, -0.08, -0.03), shoulder + (-0.07, -0.08, -0.13)

    yield from stroke(*line)
    assert (weights(skin) - plain).max() > 0.7, "it shows before the button is let go"
    yield from press("ESC")
    yield from release()
    assert np.abs(weights(skin) - plain).max() < 1e-4
    assert not marks(skin)

    yield from stroke(*line)
    yield from release()
    painted = weights(skin)
    assert (painted - plain).max() > 0.7
    assert np.count_nonzero(painted - plain > 0.05) > 2 * np.count_nonzero(
        (painted == 1) & (plain < 1)
    )
    yield from picture("blender-heat-brush")
    yield from press("Z", ctrl=True)
    yield from settle()
    assert np.abs(weights(bpy.data.objects[name]) - plain).max() < 1e-4

    yield from stroke(shoulder + (0.1, -0.04, -0.03), shoulder + (0.12, -0.04, -0.04), ctrl=True)
    yield from release()
    skin = bpy.data.objects[name]
    assert (weights(skin) - plain).min() < -0.7
    assert marks(skin) == ["barred"]


play(steps())
