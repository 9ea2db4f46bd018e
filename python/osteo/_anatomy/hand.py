"""Finds the fingers of a hand: by their names, or failing that by their positions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import takewhile
from typing import TypeAlias

import numpy as np

from osteo._anatomy.hierarchy import Hierarchy
from osteo._anatomy.vocabulary import PALMS

Chain: TypeAlias = list[int]

FINGERS = ("thumb", "index", "middle", "ring", "little")
_CLEARLY = 0.8  # One length is clearly less than another if it is under this fraction of it.


class Hand:
    """The descendants of a wrist. `joints` has those that may be in a finger, parents first."""

    def __init__(self, hierarchy: Hierarchy, wrist: int) -> None:
        self.hierarchy, self.wrist = hierarchy, wrist
        below = list(hierarchy.children[wrist])
        for joint in below:
            below += hierarchy.children[joint]
        self.joints = [
            joint
            for joint in below
            if not hierarchy.is_auxiliary(joint)
            # A thumb's metacarpal is the first of its three bones.
            and (PALMS.isdisjoint(hierarchy.words[joint]) or "thumb" in hierarchy.words[joint])
        ]

    def fingers(self) -> dict[str, Chain]:
        """Returns each finger's joints, by the finger's name.

        Unnamed fingers take the names that are left, in order outwards from the thumb.
        """
        found = {}
        for finger in FINGERS:
            keys = {finger, "pinky" if finger == "little" else finger}
            if chain := [joint for joint in self.joints if keys & set(self.hierarchy.words[joint])]:
                found[finger] = chain
        others = self.chains(without={joint for chain in found.values() for joint in chain})
        if "thumb" not in found and (thumb := self._thumb(others, found.values())):
            found["thumb"] = thumb
            others.remove(thumb)
        free = [finger for finger in FINGERS if finger not in found]
        is_mitten = len(found) + len(others) < 3
        if "thumb" in found and 0 < len(others) <= len(free) and not is_mitten:
            row = self._sorted_from_thumb(
                [self._from_knuckle(chain) for chain in others], found["thumb"]
            )
            found |= dict(zip(free, row, strict=False))
        return found

    def chains(self, *, without: Collection[int]) -> list[Chain]:
        """Returns the unbranched chains of two joints or more that end at a leaf.

        A chain that has any joint of `without` is left out.
        """
        own = set(self.joints)
        ancestries = [
            [j for j in self.hierarchy.ancestry(joint) if j in own] for joint in self.joints
        ]
        child_counts = Counter(ancestry[1] for ancestry in ancestries if len(ancestry) > 1)
        runs = (
            [tip, *takewhile(lambda joint: child_counts[joint] == 1, above)][::-1]
            for tip, *above in ancestries
            if not child_counts[tip]
        )
        return [run for run in runs if len(run) > 1 and not any(j in without for j in run)]

    def _from_knuckle(self, chain: Chain) -> Chain:
        """Returns the chain without its metacarpal: a long first bone near the wrist."""
        distance = self.hierarchy.distance
        in_palm = len(chain) > 3 and distance(self.wrist, chain[0]) < _CLEARLY * distance(
            *chain[:2]
        )
        return chain[1:] if in_palm else chain

    def _thumb(self, chains: list[Chain], named: Iterable[Chain]) -> Chain | None:
        """Returns the chain whose knuckle is clearly the least far along the hand, if any is."""
        every = [*chains, *named]
        if len(every) < 3:
            return None
        places = self.hierarchy.heads - self.hierarchy.heads[self.wrist]
        along = places[[chain[-1] for chain in every]].sum(axis=0)
        reach = places[[self._from_knuckle(chain)[0] for chain in every]] @ along
        first, second, *_ = np.argsort(reach)
        is_clear = first < len(chains) and reach[first] < _CLEARLY * reach[second]
        return chains[first] if is_clear else None

    def _sorted_from_thumb(self, chains: list[Chain], thumb: Chain) -> list[Chain]:
        """Returns the chains sorted across the hand, starting from the thumb's side."""
        heads = self.hierarchy.heads
        knuckles, tips = (heads[[chain[end] for chain in chains]] for end in (0, -1))
        aside = np.cross(knuckles - heads[thumb[:2][-1]], (tips - knuckles).sum(axis=0))
        return [chains[i] for i in np.argsort(np.linalg.norm(aside, axis=1), kind="stable")]
