"""Poses of a skeleton."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from osteo import rotations as quaternions
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._errors import InputError


class Pose:
    """Each joint's transform relative to rest, in its own frame: Blender's `matrix_basis`.

    Leading axes hold many poses, such as the frames of a motion; `pose[frame]` picks from them.
    The arrays are the pose's own copies, broadcast against each other, and may be written to.

    Args:
        rotations: (..., joints, 4) quaternions, of any length but zero.
        translations: (..., joints, 3). Default: none.
        scales: (..., joints, 3). Default: 1.

    Raises:
        InputError: The shapes do not fit together.
    """

    __module__ = "osteo"

    def __init__(
        self,
        rotations: ArrayLike,
        translations: ArrayLike | None = None,
        scales: ArrayLike | None = None,
    ) -> None:
        parts = (
            arrays.doubles("rotations", rotations, (..., "joints", 4)),
            _vectors("translations", translations, 0),
            _vectors("scales", scales, 1),
        )
        try:
            shape = np.broadcast_shapes(*(part.shape[:-1] for part in parts))
        except ValueError:
            raise InputError(
                "rotations, translations and scales must be for the same joints and poses, but "
                f"have shapes {', '.join(str(part.shape) for part in parts)}"
            ) from None
        self._parts = [np.broadcast_to(part, (*shape, part.shape[-1])).copy() for part in parts]

    @classmethod
    def _around(cls, parts: Iterable[Doubles]) -> Pose:
        """Returns a pose that takes over fresh arrays of the right shapes, with no checks."""
        pose = cls.__new__(cls)
        pose._parts = [np.ascontiguousarray(part) for part in parts]
        return pose

    @property
    def rotations(self) -> Doubles:
        """The (..., joints, 4) `wxyz` rotations from rest, in each joint's frame. Writable."""
        return self._parts[0]

    @rotations.setter
    def rotations(self, values: ArrayLike) -> None:
        self._assign(0, "rotations", values)

    @property
    def translations(self) -> Doubles:
        """The (..., joints, 3) translations from rest, in each joint's frame. Writable."""
        return self._parts[1]

    @translations.setter
    def translations(self, values: ArrayLike) -> None:
        self._assign(1, "translations", values)

    @property
    def scales(self) -> Doubles:
        """The (..., joints, 3) scale factors from rest, along each joint's axes. Writable."""
        return self._parts[2]

    @scales.setter
    def scales(self, values: ArrayLike) -> None:
        self._assign(2, "scales", values)

    def blend(self, other: Pose, amount: ArrayLike) -> Pose:
        """Returns a pose between this one and `other`. Rotations follow the shorter arc.

        Args:
            other: A pose of the same joints. Its leading axes broadcast with this one's.
            amount: 0 gives this pose and 1 gives `other`. A number, or (..., joints) for a mask.
        """
        fraction = self._checked_amount(other, amount)
        return Pose(
            quaternions.slerp(self.rotations, other.rotations, fraction[..., 0]),
            self.translations + fraction * (other.translations - self.translations),
            self.scales + fraction * (other.scales - self.scales),
        )

    def add(self, other: Pose, *, amount: ArrayLike = 1.0, reference: Pose | None = None) -> Pose:
        """Returns this pose with the change from `reference` to `other` applied on top of it.

        Args:
            other: The additive pose. Its leading axes broadcast with this one's.
            amount: The fraction of the change to apply. A number, or (..., joints) for a mask.
            reference: The pose from which the change is measured. Default: rest.
        """
        fraction = self._checked_amount(other, amount)
        base = (
            Pose([[1, 0, 0, 0]])
            if reference is None
            else expect.instance("reference", reference, Pose)
        )
        arrays.broadcast(other=other.scales.shape[:-1], reference=base.scales.shape[:-1])
        change = quaternions.multiply(quaternions.inverse(base.rotations), other.rotations)
        growth = other.scales / np.where(base.scales == 0, 1, base.scales)
        return Pose(
            quaternions.multiply(
                self.rotations, quaternions.from_vector(fraction * quaternions.to_vector(change))
            ),
            self.translations + fraction * (other.translations - base.translations),
            self.scales * (1 + fraction * (growth - 1)),
        )

    def __len__(self) -> int:
        if self.rotations.ndim == 2:
            raise TypeError("a single pose has no length")
        return len(self.rotations)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> Pose:
        axes = index if isinstance(index, tuple) else (index,)
        if len(axes) > self.rotations.ndim - 2 or any(axis is ... for axis in axes):
            raise InputError("an index picks among poses; to pick joints, index the pose's arrays")
        return Pose(*(part[index] for part in self._parts))

    def _checked_amount(self, other: Pose, amount: ArrayLike) -> Doubles:
        fraction: Doubles = arrays.finite("amount", amount, (...,))[..., None]
        shapes = (
            self.scales.shape,
            expect.instance("other", other, Pose).scales.shape,
            fraction.shape,
        )
        try:
            np.broadcast_shapes(*shapes)
        except ValueError:
            raise InputError(
                f"the poses and the amount do not fit: {[s[:-1] for s in shapes]}"
            ) from None
        return fraction

    def _assign(self, part: int, name: str, values: ArrayLike) -> None:
        array = self._parts[part]
        given = arrays.doubles(name, values, (..., array.shape[-1]))
        try:
            array[:] = given
        except ValueError:
            raise InputError(f"{name} must fit shape {array.shape}, not {given.shape}") from None

    def __repr__(self) -> str:
        *poses, joints, _ = self.rotations.shape
        return f"<osteo.Pose: {joints} joints{f', in a batch of {tuple(poses)}' * bool(poses)}>"


def _vectors(name: str, value: ArrayLike | None, default: float) -> Doubles:
    return np.full(3, float(default)) if value is None else arrays.doubles(name, value, (..., 3))
