"""Drag Pose: the tip of one joint is dragged, the body follows, and pinned joints stay.

A host makes a `DragSolver` when a drag begins, and calls its `pose` whenever the mouse moves.
Joints are given by name.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from osteo import ik, rotations
from osteo._anatomy.build import unit
from osteo._anatomy.figure import Figure
from osteo._anatomy.sides import flipped, joint_images
from osteo._base.arrays import Doubles
from osteo._host.drag_balance import Support
from osteo._host.drag_habits import Habits, ease
from osteo._host.posing import ancestors
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton
from osteo.ik._posture import Posture, relink

_CONTINUATION_STEPS = 5  # The goal moves in steps, so that the pose stays near the first one.
_DRAGGED_COMPLIANCE = 8.0  # A limb that is dragged gives this much more, to spare the trunk.
_PIN_WEIGHT = 100  # The weight of a pin's position and orientation, where the drag's is 1.
_HEAD_LEVEL, _LIMB_LEVEL, _SOLE_LEVEL = 15.0, 12.0, 0.8  # Weights, beside a shoulder's effort of 1.


@dataclass(frozen=True, kw_only=True)
class Drag:
    """What is dragged, and how the body may follow.

    Attributes:
        joint: The dragged joint.
        point: (3,): the dragged point in model space, as posed when the drag begins.
        up: (3,): the direction against gravity, in model space.
        pinned: The joints that stay. A pin on a dragged joint is ignored.
        chain_length: How many joints follow, or 0 for the whole body.
        free_root: Whether the top of the chain is pulled along. A whole body with pins always is.
        mirror: Whether the joint's image on the other side makes the mirrored move.
        balance: Whether the weight stays over the pinned feet.
        keep_rotation: Whether the dragged joint keeps its orientation as it moves.
        natural_limits: Whether joints keep to the body's own limits.
        limits: By joint, a limit in place of the natural one.
        stiffness: By joint, (3,) from 0 to 1. Unless all 0, it replaces a natural stiffness.
        driven: The joints that the host cannot set. The chain ends below the first.
        anchored: The joints whose location the host cannot set.
    """

    joint: str
    point: Doubles
    up: Doubles
    pinned: Collection[str] = ()
    chain_length: int = 0
    free_root: bool = False
    mirror: bool = False
    balance: bool = True
    keep_rotation: bool = False
    natural_limits: bool = True
    limits: Mapping[str, ik.Limit] = field(default_factory=dict)
    stiffness: Mapping[str, Doubles] = field(default_factory=dict)
    driven: Collection[str] = ()
    anchored: Collection[str] = ()


class DragSolver:
    """Poses a skeleton for a drag. The pose depends only on the offset, so going back undoes it.

    Args:
        skeleton: The whole skeleton.
        start: The pose when the drag began.
        drag: What is dragged.

    Attributes:
        chain: The names of the dragged joint and of the ancestors that follow it.
        longest_chain: How many those would be for the whole body.
        stopped_by: The driven joint that cut the chain short, if any.
        rotated: The names of all the joints that may turn.
        is_reached: Whether the last `pose` met the goals.
        translated: The names of the joints whose locations may change.
    """

    def __init__(self, skeleton: Skeleton, start: Pose, drag: Drag) -> None:
        self._figure = figure = Figure(skeleton)
        self._drag, self._up = drag, unit(drag.up)
        self._start = relink(start, skeleton, figure.linked)
        self._matrices = figure.linked.joint_matrices(self._start)
        self._skinning = figure.linked.skinning_matrices(self._start)
        self._dragged = [skeleton.index(drag.joint)]
        if drag.mirror:
            self._dragged += {_image(figure, self._dragged[0])} - {*self._dragged}
        lines = [self._line(joint) for joint in self._dragged]
        cut = [line[: drag.chain_length or None] for line in lines]
        stops = [
            next((j for j in line[1:] if skeleton.names[j] in drag.driven), -1) for line in cut
        ]
        chains = [
            line[: line.index(j)] if j >= 0 else line for line, j in zip(cut, stops, strict=True)
        ]
        self.longest_chain, self.is_reached = len(lines[0]), True
        self.stopped_by = skeleton.names[stops[0]] if stops[0] >= 0 else None
        tops, moving = {chain[-1] for chain in chains}, {j for chain in chains for j in chain}

        def is_carried(joint: int) -> bool:
            return not tops.isdisjoint(figure.ancestry(joint))

        pinned = map(skeleton.index, drag.pinned)
        self._pins = [pin for pin in pinned if is_carried(pin) and not self._is_dragged(pin)]
        moving |= {j for pin in self._pins for j in figure.ancestry(pin) if is_carried(j)}
        levels, passive = self._levels(moving)
        moving |= {joint for joint in passive if is_carried(joint)}
        # With its feet pinned, a body whose root could not move would hardly move at all.
        is_whole = chains[0][-1] == figure.root or figure.parents[chains[0][-1]] < 0
        slides = drag.free_root or (is_whole and bool(self._pins))
        sliding = [top for top in tops if slides and skeleton.names[top] not in drag.anchored]

        self._posture = Posture(
            figure,
            list(self._effectors()),
            moving,
            sliding=sliding,
            levels=levels,
            natural=drag.natural_limits,
            limits=drag.limits,
            stiffness={skeleton.index(name): own for name, own in drag.stiffness.items()},
        )
        for limb in filter(None, map(figure.limb_of, self._dragged)):
            self._posture.loosen([*{*limb.joints, limb.last}], _DRAGGED_COMPLIANCE)
            if len(limb.joints) == 2:  # `Habits` tells the hinge how far to fold, so it is firmer.
                self._posture.loosen(limb.joints[1:], 0.25)
        if figure.root in self._dragged:  # Otherwise the pelvis would tip to spare the legs.
            self._posture.loosen([figure.root], 0.15)
        self._level_rows = {j: len(self._dragged + self._pins) + i for i, j in enumerate(levels)}
        self._goals = self._posture.goals_of(self._start)
        self._habits = Habits(
            figure, self._posture, self._start, self._dragged, self._pins, self._up
        )
        self._support = self._find_support() if drag.balance and sliding else None

        relinked = list(self._loose_joints(moving))
        self.chain = [skeleton.names[joint] for joint in chains[0]]
        self.rotated = [skeleton.names[joint] for joint in sorted({*moving, *relinked})]
        self.translated = [skeleton.names[joint] for joint in sorted({*sliding, *relinked})]

    def pose(self, offset: Doubles, turn: Doubles | None = None) -> Pose:
        """Returns the pose with the tip moved, and then the joint turned about its head.

        The (3,) offset and the (3,) rotation vector are in model space.
        """
        pose, count, self.is_reached = self._start, len(self._dragged), True
        is_turned = turn is not None and turn.any()
        if not (offset.any() or is_turned):
            return relink(pose, self._figure.linked, self._figure.skeleton)
        fractions = np.arange(1, _CONTINUATION_STEPS + 1) / _CONTINUATION_STEPS
        for fraction in fractions:
            goals = self._goals_for(fraction * offset, pose)
            pose = self._solve(goals, fraction * offset, pose, fraction, self._drag.keep_rotation)
        if turn is not None and is_turned:
            heads = self._figure.linked.joint_matrices(pose)[self._dragged, :3, 3]
            tips, orientations = (own[:count] for own in self._posture.goals_of(pose))
            turns = np.array([turn, -self._reflected(turn)])[:count]
            for fraction in fractions:
                turning = rotations.from_vector(fraction * turns)
                swung = rotations.to_matrix(turning) @ (tips - heads)[..., None]
                goals[0][:count] = heads + swung[..., 0]
                goals[1][:count] = rotations.multiply(turning, orientations)
                pose = self._solve(goals, offset, pose, fraction, is_oriented=True)
        return relink(pose, self._figure.linked, self._figure.skeleton)

    def _line(self, joint: int) -> list[int]:
        """Returns the joint and its ancestors, up to the pelvis of a body."""
        line, root = self._figure.ancestry(joint), self._figure.root
        return line[: line.index(root) + 1] if root in line else line

    def _loose_joints(self, moving: set[int]) -> Iterator[int]:
        """Yields the joints that the host would leave behind, such as a foot under the root."""
        figure, skeleton = self._figure, self._figure.skeleton
        for joint in np.flatnonzero(figure.parents != skeleton.parents).tolist():
            above = ancestors(skeleton, joint)
            is_driven = any(skeleton.names[own] in self._drag.driven for own in (joint, *above))
            if not is_driven and moving & {*figure.ancestry(joint)[1:]} != moving & {*above}:
                yield joint

    def _is_dragged(self, pin: int) -> bool:
        """Whether the pin is on a dragged joint, or on the hand or foot of a dragged limb."""
        limb = self._figure.limb_of(pin)
        ankle = (
            (limb.joints[-1], limb.last) if limb and limb.last in self._figure.ancestry(pin) else ()
        )
        return any(joint == pin or joint in ankle for joint in self._dragged)

    def _effectors(self) -> Iterator[ik.Effector]:
        joint = self._dragged[0]
        offset = np.linalg.pinv(self._matrices[joint]) @ [*self._drag.point, 1]
        rest, limb = self._figure.skeleton.joint_matrices(), self._figure.limb_of(joint)
        # Importers may give a hand or a foot a bone that is longer than its whole limb.
        if limb and (length := np.linalg.norm(rest[joint, :3, :3] @ offset[:3])) > limb.length:
            offset *= 0.15 * limb.length / length
        yield ik.Effector(joint, offset=offset[:3])
        for image in self._dragged[1:]:
            lever, left = rest[joint, :3, :3] @ offset[:3], self._figure.axes[:, 0]
            mirrored = lever - 2 * (lever @ left) * left
            yield ik.Effector(image, offset=np.linalg.solve(rest[image, :3, :3], mirrored))
        weights = {"position_weight": _PIN_WEIGHT, "orientation_weight": _PIN_WEIGHT}
        yield from (ik.Effector(pin, offset=(0, 0, 0), **weights) for pin in self._pins)

    def _levels(self, pulled: set[int]) -> tuple[dict[int, float], list[int]]:
        """Returns the weights of the joints that keep their tilt, and the joints that see to it."""
        figure = self._figure
        levels: dict[int, float] = {}
        passive: list[int] = []
        if figure.limbs and self._dragged[0] in figure.ancestry(figure.root)[1:]:
            return levels, passive  # A root on the floor carries the body as it is.
        if figure.neck and pulled.isdisjoint(figure.neck):
            levels[figure.head] = _HEAD_LEVEL
            passive += figure.neck
        for limb in figure.limbs:
            if limb.joints[0] not in pulled:
                levels[limb.joints[0]] = _LIMB_LEVEL
                passive.append(limb.joints[0])
            elif limb.stands and limb.end in self._dragged:
                levels[limb.end] = _SOLE_LEVEL
        names = figure.skeleton.names
        return levels, [joint for joint in passive if names[joint] not in self._drag.driven]

    def _find_support(self) -> Support | None:
        """There is no support if more than feet is pinned, since the body may hang from that."""
        limbs = [self._figure.limb_of(pin) for pin in self._pins]
        legs = [limb for limb in limbs if limb and limb.stands]
        if not legs or len(legs) < len(limbs):
            return None
        centre = self._posture.centre_of_mass(self._start)
        return Support(self._figure, legs, self._skinning, centre, self._up)

    def _goals_for(self, offset: Doubles, last: Pose) -> tuple[Doubles, Doubles]:
        """Returns the goals of all effectors. `last` is the pose of the step before."""
        figure, (positions, orientations) = self._figure, (own.copy() for own in self._goals)
        positions[: len(self._dragged)] += [offset, self._reflected(offset)][: len(self._dragged)]
        now = self._posture.goals_of(last)[1]
        for limb in figure.limbs:
            if (row := self._level_rows.get(limb.end)) is not None:
                # A dragged foot stays flat near the floor, and follows its shin once it is lifted.
                lifted = ease(float(offset @ self._up) / (0.3 * limb.length))
                orientations[row] = rotations.slerp(orientations[row], now[row], lifted)
            row = self._level_rows.get(limb.joints[0])
            if row is not None and not limb.stands:
                orientations[row] = rotations.multiply(
                    self._habits.droop(limb, last), orientations[row]
                )
        return positions, orientations

    def _solve(
        self,
        goals: tuple[Doubles, Doubles],
        offset: Doubles,
        guess: Pose,
        fraction: float,
        is_oriented: bool,
    ) -> Pose:
        is_trunk = self._figure.limb_of(self._dragged[0]) is None
        distance = float(np.linalg.norm(offset))
        self._posture.chain.effectors["orientation_weight"][: len(self._dragged)] = is_oriented
        result = self._posture.solve(
            goals,
            self._habits.reference(np.array([offset, self._reflected(offset)])),
            guess,
            up=self._up,
            balance=self._support.balance(distance, is_soft=is_trunk) if self._support else None,
            tolerance=1e-6 if fraction == 1 else 1e-2,
        )
        self.is_reached = bool(result.error[0] < 1e-3 * np.ptp(self._figure.skeleton.heads))
        return result.pose

    def _left(self) -> Doubles:
        """Returns the normal of the body's mirror plane, as the pelvis is posed."""
        figure = self._figure
        carried = self._skinning[figure.root, :3, :3] if figure.limbs else np.eye(3)
        return unit(carried @ figure.axes[:, 0])

    def _reflected(self, vector: Doubles) -> Doubles:
        reflected: Doubles = vector - 2 * (vector @ self._left()) * self._left()
        return reflected


def _image(figure: Figure, joint: int) -> int:
    """Returns the joint on the other side: by name, or else by position, or the joint itself."""
    skeleton, left = figure.skeleton, figure.axes[:, 0]
    if (name := flipped(skeleton.names[joint])) != skeleton.names[joint] and name in skeleton.names:
        return skeleton.index(name)
    if not figure.limbs:
        return joint
    middle = np.mean([limb.points[0] for limb in figure.limbs], axis=0)
    return int(joint_images(skeleton, np.array([middle, left]))[joint])
