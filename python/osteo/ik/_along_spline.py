"""Spline IK."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from osteo import _core, rotations
from osteo._base import arrays, expect
from osteo._errors import InputError
from osteo._model.pose import Pose
from osteo._model.skeleton import Joint, Skeleton
from osteo.bezier import Spline
from osteo.ik import _batch
from osteo.ik._batch import Result
from osteo.ik._chain import lineage


class AlongSpline:
    """Spline IK: lays a chain along a spline, with every joint on the curve and no roll.

    A chain that is longer than the spline carries straight on. A result's `error` is the distance
    from the chain's end to the spline's end.

    Args:
        skeleton: At rest.
        first: The chain's top joint, spline_indices moves to the spline's start.
        last: The joint below `first` whose tail is the chain's end.
        stretch: Whether to move the joints apart or together, all by one factor, so that the chain
            ends where the spline does. The last joint is scaled to bring its tail there.
    """

    __module__ = "osteo.ik"

    def __init__(
        self, skeleton: Skeleton, first: Joint, last: Joint, *, stretch: bool = False
    ) -> None:
        self._skeleton = expect.instance("skeleton", skeleton, Skeleton)
        self._stretch = expect.flag("stretch", stretch)
        line, top = (
            lineage(skeleton, skeleton._index("last", last)),
            skeleton._index("first", first),
        )
        if top not in line:
            raise InputError(f"last, {last!r}, must be below first, {first!r}")
        self._joints = line[line.index(top) :: -1]

    def solve(
        self,
        splines: Spline | Sequence[Spline],
        *,
        twist: ArrayLike = 0.0,
        start: Pose | None = None,
    ) -> Result:
        """Lays the chain along each spline, independently of the other frames.

        Smoothly moving splines give a smooth motion, unless a spline comes to start directly
        against the first bone. There the shortest rotation, and so the roll, jumps.

        Args:
            splines: In model space: one spline, or one for each frame.
            twist: The last bone's twist in radians, spread evenly along the chain.
                It may be many turns.
            start: The pose that gives the other joints, and the chain's roll. Default: rest.

        Returns:
            The solved poses, with their errors and whether each reached its goal.
        """
        many = splines if isinstance(splines, Sequence) else [splines]
        curves = [expect.instance("splines", spline, Spline) for spline in many]
        spline_indices = np.arange(len(curves)).reshape([-1] * isinstance(splines, Sequence))
        twists, skeleton, joints = (
            arrays.finite("twist", twist, (...,)),
            self._skeleton,
            self._joints,
        )
        shapes = (
            spline_indices[..., None, None].astype(float),
            twists[..., None, None].astype(float),
            None,
        )
        _, result = _batch.prepare(skeleton, 1, start, shapes, is_motion=False)
        pose, batch = result.pose, result.reached.shape

        matrices = skeleton.joint_matrices(pose)
        tail = skeleton.skinning_matrices(pose)[..., joints[-1], :3, :] @ [
            *skeleton.tails[joints[-1]],
            1,
        ]
        points = np.concatenate([matrices[..., :3, 3][..., joints, :], tail[..., None, :]], axis=-2)
        points = np.ascontiguousarray(points)
        placed, turns = np.empty(points.shape), np.empty((*batch, len(joints), 4))
        for index in np.ndindex(batch):
            spline, angle = (
                curves[np.broadcast_to(spline_indices, batch)[index]],
                np.broadcast_to(twists, batch)[index],
            )
            _core.fit_to_spline(
                spline._curve,
                points[index],
                self._stretch,
                float(angle),
                placed[index],
                turns[index],
            )
            result.error[index] = np.linalg.norm(placed[index][-1] - spline._at(0, 1))
            result.reached[index] = result.error[index][0] <= 1e-5 * spline.length

        chain = matrices[..., joints, :, :]
        chain[..., :3, :3] = rotations.to_matrix(turns) @ chain[..., :3, :3]
        chain[..., :3, 3] = placed[..., :-1, :]
        matrices[..., joints, :, :] = chain
        solved = skeleton.pose_from_matrices(matrices)
        pose.rotations[..., joints, :] = solved.rotations[..., joints, :]
        pose.translations[..., joints, :] = solved.translations[..., joints, :]
        if self._stretch:
            new, old = (
                np.linalg.norm(p[..., -1, :] - p[..., -2, :], axis=-1) for p in (placed, points)
            )
            growth = np.divide(new, old, out=np.ones(batch), where=old > 0)
            pose.scales[..., joints[-1], :] *= np.where(self._lengthwise(), growth[..., None], 1)
        return result

    def _lengthwise(self) -> NDArray[np.bool_]:
        """A mask of the last joint's local axis that its bone lies on, or else of all axes."""
        last = self._joints[-1]
        frame = self._skeleton.joint_matrices()[last]
        bone = np.abs(np.linalg.pinv(frame) @ [*self._skeleton.tails[last], 1])[:3]
        along: NDArray[np.bool_] = bone > 1e-4 * bone.max()
        return along if along.sum() == 1 else np.ones(3, bool)
