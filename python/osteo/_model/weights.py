"""Skin weights."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from osteo import _core
from osteo._base import arrays, expect
from osteo._base.arrays import Bools, Floats, Indices
from osteo._base.report import Finding, Report, about_vertices
from osteo._errors import InputError

if TYPE_CHECKING:
    from osteo._core import WeightsArrays

_MOST_JOINTS = 2**24
_MOST_PADDING = 16
_SUM_TOLERANCE = 1e-3


class Weights:
    """Skin weights: for each vertex, a few joints and how much each moves it. Read-only.

    The table that is given is tidied: entries for the same joint are summed, and each row is
    sorted and scaled to sum to 1. A row with no weight stays empty, and is reported.

    Args:
        joints: (vertices, k) joint indices.
        values: (vertices, k): the weight of each of those joints, not negative.
        joint_count: How many joints the skeleton has. Default: the highest index plus 1.
        max_influences: Keep only this many of each vertex's heaviest joints. Default: all k.
        locked: Joints whose values are kept as given, as indices or a mask. A vertex's other values
            are scaled to make up the sum. Locked values are scaled only if they sum to over 1, or
            the vertex has no others.

    Raises:
        InputError: A shape is wrong, an index is out of range,
            or a value is negative or not finite.
    """

    __module__ = "osteo"
    _arrays: WeightsArrays
    _report: Report

    def __init__(
        self,
        joints: ArrayLike,
        values: ArrayLike,
        *,
        joint_count: int | None = None,
        max_influences: int | None = None,
        locked: ArrayLike = (),
    ) -> None:
        indices = arrays.indices("joints", joints, ("vertices", "k"))
        given_values = arrays.contiguous(
            arrays.numbers("values", values, indices.shape), np.float32
        )
        rows, given = indices.shape
        if given == 0:
            raise InputError("joints and values must have one column or more")
        if joint_count is None:
            joint_count = min(int(indices.max(initial=0)) + 1, _MOST_JOINTS)
        count = expect.positive_count("joint_count", joint_count)
        if count > _MOST_JOINTS:
            raise InputError(f"joint_count is {count}, but may be {_MOST_JOINTS} at most")

        width = table_width(max_influences, count) or given
        locked_mask = arrays.mask("locked", locked, count, "joints")
        if (
            locked_mask.any()
            and width < given
            and (np.count_nonzero(given_values, axis=1) > width).any()
        ):
            raise InputError("max_influences could drop a locked joint; use limit_weights for that")
        tidy = empty_table(rows, given if locked_mask.any() else width, count)
        _core.tidy_weights((indices, given_values, given, count), tidy)
        sums = given_values.sum(axis=1, dtype=float)
        if locked_mask.any():
            tidy = _restore_locked(tidy, (indices, given_values), locked_mask, width)
        uneven = (np.abs(sums - 1) > _SUM_TOLERANCE) & (sums > 0)
        scaled = about_vertices("uneven_sums", uneven, "with weights that did not sum to 1")
        self._keep(*tidy[:2], count, Report((*unweighted_findings(tidy[1]), *scaled)))

    @classmethod
    def from_dense(
        cls, array: ArrayLike, *, max_influences: int | None = None, locked: ArrayLike = ()
    ) -> Weights:
        """Returns the weights in a dense array, with each row sorted and scaled to sum to 1.

        Args:
            array: (vertices, joints), not negative.
            max_influences: Keep only this many of each vertex's heaviest joints. Default: as many
                as any vertex has.
            locked: Joints whose values are kept as given, as indices or a mask. A vertex's other
                values are scaled to make up the sum.
        """
        dense = arrays.numbers("array", array, ("vertices", "joints"))
        if max_influences is None:
            max_influences = int(np.count_nonzero(dense, axis=1).max(initial=1))
        joints = np.broadcast_to(np.arange(dense.shape[1], dtype=np.int32), dense.shape)
        return cls(
            joints,
            dense,
            joint_count=dense.shape[1] or 1,
            max_influences=max_influences,
            locked=locked,
        )

    @property
    def joints(self) -> Indices:
        """The read-only (vertices, k) joint indices, heaviest first and padded with 0."""
        return self._arrays[0]

    @property
    def values(self) -> Floats:
        """Each vertex's weights, (vertices, k), heaviest first and padded with 0. Read-only."""
        return self._arrays[1]

    @property
    def joint_count(self) -> int:
        """How many joints the skeleton has."""
        return self._arrays[3]

    @property
    def report(self) -> Report:
        """What was found while these weights were made."""
        return self._report

    def to_dense(self) -> Floats:
        """Returns the weights as a new (vertices, joints) float32 array."""
        dense = np.zeros((len(self), self.joint_count), np.float32)
        rows, slots = np.nonzero(self.values)
        dense[rows, self.joints[rows, slots]] = self.values[rows, slots]
        return dense

    def __len__(self) -> int:
        return len(self.joints)

    def __repr__(self) -> str:
        return (
            f"<osteo.Weights: {len(self)} vertices, up to {self.joints.shape[1]} of "
            f"{self.joint_count} joints each>"
        )

    @classmethod
    def _adopt(cls, joints: Indices, values: Floats, joint_count: int, report: Report) -> Weights:
        """Wraps a table that is already sorted and normalised, without copying or checking it."""
        weights = cls.__new__(cls)
        weights._keep(joints, values, joint_count, report)
        return weights

    def _keep(self, joints: Indices, values: Floats, joint_count: int, report: Report) -> None:
        width = joints.shape[1]
        self._arrays = (arrays.frozen(joints), arrays.frozen(values), width, joint_count)
        self._report = report


def table_width(max_influences: int | None, joint_count: int) -> int:
    """Returns the number of columns for `max_influences`, or 0 if that is `None`.

    The width is capped, so that a huge limit does not make a huge table of padding.
    """
    if max_influences is None:
        return 0
    limit = expect.positive_count("max_influences", max_influences)
    return min(limit, max(joint_count, _MOST_PADDING))


def empty_table(rows: int, width: int, joint_count: int) -> WeightsArrays:
    return (
        np.empty((rows, width), np.int32),
        np.empty((rows, width), np.float32),
        width,
        joint_count,
    )


def unweighted_findings(values: Floats) -> list[Finding]:
    return about_vertices("unweighted_vertices", values[:, 0] == 0, "with no weight", "warning")


def _restore_locked(
    tidy: WeightsArrays, given: tuple[Indices, Floats], locked: Bools, width: int
) -> WeightsArrays:
    """Restores the locked values that normalising scaled, and renormalises the others."""
    joints, values, columns, count = tidy
    values = values * given[1].sum(axis=1, keepdims=True)
    for slot in range(columns):
        rows = np.flatnonzero(locked[joints[:, slot]] & (values[:, slot] > 0))
        values[rows, slot] = (given[1][rows] * (given[0][rows] == joints[rows, slot, None])).sum(1)
    result = empty_table(len(joints), max(columns, width), count)
    everything = np.ones(len(joints), bool)
    _core.normalize_weights(((joints, values, columns, count), locked, everything, width, result))
    return result
