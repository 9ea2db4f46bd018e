"""Which panels show, and whose findings are. tests/extension checks how they are drawn."""

import pytest

from support import shapes
from support.scenes import add_armature, add_mesh, auto_weights, bpy


@pytest.fixture
def bound():
    skin, rig = add_mesh(shapes.tube()), add_armature(shapes.two_bones())
    auto_weights(skin, rig)
    return {"skin": skin, "rig": rig}


def enter(mode, active):
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj == active)
    bpy.context.view_layer.objects.active = active
    bpy.ops.object.mode_set(mode=mode)


def panels():
    found = (getattr(bpy.types, name) for name in dir(bpy.types) if name.startswith("OSTEO_PT_"))
    return [panel for panel in found if panel.bl_region_type == "UI"]


def tab():
    """Returns the labels of the panels that show, from the top, less the one that always does."""
    shown = (p for p in panels() if not hasattr(p, "bl_parent_id") and p.poll(bpy.context))
    *labels, last = (panel.bl_label for panel in sorted(shown, key=lambda panel: panel.bl_order))
    assert last == "In Other Modes"
    return labels


@pytest.mark.parametrize(
    ("active", "mode", "labels"),
    [
        ("rig", "OBJECT", "Rig, Weights, Retarget, Clip, Ragdoll, Shape Keys, Deform, Ribbon"),
        ("rig", "POSE", "Pose, Controls, Retarget, Clip, Ragdoll"),
        ("rig", "EDIT", "Live Weights, Rig"),
        ("skin", "WEIGHT_PAINT", "Marks, Edit Weights, Weights"),
        ("skin", "EDIT", "Marks, Edit Weights, Weights, Deform"),
        ("skin", "SCULPT", ""),
    ],
)
def test_each_mode_shows_its_tools(addon, bound, active, mode, labels):
    assert not addon.common.findings.current()
    enter(mode, bound[active])
    assert ", ".join(tab()) == labels


def test_deform_leads_while_an_unbound_mesh_is_edited():
    enter("EDIT", add_mesh(shapes.tube()))
    assert tab() == ["Deform"]


def test_a_panel_shows_in_another_mode_if_its_tool_can_run(bound):
    enter("POSE", bound["rig"])
    bound["skin"].select_set(True)
    assert tab() == ["Pose", "Controls", "Weights", "Retarget", "Clip", "Ragdoll"]


def test_every_operator_belongs_to_a_panel():
    """Otherwise its findings would be drawn nowhere."""
    placed = {operator.bl_idname for panel in panels() for operator in panel.operators}
    others = {f"osteo.{name}" for name in dir(bpy.ops.osteo)} - placed
    assert others == {"osteo.paint_marks", "osteo.select_finding"}


def test_findings_stay_with_their_tool_when_selecting_one_changes_the_mode(addon):
    def holders():
        produced_by = addon.common.findings.produced_by
        return [op.bl_idname for panel in panels() for op in panel.operators if produced_by([op])]

    skin = add_mesh(shapes.tube())
    auto_weights(skin, add_armature(shapes.two_bones(offset=(3, 0, 0))))
    assert holders() == ["osteo.auto_weights"]
    bpy.ops.osteo.select_finding(kind="skeleton_outside")
    assert tab() == ["Pose", "Controls", "Weights", "Retarget", "Clip", "Ragdoll"]

    skin.select_set(True)
    bpy.ops.osteo.check_weights()
    assert holders() == ["osteo.check_weights"]


def test_the_sidebars_options_do_not_reach_a_script(bound):
    shown = bpy.context.window_manager.operator_properties_last("osteo.auto_weights")
    shown.max_influences = 1
    try:
        bpy.ops.osteo.auto_weights()
        assert max(len(vertex.groups) for vertex in bound["skin"].data.vertices) == 2
        assert shown.max_influences == 1
    finally:
        shown.property_unset("max_influences")
