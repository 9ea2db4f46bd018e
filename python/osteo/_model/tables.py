"""Joins the weights of several meshes into one table, and splits such a table again."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise
from types import EllipsisType
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from osteo._base import arrays, expect
from osteo._base.arrays import Bools, Floats, Indices
from osteo._base.report import Finding, Report
from osteo._errors import InputError
from osteo._model.mesh import Mesh, as_list
from osteo._model.skeleton import Skeleton
from osteo._model.weights import Weights, unweighted_findings

if TYPE_CHECKING:
    from osteo._core import WeightsArrays

OneOrMany = TypeVar("OneOrMany", Weights, Sequence[Weights])


class Joined:
    """The weights of several meshes as one table, checked against the meshes and the skeleton.

    Pass `...` for `mesh` or `skeleton` to skip that check; `None` is refused as a user's mistake.
    `prefix` goes before the arguments' names in messages.
    """

    def __init__(
        self,
        weights: Weights | Sequence[Weights],
        mesh: Mesh | Sequence[Mesh] | EllipsisType = ...,
        skeleton: Skeleton | EllipsisType = ...,
        *,
        prefix: str = "",
    ) -> None:
        self.meshes = [] if mesh is ... else as_list(mesh, f"{prefix}mesh")
        many = weights if isinstance(weights, Sequence) else [weights]
        self.parts = [expect.instance(f"{prefix}weights", part, Weights) for part in many]
        if not self.parts:
            raise InputError(f"{prefix}weights is an empty sequence")
        sizes, wanted = list(map(len, self.parts)), [len(m.vertices) for m in self.meshes]
        if mesh is not ... and sizes != wanted:
            totals = [" + ".join(map(str, counts)) or "0" for counts in (sizes, wanted)]
            raise InputError(f"the weights are for {totals[0]} vertices, but there are {totals[1]}")
        self.joint_count, self.skeleton = max(part.joint_count for part in self.parts), None
        if skeleton is not ...:
            self.skeleton = expect.instance("skeleton", skeleton, Skeleton)
            if self.joint_count > (count := len(skeleton)):
                raise InputError(f"the weights are for {self.joint_count} joints, not {count}")
            self.joint_count = count
        self.ranges = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]

        width = max(part.joints.shape[1] for part in self.parts)
        joints = np.zeros((sum(sizes), width), np.int32)
        values = np.zeros((sum(sizes), width), np.float32)
        for part, rows in zip(self.parts, self.ranges, strict=True):
            joints[rows, : part.joints.shape[1]] = part.joints
            values[rows, : part.joints.shape[1]] = part.values
        self.arrays: WeightsArrays = (joints, values, width, self.joint_count)


def split(
    table: tuple[Indices, Floats],
    joint_count: int,
    ranges: Iterable[slice],
    findings: Callable[[slice], Iterable[Finding]] = lambda rows: (),
) -> list[Weights]:
    """Splits a joined table into one `Weights` for each range of rows.

    `findings` returns the findings about a range, with vertices counted from the range's start.
    """
    joints, values = np.ascontiguousarray(table[0]), np.ascontiguousarray(table[1])
    return [
        Weights._adopt(
            joints[rows],
            values[rows],
            joint_count,
            Report((*unweighted_findings(values[rows]), *findings(rows))),
        )
        for rows in ranges
    ]


def with_twins(points: Indices, vertices: ArrayLike) -> Bools:
    """Returns a mask of `vertices` and their seam twins. `points` has each vertex's node."""
    chosen = np.zeros(len(points), bool)
    chosen[points[arrays.selection("vertices", vertices, len(points))]] = True
    return chosen[points]


def trimmed(table: WeightsArrays, width: int) -> tuple[Indices, Floats]:
    """Returns the table's joints and values without its empty columns beyond `width`."""
    joints, values, columns, _ = table
    while columns > width and not values[:, columns - 1].any():
        columns -= 1
    return joints[:, :columns], values[:, :columns]


def like(given: OneOrMany, parts: list[Weights]) -> OneOrMany:
    """Returns one `Weights` if the user gave one, and otherwise the whole list of `parts`."""
    result: Any = parts[0] if isinstance(given, Weights) else parts
    return result  # type: ignore[no-any-return]
