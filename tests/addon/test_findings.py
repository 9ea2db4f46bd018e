import numpy as np
import pytest

import osteo
from support import shapes
from support.scenes import add_armature, add_mesh, auto_weights, bone_states, bpy


@pytest.fixture
def skins():
    """A tube with a speck, and a box of quads with one the wrong way round."""
    tube = add_mesh(shapes.joined(shapes.tube(), shapes.cube(0.02, (0.3, 1.7, 0))), "Tube")
    corners, triangles = shapes.cube(0.4, (0, 0.4, 0))
    quads = triangles.reshape(6, 6)[:, [0, 1, 2, 5]]
    quads[4] = quads[4, ::-1]
    box = add_mesh((corners, quads), "Box")
    heads = np.array([[0, 0, 0], [0, 1, 0], [9, 0, 0]])
    skeleton = osteo.Skeleton(heads, [-1, 0, -1], tails=heads + [0, 1, 0], names=["A", "B", "Prop"])
    auto_weights(tube, box, add_armature(skeleton))
    return tube, box


def selected(skin, element):
    skin.update_from_editmode()
    return [item.index for item in getattr(skin.data, element) if item.select]


@pytest.mark.usefixtures("skins")
def test_findings_are_listed_with_warnings_first(addon):
    assert [entry.summary.message for entry in addon.common.findings.current()] == [
        "1 deforming bone got no weight: Prop",
        "3 separate shells",
        "2 shells bound rigidly, on A, B",
        "1 face wound the wrong way, taken as facing out",
    ]
    bpy.ops.wm.read_homefile(use_empty=True)
    assert not addon.common.findings.current()


def test_each_button_selects_what_it_is_about(skins):
    tube, box = skins
    bpy.ops.osteo.select_finding(kind="shells")
    assert bpy.context.mode == "EDIT_MESH"
    assert selected(tube, "vertices") == list(range(338, 346))
    assert selected(box, "vertices") == list(range(8))

    bpy.ops.osteo.select_finding(kind="flipped_faces")
    assert bpy.context.objects_in_mode == [box]
    assert selected(box, "polygons") == [4]
    assert len(selected(box, "vertices")) == 4

    rig = bpy.data.armatures["Rig"]
    rig.collections.new("Hidden").assign(rig.bones["Prop"])
    rig.collections["Hidden"].is_visible = False
    bpy.ops.osteo.select_finding(kind="unused_joints")
    assert len(bpy.context.selected_pose_bones) == 1
    assert bpy.context.mode == "POSE"
    assert [bone.name for bone in bone_states(bpy.data.objects["Rig"]) if bone.select] == ["Prop"]


def test_a_skeleton_outside_the_mesh_is_found_and_can_be_selected(addon):
    auto_weights(add_mesh(shapes.tube()), add_armature(shapes.two_bones(offset=(3, 0, 0))))
    assert "2.9 units away" in addon.common.findings.current()[0].summary.message
    bpy.ops.osteo.select_finding(kind="skeleton_outside")
    assert len(bpy.context.selected_pose_bones) == 2


def test_indices_are_not_used_once_the_mesh_has_changed(skins):
    skins[1].data.vertices.add(1)
    with pytest.raises(RuntimeError, match='"Box" has been edited'):
        bpy.ops.osteo.select_finding(kind="flipped_faces")
    assert bpy.context.mode == "OBJECT"
