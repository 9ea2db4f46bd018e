"""Look At, Plant Feet, Drag Pose and pins, judged by the pose that Blender itself evaluates."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo
from support import shapes
from support.control_rigs import at, pose_mode
from support.keyframes import animate, empty, keys_of
from support.scenes import add_armature, add_mesh, bpy


@pytest.fixture
def figure():
    bones = {
        "hips": (None, (0, 0, 1), (0, 0, 1.2)),
        "chest": ("hips", (0, 0, 1.2), (0, 0, 1.5)),
        "head": ("chest", (0, 0, 1.5), (0, 0, 1.7)),
        "arm": ("chest", (0.2, 0, 1.45), (0.5, 0.03, 1.45)),
        "forearm": ("arm", (0.5, 0.03, 1.45), (0.8, 0, 1.45)),
    }
    for side, x in (("L", 0.15), ("R", -0.15)):
        bones[f"thigh.{side}"] = "hips", (x, 0, 0.95), (x, -0.05, 0.5)
        bones[f"shin.{side}"] = f"thigh.{side}", (x, -0.05, 0.5), (x, 0, 0.08)
        bones[f"foot.{side}"] = f"shin.{side}", (x, 0, 0.08), (x, -0.2, 0.08)
    parents, heads, tails = zip(*bones.values(), strict=True)
    return add_armature(osteo.Skeleton(heads, parents, tails=tails, names=list(bones)))


@pytest.mark.parametrize("bake", [False, True])
def test_look_at(figure, bake):
    figure.scale, figure.rotation_euler.z = [0.01] * 3, 0.3
    target = empty("Target", (0.02, -0.02, 0.02))
    pose_mode(figure, "chest", "head")
    bpy.ops.osteo.look_at(target="Target", bake=bake, frame_end=3)
    direction, head = (
        np.array(target.location) - at(figure, "head", "head"),
        figure.pose.bones["head"],
    )
    gaze = np.array(figure.matrix_world @ head.matrix @ head.bone.matrix_local.inverted())[
        :3, :3
    ] @ [0, -1, 0]
    assert_allclose(gaze / np.linalg.norm(gaze), direction / np.linalg.norm(direction), atol=2e-4)
    assert (
        0.1 < figure.pose.bones["chest"].rotation_quaternion.angle < head.rotation_quaternion.angle
    )


def test_plant_feet_over_a_moving_rig(figure):
    vertices, faces = shapes.grid(3, 3, step=4)
    ground = add_mesh((vertices - [4, 4, 0], faces), "Ground")
    ground.rotation_euler.y = 0.3
    animate(figure, "location", np.outer(np.arange(5), [0.1, 0, 0]))
    pose_mode(figure, "foot.L", "foot.R")
    bpy.ops.osteo.plant_feet(ground="Ground", bake=True, frame_end=5)
    for frame in range(1, 6):
        bpy.context.scene.frame_set(frame)
        points = [at(figure, f"foot.{side}", end) for side in "LR" for end in ("head", "tail")]
        assert_allclose(np.dot(points, [np.sin(0.3), 0, np.cos(0.3)]), 0.08, atol=1e-4)


@pytest.mark.parametrize("bake", [False, True])
def test_planting_again_starts_from_the_flat_floor(figure, bake, tmp_path):
    vertices, faces = shapes.grid(3, 3, step=4)
    add_mesh((vertices - [4, 4, 0], faces), "Ground")
    animate(figure, "location", np.outer(np.arange(3), [0.1, 0, 0]))
    pose_mode(figure, "foot.L", "foot.R")
    for frame, height, slope in ((2, 0.2, 0.3), (2, 0.2, 0.3), (3, -0.1, -0.2)):
        ground, rig = bpy.data.objects["Ground"], bpy.data.objects["Rig"]
        ground.location.z, ground.rotation_euler.y = height, slope
        bpy.context.scene.frame_set(frame)
        bpy.ops.osteo.plant_feet(ground="Ground", bake=bake, frame_end=3)
        points = np.array(
            [at(rig, f"foot.{side}", end) for side in "LR" for end in ("head", "tail")]
        )
        assert_allclose(
            (points - (0, 0, height)) @ [np.sin(slope), 0, np.cos(slope)], 0.08, atol=1e-4
        )
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.data.objects["Rig"].osteo_planted.version = 2
    with pytest.raises(RuntimeError, match="newer Osteo"):
        bpy.ops.osteo.plant_feet(ground="Ground")


@pytest.mark.parametrize("offset", [(0.1, -0.3, -0.4), (3, 0, 0)])
def test_dragging_moves_the_body_and_not_the_pinned_feet(figure, offset):
    pose_mode(figure, "foot.L", "foot.R")
    bpy.ops.osteo.pin_bones()
    feet = [(f"foot.{side}", end) for side in "LR" for end in ("head", "tail")]
    before, hand, head = (
        [at(figure, *foot) for foot in feet],
        at(figure, "forearm"),
        at(figure, "head"),
    )
    pose_mode(figure, "forearm")
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = True
    bpy.context.preferences.edit.use_keyframe_insert_available = False
    bpy.ops.osteo.drag_pose(offset=offset, balance=False)
    assert_allclose([at(figure, *foot) for foot in feet], before, atol=1e-4)
    assert np.linalg.norm(at(figure, "head") - head) > 0.02
    if offset[0] < 1:
        assert_allclose(at(figure, "forearm"), hand + offset, atol=1e-4)
    else:
        assert at(figure, "forearm")[0] > 1.5
    assert ('pose.bones["hips"].location', 0) in keys_of(figure.animation_data.action)


def test_pinning_does_not_depend_on_what_was_pinned(figure):
    for names, clear, pins in (
        (["foot.L", "foot.R"], False, {"foot.L", "foot.R"}),
        (["foot.L"], False, {"foot.L", "foot.R"}),
        (["foot.L", "head"], True, {"foot.R"}),
    ):
        pose_mode(figure, *names)
        bpy.ops.osteo.pin_bones(clear=clear)
        assert {bone.name for bone in figure.pose.bones if "osteo_pin" in bone} == pins


def test_a_short_chain_leaves_the_body_alone_and_keys_only_on_request(figure):
    hand, head = at(pose_mode(figure, "forearm"), "forearm"), at(figure, "head")
    bpy.ops.osteo.drag_pose(offset=(-0.2, -0.2, 0), chain_length=2)
    assert_allclose(
        [at(figure, "forearm"), at(figure, "head")], [hand + (-0.2, -0.2, 0), head], atol=1e-5
    )
    assert figure.animation_data is None
