"""The operators that edit, transfer and check weights."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from support import mannequins, shapes
from support.scenes import (
    add_armature,
    add_mesh,
    auto_weights,
    bpy,
    evaluated,
    groups,
    link,
    select,
    select_vertices,
    set_groups,
    snapshot,
)

TUBE, BONES = shapes.tube(), shapes.chain(6)
NAMES, MESH = list(BONES.names), osteo.Mesh(*TUBE)
ROUGH = osteo.Weights.from_dense(np.random.default_rng(0).random((len(TUBE[0]), 6)) ** 4 + 1e-3)
TOOLS = {
    "smooth": ({"radius": 0.1}, lambda **k: osteo.smooth_weights(MESH, ROUGH, radius=0.1, **k)),
    "mirror": (
        {"mirror": "Z"},
        lambda **k: osteo.mirror_weights(MESH, ROUGH, BONES, mirror="z", **k),
    ),
    "limit": ({}, lambda **k: osteo.limit_weights(MESH, ROUGH, BONES, **k)),
    "prune": ({"threshold": 0.1}, lambda **k: osteo.prune_weights(MESH, ROUGH, threshold=0.1, **k)),
    "quantize": ({}, lambda **k: osteo.quantize_weights(MESH, ROUGH, **k)),
}


@pytest.fixture
def skin():
    skin, rig = add_mesh(TUBE), add_armature(BONES)
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    set_groups(skin, [*NAMES, "Mask"], np.c_[ROUGH.to_dense(), np.full(len(ROUGH), 0.5)])
    select(skin)
    return skin


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT", "WEIGHT_PAINT"])
@pytest.mark.parametrize("tool", TOOLS)
def test_a_tool_does_what_the_api_does(skin, tool, mode):
    options, call = TOOLS[tool]
    skin.vertex_groups[2].lock_weight = True
    bpy.ops.object.mode_set(mode=mode)
    assert getattr(bpy.ops.osteo, f"{tool}_weights")(**options) == {"FINISHED"}
    assert skin.mode == mode
    bpy.ops.object.mode_set(mode="OBJECT")
    assert_allclose(groups(skin, NAMES), call(locked=[2]).to_dense(), atol=2e-4)
    assert_array_equal(groups(skin, NAMES)[:, 2], ROUGH.to_dense()[:, 2])
    assert_array_equal(groups(skin, ["Mask"]), 0.5)


def test_only_selected_vertices_change(skin):
    chosen = TUBE[0][:, 1] > 1
    select_vertices(skin, chosen)
    bpy.ops.osteo.smooth_weights(radius=0.2, only_selected_vertices=True)
    assert_array_equal((groups(skin, NAMES) != ROUGH.to_dense()).any(axis=1), chosen)


def test_check_finds_bad_sums_and_normalize_mends_them(skin, addon):
    skin.vertex_groups[0].add([5, 6], 0.5, "ADD")
    before = snapshot()
    bpy.ops.osteo.check_weights(max_influences=0)
    assert snapshot() == before
    bpy.ops.osteo.select_finding(kind="uneven_sums")
    bpy.ops.object.mode_set(mode="OBJECT")
    assert [vertex.index for vertex in skin.data.vertices if vertex.select] == [5, 6]

    bpy.ops.osteo.normalize_weights()
    assert_allclose(groups(skin, NAMES).sum(axis=1), 1, atol=1e-6)
    bpy.ops.osteo.check_weights(max_influences=0)
    assert "error" not in [entry.summary.severity for entry in addon.common.findings.current()]


def test_check_selects_what_an_eye_drags_along_in_blender_itself(addon):
    parts, skeleton = mannequins.bust("eye.L"), mannequins.BUST
    mesh, weights, _ = mannequins.skin(parts, skeleton)
    skin, rig = add_mesh((mesh.vertices, mesh.triangles)), add_armature(skeleton)
    set_groups(skin, skeleton.names, weights.to_dense())
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    select(skin)
    before = snapshot()
    bpy.ops.osteo.check_weights()
    assert snapshot() == before
    messages = {e.summary.kind: e.summary.message for e in addon.common.findings.current()}
    assert "eye.L" in messages["dragged_parts"]
    bpy.ops.osteo.select_finding(kind="dragged_parts")
    bpy.ops.object.mode_set(mode="OBJECT")
    selected = np.array([vertex.select for vertex in skin.data.vertices])

    rig.pose.bones["eye.L"].rotation_quaternion = 0.96, 0.16, 0.16, 0.16
    rig.update_tag()
    moved = np.linalg.norm(evaluated(skin) - mesh.vertices, axis=1) > 1e-5
    _, _, _, hair, eyeball, _ = shapes.rows_of(*(part for part, _ in parts))
    assert selected[hair].all()
    assert moved[selected].all()
    assert not selected[eyeball].any()


def test_clothes_take_the_weights_of_a_posed_body_and_move_with_it():
    body, rig = add_mesh(TUBE), add_armature(shapes.two_bones())
    auto_weights(body, rig)
    rig.pose.bones["B"].rotation_quaternion = 1, 0.5, 0, 0
    points, faces = shapes.tube(0.101, closed=False)
    sleeve = add_mesh((points - (3, 0, 0), faces), "Sleeve")
    sleeve.location.x = 3
    select(sleeve, body)
    assert bpy.ops.osteo.transfer_weights() == {"FINISHED"}
    assert sleeve.parent == rig
    assert_allclose(evaluated(sleeve), evaluated(body)[:-2], atol=3e-3)


def test_transfer_from_a_body_with_no_weights_changes_nothing(skin):
    skin.vertex_groups.clear()
    select(add_mesh(shapes.tube(0.11), "Sleeve"), skin)
    before = snapshot()
    with pytest.raises(RuntimeError, match="weight"):
        bpy.ops.osteo.transfer_weights()
    assert snapshot() == before


def test_a_lock_holds_only_on_its_own_mesh(skin):
    other = add_mesh(shapes.moved(TUBE, (1, 0, 0)), "Other")
    other.modifiers.new("Armature", "ARMATURE").object = bpy.data.objects["Rig"]
    set_groups(other, NAMES, ROUGH.to_dense())
    skin.vertex_groups[2].lock_weight = True
    select(skin, other)
    bpy.ops.osteo.prune_weights(threshold=0.1)
    assert_allclose(
        groups(other, NAMES), osteo.prune_weights(MESH, ROUGH, threshold=0.1).to_dense(), atol=1e-5
    )
    assert_array_equal(groups(skin, NAMES)[:, 2], ROUGH.to_dense()[:, 2])


def test_mirror_modifiers_count_on_the_body_and_on_its_clothes():
    def along_x(mesh, name):
        obj = add_mesh((mesh[0][:, [1, 2, 0]], mesh[1]), name)
        obj.modifiers.new("Mirror", "MIRROR")
        return obj

    names, tails = ["arm.L", "arm.R"], [(2, 0, 0), (-2, 0, 0)]
    rig = add_armature(
        osteo.Skeleton([(0.1, 0, 0), (-0.1, 0, 0)], [-1, -1], tails=tails, names=names)
    )
    body = along_x(shapes.tube(closed=False), "Body")
    auto_weights(body, rig)
    select(body)
    bpy.ops.osteo.smooth_weights(radius=0.1)
    assert_allclose(groups(body, names)[:16], 0.5, atol=1e-3)

    cuff = shapes.tube(0.105, 0.3, closed=False)
    glove, right = (
        along_x(shapes.moved(cuff, (0, 1.6, 0)), "Glove"),
        along_x(shapes.moved(cuff, (0, -1.9, 0)), "Right"),
    )
    right.modifiers.clear()
    select(glove, right, body)
    bpy.ops.osteo.transfer_weights()
    assert_array_equal(groups(right, names)[:, 1], 1)
    rest = evaluated(glove)
    rig.pose.bones["arm.L"].location = 0, 1, 0
    assert_array_equal(np.linalg.norm(evaluated(glove) - rest, axis=1) > 0.5, rest[:, 0] > 0)


def test_linked_clothes_in_two_places_get_weights_of_their_own():
    body, band = add_mesh(TUBE), add_mesh(shapes.tube(0.105, 0.2, closed=False), "Band")
    auto_weights(body, add_armature(shapes.two_bones()))
    copy = link("Copy", band.data)
    copy.location.y = 1.6
    select(band, copy, body)
    bpy.ops.osteo.transfer_weights()
    assert_array_equal([groups(band, ["A"]), groups(copy, ["B"])], 1)
