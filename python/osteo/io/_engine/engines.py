"""What differs between the engines."""

from __future__ import annotations

from typing import Literal, NamedTuple

from osteo._placement.presets import GODOT, PRESETS, Preset


class Engine(NamedTuple):
    """An engine's conventions.

    Attributes:
        preset: The names and the axes of a humanoid's joints.
        up_axis: The up axis of an FBX file.
        numbers_spine: Whether a spine's joints are numbered, however many there are.
        inherits_shear: Whether a joint's uneven scale shears its children, as it does in glTF.
    """

    preset: Preset
    up_axis: Literal["y", "z"] = "y"
    numbers_spine: bool = False
    inherits_shear: bool = True


ENGINES = {
    "unreal": Engine(PRESETS["unreal"], up_axis="z", numbers_spine=True, inherits_shear=False),
    "unity": Engine(PRESETS["unity"]),
    "godot": Engine(GODOT),
}
