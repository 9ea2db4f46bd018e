"""The table of which joints of a source move each joint of a target, and its use on poses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from osteo import _core, rotations
from osteo._base.arrays import Doubles
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton


class Transfer:
    """Each joint that is given a source takes its rotation from rest in model space.

    That rotation is measured from a rest pose in which the target's bones are aligned with the
    source's, so differences in rest pose, bone roll and twist bones do not matter.

    Args:
        source: The skeleton that moves.
        target: The skeleton to move.
        turn: (3, 3): from the source's model space to the target's.
        scale: The target's size over the source's.
    """

    def __init__(self, source: Skeleton, target: Skeleton, turn: Doubles, scale: float) -> None:
        self.source, self.target, self._turn, self._scale = source, target, turn, scale
        self._links = np.full((len(target), 3), -1, np.int32)
        self._blends, self._bones = np.zeros(len(target)), np.zeros((len(target), 3))
        self._alignments = np.tile(turn.T, (len(target), 1, 1))
        self._slides: dict[int, int] = {}

    @property
    def paired(self) -> set[int]:
        """The target's joints that have a source."""
        return {*np.flatnonzero(self._links[:, 0] >= 0).tolist()}

    @property
    def used(self) -> set[int]:
        """The source's joints that some joint of the target follows."""
        return {*self._links[:, :2].ravel().tolist()} - {-1}

    def pair(self, joint: int, source: int, alignment: Doubles) -> None:
        """Lets a joint follow one of the source's. `alignment` makes them lie alike at rest."""
        self._links[joint], self._alignments[joint] = (source, -1, -1), alignment

    def pair_chains(self, source: Sequence[int], target: Sequence[int], alignment: Doubles) -> None:
        """Lets each joint follow the source's chain, at the same fraction of the chain's length."""
        places = []
        for skeleton, chain in ((self.source, source), (self.target, target)):
            steps = np.linalg.norm(np.diff(skeleton.heads[list(chain)], axis=0), axis=1)
            steps += 1e-9 * steps.sum() or 1
            ends = np.concatenate([[0], np.cumsum(steps)]) / (steps.sum() or 1)
            places.append(np.append((ends[:-1] + ends[1:]) / 2, 1))
        self.pair_by_place(source, target, places, alignment)

    def pair_by_place(
        self,
        source: Sequence[int],
        target: Sequence[int],
        places: Sequence[Doubles],
        alignment: Doubles,
    ) -> None:
        """Does as `pair_chains`, given where along each chain its bones' middles are."""
        for joint, place in zip(target, places[1], strict=True):
            at = float(np.interp(place, places[0], np.arange(len(source))))
            self.pair(joint, source[int(at)], alignment)
            if at % 1:
                self._links[joint, 1], self._blends[joint] = source[int(at) + 1], at % 1

    def source_of(self, joint: int) -> int:
        """Returns the source's joint that a paired joint follows most."""
        first, second = self._links[joint, :2].tolist()
        return int(second if second >= 0 and self._blends[joint] > 0.5 else first)

    def discount(self, joint: int, turn: Doubles) -> None:
        """Lets a paired joint be at rest when its source is turned from rest by this rotation."""
        self._alignments[joint] = turn.T @ self._alignments[joint]

    def alignment_above(self, joint: int) -> Doubles | None:
        """Returns the alignment of the joint's nearest ancestor that has a source, if any has."""
        while (joint := int(self.target.parents[joint])) >= 0:
            if self._links[joint, 0] >= 0:
                return np.array(self._alignments[joint])
        return None

    def aim(self, joint: int, bone: Doubles, direction: int) -> None:
        """Swings a paired joint so that a vector of its rest pose lies along a given direction."""
        self._links[joint, 2], self._bones[joint] = direction, bone

    def slide(self, pairs: Mapping[int, int]) -> None:
        """Lets joints take the translations and scales of their sources too."""
        self._slides |= pairs

    def apply(self, pose: Pose, directions: Doubles | None = None) -> Pose:
        """Returns the target's poses for the source's, and for (frames, aims, 3) directions."""
        count = len(pose.rotations)
        aims = np.zeros((count, 1, 3)) if directions is None else np.ascontiguousarray(directions)
        shape = count, len(self.target)
        result = Pose._around([np.empty((*shape, 4)), np.zeros((*shape, 3)), np.ones((*shape, 3))])
        _core.transfer_rotations(
            (self.source._arrays, self.target._arrays, tuple(rotations.from_matrix(self._turn))),
            (self._links, self._blends, rotations.from_matrix(self._alignments), self._bones),
            pose.rotations,
            aims.shape[1],
            aims,
            result.rotations,
        )
        if not self._slides:
            return result
        moves = np.any(np.any(pose.translations, axis=0), axis=1)
        grows = np.any(np.any(pose.scales != 1, axis=0), axis=1)
        frames = [own.joint_matrices()[:, :3, :3] for own in (self.source, self.target)]
        for joint, source in self._slides.items():
            if moves[source] or grows[source]:
                above = self.alignment_above(joint)
                to_target = self._turn if above is None else above.T
                mapping = np.linalg.pinv(frames[1][joint]) @ to_target @ frames[0][source]
                result.translations[:, joint] = (
                    self._scale * pose.translations[:, source] @ mapping.T
                )
                shares = mapping**2 / np.maximum((mapping**2).sum(axis=1, keepdims=True), 1e-300)
                result.scales[:, joint] = 1 + (pose.scales[:, source] - 1) @ shares.T
        return result
