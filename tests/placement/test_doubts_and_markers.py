"""Markers, warnings, and input that is refused."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from osteo import _networks
from support import creatures, shapes
from support.creatures import LIMBS, UPRIGHT, heads, person, placed

MESH = osteo.Mesh(*person("mitten"))


def warnings(skeleton):
    return {finding.kind: finding for finding in skeleton.report.warnings}


def test_a_marker_is_met_exactly_is_mirrored_and_draws_its_neighbours():
    before = heads(placed("mitten"))
    point = before["leftLowerLeg"] + (0, 0.07, 0)
    skeleton = osteo.place_skeleton(MESH, markers={"leftLowerLeg": point}, **UPRIGHT)
    assert_array_equal(heads(skeleton)["leftLowerLeg"], point)
    assert_allclose(heads(skeleton)["rightLowerLeg"], point * [-1, 1, 1], atol=1e-3)
    assert_allclose(skeleton.tails[skeleton.index("leftUpperLeg")], point)
    raised = {
        name: point + (0, 0.06, 0) for name, point in before.items() if name in ("hips", "neck")
    }
    assert (
        heads(osteo.place_skeleton(MESH, markers=raised, **UPRIGHT))["spine"][1]
        > before["spine"][1] + 0.01
    )


def test_markers_go_by_the_presets_names_and_add_fingers_and_eyes():
    knuckle = LIMBS["leftHand"] + (0.08, -0.03, 0)
    skeleton = osteo.place_skeleton(
        MESH, markers={"middle_01_l": knuckle}, preset="unreal", **UPRIGHT
    )
    assert_array_equal(heads(skeleton)["middle_01_l"], knuckle)
    assert {"thumb_01_l", "index_03_r"} <= set(skeleton.names)
    eyes = heads(
        osteo.place_skeleton(
            osteo.Mesh(*creatures.dog()), body="quadruped", markers={"leftEye": (0.04, 0.76, 0.5)}
        )
    )
    assert_allclose(eyes["rightEye"], (-0.04, 0.76, 0.5), atol=2e-3)


def test_markers_decide_which_way_a_body_faces():
    behind = {"leftHand": LIMBS["rightHand"], "leftFoot": LIMBS["rightFoot"]}
    assert (
        "face -Z" in osteo.place_skeleton(MESH, markers=behind).report.find("guessed_axes").message
    )


def test_a_joint_outside_the_mesh_is_named():
    skeleton = osteo.place_skeleton(MESH, markers={"leftLowerLeg": (0.11, 0.47, 0.2)}, **UPRIGHT)
    finding = warnings(skeleton)["outside_joints"]
    assert [skeleton.names[joint] for joint in finding.joints] == ["leftLowerLeg", "rightLowerLeg"]
    assert "leftLowerLeg" in finding.message


def test_a_limb_that_has_collapsed_is_in_doubt():
    markers = dict.fromkeys(("leftLowerArm", "leftHand"), LIMBS["leftHand"])
    skeleton = osteo.place_skeleton(MESH, markers=markers, **UPRIGHT)
    assert "leftLowerArm" in warnings(skeleton)["doubtful_joints"].message


def test_a_body_with_no_legs_gets_a_warning():
    vertices, faces = person("mitten")
    bust = osteo.Mesh(vertices, faces[(vertices[faces, 1] > 0.95).all(axis=1)])
    assert warnings(osteo.place_skeleton(bust, **UPRIGHT))


@pytest.mark.parametrize("body", ["humanoid", "quadruped", "any", "auto"])
@pytest.mark.parametrize("shape", [shapes.ball(), shapes.grid(9, 7)], ids=["sphere", "sheet"])
def test_a_shape_that_is_no_body_gets_a_warning_and_a_valid_skeleton(shape, body):
    skeleton = osteo.place_skeleton(osteo.Mesh(*shape), body=body)
    assert "unlikely_body" in warnings(skeleton)
    assert np.linalg.norm(skeleton.tails - skeleton.heads, axis=1).min() > 0


def test_the_wrong_kind_of_body_gets_a_warning_that_names_the_right_one():
    finding = warnings(osteo.place_skeleton(osteo.Mesh(*creatures.dog())))["unlikely_body"]
    assert '"quadruped"' in finding.message


@pytest.mark.parametrize(
    ("mesh", "options", "words"),
    [
        (osteo.Mesh(np.eye(3), []), {}, "no faces"),
        ([], {}, "no faces"),
        (osteo.Mesh(np.outer(range(3), (1, 0, 0)), [(0, 1, 2)]), {}, "no area"),
        (MESH, {"markers": {"leftHnad": (0, 0, 0)}}, "no joint named 'leftHnad'.*leftHand"),
        (MESH, {"markers": {"head": (0, np.nan, 0)}}, r"markers\['head'\].*not finite"),
        (MESH, {"markers": {"head": (0, 150, 0)}}, "head is far from the mesh"),
        (MESH, {"markers": {"root": (0, 150, 0)}}, "root is far from the mesh"),
        (MESH, {"up": (0, 1, 0), "forward": (0, -2, 0)}, "parallel"),
        (MESH, {"up": (0, 0, 0)}, "up"),
        (MESH, {"body": "human"}, "humanoid"),
        (MESH, {"preset": "maya"}, "unreal"),
    ],
)
def test_bad_input_is_refused_by_name(mesh, options, words):
    with pytest.raises(osteo.InputError, match=words):
        osteo.place_skeleton(mesh, **options)


@pytest.mark.parametrize("file", ["axes.osnn", "body.osnn", "hand.osnn"])
@pytest.mark.parametrize("damage", ["cut", "nan", "swapped"])
def test_a_damaged_model_is_refused(file, damage, monkeypatch):
    intact = _networks.parameters
    data = intact("weights.osnn" if damage == "swapped" else file).copy()
    data[100:104] = 255 if damage == "nan" else data[100:104]
    data = data[:-9] if damage == "cut" else data
    monkeypatch.setattr(
        _networks, "parameters", lambda name: data if name == file else intact(name)
    )
    with pytest.raises(osteo.InputError, match="the model is damaged"):
        osteo.place_skeleton(MESH, **UPRIGHT)


def test_all_models_fit_in_four_megabytes():
    names = "weights", "axes", "body", "hand"
    assert sum(len(_networks.parameters(f"{name}.osnn")) for name in names) < 4e6


def test_progress_rises_to_one_and_an_exception_cancels():
    seen = []
    osteo.place_skeleton(MESH, progress=seen.append, **UPRIGHT)
    assert seen == sorted(seen)
    assert (seen[0], seen[-1]) == (0, 1)
    with pytest.raises(ZeroDivisionError):
        osteo.place_skeleton(MESH, progress=lambda fraction: 1 / (fraction < 0.3))
