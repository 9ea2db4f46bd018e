"""The roles that a joint can have, and the hints that stand for a role until it is resolved."""

from __future__ import annotations

from enum import IntEnum

from osteo import _core


class Role(IntEnum):
    """What a joint is. The numbers are inputs of the shipped network, and so are fixed.

    On four legs, the forelegs are the arms.
    """

    OTHER = _core.JOINT_OTHER
    ROOT = _core.JOINT_ROOT  # A joint above the whole rig, which is no part of the body.
    HIPS = _core.JOINT_HIPS
    SPINE = _core.JOINT_SPINE
    NECK = _core.JOINT_NECK
    HEAD = _core.JOINT_HEAD
    JAW = _core.JOINT_JAW
    EYE = _core.JOINT_EYE
    EYELID = _core.JOINT_EYELID
    FACE = _core.JOINT_FACE  # Lips, cheeks, brows and nose.
    MOUTH = _core.JOINT_MOUTH  # Tongue and teeth.
    EAR = _core.JOINT_EAR  # Ears, horns and antennae.
    CLAVICLE = _core.JOINT_CLAVICLE
    UPPER_ARM = _core.JOINT_UPPER_ARM
    LOWER_ARM = _core.JOINT_LOWER_ARM
    HAND = _core.JOINT_HAND
    PALM = _core.JOINT_PALM  # Metacarpals.
    FINGER = _core.JOINT_FINGER
    THUMB = _core.JOINT_THUMB
    UPPER_LEG = _core.JOINT_UPPER_LEG
    LOWER_LEG = _core.JOINT_LOWER_LEG
    FOOT = _core.JOINT_FOOT
    TOE = _core.JOINT_TOE
    TAIL = _core.JOINT_TAIL
    WING = _core.JOINT_WING  # Wings and fins.
    TWIST = _core.JOINT_TWIST
    HAIR = _core.JOINT_HAIR
    CLOTH = _core.JOINT_CLOTH
    SOFT = _core.JOINT_SOFT  # Breast, belly, and muscle and corrective helpers.
    PROP = _core.JOINT_PROP
    END = _core.JOINT_END  # A leaf that only marks where its parent's bone ends.
    CONTROL = _core.JOINT_CONTROL  # IK targets, poles and mechanism bones.


class Hint(IntEnum):
    """An ambiguous name, whose role depends on the joint's place. No value equals a `Role`'s."""

    ARM = 32
    LEG = 33
    FORELEG = 34  # A front leg, or the lower part of any leg.
    SHOULDER = 35  # A clavicle or an upper arm.
    HIP = 36  # One side of the pelvis, or a thigh.
    PAW = 37  # A hand or a foot.
    DIGIT = 38  # A finger or a toe.
    MOUTH = 39  # The lips or the jaw.
