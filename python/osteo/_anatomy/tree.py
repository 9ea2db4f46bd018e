"""A skeleton's hierarchy in plain lists, which are quicker than arrays for one joint at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import dist, sqrt
from typing import TypeAlias

Point: TypeAlias = Sequence[float]
Chain: TypeAlias = list[int]

LEFT_OUT = -2  # The parent of a joint that is no part of the tree.


class Tree:
    """Each list has an entry for each joint, and a last one, at -1, for the roots' parent.

    Attributes:
        order: The joints that hang from a root, parents first.
        offset: The distance from the parent.
        reach: The length of the longest path down from the joint.
        onward: The next joint on that path, or -1 for a leaf.
        count: How many joints the joint carries, itself included.
    """

    def __init__(self, parents: list[int], heads: list[Point]) -> None:
        self.parents, self.heads = parents, heads
        slots = len(parents) + 1
        children: list[list[int]] = [[] for _ in range(slots)]
        for joint, parent in enumerate(parents):
            if parent != LEFT_OUT:
                children[parent].append(joint)
        order = list(children[-1])
        for joint in order:
            order += children[joint]
        offset, reach, onward, count = [0.0] * slots, [0.0] * slots, [-1] * slots, [1] * slots
        for joint in reversed(order):
            parent = parents[joint]
            count[parent] += count[joint]
            if parent >= 0:
                offset[joint] = dist(heads[joint], heads[parent])
            length = offset[joint] + reach[joint]
            if onward[parent] < 0 or length >= reach[parent] * (1 - 1e-6):
                reach[parent], onward[parent] = length, joint
        self.children, self.order = children, order
        self.offset, self.reach, self.onward, self.count = offset, reach, onward, count

    def gap(self, first: int, second: int) -> float:
        return dist(self.heads[first], self.heads[second])

    def step(self, start: int, end: int) -> Point:
        """The vector from one joint to another."""
        a, b = self.heads[start], self.heads[end]
        return b[0] - a[0], b[1] - a[1], b[2] - a[2]

    def path(self, joint: int) -> Chain:
        """The longest path down from the joint, which it includes."""
        chain = []
        while joint >= 0:
            chain.append(joint)
            joint = self.onward[joint]
        return chain

    def upwards(self, joint: int) -> Iterator[int]:
        """The joint and its ancestors, nearest first."""
        while joint >= 0:
            yield joint
            joint = self.parents[joint]

    def below(self, joint: int) -> list[int]:
        """The joint and all that it carries, parents first."""
        joints = [joint]
        for own in joints:
            joints += self.children[own]
        return joints


def dot(a: Point, b: Point) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cosine(a: Point, b: Point) -> float:
    """The cosine of the angle between two vectors, or 0 if either has no length."""
    lengths = sqrt(dot(a, a)) * sqrt(dot(b, b))
    return dot(a, b) / lengths if lengths > 0 else 0.0


def total(points: Sequence[Point]) -> Point:
    return [sum(axis) for axis in zip(*points, strict=True)]


def longer(first: float, second: float) -> bool:
    """Whether one length exceeds another by more than rounding, which varies with the units."""
    return first > second * (1 + 1e-4)
