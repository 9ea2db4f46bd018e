"""Auto Weights on scenes as riggers have them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo
from support import shapes
from support.scenes import (
    add_armature,
    add_mesh,
    auto_weights,
    bpy,
    evaluated,
    groups,
    import_gltf,
    link,
    select,
)

TUBE, BONES = shapes.tube(), shapes.two_bones()
CLEAN = shapes.bind(TUBE).to_dense()
# Overlapping meshes are compared with plain heat diffusion, because the model would notice them.
HEAT = shapes.bind(TUBE, refine=False).to_dense()


def in_world(obj, points):
    matrix = np.array(obj.matrix_world, float)
    return np.array(points) @ matrix[:3, :3].T + matrix[:3, 3]


def kinds_found(addon):
    return {entry.summary.kind for entry in addon.common.findings.current()}


@pytest.mark.parametrize("scale", [(0.01, 0.01, 0.01), (-1, 1, 1), (5, 0.2, 1)])
def test_unapplied_transforms(addon, scale):
    skin = add_mesh((TUBE[0] / scale - 3, TUBE[1][:, :: int(np.sign(scale[0]))]))
    skin.scale, skin.location = scale, 3 * np.array(scale)
    rig = add_armature(
        osteo.Skeleton(
            [[0, 0, 0], [0, 0, 4]], [-1, 0], tails=[[0, 0, 4], [0, 0, 8]], names=["A", "B"]
        )
    )
    rig.scale, rig.rotation_euler = (-2, 1, 0.25), (-np.pi / 2, 0, 0)
    auto_weights(skin, rig)
    assert_allclose(groups(skin, BONES.names), CLEAN, atol=1e-3)
    assert_allclose(evaluated(skin), TUBE[0], atol=1e-4)
    assert not kinds_found(addon)


def test_a_posed_armature_binds_at_rest_and_stays_posed():
    skin, carried, rig = add_mesh(TUBE), add_mesh(TUBE), add_armature(BONES)
    carried.parent, carried.parent_type, carried.parent_bone = rig, "BONE", "B"
    carried.location.y = -2  # The location of a bone's child counts from the bone's tail.
    rig.pose.bones["B"].rotation_quaternion = (0.5**0.5, 0.5**0.5, 0, 0)
    auto_weights(skin, carried, rig, refine=False)
    for obj in (skin, carried):
        assert_allclose(groups(obj, BONES.names), HEAT, atol=1e-4)
        assert_allclose(evaluated(obj)[[-2, -1]], [[0, -0.05, 0], [0, 1, 1.05]], atol=1e-5)


def test_shape_keys_are_kept_and_only_the_basis_is_weighted():
    skin = add_mesh(shapes.moved(TUBE, (7, 0, 0)))
    skin.shape_key_add(name="Basis").data.foreach_set("co", TUBE[0].ravel())
    lift = skin.shape_key_add(name="Lift")
    lift.data.foreach_set("co", (TUBE[0] + [0, 0.6, 0]).ravel())
    lift.value, skin.active_shape_key_index = 1, 1
    rig = add_armature(BONES)
    for _ in range(2):
        auto_weights(skin, rig)
    assert_allclose(groups(skin, BONES.names), CLEAN, atol=1e-4)
    assert_allclose(evaluated(skin), TUBE[0] + [0, 0.6, 0], atol=1e-5)
    assert (len(bpy.data.meshes), len(bpy.data.shape_keys)) == (1, 1)


def test_tails_that_point_nowhere_are_reported_and_can_be_ignored(addon):
    chain = shapes.chain(6)
    sideways = osteo.Skeleton(chain.heads, chain.parents, tails=chain.heads + [0, 0, 0.3])
    skin, rig = add_mesh(TUBE), add_armature(sideways)
    auto_weights(skin, rig)
    assert "stray_tails" in kinds_found(addon)
    auto_weights(skin, rig, ignore_tails=True)
    assert not kinds_found(addon)
    wanted = shapes.bind(TUBE, osteo.Skeleton(chain.heads, chain.parents)).to_dense()
    assert_allclose(groups(skin, chain.names), wanted, atol=1e-3)


def test_a_bendy_bone_owns_what_its_curve_runs_through():
    vertices, faces = shapes.tube(rings=41)
    heads = np.array([[0, 0, 0], [0.75, 0.7, 0]])
    rig = add_armature(
        osteo.Skeleton(heads, [-1, -1], tails=[[0, 2, 0], [0.75, 1.3, 0]], names=["Arc", "Near"])
    )
    arc = rig.data.bones["Arc"]
    arc.bbone_segments, arc.bbone_curveinx, arc.bbone_curveoutx = 16, 0.8, 0.8
    t = np.clip(vertices[:, 1] / 2, 0, 1)
    vertices[:, 0] += 3 * 0.8 * t * (1 - t)
    skin = add_mesh((vertices, faces))
    rig.pose.bones["Arc"].bbone_curveinx = -3  # A bind must ignore this posed curvature.
    auto_weights(skin, rig)
    far_side = np.arange(8, 41 * 16, 16)
    assert groups(skin, ["Arc"])[far_side].min() > 0.7
    arc.bbone_segments = 1
    auto_weights(skin, rig)
    assert groups(skin, ["Arc"])[far_side].min() < 0.3


@pytest.mark.parametrize("locked", [False, True])
@pytest.mark.parametrize("mirror_object", [False, True])
def test_half_a_mesh_under_a_mirror_modifier_deforms_like_the_whole(mirror_object, locked):
    across = [[0, 1, 0], [1, 0, 0], [0, 0, -1]]
    whole = (TUBE[0] - [0, 1, 0]) @ across, TUBE[1]
    used, corners = np.unique(
        whole[1][whole[0][whole[1], 0].min(axis=1) > -1e-6], return_inverse=True
    )
    shift = np.array([0.3, 0, 0]) * mirror_object
    half = add_mesh(
        (
            whole[0][used] + shift + [1e-4, 0, 0] * (whole[0][used, :1] < 1e-6),
            corners.reshape(-1, 3),
        )
    )
    half.location = -shift
    half.modifiers.new("Mirror", "MIRROR").mirror_object = (
        link("Middle", None) if mirror_object else None
    )
    heads = np.array([[0, 0, 0], [0.5, 0, 0], [0, 0, 0], [-0.5, 0, 0]])
    tails = np.array([[0.5, 0, 0], [1, 0, 0], [-0.5, 0, 0], [-1, 0, 0]])
    names = ["arm.L", "hand.L", "arm.R", "hand.R"]
    rig, full = (
        add_armature(osteo.Skeleton(heads, [-1, 0, -1, 2], tails=tails, names=names)),
        add_mesh(whole),
    )
    for skin, sides in ((half, "L"), (full, "LR")) if locked else ():
        for side in sides:
            skin.vertex_groups.new(name=f"hand.{side}").lock_weight = True
    auto_weights(half, rig)
    auto_weights(full, rig)

    assert_allclose(groups(half, names), groups(full, names)[used], atol=1e-3)
    for turn, name in enumerate(names):
        rig.pose.bones[name].rotation_quaternion = (1, 0, 0.1 * turn, 0.2)
    gaps = np.linalg.norm(evaluated(half)[:, None] - evaluated(full), axis=2)
    assert gaps.shape == (len(CLEAN), len(CLEAN))
    assert gaps.min(axis=0).max() < 1e-3


@pytest.mark.parametrize(
    ("names", "swaps", "warned"),
    [(["a.L", "a.R"], True, False), (["a.L", "a.R"], False, True), (["a1", "a2"], True, True)],
)
def test_a_mirror_that_will_follow_the_wrong_bones_is_a_warning(addon, names, swaps, warned):
    vertices, faces = shapes.moved(TUBE, (0.3, 0, 0))
    vertices[8, 0] = -0.002  # This vertex crosses the plane, so Bisect must cut it.
    skin, heads = add_mesh((vertices, faces)), np.array([[0.3, 0, 0], [-0.3, 0, 0]])
    modifier = skin.modifiers.new("Mirror", "MIRROR")
    modifier.use_mirror_vertex_groups, modifier.use_bisect_axis[0] = swaps, True
    auto_weights(
        skin, add_armature(osteo.Skeleton(heads, [-1, -1], tails=heads + [0, 2, 0], names=names))
    )
    assert ("unmirrored_groups" in kinds_found(addon)) == warned
    assert "unused_joints" not in kinds_found(addon)


def test_a_mesh_on_two_rigs_is_reported_and_then_follows_its_parent(addon):
    skin, old, new = add_mesh(TUBE), add_armature(BONES, "Old"), add_armature(shapes.chain(3))
    auto_weights(skin, old)
    auto_weights(skin, new)
    assert kinds_found(addon) == {"other_armatures"}
    skin.vertex_groups.clear()
    auto_weights(skin)
    assert skin.vertex_groups.keys() == new.data.bones.keys()


def test_children_of_children_and_constrained_meshes_stay_in_place(addon):
    helmet, visor, rig = add_mesh(TUBE, "Helmet"), add_mesh(TUBE, "Visor"), add_armature(BONES)
    helmet.parent, helmet.parent_type, helmet.parent_bone = rig, "BONE", "B"
    helmet.location.y, visor.parent = -2, helmet
    rig.pose.bones["B"].rotation_quaternion = (1, 1, 0, 0)
    auto_weights(helmet, visor, rig)
    assert_allclose(evaluated(visor), evaluated(helmet), atol=1e-5)

    prop = add_mesh(TUBE, "Prop")
    prop.parent, rig.location.x = link("Holder", None), 0.05
    follow = prop.constraints.new("COPY_LOCATION")
    follow.target, follow.use_offset = rig, True
    auto_weights(prop, rig)
    assert evaluated(prop)[-2] == pytest.approx([0.05, -0.05, 0], abs=1e-5)
    assert "constrained_meshes" in kinds_found(addon)


def test_linked_duplicates_stay_linked_only_if_the_same_weights_suit_them(addon):
    first, rig = add_mesh(TUBE), add_armature(BONES)
    same, turned, spare = (link(name, first.data) for name in ("Same", "Turned", "Unselected"))
    turned.location.y, turned.rotation_euler.z = 2, np.pi
    auto_weights(first, same, turned, rig, refine=False)
    assert first.data == same.data == spare.data != turned.data
    assert (same.parent, spare.parent) == (rig, None)
    assert_allclose(groups(same, BONES.names), HEAT, atol=1e-4)
    assert_allclose(groups(turned, BONES.names), HEAT[:, ::-1], atol=1e-4)
    assert "unlinked_meshes" in kinds_found(addon)

    # Binding the moved duplicate must not change the first mesh, which is bound already.
    same.location.y = 0.5
    select(same)
    bpy.ops.object.mode_set(mode="EDIT")
    with pytest.raises(RuntimeError, match="leave Edit Mode"):
        bpy.ops.osteo.auto_weights()
    bpy.ops.object.mode_set(mode="OBJECT")
    auto_weights(same, rig)
    assert same.data != first.data
    assert_allclose(groups(first, BONES.names), HEAT, atol=1e-4)


def test_an_imported_character_gets_the_weights_that_the_api_gives(addon, character):
    for rig, skins in import_gltf(character).items():
        for skin in skins:
            skin.vertex_groups.clear()
        select(*skins, rig)
        skins.sort(key=bpy.context.selected_objects.index)

        bones = rig.data.bones
        heads = in_world(rig, [bone.head_local for bone in bones])
        tails = in_world(rig, [bone.tail_local for bone in bones])
        parents = [bone.parent and bone.parent.name for bone in bones]
        skeleton = osteo.Skeleton(heads, parents, tails=tails, names=bones.keys())
        meshes = [
            osteo.Mesh(
                in_world(skin, [v.co for v in skin.data.vertices]),
                [f.vertices for f in skin.data.polygons],
            )
            for skin in skins
        ]
        for options in ({"ignore_tails": False}, {}):
            auto_weights(*skins, rig, **options)
            if not options and "stray_tails" in kinds_found(addon):
                skeleton = osteo.Skeleton(heads, parents, names=bones.keys())
            for skin, weights in zip(skins, osteo.auto_weights(meshes, skeleton), strict=True):
                dense = groups(skin, bones.keys())
                assert_allclose(dense.sum(axis=1), 1, atol=1e-6)
                assert_allclose(dense, weights.to_dense(), atol=1e-6)


def test_the_result_is_plain_data(tmp_path):
    skin, rig = add_mesh(TUBE), add_armature(BONES)
    select(skin, rig)
    bpy.ops.osteo.auto_weights()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"), compress=False, copy=True)
    for obj in (skin, skin.data, rig, rig.data, bpy.context.scene):
        assert not [key for key in obj.keys() if "osteo" in key.lower()]  # noqa: SIM118
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    assert_allclose(groups(bpy.data.objects["Skin"], BONES.names), CLEAN, atol=1e-4)
