"""Fills a `Transfer` for two matched bodies: the trunk, the limbs, and whatever else both have."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from osteo import rotations
from osteo._anatomy import Role, joint_roles
from osteo._anatomy.hand import FINGERS
from osteo._anatomy.humanoid import ARM, SIDES
from osteo._base.arrays import Doubles
from osteo._model.skeleton import parents_first
from osteo._motion import pairing
from osteo._motion.matched_body import END, LIMBS, TIP, TOP, MatchedBody, shortest_arc
from osteo._motion.transfer import Transfer


def body_transfer(
    source: MatchedBody,
    target: MatchedBody,
    turn: Doubles,
    same_build: Mapping[int, int],
    surveyed: Doubles,
) -> Transfer:
    """Returns the transfer. Its directions are the three segments of each of the source's limbs.

    `same_build` has the source's joint for each of the target's, if the two are of one build, and
    `surveyed` has the source's skinning matrices in some frames of the motion.
    """
    transfer = Transfer(
        source.skeleton, target.skeleton, turn, target.leg_length / source.leg_length
    )
    facing = source.axes @ target.axes.T
    _pair_trunks(source, target, transfer, same_build)
    if target.root not in same_build:
        transfer.pair(target.root, source.parts["hips"], facing)
    aligned = dict.fromkeys(target.parts, facing) | _align_limbs(source, target, facing)
    for part, joint in target.parts.items():
        transfer.pair(joint, source.parts[part], aligned[part])

    for joint in parents_first(target.body.parents):
        if joint in same_build and joint not in transfer.paired:
            above = transfer.alignment_above(joint)
            transfer.pair(joint, same_build[joint], facing if above is None else above)
    transfer.slide(pairing.sliding_pairs(source.skeleton, target.skeleton, same_build))
    if not same_build:
        _aim_limbs(source, target, transfer, facing)
    roles = joint_roles(target.original)
    for theirs, own in pairing.extra_pairs(source, target, transfer.paired):
        above = transfer.alignment_above(own[0])
        transfer.pair_chains(theirs, own, facing if above is None else above)
        if len(own) == len(theirs) == 1:
            transfer.slide({own[0]: theirs[0]})
        if target.on_four_legs and roles[own[0]] == Role.TAIL:
            for joint in own:
                transfer.discount(joint, _carriage(source, surveyed, transfer.source_of(joint)))
    return transfer


def _pair_trunks(
    source: MatchedBody, target: MatchedBody, transfer: Transfer, same_build: Mapping[int, int]
) -> None:
    """Shares the bend of the spine and of the neck, unless they pair joint by joint."""
    facing = source.axes @ target.axes.T
    for top, bottom in (("hips", "chest"), ("chest", "head")):
        if bottom not in target.parts:
            continue
        theirs, own = (
            [body.parts[top], *body.body.chain_between(body.parts[top], body.parts[bottom])]
            for body in (source, target)
        )
        if [same_build.get(joint) for joint in own] == theirs:
            continue
        if target.on_four_legs and bottom == "chest":
            places = _along_the_back(source, theirs), _along_the_back(target, own)
            transfer.pair_by_place(theirs, own, places, facing)
        else:
            transfer.pair_chains(theirs, own, facing)


def _carriage(body: MatchedBody, skinning: Doubles, joint: int) -> Doubles:
    """Returns the rotation by which a tail's joint is raised or lowered on average.

    That is the animal's own: a horse's hanging tail would put a lizard's through the floor.
    """
    hips, own = skinning[:, body.parts["hips"], :3, :3], skinning[:, joint, :3, :3]
    mean = body.axes.T @ (hips.swapaxes(1, 2) @ own).sum(axis=0) @ body.axes
    pitch = np.arctan2(mean[2, 1] - mean[1, 2], mean[1, 1] + mean[2, 2])
    return rotations.to_matrix(rotations.from_vector(pitch * body.axes[:, 0]))


def _along_the_back(body: MatchedBody, spine: list[int]) -> Doubles:
    """Returns where each bone's middle is, from 0 at the hind legs to 1 at the forelegs.

    An animal's chest may be half of its back, or none of it.
    """
    back = body.corners[2:, TOP].mean(axis=0) - body.hips
    heads = (body.original.heads[spine[1:]] - body.hips) @ back / (back @ back)
    ends = np.maximum.accumulate(np.concatenate([[0], np.clip(heads, 0, 1), [1]]))
    middles: Doubles = (ends[:-1] + ends[1:]) / 2 + 1e-9 * np.arange(len(spine))
    return middles


def _aim_limbs(
    source: MatchedBody, target: MatchedBody, transfer: Transfer, facing: Doubles
) -> None:
    """Aims each limb bone, since unmatched or translating joints would leave it a little off."""
    for index in range(len(LIMBS)):
        if target.on_four_legs and _pair_bone_by_bone(source, target, transfer, index):
            continue
        joints, bones = target.carriers[index].tolist(), np.diff(target.corners[index], axis=0)
        is_hocked = source.is_hocked(index), target.is_hocked(index)
        for segment in range(3 if all(is_hocked) else 2):
            transfer.aim(joints[segment], bones[segment], 3 * index + segment)
        if is_hocked == (True, False) and joints[END] != joints[END - 1]:
            transfer.pair(
                joints[END], int(source.carriers[index, -1]), facing
            )  # A flat foot is a paw.


def _pair_bone_by_bone(
    source: MatchedBody, target: MatchedBody, transfer: Transfer, limb: int
) -> bool:
    """Pairs all the bones of two legs, if they have equally many and more than the parts name."""
    theirs, own = (
        [top, *body.body.chain_between(top, tip)]
        for body in (source, target)
        for top, tip in [body.carriers[limb, [TOP, TIP]].tolist()]
    )
    if len(theirs) != len(own) or len(own) <= len({*target.carriers[limb].tolist()}):
        return False
    facing = source.axes @ target.axes.T
    arcs = shortest_arc(
        np.diff(target.original.heads[own], axis=0) @ facing.T,
        np.diff(source.original.heads[theirs], axis=0),
    )
    for joint, other, arc in zip(own, theirs, arcs, strict=False):
        transfer.pair(joint, other, arc @ facing)
    return True


def _align_limbs(source: MatchedBody, target: MatchedBody, facing: Doubles) -> dict[str, Doubles]:
    """Returns by part the rotation that aligns the target's rest pose with the source's.

    Each bone's rotation is that of the bone before it, followed by the shortest arc that aligns it.
    """
    aligned: dict[str, Doubles] = {}
    for index, (limb, side) in enumerate(LIMBS):
        theirs, own = (np.diff(body.corners[index], axis=0) for body in (source, target))
        upper = shortest_arc(facing @ own[0], theirs[0]) @ facing
        lower = shortest_arc(upper @ own[1], theirs[1]) @ upper
        # Both feet lie flat at rest, however the knees are bent, unless the whole leg is splayed.
        flat = facing
        if not (target.on_four_legs or source.is_hocked(index) or target.is_hocked(index)):
            flat = shortest_arc(facing @ own[:2].sum(axis=0), theirs[:2].sum(axis=0)) @ facing
        end = flat if index in target.legs else lower
        if source.is_hocked(index) and target.is_hocked(index):
            end = shortest_arc(facing @ own[2], theirs[2]) @ facing
        aligned |= {part + side: turn for part, turn in zip(limb, (upper, lower, end), strict=True)}
        if limb is not ARM:
            aligned["toes" + side] = flat
    for side in SIDES if not target.on_four_legs else ():
        aligned |= _align_hand(source, target, side, aligned["hand" + side])
    return aligned


def _align_hand(
    source: MatchedBody, target: MatchedBody, side: str, wrist: Doubles
) -> dict[str, Doubles]:
    def swung(rotation: Doubles, part: str, *following: str) -> Doubles:
        tips = [name + side for name in following if name + side in target.parts]
        if not tips or part + side not in target.parts:
            return rotation
        theirs, own = (
            body.original.heads[body.parts[tips[0]]] - body.original.heads[body.parts[part + side]]
            for body in (source, target)
        )
        return shortest_arc(rotation @ own, theirs) @ rotation

    aligned = {"hand" + side: swung(wrist, "hand", "middle_1", "index_1", "ring_1")}
    for finger in FINGERS:
        rotation = aligned["hand" + side]
        for number in (1, 2, 3):
            rotation = swung(rotation, f"{finger}_{number}", f"{finger}_{number + 1}")
            aligned[f"{finger}_{number}{side}"] = rotation
    return aligned
