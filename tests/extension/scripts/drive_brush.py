"""Gives the side of the demo's chest to its arm with the Heat Brush, and takes that back."""

import bpy
import numpy as np
import window


def weights(skin):
    own = skin.vertex_groups.active_index
    return np.array([sum(e.weight for e in v.groups if e.group == own) for v in skin.data.vertices])


def marks(skin):
    return [one.name.split("_")[2] for one in skin.data.attributes if "osteo" in one.name]


def stroke(start, end, **held):
    """Drags the brush from `start` to `end`, and leaves the mouse button down."""
    yield from window.move(*window.pixel(start))
    window.send("LEFTMOUSE", "PRESS", **held)
    yield
    for point in np.linspace(start, end, 4):
        yield from window.move(*window.pixel(point))


def release():
    window.send("LEFTMOUSE", "RELEASE")
    yield from window.settle()


def scenario():
    with window.in_view():
        rig = window.show_demo()
        skin = bpy.data.objects["Shirt"]
        bone = rig.data.bones["arm.L"]
        for obj in bpy.data.objects:
            obj.select_set(obj == skin)
        bpy.context.view_layer.objects.active = skin
        skin.vertex_groups.active = skin.vertex_groups[bone.name]
        bpy.ops.object.mode_set(mode="WEIGHT_PAINT")
        bpy.ops.wm.tool_set_by_id(name="osteo.heat_brush")
        shoulder = np.array(rig.matrix_world @ bone.head_local)
        space = bpy.context.space_data
        space.region_3d.view_location, space.region_3d.view_distance = shoulder - (0, 0, 0.1), 1
        bpy.ops.ed.undo_push()
    yield from window.show_tab()
    name, plain = skin.name, weights(skin)
    line = shoulder + (-0.07, -0.08, -0.03), shoulder + (-0.07, -0.08, -0.13)

    yield from stroke(*line)
    assert (weights(skin) - plain).max() > 0.7, "it shows before the button is let go"
    yield from window.press("ESC")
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
    yield from window.picture("blender-heat-brush")
    yield from window.press("Z", ctrl=True)
    yield from window.settle()
    assert np.abs(weights(bpy.data.objects[name]) - plain).max() < 1e-4

    yield from stroke(shoulder + (0.1, -0.04, -0.03), shoulder + (0.12, -0.04, -0.04), ctrl=True)
    yield from release()
    skin = bpy.data.objects[name]
    assert (weights(skin) - plain).min() < -0.7
    assert marks(skin) == ["barred"]


window.play(scenario())
