"""The clip tools' operators, judged by what Blender then shows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo.io
from support.control_rigs import hand_built, upright
from support.scenes import bpy, select, snapshot
from support.walkers import biped, walk

FRAMES = range(3, 42)


def shown(rig, names=("hips", "foot.L", "foot.R", "hand.L", "hand.R"), frames=FRAMES):
    points = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        points.append([rig.pose.bones[name].head.copy() for name in names])
    return np.array(points)


def walking(rig, folder):
    osteo.io.save_bvh(folder / "walk.bvh", walk()[0], fps=20)
    bpy.context.scene.render.fps = 20
    bpy.ops.import_anim.bvh(filepath=str(folder / "walk.bvh"))
    select(bpy.context.object, rig)
    bpy.ops.osteo.retarget(frame_start=FRAMES[0], frame_end=FRAMES[-1])
    assert tuple(rig.animation_data.action.frame_range) == (FRAMES[0], FRAMES[-1])
    return rig


@pytest.mark.parametrize("has_controls", [False, True])
def test_a_walk_is_mirrored_looped_and_put_in_place(has_controls, tmp_path):
    rig = walking(hand_built() if has_controls else upright(biped(floor_root=True)), tmp_path)
    before, action = shown(rig), rig.animation_data.action
    bpy.ops.osteo.mirror_clip()
    assert rig.animation_data.action != action
    assert_allclose(shown(rig)[:, [0, 2, 1, 4, 3]], before * (-1, 1, 1), atol=0.01)
    bpy.ops.osteo.loop_clip()
    bpy.ops.osteo.remove_root_motion()
    first, last = map(round, rig.animation_data.action.frame_range)
    assert last - first == 24
    assert_allclose(*shown(rig, frames=(first, last)), atol=0.005)


def test_root_motion_and_the_tools_for_keys_keep_the_body_where_it_was(tmp_path):
    rig = walking(upright(biped(floor_root=True)), tmp_path)
    before = shown(rig)
    bpy.ops.osteo.extract_root_motion(turning=True)
    assert np.ptp(shown(rig, ["root"])[..., 1]) > 1
    bpy.ops.osteo.resample_clip(fps=40)
    assert_allclose(shown(rig), before, atol=1e-4)
    bpy.ops.osteo.reduce_clip(max_error=0.01)
    assert 0.001 < np.linalg.norm(shown(rig) - before, axis=-1).max() <= 0.01
    bpy.ops.osteo.trim_clip(frame_start=10, frame_end=22)
    assert tuple(rig.animation_data.action.frame_range) == (10, 22)

    scene = snapshot()
    with pytest.raises(RuntimeError, match="is empty"):
        bpy.ops.osteo.trim_clip(frame_start=30, frame_end=40)
    with pytest.raises(RuntimeError, match="has no loop"):
        bpy.ops.osteo.loop_clip()
    assert snapshot() == scene


def test_travel_that_is_keyed_on_the_object_is_warned_of(tmp_path, capfd):
    rig = walking(upright(biped(floor_root=True)), tmp_path)
    for travel in (0, -3):
        for frame, y in ((FRAMES[0], 0), (FRAMES[-1], travel)):
            rig.location.y = y
            rig.keyframe_insert("location", frame=frame)
        bpy.ops.osteo.remove_root_motion()
        assert ("still travels" in capfd.readouterr().out) == bool(travel)
