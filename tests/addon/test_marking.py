"""Marks on a mesh. tests/extension drives the brush itself."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from support import attached_shells, shapes
from support.scenes import (
    add_armature,
    add_mesh,
    auto_weights,
    bpy,
    groups,
    select,
    select_vertices,
    set_groups,
    snapshot,
)

TUBE = shapes.tube(rings=41)
RING = np.isclose(TUBE[0][:, 1], 1.2)


@pytest.fixture
def skin():
    skin = add_mesh(TUBE)
    auto_weights(skin, add_armature(shapes.two_bones()))
    return skin


def mark(skin, chosen, mode, group="A"):
    select_vertices(skin, chosen)
    skin.vertex_groups.active = skin.vertex_groups[group]
    assert bpy.ops.osteo.mark_vertices(mode=mode) == {"FINISHED"}


def share(skin, name="A"):
    return groups(skin, [name])[:, 0]


@pytest.mark.parametrize(("mode", "group"), [("ASSIGN", "A"), ("BAR", "B")])
def test_marks_show_at_once_and_outlive_saving_and_a_rebind(skin, tmp_path, mode, group):
    plain = share(skin)
    mark(skin, RING, mode, group)
    shown = share(skin)
    assert_array_equal(shown[RING], 1)
    assert_allclose(shown + share(skin, "B"), 1, atol=1e-6)
    assert (shown - plain)[np.roll(RING, -16)].min() > 0.2

    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "marked.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "marked.blend"))
    skin = bpy.data.objects["Skin"]
    skin.vertex_groups.clear()
    auto_weights(skin)
    assert_allclose(share(skin), shown, atol=0.02)
    bpy.ops.osteo.clear_marks()
    auto_weights(skin)
    assert_array_equal(share(skin), plain)
    assert not [name for name in skin.data.attributes.keys() if "osteo" in name]  # noqa: SIM118


def test_fixed_hand_work_outlives_a_rebind(skin):
    for group, value in zip(skin.vertex_groups, (0.25, 0.75), strict=True):
        group.add(np.flatnonzero(RING).tolist(), value, "REPLACE")
    mark(skin, RING, "FIX")
    auto_weights(skin)
    assert_array_equal(share(skin)[RING], 0.25)
    mark(skin, RING, "ERASE")
    assert share(skin)[RING].max() < 0.05


def test_a_stroke_sees_weights_that_were_painted_since_the_last(skin):
    mark(skin, RING, "ASSIGN")
    near = np.flatnonzero(RING)[0] + 32
    skin.vertex_groups["A"].add([int(near)], 1, "REPLACE")
    skin.vertex_groups["B"].remove([int(near)])
    mark(skin, np.arange(len(RING)) == near + 16 * 3 + 8, "BAR")
    assert share(skin)[near] > 0.9


def test_marks_follow_a_renamed_bone_and_a_changed_mesh(skin):
    mark(skin, RING, "ASSIGN")
    skin.parent.data.bones["A"].name = "Thigh"
    select_vertices(skin, TUBE[0][:, 1] < 0.2)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.delete(type="VERT")
    bpy.ops.object.mode_set(mode="OBJECT")
    auto_weights(skin)
    assert_array_equal(share(skin, "Thigh")[RING[TUBE[0][:, 1] >= 0.2]], 1)


def test_a_shell_keeps_its_kind():
    sleeve = shapes.moved(shapes.tube(0.11, 1, closed=False), (0, 0.3, 0))
    skin = add_mesh(shapes.joined(TUBE, sleeve))
    auto_weights(skin, add_armature(shapes.two_bones()))
    assert share(skin)[len(RING) :].min() < 0.1
    select_vertices(skin, np.arange(len(skin.data.vertices)) == len(RING))
    bpy.ops.osteo.set_shell_kind(kind="RIGID")
    auto_weights(skin)
    assert_array_equal(share(skin)[len(RING) :], 1)


def test_a_locked_group_or_newer_marks_are_refused(skin):
    select_vertices(skin, RING)
    skin.vertex_groups.active.lock_weight = True
    before = snapshot()
    with pytest.raises(RuntimeError, match="is locked"):
        bpy.ops.osteo.mark_vertices()
    skin.data.osteo_marks.version = 99
    with pytest.raises(RuntimeError, match="newer Osteo"):
        bpy.ops.osteo.auto_weights()
    assert snapshot() == before


def test_marks_keep_a_seam_between_objects_closed_and_outlive_joining_them():
    half = shapes.tube(length=1, closed=False)
    low, high = add_mesh(half, "Low"), add_mesh(shapes.moved(half, (0, 1, 0)), "High")
    auto_weights(low, high, add_armature(shapes.two_bones()))
    mark(low, half[0][:, 1] > 0.9, "ASSIGN", "B")
    assert_array_equal(share(high, "B")[:16], 1)
    mark(high, np.isclose(half[0][:, 1], 0.5), "BAR", "B")
    select(high, low)
    bpy.ops.object.join()
    auto_weights(low)
    heights = np.array([vertex.co.y for vertex in low.data.vertices]).round(2)
    assert_array_equal([share(low, "B")[heights == 0.95], share(low)[heights == 1.5]], 1)


def test_erasing_on_a_part_goes_back_to_what_the_body_under_it_gave(skin):
    """Solved without the body, the plate would go to bone B, which is nearer."""
    rig = add_armature(
        osteo.Skeleton(
            [(0, 0, 0), (0.3, 0, 0)], [-1, 0], tails=[(0, 2, 0), (0.3, 2, 0)], names=["A", "B"]
        )
    )
    other = add_mesh(shapes.moved(shapes.tube(0.02), (0.3, 0, 0)), "Other")
    plate = add_mesh(shapes.cube(0.01, (0.16, 1, 0)), "Plate")
    auto_weights(skin, other, plate, rig)
    assert_array_equal(share(plate), 1)
    for mode in ("FIX", "ERASE"):
        mark(plate, np.arange(8) == 0, mode)
    assert_array_equal(share(plate), 1)


def test_a_fixed_vertex_that_has_lost_its_weights_gets_new_ones(skin):
    mark(skin, RING, "FIX")
    skin.vertex_groups.clear()
    auto_weights(skin)
    assert_allclose(groups(skin, "AB").sum(axis=1), 1, atol=1e-6)


@pytest.fixture
def bust():
    """A body, glasses and hair as separate objects, and the skull's mask. The body is active."""
    shells = attached_shells.parts()
    body, glasses, hair = (add_mesh(shells[name][0], name) for name in ("body", "glasses", "hair"))
    auto_weights(body, glasses, hair, add_armature(attached_shells.BONES))
    select(body)
    return body, glasses, hair, shells["body"][0][0][:, 1] > 1.1


def test_a_mark_carries_to_other_objects_at_once_and_in_a_rebind(bust):
    body, *worn, skull = bust
    names = attached_shells.BONES.names
    plain = [groups(obj, names) for obj in worn]
    mark(body, skull, "ASSIGN", "chest")
    for obj in worn:
        assert_allclose(share(obj, "chest"), 1, atol=1e-6)
        assert_allclose(groups(obj, names).sum(axis=1), 1, atol=1e-6)
        obj.vertex_groups.clear()
    auto_weights(*worn, body)
    for obj in worn:
        assert_allclose(share(obj, "chest"), 1, atol=1e-6)
    select(body)
    mark(body, skull, "ERASE", "chest")
    for obj, before in zip(worn, plain, strict=True):
        assert_allclose(groups(obj, names), before, atol=0.01)


@pytest.mark.parametrize("locked", ["head", "chest"])
def test_a_lock_on_the_glasses_holds_there_and_nowhere_else(bust, locked):
    body, glasses, hair, skull = bust
    names = attached_shells.BONES.names
    glasses.vertex_groups.clear()
    set_groups(glasses, names, np.tile([0, 0, 0.25, 0.75, 0], (len(glasses.data.vertices), 1)))
    glasses.vertex_groups[locked].lock_weight = True
    before = share(glasses, locked)
    mark(body, skull, "ASSIGN", "chest")
    assert_array_equal(share(glasses, locked), before)
    assert_allclose(groups(glasses, names).sum(axis=1), 1, atol=1e-6)
    assert_allclose(share(glasses, "chest"), 0.25 * (locked == "head"), atol=1e-6)
    assert_allclose(np.r_[share(body, "chest")[skull], share(hair, "chest")], 1, atol=1e-6)
