"""Pairs the joints of two skeletons by body part, for retargeting."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from osteo._anatomy.humanoid import NEEDED, PARTS, Body, Parts
from osteo._base import expect
from osteo._base.words import suggestion
from osteo._errors import InputError
from osteo._model.skeleton import Joint, Skeleton

Match = Mapping[str, Sequence[Joint]]


def match_joints(source: Skeleton, target: Skeleton) -> dict[str, tuple[Joint, Joint]]:
    """Pairs the joints of two humanoid skeletons, by their names or else by their shapes.

    Args:
        source: The skeleton that a motion comes from.
        target: The skeleton that is to take the motion.

    Returns:
        By body part, such as "upper_arm.L", the source's joint and the target's. A joint is given
            by name, or by index if its name is not unique. You may edit the result, and pass it to
            `retarget` as `match`.

    Raises:
        InputError: A skeleton lacks parts, which the message lists; or the target does not stand on
            two legs.
    """
    found = []
    for name, skeleton in (("source", source), ("target", target)):
        body = Body(expect.instance(name, skeleton, Skeleton))
        found.append(body.parts())
        if missing := [part for part in NEEDED if part not in found[-1]]:
            raise InputError(
                f"the {name} cannot be matched: no joint was found for {', '.join(missing)}; give "
                "a match"
            )
        if name == "target" and not body.stands(found[-1]):
            raise InputError(
                f"the {name} cannot be matched: at rest it does not stand on two legs; give a match"
            )
    return {
        part: (_name_or_index(source, found[0][part]), _name_or_index(target, joint))
        for part, joint in found[1].items()
        if part in found[0]
    }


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
