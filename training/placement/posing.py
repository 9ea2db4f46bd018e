"""Gives a figure other proportions and another pose, by skinning it on the common rig."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from osteo import rotations
from osteo._anatomy.build import unit
from osteo._base.arrays import Doubles
from osteo._placement.landmarks import FINGERS, SIDES, other_side
from osteo._placement.networks import MIRROR
from training.placement.figures import INDEX, JOINTS, PARENT_OF, Figure

X, Y, Z = np.eye(3)
_PARENTS = [INDEX.get(PARENT_OF.get(name, ""), -1) for name in JOINTS]
_FIRST_CHILD = [next((c for c, p in enumerate(_PARENTS) if p == j), j) for j in range(len(JOINTS))]
_SPINE = ("spine", "chest", "upperChest")
_HAND = ("Hand", *(name for chain in FINGERS.values() for name in chain))
# Groups of joints that change size together, with the spreads of their log length and log girth.
_GROUPS = {
    ("hips", *_SPINE): (0.17, 0.2),
    ("neck",): (0.3, 0.15),
    ("UpperArm", "LowerArm"): (0.2, 0.27),
    ("UpperLeg", "LowerLeg"): (0.24, 0.24),
    ("Shoulder",): (0.2, 0.15),
}
# Groups that are scaled evenly, with the mean and spread of their log scale.
_RIGID_GROUPS = {("head",): (0.08, 0.3), _HAND: (0.03, 0.2), ("Foot", "Toes"): (0, 0.18)}


def turn(vector: ArrayLike) -> Doubles:
    return rotations.to_matrix(rotations.from_vector(vector))


def _arc(start: Doubles, end: Doubles) -> Doubles:
    """Returns the rotation vector that takes one direction to another."""
    axis = np.cross(unit(start), unit(end))
    return unit(axis) * float(np.arctan2(np.linalg.norm(axis), unit(start) @ unit(end)))


def _bone(figure: Figure, name: str) -> Doubles:
    along: Doubles = figure.points[_FIRST_CHILD[INDEX[name]]] - figure.at(name)
    return along


def _human_side(figure: Figure, side: str, crouch: float, rng: Generator) -> dict[str, Doubles]:
    """Returns rotation vectors for one side's limbs. Equal draws give mirrored poses."""
    mirror = MIRROR if side == "right" else np.ones(3)
    arm, forearm = (_bone(figure, side + name) * mirror for name in ("UpperArm", "LowerArm"))
    turns: dict[str, Doubles] = defaultdict(lambda: np.zeros(3))
    if rng.random() < 0.7:
        drop = rng.uniform(-0.2, 1.42) if rng.random() < 0.93 else rng.uniform(-1.1, 0)
        ahead = rng.normal(0.05, 0.15) if rng.random() < 0.9 else rng.uniform(0, 1.3)
        aim = [np.cos(drop) * np.cos(ahead), -np.sin(drop) * np.cos(ahead), np.sin(ahead)]
        turns["UpperArm"] = _arc(arm, np.array(aim))
    bend = abs(rng.normal(0, 0.25)) if rng.random() < 0.85 else rng.uniform(0.3, 1.9)
    turns["LowerArm"] = _arc(forearm, arm) * rng.uniform(0, 1) ** 2
    turns["LowerArm"] += unit(np.cross(arm, Z + rng.normal(0.2, 0.3) * Y)) * bend
    turns["Hand"] = unit(forearm) * rng.normal(0, 0.4) + rng.normal(0, 0.15, 3)
    stride = rng.normal(0, 0.3 if rng.random() < 0.12 else 0.04)
    spread = rng.normal(0.02, 0.07)
    turns["UpperLeg"] = np.array([stride - crouch, rng.normal(0.03, 0.12), spread])
    turns["LowerLeg"] = X * (2 * crouch + abs(stride))
    turns["Foot"] = -X * crouch - Z * spread + rng.normal(0, 0.08, 3)
    return {
        side + name: -vector * mirror if side == "right" else vector
        for name, vector in turns.items()
    }


def _finger_turns(figure: Figure, side: str, rng: Generator) -> dict[str, Doubles]:
    """Returns rotation vectors that curl and spread the fingers."""
    if not figure.known[[INDEX[side + FINGERS[f][0]] for f in ("Index", "Middle")]].all():
        return {}
    index, middle = (figure.at(side + FINGERS[f][0]) for f in ("Index", "Middle"))
    across = unit(index - middle) * (-1 if side == "left" else 1)
    normal = unit(np.cross(across, middle - figure.at(side + "Hand")))
    curl = rng.normal(0.03, 0.1) if rng.random() < 0.8 else rng.uniform(0.1, 0.7)
    spread, turns = rng.normal(0, 0.06), dict[str, Doubles]()
    for place, chain in enumerate(FINGERS.values()):
        own = curl + rng.normal(0, 0.07)
        turns |= {side + name: across * own for name in chain[:3]}
        sideways = normal * (spread * (place - 2.3) + rng.normal(0, 0.03))
        turns[side + chain[0]] = across * own + sideways if place else rng.normal(0, 0.17, 3)
    return turns


def _human_turns(figure: Figure, rng: Generator) -> dict[str, Doubles]:
    hunch = rng.uniform(0, 0.9) if rng.random() < 0.2 else rng.normal(0, 0.06)
    crouch = rng.uniform(0, 0.65) if rng.random() < 0.15 + 0.5 * max(hunch, 0) else 0
    turns = {name: X * hunch / 3 + rng.normal(0, 0.015, 3) for name in _SPINE}
    turns["neck"] = X * rng.normal(0.2 * hunch, 0.1)
    turns["head"] = -X * 1.1 * hunch + rng.normal(0, 0.06, 3)
    seeds = rng.integers(1 << 30, size=2)
    for side, seed in zip(SIDES, seeds if rng.random() < 0.2 else seeds[[0, 0]], strict=True):
        turns |= _human_side(figure, side, crouch, np.random.default_rng(seed))
        turns |= _finger_turns(figure, side, rng)
        turns[side + "Shoulder"] = -X * hunch * 0.7
    return turns


def _animal_turns(rng: Generator) -> dict[str, Doubles]:
    turns = {name: rng.normal(0, [0.06, 0.04, 0.01]) for name in _SPINE}
    turns["neck"] = rng.normal(0, [0.3, 0.12, 0.03])
    turns["head"] = rng.normal(0, [0.2, 0.12, 0.03]) - X * turns["neck"] * 0.6
    legs = ("UpperArm", "LowerArm", "Hand", "UpperLeg", "LowerLeg", "Foot")
    shared, apart = rng.normal(0, 0.11, len(legs)), 0.22 * (rng.random() < 0.3)
    sitting = rng.uniform(0.5, 1) * (rng.random() < 0.12)
    turns["hips"], turns["head"] = -X * 0.8 * sitting, turns["head"] + X * 0.7 * sitting
    folds, sprawl = np.array([0.8, 0, 0, -0.3, 1.0, -1.3]) * sitting, rng.normal(0.02, 0.08)
    for side, sign in zip(SIDES, (1, -1), strict=True):
        angles = shared + folds + rng.normal(0, apart, len(legs))
        for name, angle in zip(legs, angles, strict=True):
            turns[side + name] = X * angle + Z * sign * sprawl * name.startswith("Upper")
    return turns


def _stretches(figure: Figure, rng: Generator) -> Doubles:
    """Returns by joint a matrix that changes the length and the girth of its bone."""
    amount, scales = rng.uniform(0.2, 1.15), dict[str, Doubles]()
    for group, spreads in _GROUPS.items():
        both = rng.normal(0, spreads)
        scales |= {name: np.exp(amount * (both + rng.normal(0, 0.05, 2))) for name in group}
    for group, (mean, spread) in _RIGID_GROUPS.items():
        scales |= dict.fromkeys(group, np.exp(amount * rng.normal(mean, spread)) * np.ones(2))
    scales["tail"] = np.exp(rng.normal(-0.1, 0.45)) * np.ones(2)
    matrices = np.empty((len(JOINTS), 3, 3))
    for joint, name in enumerate(JOINTS):
        bare = name if name == other_side(name) else name.removeprefix("left").removeprefix("right")
        length, girth = scales.get(bare, (1, 1))
        along = unit(_bone(figure, name))
        matrices[joint] = girth * np.eye(3) + (length - girth) * np.outer(along, along)
    return matrices


def reposed(figure: Figure, rng: Generator) -> Figure:
    """Returns the figure with random proportions, in a pose that a model might be made in."""
    turns = _human_turns(figure, rng) if figure.kind == "humanoid" else _animal_turns(rng)
    turns["tail"] = rng.normal(0, [0.4, 0.15, 0])
    stretches = _stretches(figure, rng)
    if figure.kind == "humanoid" and rng.random() < 0.08:  # The body stands on hocked legs.
        fold, length = rng.uniform(0.4, 0.8), rng.uniform(1.3, 2)
        for side in SIDES:
            for name, angle in (("UpperLeg", -1), ("LowerLeg", 2), ("Foot", 0.1), ("Toes", -1.1)):
                turns[side + name] = X * angle * fold
            stretches[INDEX[side + "Foot"]] = np.diag([1, 1, length])
    spins = turn([turns.get(name, np.zeros(3)) for name in JOINTS])
    points = figure.points.copy()
    for joint, parent in list(enumerate(_PARENTS))[1:]:
        offset = figure.points[joint] - figure.points[parent]
        points[joint] = points[parent] + spins[parent] @ stretches[parent] @ offset
        spins[joint] = spins[parent] @ spins[joint]
    linear = spins @ stretches
    shifts = points - np.einsum("jab,jb->ja", linear, figure.points)
    matrices = np.dstack([linear, shifts]).reshape(-1, 12).astype(np.float32)
    blended = (figure.weights @ matrices).reshape(-1, 3, 4)
    vertices = np.einsum("nab,nb->na", blended[:, :, :3], figure.vertices) + blended[:, :, 3]
    return replace(figure, vertices=vertices, points=points)
