"""Blender as the oracle for kinematics, skinning and the files that we write."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo.io
from support import shapes
from support.scenes import add_armature, add_mesh, bpy, evaluated, groups, import_gltf, set_groups


def test_euler_orders_mean_what_they_do_in_blender():
    from mathutils import Euler

    for order in map("".join, itertools.permutations("XYZ")):
        ours = osteo.rotations.to_matrix(osteo.rotations.from_euler([0.3, -1.1, 2], order=order))
        assert_allclose(ours, Euler([0.3, -1.1, 2], order).to_matrix(), atol=1e-6)


def test_frames_from_tails_are_blenders_with_no_roll():
    tails = np.vstack([np.random.default_rng(0).normal(size=(20, 3)), np.eye(3), -np.eye(3)])
    skeleton = osteo.Skeleton(0 * tails, [-1] * len(tails), tails=tails)
    bones = add_armature(skeleton).data.bones
    wanted = [bones[name].matrix_local for name in skeleton.names]
    assert_allclose(skeleton.joint_matrices(), wanted, atol=1e-5)


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("method", ["linear", "dual_quaternion"])
def test_skinning_matches_the_armature_modifier(kernels, method, scaled):
    rng, mesh, skeleton = np.random.default_rng(0), shapes.tube(), shapes.chain(6)
    weights = shapes.bind(mesh, skeleton)
    turns = osteo.rotations.from_vector(rng.normal(0, 0.4, (6, 3)))
    pose = osteo.Pose(turns, rng.normal(0, 0.1, (6, 3)))
    # Only the last bone is scaled unevenly, because a sheared matrix has no unique rotation.
    if scaled:
        pose.scales[:5], pose.scales[5] = rng.uniform(0.7, 1.4, (5, 1)), (1.5, 2, 0.6)

    skin, rig = add_mesh(mesh), add_armature(skeleton)
    set_groups(skin, skeleton.names, weights.to_dense())
    modifier = skin.modifiers.new("Armature", "ARMATURE")
    modifier.object, modifier.use_deform_preserve_volume = rig, method == "dual_quaternion"
    for joint, name in enumerate(skeleton.names):
        bone = rig.pose.bones[name]
        bone.rotation_quaternion, bone.location = pose.rotations[joint], pose.translations[joint]
        bone.scale = pose.scales[joint]

    ours = osteo.skin(mesh[0], weights, skeleton.skinning_matrices(pose), method=method)
    assert_allclose(ours, evaluated(skin), atol=2e-5)
    posed = [rig.pose.bones[name].matrix for name in skeleton.names]
    assert_allclose(skeleton.joint_matrices(pose), posed, atol=1e-5)


def test_blender_imports_the_samples_that_we_bind(sample, tmp_path):
    if b"KHR_draco_mesh_compression" in sample.read_bytes():
        pytest.skip("Draco is refused")
    asset = osteo.io.load(sample)
    for character in asset.characters:
        character.weights = osteo.auto_weights(character.meshes, character.skeleton)
    asset.save(tmp_path / "out.glb")

    imported = import_gltf(tmp_path / "out.glb")
    assert bpy.data.meshes
    assert bool(imported) == bool(asset.characters)
    for rig, skins in imported.items():
        for skin in skins:
            assert_allclose(groups(skin, rig.data.bones.keys()).sum(axis=1), 1, atol=1e-5)
