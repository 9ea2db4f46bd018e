"""Reshapes a nose and a jaw with handles, by mouse and keys, into a shape key."""

import os
from pathlib import Path

import bmesh
import bpy
import numpy as np
import window

FACE = Path(os.environ["OSTEO_CORPUS"], "faces", "makehuman_face.glb")


def part(name):
    return next(t for t in bpy.data.objects if t.type == "MESH" and t.name.startswith(name))


def points(name):
    result = part(name).evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([result.matrix_world @ vertex.co for vertex in result.data.vertices])


def activate(*objects):
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[0]


def on_selection(chosen, operator, **options):
    with window.in_view():
        bpy.ops.mesh.select_all(action="DESELECT")
        edited = bmesh.from_edit_mesh(part("body").data)
        for vertex in edited.verts:
            vertex.select = bool(chosen[vertex.index])
        edited.select_flush_mode()
        operator("INVOKE_DEFAULT", True, **options)
    yield from window.settle()


def transform(name, tool, axis, amount):
    activate(bpy.data.objects[name])
    yield from window.press(tool)
    yield from window.press(axis)
    for sign in amount:
        key = {"-": "MINUS", ".": "PERIOD"}.get(sign) or f"NUMPAD_{sign}"
        window.send(key, "PRESS", unicode=sign)
        yield
    yield from window.press("RET")
    yield from window.settle()


def scenario():
    with window.in_view():
        window.load(FACE).hide_set(True)
        space = bpy.context.space_data
        space.overlay.show_relationship_lines = False
        bpy.ops.view3d.view_axis(type="FRONT")
        bpy.ops.view3d.view_orbit(angle=0.7, type="ORBITRIGHT")
        space.region_3d.view_location, space.region_3d.view_distance = (0.03, -0.08, 1.52), 0.38
    yield from window.show_tab()
    names = ("body", "eyes", "lashes", "teeth", "tongue")
    rest = {name: points(name) for name in names}
    keys_before = part("body").data.shape_keys.key_blocks.keys()
    yield from window.picture("face_before")

    body = rest["body"]
    x, y, z = body.T
    tip = body[np.where(z > 1.4, y, 0).argmin()]
    nose = np.linalg.norm(body - tip, axis=1) < 0.013
    chin = (np.abs(x) < 0.035) & (z > 1.42) & (z < 1.452) & (y < -0.11)
    sockets = (np.abs(z - 1.545) < 0.016) & (np.abs(np.abs(x) - 0.032) < 0.02)
    upper_lip = (np.abs(x) < 0.03) & (np.abs(z - 1.487) < 0.004) & (y < -0.14)
    with window.in_view():
        activate(*map(part, names))
        bpy.ops.object.mode_set(mode="EDIT")
    yield from on_selection(
        (z < 1.39) | (z > 1.57) | (y > -0.02) | sockets | upper_lip,
        bpy.ops.osteo.add_handle,
        anchor=True,
    )
    yield from on_selection(nose, bpy.ops.osteo.add_handle, name="Nose")
    yield from on_selection(chin, bpy.ops.osteo.add_handle, name="Jaw")
    region = window.view()[1]["WINDOW"]
    yield from window.move(region.x + 200, region.y + 200)
    yield from window.press("TAB")
    yield from transform("Nose", "G", "Y", "-.02")
    yield from transform("Jaw", "G", "Z", "-.02")
    yield from transform("Jaw", "S", "X", "1.4")
    shown = {name: points(name) for name in names}
    assert np.abs((shown["body"] - body)[nose] - (0, -0.02, 0)).max() < 1e-5
    assert abs(np.ptp(shown["body"][chin, 0]) / np.ptp(x[chin]) - 1.4) < 1e-3
    yield from window.picture("face_handles")

    yield from window.press("Z", ctrl=True)
    yield from window.settle()
    assert abs(np.ptp(points("body")[chin, 0]) / np.ptp(x[chin]) - 1) < 1e-3
    yield from window.press("Z", ctrl=True, shift=True)
    yield from window.settle()
    with window.in_view():
        bpy.ops.osteo.apply_handles(name="Witch")
    assert part("body").data.shape_keys.key_blocks.keys() == [*keys_before, "Witch"]
    for name in names:
        assert np.abs(points(name) - shown[name]).max() < 1e-6
    assert np.abs(shown["eyes"] - rest["eyes"]).max() < 1e-3
    for name in ("teeth", "tongue"):  # Each vertex is still beside the skin that it was beside.
        gaps = np.linalg.norm(rest[name][:, None] - body, axis=2)
        after = np.linalg.norm(shown[name] - shown["body"][gaps.argmin(axis=1)], axis=1)
        assert np.abs(after - gaps.min(axis=1)).mean() < 3e-3
    yield from window.picture("face_after")
    space = window.view()[0].spaces.active
    space.shading.show_xray, space.shading.color_type = True, "RANDOM"
    with window.in_view():
        bpy.ops.view3d.view_axis(type="RIGHT")
    yield from window.picture("face_inside")


window.play(scenario())
