"""Finds a humanoid's body parts in a skeleton: by their names, or failing that by its shape."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import combinations, pairwise
from typing import TypeAlias

import numpy as np

from osteo._anatomy import vocabulary
from osteo._anatomy.hand import FINGERS, Hand
from osteo._anatomy.hierarchy import CONTROL_WORDS, HELPER_WORDS, Hierarchy
from osteo._base.arrays import Bools, Doubles

Parts: TypeAlias = dict[str, int]

SIDES = {".L": "left", ".R": "right"}
ARM, LEG = ("upper_arm", "lower_arm", "hand"), ("upper_leg", "lower_leg", "foot")
NEEDED = ("hips", "chest", *(part + side for part in (*ARM[:2], *LEG[:2]) for side in SIDES))
_PAIRED = (*ARM, *LEG, "shoulder", "toes", *(f"{name}_{i}" for name in FINGERS for i in (1, 2, 3)))
PARTS = ("hips", "chest", "head", *(part + side for part in _PAIRED for side in SIDES))

_ENDS = {ARM: vocabulary.HANDS, LEG: vocabulary.FEET}
_MIDDLES = {ARM: vocabulary.LOWER_ARMS, LEG: vocabulary.LOWER_LEGS}
_MOST_LEAN = np.radians(50)  # The largest angle between the legs and the trunk of a biped.


class Body(Hierarchy):
    """A skeleton in which to find humanoid parts, such as "hips" and "upper_arm.L"."""

    def parts(self) -> Parts:
        """Returns the joint of each body part that can be found."""
        return self.parts_around(self.limbs())

    def limbs(self) -> Parts:
        """Returns the joints of the arms and the legs that can be found."""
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
        return limbs

    def parts_around(self, limbs: Parts) -> Parts:
        """Returns the limbs' parts, with those of the trunk, the shoulders, toes and fingers."""
        parts = self._trunk(limbs) | limbs
        for side in SIDES:
            parts = {part + side: joint for part, joint in self._extremities(parts, side)} | parts
        return parts

    def stands(self, parts: Parts, heads: Doubles | None = None) -> Bools:
        """Whether the trunk is in line with the legs, as a human's is and a dog's is not.

        The answer is for the rest pose, or for each frame of (frames, joints, 3) `heads`.
        """
        low = "foot" if {"foot.L", "foot.R"} <= parts.keys() else "lower_leg"
        feet, hips, shoulders = (
            self.midpoint(parts, p, heads) for p in (low, "upper_leg", "upper_arm")
        )
        legs, trunk = hips - feet, shoulders - hips
        lengths = np.linalg.norm(legs, axis=-1) * np.linalg.norm(trunk, axis=-1)
        upright: Bools = (legs * trunk).sum(axis=-1) > np.cos(_MOST_LEAN) * lengths
        upright &= np.linalg.norm(legs, axis=-1) > self.tolerance
        return upright

    def midpoint(self, parts: Parts, part: str, heads: Doubles | None = None) -> Doubles:
        """Returns the point halfway between the left and the right joint of a part."""
        pair = (self.heads if heads is None else heads)[..., [parts[part + s] for s in SIDES], :]
        point: Doubles = pair.mean(axis=-2)
        return point

    def _find(self, wanted: Callable[[int], bool], *keys: str) -> int:
        """Returns the `wanted` joint nearest the root whose name has one of the keys, or -1.

        A key matches one word, or two run together.
        Deforming joints and their ancestors come first.
        """

        def fits(joint: int) -> bool:
            own = self.words[joint]
            joined = {*own, *(a + b for a, b in pairwise(own))}
            return (
                not joined.isdisjoint(keys)
                and joined.isdisjoint(CONTROL_WORDS | HELPER_WORDS)
                and wanted(joint)
            )

        found = list(filter(fits, range(len(self.parents))))
        deforming = [joint for joint in found if self.skeleton.deform[joint]]
        related = [
            j for j in found if not deforming or any(j in self.ancestry(d) for d in deforming)
        ]
        return min(related, key=lambda joint: len(self.ancestry(joint)), default=-1)

    def _named_limb(self, limb: tuple[str, str, str], side: str) -> list[int]:
        end, lower = (
            self._find(lambda j: side in self.words[j], *keys[limb]) for keys in (_ENDS, _MIDDLES)
        )
        lower = lower if lower >= 0 or end < 0 else self._bone_above(end, side)
        upper = self._bone_above(lower, side) if lower >= 0 else -1
        return [] if upper < 0 else [upper, lower, *([end] if end >= 0 else [])]

    def _bone_above(self, joint: int, side: str) -> int:
        """Returns the limb bone above `joint`, or -1.

        Twist bones are skipped, and of a bone in several segments the first is returned.
        """

        def stem(other: int) -> list[str]:
            return [word for word in self.words[other] if not word.isdigit()]

        own = [
            j
            for j in self.ancestry(joint)[1:]
            if side in self.words[j] and HELPER_WORDS.isdisjoint(self.words[j])
        ]
        own = [
            j for j in own if self.distance(j, joint) > self.tolerance and not self._is_filler(j)
        ]
        return next(
            (j for j in own[::-1] if stem(j) == stem(own[0]) != stem(joint)), own[0] if own else -1
        )

    def _longest_path(self, joint: int) -> list[int]:
        """Returns the path from `joint` down to its farthest descendant."""
        lengths, waiting = {joint: 0.0}, [joint]
        for parent in waiting:
            lengths |= {
                child: lengths[parent] + self.distance(child, parent)
                for child in self.children[parent]
            }
            waiting += self.children[parent]
        line = self.ancestry(max(lengths, key=lengths.__getitem__))
        return line[line.index(joint) :: -1]

    def _limbs_by_shape(self) -> Parts:
        """Finds arms and legs as symmetric pairs of branches with two long bones in a row."""
        pairs = []
        for fork in (j for j, own in enumerate(self.children) if 1 < len(own) < 30):
            for first, second in combinations(map(self._longest_path, self.children[fork]), 2):
                bones = [
                    np.linalg.norm(np.diff(self.heads[path], axis=0), axis=1)
                    for path in (first, second)
                ]
                if min(map(len, bones)) < 2:
                    continue
                at = int(np.minimum(bones[0][:-1], bones[0][1:]).argmax())
                mine, theirs = (own[at : at + 2] for own in bones)
                if (
                    len(theirs) == 2
                    and np.allclose(mine, theirs, rtol=0.1, atol=0)
                    and self.distance(first[at], second[at]) > self.tolerance
                ):
                    pairs.append(
                        (
                            mine.min(),
                            len(self.ancestry(fork)),
                            first[at : at + 3],
                            second[at : at + 3],
                        )
                    )
        pairs = sorted(pairs, key=lambda pair: -pair[0])[:2]
        if len(pairs) < 2 or pairs[0][1] == pairs[1][1]:
            return {}
        legs, arms = (pair[2:] for pair in sorted(pairs, key=lambda pair: pair[1]))
        up = sum(self.heads[path[0]] for path in arms) - sum(self.heads[path[0]] for path in legs)
        across = self.heads[legs[0][0]] - self.heads[legs[1][0]]
        toes = sum(
            self.heads[self._longest_path(path[2])[-1]] - self.heads[path[2]] for path in legs
        )
        forward = np.cross(across, up)
        # Without toes, the body is taken to face +Z as in glTF, or -Y as in Blender.
        facing = forward @ (
            toes
            if abs(forward @ toes) > self.tolerance * np.linalg.norm(forward)
            else np.array([0, -1, 1])
        )
        parts: Parts = {}
        for limb, (one, other) in ((LEG, legs), (ARM, arms)):
            is_left = (self.heads[one[0]] - self.heads[other[0]]) @ across * facing > 0
            for side, path in zip(SIDES, (one, other) if is_left else (other, one), strict=True):
                parts |= {part + side: joint for part, joint in zip(limb, path, strict=True)}
        return parts

    def _trunk(self, limbs: Parts) -> Parts:
        parts = {}
        for part, pair in (("hips", "upper_leg"), ("chest", "upper_arm")):
            if {pair + ".L", pair + ".R"} <= limbs.keys() and (
                joint := self.common_ancestor(limbs[pair + ".L"], limbs[pair + ".R"])
            ) >= 0:
                parts[part] = joint
        if (chest := parts.get("chest", -1)) < 0:
            return parts
        head = self._find(lambda j: chest in self.ancestry(j)[1:], "head")
        if head < 0:
            arms = {joint for part in limbs for joint in self.ancestry(limbs[part])}
            up = self.heads[chest] - self.heads[parts.get("hips", chest)]
            paths = [
                self._longest_path(child) for child in self.children[chest] if child not in arms
            ]
            path = max(
                paths,
                key=lambda path: (self.heads[path[-1]] - self.heads[chest]) @ up,
                default=[-1],
            )
            path = [joint for joint in path if HELPER_WORDS.isdisjoint(self.words[joint])] or path
            head = next((joint for joint in path if len(self.children[joint]) > 1), path[-1])
        return parts | ({"head": head} if head >= 0 else {})

    def _extremities(self, parts: Parts, side: str) -> Iterator[tuple[str, int]]:
        if "chest" in parts and "upper_arm" + side in parts:
            inner = self.chain_between(parts["chest"], parts["upper_arm" + side])[:-1]
            if real := [joint for joint in inner if not self._is_filler(joint)]:
                yield "shoulder", real[0]
        if (foot := parts.get("foot" + side, -1)) >= 0:
            below = [
                child
                for child in self.children[foot]
                if (CONTROL_WORDS | HELPER_WORDS | {"heel"}).isdisjoint(self.words[child])
            ]
            if len(below) == 1:
                yield "toes", below[0]
        if (hand := parts.get("hand" + side, -1)) >= 0:
            for finger, chain in Hand(self, hand).fingers().items():
                yield from ((f"{finger}_{i}", joint) for i, joint in enumerate(chain[:3], start=1))
