"""The tables in which the core's full-body solver takes a body, for `FullBody` and Drag Pose."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from osteo import _core, rotations
from osteo._anatomy.figure import Figure
from osteo._anatomy.ranges import joint_ranges
from osteo._base.arrays import Doubles
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton, parents_first
from osteo.ik import _batch
from osteo.ik._batch import Result
from osteo.ik._body_limits import limit_of
from osteo.ik._chain import Chain, Effector, Limit

# The efforts of turning the root by a radian and of sliding it by the body's length, where a
# shoulder's turn is 1.
_ROOT_EFFORT, _SLIDE_EFFORT = 14.0, 60.0
# The work grows as the cube of the joints that move. Past this count, as on a rope, damped least
# squares takes over, which meets the goals but knows no effort.
_MOST_JOINTS = 80
_EVENNESS = 8.0  # The effort of a kink in the spine, as a multiple of that of an even bend.
# Fractions of a person's mass, after Dempster (1955): of the trunk, of the head, and of the upper
# and the lower part of an arm and of a leg.
_TRUNK_MASS, _HEAD_MASS, _ARM_MASSES, _LEG_MASSES = 0.5, 0.08, (0.028, 0.022), (0.1, 0.06)


@dataclass(frozen=True)
class Balance:
    """Where the centre of mass should be, in model space.

    It is drawn to the vertical through `centre` with `weight`. Each row of `edges` is a normal and
    an offset, which the centre of mass must not pass.
    """

    centre: Doubles = field(default_factory=lambda: np.zeros(3))
    weight: float = 0.0
    edges: Doubles = field(default_factory=lambda: np.zeros((0, 4)))


class Posture:
    """Full-body IK on the figure's `linked` skeleton, whose poses it takes and gives.

    Args:
        figure: The body. A skeleton that is none is posed too, with no natural limits.
        effectors: The points that get goals.
        moving: The joints that may turn.
        sliding: The joints that may also move.
        levels: By joint, the weight of keeping its tilt.
        natural: Whether joints keep to the body's natural limits.
        limits: By joint, a limit in place of the natural one.
        stiffness: By joint, (3,) from 0 to 1. Unless all 0, it replaces a natural stiffness.

    Attributes:
        chain: The core's tables. Its effectors are those given, then the levels, then the masses.
        joints: The joint of each of those.
    """

    def __init__(
        self,
        figure: Figure,
        effectors: Sequence[Effector],
        moving: Iterable[int],
        *,
        sliding: Iterable[int] = (),
        levels: Mapping[int, float] | None = None,
        natural: bool = True,
        limits: Mapping[Any, Limit] | None = None,
        stiffness: Mapping[int, ArrayLike] | None = None,
    ) -> None:
        self.skeleton, self.ranges = figure.linked, joint_ranges(figure)
        levels, masses = dict(levels or {}), list(_masses(figure))
        own = self.skeleton
        self._unscaled = Skeleton(
            own.heads, own.parents, tails=own.tails, orientations=own.orientations
        )
        self._to_local = np.linalg.inv(self.skeleton.joint_matrices())
        passive = [(joint, self.skeleton.heads[joint]) for joint in levels]
        passive += [(joint, point) for joint, point, _ in masses]
        self.chain = Chain(self.skeleton, [*effectors, *map(self._passive, passive)], moving)
        self.joints = self.chain.joints
        self._levels, self._masses = np.zeros((2, len(self.joints)))
        self._levels[len(effectors) : len(effectors) + len(levels)] = list(levels.values())
        if masses:
            shares = np.array([mass for _, _, mass in masses])
            self._masses[-len(masses) :] = shares / shares.sum()
        self._set_joints(figure, natural, limits, stiffness or {})
        # Only joints with natural limits share their axes, and a stiff one would hold the rest.
        set_apart = {self.skeleton._index("limits", joint) for joint in limits or ()}
        set_apart |= {joint for joint, own in (stiffness or {}).items() if np.any(own)}
        even = self.chain.moving.intersection(figure.spine if natural else ()) - set_apart
        self._couplings = np.zeros(len(self.skeleton))
        for joint in (joint for joint in even if figure.parents[joint] in even):
            self._couplings[joint] = _EVENNESS * self.ranges[joint].effort[0]
        self.chain.slide(dict.fromkeys(sliding, Limit()), 1 - 1 / _SLIDE_EFFORT)

    def loosen(self, joints: Sequence[int], factor: float) -> None:
        """Multiplies the compliance of some joints."""
        stiffness = self.chain.settings["stiffness"]
        stiffness[joints, :3] = 1 - factor * (1 - stiffness[joints, :3])

    def goals_of(self, pose: Pose) -> tuple[Doubles, Doubles]:
        """Returns the positions and orientations that all the effectors have in a pose."""
        matrices = self.skeleton.joint_matrices(pose)[..., self.joints, :3, :]
        offsets = np.column_stack([self.chain.effectors["offset"], np.ones(len(self.joints))])
        # The solver leaves scale out of an orientation.
        frames = self._unscaled.joint_matrices(Pose(pose.rotations))[..., self.joints, :3, :3]
        return (matrices @ offsets[..., None])[..., 0], rotations.from_matrix(frames)

    def centre_of_mass(self, pose: Pose) -> Doubles:
        centre: Doubles = self._masses @ self.goals_of(pose)[0]
        return centre

    def solve(
        self,
        goals: tuple[Doubles, Doubles],
        reference: Pose,
        guess: Pose,
        *,
        up: Doubles,
        balance: Balance | None = None,
        tolerance: float = 1e-5,
        oriented: bool = True,
    ) -> Result:
        """Finds the pose of least effort from `reference` that meets the goals, near `guess`.

        Unless `oriented`, the effectors' goal orientations are left out.
        """
        balance, rig = balance or Balance(), self.chain.arrays
        if not oriented:
            effectors = self.chain.effectors.copy()
            effectors["orientation_weight"] = 0
            rig = *rig[:3], effectors.view(float).reshape(len(effectors), -1)
        batch, result = _batch.prepare(
            self.skeleton, len(self.joints), guess, (*goals, None), is_motion=False
        )
        if len(self.chain.moving) > _MOST_JOINTS:
            _core.solve_ik(rig, batch, (False, 200, 0, tolerance, tolerance), None)
            return result
        turns, moves = (
            np.ascontiguousarray(np.broadcast_to(given, own.shape)).reshape(-1, *own.shape[-2:])
            for given, own in zip(reference._parts[:2], result.pose._parts, strict=False)
        )
        tables = turns, moves, self._couplings, self._masses, self._levels, tuple(up)
        _core.solve_posture(
            rig,
            batch,
            (*tables, tuple(balance.centre), balance.weight, balance.edges, tolerance),
        )
        return result

    def relaxed_rotation(self, joint: int) -> Doubles:
        """Returns the rotation from rest of a joint that hangs loose."""
        own = self.ranges[joint]
        assert own.relaxed is not None
        return limit_of(self.skeleton, joint, own)._rotation(own.relaxed)

    def _passive(self, point: tuple[int, Doubles]) -> Effector:
        offset = self._to_local[point[0], :3] @ [*point[1], 1]
        return Effector(point[0], offset=offset, position_weight=0, orientation_weight=0)

    def _set_joints(
        self,
        figure: Figure,
        natural: bool,
        limits: Mapping[Any, Limit] | None,
        stiffness: Mapping[int, ArrayLike],
    ) -> None:
        chain, skeleton = self.chain, self.skeleton
        ranges = {joint: own for joint, own in self.ranges.items() if joint in chain.moving}
        efforts = np.repeat(_efforts_by_load(skeleton)[:, None], 3, axis=1)
        if figure.limbs:
            efforts[figure.root] = _ROOT_EFFORT
        for joint, own in ranges.items():
            efforts[joint] = own.effort if own.bounds.any() else 100
        if natural:
            chain.limit({joint: limit_of(skeleton, joint, own) for joint, own in ranges.items()})
        chain.limit(limits)
        for joint in chain.moving:
            own_stiffness = np.asarray(stiffness.get(joint, 0.0))
            is_replaced = joint in ranges and own_stiffness.any()
            compliance = (1 - own_stiffness) / (1 if is_replaced else efforts[joint])
            chain.settings["stiffness"][joint, :3] = 1 - compliance


def relink(pose: Pose, source: Skeleton, target: Skeleton) -> Pose:
    """Returns the same pose for a skeleton that has the same joints with other parents."""
    return pose if source is target else target.pose_from_matrices(source.joint_matrices(pose))


def move_joint(skeleton: Skeleton, pose: Pose, joint: int, motion: Doubles) -> None:
    """Changes one joint of the poses in place, so that it moves by (..., 4, 4) in model space."""
    matrices = skeleton.joint_matrices(pose)
    matrices[..., joint, :, :] = motion @ matrices[..., joint, :, :]
    moved = skeleton.pose_from_matrices(matrices)
    pose.rotations[..., joint, :] = moved.rotations[..., joint, :]
    pose.translations[..., joint, :] = moved.translations[..., joint, :]


def _masses(figure: Figure) -> Iterable[tuple[int, Doubles, float]]:
    """Yields a joint, a point at rest that it carries, and the mass at that point."""
    if not figure.limbs:
        return
    heads = figure.skeleton.heads
    trunk = [figure.root, *figure.spine]
    top = heads[figure.neck[0]] if figure.neck else figure.skeleton.tails[trunk[-1]]
    for joint, (start, end) in zip(trunk, pairwise([*heads[trunk], top]), strict=True):
        yield joint, (start + end) / 2, _TRUNK_MASS / len(trunk)
    if figure.neck:
        yield figure.head, heads[figure.head], _HEAD_MASS
    for limb in figure.limbs:
        masses = _LEG_MASSES if limb.stands else _ARM_MASSES
        for joint, ends, mass in zip(limb.joints, pairwise(limb.points), masses, strict=False):
            yield joint, (ends[0] + ends[1]) / 2, mass


def _efforts_by_load(skeleton: Skeleton) -> Doubles:
    """Returns efforts for joints of no known kind, which grow with the bone that each carries."""
    carried = np.linalg.norm(skeleton.tails - skeleton.heads, axis=1)
    total = carried.sum() or 1.0
    for joint in reversed(parents_first(skeleton.parents.tolist())):
        if skeleton.parents[joint] >= 0:
            carried[skeleton.parents[joint]] += carried[joint]
    efforts: Doubles = 1 / np.maximum((1 - carried / total) ** 4, 0.02)
    return efforts
