"""Uses Auto Weights by mouse and keys."""

import sys
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parent))
import host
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


def state():
    bound = []
    for skin in (thing for thing in bpy.data.objects if thing.type == "MESH"):
        most = max(len(vertex.groups) for vertex in skin.data.vertices[:5000])
        bound.append((bool(skin.parent), len(skin.modifiers), len(skin.vertex_groups), most))
    return bound


def unbound_demo():
    for skin in show_demo().children:
        skin.modifiers.clear()
        skin.vertex_groups.clear()
        skin.parent = None
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.ed.undo_push(message="Unbound")


def escape_while_it_works(before):
    """On a mesh dense enough to take seconds, started by the sidebar's button."""
    with in_view():
        bpy.ops.mesh.primitive_grid_add(x_subdivisions=900, y_subdivisions=900, size=0.3)
        bpy.context.object.name, bpy.context.object.display_type = "Ballast", "BOUNDS"
        bpy.context.object.location.z = -2
        bpy.ops.object.select_all(action="SELECT")
    dense = state()
    sidebar = view()[1]["UI"]
    yield from move(sidebar.x + 100, sidebar.y + sidebar.height - 55)
    yield from press("LEFTMOUSE")
    yield from until(running)

    # The status bar's drawing is replaced anew each time that the progress is shown.
    shown = set()
    while len(shown) < 3:
        assert running()
        cells = bpy.types.STATUSBAR_HT_header.draw.__closure__ or ()
        shown |= {cell.cell_contents for cell in cells if isinstance(cell.cell_contents, str)}
        yield
    assert all(text.startswith("Auto Weights") and text.endswith("%") for text in shown), shown
    yield from picture("blender-progress")

    distance = view()[0].spaces.active.region_3d.view_distance
    yield from move(400, 500)
    yield from press("DEL")  # Editing waits, but the view can be moved.
    yield from press("WHEELUPMOUSE")
    assert running()
    yield from press("ESC")
    yield from until(lambda: not running())
    assert view()[0].spaces.active.region_3d.view_distance < distance
    view()[0].spaces.active.region_3d.view_distance = distance
    assert state() == dense
    assert bpy.types.STATUSBAR_HT_header.draw.__module__.startswith("bl_ui")
    bpy.data.objects.remove(bpy.data.objects["Ballast"])
    assert state() == before


def scenario():
    yield from settle()
    with in_view():
        unbound_demo()
    before = state()
    yield from show_tab()
    yield from move(400, 500)
    yield from settle()
    yield from escape_while_it_works(before)

    with in_view():
        bpy.context.view_layer.objects.active = next(
            o for o in bpy.data.objects if o.type == "ARMATURE"
        )
        bpy.ops.ed.undo_push(message="Unbound again")
    yield from move(230, 560)
    yield from press("P", ctrl=True)
    yield from settle()
    for _ in range(3):
        yield from press("UP_ARROW")
    yield from picture("blender-ctrl-p")
    yield from press("RET")
    yield from until(lambda: state() != before and not running())
    after = state()
    assert all(row[:3] == (True, 1, 51) for row in after), after
    assert max(row[3] for row in after) > 1

    yield from move(400, 500)
    yield from press("Z", ctrl=True)
    yield from until(lambda: state() == before)
    yield from press("Z", ctrl=True, shift=True)
    yield from until(lambda: state() == after)

    # The redo panel: other settings, in place of the last run and not on top of it.
    with in_view():
        bpy.ops.ed.undo()
    with in_view():
        bpy.ops.osteo.auto_weights("INVOKE_DEFAULT", True)
    yield from until(lambda: not running())
    yield from settle()
    redo = view()[1]["HUD"]
    yield from move(redo.x + 60, redo.y + 12)
    yield from press("LEFTMOUSE")
    yield from move(400, 500)
    yield from picture("blender-panel")
    bpy.context.window_manager.operators[-1].properties.max_influences = 1
    with in_view():
        bpy.ops.ed.undo_redo()
    assert state() == [(True, 1, 51, 1)] * len(before)

    with in_view():
        bpy.ops.osteo.auto_weights("INVOKE_DEFAULT")
        assert running()
        bpy.ops.preferences.addon_disable(module=host.MODULE)
    yield from settle()
    assert bpy.types.STATUSBAR_HT_header.draw.__module__.startswith("bl_ui")


play(scenario())
