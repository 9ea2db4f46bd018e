"""Weights from one mesh onto another."""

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
    """Copies weights where the source is near and faces the same way, and fills in the rest.

    Args:
        source_mesh: Such as a body. Several count as one.
        source_weights: One for each.
        target_mesh: Such as its clothes, in the same space and pose. Several are solved together,
            and give a list.
        max_distance: The widest gap to copy across. Default: a twentieth of the root of the
            source's area, which is 7 cm on a human.
        max_angle: The most that the two normals may differ by.
        max_step: On loose cloth, such as a skirt, weights are smoothed until none changes by more
            than this along an edge, if its faces are fine enough for that. 1 turns it off.
        max_influences: As for `auto_weights`.
        progress: As for `auto_weights`.

    Raises:
        InputError: The source has no face or no weight, or its weights do not fit it.
    """
    targets = as_list(target_mesh, "target_mesh")
    source = tables.Joined(source_weights, source_mesh, prefix="source_")
    if not targets:
        return []
    work = transferring(source, targets, max_distance, max_angle, max_step, max_influences)
    weights = work.run(progress)
    return weights[0] if isinstance(target_mesh, Mesh) else weights


def transferring(
    source: tables.Joined,
    targets: Sequence[Mesh],
    max_distance: float | None,
    max_angle: float,
    max_step: float,
    max_influences: int | None,
) -> Work[list[Weights]]:
    """`transfer_weights`, as work that the add-on can start as a job."""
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
