"""Uses Drag Pose by mouse and keys."""

import bpy
import window


def tail(name):
    return window.armature().matrix_world @ window.armature().pose.bones[name].tail


def channels():
    return [(*bone.location, *bone.rotation_quaternion) for bone in window.armature().pose.bones]


def choose(*names):
    for bone in window.armature().pose.bones:
        (bone if bpy.app.version >= (5, 0) else bone.bone).select = bone.name in names
    window.armature().data.bones.active = window.armature().data.bones[names[-1]]


def grab_and_move(right, up):
    x, y = window.pixel(tail("hand.R"))
    yield from window.move(x, y)
    yield from window.press("G", ctrl=True, shift=True)
    yield from window.until(window.running)
    for step in range(1, 4):
        yield from window.move(x + right * step // 3, y + up * step // 3)
    yield from window.settle()
    return x + right, y + up


def scenario():
    yield from window.settle()
    with window.in_view():
        window.show_demo()
        bpy.ops.object.mode_set(mode="POSE")
        choose("foot.L", "foot.R")
        bpy.ops.osteo.pin_bones()
        choose("hand.R")
        bpy.ops.ed.undo_push(message="Pinned")
    yield from window.show_tab()
    rest, hand, head, feet = (
        channels(),
        tail("hand.R"),
        tail("head"),
        [tail("foot.L"), tail("foot.R")],
    )

    # The hand stays under the mouse, the body follows and the feet stay. Esc takes it all back.
    mouse = yield from grab_and_move(-42, -150)
    assert max(abs(a - b) for a, b in zip(window.pixel(tail("hand.R")), mouse, strict=True)) <= 1
    assert (tail("head") - head).length > 0.05
    assert (
        max((tail(n) - foot).length for n, foot in zip(("foot.L", "foot.R"), feet, strict=True))
        < 1e-4
    )
    yield from window.picture("blender-drag-pose")
    yield from window.press("ESC")
    yield from window.until(lambda: not window.running())
    assert channels() == rest

    # The next drag is along X alone, with a chain that is too short to take the head along.
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = True
    bpy.context.preferences.edit.use_keyframe_insert_available = False
    yield from grab_and_move(60, 45)
    yield from window.press("X")
    for _ in range(4):
        yield from window.press("PAGE_DOWN")
    yield from window.settle()
    assert window.armature().animation_data is None
    yield from window.press("LEFTMOUSE")
    yield from window.until(lambda: not window.running())
    yield from window.settle()
    moved = tail("hand.R") - hand
    assert moved.x > 0.1
    assert moved.yz.length < 1e-4, moved
    assert (tail("head") - head).length < 1e-6
    assert bpy.context.window_manager.operators[-1].properties.chain_length == 3
    assert len(window.armature().animation_data.action.groups) == 3

    yield from window.press("Z", ctrl=True)
    yield from window.until(lambda: channels() == rest)

    # M mirrors the move, and R then turns both hands where they are.
    bpy.context.window_manager.operator_properties_last("osteo.drag_pose").chain_length = 0
    x, y = yield from grab_and_move(30, 90)
    yield from window.press("M")
    yield from window.press("R")
    wrist, moved = window.armature().pose.bones["hand.R"].head.copy(), tail("hand.R")
    yield from window.move(x + 25, y)
    yield from window.settle()
    assert (tail("hand.R") - moved).length > 0.02
    assert (window.armature().pose.bones["hand.R"].head - wrist).length < 1e-4
    assert (tail("hand.L").reflect((1, 0, 0)) - tail("hand.R")).length < 5e-3
    yield from window.press("RIGHTMOUSE")
    yield from window.until(lambda: channels() == rest)

    # The dialogs draw, and Esc closes them.
    for operator in (
        bpy.ops.osteo.solve_to_target,
        bpy.ops.osteo.look_at,
        bpy.ops.osteo.plant_feet,
    ):
        with window.in_view():
            assert operator("INVOKE_DEFAULT") == {"RUNNING_MODAL"}
        yield from window.settle()
        yield from window.press("ESC")
    assert channels() == rest


window.play(scenario())
