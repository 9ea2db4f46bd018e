"""The operators that load, save and move weights."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import maya_files, shapes
from support.scenes import (
    add_armature,
    add_mesh,
    bpy,
    groups,
    select,
    select_vertices,
    set_groups,
    snapshot,
)

TUBE, BONES = shapes.tube(), shapes.chain(4)
NAMES, DENSE = list(BONES.names), maya_files.random_weights(len(TUBE[0]), 4)
IN_MAYA = TUBE[0][:, [0, 2, 1]] * (100, 100, -100)


@pytest.fixture
def skin():
    skin, rig = add_mesh(TUBE), add_armature(BONES)
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    set_groups(skin, [*NAMES, "Mask"], np.c_[DENSE, np.full(len(DENSE), 0.5)])
    select(skin)
    return skin


@pytest.fixture
def path(tmp_path):
    """A file with the weights of the joints reversed, and the vertices in reverse order."""
    layers = maya_files.layers(DENSE[::-1, ::-1], [f"hero:{name}" for name in NAMES])
    return str(maya_files.write(tmp_path / "skin.xml", {"bodyShape": IN_MAYA[::-1]}, layers))


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT", "WEIGHT_PAINT"])
def test_loading_replaces_the_bones_groups_alone(skin, path, mode):
    bpy.ops.object.mode_set(mode=mode)
    assert bpy.ops.osteo.load_weights(filepath=path) == {"FINISHED"}
    assert skin.mode == mode
    bpy.ops.object.mode_set(mode="OBJECT")
    assert_allclose(groups(skin, NAMES), DENSE[:, ::-1], atol=1e-5)
    assert_allclose(groups(skin, ["Mask"]), 0.5)


def test_loading_binds_the_bare_meshes_that_the_file_covers(addon, path):
    skin, ball, rig = add_mesh(TUBE), add_mesh(shapes.ball(), "Ball"), add_armature(BONES)
    select(ball, skin, rig)
    bpy.ops.osteo.load_weights(filepath=path)
    assert (skin.parent, skin.find_armature()) == (rig, rig)
    assert_allclose(groups(skin, NAMES), DENSE[:, ::-1], atol=1e-5)
    assert (ball.parent, len(ball.vertex_groups)) == (None, 0)
    assert "kept_weights" in [entry.summary.kind for entry in addon.common.findings.current()]


def test_loading_keeps_a_locked_group(skin, path):
    skin.vertex_groups[NAMES[0]].lock_weight = True
    bpy.ops.osteo.load_weights(filepath=path)
    assert_allclose(groups(skin, NAMES)[:, 0], DENSE[:, 0], atol=1e-6)
    assert_allclose(groups(skin, NAMES).sum(axis=1), 1, atol=1e-5)


def test_a_refused_file_changes_nothing(skin, path):
    before = snapshot()
    with pytest.raises(RuntimeError, match="no shape 'head'"):
        bpy.ops.osteo.load_weights(filepath=path, shape="head")
    skin.find_armature().data.bones[NAMES[1]].use_deform = False
    with pytest.raises(RuntimeError, match="weight on joint_1; turn on Deform"):
        bpy.ops.osteo.load_weights(filepath=path)
    assert snapshot() == before


def test_saving_writes_mayas_units_and_axes(skin, tmp_path):
    bpy.ops.osteo.save_weights(filepath=str(tmp_path / "a"))
    tree = json.loads((tmp_path / "a.json").read_text())["deformerWeight"]
    assert_allclose([point["value"] for point in tree["shapes"][0]["points"]], IN_MAYA, atol=1e-4)
    assert [layer["source"] for layer in tree["weights"]] == NAMES
    bpy.ops.osteo.save_weights(filepath=str(tmp_path / "a"), format="XML")
    skin.vertex_groups.clear()
    with pytest.raises(RuntimeError, match="no weights to save"):
        bpy.ops.osteo.save_weights(filepath=str(tmp_path / "a.xml"))
    bpy.ops.osteo.load_weights(filepath=str(tmp_path / "a.xml"))
    assert_allclose(groups(skin, NAMES), DENSE, atol=1e-6)


def test_the_active_groups_weight_merges_into_its_parent(skin):
    skin.vertex_groups.active_index = 2
    bpy.ops.osteo.move_weights()
    assert_allclose(groups(skin, NAMES), DENSE + np.outer(DENSE[:, 2], [0, 1, -1, 0]), atol=1e-6)


def test_part_of_a_weight_moves_on_the_selected_vertices(skin):
    select_vertices(skin, chosen := TUBE[0][:, 1] > 1.05)
    options = {"source": NAMES[0], "target": NAMES[3], "only_selected_vertices": True}
    bpy.ops.osteo.move_weights(fraction=0.5, **options)
    wanted = DENSE + np.outer(DENSE[:, 0] * chosen / 2, [-1, 0, 0, 1])
    assert_allclose(groups(skin, NAMES), wanted, atol=1e-6)
    skin.vertex_groups[NAMES[3]].lock_weight = True
    with pytest.raises(RuntimeError, match="locked joint: joint_3"):
        bpy.ops.osteo.move_weights(**options)
