"""Decides which of a file's shapes each mesh is, and which of its points each vertex is.

The strongest evidence is tried first, for all meshes. Weaker evidence counts only for shapes that
no mesh has claimed, so a body's file does not spread to the clothes that lie on it.
"""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from osteo._base.arrays import Bools, Doubles, Indices
from osteo._base.report import Finding, about_vertices
from osteo._base.words import counted, listed
from osteo._errors import InputError
from osteo.io._maya import registration
from osteo.io._maya.registration import EXACT, Cloud, Fit, Frame
from osteo.io._maya.skins import Skin, WeightFile

_Method: TypeAlias = Callable[[Doubles, list[Cloud], float], Fit | None]
_SAME_WEIGHTS = 2e-3  # Fingerprints this close are of the same weights, as Maya rounds them.


@dataclass(frozen=True)
class Match:
    """By vertex of a mesh, its row in `skins` taken end to end, or -1."""

    skins: list[Skin]
    rows: Indices
    findings: list[Finding] = field(default_factory=list)


class _Source:
    """One skin, or several taken as one for a mesh that was joined from them."""

    def __init__(self, skins: list[Skin], world: Doubles) -> None:
        self.skins, self.name = skins, " + ".join(skin.shape for skin in skins)
        self.fingerprints = np.concatenate([_fingerprints(skin) for skin in skins])
        self.clouds: list[Cloud] = []
        if points := [skin.points for skin in skins if skin.points is not None]:
            local = np.concatenate(points)
            self.clouds.append(Cloud(local))
            if not np.allclose(world, np.eye(4)):
                self.clouds.append(Cloud(local @ world[:3, :3].T + world[:3, 3]))


def match_vertices(file: WeightFile, meshes: Sequence[Doubles]) -> list[Match]:
    """Returns a match for each mesh, which has no skins if the file has nothing for that mesh."""
    matcher = _Matcher(file, meshes)
    matcher.run()
    if not matcher.matches:
        shapes = [
            f"{s.shape or 'one'} with {counted(s.count, 'vertex', 'vertices')}" for s in file.skins
        ]
        sizes = listed([f"{len(vertices):,}" for vertices in meshes])
        has_points = any(skin.points is not None for skin in file.skins)
        cause = "the positions do not agree" if has_points else "it has no positions to match by"
        raise InputError(
            f"it is for another mesh: its shapes are {listed(shapes)}, the mesh has {sizes}, and "
            f"{cause}; load it onto its own mesh, and transfer the weights from there"
        )
    return [
        matcher.matches.get(index) or Match([], np.full(len(vertices), -1, np.int32))
        for index, vertices in enumerate(meshes)
    ]


class _Matcher:
    def __init__(self, file: WeightFile, meshes: Sequence[Doubles]) -> None:
        self.matches: dict[int, Match] = {}
        self._meshes, self._world = meshes, file.world
        self._size = registration.diagonal(np.concatenate(meshes)) or 1.0
        self._sources = [_Source([skin], file.world) for skin in file.skins if skin.count]
        self._claimed: set[int] = set()  # These are the `id`s of skins.

    def run(self) -> None:
        placed = [source for source in self._sources if source.clouds]
        self._try(registration.in_order, placed, is_shared=True)
        for source in self._unclaimed(placed):
            self._try_runs(source)
        self._try(registration.in_place, placed, is_shared=True)
        if self._left():
            self._try(registration.in_place, self._pooled(placed), is_shared=True)
        self._try_together(registration.moved, self._unclaimed(placed))
        self._try(registration.moved, self._unclaimed(placed))
        self._try_by_count([source for source in self._sources if not source.clouds])
        free = self._unclaimed(placed)
        if left := self._left():
            candidates = [*placed, *self._pooled(free)]
            for index in left:
                self._try_roughly(index, candidates, free)
        self._try_together(registration.roughly, self._unclaimed(placed))

    def _left(self) -> list[int]:
        return [i for i, mesh in enumerate(self._meshes) if i not in self.matches and len(mesh)]

    def _unclaimed(self, sources: list[_Source]) -> list[_Source]:
        return [source for source in sources if id(source.skins[0]) not in self._claimed]

    def _pooled(self, sources: list[_Source]) -> list[_Source]:
        return [_Source([s.skins[0] for s in sources], self._world)] if len(sources) > 1 else []

    def _try(self, method: _Method, sources: list[_Source], *, is_shared: bool = False) -> None:
        """Matches the meshes that are left. With `is_shared`, several may lie on one shape."""
        fits = {
            index: {
                s: fit
                for s in sources
                if (fit := method(self._meshes[index], s.clouds, self._size))
            }
            for index in self._left()
        }
        self._assign(fits, is_shared=is_shared)

    def _try_by_count(self, sources: list[_Source]) -> None:
        fits = {}
        for index in self._left():
            count = len(self._meshes[index])
            fit = Fit(np.arange(count, dtype=np.int32), np.zeros(count), None, True)
            fits[index] = {source: fit for source in sources if source.skins[0].count == count}
        self._assign(fits, is_shared=False)

    def _assign(self, fits: dict[int, dict[_Source, Fit]], *, is_shared: bool) -> None:
        """Gives each mesh the first shape that fits it and is not yet claimed."""
        suitors = Counter(source for own in fits.values() for source in own)
        for index, own in fits.items():
            if not (choices := self._unclaimed(list(own)) or list(own) * is_shared):
                continue
            source, doubts = choices[0], []
            taken = source.fingerprints[own[source].rows]
            rivals = [
                s.name for s, fit in own.items() if _differ(s.fingerprints[fit.rows], taken).any()
            ]
            if rivals:
                doubts.append(
                    f"a mesh fits {listed(rivals)} as well as {source.name}, which it got"
                )
            elif suitors[source] > 1 and not is_shared:
                doubts.append(f"several meshes fit {source.name}, and the first got its weights")
            self._accept(index, source, own[source], doubts)

    def _try_runs(self, source: _Source) -> None:
        """Matches consecutive meshes that make up the shape in order, as a mesh's primitives do."""
        left = self._left()
        starts = np.cumsum([0, *(len(self._meshes[index]) for index in left)]).tolist()
        place_of = {start: place for place, start in enumerate(starts)}
        for first, start in enumerate(starts):
            run = left[first : place_of.get(start + source.skins[0].count, first)]
            if len(run) > 1 and self._try_as_one(registration.in_order, run, source):
                return

    def _try_together(self, method: _Method, sources: list[_Source]) -> None:
        """Matches all the meshes that are left to all the shapes, as one whole character."""
        if (left := self._left()) and sources and len(left) + len(sources) > 2:
            self._try_as_one(method, left, *self._pooled(sources) or sources)

    def _try_as_one(self, method: _Method, indices: list[int], source: _Source) -> bool:
        parts = [self._meshes[index] for index in indices]
        if not (fit := method(np.concatenate(parts), source.clouds, self._size)):
            return False
        ends = np.cumsum([len(part) for part in parts])[:-1]
        pieces = zip(indices, np.split(fit.rows, ends), np.split(fit.gaps, ends), strict=True)
        for index, rows, gaps in pieces:
            self._accept(index, source, replace(fit, rows=rows, gaps=gaps), [])
        return True

    def _try_roughly(self, index: int, sources: list[_Source], free: list[_Source]) -> None:
        """Takes the closest shape. A claimed one counts only if most of the mesh lies on it."""
        fits = [
            (source, fit)
            for source in sources
            if (fit := registration.roughly(self._meshes[index], source.clouds, self._size))
            and (
                source in free
                or len(source.skins) > 1
                or (not fit.by_index and np.median(fit.gaps) <= EXACT * self._size)
            )
        ]
        if fits:
            self._accept(
                index, *min(fits, key=lambda pair: (not pair[1].by_index, pair[1].gaps.mean())), []
            )

    def _accept(self, index: int, source: _Source, fit: Fit, doubts: list[str]) -> None:
        rows, findings = fit.rows, _findings(fit, EXACT * self._size)
        if not fit.by_index:
            rows, tied = _break_ties(rows, source)
            words = "where the file has several points with different weights; check them"
            findings += about_vertices("coincident_vertices", tied, words, "warning")
        if fit.is_ambiguous:
            doubts = [*doubts, f"{source.name} is symmetric, and fits a mesh in several ways"]
        if doubts:
            message = "; ".join(doubts)
            findings.append(Finding(kind="ambiguous_shape", message=message, severity="warning"))
        ends = np.cumsum([skin.count for skin in source.skins])
        used = np.unique(np.searchsorted(ends, rows[rows >= 0], side="right"))
        self._claimed.update(id(source.skins[place]) for place in used)
        self.matches[index] = Match(source.skins, rows, findings)


def _fingerprints(skin: Skin) -> Doubles:
    """Returns (vertices, 2) hashes, which are nearly the same only for nearly the same weights."""
    keys = np.array([divmod(zlib.crc32(ascii(name).encode()), 2**16) for name in skin.sources])
    terms = skin.values * keys[skin.layers].T / 2**16
    return np.column_stack([np.bincount(skin.rows, own, skin.count) for own in terms]).astype(float)


def _differ(first: Doubles, second: Doubles) -> Bools:
    differs: Bools = np.abs(first - second).max(axis=1) > _SAME_WEIGHTS
    return differs


def _break_ties(rows: Indices, source: _Source) -> tuple[Indices, Bools]:
    """Returns the rows, and a mask of the vertices on coincident points whose weights differ.

    Where a place has as many vertices as points, as closed lips do, they are paired in order.
    """
    places = source.clouds[0].places
    sizes = np.bincount(places)
    by_place, starts = np.argsort(places, kind="stable"), np.cumsum(sizes) - sizes
    differs = _differ(source.fingerprints, source.fingerprints[by_place[starts]][places])
    tied = (rows >= 0) & (np.bincount(places, differs) > 0)[places[rows]]

    vertices = np.flatnonzero(tied)[np.argsort(places[rows[tied]], kind="stable")]
    own = places[rows[vertices]]
    ranks = np.arange(len(own)) - np.searchsorted(own, own)
    is_even = np.bincount(own, minlength=len(sizes))[own] == sizes[own]
    paired = rows.copy()
    paired[vertices] = by_place[starts[own] + ranks * is_even]
    return paired, tied


def _findings(fit: Fit, tolerance: float) -> list[Finding]:
    if fit.frame is None:
        message = "the file has no positions, so its vertices are taken to be in the mesh's order"
        return [Finding(kind="unchecked_order", message=message, severity="warning")]
    off = (fit.gaps > tolerance) & (fit.rows >= 0)
    gap = float(fit.gaps[off].max(initial=0))
    if fit.by_index and (off.any() or np.linalg.det(fit.frame.turn) < 0):
        how = f"up to {gap:.3g} units from" if off.any() else "a mirror image of"
        message = f"the mesh is {how} the file's points, and is taken to be in their order"
        return [Finding(kind="unchecked_order", message=message, severity="warning", value=gap)]
    words = f"given the weights of the file's nearest point, up to {gap:.3g} units away"
    findings = [
        replace(f, value=gap) for f in about_vertices("nearest_points", off, words, "warning")
    ]
    if not fit.by_index:
        message = "the vertices are not in the file's order, and were matched by position"
        findings.append(Finding(kind="matched_by_position", message=message))
    if steps := _steps(fit.frame, tolerance):
        message = f"the file's points fit the mesh once they are {' and '.join(steps)}"
        findings.append(Finding(kind="other_space", message=message, value=fit.frame.scale))
    return findings


def _steps(frame: Frame, tolerance: float) -> list[str]:
    angle = np.degrees(np.arccos(np.clip((np.trace(frame.turn) - 1) / 2, -1, 1)))
    steps = {
        f"scaled by {frame.scale:.4g}": abs(frame.scale - 1) > EXACT,
        f"turned by {angle:.0f} degrees": angle > 0.5,
        "moved": np.linalg.norm(frame.shift) > tolerance,
    }
    return [words for words, is_taken in steps.items() if is_taken]
