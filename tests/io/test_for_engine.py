"""Exports for engines, played back by the tests' own glTF reader."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import osteo
import osteo.io
from support import animals, avatars, bodies, shapes
from support.gltf_kit import File, translation

TIMES = [0, 1, 2]


def rigged(joints=None, **top):
    """Returns a file of joints below one node, with a small tube on each that is no control.

    `joints` has by name a parent, a position and a role. Each tube also has some of its parent.
    """
    joints, file = joints or bodies.with_controls(), File()
    names = list(joints)
    for name, (parent, head, _) in joints.items():
        offset = np.subtract(head, joints[parent][1] if parent else 0)
        children = [names.index(other) for other in names if joints[other][0] == name]
        file.add("nodes", name=name, translation=offset.tolist(), children=children)
    tops = [index for index, name in enumerate(names) if not joints[name][0]]
    file.add("nodes", name="Armature", children=tops, **top)
    file.add_skin(list(range(len(names))), [translation(*head) for _, head, _ in joints.values()])
    body = [name for name in names if joints[name][2] not in ("ROOT", "CONTROL")]
    vertices, faces = shapes.tube(0.04, 0.1, 3, 5)
    mesh = shapes.joined(*((vertices + joints[name][1], faces) for name in body))
    pairs = [[n, joints[n][0] if joints[n][0] in body else n] for n in body]
    slots = np.repeat([[*map(names.index, pair), 0, 0] for pair in pairs], len(vertices), axis=0)
    values = np.where(slots[:, :1] == slots[:, 1:2], [1, 0, 0, 0], [0.75, 0.25, 0, 0])
    file.add_mesh(mesh, np.where(values > 0, slots, 0), values, skin=0, name="Skin")
    return file


def index(file, name):
    return [node.get("name") for node in file.tree["nodes"]].index(name)


def wriggling(file, more=()):
    random = np.random.default_rng(2)
    keys = {
        (node, "rotation"): Rotation.from_rotvec(random.normal(0, 0.3, (3, 3))).as_quat()
        for node in file.tree["skins"][0]["joints"]
    }
    keys[0, "translation"] = np.add(file.tree["nodes"][0]["translation"], np.diag([0, 0.1, 0.5]))
    keys |= {(index(file, name), path): values for (name, path), values in dict(more).items()}
    return avatars.animate(file, keys, name="Move")


def at(file, time):
    """Returns the file with its nodes as its animation has them at a time that has keys."""
    posed, animation = copy.deepcopy(file), file.tree["animations"][0]
    for channel in animation["channels"]:
        sampler, target = animation["samplers"][channel["sampler"]], channel["target"]
        key = np.abs(file.array(sampler["input"])[:, 0] - time).argmin()
        posed.tree["nodes"][target["node"]][target["path"]] = file.array(sampler["output"])[key]
    return posed


def parents(file):
    nodes = file.tree["nodes"]
    return {nodes[c]["name"]: node["name"] for node in nodes for c in node.get("children", [])}


@pytest.fixture
def export(tmp_path):
    def run(file, engine="godot", **options):
        asset = osteo.io.load(file.save(tmp_path / "in.glb"))
        report = osteo.io.for_engine(asset, engine, **options).save(tmp_path / "out.glb")
        return File(tmp_path / "out.glb"), report

    return run


def error(source, result):
    moves = [at(source, time).shown() - at(result, time).shown() for time in TIMES]
    return np.linalg.norm(moves, axis=2).max()


@pytest.mark.parametrize(
    ("engine", "line"),
    [
        ("unreal", "root pelvis spine_01 spine_02 clavicle_l upperarm_l lowerarm_l hand_l"),
        ("unity", "Root Hips Spine Chest LeftShoulder LeftUpperArm LeftLowerArm LeftHand"),
        ("godot", "Root Hips Spine Chest LeftShoulder LeftUpperArm LeftLowerArm LeftHand"),
    ],
)
def test_a_biped_loses_its_controls_and_plays_the_same(export, engine, line):
    source = wriggling(rigged())
    result, report = export(source, engine)
    names, [skin] = line.split(), result.tree["skins"]
    assert len(skin["joints"]) == len(bodies.person()) + 1
    assert [parents(result)[name] for name in names[1:]] == names[:-1]
    assert result.tree["scenes"][0]["nodes"] == [index(result, names[0]), index(result, "Skin")]
    assert [finding.kind for finding in report] == ["kept_joints"]
    assert_allclose(result.shown(), source.shown(), atol=1e-6)
    assert error(source, result) < 2e-6
    assert_allclose(at(result, 2).world(0), at(source, 2).world(0), atol=1e-6)
    keys = {s[end] for s in result.tree["animations"][0]["samplers"] for end in ("input", "output")}
    assert result.dead_bytes() == sum(result.array(accessor).nbytes for accessor in keys)


def test_bones_have_the_engines_axes(export):
    def axes(file, name, child):
        frame, end = (file.world(index(file, one)) for one in (name, child))
        along = end[:3, 3] - frame[:3, 3]
        return along @ frame[:3, :3] / np.linalg.norm(along), frame[0, :3]

    godot, unreal = (export(rigged(), engine)[0] for engine in ("godot", "unreal"))
    assert_allclose(axes(godot, "LeftUpperLeg", "LeftLowerLeg"), [(0, 1, 0), (1, 0, 0)], atol=0.03)
    assert_allclose(axes(unreal, "thigh_r", "calf_r"), [(1, 0, 0), (0, 0, -1)], atol=0.03)
    assert_allclose(axes(unreal, "thigh_l", "calf_l")[0], (-1, 0, 0), atol=1e-6)
    assert_allclose(axes(unreal, "upperarm_l", "lowerarm_l")[0], (1, 0, 0), atol=1e-6)


def test_loose_parts_and_twist_joints_are_hung_as_a_body_is_built(export):
    joints = bodies.with_controls()
    for name in ("foot_l", "foot_r", "clavicle_l", "clavicle_r"):
        joints[name] = "root", *joints[name][1:]
    joints["arm_twist_l"] = "upperarm_l", (0.29, 1.35, -0.01), "TWIST"
    joints["lowerarm_l"] = "arm_twist_l", *joints["lowerarm_l"][1:]
    joints["cape"] = "root", (0, 1.4, -0.2), "CLOTH"
    source = wriggling(rigged(joints))
    result, report = export(source, "unreal", parents={"cape": "spine_01"})
    wanted = {"foot_l": "calf_l", "foot_r": "calf_r", "cape": "spine_01"}
    wanted |= {"clavicle_l": "spine_02", "clavicle_r": "spine_02"}
    wanted |= {"upperarm_twist_01_l": "upperarm_l", "lowerarm_l": "upperarm_l"}
    assert wanted.items() <= parents(result).items()
    assert "foot_l from calf_l" in report.find("guessed_parents").message
    assert error(source, result) < 2e-6


def test_another_body_keeps_its_names(export):
    horse = animals.horse()
    joints = {
        name: (horse.names[parent] if parent >= 0 else None, head, "")
        for name, parent, head in zip(horse.names, horse.parents, horse.heads, strict=True)
    }
    source = wriggling(rigged(joints))
    result, report = export(source, "unreal")
    assert {name: p for name, (p, *_) in joints.items() if p}.items() <= parents(result).items()
    assert report.find("names_kept")
    assert error(source, result) < 2e-6


def test_a_scaled_armature_gives_unit_joints_and_vertices_in_model_space(export):
    source = rigged(scale=[-2, 2, 2], rotation=[0, 1, 0, 0])
    primitive = source.skinned()[0][0]
    count = len(source.array(primitive["attributes"]["POSITION"]))
    primitive["attributes"]["NORMAL"] = source.add_array(np.tile([0, 0.6, 0.8], (count, 1)))
    primitive["targets"] = [{"POSITION": source.add_array(np.tile([0, 0, 0.1], (count, 1)))}]
    result, _ = export(wriggling(source, {("Skin", "weights"): [0, 0.5, 1]}))
    moved = result.skinned()[0][0]
    assert not any("scale" in node for node in result.tree["nodes"])
    assert_allclose(result.array(moved["attributes"]["POSITION"]), source.shown(), atol=1e-6)
    assert_allclose(result.array(moved["attributes"]["NORMAL"])[0], (0, 0.6, -0.8), atol=1e-6)
    assert_allclose(result.array(moved["targets"][0]["POSITION"])[0], (0, 0, -0.2), atol=1e-6)
    faces = source.array(primitive["indices"]).reshape(-1, 3)
    assert (result.array(moved["indices"]).reshape(-1, 3) == faces[:, ::-1]).all()
    assert at(result, 1).tree["nodes"][index(result, "Skin")]["weights"] == 0.5
    assert error(source, result) < 1e-5


def test_an_odd_stance_is_kept_and_reported(export):
    source = rigged(scale=[100] * 3, rotation=[0, 1, 0, 0], translation=[500, 0, 0])
    result, report = export(source)
    assert_allclose(result.shown(), source.shown(), atol=1e-3)
    assert all(w in report.find("odd_stance").message for w in ("front", "origin", "m high"))


def test_two_skeletons_are_joined(export):
    source = rigged()
    pet = source.add("nodes", name="pet", translation=[2, 0, 0])
    source.add("nodes", mesh=0, skin=source.add_skin([pet] * 64, [np.eye(4)] * 64), name="Twin")
    result, report = export(source)
    assert parents(result)["pet"] == "Root"
    assert report.find("joined_skeletons")
    assert_allclose(result.shown(), source.shown(), atol=1e-6)


def test_props_and_sockets_stay_on_their_bones(export):
    source = rigged()
    nodes = source.tree["nodes"]
    source.add_mesh(shapes.tube(), name="Head", translation=[0, 0.2, 0], scale=[0.1, 0.2, 0.1])
    source.add("nodes", name="holder", translation=[0.1, 0, 0], children=[len(nodes) - 1])
    source.add("nodes", name="socket_gun", translation=[0, 0, 0.1])
    nodes[index(source, "ik_hand_l")]["children"] = [len(nodes) - 2]
    nodes[index(source, "hand_r")]["children"] = [len(nodes) - 1]
    wriggling(source, {("holder", "translation"): np.eye(3)})
    result, _ = export(source, keep="socket_*")
    assert parents(result)["Head_2"] == "ik_hand_l"
    assert parents(result)["socket_gun"] == "RightHand"
    for old, new in (("Head", "Head_2"), ("socket_gun", "socket_gun")):
        for before, after in ((source, result), (at(source, 1), at(result, 1))):
            wanted = before.world(index(source, old))
            assert_allclose(after.world(index(result, new)), wanted, atol=1e-6)


def test_the_loss_of_stretch_is_measured(export):
    source = wriggling(rigged(), {("spine_01", "scale"): [(1, 1, 1), (0.9, 1.2, 0.9), (1, 1, 1)]})
    result, report = export(source, "unreal")
    assert report.find("lost_shear").value == pytest.approx(error(source, result), rel=0.02)
    hand = at(result, 1).world(index(result, "hand_l"))
    assert_allclose(hand[:3, 3], at(source, 1).world(index(source, "hand_l"))[:3, 3], atol=1e-6)
    assert np.linalg.cond(hand[:3, :3]) < 1.4


def test_a_joint_may_be_scaled_to_nothing(export):
    source = wriggling(rigged(), {("lowerarm_l", "scale"): [(1, 1, 1), (0, 0, 0), (2, 2, 2)]})
    assert error(source, export(source)[0]) < 1e-4


def test_influences_are_limited(export):
    result, report = export(rigged(), max_influences=1)
    assert (np.count_nonzero(result.dense(*result.skinned()[0]), axis=1) == 1).all()
    assert report.find("displacement").value > 0


def test_an_avatars_own_table_names_its_joints(export):
    result, report = export(avatars.avatar(named=False), "unreal")
    assert parents(result)["calf_l"] == "thigh_l"
    assert "VRMC_vrm" in report.find("lost_extensions").message
    assert not {"extensions", "extensionsUsed"} & result.tree.keys()


def test_the_asset_is_left_unchanged(tmp_path):
    asset = osteo.io.load(wriggling(rigged()).save(tmp_path / "in.glb"))
    asset.save(tmp_path / "before.glb")
    osteo.io.for_engine(asset, "unreal")
    assert not asset.save(tmp_path / "after.glb")
    assert (tmp_path / "after.glb").read_bytes() == (tmp_path / "before.glb").read_bytes()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"engine": "maya"}, "engine must be one of"),
        ({"keep": "haed"}, "nothing is named 'haed'; did you mean 'head'"),
        ({"parents": {"head": "nape"}}, "parents: there is no joint named 'nape'"),
        ({"parents": {"neck": "head"}}, "parents: .*cycle"),
        ({"max_influences": 0}, "max_influences"),
    ],
)
def test_bad_options_are_refused(export, options, words):
    with pytest.raises(osteo.InputError, match=words):
        export(rigged(), **options)


def test_a_bare_mesh_is_refused(export):
    file = File()
    file.add_mesh(shapes.tube())
    with pytest.raises(osteo.InputError, match="no skinned mesh"):
        export(file)


@pytest.mark.parametrize("name", ["raylib_robot", "quaternius_stegosaurus", "godot_robot"])
def test_real_characters_with_controls_play_the_same(corpus, name):
    asset = osteo.io.load(corpus / "characters" / f"{name}.glb")
    [old], [new] = asset.characters, osteo.io.for_engine(asset, "unity").characters
    assert (new.skeleton.parents < 0).sum() == 1
    assert [clip.name for clip in new.clips] == [clip.name for clip in old.clips]
    times = new.clips[0].times[::5]
    for before, after in zip(
        old.bake(old.clips[0], times), new.bake(new.clips[0], times), strict=True
    ):
        assert_allclose(after.values, before.values, atol=1e-4 * np.ptp(before.values))
