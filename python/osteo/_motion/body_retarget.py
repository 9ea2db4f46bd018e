"""Retargets a motion between two matched bodies, in two passes over its frames.

The first pass only notes where the corners of the limbs go. The floor, the contacts and the
corrections are worked out from those, and the second pass makes the poses.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from osteo import rotations
from osteo._base.arrays import Doubles
from osteo._base.progress import Progress
from osteo._base.report import Finding
from osteo._model.blocks import frame_blocks
from osteo._model.pose import Pose
from osteo._model.skeleton import with_parents
from osteo._motion import feet, floor, hands, leftovers, pairing
from osteo._motion.body_transfer import body_transfer
from osteo._motion.contacts import FootContacts, find_contacts
from osteo._motion.flesh import Flesh
from osteo._motion.limb_ik import LimbIk
from osteo._motion.matched_body import END, MIDDLE, TOP, MatchedBody
from osteo._motion.twist import TwistJoints
from osteo.ik._posture import relink

# A clip is a cycle if no joint's last rotation is further than this from its first.
_CYCLE_ANGLE = np.radians(2)
_LONGEST_CYCLE = 3000  # This is in frames.
_BLOCKS_KEPT = 32  # The poses of a take of so few blocks are kept from the first pass.


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a motion goes from one body to another.

    Attributes:
        turn: (3, 3): from the source's model space to the target's.
        surveyed: The source's skinning matrices in some of the frames.
        displaced: The source's joints that ever leave their rest.
        same_build: The source's joint for each of the target's, if they are of one build.
        is_replica: Whether the target is the source at some size, so that nothing need be guessed.
        rest_floor: The height of the source's floor at rest, if its motion stands the same way up.
    """

    turn: Doubles
    surveyed: Doubles
    displaced: set[int]
    same_build: Mapping[int, int]
    is_replica: bool
    rest_floor: float | None
    lock_feet: bool
    lock_hands: bool
    keep_arms_out: bool
    vertices: Doubles | None


class BodyRetarget:
    """Makes the first pass. `poses` makes the second, and `findings` is complete after that.

    `sample` gives the source's poses, on its `skeleton`, for a block of the frames at `times`.
    """

    def __init__(
        self,
        source: MatchedBody,
        target: MatchedBody,
        sample: Callable[[slice], Pose],
        times: Doubles,
        settings: Settings,
        span: Progress,
    ) -> None:
        self._source, self._target, self._sample = source, target, sample
        self._times, self._settings = times, settings
        self._scale = target.leg_length / source.leg_length
        pairs = settings.same_build
        if not settings.is_replica:
            pairs = pairing.own_pairs(target, pairs, settings.displaced)
        self.transfer = body_transfer(source, target, settings.turn, pairs, settings.surveyed)
        self._blocks = frame_blocks(len(times), max(len(source.skeleton), len(target.skeleton)))
        self._root_travels = self._pair_roots()
        self._twists = TwistJoints(target, self.transfer.paired)
        self._followers = pairing.followers(target, self.transfer.paired | self._twists.joints)
        held = pairing.held_props(source, target)
        self._followers |= {prop: held[prop] for prop in held.keys() - self.transfer.paired}
        self._flesh = Flesh(target, settings.vertices)
        self._limbs = [LimbIk(target, limb) for limb in range(4)]

        self._theirs, self._own = np.empty((2, len(times), 4, 4, 3))
        self._their_root = np.zeros((len(times), 3))
        self._kept: list[Pose] = []
        for frames in span.over(self._blocks):
            self._first_pass(frames)
        self._place_body()
        self._offsets, self._contacts = self._plan_feet()
        self._planted = self._own[:, target.legs, target.contact]

    @property
    def moved(self) -> set[int]:
        """The target's joints that are given a motion of their own."""
        return self.transfer.paired | self._twists.joints | self._followers.keys()

    def poses(self, span: Progress) -> Iterator[tuple[slice, Pose]]:
        target, settings = self._target, self._settings
        parents = [self._followers.get(j, parent) for j, parent in enumerate(target.body.parents)]
        linked = with_parents(target.original, parents)
        loose = np.flatnonzero(linked.parents != target.original.parents)
        self._planted = self._planted.copy()
        for frames in span.over(self._blocks):
            pose = self._kept.pop(0) if self._kept else self._rotated(frames, self._sample(frames))
            self._translate(pose, frames)
            if settings.lock_feet:
                self._hold_feet(pose, frames)
            if not target.on_four_legs and (settings.lock_hands or settings.keep_arms_out):
                self._correct_arms(pose, frames)
            self._twists.share(pose)
            for part, own in zip(
                pose._parts, relink(pose, linked, target.original)._parts, strict=True
            ):
                part[:, loose] = own[:, loose]
            yield frames, pose

    def findings(self) -> Iterator[Finding]:
        target = self._target
        before = self._own[:, target.legs, target.contact]
        yield from feet.findings(target, self._times, self._contacts, before, self._planted)
        if self._flesh.faces_backwards:
            yield leftovers.guessed(
                "target", ["its feet point backwards, so its sides may be swapped"]
            )

    def _pair_roots(self) -> bool:
        """Lets the target's root go with the source's, if both have one and it moves at all."""
        source, target = self._source, self._target
        if min(source.floor_root, target.floor_root) < 0:
            return False
        if self._settings.displaced.isdisjoint(source.body.ancestry(source.floor_root)):
            return False
        self.transfer.pair(target.floor_root, source.floor_root, source.axes @ target.axes.T)
        return True

    def _first_pass(self, frames: slice) -> None:
        source, pose, turn = self._source, self._sample(frames), self._settings.turn
        self._theirs[frames] = np.tensordot(source.posed_points(pose), turn.T, 1)
        if self._root_travels:
            self._their_root[frames] = source.posed_head(pose, source.floor_root) @ turn.T
        rotated = self._rotated(frames, pose)
        self._own[frames] = self._target.posed_points(rotated)
        if len(self._blocks) <= _BLOCKS_KEPT:
            self._kept.append(rotated)

    def _rotated(self, frames: slice, pose: Pose) -> Pose:
        return self.transfer.apply(pose, np.diff(self._theirs[frames], axis=2).reshape(-1, 12, 3))

    def _place_body(self) -> None:
        """Finds the source's floor, and moves the target's points onto the source's path."""
        source, target, settings = self._source, self._target, self._settings
        up, hips = target.up, self._theirs[:, :2, TOP].mean(axis=1)
        origin = settings.turn @ source.hips
        if settings.is_replica:
            self._floor = float(origin @ up - (target.hips @ up - target.floor) / self._scale)
            path = target.hips + self._scale * (hips - origin)
            self._root_origin = settings.turn @ source.skeleton.heads[source.floor_root]
        else:
            self._floor = floor.floor_of(source, self._theirs, up, settings.rest_floor)
            away = hips[0] - origin - ((hips[0] - origin) @ up) * up
            away *= (
                np.linalg.norm(away) > source.leg_length
            )  # A capture may begin anywhere on its stage.
            start = origin + away + (self._floor - origin @ up) * up
            path = floor.hip_path(source, target, self._theirs, start, self._flesh.seat)
            self._root_origin = settings.turn @ source.skeleton.heads[source.floor_root] + away
        self._shifts = path - self._own[:, :2, TOP].mean(axis=1)
        self._own += self._shifts[:, None, None]
        if not (settings.is_replica or target.on_four_legs):
            self._lift(
                floor.kneeling_lift(target, self._heights(self._theirs[:, :2, MIDDLE]), self._own)
            )

    def _heights(self, points: Doubles) -> Doubles:
        """Returns the heights above its floor of the source's points, at the target's size."""
        heights: Doubles = self._scale * (points @ self._target.up - self._floor)
        return heights

    def _lift(self, rises: Doubles) -> None:
        self._shifts += np.outer(rises, self._target.up)
        self._own += np.outer(rises, self._target.up)[:, None, None]

    def _plan_feet(self) -> tuple[Doubles, FootContacts]:
        """Returns each foot's offsets from where it is once the hips have sunk, and the contacts.

        A cycle is planned as the middle one of three, so that it is still a cycle afterwards.
        """
        target, count = self._target, len(self._times)
        theirs, own, times, middle = self._theirs, self._own, self._times, slice(None)
        contacts = find_contacts(self._source, theirs, times, target.up, self._floor)
        if self._settings.lock_feet and contacts.in_place and not self._settings.is_replica:
            # No foot is held, so the whole body rises over one that would go through the floor.
            heights = own[:, target.legs, target.contact] @ target.up - target.floor
            depths = np.maximum(floor.clearances(target) - heights, 0)
            self._lift((depths * feet.above_the_floor(contacts)).max(axis=1))
        if not self._settings.lock_feet or contacts.in_place or count < 2:
            return np.zeros((count, len(target.legs), 3)), contacts
        planned = contacts
        if self._is_cycle():
            theirs, own, middle = (
                _thrice(theirs, target.up),
                _thrice(own, target.up),
                slice(count - 1, 2 * count - 1),
            )
            times = np.concatenate([times[:-1] - np.ptp(times), times, times[1:] + np.ptp(times)])
            planned = find_contacts(self._source, theirs, times, target.up, self._floor)
        offsets = feet.foot_offsets(target, own, times, planned)
        sinking = feet.sinking(target, own, times, offsets)[middle]
        self._lift(-sinking)
        return offsets[middle] + np.outer(sinking, target.up)[:, None], contacts

    def _is_cycle(self) -> bool:
        if not 2 < len(self._times) <= _LONGEST_CYCLE:
            return False
        first, last = (self._sample(own).rotations[0] for own in (slice(1), slice(-1, None)))
        cosines = np.abs((first * last).sum(axis=1))
        cosines[self._source.body.ancestry(self._source.root)] = 1  # A cycle may turn a corner.
        ends = self._theirs[[0, -1]] @ self._target.up
        is_level = np.ptp(ends[1] - ends[0]) < _CYCLE_ANGLE * self._source.leg_length
        return bool(is_level and cosines.min() > np.cos(_CYCLE_ANGLE / 2))

    def _translate(self, pose: Pose, frames: slice) -> None:
        """Moves the root on the floor as the source's moves, and the pelvis by all that is left."""
        target, shifts = self._target, self._shifts[frames]
        if self._root_travels:
            joint, rest = target.floor_root, target.skeleton.heads[target.floor_root]
            wanted = rest + self._scale * (self._their_root[frames] - self._root_origin)
            shifts = shifts - self._move(pose, joint, lambda heads: wanted - heads)
        self._move(pose, target.root, lambda _: shifts)

    def _move(self, pose: Pose, joint: int, moves_for: Callable[[Doubles], Doubles]) -> Doubles:
        """Moves a joint above the legs by what `moves_for` gives for its heads. Returns that."""
        limb = self._limbs[0]
        at, own = limb.joints.index(joint), limb.own(pose)
        own.rotations[:, at], own.scales[:, at] = (1, 0, 0, 0), 1
        matrices = limb.skeleton.joint_matrices(own)[:, at, :3]
        moves, axes = moves_for(matrices[..., 3]), matrices[..., :3]
        is_flat = (
            np.linalg.det(axes) == 0
        )  # A joint that is scaled to nothing cannot move anything.
        axes[is_flat] = np.eye(3)
        pose.translations[:, joint] += np.linalg.solve(axes, moves[..., None])[..., 0]
        return moves

    def _hold_feet(self, pose: Pose, frames: slice) -> None:
        target, shares = self._target, feet.above_the_floor(self._contacts)[frames]
        for leg in target.legs:
            limb = self._limbs[leg]
            limb.move(pose, self._offsets[frames, leg])
            if not self._settings.is_replica:
                feet.keep_sole_up(target, limb, pose, self._flesh.soles[leg], shares[:, leg])
            carrier = limb.joints.index(target.carriers[leg, target.contact])
            skinning = limb.skeleton.skinning_matrices(limb.own(pose))[:, carrier, :3]
            self._planted[frames, leg] = skinning @ [*target.corners[leg, target.contact], 1]

    def _correct_arms(self, pose: Pose, frames: slice) -> None:
        target, theirs, own = self._target, self._theirs[frames], self._own[frames]
        moves, elbows = np.zeros((len(own), 2, 3)), [None, None]
        if self._settings.lock_hands and not self._settings.is_replica:
            moves += hands.meeting_offsets(self._source, target, theirs, own)
            moves += hands.floor_offsets(target, self._heights(theirs[:, 2:, END]), own)
        if self._settings.keep_arms_out:
            moves, pushes = hands.arms_out(target, self._flesh.sections, own, moves)
            elbows = list(pushes.swapaxes(0, 1))
        for arm, limb in enumerate(self._limbs[2:]):
            limb.move(pose, moves[:, arm], elbows[arm])


def _thrice(points: Doubles, up: Doubles) -> Doubles:
    """Returns a cycle's points with those of the cycle before it and of the cycle after it."""
    first, last = (
        points[end, ::2, TOP].sum(axis=0) - points[end, 1::2, TOP].sum(axis=0) for end in (0, -1)
    )
    yaw = np.arctan2(np.cross(first, last) @ up, first @ last - (first @ up) * (last @ up))
    turn = rotations.to_matrix(rotations.from_vector(yaw * up))
    start, end = points[[0, -1], :2, TOP].mean(axis=1)
    return np.concatenate(
        [(points[:-1] - end) @ turn + start, points, (points[1:] - start) @ turn.T + end]
    )
