"""Findings on what a retargeting guessed, and on what it left out."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import numpy as np

from osteo._anatomy import Role, joint_roles
from osteo._anatomy.hand import Hand
from osteo._anatomy.humanoid import SIDES
from osteo._anatomy.parts import FoundParts
from osteo._base.report import Finding
from osteo._base.words import listed
from osteo._model.clip import Clip
from osteo._motion.matched_body import MatchedBody
from osteo._motion.transfer import Transfer
from osteo.ik._chain import lineage

_LEAST_TURN = np.radians(3)  # A joint of the source that turns less than this hardly moves.
# These are no parts of a body, or are made up for by other joints.
_UNSEEN = (Role.ROOT, Role.TWIST, Role.CONTROL, Role.END)
_APPENDAGES = (Role.TAIL, Role.EAR, Role.JAW, Role.EYE, Role.WING, Role.PROP, Role.TOE)


def guessed_match(found: tuple[FoundParts, FoundParts]) -> Iterator[Finding]:
    for name, own in zip(("source", "target"), found, strict=True):
        if own.doubts:
            yield guessed(name, own.doubts)


def guessed(name: str, doubts: list[str]) -> Finding:
    message = f"the match of the {name} is a guess, so check it: {'; '.join(doubts)}"
    return Finding(kind="guessed_match", message=message, severity="warning")


def left_still(clip: Clip, transfer: Transfer, moved: Collection[int]) -> Iterator[Finding]:
    """Reports the source's joints that move, but that no joint of the target follows.

    It is a warning if the target has joints of the same kind that are not among those `moved`.
    """
    source, target = transfer.source, transfer.target
    theirs, own = joint_roles(clip.skeleton or source), joint_roles(target)
    followed = {above for joint in transfer.used for above in lineage(source, joint)}
    lost = [
        joint
        for joint, track in sorted(clip.rotations.items())
        if joint not in followed
        and theirs[joint] not in _UNSEEN
        and np.abs(track.values @ track.values[0]).min()
        < np.cos(_LEAST_TURN / 2) * (track.values[0] ** 2).sum()
    ]
    if not lost:
        return
    kinds = {*theirs[lost].tolist()} & {*_APPENDAGES} - {*own[list(moved)].tolist()}
    still = [joint for joint in range(len(target)) if own[joint] in kinds and target.deform[joint]]
    message = (
        f"the source moves {listed([source.names[joint] for joint in lost])}, which nothing follows"
    )
    if still:
        message += f"; the target's {listed([target.names[joint] for joint in still])} keep still"
    yield Finding(
        kind="left_still",
        message=message,
        severity="warning" if still else "note",
        joints=np.array(still, np.int32),
    )


def unmatched_fingers(source: MatchedBody, target: MatchedBody) -> list[Finding]:
    """Warns if a hand has several unmatched fingers on both skeletons.

    There is no warning if all of them can be identified, since the user then left them out.
    """
    joints: list[int] = []
    for side in SIDES:
        spare, has_unidentified = [], False
        for body in (source, target):
            wrist = body.parts.get("hand" + side, body.parts["lower_arm" + side])
            hand = Hand(body.body, wrist)
            spare.append(hand.chains(without=body.parts.values()))
            found = hand.fingers().values() if "hand" + side in body.parts else ()
            known = {*body.parts.values(), *(joint for chain in found for joint in chain)}
            has_unidentified |= bool(hand.chains(without=known))
        if has_unidentified and min(map(len, spare)) > 1:
            joints += (chain[0] for chain in spare[1])
    names = listed([target.original.names[joint] for joint in joints])
    finding = Finding(
        kind="unmatched_fingers",
        message=f"the fingers at {names} were not matched, and keep still; add them to the match",
        severity="warning",
        joints=np.array(joints, np.int32),
    )
    return [finding] if joints else []
