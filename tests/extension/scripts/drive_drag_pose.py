"""Uses Drag Pose by mouse and keys."""

import sys
from pathlib import Path

import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d

sys.path.append(str(Path(__file__).parent))
from window import (
    in_view,
    move,
    picture,
    play,
    press,
    running,
    settle,
    show_demo,
    show_tab,
    until,
    view,
)


def rig():
    return next(thing for thing in bpy.data.objects if thing.type == "ARMATURE")


def tail(name):
    return rig().matrix_world @ rig().pose.bones[name].tail


def channels():
    return [(*bone.location, *bone.rotation_quaternion) for bone in rig().pose.bones]


def choose(*names):
    for bone in rig().pose.bones:
        (bone if bpy.app.version >= (5, 0) else bone.bone).select = bone.name in names
    rig().data.bones.active = rig().data.bones[names[-1]]


def on_screen(point):
    area, regions = view()
    x, y = location_3d_to_region_2d(regions["WINDOW"], area.spaces.active.region_3d, point)
    return round(x) + regions["WINDOW"].x, round(y) + regions["WINDOW"].y


def grab_and_move(right, up):
    x, y = on_screen(tail("hand.R"))
    yield from move(x, y)
    yield from press("G", ctrl=True, shift=True)
    yield from until(running)
    for step in range(1, 4):
        yield from move(x + right * step // 3, y + up * step // 3)
    yield from settle()
    return x + right, y + up


def scenario():
    yield from settle()
    with in_view():
        show_demo()
        bpy.ops.object.mode_set(mode="POSE")
        choose("foot.L", "foot.R")
        bpy.ops.osteo.pin_bones()
        choose("hand.R")
        bpy.ops.ed.undo_push(message="Pinned")
    yield from show_tab()
    rest, hand, head, feet = (
        channels(),
        tail("hand.R"),
        tail("head"),
        [tail("foot.L"), tail("foot.R")],
    )

    # The hand stays under the mouse, the body follows and the feet stay. Esc takes it all back.
    mouse = yield from grab_and_move(-42, -150)
    assert max(abs(a - b) for a, b in zip(on_screen(tail("hand.R")), mouse, strict=True)) <= 1
    assert (tail("head") - head).length > 0.05
    assert (
        max((tail(n) - foot).length for n, foot in zip(("foot.L", "foot.R"), feet, strict=True))
        < 1e-4
    )
    yield from picture("blender-drag-pose")
    yield from press("ESC")
    yield from until(lambda: not running())
    assert channels() == rest

    # Along X alone, and with a chain that is too short to take the head along.
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = True
    bpy.context.preferences.edit.use_keyframe_insert_available = False
    yield from grab_and_move(60, 45)
    yield from press("X")
    for _ in range(4):
        yield from press("PAGE_DOWN")
    yield from settle()
    assert rig().animation_data is None
    yield from press("LEFTMOUSE")
    yield from until(lambda: not running())
    yield from settle()
    moved = tail("hand.R") - hand
    assert moved.x > 0.1
    assert moved.yz.length < 1e-4, moved
    assert (tail("head") - head).length < 1e-6
    assert bpy.context.window_manager.operators[-1].properties.chain_length == 3
    assert len(rig().animation_data.action.groups) == 3

    yield from press("Z", ctrl=True)
    yield from until(lambda: channels() == rest)

    # The dialogs draw, and Esc closes them.
    for operator in (
        bpy.ops.osteo.solve_to_target,
        bpy.ops.osteo.look_at,
        bpy.ops.osteo.plant_feet,
    ):
        with in_view():
            assert operator("INVOKE_DEFAULT") == {"RUNNING_MODAL"}
        yield from settle()
        yield from press("ESC")
    assert channels() == rest


play(scenario())
