"""The user's own skeleton, moved into a mesh."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from osteo import rotations
from support import creatures, shapes
from support.creatures import UPRIGHT, heads, person, placed
from support.walkers import biped

MESH = osteo.Mesh(*person())
SAME = {
    "upperarm": "UpperArm",
    "forearm": "LowerArm",
    "hand": "Hand",
    "thigh": "UpperLeg",
    "shin": "LowerLeg",
    "foot": "Foot",
}


def turned(skeleton, degrees, scale):
    turn = rotations.from_euler(np.radians(degrees))
    matrix = rotations.to_matrix(turn).T * scale
    return osteo.Skeleton(
        skeleton.heads @ matrix,
        skeleton.parents,
        names=skeleton.names,
        tails=skeleton.tails @ matrix,
        orientations=rotations.multiply(turn, skeleton.orientations),
        deform=skeleton.deform,
    )


def bones_in_own_frames(skeleton):
    along = skeleton.tails - skeleton.heads
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    return np.einsum("jab,ja->jb", rotations.to_matrix(skeleton.orientations), along)


def test_a_studios_rig_keeps_its_names_hierarchy_axes_and_extra_joints():
    template = turned(biped(roll=0.7, spines=4, twists=True, floor_root=True), (90, 0, 90), 100)
    fitted = osteo.fit_skeleton(MESH, template, **UPRIGHT)
    assert fitted.names == template.names
    assert_array_equal(fitted.parents, template.parents)
    at, wanted = heads(fitted), heads(placed())
    for own, name in SAME.items():
        assert_allclose(at[f"{own}.L"], wanted["left" + name], atol=1e-9)
        assert_allclose(at[f"{own}.R"], wanted["right" + name], atol=1e-9)
    assert_allclose(at["twist.L"], (at["upperarm.L"] + at["forearm.L"]) / 2, atol=1e-9)
    assert_allclose(at["root"], wanted["root"], atol=1e-9)
    assert (np.diff([at[f"spine{index}"][1] for index in range(5)]) > 0.03).all()
    assert_allclose(bones_in_own_frames(fitted), bones_in_own_frames(template), atol=1e-6)
    assert creatures.winding_numbers(person(), fitted.heads[1:]).min() > 0.5


@pytest.mark.parametrize("preset", ["mixamo", "unreal"])
def test_a_skeleton_that_fits_already_comes_back_as_it_was(preset):
    skeleton = osteo.place_skeleton(MESH, preset=preset, twist_joints=True, **UPRIGHT)
    fitted = osteo.fit_skeleton(MESH, turned(skeleton, (-90, 0, 180), 0.01), **UPRIGHT)
    assert_allclose(fitted.heads, skeleton.heads, atol=2e-3)
    alike = np.abs((fitted.orientations * skeleton.orientations).sum(axis=1))
    assert np.degrees(2 * np.arccos(alike.clip(0, 1))).max() < 5


def test_frames_that_are_all_the_worlds_stay_so():
    plain = biped()
    fitted = osteo.fit_skeleton(
        MESH, osteo.Skeleton(plain.heads, plain.parents, names=plain.names), **UPRIGHT
    )
    assert_allclose(np.abs(fitted.orientations[:, 0]), 1)


def test_a_control_goes_with_the_joint_that_it_lies_on_and_a_prop_with_its_parent():
    plain = biped(floor_root=True)
    extra = [heads(plain)["foot.L"], heads(plain)["head"] + (0, 0.3, 0)]
    parents, names = [*plain.parents, 0, plain.index("head")], [*plain.names, "ik_foot.L", "hat"]
    template = osteo.Skeleton([*plain.heads, *extra], parents, names=names)
    at = heads(osteo.fit_skeleton(MESH, template, **UPRIGHT))
    assert_allclose(at["ik_foot.L"], at["foot.L"], atol=1e-9)
    assert_allclose(at["hat"] - at["head"], (0, 0.28, 0), atol=0.05)


def test_markers_go_by_the_templates_names():
    markers = {"shin.L": np.array([0.11, 0.5, 0.02]), "spine0": np.array([0, 1.1, 0.02])}
    at = heads(osteo.fit_skeleton(MESH, biped(), markers=markers, **UPRIGHT))
    assert_allclose([at[name] for name in markers], list(markers.values()), atol=1e-9)
    with pytest.raises(osteo.InputError, match="no joint named 'leftHand'"):
        osteo.fit_skeleton(MESH, biped(), markers={"leftHand": (0, 0, 0)})


def test_a_quadruped_fits_another():
    vertices, faces = creatures.dog()
    template = osteo.place_skeleton(osteo.Mesh(vertices, faces), body="quadruped", **UPRIGHT)
    tall = vertices * [1.1, 1.3, 0.95], faces
    fitted = osteo.fit_skeleton(osteo.Mesh(*tall), template, **UPRIGHT)
    assert np.linalg.norm(fitted.heads - template.heads * [1.1, 1.3, 0.95], axis=1).max() < 0.09
    assert creatures.winding_numbers(tall, fitted.heads[1:]).min() > 0.5


def test_a_template_with_no_limbs_is_refused():
    with pytest.raises(osteo.InputError, match="no pair of arms"):
        osteo.fit_skeleton(MESH, shapes.chain(5))


def test_a_foot_with_no_toes_and_no_tail_stays_level():
    whole = biped(roll=0.3)
    kept = [joint for joint, name in enumerate(whole.names) if "toe" not in name]
    names = [whole.names[joint] for joint in kept]
    parents = [whole.names[p] if p >= 0 else None for p in whole.parents[kept]]
    template = osteo.Skeleton(
        whole.heads[kept], parents, names=names, orientations=whole.orientations[kept]
    )
    fitted, foot = osteo.fit_skeleton(MESH, template, **UPRIGHT), names.index("foot.L")
    assert abs(fitted.orientations[foot] @ template.orientations[foot]) > 0.999
    assert fitted.tails[foot, 2] > fitted.heads[foot, 2] + 0.1
