"""Reshapes a nose and a jaw with handles, by mouse and keys, into a shape key."""

import os
import sys
from pathlib import Path

import bmesh
import bpy
import numpy as np

sys.path.append(str(Path(__file__).parent))
from window import in_view, move, picture, play, press, settle, show_tab, view, window

FACE = Path(os.environ["OSTEO_CORPUS"], "faces", "makehuman_face.glb")


def part(name):
    return next(t for t in bpy.data.objects if t.type == "MESH" and t.name.startswith(name))


def points(name):
    result = part(name).evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([result.matrix_world @ vertex.co for vertex in result.data.vertices])


def activate(*things):
    for thing in bpy.context.view_layer.objects:
        thing.select_set(thing in things)
    bpy.context.view_layer.objects.active = things[0]


def on_selection(chosen, operator, **options):
    with in_view():
        bpy.ops.mesh.select_all(action="DESELECT")
        edited = bmesh.from_edit_mesh(part("body").data)
        for vertex in edited.verts:
            vertex.select = bool(chosen[vertex.index])
        edited.select_flush_mode()
        operator("INVOKE_DEFAULT", True, **options)
    yield from settle()


def transform(name, tool, axis, amount):
    activate(bpy.data.objects[name])
    yield from press(tool)
    yield from press(axis)
    for sign in amount:
        key = {"-": "MINUS", ".": "PERIOD"}.get(sign) or f"NUMPAD_{sign}"
        window().event_simulate(key, "PRESS", unicode=sign, **move.place)
        yield
    yield from press("RET")
    yield from settle()


def steps():
    with in_view():
        for thing in list(bpy.data.objects):
            bpy.data.objects.remove(thing)
        bpy.ops.import_scene.gltf(filepath=str(FACE), disable_bone_shape=True)
        next(thing for thing in bpy.data.objects if thing.type == "ARMATURE").hide_set(True)
        space = bpy.context.space_data
        space.show_region_ui, space.overlay.show_relationship_lines = True, False
        bpy.ops.view3d.view_axis(type="FRONT")
        bpy.ops.view3d.view_orbit(angle=0.7, type="ORBITRIGHT")
        space.region_3d.view_location, space.region_3d.view_distance = (0.03, -0.08, 1.52), 0.38
    yield from show_tab()
    names = ("body", "eyes", "lashes", "teeth", "tongue")
    rest = {name: points(name) for name in names}
    keys_before = part("body").data.shape_keys.key_blocks.keys()
    yield from picture("face_before")

    body = rest["body"]
    x, y, z = body.T
    tip = body[np.where(z > 1.4, y, 0).argmin()]
    nose = np.linalg.norm(body - tip, axis=1) < 0.013
    chin = (np.abs(x) < 0.035) & (z > 1.42) & (z < 1.452) & (y < -0.11)
    sockets = (np.abs(z - 1.545) < 0.016) & (np.abs(np.abs(x) - 0.032) < 0.02)
    upper_lip = (np.abs(x) < 0.03) & (np.abs(z - 1.487) < 0.004) & (y < -0.14)
    with in_view():
        activate(*map(part, names))
        bpy.ops.object.mode_set(mode="EDIT")
    yield from on_selection(
        (z < 1.39) | (z > 1.57) | (y > -0.02) | sockets | upper_lip,
        bpy.ops.osteo.add_handle,
        anchor=True,
    )
    yield from on_selection(nose, bpy.ops.osteo.add_handle, name="Nose")
    yield from on_selection(chin, bpy.ops.osteo.add_handle, name="Jaw")
    region = view()[1]["WINDOW"]
    yield from move(region.x + 200, region.y + 200)
    yield from press("TAB")
    yield from transform("Nose", "G", "Y", "-.02")
    yield from transform("Jaw", "G", "Z", "-.02")
    yield from transform("Jaw", "S", "X", "1.4")
    shown = {name: points(name) for name in names}
    assert np.abs((shown["body"] - body)[nose] - (0, -0.02, 0)).max() < 1e-5
    assert abs(np.ptp(shown["body"][chin, 0]) / np.ptp(x[chin]) - 1.4) < 1e-3
    yield from picture("face_handles")

    yield from press("Z", ctrl=True)
    yield from settle()
    assert abs(np.ptp(points("body")[chin, 0]) / np.ptp(x[chin]) - 1) < 1e-3
    yield from press("Z", ctrl=True, shift=True)
    yield from settle()
    with in_view():
        bpy.ops.osteo.apply_handles(name="Witch")
    assert part("body").data.shape_keys.key_blocks.keys() == [*keys_before, "Witch"]
    for name in names:
        assert np.abs(points(name) - shown[name]).max() < 1e-6
    assert np.abs(shown["eyes"] - rest["eyes"]).max() < 1e-3
    for name in ("teeth", "tongue"):  # Each vertex is still beside the skin that it was beside.
        gaps = np.linalg.norm(rest[name][:, None] - body, axis=2)
        after = np.linalg.norm(shown[name] - shown["body"][gaps.argmin(axis=1)], axis=1)
        assert np.abs(after - gaps.min(axis=1)).mean() < 3e-3
    yield from picture("face_after")
    space = view()[0].spaces.active
    space.shading.show_xray, space.shading.color_type = True, "RANDOM"
    with in_view():
        bpy.ops.view3d.view_axis(type="RIGHT")
    yield from picture("face_inside")


play(steps())
