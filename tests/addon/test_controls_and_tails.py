"""Rigs as importers leave them: every bone deforms, and tails point anywhere."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import bodies, shapes
from support.scenes import (
    add_armature,
    add_mesh,
    auto_weights,
    bpy,
    groups,
    select,
    select_bones,
    select_vertices,
    set_groups,
)

FLESH = bodies.flesh()
SOLE = (FLESH[0][:, 1] < 0.05) & (FLESH[0][:, 0] > 0)
PERSON = bodies.skeleton(bodies.person())


def found(addon, kind):
    summaries = (entry.summary for entry in addon.common.findings.current())
    return next((summary for summary in summaries if summary.kind == kind), None)


def mark(skin, chosen, mode, group):
    select_vertices(skin, chosen)
    skin.vertex_groups.active = skin.vertex_groups[group]
    assert bpy.ops.osteo.mark_vertices(mode=mode) == {"FINISHED"}


def upright_bones():
    return add_armature(bodies.skeleton(bodies.person(), tails=PERSON.heads + [0, 0.2, 0]))


@pytest.fixture
def game_rig():
    joints = bodies.with_controls()
    plain = bodies.skeleton(joints)
    is_point = (plain.tails == plain.heads).all(axis=1, keepdims=True)
    return add_armature(bodies.skeleton(joints, tails=plain.tails + is_point * [0, 0, 0.1]))


def test_controls_lose_their_stale_weights_and_are_listed(addon, game_rig):
    skin = add_mesh(FLESH)
    set_groups(skin, ["ik_foot_l"], SOLE[:, None])
    auto_weights(skin, game_rig)
    assert_allclose(groups(skin, PERSON.names).sum(axis=1), 1, atol=1e-5)
    assert not groups(skin, ["ik_foot_l", "ik_hand_r", "root"]).any()
    assert len(found(addon, "control_joints").joints) == 7
    auto_weights(skin, game_rig, include_controls=True, refine=False)
    assert groups(skin, PERSON.names).sum(axis=1).min() < 0.9
    assert not found(addon, "control_joints")


def test_a_selected_control_is_weighted(game_rig):
    skin = add_mesh(FLESH)
    select_bones(game_rig, "ik_foot_l")
    auto_weights(skin, game_rig, only_selected_bones=True)
    assert_allclose(groups(skin, ["ik_foot_l"]), 1)


def test_a_marked_control_is_weighted_at_once_and_in_the_next_bind(game_rig):
    skin = add_mesh(FLESH)
    auto_weights(skin, game_rig)
    mark(skin, SOLE, "ASSIGN", "ik_foot_l")
    assert_allclose(groups(skin, ["ik_foot_l"])[SOLE], 1)
    auto_weights(skin, game_rig)
    assert_allclose(groups(skin, ["ik_foot_l"])[SOLE], 1)


def test_stray_tails_are_ignored_unless_the_caller_insists(addon):
    skin, rig = add_mesh(FLESH), upright_bones()
    auto_weights(skin, rig, ignore_tails=True)
    guessed = groups(skin, PERSON.names)
    auto_weights(skin, rig, ignore_tails=False)
    assert found(addon, "stray_tails").severity == "warning"
    assert np.abs(groups(skin, PERSON.names) - guessed).max() > 0.5
    auto_weights(skin, rig)
    assert found(addon, "stray_tails").severity == "note"
    assert_allclose(groups(skin, PERSON.names), guessed, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"ignore_tails": False}, {"refine": False}], ids=str)
def test_erasing_a_mark_goes_back_to_the_bind_even_in_a_reopened_file(options, tmp_path):
    tube, chain = shapes.tube(rings=41), shapes.chain(6)
    sideways = type(chain)(chain.heads, chain.parents, tails=chain.heads + [0, 0, 0.3])
    auto_weights(add_mesh(tube), add_armature(sideways), **options)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "bound.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "bound.blend"))
    skin, ring = bpy.data.objects["Skin"], np.isclose(tube[0][:, 1], 1.25)
    bound = groups(skin, chain.names)
    mark(skin, ring, "ASSIGN", chain.names[2])
    assert np.abs(groups(skin, chain.names) - bound).max() > 0.5
    mark(skin, ring, "ERASE", chain.names[2])
    assert_allclose(groups(skin, chain.names), bound, atol=0.03)


@pytest.mark.parametrize(("axis", "is_astray"), [("Y", False), ("X", True), ("-Y", True)])
def test_a_rig_that_has_been_through_fbx(addon, tmp_path, axis, is_astray):
    select(add_armature(bodies.skeleton(bodies.person(), tails=PERSON.tails)))
    path = str(tmp_path / "rig.fbx")
    bpy.ops.export_scene.fbx(filepath=path, primary_bone_axis=axis, secondary_bone_axis="Z")
    bpy.data.objects.remove(bpy.data.objects["Rig"])
    bpy.ops.import_scene.fbx(filepath=path)
    skin = add_mesh(FLESH)
    auto_weights(skin, bpy.data.objects["Rig"])
    assert bool(found(addon, "stray_tails")) == is_astray
    # The leaf bones that FBX adds get no weight.
    assert_allclose(groups(skin, PERSON.names).sum(axis=1), 1, atol=1e-5)
    shin = np.abs(FLESH[0] - [0.115, 0.29, 0.01]).max(axis=1) < 0.08
    assert groups(skin, ["calf_l"])[shin].min() > 0.9
