"""Uses Auto Rig by mouse and keys, on the demo's meshes with their armature taken away."""

import bpy
import window


def state():
    skins = [obj for obj in bpy.data.objects if obj.type == "MESH"]
    rigs = [obj.name for obj in bpy.data.objects if obj.type == "ARMATURE"]
    return rigs, [(bool(s.parent), len(s.modifiers), len(s.vertex_groups)) for s in skins]


def bare_demo():
    rig = window.show_demo()
    for skin in rig.children:
        skin.modifiers.clear()
        skin.vertex_groups.clear()
    bpy.data.objects.remove(rig)
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.ed.undo_push(message="Bare")


def click_the_button(from_top=55):
    sidebar = window.view()[1]["UI"]
    sidebar.tag_redraw()
    yield from window.move(sidebar.x + 100, sidebar.y + sidebar.height - from_top)
    yield from window.press("LEFTMOUSE")


def scenario():
    yield from window.settle()
    with window.in_view():
        bare_demo()
    bare = state()
    yield from window.show_tab()
    yield from window.move(400, 500)
    yield from window.settle()

    with window.in_view():
        bpy.ops.osteo.auto_rig("INVOKE_DEFAULT")
    assert window.running()
    yield from window.press("ESC")
    yield from window.until(lambda: not window.running())
    assert state() == bare

    # Blender itself would not pass the body on from the sidebar, because it has SKIP_SAVE.
    bpy.context.window_manager.operator_properties_last("osteo.auto_rig").body = "HUMANOID"
    yield from click_the_button()
    yield from window.until(lambda: state() != bare and not window.running())
    assert bpy.context.window_manager.operators[-1].properties.body == "HUMANOID"
    rigged = state()
    assert len(rigged[0]) == 1
    assert set(rigged[1]) == {(True, 1, 54)}
    yield from window.move(400, 500)
    yield from window.picture("blender-auto-rig")
    yield from window.press("Z", ctrl=True)
    yield from window.until(lambda: state() == bare)
    yield from window.press("Z", ctrl=True, shift=True)
    yield from window.until(lambda: state() == rigged)

    # A knee that is moved in Edit Mode stays, and the other knee follows it.
    with window.in_view():
        bpy.ops.object.mode_set(mode="EDIT")
    knee = window.armature().data.edit_bones["leftLowerLeg"]
    knee.head.z = height = knee.head.z + 0.05
    yield from click_the_button(from_top=186)  # The Live Weights panel is above it.
    yield from window.until(lambda: window.armature().mode == "OBJECT" and not window.running())
    assert abs(window.armature().data.bones["rightLowerLeg"].head_local.z - height) < 1e-3
    assert state() == rigged


window.play(scenario())
