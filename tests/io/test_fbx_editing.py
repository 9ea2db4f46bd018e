"""An FBX that is saved as FBX gets what was asked for, and keeps every other record."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo.batch
import osteo.io
from support import creatures, shapes
from support import fbx_kit as kit
from support.fbx_oracles import assert_agrees, by_blender, by_osteo, by_ufbx, error, joined
from support.walkers import biped, walk

SKIN = {b"Skin", b"Cluster"}
TAKE = {"AnimationStack", "AnimationLayer", "AnimationCurveNode", "AnimationCurve"}


@pytest.fixture(autouse=True)
def no_blender(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OSTEO_BLENDER", "no-such-blender")


def changes(source, output):
    """Returns the objects that changed or went, and the new ones. All else must be as it was."""
    before, after = kit.records_of(Path(source)), kit.records_of(Path(output))
    for name in before.keys() - {"Objects", "Connections", "Definitions", "Takes"}:
        assert after[name] == before[name]
    old, new = ({one[1][0]: one for one in file["Objects"]} for file in (before, after))
    kept = [c for c in before["Connections"] if not (old.keys() - new.keys()) & set(c[1][1:3])]
    assert after["Connections"][: len(kept)] == kept
    changed = [one for id_, one in old.items() if new.get(id_) != one]
    return changed, [one for id_, one in new.items() if id_ not in old]


def kinds(objects):
    return {name for name, _, _ in objects}


def subtypes(objects):
    return {values[2] for _, values, _ in objects}


def bare_man(**settings):
    """Returns a file with a man in it, under a group that is turned and has pivots."""
    vertices, faces = creatures.person("mitten")
    fbx = kit.Fbx(**settings)
    group = fbx.model("Group", "Null", Lcl_Translation=(3, 0, 9), RotationPivot=(1, 2, 3))
    points = vertices[:, [0, 2, 1]] * (1, -1, 1) if "UpAxis" in settings else vertices
    scale = 100 / settings.get("UnitScaleFactor", 1)
    fbx.geometry(fbx.model("Man", "Mesh", group), scale * points, faces)
    return fbx


@pytest.mark.parametrize("form", [{}, {"version": 7500}, {"text": True}])
def test_a_file_that_is_only_saved_keeps_its_records(form):
    source = kit.tube(**kit.TUBES["all"]).save(Path("in.fbx"), **form)
    osteo.io.load(source).save("out.fbx")
    whole = source.read_bytes() if "text" in form else source.read_bytes()[:-160]  # No footer.
    assert Path("out.fbx").read_bytes()[: len(whole)] == whole


def test_real_files_that_are_only_saved_keep_every_byte(corpus):
    paths = sorted((corpus / "fbx").glob("*.fbx"))
    assert paths
    for path in paths:
        osteo.io.load(path).save("out.fbx")
        assert Path("out.fbx").read_bytes() == path.read_bytes()


@pytest.mark.parametrize("name", kit.TUBES)
def test_bind_changes_the_clusters_alone(name):
    source = kit.tube(**kit.TUBES[name]).save(Path("in.fbx"))
    assert not osteo.batch.bind(source, "out.fbx").failures
    changed, added = changes(source, "out.fbx")
    assert (subtypes(changed), added) == ({b"Cluster"}, [])
    [old], [new] = (osteo.io.load(path).characters for path in (source, "out.fbx"))
    wanted = osteo.auto_weights(old.meshes, old.skeleton)
    assert_allclose(new.weights[0].to_dense(), wanted[0].to_dense(), atol=1e-6)
    assert_agrees(Path("out.fbx"), kit.MOMENTS)


def test_text_stays_text_and_keeps_its_comments_and_line_ends():
    text = kit.as_text(kit.tube(**kit.TUBES["all"]).sections(7400)).replace("\n", "\r\n")
    Path("in.fbx").write_bytes(text.encode())
    assert not osteo.batch.bind("in.fbx", "out.fbx").failures
    written = Path("out.fbx").read_bytes().decode()
    assert written.count("\n") == written.count("\r\n")
    assert written.startswith(text[: text.index("Indexes")])
    assert written.endswith(text[text.index("Deformer::morph") :])
    assert written != text
    assert_agrees(Path("out.fbx"), kit.MOMENTS)


def test_a_joint_that_gets_its_first_weight_gets_a_cluster():
    asset = osteo.io.load(kit.tube(**kit.TUBES["all"]).save(Path("in.fbx")))
    share = kit.POINTS[:, 1:2] / 2
    asset.characters[0].weights = [osteo.Weights.from_dense(np.c_[1 - share, 0 * share, share])]
    asset.save("out.fbx")
    assert subtypes(changes("in.fbx", "out.fbx")[1]) == {b"Cluster"}
    for moment, theirs in zip(kit.MOMENTS, by_ufbx("out.fbx", kit.MOMENTS)["posed"], strict=True):
        assert error(by_osteo(asset, *moment), theirs) < 1e-5


@pytest.mark.parametrize("name", ["plain", "geometric", "all"])
def test_a_skeleton_with_no_skin_is_bound_where_it_stands(name):
    source = kit.tube(**kit.TUBES[name], skinned=False).save(Path("in.fbx"))
    assert not osteo.batch.bind(source, "out.fbx").failures
    changed, added = changes(source, "out.fbx")
    assert (changed, subtypes(added)) == ([], SKIN | {b"BindPose"})
    [before], read = by_ufbx(source, [(None, 0)])["posed"], by_ufbx("out.fbx", [(None, 0)])
    assert error(before, read["posed"][0]) < 1e-6
    assert read["bind_poses"] == 1
    assert_agrees(Path("out.fbx"), kit.MOMENTS)


def test_each_instance_of_a_geometry_gets_its_own_weights():
    fbx = kit.Fbx()
    geometry = fbx.geometry(fbx.model("Low", "Mesh"), 50 * kit.POINTS, kit.QUADS)
    fbx.connect(geometry, fbx.model("High", "Mesh", Lcl_Translation=(0, 105, 0)))
    asset = osteo.io.load(fbx.save(Path("in.fbx")), skeleton=shapes.two_bones())
    asset.save("out.fbx")
    [tubes] = osteo.io.load("out.fbx").characters
    shares = dict(zip(tubes.mesh_names, (w.to_dense().mean(0) for w in tubes.weights), strict=True))
    assert (shares["Low"].argmax(), shares["High"].argmax()) == (0, 1)
    before, after = (by_ufbx(path, [(None, 0)])["posed"][0] for path in ("in.fbx", "out.fbx"))
    assert error(before, after) < 1e-6


@pytest.mark.parametrize("name", kit.TUBES)
@pytest.mark.parametrize("text", [False, True])
def test_a_new_clip_is_a_new_take_and_the_others_stay(name, text):
    source = kit.tube(**kit.TUBES[name], TimeMode=10).save(Path("in.fbx"), text=text)
    asset, times = osteo.io.load(source), np.arange(26) / 25
    turns = osteo.rotations.from_euler(np.outer(times, (2.5, -1.9, 4)))
    asset.add_clip(
        osteo.Clip(
            asset.characters[0].skeleton,
            rotations={"B": osteo.Track(times, turns), "A": osteo.Track(times, turns[::-1])},
            translations={"A": osteo.Track([0, 1], [(0, 0, 0), (0.2, 0.1, -0.4)])},
            shapes={"Bulge": osteo.Track([0, 1], [0.9, 0.1])},
            name="Spin",
        )
    )
    asset.save("out.fbx")
    if not text:
        changed, added = changes(source, "out.fbx")
        assert (changed, kinds(added)) == ([], TAKE)
    moments = [*kit.MOMENTS, ("Spin", 0.2), ("Spin", 0.76)]
    read = by_ufbx("out.fbx", moments)
    assert (read["takes"], read["fps"]) == ({"Bend": (0, 1), "Spin": (0, 1)}, 25)
    for moment, theirs in zip(moments[3:], read["posed"][3:], strict=True):
        assert error(by_osteo(asset, *moment), theirs) < 1e-5
    for before, after in zip(by_ufbx(source, kit.MOMENTS)["posed"], read["posed"], strict=False):
        assert error(before, after) == 0


def test_a_clip_replaces_the_take_of_its_name():
    asset = osteo.io.load(kit.tube().save(Path("in.fbx")))
    turn = osteo.Track([0, 2], [(1, 0, 0, 0), (1, 0, 0, 1)])
    asset.add_clip(osteo.Clip(asset.characters[0].skeleton, rotations={"B": turn}, name="Bend"))
    asset.save("out.fbx", fps=12)
    changed, added = changes("in.fbx", "out.fbx")
    assert kinds(changed) == kinds(added) == TAKE
    assert by_ufbx("out.fbx")["takes"] == {"Bend": (0, 2)}
    keys = [own[0] for _, _, below in added for name, own, _ in below if name == "KeyTime"]
    assert max(len(kit.unpacked(one, "<i8")) for one in keys) == 25


def with_a_flying_box(fbx, layer):
    box = fbx.model("Box", "Mesh")
    fbx.geometry(box, 10 * kit.POINTS, kit.QUADS)
    fbx.animate(layer, box, "Lcl Translation", [0, 3], [(0, 0, 0), (300, 0, 0)])
    return fbx


def test_a_replaced_take_keeps_the_curves_that_a_clip_does_not_hold():
    fbx = kit.tube()
    asset = osteo.io.load(with_a_flying_box(fbx, fbx.ids["AnimLayer::Layer"]).save(Path("in.fbx")))
    turn = osteo.Track([0, 1], [(1, 0, 0, 0), (1, 0, 0, 1)])
    asset.add_clip(osteo.Clip(asset.characters[0].skeleton, rotations={"B": turn}, name="Bend"))
    asset.save("out.fbx")
    [before], [after] = (by_ufbx(path, [("Bend", 1)])["posed"] for path in ("in.fbx", "out.fbx"))
    assert_allclose(after["Box"], before["Box"])
    assert error(by_osteo(asset, "Bend", 1), after) < 1e-5


def test_a_skeletons_take_joins_the_files_own_of_that_name():
    fbx = kit.Fbx()
    geometry = fbx.geometry(fbx.model("Tube", "Mesh"), 100 * kit.POINTS, kit.QUADS)
    rise = fbx.channel(geometry, "Rise", {100: ("Rise", kit.POINTS * 0 + (0, 100, 0))})
    fbx.animate(fbx.layer(fbx.take("Bend", 0, 3)), rise, "DeformPercent", [1, 3], [0, 100])
    rig = kit.tube().save(Path("rig.fbx"))
    osteo.io.load(fbx.save(Path("in.fbx")), skeleton=rig).save("out.fbx")
    read = by_ufbx("out.fbx", [("Bend", 0), ("Bend", 1), ("Bend", 3)])
    assert read["takes"] == {"Bend": (0, 3)}
    assert (
        np.linalg.norm(
            np.diff([joined(p).mean(axis=0) for p in read["posed"]], axis=0), axis=1
        ).min()
        > 0.3
    )


def test_props_and_meshes_with_keys_are_not_bound_and_nothing_is_unless_asked():
    fbx = kit.tube(skinned=False)
    prop = fbx.model("Prop", "Mesh", fbx.ids["Model::C"], Lcl_Scaling=(0.2, 0.2, 0.2))
    fbx.connect(fbx.ids["Geometry::"], prop)
    source = with_a_flying_box(fbx, fbx.ids["AnimLayer::Layer"]).save(Path("in.fbx"))
    osteo.io.load(source).save("same.fbx")
    assert changes(source, "same.fbx") == ([], [])
    assert not osteo.batch.bind(source, "out.fbx").failures
    assert osteo.io.load("out.fbx").characters[0].mesh_names == ("Tube",)
    [before], [after] = (by_ufbx(path, [("Bend", 1)])["posed"] for path in (source, "out.fbx"))
    for name in ("Prop", "Box"):
        assert_allclose(after[name], before[name], atol=1e-6)


def test_only_the_mesh_whose_weights_were_set_changes_and_its_bind_pose_grows():
    fbx = kit.tube()
    other, ids = fbx.model("Other", "Mesh"), fbx.ids
    geometry = fbx.geometry(other, 50 * kit.POINTS, kit.QUADS)
    fbx.skin(other, geometry, {ids["Model::A"]: 0.3 * (kit.POINTS[:, 1] > 1)})
    models = (ids[f"Model::{name}"] for name in ("Tube", "A", "B"))
    entries = (kit.record("PoseNode", Node=m, Matrix=fbx.world[m].T.ravel()) for m in models)
    fbx.add("Pose", "Pose::Bind", "BindPose", *entries, NbPoseNodes=3)
    [tubes] = (asset := osteo.io.load(fbx.save(Path("in.fbx")))).characters
    tubes.weights = [osteo.Weights.from_dense(np.tile([0, 0, 1], (336, 1))), tubes.weights[1]]
    asset.save("out.fbx")
    assert [values[2] for _, values, _ in changes("in.fbx", "out.fbx")[0]] == [
        b"Cluster",
        b"Cluster",
        b"BindPose",
    ]
    [pose] = (
        below for name, _, below in kit.records_of(Path("out.fbx"))["Objects"] if name == "Pose"
    )
    assert (pose[3][1], pose[4][2][0][1]) == ([4], [ids["Model::C"]])


@pytest.mark.parametrize("encoding", ["cp1252", "shift_jis", "gbk", "utf-8-sig", "utf-16"])
def test_text_keeps_its_encoding(encoding):
    fbx = kit.tube()
    name = "tête.png" if encoding == "cp1252" else "顔テクスチャ.png"
    fbx.add("Video", "Video::Face", "Clip", RelativeFilename=name, Content="not base64")
    Path("in.fbx").write_bytes(kit.as_text(fbx.sections(7400)).encode(encoding))
    osteo.io.load("in.fbx").save("out.fbx")
    assert Path("out.fbx").read_bytes() == Path("in.fbx").read_bytes()


def test_rules_of_shapes_that_fbx_cannot_hold_are_reported():
    asset = osteo.io.load(kit.tube().save(Path("in.fbx")))
    deltas = dict.fromkeys(("Bulge", "Elbow"), kit.POINTS / 9)
    rules = {"Elbow": ("B", (1, 1, 0, 0))}
    asset.shapes = [osteo.BlendShapes(kit.POINTS, deltas, pose_correctives=rules)]
    assert asset.save("out.fbx").find("baked_shapes").message.endswith("drive Elbow")
    asset.save("out.glb")
    assert osteo.io.load("out.glb").save("new.fbx").find("baked_shapes")


def test_shapes_are_added_changed_and_removed():
    fbx = kit.tube(**kit.TUBES["all"])
    for name in ("Kept", "Gone"):
        fbx.channel(fbx.ids["Geometry::"], name, {100: (name, kit.POINTS * (0, 9, 0))})
    asset = osteo.io.load(fbx.save(Path("in.fbx")))
    [tube] = asset.shapes
    targets = {
        "Bulge": tube.vertices * 1.1,
        "Kept": tube.evaluate({"Kept": 1}),
        "New": tube.vertices + (0, 0, 0.3),
    }
    deltas = {name: target - tube.vertices for name, target in targets.items()}
    asset.shapes = [osteo.BlendShapes(tube.vertices, deltas)]
    asset.save("out.fbx")
    changed, _ = changes("in.fbx", "out.fbx")
    assert not any(b"Kept" in values[1] for _, values, _ in changed)
    [again] = osteo.io.load("out.fbx").shapes
    assert set(again.names) == set(targets)
    for name, target in targets.items():
        assert_allclose(again.evaluate({name: 1}), target, atol=1e-5)
    assert len(by_ufbx("out.fbx")["shapes"]) == 3
    assert_agrees(Path("out.fbx"), kit.MOMENTS)


@pytest.mark.parametrize("settings", [{}, kit.Z_UP | {"UnitScaleFactor": 2.54}])
def test_rig_adds_joints_a_skin_and_a_take_and_moves_nothing(settings):
    source = bare_man(**settings).save(Path("in.fbx"))
    osteo.io.save_bvh("walk.bvh", walk()[0])
    assert not osteo.batch.rig(source, "out.fbx", animate="walk.bvh").failures
    changed, added = changes(source, "out.fbx")
    assert (changed, kinds(added)) == ([], TAKE | {"Model", "NodeAttribute", "Deformer", "Pose"})
    moments = [(None, 0), ("walk", 0), ("walk", 2)]
    rest, first, last = by_ufbx("out.fbx", moments)["posed"]
    assert error(by_ufbx(source, moments[:1])["posed"][0], rest) < 1e-6
    assert (joined(last) - joined(first)).mean(axis=0) @ (0, 0, 1) > 1
    assert abs(joined(last)[:, 1].min() - joined(rest)[:, 1].min()) < 0.03
    assert_agrees(Path("out.fbx"), moments)


def test_a_skeleton_from_a_scaled_group_is_placed_as_bound_and_blender_agrees():
    pytest.importorskip("bpy", reason="needs Blender: make test BPY=1")
    rig = kit.tube(root={"Lcl_Scaling": (3, 3, 3), "Lcl_Rotation": (90, 0, 0)})
    top = rig.model("Top", "Null", Lcl_Scaling=(2, 2, 2))
    rig.connections[0] = kit.record("C", "OO", rig.ids["Model::Group"], top)
    [root] = (one for one in rig.objects if one[1][1] == "Model::A")
    root[2][0][2].extend(kit.table(Lcl_Translation=(20, 0, 0))[2])  # It is saved off its bind pose.
    [body] = osteo.io.load(rig.save(Path("rig.fbx"))).characters
    bare = kit.Fbx()
    bare.geometry(bare.model("Tube", "Mesh"), 100 * body.meshes[0].vertices, kit.QUADS)
    asset = osteo.io.load(bare.save(Path("in.fbx")), skeleton="rig.fbx")
    assert_allclose(asset.meshes[0].vertices, body.meshes[0].vertices, atol=1e-5)
    asset.save("out.fbx")
    assert_agrees(Path("out.fbx"), [("Bend", 0.5), ("Bend", 1)], by_blender)


def test_retarget_and_ragdoll_add_a_take_and_nothing_else():
    pytest.importorskip("mujoco")
    source = bare_man(**kit.Z_UP).save(Path("bare.fbx"))
    osteo.io.load(source, skeleton=biped()).save("man.fbx")
    osteo.io.save_bvh("walk.bvh", walk()[0])
    assert not osteo.batch.retarget("walk.bvh", "man.fbx", "walking.fbx").failures
    assert not osteo.batch.ragdoll("walking.fbx", "fallen.fbx").failures
    for before, after in (("man.fbx", "walking.fbx"), ("walking.fbx", "fallen.fbx")):
        changed, added = changes(before, after)
        assert (changed, kinds(added)) == ([], TAKE)
    takes = by_ufbx("fallen.fbx")["takes"]
    [fall] = takes.keys() - {"walk"}
    moments = [("walk", 1), (fall, takes[fall][1])]
    upright, lying = (
        joined(posed)[:, 1].max() for posed in by_ufbx("fallen.fbx", moments)["posed"]
    )
    assert lying < 0.6 * upright
    assert_agrees(Path("fallen.fbx"), moments)


def textured(link):
    fbx = kit.tube()
    uvs = kit.record(
        "LayerElementUV",
        0,
        MappingInformationType="ByVertice",
        ReferenceInformationType="Direct",
        UV=kit.POINTS[:, :2].ravel(),
    )
    next(one for one in fbx.objects if one[1][2] == "Mesh" and one[0] == "Geometry")[2].append(uvs)
    material = fbx.add("Material", "Material::Denim", "", to=fbx.ids["Model::Tube"])
    texture = fbx.add("Texture", "Texture::Denim", "", to=(material, "DiffuseColor"))
    fbx.add("Video", "Video::Denim", "Clip", to=texture, RelativeFilename=link)
    Path("models").mkdir()
    return fbx.save(Path("models/in.fbx"))


def test_a_texture_that_the_output_cannot_reach_is_named():
    image = pytest.importorskip("PIL.Image")
    image.new("RGB", (2, 2), "red").save("denim.tga")
    source = textured("..\\denim.tga")
    asset = osteo.io.load(source)
    assert not asset.save("models/out.fbx").findings
    assert "denim.tga" in asset.save("far/away/out.fbx").find("linked_textures").message
    assert "--allow-outside" in asset.save("out.glb").find("lost_textures").message
    assert not osteo.io.load(source, allow_outside=True).save("out.glb").findings
    assert b"\x89PNG" in Path("out.glb").read_bytes()
