"""Blend shapes in a host: correctives, expressions, and modifiers that merge vertices."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from osteo._base.arrays import Bools, Doubles, Floats, Indices
from osteo._model.skinning import undo_affine
from osteo._shapes.deltas import without_noise
from osteo.face import Layer

_NOISE_GAIN = 20  # How much inverting a host's skinning may amplify its rounding.


def corrective_deltas(
    deform: Callable[[Doubles], Doubles], rest: Doubles, sculpt: Floats
) -> Doubles:
    """Returns the deltas to add at rest, so that the posed mesh looks like a sculpt of it.

    Args:
        deform: The host's own skinning, from (vertices, 3) at rest to posed. It must be affine for
            each vertex, as linear and dual quaternion skinning are.
        rest: The vertices before skinning, with the blend shapes that are on.
        sculpt: Where the posed vertices should be.

    Raises:
        InputError: The pose flattens the mesh at some vertex, so it cannot be inverted.
    """
    deltas = undo_affine(deform, rest, sculpt.astype(float)) - rest
    return without_noise(deltas, _NOISE_GAIN * sculpt)


def merge_targets(
    base: Doubles, unmerged_base: Doubles, unmerged_targets: Sequence[Doubles], merged_into: Indices
) -> tuple[list[Doubles], Bools]:
    """Carries blend shape targets through a merge of vertices, such as on the seam of a mirror.

    Args:
        base: The vertices after the merge.
        unmerged_base: The vertices before the merge.
        unmerged_targets: Each target's vertices before the merge.
        merged_into: For each vertex before the merge, the vertex that it became.

    Returns:
        The targets, in which each vertex has the mean delta of those that became it; and by vertex,
        whether those deltas differ in some target, which would have pulled the seam apart.
    """
    counts = np.bincount(merged_into, minlength=len(base)).clip(1)
    targets, parted = [], np.zeros(len(base), bool)
    for points in unmerged_targets:
        deltas = points - unmerged_base
        means = np.column_stack([np.bincount(merged_into, x, len(base)) / counts for x in deltas.T])
        differs = np.abs(deltas - means[merged_into]).max(axis=1) > 1e-5 * np.ptp(base)
        parted[merged_into[differs]] = True
        targets.append(base + means)
    return targets, parted


def layer_affects(layer: Layer, name: str) -> bool:
    """Whether an expression's layer acts on the named shape, so that the host should key it."""
    return bool(layer._mask_weight(name))
