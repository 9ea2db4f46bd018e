"""Chooses the controls that pose a rig's body, from what each did in its trials.

Rigs have more controls than they need. One is chosen for each joint: the IK target of a limb that
has one, and otherwise the control that turns the joint and disturbs the least else.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from math import dist
from typing import Literal, TypeAlias

import numpy as np

from osteo._anatomy import Role
from osteo._anatomy.figure import Segments
from osteo._host.control_trials import Trial, Trials

Kind: TypeAlias = Literal["BODY", "FK", "IK", "POLE", "AIM"]


@dataclass(frozen=True)
class Control:
    """A bone of the rig that is set so that one joint of the body gets its pose.

    Attributes:
        bone: The control's index in the rig.
        joint: The joint of the body. For a pole it is the top of the limb.
        kind: "BODY" carries the trunk, "FK" turns its joint, "IK" places the end of a limb, "POLE"
            swivels a limb, and "AIM" is a point that its joint looks at.
        turns: Whether its rotation is set.
        moves: Whether its location is set.
    """

    bone: int
    joint: int
    kind: Kind
    turns: bool
    moves: bool


class Controls:
    """The controls of a rig, as its limbs are switched in the trials.

    Args:
        trials: What the candidates did.
        edits: By control, the joint and the kind that the user gives it, or `None` never to use it.
            An edit replaces what is found for that control and that joint, unless the control does
            nothing now.

    Attributes:
        controls: Those chosen.
        solved: The joints that the rig itself poses between its controls, as IK does a knee.
        held: The joints that only go along with a control of another joint.
    """

    def __init__(self, trials: Trials, edits: Mapping[int, tuple[int, Kind] | None]) -> None:
        self._trials, self._figure = trials, trials.body.figure
        self._turning, self._moving = (
            {bone: trial for bone, trial in own.items() if bone not in edits}
            for own in (trials.turning, trials.moving)
        )
        self.controls = [
            self._edited(bone, *edit)
            for bone, edit in edits.items()
            if edit and (bone in trials.turning or bone in trials.moving)
        ]
        self.solved: set[int] = set()
        for index, limb in enumerate(self._figure.limbs):
            self._choose_ik(index, limb)
        self._choose_body()
        self._covered = self._choose_fk()
        self._choose_aims()
        self._place_chain_ends()
        self.held = self._covered - self.settable

    @property
    def settable(self) -> set[int]:
        """The joints that can be given any rotation."""
        return self.solved | {own.joint for own in self.controls if own.turns or own.kind == "AIM"}

    def stands_for(self, bone: int) -> int | None:
        """Returns the joint that a user means by a bone of the rig, if it bears on the body."""
        body = self._trials.body
        if self._is_above_body(bone):
            return None
        if bone in body.bones or body.rig.deform[bone]:
            return body.nearest(bone) if body.has_part(bone) else None
        for control in (own for own in self.controls if own.bone == bone):
            return control.joint
        if (trial := self._trials.turning.get(bone)) and trial.followers.any():
            tops = list(self._tops(np.flatnonzero(trial.followers).tolist()))
            if trial.followers[self._figure.root] or len(tops) == 1:
                return self._figure.root if trial.followers[self._figure.root] else tops[0]
        reach = self._trials.bones.reach(bone)
        joints = [joint for joint, own in enumerate(body.bones.tolist()) if own in reach]
        if not joints:
            return None
        # A control that lies far out from a knee or an elbow is a pole that is switched off.
        joint = body.closest(bone, joints)
        limb, gap = (
            self._figure.limb_of(joint),
            dist(body.skeleton.heads[joint], body.rig.heads[bone]),
        )
        return limb.joints[0] if limb and joint in limb.joints and gap > limb.length / 4 else joint

    def aimed_by(self, bone: int) -> list[int]:
        """Returns the joints that look at a bone, as both eyes do at their common target."""
        trial = self._trials.moving.get(bone)
        aimed = [own.joint for own in self.controls if own.kind == "AIM"]
        return [
            joint for joint in aimed if trial and trial.turned[joint] and not trial.shifted[joint]
        ]

    def without(self, joints: Collection[int]) -> Controls:
        """Returns a copy that leaves the controls of some joints alone."""
        fewer = copy(self)
        fewer.controls = [own for own in self.controls if own.joint not in joints]
        fewer.solved = self.solved.difference(joints)
        return fewer

    def _is_above_body(self, bone: int) -> bool:
        """Whether the bone is a root, which carries the control that carries the body."""
        trial = self._trials.moving.get(bone)
        movers = [own.bone for own in self.controls if own.kind == "BODY"]
        return bool(trial and bone not in movers and trial.carried[movers].any())

    def _edited(self, bone: int, joint: int, kind: Kind) -> Control:
        turning, moves = self._trials.turning.get(bone), bone in self._trials.moving
        if kind == "POLE":
            limb = self._figure.limb_of(joint)
            return Control(bone, limb.joints[0] if limb else joint, kind, not moves, moves)
        if kind in ("FK", "AIM"):
            return Control(bone, joint, kind, kind == "FK", kind == "AIM")
        return Control(bone, joint, kind, bool(turning and turning.followers[joint]), True)

    def _has(self, joint: int, *kinds: Kind) -> bool:
        return any(own.joint == joint and own.kind in kinds for own in self.controls)

    def _add(self, control: Control) -> None:
        self.controls.append(control)
        self._turning.pop(control.bone, None)
        self._moving.pop(control.bone, None)

    def _choose_ik(self, index: int, limb: Segments) -> None:
        top, end, deform = limb.joints[0], limb.last, self._trials.body.rig.deform
        targets = {
            bone: trial
            for bone, trial in self._moving.items()
            if trial.turned[limb.joints].any()
            and not (trial.shifted[top] or trial.stretches[index])
            and (trial.followers[end] if limb.end >= 0 else not trial.swivels[index])
        }
        if targets and not self._has(end, "IK"):
            # Pivots for rolling a foot move it too, but the outermost control is the one to key.
            self._add(self._edited(max(targets, key=lambda b: targets[b].disturbance), end, "IK"))
        if not self._has(end, "IK"):
            return
        self.solved.update(limb.joints)
        for trials, turns in ((self._moving, False), (self._turning, True)):
            poles = {
                bone: trial
                for bone, trial in trials.items()
                if trial.swivels[index] and not (trial.stretches[index] or deform[bone])
            }
            if poles and not self._has(top, "POLE"):
                self._add(Control(_least_disturbing(poles)[0], top, "POLE", turns, not turns))

    def _choose_body(self) -> None:
        root = self._figure.root
        trunk = [root, *self._figure.spine]
        movers = {bone: own for bone, own in self._moving.items() if own.followers[trunk].all()}
        if movers and not self._has(root, "BODY"):
            self._add(self._edited(_least_disturbing(movers)[0], root, "BODY"))

    def _choose_fk(self) -> set[int]:
        """Gives each control the topmost joint that follows it and no smaller control.

        Returns the joints that follow any chosen control.
        """
        turning, can_turn = self._trials.turning, self._trials.bones.turns
        covered = {own.joint for own in self.controls if own.turns and own.kind == "FK"}
        for control in (own for own in self.controls if own.kind == "IK" and own.turns):
            covered.add(control.joint)
        # IK poses the first two segments of its limb. A control may still turn a hock.
        ik_limbs = [limb for limb in self._figure.limbs if limb.joints[0] in self.solved]
        taken = {joint for limb in ik_limbs for joint in limb.joints[:2]}
        chosen = {own.bone for own in self.controls if own.turns and own.kind != "POLE"}
        trials = {bone: turning[bone] for bone in {*self._turning, *chosen} if bone in turning}
        for bone in _least_disturbing(trials):
            followers = {*np.flatnonzero(trials[bone].followers).tolist()} - taken
            own = followers - covered
            if trials[bone].followers[self._figure.root]:
                own &= {self._figure.root, *self._figure.spine}
            # A control that only twists, as a tweak does, cannot aim a bone.
            if bone not in chosen and own and can_turn[bone, ::2].any():
                self._add(Control(bone, next(self._tops(own)), "FK", True, False))
            elif bone not in chosen:
                continue
            covered |= followers
        return covered

    def _choose_aims(self) -> None:
        settable = self.settable
        for joint in np.flatnonzero(np.isin(self._figure.roles, (Role.EYE, Role.HEAD))).tolist():
            aims = {
                b: own
                for b, own in self._moving.items()
                if own.turned[joint] and not own.shifted[joint]
            }
            if aims and joint not in settable:
                self._add(Control(_least_disturbing(aims)[0], joint, "AIM", False, True))

    def _place_chain_ends(self) -> None:
        """Lets a control move its joint too if no control turns those above, as in spline IK."""
        turned = self._turned_by_controls()
        for index, control in enumerate(self.controls):
            moving = self._trials.moving.get(control.bone)
            if control.kind != "FK" or not (moving and moving.followers[control.joint]):
                continue
            between = []
            for joint in self._figure.ancestry(control.joint)[1:]:
                if joint in turned or joint == self._figure.root or not moving.turned[joint]:
                    break
                between.append(joint)
            if between:
                self.controls[index] = replace(control, moves=True)
                self.solved.update(between)

    def _turned_by_controls(self) -> set[int]:
        trials = (
            self._trials.turning.get(own.bone)
            for own in self.controls
            if own.turns and own.kind in ("FK", "IK")
        )
        return self.solved.union(*(np.flatnonzero(own.followers).tolist() for own in trials if own))

    def _tops(self, joints: Iterable[int]) -> Iterator[int]:
        """Yields the joints whose parents are not among them, nearest to the root first."""
        given = set(joints)
        tops = (joint for joint in given if self._figure.parents[joint] not in given)
        return iter(sorted(tops, key=lambda joint: (len(self._figure.ancestry(joint)), joint)))


def _least_disturbing(trials: Mapping[int, Trial]) -> list[int]:
    return sorted(trials, key=lambda bone: (trials[bone].disturbance, bone))
