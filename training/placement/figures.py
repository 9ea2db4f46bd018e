"""The corpus's characters on one common rig, standing upright, with their landmarks."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from osteo._anatomy import Role, joint_roles
from osteo._anatomy.build import Build, unit
from osteo._anatomy.humanoid import Body
from osteo._base.arrays import Bools, Doubles, Floats, Indices
from osteo._placement.landmarks import ARM, BODY, FINGERS, LEG, SIDES, TRUNK, Part
from training.corpus import Character, read_corpus


def _chains() -> Iterator[tuple[str, ...]]:
    yield TRUNK
    yield "hips", "tail"
    for side in SIDES:
        yield "upperChest", *(side + part for part in ARM)
        yield "hips", *(side + part for part in LEG)
        for chain in FINGERS.values():
            yield side + "Hand", *(side + part for part in chain)


PARENT_OF = {child: parent for chain in _chains() for parent, child in pairwise(chain)}
JOINTS = ("hips", *PARENT_OF)  # The common rig, with parents first.
INDEX = {name: joint for joint, name in enumerate(JOINTS)}
BODY_JOINTS = np.array([INDEX[name] for name in BODY])

_PART_OF_JOINT = {
    Part.HEAD: ("head", "headTip"),
    Part.ARM: ("UpperArm", "LowerArm"),
    Part.HAND: ("Hand", "HandTip", *(name for chain in FINGERS.values() for name in chain)),
    Part.LEG: ("UpperLeg", "LowerLeg"),
    Part.FOOT: ("Foot", "Toes", "ToesTip"),
}
_PART_OF_ROLE = {
    Role.TAIL: Part.TAIL,
    Role.WING: Part.WING,
    Role.EAR: Part.EAR,
    **dict.fromkeys((Role.PROP, Role.HAIR, Role.CLOTH), Part.WORN),
}
_VRM_OF_PART = {
    "upper_arm": "UpperArm",
    "lower_arm": "LowerArm",
    "hand": "Hand",
    "shoulder": "Shoulder",
    "upper_leg": "UpperLeg",
    "lower_leg": "LowerLeg",
    "foot": "Foot",
    "toes": "Toes",
    **{f"{f.lower()}_{i + 1}": chain[i] for f, chain in FINGERS.items() for i in range(3)},
}
_SPINE_FRACTIONS = {"spine": 0.2, "chest": 0.45, "upperChest": 0.7}
# Model-labelled, from pictures, for the characters whose rigs have no fingers to count.
_FINGER_COUNTS = json.loads(Path(__file__).with_name("finger_counts.json").read_text())


@dataclass(frozen=True)
class Figure:
    """A character with +Y up and +Z forward, whose longest side is 1.

    A figure of the kind "any" has no landmarks, and only its up axis is known.
    """

    name: str
    kind: str
    vertices: Doubles
    faces: Indices
    parts: Indices  # By vertex: its `Part`, or -1 if that is unknown.
    weights: Floats  # (vertices, JOINTS)
    points: Doubles  # (JOINTS, 3): a pivot for each joint, even where the artist had none.
    known: Bools  # By joint: its point is the artist's, or follows from the artist's weights.
    finger_count: int = -1  # -1 if it is unknown.

    @property
    def family(self) -> str:
        return self.name.partition("__")[0]

    def at(self, name: str) -> Doubles:
        point: Doubles = self.points[INDEX[name]]
        return point


def read_figures(corpus: Path) -> Iterator[Figure]:
    """Yields the training characters. `wild/roles.json` names their joints, or else `_anatomy`."""
    labels, credits = (_table(corpus / "wild" / name) for name in ("roles.json", "credits.json"))
    for character in read_corpus(corpus):
        build = Build(character.skeleton())
        stated = credits.get(character.name, {}).get("body")
        if label := labels.get(character.name):
            given = {n: character.stored_order.index(j) for n, j in label["roles"].items()}
            roles = _named_joints(character) if label["body"] == "humanoid" else {}
            roles = {n: j for n, j in roles.items() if _agrees(n, roles, given)}
            yield _figure(character, label["body"], roles | given, label["rotation"])
        elif build.stands and build.axes is not None and stated in (None, "humanoid"):
            if len(roles := _named_joints(character)) >= 13:
                yield _figure(character, "humanoid", roles, build.axes.T)
        elif stated not in ("humanoid", "quadruped") and (stated or len(build.legs) != 2):
            yield _figure(character, "any", {}, np.eye(3))


def _table(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def _named_joints(character: Character) -> dict[str, int]:
    parts = Body(character.skeleton()).parts()
    roles: dict[str, int] = {name: parts[name] for name in ("hips", "head") if name in parts}
    for suffix, side in zip((".L", ".R"), SIDES, strict=True):
        roles |= {
            side + n: parts[p + suffix] for p, n in _VRM_OF_PART.items() if p + suffix in parts
        }
    necks = np.flatnonzero(joint_roles(character.skeleton()) == Role.NECK)
    return roles | ({"neck": int(necks[0])} if len(necks) else {})


def _agrees(name: str, found: dict[str, int], stated: dict[str, int]) -> bool:
    """Whether a joint that `_anatomy` found may add to the stated ones."""
    side = next((side for side in SIDES if name.startswith(side)), "")
    adds = name.removeprefix(side).startswith(("Shoulder", *FINGERS))
    return adds and found.get(side + "UpperArm") == stated.get(side + "UpperArm")


def _figure(character: Character, kind: str, roles: dict[str, int], rotation: Doubles) -> Figure:
    vertices, heads = (p @ np.transpose(rotation) for p in (character.vertices, character.heads))
    used = vertices[np.unique(character.faces)]
    middle, size = (used.min(axis=0) + used.max(axis=0)) / 2, np.ptp(used, axis=0).max()
    vertices, heads = (vertices - middle) / size, (heads - middle) / size
    points = np.full((len(JOINTS), 3), np.nan)
    if not roles:
        weights = np.zeros((len(vertices), len(JOINTS)), np.float32)
        weights[:, 0], parts = 1, np.full(len(vertices), -1, np.int32)
        points[:], known = 0, np.zeros(len(JOINTS), bool)
        return Figure(
            character.name, kind, vertices, character.faces, parts, weights, points, known
        )

    for name, joint in roles.items():
        points[INDEX[name]] = heads[joint]
    _add_spine(points, heads, character.parents, roles)
    known = ~np.isnan(points[:, 0])
    _add_pivots(points)
    owners, joint_parts = _owners(character, heads, roles, points)
    weights = character.weights @ np.eye(len(JOINTS), dtype=np.float32)[owners]
    weights[:, 0] += weights.sum(axis=1) < 0.5
    parts = joint_parts[character.weights.argmax(axis=1)]
    areas = np.bincount(character.faces.ravel(), np.repeat(character.face_areas(), 3), len(parts))
    _add_tips(points, known, vertices, weights * (areas * (parts <= Part.FOOT))[:, None])
    count = sum(known[INDEX["left" + chain[0]]] for chain in FINGERS.values())
    count = count if count >= 3 else _FINGER_COUNTS.get(character.name, -1)
    return Figure(
        character.name, kind, vertices, character.faces, parts, weights, points, known, int(count)
    )


def _add_spine(points: Doubles, heads: Doubles, parents: Indices, roles: dict[str, int]) -> None:
    """Resamples the artist's spine, and drops a hips joint that is really a root."""
    pelvis = (points[INDEX["leftUpperLeg"]] + points[INDEX["rightUpperLeg"]]) / 2
    if not np.linalg.norm(points[0] - pelvis) < 0.15:
        points[0] = np.nan
    if "neck" not in roles or np.isnan(points[0, 0]):
        return
    path, joint = [heads[roles["neck"]]], parents[roles["neck"]]
    along = path[0] - points[0]
    while joint >= 0:
        if points[0] @ along + 0.05 * along @ along < heads[joint] @ along < path[-1] @ along:
            path.append(heads[joint])
        joint = parents[joint]
    line = np.array([points[0], *path[::-1]])
    lengths = np.r_[0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()]
    for name, fraction in _SPINE_FRACTIONS.items():
        points[INDEX[name]] = [np.interp(fraction * lengths[-1], lengths, x) for x in line.T]


def _add_pivots(points: Doubles) -> None:
    """Gives each joint that the artist did not have a place to turn about."""

    def default(name: str, point: Doubles) -> None:
        points[INDEX[name]] = point if np.isnan(points[INDEX[name], 0]) else points[INDEX[name]]

    for name, pair in (("hips", "UpperLeg"), ("neck", "UpperArm")):
        default(name, points[[INDEX[side + pair] for side in SIDES]].mean(axis=0))
    for name, fraction in _SPINE_FRACTIONS.items():
        default(name, points[0] + fraction * (points[INDEX["neck"]] - points[0]))
    for name, parent in PARENT_OF.items():
        default(name, points[INDEX[parent]])


def _owners(
    character: Character, heads: Doubles, roles: dict[str, int], points: Doubles
) -> tuple[Indices, Indices]:
    """Returns for each of the artist's joints the common joint that moves it, and its `Part`."""
    named = {joint: INDEX[name] for name, joint in roles.items()}
    anatomy = joint_roles(character.skeleton())
    owners, parts = np.zeros((2, len(heads)), np.int32)
    for joint, parent in enumerate(character.parents):
        owner = named.get(joint, owners[parent] if parent >= 0 else 0)
        if owner < INDEX["neck"]:
            owner = np.linalg.norm(points[: INDEX["neck"]] - heads[joint], axis=1).argmin()
            if anatomy[joint] == Role.TAIL:
                owner, points[INDEX["tail"]] = INDEX["tail"], heads[joint]
        bare = JOINTS[owner].removeprefix("left").removeprefix("right")
        part = next((p for p, names in _PART_OF_JOINT.items() if bare in names), Part.TRUNK)
        owners[joint] = owner
        parts[joint] = part if joint in named else _PART_OF_ROLE.get(anatomy[joint], part)
    return owners, parts


def _add_tips(points: Doubles, known: Bools, vertices: Doubles, masses: Doubles) -> None:
    """Ends each last bone twice as far away as the centroid of the skin that it carries."""
    for name, parent in PARENT_OF.items():
        if not name.endswith("Tip"):
            continue
        start = INDEX[parent]
        if name.endswith("ToesTip") and not known[start]:
            start = INDEX[PARENT_OF[parent]]
        carried = [j for j, other in enumerate(JOINTS) if start in (j, *_ancestors(other))]
        mass = masses[:, carried].sum(axis=1)
        distances = np.linalg.norm(vertices - points[start], axis=1)
        if not known[start] or not mass.sum() > 0:
            continue
        if name.endswith("HandTip"):  # A sword that is weighted to the hand is no part of it.
            forearm = np.linalg.norm(points[start] - points[INDEX[PARENT_OF[parent]]])
            mass = mass * (distances < 1.5 * forearm)
        if mass.sum() > 0:
            reach = 2 * (mass @ vertices / mass.sum() - points[start])
            if name.endswith("ToesTip"):  # The toes end at the front of the foot, however it lies.
                front = mass * (vertices[:, 2] >= np.quantile(vertices[mass > mass.mean(), 2], 0.9))
                reach = front @ vertices / front.sum() - points[start]
            points[INDEX[name]], known[INDEX[name]] = points[start] + reach, unit(reach).any()


def _ancestors(name: str) -> Iterator[int]:
    while name in PARENT_OF:
        yield INDEX[name := PARENT_OF[name]]
