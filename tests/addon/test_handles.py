import numpy as np
import pytest

import osteo
from support import scenes, shapes
from support.scenes import bpy

TUBE = shapes.tube(0.2)
Y = TUBE[0][:, 1]


def add(skin, chosen, *others, **options):
    scenes.select_vertices(skin, chosen)
    scenes.select(*others, skin)
    assert bpy.ops.osteo.add_handle(**options) == {"FINISHED"}


def top():
    return bpy.data.objects["Top"]


def state():
    return bpy.context.scene.osteo_deform


def keys(skin):
    blocks = skin.data.shape_keys.key_blocks if skin.data.shape_keys else []
    return {key.name: np.array([point.co for point in key.data]) for key in blocks}


def everything():
    meshes = [
        (sorted(data.attributes.keys()), [tuple(vertex.co) for vertex in data.vertices])
        for data in bpy.data.meshes
    ]
    skins = [obj for obj in bpy.data.objects if obj.type == "MESH"]
    shape_keys = [{name: points.tolist() for name, points in keys(s).items()} for s in skins]
    shown = [(skin.active_shape_key_index, skin.show_only_shape_key) for skin in skins]
    return scenes.snapshot(), meshes, shape_keys, shown


def hold_ends(skin, *others):
    add(skin, Y < 0.15, *others, anchor=True)
    add(skin, Y > 1.85, name="Top")


@pytest.fixture
def skin():
    skin = scenes.add_mesh(TUBE)
    hold_ends(skin)
    return skin


def pull():
    top().location.x += 0.5
    top().rotation_euler.z, top().scale = 0.4, (1.3, 1, 1)
    bpy.context.view_layer.update()


def expected(steps=0, **options):
    move = np.array(top().matrix_basis, float)
    move[:3, 3] -= move[:3, :3] @ TUBE[0][Y > 1.85].mean(axis=0)
    deformer = osteo.BiharmonicDeformer(osteo.Mesh(*TUBE), [Y < 0.15, Y > 1.85], **options)
    return deformer.drag([np.eye(4), move], arap_iterations=steps)


def assert_near(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=2e-5)


def test_the_mesh_follows_the_empties_and_the_options(skin):
    assert np.array_equal(scenes.evaluated(skin), TUBE[0].astype(np.float32))
    pull()
    assert_near(scenes.evaluated(skin), expected())
    state().order, state().arap_iterations = 3, 4
    assert_near(scenes.evaluated(skin), expected(4, order=3))
    state().arap_iterations, state().use_mirror_x = 0, True
    assert_near(scenes.evaluated(skin), expected(order=3, mirror="x"))


def test_a_region_can_be_set_and_cleared(skin):
    pull()
    scenes.select_vertices(skin, Y > 1)
    bpy.ops.osteo.set_handle_region()
    assert_near(scenes.evaluated(skin), expected(region=Y > 1))
    bpy.ops.osteo.set_handle_region(clear=True)
    assert_near(scenes.evaluated(skin), expected())


def test_handles_are_made_in_edit_mode_and_start_where_the_surface_is(skin):
    pull()
    before = scenes.evaluated(skin)
    scenes.select_vertices(skin, np.arange(len(Y)) == 160)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.osteo.add_handle()
    assert bpy.context.mode == "EDIT_MESH"
    bpy.ops.object.mode_set(mode="OBJECT")
    assert_near(bpy.data.objects["Handle"].location, before[160])
    assert_near(scenes.evaluated(skin), before)


def test_deleting_an_empty_frees_its_vertices(skin):
    top().location.x += 1
    scenes.select(bpy.data.objects["Anchor"])
    bpy.ops.object.delete()
    assert_near(scenes.evaluated(skin), TUBE[0] + (1, 0, 0))


def test_other_objects_ride_wherever_they_stand():
    skin, button = scenes.add_mesh(TUBE), scenes.add_mesh(shapes.cube(2), "Button")
    skin.location, skin.rotation_euler, skin.scale = (5, 0, 0), (0, 0, np.pi / 2), (2, 2, 2)
    button.location, button.rotation_euler, button.scale = (3, 0, 0.45), (1, 2, 3), [0.02] * 3
    before = scenes.evaluated(button)
    hold_ends(skin, button)
    top().location.z += 0.5
    moves = scenes.evaluated(button) - before
    np.testing.assert_allclose(moves.mean(axis=0), (0, 0, 0.5), atol=0.06)
    bpy.ops.osteo.apply_handles(name="Lift")
    assert list(keys(button)) == list(keys(skin)) == ["Basis", "Lift"]
    assert_near(scenes.evaluated(button) - before, moves)


def with_a_smile():
    skin = scenes.add_mesh(TUBE)
    skin.shape_key_add(name="Rest")
    smile = skin.shape_key_add(name="Smile")
    smile.data[100].co.z += 0.1
    smile.value, skin.active_shape_key_index = 0.5, 1
    return skin


@pytest.mark.parametrize("make", [lambda: scenes.add_mesh(TUBE), with_a_smile])
def test_removing_them_gives_the_exact_original(make):
    skin = make()
    scenes.select_vertices(skin, Y > 1.85)
    skin.show_only_shape_key = True
    before = everything()
    hold_ends(skin)
    pull()
    assert np.abs(scenes.evaluated(skin) - TUBE[0]).max() > 0.4
    bpy.ops.osteo.remove_handles()
    assert everything() == before
    assert not bpy.ops.osteo.remove_handles.poll()


@pytest.mark.parametrize("apply_as", ["SHAPE_KEY", "MESH"])
def test_applying_leaves_other_shape_keys_intact(apply_as):
    skin = with_a_smile()
    before = keys(skin)
    hold_ends(skin)
    pull()
    shown, wanted = scenes.evaluated(skin), expected()
    bpy.ops.osteo.apply_handles(apply_as=apply_as, name="Bent")
    after = keys(skin)
    assert_near(scenes.evaluated(skin), shown)
    assert_near(after["Smile"] - after["Rest"], before["Smile"] - before["Rest"])
    if apply_as == "MESH":
        assert list(after) == ["Rest", "Smile"]
        assert_near([vertex.co for vertex in skin.data.vertices], wanted)
    else:
        assert_near(after.pop("Bent"), wanted)
        assert all(np.array_equal(after[name], before[name]) for name in {*before, *after})
    assert list(bpy.data.objects) == [skin]
    assert not any("osteo" in attribute.name for attribute in skin.data.attributes)


def test_applying_to_a_plain_mesh_leaves_no_keys(skin):
    pull()
    wanted = expected()
    bpy.ops.osteo.apply_handles(apply_as="MESH")
    assert skin.data.shape_keys is None
    assert_near(scenes.evaluated(skin), wanted)


def test_kept_handles_make_one_shape_after_another(skin):
    for name in ("One", "Two"):
        pull()
        wanted = expected()
        bpy.ops.osteo.apply_handles(name=name, keep_handles=True)
        assert_near(keys(skin)[name], wanted)
        assert_near(scenes.evaluated(skin), TUBE[0])
    bpy.ops.osteo.remove_handles()
    assert list(keys(skin)) == ["Basis", "One", "Two"]


def test_handles_survive_saving_and_loading(skin, tmp_path):
    pull()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    skin = bpy.data.objects["Skin"]
    assert_near(scenes.evaluated(skin), expected())
    pull()
    assert_near(scenes.evaluated(skin), expected())
    assert state().version == 1


def test_handles_survive_undo(skin):
    bpy.ops.ed.undo_push()
    pull()
    bpy.ops.ed.undo_push()
    bpy.ops.osteo.apply_handles(apply_as="MESH")
    bpy.ops.ed.undo_push()
    for _ in range(2):
        bpy.ops.ed.undo()
        assert_near(scenes.evaluated(bpy.data.objects["Skin"]), expected())
    assert_near(expected(), TUBE[0])
    pull()
    assert_near(scenes.evaluated(bpy.data.objects["Skin"]), expected())


def test_handles_from_a_newer_osteo_are_left_alone(skin):
    state().version = 2
    before = everything()
    for operator in (bpy.ops.osteo.apply_handles, bpy.ops.osteo.remove_handles):
        with pytest.raises(RuntimeError, match="newer Osteo"):
            operator()
    assert everything() == before


def test_case_24_an_edit_makes_it_stale_until_it_is_bound_again():
    vertices, _ = shapes.grid(6, 6)
    vertices[14] = (2.8, 2.8, 0)
    vertices = np.vstack([vertices, [1, 3.5, 1], [9, 0, 0], [9, 1, 0], [9, 0, 1]])
    faces = [[i, i + 6, i + 7, i + 1] for i in range(30) if i % 6 < 5] + [[9, 10, 36], [37, 38, 39]]
    skin = scenes.link("Skin", bpy.data.meshes.new("Skin"))
    skin.data.from_pydata(vertices.tolist(), [], faces)
    add(skin, np.arange(40) < 6, anchor=True)
    add(skin, np.arange(40) == 35, name="Top")
    assert_near(scenes.evaluated(skin), vertices)

    scenes.select_vertices(skin, np.isin(np.arange(40), (18, 24)))
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.subdivide()
    bpy.ops.object.mode_set(mode="OBJECT")
    top().location.z += 1
    assert scenes.evaluated(skin)[35, 2] == 0
    for operator in (bpy.ops.osteo.apply_handles, bpy.ops.osteo.handles_to_bones):
        with pytest.raises(RuntimeError, match=r"stale.*rebind them"):
            operator()
    assert bpy.ops.osteo.rebind_handles() == {"FINISHED"}
    heights = scenes.evaluated(skin)[:, 2]
    assert heights[35] == pytest.approx(1)
    assert heights[18] < heights[40] < heights[24]
    assert not skin.modifiers


def test_a_handle_that_fails_leaves_no_trace():
    skin = scenes.add_mesh((np.vstack([TUBE[0], [1, 1, 1]]), TUBE[1]))
    for chosen, message in ((np.r_[Y > 9, False], "No vertex"), (np.r_[Y > 9, True], "on a face")):
        scenes.select_vertices(skin, chosen)
        before = everything()
        with pytest.raises(RuntimeError, match=message):
            bpy.ops.osteo.add_handle()
        assert everything() == before
        assert not state().meshes


def test_handles_become_bones_with_the_weights_of_the_api(skin):
    skin.location = (1, 2, 3)
    skin.vertex_groups.new(name="Top").add([0], 0.25, "REPLACE")
    pull()
    shown = scenes.evaluated(skin)
    assert bpy.ops.osteo.handles_to_bones() == {"FINISHED"}
    rig = skin.parent
    assert rig.data.bones.keys() == ["Anchor", "Top.001"]
    assert set(bpy.data.objects) == {skin, rig}
    assert skin.data.shape_keys is None
    assert scenes.groups(skin, ["Top"]).sum() == 0.25

    skeleton = osteo.Skeleton(np.zeros((2, 3)), [-1, -1])
    api = osteo.biharmonic_weights(osteo.Mesh(*TUBE), skeleton, handles={0: Y < 0.15, 1: Y > 1.85})
    np.testing.assert_allclose(
        scenes.groups(skin, ["Anchor", "Top.001"]), api.to_dense(), atol=1e-4
    )
    held = (Y < 0.15) | (Y > 1.85)
    assert_near(scenes.evaluated(skin)[held], shown[held])


def test_the_bones_take_over_the_animation_of_the_handles(skin):
    scene, held = bpy.context.scene, (Y < 0.15) | (Y > 1.85)
    scene.frame_end = 5
    for frame in (1, 9):
        for path in ("location", "rotation_euler", "scale"):
            top().keyframe_insert(path, frame=frame)
        top().location.x, top().rotation_euler.y, top().scale.x = 0.5, 5, 1.3

    def played():
        for frame in (1, 4, 7, 9):
            scene.frame_set(frame)
            yield scenes.evaluated(skin)[held]

    shown = list(played())
    assert np.ptp(shown, axis=0).max() > 0.4
    bpy.ops.osteo.handles_to_bones()
    assert scene.frame_current == 9
    assert_near(list(played()), shown)


def test_a_mirror_and_a_region_get_bones_of_their_own():
    vertices, faces = shapes.moved(shapes.grid(21, 11, 0.1), (-1, 0, 0))
    skin = scenes.add_mesh((vertices, faces))
    add(skin, np.arange(231) == 60, name="Top")
    scenes.select_vertices(skin, (vertices[:, 1] > 0.15) & (vertices[:, 0] < 0.05))
    bpy.ops.osteo.set_handle_region()
    state().use_mirror_x = True
    top().location.x -= 0.1
    shown, held = scenes.evaluated(skin), [60, 170, 0, 220]
    bpy.ops.osteo.handles_to_bones()
    assert skin.parent.data.bones.keys() == ["Top", "Top.mirror", "Fixed"]
    assert_near(scenes.evaluated(skin)[held], shown[held])
    assert shown[170, 0] == pytest.approx(0.6)


def test_a_new_scene_leaves_the_handles_of_the_old_alone(skin):
    pull()
    old, shown = bpy.context.scene, scenes.evaluated(skin)
    bpy.ops.scene.new(type="EMPTY")
    assert not bpy.ops.osteo.remove_handles.poll()
    hold_ends(scenes.add_mesh(TUBE, "Other"))
    bpy.ops.osteo.remove_handles()
    bpy.context.window.scene = old
    assert_near(scenes.evaluated(skin), shown)
    assert len(state().handles) == 2


def test_applying_a_transform_is_stale_and_binding_again_keeps_the_shape(skin):
    skin.scale, skin.location = (2, 2, 2), (1, 0, 0)
    top().location.x, top().rotation_euler.z = 0.5, 0.4
    shown = scenes.evaluated(skin)
    scenes.select(skin)
    bpy.ops.object.transform_apply()
    assert_near(scenes.evaluated(skin), shown)
    with pytest.raises(RuntimeError, match="stale"):
        bpy.ops.osteo.apply_handles()
    bpy.ops.osteo.rebind_handles()
    np.testing.assert_allclose(scenes.evaluated(skin), shown, atol=1e-3)


def test_handles_may_meet_at_a_seam():
    vertices, faces = shapes.soup(TUBE)
    skin = scenes.add_mesh((vertices, faces))
    upper = np.repeat(vertices[faces][..., 1].mean(axis=1) > 1, 3)
    add(skin, ~upper, anchor=True)
    add(skin, upper, name="Top")
    top().location.x += 1
    assert_near((scenes.evaluated(skin) - vertices)[:, 0], vertices[:, 1] > 0.95)
    assert bpy.ops.osteo.handles_to_bones() == {"FINISHED"}


def test_an_anchor_gives_way_to_the_image_of_a_handle():
    skin, chosen = scenes.add_mesh(TUBE), np.arange(len(Y)) == 160
    add(skin, ~chosen, anchor=True)
    add(skin, chosen, name="Top")
    state().use_mirror_x = True
    top().location.x += 0.1
    assert_near(scenes.evaluated(skin)[[160, 168], 0], (0.3, -0.3))


def test_a_renamed_preview_is_found_again(skin):
    pull()
    skin.data.shape_keys.key_blocks[1].name = "Mine"
    bpy.ops.osteo.rebind_handles()
    assert_near(scenes.evaluated(skin), expected())


def test_what_is_sculpted_into_the_preview_is_applied_under_one_name():
    skin, eye = with_a_smile(), scenes.add_mesh(shapes.cube(0.05, (0, 1, 0.25)), "Eye")
    hold_ends(skin, eye)
    pull()
    skin.data.shape_keys.key_blocks["Osteo Handles"].data[0].co.z = 7
    bpy.ops.osteo.apply_handles(name="Smile")
    assert keys(skin)["Smile.001"][0, 2] == 7
    assert list(keys(eye)) == ["Basis", "Smile.001"]


@pytest.mark.parametrize("apply_as", ["SHAPE_KEY", "MESH"])
def test_kept_handles_come_to_rest_whatever_their_parent(skin, apply_as):
    skin.location.x, place = 3, top().location.copy()
    top().parent, top().location = None, (3.5, place.y, 0)
    shown = scenes.evaluated(skin)
    bpy.ops.osteo.apply_handles(apply_as=apply_as, keep_handles=True)
    assert_near(scenes.evaluated(skin), shown if apply_as == "MESH" else TUBE[0] + (3, 0, 0))
