"""Maya's weight files: what is written, which deformers are read, and how joints are matched."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo
from osteo.io import load_weights, save_weights
from support import maya_files, shapes
from support.maya_files import layers

POINTS = np.random.default_rng(1).random((40, 3)) * (1, 2, 0.5)
MESH, NAMES = osteo.Mesh(POINTS, []), ["hips", "spine", "arm.L", "hand"]
DENSE = maya_files.random_weights(40, 4)
WEIGHTS = osteo.Weights.from_dense(DENSE)


def skeleton(names=NAMES, parents=(-1, 0, 1, 2)):
    return osteo.Skeleton(shapes.chain(len(names)).heads, list(parents), names=names)


def kinds(weights):
    return {finding.kind: finding.severity for finding in weights.report}


@pytest.fixture(params=[".json", ".xml"])
def path(request, tmp_path):
    return tmp_path / f"skin{request.param}"


def load(path, weights, bones=None, types=None, **options):
    maya_files.write(path, {"bodyShape": POINTS}, weights, types=types)
    return load_weights(path, MESH, bones or skeleton(), **options)


@pytest.mark.parametrize("size", [1e-6, 1, 1e6])
def test_saved_weights_come_back(path, size):
    mesh, bones = osteo.Mesh(POINTS * size, []), skeleton(["a&b", '<"c">', "左腕", "d e"])
    save_weights(path, mesh, WEIGHTS, bones)
    loaded = load_weights(path, mesh, bones)
    assert_allclose(loaded.to_dense(), DENSE, atol=2e-7)
    assert not loaded.report


def test_json_has_mayas_layout(tmp_path):
    save_weights(tmp_path / "a.json", MESH, WEIGHTS, skeleton(), shape="bodyShape", scale=100)
    tree = json.loads((tmp_path / "a.json").read_text())["deformerWeight"]
    assert tree["headerInfo"] == {"fileName": "a.json", "worldMatrix": np.eye(4).ravel().tolist()}
    assert tree["deformers"] == [{"name": "skinCluster1", "type": "skinCluster", "attributes": []}]
    [shape] = tree["shapes"]
    assert_allclose([point["value"] for point in shape.pop("points")], POINTS * 100, atol=1e-6)
    assert shape == {"name": "bodyShape", "group": 0, "stride": 3, "size": 40, "max": 40}
    for layer, wanted in zip(tree["weights"], layers(DENSE, NAMES), strict=True):
        points = [[list(p.values()) for p in one.pop("points")] for one in (layer, wanted)]
        assert_allclose(*points, atol=1e-6)
        assert layer == wanted


def test_xml_has_mayas_layout(tmp_path):
    save_weights(tmp_path / "a.xml", MESH, WEIGHTS, skeleton(), shape="bodyShape")
    root = ElementTree.parse(tmp_path / "a.xml").getroot()
    assert [e.tag for e in (root, *root)] == ["deformerWeight", "headerInfo", "shape"] + [
        "weights"
    ] * 4
    assert_allclose([list(map(float, p.get("value").split())) for p in root[1]], POINTS, atol=1e-8)
    for element, wanted in zip(root[2:], layers(DENSE, NAMES), strict=True):
        points = [(int(p.get("index")), float(p.get("value"))) for p in element.iter("point")]
        assert_allclose(points, [list(p.values()) for p in wanted.pop("points")], atol=1e-6)
        assert element.attrib == {key: str(value) for key, value in wanted.items()}


def test_a_refused_save_leaves_the_old_file(path):
    path.write_text("old")
    with pytest.raises(osteo.InputError, match="several joints are named 'b'"):
        save_weights(path, MESH, WEIGHTS, skeleton(["a", "b", "b", "c"], (-1, 0, 0, 0)))
    with pytest.raises(osteo.InputError, match=r"must end in \.json or \.xml"):
        save_weights(path.with_suffix(".txt"), MESH, WEIGHTS, skeleton())
    assert [(file, file.read_text()) for file in path.parent.iterdir()] == [(path, "old")]


def test_meshes_of_one_name_are_saved_as_one_shape(path):
    meshes = [osteo.Mesh(part, []) for part in np.split(POINTS, [10, 25])]
    parts = list(map(osteo.Weights.from_dense, np.split(DENSE, [10, 25])))
    save_weights(path, meshes, parts, skeleton(), shape=["body", "body", "hat"])
    body = load_weights(path, osteo.Mesh(POINTS[:25], []), skeleton(), shape="body")
    assert_allclose(body.to_dense(), DENSE[:25], atol=1e-6)
    assert not body.report
    loaded = load_weights(path, meshes, skeleton())
    assert_allclose(np.vstack([part.to_dense() for part in loaded]), DENSE, atol=1e-6)


@pytest.mark.parametrize(
    "spell",
    [
        "hero:rig:{}".format,
        "|world|ns:group|ns:{}".format,
        lambda name: name.replace(".", "_"),
        lambda name: "nsFBXASC058" + name.replace(".", "FBXASC046"),
        str.upper,
    ],
)
def test_joints_are_matched_past_namespaces_paths_and_mayas_spelling(path, spell):
    loaded = load(path, layers(DENSE, list(map(spell, NAMES)))[::-1])
    assert_allclose(loaded.to_dense(), DENSE, atol=1e-5)
    assert not loaded.report


@pytest.mark.parametrize("prefix", ["", "other:", "mixamorig_"])
def test_the_skeleton_may_have_the_namespace(path, prefix):
    bones = skeleton([f"mixamorig:{name}" for name in NAMES])
    loaded = load(path, layers(DENSE, [prefix + name for name in NAMES]), bones)
    assert_allclose(loaded.to_dense(), DENSE, atol=1e-5)


def test_joints_of_one_name_are_told_apart_by_their_paths(path):
    bones = skeleton(["left", "hand", "right", "hand"], (-1, 0, -1, 2))
    names = ["left", "|all|a:left|a:hand", "right", "right|hand"]
    assert_allclose(load(path, layers(DENSE, names), bones).to_dense(), DENSE, atol=1e-5)
    save_weights(path, MESH, WEIGHTS, bones)
    assert '"right|hand"' in path.read_text()
    assert_allclose(load_weights(path, MESH, bones).to_dense(), DENSE, atol=1e-6)


def test_an_ambiguous_name_is_refused_until_it_is_renamed(path):
    bones, weights = skeleton(["hips", "a:hand", "arm.L", "b:hand"]), layers(DENSE, NAMES)
    with pytest.raises(
        osteo.InputError, match=r"'hand' could be any of hips\|a:hand, arm.L\|b:hand"
    ):
        load(path, weights, bones)
    loaded = load(path, weights, bones, rename={"hand": "b:hand", "spine": 1})
    assert_allclose(loaded.to_dense(), DENSE, atol=1e-5)


def test_two_names_for_one_joint_warn_unless_that_was_asked_for(path):
    weights, wanted = layers(DENSE, ["hips", "spine", "a:hand", "b:hand"]), DENSE[:, 2:].sum(1)
    loaded = load(path, weights)
    assert kinds(loaded) == {"merged_joints": "warning"}
    assert_allclose(loaded.to_dense()[:, 3], wanted, atol=1e-5)
    assert not load(path, weights, rename={"a:hand": "hand"}).report


def test_a_missing_joints_weight_goes_to_the_others(path):
    dense = np.vstack([(0, 0, 0, 1), DENSE[1:]])
    weights = layers(np.c_[dense, np.zeros(40)], [*NAMES[:3], "tail", "unused"])
    loaded = load(path, weights)
    missing = loaded.report.find("missing_joints")
    assert (missing.severity, missing.message[-6:]) == ("warning", ": tail")
    assert missing.vertices.tolist() == np.flatnonzero(dense[:, 3]).tolist()
    assert loaded.report.find("unweighted_vertices").vertices.tolist() == [0]
    wanted = dense[1:, :3] / dense[1:, :3].sum(axis=1, keepdims=True)
    assert_allclose(loaded.to_dense()[1:, :3], wanted, atol=1e-5)


def test_another_skeleton_is_refused(path):
    with pytest.raises(osteo.InputError, match="none of its joints: it names a, b, c and 1 more"):
        load(path, layers(DENSE, "abcd"))


@pytest.mark.parametrize("default", [-1.0, 0.25, 1.0])
def test_an_unlisted_vertex_has_the_default_value(path, default):
    dense = np.vstack([np.full(4, 0.25), np.eye(4), DENSE[5:]])
    assert_allclose(load(path, layers(dense, NAMES, default=default)).to_dense(), dense, atol=1e-5)


def test_only_sums_beyond_mayas_rounding_are_reported(path):
    assert not load(path, layers(DENSE, NAMES, digits=3)).report
    halved = load(path, layers(DENSE / 2, NAMES))
    assert kinds(halved) == {"uneven_sums": "note"}
    assert_allclose(halved.to_dense(), DENSE, atol=1e-5)


@pytest.mark.parametrize("typed", [False, True])
def test_other_deformers_are_left_out(path, typed):
    others = layers(DENSE[:, :2], ["baseLayer", "hand"], deformer="face", default=1.0)
    others += layers(DENSE[:, :1], ["baseLayer"], deformer="cluster1", default=1.0)
    skin = layers(np.c_[DENSE, DENSE[:, 0]], [*NAMES, "baseLayer"], deformer="bind")
    types = {"face": "blendShape", "cluster1": "cluster", "bind": "skinCluster"} if typed else None
    loaded = load(path, others + skin, types=types)
    assert_allclose(loaded.to_dense(), DENSE, atol=1e-5)
    assert kinds(loaded) == {"other_deformers": "note"}
    with pytest.raises(osteo.InputError, match="no skinCluster's weights, only those of face, clu"):
        load(path, others, types=types)


def test_a_second_skin_cluster_is_read_on_request(path):
    weights = layers(DENSE, NAMES) + layers(DENSE[::-1], NAMES, deformer="ns:skinCluster2")
    first, second = load(path, weights), load(path, weights, deformer="skinCluster2")
    assert (kinds(first), kinds(second)) == ({"several_skins": "warning"}, {})
    assert_allclose([first.to_dense(), second.to_dense()], [DENSE, DENSE[::-1]], atol=1e-5)
    with pytest.raises(osteo.InputError, match="no deformer 'x', only skinCluster1, ns:skinCl"):
        load(path, weights, deformer="x")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_any_encoding_is_read(path, encoding):
    names = ["Hüfte", "Rücken", "épaule", "main"]
    text = maya_files.write(path, {"bodyShape": POINTS}, layers(DENSE, names)).read_text("utf-8")
    path.write_text(f"\n{text}", encoding, newline="\r\n")
    assert_allclose(load_weights(path, MESH, skeleton(names)).to_dense(), DENSE, atol=1e-5)


def test_accents_may_be_composed_or_not(path):
    loaded = load(path, layers(DENSE, ["Hu\u0308fte", *NAMES[1:]]), skeleton(["Hüfte", *NAMES[1:]]))
    assert_allclose(loaded.to_dense(), DENSE, atol=1e-5)
