"""Finds the limbs of a skeleton whose names say nothing, as symmetric pairs of branches."""

from __future__ import annotations

from typing import NamedTuple

from osteo._anatomy.limbs import fork_of_digits, long_bones
from osteo._anatomy.role import Hint, Role
from osteo._anatomy.tree import Chain, Tree, cosine, vector_sum

# The largest relative difference in length between the bones of a symmetric pair.
_LENGTH_TOLERANCE = 0.06
# The least length of a limb's long bones, as a fraction of the skeleton's longest path.
_SHORTEST_LIMB = 0.05
_ARM = (Role.CLAVICLE, Role.UPPER_ARM, Role.LOWER_ARM, Role.HAND)
_LEG = (Hint.HIP, Role.UPPER_LEG, Role.LOWER_LEG, Role.FOOT)


class _LimbPair(NamedTuple):
    score: float
    depth: int
    chains: tuple[Chain, Chain]
    bones: list[int]  # The indices in each chain of the upper bone, lower bone and hand or foot.
    has_digits: bool


def symmetric_children(tree: Tree, joint: int) -> list[tuple[int, int]]:
    """Returns the pairs among a joint's children whose first three bones match in length."""

    def lengths(child: int) -> tuple[float, float, float]:
        second = tree.next_on_path[child]
        third = tree.next_on_path[second] if second >= 0 else -1
        return (
            tree.parent_distance[child],
            tree.parent_distance[second],
            tree.parent_distance[third],
        )

    rows = sorted((sum(own := lengths(child)), own, child) for child in tree.children[joint])
    candidates: list[tuple[float, int, int]] = []
    for at, (length, own, child) in enumerate(rows):
        for _length, other, twin in rows[at + 1 : at + 4]:
            error = sum(abs(a - b) for a, b in zip(own, other, strict=True))
            few, many = sorted((tree.subtree_size[child], tree.subtree_size[twin]))
            if (
                error < _LENGTH_TOLERANCE * length
                and many <= 2 * few
                and tree.distance(child, twin) + own[1] > 0
            ):
                candidates.append((round(error / length, 4), min(child, twin), max(child, twin)))
    pairs, taken = [], set()
    for _, child, twin in sorted(candidates):
        if child not in taken and twin not in taken:
            pairs.append((child, twin))
            taken |= {child, twin}
    return pairs


def find_limbs(tree: Tree, roles: list[int]) -> None:
    """Gives roles to the unknown joints of the arms and legs, down to the hands and feet."""
    pairs = sorted(_limb_pairs(tree, roles), key=lambda pair: -pair.score)
    if not pairs:
        _find_lone_hands(tree, roles)
        return
    arms, legs = _arms_and_legs(tree, pairs)
    for limb, chosen in ((_ARM, arms), (_LEG, legs)):
        for pair in chosen:
            bones = _from_thigh(tree, pair) if limb is _LEG else pair.bones
            for chain in pair.chains:
                for at, joint in enumerate(chain[: bones[-1] + 1]):
                    roles[joint] = roles[joint] or limb[sum(at >= start for start in bones)]


def _arms_and_legs(tree: Tree, pairs: list[_LimbPair]) -> tuple[list[_LimbPair], list[_LimbPair]]:
    """Returns the pairs that are arms and those that are legs. `pairs` has the longest first."""
    first = pairs[0]
    others = [
        (pair.has_digits, pair.score * min(gap, 3 * pair.score) ** 0.5, -at)
        for at, pair in enumerate(pairs)
        if pair.score > 0.3 * first.score
        and (gap := _distance_between_pairs(tree, first, pair)) > 0.5 * first.score
    ]
    second = pairs[-max(others)[2]] if others else None
    peers = [pair for pair in pairs if pair.score > 0.7 * first.score and len(pair.chains[0]) < 7]
    if len(peers) > 2 and not first.has_digits and not (second and second.has_digits):
        return [], peers  # With many like pairs, as on an insect or a spider, all are legs.
    if second is None:
        is_arm = first.has_digits or _sideways(tree, first, first.bones[0]) > 0.7
        return ([first], []) if is_arm else ([], [first])
    is_hind = _hind_evidence(tree, first, second) >= _hind_evidence(tree, second, first)
    return ([second], [first]) if is_hind else ([first], [second])


def _hind_evidence(tree: Tree, hind: _LimbPair, fore: _LimbPair) -> float:
    """Scores the evidence that `hind` is the legs and `fore` the arms."""
    leg, arm = hind.chains[0], fore.chains[0]
    forward = vector_sum(
        [tree.vector(one[0], other[0]) for one in hind.chains for other in fore.chains]
    )
    down = vector_sum([tree.vector(chain[0], chain[-1]) for chain in hind.chains])
    toes = vector_sum([tree.vector(chain[-2], chain[-1]) for chain in (*hind.chains, *fore.chains)])
    is_upright = cosine(down, forward) < -0.8
    heads = [
        child
        for child in tree.children[tree.parents[arm[0]]]
        if child not in (arm[0], fore.chains[1][0])
        and cosine(tree.vector(arm[0], tree.longest_path(child)[-1]), forward) > 0
    ]
    has_face = any(len(tree.longest_path(child)) < tree.subtree_size[child] for child in heads)
    return (
        1.0 * (hind.depth < fore.depth)
        + 2.0 * is_upright
        + 1.5 * has_face
        + 1.0 * (tree.subtree_size[arm[0]] > tree.subtree_size[leg[0]] + 2)
        + 1.5 * max(cosine(toes, forward), 0.0) * (not is_upright)
    )


def _sideways(tree: Tree, pair: _LimbPair, at: int) -> float:
    """Returns the cosine between a limb's bone `at` and the direction away from the other limb."""
    one, other = pair.chains
    if at + 1 >= min(len(one), len(other)):
        return 0.0
    return cosine(tree.vector(one[at], one[at + 1]), tree.vector(other[at + 1], one[at + 1]))


def _from_thigh(tree: Tree, pair: _LimbPair) -> list[int]:
    """Returns a leg's `bones`, moved up one joint if its longest bones are its shin and foot.

    That happens on an animal's hind leg, whose thigh is the first bone
    that does not point sideways.
    """
    upper, lower, _ = pair.bones
    is_thigh = upper > 0 and tree.parent_distance[pair.chains[0][upper]] > 0.55 * pair.score
    if is_thigh and _sideways(tree, pair, upper - 1) < 0.4:
        return [upper - 1, upper, lower]
    return pair.bones


def _limb_pairs(tree: Tree, roles: list[int]) -> list[_LimbPair]:
    """Returns the symmetric pairs of branches off the trunk that are long enough for limbs."""
    pairs, trunk = [], [(-1, 0)]
    shortest = _SHORTEST_LIMB * tree.path_length[-1]
    for joint, depth in trunk:
        paired: set[int] = set()
        for one, other in symmetric_children(tree, joint) if len(tree.children[joint]) > 1 else ():
            paired |= {one, other}
            if roles[one] or roles[other] or tree.path_length[one] < shortest:
                continue
            chains = tree.longest_path(one), tree.longest_path(other)
            end = fork_of_digits(tree, chains[0])
            score, *bones = long_bones(tree, chains[0], end, _girdle_length(tree, *chains, end))
            if len(chains[0]) == 2:
                score = 0.6 * tree.path_length[one]
            if score > shortest and len(chains[1]) > 1:
                pairs.append(_LimbPair(score, depth, chains, bones, end is not None))
        trunk += [(child, depth + 1) for child in tree.children[joint] if child not in paired]
    return pairs


def _girdle_length(tree: Tree, one: Chain, other: Chain, end: int | None) -> int:
    """Returns 1 if a pair's first bones start at the body's middle and a limb follows, else 0."""
    has_room = min(len(one), len(other)) > 3 and end != 2
    return int(has_room and tree.distance(one[0], other[0]) < 0.3 * tree.distance(one[1], other[1]))


def _distance_between_pairs(tree: Tree, first: _LimbPair, second: _LimbPair) -> float:
    """Returns the distance between the tops of two pairs, which is small for legs and a skirt."""
    gaps = [
        tree.distance(
            one[min(first.bones[0], len(one) - 1)], other[min(second.bones[0], len(other) - 1)]
        )
        for one in first.chains
        for other in second.chains
    ]
    return min(gaps)


def _find_lone_hands(tree: Tree, roles: list[int]) -> None:
    """Gives the role HAND to each joint from which four or five short chains fan out one way."""
    for joint in tree.order:
        digits = [child for child in tree.children[joint] if 2 <= tree.subtree_size[child] <= 5]
        if 4 <= len(digits) <= 5 and roles[joint] in (Role.OTHER, Role.ROOT):
            steps = [tree.vector(joint, tree.longest_path(digit)[-1]) for digit in digits]
            along = vector_sum(steps)
            if all(cosine(step, along) > 0.5 for step in steps):
                roles[joint] = Role.HAND
