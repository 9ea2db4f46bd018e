"""The core's measurements of a mesh, against closed forms and brute force."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from osteo import _core
from osteo._placement.proxy import Proxy
from support import shapes


def proxy_of(*meshes):
    return Proxy([osteo.Mesh(*shapes.joined(*meshes))])


def test_the_frame_of_a_cube_is_its_centroid_and_rms_radius():
    proxy = proxy_of(shapes.cube(2, (1e6, 5, -3)))
    assert_allclose(proxy.origin, (1e6, 5, -3), atol=1e-6)
    assert_allclose(proxy.unit, np.sqrt(5 / 3))


def test_a_cloud_covers_only_what_is_seen_evenly_with_outward_normals():
    vertices, faces = shapes.cube(2)
    proxy = proxy_of((vertices * [1, 1, 3], faces[:, ::-1]), shapes.ball(0.5))
    cloud = proxy.cloud(2800)
    points = proxy.to_model(cloud.points[:, :3]) / [1, 1, 3]
    assert cloud.found == 2800
    assert_allclose(np.abs(points).max(axis=1), 1, atol=1e-5)
    assert_allclose((points * cloud.points[:, 3:]).sum(axis=1), 1, atol=1e-5)
    assert_allclose(np.abs(cloud.points[:280, 3:]).sum(axis=0), [120, 120, 40], atol=6)


def test_a_cloud_keeps_to_its_ball():
    proxy = proxy_of(shapes.cube(2))
    corner = proxy.from_model(np.ones(3))
    assert np.linalg.norm(proxy.cloud(50, corner, 0.8).points[:, :3] - corner, axis=1).max() <= 0.8
    assert proxy.cloud(50, (0, 0, 0), 0.1).found == 0


def test_patches_are_the_nearest_points_to_the_farthest_seeds():
    points = np.random.default_rng(0).random((200, 6), np.float32)
    members = np.empty((16, 5), np.int32)
    _core.group_points(points, members)
    distances, seeds = np.linalg.norm(points[:, None, :3] - points[:, :3], axis=2), [0]
    while len(seeds) < 16:
        seeds.append(distances[seeds].min(axis=0).argmax())
    assert_array_equal(members, distances[seeds].argsort(axis=1)[:, :5])


def test_a_section_finds_the_axis_and_the_radius_of_a_tube():
    proxy = proxy_of(shapes.tube(0.1, 2, sides=64))
    points = proxy.from_model(np.array([(0.06, 1, 0.03), (0.3, 1, 0)]))
    sections = proxy.sections(points, np.array([0, 1, 0]), 1)
    assert_allclose(proxy.to_model(sections.middles), [(0, 1, 0), (0.3, 1, 0)], atol=1e-3)
    assert_allclose(sections.radii * proxy.unit, [0.1, 0], atol=1e-3)
    assert sections.enclosures[0] == 1
    assert sections.enclosures[1] < 0.2


def test_balls_and_caps_are_found_and_tubes_and_cut_shells_are_not():
    vertices, faces = shapes.ball(0.2, (1, 0, 0))
    cap = vertices, faces[(vertices[faces, 1] > 0.05).all(axis=1)]
    others = shapes.tube(0.05, 1), shapes.ball(0.5, (0, 0, 2))
    proxy = proxy_of(shapes.ball(0.1, (-1, 0, 0)), cap, *others)
    centres, radii, coverages, _ = proxy.balls(proxy.from_model(np.zeros(3)), 2 / proxy.unit)
    assert_allclose(proxy.to_model(centres), [(-1, 0, 0), (1, 0, 0)], atol=1e-3)
    assert_allclose(radii * proxy.unit, [0.1, 0.2], atol=1e-3)
    assert coverages[1] < 0.4 < 0.9 < coverages[0]


def test_a_curve_skeleton_runs_along_the_axis_of_an_open_tube():
    proxy = proxy_of(shapes.tube(0.15, 2, closed=False))
    points, radii, parents = proxy.curve_skeleton(np.empty((0, 3)), 0.5)
    points = proxy.to_model(points)
    middle = np.abs(points[:, 1] - 1) < 0.7
    assert (parents < np.arange(len(parents))).all()
    assert np.ptp(points[:, 1]) > 2 - 0.16  # The root may be a radius from an end.
    assert np.abs(points[middle][:, [0, 2]]).max() < 0.02
    assert_allclose(radii[middle] * proxy.unit, 0.15, atol=0.02)
