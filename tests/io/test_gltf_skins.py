"""Skins are read and written as the glTF specification defines them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import osteo.io
from support import shapes
from support.gltf_kit import File, nonsense, rebind, skinned_tube, translation, two_joints

TUBE = shapes.tube()
CLEAN = shapes.bind(TUBE, shapes.two_joints()).to_dense()
TRIANGLE = np.eye(3), [[0, 1, 2]]


def flat_rig(count):
    file = File()
    joints = [file.add("nodes", translation=[j, 0, 0]) for j in range(count)]
    file.add_skin(joints, [translation(j, 0, 0) for j in joints])
    return file


def shown_by_osteo(character):
    matrices = character.skeleton.skinning_matrices(character.pose)
    parts = zip(character.meshes, character.weights, strict=True)
    return np.vstack([osteo.skin(mesh.vertices, weights, matrices) for mesh, weights in parts])


@pytest.mark.parametrize("bits", [8, 16, 32])
def test_weights_that_do_not_sum_to_one_are_repaired(tmp_path, bits):
    file = flat_rig(4)
    points = np.array([[0, 0, 0], [1, 0, 1], [2, 1, 0], [3, 0.1, 0], [1, 1, 1]]) + [0, 0, 100]
    for node in file.tree["nodes"]:
        node["translation"][2] = 100
    file.tree["skins"][0] = file.tree["skins"][
        file.add_skin([0, 1, 2, 3], [translation(j, 0, 100) for j in range(4)])
    ]
    joints = [[0, 1, 2, 3], [1, 2, 0, 0], [2, 3, 0, 0], [0, 0, 0, 0], [3, 1, 3, 0]]
    values = [[0.3, 0.3, 0.3, 0.1], [0.5, 0.3, 0, 0], [1, 1, 0, 0], [0] * 4, [0.3, 0.4, 0.3, 0]]
    file.add_mesh((points, [[0, 1, 2], [1, 3, 2], [0, 4, 1]]), joints, values, skin=0)

    asset = osteo.io.load(file.save(tmp_path / "in.glb"))
    assert_array_equal(asset.characters[0].weights[0].report.warnings[0].vertices, [3])
    report = asset.save(tmp_path / "out.glb", bits=bits)
    assert_array_equal(report.find("unweighted_vertices").vertices, [3])
    saved = File(tmp_path / "out.glb")
    [(primitive, skin)] = saved.skinned()
    wanted = [
        [0.3, 0.3, 0.3, 0.1],
        [0, 0.625, 0.375, 0],
        [0, 0, 0.5, 0.5],
        [0, 0, 0, 1],
        [0, 0.4, 0, 0.6],
    ]
    assert_allclose(saved.dense(primitive, skin), wanted, atol=max(1 / (2**bits - 1), 1e-7))
    assert saved.sets(primitive, "WEIGHTS").dtype.itemsize * 8 == bits
    assert_allclose(saved.shown(), points, atol=1e-4)


def test_a_second_set_is_read_kept_and_limited_by_weight(tmp_path):
    file = flat_rig(8)
    file.add_mesh(TRIANGLE, [range(8)] * 3, [[0.05] * 4 + [0.2] * 4] * 3, skin=0)
    asset = osteo.io.load(file.save(tmp_path / "in.glb"))
    [character] = asset.characters
    [weights], skeleton = character.weights, character.skeleton
    moved = skeleton.skinning_matrices(skeleton.pose(translations={6: [0, 0, 1]}))
    assert_allclose(osteo.skin(np.eye(3), weights, moved), np.eye(3) + [0, 0, 0.2], atol=1e-6)

    asset.save(tmp_path / "eight.glb")
    eight = File(tmp_path / "eight.glb")
    assert_allclose(eight.dense(*eight.skinned()[0]), [[0.05] * 4 + [0.2] * 4] * 3, atol=1e-7)

    character.weights = [osteo.Weights(weights.joints, weights.values, max_influences=4)]
    asset.save(tmp_path / "four.glb")
    four = File(tmp_path / "four.glb")
    assert_allclose(four.dense(*four.skinned()[0]), [[0] * 4 + [0.25] * 4] * 3)
    assert "JOINTS_1" not in four.skinned()[0][0]["attributes"]


def test_the_bind_pose_is_weighted_and_the_saved_pose_is_kept(tmp_path):
    file = File()
    file.add("nodes", name="A", children=[1])
    bend = Rotation.from_euler("z", 45, degrees=True)
    file.add("nodes", name="B", translation=[0, 1, 0], rotation=bend.as_quat().tolist())
    file.add_skin([1, 0], [translation(0, 1, 0), np.eye(4)])
    file.add_mesh(TUBE, *nonsense(len(CLEAN)), skin=0)
    saved = rebind(file.save(tmp_path / "in.glb"), tmp_path / "out.glb")

    assert_allclose(saved.dense(*saved.skinned()[0])[:, ::-1], CLEAN, atol=1e-3)
    assert saved.apart_from_weights() == file.apart_from_weights()
    [character] = osteo.io.load(tmp_path / "out.glb").characters
    assert character.skeleton.names == ("B", "A")
    assert_allclose(character.meshes[0].vertices, TUBE[0], atol=1e-6)
    assert_allclose(shown_by_osteo(character), saved.shown(), atol=1e-5)
    assert_allclose(saved.shown()[-1], bend.apply([0, 1.05, 0]) + [0, 1, 0], atol=1e-5)


def test_centimetres_under_a_corrective_parent(tmp_path):
    file, turn = File(), Rotation.from_euler("x", 90, degrees=True)
    file.add("nodes", children=[1], scale=[0.01] * 3, rotation=turn.as_quat().tolist())
    file.add("nodes", name="A", children=[2])
    file.add("nodes", name="B", translation=[0, 100, 0])
    file.add_skin([1, 2], [np.eye(4), translation(0, 100, 0)])
    file.add_mesh((100 * TUBE[0], TUBE[1]), *nonsense(len(CLEAN)), skin=0, translation=[7, 8, 9])
    saved = rebind(file.save(tmp_path / "in.glb"), tmp_path / "out.glb")

    assert_allclose(saved.dense(*saved.skinned()[0]), CLEAN, atol=1e-3)
    assert_allclose(saved.shown(), turn.apply(TUBE[0]), atol=1e-5)
    [character] = osteo.io.load(tmp_path / "out.glb").characters
    [mesh], [weights], skeleton = character.meshes, character.weights, character.skeleton
    assert_allclose(mesh.vertices, turn.apply(TUBE[0]), atol=1e-5)
    travelled = skeleton.skinning_matrices(skeleton.pose(translations={"A": [100, 0, 0]}))
    assert_allclose(
        osteo.skin(mesh.vertices, weights, travelled), mesh.vertices + [1, 0, 0], atol=1e-5
    )


def test_only_joints_that_carry_weight_deform(tmp_path):
    file = flat_rig(3)
    file.add_mesh(TRIANGLE, [[2, 1, 0, 0]] * 3, [[1, 0, 0, 0]] * 3, skin=0)
    [character] = osteo.io.load(file.save(tmp_path / "in.glb")).characters
    assert character.skeleton.deform.tolist() == [False, False, True]


@pytest.mark.parametrize("values", [None, 0, np.nan, -1])
def test_with_no_usable_weight_all_joints_deform(tmp_path, values):
    file = two_joints()
    table = (
        [] if values is None else [np.full((len(CLEAN), 4), 9), np.full((len(CLEAN), 4), values)]
    )
    file.add_mesh(TUBE, *table, skin=0)
    saved = rebind(file.save(tmp_path / "in.glb"), tmp_path / "out.glb")
    assert_allclose(saved.dense(*saved.skinned()[0]), CLEAN, atol=1e-3)


def test_skins_that_share_joints_are_one_character_in_one_space(tmp_path):
    file = skinned_tube()
    sleeve = shapes.moved(shapes.tube(0.12, 1, 11, closed=False), (0, 0.5, 0))
    file.add_skin([1, 0], [translation(5, 1, 0), translation(5, 0, 0)])
    file.add_mesh(shapes.moved(sleeve, (5, 0, 0)), *nonsense(len(sleeve[0])), skin=1)
    saved = rebind(file.save(tmp_path / "in.glb"), tmp_path / "out.glb")
    assert len(osteo.io.load(tmp_path / "out.glb").characters) == 1
    wanted = shapes.bind(shapes.joined(TUBE, sleeve), shapes.two_joints()).to_dense()[
        len(TUBE[0]) :
    ]
    assert_allclose(saved.dense(*saved.skinned()[1])[:, ::-1], wanted, atol=1e-3)


def test_a_mesh_gets_only_the_joints_of_its_own_skin(tmp_path):
    file = skinned_tube()
    file.add_mesh(shapes.tube(0.2), skin=file.add_skin([0], [np.eye(4)]))
    saved = rebind(file.save(tmp_path / "in.glb"), tmp_path / "out.glb")
    assert_allclose(saved.dense(*saved.skinned()[1]), 1)


def test_separate_skeletons_in_one_place_do_not_take_each_others_meshes(tmp_path):
    file = skinned_tube()
    other = [file.add("nodes", translation=[0, y, 0]) for y in (0, 2)]
    skin = file.add_skin(other, [np.eye(4), translation(0, 2, 0)])
    file.add_mesh(TUBE, *nonsense(len(CLEAN)), skin=skin)
    saved = rebind(file.save(tmp_path / "in.glb"), tmp_path / "out.glb")
    assert len(osteo.io.load(tmp_path / "out.glb").characters) == 2
    assert_allclose(saved.dense(*saved.skinned()[0]), CLEAN, atol=1e-3)


def test_a_joint_with_a_zero_bind_matrix_is_borne(tmp_path):
    file = skinned_tube()
    file.tree["skins"][0]["joints"].append(file.add("nodes", scale=[0, 0, 0]))
    inverses = [np.eye(4), translation(0, -1, 0).T, np.zeros((4, 4))]
    file.tree["skins"][0]["inverseBindMatrices"] = file.add_array(inverses)
    saved = rebind(file.save(tmp_path / "in.glb"), tmp_path / "out.glb")
    assert_allclose(saved.dense(*saved.skinned()[0])[:, :2], CLEAN, atol=1e-3)


def test_more_than_256_joints_widen_the_indices(tmp_path):
    file = flat_rig(300)
    file.add_mesh(
        (np.eye(3) * 0.1 + [299, 0, 0], TRIANGLE[1]), np.zeros((3, 4)), np.zeros((3, 4)), skin=0
    )
    saved = rebind(file.save(tmp_path / "in.glb"), tmp_path / "out.glb")
    assert_array_equal(saved.dense(*saved.skinned()[0]).argmax(axis=1), 299)


@pytest.mark.parametrize(
    ("mode", "triangles"),
    [(4, [[0, 1, 2]]), (5, [[0, 1, 2], [1, 3, 2]]), (6, [[1, 2, 0], [2, 3, 0]]), (1, [])],
)
def test_lists_strips_fans_and_lines_with_no_indices(tmp_path, mode, triangles):
    file = two_joints()
    primitive = file.add_mesh((np.eye(4)[:, :3], [0]), skin=0)
    primitive["mode"] = mode
    del primitive["indices"]
    [character] = osteo.io.load(file.save(tmp_path / "in.glb")).characters
    assert character.meshes[0].triangles.tolist() == triangles


def test_weights_for_another_mesh_are_refused(tmp_path):
    [character] = osteo.io.load(skinned_tube().save(tmp_path / "in.glb")).characters
    with pytest.raises(osteo.InputError, match=r"weights\[0\] are for 8 vertices"):
        character.weights = [shapes.bind(shapes.cube())]


def test_blenders_joint_for_unweighted_vertices_does_not_deform(tmp_path):
    file = flat_rig(3)
    file.tree["nodes"][2]["name"] = "neutral_bone"
    file.add_mesh(TRIANGLE, [[2, 0, 0, 0]] * 3, [[1, 0, 0, 0]] * 3, skin=0)
    [character] = osteo.io.load(file.save(tmp_path / "in.glb")).characters
    assert character.skeleton.deform.tolist() == [True, True, False]


def test_a_seam_between_skins_with_different_joints_stays_closed(tmp_path):
    file, heights = File(), (0, 0.9, 1.1)
    file.add("nodes", children=[1])
    file.add("nodes", children=[2], translation=[0, 0.9, 0])
    file.add("nodes", translation=[0, 0.2, 0], rotation=[0.5**0.5, 0, 0, 0.5**0.5])
    half = shapes.tube(length=1, rings=11, closed=False)
    for first in (0, 1):
        skin = file.add_skin(
            [first, first + 1], [translation(0, y, 0) for y in heights[first:][:2]]
        )
        file.add_mesh(shapes.moved(half, (0, first, 0)), skin=skin)
    shown = rebind(file.save(tmp_path / "in.glb"), tmp_path / "out.glb").shown()
    assert_allclose(shown[160:176], shown[176:192], atol=1e-6)
    assert_allclose(shown[-16:].mean(axis=0), [0, 1.1, 0.9], atol=1e-5)
