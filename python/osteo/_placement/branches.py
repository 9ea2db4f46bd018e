"""Chains of bones along the middle of a shape: of a whole body, or of its tail, wings and ears."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from osteo._base.arrays import Doubles, Indices
from osteo._placement.body import BodyEstimate
from osteo._placement.landmarks import SIDES, Part
from osteo._placement.proxy import Proxy
from osteo._placement.symmetry import Mirror

# Lengths in the proxy's frame, where a human is 3.4 high.
_SHORTEST_BRANCH, _SHORTEST_APPENDAGE, _USUAL_BONE, _SHORTEST_BONE = 0.26, 0.15, 0.33, 0.1
_ON_PLANE = 0.03
_FARTHEST_BASE = 0.7  # From the joint that an appendage hangs from.
_PLAIN_EAR, _PLAIN_TAIL = 0.35, 0.7  # From the nearest bone to the tip.
_SLENDER = 5  # That distance, in radii of the branch.
_APPENDAGES = {
    Part.TAIL: ("tail", "hips"),
    Part.WING: ("Wing", "upperChest"),
    Part.EAR: ("Ear", "head"),
}
_MOST_OF_A_KIND = {Part.TAIL: 1, Part.WING: 4, Part.EAR: 1}  # On each side.


class Chain(NamedTuple):
    """Bones in a row, named `stem` and a number from 1."""

    stem: str
    parent: str
    points: Doubles  # Each bone's head, and then the last one's tail.


@dataclass(frozen=True)
class _Branch:
    """A run of the curve skeleton's nodes, from the node that it grows out of to a tip."""

    points: Doubles
    radii: Doubles
    parent: int  # The earlier branch that it grows out of, or -1.
    side: str  # "left" or "right" if it has a mirror image, and otherwise "".

    @property
    def outer(self) -> Doubles:
        """Some points of the half that is nearer the tip."""
        return self.points[len(self.points) // 2 :: 2]


def _symmetric(
    points: Doubles, radii: Doubles, parents: Indices, mirror: Mirror
) -> tuple[Doubles, Doubles, Indices, list[str]]:
    """Puts the tree's middle on the plane, and replaces its right side by the left's image."""
    heights = mirror.heights(points)
    central = np.abs(heights) < 0.7 * radii + _ON_PLANE
    for node in range(len(points) - 1, -1, -1):
        central[max(parents[node], 0)] |= central[node] and parents[node] >= 0
    is_left = np.zeros(len(points), bool)
    for node, parent in enumerate(parents.tolist()):
        starts_left = heights[node] > 0 and (parent < 0 or central[parent])
        is_left[node] = not central[node] and (starts_left or (parent >= 0 and is_left[parent]))
    kept, lefts = np.flatnonzero(central | is_left), np.flatnonzero(is_left)
    index = np.full((2, len(points) + 1), -1)  # The new numbers, on the left and on the right.
    index[:, kept] = np.arange(len(kept))
    index[1, lefts] = len(kept) + np.arange(len(lefts))
    flat = np.where(central[:, None], mirror.flatten(points), points)
    return (
        np.vstack([flat[kept], mirror.reflect(points[lefts])]),
        np.concatenate([radii[kept], radii[lefts]]),
        np.concatenate([index[0, parents[kept]], index[1, parents[lefts]]]).astype(np.int32),
        ["left" if is_left[node] else "" for node in kept] + ["right"] * len(lefts),
    )


def _branches(
    tree: tuple[Doubles, Doubles, Indices], shortest: float, mirror: Mirror | None
) -> list[_Branch]:
    """Returns a curve skeleton as branches. At each fork, the longer way goes on."""
    points, radii, parents = tree
    sides = [""] * len(points)
    if mirror:
        points, radii, parents, sides = _symmetric(points, radii, parents, mirror)
    above, steps = parents.tolist(), np.linalg.norm(points - points[parents], axis=1).tolist()
    onward, lengths = [-1] * len(above), [0.0] * len(above)
    for node in range(len(above) - 1, -1, -1):
        parent, length = above[node], lengths[node] + steps[node]
        goes_on = parent >= 0 and above[parent] >= 0 and sides[node] == sides[parent]
        if goes_on and length > lengths[parent] + 1e-9:
            onward[parent], lengths[parent] = node, length
    branches, branch_of = list[_Branch](), dict[int, int]()
    for start, parent in enumerate(above):
        if parent < 0 or onward[parent] == start or lengths[start] < shortest / 2:
            continue
        run = [parent, start]
        while onward[run[-1]] >= 0:
            run.append(onward[run[-1]])
        branches.append(_Branch(points[run], radii[run], branch_of.get(parent, -1), sides[start]))
        branch_of |= dict.fromkeys(run[1:], len(branches) - 1)
    return branches


def _joints_along(points: Doubles, radii: Doubles) -> Doubles:
    """Returns the ends of bones that follow a curve: at its bends, and evenly between them."""
    for _ in range(6):  # The voxels' steps are smoothed away.
        points = np.vstack(
            [points[:1], (points[:-2] + 2 * points[1:-1] + points[2:]) / 4, points[-1:]]
        )
    arcs = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]

    def places(first: int, last: int) -> list[float]:
        """Splits at the point farthest from the chord, as Douglas and Peucker do."""
        span, chord = slice(first, last + 1), points[last] - points[first]
        gaps = np.linalg.norm(np.cross(points[span] - points[first], chord), axis=1)
        gaps = gaps / max(np.linalg.norm(chord), 1e-9) - 0.5 * radii[span] - 0.03
        gaps[np.minimum(arcs[span] - arcs[first], arcs[last] - arcs[span]) < _SHORTEST_BONE] = 0
        if gaps.max() > 0:
            bend = first + int(gaps.argmax())
            return places(first, bend) + places(bend, last)
        count = round((arcs[last] - arcs[first]) / max(_USUAL_BONE, radii[span].mean()))
        return list(np.linspace(arcs[first], arcs[last], max(count, 1), endpoint=False))

    at = [*places(0, len(points) - 1), arcs[-1]]
    return np.column_stack([np.interp(at, arcs, axis) for axis in points.T])


def _bones_of(branch: _Branch, depth: float) -> Doubles:
    """Returns a branch's joints. They start `depth` of its base's radius from the base."""
    outside = np.linalg.norm(branch.points - branch.points[0], axis=1) >= depth * branch.radii[0]
    first = min(int(outside.argmax()), len(branch.points) - 2)
    return _joints_along(branch.points[first:], branch.radii[first:])


def _bone_near(chain: Chain, point: Doubles) -> str:
    middles = (chain.points[:-1] + chain.points[1:]) / 2
    return f"{chain.stem}{np.linalg.norm(middles - point, axis=1).argmin() + 1}"


def _stem(word: str, side: str, counts: Counter[str]) -> str:
    """Returns "leftWing" the first time, and then "leftWingB" and so on."""
    stem = side + word.capitalize() if side else word.lower()
    counts[stem] += 1
    number = counts[stem] - 1
    return stem + (chr(ord("A") + number % 26) * (1 + number // 26) if number else "")


def trace_body(proxy: Proxy, mirror: Mirror | None) -> list[Chain]:
    """Returns chains for any body. The first starts in its thickest part, under "root"."""
    chains, counts = dict[int, Chain](), Counter[str]()
    tree = proxy.curve_skeleton(np.empty((0, 3)), _SHORTEST_BRANCH)
    branches = _branches(tree, _SHORTEST_BRANCH, mirror)
    hub = next((i for i, one in enumerate(branches) if one.parent < 0 and not one.side), 0)
    for index in sorted(range(len(branches)), key=lambda index: index != hub):
        branch = branches[index]
        is_thick = not branch.side and branch.radii.mean() > 0.4 * branch.radii[0]
        is_trunk = index == hub or (branch.parent < 0 and is_thick)
        parent = "root" if index == hub else chains[hub].stem + "1"
        if branch.parent >= 0:
            parent = _bone_near(chains[branch.parent], branch.points[0])
        stem = _stem("Body" if is_trunk else "Branch", branch.side, counts)
        chains[index] = Chain(stem, parent, _bones_of(branch, 0 if is_trunk else 0.6))
    return list(chains.values())


def _part_of(branch: _Branch, estimate: BodyEstimate, seeds: Doubles) -> Part | None:
    """Returns which appendage a branch is, if any.

    Many rigs have no joints in their ears or tails, so the network may call those the head or the
    trunk. A slender branch of either counts too, if it stands well clear of the bones.
    """
    nearest = np.linalg.norm(branch.outer[:, None] - estimate.patches, axis=2).argsort(axis=1)
    shares = estimate.parts[nearest[:, :6]].mean(axis=(0, 1))
    clearance = np.linalg.norm(seeds - branch.points[-1], axis=1).min()
    if clearance > _SLENDER * branch.radii[len(branch.radii) // 2]:
        shares[Part.EAR] += shares[Part.HEAD] * (clearance > _PLAIN_EAR)
        if clearance > _PLAIN_TAIL:  # On four legs, nothing else is so long and at the hips.
            others = 1 - shares[[Part.TAIL, Part.LEG, Part.FOOT, Part.WING]].sum()
            shares[Part.TAIL] += others if estimate.on_four_legs else shares[Part.TRUNK]
    for part, (_, parent) in _APPENDAGES.items():
        reach = np.linalg.norm(branch.points[0] - estimate.points[parent]) - branch.radii[0]
        shares[part] *= reach <= _FARTHEST_BASE or (part == Part.WING and branch.parent >= 0)
    floor, head = estimate.points["leftToesTip"], estimate.points["head"]
    # No ear hangs halfway to the floor.
    shares[Part.EAR] *= (branch.points[-1] - (floor + head) / 2) @ estimate.up > 0
    part = max(_APPENDAGES, key=lambda part: shares[part])
    return part if shares[part] >= 0.45 else None


def trace_appendages(
    proxy: Proxy, seeds: Doubles, estimate: BodyEstimate, mirror: Mirror
) -> list[Chain]:
    """Returns chains for what sticks out from the bones, if it looks like a tail, wing or ear."""
    result, counts, found = list[Chain](), Counter[str](), Counter[tuple[Part, str]]()
    tree = proxy.curve_skeleton(seeds, _SHORTEST_APPENDAGE)
    # The symmetric parts come from a symmetric tree, and the others from the tree as it is.
    for plane in (mirror, None):
        chains = dict[int, Chain]()
        for index, branch in enumerate(_branches(tree, _SHORTEST_APPENDAGE, plane)):
            heights = mirror.heights(branch.outer)
            is_symmetric = mirror.holds_near(branch.outer) and mirror.holds_near(
                mirror.reflect(branch.outer)
            )
            if is_symmetric != bool(plane) or (part := _part_of(branch, estimate, seeds)) is None:
                continue
            if plane and (part == Part.TAIL) == bool(branch.side):  # All but a tail come in pairs.
                continue
            side = branch.side or ("" if part == Part.TAIL else SIDES[int(heights.mean() < 0)])
            is_fork, (word, parent) = branch.parent in chains, _APPENDAGES[part]
            if (is_fork and part != Part.WING) or found[part, side] == _MOST_OF_A_KIND[part]:
                continue
            found[part, side] += 1
            parent = _bone_near(chains[branch.parent], branch.points[0]) if is_fork else parent
            chains[index] = Chain(_stem(word, side, counts), parent, _bones_of(branch, 0.8))
        result += chains.values()
    is_paired = found[Part.EAR, "left"] == found[Part.EAR, "right"]
    return [chain for chain in result if is_paired or not chain.stem.endswith("Ear")]
