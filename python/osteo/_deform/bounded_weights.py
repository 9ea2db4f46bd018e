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
from osteo._model.skeleton_findings import skeleton_warnings
from osteo._model.weights import Weights, table_width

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
    """Computes bounded biharmonic weights (Jacobson et al. 2011) on the mesh's surface.

    Each joint gets the smoothest weights that are 1 at that joint, 0 at the other joints, and
    between 0 and 1 everywhere. They suit control points and flat art, whereas `auto_weights` suits
    bones inside a body.

    Args:
        mesh: At rest. Several meshes are solved together. Layers of flat art may overlap.
        skeleton: A joint with its tail at its head is a control point, and any other joint is a
            bone. Unless tails are given, each root with no child is a control point.
        handles: By joint, the vertices that belong wholly to the joint: indices or a mask, over the
            meshes end to end. A joint that is left out takes the vertices nearest to it.
        max_influences: The most joints that one vertex may have; `None` for no limit.
        max_iterations: The limit for each joint. The report warns of a joint that needed more.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels the call.

    Returns:
        The weights, or a list with the weights of each mesh if `mesh` is a sequence.

    Raises:
        InputError: No joint deforms, the mesh has no face, or a vertex is given to two joints.
    """
    meshes = as_list(mesh)
    expect.instance("skeleton", skeleton, Skeleton)
    if not meshes:
        return []
    weights = biharmonic_weights_work(
        meshes, skeleton, handles, max_influences, max_iterations
    ).run(progress)
    return weights[0] if isinstance(mesh, Mesh) else weights


def biharmonic_weights_work(
    meshes: Sequence[Mesh],
    skeleton: Skeleton,
    handles: Mapping[Any, ArrayLike] | None,
    max_influences: int | None,
    max_iterations: int = _ITERATIONS,
) -> Work[list[Weights]]:
    """Prepares `biharmonic_weights` as work that a host can start as a job."""
    mesh_arrays = join(meshes)
    call = partial(
        _core.bounded_weights,
        mesh_arrays,
        skeleton._arrays,
        _pinned_joints({} if handles is None else handles, skeleton, len(mesh_arrays[0])),
        table_width(max_influences, len(skeleton)),
        expect.count_from("max_iterations", max_iterations, 1, 100_000),
    )
    return Work(call, partial(_split, meshes, skeleton))


def _pinned_joints(handles: Mapping[Any, ArrayLike], skeleton: Skeleton, count: int) -> Indices:
    """By vertex, the joint that `handles` gives it to, or -1."""
    if not isinstance(handles, Mapping):
        raise InputError(f"handles must map joints to vertices, not be {type(handles).__name__}")
    pinned = np.full(count, -1, np.int32)
    for key, given in handles.items():
        joint, vertices = skeleton.index(key), arrays.selection(f"handles[{key!r}]", given, count)
        if len(taken := vertices[~np.isin(pinned[vertices], (-1, joint))]):
            names = f"{skeleton.names[pinned[taken[0]]]!r} and {skeleton.names[joint]!r}"
            raise InputError(f"vertex {taken[0]} is a handle of both {names}")
        pinned[vertices] = joint
    return pinned


def _split(meshes: Sequence[Mesh], skeleton: Skeleton, solution: Any) -> list[Weights]:
    (joints, values), states, unconverged, roughened = solution
    unused = skeleton.deform & (np.bincount(joints[values > 0], minlength=len(skeleton)) == 0)
    warnings = [
        *skeleton_warnings(skeleton, arrays.where(unused)),
        *_convergence_warnings(skeleton, unconverged),
    ]
    return [
        Weights._adopt(
            joints[rows],
            values[rows],
            len(skeleton),
            Report((*warnings, *deform_report.findings(states[rows], roughened))),
        )
        for rows in row_ranges(meshes)
    ]


def _convergence_warnings(skeleton: Skeleton, unconverged: Bools) -> Iterator[Finding]:
    if len(joints := arrays.where(unconverged)):
        names = listed([skeleton.names[joint] for joint in joints])
        message = (
            f"the weights of {counted(len(joints), 'joint')} did not converge, and were cut off at "
            f"0 and 1, which may leave creases: {names}"
        )
        yield Finding(kind="not_converged", message=message, severity="warning", joints=joints)
