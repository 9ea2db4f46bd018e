"""Joint limits and effectors, and the tables in which the core's IK solvers take them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from osteo import _core, rotations
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._errors import InputError
from osteo._model.skeleton import Joint, Skeleton, ancestry

if TYPE_CHECKING:
    from osteo._core import RigArrays

Range: TypeAlias = tuple[float, float] | None


def _row_type(fields: Mapping[str, tuple[int, int]]) -> np.dtype[np.void]:
    """The dtype of a struct of doubles in the core, from each field's offset and width.

    The fields are packed, so one that is missing changes the size, which the binding checks.
    """
    in_order = sorted(fields.items(), key=lambda item: item[1])
    return np.dtype([(name, float, (width,)) for name, (_, width) in in_order])


# In `low`, `high` and `stiffness`, the three rotations come before the three translations.
_SETTINGS = _row_type(_core.IK_SETTINGS_FIELDS)
_EFFECTOR = _row_type(_core.IK_EFFECTOR_FIELDS)


@dataclass(frozen=True)
class Limit:
    """How far a joint may move from rest. Each axis is `(low, high)`, `(0, 0)` or `None` for free.

    For a rotation the ranges are in radians, and are swing-twist limits as in Blender's IK, not
    Euler angles: x and z bound an ellipse of the swing, and y bounds the twist about the bone. So a
    limit with one open axis is a hinge. For a slide, only the three ranges count.

    Attributes:
        axes: The `wxyz` rotation from the joint's own axes to the x, y and z of the limit. A
            `Solver` takes the joint's `stiffness` and `preferred` angles about those too.
        neutral: The joint's rotation from rest in which all three angles are 0.
        yields: Whether the ranges widen to hold a start pose that is outside them. Otherwise that
            pose is first brought inside.

    Raises:
        InputError: `low` is above `high`, or a bound is not finite.
    """

    __module__ = "osteo.ik"

    x: Range = None
    y: Range = None
    z: Range = None
    axes: Sequence[float] = field(default=(1.0, 0.0, 0.0, 0.0), kw_only=True)
    neutral: Sequence[float] = field(default=(1.0, 0.0, 0.0, 0.0), kw_only=True)
    yields: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        expect.flag("yields", self.yields)
        for name in ("axes", "neutral"):
            quaternion = arrays.finite(name, getattr(self, name), (4,)).astype(float)
            if not quaternion.any():
                raise InputError(f"{name} must be a rotation, not four zeros")
            object.__setattr__(self, name, tuple(quaternion.tolist()))
        for axis in "xyz":
            if getattr(self, axis) is None:
                continue
            low, high = arrays.doubles(f"limit {axis}", getattr(self, axis), (2,)).tolist()
            if not -1e30 <= low <= high <= 1e30:
                raise InputError(
                    f"limit {axis} must be finite with low not above high, not {low, high}"
                )
            object.__setattr__(self, axis, (low, high))

    def _bounds(self) -> Doubles:
        return np.transpose([axis or (-np.inf, np.inf) for axis in (self.x, self.y, self.z)])

    def _rotation(self, angles: Doubles) -> Doubles:
        """Returns the joint's rotation from rest, for (..., 3) angles of swing and twist."""
        swing, twist = (rotations.from_vector(angles * mask) for mask in ((1, 0, 1), (0, 1, 0)))
        before = rotations.multiply(self.neutral, self.axes)
        turn = rotations.multiply(before, rotations.multiply(swing, twist))
        return rotations.multiply(turn, rotations.inverse(self.axes))

    def _angles(self, quaternions: Doubles) -> Doubles:
        """Returns the (..., 3) angles of swing and twist of the joint's rotations from rest."""
        before = rotations.inverse(rotations.multiply(self.neutral, self.axes))
        turn = rotations.multiply(before, rotations.multiply(quaternions, self.axes))
        twist = turn * (1, 0, 1, 0)
        twist[..., 0] += np.linalg.norm(twist, axis=-1) < 1e-12  # A half turn's twist is undefined.
        swing = rotations.multiply(turn, rotations.inverse(twist))
        return rotations.to_vector(swing) + rotations.to_vector(twist)


@dataclass(frozen=True, eq=False)
class Effector:
    """A point on a joint that is given a goal.

    Attributes:
        joint: The joint that carries the point, and whose orientation is the effector's.
        offset: The point, in the joint's local space. Default: the joint's tail.
        position_weight: How much the goal position counts if not all goals can be met; may be 0.
        orientation_weight: How much the goal orientation counts if not all goals can be met;
            may be 0.
    """

    __module__ = "osteo.ik"

    joint: Joint
    offset: ArrayLike | None = field(default=None, kw_only=True)
    position_weight: float = field(default=1.0, kw_only=True)
    orientation_weight: float = field(default=1.0, kw_only=True)

    def __post_init__(self) -> None:
        expect.joint("joint", self.joint)
        if self.offset is not None:
            arrays.finite("offset", self.offset, (3,))
        arrays.number("position_weight", self.position_weight, 0)
        arrays.number("orientation_weight", self.orientation_weight, 0)


def lineage(skeleton: Skeleton, joint: int) -> list[int]:
    """Returns the joint and its ancestors, up to the root."""
    return ancestry(skeleton.parents, joint)


def by_joint(
    skeleton: Skeleton, name: str, values: Mapping[Any, Any] | None
) -> Iterator[tuple[int, str, Any]]:
    """Yields the joint index, a name for messages, and the value of each entry of `values`."""
    if not isinstance(values, Mapping | None):
        raise InputError(f"{name} must map joints to values, not be a {type(values).__name__}")
    for joint, value in (values or {}).items():
        yield skeleton._index(name, joint), f"{name}[{joint!r}]", value


class Chain:
    """The tables of joint settings and effectors that the core's solvers take.

    Settings for a joint that is not in `moving` are ignored.
    """

    def __init__(
        self, skeleton: Skeleton, effectors: Sequence[Effector], moving: Iterable[int]
    ) -> None:
        self.skeleton, self.moving = skeleton, set(moving)
        self.joints = np.array([skeleton.index(effector.joint) for effector in effectors], np.int32)
        self.effectors = np.zeros(len(effectors), _EFFECTOR)
        for row, effector, joint in zip(
            self.effectors, effectors, self.joints.tolist(), strict=True
        ):
            row["offset"] = self._offset(effector, joint)
            row["position_weight"] = float(effector.position_weight)
            row["orientation_weight"] = float(effector.orientation_weight)
        self.settings = np.zeros(len(skeleton), _SETTINGS)
        self.settings["low"], self.settings["high"] = -np.inf, np.inf
        self.settings["stiffness"], self.settings["preferred"] = 1, np.nan
        self.settings["axes"] = self.settings["neutral"] = 1, 0, 0, 0
        self.settings["stiffness"][list(self.moving), :3] = 0

    @property
    def arrays(self) -> RigArrays:
        settings, effectors = (
            rows.view(float).reshape(len(rows), -1) for rows in (self.settings, self.effectors)
        )
        return self.skeleton._arrays, settings, self.joints, effectors

    def limit(self, limits: Mapping[Any, Limit] | None) -> None:
        for joint, name, limit in self._entries("limits", limits):
            bounds = expect.instance(name, limit, Limit)._bounds()
            if (np.abs(bounds[np.isfinite(bounds)]) > 2 * np.pi + 1e-6).any():
                raise InputError(f"{name} is beyond a full turn; angles are radians")
            self.settings["low"][joint, :3], self.settings["high"][joint, :3] = bounds
            for part in ("axes", "neutral", "yields"):
                self.settings[part][joint] = getattr(limit, part)

    def slide(self, slides: Mapping[Any, Limit] | None, stiffness: float = 0) -> None:
        for joint, name, limit in self._entries("slides", slides):
            low, high = expect.instance(name, limit, Limit)._bounds()
            for axis in np.flatnonzero(low < high):
                row = self.settings[joint]
                row["low"][3 + axis], row["high"][3 + axis] = low[axis], high[axis]
                row["stiffness"][3 + axis] = stiffness

    def stiffen(self, stiffness: Mapping[Any, ArrayLike] | None) -> None:
        for joint, name, value in self._entries("stiffness", stiffness):
            axes = arrays.doubles(name, np.repeat(value, 3) if np.isscalar(value) else value, (3,))
            self.settings["stiffness"][joint, :3] = [arrays.number(name, a, 0, 1) for a in axes]

    def prefer(self, preferred: Mapping[Any, ArrayLike] | None) -> None:
        for joint, name, value in self._entries("preferred", preferred):
            angles = arrays.doubles(name, value, (3,))
            self.settings["preferred"][joint] = [
                arrays.number(name, a, -2 * np.pi, 2 * np.pi) for a in angles
            ]

    def _entries(self, name: str, values: Mapping[Any, Any] | None) -> list[tuple[int, str, Any]]:
        return [entry for entry in by_joint(self.skeleton, name, values) if entry[0] in self.moving]

    def _offset(self, effector: Effector, joint: int) -> Doubles:
        """The effector's point in its joint's local space, which by default is the tail."""
        skeleton, offset = self.skeleton, effector.offset
        if offset is None:
            along = skeleton.tails[joint] - skeleton.heads[joint]
            offset = (
                along @ rotations.to_matrix(skeleton.orientations[joint]) / skeleton.scales[joint]
            )
        return np.asarray(offset, float)


def as_effector(name: str, given: Joint | Effector) -> Effector:
    return given if isinstance(given, Effector) else Effector(expect.joint(name, given))
