"""FBX, USD and .blend, made and judged by the `bpy` module."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from PIL import Image

import osteo.batch
import osteo.io
from osteo.cli import main
from support import shapes
from support.gltf_kit import skinned_tube
from support.scenes import add_armature, add_mesh, bpy, evaluated, groups, set_groups

POINTS, TRIANGLES = shapes.tube(closed=False)
QUADS = TRIANGLES.reshape(-1, 6)[:, [0, 1, 2, 5]]
WANTED = osteo.auto_weights(osteo.Mesh(POINTS, QUADS), shapes.two_bones()).to_dense()
HEAT = osteo.auto_weights(osteo.Mesh(POINTS, QUADS), shapes.two_bones(), refine=False).to_dense()


@pytest.fixture(autouse=True)
def scene(tmp_path, monkeypatch):
    """Builds a tube of quads with wrong weights, a texture, a shape key and a ten-frame bend."""
    monkeypatch.chdir(tmp_path)
    bpy.ops.wm.read_homefile(use_empty=True)
    skin, rig = add_mesh((POINTS, QUADS)), add_armature(shapes.two_bones())
    skin.parent = skin.modifiers.new("Armature", "ARMATURE").object = rig
    set_groups(skin, "AB", np.full((len(POINTS), 2), 0.5))
    skin.shape_key_add(name="Basis")
    skin.shape_key_add(name="Bulge").data[0].co.x += 0.5
    skin.data.shape_keys.key_blocks["Bulge"].value = 0
    skin.data.uv_layers.new()
    Image.new("RGB", (4, 4), "red").save("red.png")
    material = bpy.data.materials.new("Denim")
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    nodes = material.node_tree.nodes
    texture = nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.load(str(tmp_path / "red.png"))
    material.node_tree.links.new(texture.outputs[0], nodes["Principled BSDF"].inputs[0])
    skin.data.materials.append(material)
    for frame, turn in ((1, (1, 0, 0, 0)), (10, (0.5**0.5, 0.5**0.5, 0, 0))):
        rig.pose.bones["B"].rotation_quaternion = turn
        rig.pose.bones["B"].keyframe_insert("rotation_quaternion", frame=frame)
    bpy.context.scene.frame_end = 10
    bpy.context.scene.frame_set(1)


def save(name):
    if name.endswith("fbx"):
        options = {"path_mode": "COPY", "embed_textures": True, "use_mesh_modifiers": False}
        bpy.ops.export_scene.fbx(filepath=name, **options)
    elif name.endswith("blend"):
        bpy.ops.wm.save_as_mainfile(filepath=str(Path(name).absolute()))
        bpy.ops.file.make_paths_relative()
        bpy.ops.wm.save_mainfile()
    elif name.endswith("glb"):
        bpy.ops.export_scene.gltf(filepath=name)
    else:
        bpy.ops.wm.usd_export(filepath=str(Path(name).absolute()), export_animation=True)


def reopen(name):
    bpy.ops.wm.read_homefile(use_empty=True)
    kinds = {".fbx": bpy.ops.import_scene.fbx, ".glb": bpy.ops.import_scene.gltf}
    kinds[".blend"] = bpy.ops.wm.open_mainfile
    kinds.get(Path(name).suffix, bpy.ops.wm.usd_import)(filepath=str(Path(name).absolute()))
    [skin] = (obj for obj in bpy.data.objects if obj.type == "MESH" and obj.modifiers)
    return skin


def bind(*words):
    return CliRunner().invoke(main, ["bind", *words], catch_exceptions=False)


@pytest.mark.parametrize(
    "route",
    [
        *("fbx-fbx", "blend-blend", "usdc-usda", "blend-usdz"),
        *("fbx-glb", "glb-fbx", "fbx-blend", "blend-fbx", "fbx-usdc", "usdc-fbx"),
    ],
)
def test_a_character_comes_back_with_its_animation_materials_and_shape_keys(route):
    source, output = map("{}.{}".format, ("in", "far/away/out"), route.split("-"))
    save(source)
    result = bind(source, "-o", output, "--no-refine")  # Only some formats keep the tails.
    assert (result.exit_code, result.stderr) == (0, "")
    skin = reopen(output)
    if "glb" not in route:
        assert [len(polygon.vertices) for polygon in skin.data.polygons] == [4] * len(QUADS)
    bpy.context.scene.frame_set(0)
    rest = evaluated(skin)
    own = np.linalg.norm(rest[:, None] - POINTS, axis=2).argmin(axis=1)
    assert_allclose(rest, POINTS[own], atol=1e-3)
    assert_allclose(groups(skin, "AB"), HEAT[own], atol=0.02)
    bpy.context.scene.frame_set(20)
    assert_allclose(evaluated(skin)[rest[:, 1] > 1.99].mean(axis=0), (0, 1, 1), atol=0.02)

    basis, bulge = skin.data.shape_keys.key_blocks
    assert bulge.name == "Bulge"
    moves = [
        (skin.matrix_world.to_3x3() @ (a.co - b.co)).length
        for a, b in zip(bulge.data, basis.data, strict=True)
    ]
    assert max(moves) == pytest.approx(0.5, abs=1e-4)
    assert skin.active_material.name == "Denim"
    [image] = (
        node.image for node in skin.active_material.node_tree.nodes if node.type == "TEX_IMAGE"
    )
    assert image.pixels[:3] == (1, 0, 0)


def test_a_blend_is_bound_though_nothing_in_it_is_yet_and_its_scripts_do_not_run(tmp_path):
    skin = bpy.data.objects["Skin"]
    skin.modifiers.clear()
    skin.vertex_groups.clear()
    text = bpy.data.texts.new("start.py")
    text.write(f"open({str(tmp_path / 'ran')!r}, 'w')")
    text.use_module = True
    save("in.blend")
    assert "336 vertices with no weight" in str(osteo.batch.check("in.blend").failures[0].reason)
    assert bind("in.blend", "-o", "out.blend").exit_code == 0
    assert not Path("ran").exists()
    assert_allclose(groups(reopen("out.blend"), "AB"), WANTED, atol=1e-3)


def test_an_fbx_can_give_the_skeleton():
    save("rig.fbx")
    Path("flag.obj").write_text("v 0 0 -0.1\nv 0 0.1 -1.9\nv 0.1 0 -1.9\nf 1 2 3\n")
    assert bind("flag.obj", "--skeleton", "rig.fbx", "-o", "out.glb").exit_code == 0
    [flag] = osteo.io.load("out.glb").characters
    assert [flag.skeleton.names[j] for j in flag.weights[0].joints[1:, 0]] == ["B", "B"]


def test_the_program_serves_as_well_as_the_module(monkeypatch):
    monkeypatch.setenv("OSTEO_BLENDER", os.environ.get("BLENDER") or pytest.skip("needs BLENDER"))
    save("in.fbx")
    assert bind("in.fbx", "-o", "out.blend", "--no-refine").exit_code == 0
    skin = reopen("out.blend")
    bpy.context.scene.frame_set(0)
    own = np.linalg.norm(evaluated(skin)[:, None] - POINTS, axis=2).argmin(axis=1)
    assert_allclose(groups(skin, "AB"), HEAT[own], atol=0.02)


def test_a_blend_goes_to_an_engine_with_its_quads_and_its_frame_rate():
    save("in.blend")
    assert not osteo.batch.export("in.blend", "out.fbx", engine="unity").failures
    assert [len(face.vertices) for face in reopen("out.fbx").data.polygons] == [4] * len(QUADS)
    assert bpy.context.scene.render.fps == 24


@pytest.mark.parametrize("name", ["bad.blend", "bad.usdc"])
def test_a_damaged_file_is_refused_in_one_line(name):
    Path(name).write_bytes(bytes(range(200)))
    result = bind(name, "-o", "out.glb")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert f"{name}: Blender cannot open it" in result.stderr


def test_with_no_blender_the_message_says_how_to_get_one(monkeypatch):
    asset = osteo.io.load(skinned_tube().save(Path("in.glb")))
    monkeypatch.delitem(sys.modules, "bpy")
    monkeypatch.setattr(sys, "path", [path for path in sys.path if "site-packages" not in path])
    monkeypatch.setenv("PATH", "")
    with pytest.raises(osteo.OsteoError, match="need Blender: pip install bpy, or put blender on"):
        asset.save("out.usdc")


def test_takes_keep_their_names_and_their_own_shape_keys():
    asset = osteo.io.load(skinned_tube().save(Path("in.glb")))
    [tube], skeleton = asset.shapes, asset.characters[0].skeleton
    asset.shapes = [tube.with_shape("Bulge", tube.vertices * [2, 1, 2])]
    for name, value in (("Bow|Idle", 0.25), ("Sword|Idle", 0.75)):
        turns = osteo.Track([0, 1], [(1, 0, 0, 0), (1, value, 0, 0)])
        bulge = {"Bulge": osteo.Track([0, 1], [0, value])}
        asset.add_clip(osteo.Clip(skeleton, rotations={"B": turns}, shapes=bulge, name=name))
    asset.save("in.fbx")
    assert bind("in.fbx", "-o", "out.fbx").exit_code == 0
    ends = {c.name: c.sample_shapes(1)["Bulge"] for c in osteo.io.load("out.fbx").clips}
    assert ends == pytest.approx({"Bow|Idle": 0.25, "Sword|Idle": 0.75}, abs=1e-3)
    assert "only Bow|Idle is kept" in bind("out.fbx", "-o", "out.usdc").stderr


def test_an_fbx_keeps_its_units_and_axes():
    axes = {"axis_up": "Z", "axis_forward": "Y", "apply_scale_options": "FBX_SCALE_ALL"}
    bpy.ops.export_scene.fbx(filepath="in.fbx", **axes)
    assert bind("in.fbx", "-o", "out.fbx").exit_code == 0
    from io_scene_fbx import parse_fbx

    before, after = (
        next(one for one in parse_fbx.parse(name)[0].elems if one.id == b"GlobalSettings")
        .elems[1]
        .elems[:9]
        for name in ("in.fbx", "out.fbx")
    )
    assert before == after


@pytest.mark.parametrize(
    ("words", "left_out"),
    [
        ("bind -o out.blend", None),
        ("bind -o out.glb", []),
        ("bind -o out.usda", ["Excluded", "Unrendered"]),
        ("export --engine godot -o out.glb", []),
    ],
)
def test_a_warning_says_what_becomes_of_each_hidden_mesh(words, left_out):
    hidden = {name: add_mesh((POINTS, QUADS)) for name in ("Excluded", "Unrendered", "Unseen")}
    for name, obj in hidden.items():
        obj.name = obj.data.name = name
    hidden["Unrendered"].hide_render = hidden["Unseen"].hide_viewport = True
    spares = bpy.data.collections.new("Spares")
    bpy.context.scene.collection.children.link(spares)
    hidden["Excluded"].users_collection[0].objects.unlink(hidden["Excluded"])
    spares.objects.link(hidden["Excluded"])
    bpy.context.view_layer.layer_collection.children["Spares"].exclude = True
    save("in.blend")
    result = CliRunner().invoke(main, [*words.split(), "in.blend"])
    said = " ".join(result.stderr.split())
    assert result.exit_code == 0
    if left_out is None:
        assert "hidden" not in said
        return
    kept = [name for name in hidden if name not in left_out]
    assert said.count(f"are visible in the output: {', '.join(kept)}") == 1
    assert (f"are left out: {', '.join(left_out)}" in said) == bool(left_out)
    reopen(words.split()[-1])
    assert [name for name in hidden if name in bpy.data.objects] == kept
