"""Finds the controls: joints such as IK targets, which steer a rig and are no part of its body."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import islice

from osteo._anatomy.names import Reading
from osteo._anatomy.role import Role
from osteo._anatomy.tree import Tree, dot

_COINCIDENT = 2e-3  # Joints coincide within this fraction of the skeleton's longest path.
_MOST_COMPARED = 32
# Joints are sorted along this unit vector, on which distinct joints seldom project to one point.
_OBLIQUE = (0.48, 0.6, 0.64)
_NUMBERED = re.compile(r"_\d+$")  # Some exporters append a number to each joint's name.
_ADDED_BY_HAND = (Role.OTHER, Role.HAIR, Role.CLOTH, Role.PROP, Role.SOFT, Role.ROOT)


def rigify_twins(names: Sequence[str]) -> dict[int, int]:
    """Maps each of Rigify's "ORG-" bones to the "DEF-" bone that deforms in its place."""
    if not any(name.startswith("DEF-") for name in names):
        return {}
    bare = [_NUMBERED.sub("", name) for name in names]
    index = {name[4:]: joint for joint, name in enumerate(bare) if name.startswith("DEF-")}
    return {
        joint: index[name[4:]]
        for joint, name in enumerate(bare)
        if name.startswith("ORG-") and name[4:] in index
    }


def rigify_mechanism(names: Sequence[str]) -> list[int]:
    """Returns the bones that are not for animators, if the rig is named as Rigify names one."""
    if not any(name.startswith(("MCH-", "ORG-")) for name in names):
        return []
    return [j for j, name in enumerate(names) if name.startswith(("MCH-", "ORG-", "DEF-", "VIS_"))]


def named_controls(
    names: Sequence[str], readings: list[Reading], twins: dict[int, int]
) -> list[int]:
    """Returns the joints named as controls. In a Rigify rig, those are most without "DEF-"."""
    if not twins:
        return [joint for joint, reading in enumerate(readings) if reading.is_control]
    bare = [_NUMBERED.sub("", name) for name in names]
    steered = {name[4:] for name in bare if name.startswith(("DEF-", "ORG-"))}
    has_mechanism = any(name.startswith("MCH-") for name in names)
    return [
        joint
        for joint, (name, reading) in enumerate(zip(bare, readings, strict=True))
        if joint in twins
        or name.startswith("DEF-eye_master")  # This bone scales the eye, but never turns.
        or (
            not name.startswith(("DEF-", "ORG-"))
            and (
                reading.is_control
                or name in steered
                or name.startswith(("MCH-", "VIS_"))
                or (has_mechanism and reading.meaning not in _ADDED_BY_HAND)
            )
        )
    ]


def duplicates(tree: Tree) -> list[int]:
    """Returns the joints of side branches that only coincide with body joints, as IK targets do."""
    branches = _side_branches(tree)
    if not branches:
        return []
    tolerance = _COINCIDENT * tree.path_length[-1]
    rows = sorted((dot(tree.heads[joint], _OBLIQUE), joint) for joint in tree.order)
    # Of two joints at one place, the original is on the deeper branch, or else on the larger.
    rank = {
        joint: (depth, tree.subtree_size[top])
        for depth, top in branches
        for joint in tree.subtree(top)
    }

    def repeats(joint: int, fork: int) -> bool:
        key = dot(tree.heads[joint], _OBLIQUE)
        start = bisect_left(rows, (key - tolerance, -1))
        for other_key, other in rows[start : start + _MOST_COMPARED]:
            if other_key > key + tolerance:
                break
            # A body joint that a control copies must end a chain of bones, as a foot ends a leg.
            ancestry = list(islice(tree.ancestry(other), 3))
            is_deep = (
                len(ancestry) == 3
                and fork not in ancestry
                and tree.parent_distance[other] > tolerance
            )
            is_original = other not in rank or rank[other] > rank[joint]
            if is_deep and is_original and tree.distance(joint, other) < tolerance:
                return True
        return False

    found = []
    for _, top in branches:
        joints = tree.subtree(top)
        rest = [joint for joint in joints if not repeats(joint, tree.parents[top])]
        if all(tree.children[joint] and tree.parent_distance[joint] < tolerance for joint in rest):
            found += joints
    return found


def _side_branches(tree: Tree) -> list[tuple[int, int]]:
    """Returns the depth and top joint of each small branch in the tree's first three levels.

    Those hang from the scene, the root or a master control.
    """
    fork, branches = -1, []
    for depth in range(3):
        if children := tree.children[fork]:
            fork = max(children, key=tree.subtree_size.__getitem__)
            branches += [
                (depth, top) for top in children if top != fork and tree.subtree_size[top] <= 8
            ]
    return branches
