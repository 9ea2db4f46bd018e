"""One body as five programs rig it, with their names, twist joints and controls."""

import numpy as np

import osteo

_OUT = np.array([np.cos(0.7), -np.sin(0.7), 0])
_SHOULDER = np.array([0.18, 1.4, 0])
PLACES = {
    "floor": (0, 0, 0),
    "hips": (0, 0.98, 0),
    "waist": (0, 1.1, 0),
    "chest": (0, 1.25, 0),
    "neck": (0, 1.46, 0),
    "head": (0, 1.56, 0),
    "collar": (0.03, 1.41, 0),
    "shoulder": _SHOULDER,
    "biceps": _SHOULDER + 0.14 * _OUT,
    "elbow": _SHOULDER + 0.28 * _OUT,
    "forearm": _SHOULDER + 0.41 * _OUT,
    "wrist": _SHOULDER + 0.54 * _OUT,
    "hip": (0.1, 0.92, 0),
    "thigh": (0.1, 0.71, 0.005),
    "knee": (0.1, 0.5, 0.01),
    "calf": (0.1, 0.29, 0.005),
    "ankle": (0.1, 0.08, 0),
    "ball": (0.1, 0.02, 0.12),
}

# Each line is a chain that hangs from its first name. A star is the side, and "@" gives the place.
_RIGS = {
    "MikuMikuDance": (
        "左右",
        """- 全ての親@floor センター@hips 下半身@waist
        センター 上半身@waist 上半身2@chest 首@neck 頭@head
        上半身2 *肩@collar *腕@shoulder *腕捩@biceps *ひじ@elbow *手捩@forearm *手首@wrist
        下半身 *足@hip *ひざ@knee *足首@ankle *つま先@ball
        下半身 *足D@hip *ひざD@knee *足首D@ankle *足先EX@ball
        全ての親 *足ＩＫ@ankle *つま先ＩＫ@ball""",
    ),
    "3ds Max Biped": (
        "LR",
        """- Bip01@hips Bip01~Pelvis@hips Bip01~Spine@waist Bip01~Spine1@chest Bip01~Neck@neck
        Bip01~Neck Bip01~Head@head
        Bip01~Neck Bip01~*~Clavicle@collar Bip01~*~UpperArm@shoulder Bip01~*~Forearm@elbow
        Bip01~*~Forearm Bip01~*~Hand@wrist
        Bip01~*~UpperArm Bip01~*~ForeTwist@elbow Bip01~*~ForeTwist1@forearm
        Bip01~Spine Bip01~*~Thigh@hip Bip01~*~Calf@knee Bip01~*~Foot@ankle Bip01~*~Toe0@ball""",
    ),
    "Character Creator": (
        "LR",
        """- CC_Base_BoneRoot@floor CC_Base_Hip@hips CC_Base_Waist@waist CC_Base_Spine02@chest
        CC_Base_Spine02 CC_Base_NeckTwist01@neck CC_Base_Head@head
        CC_Base_Spine02 CC_Base_*_Clavicle@collar CC_Base_*_Upperarm@shoulder
        CC_Base_*_Upperarm CC_Base_*_Forearm@elbow CC_Base_*_Hand@wrist
        CC_Base_*_Upperarm CC_Base_*_UpperarmTwist01@shoulder CC_Base_*_UpperarmTwist02@biceps
        CC_Base_*_Forearm CC_Base_*_ForearmTwist01@elbow CC_Base_*_ForearmTwist02@forearm
        CC_Base_*_Forearm CC_Base_*_ElbowShareBone@elbow
        CC_Base_Hip CC_Base_Pelvis@hips CC_Base_*_Thigh@hip CC_Base_*_Calf@knee
        CC_Base_*_Calf CC_Base_*_Foot@ankle CC_Base_*_ToeBase@ball
        CC_Base_*_Thigh CC_Base_*_ThighTwist01@hip CC_Base_*_ThighTwist02@thigh
        CC_Base_*_Calf CC_Base_*_CalfTwist01@knee CC_Base_*_CalfTwist02@calf""",
    ),
    "Daz": (
        "lr",
        """- hip@hips abdomenLower@waist chestUpper@chest neckLower@neck head@head
        chestUpper *Collar@collar *ShldrBend@shoulder *ShldrTwist@biceps *ForearmBend@elbow
        *ForearmBend *ForearmTwist@forearm *Hand@wrist
        hip pelvis@hips *ThighBend@hip *ThighTwist@thigh *Shin@knee *Foot@ankle *Toe@ball""",
    ),
    "Unreal": (
        "lr",
        """- root@floor pelvis@hips spine_01@waist spine_02@chest neck_01@neck head@head
        spine_02 clavicle_*@collar upperarm_*@shoulder lowerarm_*@elbow hand_*@wrist
        upperarm_* upperarm_twist_01_*@biceps
        lowerarm_* lowerarm_twist_01_*@forearm
        pelvis thigh_*@hip calf_*@knee foot_*@ankle ball_*@ball
        thigh_* thigh_twist_01_*@thigh
        calf_* calf_twist_01_*@calf
        root ik_foot_root@floor ik_foot_*@ankle
        root ik_hand_root@floor ik_hand_*@wrist""",
    ),
}
CONVENTIONS = list(_RIGS)


def rig(convention):
    """Returns the skeleton, and by place and side, as in "elbow.L", the joints that lie there."""
    marks, text = _RIGS[convention]
    joints, at = {}, {}
    for mark, side, x in zip(marks, "LR", (1, -1), strict=True):
        for line in text.replace("*", mark).splitlines():
            parent, *chain = (word.replace("~", " ") for word in line.split())
            for name, place in (word.split("@") for word in chain):
                joints[name] = np.multiply(PLACES[place], (x, 1, 1)), parent.strip("-") or None
                at.setdefault(f"{place}.{side}", []).append(name)
                parent = name
    heads, parents = zip(*joints.values(), strict=True)
    return osteo.Skeleton(heads, parents, names=list(joints)), at
