"""Finds the limbs of a skeleton whose names say nothing, as pairs of branches that are alike."""

from __future__ import annotations

from typing import NamedTuple

from osteo._anatomy.limbs import fork_of_digits, long_bones
from osteo._anatomy.role import Hint, Role
from osteo._anatomy.tree import Chain, Tree, cosine, total

_ALIKE = 0.06  # The most by which twin bones differ in length, as a share of it.
_SHORTEST_LIMB = 0.05  # Of each long bone, as a share of the skeleton's longest path.
_ARM = (Role.CLAVICLE, Role.UPPER_ARM, Role.LOWER_ARM, Role.HAND)
_LEG = (Hint.HIP, Role.UPPER_LEG, Role.LOWER_LEG, Role.FOOT)


class _Pair(NamedTuple):
    score: float
    depth: int
    chains: tuple[Chain, Chain]
    bones: list[int]  # The places of the upper bone, the lower bone and the hand or foot.
    has_digits: bool


def twins(tree: Tree, joint: int) -> list[tuple[int, int]]:
    """The pairs among a joint's children whose first bones have the same lengths."""

    def lengths(child: int) -> tuple[float, float, float]:
        second = tree.onward[child]
        third = tree.onward[second] if second >= 0 else -1
        return tree.offset[child], tree.offset[second], tree.offset[third]

    rows = sorted((sum(own := lengths(child)), own, child) for child in tree.children[joint])
    candidates: list[tuple[float, int, int]] = []
    for at, (length, own, child) in enumerate(rows):
        for _length, other, twin in rows[at + 1 : at + 4]:
            error = sum(abs(a - b) for a, b in zip(own, other, strict=True))
            few, many = sorted((tree.count[child], tree.count[twin]))
            if error < _ALIKE * length and many <= 2 * few and tree.gap(child, twin) + own[1] > 0:
                candidates.append((round(error / length, 4), min(child, twin), max(child, twin)))
    pairs, taken = [], set()
    for _, child, twin in sorted(candidates):
        if child not in taken and twin not in taken:
            pairs.append((child, twin))
            taken |= {child, twin}
    return pairs


def find_limbs(tree: Tree, roles: list[int]) -> None:
    """Marks the arms and legs, as far as their hands and feet, where `roles` has OTHER."""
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


def _arms_and_legs(tree: Tree, pairs: list[_Pair]) -> tuple[list[_Pair], list[_Pair]]:
    """Chooses among the pairs, which come with the longest first."""
    first = pairs[0]
    others = [
        (pair.has_digits, pair.score * min(gap, 3 * pair.score) ** 0.5, -at)
        for at, pair in enumerate(pairs)
        if pair.score > 0.3 * first.score and (gap := _gap(tree, first, pair)) > 0.5 * first.score
    ]
    second = pairs[-max(others)[2]] if others else None
    peers = [pair for pair in pairs if pair.score > 0.7 * first.score and len(pair.chains[0]) < 7]
    if len(peers) > 2 and not first.has_digits and not (second and second.has_digits):
        return [], peers  # An insect or a spider.
    if second is None:
        is_arm = first.has_digits or _sideways(tree, first, first.bones[0]) > 0.7
        return ([first], []) if is_arm else ([], [first])
    is_hind = _hind_evidence(tree, first, second) >= _hind_evidence(tree, second, first)
    return ([second], [first]) if is_hind else ([first], [second])


def _hind_evidence(tree: Tree, hind: _Pair, fore: _Pair) -> float:
    """How much speaks for one pair being the legs and the other the arms."""
    leg, arm = hind.chains[0], fore.chains[0]
    ahead = total([tree.step(one[0], other[0]) for one in hind.chains for other in fore.chains])
    down = total([tree.step(chain[0], chain[-1]) for chain in hind.chains])
    toes = total([tree.step(chain[-2], chain[-1]) for chain in (*hind.chains, *fore.chains)])
    is_upright = cosine(down, ahead) < -0.8
    heads = [
        child
        for child in tree.children[tree.parents[arm[0]]]
        if child not in (arm[0], fore.chains[1][0])
        and cosine(tree.step(arm[0], tree.path(child)[-1]), ahead) > 0
    ]
    has_face = any(len(tree.path(child)) < tree.count[child] for child in heads)
    return (
        1.0 * (hind.depth < fore.depth)
        + 2.0 * is_upright
        + 1.5 * has_face
        + 1.0 * (tree.count[arm[0]] > tree.count[leg[0]] + 2)
        + 1.5 * max(cosine(toes, ahead), 0.0) * (not is_upright)
    )


def _sideways(tree: Tree, pair: _Pair, at: int) -> float:
    """How nearly the bone at that place in the limb points away from its twin, from -1 to 1."""
    one, other = pair.chains
    if at + 1 >= min(len(one), len(other)):
        return 0.0
    return cosine(tree.step(one[at], one[at + 1]), tree.step(other[at + 1], one[at + 1]))


def _from_thigh(tree: Tree, pair: _Pair) -> list[int]:
    """A hind leg's longest bones may be its shin and foot; its thigh is the first to go down."""
    upper, lower, _ = pair.bones
    is_thigh = upper > 0 and tree.offset[pair.chains[0][upper]] > 0.55 * pair.score
    if is_thigh and _sideways(tree, pair, upper - 1) < 0.4:
        return [upper - 1, upper, lower]
    return pair.bones


def _limb_pairs(tree: Tree, roles: list[int]) -> list[_Pair]:
    """The twin branches off the trunk that are long enough for limbs."""
    pairs, trunk = [], [(-1, 0)]
    shortest = _SHORTEST_LIMB * tree.reach[-1]
    for joint, depth in trunk:
        paired: set[int] = set()
        for one, other in twins(tree, joint) if len(tree.children[joint]) > 1 else ():
            paired |= {one, other}
            if roles[one] or roles[other] or tree.reach[one] < shortest:
                continue
            chains = tree.path(one), tree.path(other)
            end = fork_of_digits(tree, chains[0])
            score, *bones = long_bones(tree, chains[0], end, _girdle(tree, *chains, end))
            if len(chains[0]) == 2:
                score = 0.6 * tree.reach[one]
            if score > shortest and len(chains[1]) > 1:
                pairs.append(_Pair(score, depth, chains, bones, end is not None))
        trunk += [(child, depth + 1) for child in tree.children[joint] if child not in paired]
    return pairs


def _girdle(tree: Tree, one: Chain, other: Chain, end: int | None) -> int:
    """1 if a pair's first bones start at the body's middle and leave room for a limb, else 0."""
    has_room = min(len(one), len(other)) > 3 and end != 2
    return int(has_room and tree.gap(one[0], other[0]) < 0.3 * tree.gap(one[1], other[1]))


def _gap(tree: Tree, first: _Pair, second: _Pair) -> float:
    """The distance between the tops of two pairs, which is small for legs and a skirt."""
    gaps = [
        tree.gap(
            one[min(first.bones[0], len(one) - 1)], other[min(second.bones[0], len(other) - 1)]
        )
        for one in first.chains
        for other in second.chains
    ]
    return min(gaps)


def _find_lone_hands(tree: Tree, roles: list[int]) -> None:
    """Marks each joint from which four or five short chains fan out one way."""
    for joint in tree.order:
        digits = [child for child in tree.children[joint] if 2 <= tree.count[child] <= 5]
        if 4 <= len(digits) <= 5 and roles[joint] in (Role.OTHER, Role.ROOT):
            steps = [tree.step(joint, tree.path(digit)[-1]) for digit in digits]
            along = total(steps)
            if all(cosine(step, along) > 0.5 for step in steps):
                roles[joint] = Role.HAND
