import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import osteo
import osteo.io
from support import shapes

TUBE = shapes.tube()


def transfer(source, weights, target, **options):
    result = osteo.transfer_weights(osteo.Mesh(*source), weights, osteo.Mesh(*target), **options)
    shapes.assert_valid(result, shapes.chain(weights.joint_count))
    return result


def ramp(points):
    share = np.clip(points[:, 1] / 2, 0, 1)
    return np.column_stack([1 - share, share])


def legs():
    pair = [shapes.moved(shapes.tube(0.08, 1), (x, 0, 0)) for x in (-0.1, 0.1)]
    sides = np.repeat(np.eye(2), len(pair[0][0]), axis=0)
    return shapes.joined(*pair), osteo.Weights.from_dense(sides)


def skirt(shrink=0):
    angle, y = np.meshgrid(np.arange(32) * np.pi / 16, np.linspace(0.4, 0.95, 8))
    radius = 0.2 + 0.25 * (0.95 - y) - shrink
    return shapes.loft(np.stack([radius * np.cos(angle), y, radius * np.sin(angle)], -1), False)


def test_a_close_fit_is_interpolated_exactly():
    sleeve = shapes.moved(shapes.tube(0.1005, 1.5, rings=37, closed=False), (0, 0.2, 0))
    weights = transfer(TUBE, osteo.Weights.from_dense(ramp(TUBE[0])), sleeve)
    assert_allclose(weights.to_dense(), ramp(sleeve[0]), atol=1e-3)
    assert not weights.report


def test_a_lined_skirt_with_a_button_blends_between_the_legs():
    cloth, (points, faces) = skirt(), skirt(0.005)
    pin = 3 * 32 + 8
    parts = cloth, (points, faces[:, ::-1]), shapes.cube(0.015, cloth[0][pin] + (0, 0, 0.01))
    unused = np.array([[0, 0.5, 0.5], [9, 9, 9]]), np.empty((0, 3), int)
    weights = transfer(*legs(), shapes.joined(*parts, unused))
    outer, lining, button = (weights.to_dense()[rows] for rows in shapes.rows_of(*parts))
    hem = outer[:32]
    assert np.abs(hem - np.roll(hem, 1, axis=0)).max() <= 0.2
    assert_allclose(hem[[8, 24]], 0.5, atol=0.02)
    assert hem[0, 1] > 0.8 and hem[16, 0] > 0.8  # noqa: PT018
    assert_allclose(lining, outer, atol=0.03)
    assert_allclose(button, np.tile(outer[pin], (8, 1)), atol=0.05)
    assert weights.report.find("filled_vertices")


def test_seams_stay_closed_across_meshes():
    vertices, faces = shapes.soup(skirt())
    halves = [osteo.Mesh(points, faces[: len(faces) // 2]) for points in np.split(vertices, 2)]
    body, weights = legs()
    dense = np.vstack(
        [w.to_dense() for w in osteo.transfer_weights(osteo.Mesh(*body), weights, halves)]
    )
    _, first, twin = np.unique(skirt()[1], return_index=True, return_inverse=True)
    assert_array_equal(dense, dense[first][twin.ravel()])


def test_a_patch_of_the_source_with_no_weights_is_passed_over():
    holed = osteo.Weights.from_dense(ramp(TUBE[0]) * (np.abs(TUBE[0][:, 1:2] - 1) > 0.25))
    # The nearest rings that have weights are at y = 0.7 and 1.3, where the ramp is 0.35 and 0.65.
    for y, share in ((0.9, 0.35), (1, 0.5), (1.1, 0.65)):
        weights = transfer(TUBE, holed, shapes.cube(0.02, (0.12, y, 0)))
        assert_allclose(weights.to_dense(), np.tile([1 - share, share], (8, 1)), atol=1e-3)


def test_a_target_far_away_is_still_bound_and_gets_a_warning():
    weights = transfer(*legs(), shapes.moved(skirt(), (0, 0, 50)))
    on_right = weights.to_dense()[:32, 1]
    assert on_right[16] < 0.5 < on_right[0]  # Each side of the hem leans to the nearer leg.
    assert [finding.kind for finding in weights.report.warnings] == ["no_match"]
    assert weights.report.find("no_match").value == pytest.approx(49.6, abs=0.1)


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_units_change_nothing(scale):
    (points, faces), weights = legs()
    scaled = transfer((points * scale, faces), weights, (skirt()[0] * scale, skirt()[1]))
    assert_allclose(scaled.to_dense(), transfer(*legs(), skirt()).to_dense(), atol=1e-3)


def test_a_source_that_cannot_serve_is_refused():
    mesh, target = osteo.Mesh(*TUBE), osteo.Mesh(*skirt())
    with pytest.raises(osteo.InputError, match="for 676 vertices, but there are 338"):
        osteo.transfer_weights(mesh, legs()[1], target)
    with pytest.raises(osteo.InputError, match="weight"):
        osteo.transfer_weights(mesh, osteo.Weights.from_dense(np.zeros((338, 2))), target)
    with pytest.raises(osteo.InputError, match="max_angle"):
        osteo.transfer_weights(mesh, shapes.bind(TUBE), target, max_angle=30)


@pytest.fixture
def dressed(corpus):
    """The skeleton; and for a garment, its mesh with the artist's and the transferred weights."""
    [character] = osteo.io.load(corpus / "characters" / "makehuman_clothed.glb").characters

    def part(word):
        index = next(i for i, name in enumerate(character.mesh_names) if word in name.lower())
        return character.meshes[index], character.weights[index]

    return character.skeleton, lambda word: (
        *part(word),
        osteo.transfer_weights(*part("body"), part(word)[0]),
    )


def test_real_tights_get_the_artists_weights(dressed):
    _, artists, ours = dressed[1]("tights")
    assert np.abs(ours.to_dense() - artists.to_dense()).sum(axis=1).mean() < 0.05


def test_a_real_skirt_does_not_split_in_a_stride(dressed):
    skeleton, (mesh, _, weights) = dressed[0], dressed[1]("skirt")
    assert shapes.largest_step((mesh.vertices, mesh.triangles), weights) <= 0.2
    turns = {}
    for name, angle in (("thigh_l", 0.5), ("thigh_r", -0.5)):
        frame = osteo.rotations.to_matrix(skeleton.orientations[skeleton.index(name)])
        turns[name] = osteo.rotations.from_vector(angle * frame[0])
    posed = osteo.skin(mesh.vertices, weights, skeleton.skinning_matrices(skeleton.pose(turns)))
    a, b = shapes.edges((mesh.vertices, mesh.triangles)).T
    growth = np.linalg.norm(posed[a] - posed[b], axis=1)
    growth -= np.linalg.norm(mesh.vertices[a] - mesh.vertices[b], axis=1)
    # Split, one edge would take all of the gap that opens between the legs.
    stride = np.ptp((posed - mesh.vertices)[:, 2])
    assert stride > 0.3
    assert growth.max() < 0.2 * stride
