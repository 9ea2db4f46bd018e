"""Shares a limb's roll among its twist joints, so that no one joint wrings the skin.

The roll of an upper arm or a thigh grows from nothing at the trunk, and that of a hand or a foot
grows along the forearm or the shin. No other joint moves.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from osteo import rotations
from osteo._anatomy import Role, joint_roles
from osteo._anatomy.build import unit
from osteo._base.arrays import Doubles
from osteo._model.pose import Pose
from osteo._motion.matched_body import END, MIDDLE, TOP, MatchedBody

# How far a twist joint may be from its bone, in bone lengths: if it carries the limb, and if not.
_IN_LINE, _BESIDE = 0.01, 0.2


@dataclass(frozen=True)
class _Segment:
    """A long bone. `shares` has, by joint, how much more of the roll it takes than it did."""

    axis: Doubles
    rolled: int  # The joint whose roll about the axis is shared.
    is_upper: bool
    shares: dict[int, float]


class TwistJoints:
    """The twist joints of a body that are not `paired` with any of a source."""

    def __init__(self, body: MatchedBody, paired: Collection[int]) -> None:
        self._body = body
        self.joints: set[int] = set()
        segments = (self._segment(limb, at, paired) for limb in range(4) for at in (TOP, MIDDLE))
        self._segments = [segment for segment in segments if segment]
        self._last_rolls: dict[int, float] = {}

    def share(self, pose: Pose) -> None:
        """Shares the rolls in the next block of poses, in place."""
        skeleton = self._body.skeleton
        for index, segment in enumerate(self._segments):
            joints = [segment.rolled, *segment.shares]
            signs = np.sign(skeleton.scales[joints])
            axes = segment.axis @ rotations.to_matrix(skeleton.orientations[joints])
            axes *= signs * signs.prod(axis=1, keepdims=True)
            own = pose.rotations[:, segment.rolled]
            rolls = 2 * np.arctan2(
                own[:, 1:] @ axes[0] * np.copysign(1, own[:, 0]), np.abs(own[:, 0])
            )
            rolls = self._unwrapped(index, rolls)
            for (joint, share), axis in zip(segment.shares.items(), axes[1:], strict=True):
                twist, before = (
                    rotations.from_vector(np.outer(share * rolls, axis)),
                    pose.rotations[:, joint],
                )
                is_first = joint == segment.rolled and not segment.is_upper
                pose.rotations[:, joint] = rotations.multiply(
                    *((twist, before) if is_first else (before, twist))
                )

    def _unwrapped(self, index: int, rolls: Doubles) -> Doubles:
        """Lets a roll go on past a half turn, but only so far: a spinning hand must not wind up."""
        rolls = np.unwrap(np.append(self._last_rolls.get(index, rolls[0]), rolls))[1:]
        wrapped = (rolls + np.pi) % (2 * np.pi) - np.pi
        self._last_rolls[index] = float(rolls[-1])
        # Beyond three quarters of a turn, the share unwinds to nothing at a whole turn.
        laps = np.sign(rolls) * (np.abs(rolls) % (2 * np.pi))
        return np.where(np.abs(laps) < 1.5 * np.pi, laps, -3 * wrapped)

    def _segment(self, limb: int, at: int, paired: Collection[int]) -> _Segment | None:
        tree, roles = self._body.body, joint_roles(self._body.original)
        top, bottom = self._body.carriers[limb, at : at + 2].tolist()
        start, end = self._body.corners[limb, at : at + 2]
        line = tree.chain_between(top, bottom)[:-1] if top != bottom else []
        places = {}
        for joint in (*line, *np.flatnonzero(roles == Role.TWIST).tolist()):
            ancestry, offset = (
                tree.ancestry(joint),
                (tree.heads[joint] - start) / np.linalg.norm(end - start),
            )
            is_near = np.linalg.norm(np.cross(offset, unit(end - start))) < (
                _IN_LINE if joint in line else _BESIDE
            )
            if top in ancestry[1:] and bottom not in ancestry and joint not in paired and is_near:
                places[joint] = float(np.clip(offset @ unit(end - start), 0, 1))
        if not places or top == bottom:
            return None
        self.joints.update(places)
        # The share of the roll that each joint should have in model space, and what it has now.
        is_upper, in_line = at + 1 < END, [joint for joint in line if joint in places]
        wanted = {top: float(is_upper and not in_line), **places}
        if in_line:
            wanted[in_line[-1]] = 1 if is_upper else max(places[in_line[-1]], 0.5)
        wanted[bottom] = 1
        gains = {joint: share - (is_upper or joint == bottom) for joint, share in wanted.items()}
        shares = {}
        for joint, gain in gains.items():
            above = next((gains[up] for up in tree.ancestry(joint)[1:] if up in gains), 0.0)
            if gain != above:
                shares[joint] = gain - above
        return _Segment(unit(end - start), top if is_upper else bottom, is_upper, shares)
