"""Four legs, bodies of any kind, and tails, wings and ears."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo
from support import creatures, shapes
from support.creatures import UPRIGHT, heads, placed


def named(skeleton, stem):
    return [joint for joint, name in enumerate(skeleton.names) if name.rstrip("0123456789") == stem]


def is_symmetric(points):
    gaps = np.linalg.norm(points[:, None] - points * [-1, 1, 1], axis=2).min(axis=1)
    return gaps.max() < 5e-3


def test_a_dog_is_known_for_one_and_gets_four_legs_a_neck_and_a_tail():
    skeleton = osteo.place_skeleton(osteo.Mesh(*creatures.dog()), body="auto")
    assert "quadruped" in skeleton.report.find("guessed_body").message
    at = heads(skeleton)
    parts = ["UpperArm", "LowerArm", "Hand", "UpperLeg", "LowerLeg", "Foot", "Toes"]
    modelled = np.vstack([creatures.FORELEG[:3], creatures.HIND_LEG])
    assert np.linalg.norm([at["left" + part] for part in parts] - modelled, axis=1).max() < 0.09
    assert at["hips"][2] < at["chest"][2] < at["neck"][2] < at["head"][2]
    tail = named(skeleton, "tail")
    assert skeleton.names[skeleton.parents[tail[0]]] == "hips"
    assert_allclose(skeleton.tails[tail[-1]], (0, 0.62, -0.71), atol=0.05)
    assert is_symmetric(skeleton.heads)
    assert creatures.winding_numbers(creatures.dog(), skeleton.heads[1:]).min() > 0.5


@pytest.mark.parametrize(
    ("extra", "stem", "parent", "tip"),
    [
        ("tail", "tail", "hips", (0, 0.75, -0.86)),
        ("ears", "leftEar", "head", (0.18, 2.02, -0.03)),
        ("wings", "leftWing", "upperChest", (0.95, 1.72, -0.4)),
    ],
)
def test_a_tail_ears_or_wings_get_chains(extra, stem, parent, tip):
    skeleton = placed("mitten", extra)
    chain = named(skeleton, stem)
    assert skeleton.names[skeleton.parents[chain[0]]] == parent
    assert np.linalg.norm(skeleton.tails[chain[-1]] - tip) < 0.08
    assert is_symmetric(skeleton.heads)


def test_a_sword_gets_no_bones_and_leaves_the_body_symmetric():
    skeleton = placed("mitten", "sword")
    assert not [name for name in skeleton.names if name[-1].isdigit()]
    assert is_symmetric(np.array([heads(skeleton)[name] for name in creatures.LIMBS]))


def test_a_snake_gets_one_line_of_bones_along_its_middle():
    vertices, faces = shapes.tube(0.06, 3, 120, 10)
    vertices[:, 0] += 0.3 * np.sin(4 * vertices[:, 1])
    skeleton = osteo.place_skeleton(osteo.Mesh(vertices, faces), body="any", up=(0, 0, 1))
    points = np.vstack([skeleton.heads[1:], skeleton.tails[1:]])
    assert len(skeleton) > 8
    assert len(np.setdiff1d(np.arange(len(skeleton)), skeleton.parents)) <= 2
    assert_allclose([points[:, 1].min(), points[:, 1].max()], [0, 3], atol=0.06)
    assert creatures.winding_numbers((vertices, faces), skeleton.heads[2:]).mean() > 0.9


def test_a_spider_gets_a_chain_for_each_leg_with_a_joint_at_its_knee():
    mesh, tips = creatures.spider()
    skeleton = osteo.place_skeleton(osteo.Mesh(*mesh), body="any", **UPRIGHT)
    leaves = np.setdiff1d(np.arange(len(skeleton)), skeleton.parents)
    assert np.linalg.norm(skeleton.tails[leaves] - tips[:, None], axis=2).min(axis=1).max() < 0.06
    assert 8 <= len(leaves) <= 10
    assert np.linalg.norm(skeleton.heads - (0.45, 0.5, 0.5), axis=1).min() < 0.05
    assert is_symmetric(skeleton.heads)
    assert not osteo.auto_weights(osteo.Mesh(*mesh), skeleton).report.warnings


def test_a_marker_bends_a_chain_that_no_network_places():
    mesh, before = osteo.Mesh(*creatures.person("mitten", "tail")), placed("mitten", "tail")
    chain = named(before, "tail")
    shift = np.array([0, 0.02, 0])
    after = osteo.place_skeleton(mesh, markers={"tail2": before.heads[chain[1]] + shift}, **UPRIGHT)
    moved = after.heads - before.heads
    assert_allclose(moved[chain], [shift / 2, *[shift] * (len(chain) - 1)], atol=1e-9)
    assert_allclose(np.delete(moved, chain, axis=0), 0, atol=1e-9)
    assert_allclose(after.tails[chain[:-1]], after.heads[chain[1:]], atol=1e-9)


def test_the_largest_part_is_traced_and_a_marker_on_it_is_mirrored():
    mesh = osteo.Mesh(*shapes.joined(creatures.spider()[0], shapes.ball(0.19, (0, 1.2, 0))))
    before = osteo.place_skeleton(mesh, body="any", **UPRIGHT)
    assert len(before) > 20
    point = heads(before)["leftBranch2"] + (0, 0.02, 0)
    after = osteo.place_skeleton(mesh, body="any", markers={"leftBranch2": point}, **UPRIGHT)
    assert_allclose(heads(after)["rightBranch2"], point * [-1, 1, 1], atol=2e-3)
