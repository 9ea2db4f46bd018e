"""Posed vertices of FBX files by ufbx and by Blender, and by Osteo to compare with them."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree

import osteo.io


def by_ufbx(path, moments=()):
    """Returns what ufbx reads. "posed" has the meshes at each (take, time); None is no take."""
    pytest.importorskip("ufbx")
    request = pickle.dumps((str(path), list(moments)))
    script = Path(__file__).with_name("ufbx_script.py")
    run = subprocess.run(
        [sys.executable, "-P", script], input=request, capture_output=True, check=False
    )
    assert run.returncode == 0, run.stderr.decode()[-500:]
    return pickle.loads(run.stdout)


def by_blender(path, moments):
    """Returns the meshes at each (take, time), as Blender's own importer poses them."""
    from support.scenes import bpy, evaluated

    if len(moments) > 1 and moments[0][0] is None:  # The importer starts the first take itself.
        return by_blender(path, moments[:1]) + by_blender(path, moments[1:])
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.fbx(filepath=str(path), anim_offset=0, use_anim=any(t for t, _ in moments))
    scene, posed = bpy.context.scene, []
    # The importer connects a bone at its parent's tail, and it then ignores its location's keys.
    for armature in (obj for obj in scene.objects if obj.type == "ARMATURE"):
        bpy.context.view_layer.objects.active = armature
        bpy.ops.object.mode_set(mode="EDIT")
        armature.data.edit_bones.foreach_set("use_connect", [False] * len(armature.data.bones))
        bpy.ops.object.mode_set(mode="OBJECT")
    for take, time in moments:
        for block in (*bpy.data.objects, *bpy.data.shape_keys) if take else ():
            names = f"{block.name}|{take}"[:63], f"{block.name}|{take}|"[:63]
            own = [a for a in bpy.data.actions if a.name == names[0] or a.name.startswith(names[1])]
            if own:
                data = block.animation_data_create()
                data.action = own[0]
                if slots := getattr(own[0], "slots", None):
                    data.action_slot = slots[0]
        frame = time * scene.render.fps / scene.render.fps_base
        scene.frame_set(int(frame + 1e-4), subframe=max(frame - int(frame + 1e-4), 0))
        meshes = (obj for obj in scene.objects if obj.type == "MESH")
        posed.append({obj.name: [evaluated(obj)[:, [0, 2, 1]] * (1, 1, -1)] for obj in meshes})
    return posed


def by_osteo(asset, take, time):
    """Returns the characters' meshes by name, in a take or else as they were saved."""
    posed = {}
    for character in asset.characters:
        clips = [clip for clip in character.clips if clip.name == take]
        clip = clips[0] if clips else osteo.Clip(character.skeleton)
        pose = clip.sample(time) if clips and clip.skeleton else character.pose
        matrices, values = character.skeleton.skinning_matrices(pose), clip.sample_shapes(time)
        parts = character.mesh_names, character.shapes, character.weights
        for name, shapes, weights in zip(*parts, strict=True):
            own = {key: value for key, value in values.items() if key in shapes.names}
            points = shapes.evaluate(own, weights, matrices, pose=pose, skeleton=character.skeleton)
            posed.setdefault(name, []).append(points)
    return posed


def joined(posed):
    return np.concatenate([points for parts in posed.values() for points in parts])


def error(ours, theirs):
    """Returns the largest distance between a vertex and the same one of theirs, by the size."""
    size = np.linalg.norm(np.ptp(joined(ours), axis=0))
    differences = (np.vstack(ours[name]) - np.vstack(theirs[name]) for name in ours)
    return max(np.linalg.norm(one, axis=1).max() for one in differences) / size


def assert_agrees(path, moments, oracle=lambda *given: by_ufbx(*given)["posed"]):
    asset = osteo.io.load(path)
    for moment, theirs in zip(moments, oracle(path, moments), strict=True):
        assert error(by_osteo(asset, *moment), theirs) < 1e-4, moment


def distance(ours, theirs):
    """Returns how far a vertex of ours can be from the nearest of theirs, by the size."""
    points = joined(ours)
    return KDTree(joined(theirs)).query(points)[0].max() / np.linalg.norm(np.ptp(points, axis=0))


def moments_of(asset, fps, most=2):
    """Returns a frame early and a frame late in each of the first clips."""
    return [
        (clip.name, round((clip.times[0] + share * np.ptp(clip.times)) * fps) / fps)
        for clip in asset.clips[:most]
        for share in (0.3, 0.8)
    ]
