"""Finds out what each control of a rig does, by turning it and moving it in the host."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from osteo import rotations
from osteo._anatomy.build import unit
from osteo._anatomy.controls import rigify_mechanism
from osteo._base.arrays import Bools, Doubles
from osteo._host.rig_body import RigBody
from osteo._model.skeleton import Skeleton

# The host's own evaluation: from each bone's local transform to its matrix in model space.
Evaluate: TypeAlias = Callable[[Doubles], Doubles]

# The trial turn has little twist, since rigs often spread a twist over several bones.
_TURN = np.array([0.25, 0.08, 0.18])
_MOVE = 0.02  # The length of the trial move, as a fraction of the body's size.
_SLACK = 0.3  # A bone follows a control if it misses its motion by less than this share of it.


@dataclass(frozen=True)
class Bones:
    """What a host knows of a rig's bones without evaluating it. All is by bone.

    Attributes:
        turns: (bones, 3): whether the user may turn it about each of its axes.
        moves: (bones, 3): whether the user may move it along each axis.
        location_axes: (bones, 3, 3): the axes of its location, in its own frame at rest.
        dependents: The bones that read its transform, as children or by constraints and drivers.
    """

    turns: Bools
    moves: Bools
    location_axes: Doubles
    dependents: Sequence[Collection[int]]

    def reach(self, bone: int) -> set[int]:
        """Returns the bone and all that may move with it."""
        found, waiting = {bone}, [bone]
        for one in waiting:
            waiting += set(self.dependents[one]) - found
            found.update(self.dependents[one])
        return found

    def location_for(self, bone: int, posed: Doubles, basis: Doubles, move: Doubles) -> Doubles:
        """Returns the change of a bone's location that moves it by a vector in model space."""
        axes = posed[:3, :3] @ np.linalg.pinv(basis[:3, :3]) @ self.location_axes[bone]
        change: Doubles = np.linalg.pinv(axes) @ move * self.moves[bone]
        return change


@dataclass(frozen=True)
class Trial:
    """What one turn or one move of a control did.

    Attributes:
        followers: By joint of the body, whether it turned or moved just as the control did.
        turned: By joint, whether it turned at all.
        shifted: By joint, whether its head moved at all.
        carried: By bone of the rig, whether it turned or moved just as the control did.
        disturbance: How many joints, and how many bones, changed in any way.
        stretches: By limb, whether a segment changed its length.
        swivels: By limb, whether it turned about the line between its ends, which stayed.
    """

    followers: Bools
    turned: Bools
    shifted: Bools
    carried: Bools
    disturbance: tuple[int, int]
    stretches: list[bool]
    swivels: list[bool]


class Trials:
    """The trials of a rig's candidates for controls, from the pose in which all are at rest.

    Attributes:
        neutral: (bones, 4, 4): the rig's matrices in that pose.
        turning: By candidate, what turning it did. One that did nothing to the body is left out.
        moving: The same for moving it.
    """

    def __init__(
        self,
        body: RigBody,
        bones: Bones,
        candidates: Iterable[int],
        bases: Doubles,
        evaluate: Evaluate,
    ) -> None:
        self.body, self.bones, self._evaluate = body, bones, evaluate
        watched = {*body.witnesses.tolist()}
        reaches = {bone: bones.reach(bone) for bone in candidates}
        self._reaches = {bone: own for bone, own in reaches.items() if not watched.isdisjoint(own)}
        self._bases = bases.copy()
        self._bases[list(self._reaches)] = np.eye(4)
        self.neutral = evaluate(self._bases)
        self._frames = body.frames(self.neutral)
        self._limb_frames = body.limb_frames(self._frames)
        self.turning = self._try([bone for bone in self._reaches if bones.turns[bone].any()], True)
        self.moving = self._try([bone for bone in self._reaches if bones.moves[bone].any()], False)
        del self._evaluate

    def _try(self, candidates: list[int], is_turn: bool) -> dict[int, Trial]:
        """Candidates that cannot affect the same bones are tried together, in one evaluation."""
        groups: list[tuple[list[int], set[int]]] = []
        for bone in sorted(candidates, key=lambda bone: -len(self._reaches[bone])):
            reach = self._reaches[bone]
            group = next((group for group in groups if group[1].isdisjoint(reach)), None)
            if group is None:
                groups.append(group := ([], set()))
            group[0].append(bone)
            group[1].update(reach)
        trials = {}
        for members, _ in groups:
            bases = self._bases.copy()
            for bone in members:
                if is_turn:
                    turn = unit(_TURN * self.bones.turns[bone]) * np.linalg.norm(_TURN)
                    bases[bone, :3, :3] = rotations.to_matrix(rotations.from_vector(turn))
                else:
                    bases[bone, :3, 3] = self._trial_location(bone)
            matrices = self._evaluate(bases)
            for bone in members:
                own, reached = self.neutral.copy(), list(self._reaches[bone])
                own[reached] = matrices[reached]
                if (trial := self._read(bone, own, is_turn)).disturbance[0]:
                    trials[bone] = trial
        return trials

    def _trial_location(self, bone: int) -> Doubles:
        """The move is one that an IK limb can follow, and that its pole would notice."""
        body, direction = self.body, np.array([0.48, 0.6, 0.64])
        limbs = [
            limb
            for limb in body.figure.limbs
            if body.witnesses[limb.joints[-1]] in self._reaches[bone]
        ]
        if len(limbs) == 1:
            direction = unit(limbs[0].points[0] - limbs[0].points[-1]) + 0.5 * limbs[0].hinge_axis()
        move = _MOVE * body.size * unit(direction)
        return self.bones.location_for(bone, self.neutral[bone], np.eye(4), move)

    def _read(self, control: int, matrices: Doubles, is_turn: bool) -> Trial:
        body, frames = self.body, self.body.frames(matrices)
        length, angle = _MOVE * body.size, float(np.linalg.norm(_TURN))
        bone_turns, bone_moves = _changes(self.neutral, matrices)
        turns, moves = _changes(self._frames, frames)

        def follows(turned: Doubles, moved: Doubles) -> Bools:
            own, others = (bone_turns, turned) if is_turn else (bone_moves, moved)
            missed: Bools = np.linalg.norm(others - own[control], axis=1) < _SLACK * np.linalg.norm(
                own[control]
            )
            return missed

        def changed(turned: Doubles, moved: Doubles) -> tuple[Bools, Bools]:
            return np.linalg.norm(turned, axis=1) > 0.01 * angle, np.linalg.norm(
                moved, axis=1
            ) > 0.1 * length

        stretches, swivels = [], []
        planes = np.linalg.norm((body.limb_frames(frames) - self._limb_frames)[:, :3, 0], axis=1)
        for limb, swivel in zip(body.figure.limbs, planes, strict=True):
            before, after = (body.corners(limb, own) for own in (self._frames, frames))
            lengths = [np.linalg.norm(np.diff(own, axis=0), axis=1) for own in (before, after)]
            stretches.append(bool(np.abs(lengths[1] - lengths[0]).max() > _SLACK * length))
            stays = np.linalg.norm(after - before, axis=1)[[0, -1]].max() < 0.1 * length
            swivels.append(bool(stays and swivel > (_SLACK * angle if is_turn else 1e-3)))
        turned, shifted = changed(turns, moves)
        counts = (turned | shifted).sum(), np.logical_or(*changed(bone_turns, bone_moves)).sum()
        return Trial(
            follows(turns, moves),
            turned,
            shifted,
            follows(bone_turns, bone_moves),
            (int(counts[0]), int(counts[1])),
            stretches,
            swivels,
        )


def candidates(rig: Skeleton, shaped: Bools, driven: Collection[str]) -> list[int]:
    """Returns the bones that may be controls. `shaped` marks those drawn with a shape of their own.

    A bone with no shape is none if it only sits on a free bone that does not deform: that parent is
    the control. A deforming bone that nothing drives is its own control.
    """
    sits_on = np.linalg.norm(rig.heads - rig.heads[rig.parents], axis=1) < 1e-4 * np.ptp(rig.heads)
    is_free = np.array([name not in driven for name in rig.names])
    has_control = sits_on & (rig.parents >= 0) & (is_free & ~rig.deform)[rig.parents]
    is_candidate = (shaped | ~has_control) & (is_free | ~rig.deform)
    is_candidate[rigify_mechanism(rig.names)] = False
    return [*np.flatnonzero(is_candidate).tolist()]


def _changes(before: Doubles, after: Doubles) -> tuple[Doubles, Doubles]:
    """Returns the rotation vectors and the moves, in model space, between two sets of matrices."""
    first, second = (rotations.from_matrix(own[:, :3, :3]) for own in (before, after))
    turns = rotations.to_vector(rotations.multiply(second, rotations.inverse(first)))
    return turns, after[:, :3, 3] - before[:, :3, 3]
