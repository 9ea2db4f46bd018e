import numpy as np
from numpy.testing import assert_allclose

from support import shapes
from support.scenes import add_armature, add_mesh, bpy, evaluated, groups, link, select, set_groups

TUBE, BONES = shapes.tube(), shapes.two_bones()
CLEAN = shapes.bind(TUBE).to_dense()


def test_it_does_what_ctrl_p_does():
    rig, ours, theirs = add_armature(BONES), add_mesh(TUBE), add_mesh(TUBE)
    for obj in (rig, ours, theirs):
        obj.location, obj.rotation_euler, obj.scale = (1, 2, 3), (0.3, 0.2, 1), (2, 2, 2)
    select(theirs, rig)
    bpy.ops.object.parent_set(type="ARMATURE_AUTO")
    select(ours, rig)
    assert bpy.ops.osteo.auto_weights() == {"FINISHED"}

    def state(skin):
        modifiers = [(modifier.type, modifier.object) for modifier in skin.modifiers]
        return skin.parent, skin.parent_type, modifiers, skin.vertex_groups.keys()

    assert state(ours) == state(theirs)
    assert_allclose(ours.matrix_parent_inverse, theirs.matrix_parent_inverse, atol=1e-6)
    assert_allclose(groups(ours, BONES.names), CLEAN, atol=1e-4)
    rig.pose.bones["B"].rotation_quaternion = (0.9, 0.3, 0, 0)
    assert_allclose(evaluated(ours), evaluated(theirs), atol=0.02)


def test_large_groups_hold_the_weights_that_were_solved():
    vertices, faces = shapes.tube(rings=100, sides=40)
    skin, rig = add_mesh((vertices, faces)), add_armature(BONES)
    set_groups(skin, BONES.names, np.full((4002, 2), 0.5))
    select(skin, rig)
    bpy.ops.osteo.auto_weights()
    wanted = shapes.bind((vertices.astype(np.float32), faces)).to_dense()
    assert (np.count_nonzero(wanted, axis=0) > 2000).all()
    assert_allclose(groups(skin, BONES.names), wanted, rtol=0, atol=6e-8)


def test_selected_meshes_are_solved_together():
    vertices, faces = shapes.soup(TUBE)
    cut = 3 * 32 * 11
    halves = [(part, faces[: len(part) // 3]) for part in (vertices[:cut], vertices[cut:])]
    skins = [add_mesh(half) for half in halves]
    select(*skins, add_armature(BONES))
    bpy.ops.osteo.auto_weights()
    together = np.vstack([groups(skin, BONES.names) for skin in skins])
    assert_allclose(together, CLEAN[TUBE[1].ravel()], atol=1e-4)


def test_binding_again_replaces_the_weights_and_adds_no_modifier():
    skin, rig = add_mesh(TUBE), add_armature(BONES)
    set_groups(skin, BONES.names, np.ones_like(CLEAN))
    select(skin, rig)
    bpy.ops.osteo.auto_weights()
    bpy.ops.osteo.auto_weights()
    assert len(skin.modifiers) == 1
    assert_allclose(groups(skin, BONES.names), CLEAN, atol=1e-4)


def test_a_mesh_with_another_parent_stays_where_it_is():
    skin, rig = add_mesh(shapes.moved(TUBE, (-5, 0, 0))), add_armature(BONES)
    skin.parent = link("Holder", None)
    skin.parent.location.x = 5
    select(skin, rig)
    bpy.ops.osteo.auto_weights()
    assert_allclose(evaluated(skin), TUBE[0], atol=1e-5)
    assert_allclose(groups(skin, BONES.names), CLEAN, atol=1e-4)


def test_it_is_one_undo_step():
    select(add_mesh(TUBE, "One"), add_mesh(TUBE, "Two"), add_armature(BONES))
    bpy.ops.ed.undo_push(message="Before")
    bpy.ops.osteo.auto_weights("EXEC_DEFAULT", True)
    bpy.ops.ed.undo()
    for skin in (bpy.data.objects["One"], bpy.data.objects["Two"]):
        assert (skin.parent, len(skin.modifiers), len(skin.vertex_groups)) == (None, 0, 0)


def test_a_group_of_several_blocks_is_written_to_within_a_step(addon):
    random, count = np.random.default_rng(0), 25_001
    skin = add_mesh((random.random((count, 3)), []))
    group = skin.vertex_groups.new(name="Dense")
    group.add(range(count), 0.5, "REPLACE")
    values = np.append(random.random(count - 3) ** 4, (0, 1e-12, 1)).astype(np.float32)
    addon.common.write.fill(group, np.arange(count, dtype=np.int32), values)
    assert np.abs(groups(skin, ["Dense"])[:, 0] - values).max() <= 6e-8
