"""Sets a rig's controls so that its body takes a pose, with the host's evaluation as the judge.

Each pass moves every control as its joint still has to move, and the host then shows the result. So
whatever lies between a control and its joint, such as a foot roll or a tweak, is made up for.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import dist
from typing import NamedTuple

import numpy as np

from osteo import rotations
from osteo._base.arrays import Doubles
from osteo._host.control_trials import Evaluate, Trials
from osteo._host.controls import Control, Controls

_MOST_PASSES = 12
_TOLERANCE = 5e-5  # A fraction of the body's size.
_LEVER = 0.1  # An error of one radian counts as this fraction of that size.
_STALLED = 0.8  # A pass must shrink the error to this share of it, or the fit ends.


class _View(NamedTuple):
    """A pose of the body: its joints' matrices, those without scale, and its limbs' planes."""

    joints: Doubles
    rigid: Doubles
    limbs: Doubles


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
            bone: next((up for up in order[:at][::-1] if trial_of[up].carried[bone]), -1)
            for at, bone in enumerate(order)
        }
        self._offsets = {
            bone: np.linalg.pinv(self._body.frames(trials.neutral)[own.joint])
            @ trials.neutral[bone]
            for bone, (own, trials) in found.items()
            if own.kind in ("FK", "IK") and self._body.figure.limb_of(own.joint)
        }
        figure = self._body.figure
        # The controls from the one that carries the body down to the one that turns the pelvis.
        self._pelvis_chain: list[Control] = []
        turners = [
            own.bone for own in self.controls if own.joint == figure.root and own.kind == "FK"
        ]
        carrier = turners[-1] if turners else -1
        while carrier >= 0:
            self._pelvis_chain.insert(0, found[carrier][0])
            carrier = self._carriers[carrier]
        if self._pelvis_chain and self._pelvis_chain[0].kind != "BODY":
            self._pelvis_chain = []
        index_of = {limb.joints[0]: index for index, limb in enumerate(figure.limbs)}
        # By control: the index of the limb that its joint is in.
        self._limb_of = {
            own.bone: index_of[limb.joints[0]]
            for own in self.controls
            if (limb := figure.limb_of(own.joint))
        }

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
        goal, now = self._view(wanted), self._view(self._body.frames(shown))
        errors, tolerance = self._errors(goal, now), _TOLERANCE * self._body.size
        best = np.linalg.norm(errors), bases, now.joints
        for count in range(_MOST_PASSES):
            if best[0] < tolerance:
                break
            bases = self._improve(goal, now, bases, shown, is_first=not count)
            shown = evaluate(bases)
            now = self._view(self._body.frames(shown))
            before, errors = errors, self._errors(goal, now)
            if np.linalg.norm(errors) < best[0] or not count:
                best = np.linalg.norm(errors), bases, now.joints
            # Where each control adds to the next, as along a tail, a pass settles only one more.
            has_settled = (errors > tolerance).sum() < (before > tolerance).sum()
            if (
                count > 1
                and not has_settled
                and np.linalg.norm(errors) > _STALLED * np.linalg.norm(before)
            ):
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

    def _view(self, joints: Doubles) -> _View:
        rigid = joints.copy()
        rigid[:, :3, :3] /= np.maximum(
            np.linalg.norm(joints[:, :3, :1], axis=1, keepdims=True), 1e-300
        )
        return _View(joints, rigid, self._body.limb_frames(joints))

    def _end(self, limb: int, view: _View) -> Doubles:
        end: Doubles = self._body.corners(self._body.figure.limbs[limb], view.joints)[-1]
        return end

    def _errors(self, goal: _View, now: _View) -> Doubles:
        """Returns all that the controls can still mend, as lengths."""
        x, y, _, places = np.linalg.norm((goal.rigid - now.rigid)[:, :3], axis=1).T
        swivels, lever, errors = _swivels(goal, now), _LEVER * self._body.size, []
        for control in self.controls:
            joint, limb = control.joint, self._limb_of.get(control.bone)
            if control.kind == "POLE":
                errors.append(0 if limb is None else lever / 4 * swivels[limb])
            elif control.kind == "IK" and limb is not None:
                ends = [self._end(limb, own) for own in (goal, now)]
                errors += [dist(*ends), lever * control.turns * (x[joint] + y[joint])]
            else:  # A spine's twist is left out, since rigs smooth it over the bones.
                angle = y[joint] + x[joint] * (limb is not None)
                errors += [places[joint] * (control.moves and control.kind != "AIM"), lever * angle]
        return np.array(errors, float)

    def _improve(
        self, goal: _View, now: _View, bases: Doubles, shown: Doubles, *, is_first: bool
    ) -> Doubles:
        goals = self._goals(goal, now, shown, is_first=is_first)
        # A pelvis may turn about a pivot of its own, so the body is moved to make up for that.
        root = self._body.figure.root
        if self._pelvis_chain:
            motions = self._place(self._pelvis_chain, goals, bases, shown)[1]
            reached = motions[self._pelvis_chain[-1].bone] @ now.joints[root, :, 3]
            goals[self._pelvis_chain[0].bone][:3, 3] += goal.joints[root, :3, 3] - reached[:3]
        improved, _ = self._place(
            [own for own in self.controls if own.bone in goals], goals, bases, shown
        )
        # A swivel is relative to its limb's IK, which the first pass has yet to put in place.
        for pole in self.controls if not is_first else ():
            if pole.kind == "POLE" and pole.turns and pole.bone in self._limb_of:
                limb = self._limb_of[pole.bone]
                along = (
                    now.limbs[limb, :3, 1] @ shown[pole.bone, :3, :3] * self._bones.turns[pole.bone]
                )
                improved[pole.bone] = _twisted(bases[pole.bone], along, _swivels(goal, now)[limb])
        return improved

    def _goals(
        self, goal: _View, now: _View, shown: Doubles, *, is_first: bool
    ) -> dict[int, Doubles]:
        """Returns the matrix that each control should have, except those that swivel a limb."""
        motions, goals = goal.rigid @ np.linalg.pinv(now.rigid), {}
        gaps = np.abs((goal.rigid - now.rigid)[:, :3] / [1, 1, 1, self._body.size])
        is_off = gaps.max(axis=(1, 2)) > 1e-4
        for control in self.controls:
            bone, joint, limb = control.bone, control.joint, self._limb_of.get(control.bone)
            if control.kind == "POLE":
                if limb is not None and control.moves:
                    goals[bone] = goal.limbs[limb] @ np.linalg.pinv(now.limbs[limb]) @ shown[bone]
            elif control.kind in ("BODY", "IK") and not control.turns:
                ends = [
                    own.joints[joint, :3, 3] if limb is None else self._end(limb, own)
                    for own in (goal, now)
                ]
                goals[bone] = shown[bone].copy()
                goals[bone][:3, 3] += ends[0] - ends[1]
            elif is_first and is_off[joint] and bone in self._offsets:
                # A target that is out of reach, or is switched off, is far from its joint.
                goals[bone] = goal.joints[joint] @ self._offsets[bone]
            else:
                goals[bone] = motions[joint] @ shown[bone]
        return goals

    def _place(
        self, controls: list[Control], goals: dict[int, Doubles], bases: Doubles, shown: Doubles
    ) -> tuple[Doubles, dict[int, Doubles]]:
        """Returns local transforms for the goals, and the motion that each control then makes."""
        bases = bases.copy()
        motions: dict[int, Doubles] = {}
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


def _swivels(goal: _View, now: _View) -> Doubles:
    """Returns the angle by which each limb must still turn about its own line."""
    change = now.limbs[:, :3, :3].swapaxes(1, 2) @ goal.limbs[:, :3, :3]
    angles: Doubles = np.arctan2(
        change[:, 0, 2] - change[:, 2, 0], change[:, 0, 0] + change[:, 2, 2]
    )
    return angles


def _twisted(basis: Doubles, along: Doubles, angle: float) -> Doubles:
    """Returns a local transform turned about the one of its own axes that is nearest to `along`."""
    axis = np.sign(along) * (np.arange(3) == np.abs(along).argmax())
    own, twisted = _rotations(basis), basis.copy()
    turn = rotations.to_matrix(rotations.from_vector(axis * angle))
    twisted[:3, :3] = own @ turn @ own.T @ basis[:3, :3]
    return twisted


def _rotations(matrices: Doubles) -> Doubles:
    """Returns the (..., 3, 3) rotations of (..., 4, 4) matrices, without their scale."""
    return rotations.to_matrix(rotations.from_matrix(matrices[..., :3, :3]))
