"""Finds the parts of a body in a skeleton: by their names, or failing that by its shape."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import combinations, pairwise
from typing import TypeAlias

import numpy as np

from osteo._anatomy import vocabulary
from osteo._anatomy.hand import FINGERS, Hand
from osteo._base.arrays import Bools, Doubles
from osteo._base.words import words_of
from osteo._model.skeleton import Skeleton

Parts: TypeAlias = dict[str, int]

SIDES = {".L": "left", ".R": "right"}
ARM, LEG = ("upper_arm", "lower_arm", "hand"), ("upper_leg", "lower_leg", "foot")
NEEDED = ("hips", "chest", *(part + side for part in (*ARM[:2], *LEG[:2]) for side in SIDES))
_PAIRED = (*ARM, *LEG, "shoulder", "toes", *(f"{name}_{i}" for name in FINGERS for i in (1, 2, 3)))
PARTS = ("hips", "chest", "head", *(part + side for part in _PAIRED for side in SIDES))

_CONTROLS = vocabulary.CONTROLS | vocabulary.STAND_INS
_HELPERS = vocabulary.TWISTS | vocabulary.CORRECTIVES | vocabulary.ENDS | vocabulary.TIPS
_ENDS = {ARM: vocabulary.HANDS, LEG: vocabulary.FEET}
_MIDDLES = {ARM: vocabulary.LOWER_ARMS, LEG: vocabulary.LOWER_LEGS}
_RUN_ON = re.compile(
    r"^([lr])(?=(clavicle|humerus|radius|wrist|hand|femur|tibia|foot|toes)$)"
)  # CMU
_LEANING = np.radians(50)  # The most between legs and trunk, for one that stands on two.


class Body:
    """`parents` are the skeleton's, but with Rigify's deforming bones joined up."""

    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton, self.heads = skeleton, skeleton.heads
        self.words = [
            words_of(_RUN_ON.sub(r"\1_", name.rpartition(":")[2])) for name in skeleton.names
        ]
        self.parents: list[int] = skeleton.parents.tolist()
        bare = [
            re.sub(r"_\d+$", "", name) for name in skeleton.names
        ]  # Some exporters number them.
        index = {name: joint for joint, name in enumerate(bare)}
        for joint in (j for j, name in enumerate(bare) if name.startswith("DEF-")):
            above = (bare[a][4:] for a in self.line(joint)[1:] if bare[a][:4] in ("ORG-", "DEF-"))
            twins = (index[f"DEF-{name}"] for name in above if f"DEF-{name}" in index)
            self.parents[joint] = next(
                (t for t in twins if joint not in self.line(t)), self.parents[joint]
            )
        self.children: list[list[int]] = [[] for _ in self.parents]
        for joint, parent in enumerate(self.parents):
            if parent >= 0:
                self.children[parent].append(joint)
        self.tiny = 1e-3 * float(np.linalg.norm(np.ptp(self.heads, axis=0)))

    def line(self, joint: int) -> list[int]:
        """It and its ancestors, nearest first."""
        joints = [joint]
        while self.parents[joints[-1]] >= 0:
            joints.append(self.parents[joints[-1]])
        return joints

    def meeting(self, first: int, second: int) -> int:
        """The lowest joint that carries both, or -1."""
        above = set(self.line(second))
        return next((joint for joint in self.line(first) if joint in above), -1)

    def between(self, top: int, bottom: int) -> list[int]:
        """From just below where they meet, down to `bottom`."""
        above = set(self.line(top))
        return [joint for joint in self.line(bottom) if joint not in above][::-1]

    def gap(self, first: int, second: int) -> float:
        return float(np.linalg.norm(self.heads[first] - self.heads[second]))

    def parts(self) -> Parts:
        """As many as can be found."""
        limbs: Parts = {}
        for limb in (ARM, LEG):
            for side, word in SIDES.items():
                limbs |= {
                    part + side: j
                    for part, j in zip(limb, self._named_limb(limb, word), strict=False)
                }
        if not all(part in limbs for part in NEEDED[2:]):
            guessed = self._limbs_by_shape()
            limbs = guessed if guessed and self.stands(guessed) else limbs
        parts = self._trunk(limbs) | limbs
        for side in SIDES:
            parts |= {part + side: joint for part, joint in self._extremities(parts, side)}
        return parts

    def stands(self, parts: Parts, heads: Doubles | None = None) -> Bools:
        """Whether its trunk carries on from its legs, as a dog's does not: at rest, or by frame."""
        low = "foot" if {"foot.L", "foot.R"} <= parts.keys() else "lower_leg"
        feet, hips, shoulders = (
            self.middle(parts, p, heads) for p in (low, "upper_leg", "upper_arm")
        )
        legs, trunk = hips - feet, shoulders - hips
        lengths = np.linalg.norm(legs, axis=-1) * np.linalg.norm(trunk, axis=-1)
        upright: Bools = (legs * trunk).sum(axis=-1) > np.cos(_LEANING) * lengths
        upright &= np.linalg.norm(legs, axis=-1) > self.tiny
        return upright

    def middle(self, parts: Parts, part: str, heads: Doubles | None = None) -> Doubles:
        pair = (self.heads if heads is None else heads)[..., [parts[part + s] for s in SIDES], :]
        point: Doubles = pair.mean(axis=-2)
        return point

    def is_aid(self, joint: int) -> bool:
        """Whether it is a control, a helper or a filler, and so no bone of the body."""
        return self._is_filler(joint) or not (_CONTROLS | _HELPERS).isdisjoint(self.words[joint])

    def _is_filler(self, joint: int) -> bool:
        """MakeHuman's BVH has one wherever a bone does not start at its parent's tail."""
        return self.skeleton.names[joint].startswith("__")

    def _find(self, wanted: Callable[[int], bool], *keys: str) -> int:
        """The best joint whose name has one of the keys, as a word or as two run together."""

        def fits(joint: int) -> bool:
            own = self.words[joint]
            joined = {*own, *(a + b for a, b in pairwise(own))}
            return (
                not joined.isdisjoint(keys)
                and joined.isdisjoint(_CONTROLS | _HELPERS)
                and wanted(joint)
            )

        found = list(filter(fits, range(len(self.parents))))
        deforming = [joint for joint in found if self.skeleton.deform[joint]]
        related = [j for j in found if not deforming or any(j in self.line(d) for d in deforming)]
        return min(related, key=lambda joint: len(self.line(joint)), default=-1)

    def _named_limb(self, limb: tuple[str, str, str], side: str) -> list[int]:
        end, lower = (
            self._find(lambda j: side in self.words[j], *keys[limb]) for keys in (_ENDS, _MIDDLES)
        )
        lower = lower if lower >= 0 or end < 0 else self._bone_above(end, side)
        upper = self._bone_above(lower, side) if lower >= 0 else -1
        return [] if upper < 0 else [upper, lower, *([end] if end >= 0 else [])]

    def _bone_above(self, joint: int, side: str) -> int:
        """Past twist bones, and to the first piece of one that is in several."""

        def stem(other: int) -> list[str]:
            return [word for word in self.words[other] if not word.isdigit()]

        own = [
            j
            for j in self.line(joint)[1:]
            if side in self.words[j] and _HELPERS.isdisjoint(self.words[j])
        ]
        own = [j for j in own if self.gap(j, joint) > self.tiny and not self._is_filler(j)]
        return next(
            (j for j in own[::-1] if stem(j) == stem(own[0]) != stem(joint)), own[0] if own else -1
        )

    def _longest_way(self, joint: int) -> list[int]:
        """Down from it, to the farthest joint."""
        lengths, waiting = {joint: 0.0}, [joint]
        for parent in waiting:
            lengths |= {
                child: lengths[parent] + self.gap(child, parent) for child in self.children[parent]
            }
            waiting += self.children[parent]
        line = self.line(max(lengths, key=lengths.__getitem__))
        return line[line.index(joint) :: -1]

    def _limbs_by_shape(self) -> Parts:
        """Two pairs of branches that are alike, each with two long bones in a row."""
        pairs = []
        for fork in (j for j, own in enumerate(self.children) if 1 < len(own) < 30):
            for first, second in combinations(map(self._longest_way, self.children[fork]), 2):
                bones = [
                    np.linalg.norm(np.diff(self.heads[way], axis=0), axis=1)
                    for way in (first, second)
                ]
                if min(map(len, bones)) < 2:
                    continue
                at = int(np.minimum(bones[0][:-1], bones[0][1:]).argmax())
                mine, theirs = (own[at : at + 2] for own in bones)
                if (
                    len(theirs) == 2
                    and np.allclose(mine, theirs, rtol=0.1, atol=0)
                    and self.gap(first[at], second[at]) > self.tiny
                ):
                    pairs.append(
                        (mine.min(), len(self.line(fork)), first[at : at + 3], second[at : at + 3])
                    )
        pairs = sorted(pairs, key=lambda pair: -pair[0])[:2]
        if len(pairs) < 2 or pairs[0][1] == pairs[1][1]:
            return {}
        legs, arms = (pair[2:] for pair in sorted(pairs, key=lambda pair: pair[1]))
        up = sum(self.heads[way[0]] for way in arms) - sum(self.heads[way[0]] for way in legs)
        across = self.heads[legs[0][0]] - self.heads[legs[1][0]]
        toes = sum(self.heads[self._longest_way(way[2])[-1]] - self.heads[way[2]] for way in legs)
        ahead = np.cross(across, up)
        # With no toes to go by, it faces +Z as in glTF, or -Y as in Blender.
        facing = ahead @ (
            toes if abs(ahead @ toes) > self.tiny * np.linalg.norm(ahead) else np.array([0, -1, 1])
        )
        parts: Parts = {}
        for limb, (one, other) in ((LEG, legs), (ARM, arms)):
            is_left = (self.heads[one[0]] - self.heads[other[0]]) @ across * facing > 0
            for side, way in zip(SIDES, (one, other) if is_left else (other, one), strict=True):
                parts |= {part + side: joint for part, joint in zip(limb, way, strict=True)}
        return parts

    def _trunk(self, limbs: Parts) -> Parts:
        parts = {}
        for part, pair in (("hips", "upper_leg"), ("chest", "upper_arm")):
            if {pair + ".L", pair + ".R"} <= limbs.keys() and (
                joint := self.meeting(limbs[pair + ".L"], limbs[pair + ".R"])
            ) >= 0:
                parts[part] = joint
        if (chest := parts.get("chest", -1)) < 0:
            return parts
        head = self._find(lambda j: chest in self.line(j)[1:], "head")
        if head < 0:
            arms = {joint for part in limbs for joint in self.line(limbs[part])}
            up = self.heads[chest] - self.heads[parts.get("hips", chest)]
            ways = [self._longest_way(child) for child in self.children[chest] if child not in arms]
            way = max(
                ways, key=lambda way: (self.heads[way[-1]] - self.heads[chest]) @ up, default=[-1]
            )
            way = [joint for joint in way if _HELPERS.isdisjoint(self.words[joint])] or way
            head = next((joint for joint in way if len(self.children[joint]) > 1), way[-1])
        return parts | ({"head": head} if head >= 0 else {})

    def _extremities(self, parts: Parts, side: str) -> Iterator[tuple[str, int]]:
        if "chest" in parts and "upper_arm" + side in parts:
            inner = self.between(parts["chest"], parts["upper_arm" + side])[:-1]
            if real := [joint for joint in inner if not self._is_filler(joint)]:
                yield "shoulder", real[0]
        if (foot := parts.get("foot" + side, -1)) >= 0:
            below = [
                child
                for child in self.children[foot]
                if (_CONTROLS | _HELPERS | {"heel"}).isdisjoint(self.words[child])
            ]
            if len(below) == 1:
                yield "toes", below[0]
        if (hand := parts.get("hand" + side, -1)) >= 0:
            for finger, chain in Hand(self, hand).fingers().items():
                yield from ((f"{finger}_{i}", joint) for i, joint in enumerate(chain[:3], start=1))
