"""Finds the fingers of a hand: by their names, or failing that by where they lie."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import takewhile
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from osteo._anatomy.vocabulary import PALMS

if TYPE_CHECKING:
    from osteo._anatomy.humanoid import Body

Chain: TypeAlias = list[int]

FINGERS = ("thumb", "index", "middle", "ring", "little")
_CLEARLY = 0.8  # One length is clearly less than another if it is under this share of it.


class Hand:
    """`joints` are those below the wrist that may be part of a finger, the highest first."""

    def __init__(self, body: Body, wrist: int) -> None:
        self.body, self.wrist = body, wrist
        below = list(body.children[wrist])
        for joint in below:
            below += body.children[joint]
        self.joints = [
            joint
            for joint in below
            if not body.is_aid(joint)
            # A thumb's metacarpal is the first of its three bones.
            and (PALMS.isdisjoint(body.words[joint]) or "thumb" in body.words[joint])
        ]

    def fingers(self) -> dict[str, Chain]:
        """Those whose names say nothing take the names that are left, outwards from the thumb."""
        found = {}
        for finger in FINGERS:
            keys = {finger, "pinky" if finger == "little" else finger}
            if chain := [joint for joint in self.joints if keys & set(self.body.words[joint])]:
                found[finger] = chain
        others = self.chains(without={joint for chain in found.values() for joint in chain})
        if "thumb" not in found and (thumb := self._thumb(others, found.values())):
            found["thumb"] = thumb
            others.remove(thumb)
        free = [finger for finger in FINGERS if finger not in found]
        is_mitten = len(found) + len(others) < 3
        if "thumb" in found and 0 < len(others) <= len(free) and not is_mitten:
            row = self._in_a_row([self._from_knuckle(chain) for chain in others], found["thumb"])
            found |= dict(zip(free, row, strict=False))
        return found

    def chains(self, *, without: Collection[int]) -> list[Chain]:
        """The runs of two joints or more from a fork to an end, but those with any of `without`."""
        own = set(self.joints)
        lines = [[j for j in self.body.line(joint) if j in own] for joint in self.joints]
        carried = Counter(line[1] for line in lines if len(line) > 1)
        runs = (
            [tip, *takewhile(lambda joint: carried[joint] == 1, above)][::-1]
            for tip, *above in lines
            if not carried[tip]
        )
        return [run for run in runs if len(run) > 1 and not any(j in without for j in run)]

    def _from_knuckle(self, chain: Chain) -> Chain:
        """A bone of the palm starts near the wrist, and is long."""
        gap = self.body.gap
        in_palm = len(chain) > 3 and gap(self.wrist, chain[0]) < _CLEARLY * gap(*chain[:2])
        return chain[1:] if in_palm else chain

    def _thumb(self, chains: list[Chain], named: Iterable[Chain]) -> Chain | None:
        """The one whose knuckle is clearly the least far along the hand."""
        every = [*chains, *named]
        if len(every) < 3:
            return None
        places = self.body.heads - self.body.heads[self.wrist]
        along = places[[chain[-1] for chain in every]].sum(axis=0)
        reach = places[[self._from_knuckle(chain)[0] for chain in every]] @ along
        first, second, *_ = np.argsort(reach)
        is_clear = first < len(chains) and reach[first] < _CLEARLY * reach[second]
        return chains[first] if is_clear else None

    def _in_a_row(self, chains: list[Chain], thumb: Chain) -> list[Chain]:
        """Across the hand, from the thumb's side."""
        heads = self.body.heads
        knuckles, tips = (heads[[chain[end] for chain in chains]] for end in (0, -1))
        aside = np.cross(knuckles - heads[thumb[:2][-1]], (tips - knuckles).sum(axis=0))
        return [chains[i] for i in np.argsort(np.linalg.norm(aside, axis=1), kind="stable")]
