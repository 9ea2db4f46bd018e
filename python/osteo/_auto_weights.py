"""Automatic skin weights."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import overload

from osteo import _arrays, _core
from osteo._errors import InputError
from osteo._mesh import Mesh, join
from osteo._skeleton import Skeleton
from osteo._weights import Weights, table_width
from osteo._weights_report import split_solution


@overload
def auto_weights(
    mesh: Mesh,
    skeleton: Skeleton,
    *,
    max_influences: int | None = 4,
    progress: Callable[[float], object] | None = None,
) -> Weights: ...
@overload
def auto_weights(
    mesh: Sequence[Mesh],
    skeleton: Skeleton,
    *,
    max_influences: int | None = 4,
    progress: Callable[[float], object] | None = None,
) -> list[Weights]: ...
def auto_weights(
    mesh: Mesh | Sequence[Mesh],
    skeleton: Skeleton,
    *,
    max_influences: int | None = 4,
    progress: Callable[[float], object] | None = None,
) -> Weights | list[Weights]:
    """Weights a mesh to a skeleton by heat diffusion.

    Every vertex gets weights that sum to 1, however dirty the mesh. `weights.report` says what
    was found.

    Args:
        mesh: In the skeleton's model space and rest pose. Several are solved together, with the
            seams between them closed, and give a list.
        skeleton: Only its deforming joints get weight.
        max_influences: The most joints that one vertex may have; `None` for no limit.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels the call.

    Raises:
        InputError: No joint deforms, or an argument is of the wrong kind.
    """
    meshes = _meshes(mesh)
    width = table_width(max_influences, len(_arrays.instance("skeleton", skeleton, Skeleton)))
    if progress is not None and not callable(progress):
        raise InputError(f"progress must be callable, not {type(progress).__name__}")
    if not meshes:
        return []
    solution = _core.auto_weights(join(meshes), skeleton._arrays, width, progress)
    weights = split_solution(solution, meshes, skeleton)
    return weights[0] if isinstance(mesh, Mesh) else weights


def _meshes(given: Mesh | Sequence[Mesh]) -> list[Mesh]:
    if not isinstance(given, Sequence):
        return [_arrays.instance("mesh", given, Mesh)]
    return [_arrays.instance(f"mesh[{index}]", mesh, Mesh) for index, mesh in enumerate(given)]
