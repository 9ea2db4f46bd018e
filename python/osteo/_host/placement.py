"""What a host needs around placement: the kind of a body, and the joints that a user has moved."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from osteo._base.arrays import Bools, Doubles
from osteo._model.mesh import Mesh
from osteo._placement import networks
from osteo._placement.axes import find_stance
from osteo._placement.landmarks import BODY_KINDS
from osteo._placement.proxy import Proxy

_MOVED = 1e-4  # A joint has moved if it is off by this fraction of the skeleton's size.


def guess_body(meshes: Sequence[Mesh]) -> str:
    """Returns "humanoid", "quadruped" or "any", as `place_skeleton` guesses for "auto"."""
    proxy = Proxy(meshes)
    stance = find_stance(proxy, proxy.cloud(networks.AXES.point_count).points, None, None)
    return BODY_KINDS[int(stance.kinds.argmax())]


def moved_joints(before: Doubles, now: Doubles) -> Bools:
    """Returns which joints have moved, apart from an affine map that most of them share.

    Such a map is left when the user applies the armature's transform, or moves it whole.
    """
    rows = np.column_stack([before, np.ones(len(before))])
    tolerance = _MOVED * np.ptp(now, axis=0).max()
    moved = np.linalg.norm(now - before, axis=1) > tolerance
    misses = np.zeros(len(before))
    for _ in range(8):  # This is least trimmed squares, over two thirds of the joints.
        kept = misses <= np.quantile(misses, 2 / 3)
        misses = np.linalg.norm(
            rows @ np.linalg.lstsq(rows[kept], now[kept], None)[0] - now, axis=1
        )
    fewest: Bools = min(moved, misses > tolerance, key=np.count_nonzero)
    return fewest
