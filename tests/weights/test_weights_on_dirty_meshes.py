"""Meshes on which other tools fail."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import osteo
from support import shapes
from support.shapes import bind, cube, joined, moved, tube, two_bones

CLEAN = bind(tube()).to_dense()
# Heat diffusion alone is exact in ways that the learned correction only comes near.
BOTH = pytest.mark.parametrize("refine", [False, True])


def test_a_clean_tube_has_nothing_to_report():
    assert not bind(tube()).report


@BOTH
@pytest.mark.parametrize("side", [0.02, 1e-9, 0])
def test_a_floating_speck_follows_its_bone_and_changes_nothing_else(side, refine):
    weights = bind(joined(tube(), cube(side, (0.3, 1.7, 0))), refine=refine)
    dense, speck = weights.to_dense(), np.arange(8) + len(CLEAN)
    alone = bind(tube(), refine=refine).to_dense()
    assert_allclose(dense[: len(CLEAN)], alone, atol=3e-3 if refine else 1e-4)
    assert_array_equal(dense[speck], [[0, 1]] * 8)
    assert_array_equal(weights.report.find("shells").vertices, speck)
    assert_array_equal(weights.report.find("rigid_shells").joints, [1])
    assert set(weights.report.shells[speck]) == {1}


@BOTH
def test_a_speck_a_million_lengths_away_changes_nothing(refine):
    weights = bind(joined(shapes.soup(tube()), cube(0.01, (2e6, 0, 0))), refine=refine)
    alone = bind(tube(), refine=refine).to_dense()[tube()[1].ravel()]
    assert_allclose(weights.to_dense()[:-8], alone, atol=3e-3 if refine else 1e-4)


@pytest.mark.parametrize("closed", [True, False])
@pytest.mark.parametrize("share", [1.0, 0.3])
def test_inside_out_faces_change_nothing(share, closed):
    vertices, faces = joined(tube(closed=closed), moved(tube(closed=closed), (0.3, 0, 0)))
    heads = np.array([[0, 0, 0], [0, 1, 0], [0.3, 0, 0], [0.3, 1, 0]])
    skeleton = osteo.Skeleton(heads, [-1, 0, -1, 2], tails=heads + np.array([0, 1, 0]))
    flip = np.random.default_rng(0).random(len(faces)) < share
    weights = bind((vertices, np.where(flip[:, None], faces[:, ::-1], faces)), skeleton)

    assert_allclose(weights.to_dense(), bind((vertices, faces), skeleton).to_dense(), atol=1e-4)
    assert not weights.to_dense()[vertices[:, 0] < 0.15, 2:].any()
    if closed or share < 1:
        assert_array_equal(weights.report.find("flipped_faces").faces, np.flatnonzero(flip))


@pytest.mark.parametrize(
    ("scale", "offset"), [(1e-3, 0), (1e3, 0), (1, 1e3), (1e-20, 0), (1e20, 0)]
)
def test_units_and_placement_change_nothing(scale, offset):
    vertices, faces = shapes.soup(tube())
    weights = bind((vertices * scale + offset, faces), two_bones(scale, offset))
    assert_allclose(weights.to_dense(), CLEAN[tube()[1].ravel()], atol=1e-4)
    assert not weights.report.warnings


@pytest.mark.parametrize("seed", range(4))
def test_the_up_axis_changes_nothing(seed):
    turn, (vertices, faces), bones = Rotation.random(random_state=seed), tube(), two_bones()
    heads, tails = turn.apply(bones.heads.copy()), turn.apply(bones.tails.copy())
    weights = bind((turn.apply(vertices), faces), osteo.Skeleton(heads, [-1, 0], tails=tails))
    assert_allclose(weights.to_dense(), CLEAN, atol=1e-4)


def test_a_skeleton_beside_the_mesh_is_diagnosed_with_its_distance():
    finding = bind(tube(), two_bones(offset=(3, 0, 0))).report.find("skeleton_outside")
    assert finding.severity == "warning"
    assert finding.value == pytest.approx(2.9, abs=0.01)
    assert "outside the mesh, 2.9 units" in finding.message


def test_a_sleeve_on_a_whole_rig_is_not_outside():
    sleeve = tube(radius=0.3, length=0.6, rings=7, closed=False)
    assert not bind(sleeve, shapes.chain(20, length=20)).report.find("skeleton_outside")


def test_bad_faces_are_listed_and_matter_only_nearby():
    vertices, faces = tube()
    collapsed, fin, doubled = 5 * 16, (10 * 16 + 4, 11 * 16 + 4), 15 * 32 + 6
    vertices[collapsed] = vertices[collapsed + 1]
    vertices = np.vstack([vertices, vertices[list(fin)].mean(axis=0) * [2, 1, 2]])
    faces = np.vstack([faces, [*fin, len(vertices) - 1], faces[doubled]])
    weights = bind((vertices, faces), two_bones(tip=2.25))

    far = np.flatnonzero(np.abs(vertices[:-1, 1, None] - [0.5, 1, 1.1, 1.5, 1.6]).min(1) > 0.199)
    assert_allclose(weights.to_dense()[far], CLEAN[far], atol=0.02)
    report = weights.report
    on_edge = np.isin(faces, [collapsed, collapsed + 1]).sum(axis=1) == 2
    assert_array_equal(report.find("degenerate_faces").faces, np.flatnonzero(on_edge))
    assert_array_equal(report.find("duplicate_faces").faces, [len(faces) - 1])
    assert_array_equal(report.find("non_manifold_edges").vertices, fin)
    assert len(faces) - 2 in report.find("non_manifold_edges").faces
    assert not report.warnings


def test_faults_are_listed_by_polygon():
    vertices = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [2, 0, 0], [3, 0, 0], [0.5, 2, 0]]
    mesh = osteo.Mesh(vertices, [[0, 1, 2, 6, 3], [1, 4, 2], [0, 1, 4, 5]])
    report = osteo.auto_weights(mesh, two_bones()).report
    assert_array_equal(report.find("degenerate_faces").faces, [2])


@BOTH
def test_a_dense_faceted_tube_agrees_with_the_coarse_one(refine):
    mesh = tube()
    for _ in range(3):
        mesh = shapes.split_in_four(mesh)
    dense, coarse = (bind(one, refine=refine).to_dense() for one in (mesh, tube()))
    assert_allclose(dense[: len(CLEAN)], coarse, atol=0.1 if refine else 0.05)


def u_shape(gap):
    """One closed surface: prongs of radius 0.1 from y=0 to 1, joined by a bend below."""
    reach, rise = 0.1 + gap / 2, np.linspace(0, 1, 21)
    bend = np.linspace(0, np.pi, 9)[1:-1]
    centres = [(-reach, y, 0) for y in rise[::-1]]
    centres += [(-reach * np.cos(a), -reach * np.sin(a), 0) for a in bend]
    centres += [(reach, y, 0) for y in rise]
    turned = np.concatenate([0 * rise, bend, np.pi + 0 * rise])[:, None]
    around = np.arange(16) * np.pi / 8
    ring = [
        np.cos(turned) * np.cos(around),
        np.sin(turned) * np.cos(around),
        -np.sin(around) + 0 * turned,
    ]
    heads = np.array([[-reach, 0, 0], [reach, 0, 0]])
    skeleton = osteo.Skeleton(heads, [-1, -1], tails=heads + np.array([0, 1, 0]))
    return shapes.loft(np.array(centres)[:, None] + 0.1 * np.stack(ring, axis=-1)), skeleton


@pytest.mark.parametrize("socks", [False, True])
@pytest.mark.parametrize("distant_part", [False, True])
@pytest.mark.parametrize("gap", [0.05, 0.005, 0.0005])
def test_nothing_bleeds_across_a_narrow_gap(gap, distant_part, socks):
    mesh, skeleton = u_shape(gap)
    prong = (mesh[0][:, 0] > 0).astype(int)
    for joint in range(2 * socks):  # Each sock cuts into the other prong.
        sock = moved(tube(0.11, 0.6, 13, closed=False), skeleton.heads[joint] + [0, 0.4, 0])
        mesh, prong = joined(mesh, sock), np.append(prong, np.full(len(sock[0]), joint))
    if distant_part:
        mesh = joined(mesh, cube(1, (19, 0, 0)))
    dense = bind(mesh, skeleton).to_dense()
    beyond = np.flatnonzero(mesh[0][: len(prong), 1] > 0.3)
    assert not dense[beyond, 1 - prong[beyond]].any()


def split_along_seams(mesh):
    """Cuts the tube along one side and round one ring. Returns each new vertex's old one too."""
    vertices, faces = mesh
    centres = vertices[faces].mean(axis=1)
    chart = (centres[:, 1] > 1) + 2 * (centres[:, 2] > 0)
    keys, corners = np.unique((4 * faces + chart[:, None]).ravel(), return_inverse=True)
    return (vertices[keys // 4], corners.reshape(-1, 3)), keys // 4


@pytest.mark.parametrize("as_soup", [False, True])
def test_seams_do_not_tear(as_soup):
    mesh, old = (shapes.soup(tube()), tube()[1].ravel()) if as_soup else split_along_seams(tube())
    weights, skeleton = bind(mesh), two_bones()
    first_twin = np.unique(old, return_index=True)[1][old]
    assert_array_equal(weights.values, weights.values[first_twin])
    assert_array_equal(weights.joints, weights.joints[first_twin])
    assert_allclose(weights.to_dense(), CLEAN[old], atol=1e-6)
    split = np.flatnonzero(np.bincount(old)[old] > 1)
    assert_array_equal(weights.report.find("welded_vertices").vertices, split)

    bent = skeleton.pose({"B": osteo.rotations.from_euler([np.pi / 2, 0, 0])})
    posed = osteo.skin(mesh[0], weights, skeleton.skinning_matrices(bent))
    assert_array_equal(posed, posed[first_twin])


def test_a_seam_that_is_out_by_rounding_is_closed():
    vertices, faces = shapes.soup(tube())
    noise = np.random.default_rng(0).uniform(-3e-7, 3e-7, vertices.shape)
    weights = bind((vertices + noise, faces))
    assert not weights.report.find("shells")
    assert_allclose(weights.to_dense(), CLEAN[tube()[1].ravel()], atol=1e-3)


def test_lips_that_touch_are_not_fused():
    (vertices, faces), jaws = u_shape(gap=0)
    lips = np.flatnonzero((np.abs(vertices[:, 0]) < 1e-12) & (vertices[:, 1] > 0.5))
    dense = bind((vertices, faces), jaws).to_dense()
    assert len(lips) == 20
    assert_array_equal(dense[lips], [[1, 0]] * 10 + [[0, 1]] * 10)


def test_welding_can_be_turned_off_or_spelled_out():
    mesh, old = split_along_seams(tube())
    apart = osteo.auto_weights(osteo.Mesh(*mesh, weld=False), two_bones())
    assert len(set(apart.report.shells)) == 4
    by_id = osteo.auto_weights(osteo.Mesh(*mesh, weld=old * 1000 - 7), two_bones())
    assert_allclose(by_id.to_dense(), CLEAN[old], atol=1e-6)


def test_meshes_solved_together_share_their_seams():
    vertices, faces = tube()
    upper = vertices[faces].mean(axis=1)[:, 1] > 1.1
    halves = [np.unique(faces[side].ravel(), return_inverse=True) for side in (~upper, upper)]
    meshes = [osteo.Mesh(vertices[used], corners.reshape(-1, 3)) for used, corners in halves]
    for weights, (used, _) in zip(osteo.auto_weights(meshes, two_bones()), halves, strict=True):
        assert_allclose(weights.to_dense(), CLEAN[used], atol=1e-6)
        seam = vertices[used][weights.report.find("welded_vertices").vertices]
        assert_allclose(seam[:, 1], [1.1] * 16)


def test_loose_vertices_follow_the_nearest_surface():
    vertices, faces = tube()
    near = [9 * 16, 10 * 16 + 3, 19 * 16]
    weights = bind((np.vstack([vertices, vertices[near] * [1.5, 1, 1.5]]), faces))
    assert_array_equal(weights.to_dense()[-3:], CLEAN[near])
    assert_array_equal(weights.report.find("loose_vertices").vertices, len(CLEAN) + np.arange(3))


def test_points_with_no_faces_follow_the_nearest_bone():
    assert_array_equal(bind(([[1, 0.2, 0], [0, 5, 0]], [])).to_dense(), np.eye(2))
    assert len(bind(([], []))) == 0


@pytest.mark.parametrize("lift", [0, 0.01])
def test_a_flat_cut_out_keeps_its_fingers_apart(lift):
    vertices, faces = shapes.grid(22, 41, step=0.05)
    centres = vertices[faces].mean(axis=1)
    faces = faces[(np.abs(centres[:, 0] - 0.825) > 0.025) | (centres[:, 1] < 0.3)]
    # The wide finger's edge is nearer to the narrow finger's bone than to its own.
    heads = np.array([[0.4, 0.3, lift], [0.95, 0.3, lift]])
    skeleton = osteo.Skeleton(heads, [-1, -1], tails=heads + np.array([0, 1.7, 0]))
    weights = bind((vertices, faces), skeleton)
    tips = np.flatnonzero(vertices[:, 1] > 1.5)
    assert_array_equal(weights.to_dense()[tips, 1], vertices[tips, 0] > 0.825)
    assert not weights.report.warnings


def test_a_part_as_thin_as_paper_follows_its_bones():
    vertices, faces = tube()
    dense = bind((vertices * [1, 1, 1e-6], faces)).to_dense()
    assert (dense[vertices[:, 1] < 0.7, 0] == 1).all()
    assert (dense[vertices[:, 1] > 1.3, 1] == 1).all()


def test_a_moebius_strip_has_no_outside_and_still_binds():
    angle, across = np.meshgrid(np.arange(40) * np.pi / 20, [-0.1, 0.1], indexing="ij")
    radius = 0.8 + across * np.cos(angle / 2)
    points = [radius * np.cos(angle), 1 + radius * np.sin(angle), across * np.sin(angle / 2)]
    faces = np.vstack([shapes.grid(40, 2)[1], [[78, 1, 0], [78, 0, 79]]])
    vertices = np.stack(points, axis=-1).reshape(-1, 3)
    dense = bind((vertices, faces)).to_dense()
    off_the_joint = np.abs(vertices[:, 1] - 1) > 0.3
    assert_array_equal(dense[off_the_joint].argmax(axis=1), vertices[off_the_joint, 1] > 1)


def test_a_bone_with_no_length_owns_what_is_around_it():
    heads = [[0, 0, 0], [0, 1, 0], [0, 1.9, 0]]
    skeleton = osteo.Skeleton(heads, [-1, 0, 1], tails=[[0, 1, 0], [0, 1.4, 0], [0, 1.9, 0]])
    assert (bind(tube(), skeleton).to_dense()[19 * 16 : 21 * 16, 2] > 0.9).all()


@BOTH
def test_joints_with_no_tails_bind_like_bones(refine):
    guessed = bind(tube(), osteo.Skeleton([[0, 0, 0], [0, 1, 0]], [-1, 0]), refine=refine)
    wanted = bind(tube(), refine=refine).to_dense()
    assert_allclose(guessed.to_dense(), wanted, atol=0.05 if refine else 1e-3)


def test_joints_that_get_nothing_are_named():
    heads = [[0, 0, 0], [0, 1, 0], [5, 0, 0], [0, 0.5, 0]]
    skeleton = osteo.Skeleton(
        heads, [-1, 0, -1, -1], names=[*"AB", "prop", "ik"], deform=[1, 1, 1, 0]
    )
    [warning] = bind(tube(), skeleton).report.warnings
    assert (warning.kind, warning.joints.tolist()) == ("unused_joints", [2])
    assert "prop" in warning.message


def test_thousands_of_bones_in_one_place_still_give_weights():
    weights = bind(tube(), osteo.Skeleton(np.zeros((3000, 3)), [-1] * 3000))
    # No bone differs from another, so no vertex has a reason to differ from another.
    assert_array_equal(weights.joints, np.broadcast_to(weights.joints[0], weights.joints.shape))
    assert_allclose(weights.values, np.broadcast_to(weights.values[0], weights.values.shape))


COORDINATE = (
    st.sampled_from([0.0, 1.0, -1.0, 1e-12, 1e9]) | st.floats(-2, 2) | st.floats(-1e30, 1e30)
)
POINT = st.tuples(COORDINATE, COORDINATE, COORDINATE)


@given(
    st.lists(POINT, min_size=1, max_size=12), st.lists(POINT, min_size=1, max_size=10), st.data()
)
def test_any_polygons_on_any_skeleton_give_valid_weights(vertices, heads, data):
    polygon = st.lists(st.integers(0, len(vertices) - 1), min_size=3, max_size=6)
    mesh = osteo.Mesh(
        vertices, data.draw(st.lists(polygon, max_size=20)), weld=data.draw(st.booleans())
    )
    parents = [data.draw(st.integers(-1, joint - 1)) for joint in range(len(heads))]
    tails = data.draw(st.none() | st.lists(POINT, min_size=len(heads), max_size=len(heads)))
    skeleton = osteo.Skeleton(heads, parents, tails=tails)
    limit = data.draw(st.sampled_from([1, 4, None]))
    shapes.assert_valid(osteo.auto_weights(mesh, skeleton, max_influences=limit), skeleton)


def test_a_loose_vertex_at_any_distance_changes_nothing():
    vertices, faces = tube()
    assert_allclose(bind((np.vstack([vertices, [1e20, 0, 0]]), faces)).to_dense()[:-1], CLEAN)


def test_a_fan_of_many_slivers_binds_like_a_coarse_one():
    fan = tube(rings=3, sides=10000)
    fine, coarse = (bind(one, refine=False).to_dense() for one in (fan, tube(rings=3, sides=50)))
    assert_allclose(fine[:30000:10000], coarse[:150:50], atol=1e-3)
    ends, joint, _ = np.split(bind(fan).to_dense()[:30000, 1].reshape(3, -1)[[0, 2, 1]], [2, 3])
    assert_allclose(ends.mean(axis=1), [0, 1], atol=0.05)
    assert np.ptp(joint) < 0.01 < joint.min() < 0.99


def test_a_skeleton_that_lies_across_the_mesh_gets_a_hint():
    vertices, faces = tube()
    report = bind((vertices[:, [0, 2, 1]], faces), shapes.chain(8)).report
    assert "up axis" in report.find("unused_joints").message
