"""In a transfer, what touches stays together, and what only lies close parts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from support import shapes

HIPS = np.array([[0, 1, 0], [0.1, 0.9, 0], [-0.1, 0.9, 0]])
BONES = osteo.Skeleton(HIPS, [-1, 0, 0], tails=[(0, 1.2, 0), (0.1, 0, 0), (-0.1, 0, 0)])
LEGS = shapes.joined(
    *(shapes.moved(shapes.tube(0.08, 1.1, 45, 24), (x, 0, 0)) for x in (0.1, -0.1))
)
POSES = {"stride": (-30, 25), "kick": (-70, 0), "squat": (-70, -70)}


def leg_weights():
    x, y = LEGS[0].T[:2]
    thigh = np.clip((1 - y) / 0.2, 0, 1)
    return osteo.Weights.from_dense(np.column_stack([1 - thigh, thigh * (x > 0), thigh * (x < 0)]))


def matrices(pose):
    turns = {}
    for joint, degrees in enumerate(POSES[pose], start=1):
        frame = osteo.rotations.to_matrix(BONES.orientations[joint])
        turns[joint] = osteo.rotations.from_vector(np.radians(degrees) * frame[0])
    return BONES.skinning_matrices(BONES.pose(turns))


def skirt(low=0.45, high=1.0, rings=12, sides=48, lift=0.0, arc=None):
    """A cone around both legs, or a panel of it that spans the angles `arc`."""
    turn = np.linspace(*arc, sides) if arc else np.arange(sides) * 2 * np.pi / sides
    angle, y = np.meshgrid(turn, np.linspace(low, high, rings))
    radius = 0.2 + 0.15 * (1 - y) + lift
    points = np.stack([radius * np.cos(angle), y, 0.7 * radius * np.sin(angle)], axis=-1)
    if arc:
        return points.reshape(-1, 3), shapes.grid(rings, sides)[1]
    return shapes.loft(points, closed=False)


def dress(*parts):
    """The dense weights of each part, transferred together."""
    meshes = [osteo.Mesh(*part) for part in parts]
    weights = osteo.transfer_weights(osteo.Mesh(*LEGS), leg_weights(), meshes)
    for own in weights:
        shapes.assert_valid(own, BONES)
    return [own.to_dense() for own in weights]


def posed(points, dense, pose):
    return osteo.skin(points, osteo.Weights.from_dense(dense), matrices(pose))


def parting(first, second, dense):
    """The most that a vertex of `first` leaves one of `second` that is within 8 mm, in a stride."""
    rest = np.linalg.norm(first[0][:, None] - second[0], axis=-1)
    a, b = np.nonzero((rest < 0.008) & (rest > 0))
    assert len(a) > 10
    moved = posed(first[0], dense[0], "stride")[a] - posed(second[0], dense[1], "stride")[b]
    return (np.linalg.norm(moved, axis=1) - rest[a, b]).max()


@pytest.mark.parametrize(
    "over",
    [
        skirt(0.45, 0.7, 6, lift=0.004),
        skirt(0.5, 0.55, 2, lift=0.004),
        skirt(0.45, 0.8, 8, 5, lift=0.004, arc=(np.pi / 2 - np.pi / 24, np.pi / 2 + np.pi / 8)),
    ],
    ids=["flounce", "strap", "apron"],
)
def test_layers_stay_together(over):
    assert parting(over, skirt(), dress(over, skirt())) < 0.005


def test_a_rim_stays_tucked_into_its_own_shell():
    """A wrap skirt, whose one end lies over the other in front."""
    points, faces = skirt(sides=53, arc=(np.pi / 2 - np.pi / 12, 5 * np.pi / 2 + np.pi / 12))
    spiral = 1 + np.tile(np.linspace(0, 0.02, 53), 12)
    wrap = points * np.column_stack([spiral, 1 + 0 * spiral, spiral]), faces
    [dense], rims = dress(wrap), np.isin(np.arange(len(points)) % 53, [0, 52])
    assert parting((wrap[0][rims],), wrap, [dense[rims], dense]) < 0.008


@pytest.mark.parametrize("radius", [0.084, 0.098])
def test_trouser_legs_that_lie_close_part(radius):
    pair = [
        shapes.moved(shapes.tube(radius, 0.7, 20, 24, False), (x, 0.05, 0)) for x in (0.1, -0.1)
    ]
    left, right = dress(*pair)
    assert_allclose(np.r_[left[:, 1], right[:, 2]], 1, atol=1e-3)


def test_a_buckle_is_rigid_and_goes_with_its_cloth():
    cloth, pin = skirt(), 9 * 48 + 11
    under, buckle = dress(cloth, shapes.cube(0.04, cloth[0][pin] + (0, 0, 0.021)))
    assert_array_equal(buckle, np.tile(buckle[0], (8, 1)))
    assert_allclose(buckle[0], under[pin], atol=0.06)


def test_a_small_shell_around_a_limb_still_bends():
    finger = shapes.tube(0.008, 0.1, 21)
    body = shapes.joined(finger, shapes.moved(LEGS, (1, 0, 0)))
    bend = np.clip(body[0][:, 1] / 0.1, 0, 1)
    source = osteo.Weights.from_dense(np.column_stack([1 - bend, bend]))
    stall = shapes.moved(shapes.tube(0.009, 0.06, 13), (0, 0.02, 0))
    dense = osteo.transfer_weights(osteo.Mesh(*body), source, osteo.Mesh(*stall)).to_dense()
    assert_allclose(dense[16:-18, 1], stall[0][16:-18, 1] / 0.1, atol=0.01)


def count_through(cloth, dense, pose):
    """How many vertices of the thighs have cloth between them and their bone."""
    x, y = LEGS[0].T[:2]
    thighs = (y > 0.5) & (y < 0.8)
    rows = leg_weights().to_dense()[thighs]
    start = posed(np.column_stack([0.1 * np.sign(x), y, 0 * y])[thighs], rows, pose)
    ray = (posed(LEGS[0][thighs], rows, pose) - start)[:, None]
    a, b, c = (posed(cloth[0], dense, pose)[cloth[1][:, k]] - start[:, None] for k in range(3))
    sides = np.array([(np.cross(p, q) * ray).sum(axis=-1) for p, q in ((a, b), (b, c), (c, a))])
    volume, total = (np.cross(a, b) * c).sum(axis=-1), sides.sum(axis=0)
    pierced = (sides * total >= 0).all(axis=0) & (volume * total > 0) & (abs(volume) < abs(total))
    return pierced.any(axis=1).sum()


@pytest.mark.parametrize("pose", POSES)
@pytest.mark.parametrize("sides", [24, 48])
def test_a_skirt_lets_the_thighs_through_no_more_than_an_automatic_one(pose, sides):
    cloth = skirt(sides=sides)
    assert count_through(cloth, np.tile([1, 0, 0], (len(cloth[0]), 1)), pose) > 10
    automatic = osteo.auto_weights([osteo.Mesh(*LEGS), osteo.Mesh(*cloth)], BONES, refine=False)[1]
    most = count_through(cloth, automatic.to_dense(), pose) if pose == "kick" else 0
    assert count_through(cloth, *dress(cloth), pose) <= most
