"""Uses Live Weights by mouse and keys."""

import sys

import bpy
import gpu
import host
import numpy as np
import window

addon = sys.modules[host.MODULE]
live = addon.weights.live
seen = []


def count_red():
    """Counts the pixels in the colour of full weight, after the overlay has been drawn."""
    area = gpu.state.viewport_get()
    pixels = gpu.state.active_framebuffer_get().read_color(*area, 4, 0, "FLOAT")
    pixels.dimensions = area[2] * area[3] * 4
    red, green, _, _ = np.array(pixels).reshape(-1, 4).T
    seen.append(int(((red > 0.5) & (green < 0.05)).sum()))


def red_pixels():
    seen.clear()
    handler = bpy.types.SpaceView3D.draw_handler_add(count_red, (), "WINDOW", "POST_VIEW")
    window.view()[0].tag_redraw()
    yield from window.until(lambda: seen)
    bpy.types.SpaceView3D.draw_handler_remove(handler, "WINDOW")
    return seen[-1]


def weights():
    tables = []
    for skin in sorted(window.armature().children, key=lambda skin: skin.name):
        vertices, groups, values = addon.common.read.group_entries(skin.data)
        tables.append(np.zeros((len(skin.data.vertices), len(skin.vertex_groups))))
        tables[-1][vertices, groups] = values
    return np.concatenate([table.ravel() for table in tables])


def same(expected):
    now = weights()
    return now.shape == expected.shape and np.abs(now - expected).max() < 2e-6


def rest():
    """Waits until no job has run for some time."""
    idle = 0
    while idle < 3:
        yield
        now = live._state.session
        idle = 0 if now and (now._preparing or now._solving) else idle + 1


def key(name, **modifiers):
    yield from window.press(name, **modifiers)
    yield from rest()


def elbow():
    return window.armature().data.edit_bones[elbow.name]


def edit_live():
    """Enters Edit Mode, selects the elbow, and presses the sidebar's button."""
    yield from window.move(400, 500)
    yield from key("TAB")
    with window.in_view():
        bpy.ops.armature.select_all(action="DESELECT")
    elbow().select_head = elbow().parent.select_tail = True
    window.armature().data.edit_bones.active = elbow()
    with window.in_view():
        bpy.ops.ed.undo_push(message="Select")
    sidebar = window.view()[1]["UI"]
    yield from window.move(sidebar.x + 100, sidebar.y + sidebar.height - 50)
    yield from key("LEFTMOUSE")
    assert live.is_on()


def drag(first_key="G"):
    x, y = window.pixel(window.armature().matrix_world @ elbow().head)
    yield from window.move(x, y)
    yield from window.press(first_key)
    for step in range(1, 4):
        yield from window.move(x - 12 * step, y + 4 * step)
    yield from rest()


def undo_out_of_edit_mode():
    while window.armature().mode == "EDIT":
        yield from key("Z", ctrl=True)


def scenario():
    bpy.context.preferences.system.viewport_aa = "OFF"
    yield from window.settle()
    with window.in_view():
        rig = window.show_demo()
        elbow.name = next(b.name for b in rig.data.bones if "forearm" in b.name.lower())
        bpy.ops.ed.undo_push(message="Loaded")
    original = weights()
    yield from window.show_tab()
    unlit = yield from red_pixels()
    yield from edit_live()
    first, lit = weights(), (yield from red_pixels())
    assert not same(original)
    assert lit > unlit + 200, (lit, unlit)

    yield from drag()
    assert abs((yield from red_pixels()) - lit) > 50
    yield from window.picture("blender-live-weights")
    yield from key("ESC")
    assert same(first)

    yield from drag()
    assert same(first)
    yield from key("RET")
    moved = weights()
    assert not same(first)
    yield from key("Z", ctrl=True)
    assert same(first)
    yield from key("Z", ctrl=True, shift=True)
    assert same(moved)

    yield from drag("E")
    assert same(moved)
    yield from key("RET")
    assert len(weights()) > len(moved)
    yield from undo_out_of_edit_mode()
    assert not live.is_on()
    assert same(original)

    # Edit Mode is left before the last move has been solved.
    yield from edit_live()
    yield from drag()
    elbow().tail.z += 0.03
    window.send("RET", "PRESS")
    yield from key("TAB")
    assert not live.is_on()
    final = weights()
    yield from key("Z", ctrl=True)
    yield from key("Z", ctrl=True, shift=True)
    assert same(final)
    with window.in_view():
        bpy.ops.object.select_all(action="SELECT")
        bpy.ops.osteo.auto_weights()
    assert same(final)

    yield from edit_live()
    for bone in window.armature().data.edit_bones:
        bone.use_deform = False
    yield from window.until(live.failure)
    yield from window.settle()
    yield from key("ESC")
    assert same(final)

    elbow().use_deform = True
    with window.in_view():
        bpy.ops.osteo.live_weights()
        bpy.ops.preferences.addon_disable(module=host.MODULE)
    yield from window.settle()
    assert not bpy.app.timers.is_registered(live.tick)
    assert same(final)


window.play(scenario())
