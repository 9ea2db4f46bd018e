"""Pairs the joints that a match leaves out: those of one build, and tails, ears and the like."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from osteo._anatomy import Role, joint_roles
from osteo._anatomy.humanoid import SIDES
from osteo._anatomy.names import read_names
from osteo._model.skeleton import Skeleton
from osteo._motion.matched_body import END, LIMBS, MatchedBody

_SAME_BUILD = 0.8  # The share of deforming joints that must agree in name and in parent.
_BY_ROLE = (Role.TAIL, Role.EAR, Role.JAW, Role.EYE, Role.WING)
_BY_NAME = (
    *_BY_ROLE,
    Role.EYELID,
    Role.FACE,
    Role.MOUTH,
    Role.HAIR,
    Role.CLOTH,
    Role.SOFT,
    Role.PROP,
)
_COINCIDENT = 0.02  # Two joints are at one place within this share of a leg's length.


def same_names(source: Skeleton, target: Skeleton) -> dict[int, int]:
    """Returns, by joint of the target, the source's one joint of that name, less any namespace."""
    theirs, own = (
        [re.sub(r"[\W_]", "", re.split(r"[:|]", name)[-1]).casefold() for name in skeleton.names]
        for skeleton in (source, target)
    )
    counts = Counter(theirs) | Counter(own)
    index = {name: joint for joint, name in enumerate(theirs) if counts[name] == 1}
    return {joint: index[name] for joint, name in enumerate(own) if name in index}


def same_build(source: Skeleton, target: Skeleton) -> dict[int, int]:
    """Returns the source's joint for each of the target's if both are of one build, or nothing."""
    named = same_names(source, target)
    is_unnamed = any(own.names[:1] == ("joint_0",) for own in (source, target))
    if np.array_equal(source.parents, target.parents) and (
        is_unnamed or source.names == target.names
    ):
        return {joint: joint for joint in range(len(target))}
    agreeing = np.zeros(len(target), bool)
    for joint, other in named.items():
        parent = named.get(int(target.parents[joint]))
        agreeing[joint] = parent == source.parents[other] or (
            parent is None and source.parents[other] not in named.values()
        )
    shares = agreeing[target.deform].sum() / max(target.deform.sum(), 1)
    return named if shares >= _SAME_BUILD and agreeing.sum() > 1 else {}


def extra_pairs(
    source: MatchedBody, target: MatchedBody, taken: Collection[int]
) -> Iterator[tuple[list[int], list[int]]]:
    """Yields chains of joints beyond the body that both have: the source's, and the target's.

    Joints of the same name are paired one by one. Tails, ears, jaws, eyes and wings are otherwise
    paired by their roles and sides. `taken` has the target's joints that are paired already.
    """
    roles, paired = [joint_roles(own.original) for own in (source, target)], set(taken)
    held = held_props(source, target)
    for joint, other in same_names(source.original, target.original).items():
        is_beyond = roles[1][joint] in _BY_NAME or roles[0][other] == roles[1][joint] == Role.OTHER
        carries_body = any(joint in target.body.ancestry(own) for own in taken)
        is_free = joint not in taken and joint not in held
        if is_beyond and is_free and not carries_body and roles[1][joint] != Role.TAIL:
            paired.add(joint)
            yield [other], [joint]
    for role in _BY_ROLE:
        theirs, own = (
            _chains(body, own == role) for body, own in zip((source, target), roles, strict=True)
        )
        for side in theirs.keys() & own.keys():
            if paired.isdisjoint(own[side]) and not any(
                own[side][0] in target.body.ancestry(j) for j in taken
            ):
                yield theirs[side], own[side]


def held_props(source: MatchedBody, target: MatchedBody) -> dict[int, int]:
    """Returns the target's hand for each prop that the source holds, but the target does not."""
    found = {}
    for joint, other in same_names(source.original, target.original).items():
        for hand in {"hand.L", "hand.R"} & target.parts.keys():
            is_held = source.parts[hand] in source.body.ancestry(other)[1:]
            is_loose = not {*target.body.ancestry(joint)} & {*target.parts.values()} - {target.root}
            if is_held and is_loose and joint_roles(target.original)[joint] == Role.PROP:
                found[joint] = target.parts[hand]
    return found


def own_pairs(
    target: MatchedBody, same_build: Mapping[int, int], displaced: Collection[int]
) -> dict[int, int]:
    """Returns the pairs of one build, less the joints that do better to follow their own body.

    Those are the `followers`, and the twist joints whose sources are never `displaced`.
    """
    roles, following = joint_roles(target.original), followers(target, target.parts.values())
    return {
        joint: other
        for joint, other in same_build.items()
        if not (joint in following and roles[joint] == Role.CONTROL)
        and (roles[joint] != Role.TWIST or other in displaced)
    }


def _chains(
    body: MatchedBody, chosen: np.ndarray[tuple[int], np.dtype[np.bool_]]
) -> dict[int, list[int]]:
    """Returns the longest chain of chosen joints on the left (1), the right (-1) and the middle."""
    chains: dict[int, list[int]] = {}
    for joint in np.flatnonzero(chosen).tolist():
        chain = [own for own in body.body.ancestry(joint) if chosen[own]][::-1]
        aside = (body.original.heads[chain[0]] - body.hips) @ body.axes[:, 0] / body.leg_length
        side = int(np.sign(aside)) if abs(aside) > 0.01 else 0
        is_tail = joint_roles(body.original)[joint] == Role.TAIL
        if len(chain) > len(chains.get(side := side * (not is_tail), ())):
            chains[side] = chain
    return chains


def followers(target: MatchedBody, paired: Collection[int]) -> dict[int, int]:
    """Returns, for each joint that should go wherever a paired joint goes, that joint.

    An engine's IK joints lie at its hands and feet, and MikuMikuDance has each leg twice.
    """
    body, heads, roles = target.body, target.original.heads, joint_roles(target.original)
    limbs = [joint for part, joint in target.parts.items() if part[-2:] in SIDES]
    carrying = {up for joint in paired for up in body.ancestry(joint)}
    readings, found = read_names(target.original.names), {}
    for joint in sorted(set(range(len(heads))) - carrying, key=lambda j: len(body.ancestry(j))):
        gaps = np.linalg.norm(heads[limbs] - heads[joint], axis=1) / target.leg_length
        near = [limbs[at] for at in np.argsort(gaps, kind="stable") if gaps[at] < _COINCIDENT]
        if roles[joint] != Role.CONTROL:
            near = [other for other in near if roles[other] == roles[joint] != Role.OTHER]
        elif not near:
            near = _named_ends(target, joint, readings[joint].meaning)
        if near and near[0] not in body.ancestry(joint):
            found[joint] = near[0]
    return found


def _named_ends(target: MatchedBody, joint: int, meaning: int) -> list[int]:
    """Returns the hands or feet that a control such as "ik_foot_l" may mean, the nearest first."""
    words = target.body.words[joint]
    limbs = target.legs if meaning == Role.FOOT else [2, 3] * (meaning == Role.HAND)
    ends = [
        int(target.carriers[limb, END])
        for limb in limbs
        if SIDES[LIMBS[limb][1]] in words and "pole" not in words
    ]
    return sorted(ends, key=lambda end: target.body.distance(end, joint))


def sliding_pairs(source: Skeleton, target: Skeleton, pairs: Mapping[int, int]) -> dict[int, int]:
    """Returns the pairs whose parents are a pair too, so that a translation means the same."""
    return {
        joint: other
        for joint, other in pairs.items()
        if pairs.get(int(target.parents[joint]), -1) == source.parents[other]
    }
