"""Live Weights, beside Auto Weights. No timer runs without a window, so the tests call it."""

import time

import numpy as np
import pytest

import osteo
from support.scenes import (
    add_armature,
    add_mesh,
    auto_weights,
    bpy,
    groups,
    link,
    select,
    select_vertices,
    set_groups,
    snapshot,
)

NAMES = ["spine", "arm.L", "hand.L", "arm.R", "hand.R"]


@pytest.fixture
def live(addon):
    return addon.weights.live


def build(mirrored=False):
    """Binds a tube that lies along X to a spine and two arms."""
    x, turn = np.meshgrid(np.linspace(0 if mirrored else -2, 2, 33), np.arange(12) * np.pi / 6)
    points = np.column_stack([x.ravel(), 0.3 * np.cos(turn).ravel(), 0.3 * np.sin(turn).ravel()])
    ring = np.arange(x.size).reshape(x.shape)
    after = np.roll(ring, -1, axis=0)
    quads = np.stack([ring[:, :-1], after[:, :-1], after[:, 1:], ring[:, 1:]], -1).reshape(-1, 4)
    heads = [(0, 0, -0.1), (0.2, 0, 0), (1, 0, 0), (-0.2, 0, 0), (-1, 0, 0)]
    tails = [(0, 0, 0.1), (1, 0, 0), (1.9, 0, 0), (-1, 0, 0), (-1.9, 0, 0)]
    skin = add_mesh((points, quads))
    rig = add_armature(osteo.Skeleton(heads, [-1, 0, 1, 0, 3], names=NAMES, tails=tails))
    if mirrored:
        skin.modifiers.new("Mirror", "MIRROR")
    auto_weights(skin, rig)
    return skin, rig


def start(rig, **options):
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    assert bpy.ops.osteo.live_weights(**options) == {"FINISHED"}
    return rig.data.edit_bones


def settle(live):
    """Calls the timer's function until no job runs."""
    idle = 0
    while idle < 2 and live.tick() is not None:
        session = live._state.session
        idle = 0 if session._preparing or session._solving else idle + 1
        time.sleep(0.001)


def move_wrist(rig, x=1.4):
    bones = rig.data.edit_bones
    bones["arm.L"].tail = bones["hand.L"].head = (x, 0.05, 0)


def weights(skin):
    return groups(skin, sorted(skin.vertex_groups.keys()))


def bound_anew(skin, rig, **options):
    bpy.ops.object.mode_set(mode="OBJECT")
    auto_weights(skin, rig, **options)
    return weights(skin)


def mark(skin, chosen, mode, bone="hand.L"):
    select_vertices(skin, chosen)
    skin.vertex_groups.active = skin.vertex_groups[bone]
    bpy.ops.osteo.mark_vertices(mode=mode)


def along(skin):
    return np.array([vertex.co.x for vertex in skin.data.vertices])


def plain(skin, rig):
    pass


def heat_alone(skin, rig):
    auto_weights(skin, rig, refine=False, ignore_tails=True)
    return {"refine": False, "ignore_tails": True}


def marked(skin, rig):
    mark(skin, np.isclose(along(skin), 0.5), "ASSIGN")
    mark(skin, np.isclose(along(skin), 1.25), "FIX")


def locked(skin, rig):
    skin.vertex_groups["arm.L"].lock_weight = True
    set_groups(skin, ["Mask"], np.full((len(skin.data.vertices), 1), 0.25))


def bendy(skin, rig):
    bone = rig.data.bones["arm.L"]
    bone.bbone_segments, bone.bbone_curveinx, bone.bbone_curveoutz = 5, 0.2, -0.2


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("prepare", [plain, heat_alone, marked, locked, bendy])
def test_the_weights_follow_and_are_those_of_auto_weights(live, prepare, mirrored):
    skin, rig = build(mirrored)
    options = prepare(skin, rig) or {}
    before = weights(skin)
    start(rig, max_influences=3)
    for x in (0.7, 1.4):
        move_wrist(rig, x)
        settle(live)
    while_editing = weights(skin)
    assert np.abs(while_editing - before).max() > 0.05
    bpy.ops.object.mode_set(mode="OBJECT")
    settle(live)
    assert not live.is_on()
    afterwards, expected = weights(skin), bound_anew(skin, rig, max_influences=3, **options)
    assert np.abs(afterwards - expected).max() < 1e-6
    assert np.abs(while_editing - expected).max() < (1e-3 if prepare is bendy else 1e-6)


def test_bones_may_be_added_renamed_deleted_and_switched_off(live):
    skin, rig = build()
    mark(skin, np.isclose(along(skin), 0.5), "ASSIGN")
    bones, before = start(rig), groups(skin, ["hand.R", "spine"])
    for name, x in (("finger", 1.7), ("passing", -0.6)):
        bone = bones.new(name)
        bone.head, bone.tail, bone.parent = (x, 0, 0.1), (x + 0.25, 0, 0.1), bones["arm.L"]
    bones.new("no length")
    settle(live)
    assert groups(skin, ["finger", "passing"]).max(axis=0).min() > 0.2
    bones["hand.L"].name = "paw.L"
    bones["spine"].use_deform = False
    for name in ("passing", "hand.R", "no length"):
        bones.remove(bones[name])
    settle(live)
    assert set(skin.vertex_groups.keys()) == {*NAMES, "finger", "paw.L"} - {"hand.L"}
    assert np.array_equal(groups(skin, ["hand.R", "spine"]), before)
    assert groups(skin, ["paw.L"])[np.isclose(along(skin), 0.5)].min() > 0.99
    assert np.abs(weights(skin) - bound_anew(skin, rig)).max() < 1e-6


def test_a_fixed_vertex_outlasts_its_bone_being_switched_off_and_on(live):
    skin, rig = build()
    fixed = np.isclose(along(skin), 2)
    set_groups(skin, ["hand.L"], fixed[:, None] * 1.0)
    skin.vertex_groups["arm.L"].remove(np.flatnonzero(fixed).tolist())
    mark(skin, fixed, "FIX")
    before, bones = weights(skin)[fixed], start(rig)
    for deforms in (False, True):
        bones["hand.L"].use_deform = deforms
        settle(live)
    assert np.array_equal(weights(skin)[fixed], before)


def test_edit_bones_read_as_blender_then_evaluates_them(addon):
    random = np.random.default_rng(1)
    rig = link("Rig", bpy.data.armatures.new("Rig"))
    rig.location, rig.scale = (1, 2, 3), (1, 2, -1)
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    bones = [rig.data.edit_bones.new(f"{index}") for index in range(60)]
    order = [bones[index] for index in random.permutation(len(bones))]
    for place, bone in enumerate(order):
        bone.head, bone.tail, bone.roll = *random.normal(size=(2, 3)), random.normal()
        if place:
            bone.parent, bone.use_connect = order[random.integers(place)], random.random() < 0.6
        bone.bbone_segments = random.choice([1, 3, 8])
        bone.bbone_easein, bone.bbone_easeout = random.uniform(0, 2, 2)
        bone.bbone_curveinx, bone.bbone_curveoutz = random.normal(size=2) / 4
        for end in ("start", "end"):
            kind = random.choice(["AUTO", "AUTO", "ABSOLUTE", "RELATIVE", "TANGENT"])
            setattr(bone, f"bbone_handle_type_{end}", kind)
            setattr(bone, f"bbone_custom_handle_{end}", order[place - 2])
    edited = addon.common.edit_bones
    skeleton, curves = edited.skeleton(rig), edited.bendy_bones(rig)
    bpy.ops.object.mode_set(mode="OBJECT")
    expected = addon.common.read.skeleton(rig)
    for name in ("names", "parents", "heads", "tails", "deform"):
        assert np.array_equal(getattr(skeleton, name), getattr(expected, name))
    expected = addon.common.read.bendy_bones(bpy.context, rig)
    assert curves.keys() == expected.keys()
    assert max(np.abs(curves[joint] - expected[joint]).max() for joint in curves) < 1e-3


@pytest.fixture
def filled(addon, monkeypatch):
    """The list of the vertices of each write to a group."""
    calls, fill = [], addon.common.write.fill

    def record(group, vertices, values):
        calls.append(vertices)
        fill(group, vertices, values)

    monkeypatch.setattr(addon.common.write, "fill", record)
    return calls


def test_only_what_changed_is_written_and_moves_are_coalesced(live, filled):
    skin, rig = build()
    filled.clear()
    before = weights(skin)
    start(rig)
    settle(live)
    assert not filled
    for x in np.linspace(1.1, 1.4, 20):
        move_wrist(rig, x)
        live.tick()
    assert not filled
    settle(live)
    after = weights(skin)
    assert 0 < sum(map(len, filled)) == ((after != before) & (after > 0)).sum() < (after > 0).sum()


def test_a_drag_shows_at_once_and_writes_nothing_if_it_is_cancelled(live, monkeypatch):
    _, rig = build()
    bones = start(rig)
    settle(live)
    before, shown = snapshot(), live._state.session.solution
    with monkeypatch.context() as patch:
        patch.setattr(live, "_is_dragging", lambda: True)
        move_wrist(rig)
        settle(live)
    assert not np.array_equal(
        live._state.session.solution.weights[0].values, shown.weights[0].values
    )
    bones["arm.L"].tail = bones["hand.L"].head = (1, 0, 0)
    settle(live)
    assert snapshot() == before


def test_switching_off_writes_the_last_move_and_no_later_one(live):
    skin, rig = build()
    start(rig)
    move_wrist(rig)
    bpy.ops.osteo.live_weights()
    last = weights(skin)
    move_wrist(rig, 0.6)
    settle(live)
    assert not live.is_on()
    assert np.array_equal(weights(skin), last)
    move_wrist(rig)
    assert np.abs(last - bound_anew(skin, rig)).max() < 1e-6


def test_a_failed_write_is_taken_back_from_every_mesh(addon, live, monkeypatch):
    skin, rig = build()
    other = link("Other", skin.data.copy())
    auto_weights(skin, other, rig)
    bones = start(rig)
    settle(live)
    move_wrist(rig)
    bones.new("finger").tail = (0, 0.1, 0)
    before, fill, owners = snapshot(), addon.common.write.fill, set()

    def fail_on_the_second_mesh(group, *entries):
        fill(group, *entries)
        owners.add(group.id_data.name)
        if len(owners) == 2:
            raise MemoryError

    monkeypatch.setattr(addon.common.write, "fill", fail_on_the_second_mesh)
    settle(live)
    assert (live.is_on(), live.failure()) == (False, "Not enough memory")
    assert snapshot() == before


def test_it_says_why_it_cannot_start_or_go_on(live):
    skin, rig = build()
    bones = start(rig)
    settle(live)
    before = snapshot()
    for bone in bones:
        bone.use_deform = False
    settle(live)
    assert "no deforming bone" in live.failure()
    with pytest.raises(RuntimeError, match="no deforming bone"):
        bpy.ops.osteo.live_weights()
    assert not live.is_on()
    assert snapshot() == before
    skin.hide_set(True)
    with pytest.raises(RuntimeError, match="Bind a visible mesh"):
        bpy.ops.osteo.live_weights()


def test_a_duplicate_that_needs_its_own_mesh_is_refused(live):
    skin, rig = build()
    twin = link("Twin", skin.data)
    twin.location.x, twin.modifiers.new("Armature", "ARMATURE").object = 0.5, rig
    with pytest.raises(RuntimeError, match="run Auto Weights once"):
        start(rig)


def test_loading_a_file_ends_it(live):
    start(build()[1])
    bpy.ops.wm.read_homefile(use_empty=True)
    assert not live.is_on()
    assert live.tick() is None
