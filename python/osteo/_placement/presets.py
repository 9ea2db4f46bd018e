"""The joint names and the axes of well-known skeletons."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from osteo._base.arrays import Doubles
from osteo._placement.landmarks import FINGERS, LEG, split_side

_FINGER_JOINTS = {
    name: (finger, place)
    for finger, chain in FINGERS.items()
    for place, name in enumerate(chain, 1)
}
_MIXAMO = {
    "chest": "Spine1",
    "upperChest": "Spine2",
    "UpperArm": "Arm",
    "LowerArm": "ForeArm",
    "UpperLeg": "UpLeg",
    "LowerLeg": "Leg",
    "Toes": "ToeBase",
    **{n: f"Hand{f.replace('Little', 'Pinky')}{i}" for n, (f, i) in _FINGER_JOINTS.items()},
}
_UNREAL = {
    "hips": "pelvis",
    "spine": "spine_01",
    "chest": "spine_02",
    "upperChest": "spine_03",
    "neck": "neck_01",
    "Shoulder": "clavicle",
    "UpperLeg": "thigh",
    "LowerLeg": "calf",
    "Toes": "ball",
    **{f"{f}Metacarpal": f"{f.lower().replace('little', 'pinky')}_metacarpal" for f in FINGERS},
    **{n: f"{f.lower().replace('little', 'pinky')}_0{i}" for n, (f, i) in _FINGER_JOINTS.items()},
}
_UNITY = {"ThumbMetacarpal": "ThumbProximal", "ThumbProximal": "ThumbIntermediate"}


def _capitalized(word: str) -> str:
    return word[:1].upper() + word[1:]


def _mixamo_name(name: str) -> str:
    side, part = split_side(name)
    base = part.removesuffix("Twist")
    return (
        f"mixamorig:{side.capitalize()}{_capitalized(_MIXAMO.get(base, base))}{part[len(base) :]}"
    )


def _unreal_name(name: str) -> str:
    side, part = split_side(name)
    if chained := re.fullmatch(r"(spine|neck)(\d+)", name):
        return f"{chained[1]}_{chained[2]:0>2}"
    base, twist, number = part.partition("Twist")
    ending = f"_twist_{number or 1:0>2}" * bool(twist) + f"_{side[:1]}" * bool(side)
    return _UNREAL.get(base, base.lower()) + ending


def _unity_name(name: str) -> str:
    side, part = split_side(name)
    return side.capitalize() + _capitalized(_UNITY.get(part, part))


def _own_axes(name: str, frame: Doubles) -> Doubles:
    return frame


def _mixamo_axes(name: str, frame: Doubles) -> Doubles:
    """Y runs along each bone. Z is forward on the trunk and the legs, and down on level arms."""
    (side, part), (x, y, z) = split_side(name), frame.T
    if part.startswith(LEG):
        return np.column_stack([-x, y, -z])
    if part.startswith(("Shoulder", "UpperArm", "LowerArm")):
        down = x if side == "left" else -x
        return np.column_stack([np.cross(y, down), y, down])
    return frame


def _unreal_axes(name: str, frame: Doubles) -> Doubles:
    """X runs along each bone, but against it in the right arm and the left leg. Z is the hinge."""
    (side, part), (x, y, _) = split_side(name), frame.T
    if name == "root":
        return frame
    along = -y if side == ("left" if part.startswith(LEG) else "right") else y
    return np.column_stack([along, np.cross(-x, along), -x])


class Preset(NamedTuple):
    """Converts a joint's VRM name, and its frame as `bones` makes it."""

    name: Callable[[str], str]
    axes: Callable[[str, Doubles], Doubles]


PRESETS = {
    "vrm": Preset(str, _own_axes),
    "mixamo": Preset(_mixamo_name, _mixamo_axes),
    "unreal": Preset(_unreal_name, _unreal_axes),
    "unity": Preset(_unity_name, _own_axes),
}
# Godot's humanoid profile has VRM's names, with capitals.
GODOT = Preset(_capitalized, _own_axes)
