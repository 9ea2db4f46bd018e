"""Finds the root, hips, spine, neck, head and tail, from where the limbs are attached."""

from __future__ import annotations

from osteo._anatomy.role import Role
from osteo._anatomy.shape import symmetric_children
from osteo._anatomy.tree import Chain, Point, Tree, cosine, dot, is_longer, vector_sum

_UNSURE = (Role.OTHER, Role.ROOT)
_AXIAL = (Role.OTHER, Role.SPINE, Role.NECK)


def resolve_trunk(tree: Tree, roles: list[int], limbs: list[Chain], *, by_shape: bool) -> None:
    """Gives roles to the trunk's joints that their names left unknown.

    With `by_shape`, it also guesses at appendages: a tail, a skirt, ears, hair and the face.
    """
    legs = [limb for limb in limbs if any(roles[joint] == Role.UPPER_LEG for joint in limb)]
    arms = [limb for limb in limbs if any(roles[joint] == Role.UPPER_ARM for joint in limb)]
    hips = tree.parents[legs[0][0]] if legs else -1
    chest = tree.parents[arms[0][0]] if arms else -1
    if hips >= 0:
        _resolve_hips(tree, roles, legs[0])
    if chest >= 0:
        _fill_spine(tree, roles, hips, chest)
    if not legs or not arms:
        if Role.HEAD in roles:
            _fill_spine(tree, roles, hips, tree.parents[roles.index(Role.HEAD)])
        return
    up = _trunk_direction(tree, roles, legs[:2], arms[:2])
    if chest >= 0 and Role.HEAD not in roles:
        _find_head(tree, roles, chest, up)
    if Role.HEAD in roles and chest >= 0:
        ancestry = list(tree.ancestry(roles.index(Role.HEAD)))
        for joint in ancestry[1 : ancestry.index(chest)] if chest in ancestry else ():
            roles[joint] = roles[joint] or Role.NECK
    if by_shape:
        _find_appendages(tree, roles, legs, up)


def _find_appendages(tree: Tree, roles: list[int], legs: list[Chain], up: Point) -> None:
    """Guesses the roles of the unknown children of the hips and of the head."""
    if (hips := tree.parents[legs[0][0]]) >= 0:
        _find_tail_or_skirt(tree, roles, hips, up)
    if Role.HEAD in roles:
        is_upright = cosine(tree.vector(legs[0][-1], legs[0][0]), up) > 0.64
        toes = vector_sum([tree.vector(leg[-1], tree.longest_path(leg[-1])[-1]) for leg in legs])
        _find_face(tree, roles, roles.index(Role.HEAD), up, toes if is_upright else None)


def _trunk_direction(tree: Tree, roles: list[int], legs: list[Chain], arms: list[Chain]) -> Point:
    """Returns the direction from the thighs to the shoulders."""
    thighs = [next(j for j in leg if roles[j] == Role.UPPER_LEG) for leg in legs]
    shoulders = [next(j for j in arm if roles[j] == Role.UPPER_ARM) for arm in arms]
    return vector_sum([tree.vector(thigh, shoulder) for thigh in thighs for shoulder in shoulders])


def _resolve_hips(tree: Tree, roles: list[int], leg: Chain) -> None:
    """Makes the legs' parent the hips, or a root if that joint lies down by the feet."""
    thigh = next(joint for joint in leg if roles[joint] == Role.UPPER_LEG)
    length = tree.distance(thigh, leg[-1])
    ancestry = list(tree.ancestry(tree.parents[leg[0]]))
    for at, joint in enumerate(ancestry):
        is_below = (
            dot(tree.vector(thigh, joint), tree.vector(thigh, leg[-1])) > 0.7 * length * length
        )
        if is_below and (at > 0 or roles[joint] in _UNSURE):
            for above in ancestry[at:]:
                roles[above] = roles[above] or Role.ROOT
            ancestry = ancestry[:at]
            break
    has_hips = any(roles[joint] == Role.HIPS for joint in ancestry)
    if ancestry and not has_hips and roles[ancestry[0]] in (*_UNSURE, Role.SPINE):
        roles[ancestry[0]] = Role.HIPS
    for joint in ancestry[1:]:
        if (
            roles[joint] == Role.OTHER
            and tree.subtree_size[joint] == tree.subtree_size[ancestry[0]] + 1
        ):
            is_near = 0 < tree.distance(joint, ancestry[0]) < 0.3 * length
            roles[joint] = Role.HIPS if is_near or tree.parents[joint] >= 0 else Role.ROOT


def _fill_spine(tree: Tree, roles: list[int], hips: int, chest: int) -> None:
    """Gives the role SPINE to the unknown and soft joints between the hips and the chest."""
    above_hips, above_chest = set(tree.ancestry(hips)), set(tree.ancestry(chest))
    common_ancestor = next((joint for joint in tree.ancestry(chest) if joint in above_hips), -1)
    for joint in above_hips ^ above_chest | ({common_ancestor} if common_ancestor >= 0 else set()):
        is_top = tree.parents[joint] < 0 and joint != chest
        if roles[joint] == Role.SOFT or (roles[joint] == Role.OTHER and not is_top):
            roles[joint] = Role.SPINE


def _find_head(tree: Tree, roles: list[int], chest: int, up: Point) -> None:
    """Finds the neck as the chain that goes up from the chest, and the head at its end or fork."""
    paired = {joint for pair in symmetric_children(tree, chest) for joint in pair}
    necks = [
        child
        for child in tree.children[chest]
        if roles[child] in _AXIAL
        and child not in paired
        and any(cosine(tree.vector(chest, j), up) > 0.1 for j in tree.longest_path(child)[:3])
    ]
    if not necks:
        return
    chain = [max(necks, key=tree.subtree_size.__getitem__)]
    while len(children := tree.children[chain[-1]]) > 0:
        main = max(children, key=tree.subtree_size.__getitem__)
        is_stem = len(children) == 1 or (
            len(children) == 2
            and tree.subtree_size[main] > 3
            and tree.subtree_size[chain[-1]] - tree.subtree_size[main] < 3
        )
        if not is_stem or roles[main] not in _AXIAL:
            break
        chain.append(main)
    last = chain[-1]
    is_marker = len(chain) > 2 and not tree.children[last] and roles[last] == Role.OTHER
    if is_marker and is_longer(tree.parent_distance[last], 1.3 * tree.parent_distance[chain[-2]]):
        roles[chain.pop()] = Role.END
    for joint in chain:
        roles[joint] = Role.NECK
    roles[chain[-1]] = Role.HEAD


def _find_tail_or_skirt(tree: Tree, roles: list[int], hips: int, up: Point) -> None:
    """Takes one chain that leaves the hips for a tail, and three or more for a skirt."""
    chains = [
        child
        for child in tree.children[hips]
        if roles[child] == Role.OTHER
        and tree.children[child]
        and cosine(tree.vector(hips, tree.longest_path(child)[-1]), up) < 0.3
    ]
    if len(chains) != 2:
        for child in chains:
            roles[child] = Role.TAIL if len(chains) == 1 else Role.CLOTH


def _find_ears(tree: Tree, roles: list[int], pairs: list[tuple[int, int]]) -> None:
    """Takes a lone symmetric pair of chains on an animal's head for its ears or horns."""
    ears = [pair for pair in pairs if tree.subtree_size[pair[0]] > 1]
    for joint in ears[0] if len(ears) == 1 else ():
        roles[joint] = Role.EAR


def _find_face(tree: Tree, roles: list[int], head: int, up: Point, toes: Point | None) -> None:
    """Tells eyes, jaw, ears and hair apart. `toes` is a direction, or `None` on four legs."""
    free = [child for child in tree.children[head] if roles[child] == Role.OTHER]
    pairs = [
        pair
        for pair in symmetric_children(tree, head)
        if roles[pair[0]] == roles[pair[1]] == Role.OTHER
    ]
    if toes is None:
        _find_ears(tree, roles, pairs)
        return
    if not any(toes) and len(pairs) == 1:  # Without toes, a lone pair on the head shows the front.
        toes = vector_sum([tree.vector(head, joint) for joint in pairs[0]])
    rise = dot(toes, up) / (dot(up, up) or 1.0)
    forward = [along - rise * upward for along, upward in zip(toes, up, strict=True)]

    def is_ahead(joint: int) -> bool:
        return cosine(tree.vector(head, joint), forward) > 0.3

    def height(joint: int) -> float:
        return cosine(tree.vector(head, joint), up)

    paired, jaws = {joint for pair in pairs for joint in pair}, []
    for child in free:
        chain = tree.longest_path(child)
        if len(chain) > 2 and len(chain) == tree.subtree_size[child] and not is_ahead(chain[-1]):
            roles[child] = Role.HAIR
        elif child not in paired and is_ahead(chain[-1]) and height(chain[-1]) < 0.3:
            jaws.append(child)
    jaws.sort(key=lambda joint: -tree.subtree_size[joint])
    if len(jaws) == 1 or (jaws and tree.subtree_size[jaws[0]] > tree.subtree_size[jaws[1]]):
        roles[jaws[0]] = Role.JAW
    eyes = [
        pair
        for pair in pairs
        if tree.subtree_size[pair[0]] <= 2
        and all(is_ahead(joint) and height(joint) > 0 for joint in pair)
    ]
    # Among the many pairs of a face rig, shape does not tell the eyes from lids and brows.
    for joint in eyes[0] if len(eyes) == 1 else free if len(eyes) > 2 else ():
        roles[joint] = roles[joint] or (Role.EYE if len(eyes) == 1 else Role.FACE)
