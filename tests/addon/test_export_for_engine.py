"""Export for Engine on a rig that is built by hand. test_with_rigify_export.py has Rigify's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo.io
from support import shapes
from support.control_rigs import Z_UP, flesh_on, hand_built
from support.scenes import add_armature, add_mesh, bpy, evaluated, link, select, snapshot


@pytest.fixture
def rig():
    """A rig whose active action lifts a foot, and whose stashed one lifts an arm."""
    rig = hand_built()
    flesh_on(rig)
    arm, foot, rig["mood"] = rig.pose.bones["c.L"], rig.pose.bones["a.L"], 0.0
    for frame in (1, 5):
        arm.rotation_quaternion, rig["mood"] = (1, 0.1 * frame, 0, 0), float(frame)
        arm.keyframe_insert("rotation_quaternion", frame=frame)
        rig.keyframe_insert('["mood"]', frame=frame)
    data = rig.animation_data
    data.action.name, track = "Wave", data.nla_tracks.new()
    track.strips.new("Wave", 1, data.action)
    track.mute, data.action, arm.rotation_quaternion = True, None, (1, 0, 0, 0)
    for frame in (1, 5):
        foot.location.z = 0.05 * frame
        foot.keyframe_insert("location", frame=frame)
    data.action.name, bpy.context.scene.frame_end = "Step", 7
    select(rig)
    return rig


def export(path, **options):
    assert bpy.ops.osteo.export_for_engine(filepath=str(path), **options) == {"FINISHED"}


def kinds(addon):
    return {entry.summary.kind for entry in addon.common.findings.current()}


def state(rig):
    context, data, skin = bpy.context, rig.animation_data, bpy.data.objects["Skin"]
    return [
        snapshot(),
        (context.scene.frame_current, context.scene.frame_subframe, context.collection),
        (context.active_object, context.selected_objects, bpy.data.collections.keys()),
        context.preferences.addons.keys(),
        (data.action, data.use_nla, [track.mute for track in data.nla_tracks], rig["mood"]),
        [(bone.location[:], bone.rotation_quaternion[:]) for bone in rig.pose.bones],
        [modifier.show_viewport for modifier in skin.modifiers],
        [key.value for key in skin.data.shape_keys.key_blocks],
        evaluated(skin).tolist(),
    ]


@pytest.mark.parametrize(("animation", "count"), [("ACTIONS", 2), ("SCENE", 1), ("NONE", 0)])
def test_the_scene_is_left_as_it_was(addon, rig, tmp_path, animation, count):
    skin = bpy.data.objects["Skin"]
    skin.shape_key_add(name="Basis")
    skin.shape_key_add(name="Smile").data[0].co.x += 0.1
    skin.modifiers.new("Smooth", "SUBSURF")
    skin.hide_select = True
    bpy.context.scene.frame_set(3, subframe=0.5)
    # None of these is keyed, so a change of frame or of action would lose it.
    rig.pose.bones["a.L"].location.y, rig["mood"] = 0.1, 0.25
    rig.pose.bones["d.R"].rotation_quaternion = (2, 1, 0, 0)
    skin.data.shape_keys.key_blocks["Smile"].value = 0.3
    before = state(rig)
    export(tmp_path / "hero", engine="GODOT", animation=animation)
    assert state(rig) == before
    asset = osteo.io.load(tmp_path / "hero.glb")
    assert len(asset.clips) == count
    assert list(asset.shapes[0].names) == ["Smile"]
    assert "unapplied_modifiers" in kinds(addon)


def test_the_controls_are_baked_and_only_the_character_goes(rig, tmp_path):
    skin, stand = bpy.data.objects["Skin"], link("Stand", None)
    rig.parent, stand.location.x = stand, 0.1
    add_mesh(shapes.tube(), "Ground")
    hat = add_mesh(shapes.tube(0.1, 0.1), "Hat")
    hat.parent, hat.parent_type, hat.parent_bone = rig, "BONE", "foot.L"
    hat.modifiers.new("Twice", "ARRAY")
    socket = link("Socket [gun]", None)
    socket.parent, socket.parent_type, socket.parent_bone = rig, "BONE", "hand.R"
    select(skin)
    rig.hide_set(True)
    export(tmp_path / "hero.glb", engine="UNITY")
    assert b"Socket [gun]" in (tmp_path / "hero.glb").read_bytes()
    asset = osteo.io.load(tmp_path / "hero.glb")
    [character], clips = asset.characters, {clip.name: clip for clip in asset.clips}
    assert sorted(asset.mesh_names) == ["Hat", "Skin"]
    assert len(asset.meshes[1].triangles) == 2 * len(shapes.tube()[1])
    assert sorted(clips) == ["Step", "Wave"]
    assert len(character.skeleton) == 1 + sum(bone.use_deform for bone in rig.data.bones)
    bpy.context.scene.frame_set(5)
    points = character.bake(clips["Step"], [4 / 24])[0].values[0] @ Z_UP
    gaps = np.linalg.norm(points[:, None] - evaluated(skin), axis=2)
    assert_allclose([gaps.min(axis=0).max(), gaps.min(axis=1).max()], 0, atol=1e-4)


def test_a_failure_changes_nothing(rig, tmp_path):
    (tmp_path / "file").touch()
    before = snapshot()
    with pytest.raises(RuntimeError, match="hero") as caught:
        export(tmp_path / "file" / "hero.glb")
    assert "Traceback" not in str(caught.value)
    assert snapshot() == before
    add_armature(shapes.two_bones(), "Bare")
    with pytest.raises(RuntimeError, match='"Bare" deforms no visible mesh'):
        export(tmp_path / "bare.glb")
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
