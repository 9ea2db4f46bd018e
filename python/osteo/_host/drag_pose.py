"""Drag Pose: the tip of one joint is dragged, the body follows, and pinned joints stay.

A host calls `plan_drag` to learn which joints will move, reads their limits and stiffness, makes a
`DragSolver`, and calls its `pose` whenever the mouse moves. Joints are given by name.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from osteo import ik, rotations
from osteo._base.arrays import Doubles
from osteo._host.posing import ancestors
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton

# The goal moves in steps, so that the pose stays near the one at the start.
_CONTINUATION_STEPS = 8
_PIN_WEIGHT = 30  # The weight of a pin's position and orientation, where the drag's is 1.
_MIN_COMPLIANCE = 0.02


class DragPlan(NamedTuple):
    """The joints that take part in a drag."""

    chain: Sequence[str]  # From the dragged joint up to the root of the solve.
    pins: list[str]  # The pinned joints that the chain could move.
    rotated: list[str]  # The chain, and the joints between its root and each pin.
    root_translates: bool


def plan_drag(
    skeleton: Skeleton,
    chain: Sequence[str],
    pinned: Iterable[str],
    *,
    root_can_translate: bool,
    free_root: bool,
) -> DragPlan:
    """Works out which joints a drag moves.

    Args:
        skeleton: The whole skeleton.
        chain: The dragged joint, and then its ancestors as far as they are to follow.
        pinned: The joints that the user has pinned. A pin on the dragged joint is ignored.
        root_can_translate: Whether the host lets the last joint of the chain change its location.
        free_root: Whether the user asks for that joint to be pulled along.
    """
    root, rotated, pins = chain[-1], dict.fromkeys(chain), []
    for name in pinned:
        path = [name, *(skeleton.names[j] for j in ancestors(skeleton, skeleton.index(name)))]
        if name != chain[0] and root in path:
            pins.append(name)
            rotated |= dict.fromkeys(path[: path.index(root)])
    # With its feet pinned, a body whose root could not translate would hardly move at all.
    is_pinned_body = bool(pins) and not ancestors(skeleton, skeleton.index(root))
    return DragPlan(
        chain, pins, list(rotated), root_can_translate and (free_root or is_pinned_body)
    )


class DragSolver:
    """Poses a skeleton for a drag. The pose depends only on the offset, so going back undoes it.

    Args:
        skeleton: The whole skeleton.
        start: The pose when the drag began.
        plan: The result of `plan_drag`.
        length: How far the dragged tip is from its joint, along the joint's Y axis.
        limits: The limits of joints of `plan.rotated`.
        stiffness: For each joint of `plan.rotated`, (3,) from 0 to 1, about its X, Y and Z.
    """

    def __init__(
        self,
        skeleton: Skeleton,
        start: Pose,
        plan: DragPlan,
        *,
        length: float,
        limits: Mapping[str, ik.Limit],
        stiffness: Mapping[str, Doubles],
    ) -> None:
        compliance = _compliance(skeleton)
        combined = {
            name: 1 - (1 - own) * compliance[skeleton.index(name)]
            for name, own in stiffness.items()
        }

        def solver(effectors: list[ik.Effector]) -> ik.Solver:
            return ik.Solver(
                skeleton,
                effectors,
                root=plan.chain[-1],
                free_root=plan.root_translates,
                limits=limits,
                stiffness=combined,
                restarts=0,
            )

        pins = [
            ik.Effector(
                name, offset=(0, 0, 0), position_weight=_PIN_WEIGHT, orientation_weight=_PIN_WEIGHT
            )
            for name in plan.pins
        ]
        self._solver = solver([ik.Effector(plan.chain[0], orientation_weight=0), *pins])
        self._pin_solver = solver(pins) if pins else None
        self._start = start
        joints = [skeleton.index(name) for name in (plan.chain[0], *plan.pins)]
        matrices = skeleton.joint_matrices(start)[joints, :3]
        self._positions = matrices[:, :, 3].copy()
        self._positions[0] += matrices[0, :, 1] * length
        self._orientations = rotations.from_matrix(matrices[:, :, :3])

    def pose(self, model_offset: Doubles) -> Pose:
        """Returns the pose with the tip moved by a (3,) offset in the skeleton's model space."""
        pose, goals = self._start, self._positions.copy()
        for step in range(1, _CONTINUATION_STEPS + 1):
            goals[0] = self._positions[0] + model_offset * step / _CONTINUATION_STEPS
            pose = self._solver.solve(goals, self._orientations, start=pose).pose
        # A goal that is out of reach draws the pins a little off their places.
        if self._pin_solver:
            pose = self._pin_solver.solve(goals[1:], self._orientations[1:], start=pose).pose
        return pose


def _compliance(skeleton: Skeleton) -> Doubles:
    """Returns each joint's compliance, which falls with the length of bone that it carries."""
    carried = np.linalg.norm(skeleton.tails - skeleton.heads, axis=1)
    total = carried.sum()
    parents_first = sorted(range(len(skeleton)), key=lambda j: len(ancestors(skeleton, j)))
    for joint in reversed(parents_first):
        if skeleton.parents[joint] >= 0:
            carried[skeleton.parents[joint]] += carried[joint]
    compliance: Doubles = np.maximum((1 - carried / total) ** 4, _MIN_COMPLIANCE)
    return compliance
