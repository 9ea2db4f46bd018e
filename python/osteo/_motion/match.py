"""Pairs the joints of two skeletons by body part, for retargeting."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from osteo._anatomy.humanoid import NEEDED, PARTS, Body, Parts
from osteo._anatomy.parts import FoundParts, find_parts
from osteo._base import expect
from osteo._base.words import suggestion
from osteo._errors import InputError
from osteo._model.skeleton import Joint, Skeleton
from osteo._motion.pairing import same_build

Match = Mapping[str, Sequence[Joint]]


def match_joints(source: Skeleton, target: Skeleton) -> dict[str, tuple[Joint, Joint]]:
    """Pairs the joints of two bodies on two legs, or on four, by their names or else their shapes.

    Args:
        source: The skeleton that a motion comes from.
        target: The skeleton that is to take the motion.

    Returns:
        By body part, such as "upper_arm.L", the source's joint and the target's. A joint is given
            by name, or by index if its name is not unique. You may edit the result, and pass it to
            `retarget` as `match`. It is empty for two skeletons of one build that are no such
            bodies, since those need no match.

    Raises:
        InputError: A skeleton lacks parts, which the message lists; or one stands on two legs and
            the other on four.
    """
    expect.instance("source", source, Skeleton)
    expect.instance("target", target, Skeleton)
    return match_found((source, target), (find_parts(source), find_parts(target)))


def match_found(
    skeletons: tuple[Skeleton, Skeleton], found: tuple[FoundParts, FoundParts]
) -> dict[str, tuple[Joint, Joint]]:
    """Does as `match_joints`, given the parts that have been found in the source and the target."""
    source, target = skeletons
    if fault := _fault(target, found):
        if same_build(source, target) and _stance(source, found[0]) == _stance(target, found[1]):
            return {}
        raise InputError(fault)
    return {
        part: (_name_or_index(source, found[0].parts[part]), _name_or_index(target, joint))
        for part, joint in found[1].parts.items()
        if part in found[0].parts
    }


def _stance(skeleton: Skeleton, found: FoundParts) -> int:
    """Returns how many legs a body stands on at rest: 2, 4, or 0 for anything else."""
    if not all(part in found.parts for part in NEEDED):
        return 0
    return 4 if found.on_four_legs else 2 * bool(Body(skeleton).stands(found.parts))


def _fault(target: Skeleton, found: tuple[FoundParts, FoundParts]) -> str:
    """Returns why two skeletons cannot be matched, or "" if they can."""
    for name, own in zip(("source", "target"), found, strict=True):
        if missing := [part for part in NEEDED if part not in own.parts]:
            reason = f"no joint was found for {', '.join(missing)}"
            return f"the {name} cannot be matched: {reason}; give a match"
    if found[0].on_four_legs != found[1].on_four_legs:
        four, two = ("source", "target")[:: 1 if found[0].on_four_legs else -1]
        return (
            f"the {four} stands on four legs, and the {two} on two legs, so they cannot be matched"
        )
    if not _stance(target, found[1]):
        return "the target cannot be matched: at rest it does not stand on two legs; give a match"
    return ""


def pairs_of(match: Match) -> dict[str, tuple[Joint, Joint]]:
    """Returns a match's pairs as plain names and indices, with "" for a joint left blank."""
    pairs = {}
    for part, pair in expect.by_name("match", match, "pairs of joints").items():
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise InputError(f"{part!r} must be two joints: the source's and the target's")
        source, target = ("" if j is None else expect.joint(f"each of {part!r}", j) for j in pair)
        pairs[part] = source, target
    return pairs


def resolve_match(match: Match, source: Skeleton, target: Skeleton) -> tuple[Parts, Parts]:
    """Checks a match that a user may have edited, and returns each skeleton's joints by part.

    A part with a blank joint is left out.
    """
    pairs: dict[str, Any] = {}
    for part, pair in pairs_of(match).items():
        if part not in PARTS:
            raise InputError(f"there is no part named {part!r}{suggestion(str(part), PARTS)}")
        if "" not in pair:
            pairs[part] = (
                _index(source, pair[0], f"the source's {part}"),
                _index(target, pair[1], f"the target's {part}"),
            )
    if missing := [part for part in NEEDED if part not in pairs]:
        raise InputError(f"the match lacks {', '.join(missing)}")
    for name, skeleton, side in (("source", source, 0), ("target", target, 1)):
        arms, legs = (
            skeleton.heads[pairs[f"{part}.L"][side]] - skeleton.heads[pairs[f"{part}.R"][side]]
            for part in ("upper_arm", "upper_leg")
        )
        if arms @ legs < 0:
            raise InputError(f"the {name}'s left arm and left leg are matched on opposite sides")
    seen: dict[int, str] = {}
    for part, (_, joint) in pairs.items():
        if (other := seen.setdefault(joint, part)) != part and {other, part} != {"hips", "chest"}:
            raise InputError(
                f"the target's {target.names[joint]!r} is matched as both {other} and {part}"
            )
    return {part: pair[0] for part, pair in pairs.items()}, {
        part: pair[1] for part, pair in pairs.items()
    }


def _index(skeleton: Skeleton, joint: Joint, role: str) -> int:
    try:
        return skeleton.index(joint)
    except InputError as error:
        raise InputError(f"for {role}, {error}") from None


def _name_or_index(skeleton: Skeleton, joint: int) -> Joint:
    return skeleton.names[joint] if skeleton.names.count(skeleton.names[joint]) == 1 else joint
