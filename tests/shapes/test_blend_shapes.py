import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from support import shapes

RANDOM = np.random.default_rng(0)
TUBE = shapes.tube(rings=200)  # Its vertices fill several spans, and a part of one more.
BASE, BONES = TUBE[0], shapes.two_bones()
DELTAS = RANDOM.normal(0, 0.1, (5, *BASE.shape)) * (RANDOM.random((5, len(BASE), 1)) < 0.2)
TABLE = dict(zip(["smile", "open", "half", "both", "other"], DELTAS, strict=True))
WEIGHTS = shapes.bind(TUBE)
MATRICES = BONES.skinning_matrices(osteo.Pose(RANDOM.normal(1, 0.5, (3, 2, 4))))


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_shapes_are_a_weighted_sum(kernels, kind):
    blend = osteo.BlendShapes(
        BASE.astype(kind), TABLE, normals=BASE + 3, normal_deltas={"open": DELTAS[1]}
    )
    values = RANDOM.normal(size=(3, 5))
    points, normals = blend.evaluate(values, normals=True)
    assert points.dtype == kind
    assert_allclose(points, BASE + np.einsum("fs,svx->fvx", values, DELTAS), atol=1e-6)
    wanted = BASE + 3 + values[:, 1, None, None] * DELTAS[1]
    assert_allclose(normals, wanted / np.linalg.norm(wanted, axis=2, keepdims=True), atol=1e-6)
    assert_array_equal(blend.evaluate(dict(zip(TABLE, values.T, strict=True))), points)
    assert_array_equal(pickle.loads(pickle.dumps(blend)).evaluate({}), BASE.astype(kind))


@pytest.mark.parametrize("method", ["linear", "dual_quaternion"])
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_one_pass_gives_what_two_do(kernels, kind, method):
    blend = osteo.BlendShapes(BASE.astype(kind), TABLE, normals=BASE + 3, normal_deltas=TABLE)
    values = {"smile": [0, 0.5, 1], "open": -0.3}
    fused = blend.evaluate(values, WEIGHTS, MATRICES, method=method, normals=True)
    for frame, (points, normals) in enumerate(
        zip(*blend.evaluate(values, normals=True), strict=True)
    ):
        apart = osteo.skin(points, WEIGHTS, MATRICES[frame], method=method, normals=normals)
        assert_allclose([part[frame] for part in fused], apart, atol=5e-6)


def test_sparse_deltas_may_come_in_any_order():
    blend = osteo.BlendShapes(BASE, {"a": ([3000, 2], [(1, 0, 0), (0, 2, 0)]), "empty": ([], [])})
    assert_allclose(
        (blend.evaluate({"a": 2, "empty": 1}) - BASE)[[2, 3000, 3]],
        [(0, 4, 0), (2, 0, 0), (0, 0, 0)],
    )


@pytest.mark.parametrize(
    ("smile", "wide", "amounts"),
    [
        (0.125, 0, (0, 0, 0.5, 0)),
        (0.25, 1, (0, 1, 1, 0.25)),
        (0.625, 0.5, (0.5, 0.5, 0.5, 0.3125)),
        (1.75, 1, (2, 1, -1, 1)),
        (-0.25, 1, (0, 1, -1, 0)),
    ],
)
def test_inbetweens_and_correctives_follow(smile, wide, amounts):
    blend = osteo.BlendShapes(
        BASE, TABLE, inbetweens={"half": ("smile", 0.25)}, correctives={"both": ("smile", "open")}
    )
    wanted = BASE + np.tensordot(amounts, DELTAS[:4], 1)
    assert_allclose(blend.evaluate({"smile": smile, "open": wide}), wanted, atol=1e-6)
    assert blend.without("smile").names == ("open", "other")


def test_a_target_is_hit_where_it_was_said_to_be():
    blend, sculpt = osteo.BlendShapes(BASE, TABLE), BASE * 1.1
    fixed = blend.with_shape("fix", sculpt, corrective=["smile", "open"])
    assert_allclose(fixed.evaluate({"smile": 1, "open": 1}), sculpt, atol=1e-6)
    assert_array_equal(fixed.evaluate({"smile": 1}), blend.evaluate({"smile": 1}))
    assert_allclose(
        blend.with_shape("mid", sculpt, inbetween=("open", 0.3)).evaluate({"open": 0.3}),
        sculpt,
        atol=1e-6,
    )


def test_a_shape_from_handles_moves_only_its_region():
    deformer = osteo.BiharmonicDeformer(
        osteo.Mesh(*TUBE), [1600], region=np.abs(BASE[:, 1] - 1) < 0.2
    )
    blend = osteo.BlendShapes(BASE, {}).with_shape(
        "bump", deformer.solve([BASE[1600] + (0.1, 0, 0)])
    )
    assert_allclose(blend.deltas("bump")[1600], (0.1, 0, 0), atol=1e-7)
    assert not blend.deltas("bump")[np.abs(BASE[:, 1] - 1) > 0.2].any()


def test_halves_add_up_and_fade_across_the_middle():
    blend = osteo.BlendShapes(BASE, {"up": np.tile([0, 1, 0], (len(BASE), 1))}).split(
        "up", falloff=0.1
    )
    left, right = (blend.deltas(name)[:, 1] for name in ("upLeft", "upRight"))
    assert_allclose(left + right, 1, atol=1e-7)
    assert_allclose(left[[0, 4, 8]], (1, 0.5, 0), atol=1e-7)
    assert 0.5 < left[3] < 1


@pytest.mark.parametrize("method", ["linear", "dual_quaternion"])
def test_a_fix_sculpted_on_a_pose_is_there_when_the_pose_comes_back(method):
    sculpt = osteo.skin(BASE, WEIGHTS, MATRICES[0], method=method) + DELTAS[0]
    blend = osteo.BlendShapes(BASE, {}).with_shape(
        "fix", osteo.unskin(sculpt, WEIGHTS, MATRICES[0], method=method)
    )
    assert_allclose(
        blend.evaluate({"fix": 1}, WEIGHTS, MATRICES[0], method=method), sculpt, atol=1e-5
    )


def test_a_pose_that_flattens_cannot_be_undone():
    with pytest.raises(osteo.InputError, match="flattens the mesh at vertex"):
        osteo.unskin(BASE, WEIGHTS, [np.eye(4), np.diag([1, 0, 1, 1])])


def wave(points):
    return np.column_stack([0.1 * np.sin(3 * points[:, 1]), 0 * points[:, :2]])


def test_shapes_go_onto_a_new_topology():
    source = osteo.BlendShapes(
        BASE, {"wave": wave(BASE), "both": 0 * BASE}, correctives={"both": ["wave"]}
    )
    other = shapes.soup(shapes.tube(rings=37, sides=11, closed=False))
    carried = osteo.transfer_shapes(osteo.Mesh(*TUBE), source, osteo.Mesh(*other))
    assert_allclose(carried.deltas("wave"), wave(other[0]), atol=1e-3)
    assert carried.correctives == {"both": ("wave",)}


def test_a_lash_turns_with_its_root_though_its_tip_is_nearer_something_else():
    lid, brow = shapes.grid(5, 5, 0.25), shapes.moved(shapes.grid(5, 5, 0.25), (0, 0, 0.6))
    turn = osteo.rotations.to_matrix(osteo.rotations.from_euler([0.7, 0, 0]))
    face = shapes.joined(lid, brow)
    blink = osteo.BlendShapes(
        face[0], {"blink": np.vstack([lid[0] @ turn.T - lid[0], 0 * brow[0]])}
    )
    points, faces = shapes.grid(2, 6, 0.1)
    lash = points[:, [0, 2, 1]] + (0.4, 0.5, 0)
    carried = osteo.transfer_shapes(osteo.Mesh(*face), blink, osteo.Mesh(lash, faces))
    assert_allclose(carried.evaluate({"blink": 1}), lash @ turn.T, atol=1e-3)


def test_lips_that_touch_keep_their_own_moves():
    def mouth(count, shift):
        points, faces = shapes.grid(count, count, 1 / (count - 1))
        points[:, 2] = 0.1 * np.maximum(points[:, 0] - 0.5, 0) + 1e-4 + shift
        return shapes.joined((points, faces[:, ::-1]), (points * [1, 1, -1], faces))

    old, new = mouth(9, 0), mouth(14, -3e-4)  # The new lips cross a little.
    jaw = osteo.BlendShapes(old[0], {"open": np.repeat([(0, 0, 0), (0, 0, -1)], 81, axis=0)})
    carried = osteo.transfer_shapes(osteo.Mesh(*old), jaw, osteo.Mesh(*new))
    assert_allclose(carried.deltas("open")[:, 2], np.repeat([0, -1], 196), atol=0.02)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda b: b.evaluate({"smiel": 1}), "no shape named 'smiel'; did you mean 'smile'"),
        (lambda b: b.evaluate({"open": np.nan}), r"values\['open'\] is not finite"),
        (lambda b: b.evaluate({}, WEIGHTS), "both weights and matrices"),
        (lambda b: b.evaluate({"open": [0, 1]}, WEIGHTS, MATRICES), "counts of frames"),
        (lambda b: b.evaluate({}, normals=True), "without normals"),
        (
            lambda b: b.with_shape("beard", BASE[:9]),
            "'beard' has 9 vertices, but the base has 3202",
        ),
        (lambda b: osteo.BlendShapes(BASE, {"beard": BASE[:9]}), r"\['beard'\] has 9 vertices"),
        (
            lambda b: osteo.BlendShapes(BASE, TABLE, inbetweens={"half": ("open", 1)}),
            "between 0 and 1",
        ),
        (lambda b: osteo.BlendShapes(BASE, TABLE, correctives={"both": ["opne"]}), "did you mean"),
        (
            lambda b: osteo.transfer_shapes(
                osteo.Mesh(*TUBE), b, osteo.Mesh(*shapes.cube(1, (9, 0, 0)))
            ),
            "8.41 units from",
        ),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(osteo.InputError, match=words):
        call(osteo.BlendShapes(BASE, TABLE))


def test_rules_outlast_a_new_sculpt_and_a_split():
    base, a, half = np.random.default_rng(1).normal(size=(3, 20, 3))
    made = osteo.BlendShapes(base, {"a": a, "half": half}, inbetweens={"half": ("a", 0.5)})
    halves = made.with_shape("half", base - half).split("a", falloff=1)
    for values in ({"a": 0.5}, {"aLeft": 0.5, "aRight": 0.5}):
        assert_allclose(halves.evaluate(values), base - half, atol=1e-6)


def test_normals_turn_with_shapes_that_are_carried():
    old, new = shapes.grid(5, 5, 0.25), shapes.grid(7, 7, 1 / 6)
    turn, z = (
        osteo.rotations.to_matrix(osteo.rotations.from_euler([0.7, 0, 0])),
        np.eye(3)[[2] * 25],
    )
    source = osteo.BlendShapes(
        old[0],
        {"tilt": old[0] @ turn.T - old[0]},
        normals=z,
        normal_deltas={"tilt": z @ turn.T - z},
    )
    target = osteo.Mesh(np.vstack([new[0], [0.5, 0.5, 0.01]]), new[1])  # With a loose vertex.
    carried = osteo.transfer_shapes(osteo.Mesh(*old), source, target)
    _, normals = carried.evaluate({"tilt": [0, 1]}, normals=True)
    assert_allclose(normals[:, :-1], np.repeat([[z[0]], [turn[:, 2]]], 49, axis=1), atol=1e-3)
    assert np.isfinite(normals).all()
