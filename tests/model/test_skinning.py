import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import osteo
from support import shapes

METHODS = ["linear", "dual_quaternion"]
pytestmark = pytest.mark.usefixtures("kernels")


def random_case(count, width, scaled):
    rng = np.random.default_rng(width)
    matrices = np.tile(np.eye(4), (9, 1, 1))
    matrices[:, :3, :3] = Rotation.from_rotvec(rng.normal(0, 0.3, (9, 3)) + [0, 3, 0]).as_matrix()
    matrices[:, :3, :3] *= rng.uniform(0.5, 2, (9, 1, 3)) if scaled else 1
    matrices[:, :3, 3] = rng.normal(size=(9, 3))
    weights = osteo.Weights(
        rng.integers(0, 9, (count, width)), rng.random((count, width)), joint_count=9
    )
    normals = Rotation.random(count, random_state=1).apply([0, 0, 1])
    return rng.normal(size=(count, 3)), normals, weights, matrices


def apply(matrices, points):
    return np.einsum("nij,nj->ni", matrices[:, :3, :3], points) + matrices[:, :3, 3]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("count", "width"), [(1, 1), (257, 3), (20000, 4), (300, 8)])
def test_linear_skinning_matches_numpy(count, width, dtype):
    points, normals, weights, matrices = random_case(count, width, scaled=True)
    blend = np.einsum("nj,jab->nab", weights.to_dense(), matrices)
    turned = np.linalg.solve(blend[:, :3, :3].transpose(0, 2, 1), normals[..., None])[..., 0]
    moved, moved_normals = osteo.skin(points.astype(dtype), weights, matrices, normals=normals)
    assert moved.dtype == dtype
    assert_allclose(moved, apply(blend, points), atol=1e-5)
    assert_allclose(
        moved_normals, turned / np.linalg.norm(turned, axis=1, keepdims=True), atol=1e-5
    )


def product(a, b):
    """Returns the Hamilton products of `xyzw` quaternions."""
    vector = a[:, 3:] * b[:, :3] + b[:, 3:] * a[:, :3] + np.cross(a[:, :3], b[:, :3])
    return np.column_stack([vector, a[:, 3] * b[:, 3] - (a[:, :3] * b[:, :3]).sum(axis=1)])


@pytest.mark.parametrize("width", [2, 4, 7])
def test_dual_quaternion_skinning_matches_the_textbook_blend(width):
    points, normals, weights, matrices = random_case(1000, width, scaled=False)
    real = Rotation.from_matrix(matrices[:, :3, :3]).as_quat()
    dual = product(np.column_stack([matrices[:, :3, 3], np.zeros(9)]), real) / 2
    signed = weights.to_dense() * np.sign(real[weights.joints[:, 0]] @ real.T)
    length = np.linalg.norm(signed @ real, axis=1, keepdims=True)
    real, dual = signed @ real / length, signed @ dual / length
    shift = 2 * product(dual, real * [-1, -1, -1, 1])[:, :3]

    moved, turned = osteo.skin(points, weights, matrices, method="dual_quaternion", normals=normals)
    assert_allclose(moved, Rotation.from_quat(real).apply(points) + shift, atol=1e-5)
    assert_allclose(turned, Rotation.from_quat(real).apply(normals), atol=1e-5)


def twisted_tube(method, sign=1, scale=(1, 1, 1)):
    vertices, skeleton = shapes.tube()[0], shapes.two_bones()
    share = np.sign(np.round(vertices[:, 1] - 1, 6)) / 2 + 0.5
    twist = sign * osteo.rotations.from_euler([0, np.radians(170), 0])
    matrices = skeleton.skinning_matrices(skeleton.pose({"B": twist}, scales={"B": scale}))
    weights = osteo.Weights.from_dense(np.column_stack([1 - share, share]))
    return osteo.skin(vertices, weights, matrices, method=method), share


@pytest.mark.parametrize(("method", "kept"), [("linear", 0.0872), ("dual_quaternion", 1)])
def test_only_dual_quaternions_keep_a_twisted_ring(method, kept):
    posed, share = twisted_tube(method)
    assert_allclose(np.hypot(*posed[share == 0.5][:, [0, 2]].T), 0.1 * kept, atol=1e-5)
    assert_array_equal(twisted_tube(method, sign=-1)[0], posed)


@pytest.mark.parametrize("scale", [(1, 2, 1), (3, 0.5, 1), (-1, 1, 1), (1, 0, 1), (0, 0, 0)])
def test_dual_quaternions_follow_scale_as_linear_skinning_does(scale):
    posed, share = twisted_tube("dual_quaternion", scale=scale)
    assert np.isfinite(posed).all()
    linear = twisted_tube("linear", scale=scale)[0]
    assert_allclose(posed[share != 0.5], linear[share != 0.5], atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_a_mirrored_joint_keeps_normals_outward(method):
    mirror, weights = np.diag([-1.0, 1, 1, 1])[None], osteo.Weights.from_dense(np.ones((3, 1)))
    moved, normals = osteo.skin(np.eye(3), weights, mirror, method=method, normals=np.eye(3))
    assert_allclose(normals, moved, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_doubles_far_from_the_origin_lose_no_digits(method):
    points, _, weights, matrices = random_case(500, 4, scaled=True)
    there, back = np.eye(4), np.eye(4)
    there[:3, 3], back[:3, 3] = 1e7, -1e7
    far = osteo.skin(points + 1e7, weights, there @ matrices @ back, method=method)
    assert_allclose(far - 1e7, osteo.skin(points, weights, matrices, method=method), atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_vertex_with_no_weight_stays(method, dtype):
    points, normals, _, matrices = random_case(2, 1, scaled=True)
    weights, points = osteo.Weights([[0], [3]], [[0], [1]]), points.astype(dtype)
    moved, turned = osteo.skin(points, weights, matrices, method=method, normals=normals)
    assert_array_equal(moved[0], points[0])
    assert_allclose(turned[0], normals[0], atol=1e-6)


def test_many_poses_at_once_equal_one_at_a_time():
    points, normals, weights, matrices = random_case(300, 4, scaled=True)
    batch = np.array([[np.roll(matrices, 3 * i + j, axis=0) for j in range(3)] for i in range(2)])
    moved, turned = osteo.skin(points, weights, batch, normals=normals)
    alone = osteo.skin(points, weights, batch[1, 2], normals=normals)
    assert moved.shape == (2, 3, 300, 3)
    assert_array_equal(moved[1, 2], alone[0])
    assert_array_equal(turned[1, 2], alone[1])


@pytest.mark.parametrize("stray", range(8))
def test_a_stray_vertex_at_the_origin_costs_a_far_mesh_no_digits(stray):
    points = shapes.cube(0.123, centre=[1e6] * 3)[0]
    points[stray] = 0
    posed = osteo.skin(points, osteo.Weights.from_dense(np.ones((8, 1))), np.eye(4)[None])
    assert_allclose(np.delete(posed - points, stray, axis=0), 0, atol=1e-7)


@pytest.mark.parametrize("method", ["linear", "dual_quaternion"])
def test_a_vertex_goes_to_the_very_same_place_whatever_its_neighbours(method):
    random = np.random.default_rng(5)
    points, order = random.normal(size=(999, 3)).astype(np.float32), random.permutation(999)
    dense = random.random((999, 4)) * (np.arange(4) < np.arange(999)[:, None] // 200)
    turns = osteo.rotations.from_vector(2 * random.normal(size=(4, 3)))
    matrices = shapes.chain(4).skinning_matrices(osteo.Pose(turns))
    tidy, mixed = (
        osteo.skin(points[rows], osteo.Weights.from_dense(dense[rows]), matrices, method=method)
        for rows in (np.arange(999), order)
    )
    assert np.array_equal(tidy[order], mixed)
