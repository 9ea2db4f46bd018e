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
    """Lays a chain along a spline from its start, with every joint on the curve and no roll.

    A chain that is longer than the spline carries straight on. `error` is the distance between
    their ends.

    Args:
        skeleton: At rest.
        first: The chain's top joint, which moves to the spline's start.
        last: The one below it whose tail is the chain's end.
        stretch: Move the joints apart or together, all alike, so that both end at one place. The
            last is scaled, to bring its tail there.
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
        """Each frame stands alone. They make a smooth motion, unless the spline comes to start
        straight against the first bone: there the shortest turn, and so the roll, jumps.

        Args:
            splines: In model space: one, or one for each frame.
            twist: Of the last bone, spread evenly along the chain. It may be many turns.
            start: Gives the other joints, and the chain's roll. Default: rest.
        """
        many = splines if isinstance(splines, Sequence) else [splines]
        curves = [expect.instance("splines", spline, Spline) for spline in many]
        which = np.arange(len(curves)).reshape([-1] * isinstance(splines, Sequence))
        twists, skeleton, joints = (
            arrays.finite("twist", twist, (...,)),
            self._skeleton,
            self._joints,
        )
        shapes = which[..., None, None].astype(float), twists[..., None, None].astype(float), None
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
                curves[np.broadcast_to(which, batch)[index]],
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
        """The last joint's axis that its bone lies on; or all three, if there is none."""
        last = self._joints[-1]
        frame = self._skeleton.joint_matrices()[last]
        bone = np.abs(np.linalg.pinv(frame) @ [*self._skeleton.tails[last], 1])[:3]
        along: NDArray[np.bool_] = bone > 1e-4 * bone.max()
        return along if along.sum() == 1 else np.ones(3, bool)
