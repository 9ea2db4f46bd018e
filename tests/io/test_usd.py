"""The USD that Osteo writes, judged by usd-core, and the layers that it reads."""

import pickle
import subprocess
import sys
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import osteo.batch
import osteo.io
from support import shapes
from support.gltf_kit import nonsense, two_joints
from support.scenes import add_armature, add_mesh, bpy, set_groups

pytestmark = pytest.mark.skipif(not find_spec("pxr"), reason="needs usd-core: make test BPY=1")

READER = Path(shapes.__file__).with_name("usd_reader.py")
POINTS, TRIANGLES = shapes.tube(rings=7, sides=5)
TIMES = np.array([0, 7, 13, 20]) / 30  # The second and the third are on no frame at 24 a second.
TOLERANCE = 1e-4 * np.ptp(POINTS, axis=0).max()


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def picture(colour):
    Image.new("RGB", (2, 2), colour).save(stream := BytesIO(), "PNG")
    return stream.getvalue()


def read_skins(path):
    command = [sys.executable, "-P", READER, path, "skins.pickle", *map(str, TIMES)]
    subprocess.run(command, check=True)
    return pickle.loads(Path("skins.pickle").read_bytes())


def two_tubes():
    """Returns an animated asset of a red tube and an unlit blue one, under a turned node."""
    file = two_joints()
    for index, colour in enumerate(("red", "blue")):
        mesh = POINTS + [0.3 * index, 0, 0], TRIANGLES
        primitive = file.add_mesh(mesh, *nonsense(len(POINTS)), skin=0, name=colour)
        primitive["attributes"]["TEXCOORD_0"] = file.add_array(POINTS[:, :2])
        view = file.add_view(picture(colour))
        image = file.add("images", name="skin", bufferView=view, mimeType="image/png")
        look = {"baseColorTexture": {"index": file.add("textures", source=image)}}
        primitive["material"] = file.add("materials", name=colour, pbrMetallicRoughness=look)
    file.tree["materials"][1]["extensions"] = {"KHR_materials_unlit": {}}
    file.tree["extensionsUsed"] = ["KHR_materials_unlit"]
    file.add("nodes", children=[0], rotation=[0, 0.6, 0, 0.8], translation=[1, 0, 2])
    asset = osteo.io.load(file.save(Path("in.glb")))
    [character] = asset.characters
    character.weights = osteo.auto_weights(character.meshes, character.skeleton)
    asset.shapes = [
        own.with_shape(name, own.vertices * [1.2, 1, 1.1])
        for own, name in zip(asset.shapes, ("Bulge", "Swell"), strict=True)
    ]
    turns = osteo.Track(TIMES, [(1, 0.2, 0, 0), (1, 1, 0, 0), (1, 0, 0, 0.5), (1, 0, 0.3, 0)])
    steps = osteo.Track(TIMES, [(0, 0, 0), (0, 0.2, 0), (0.5, 0, 0), (0, 0, 0.1)])
    values = {"Bulge": [0, 1, 0.25, 0.5], "Swell": [0.5, 0, 1, 0]}
    tracks = {name: osteo.Track(TIMES, own) for name, own in values.items()}
    moves = {"rotations": {"B": turns}, "translations": {"A": steps}, "shapes": tracks}
    asset.add_clip(osteo.Clip(character.skeleton, name="Bend", **moves))
    return asset


def assert_same_skins(path, character, clip):
    """Checks that usd-core finds the character's weights, shapes and motion in the file."""
    skins, names = read_skins(path), character.skeleton.names
    assert len(skins) == len(character.meshes)
    parts = character.meshes, character.weights, character.shapes, character.bake(clip, TIMES)
    for mesh, weights, own_shapes, track in zip(*parts, strict=True):
        distances = [np.linalg.norm(mesh.vertices[:, None] - s["rest"], axis=2) for s in skins]
        nearest = np.argmin([table.min(axis=1).max() for table in distances])
        skin, rows = skins[nearest], distances[nearest].argmin(axis=1)
        assert distances[nearest].min(axis=0).max() < TOLERANCE
        assert_allclose(skin["rest"][rows], mesh.vertices, atol=TOLERANCE)
        assert_allclose(skin["weights"].sum(axis=1), 1, atol=1e-5)
        columns = [skin["joints"].index(name) for name in names]
        assert_allclose(skin["weights"][rows][:, columns], weights.to_dense(), atol=1e-4)
        assert list(skin["shapes"]) == list(own_shapes.names)
        for name, points in skin["shapes"].items():
            assert_allclose(points[rows], mesh.vertices + own_shapes.deltas(name), atol=TOLERANCE)
        assert_allclose(skin["posed"][:, rows], track.values, atol=TOLERANCE)
        assert_allclose(skin["span"], TIMES[[0, -1]], atol=1e-6)
    return skins


def textures(skins):
    return {name: data for skin in skins for name, (_, data) in skin["materials"].items()}


@pytest.mark.parametrize(("first", "second"), [("usdc", "usdz"), ("usdz", "usdc")])
def test_a_skin_from_gltf_and_then_from_usd(first, second):
    asset, wanted = two_tubes(), {colour: picture(colour) for colour in ("red", "blue")}
    [character], [clip] = asset.characters, asset.clips
    assert not asset.save(f"a.{first}").warnings
    assert textures(assert_same_skins(f"a.{first}", character, clip)) == wanted

    again = osteo.io.load(f"a.{first}")
    [character], [read] = again.characters, again.clips
    assert read.duration == pytest.approx(clip.duration)
    character.weights = osteo.auto_weights(character.meshes, character.skeleton, refine=False)
    assert not again.save(f"far/b.{second}").warnings
    assert textures(assert_same_skins(f"far/b.{second}", character, read)) == wanted


def test_the_animation_that_is_kept_is_exact_and_takes_nothing_from_one_that_is_lost():
    asset = two_tubes()
    [character] = asset.characters
    turns = osteo.Track(TIMES, [(1, 0, 0, value) for value in (0.4, 0, 0.3, 0.1)])
    # These scales change slightly, and are exact in the half precision that UsdSkel has for them.
    scales = {"A": osteo.Track(TIMES, [(1, 1 + step / 256, 1) for step in (0, 1, 2, 0)])}
    asset.add_clip(
        osteo.Clip(character.skeleton, rotations={"A": turns}, scales=scales, name="Sway")
    )
    [warning] = asset.save("a.usdc").warnings
    assert "only Sway is kept" in warning.message
    assert_same_skins("a.usdc", character, asset.clips[1])


def test_a_skin_from_a_blend_with_a_modifier_and_what_it_loses():
    bpy.ops.wm.read_homefile(use_empty=True)
    scene, half = bpy.context.scene, POINTS + [0.3, 0, 0]
    skin, rig = add_mesh((half, TRIANGLES)), add_armature(shapes.two_bones())
    skin.modifiers.new("Mirror", "MIRROR")
    skin.parent = skin.modifiers.new("Armature", "ARMATURE").object = rig
    set_groups(skin, "AB", np.column_stack([1 - half[:, 1] / 2, half[:, 1] / 2]))
    scene.render.fps, scene.frame_start, scene.frame_end = 30, 0, 20
    for frame, turn in ((0, (0.8, 0, 0, 0.6)), (20, (0.6, 0.8, 0, 0))):
        rig.pose.bones["B"].rotation_quaternion = turn
        rig.pose.bones["B"].keyframe_insert("rotation_quaternion", frame=frame)
    bpy.data.actions.new("Spare").use_fake_user = True
    skin.data.materials.append(glass := bpy.data.materials.new("Glass"))
    if bpy.app.version < (5, 0):
        glass.use_nodes = True
    glass.node_tree.nodes.remove(glass.node_tree.nodes["Principled BSDF"])
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("in.blend").absolute()))

    asset = osteo.io.load("in.blend")
    report = asset.save("out.usdc")
    assert [finding.kind for finding in report.warnings] == ["lost_animations", "lost_materials"]
    [found], [character] = read_skins("out.usdc"), asset.characters
    [mesh], [track] = character.meshes, character.bake(character.clips[0], TIMES)
    rows = np.linalg.norm(mesh.vertices[:, None] - found["rest"], axis=2).argmin(axis=1)
    assert len(found["rest"]) == 2 * len(half)
    assert_allclose(found["rest"][rows], mesh.vertices, atol=TOLERANCE)
    assert_allclose(found["weights"].sum(axis=1), 1, atol=1e-5)
    assert_allclose(found["weights"][rows], character.weights[0].to_dense(), atol=1e-4)
    assert_allclose(found["posed"][:, rows], track.values, atol=TOLERANCE)


def test_the_layers_of_a_file_are_tracked_and_never_overwritten():
    two_tubes().save("parts/body.usda")
    Path("in").mkdir()
    Path("in/a.usda").write_text(
        '#usda 1.0\n(subLayers = [@../parts/body.usda@, @../parts/later.usda@]\nupAxis = "Z")\n'
        'def "Hat" (references = @../parts/hat.usda@</It>) {}\n'
        'def "Bag" (payload = @../parts/bag.usda@</It>) {}\n'
    )
    for name in ("hat", "bag"):
        Path(f"parts/{name}.usda").write_text('#usda 1.0\ndef Xform "It" {}\n')

    def status():
        [outcome] = osteo.batch.bind("in", "out", format="glb")
        return outcome.status

    assert (status(), status()) == ("done", "skipped")
    journal = Path("out/.osteo-journal.jsonl").read_text()
    assert all(f"{name}.usda" in journal for name in ("body", "later", "hat", "bag"))
    with Path("parts/body.usda").open("a") as layer:
        layer.write("# Edited\n")
    assert status() == "done"

    before = {path: path.read_bytes() for path in Path("parts").rglob("*.*")}
    [outcome] = osteo.batch.bind("in/a.usda", "parts/body.usda")
    assert "also an input" in outcome.reason
    assert {path: path.read_bytes() for path in Path("parts").rglob("*.*")} == before
