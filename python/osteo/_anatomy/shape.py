"""Finds the limbs of a skeleton whose names say nothing, as pairs of branches that are alike."""

from __future__ import annotations

from typing import NamedTuple

from osteo._anatomy.limbs import fork_of_digits, long_bones
from osteo._anatomy.role import Hint, Role
from osteo._anatomy.tree import Chain, Tree, cosine, total

_ALIKE = 0.06  # The most by which twin bones differ in length, as a share of it.
_SHORTEST_LIMB = 0.05  # Of each long bone, as a share of the skeleton's longest path.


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
    candidates = []
    for at, (length, own, child) in enumerate(rows):
        for _, other, twin in rows[at + 1 : at + 4]:
            error = sum(abs(a - b) for a, b in zip(own, other, strict=True))
            few, many = sorted((tree.count[child], tree.count[twin]))
            if error < _ALIKE * length and many <= 2 * few and tree.gap(child, twin) + own[1] > 0:
                candidates.append((round(error / length, 4), *sorted((child, twin))))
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
    first = pairs[0]
    peers = [pair for pair in pairs if pair.score > 0.7 * first.score and not pair.has_digits]
    others = [p for p in pairs[1:] if p.score > 0.3 * first.score and _are_apart(tree, first, p)]
    second = next((pair for pair in others if pair.has_digits), others[0] if others else None)
    if len(peers) > 2 and peers[0] is first and not (second and second.has_digits):
        arms, legs = [], peers  # An insect or a spider.
    elif second is None:
        arms, legs = ([first], []) if first.has_digits else ([], [first])
    else:
        hind, fore = sorted((first, second), key=lambda p: (p.depth, tree.count[p.chains[0][0]]))
        if hind.has_digits and tree.count[hind.chains[0][0]] > 2 * tree.count[fore.chains[0][0]]:
            hind, fore = fore, hind
        arms, legs = [fore], [hind]
    arm = (Role.CLAVICLE, Role.UPPER_ARM, Role.LOWER_ARM, Role.HAND)
    leg = (Hint.HIP, Role.UPPER_LEG, Role.LOWER_LEG, Role.FOOT)
    for limb, chosen in ((arm, arms), (leg, legs)):
        for pair in chosen:
            for chain in pair.chains:
                for at, joint in enumerate(chain[: pair.bones[-1] + 1]):
                    roles[joint] = roles[joint] or limb[sum(at >= start for start in pair.bones)]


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
            score, *bones = long_bones(tree, chains[0], end)
            if len(chains[0]) == 2:
                score = 0.6 * tree.reach[one]
            if score > shortest:
                pairs.append(_Pair(score, depth, chains, bones, end is not None))
        trunk += [(child, depth + 1) for child in tree.children[joint] if child not in paired]
    return pairs


def _are_apart(tree: Tree, first: _Pair, second: _Pair) -> bool:
    """Whether two pairs start at different places on the trunk, as legs and a skirt do not."""
    gaps = [
        tree.gap(one[first.bones[0]], other[min(second.bones[0], len(other) - 1)])
        for one in first.chains
        for other in second.chains
    ]
    return min(gaps) > 0.5 * first.score


def _find_lone_hands(tree: Tree, roles: list[int]) -> None:
    """Marks each joint from which four or five short chains fan out one way."""
    for joint in tree.order:
        digits = [child for child in tree.children[joint] if 2 <= tree.count[child] <= 5]
        if 4 <= len(digits) <= 5 and roles[joint] in (Role.OTHER, Role.ROOT):
            steps = [tree.step(joint, tree.path(digit)[-1]) for digit in digits]
            along = total(steps)
            if all(cosine(step, along) > 0.5 for step in steps):
                roles[joint] = Role.HAND
