"""A skeleton's hierarchy in plain lists, which are quicker than arrays for one joint at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import dist, sqrt
from typing import TypeAlias

Point: TypeAlias = Sequence[float]
Chain: TypeAlias = list[int]

LEFT_OUT = -2  # The parent of a joint that is no part of the tree.


class Tree:
    """A hierarchy with measures of each joint's subtree.

    Each measure has an entry for each joint, and a last one, at -1, for the roots' parent.

    Attributes:
        order: The joints that descend from a root, parents first.
        parent_distance: The distance from the joint to its parent.
        path_length: The length of the longest path down from the joint.
        next_on_path: The next joint on that path, or -1 for a leaf.
        subtree_size: The number of the joint's descendants, plus one for itself.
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
        parent_distance, path_length, next_on_path, subtree_size = (
            [0.0] * slots,
            [0.0] * slots,
            [-1] * slots,
            [1] * slots,
        )
        for joint in reversed(order):
            parent = parents[joint]
            subtree_size[parent] += subtree_size[joint]
            if parent >= 0:
                parent_distance[joint] = dist(heads[joint], heads[parent])
            length = parent_distance[joint] + path_length[joint]
            if next_on_path[parent] < 0 or length >= path_length[parent] * (1 - 1e-6):
                path_length[parent], next_on_path[parent] = length, joint
        self.children, self.order = children, order
        self.parent_distance, self.path_length, self.next_on_path, self.subtree_size = (
            parent_distance,
            path_length,
            next_on_path,
            subtree_size,
        )

    def distance(self, first: int, second: int) -> float:
        return dist(self.heads[first], self.heads[second])

    def vector(self, start: int, end: int) -> Point:
        """Returns the vector from the head of joint `start` to that of joint `end`."""
        a, b = self.heads[start], self.heads[end]
        return b[0] - a[0], b[1] - a[1], b[2] - a[2]

    def longest_path(self, joint: int) -> Chain:
        """Returns the longest path down from the joint, starting with the joint."""
        chain = []
        while joint >= 0:
            chain.append(joint)
            joint = self.next_on_path[joint]
        return chain

    def ancestry(self, joint: int) -> Iterator[int]:
        """Yields the joint and its ancestors, nearest first."""
        while joint >= 0:
            yield joint
            joint = self.parents[joint]

    def subtree(self, joint: int) -> list[int]:
        """Returns the joint and its descendants, parents first."""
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


def vector_sum(points: Sequence[Point]) -> Point:
    return [sum(axis) for axis in zip(*points, strict=True)]


def is_longer(first: float, second: float) -> bool:
    """Whether one length exceeds another by more than rounding, which varies with the units."""
    return first > second * (1 + 1e-4)
