"""Unskinned glTF and OBJ, with the skeleton of another file."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import osteo.io
from support import shapes
from support.gltf_kit import File, rebind, skinned_tube, two_joints

TUBE = shapes.tube()
CLEAN = shapes.bind(TUBE, shapes.two_joints()).to_dense()
QUAD = "v 0 0 0\nv 1 0 0\nv 1 2 0\nv 0 2 0\n"


@pytest.fixture
def rig(tmp_path):
    file = skinned_tube()
    keys = {"input": file.add_array([0, 1]), "output": file.add_array([[0, 0, 0, 1], [0, 0, 1, 0]])}
    channels = [{"sampler": 0, "target": {"node": node, "path": "rotation"}} for node in (1, 2)]
    file.add("animations", name="Bend", samplers=[keys], channels=channels)
    return file.save(tmp_path / "rig.glb")


def bind_obj(tmp_path, rig, text, encoding="utf-8"):
    (tmp_path / "in.OBJ").write_bytes(text.encode(encoding))
    return rebind(tmp_path / "in.OBJ", tmp_path / "out.glb", skeleton=rig)


def corners(file, name="POSITION", index=0):
    primitive = file.skinned()[index][0]
    return file.array(primitive["attributes"][name])[file.array(primitive["indices"])[:, 0]]


def test_meshes_are_bound_where_their_nodes_put_them(tmp_path, rig):
    file, turn = File(), Rotation.from_euler("x", 90, degrees=True)
    file.add_mesh(
        (turn.inv().apply(TUBE[0]) * 100, TUBE[1]),
        scale=[0.01] * 3,
        rotation=turn.as_quat().tolist(),
    )
    file.add("nodes", **file.tree["nodes"][0] | {"translation": [0, 0.5, 0]})
    saved = rebind(file.save(tmp_path / "in.glb"), tmp_path / "out.glb", skeleton=rig, refine=False)

    assert_allclose(saved.shown(), np.vstack([TUBE[0], TUBE[0] + [0, 0.5, 0]]), atol=1e-5)
    first, second = (saved.dense(*pair) for pair in saved.skinned())
    alone = shapes.bind(TUBE, refine=False).to_dense()  # The model would notice the other mesh.
    assert_allclose(first, alone, atol=1e-3)
    assert_allclose(second[: 16 * 16], alone[5 * 16 : 21 * 16], atol=1e-3)

    [animation] = saved.tree["animations"]
    [channel] = animation["channels"]
    assert saved.tree["nodes"][channel["target"]["node"]]["name"] == "B"
    assert saved.array(animation["samplers"][0]["output"]).tolist() == [[0, 0, 0, 1], [0, 0, 1, 0]]
    assert len(saved.tree["meshes"]) == 2  # The rig's own mesh stays behind.
    assert saved.tree["scenes"][0]["nodes"] == [0, 1, 2]


@pytest.mark.parametrize("with_skin", [True, False])
def test_a_rig_needs_no_mesh_and_no_skin(tmp_path, with_skin):
    rig, file = two_joints(), File()
    if not with_skin:
        del rig.tree["skins"]
        rig.add("nodes", name="HeroArmature", children=[0])
    file.add_mesh(TUBE)
    skeleton = rig.save(tmp_path / "rig.glb")
    saved = rebind(file.save(tmp_path / "in.glb"), tmp_path / "out.glb", skeleton=skeleton)
    assert_allclose(saved.dense(*saved.skinned()[0]), CLEAN, atol=1e-3)


def test_a_skinned_file_and_a_file_with_no_skeleton_are_refused(tmp_path, rig):
    file = File()
    file.add_mesh(TUBE)
    plain = file.save(tmp_path / "plain.glb")
    with pytest.raises(osteo.InputError, match=r"rig\.glb: it has a skeleton of its own"):
        osteo.io.load(rig, skeleton=rig)
    with pytest.raises(osteo.InputError, match=r"plain\.glb: it has no skeleton"):
        osteo.io.load(plain, skeleton=plain)


def test_an_obj_is_bound(tmp_path, rig):
    lines = [f"v {x} {y} {z}" for x, y, z in TUBE[0]] + [
        f"f {a} {b} {c}" for a, b, c in TUBE[1] + 1
    ]
    saved = bind_obj(tmp_path, rig, "\n".join(lines))
    assert_allclose(saved.shown(), TUBE[0], atol=1e-6)
    assert_allclose(saved.dense(*saved.skinned()[0]), CLEAN, atol=1e-3)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (QUAD + "f 1 2 3 4", "utf-8-sig"),
        (QUAD + "f 1 2 3 4", "utf-16"),
        (("# Modèle\n" + QUAD + "f 1 2 3 4\n").replace("\n", "\r\n"), "cp1252"),
        ((QUAD + "f 1 2 3 4\n").replace("\n", "\r").replace(" ", "\t "), "utf-8"),
        (QUAD + "f -4 -3 \\\n  -2 -1 # the only face\nv 9 9 9\nl 1 2\ns off\n", "utf-8"),
        (QUAD.replace("\n", " 1.0\n") + "f 1// 2// 3// 4//\n", "utf-8"),
    ],
)
def test_an_obj_is_read_however_it_was_saved(tmp_path, rig, text, encoding):
    wanted = [[0, 0, 0], [1, 0, 0], [1, 2, 0], [1, 2, 0], [0, 2, 0], [0, 0, 0]]
    assert corners(bind_obj(tmp_path, rig, text, encoding)).tolist() == wanted


def test_objects_materials_uvs_normals_and_colours_carry_over(tmp_path, rig):
    (tmp_path / "bark 2.png").write_bytes(b"\x89PNG bark")
    (tmp_path / "my look.mtl").write_text(
        "newmtl red\nKd 1 0 0\nd 0.5\nnewmtl wood\nmap_Kd -s 1 1 1 C:\\art\\bark 2.png\n"
    )
    text = (
        "mtllib my look.mtl\n" + QUAD.replace("\n", " 1 0.5 0\n") + "vt 0 0\nvt 1 0.25\nvn 0 0 2\n"
    )
    text += "o First\nusemtl wood\nf 1/1/1 2/2/1 3/2/1\no Second\nusemtl red\nf 1 3 4\n"
    saved = bind_obj(tmp_path, rig, text)

    assert [mesh["name"] for mesh in saved.tree["meshes"]] == ["First", "Second"]
    assert corners(saved, "TEXCOORD_0").tolist() == [[0, 1], [1, 0.75], [1, 0.75]]
    assert corners(saved, "NORMAL").tolist() == [[0, 0, 1]] * 3
    assert_allclose(corners(saved, "COLOR_0", 1), [[1, 0.214, 0]] * 3, atol=1e-3)
    wood, red = (material["pbrMetallicRoughness"] for material in saved.tree["materials"])
    assert red["baseColorFactor"] == [1, 0, 0, 0.5]
    image = saved.tree["images"][
        saved.tree["textures"][wood["baseColorTexture"]["index"]]["source"]
    ]
    assert saved.view(image["bufferView"]) == b"\x89PNG bark"


def test_the_faces_of_an_object_and_a_material_are_gathered_from_the_whole_obj(tmp_path, rig):
    text = QUAD + "vt 1 0\nvn 0 0 1\ng Unused\ng A\nusemtl red\nf 1//1 2//1 3//1\n"
    text += "g B\nf 2/1/1 3/1/1 4/1/1\ng A\nusemtl blue\nf 4//1 1//1 2//1\n"
    text += "g\nusemtl red\nf 1 3 4\n"
    tree = bind_obj(tmp_path, rig, text).tree
    found = [
        (
            mesh["name"],
            tree["materials"][p["material"]]["name"],
            {"NORMAL", "TEXCOORD_0"} & {*p["attributes"]},
        )
        for mesh in tree["meshes"]
        for p in mesh["primitives"]
    ]
    assert found == [
        ("A", "red", set()),
        ("A", "blue", {"NORMAL"}),
        ("B", "red", {"NORMAL", "TEXCOORD_0"}),
    ]
    points = np.array([[0, 0, 0], [1, 0, 0], [1, 2, 0], [0, 2, 0]])
    wanted = [[0, 1, 2], [0, 2, 3]], [[3, 0, 1]], [[1, 2, 3]]
    for mesh, faces in zip(osteo.io.load(tmp_path / "in.OBJ").meshes, wanted, strict=True):
        assert mesh.vertices[mesh.triangles].tolist() == points[faces].tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (QUAD, "it has no faces"),
        (QUAD + "f 1 2 5", "line 5: a face uses vertex 5, but the file has 4"),
        (QUAD + "f 0 1 2", "line 5: a face uses vertex 0"),
        (QUAD + "\nf 1 2 x", "line 6: a face's corner"),
        (QUAD + "vt 0 0\nf 1/1 2/1 3/2", "line 6: a face uses texture coordinate 2"),
        (QUAD + "v 1,5 2 3\nf 1 2 3", "line 5: a vertex needs 3 finite numbers"),
        (QUAD + "v 1 nan 3\nf 1 2 3", "line 5: a vertex needs 3 finite numbers"),
        (QUAD + "f 1 2 3\nv 1 2", "line 6: a vertex needs 3"),
    ],
)
def test_a_bad_obj_gives_its_line(tmp_path, rig, text, message):
    with pytest.raises(osteo.InputError, match=f"in.OBJ: {message}"):
        bind_obj(tmp_path, rig, text)


def test_a_texture_is_found_by_its_full_path_but_not_outside_the_folder(tmp_path, rig, monkeypatch):
    (tmp_path / "art").mkdir()
    monkeypatch.chdir(tmp_path / "art")
    for path in (Path("near.png"), Path("../far.png")):
        path.write_bytes(b"\x89PNG")
    Path("a.mtl").write_text(f"newmtl a\nmap_Kd {Path.cwd()}/near.png\nnewmtl b\nmap_Kd ../far.png")
    faces = "".join(f"usemtl {name}\nf 1/1 2/1 3/1\n" for name in "ab")
    Path("a.obj").write_text("mtllib a.mtl\nvt 0 0\n" + QUAD + faces)
    [warning] = osteo.io.load("a.obj", skeleton=rig).save("out.glb").warnings
    assert "'../far.png' is not in the OBJ's folder" in warning.message
    assert len(File("out.glb").tree["images"]) == 1


def test_an_animation_that_the_skeleton_overrides_is_reported(tmp_path, rig):
    file = File()
    file.add_mesh(TUBE, name="Door")
    keys = {"input": file.add_array([0, 1]), "output": file.add_array(np.eye(3)[:2])}
    channel = {"sampler": 0, "target": {"node": 0, "path": "translation"}}
    file.add("animations", samplers=[keys], channels=[channel])
    report = osteo.io.load(file.save(tmp_path / "in.glb"), skeleton=rig).save(tmp_path / "out.glb")
    assert "Door" in report.find("overridden_animations").message


def test_flat_art_is_exported_with_control_points_as_an_ordinary_skin(tmp_path):
    vertices, faces = shapes.grid(12, 6, 0.1)
    lines = [f"v {x} {y} {z}" for x, y, z in vertices] + [f"f {a} {b} {c}" for a, b, c in faces + 1]
    (tmp_path / "art.obj").write_text("\n".join(lines))
    heads = [(0.1, 0.2, 0), (1, 0.3, 0), (0.5, 0.5, 0)]
    controls = osteo.Skeleton(heads, [-1] * 3, names=["left", "right", "top"])
    asset = osteo.io.load(tmp_path / "art.obj", skeleton=controls)
    [art] = asset.characters
    art.weights = osteo.biharmonic_weights(art.meshes, controls)
    asset.save(tmp_path / "art.glb")

    [saved] = osteo.io.load(tmp_path / "art.glb").characters
    assert saved.skeleton.names == controls.names
    np.testing.assert_allclose(saved.skeleton.heads, heads, atol=1e-6)
    np.testing.assert_allclose(saved.weights[0].to_dense(), art.weights[0].to_dense(), atol=1e-6)
    nearest = np.linalg.norm(saved.meshes[0].vertices[:, None] - heads, axis=2).argmin(axis=0)
    assert np.array_equal(saved.weights[0].to_dense()[nearest], np.eye(3))


def test_a_skeleton_keeps_its_order_and_frames_in_a_file(tmp_path):
    (tmp_path / "a.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3")
    heads, turns = np.eye(3), osteo.rotations.from_vector(np.eye(3))
    given = osteo.Skeleton(
        heads, [2, 0, -1], orientations=turns, scales=[[2] * 3, [1] * 3, [3] * 3]
    )
    [character] = osteo.io.load(tmp_path / "a.obj", skeleton=given).characters
    assert character.skeleton.parents.tolist() == [2, 0, -1]
    posed = character.skeleton.joint_matrices(character.pose)
    np.testing.assert_allclose(posed, given.joint_matrices(), atol=1e-6)
