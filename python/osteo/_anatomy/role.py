"""The kinds of joint."""

from __future__ import annotations

from enum import IntEnum


class Role(IntEnum):
    """What a joint is. The numbers are inputs of the shipped network, and so are fixed.

    On four legs, the forelegs are the arms.
    """

    OTHER = 0
    ROOT = 1  # It carries the whole rig, and is no part of the body.
    HIPS = 2
    SPINE = 3
    NECK = 4
    HEAD = 5
    JAW = 6
    EYE = 7
    EYELID = 8
    FACE = 9  # Lips, cheeks, brows and nose.
    MOUTH = 10  # Tongue and teeth.
    EAR = 11  # Ears, horns and antennae.
    CLAVICLE = 12
    UPPER_ARM = 13
    LOWER_ARM = 14
    HAND = 15
    PALM = 16  # Metacarpals.
    FINGER = 17
    THUMB = 18
    UPPER_LEG = 19
    LOWER_LEG = 20
    FOOT = 21
    TOE = 22
    TAIL = 23
    WING = 24  # Wings and fins.
    TWIST = 25
    HAIR = 26
    CLOTH = 27
    SOFT = 28  # Breast, belly, and muscle and corrective helpers.
    PROP = 29
    END = 30  # A leaf that only marks where its parent's bone ends.
    CONTROL = 31  # IK targets, poles and mechanism bones.


class Hint(IntEnum):
    """What a name says when it leaves the role to the joint's place. None equals a `Role`."""

    ARM = 32
    LEG = 33
    FORELEG = 34  # A front leg, or the lower part of any leg.
    SHOULDER = 35  # A clavicle or an upper arm.
    HIP = 36  # One side of the pelvis, or a thigh.
    PAW = 37  # A hand or a foot.
    DIGIT = 38  # A finger or a toe.
    MOUTH = 39  # The lips or the jaw.
