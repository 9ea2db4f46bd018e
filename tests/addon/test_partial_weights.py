"""What Auto Weights keeps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support import shapes
from support.scenes import (
    add_armature,
    add_mesh,
    auto_weights,
    bpy,
    groups,
    select_bones,
    select_vertices,
    set_groups,
)

TUBE, CHAIN = shapes.tube(rings=41), shapes.chain(4)
NAMES, HEIGHT = list(CHAIN.names), TUBE[0][:, 1]
CLEAN = shapes.bind(TUBE, CHAIN).to_dense()


@pytest.fixture
def skin():
    return add_mesh(TUBE)


@pytest.fixture
def rig():
    return add_armature(CHAIN)


def test_other_groups_and_bones_that_do_not_deform_are_left_alone(skin, rig):
    rig.data.bones[NAMES[1]].use_deform = False
    others, painted = ["Cloth pin", NAMES[1]], np.random.default_rng(0).random((len(CLEAN), 2))
    set_groups(skin, others, painted)
    skin.vertex_groups.active_index = 0
    auto_weights(skin, rig)
    assert_array_equal(groups(skin, others), np.float32(painted))
    assert skin.vertex_groups.active.name == "Cloth pin"
    wanted = shapes.bind(TUBE, CHAIN.with_deform([1, 0, 1, 1])).to_dense()
    assert_allclose(groups(skin, NAMES)[:, [0, 2, 3]], wanted[:, [0, 2, 3]], atol=1e-4)


def test_a_locked_group_is_kept_and_the_rest_share_what_it_leaves(skin, rig):
    painted = np.float32(np.clip(1.2 - HEIGHT, 0, 1))
    set_groups(skin, NAMES[3:], painted[:, None])
    skin.vertex_groups[NAMES[3]].lock_weight = True
    auto_weights(skin, rig, max_influences=2)
    dense = groups(skin, NAMES)
    assert_array_equal(dense[:, 3], painted)
    assert_allclose(dense.sum(axis=1), 1, atol=1e-6)
    assert np.count_nonzero(dense, axis=1).max() == 2
    assert skin.vertex_groups[NAMES[3]].lock_weight


@pytest.mark.parametrize(("limit", "most"), [(1, 1), (4, 4), (0, 8)])
def test_the_influence_limit(skin, limit, most):
    chain = shapes.chain(40)
    auto_weights(skin, add_armature(chain), max_influences=limit, refine=False)
    dense = groups(skin, chain.names)
    assert_allclose(dense.sum(axis=1), 1, atol=1e-6)
    assert min(np.count_nonzero(dense, axis=1).max(), 8) == most


@pytest.mark.parametrize("make_room", [False, True])
def test_only_the_selected_bones_groups_are_replaced(addon, skin, rig, make_room):
    before = shapes.bind(TUBE, CHAIN.with_deform([1, 1, 0, 1])).to_dense()
    set_groups(skin, NAMES, before + [0, 0, 0.3, 0])
    select_bones(rig, NAMES[2])
    auto_weights(skin, rig, only_selected_bones=True, make_room=make_room)
    dense = groups(skin, NAMES)
    assert_allclose(dense[:, 2], CLEAN[:, 2], atol=1e-4)
    kinds = [entry.summary.kind for entry in addon.common.findings.current()]
    assert kinds == ([] if make_room else ["uneven_sums"])
    if make_room:
        assert_allclose(dense.sum(axis=1), 1, atol=1e-6)
    else:
        assert_array_equal(dense[:, [0, 1, 3]], before[:, [0, 1, 3]])


def test_a_new_mesh_goes_wholly_to_the_selected_bones_that_can_be_seen(skin, rig):
    select_bones(rig, *NAMES[1:])
    hidden = rig.data.collections.new("Hidden")
    hidden.assign(rig.data.bones[NAMES[3]])
    hidden.is_visible = False
    auto_weights(skin, rig, only_selected_bones=True)
    assert not groups(skin, NAMES)[:, [0, 3]].any()
    assert_allclose(groups(skin, NAMES).sum(axis=1), 1, atol=1e-6)
    auto_weights(skin, rig, only_selected_bones=True, refine=False)
    wanted = shapes.bind(TUBE, CHAIN.with_deform([0, 1, 1, 0]), refine=False).to_dense()
    assert_allclose(groups(skin, NAMES), wanted, atol=1e-4)


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT", "WEIGHT_PAINT"])
def test_selected_vertices_blend_into_the_rest(skin, rig, mode):
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    set_groups(skin, NAMES[:1], np.ones((len(CLEAN), 1)))
    chosen = HEIGHT > 1.22
    select_vertices(skin, chosen)
    bpy.ops.object.mode_set(mode=mode)
    bpy.ops.osteo.auto_weights(only_selected_vertices=True)
    assert (skin.mode, skin.parent) == (mode, None)
    bpy.ops.object.mode_set(mode="OBJECT")

    dense = groups(skin, NAMES)
    assert (dense[~chosen] == [1, 0, 0, 0]).all()
    assert_allclose(dense.sum(axis=1), 1, atol=1e-6)
    # Heat falls off by e over half the radius, which is the space between rings.
    assert_allclose(dense[24 * 16 : 27 * 16 : 16, 0], np.exp([0, -1, -2]), atol=0.02)
    assert_allclose(dense[HEIGHT > 1.6], CLEAN[HEIGHT > 1.6], atol=1e-3)


def test_a_mesh_with_no_vertex_selected_is_left_alone(skin, rig):
    other = add_mesh(TUBE)
    for name in NAMES:
        other.vertex_groups.new(name=name).lock_weight = True
    select_vertices(other, HEIGHT > 9)
    select_vertices(skin, HEIGHT > 1)
    auto_weights(skin, other, rig, only_selected_vertices=True)
    assert groups(skin, NAMES).any(axis=1).tolist() == (HEIGHT > 1).tolist()
    assert not groups(other, NAMES).any()
