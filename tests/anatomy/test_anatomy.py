"""The roles that joints get from their names and the skeleton's shape, and stray tails."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import osteo
from osteo import rotations
from osteo._anatomy import Role, joint_roles
from osteo._anatomy.tails import stray_tails
from support import bodies


def roles_of(skeleton):
    return [Role(role).name for role in joint_roles(skeleton)]


def expected(joints):
    return [role for _, _, role in joints.values()]


def chain_of(start, parent, step, count, role, name):
    names = [name.format(index) for index in range(1, count + 1)]
    return {
        own: (above, tuple(np.add(start, np.multiply(step, index))), role)
        for index, (own, above) in enumerate(zip(names, [parent, *names], strict=False))
    }


def detailed_person():
    left = {
        "eye_l": ("head", (0.03, 1.68, 0.09), "EYE"),
        "lowerarm_twist_l": ("lowerarm_l", (0.5, 1.18, -0.01), "TWIST"),
        **chain_of((0.61, 1.08, 0.03), "hand_l", (0.01, -0.01, 0.02), 3, "THUMB", "thumb_{}_l"),
    }
    for name, z in (("index", 0.03), ("middle", 0.01), ("ring", -0.01), ("pinky", -0.03)):
        left |= chain_of((0.67, 1.04, z), "hand_l", (0.02, -0.016, 0), 3, "FINGER", name + "_{}_l")
    return (
        bodies.with_controls()
        | bodies.both_sides(left)
        | {"jaw": ("head", (0, 1.59, 0.05), "JAW")}
        | chain_of((0, 1.72, -0.1), "head", (0, -0.08, -0.02), 4, "HAIR", "ponytail_{}")
        | chain_of((0, 0.95, -0.1), "pelvis", (0, -0.05, -0.08), 4, "TAIL", "tail_{}")
    )


def dog():
    trunk = {
        "hips": (None, (0, 0.6, -0.3), "HIPS"),
        "spine": ("hips", (0, 0.62, 0), "SPINE"),
        "chest": ("spine", (0, 0.6, 0.3), "SPINE"),
        "neck": ("chest", (0, 0.68, 0.42), "NECK"),
        "head": ("neck", (0, 0.8, 0.55), "HEAD"),
    }
    left = {
        "front_leg_1_l": ("chest", (0.1, 0.52, 0.32), "UPPER_ARM"),
        "front_leg_2_l": ("front_leg_1_l", (0.1, 0.3, 0.27), "LOWER_ARM"),
        "front_paw_l": ("front_leg_2_l", (0.1, 0.05, 0.3), "HAND"),
        "front_toe_l": ("front_paw_l", (0.1, 0.01, 0.36), "FINGER"),
        "back_leg_1_l": ("hips", (0.1, 0.55, -0.32), "UPPER_LEG"),
        "back_leg_2_l": ("back_leg_1_l", (0.1, 0.34, -0.22), "LOWER_LEG"),
        "back_paw_l": ("back_leg_2_l", (0.1, 0.15, -0.38), "FOOT"),
        "back_toe_l": ("back_paw_l", (0.1, 0.01, -0.33), "TOE"),
        **chain_of((0.05, 0.88, 0.55), "head", (0.01, 0.04, 0), 2, "EAR", "ear_{}_l"),
    }
    tail = chain_of((0, 0.62, -0.4), "hips", (0, 0.01, -0.08), 4, "TAIL", "tail_{}")
    return trunk | bodies.both_sides(left) | tail


def test_the_numbers_that_the_network_reads_are_fixed():
    order = """OTHER ROOT HIPS SPINE NECK HEAD JAW EYE EYELID FACE MOUTH EAR CLAVICLE UPPER_ARM
        LOWER_ARM HAND PALM FINGER THUMB UPPER_LEG LOWER_LEG FOOT TOE TAIL WING TWIST HAIR CLOTH
        SOFT PROP END CONTROL"""
    assert [Role(number).name for number in range(32)] == order.split()


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("body", [bodies.person, detailed_person, dog])
def test_a_body_is_known_with_or_without_names_however_it_is_placed(body, named):
    joints = body()
    skeleton = bodies.skeleton(joints, named=named)
    assert roles_of(skeleton) == expected(joints)
    turn = rotations.to_matrix(rotations.from_euler([0.4, 2.0, -1.1]))[:3, :3]
    moved = osteo.Skeleton(
        137 * skeleton.heads @ turn.T + 50, skeleton.parents, names=skeleton.names
    )
    assert roles_of(moved) == expected(joints)


def test_eyes_are_found_by_shape_on_a_body_with_no_toes():
    joints = {name: joint for name, joint in detailed_person().items() if joint[2] != "TOE"}
    assert roles_of(bodies.skeleton(joints, named=False)) == expected(joints)


# Joint names by convention, in the order of `bodies.TRUNK` and then `bodies.LEFT`. A star stands
# for the side.
CONVENTIONS = {
    "Mixamo": (
        "mixamorig:{}",
        ("Left", "Right"),
        "Hips Spine Spine1 Neck Head *Shoulder *Arm *ForeArm *Hand *UpLeg *Leg *Foot *ToeBase",
    ),
    "VRoid": (
        "J_Bip_{}",
        "LR",
        "C_Hips C_Spine C_Chest C_Neck C_Head *_Shoulder *_UpperArm *_LowerArm *_Hand *_UpperLeg "
        "*_LowerLeg *_Foot *_ToeBase",
    ),
    "Rigify": (
        "DEF-{}",
        "LR",
        "spine spine.001 spine.003 spine.004 spine.006 shoulder.* upper_arm.* forearm.* hand.* "
        "thigh.* shin.* foot.* toe.*",
    ),
    "Biped": (
        "Bip01 {}",
        ("L ", "R "),
        "Pelvis Spine Spine1 Neck Head *Clavicle *UpperArm *Forearm *Hand *Thigh *Calf *Foot *Toe0",
    ),
    "Character Creator": (
        "CC_Base_{}",
        "LR",
        "Hip Waist Spine02 NeckTwist01 Head *_Clavicle *_Upperarm *_Forearm *_Hand *_Thigh *_Calf "
        "*_Foot *_ToeBase",
    ),
    "Daz": (
        "{}",
        "lr",
        "hip abdomenLower chestUpper neckLower head *Collar *ShldrBend *ForearmBend *Hand "
        "*ThighBend *Shin *Foot *Toe",
    ),
    "CMU": (
        "{}",
        "lr",
        "root lowerback thorax lowerneck head *clavicle *humerus *radius *wrist *femur *tibia "
        "*foot *toes",
    ),
    "MMD": (
        "{}",
        "左右",
        "下半身 上半身 上半身2 首 頭 *肩 *腕 *ひじ *手首 *足 *ひざ *足首 *つま先",
    ),
    "Portuguese": (
        "{}",
        (".L", ".R"),
        "Quadril Cintura Peito Pescoço Cabeça Ombro* Braço* Antebraço* Mão* Coxa* Perna* Pé* Dedo*",
    ),
    "All controls": (
        "{}_ctrl",
        "LR",
        "hips spine chest neck head *_clav *_shoulder *_elbow *_wrist *_hip *_knee *_ankle *_toe",
    ),
}


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_names_alone_are_enough(convention):
    form, sides, words = CONVENTIONS[convention]
    trunk, limbs = words.split()[:5], words.split()[5:]
    names = [*trunk, *(word.replace("*", side) for side in sides for word in limbs)]
    parents = bodies.skeleton(bodies.person()).parents
    shapeless = osteo.Skeleton(np.zeros((21, 3)), parents, names=list(map(form.format, names)))
    assert roles_of(shapeless) == expected(bodies.person())


@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("DEF-lid.T.L.002", "EYELID"),
        ("orbicularis03.L", "EYELID"),
        ("Bip01 LEyeBlinkTop", "EYELID"),
        ("DEF-brow.B.R", "FACE"),
        ("levator05.L", "FACE"),
        ("CC_Base_Teeth02", "MOUTH"),
        ("J_Adj_L_FaceEye", "EYE"),
        ("J_Sec_Hair1_04", "HAIR"),
        ("tail_02", "HAIR"),
        ("Antenna.L", "EAR"),
        ("Hood", "CLOTH"),
        ("Glasses", "PROP"),
        ("HeadTop_End", "END"),
        ("Bip01 HeadNub", "END"),
        ("MCH-eyes_parent", "CONTROL"),
        ("rear", "OTHER"),
        ("Bone.017", "OTHER"),
    ],
)
def test_what_hangs_from_the_head(name, role):
    joints = bodies.person() | {name: ("head", (0, 1.7, 0.02), role)}
    assert roles_of(bodies.skeleton(joints)) == expected(joints)


WORDS = st.sampled_from(
    [
        "",
        "arm",
        "leg",
        "foreleg",
        "hand",
        "hip",
        "shin",
        "finger",
        "head",
        "root",
        "ik",
        "end",
        "\n",
    ]
)
JOINTS = st.tuples(
    st.integers(1, 4),
    st.tuples(*[st.integers(-2, 2)] * 3),
    st.tuples(st.sampled_from(["", "DEF-", "ORG-"]), WORDS | st.text(max_size=3)).map("".join),
)


@given(st.lists(JOINTS, min_size=1, max_size=20), st.booleans())
def test_any_skeleton_gets_roles(joints, named):
    steps, heads, names = zip(*joints, strict=True)
    parents = [max(joint - step, -1) for joint, step in enumerate(steps)]
    roles = joint_roles(osteo.Skeleton(heads, parents, names=names if named else None))
    assert (roles.dtype, roles.shape) == (np.uint8, (len(joints),))
    assert roles.max() <= Role.CONTROL


def test_a_chain_may_be_deeper_than_the_stack():
    count = 5000
    names = ["tail", *(f"bone{index}" for index in range(1, count))]
    skeleton = osteo.Skeleton(np.outer(range(count), (0, 1, 0)), np.arange(count) - 1, names=names)
    assert set(roles_of(skeleton)) == {"TAIL"}


@pytest.mark.parametrize("named", [True, False])
def test_tails_are_astray_if_all_point_one_way_or_one_side_points_backwards(named):
    joints = bodies.person()
    plain = bodies.skeleton(joints)
    heads, bones = plain.heads, plain.tails - plain.heads

    def astray(offsets):
        skeleton = bodies.skeleton(joints, named=named, tails=heads + offsets)
        return {plain.names[joint] for joint in stray_tails(skeleton)}

    assert not astray(bones)
    assert not astray(np.where(heads[:, :1] == 0, [0, 0, 0.1], 0.3 * bones))
    assert {"thigh_l", "lowerarm_r"} <= astray(np.array([0, 0.1, 0]))
    backwards = astray(np.where(heads[:, :1] < 0, -bones, bones))
    assert backwards == {name for name in joints if name.endswith("_r")} - {"hand_r", "ball_r"}
