"""A face rig with no tails: the jaw opens, the eyes turn alone and the lids blink."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import osteo
import osteo.io
from osteo._anatomy.face import face_bones
from support import shapes
from support.figures import FIGURE, dressed_figure


def with_face(*names):
    eye = FIGURE.heads[FIGURE.index("eye_l")]
    heads = [(0, 1.63, 0.01) if name == "jaw" else eye for name in names]
    parents = [*FIGURE.parents, *["head"] * len(names)]
    return osteo.Skeleton([*FIGURE.heads, *heads], parents, names=[*FIGURE.names, *names])


@pytest.mark.parametrize(
    ("upper", "lower"),
    [("lid_top_l", "lid_bottom_l"), ("UpperLid.L", "LowerLid.L"), ("eyelid1_l", "eyelid2_l")],
)
def test_lids_at_the_centre_of_the_eye_are_told_apart(upper, lower):
    skeleton = with_face(lower, upper)
    bones, eye = face_bones(skeleton), FIGURE.heads[FIGURE.index("eye_l")]
    for name, sign in ((upper, 1), (lower, -1)):
        _, up, forward = (bones[skeleton.index(name)] - eye).T
        assert (sign * up > 0).all()
        assert (forward > 0).all()


def test_a_jaw_runs_to_the_chin_unless_it_has_a_tail():
    skeleton = with_face("jaw")
    _, up, forward = np.diff(face_bones(skeleton)[skeleton.index("jaw")], axis=0)[0]
    assert up < -0.03 < 0.05 < forward
    tailed = osteo.Skeleton(
        skeleton.heads, skeleton.parents, names=skeleton.names, tails=skeleton.tails
    )
    assert not face_bones(tailed)


def test_a_real_face_rig_moves_its_teeth_eyes_and_lids(corpus):
    face = osteo.io.load(corpus / "faces" / "makehuman_face.glb").characters[0]
    index, solved = face.skeleton.index, osteo.auto_weights(face.meshes, face.skeleton)
    ours, artist = (
        {name: own.to_dense() for name, own in zip(face.mesh_names, weights, strict=True)}
        for weights in (solved, face.weights)
    )
    assert_array_equal(ours["teeth"], artist["teeth"] > 0.5)
    eye = index("eye.L")
    assert_array_equal(ours["eyes"][:, eye], artist["eyes"][:, eye] > 0.5)
    assert not any(ours[name][:, eye].any() for name in ("body", "lashes"))
    upper, lower = index("orbicularis03.L"), index("orbicularis04.L")
    for name in ("body", "lashes"):
        for lid, other in ((upper, lower), (lower, upper)):
            rim = ours[name][artist[name][:, lid] > 0.7].mean(axis=0)
            assert rim[lid] > 0.6
            assert rim[other] < rim[lid] / 3


def test_a_dense_face_with_tails_keeps_its_heat_and_lets_go_of_the_hat():
    parts = dressed_figure()
    mesh, hat = shapes.joined(*parts.values()), shapes.rows_of(*parts.values())[4]
    angle, y = (
        grid.ravel() for grid in np.meshgrid(np.linspace(-1, 1, 7), np.linspace(1.63, 1.72, 4))
    )
    heads = np.column_stack([0.085 * np.sin(angle), y, 0.085 * np.cos(angle)])
    skeleton = osteo.Skeleton(
        [*FIGURE.heads, *heads],
        [*FIGURE.parents, *["head"] * len(heads)],
        names=[*FIGURE.names, *(f"cheek{i}" for i in range(len(heads)))],
        tails=[*FIGURE.tails, *(heads + (0, 0.02, 0))],
    )
    heat, refined = (
        shapes.bind(mesh, skeleton, refine=own, max_influences=None).to_dense()
        for own in (False, True)
    )
    skin = heat[: len(parts["body"][0]), len(FIGURE) :].sum(axis=1) > 0.99
    assert np.abs(refined - heat)[np.flatnonzero(skin)].sum(axis=1).mean() < 0.1
    assert heat[hat, len(FIGURE) :].max() > 0.1
    assert refined[hat, len(FIGURE) :].max() < heat[hat, len(FIGURE) :].max() / 5


def test_rigifys_older_face_is_warned_of():
    names = ["DEF-spine", "DEF-lid.T.L", "ORG-eye.L", "ORG-teeth.T", "DEF-teeth.T"]
    heads = np.outer([0, 1, 1.5, 1.2, 1.2], [0, 1, 0])
    skeleton = osteo.Skeleton(heads, [-1, 0, 0, 0, 0], names=names, deform=[1, 1, 0, 0, 1])
    finding = shapes.bind(shapes.tube(), skeleton).report.find("undeforming_face_joints")
    assert (finding.severity, finding.joints.tolist()) == ("warning", [2])
