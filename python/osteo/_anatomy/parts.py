"""Finds the named parts of a body on two legs or four, and says where that is a guess.

What a file declares is taken first. Otherwise there are two opinions: `figure` goes by the joints'
roles, and `humanoid` by the usual names for hands and feet.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from osteo._anatomy.build import unit
from osteo._anatomy.figure import Figure, Segments
from osteo._anatomy.humanoid import ARM, LEG, NEEDED, SIDES, Body, Parts
from osteo._anatomy.limbs import LIMB_PARTS
from osteo._anatomy.names import read_names
from osteo._anatomy.vrm import declared_parts
from osteo._model.skeleton import Skeleton

# A first segment that is this much shorter than the next lies inside an animal's body.
_BURIED = 0.7
_UNEVEN = 2.2  # The longest that one bone of a limb plausibly is, as a multiple of the other.
_LOPSIDED = 1.3  # The same for a limb and its image.


@dataclass(frozen=True)
class FoundParts:
    """The parts of one skeleton. On four legs the forelegs are the arms, and a hock is a "foot".

    Attributes:
        parts: By part, such as "upper_arm.L", its joint.
        on_four_legs: Whether the body stands on its arms too.
        doubts: Why the parts may be wrong, each as a clause.
    """

    parts: Parts
    on_four_legs: bool
    doubts: list[str]


def find_parts(skeleton: Skeleton) -> FoundParts:
    figure = Figure(skeleton)
    body = Body(figure.linked)
    if all(part in (declared := declared_parts(skeleton._humanoid)) for part in NEEDED[2:]):
        return FoundParts(body.parts_around(declared) | declared, on_four_legs=False, doubts=[])
    on_four_legs = sum(limb.is_arm and limb.stands for limb in figure.limbs) >= 2
    by_roles, by_names = _limbs_of(figure), body.limbs()
    opinions = [own for own in (by_roles, by_names) if all(part in own for part in NEEDED[2:])]
    if on_four_legs or not opinions:
        opinions = opinions[:1] or [by_names]
    limbs = min(opinions, key=lambda own: len(_oddities(body, own)))
    doubts = _oddities(body, limbs)
    for other in opinions:
        gaps = [body.distance(limbs[part], other[part]) for part in NEEDED[2:] if part in limbs]
        if max(gaps, default=0) > 10 * body.tolerance:
            doubts.append("its names and its shape disagree about the limbs")
        else:
            limbs = other | limbs
    readings = read_names(skeleton.names)
    if any(readings[limbs[part]].meaning not in LIMB_PARTS for part in NEEDED[2:] if part in limbs):
        doubts.append("its names do not tell its limbs, which were found by their shape")
    if len(figure.limbs) > 4:
        doubts.append(f"it has {len(figure.limbs)} limbs")
    parts = body.parts_around(limbs) | limbs
    if on_four_legs:
        parts = {
            part: joint
            for part, joint in parts.items()
            if part in limbs or part[-2:] not in SIDES or "shoulder" in part
        }
    if figure.head >= 0 and "chest" in parts and figure.head not in limbs.values():
        parts.setdefault("head", figure.head)
    return FoundParts(parts, on_four_legs, doubts)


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
    """Returns the upper bone, the lower bone, the hand or foot, and for a hocked leg the toes."""
    joints, lengths = [*limb.joints, limb.end], np.linalg.norm(np.diff(limb.points, axis=0), axis=1)
    if len(lengths) > 2 and limb.is_arm:  # A foreleg's wrist is the joint halfway down.
        return [joints[lengths[0] < _BURIED * lengths[1]], *joints[2:4]]
    is_knee = limb.folds[0] @ figure.axes[:, 2] < 0
    if len(lengths) > 2 and not is_knee and lengths[0] < _BURIED * lengths[1]:
        del joints[0]
    return [*joints[:3], *joints[3:][-1:]]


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
    return found
