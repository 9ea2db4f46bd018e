"""Sets a rig's controls so that its body takes a pose, with the host's evaluation as the judge.

Each pass moves every control as its joint still has to move, and the host then shows the result. So
whatever lies between a control and its joint, such as a foot roll or a tweak, is made up for.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from osteo import rotations
from osteo._base.arrays import Doubles
from osteo._host.control_trials import Evaluate, Trials
from osteo._host.controls import Control, Controls

_MOST_PASSES = 8
_TOLERANCE = 5e-5  # A fraction of the body's size.
_STALLED = 0.8  # A pass must shrink the error to this share of it, or the fit ends.


class ControlFit:
    """Fits the controls of one or more states of a rig's switches, such as both FK and IK.

    Attributes:
        controls: All of those, each after any that carries it.
    """

    def __init__(self, states: Sequence[tuple[Trials, Controls]]) -> None:
        self._body, self._bones = states[0][0].body, states[0][0].bones
        found = {
            own.bone: (own, trials) for trials, chosen in states[::-1] for own in chosen.controls
        }
        trial_of = {
            bone: trials.turning.get(bone) or trials.moving[bone]
            for bone, (_, trials) in found.items()
        }
        order = sorted(found, key=lambda bone: (-trial_of[bone].carried.sum(), bone))
        self.controls = [found[bone][0] for bone in order]
        self._carriers = {
            bone: next((up for up in order[:at][::-1] if trial_of[up].carried[bone]), None)
            for at, bone in enumerate(order)
        }
        self._offsets = {
            bone: np.linalg.inv(self._body.frames(trials.neutral)[own.joint]) @ trials.neutral[bone]
            for bone, (own, trials) in found.items()
            if own.kind in ("FK", "IK") and self._body.figure.limb_of(own.joint)
        }
        self._limbs = {own.joint: self._body.figure.limb_of(own.joint) for own in self.controls}

    def solve(
        self, wanted: Doubles, bases: Doubles, shown: Doubles, evaluate: Evaluate
    ) -> tuple[Doubles, Doubles]:
        """Returns the bones' local transforms for a pose, and the joints' matrices that they give.

        Args:
            wanted: (joints, 4, 4): the matrices that the body's joints should have.
            bases: (bones, 4, 4): the local transforms to start from.
            shown: (bones, 4, 4): the rig's matrices for those.
            evaluate: The host's evaluation.
        """
        frames = self._body.frames(shown)
        error = self._error(wanted, frames)
        best = error, bases, frames
        for count in range(_MOST_PASSES):
            if best[0] < _TOLERANCE * self._body.size:
                break
            bases = self._improve(wanted, bases, shown, frames, is_first=not count)
            shown = evaluate(bases)
            frames = self._body.frames(shown)
            before, error = error, self._error(wanted, frames)
            if error < best[0] or not count:
                best = error, bases, frames
            if count > 1 and error > _STALLED * before:
                break
        return best[1:]

    def changed(
        self, before: Doubles, after: Doubles, *, every: bool
    ) -> tuple[list[int], list[int]]:
        """Returns the bones whose rotations, and those whose locations, differ in any frame.

        Both arrays are (frames, bones, 4, 4) local transforms. With `every`, the channels that the
        controls are set by count too, even if they have stayed.
        """
        gaps = np.abs(after - before).max(axis=0)
        turned, moved = (
            gaps[:, :3, :3].max(axis=(1, 2)) > 1e-4,
            gaps[:, :3, 3].max(axis=1) > 2e-5 * self._body.size,
        )
        for control in self.controls if every else ():
            turned[control.bone] |= control.turns
            moved[control.bone] |= control.moves
        return np.flatnonzero(turned).tolist(), np.flatnonzero(moved).tolist()

    def _error(self, wanted: Doubles, frames: Doubles) -> float:
        """The root of the summed squares of all that the controls can still mend."""
        misses, lever = self._body.misses(wanted, frames), 0.02 * self._body.size
        twists = lever * np.linalg.norm((wanted - frames)[:, :3, 0], axis=1)
        errors = [
            2 * lever * self._swivel(own, wanted, frames)
            if own.kind == "POLE"
            else misses[own.joint] + own.turns * twists[own.joint] * bool(self._limbs[own.joint])
            for own in self.controls
        ]
        return float(np.linalg.norm(errors))

    def _swivel(self, pole: Control, wanted: Doubles, frames: Doubles) -> float:
        """Returns the angle by which the pole's limb must still turn about its own line."""
        if (limb := self._limbs[pole.joint]) is None:
            return 0.0
        goal, now = (self._body.limb_frame(limb, own)[:3, :3] for own in (wanted, frames))
        change = now.T @ goal
        return float(np.arctan2(change[0, 2] - change[2, 0], change[0, 0] + change[2, 2]))

    def _improve(
        self, wanted: Doubles, bases: Doubles, shown: Doubles, frames: Doubles, *, is_first: bool
    ) -> Doubles:
        goals = self._goals(wanted, shown, frames, is_first=is_first)
        improved, motions = self._place(goals, bases, shown)
        # A pelvis may turn about a pivot of its own, so the body is moved to make up for that.
        root = self._body.figure.root
        carrying = [own for own in self.controls if own.joint == root and own.bone in motions]
        if len(carrying) > 1 and carrying[0].kind == "BODY":
            reached = motions[carrying[-1].bone] @ frames[root, :, 3]
            goals[carrying[0].bone][:3, 3] += wanted[root, :3, 3] - reached[:3]
            improved, _ = self._place(goals, bases, shown)
        for pole in self.controls:
            # A swivel is relative to the limb's IK, which is not yet in its place in the first pass.
            if pole.kind == "POLE" and pole.turns and not is_first and self._limbs[pole.joint]:
                improved[pole.bone] = self._swiveled(pole, bases[pole.bone], shown, wanted, frames)
        return improved

    def _goals(
        self, wanted: Doubles, shown: Doubles, frames: Doubles, *, is_first: bool
    ) -> dict[int, Doubles]:
        """Returns the matrix that each control should have, except those that swivel a limb."""
        motions, goals = wanted @ np.linalg.inv(frames), {}
        is_off = (
            np.abs((motions - np.eye(4))[:, :3] / [1, 1, 1, self._body.size]).max(axis=(1, 2))
            > 1e-4
        )
        for control in self.controls:
            bone, joint, limb = control.bone, control.joint, self._limbs[control.joint]
            if control.kind == "POLE":
                if limb and control.moves:
                    goal, now = (self._body.limb_frame(limb, own) for own in (wanted, frames))
                    goals[bone] = goal @ np.linalg.inv(now) @ shown[bone]
            elif is_first and is_off[joint] and bone in self._offsets:
                # A target that is out of its limb's reach, or is switched off, is far from its joint.
                goals[bone] = wanted[joint] @ self._offsets[bone]
            else:
                goals[bone] = motions[joint] @ shown[bone]
            if control.kind in ("BODY", "IK") and not control.turns:
                ends = (
                    self._body.corners(limb, own)[-1] if limb else own[joint, :3, 3]
                    for own in (wanted, frames)
                )
                goals[bone][:3, 3] = shown[bone, :3, 3] + np.subtract(*ends)
        return goals

    def _place(
        self, goals: dict[int, Doubles], bases: Doubles, shown: Doubles
    ) -> tuple[Doubles, dict[int, Doubles]]:
        """Returns local transforms for the goals, and the motion that each control should then make."""
        bases, motions = bases.copy(), {}
        controls = [own for own in self.controls if own.bone in goals]
        bones = [own.bone for own in controls]
        inverses = np.linalg.pinv(shown[bones])
        turned = _rotations(np.array([goals[bone] for bone in bones]))
        shown_turned, base_turned = _rotations(shown[bones]), _rotations(bases[bones])
        for at, control in enumerate(controls):
            bone = control.bone
            carrying = motions.get(self._carriers[bone], np.eye(4))
            posed = carrying @ shown[bone]
            if control.moves:
                move = goals[bone][:3, 3] - posed[:3, 3]
                bases[bone, :3, 3] += self._bones.location_for(bone, posed, bases[bone], move)
                posed[:3, 3] += move
            if control.turns:
                turn = (carrying[:3, :3] @ shown_turned[at]).T @ turned[at]
                if not self._bones.turns[bone].all():
                    vector = (
                        rotations.to_vector(rotations.from_matrix(turn)) * self._bones.turns[bone]
                    )
                    turn = rotations.to_matrix(rotations.from_vector(vector))
                bases[bone, :3, :3] = (
                    base_turned[at] @ turn @ base_turned[at].T @ bases[bone, :3, :3]
                )
                before = carrying[:3, :3] @ shown_turned[at]
                posed[:3, :3] = before @ turn @ before.T @ posed[:3, :3]
            motions[bone] = posed @ inverses[at]
        return bases, motions

    def _swiveled(
        self, pole: Control, basis: Doubles, shown: Doubles, wanted: Doubles, frames: Doubles
    ) -> Doubles:
        limb = self._limbs[pole.joint]
        assert limb is not None
        along = self._body.limb_frame(limb, frames)[:3, 1] @ _rotations(shown[pole.bone])
        along *= self._bones.turns[pole.bone]
        axis = np.eye(3)[np.abs(along).argmax()] * np.sign(along[np.abs(along).argmax()])
        turn = rotations.to_matrix(rotations.from_vector(axis * self._swivel(pole, wanted, frames)))
        own, swiveled = _rotations(basis), basis.copy()
        swiveled[:3, :3] = own @ turn @ own.T @ basis[:3, :3]
        return swiveled


def _rotations(matrices: Doubles) -> Doubles:
    """Returns the (..., 3, 3) rotations of (..., 4, 4) matrices, without their scale."""
    return rotations.to_matrix(rotations.from_matrix(matrices[..., :3, :3]))
