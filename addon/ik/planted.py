"""What Plant Feet has done to a rig, so that another run starts from the flat floor again.

Format 1. `Object.osteo_planted.changes` is JSON: by frame, and by bone and part of the pose, the
numbers before and after. The frame "" is the last run that did not bake, whose pose has no keys.
"""

import json
from collections.abc import Sequence

import numpy as np
from bpy.props import IntProperty, StringProperty
from bpy.types import Object, PropertyGroup

import osteo

from ..common import checks

VERSION = 1


class OSTEO_PG_planted(PropertyGroup):
    version: IntProperty()
    changes: StringProperty()


class Planted:
    def __init__(
        self, rig: Object, skeleton: osteo.Skeleton, written: Sequence[tuple[str, str]]
    ) -> None:
        stored = rig.osteo_planted
        checks.check_format(stored.version, VERSION, f'the planted feet of "{rig.name}"')
        self._changes: dict[str, dict[str, list[list[float]]]] = json.loads(stored.changes or "{}")
        self._size = float(np.ptp(skeleton.heads, axis=0).max())
        self._parts = [
            (bone, skeleton.index(bone), "translations" if channel == "location" else "rotations")
            for bone, channel in written
        ]

    def take_back(self, frames: Sequence[int], poses: osteo.Pose) -> None:
        """In place, wherever a bone is still as it was left."""
        for bone, joint, part in self._parts:
            for frame, value in zip(frames, getattr(poses, part)[:, joint], strict=True):
                noted = (
                    self._changes.get(when, {}).get(f"{bone} {part}") for when in (str(frame), "")
                )
                for before, after in filter(None, noted):
                    if part == "rotations":
                        gap = min(np.abs(value - after).max(), np.abs(value + after).max())
                    else:
                        gap = np.abs(value - after).max() / self._size
                    if gap < 1e-4:
                        value[:] = before
                        break

    def note(
        self, frames: Sequence[int], before: osteo.Pose, after: osteo.Pose, *, baked: bool
    ) -> None:
        for bone, joint, part in self._parts:
            pairs = np.stack([getattr(p, part)[:, joint] for p in (before, after)], axis=1)
            for frame, pair in zip(frames, pairs.round(8).tolist(), strict=True):
                for when in [str(frame)] if baked else [str(frame), ""]:
                    self._changes.setdefault(when, {})[f"{bone} {part}"] = pair

    def save(self, rig: Object) -> None:
        rig.osteo_planted.version, rig.osteo_planted.changes = VERSION, json.dumps(self._changes)
