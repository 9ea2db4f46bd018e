"""Resolves which joints of an arm or a leg are its girdle, its two long bones and its digits."""

from __future__ import annotations

from itertools import pairwise

from osteo._anatomy.names import Reading
from osteo._anatomy.role import Hint, Role
from osteo._anatomy.tree import Chain, Tree, cosine, is_longer, vector_sum

# The roles along a limb, indexed by stage: girdle, upper bone, lower bone, hand or foot, and digit.
_ARM = (Role.CLAVICLE, Role.UPPER_ARM, Role.LOWER_ARM, Role.HAND, Role.FINGER)
_LEG = (Role.HIPS, Role.UPPER_LEG, Role.LOWER_LEG, Role.FOOT, Role.TOE)
_GIRDLE, _UPPER, _LOWER, _END, _DIGIT, _GIRDLE_OR_UPPER, _ANY = range(7)
_STAGES: dict[int, int] = {
    **{role: stage for limb in (_ARM, _LEG) for stage, role in enumerate(limb)},
    **dict.fromkeys((Role.PALM, Role.THUMB, Hint.DIGIT), _DIGIT),
    **dict.fromkeys((Hint.SHOULDER, Hint.HIP), _GIRDLE_OR_UPPER),
    **dict.fromkeys((Hint.ARM, Hint.LEG, Hint.FORELEG), _ANY),
    Hint.PAW: _END,
}
del _STAGES[Role.HIPS]
LIMB_PARTS = frozenset(_STAGES)
_OF_ARM = frozenset({*_ARM, Role.PALM, Role.THUMB, Hint.SHOULDER, Hint.ARM})
_OF_LEG = frozenset({*_LEG, Hint.HIP, Hint.LEG})
_LONG_BONES = frozenset({*_ARM[_UPPER:_END], *_LEG[_UPPER:_END]})
_OF_HAND = frozenset({Role.OTHER, Role.FINGER, Role.TOE, Hint.DIGIT})

# The most joints from the top of a limb to its hand or foot. A longer chain is a tentacle.
_MOST_JOINTS = 12
_MOST_GIRDLE = 2  # The most joints between the trunk and an upper arm or a thigh.
_CLEARLY = 0.8  # One length is clearly less than another if it is under this fraction of it.
_ON_THE_BONE = 1.01  # The longest detour by way of a twist joint, as a multiple of the bone.


def resolve_limbs(tree: Tree, roles: list[int], readings: list[Reading]) -> list[Chain]:
    """Replaces the hints on limbs with roles. Returns each limb's joints, to its hand or foot."""
    limbs, resolved = [], [False] * len(roles)
    for top in tree.order:
        if resolved[top] or roles[top] not in _STAGES:
            continue
        parent = tree.parents[top]
        if parent >= 0 and resolved[parent] and roles[parent] in _LONG_BONES:
            is_hint = _STAGES[roles[top]] > _DIGIT
            roles[top], resolved[top] = roles[parent] if is_hint else roles[top], True
        elif _is_on_trunk(tree, roles, top):
            roles[top] = Role.HIPS if roles[top] == Hint.HIP else Role.SPINE
        elif limb := _resolve_limb(tree, roles, readings, top, resolved):
            limbs.append(limb)
    return limbs


def _is_on_trunk(tree: Tree, roles: list[int], joint: int) -> bool:
    """Whether a "shoulder" or "pelvis" is the parent of the spine or head, and so in no limb."""
    return _STAGES[roles[joint]] in (_GIRDLE, _GIRDLE_OR_UPPER) and any(
        Role.HIPS <= roles[child] <= Role.HEAD for child in tree.children[joint]
    )


def _resolve_limb(
    tree: Tree, roles: list[int], readings: list[Reading], top: int, resolved: list[bool]
) -> Chain:
    chain = _main_chain(tree, roles, top)
    limb = _ARM if _is_arm(chain, roles, readings) else _LEG
    stages = [_STAGES.get(roles[joint], -1) for joint in chain]
    if _LOWER not in stages and roles[top] != Hint.FORELEG:
        stages = [
            _LOWER if roles[joint] == Hint.FORELEG and _ANY in stages[:at] else stages[at]
            for at, joint in enumerate(chain)
        ]
    for joint in chain:
        resolved[joint] = True
    if (starts := _stage_starts(tree, chain, stages)) is None:
        return []
    upper, lower, end = starts
    for at, joint in enumerate(chain[:end]):
        if roles[joint] != Role.TWIST:
            roles[joint] = limb[(at >= upper) + (at >= lower)]
    if end < len(chain):
        for joint in _resolve_extremity(tree, roles, chain[end], limb):
            resolved[joint] = True
    _find_twist_joints(tree, roles, chain[upper : end + 1])
    return chain[: end + 1]


def long_bones(
    tree: Tree, chain: Chain, end: int | None, first: int = 0
) -> tuple[float, int, int, int]:
    """Finds the two consecutive long bones of a chain, each of which may be in several segments.

    Returns a score, which is about the shorter bone's length, and the indices in the chain of the
    upper bone, the lower bone and the hand or foot. `end` fixes the index of the hand or foot, and
    `first` is the least index for the upper bone.
    """
    count = min(len(chain), _MOST_JOINTS)

    def length(start: int, stop: int) -> float:
        if stop == start + 1:
            return tree.parent_distance[chain[stop]]
        chord = tree.distance(chain[start], chain[stop])
        is_straight = chord > 0.99 * sum(
            tree.parent_distance[j] for j in chain[start + 1 : stop + 1]
        )
        return chord * (0.64 if is_straight else 0.4)

    best = (0.0, 0, 1, 2)
    for stop in range(2, count) if end is None else (end,):
        for lower in range(max(stop - 2, 1), min(stop, _MOST_GIRDLE + 3)):
            second = length(lower, stop)
            for upper in range(max(lower - 2, first), lower) if second > best[0] else ():
                score = min(length(upper, lower), second)
                if upper <= _MOST_GIRDLE and is_longer(score, best[0]):
                    best = (score, upper, lower, stop)
    return best


def fork_of_digits(tree: Tree, chain: Chain) -> int | None:
    """Returns the index in the chain of the first joint with several fingers or toes, if any."""
    for at, joint in enumerate(chain[2:_MOST_JOINTS], start=2):
        if len(tree.children[joint]) > 1:
            digits = [child for child in tree.children[joint] if tree.children[child]]
            if len(digits) > 1 and tree.path_length[joint] < 0.45 * tree.path_length[chain[0]]:
                return at
    return None


def _main_chain(tree: Tree, roles: list[int], top: int) -> Chain:
    """Returns a limb's joints from `top` down, preferring named limb parts at each fork."""
    chain = [top]
    while children := tree.children[chain[-1]]:
        named = [child for child in children if roles[child] in _STAGES]
        if tree.next_on_path[chain[-1]] in named:
            chain.append(tree.next_on_path[chain[-1]])
        elif named:
            chain.append(max(named, key=tree.subtree_size.__getitem__))
        elif roles[onward := tree.next_on_path[chain[-1]]] == Role.OTHER or (
            roles[onward] == Role.TWIST and tree.children[onward]
        ):
            chain.append(onward)
        else:
            break
    return chain


def _is_arm(chain: Chain, roles: list[int], readings: list[Reading]) -> bool:
    if roles[chain[0]] == Hint.FORELEG or any(readings[j].is_front for j in chain[:2]):
        return True
    return next((roles[j] in _OF_ARM for j in chain if roles[j] in _OF_ARM | _OF_LEG), False)


def _stage_starts(tree: Tree, chain: Chain, stages: list[int]) -> tuple[int, int, int] | None:
    """Returns the chain's indices of the upper bone, the lower bone and the hand or foot.

    Returns `None` for a tentacle.
    """
    count = len(chain)
    end = next((at for at, stage in enumerate(stages) if stage in (_END, _DIGIT)), count)
    if 2 < end < count and stages[end] == _DIGIT and stages[end - 1] in (_ANY, -1):
        end -= 1
    above = stages[:end]
    upper = next((at for at, stage in enumerate(above) if stage in (_UPPER, _ANY)), None)
    if _LOWER in above:
        lower = above.index(_LOWER)
        if upper is None or upper > lower:
            upper = lower - (lower > 0 and above[lower - 1] != _GIRDLE)
            # Daz has a twist joint between its "Shldr" and its forearm.
            upper -= upper > 0 and above[upper] < 0 and above[upper - 1] == _GIRDLE_OR_UPPER
        if end == count:
            end = next((at for at in range(lower, count) if stages[at] != _LOWER), count)
        return upper, lower, end
    if end > _MOST_JOINTS:
        return None
    if end == count:
        return _starts_with_no_end(tree, chain, stages, upper)
    if upper is None or (upper == end - 1 and above[upper] == _ANY):
        upper = max(end - 2, int(above[:1] == [_GIRDLE]))
    if end - upper < 3:
        return upper, upper + 1, end
    # The elbow or the knee is the joint nearest to halfway.
    lower = min(
        range(upper + 1, end),
        key=lambda at: max(
            tree.distance(chain[at], chain[upper]), tree.distance(chain[at], chain[end])
        ),
    )
    return upper, lower, end


def _starts_with_no_end(
    tree: Tree, chain: Chain, stages: list[int], upper: int | None
) -> tuple[int, int, int]:
    """Guesses where a limb's stages start, if no name gives its lower bone, hand or foot."""
    first = stages.index(_UPPER) if _UPPER in stages else 0
    if len(rest := chain[first:]) > 3:
        _, upper, lower, end = long_bones(tree, rest, fork_of_digits(tree, rest))
        return (first if _UPPER in stages else upper), first + lower, first + end
    if upper is None:
        upper = int(len(chain) < 3 or stages[0] == _GIRDLE)
    return upper, upper + 1, min(upper + 2, len(chain))


def _resolve_extremity(tree: Tree, roles: list[int], top: int, limb: tuple[Role, ...]) -> list[int]:
    """Gives roles to a hand or a foot and to its descendants, and returns all those joints."""
    end, digit = limb[_END], limb[_DIGIT]
    is_digit = _STAGES.get(roles[top]) == _DIGIT and roles[top] != Role.PALM
    if not is_digit:
        roles[top] = end
    wrist, joints = top, tree.subtree(top)
    for joint in joints[not is_digit :]:
        role, parent = roles[joint], tree.parents[joint]
        if role in _OF_HAND:
            is_wrist = role == Role.OTHER and parent == wrist and _is_second_wrist(tree, joint)
            inherited = roles[parent] in (Role.THUMB, Role.PROP, Role.WING, Role.CLOTH)
            roles[joint] = end if is_wrist else roles[parent] if inherited else digit
        elif limb is _LEG and role in _STAGES:
            roles[joint] = end if _STAGES[role] != _DIGIT and roles[parent] == end else digit
        elif _STAGES.get(role, _DIGIT) != _DIGIT:
            roles[joint] = end if roles[parent] == end else digit
        if (
            roles[joint] == end
            and parent == wrist
            and tree.subtree_size[joint] > tree.subtree_size[wrist] / 2
        ):
            wrist = joint
    if limb is _ARM and not is_digit:
        _resolve_fingers(tree, roles, wrist, has_thumb=any(roles[j] == Role.THUMB for j in joints))
    return joints


def _is_second_wrist(tree: Tree, joint: int) -> bool:
    return len(tree.children[tree.parents[joint]]) == 1 and len(tree.children[joint]) > 2


def _resolve_fingers(tree: Tree, roles: list[int], wrist: int, *, has_thumb: bool) -> None:
    """Tells the thumb, the metacarpals and the markers at the tips from the other finger joints."""
    digits = (Role.FINGER, Role.PALM, Role.THUMB)
    chains = [tree.longest_path(child) for child in tree.children[wrist] if roles[child] in digits]
    if not has_thumb and (thumb := _thumb(tree, wrist, chains)):
        for joint in thumb:
            roles[joint] = Role.THUMB if roles[joint] in digits else roles[joint]
    for chain in chains:
        first = chain[0]
        if roles[first] == Role.FINGER and len(chain) > 3:
            is_fork = len(tree.children[first]) > 1
            if is_fork or tree.parent_distance[first] < _CLEARLY * tree.parent_distance[chain[1]]:
                roles[first] = Role.PALM
        if len(chain) - (roles[first] == Role.PALM) == 4 and roles[chain[-1]] in digits:
            roles[chain[-1]] = Role.END


def _thumb(tree: Tree, wrist: int, chains: list[Chain]) -> Chain | None:
    """Returns the digit that advances clearly the least along the hand, if there is one."""
    if not 2 <= len(chains) <= 6:
        return None
    if len(chains) == 2:
        short, long = sorted(chains, key=lambda chain: tree.distance(wrist, chain[-1]))
        return (
            short
            if tree.distance(wrist, short[-1]) < 0.9 * tree.distance(wrist, long[-1])
            else None
        )
    steps = [tree.vector(wrist, chain[len(chain) // 2]) for chain in chains]
    along = vector_sum(steps)
    advances = [
        cosine(step, along) * tree.distance(wrist, c[len(c) // 2])
        for step, c in zip(steps, chains, strict=True)
    ]
    first, second, *_ = sorted(range(len(chains)), key=advances.__getitem__)
    return chains[first] if advances[first] < 0.88 * advances[second] else None


def _find_twist_joints(tree: Tree, roles: list[int], chain: Chain) -> None:
    """Gives the role TWIST to the short branches of a long bone that lie along that bone."""
    for start, stop in pairwise(chain):
        for child in tree.children[start]:
            is_free = roles[child] == Role.OTHER or roles[child] in _LONG_BONES
            if is_free and child != stop and tree.subtree_size[child] <= 3:
                branch = tree.subtree(child)
                detour = max(
                    tree.distance(start, joint) + tree.distance(joint, stop) for joint in branch
                )
                if detour < _ON_THE_BONE * tree.parent_distance[stop]:
                    for joint in branch:
                        roles[joint] = Role.TWIST
