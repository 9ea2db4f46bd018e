"""A .blend that the first release saved still works. tests/released/write_v1.py made it."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support.scenes import auto_weights, bpy, evaluated, groups, select, select_bones

SCENE = Path(__file__).parents[1] / "released" / "v1" / "scene.blend"
MARKED = ["Tube", "Rigid", "Follows", "Hangs", "Skin"]
FEET = ["foot.L", "foot.R"]


@pytest.fixture
def objects(empty_scene):
    bpy.ops.wm.open_mainfile(filepath=str(SCENE))
    return bpy.data.objects


def rest_points(obj):
    return np.array([vertex.co for vertex in obj.data.vertices])


def osteo_attributes(obj):
    return [attribute.name for attribute in obj.data.attributes if "osteo" in attribute.name]


def heads(rig, names=None):
    bpy.context.view_layer.update()
    return np.array([rig.pose.bones[name].head for name in names or rig.pose.bones.keys()])


def rest_heads(rig, names=None):
    return np.array([rig.data.bones[name].head_local for name in names or rig.data.bones.keys()])


def pose_mode(rig, *names):
    select(rig)
    bpy.ops.object.mode_set(mode="POSE")
    select_bones(rig, *names)
    rig.data.bones.active = rig.data.bones[names[-1]]


def bind_again(objects, bone="A"):
    """Returns each marked mesh's new weights for `bone`, by the mesh's name."""
    auto_weights(*(objects[name] for name in MARKED))
    return {name: groups(objects[name], [bone])[:, 0] for name in MARKED}


def clear_marks(objects):
    select(*(objects[name] for name in MARKED))
    bpy.ops.osteo.clear_marks()


def ring(objects, y):
    return np.isclose(rest_points(objects["Tube"])[:, 1], y)


@pytest.mark.parametrize(
    ("y", "marked", "unmarked"),
    [(1.5, 1, 0), (0.4, 0, 1), (1.9, 0.25, 0)],
    ids=["assigned", "barred", "fixed"],
)
def test_marks_decide_the_weights_until_they_are_cleared(objects, y, marked, unmarked):
    assert_array_equal(bind_again(objects)["Tube"][ring(objects, y)], [marked] * 8)
    clear_marks(objects)
    assert_allclose(bind_again(objects)["Tube"][ring(objects, y)], unmarked, atol=0.05)
    assert not osteo_attributes(objects["Tube"])


def test_each_shell_keeps_its_kind(objects):
    """Each mesh is named for its kind, and would get other weights by the automatic choice."""
    weights = bind_again(objects)
    assert_array_equal(weights["Rigid"], 1)  # A sleeve that is mostly over A.
    assert_allclose(weights["Skin"], 0, atol=0.01)  # A cube by B, on the ring assigned to A.
    assert_allclose(weights["Hangs"], 0.25, atol=0.01)  # A strand attached to the fixed ring.
    y = rest_points(objects["Follows"])[:, 1]  # A cube where the assigned ring fades out.
    assert weights["Follows"][y < 1.55].min() > weights["Follows"][y > 1.55].max() + 0.1


def test_marks_find_a_renamed_bone_by_its_stored_head(objects):
    objects["Arm"].data.bones["A"].name = "Upper"
    assert_array_equal(bind_again(objects, "Upper")["Tube"][ring(objects, 1.5)], [1] * 8)


def test_a_moved_handle_deforms_its_region_with_the_stored_smoothness(objects):
    """At order 1 the surface is a membrane, so it is straight between the columns that are held."""
    sheet = objects["Sheet"]
    for height in (0.5, -1.5):
        objects["Handle"].location.z = height
        bpy.context.view_layer.update()
        assert_allclose(evaluated(sheet), tent(sheet, height), atol=1e-5)


def tent(sheet, height):
    """Column 0 is anchored, column 4 is the handle, and the region ends before column 7."""
    points = rest_points(sheet)
    points[:, 2] = np.interp(points[:, 0], [0, 4, 7], [0, height, 0])
    return points


def test_handles_are_applied_as_a_shape_key(objects):
    sheet = objects["Sheet"]
    objects["Handle"].location.z = 1
    select(sheet)
    bpy.ops.osteo.apply_handles(name="Tent")
    assert sheet.data.shape_keys.key_blocks.keys() == ["Basis", "Tent"]
    assert_allclose(evaluated(sheet), tent(sheet, 1), atol=1e-5)
    assert not {"Handle", "Anchor"} & set(objects.keys())


def test_handles_are_removed_without_a_trace(objects):
    sheet = objects["Sheet"]
    select(sheet)
    bpy.ops.osteo.remove_handles()
    assert_array_equal(evaluated(sheet), tent(sheet, 0))
    assert sheet.data.shape_keys is None
    assert not osteo_attributes(sheet)
    assert not {"Handle", "Anchor"} & set(objects.keys())


@pytest.mark.parametrize("unpin", [False, True])
def test_pinned_feet_stay_while_the_body_is_dragged(objects, unpin):
    rig = objects["Pinned"]
    if unpin:
        pose_mode(rig, *FEET)
        bpy.ops.osteo.pin_bones(clear=True)
    pose_mode(rig, "forearm.L")
    bpy.ops.osteo.drag_pose(offset=(0.1, -0.3, -0.4), free_root=True)
    moves = np.linalg.norm(heads(rig, ["hips", *FEET]) - rest_heads(rig, ["hips", *FEET]), axis=1)
    assert moves[0] > 0.02
    assert moves[1:].min() > 0.02 if unpin else moves[1:].max() < 1e-4


@pytest.mark.parametrize(("name", "bake"), [("Planted", False), ("Planted and baked", True)])
def test_planting_again_starts_from_the_flat_floor(objects, name, bake):
    """The rig stood at rest, so on level ground it is at rest again, at the ground's height."""
    rig, ground = objects[name], objects["Ground"]
    assert (heads(rig, FEET) - rest_heads(rig, FEET))[:, 2].min() > 0.15
    ground.location.z, ground.rotation_euler.y = -0.1, 0
    pose_mode(rig, *FEET)
    bpy.ops.osteo.plant_feet(ground="Ground", bake=bake, frame_end=3)
    for frame in (1, 2, 3):
        bpy.context.scene.frame_set(frame)
        assert_allclose(heads(rig), rest_heads(rig) - (0, 0, 0.1), atol=1e-3)


def test_the_edited_match_retargets_from_its_stored_source(objects):
    """The actor turns three bones by 0.5, and the left toe was taken out of the match."""
    rig = objects["Hero"]
    select(rig)
    bpy.ops.osteo.retarget(lock_feet=False)
    bpy.context.scene.frame_set(3)
    bones = (rig.pose.bones[name] for name in ("forearm.L", "toe.R", "toe.L"))
    angles = [bone.matrix_basis.to_quaternion().angle for bone in bones]
    assert_allclose(angles, [0.5, 0.5, 0], atol=1e-3)


def assert_no_ragdoll(objects):
    assert not [obj.name for obj in objects if obj.rigid_body or obj.rigid_body_constraint]
    assert not [obj.name for obj in objects if "osteo_ragdoll" in obj]
    assert "Doll Ragdoll" not in bpy.data.collections
    assert not [bone.name for bone in objects["Doll"].pose.bones if bone.constraints]
    assert "Doll skin" in objects


def test_the_ragdoll_is_removed(objects):
    rig = objects["Doll"]
    select(rig)
    bpy.ops.osteo.remove_ragdoll()
    assert_no_ragdoll(objects)
    for frame in range(1, 11):
        bpy.context.scene.frame_set(frame)
    assert_allclose(heads(rig), rest_heads(rig), atol=1e-6)


def test_the_ragdoll_is_baked_as_a_free_fall_from_its_stored_frame(objects):
    rig = objects["Doll"]
    select(rig)
    with pytest.raises(RuntimeError, match="must end after frame 5"):
        bpy.ops.osteo.bake_ragdoll(frame_end=5)
    bpy.ops.osteo.bake_ragdoll(frame_start=1, frame_end=17)
    assert_no_ragdoll(objects)
    for frame, seconds in ((5, 0), (17, 0.5)):
        bpy.context.scene.frame_set(frame)
        fall = (0, 0, 9.81 * seconds**2 / 2)
        assert_allclose(heads(rig), rest_heads(rig) - fall, atol=1e-4 + 0.03 * fall[2])
