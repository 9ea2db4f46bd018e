"""A humanoid's skeleton: where it is, how it is built, and what does not change it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from osteo import rotations
from osteo._anatomy import Role, joint_roles
from support import creatures, shapes
from support.creatures import LIMBS, UPRIGHT, heads, person, placed
from support.walkers import walk

FINGERS = ("Thumb", "Index", "Middle", "Ring", "Little")


def place(mesh, **options):
    return osteo.place_skeleton(osteo.Mesh(*mesh), **options)


def limb_errors(skeleton, move=np.asarray):
    return np.array([np.linalg.norm(heads(skeleton)[n] - move(p)) for n, p in LIMBS.items()])


def bent(skeleton, names, angle=0.8):
    """Returns each bone's tail after a positive turn of those joints about their own X."""
    pose = skeleton.pose(dict.fromkeys(names, rotations.from_euler([angle, 0, 0])))
    matrices = skeleton.skinning_matrices(pose)
    tails = np.einsum("jab,jb->ja", matrices[:, :3, :3], skeleton.tails) + matrices[:, :3, 3]
    return dict(zip(skeleton.names, tails, strict=True))


def test_the_limbs_are_near_the_modelled_joints_and_inside_the_mesh():
    errors = limb_errors(placed())
    assert errors.mean() < 0.025 * 1.7
    assert errors.max() < 0.05 * 1.7
    assert creatures.winding_numbers(person(), placed().heads[1:]).min() > 0.5
    assert not placed().report.warnings


def test_it_is_one_tree_under_a_root_on_the_floor():
    skeleton = placed()
    assert skeleton.names[:2] == ("root", "hips")
    assert (skeleton.parents[1:] >= 0).all()
    assert_array_equal(skeleton.deform, np.arange(len(skeleton)) > 0)
    assert_allclose(
        skeleton.heads[0], [0, person()[0][:, 1].min(), skeleton.heads[1, 2]], atol=2e-3
    )
    for child, parent in (
        ("leftShoulder", "upperChest"),
        ("leftToes", "leftFoot"),
        ("head", "neck"),
    ):
        assert skeleton.names[skeleton.parents[skeleton.index(child)]] == parent
    for name, below in (
        ("spine", "chest"),
        ("leftLowerArm", "leftHand"),
        ("rightFoot", "rightToes"),
    ):
        assert_allclose(skeleton.tails[skeleton.index(name)], heads(skeleton)[below])


def test_each_bone_runs_along_its_own_y():
    skeleton = placed()
    along = skeleton.tails - skeleton.heads
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    assert_allclose(rotations.to_matrix(skeleton.orientations)[:, :, 1], along, atol=1e-9)


def test_a_symmetric_mesh_gets_a_symmetric_skeleton_with_mirrored_rolls():
    skeleton, mirror = placed(), np.array([-1, 1, 1])
    images = [
        skeleton.index(name.replace("left", "@").replace("right", "left").replace("@", "right"))
        for name in skeleton.names
    ]
    frames = rotations.to_matrix(skeleton.orientations)
    assert_allclose(skeleton.heads[images] * mirror, skeleton.heads, atol=1e-3)
    assert_allclose(skeleton.tails[images] * mirror, skeleton.tails, atol=1e-3)
    assert_allclose(frames[images, :, 2] * mirror, frames[:, :, 2], atol=1e-6)


@pytest.mark.parametrize("side", ["left", "right"])
def test_knees_and_elbows_are_bent_a_little_in_the_plane_of_their_hinge(side):
    skeleton = placed()
    for parts, forward in (
        (("UpperLeg", "LowerLeg", "Foot"), 1),
        (("UpperArm", "LowerArm", "Hand"), -1),
    ):
        top, middle, end = (heads(skeleton)[side + part] for part in parts)
        normal = np.cross(middle - top, end - middle)
        angle = np.arctan2(np.linalg.norm(normal), (middle - top) @ (end - middle))
        assert np.radians(3) < angle < np.radians(25)
        hinge = rotations.to_matrix(skeleton.orientations[skeleton.index(side + parts[1])])[:, 0]
        assert_allclose(hinge, normal / np.linalg.norm(normal), atol=1e-6)
        assert abs(hinge[2]) < 0.15
        assert (bent(skeleton, [side + parts[1]])[side + parts[1]] - end)[2] * forward < -0.1


def test_five_fingers_lie_in_their_own_fingers():
    modelled = creatures.figure.JOINTS
    for finger in FINGERS:
        last = placed().index(f"left{finger}Distal")
        tips = {other: modelled[f"{other.lower()}_end.L"][1] for other in FINGERS}
        nearest = min(tips, key=lambda other: np.linalg.norm(placed().tails[last] - tips[other]))
        assert nearest == finger
        assert np.linalg.norm(placed().heads[last] - modelled[f"{finger.lower()}_3.L"][1]) < 0.02


def test_fingers_curl_towards_the_palm_on_both_hands():
    """The modelled hands have their thumbs up, and so their palms forward."""
    for side in ("left", "right"):
        names = [name for name in placed().names if name.startswith(side + "Middle")]
        rest = placed().tails[placed().index(names[-1])]
        assert (bent(placed(), names, 0.5)[names[-1]] - rest)[2] > 0.04


def test_a_mitten_has_no_fingers():
    assert not [name for name in placed("mitten").names if any(f in name for f in FINGERS)]


def test_eyes_are_at_the_centres_of_eyeballs_and_only_there():
    assert_allclose(heads(placed())["leftEye"], creatures.EYE, atol=1e-3)
    vertices, faces = person()
    is_ball = np.abs(np.linalg.norm(abs(vertices) - creatures.EYE, axis=1) - 0.028) < 1e-6
    assert "leftEye" not in place((vertices, faces[~is_ball[faces].all(axis=1)]), **UPRIGHT).names


def test_twist_joints_halve_the_long_bones():
    skeleton = place(person(), twist_joints=True, **UPRIGHT)
    twists = np.flatnonzero(joint_roles(skeleton) == Role.TWIST)
    assert len(twists) == len(skeleton) - len(placed()) == 8
    bones = skeleton.parents[twists]
    assert_allclose(skeleton.heads[twists], (skeleton.heads[bones] + skeleton.tails[bones]) / 2)


@pytest.mark.parametrize("degrees", [(90, 0, 0), (0, 180, 0), (90, 0, -90), (0, 35, 0)])
def test_up_and_forward_are_found_in_any_units_and_place(degrees):
    turn = rotations.to_matrix(rotations.from_euler(np.radians(degrees)))
    skeleton = place((person()[0] @ turn.T * 100 + 5000, person()[1]))
    assert skeleton.names == placed().names
    assert_allclose((skeleton.heads - 5000) @ turn / 100, placed().heads, atol=0.01)
    assert [finding.kind for finding in skeleton.report] == ["guessed_axes"]


def test_either_direction_may_be_given_alone_and_off_the_axes():
    turn = rotations.to_matrix(rotations.from_euler([0.5, 0.2, 0.9]))
    skeleton = place((person()[0] @ turn.T, person()[1]), up=turn[:, 1])
    assert_allclose(skeleton.heads @ turn, placed().heads, atol=0.015)
    assert_allclose(place(person(), forward=(0, 0, 2)).heads, placed().heads, atol=1e-6)


def test_holes_flipped_faces_split_seams_and_specks_change_little():
    vertices, faces = person()
    rng = np.random.default_rng(0)
    faces = np.where(rng.random((len(faces), 1)) < 0.5, faces, faces[:, ::-1])
    dirty = shapes.soup((vertices, faces[rng.random(len(faces)) > 0.03]))
    skeleton = place(shapes.joined(dirty, shapes.cube(0.002, (40, -30, 0))), **UPRIGHT)
    assert limb_errors(skeleton).mean() < limb_errors(placed()).mean() + 0.01
    assert abs(skeleton.heads[0, 1] - placed().heads[0, 1]) < 0.01


def test_a_dense_mesh_gets_the_skeleton_of_a_coarse_one():
    dense = shapes.split_in_four(shapes.split_in_four(person()))
    assert len(dense[1]) > 100_000
    assert_allclose(place(dense, **UPRIGHT).heads, placed().heads, atol=0.015)


def test_threads_change_nothing_and_kernels_little(threads, kernels):
    threads(1)
    alone = place(person("mitten"), **UPRIGHT).heads
    threads(4)
    assert_array_equal(place(person("mitten"), **UPRIGHT).heads, alone)
    assert_allclose(alone, placed("mitten").heads, atol=2e-3)


def test_it_binds_with_every_joint_in_use_and_takes_a_walk():
    skeleton = placed()
    weights = osteo.auto_weights(osteo.Mesh(*person()), skeleton)
    assert not weights.report.warnings
    match = osteo.match_joints(skeleton, skeleton)
    assert match["upper_arm.L"][0] == "leftUpperArm"
    assert match["thumb_1.R"][0] == "rightThumbMetacarpal"
    assert not osteo.retarget(walk()[0], skeleton).report.warnings


@pytest.mark.parametrize(
    ("preset", "names"),
    [
        ("mixamo", ["mixamorig:Hips", "mixamorig:LeftForeArm", "mixamorig:RightHandPinky3"]),
        ("unreal", ["pelvis", "lowerarm_l", "pinky_03_r"]),
        ("unity", ["Hips", "LeftLowerArm", "RightLittleDistal"]),
    ],
)
def test_a_preset_changes_names_and_axes_alone(preset, names):
    skeleton = place(person(), preset=preset, **UPRIGHT)
    assert_array_equal(skeleton.heads, placed().heads)
    own = [placed().index(name) for name in ("hips", "leftLowerArm", "rightLittleDistal")]
    assert [skeleton.names[joint] for joint in own] == names
    assert len(set(skeleton.names)) == len(skeleton)
    assert_array_equal(joint_roles(skeleton), joint_roles(placed()))


def test_unreal_has_x_along_its_bones_and_against_them_on_the_other_side():
    skeleton = place(person("mitten"), preset="unreal", **UPRIGHT)
    along = skeleton.tails - skeleton.heads
    cosines = (rotations.to_matrix(skeleton.orientations)[:, :, 0] * along).sum(axis=1)
    cosines = dict(zip(skeleton.names, cosines / np.linalg.norm(along, axis=1), strict=True))
    names = ("spine_01", "upperarm_l", "upperarm_r", "thigh_l", "thigh_r")
    assert_allclose([cosines[name] for name in names], [1, 1, -1, -1, 1])


def test_mixamo_has_z_forward_on_the_trunk_and_the_legs():
    skeleton = place(person("mitten"), preset="mixamo", **UPRIGHT)
    for name in ("Spine", "LeftUpLeg", "RightLeg"):
        assert (
            rotations.to_matrix(skeleton.orientations[skeleton.index("mixamorig:" + name)])[2, 2]
            > 0.7
        )
