"""Gives each joint its role: by its name, then by its place among the others."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from osteo._anatomy import controls
from osteo._anatomy.limbs import LIMB_PARTS, resolve_limbs
from osteo._anatomy.names import read_names
from osteo._anatomy.role import Hint, Role
from osteo._anatomy.shape import find_limbs
from osteo._anatomy.tree import LEFT_OUT, Point, Tree
from osteo._anatomy.trunk import resolve_trunk
from osteo._model.skeleton import Skeleton, parents_first

_role_cache: WeakKeyDictionary[Skeleton, NDArray[np.uint8]] = WeakKeyDictionary()

_RIGIFY_SPINE = re.compile(r"(?:DEF-|ORG-)?spine\.0(\d\d)(?:_\d+)?")
# The role of a joint whose name says nothing, by its parent's role.
_INHERITED: dict[int, int] = {
    **{role: role for role in (Role.EYELID, Role.FACE, Role.MOUTH, Role.EAR, Role.TAIL, Role.WING)},
    **{role: role for role in (Role.TWIST, Role.HAIR, Role.CLOTH, Role.SOFT, Role.PROP)},
    **{role: role for role in (Role.FINGER, Role.THUMB, Role.TOE, Role.EYE)},
    Role.JAW: Role.FACE,
}
# The role for a joint that still has a `Hint` after the limbs are resolved.
_HINT_FALLBACKS: dict[int, int] = {Hint.PAW: Role.FOOT, Hint.DIGIT: Role.FINGER}
_AUXILIARY = frozenset({Role.END, Role.CONTROL})
_OF_FACE = frozenset({Role.JAW, Role.EYE, Role.EYELID, Role.FACE, Role.MOUTH})


def joint_roles(skeleton: Skeleton) -> NDArray[np.uint8]:
    """Returns the `Role` of each joint, read-only. Tails and deform flags play no part."""
    if (roles := _role_cache.get(skeleton)) is None:
        found = _classify(skeleton.names, skeleton.parents.tolist(), skeleton.heads.tolist())
        roles = _role_cache[skeleton] = np.frombuffer(bytes(found), np.uint8)
    return roles


def _classify(names: Sequence[str], parents: list[int], heads: list[Point]) -> list[int]:
    if not names:
        return []
    readings = read_names(names)
    roles = [reading.meaning for reading in readings]
    twins = controls.rigify_twins(names)
    for joint in controls.named_controls(names, readings, twins):
        roles[joint] = Role.CONTROL
    has_children = set(parents)
    for joint, reading in enumerate(readings):
        if reading.is_end and joint not in has_children and roles[joint] != Role.CONTROL:
            roles[joint] = Role.END
    _name_rigify_head(names, roles)

    tree = _body_tree(parents, heads, roles, twins)
    if copies := [joint for joint in controls.duplicates(tree) if roles[joint] <= Role.ROOT]:
        for joint in copies:
            roles[joint] = Role.CONTROL
        tree = _body_tree(parents, heads, roles, twins)
    by_shape = LIMB_PARTS.isdisjoint(roles)
    if by_shape:
        find_limbs(tree, roles)
    limbs = resolve_limbs(tree, roles, readings)
    resolve_trunk(tree, roles, limbs, by_shape=by_shape)
    _resolve_unknown_parents(tree, roles)
    _inherit(tree, roles)
    return roles


def _name_rigify_head(names: Sequence[str], roles: list[int]) -> None:
    """Rigify's human calls its neck "spine.004" and "spine.005", and its head "spine.006"."""
    if Role.HEAD in roles or Role.NECK in roles:
        return
    numbers = {
        joint: int(match[1])
        for joint, name in enumerate(names)
        if roles[joint] == Role.SPINE and (match := _RIGIFY_SPINE.fullmatch(name))
    }
    if max(numbers.values(), default=0) == 6:
        for joint, number in numbers.items():
            roles[joint] = Role.HEAD if number == 6 else Role.NECK if number > 3 else Role.SPINE


def _body_tree(
    parents: list[int], heads: list[Point], roles: list[int], twins: dict[int, int]
) -> Tree:
    """Returns the tree without controls and end markers, with Rigify's deforming bones linked."""
    auxiliary = {joint for joint, role in enumerate(roles) if role in _AUXILIARY}
    if not auxiliary:
        return Tree(parents, heads)
    kept = list(parents)
    # By joint: the parent that its children get in the tree.
    effective_parent = [-1] * (len(parents) + 1)
    for joint in parents_first(parents):
        parent = parents[joint]
        above = effective_parent[parent]
        if above == joint:  # A "DEF-" bone under its own "ORG-" bone needs a parent further up.
            above = next(
                (
                    effective_parent[up]
                    for up in _near_ancestry(parents, parent)
                    if effective_parent[up] != joint
                ),
                -1,
            )
        kept[joint] = LEFT_OUT if joint in auxiliary else above
        effective_parent[joint] = twins.get(joint, above) if joint in auxiliary else joint
    tree = Tree(kept, heads)
    # Relinking Rigify's bones made a cycle, so they are left as they are.
    if twins and len(tree.order) + len(auxiliary) < len(parents):
        return _body_tree(parents, heads, roles, {})
    return tree


def _near_ancestry(parents: list[int], joint: int) -> list[int]:
    ancestry = [joint]
    while ancestry[-1] >= 0 and len(ancestry) < 16:
        ancestry.append(parents[ancestry[-1]])
    return ancestry


def _resolve_unknown_parents(tree: Tree, roles: list[int]) -> None:
    """Gives roles to unknown joints that are parents of a face part, or of most of the body."""
    for joint in reversed(tree.order):
        parent = tree.parents[joint]
        if parent < 0 or roles[parent] != Role.OTHER:
            continue
        if roles[joint] in _OF_FACE and tree.subtree_size[parent] < 16:
            if any(roles[above] == Role.HEAD for above in islice(tree.ancestry(parent), 8)):
                roles[parent] = Role.FACE
        elif roles[joint] in (Role.ROOT, Role.HIPS) and 2 * tree.subtree_size[joint] > len(
            tree.order
        ):
            roles[parent] = Role.ROOT


def _inherit(tree: Tree, roles: list[int]) -> None:
    """Resolves the remaining hints, and gives unknown joints the roles that their parents imply."""
    has_jaw = Role.JAW in roles
    for joint in tree.order:
        role, parent = roles[joint], tree.parents[joint]
        above = roles[parent] if parent >= 0 else Role.OTHER
        if role == Role.OTHER:
            roles[joint] = _INHERITED.get(above, Role.OTHER)
        elif role == Hint.MOUTH:
            roles[joint] = Role.FACE if has_jaw else Role.JAW
        elif role > Role.CONTROL:
            roles[joint] = _HINT_FALLBACKS.get(role, Role.OTHER)
        elif role == Role.TAIL and above in (Role.HEAD, Role.HAIR) and tree.parents[parent] >= 0:
            roles[joint] = Role.HAIR
        elif role == Role.ROOT and above not in (Role.OTHER, Role.ROOT):
            roles[joint] = above
