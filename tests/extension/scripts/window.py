"""Drives the window from a generator. Arguments: the demo's .glb, and a folder for pictures."""

import os
import subprocess
import time
import traceback

import bpy
import host
from bpy_extras.view3d_utils import location_3d_to_region_2d

model, pictures = host.ARGUMENTS
bpy.context.preferences.view.show_splash = False
bpy.context.preferences.view.smooth_view = 0


def _window():
    return bpy.context.window_manager.windows[0]


def view():
    area = next(area for area in _window().screen.areas if area.type == "VIEW_3D")
    return area, {region.type: region for region in area.regions}


def in_view():
    area, regions = view()
    return bpy.context.temp_override(window=_window(), area=area, region=regions["WINDOW"])


def settle(ticks=4):
    yield from range(ticks)


def move(x, y):
    for nudge in (1, 0):
        _window().event_simulate("MOUSEMOVE", "NOTHING", x=x + nudge, y=y)
        yield
    move.place = {"x": x, "y": y}


def send(key, value, **options):
    """Simulates one event at the mouse's position."""
    _window().event_simulate(key, value, **move.place, **options)


def pixel(point):
    """Returns the position in the window of a point of the scene."""
    area, regions = view()
    x, y = location_3d_to_region_2d(regions["WINDOW"], area.spaces.active.region_3d, point)
    return round(x) + regions["WINDOW"].x, round(y) + regions["WINDOW"].y


def press(key, **modifiers):
    for value in ("PRESS", "RELEASE"):
        send(key, value, **modifiers)
    yield


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        yield


def running():
    return any(operator.bl_idname.startswith("OSTEO") for operator in _window().modal_operators)


def picture(name):
    if pictures:
        yield from settle()
        subprocess.run(
            ["import", "-window", "root", "-trim", "-strip", f"{pictures}/{name}.png"], check=True
        )


def show_tab():
    """Switches the sidebar to the Osteo tab, after waiting for the sidebar to be drawn once."""
    yield from settle()
    view()[1]["UI"].active_panel_category = "Osteo"
    view()[1]["UI"].tag_redraw()


def armature():
    return next(obj for obj in bpy.data.objects if obj.type == "ARMATURE")


def load(path):
    """Replaces the scene with a glTF file, opens the sidebar, and returns the file's armature."""
    for obj in list(bpy.data.objects):
        bpy.data.objects.remove(obj)
    bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
    bpy.context.space_data.show_region_ui = True
    return armature()


def show_demo():
    """Shows the demo character at rest, and returns its armature."""
    rig = load(model)
    rig.animation_data_clear()
    rig.show_in_front, rig.data.display_type = True, "STICK"
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
        bone.bone.use_deform = "_end" not in bone.name
    bpy.context.view_layer.objects.active = rig
    space = bpy.context.space_data
    space.shading.color_type = "VERTEX"
    bpy.ops.view3d.view_axis(type="FRONT")
    space.region_3d.view_location, space.region_3d.view_distance = (0.1, 0, 0.85), 2.6
    return rig


def play(steps):
    def tick():
        try:
            next(steps)
        except StopIteration:
            host.finish()
            os._exit(0)
        except Exception:  # noqa: BLE001
            traceback.print_exc()
            list(picture("failure"))
            os._exit(1)
        return 0.03

    bpy.app.timers.register(tick, first_interval=0.5)
