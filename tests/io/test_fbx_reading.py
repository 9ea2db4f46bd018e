"""FBX files are posed as ufbx and Blender pose them, and damaged ones are refused."""

import contextlib
import random
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import osteo.io
from support import fbx_kit as kit
from support.fbx_kit import MOMENTS, PIVOTS, TUBES, Z_UP
from support.fbx_oracles import assert_agrees, by_blender, by_ufbx, moments_of
from support.fuzzing import ROUNDS, mutated


@pytest.mark.parametrize("name", TUBES)
@pytest.mark.parametrize(
    "form", [{}, {"version": 7500}, {"text": True}], ids=["7.4", "7.5", "text"]
)
def test_a_built_file_is_posed_as_ufbx_poses_it(tmp_path, name, form):
    assert_agrees(kit.tube(**TUBES[name]).save(tmp_path / "a.fbx", **form), MOMENTS)


@pytest.mark.parametrize("name", TUBES)
def test_a_built_file_is_posed_as_blender_poses_it(tmp_path, name):
    pytest.importorskip("bpy", reason="needs Blender: make test BPY=1")
    # Between keys, Blender's importer blends quaternions where FBX blends angles.
    at_keys = [(None, 0), ("Bend", 0.5), ("Bend", 1)]
    assert_agrees(kit.tube(**TUBES[name]).save(tmp_path / "a.fbx"), at_keys, by_blender)


def test_a_joint_that_was_bound_at_a_scale_is_posed_as_ufbx_poses_it(tmp_path):
    # Blender's importer is no oracle here, since its bones have no scale at rest.
    fbx = kit.tube(upper=PIVOTS | {"Lcl_Scaling": (2, 2, 2)})
    assert_agrees(fbx.save(tmp_path / "a.fbx"), MOMENTS)


def test_real_files_are_posed_as_ufbx_and_blender_pose_them(corpus):
    pytest.importorskip("bpy", reason="needs Blender: make test BPY=1")
    paths = sorted((corpus / "fbx").glob("*.fbx"))
    assert paths
    for path in paths:
        moments = [(None, 0), *moments_of(osteo.io.load(path), 30)]
        assert_agrees(path, moments)
        assert_agrees(path, moments, by_blender)


def test_the_mesh_is_the_control_points_in_order_in_metres_with_y_up(tmp_path):
    fbx = kit.tube(UnitScaleFactor=2.54, **Z_UP)
    [tube] = osteo.io.load(fbx.save(tmp_path / "a.fbx")).characters
    assert_allclose(
        tube.meshes[0].vertices, 2.54 * kit.POINTS[:, [0, 2, 1]] * (1, 1, -1), atol=1e-6
    )
    assert tube.skeleton.names == ("A", "B", "C")
    assert_array_equal(tube.skeleton.deform, [True, True, False])


def test_the_bind_pose_comes_from_the_clusters_and_not_from_the_saved_pose(tmp_path):
    fbx = kit.tube()
    for name, change in (
        ("A", {"Lcl_Translation": (50, 9, 0)}),
        ("B", {"Lcl_Rotation": (70, 0, 0)}),
    ):
        [model] = (one for one in fbx.objects if one[1][1] == f"Model::{name}")
        model[2][0][2].extend(kit.table(**change)[2])
    path = fbx.save(tmp_path / "a.fbx")
    [tube] = osteo.io.load(path).characters
    assert_allclose(tube.meshes[0].vertices, kit.POINTS, atol=1e-6)
    assert_allclose(tube.skeleton.heads, [(0, 0, 0), (0, 1, 0), (0, 2, 0)], atol=1e-6)
    assert_agrees(path, MOMENTS)


@pytest.mark.parametrize("inherit_type", [0, 1, 2])
def test_a_parents_changing_scale_reaches_a_joint_as_its_inherit_type_says(tmp_path, inherit_type):
    fbx = kit.tube(lower={"InheritType": inherit_type})
    layer = fbx.ids["AnimLayer::Layer"]
    fbx.animate(layer, fbx.ids["Model::A"], "Lcl Scaling", [0, 1], [(1, 1, 1), (2, 2, 2)])
    assert_agrees(fbx.save(tmp_path / "a.fbx"), MOMENTS)


def test_a_joint_that_cancels_an_uneven_scale_is_reported(tmp_path):
    fbx = kit.tube(lower={"InheritType": 2})
    layer = fbx.ids["AnimLayer::Layer"]
    fbx.animate(layer, fbx.ids["Model::A"], "Lcl Scaling", [0, 1], [(1, 1, 1), (1, 2, 1)])
    assert (
        "cancelled on B"
        in osteo.io.load(fbx.save(tmp_path / "a.fbx")).report.find("lost_shear").message
    )


WEIGHTS = struct.unpack("<f", struct.pack("<HH", 6000, 1500))[0]
CURVES = {
    "constant": {"flags": kit.CONSTANT},
    "constant next": {"flags": kit.CONSTANT | 0x100},
    "user": {"flags": kit.CUBIC | kit.USER, "data": (90, -40, 0, 0)},
    "weighted": {"flags": kit.CUBIC | kit.USER | 0x3000000, "data": (90, -40, WEIGHTS, 0)},
    "auto": {"flags": kit.CUBIC | kit.AUTO},
    "biased": {"flags": kit.CUBIC | kit.AUTO, "data": (40, 25, 0, 0)},
    "time independent": {"flags": kit.CUBIC | kit.AUTO | 0x2000},
    "clamped": {"flags": kit.CUBIC | kit.AUTO | 0x1000},
    "no overshoot": {"flags": kit.CUBIC | kit.AUTO | 0x6000},
    "tcb": {"flags": kit.CUBIC | kit.TCB, "data": (0.2, -0.3, 0.4, 0)},
    "repeat": {"ends": "RR"},
    "mirror": {"ends": "MM"},
    "accumulate": {"ends": "AA"},
}


@pytest.mark.parametrize("name", CURVES)
@pytest.mark.parametrize("text", [False, True])
def test_curves_are_evaluated_as_ufbx_evaluates_them(tmp_path, name, text):
    fbx = kit.tube()
    layer = fbx.layer(fbx.take("Wave", 0, 4))
    angles = [(0, 0, 5), (40, 10, 5), (45, -30, 20), (10, 0, 60)]
    times = [1.05, 1.25, 1.75, 2.1]
    fbx.animate(layer, fbx.ids["Model::B"], "Lcl Rotation", times, angles, **CURVES[name])
    moments = [("Wave", frame / 30) for frame in (2, 20, 35, 44, 50, 58, 70, 115)]
    assert_agrees(fbx.save(tmp_path / "a.fbx", text=text), moments)


@pytest.mark.parametrize("mode", [0, 1, 2])
@pytest.mark.parametrize("by_channel", [0, 1])
def test_layers_are_blended_into_one_clip(tmp_path, mode, by_channel):
    fbx = kit.tube()
    modes = {"RotationAccumulationMode": by_channel, "ScaleAccumulationMode": by_channel}
    layer = fbx.layer(fbx.ids["AnimStack::Bend"], BlendMode=mode, Weight=60.0, **modes)
    fbx.animate(layer, fbx.ids["Model::B"], "Lcl Rotation", [0, 1], [(5, 0, 9), (0, 60, 30)])
    fbx.animate(layer, fbx.ids["Model::B"], "Lcl Scaling", [0, 1], [(1, 1, 1), (1.5, 1.5, 1.5)])
    fbx.animate(layer, fbx.ids["Model::A"], "Lcl Translation", [0, 1], [(0, 0, 0), (0, 0, 40)])
    path = fbx.save(tmp_path / "a.fbx")
    assert [clip.name for clip in osteo.io.load(path).clips] == ["Bend"]
    assert_agrees(path, MOMENTS)


@pytest.mark.parametrize("mode", [0, 1, 2])
def test_a_muted_layer_does_nothing(tmp_path, mode):
    fbx = kit.tube()
    layer = fbx.layer(fbx.ids["AnimStack::Bend"], BlendMode=mode, Mute=True)
    fbx.animate(layer, fbx.ids["Model::B"], "Lcl Rotation", [0, 1], [(0, 0, 90), (0, 0, 90)])
    plain = by_ufbx(kit.tube().save(tmp_path / "plain.fbx"), MOMENTS)["posed"]
    assert_agrees(fbx.save(tmp_path / "a.fbx"), MOMENTS, lambda *_: plain)


def test_a_second_skin_is_reported(tmp_path):
    fbx = kit.tube()
    fbx.skin(fbx.ids["Model::Tube"], fbx.ids["Geometry::"], {fbx.ids["Model::C"]: np.ones(336)})
    assert (
        "Tube" in osteo.io.load(fbx.save(tmp_path / "a.fbx")).report.find("several_skins").message
    )


def test_a_take_with_no_keys_is_no_clip(tmp_path):
    fbx = kit.tube()
    fbx.layer(fbx.take("Take 001", 0, 2))
    assert [clip.name for clip in osteo.io.load(fbx.save(tmp_path / "a.fbx")).clips] == ["Bend"]


def test_in_betweens_follow_their_channel(tmp_path):
    fbx = kit.tube()
    targets = {40: ("Half", kit.POINTS * (0, 20, 0)), 100: ("Lean", kit.POINTS[:, [1, 0, 2]] * 30)}
    lean = fbx.channel(fbx.ids["Geometry::"], "Lean", targets)
    fbx.animate(fbx.ids["AnimLayer::Layer"], lean, "DeformPercent", [0, 1], [0, 100])
    path = fbx.save(tmp_path / "a.fbx")
    assert osteo.io.load(path).shapes[0].inbetweens == {"Half": ("Lean", 0.4)}
    assert_agrees(path, MOMENTS)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_text_is_read_however_it_was_saved(tmp_path, encoding):
    text = kit.as_text(kit.tube().sections(7400)).replace(
        "Model::B", "Model::Coudé à &quot;B&quot;"
    )
    (path := tmp_path / "a.fbx").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert osteo.io.load(path).characters[0].skeleton.names[1] == 'Coudé à "B"'


def nested(depth):
    return [("Deep", [], nested(depth - 1))] if depth else []


def chain(count):
    fbx, parent = kit.Fbx(), 0
    for _ in range(count):
        parent = fbx.add("Model", "Model::link", "Null", to=parent)
    return kit.as_binary(fbx.sections(7400), 7400)


def cycle():
    fbx = kit.Fbx()
    first = fbx.add("Model", "Model::Egg", "Null")
    fbx.connect(first, fbx.add("Model", "Model::Hen", "Null", to=first))
    return kit.as_binary(fbx.sections(7400), 7400)


def with_faces(faces, points=kit.POINTS):
    fbx = kit.Fbx()
    fbx.geometry(fbx.model("Tube", "Mesh"), points, faces)
    return kit.as_binary(fbx.sections(7400), 7400)


def endless():
    fbx = kit.tube()
    layer = fbx.layer(fbx.take("Forever", 0, 10**7))
    fbx.animate(layer, fbx.ids["Model::B"], "Lcl Rotation", [0, 10**7], [(0, 0, 0), (9, 9, 9)])
    return kit.as_binary(fbx.sections(7400), 7400)


WHOLE, TEXT = kit.as_binary(kit.tube().sections(7400), 7400), kit.as_text(kit.tube().sections(7400))
BAD = {
    "the file is empty": lambda: b"",
    "it is not FBX": lambda: b"<html><body>Not found</body></html>",
    "it is FBX 6.1, and Osteo reads FBX 7": lambda: kit.as_binary(kit.tube().sections(6100), 6100),
    "it is FBX 6.1,": lambda: kit.as_text(kit.tube().sections(6100)).encode(),
    "it is cut short, at": lambda: WHOLE[: len(WHOLE) // 2],
    "it is cut short, inside Connections": lambda: TEXT[:-2].encode(),
    "its header is damaged": lambda: WHOLE.replace(b"\0", b" "),
    "cannot be unpacked": lambda: WHOLE.replace(b"x\x9c", b"xx", 1),
    r"at line \d+: Vertices has wrong numbers": lambda: TEXT.replace("*1008", "*1011", 1).encode(),
    "Git LFS pointer": lambda: b"version https://git-lfs.github.com/spec/v1\n",
    "nested more than 32 deep": lambda: kit.as_binary(nested(40), 7400),
    "records are nested more": lambda: b"A: {" * 10**5,
    "nested over the limit of 1,000": lambda: chain(1001),
    "form a cycle": cycle,
    "far more numbers": lambda: kit.as_binary([kit.record("A", np.zeros(10**7, "i4"))], 7400),
    "'Tube' has vertex 400, of 336": lambda: with_faces([(0, 1, 400)]),
    "'Tube' has a vertex that is not finite": lambda: with_faces([(0, 1, 2)], kit.POINTS * np.nan),
    "the take 'Forever' asks for": endless,
}


@pytest.mark.parametrize("words", BAD)
def test_a_bad_file_is_refused_in_one_line_that_names_the_cause(tmp_path, words):
    (path := tmp_path / "bad.fbx").write_bytes(BAD[words]())
    with pytest.raises(osteo.InputError, match=rf"\A.*bad\.fbx: .*{words}.*\Z"):
        osteo.io.load(path)


@pytest.mark.parametrize("form", ["binary", "plain binary", "text"])
def test_a_changed_file_is_bound_or_refused(tmp_path, form, monkeypatch):
    monkeypatch.setattr(kit, "POINTS", kit.POINTS[::4][:12])
    monkeypatch.setattr(kit, "QUADS", [(0, 1, 4, 3), (1, 2, 5, 4), (4, 5, 8), (6, 7, 10, 11, 9)])
    path = kit.tube(**TUBES["all"]).save(tmp_path / "a.fbx", text=form == "text")
    if form == "plain binary":  # Osteo leaves small arrays uncompressed, so numbers change too.
        osteo.io.load(path).save(tmp_path / "a.glb")
        osteo.io.load(tmp_path / "a.glb").save(path)
    whole, chance, refused = path.read_bytes(), random.Random(form), ROUNDS
    for _ in range(ROUNDS):
        data = mutated(whole, chance)
        if form != "text" and chance.random() < 0.8:  # A change of length is refused at once.
            at = chance.randrange(len(whole))
            data = whole[:at] + chance.randbytes(1) + whole[at + 1 :]
        path.write_bytes(data)
        with contextlib.suppress(osteo.InputError):
            asset = osteo.io.load(path)
            for one in asset.characters:
                one.weights = osteo.auto_weights(one.meshes, one.skeleton, refine=False)
            for clip in asset.clips:
                asset.add_clip(clip)
            asset.save(tmp_path / chance.choice(["out.fbx", "out.glb"]))
            refused -= 1
    assert 0 < refused < ROUNDS
