"""Automatic skin weights."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, overload

import numpy as np

from osteo import _core, _networks
from osteo._anatomy import joint_roles
from osteo._anatomy.face import face_bones
from osteo._base import expect
from osteo._base.arrays import Bools, Doubles
from osteo._base.jobs import Work
from osteo._model.mesh import Mesh, as_list, join
from osteo._model.skeleton import Skeleton
from osteo._model.weights import Weights, table_width
from osteo._weights.controls import arrays_without, find_controls, marked_joints
from osteo._weights.existing import Existing, Role, join_existing
from osteo._weights.marks import NO_MARKS, Marks
from osteo._weights.report import split_solution

if TYPE_CHECKING:
    from osteo._core import MeshArrays, ModelArrays


class Subject(NamedTuple):
    """Some meshes' joined arrays, and what the core has prepared of them."""

    arrays: MeshArrays
    handle: object


@overload
def auto_weights(
    mesh: Mesh,
    skeleton: Skeleton,
    *,
    marks: Marks | None = None,
    max_influences: int | None = 4,
    refine: bool = True,
    include_controls: bool = False,
    progress: Callable[[float], object] | None = None,
) -> Weights: ...
@overload
def auto_weights(
    mesh: Sequence[Mesh],
    skeleton: Skeleton,
    *,
    marks: Marks | None = None,
    max_influences: int | None = 4,
    refine: bool = True,
    include_controls: bool = False,
    progress: Callable[[float], object] | None = None,
) -> list[Weights]: ...
def auto_weights(
    mesh: Mesh | Sequence[Mesh],
    skeleton: Skeleton,
    *,
    marks: Marks | None = None,
    max_influences: int | None = 4,
    refine: bool = True,
    include_controls: bool = False,
    progress: Callable[[float], object] | None = None,
) -> Weights | list[Weights]:
    """Weights a mesh to a skeleton by heat diffusion, corrected by a small learned model.

    Every vertex gets weights that sum to 1, however dirty the mesh. `weights.report` says what
    was found.

    Args:
        mesh: The mesh, in the skeleton's model space and rest pose. Several are solved together,
            with the seams between them closed.
        skeleton: The skeleton to bind to. Only its deforming joints get weight.
        marks: Which vertices must belong to which joint, and how shells are to be weighted.
        max_influences: The most joints that one vertex may have; `None` for no limit.
        refine: Correct heat diffusion with the learned model. `False` gives heat diffusion alone,
            solved on every vertex, which is the slower way on a dense mesh.
        include_controls: Also weight IK targets, poles, a root on the floor and end markers. By
            default they get none, unless `marks` gives them some, and the report lists them.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels the call.

    Returns:
        The weights of the mesh, or a list with those of each mesh.

    Raises:
        InputError: No joint deforms, or an argument is of the wrong kind.
    """
    meshes = as_list(mesh)
    expect.instance("skeleton", skeleton, Skeleton)
    if not meshes:
        return []
    weights = auto_weights_work(
        meshes,
        skeleton,
        max_influences,
        marks=marks,
        refine=refine,
        include_controls=include_controls,
    ).run(progress)
    return weights[0] if isinstance(mesh, Mesh) else weights


def auto_weights_work(
    meshes: Sequence[Mesh],
    skeleton: Skeleton,
    max_influences: int | None,
    *,
    marks: Marks | None = None,
    refine: bool = True,
    include_controls: bool = False,
    wanted: Bools | None = None,
    curves: Mapping[int, Doubles] | None = None,
    existing: Sequence[Existing] | None = None,
    subject: Subject | None = None,
) -> Work[list[Weights]]:
    """Prepares `auto_weights` as work to run or to start as a job, with further options for hosts.

    Args:
        meshes: One or more meshes, which are solved together.
        skeleton: The skeleton to bind to.
        max_influences: The most joints that one vertex may have; `None` for no limit.
        marks: Which vertices must belong to which joint, and how shells are to be weighted.
        refine: Correct heat diffusion with the learned model.
        include_controls: Also weight IK targets, poles, a root on the floor and end markers.
        wanted: A mask of the joints that may take weight even if they are controls.
        curves: For joints that are not straight, the (points, 3) polyline of each.
        existing: The weights that each mesh already has, and which to keep. The rows of the result
            then sum to 1 only if the kept weights allow it.
        subject: What `subject_work` made of these very meshes, which saves doing that again.
    """
    refine = expect.flag("refine", refine)
    width = table_width(max_influences, len(skeleton))
    kept = join_existing(existing) if existing else None
    entries, kinds = NO_MARKS, None
    if marks is not None:
        expect.instance("marks", marks, Marks)._check_fit(meshes, skeleton)
        entries, kinds = marks._entries(), marks._kinds.copy() if marks._kinds.any() else None
    controls = find_controls(meshes, skeleton, include_controls)
    controls[marked_joints(entries)] = False
    if wanted is not None:
        controls &= ~wanted
    for part in existing or ():
        unlocked = skeleton.deform & (part.roles != Role.LOCKED)
        if not (unlocked & ~controls).any():
            controls &= ~unlocked
    return Work(
        partial(
            _core.auto_weights,
            subject.arrays if subject else join(meshes),
            subject and subject.handle,
            arrays_without(skeleton, controls),
            model_arrays(skeleton, refine, curves),
            width,
            kept,
            entries,
            kinds,
            False,
        ),
        lambda solution: split_solution(solution, meshes, skeleton, kept and kept[3], controls),
    )


def model_arrays(
    skeleton: Skeleton, refine: bool, curves: Mapping[int, Doubles] | None = None
) -> ModelArrays:
    """Returns the joints' roles, the curved bones' segments, and the model if `refine` is set."""
    segments = None
    if curves := {**face_bones(skeleton), **(curves or {})}:
        joints = np.repeat(
            np.array(list(curves), np.int32), [len(points) - 1 for points in curves.values()]
        )
        segments = joints, np.vstack([np.hstack([p[:-1], p[1:]]) for p in curves.values()])
    return (
        joint_roles(skeleton),
        segments,
        _networks.parameters(_networks.WEIGHTS) if refine else None,
    )
