"""Driven shapes: in-betweens, correctives and pose correctives."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._errors import InputError
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton
from osteo._shapes.pose_space import PoseRule, PoseSpace, Quaternion, read_pose_rule


class Rules:
    """The checked rules of driven shapes. `index` gives the index of a shape from its name."""

    def __init__(
        self,
        index: Callable[[str], int],
        inbetweens: Mapping[str, tuple[str, float]] | None,
        correctives: Mapping[str, Sequence[str]] | None,
        pose_correctives: Mapping[str, tuple[str, ArrayLike]] | None,
    ) -> None:
        self.inbetweens: dict[str, tuple[str, float]] = {}
        self.correctives: dict[str, tuple[str, ...]] = {}
        if inbetweens is not None:
            for name, rule in expect.by_name("inbetweens", inbetweens, "(name, value)").items():
                self.inbetweens[name] = read_inbetween(f"inbetweens[{name!r}]", rule)
        if correctives is not None:
            for name, drivers in expect.by_name("correctives", correctives, "names").items():
                self.correctives[name] = tuple(expect.names(f"correctives[{name!r}]", drivers))
        given = {} if pose_correctives is None else pose_correctives
        self.pose_correctives = {
            name: read_pose_rule(f"pose_correctives[{name!r}]", rule)
            for name, rule in expect.by_name("pose_correctives", given, "(joint, rotation)").items()
        }
        if both := self.pose_correctives.keys() & {*self.inbetweens, *self.correctives}:
            raise InputError(f"the shape {min(both)!r} cannot follow both a joint and shapes")
        self.joints = _by_joint(index, self.pose_correctives)
        self.driven = {*self.inbetweens, *self.correctives, *self.pose_correctives}
        # By main shape, then by its value: the shape that is whole at that value.
        self._shape_at_value: dict[int, dict[float, int]] = {}
        for name, (main, at) in self.inbetweens.items():
            shape_at = self._shape_at_value.setdefault(index(main), {1.0: index(main)})
            if at == 0 or at in shape_at or main in self.driven or name in self.correctives:
                raise InputError(
                    f"the in-between {name!r} needs a value of its own between 0 and 1, on a shape "
                    "that follows no other"
                )
            shape_at[at] = index(name)
        self._products = {
            index(name): list(map(index, drivers)) for name, drivers in self.correctives.items()
        }
        for name, drivers in self.correctives.items():
            if not drivers or self.driven.intersection(drivers):
                raise InputError(f"the corrective {name!r} needs shapes that follow no other")

    def __setstate__(self, state: dict[str, object]) -> None:
        """Unpickles the rules, also those of a version that had no pose correctives."""
        vars(self).update({"pose_correctives": {}, "joints": {}} | state)

    def joint_rotations(self, pose: Pose | None, skeleton: Skeleton | None) -> dict[str, Doubles]:
        """Returns, by name, the (..., 4) rotations of the joints that shapes follow."""
        if pose is None and skeleton is None:
            return {}
        if pose is None or skeleton is None:
            raise InputError("give both pose and skeleton, or neither")
        count = expect.instance("pose", pose, Pose).rotations.shape[-2]
        if count != len(expect.instance("skeleton", skeleton, Skeleton)):
            raise InputError(f"pose is for {count} joints, but the skeleton has {len(skeleton)}")
        return {j: pose.rotations[..., skeleton._index("skeleton", j), :] for j in self.joints}

    def add_pose_correctives(self, amounts: Doubles, turns: Mapping[str, Doubles]) -> Doubles:
        """Adds to (..., shapes) amounts, in place, those that the joints' rotations give."""
        for joint, quaternions in turns.items():
            shapes, space = self.joints[joint]
            amounts[..., shapes] += space.amounts(quaternions)
        return amounts

    def apply(self, values: Doubles) -> Doubles:
        """Turns (..., shapes) values into amounts. A driven shape's own value is added on top."""
        amounts = values.copy() if self.driven else values
        for shape, drivers in self._products.items():
            amounts[..., shape] += np.clip(values[..., drivers], 0, 1).prod(axis=-1)
        for main, shape_at in self._shape_at_value.items():
            knots, value = np.array([0, *sorted(shape_at)]), values[..., main]
            span = np.clip(np.searchsorted(knots, value) - 1, 0, len(knots) - 2)
            fraction = (value - knots[span]) / (knots[span + 1] - knots[span])
            amounts[..., main] = 0
            for place, at in enumerate(knots[1:], start=1):
                amounts[..., shape_at[at]] += fraction * (span == place - 1) + (1 - fraction) * (
                    span == place
                )
        return amounts


def _by_joint(
    index: Callable[[str], int], rules: Mapping[str, PoseRule]
) -> dict[str, tuple[list[int], PoseSpace]]:
    """Returns, by joint's name, the indices of its shapes and the space of their poses."""
    poses: dict[str, dict[int, Quaternion]] = {}
    for name in sorted(rules, key=index):
        joint, quaternion = rules[name]
        poses.setdefault(joint, {})[index(name)] = quaternion
    return {joint: (list(own), PoseSpace(list(own.values()))) for joint, own in poses.items()}


def read_inbetween(argument: str, rule: object) -> tuple[str, float]:
    """Checks an in-between's rule, and returns the main shape's name and value."""
    if len(parts := expect.one_or_more(rule)) != 2 or not isinstance(parts[0], str):
        raise InputError(f"{argument} must be a shape's name and a value, not {rule!r:.60}")
    return parts[0], arrays.number(argument, parts[1], 0, 1)
