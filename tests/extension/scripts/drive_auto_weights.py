"""Uses Auto Weights by mouse and keys."""

import bpy
import host
import window


def state():
    bound = []
    for skin in (obj for obj in bpy.data.objects if obj.type == "MESH"):
        most = max(len(vertex.groups) for vertex in skin.data.vertices[:5000])
        bound.append((bool(skin.parent), len(skin.modifiers), len(skin.vertex_groups), most))
    return bound


def unbound_demo():
    for skin in window.show_demo().children:
        skin.modifiers.clear()
        skin.vertex_groups.clear()
        skin.parent = None
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.ed.undo_push(message="Unbound")


def click_the_button(from_top=165):
    sidebar = window.view()[1]["UI"]
    sidebar.tag_redraw()
    yield from window.move(sidebar.x + 100, sidebar.y + sidebar.height - from_top)
    yield from window.press("LEFTMOUSE")


def escape_while_it_works(before):
    """Starts a bind of several seconds with the sidebar's button, and cancels it with Esc."""
    with window.in_view():
        bpy.ops.mesh.primitive_grid_add(x_subdivisions=900, y_subdivisions=900, size=0.3)
        bpy.context.object.name, bpy.context.object.display_type = "Ballast", "BOUNDS"
        bpy.context.object.location.z = -2
        bpy.ops.object.select_all(action="SELECT")
    dense = state()
    # With Refine, the grid is solved on a stand-in, and the bind may end before Esc is pressed.
    bpy.context.window_manager.operator_properties_last("osteo.auto_weights").refine = False
    yield from click_the_button()
    yield from window.until(window.running)

    # The status bar's drawing is replaced anew each time that the progress is shown.
    shown = set()
    while len(shown) < 3:
        assert window.running()
        cells = bpy.types.STATUSBAR_HT_header.draw.__closure__ or ()
        shown |= {cell.cell_contents for cell in cells if isinstance(cell.cell_contents, str)}
        yield
    assert all(text.startswith("Auto Weights") and text.endswith("%") for text in shown), shown
    yield from window.picture("blender-progress")

    distance = window.view()[0].spaces.active.region_3d.view_distance
    yield from window.move(400, 500)
    yield from window.press("DEL")  # During a job Delete is ignored, but the view can be moved.
    yield from window.press("WHEELUPMOUSE")
    assert window.running()
    yield from window.press("ESC")
    yield from window.until(lambda: not window.running())
    assert window.view()[0].spaces.active.region_3d.view_distance < distance
    window.view()[0].spaces.active.region_3d.view_distance = distance
    assert state() == dense
    assert bpy.types.STATUSBAR_HT_header.draw.__module__.startswith("bl_ui")
    bpy.data.objects.remove(bpy.data.objects["Ballast"])
    bpy.context.window_manager.operator_properties_last("osteo.auto_weights").refine = True
    assert state() == before


def scenario():
    yield from window.settle()
    with window.in_view():
        unbound_demo()
    before = state()
    yield from window.show_tab()
    yield from window.move(400, 500)
    yield from window.settle()
    yield from escape_while_it_works(before)

    with window.in_view():
        bpy.context.view_layer.objects.active = window.armature()
        bpy.ops.ed.undo_push(message="Unbound again")
    yield from window.move(230, 560)
    yield from window.press("P", ctrl=True)
    yield from window.settle()
    for _ in range(3):
        yield from window.press("UP_ARROW")
    yield from window.picture("blender-ctrl-p")
    yield from window.press("RET")
    yield from window.until(lambda: state() != before and not window.running())
    after = state()
    assert all(row[:3] == (True, 1, 51) for row in after), after
    assert max(row[3] for row in after) > 1

    yield from window.move(400, 500)
    yield from window.press("Z", ctrl=True)
    yield from window.until(lambda: state() == before)
    yield from window.press("Z", ctrl=True, shift=True)
    yield from window.until(lambda: state() == after)

    # A change in the redo panel replaces the last run, and does not come on top of it.
    with window.in_view():
        bpy.ops.ed.undo()
    with window.in_view():
        bpy.ops.osteo.auto_weights("INVOKE_DEFAULT", True)
    yield from window.until(lambda: not window.running())
    yield from window.settle()
    bpy.context.window_manager.operators[-1].properties.max_influences = 1
    with window.in_view():
        bpy.ops.ed.undo_redo(True)
    assert state() == [(True, 1, 51, 1)] * len(before)

    # The sidebar shows the redo panel's options, and its button runs with what it shows.
    shown = bpy.context.window_manager.operator_properties_last("osteo.auto_weights")
    assert shown.max_influences == 1
    shown.max_influences = 2
    yield from click_the_button(from_top=195)  # Export for Engine now shows above it.
    yield from window.until(lambda: max(row[3] for row in state()) > 1 and not window.running())
    assert max(row[3] for row in state()) == 2
    if window.pictures:
        with window.in_view():
            bpy.ops.osteo.check_weights()
        yield from window.move(400, 500)
        yield from window.picture("blender-panel")

    with window.in_view():
        bpy.ops.osteo.auto_weights("INVOKE_DEFAULT")
        assert window.running()
        bpy.ops.preferences.addon_disable(module=host.MODULE)
    yield from window.settle()
    assert bpy.types.STATUSBAR_HT_header.draw.__module__.startswith("bl_ui")


window.play(scenario())
