"""Chooses the joints that an engine gets, and hangs them in one tree as a body is built."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from osteo._anatomy import Role
from osteo._anatomy.build import Build
from osteo._anatomy.controls import rigify_mechanism, rigify_twins
from osteo._anatomy.figure import Figure
from osteo._anatomy.humanoid import Body
from osteo._base.arrays import Bools, Indices
from osteo._model.skeleton import Skeleton, ancestry, parents_first

_NO_PART = (Role.CONTROL, Role.END, Role.ROOT)
_MAY_BE_LOOSE = (Role.OTHER, Role.PROP, *_NO_PART)
_ENDS = {Role.LOWER_ARM: Role.HAND, Role.LOWER_LEG: Role.FOOT, Role.NECK: Role.HEAD}
_RANKS = {
    role: rank
    for limb in (
        (Role.CLAVICLE, Role.UPPER_ARM, Role.LOWER_ARM, Role.HAND, Role.PALM, Role.FINGER),
        (Role.UPPER_LEG, Role.LOWER_LEG, Role.FOOT, Role.TOE),
    )
    for rank, role in enumerate(limb, start=1)
} | {Role.THUMB: 6, Role.WING: 2}
_COINCIDENT = 1e-3  # Two joints coincide within this fraction of the skeleton's size.


@dataclass(frozen=True)
class Hierarchy:
    """The joints that are kept, below a root at index 0.

    Attributes:
        joints: Each one's index in the source. The root has -1 if the source has none.
        parents: Each one's parent.
        stand_ins: By joint of the source, the kept joint that it is, or else is nearest below.
        guessed: The joints whose parents were chosen by distance.
    """

    joints: list[int]
    parents: list[int]
    stand_ins: Indices
    guessed: list[int]

    def reordered(self, order: list[int]) -> Hierarchy:
        """Returns the same tree with its joints in another order, which starts with the root."""
        places = np.argsort(order).astype(np.int32)
        return Hierarchy(
            [self.joints[old] for old in order],
            [-1, *(int(places[self.parents[old]]) for old in order[1:])],
            places[self.stand_ins],
            places[self.guessed].tolist(),
        )


def hierarchy_of(rig: Skeleton, wanted: Collection[int], carriers: Collection[int]) -> Hierarchy:
    """Keeps the deforming joints, the `wanted` ones, and the `carriers` of props."""
    # The figure hangs loose parts from a trunk to pose them. The build only links each limb.
    figure, build, twins = Figure(rig), Build(rig), rigify_twins(rig.names)
    root, kept = _root(figure), rig.deform.copy()
    kept[[*wanted, *(twins.get(joint, joint) for joint in carriers)]] = True
    kept |= _links(rig, build, kept)
    kept |= _bare_ends(build, kept)
    joints = [root, *(joint for joint in build.order if kept[joint] and joint != root)]
    index = {joint: place for place, joint in enumerate(joints)}

    def kept_above(joint: int) -> list[int]:
        """Rigify's "ORG-" bones count as the deforming bones that follow them."""
        line = (j if j in index else twins.get(j, j) for j in ancestry(build.parents, joint))
        return [index[j] for j in line if j in index]

    parents = [-1] + [0] * (len(joints) - 1)
    for place, joint in enumerate(joints[1:], start=1):
        above = (other for other in kept_above(joint) if place not in ancestry(parents, other))
        parents[place] = next(above, 0)
    by_name = Body(rig).parents
    guessed = [i for i, j in enumerate(joints) if i and build.parents[j] != by_name[j]]
    if figure.limbs or Role.CONTROL in figure.roles:
        guessed += _attach_loose(figure, joints, parents)
    stand_ins = np.array([[*kept_above(joint), 0][0] for joint in range(len(rig))], np.int32)
    return Hierarchy(joints, parents, stand_ins, guessed)


def _root(figure: Figure) -> int:
    """Returns the joint that carries the character's travel, or -1 if there is none."""
    rig, root = figure.skeleton, figure.floor_root
    if figure.limbs:
        return root if root != figure.root or figure.roles[root] in _NO_PART else -1
    tops = {figure.ancestry(joint)[-1] for joint in np.flatnonzero(rig.deform).tolist()}
    if len(tops) != 1:
        return -1
    [top] = tops
    return top if figure.roles[top] == Role.ROOT or not rig.deform[top] else -1


def _links(rig: Skeleton, build: Build, kept: Bools) -> Bools:
    """Returns the bones of the body that have no weight, but that lead to kept joints."""
    is_link = build.above(kept) & ~kept & ~np.isin(build.roles, _NO_PART)
    is_link &= (build.roles != Role.OTHER) | build.below(kept)
    is_link[list({*rigify_mechanism(rig.names)} - {*rigify_twins(rig.names).values()})] = False
    tolerance = _COINCIDENT * np.linalg.norm(np.ptp(rig.heads, axis=0))
    chosen = kept.copy()
    for joint in (joint for joint in reversed(build.order) if is_link[joint]):
        # A pivot that only repeats a joint of its own role is no bone.
        is_beside = (build.parents == joint) | (np.arange(len(rig)) == build.parents[joint])
        peers = rig.heads[is_beside & chosen & (build.roles == build.roles[joint])]
        chosen[joint] |= (np.linalg.norm(peers - rig.heads[joint], axis=1) > tolerance).all()
    return chosen


def _bare_ends(build: Build, kept: Bools) -> Bools:
    """Returns the hands, feet and head of a biped that has none with weight. Engines need them."""
    ends, has_parent = np.zeros_like(kept), build.parents >= 0
    for above, role in _ENDS.items() if build.stands else ():
        if role not in build.roles[kept]:
            is_on_limb = has_parent & (kept & (build.roles == above))[build.parents]
            ends |= is_on_limb & (build.roles == role)
    return ends


def _attach_loose(figure: Figure, joints: list[int], parents: list[int]) -> list[int]:
    """Hangs the body parts that only constraints held from their nearest joints, and lists them."""
    heads, roles = figure.skeleton.heads[joints], figure.roles[joints]
    trees: dict[int, list[int]] = {}
    for place in parents_first(parents)[1:]:
        trees.setdefault(ancestry(parents, place)[-2], []).append(place)
    if not trees:
        return []
    # In a limb a joint may hang only from one of a lower rank. The trunk has the rank 0.
    ranks = np.array([_RANKS.get(role, 0) for role in roles.tolist()])
    body = trees.pop(
        max(trees, key=lambda top: (roles[top] == Role.HIPS, not ranks[top], len(trees[top])))
    )
    loose = [top for top in trees if roles[top] not in _MAY_BE_LOOSE]
    guessed, penalty = list(loose), 2 * np.linalg.norm(np.ptp(heads, axis=0))
    while loose:
        gaps = np.linalg.norm(heads[loose, None] - heads[body], axis=2)
        gaps += penalty * (ranks[body] >= np.maximum(ranks[loose, None], 1))
        # The trunk is put together first, so that a limb finds the part of it that is nearest.
        gaps += 2 * penalty * ranks[loose, None]
        nearest, parent = divmod(int(gaps.argmin()), len(body))
        top = loose.pop(nearest)
        parents[top] = body[parent]
        body += trees[top]
    return guessed
