"""Checks the tab in each mode at 1920 x 1080, with many findings."""

import sys

import bpy
import host
import window

findings = sys.modules[host.MODULE].common.findings
PANELS = [getattr(bpy.types, name) for name in dir(bpy.types) if name.startswith("OSTEO_PT_")]
PANELS = [panel for panel in PANELS if panel.bl_region_type == "UI"]
drawn = {}


def widgets(items):
    for item in items:
        yield from widgets(item["items"]) if "items" in item else [item]


def record(panel, context):
    """Notes what a panel has drawn: the operator of each button, and the text of anything else."""
    drawn[panel.bl_label] = [
        one.get("operator", one.get("draw_string", "")).partition("(")[0].removeprefix("bpy.ops.")
        for one in widgets(panel.layout.introspect())
    ]


def redraw():
    drawn.clear()
    window.view()[0].tag_redraw()
    yield from window.until(lambda: drawn)


def enter(mode, active):
    with window.in_view():
        bpy.ops.object.mode_set(mode="OBJECT")
        for obj in bpy.context.view_layer.objects:
            obj.select_set(obj == active)
        bpy.context.view_layer.objects.active = active
        bpy.ops.object.mode_set(mode=mode)


def fits_without_scrolling():
    sidebar = window.view()[1]["UI"]
    top = sidebar.view2d.region_to_view(0, 0)
    yield from window.move(sidebar.x + 12, sidebar.y + 200)
    yield from window.press("PAGE_DOWN")
    yield from window.settle()
    assert sidebar.view2d.region_to_view(0, 0) == top, f"the tab scrolls in {bpy.context.mode}"


def check_modes(rig, skin):
    for panel in PANELS:
        panel.append(record)
    for mode, active, labels in [
        ("OBJECT", skin, ["Rig", "Weights", "Deform"]),
        ("WEIGHT_PAINT", skin, ["Marks", "Edit Weights", "Weights"]),
        ("EDIT", skin, ["Marks", "Edit Weights", "Weights", "Deform"]),
        ("POSE", rig, ["Pose", "Weights"]),
        ("EDIT", rig, ["Live Weights", "Rig", "Weights"]),
        ("SCULPT", skin, ["Weights"]),
    ]:
        enter(mode, active)
        yield from redraw()
        assert list(drawn) == [*labels, "In Other Modes"], (mode, list(drawn))
        assert [label for label in drawn if "Show All " in drawn[label]] == ["Weights"], drawn
        weights = drawn["Weights"]
        assert weights.index("osteo.select_finding") > weights.index("osteo.check_weights")
        yield from fits_without_scrolling()


def scenario():
    yield from window.settle()
    # On a screen that is too small for the window, the interface shrinks in proportion.
    bpy.context.preferences.view.ui_scale = bpy.context.window_manager.windows[0].height / 1080
    with window.in_view():
        bpy.context.space_data.show_region_ui = True
        bpy.ops.object.armature_add()
        rig = bpy.context.object
        bpy.ops.mesh.primitive_monkey_add()
        skin = bpy.context.object
        skin.modifiers.new("Armature", "ARMATURE").object = rig
        bpy.ops.osteo.check_weights()
    findings.current().extend(findings.current() * 20)
    yield from window.show_tab()
    yield from check_modes(rig, skin)


window.play(scenario())
