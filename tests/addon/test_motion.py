"""Clips beside Blender's importers, and the operators that retarget and drop."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo.io
from support import shapes
from support.scenes import (
    add_armature,
    add_mesh,
    auto_weights,
    bpy,
    evaluated,
    select,
    snapshot,
)
from support.walkers import acted, biped, degrees_between, heads, runs, walk

Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


def shown(rig, names, frame):
    bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
    return np.array([rig.matrix_world @ rig.pose.bones[name].head for name in names])


def play(rig, action):
    rig.animation_data.action = action
    if slots := [slot for slot in getattr(action, "slots", ()) if slot.name_display == rig.name]:
        rig.animation_data.action_slot = slots[0]


def test_gltf_animations_match_blenders_import(character):
    asset = osteo.io.load(character)
    if not (clips := asset.characters[0].clips[:4]):
        pytest.skip("it has no animation")
    bpy.ops.import_scene.gltf(filepath=str(character), guess_original_bind_pose=False)
    [rig] = (obj for obj in bpy.data.objects if obj.type == "ARMATURE")
    skeleton = asset.characters[0].skeleton
    names = [name.replace("node_", "Node_") for name in skeleton.names]
    for index, clip in enumerate(clips):
        for obj in (t for t in bpy.data.objects if t.animation_data):
            tracks = {track.name: track for track in obj.animation_data.nla_tracks}
            own = tracks.get(clip.name) or tracks.get(f"Anim_{index}")
            play(obj, own and own.strips[0].action)
        for bone in rig.pose.bones:
            bone.matrix_basis.identity()
        longest = max(clip.rotations.values(), key=lambda track: len(track.times))
        for time in longest.times[:: 1 + len(longest.times) // 5]:
            assert_allclose(
                shown(rig, names, 24 * time),
                heads(clip, time) @ Z_UP.T,
                atol=1e-4 * np.linalg.norm(np.ptp(skeleton.heads, axis=0)),
            )


def test_bvh_files_match_blenders_import(corpus):
    for path in sorted((corpus / "bvh").glob("*.bvh")):
        clip = osteo.io.load_bvh(path)
        bpy.ops.import_anim.bvh(filepath=str(path), axis_forward="Y", axis_up="Z")
        for frame in range(0, len(clip.times), 1 + len(clip.times) // 6):
            wanted = heads(clip, clip.times[frame])
            assert_allclose(
                shown(bpy.context.object, clip.skeleton.names, frame + 1),
                wanted,
                atol=1e-4 * np.linalg.norm(np.ptp(wanted, axis=0)),
            )


def test_mesh_cache_plays_a_point_cache(tmp_path):
    track = osteo.Track([0, 1], [shapes.cube()[0], shapes.cube(3, (1, 2, 3))[0]])
    osteo.io.save_point_cache(tmp_path / "a.pc2", track, fps=24)
    skin = add_mesh(shapes.cube())
    cache = skin.modifiers.new("Cache", "MESH_CACHE")
    cache.cache_format, cache.filepath = "PC2", str(tmp_path / "a.pc2")
    bpy.context.scene.frame_set(6)
    assert_allclose(evaluated(skin), track.sample(0.25), atol=1e-6)


def upright(skeleton, name):
    return add_armature(
        osteo.Skeleton(skeleton.heads @ Z_UP.T, skeleton.parents, names=skeleton.names), name
    )


def test_a_walk_is_retargeted_into_a_new_action(walker):
    rig = upright(biped(0.25, 0.35, droop=0.7, unit=100, floor_root=True, twists=True), "Hero")
    rig.scale, rig.location.x, rig.pose.bones["shin.L"].rotation_mode = [0.01] * 3, 2, "ZXY"
    select(walker, rig)
    source = walker.animation_data.action
    assert bpy.ops.osteo.retarget() == {"FINISHED"}
    assert walker.animation_data.action == source != rig.animation_data.action
    names = ["foot.L", "forearm.R", "hand.R"]
    theirs, ours = (
        np.array([shown(one, names, frame) for frame in range(1, 146)]) for one in (walker, rig)
    )
    for run in runs(walk()[1]["L"]):
        assert np.ptp(ours[run, 0], axis=0).max() < 1e-3
    assert degrees_between(theirs[:, 2] - theirs[:, 1], ours[:, 2] - ours[:, 1]).max() < 0.5


def acting(clip, name, tmp_path):
    osteo.io.save_bvh(tmp_path / f"{name}.bvh", clip)
    bpy.ops.import_anim.bvh(filepath=str(tmp_path / f"{name}.bvh"))
    return bpy.context.object


def test_hips_that_are_connected_still_travel(walker):
    rig = upright(biped(floor_root=True), "Hero")
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["hips"].use_connect = True
    bpy.ops.object.mode_set(mode="OBJECT")
    select(walker, rig)
    bpy.ops.osteo.retarget()
    theirs, ours = (
        shown(one, ["thigh.L"], 145) - shown(one, ["thigh.L"], 1) for one in (walker, rig)
    )
    assert np.abs(ours - theirs).max() < 0.01 < 1 < np.abs(theirs).max()


def test_a_snake_is_retargeted_twice_with_no_match(tmp_path):
    snake = osteo.Skeleton(np.outer(range(5), (0, 0, 1)), range(-1, 4), names=list("abcde"))
    source = acting(acted(snake, {"a": (1, 0, 0)}, b=(0, 40, 0), d=(0, -30, 0)), "snake", tmp_path)
    rig = upright(osteo.Skeleton(2 * snake.heads, snake.parents, names=snake.names), "Python")
    select(source, rig)
    for _ in range(2):
        assert bpy.ops.osteo.retarget() == {"FINISHED"}
        assert np.abs(shown(rig, "abcde", 50) - 2 * shown(source, "abcde", 50)).max() < 1e-3


def test_retarget_keeps_arms_out_of_the_bound_mesh(tmp_path):
    hanging = acted(biped(), upperarm_L=(0, 0, -88), upperarm_R=(0, 0, 88))
    source, rig = acting(hanging, "hang", tmp_path), upright(biped(spines=3), "Hero")
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.33, location=(0, 0, 1.05))
    belly = bpy.context.object
    belly.parent, belly.modifiers.new("Skin", "ARMATURE").object = rig, rig
    rig.location.x = 3
    reaches = []
    for keep_arms_out in (False, True):
        select(source, rig)
        bpy.ops.osteo.retarget(keep_arms_out=keep_arms_out)
        reaches.append(shown(rig, ["forearm.L"], 50)[0, 0] - 3)
    assert reaches[0] < 0.2 < 0.33 < reaches[1]


def test_retarget_can_be_told_which_way_is_up():
    source, rig = upright(biped(), "Swimmer"), upright(biped(), "Hero")
    source.pose.bones["hips"].rotation_quaternion = (1, 1, 0, 0)
    bpy.context.scene.frame_end = 2
    select(source, rig)
    for up, height in (("AUTOMATIC", 0), ("NEGATIVE_Y", 0.4)):
        bpy.ops.osteo.retarget(up=up, lock_feet=False)
        assert np.ptp(shown(rig, ["spine1", "hips"], 1)[:, 2]) == pytest.approx(height, abs=0.01)


def test_the_match_is_a_list_that_can_be_edited_and_is_saved(walker, tmp_path):
    rig = upright(biped(), "Hero")
    select(walker, rig)
    bpy.ops.osteo.match_bones()
    rig.osteo_match.parts["lower_arm.L"].target = ""
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    before = snapshot()
    with pytest.raises(RuntimeError, match=r"lacks lower_arm\.L"):
        bpy.ops.osteo.retarget()
    assert snapshot() == before


def bound_biped():
    skeleton = biped()
    limbs = [j for j in range(len(skeleton)) if not skeleton.names[j].startswith("toe")]
    balls = [
        shapes.ball(0.06, Z_UP @ p, 5, 6)
        for j in limbs
        for p in np.linspace(skeleton.heads[j], skeleton.tails[j], 6)[1:-1]
    ]
    skin, rig = add_mesh(shapes.joined(*balls)), upright(skeleton, "Hero")
    auto_weights(skin, rig)
    return skin, rig, skeleton


def test_a_ragdoll_takes_over_from_a_walk_and_is_baked_lying_down(walker):
    skin, rig, skeleton = bound_biped()
    select(walker, rig)
    bpy.ops.osteo.retarget()
    names, count = skeleton.names, len(bpy.data.objects)
    walking = [shown(rig, names, frame) for frame in (10, 19, 20)]
    bpy.context.scene.frame_end = 21
    rig.keyframe_insert("color", frame=1)
    bpy.ops.osteo.make_ragdoll()
    # A foot's drag on the floor varies with rounding, and would hide the momentum measured below.
    bodies = bpy.data.collections["Hero Ragdoll"].objects
    [floor] = (body for body in bodies if "Floor" in body.name)
    floor.location.z -= 0.02
    bodies.link(skin)
    bpy.context.scene.frame_end = 270
    bpy.ops.osteo.bake_ragdoll()
    rig.color[0] = 0
    for frame in (1, 2, 3):  # Bullet steps only from one frame to the next.
        bpy.context.scene.frame_set(frame)
    assert rig.color[0] == 1
    assert (len(bpy.data.objects), sum(len(bone.constraints) for bone in rig.pose.bones)) == (
        count,
        0,
    )
    assert_allclose([shown(rig, names, frame) for frame in (10, 19, 20)], walking, atol=1e-4)
    # The body as a whole keeps its momentum, until its feet reach the floor.
    middles = [shown(rig, names, frame).mean(axis=0)[1] for frame in range(20, 24)]
    assert_allclose(np.diff(middles), (walking[2] - walking[1]).mean(axis=0)[1], rtol=0.05)
    last = dict(zip(names, shown(rig, names, 250), strict=True))
    assert -0.03 < min(p[2] for p in last.values()) < max(p[2] for p in last.values()) < 0.6
    for side in "LR":  # Knees have not bent the wrong way, nor come apart.
        thigh, shin = (
            last[f"shin.{side}"] - last[f"thigh.{side}"],
            last[f"foot.{side}"] - last[f"shin.{side}"],
        )
        left = (
            rig.pose.bones[f"thigh.{side}"].matrix
            @ rig.data.bones[f"thigh.{side}"].matrix_local.inverted()
        )
        assert np.cross(thigh, shin) @ np.array(left)[:3, 0] > -0.02
        assert np.linalg.norm(thigh) == pytest.approx(0.45, abs=0.02)


def test_a_ragdoll_is_baked_over_a_range_like_any_other_bake():
    heights = []
    for first in (1, 10):
        bpy.ops.wm.read_homefile(use_empty=True)
        _, rig, skeleton = bound_biped()
        standing = shown(rig, skeleton.names, 3)
        bpy.ops.osteo.make_ragdoll(add_floor=False)
        before = snapshot()
        for last, message in ((0, "ends before it starts"), (3, "must end after frame 3")):
            with pytest.raises(RuntimeError, match=message):
                bpy.ops.osteo.bake_ragdoll(frame_end=last)
        assert snapshot() == before
        bpy.ops.osteo.bake_ragdoll(frame_start=first, frame_end=15)
        heights.append(shown(rig, skeleton.names, 15)[:, 2])
    assert_allclose(*heights, atol=1e-4)
    assert (heights[0] < standing[:, 2] - 0.5).all()
    for frame in (9, 16):
        assert_allclose(shown(rig, skeleton.names, frame), standing, atol=1e-5)


@pytest.mark.parametrize("gravity", [9.81, 0.0981])
def test_a_ragdoll_that_would_hardly_fall_says_so(gravity, capfd):
    bound_biped()
    bpy.context.scene.gravity.z = -gravity
    bpy.ops.osteo.make_ragdoll()
    assert ("hardly moves it" in capfd.readouterr().out) == (gravity < 1)
