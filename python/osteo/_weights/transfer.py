"""Transfers weights from one mesh to another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from math import pi, radians
from typing import Any, overload

from osteo import _core
from osteo._base import arrays
from osteo._base.jobs import Work
from osteo._base.report import Finding, about_vertices
from osteo._model import tables
from osteo._model.mesh import Mesh, as_list, join, row_ranges
from osteo._model.weights import Weights, table_width

_ANGLE = radians(30)


@overload
def transfer_weights(
    source_mesh: Mesh | Sequence[Mesh],
    source_weights: Weights | Sequence[Weights],
    target_mesh: Mesh,
    *,
    max_distance: float | None = None,
    max_angle: float = _ANGLE,
    max_step: float = 0.2,
    max_influences: int | None = 4,
    progress: Callable[[float], object] | None = None,
) -> Weights: ...
@overload
def transfer_weights(
    source_mesh: Mesh | Sequence[Mesh],
    source_weights: Weights | Sequence[Weights],
    target_mesh: Sequence[Mesh],
    *,
    max_distance: float | None = None,
    max_angle: float = _ANGLE,
    max_step: float = 0.2,
    max_influences: int | None = 4,
    progress: Callable[[float], object] | None = None,
) -> list[Weights]: ...
def transfer_weights(
    source_mesh: Mesh | Sequence[Mesh],
    source_weights: Weights | Sequence[Weights],
    target_mesh: Mesh | Sequence[Mesh],
    *,
    max_distance: float | None = None,
    max_angle: float = _ANGLE,
    max_step: float = 0.2,
    max_influences: int | None = 4,
    progress: Callable[[float], object] | None = None,
) -> Weights | list[Weights]:
    """Transfers weights from one mesh to another, such as from a body to its clothes.

    Weights are copied where the source is near and faces the same way, and inpainted elsewhere.

    Args:
        source_mesh: The mesh to take weights from. Several count as one.
        source_weights: The weights of each source mesh.
        target_mesh: The mesh to weight, in the same space and pose as the source. Several are
            solved together.
        max_distance: The widest gap to copy across. Default: a twentieth of the root of the
            source's area, which is 7 cm on a human.
        max_angle: The most that the source's and the target's normals may differ by, in radians.
        max_step: On loose cloth, such as a skirt, weights are smoothed until none changes by more
            than this along an edge, if its faces are fine enough for that. 1 turns it off.
        max_influences: The most joints that one vertex may have; `None` for no limit.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels the call.

    Returns:
        The weights of the target mesh, or a list with those of each target.

    Raises:
        InputError: The source has no face or no weight, or its weights do not fit it.
    """
    targets = as_list(target_mesh, "target_mesh")
    source = tables.Joined(source_weights, source_mesh, prefix="source_")
    if not targets:
        return []
    work = transfer_work(source, targets, max_distance, max_angle, max_step, max_influences)
    weights = work.run(progress)
    return weights[0] if isinstance(target_mesh, Mesh) else weights


def transfer_work(
    source: tables.Joined,
    targets: Sequence[Mesh],
    max_distance: float | None,
    max_angle: float,
    max_step: float,
    max_influences: int | None,
) -> Work[list[Weights]]:
    """Prepares `transfer_weights` as work that a host can run, or start as a job."""
    call = partial(
        _core.transfer_weights,
        join(source.meshes),
        source.arrays,
        join(targets),
        -1 if max_distance is None else arrays.number("max_distance", max_distance, 0),
        arrays.number("max_angle", max_angle, 0, pi),
        arrays.number("max_step", max_step, 0, 1),
        table_width(max_influences, source.joint_count),
    )
    return Work(call, partial(_split, targets, source.joint_count))


def _split(targets: Sequence[Mesh], joint_count: int, solution: Any) -> list[Weights]:
    table, matched, gap = solution
    message = (
        f"no vertex matches the source, which is {gap:.3g} units away at the nearest; check that "
        "both have the same position, scale and pose"
    )
    far = [Finding(kind="no_match", message=message, severity="warning", value=gap)]
    words = "with no match on the source, filled in smoothly"

    def findings(rows: slice) -> list[Finding]:
        filled = about_vertices("filled_vertices", ~matched[rows], words)
        return filled if matched.any() or not len(matched) else far + filled

    return tables.split(table, joint_count, row_ranges(targets), findings)
