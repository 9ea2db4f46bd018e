import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from osteo._anatomy.sides import flipped
from support import shapes


def step_at_the_middle(mesh):
    y = mesh[0][:, 1]
    share = np.where(np.isclose(y, 1), 0.5, y > 1)
    return osteo.Weights.from_dense(np.column_stack([1 - share, share]))


@pytest.mark.parametrize("rings", [41, 321])
def test_smoothing_fades_a_step_over_its_radius_at_any_density(rings):
    tube = shapes.tube(rings=rings, closed=False)
    smooth = osteo.smooth_weights(osteo.Mesh(*tube), step_at_the_middle(tube), radius=0.15)
    beyond = tube[0][:, 1] - 1
    exact = 0.5 + 0.5 * np.sign(beyond) * (1 - np.exp(-np.abs(beyond) / 0.15))
    assert_allclose(smooth.to_dense()[:, 1], exact, atol=0.01)


def test_weights_that_were_blocked_in_are_smoothed():
    tube = shapes.tube()
    hard = osteo.Weights.from_dense(np.eye(2)[(tube[0][:, 1] > 1).astype(int)])
    smooth = osteo.smooth_weights(osteo.Mesh(*tube), hard, radius=0.2)
    assert shapes.largest_step(tube, smooth) < 0.3
    beyond = tube[0][:, 1] - 1.05  # The step lies between the rings at 1 and 1.1.
    exact = 0.5 + 0.5 * np.sign(beyond) * (1 - np.exp(-np.abs(beyond) / 0.2))
    assert_allclose(smooth.to_dense()[:, 1], exact, atol=0.02)


def test_mirroring_onto_a_joint_that_does_not_deform_is_refused():
    shape, skeleton, _ = t_shape()
    lopsided = skeleton.with_deform([True, True, False])
    with pytest.raises(osteo.InputError, match=r"'arm\.R' does not deform"):
        osteo.mirror_weights(osteo.Mesh(*shape), shapes.bind(shape, lopsided), lopsided)


def test_only_the_chosen_vertices_change():
    tube = shapes.tube()
    weights, chosen = step_at_the_middle(tube), tube[0][:, 0] > 0
    after = osteo.smooth_weights(osteo.Mesh(*tube), weights, radius=0.2, vertices=chosen).to_dense()
    assert_array_equal(after[~chosen], weights.to_dense()[~chosen])
    assert np.abs(after - weights.to_dense()).max() > 0.1


def t_shape(names=("arm.L", "arm.R"), noise=1e-6):
    """With all quads cut the same way, in no order. Also gives each vertex's image."""
    points, faces = shapes.grid(25, 17, 0.1)
    points -= (1.2, 0, 0)
    middles = points[faces].mean(axis=1)
    used, faces = np.unique(
        faces[(np.abs(middles[:, 0]) < 0.3) | (middles[:, 1] > 1.2)], return_inverse=True
    )
    random = np.random.default_rng(0)
    order = random.permutation(len(used))
    points, faces = points[used][order], order.argsort()[faces.reshape(-1, 3)]
    points[:, 2] = 0.2 * np.cos(points[:, 0]) * np.cos(points[:, 1] - 1.4)
    images = np.linalg.norm(points[:, None] * (-1, 1, 1) - points, axis=2).argmin(axis=1)
    skeleton = osteo.Skeleton(
        [(0, 0, 0), (0.2, 1.4, 0), (-0.2, 1.4, 0)],
        [-1, 0, 0],
        tails=[(0, 1.4, 0), (1.2, 1.4, 0), (-1.2, 1.4, 0)],
        names=["spine", *names],
    )
    return (points + random.uniform(-noise, noise, points.shape), faces), skeleton, images


def assert_symmetric(weights, images):
    dense = weights.to_dense()
    assert_allclose(dense[images][:, [0, 2, 1]], dense, atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    "names", [("arm.L", "arm.R"), ("L_arm", "R_arm"), ("LeftArm", "RightArm"), "ab"]
)
def test_a_symmetric_character_binds_limits_and_mirrors_symmetrically(names):
    shape, skeleton, images = t_shape(names)
    mesh, weights = osteo.Mesh(*shape), shapes.bind(shape, skeleton)
    assert_symmetric(weights, images)
    for most in (1, 2):
        limited = osteo.limit_weights(mesh, weights, skeleton, max_influences=most)
        assert np.count_nonzero(limited.values, axis=1).max() == most
        assert_symmetric(limited, images)
        assert_symmetric(shapes.bind(shape, skeleton, max_influences=most), images)

    rough = osteo.Weights.from_dense(np.random.default_rng(1).random((len(images), 3)))
    for source, side in (("positive", 1), ("negative", -1), ("both", 0)):
        mirrored = osteo.mirror_weights(mesh, rough, skeleton, source=source)
        assert_symmetric(mirrored, images)
        kept = side * shape[0][:, 0] > 0.01
        assert_array_equal(mirrored.to_dense()[kept], rough.to_dense()[kept])
        assert not mirrored.report


def test_vertices_with_no_image_are_listed_and_left():
    (points, faces), skeleton, _ = t_shape()
    odd = points[:, 0].argmin()
    points[odd, 2] += 0.05
    rough = osteo.Weights.from_dense(np.random.default_rng(1).random((len(points), 3)))
    mirrored = osteo.mirror_weights(osteo.Mesh(points, faces), rough, skeleton)
    assert mirrored.report.find("unmirrored_vertices").vertices.tolist() == [odd]
    assert_array_equal(mirrored.to_dense()[odd], rough.to_dense()[odd])


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("DEF-f_index.01.L.001", "DEF-f_index.01.R.001"),
        ("upperarm_l", "upperarm_r"),
        ("mixamorig:LeftHandRing1", "mixamorig:RightHandRing1"),
        ("Bip01 L Calf", "Bip01 R Calf"),
        ("J_Bip_L_LowerLeg", "J_Bip_R_LowerLeg"),
        ("lShldr", "rShldr"),
        ("LHipJoint", "RHipJoint"),
        ("ArmL", "ArmR"),
        ("left_ear", "right_ear"),
        ("Leg_Roll_bright_CTRL", "Leg_Roll_bright_CTRL"),
    ],
)
def test_sides_are_found_in_names(left, right):
    assert (flipped(left), flipped(right)) == (right, left)


def test_limiting_leaves_a_smaller_step_than_cutting_off_and_says_what_it_moved():
    points, faces = shapes.grid(32, 32, 2 / 31)
    points -= (1, 1, 0)
    turns = np.arange(6) * np.pi / 3
    tails = np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
    skeleton = osteo.Skeleton(0.1 * tails, [-1] * 6, tails=tails)
    broad = np.exp(-((points[:, None] - 0.6 * tails) ** 2).sum(axis=2))
    full, cut = osteo.Weights.from_dense(broad), osteo.Weights.from_dense(broad, max_influences=4)
    lifted = skeleton.pose(translations=dict.fromkeys((0, 2, 4), (0, 0, 0.3)))
    limited = osteo.limit_weights(osteo.Mesh(points, faces), full, skeleton, pose=lifted)
    shapes.assert_valid(limited, skeleton)
    assert limited.joints.shape[1] == 4
    disc = points, faces
    assert shapes.largest_step(disc, limited) < shapes.largest_step(disc, cut)
    before, after = (
        osteo.skin(points, w, skeleton.skinning_matrices(lifted)) for w in (full, limited)
    )
    moved = np.linalg.norm(after - before, axis=1).max()
    assert limited.report.find("displacement").value == pytest.approx(moved, rel=1e-4)


def loose(weights):
    return osteo.Mesh(np.zeros((len(weights), 3)), [])


def test_pruning_gives_small_weights_to_the_others():
    weights = osteo.Weights.from_dense([[0.6, 0.395, 0.005], [0.005, 0.3, 0.695]])
    pruned = osteo.prune_weights(loose(weights), weights, locked=[0]).to_dense()
    assert_allclose(pruned, [[0.6, 0.4, 0], [0.005, 0.3, 0.695]], atol=1e-7)
    assert_array_equal(
        osteo.prune_weights(loose(weights), weights, threshold=1).to_dense(), [[1, 0, 0], [0, 0, 1]]
    )


@pytest.mark.parametrize("bits", [8, 16])
def test_quantised_weights_are_whole_steps_that_sum_to_one(bits):
    weights = osteo.Weights.from_dense(np.random.default_rng(0).random((500, 6)) ** 4)
    steps = osteo.quantize_weights(loose(weights), weights, bits=bits).to_dense().astype(float) * (
        2**bits - 1
    )
    assert_allclose(steps, steps.round(), atol=0.01)
    assert_array_equal(steps.round().sum(axis=1), 2**bits - 1)
    assert np.abs(steps - weights.to_dense() * (2**bits - 1)).max() <= 1


def test_normalising_goes_around_locks():
    given = [[0.5, 1, 1], [0.2, 0.1, 0], [0.4, 0, 0], [1.5, 0.2, 0]]
    wanted = [[0.5, 0.25, 0.25], [0.2, 0.8, 0], [1, 0, 0], [1, 0, 0]]
    assert_allclose(osteo.Weights.from_dense(given, locked=[0]).to_dense(), wanted, atol=1e-7)


# Every triangle has its own vertices, so each point is a seam.
TUBE, BONES = shapes.tube(rings=9, sides=8), shapes.chain(6)
SOUP = osteo.Mesh(*shapes.soup(TUBE))
SOME = st.lists(st.integers(0, len(SOUP.vertices) - 1), min_size=1, max_size=30)


def paint(weights, locked, how, vertices, joint):
    painter = osteo.HeatPainter(SOUP, weights, BONES)
    getattr(painter.marks, how)(vertices, joint)
    painter.update(locked=locked)
    return painter.weights


def tool(function, *before, after=(), **options):
    return st.fixed_dictionaries(options).map(
        lambda chosen: lambda w, locked: function(*before, w, *after, locked=locked, **chosen)
    )


TOOLS = st.one_of(
    tool(osteo.smooth_weights, SOUP, radius=st.floats(0, 3), vertices=st.none() | SOME),
    tool(
        osteo.mirror_weights,
        SOUP,
        after=[BONES],
        mirror=st.sampled_from("xz"),
        source=st.sampled_from(["positive", "negative", "both"]),
        vertices=st.none() | SOME,
    ),
    tool(
        osteo.limit_weights,
        SOUP,
        after=[BONES],
        max_influences=st.integers(1, 5),
        vertices=st.none() | SOME,
    ),
    tool(osteo.prune_weights, SOUP, vertices=st.none() | SOME, threshold=st.floats(0, 1)),
    tool(osteo.quantize_weights, SOUP, vertices=st.none() | SOME, bits=st.sampled_from([8, 16])),
    tool(paint, how=st.sampled_from(["assign", "bar"]), vertices=SOME, joint=st.integers(0, 5)),
    st.just(lambda w, locked: osteo.Weights(w.joints, w.values, joint_count=6, locked=locked)),
)


@given(st.integers(0, 99), st.lists(st.integers(0, 5), max_size=3), st.lists(TOOLS, max_size=6))
def test_any_sequence_of_tools_keeps_sums_seams_and_locks(seed, locked, tools):
    rough = np.random.default_rng(seed).random((len(TUBE[0]), 6)) ** 5
    _, first, twin = np.unique(TUBE[1], return_index=True, return_inverse=True)
    weights = osteo.Weights.from_dense(rough[twin.ravel()])
    start = weights.to_dense()
    for apply in tools:
        weights = apply(weights, locked)
        shapes.assert_valid(weights, BONES)
        dense = weights.to_dense()
        assert_array_equal(dense, dense[first][twin.ravel()])
        assert_array_equal(dense[:, locked], start[:, locked])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda w: osteo.smooth_weights(SOUP, w, radius=1), "for 74 vertices, but there are 432"),
        (lambda w: osteo.smooth_weights(osteo.Mesh(*TUBE), w, radius=-1), "radius"),
        (lambda w: osteo.prune_weights(loose(w), w, threshold=np.nan), "threshold"),
        (lambda w: osteo.prune_weights(loose(w), w, locked=[6]), "locked"),
        (lambda w: osteo.quantize_weights(loose(w), w, bits=7), "8 or 16"),
        (lambda w: osteo.mirror_weights(osteo.Mesh(*TUBE), w, BONES, source="up"), "source"),
        (lambda w: osteo.limit_weights(osteo.Mesh(*TUBE), w, shapes.chain(2)), "6 joints"),
    ],
)
def test_bad_arguments_are_named(call, words):
    with pytest.raises(osteo.InputError, match=words):
        call(shapes.bind(TUBE, BONES))


@pytest.mark.parametrize("tool", [osteo.prune_weights, osteo.quantize_weights])
def test_only_the_chosen_vertices_and_their_twins_are_pruned_or_rounded(tool):
    weights = osteo.Weights.from_dense([[0.9973, 0.0027]] * len(SOUP.vertices))
    changed = (tool(SOUP, weights, vertices=[40]).to_dense() != weights.to_dense()).any(axis=1)
    assert_array_equal(changed, (SOUP.vertices == SOUP.vertices[40]).all(axis=1))
    assert changed.sum() > 1


def test_joints_are_locked_by_name_where_there_is_a_skeleton():
    weights = osteo.Weights.from_dense([[0.1, 0.2, 0.3, 0.4]] * len(SOUP.vertices))
    limited = osteo.limit_weights(SOUP, weights, BONES, max_influences=2, locked=BONES.names[0])
    assert_allclose(limited.to_dense()[0, :4], [0.1, 0, 0, 0.9], atol=1e-6)
    with pytest.raises(osteo.InputError, match=r"skeleton\.index"):
        osteo.prune_weights(SOUP, weights, locked=[BONES.names[0]])
