"""Keeps a dragged body's weight over its pinned feet."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from osteo._anatomy.build import unit
from osteo._anatomy.figure import Figure, Segments
from osteo._base.arrays import Doubles
from osteo._host.drag_habits import ease
from osteo.ik._posture import Balance

_CENTRE_WEIGHT = 80.0
_MARGIN = 0.03  # How far a foot reaches beyond its bones, in leg lengths.
_EDGES = 12
# When the trunk itself is dragged the user is moving the weight, so the edges are soft. An edge
# that is scaled by this factor is the same plane, with the square of the factor for its weight.
_SOFTNESS = 0.15


class Support:
    """The polygon around some feet, seen from above, and the centre of mass when the drag began.

    Args:
        figure: The body.
        legs: The legs whose feet are pinned.
        skinning: (joints, 4, 4): the pose when the drag began.
        centre: The centre of mass in that pose.
        up: The unit direction against gravity.
    """

    def __init__(
        self,
        figure: Figure,
        legs: Sequence[Segments],
        skinning: Doubles,
        centre: Doubles,
        up: Doubles,
    ) -> None:
        self._centre, self._length = centre, legs[0].length
        soles = np.vstack([_sole(figure, leg, skinning) for leg in legs])
        self._is_below = bool((centre - soles.mean(axis=0)) @ up > 0)
        left = skinning[figure.root, :3, :3] @ figure.axes[:, 0]
        across = np.cross(up, left if np.cross(up, left).any() else np.roll(up, 1))
        angles = np.arange(_EDGES)[:, None] * 2 * np.pi / _EDGES
        normals = np.cos(angles) * unit(across) + np.sin(angles) * np.cross(up, unit(across))
        reaches = (soles @ normals.T).max(axis=0) + _MARGIN * self._length
        self._edges = np.column_stack([normals, reaches])
        self._middle = normals.T @ reaches * 2 / _EDGES  # This is the polygon's Steiner point.

    def balance(self, distance: float, *, is_soft: bool) -> Balance | None:
        """A body that starts off balance is brought over its feet as the `distance` grows."""
        if not self._is_below:
            return None
        beyond = np.maximum(self._edges[:, :3] @ self._centre - self._edges[:, 3], 0)
        eased = ease(distance / (0.25 * self._length))
        edges = self._edges + np.outer(beyond * (1 - eased), (0, 0, 0, 1))
        centre = self._centre + eased * beyond.any() * (self._middle - self._centre)
        return Balance(
            centre, _CENTRE_WEIGHT * (not is_soft), edges * (_SOFTNESS if is_soft else 1)
        )


def _sole(figure: Figure, leg: Segments, skinning: Doubles) -> Doubles:
    """Returns the posed ends of the bones of a leg's foot."""
    foot, skeleton = np.flatnonzero(figure.build.below([leg.last])), figure.skeleton
    ends = [skeleton.tails[foot], *[skeleton.heads[foot]] * (leg.end >= 0)]
    posed = [
        (skinning[foot, :3, :3] @ end[..., None])[..., 0] + skinning[foot, :3, 3] for end in ends
    ]
    return np.vstack(posed)
