import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import polar
from scipy.spatial.transform import Rotation

from osteo import rotations

ORDERS = ["".join(order) for order in itertools.permutations("XYZ")]
TURNS = Rotation.concatenate([Rotation.random(200, random_state=0), Rotation.create_group("O")])
QUATERNIONS = np.roll(TURNS.as_quat(), 1, axis=1)


def assert_same_turn(got, wanted):
    assert_allclose(got * np.sign((got * wanted).sum(axis=-1, keepdims=True)), wanted, atol=1e-9)


@pytest.mark.parametrize("order", ORDERS)
def test_euler_angles_match_scipy(order):
    angles = np.random.default_rng(0).uniform(-7, 7, (50, 3))
    wanted = Rotation.from_euler(order.lower(), angles[:, ["XYZ".index(axis) for axis in order]])
    assert_same_turn(
        rotations.from_euler(angles, order=order), np.roll(wanted.as_quat(), 1, axis=1)
    )


@pytest.mark.parametrize("order", ORDERS)
def test_euler_angles_round_trip_in_and_near_gimbal_lock(order):
    middle = "XYZ".index(order[1])
    locked = np.random.default_rng(0).uniform(-3, 3, (32, 3))
    locked[:, middle] = np.outer([1, -1], np.pi / 2 - 0.1 ** np.arange(2, 18)).ravel()
    quaternions = np.vstack([QUATERNIONS, rotations.from_euler(locked, order=order)])
    angles = rotations.to_euler(quaternions, order=order)
    assert np.abs(angles[:, middle]).max() <= np.pi / 2
    assert_same_turn(rotations.from_euler(angles, order=order), quaternions)


def test_matrices_and_vectors_match_scipy():
    assert_allclose(rotations.to_matrix(-3 * QUATERNIONS), TURNS.as_matrix(), atol=1e-12)
    assert_same_turn(rotations.from_matrix(TURNS.as_matrix()), QUATERNIONS)
    assert_same_turn(rotations.from_vector(TURNS.as_rotvec()), QUATERNIONS)
    assert_allclose(rotations.to_vector(QUATERNIONS[:200]), TURNS[:200].as_rotvec(), atol=1e-12)


def test_the_rotation_in_any_matrix_is_its_polar_factor():
    matrices = np.random.default_rng(0).normal(size=(100, 3, 3)) * [1, 30, 0.02]
    wanted = [polar(matrix * np.sign(np.linalg.det(matrix)))[0] for matrix in matrices]
    assert_allclose(rotations.to_matrix(rotations.from_matrix(matrices)), wanted, atol=1e-8)


@pytest.mark.parametrize("scale", [(1, 2, 0), (0, 1, 1), (3, 0, 1), (0, 2, 0), (0, 0, 0)])
def test_a_flattened_matrix_keeps_the_axes_that_it_has(scale):
    flat = TURNS.as_matrix() * scale
    assert_allclose(rotations.to_matrix(rotations.from_matrix(flat)) * scale, flat, atol=1e-9)


def test_products_broadcast_and_turn_by_the_right_factor_first():
    products = rotations.multiply(QUATERNIONS[:5, None], QUATERNIONS[5:8])
    wanted = TURNS[:5].as_matrix()[:, None] @ TURNS[5:8].as_matrix()
    assert_allclose(rotations.to_matrix(products), wanted, atol=1e-12)
