import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo.io
from osteo import face
from support import shapes
from support.scenes import (
    add_armature,
    add_mesh,
    auto_weights,
    bpy,
    evaluated,
    groups,
    import_gltf,
    select,
    snapshot,
)

TUBE = shapes.tube()


def add_keys(skin, **deltas):
    skin.shape_key_add(name="Basis")
    for name, moves in deltas.items():
        block = skin.shape_key_add(name=name, from_mix=False)
        block.value = 0
        for point, move in zip(
            block.data, np.broadcast_to(moves, (len(block.data), 3)), strict=True
        ):
            point.co = np.array(point.co) + move
    select(skin)
    return skin.data.shape_keys.key_blocks


def farthest(points, others):
    """Returns the one-sided Hausdorff distance from `points` to `others`."""
    from mathutils.kdtree import KDTree

    tree = KDTree(len(others))
    for index, point in enumerate(others):
        tree.insert(point, index)
    tree.balance()
    return max(tree.find(point)[2] for point in points)


def test_a_real_face_speaks_and_turns_as_blender_shows_it(corpus, tmp_path):
    asset = osteo.io.load(corpus / "faces" / "makehuman_face.glb")
    [hero] = asset.characters
    cues = [(0, 0.3, "HH"), (0.3, 0.6, "EH"), (0.6, 0.8, "L"), (0.8, 1.3, "OW")]
    speech = face.lip_sync(cues, face.default_visemes(hero.shapes[0].names), fps=24)
    turns = osteo.Track([0, 1], osteo.rotations.from_euler([(0, 0, 0), (0.3, 0.4, 0)]))
    smile = {
        name: osteo.Track([0], [v])
        for name, v in face.default_presets(face.ARKIT_NAMES)["happy"].items()
    }
    clip = osteo.Clip(
        hero.skeleton, rotations={"head": turns, "jaw": turns}, shapes=smile | dict(speech.shapes)
    )
    asset.add_clip(clip)
    asset.save(tmp_path / "out.glb")
    import_gltf(tmp_path / "out.glb")
    for frame in (0, 24):
        bpy.context.scene.frame_set(frame)
        for name, track in zip(hero.mesh_names, hero.bake(clip, [frame / 24]), strict=True):
            [skin] = (t for t in bpy.data.objects if t.type == "MESH" and t.name.startswith(name))
            assert_allclose(
                evaluated(skin)[:, [0, 2, 1]] * [1, 1, -1], track.values[0], atol=1e-5, rtol=0
            )
    assert skin.data.shape_keys.key_blocks["viseme_O"].value > 0.9


def test_an_expression_is_layered_saved_and_set_again(tmp_path):
    keys = add_keys(add_mesh(TUBE), Mouth_Smile_L=0, Jaw_Open=0, Brow_Inner_Up=0)
    bpy.ops.osteo.set_expression(name="happy")
    bpy.ops.osteo.set_expression(name="surprised", amount=0.5, mask="jaw*")
    assert_allclose([key.value for key in keys[1:]], (0.8, 0.2, 0))
    bpy.ops.osteo.save_expression(filepath=str(tmp_path / "mine"), name="glad")
    bpy.ops.osteo.set_expression(name="sad")
    bpy.ops.osteo.set_expression(filepath=str(tmp_path / "mine.json"), name="glad")
    assert_allclose([key.value for key in keys[1:]], (0.8, 0.2, 0))
    with pytest.raises(RuntimeError, match="did you mean 'happy'"):
        bpy.ops.osteo.set_expression(filepath="", name="hapy")


def test_lip_sync_makes_an_action_from_the_current_frame(tmp_path):
    keys = add_keys(add_mesh(TUBE), viseme_aa=0, viseme_PP=0)
    keys[1].keyframe_insert("value")
    old = keys.id_data.animation_data.action
    (tmp_path / "line.tsv").write_text("0\tX\n0.5\tD\n1\tA\n1.5\tX\n")
    bpy.context.scene.frame_set(100)
    bpy.ops.osteo.lip_sync(filepath=str(tmp_path / "line.tsv"))
    for frame, values in ((105, (0, 0)), (118, (1, 0)), (130, (0, 1)), (150, (0, 0))):
        bpy.context.scene.frame_set(frame)
        assert_allclose([key.value for key in keys[1:]], values, atol=1e-6)
    assert old.use_fake_user


def test_keys_are_split_stored_and_transferred(tmp_path):
    # A distribution's Blender may lack zstandard.
    pytest.importorskip("zstandard", exc_type=ImportError)
    skin = add_mesh(TUBE)
    keys = add_keys(skin, Up=(0, 0.1, 0))
    skin.active_shape_key_index = 1
    bpy.ops.osteo.split_shape_key()
    bpy.ops.osteo.save_shape_keys(filepath=str(tmp_path / "a.shapes"))
    skin.shape_key_clear()
    bpy.ops.osteo.load_shape_keys(filepath=str(tmp_path / "a.shapes"))
    beard = add_mesh(shapes.cube(1), "Beard")
    beard.scale, beard.location = [0.01] * 3, (0.105, 1, 0)
    select(beard, skin)
    bpy.ops.osteo.transfer_shape_keys(follow=True)
    rest, keys = evaluated(beard), skin.data.shape_keys.key_blocks
    for name, lift in (("UpRight", 0), ("UpLeft", 0.1)):
        keys[name].value = 1
        assert_allclose(evaluated(beard) - rest, [(0, lift, 0)] * 8, atol=1e-3)


@pytest.mark.parametrize("volume", [False, True])
@pytest.mark.parametrize(("rule", "value"), [("COMBINATION", 1), ("INBETWEEN", 0.4)])
def test_a_sculpt_on_the_posed_mesh_becomes_a_corrective(rule, value, volume):
    skin, rig = add_mesh(TUBE), add_armature(shapes.two_bones())
    auto_weights(skin, rig)
    skin.modifiers[0].use_deform_preserve_volume = volume
    rig.pose.bones["B"].rotation_quaternion = 1, 0.7, 0.3, 0
    plain, keys = evaluated(skin), add_keys(skin, Wide=TUBE[0] * [1, 0, 1])
    keys["Wide"].value = value
    bpy.ops.osteo.make_posed_copy()
    sculpt = bpy.context.active_object
    assert_allclose(evaluated(sculpt), evaluated(skin), atol=1e-6)
    for vertex in sculpt.data.vertices[150:200]:
        vertex.co.z += 0.05
    select(sculpt, skin)
    bpy.ops.osteo.make_corrective(rule=rule)
    assert_allclose(evaluated(skin), evaluated(sculpt), atol=1e-5)
    keys["Wide"].value = 0
    assert_allclose(evaluated(skin), plain, atol=1e-6)
    assert len(bpy.data.objects) == len(bpy.data.meshes) + 1 == 3


def test_a_merging_mirror_and_a_subdivision_are_applied_under_shape_keys(addon):
    points, triangles = shapes.grid(3, 5, 0.5)
    skin = add_mesh((points, triangles.reshape(-1, 6)[:, [0, 1, 2, 5]]))
    keys = add_keys(
        skin, Pull=np.outer(np.arange(15) == 2, (0.05, 0, 0.1)), Bend=points[:, [2, 2, 0]] ** 2
    )
    keys["Pull"].slider_min = -2
    keys["Bend"].driver_add("value").driver.expression = "frame / 10"
    skin.vertex_groups.new(name="All").add(range(15), 0.5, "REPLACE")
    skin.data.uv_layers.new()
    for kind in ("MIRROR", "SUBSURF"):
        skin.modifiers.new(kind, kind)
    bpy.context.scene.frame_set(7)
    wanted = evaluated(skin)
    bpy.ops.osteo.apply_modifiers()
    keys = skin.data.shape_keys.key_blocks
    assert (keys.keys(), keys["Pull"].slider_min, len(skin.modifiers)) == (
        ["Basis", "Pull", "Bend"],
        -2,
        0,
    )
    assert_allclose(evaluated(skin), wanted, atol=1e-6)
    assert_allclose(groups(skin, ["All"]), 0.5)
    assert np.ptp([corner.uv for corner in skin.data.uv_layers[0].data]) > 0.9
    keys["Pull"].value = 1
    pulled = evaluated(skin)
    assert 0.03 < (pulled - wanted).max() < 0.1
    assert farthest(pulled * [-1, 1, 1], pulled) < 1e-6
    [entry] = addon.common.findings.current()
    assert (entry.summary.kind, entry.summary.vertices.tolist()) == ("parted_vertices", [2])


@pytest.mark.parametrize("first", [None, "SIMPLE_DEFORM", "MIRROR", "ARMATURE"])
def test_corrective_smooth_looks_the_same_after_applying(first):
    skin = add_mesh(TUBE)
    if first == "ARMATURE":
        auto_weights(skin, add_armature(shapes.two_bones()))
        skin.parent.pose.bones["B"].rotation_quaternion = 1, 0.7, 0, 0
    elif first:
        skin.modifiers.new(first, first)
    add_keys(skin, Rough=np.random.default_rng(0).normal(0, 0.05, TUBE[0].shape))
    skin.modifiers.new("Smooth", "CORRECTIVE_SMOOTH")
    skin.modifiers.new("Last", "TRIANGULATE")
    if first == "MIRROR":
        skin.modifiers[0].use_mirror_merge = False

    def looks():
        key = skin.data.shape_keys.key_blocks["Rough"]
        for key.value in (0, 1):
            yield evaluated(skin)

    before = list(looks())
    bpy.ops.osteo.apply_modifiers()
    assert_allclose(list(looks()), before, atol=1e-5)
    assert len(skin.modifiers) == 2 * (first == "ARMATURE")


def test_a_level_of_detail_has_the_weights_and_the_keys():
    dense = shapes.tube(rings=60, sides=32)
    skin = add_mesh(dense)
    auto_weights(skin, add_armature(shapes.two_bones()))
    add_keys(skin, Long=dense[0] * [0, 0.5, 0])
    before = snapshot()[0]
    bpy.ops.osteo.decimate(faces=500)
    level = bpy.data.objects["Skin LOD"]
    assert len(level.data.polygons) == pytest.approx(500, abs=5)
    assert_allclose(groups(level, "AB").sum(axis=1), 1, atol=1e-4)
    rest = evaluated(level)
    level.data.shape_keys.key_blocks["Long"].value = 1
    assert_allclose(evaluated(level), rest * [1, 1.5, 1], atol=5e-3)
    assert snapshot()[0][:2] == before


def area(skin):
    data = skin.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    return sum(face.area for face in data.polygons)


@pytest.mark.parametrize("keys", [0, 1, 2])
def test_a_small_mesh_keeps_its_surface_and_its_hair(keys):
    bpy.ops.mesh.primitive_monkey_add()
    skin = bpy.context.object
    for _ in range(keys):
        skin.shape_key_add()
    for kind in ("SUBSURF", "PARTICLE_SYSTEM", "COLLISION"):
        skin.modifiers.new(kind, kind)
    before = area(skin)
    bpy.ops.osteo.apply_modifiers()
    assert area(skin) == pytest.approx(before, rel=1e-5)
    assert [m.type for m in skin.modifiers] == ["PARTICLE_SYSTEM", "COLLISION"]
    bpy.ops.osteo.decimate(faces=500)
    assert area(bpy.context.object) == pytest.approx(before, rel=0.1)


def test_a_masked_key_moves_both_sides_after_a_mirror_is_applied():
    bpy.ops.mesh.primitive_grid_add(location=(0, 0, 0))
    skin = bpy.context.object
    for vertex in skin.data.vertices:
        vertex.co.x += 2
    skin.vertex_groups.new(name="half.L").add(range(40), 1, "REPLACE")
    skin.vertex_groups.new(name="half.R")
    block = add_keys(skin, lift=(0, 0, 0.3))["lift"]
    block.vertex_group, block.value = "half.L", 1
    skin.modifiers.new("Mirror", "MIRROR")
    before = evaluated(skin)
    bpy.ops.osteo.apply_modifiers()
    assert_allclose(evaluated(skin), before, atol=1e-6)


def test_keys_of_the_same_names_stay_unless_they_may_be_replaced_and_drivers_come_along():
    source, target = (add_mesh(TUBE, name) for name in "AB")
    own = add_keys(target, a=(0, 0, 1))
    keys = add_keys(source, a=(0.1, 0, 0), fix=(0, 0.1, 0))
    variable = keys["fix"].driver_add("value").driver.variables.new()
    variable.targets[0].id_type, variable.targets[0].id = "KEY", source.data.shape_keys
    variable.targets[0].data_path = 'key_blocks["a"].value'
    source.data.shape_keys.animation_data.drivers[0].driver.type = "SUM"
    target.select_set(True)
    for replace, move in ((False, (0, 0.1, 1)), (True, (0.1, 0.1, 0))):
        bpy.ops.osteo.transfer_shape_keys(replace=replace)
        own["a"].value = 1
        assert_allclose(evaluated(target), TUBE[0] + move, atol=1e-5)


def test_expressions_and_lines_leave_the_rest_of_the_face_alone(tmp_path):
    skin = add_mesh(TUBE)
    keys = add_keys(skin, **dict.fromkeys(["NoseWide", *face.ARKIT_NAMES], 0.1))
    keys["NoseWide"].value = keys["jawLeft"].value = 0.5
    bpy.ops.osteo.set_expression(name="happy")
    assert (keys["NoseWide"].value, keys["jawLeft"].value) == (0.5, 0)
    for frame, keys["eyeBlinkLeft"].value in ((1, 0), (13, 1)):
        keys["eyeBlinkLeft"].keyframe_insert("value", frame=frame)
    (tmp_path / "line.txt").write_text("0 1 AA\n")
    for start in (1, 101):
        bpy.context.scene.frame_set(start)
        bpy.ops.osteo.lip_sync(filepath=str(tmp_path / "line.txt"))
    for frame, jaw in ((13, 0.5), (60, 0), (113, 0.5)):
        bpy.context.scene.frame_set(frame)
        assert_allclose([keys["jawOpen"].value, keys["eyeBlinkLeft"].value], [jaw, 1], atol=0.01)
