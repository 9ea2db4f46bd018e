"""What the learned correction must put right, and the promises that it must keep."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import osteo
from osteo import _core, _networks
from osteo._weights.auto import auto_weights_work
from osteo._weights.existing import Existing
from support import shapes
from support.figures import FIGURE, dressed_figure

PARTS = dressed_figure()
MESH = shapes.joined(*PARTS.values())
ROWS = dict(zip(PARTS, shapes.rows_of(*PARTS.values()), strict=True))
WEIGHTS = shapes.bind(MESH, FIGURE)


def posed(mesh, weights, skeleton, **degrees):
    """Each joint turns by a rotation vector about the model's axes."""
    frames = osteo.rotations.to_matrix(skeleton.orientations)
    turns = {
        name: osteo.rotations.from_vector(np.radians(turn) @ frames[skeleton.index(name)])
        for name, turn in degrees.items()
    }
    return osteo.skin(mesh[0], weights, skeleton.skinning_matrices(skeleton.pose(turns)))


def share(rows, joint, weights=WEIGHTS):
    return weights.to_dense()[rows, FIGURE.index(joint)]


def test_a_face_keeps_its_shape_and_its_teeth_when_the_head_turns():
    x, y, z = MESH[0].T
    face = np.intersect1d(ROWS["body"], np.flatnonzero((y > 1.6) & (z > 0.03) & (abs(x) < 0.1)))
    assert share(np.r_[face, ROWS["teeth"], ROWS["hat"]], "head").min() > 0.97


def test_an_eye_turns_its_ball_and_nothing_else():
    for refine in (True, False):
        for skeleton in (FIGURE, osteo.Skeleton(FIGURE.heads, FIGURE.parents)):
            on_eye = share(slice(None), "eye_l", shapes.bind(MESH, skeleton, refine=refine))
            assert_array_equal(np.flatnonzero(on_eye), ROWS["eye_l"])
            assert_array_equal(on_eye[ROWS["eye_l"]], 1)


def test_half_a_ball_with_a_flat_back_is_an_eye_too():
    points, faces = PARTS["eye_l"]
    depth = FIGURE.heads[FIGURE.index("eye_l"), 2]
    flattened = np.maximum(points, (-np.inf, -np.inf, depth))
    mesh = shapes.joined(*(PARTS | {"eye_l": (flattened, faces)}).values())
    on_eye = share(slice(None), "eye_l", shapes.bind(mesh, FIGURE))
    assert_array_equal(np.flatnonzero(on_eye), ROWS["eye_l"])
    assert_array_equal(on_eye[ROWS["eye_l"]], 1)


@pytest.mark.parametrize("kind", [None, "rigid"])
def test_long_hair_does_not_drag_the_shoulders(kind):
    strand = np.array(
        [(0.02, 1.787), (0.07, 1.76), (0.1, 1.7), (0.1, 1.62), (0.105, 1.55), (0.11, 1.488)]
    )
    card = np.array([(x, y, z) for x, y in strand for z in (-0.02, 0, 0.02)])
    mesh = shapes.joined(PARTS["body"], (card, shapes.grid(len(strand), 3)[1]))
    marks = osteo.Marks(osteo.Mesh(*mesh), FIGURE)
    if kind:
        marks.set_kind(len(PARTS["body"][0]) + np.arange(len(card)), kind)
    x, y, _ = PARTS["body"][0].T
    shoulder = np.flatnonzero((x > 0.09) & (y < 1.5))
    assert share(shoulder, "head", shapes.bind(mesh, FIGURE, marks=marks)).max() < 0.05


def test_a_prop_in_the_hand_stays_rigid():
    assert_array_equal(share(ROWS["staff"], "hand_r"), 1)
    assert set(ROWS["staff"]) <= set(WEIGHTS.report.find("rigid_shells").vertices)


def test_a_strap_stays_on_the_shoulder():
    strap, body = ROWS["strap"], ROWS["body"]
    under = body[np.linalg.norm(MESH[0][strap, None] - MESH[0][body], axis=2).argmin(axis=1)]
    points = posed(MESH, WEIGHTS, FIGURE, clavicle_l=(0, 0, 25), upperarm_l=(0, 0, 90))
    before, after = (np.linalg.norm(p[strap] - p[under], axis=1) for p in (MESH[0], points))
    assert (after - before).max() < 0.008


def test_legs_that_lie_close_still_part():
    x, y, _ = MESH[0].T
    right = np.flatnonzero((y < 0.6) & (x < 0) & (x > -0.2))
    assert not (share(right, "thigh_l") + share(right, "calf_l")).any()


@pytest.mark.parametrize("one_shell", [False, True])
def test_a_rim_stays_tucked_into_its_sleeve(one_shell):
    """Heat alone gives the rim no reason to follow the sleeve, since the joint is just beyond."""
    sleeve = shapes.tube(0.11, 1.0, 26, 24, closed=False)
    arm = shapes.moved(shapes.tube(0.1, 1.04, 27, 24, closed=False), (0, 0.96, 0))
    points, faces = shapes.joined(sleeve, arm)
    if one_shell:
        faces = np.vstack([faces, [0, 1, len(points) - 1]])
    mesh, skeleton = (points, faces), shapes.two_bones()
    rim, over = len(sleeve[0]) + np.arange(24), 24 * 24 + np.arange(24)
    marks = osteo.Marks(osteo.Mesh(*mesh), skeleton)
    marks.set_kind(np.arange(len(points)), "skin")

    def parting(refine):
        weights = shapes.bind(mesh, skeleton, marks=marks, refine=refine)
        bent = posed(mesh, weights, skeleton, B=(90, 0, 0))
        return np.linalg.norm(bent[rim] - bent[over], axis=1).max() - 0.01

    assert parting(True) < 0.01 < 0.02 < parting(False)


@pytest.mark.parametrize("height", [0.95, 1.0])
def test_a_cuff_that_touches_the_hip_is_not_tied_to_it(height):
    """The forearm descends from the pelvis, but by too many generations to move with it."""
    trunk = [(0, 0.95, 0), (0, 1.1, 0), (0, 1.28, 0)]
    arm = [(0.03, 1.44, 0), (0.2, 1.43, 0), (0.2, 1.17, 0), (0.2, 0.9, 0)]
    names = ["pelvis", "spine", "chest", "clavicle_l", "upperarm_l", "lowerarm_l", "hand_l"]
    parts = (
        shapes.moved(shapes.tube(0.15, 0.7, 29, 48), (0, 0.8, 0)),
        shapes.moved(shapes.tube(0.035, 0.65, 27, 12), (0.2, 0.8, 0)),
        shapes.moved(shapes.tube(0.048, 1.43 - height, 21, 16, closed=False), (0.2, height, 0)),
    )
    mesh, (body, _, sleeve) = shapes.joined(*parts), shapes.rows_of(*parts)
    dense = shapes.bind(mesh, osteo.Skeleton(trunk + arm, range(-1, 6), names=names)).to_dense()
    low = mesh[0][:, 1] < height + 0.03
    assert not dense[sleeve[low[sleeve]], : len(trunk)].any()
    assert not dense[body[low[body]], len(trunk) :].any()


def test_a_symmetric_body_gets_symmetric_weights():
    body = PARTS["body"]
    dense = shapes.bind(body, FIGURE).to_dense()
    left, right = (np.lexsort(np.round(body[0] * [side, 1, 1], 6).T) for side in (1, -1))
    swap = {"_l": "_r", "_r": "_l"}
    images = [FIGURE.index(n[:-2] + swap[n[-2:]] if n[-2:] in swap else n) for n in FIGURE.names]
    assert_allclose(dense[left], dense[right][:, images], atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_units_placement_and_axes_change_nothing_on_a_sampled_mesh(seed):
    turn, scale = Rotation.random(random_state=seed).as_matrix(), 37.0 ** (seed - 1)
    rough = MESH[0] + np.random.default_rng(0).normal(0, 1e-4, MESH[0].shape)
    vertices, heads = ((points @ turn + 5) * scale for points in (rough, FIGURE.heads))
    moved = shapes.bind(
        (vertices, MESH[1]), osteo.Skeleton(heads, FIGURE.parents, names=FIGURE.names)
    )
    assert_allclose(moved.to_dense(), shapes.bind((rough, MESH[1]), FIGURE).to_dense(), atol=2e-3)


def test_threads_change_nothing(threads):
    for count in (1, 3, 8):
        threads(count)
        assert_array_equal(shapes.bind(MESH, FIGURE).values, WEIGHTS.values)


def test_both_sets_of_kernels_agree(kernels):
    assert_allclose(shapes.bind(MESH, FIGURE).to_dense(), WEIGHTS.to_dense(), atol=2e-3)


def samples_of(mesh):
    call = auto_weights_work([osteo.Mesh(*mesh)], shapes.chain(5), 4).call
    return len(_core.weights_example(call.args[0], *call.args[2:4])["sample_features"])


def test_the_sample_is_bounded():
    assert samples_of(shapes.tube()) == 338
    assert samples_of(shapes.tube(rings=600, sides=200)) < 3000
    star = shapes.tube(rings=2, sides=20000)
    assert samples_of(star) <= 4096


def test_a_crowd_of_shells_beyond_the_sample_is_weighted_too():
    places = np.random.default_rng(0).uniform((0.1, 0, 0), (0.11, 2, 0.05), (6000, 3))
    specks = [(place + 0.002 * np.eye(3), np.array([[0, 1, 2]])) for place in places]
    mesh = shapes.joined(shapes.tube(), *specks)
    assert samples_of(mesh) == 4096
    on_b, heights = shapes.bind(mesh).to_dense()[:, 1], mesh[0][:, 1]
    assert_array_equal(on_b[abs(heights - 1) > 0.4], heights[abs(heights - 1) > 0.4] > 1)


def test_a_dense_mesh_shows_no_trace_of_the_cells():
    mesh = shapes.tube(rings=401, sides=128)
    on_b = shapes.bind(mesh).to_dense()[:-2, 1].reshape(401, 128)
    assert np.diff(on_b, axis=0).min() > -0.005
    assert np.diff(on_b, axis=0).max() < 0.06
    assert np.ptp(on_b, axis=1).max() < 0.1


def test_the_model_is_under_a_megabyte():
    assert 0 < len(_networks.parameters(_networks.WEIGHTS)) < 1_000_000


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:-4], "ends within layer"),
        (lambda data: data + b"more", "past its last layer"),
        (lambda data: b"PK" + data[2:], "no valid header"),
        (lambda data: data[:4] + b"\2" + data[5:], "version 2"),
        (lambda data: data[:12] + b"\xff" * 4 + data[16:], "no valid shape"),
        (lambda data: data[:-4] + b"\xff" * 4, "holds -?nan"),
        (lambda data: data[:8] + b"\1\0\0\0" + data[-(8 + 33 * 8 * 4) :], "not those that"),
    ],
)
def test_a_damaged_model_is_refused_with_its_cause(damage, cause, monkeypatch):
    heat_alone = shapes.bind(shapes.tube(), refine=False).to_dense()
    data = np.frombuffer(damage(_networks.parameters(_networks.WEIGHTS).tobytes()), np.uint8)
    monkeypatch.setattr(_networks, "parameters", lambda name: data)
    with pytest.raises(osteo.OsteoError, match=cause):
        shapes.bind(shapes.tube())
    assert_array_equal(shapes.bind(shapes.tube(), refine=False).to_dense(), heat_alone)


def again(roles, chosen=True, before=WEIGHTS):
    kept = Existing(
        before.joints, before.values, np.uint8(roles), np.full(len(before), True) & chosen
    )
    return auto_weights_work([osteo.Mesh(*MESH)], FIGURE, 4, existing=[kept]).run()[0]


def locked(joint):
    return np.arange(len(FIGURE)) == FIGURE.index(joint)


NO_WEIGHTS = osteo.Weights.from_dense(np.zeros((len(MESH[0]), len(FIGURE))))


def test_half_of_an_eye_or_a_prop_is_weighted_again_as_it_was():
    chosen = np.isin(np.arange(len(MESH[0])), np.r_[ROWS["eye_l"][::2], ROWS["staff"][:40]])
    assert_allclose(again(np.zeros(len(FIGURE)), chosen).to_dense(), WEIGHTS.to_dense(), atol=1e-6)


def test_a_locked_head_leaves_the_eyes_their_balls_alone():
    on_eye = share(slice(None), "eye_l", again(locked("head"), before=NO_WEIGHTS))
    assert_array_equal(np.flatnonzero(on_eye), ROWS["eye_l"])


def test_the_ball_of_a_locked_eye_goes_with_the_head():
    assert_allclose(share(ROWS["eye_l"], "head", again(locked("eye_l"), before=NO_WEIGHTS)), 1)


def test_a_locked_toe_changes_nothing_far_from_it():
    difference = again(locked("toe_l")).to_dense() - WEIGHTS.to_dense()
    assert np.abs(difference[MESH[0][:, 1] > 1]).max() < 0.05


def test_a_lid_over_an_eyeball_does_not_turn_with_it():
    centre = FIGURE.heads[FIGURE.index("eye_l")]
    points, faces = shapes.ball(0.0145, centre)
    upper = faces[(points[faces, 1] > centre[1]).all(axis=1)]
    on_eye = share(slice(None), "eye_l", shapes.bind(shapes.joined(MESH, (points, upper)), FIGURE))
    assert not on_eye[len(MESH[0]) + np.unique(upper)].any()
    assert_array_equal(on_eye[ROWS["eye_l"]], 1)
