"""Deformation by handles."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from osteo import _core
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles, Indices
from osteo._base.jobs import Work
from osteo._base.progress import reporting
from osteo._base.report import Report
from osteo._deform import report as deform_report
from osteo._errors import InputError
from osteo._model.mesh import Mesh, as_list, join

_MAX_ITERATIONS = 100_000


class BiharmonicDeformer:
    """Moves some vertices exactly, and the surface between them smoothly, with its detail kept.

    Making a deformer is slow, and each solve is quick. A deformer is immutable, and threads may
    share it. A shell with no handle moves with the nearest surface, and `report` says so.

    Args:
        mesh: At rest. Several meshes count as one, with their vertices end to end.
        handles: Vertex indices; or a sequence of groups of them, for `drag`. A mask will do
            in place of indices. A handle that is never moved is an anchor.
        region: The vertices that may move besides the handles, as indices or a mask. Default: all.
        order: 1 stretches like a membrane, with creases at the handles. 2 bends like a thin
            plate. 3 is rounder still, and slower.
        mirror: "x", "y" or "z" for the plane across that axis through the origin, or a point and
            a normal. The handles and the region then apply to both sides. Where a vertex and its
            image are both handles, each gets the mean of the two moves.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels the call.

    Raises:
        InputError: There is no handle, or one is out of range.
        OsteoError: The system cannot be solved accurately, as with order 3 on a very dense mesh.
    """

    __module__ = "osteo"
    _solver: object
    _handles: Indices
    _group_count: int
    _vertex_count: int
    _report: Report

    def __init__(
        self,
        mesh: Mesh | Sequence[Mesh],
        handles: ArrayLike | Sequence[ArrayLike],
        *,
        region: ArrayLike | None = None,
        order: int = 2,
        mirror: str | ArrayLike | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> None:
        self._prepare(mesh, handles, region, order, mirror).run(progress)

    @property
    def handles(self) -> Indices:
        """The handles' vertex indices, with the groups end to end: (handles,), read-only."""
        return self._handles

    @property
    def report(self) -> Report:
        """Findings on the parts with no handle, unmirrored handles, and very thin faces."""
        return self._report

    def solve(
        self,
        positions: ArrayLike,
        *,
        arap_iterations: int = 0,
        progress: Callable[[float], object] | None = None,
    ) -> Doubles:
        """Deforms the mesh so that each handle is at its given position.

        Args:
            positions: (handles, 3): where each handle goes, in the order of `handles`.
            arap_iterations: Steps towards the shape that is as rigid as possible (ARAP), for large
                turns. About 10 will do. The first such call factors a second matrix.
            progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
                Ctrl-C, cancels the call.

        Returns:
            A new (vertices, 3) array of the deformed positions.

        Raises:
            InputError: A position is not finite, or one vertex is given two positions.
        """
        goals = arrays.doubles("positions", positions, (len(self._handles), 3))
        return self._deform(goals, False, arap_iterations, progress)

    def drag(
        self,
        matrices: ArrayLike,
        *,
        arap_iterations: int = 0,
        progress: Callable[[float], object] | None = None,
    ) -> Doubles:
        """Deforms the mesh by moving each group of handles by a matrix.

        With up to 64 groups, or 32 with a mirror, this is one matrix product,
        and far quicker than `solve`.

        Args:
            matrices: (groups, 4, 4), from rest to moved, in the mesh's space. If the handles were
                not given in groups, each handle is a group of its own.
            arap_iterations: Steps towards the shape that is as rigid as possible (ARAP), for large
                turns. About 10 will do. The first such call factors a second matrix.
            progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
                Ctrl-C, cancels the call.

        Returns:
            A new (vertices, 3) array of the deformed positions.

        Raises:
            InputError: A matrix is not finite, or its last row is not 0 0 0 1.
        """
        goals = arrays.doubles("matrices", matrices, (self._group_count, 4, 4))
        if len(wrong := np.flatnonzero(np.abs(goals[:, 3] - (0, 0, 0, 1)).max(axis=1) > 1e-4)):
            raise InputError(
                f"the last row of matrices[{wrong[0]}] must be 0 0 0 1; is it transposed?"
            )
        return self._deform(goals, True, arap_iterations, progress)

    def __repr__(self) -> str:
        sizes = f"{self._vertex_count} vertices, {len(self._handles)} of them handles"
        return f"<osteo.BiharmonicDeformer: {sizes}>"

    @cached_property
    def _membrane(self) -> object:
        return _core.build_membrane(self._solver)

    def _deform(
        self,
        goals: Doubles,
        by_matrices: bool,
        arap_iterations: int,
        progress: Callable[[float], object] | None,
    ) -> Doubles:
        steps = expect.count_from("arap_iterations", arap_iterations, 0, _MAX_ITERATIONS)
        out = np.empty((self._vertex_count, 3))
        with reporting(progress) as span:
            membrane = steps and self._membrane
            _core.deform(self._solver, goals, by_matrices, steps, membrane, out, span)
        return out

    def _prepare(
        self,
        mesh: Mesh | Sequence[Mesh],
        handles: ArrayLike | Sequence[ArrayLike],
        region: ArrayLike | None,
        order: int,
        mirror: str | ArrayLike | None,
    ) -> Work[BiharmonicDeformer]:
        if not (meshes := as_list(mesh)):
            raise InputError("mesh is an empty sequence; there is nothing to deform")
        mesh_arrays = join(meshes)
        count = self._vertex_count = len(mesh_arrays[0])
        vertices, groups, self._group_count, grouped = _read_handles(handles, count)
        self._handles = arrays.frozen_copy(vertices)
        call = partial(
            _core.build_deformer,
            mesh_arrays,
            (self._handles, groups, self._group_count, grouped),
            None if region is None else arrays.mask("region", region, count),
            expect.count_from("order", order, 1, 3),
            None if mirror is None else arrays.plane("mirror", mirror),
        )
        return Work(call, self._finish)

    def _finish(self, built: Any) -> BiharmonicDeformer:
        self._solver, states, roughened = built
        self._report = Report(tuple(deform_report.findings(states, roughened)))
        return self


def deformer_work(
    meshes: Sequence[Mesh],
    groups: Sequence[ArrayLike],
    region: ArrayLike | None,
    order: int,
    mirror: ArrayLike | None,
) -> Work[BiharmonicDeformer]:
    """Prepares the construction of a deformer as work that a host can start as a job."""
    deformer = BiharmonicDeformer.__new__(BiharmonicDeformer)
    return deformer._prepare(meshes, groups, region, order, mirror)


def _read_handles(handles: Any, count: int) -> tuple[Indices, Indices, int, bool]:
    """Returns the handles' vertices and groups, the group count, and whether groups were given."""
    is_nested = isinstance(handles, Sequence) and any(hasattr(h, "__len__") for h in handles[:1])
    if not is_nested and getattr(handles, "ndim", 1) != 2:
        vertices = arrays.selection("handles", handles, count)
        return vertices, np.arange(len(vertices), dtype=np.int32), len(vertices), False
    groups = [arrays.selection(f"handles[{g}]", group, count) for g, group in enumerate(handles)]
    labels = np.repeat(np.arange(len(groups), dtype=np.int32), [len(group) for group in groups])
    return np.concatenate([np.empty(0, np.int32), *groups]), labels, len(groups), True
