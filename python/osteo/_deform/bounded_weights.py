"""Bounded biharmonic weights."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from osteo import _core
from osteo._base import arrays, expect
from osteo._base.arrays import Bools, Indices
from osteo._base.jobs import Work
from osteo._base.report import Finding, Report
from osteo._base.words import counted, listed
from osteo._deform import report as deform_report
from osteo._errors import InputError
from osteo._model.mesh import Mesh, as_list, join, row_ranges
from osteo._model.skeleton import Skeleton
from osteo._model.weights import Weights, table_width
from osteo._weights.report import skeleton_warnings

_ITERATIONS = 100


@overload
def biharmonic_weights(
    mesh: Mesh,
    skeleton: Skeleton,
    *,
    handles: Mapping[Any, ArrayLike] | None = None,
    max_influences: int | None = 4,
    max_iterations: int = _ITERATIONS,
    progress: Callable[[float], object] | None = None,
) -> Weights: ...
@overload
def biharmonic_weights(
    mesh: Sequence[Mesh],
    skeleton: Skeleton,
    *,
    handles: Mapping[Any, ArrayLike] | None = None,
    max_influences: int | None = 4,
    max_iterations: int = _ITERATIONS,
    progress: Callable[[float], object] | None = None,
) -> list[Weights]: ...
def biharmonic_weights(
    mesh: Mesh | Sequence[Mesh],
    skeleton: Skeleton,
    *,
    handles: Mapping[Any, ArrayLike] | None = None,
    max_influences: int | None = 4,
    max_iterations: int = _ITERATIONS,
    progress: Callable[[float], object] | None = None,
) -> Weights | list[Weights]:
    """The smoothest weights that are 1 at their own joint, 0 at the others, and never outside that.

    They suit control points and flat art, where `auto_weights` suits bones inside a body.

    Args:
        mesh: Several are solved together, and give a list. Layers of flat art may overlap.
        skeleton: A joint with its tail at its head is a point, as each root with no child is
            unless tails are given. Any other is a bone.
        handles: For some joints, the vertices that are wholly theirs: indices or a mask, over
            the meshes end to end. The other joints take the vertices that are nearest.
        max_influences: As for `auto_weights`.
        max_iterations: For each joint. The report warns of one that needed more.
        progress: As for `auto_weights`.

    Raises:
        InputError: No joint deforms, the mesh has no face, or a vertex is given to two joints.
    """
    meshes = as_list(mesh)
    expect.instance("skeleton", skeleton, Skeleton)
    if not meshes:
        return []
    weights = bounding(meshes, skeleton, handles, max_influences, max_iterations).run(progress)
    return weights[0] if isinstance(mesh, Mesh) else weights


def bounding(
    meshes: Sequence[Mesh],
    skeleton: Skeleton,
    handles: Mapping[Any, ArrayLike] | None,
    max_influences: int | None,
    max_iterations: int = _ITERATIONS,
) -> Work[list[Weights]]:
    """`biharmonic_weights`, as work that the add-on can start as a job."""
    mesh_arrays = join(meshes)
    call = partial(
        _core.bounded_weights,
        mesh_arrays,
        skeleton._arrays,
        _holders({} if handles is None else handles, skeleton, len(mesh_arrays[0])),
        table_width(max_influences, len(skeleton)),
        expect.count_from("max_iterations", max_iterations, 1, 100_000),
    )
    return Work(call, partial(_split, meshes, skeleton))


def _holders(handles: Mapping[Any, ArrayLike], skeleton: Skeleton, count: int) -> Indices:
    if not isinstance(handles, Mapping):
        raise InputError(f"handles must map joints to vertices, not be {type(handles).__name__}")
    holders = np.full(count, -1, np.int32)
    for key, given in handles.items():
        joint, vertices = skeleton.index(key), arrays.selection(f"handles[{key!r}]", given, count)
        if len(taken := vertices[~np.isin(holders[vertices], (-1, joint))]):
            names = f"{skeleton.names[holders[taken[0]]]!r} and {skeleton.names[joint]!r}"
            raise InputError(f"vertex {taken[0]} is a handle of both {names}")
        holders[vertices] = joint
    return holders


def _split(meshes: Sequence[Mesh], skeleton: Skeleton, solution: Any) -> list[Weights]:
    (joints, values), states, unsettled, roughened = solution
    unused = skeleton.deform & (np.bincount(joints[values > 0], minlength=len(skeleton)) == 0)
    warnings = [*skeleton_warnings(skeleton, arrays.where(unused)), *_cut_off(skeleton, unsettled)]
    return [
        Weights._adopt(
            joints[rows],
            values[rows],
            len(skeleton),
            Report((*warnings, *deform_report.findings(states[rows], roughened))),
        )
        for rows in row_ranges(meshes)
    ]


def _cut_off(skeleton: Skeleton, unsettled: Bools) -> Iterator[Finding]:
    if len(joints := arrays.where(unsettled)):
        names = listed([skeleton.names[joint] for joint in joints])
        message = (
            f"the weights of {counted(len(joints), 'joint')} did not converge, and were cut off at "
            f"0 and 1, which may leave creases: {names}"
        )
        yield Finding(kind="not_converged", message=message, severity="warning", joints=joints)
