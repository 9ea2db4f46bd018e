"""Finds the named parts of a body on two legs or four, and says where that is a guess.

What a file declares is taken first. Otherwise there are two opinions: `figure` goes by the joints'
roles, and `humanoid` by the usual names for hands and feet.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from osteo._anatomy import Role
from osteo._anatomy.build import unit
from osteo._anatomy.figure import Figure, Segments
from osteo._anatomy.humanoid import ARM, LEG, NEEDED, SIDES, Body, Parts
from osteo._anatomy.limbs import LIMB_PARTS
from osteo._anatomy.names import read_names
from osteo._anatomy.vrm import declared_parts
from osteo._model.skeleton import Skeleton

_STUB = 0.2  # A bone under this share of its leg is a paw.
_KNEE = 0.1  # The least that a knee bends at rest, in radians.
_UNEVEN = 2.2  # The longest that one bone of a limb plausibly is, as a multiple of the other.
_LOPSIDED = 1.3  # The same for a limb and its image.


@dataclass(frozen=True)
class FoundParts:
    """The parts of one skeleton. On four legs the forelegs are the arms, and a hock is a "foot".

    Attributes:
        parts: By part, such as "upper_arm.L", its joint.
        on_four_legs: Whether the body stands on its arms too.
        doubts: Why the parts may be wrong, each as a clause.
        figure: The body as its joints' roles show it.
    """

    parts: Parts
    on_four_legs: bool
    doubts: list[str]
    figure: Figure


def find_parts(skeleton: Skeleton) -> FoundParts:
    figure = Figure(skeleton)
    body = Body(figure.linked)
    if all(part in (declared := declared_parts(skeleton._humanoid)) for part in NEEDED[2:]):
        return FoundParts(
            body.parts_around(declared) | declared, on_four_legs=False, doubts=[], figure=figure
        )
    on_four_legs = sum(limb.is_arm and limb.stands for limb in figure.limbs) >= 2
    by_roles, by_names = _limbs_of(figure), body.limbs()
    opinions = [own for own in (by_roles, by_names) if all(part in own for part in NEEDED[2:])]
    if on_four_legs or not opinions:
        opinions = opinions[:1] or [by_names]
    limbs = min(opinions, key=lambda own: (len(_oddities(body, own)), -_well_named(skeleton, own)))
    doubts = _oddities(body, limbs)
    for other in opinions:
        gaps = [body.distance(limbs[part], other[part]) for part in limbs.keys() & other.keys()]
        if max(gaps, default=0) > 10 * body.tolerance:
            doubts.append("its names and its shape disagree about the limbs")
        else:
            limbs = other | limbs
    doubts += _guesses(figure, limbs, on_four_legs=on_four_legs)
    parts = body.parts_around(limbs) | limbs
    if on_four_legs:
        parts = {
            part: joint
            for part, joint in parts.items()
            if part in limbs or part[-2:] not in SIDES or "shoulder" in part
        }
    if figure.head >= 0 and "chest" in parts and figure.head not in limbs.values():
        parts.setdefault("head", figure.head)
    if "head" in parts and "jaw" in body.words[parts["head"]]:
        parts["head"] = body.parents[parts["head"]]
    if "head" in parts and parts["head"] in (parts.get("hips"), parts.get("chest")):
        del parts["head"]  # The whole trunk is one joint.
    return FoundParts(parts, on_four_legs, doubts, figure)


def _limbs_of(figure: Figure) -> Parts:
    """Returns the parts of the largest limb of each kind on each side."""
    parts: Parts = {}
    for limb in sorted(figure.limbs, key=lambda limb: limb.length):
        side, joints = ".L" if limb.side > 0 else ".R", _named_joints(figure, limb)
        names = ARM if limb.is_arm else (*LEG, "toes")
        parts = {
            part: joint for part, joint in parts.items() if part not in [n + side for n in names]
        }
        parts |= {
            name + side: joint for name, joint in zip(names, joints, strict=False) if joint >= 0
        }
    return parts


def _named_joints(figure: Figure, limb: Segments) -> list[int]:
    """Returns the upper bone, the lower bone, the hand or foot, and for a hocked leg the toes.

    Animals' legs are rigged with two to five bones. A hind leg counts the bones above and below
    its knee, which is its first joint to bend forwards. A foreleg, less a stub of a paw, is cut in
    two at the joint that is named as a forearm, or else at the one nearest its middle.
    """
    joints = [*limb.joints, limb.end][: len(limb.joints) + (limb.end >= 0)]
    if len(joints) < 4:
        return joints
    shares = np.linalg.norm(np.diff(figure.skeleton.heads[joints], axis=0), axis=1)
    shares /= shares.sum()
    if not limb.is_arm:
        upper, lower = unit(np.diff(figure.skeleton.heads[joints[:3]], axis=0))
        if (upper - lower) @ figure.axes[:, 2] < _KNEE and shares[0] < shares[1]:
            del joints[0]
        return [*joints[:3], *joints[3:][-1:]]
    if shares[-1] < _STUB:
        joints, shares = joints[:-1], shares[:-1]
    readings, gaps = read_names(figure.skeleton.names), np.abs(np.cumsum(shares) - shares.sum() / 2)
    _, _, middle = min(
        (readings[joint].meaning != Role.LOWER_ARM, gap, joint)
        for joint, gap in zip(joints[1:-1], gaps, strict=False)
    )
    return [joints[0], middle, joints[-1]]


def _well_named(skeleton: Skeleton, limbs: Parts) -> int:
    """Counts the joints whose names mean the very part that they are taken for."""
    readings = read_names(skeleton.names)
    return sum(
        readings[joint].meaning == Role[part[:-2].upper()]
        for part, joint in limbs.items()
        if part[:-2] in (*ARM, *LEG)
    )


def _guesses(figure: Figure, limbs: Parts, *, on_four_legs: bool) -> list[str]:
    """Returns what was chosen about the limbs without their names' word for it."""
    doubts = []
    readings = read_names(figure.skeleton.names)
    if any(readings[limbs[part]].meaning not in LIMB_PARTS for part in NEEDED[2:] if part in limbs):
        doubts.append("its names do not tell its limbs, which were found by their shape")
    if on_four_legs and not all(_is_plain(figure, limb, limbs) for limb in figure.limbs):
        doubts.append("its legs have more bones than a match has parts, so some were left out")
    if len(figure.limbs) > 4:
        doubts.append(f"it has {len(figure.limbs)} limbs")
    return doubts


def _is_plain(figure: Figure, limb: Segments, limbs: Parts) -> bool:
    """Whether every joint of a limb, down to its paw, is a part, so that there was no choice."""
    return {*limb.joints, limb.last} <= {*limbs.values()}


def _oddities(body: Body, limbs: Parts) -> list[str]:
    """Returns what is implausible about the limbs' proportions and sides."""
    found = []
    for limb, word in ((ARM, "arms"), (LEG, "legs")):
        chains = [[limbs[part + side] for part in limb if part + side in limbs] for side in SIDES]
        lengths = [[body.distance(*ends) for ends in pairwise(chain)] for chain in chains]
        if not all(lengths):
            continue
        if any(max(own) > _UNEVEN * min(own) for own in lengths):
            found.append(f"the two bones of its {word} are of very unlike lengths")
        if max(own[0] for own in lengths) > _LOPSIDED * min(own[0] for own in lengths):
            found.append(f"its {word} differ between left and right")
    if all(part in limbs for part in (*NEEDED[2:], "foot.L", "foot.R")) and body.stands(limbs):
        heads = body.heads
        up = body.midpoint(limbs, "upper_arm") - body.midpoint(limbs, "foot")
        forward = unit(np.cross(heads[limbs["upper_leg.L"]] - heads[limbs["upper_leg.R"]], up))
        toes = [joint for side in SIDES for joint in body.children[limbs["foot" + side]]]
        ahead = (heads[toes] - heads[[body.parents[joint] for joint in toes]]) @ forward
        if toes and ahead.max() < -10 * body.tolerance:
            found.append("its toes point backwards, so left and right may be swapped")
        arm, leg = (
            [
                body.midpoint(limbs, part) @ forward
                for part in limb
                if part + ".L" in limbs and part + ".R" in limbs
            ]
            for limb in (ARM, LEG)
        )
        bends = [own[1] - (own[0] + own[-1]) / 2 for own in (arm, leg)]
        if not toes and min(bends[0], -bends[1]) > body.tolerance:
            found.append("its elbows and knees bend backwards, so left and right may be swapped")
    return found
