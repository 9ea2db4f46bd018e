"""A failure is a clear message, and leaves the scene exactly as it was."""

import numpy as np
import pytest

from support import shapes
from support.scenes import (
    add_armature,
    add_mesh,
    auto_weights,
    bpy,
    link,
    select,
    select_bones,
    set_groups,
    snapshot,
)

TUBE, BONES = shapes.tube(), shapes.two_bones()


def nothing_deforms(skin, rig):
    rig.data.bones.foreach_set("use_deform", [False] * 2)


def not_a_number(skin, rig):
    skin.data.vertices[5].co.x = float("nan")


def all_locked(skin, rig):
    for name in BONES.names:
        skin.vertex_groups.new(name=name).lock_weight = True


def no_vertices(skin, rig):
    skin.data.vertices.foreach_set("select", [False] * len(TUBE[0]))
    return {"only_selected_vertices": True}


def no_bones(skin, rig):
    select_bones(rig)
    return {"only_selected_bones": True}


FAILURES = {
    '"Rig" has no deforming bone': nothing_deforms,
    r'"Skin": vertices\[5\] holds NaN': not_a_number,
    'locked on "Skin"': all_locked,
    "No vertex is selected": no_vertices,
    "No deforming bone is selected": no_bones,
    'armature is a child of "Skin"': lambda skin, rig: setattr(rig, "parent", skin),
    "no vertex to weight": lambda skin, rig: skin.data.clear_geometry(),
}


@pytest.mark.parametrize("message", FAILURES)
def test_a_scene_that_cannot_be_bound(message):
    skin, rig = add_mesh(TUBE), add_armature(BONES)
    options = FAILURES[message](skin, rig) or {}
    before = snapshot()
    with pytest.raises(RuntimeError, match=message):
        auto_weights(skin, rig, **options)
    assert snapshot() == before


def test_a_mesh_from_a_library(tmp_path):
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {add_mesh(TUBE, "Far").data})
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.meshes = ["Far"]
    with pytest.raises(RuntimeError, match='"Guest" is linked from another file'):
        auto_weights(link("Guest", wanted.meshes[0]), add_armature(BONES))


def test_a_failure_at_the_last_step_takes_every_change_back(addon, monkeypatch):
    rig, painted, bare = add_armature(BONES), add_mesh(TUBE, "Painted"), add_mesh(TUBE, "Bare")
    set_groups(painted, ["B", "Mask"], np.random.default_rng(0).random((len(TUBE[0]), 2)).round(1))
    painted.vertex_groups["B"].add([0], 0, "REPLACE")
    painted.shape_key_add(name="Basis")
    painted.modifiers.new("Smooth", "SMOOTH")
    bare.parent, bare.parent_type, bare.parent_bone = rig, "BONE", "B"
    bare.matrix_parent_inverse[1][3] = -2
    duplicate = link("Duplicate", painted.data)
    duplicate.location.y = 0.3
    before, parent = snapshot(), addon.common.write.Changes.parent

    def parent_then_fail(changes, skin, rig, frame):
        parent(changes, skin, rig, frame)
        if skin == duplicate:
            assert snapshot() != before
            raise MemoryError

    monkeypatch.setattr(addon.common.write.Changes, "parent", parent_then_fail)
    with pytest.raises(RuntimeError, match="Not enough memory"):
        auto_weights(painted, bare, duplicate, rig)
    assert snapshot() == before


@pytest.mark.parametrize(
    ("names", "mode", "message"),
    [
        (["Rig"], "OBJECT", "Select the meshes, and then the armature"),
        (["Skin"], "OBJECT", "Select the armature too"),
        (["Skin"], "WEIGHT_PAINT", "Bind the mesh in Object Mode first"),
        (["Skin", "Rig"], "EDIT", "Switch to Object"),
    ],
)
def test_the_poll_says_what_to_select(names, mode, message):
    add_mesh(TUBE)
    add_armature(BONES)
    select(*(bpy.data.objects[name] for name in names))
    bpy.ops.object.mode_set(mode=mode)
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.osteo.auto_weights()
