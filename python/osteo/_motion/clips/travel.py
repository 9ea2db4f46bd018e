"""How a body moves over the floor: which way is up, and where its hips are and face."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from osteo._anatomy.figure import Figure
from osteo._base import arrays
from osteo._base.arrays import Bools, Doubles
from osteo._model.clip import Clip
from osteo._motion.clips import keys
from osteo._motion.matched_body import snap_to_axis


class Travel:
    """The joints and directions by which a clip's travel is measured.

    Attributes:
        hips: The joints whose mean position is the body's.
        pelvis: The joint whose facing is the body's.
        length: That of a leg, or half the size of a skeleton with no legs.
        body: By joint, whether it is at or below the hips, a limb or the head.
        up: The floor's unit normal.
    """

    def __init__(self, clip: Clip, up: ArrayLike | None) -> None:
        self.skeleton = skeleton = keys.skeleton_of(clip)
        self.figure = figure = Figure(skeleton)
        if legs := figure.legs:
            self.length = legs[0].length
            tops = [leg.joints[0] for leg in legs if not leg.is_arm] or [legs[0].joints[0]]
            lines = [figure.ancestry(top) for top in tops]
            self.pelvis = next(j for j in lines[0] if all(j in line for line in lines))
            self.hips = tops if self.pelvis == figure.floor_root else [self.pelvis]
            parts = [*self.hips, *figure.spine, *figure.neck, *(o.joints[0] for o in figure.limbs)]
        else:
            self.length, self.pelvis = keys.size_of(skeleton) / 2, self._traveller(clip)
            parts = self.hips = [self.pelvis]
        self.body: Bools = np.any([figure.linked.below(joint) for joint in parts], axis=0)
        self.up = self._find_up(clip) if up is None else arrays.direction("up", up)

    def level(self, vectors: Doubles) -> Doubles:
        """Returns (..., 3) vectors without their upward parts."""
        flat: Doubles = vectors - (vectors @ self.up)[..., None] * self.up
        return flat

    def position(self, matrices: Doubles) -> Doubles:
        """Returns the point on the floor below the hips, given (..., joints, 4, 4) matrices."""
        return self.level(matrices[..., :3, 3][..., self.hips, :].mean(axis=-2))

    def heading(self, matrices: Doubles, joint: int) -> Doubles:
        """Returns the (frames, 2) cosine and sine of a joint's turn from rest, about `up`.

        They come from its sideways axis, which stays level through a bow or a somersault, and they
        shrink to zero as that axis comes upright.
        """
        left = self.level(snap_to_axis(self.figure.axes[:, 0]))
        if np.linalg.norm(left) < 0.5:
            left = self.level(np.eye(3)[np.abs(self.up).argmin()])
        own = np.linalg.pinv(self.skeleton.joint_matrices()[joint, :3, :3]) @ left
        turned = matrices[:, joint, :3, :3] @ own
        return np.column_stack([turned @ left, turned @ np.cross(self.up, left)])

    def _traveller(self, clip: Clip) -> int:
        """Returns the topmost joint of those that are moved far, or else the topmost of all."""
        skeleton = self.skeleton
        ranges = np.zeros(len(skeleton))
        for joint, track in clip.translations.items():
            ranges[joint] = np.linalg.norm(np.ptp(track.values, axis=0) * skeleton.scales[joint])
        far = np.flatnonzero(ranges >= 0.5 * ranges.max()).tolist()
        return int(max(far, key=lambda joint: skeleton.below(joint).sum()))

    def _find_up(self, clip: Clip) -> Doubles:
        """Returns the rest pose's up, unless the body stands along another axis and travels."""
        if not (legs := self.figure.legs):
            return np.array([0.0, 1, 0])
        up = snap_to_axis(self.figure.axes[:, 1])
        feet = self.skeleton.heads[[leg.last for leg in legs]]
        # A crouching animal's legs lean far, but its four feet are level.
        is_level = (np.ptp(feet, axis=0) < 0.2 * self.length) & (np.abs(up) > 0.5)
        if len(legs) > 2 and is_level.any():
            up = snap_to_axis(up * is_level, 0)
        times = np.linspace(clip.times[0], clip.duration, 50)[1:]
        heads = self.skeleton.joint_matrices(clip.sample(times))[..., :3, 3]
        hips = heads[:, [leg.joints[0] for leg in legs]].mean(axis=1)
        rises = hips - heads[:, [leg.last for leg in legs]].mean(axis=1)
        other = snap_to_axis(rises.mean(axis=0), 0)
        stands = np.median(rises @ other) > 0.6 * self.length
        travels = np.ptp(hips @ up) > max(0.5 * self.length, 2 * np.ptp(hips @ other))
        return other if stands and travels else up
