"""Registers a mesh's vertices with a file's points, whose units, axes and order may differ.

Each function tries one kind of evidence, and returns a `Fit` or `None`. A frame maps the file's
points into the mesh's space. The usual frames change only the unit and the up axis.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations, product

import numpy as np

from osteo import _core
from osteo._base.arrays import Doubles, Indices

EXACT = 1e-4  # The distances here are fractions of the diagonal of the meshes' bounding box.
_CLOSE = 0.02  # Another mesh of the same shape has nine tenths of its vertices this close.
_REACH = 0.05  # A vertex takes no weights from a point that is farther than this.
_LEAST_SHARED = 0.1  # A mesh with this fraction of its vertices on points is an edited copy.
_POSED = 0.5  # A pose or a sculpt moves vertices by up to this much of their RMS radius.
_SAMPLES = 128

_UNITS = (1, 0.01, 100, 0.0254, 1 / 0.0254, 2.54, 1 / 2.54, 0.001, 1000, 0.1, 10, 0.3048, 30.48)
_Y_TO_Z = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
_UP_TURNS = (np.eye(3), _Y_TO_Z, _Y_TO_Z.T)
_SIGNED = (
    np.eye(3)[list(p)] * s for p in permutations(range(3)) for s in product((1, -1), repeat=3)
)
_ALL_TURNS = (*_UP_TURNS, *(turn for turn in _SIGNED if np.linalg.det(turn) > 0))


class Cloud:
    """A file's points in one space: as they are written, or moved by the `worldMatrix`."""

    def __init__(self, points: Doubles) -> None:
        self.points, self.box = points, np.array([points.min(axis=0), points.max(axis=0)])

    @cached_property
    def _distinct(self) -> tuple[Indices, Indices]:
        _, firsts, places = np.unique(self.points, axis=0, return_index=True, return_inverse=True)
        return firsts.astype(np.int32), places.reshape(-1).astype(np.int32)

    @property
    def places(self) -> Indices:
        """By point, a number that it shares with the points that coincide with it."""
        return self._distinct[1]

    def nearest(self, queries: Doubles) -> tuple[Indices, Doubles]:
        """Returns the nearest point to each query, the first of any that coincide, and its gap."""
        firsts = self._distinct[0]
        points = self.points[firsts]
        # The core's hierarchy is in single precision, so it gets points about the origin.
        centre, size = points.mean(axis=0), diagonal(self.box) or 1
        flat = np.clip((queries.reshape(-1, 3) - centre) / size, -1e6, 1e6)
        found = np.empty(len(flat), np.int32)
        _core.find_nearest_points((points - centre) / size, np.ascontiguousarray(flat), found)
        rows = firsts[found].reshape(queries.shape[:-1])
        return rows, np.linalg.norm(self.points[rows] - queries, axis=-1)


@dataclass(frozen=True)
class Frame:
    """Maps a point `p` of the cloud to `scale * turn @ p + shift`."""

    cloud: Cloud
    scale: float
    turn: Doubles
    shift: Doubles

    def to_file(self, vertices: Doubles) -> Doubles:
        return (vertices - self.shift) @ self.turn / self.scale

    def gaps_by_index(self, vertices: Doubles, rows: Indices | slice = slice(None)) -> Doubles:
        offsets = self.to_file(vertices[rows]) - self.cloud.points[rows]
        gaps: Doubles = np.linalg.norm(offsets, axis=1) * self.scale
        return gaps


@dataclass(frozen=True)
class Fit:
    """The point that each vertex takes its weights from, or -1, and how far away that is."""

    rows: Indices
    gaps: Doubles
    frame: Frame | None  # `None` if the file has no positions.
    by_index: bool
    is_ambiguous: bool = False  # Another turn of the points fits as well.


def diagonal(points: Doubles) -> float:
    return float(np.linalg.norm(np.ptp(points, axis=0))) if len(points) else 0.0


def in_order(vertices: Doubles, clouds: list[Cloud], size: float) -> Fit | None:
    """Fits if each vertex is at the point of its own index, in a usual frame."""
    if len(vertices) != len(clouds[0].points):
        return None
    sample = _sample(vertices)
    for frame in _usual_frames(clouds):
        is_likely = frame.gaps_by_index(vertices, sample).max() <= EXACT * size
        if is_likely and (fit := _by_index(vertices, frame)).gaps.max() <= EXACT * size:
            return fit
    return None


def in_place(vertices: Doubles, clouds: list[Cloud], size: float) -> Fit | None:
    """Fits if each vertex is at some point, in a usual frame."""
    return _exactly(vertices, list(_usual_frames(clouds)), size)


def moved(vertices: Doubles, clouds: list[Cloud], size: float) -> Fit | None:
    """Fits a moved copy: in the same order after any turn, or in another after quarter turns."""
    for frame in _procrustes_frames(vertices, clouds, may_mirror=False):
        if (fit := _by_index(vertices, frame)).gaps.max() <= EXACT * size:
            return fit
    return _exactly(vertices, list(_box_frames(vertices, clouds)), size, is_usual=False)


def roughly(vertices: Doubles, clouds: list[Cloud], size: float) -> Fit | None:
    """Fits a mesh that was posed or sculpted by index, and one that was remeshed by position."""
    frames = list(_usual_frames(clouds))
    gaps = _sampled(vertices, frames)[1]
    shared, means = (gaps <= EXACT * size).mean(axis=1), gaps.mean(axis=1)
    is_copy = shared.max() >= _LEAST_SHARED
    # Of the frames that fit about equally, as on a symmetric mesh, the plainest is taken.
    best = frames[shared.argmax() if is_copy else (means <= 1.2 * means.min()).argmax()]
    near = _by_position(vertices, best)

    radius = np.sqrt(vertices.var(axis=0).sum())
    for frame in _procrustes_frames(vertices, clouds, may_mirror=True):
        fit = _by_index(vertices, frame)
        # Vertices that are far nearer to other points than to their own have been reordered.
        if (
            np.sqrt(np.mean(fit.gaps**2)) <= _POSED * radius
            and fit.gaps.mean() <= 10 * near.gaps.mean()
        ):
            return fit
    if not (is_copy or _is_remeshed(vertices, near.gaps, best)):
        return None
    near.rows[near.gaps > _REACH * size] = -1
    return near


def _is_remeshed(vertices: Doubles, gaps: Doubles, frame: Frame) -> bool:
    """Whether the mesh and the points are each close to the other, for the mesh's own size."""
    limit, points = _CLOSE * diagonal(vertices), frame.cloud.points
    if np.quantile(gaps, 0.9) > limit:
        return False
    back = Cloud(frame.to_file(vertices)).nearest(points[_sample(points)])[1]
    return bool(np.quantile(back, 0.9) * frame.scale <= limit)


def _exactly(
    vertices: Doubles, frames: list[Frame], size: float, is_usual: bool = True
) -> Fit | None:
    frames = [frame for frame in frames if _may_hold(frame, vertices, size)]
    if not frames:
        return None
    rows, gaps = _sampled(vertices, frames)
    likely = np.flatnonzero(gaps.max(axis=1) <= EXACT * size)
    for index in likely:
        frame = frames[index]
        if (fit := _by_position(vertices, frame)).gaps.max() <= EXACT * size:
            is_guess = not (is_usual and frame.turn is _UP_TURNS[0])
            has_rival = bool((rows[likely[likely > index]] != rows[index]).any())
            return Fit(fit.rows, fit.gaps, frame, False, is_guess and has_rival)
    return None


def _may_hold(frame: Frame, vertices: Doubles, size: float) -> bool:
    """Whether the cloud's bounding box holds a few of the vertices, which is quick to test."""
    some, margin = frame.to_file(vertices[:: len(vertices) // 16 + 1]), EXACT * size / frame.scale
    low, high = frame.cloud.box
    return bool(((some >= low - margin) & (some <= high + margin)).all())


def _by_index(vertices: Doubles, frame: Frame) -> Fit:
    return Fit(np.arange(len(vertices), dtype=np.int32), frame.gaps_by_index(vertices), frame, True)


def _by_position(vertices: Doubles, frame: Frame) -> Fit:
    rows, gaps = frame.cloud.nearest(frame.to_file(vertices))
    return Fit(rows, gaps * frame.scale, frame, False)


def _sample(vertices: Doubles) -> Indices:
    """Returns indices spread by the golden ratio, which falls in step with no grid of vertices."""
    return (np.arange(_SAMPLES) * 0.6180339887 % 1 * len(vertices)).astype(np.int32)


def _sampled(vertices: Doubles, frames: list[Frame]) -> tuple[Indices, Doubles]:
    """Returns the (frames, samples) nearest points of a sample of the vertices, and their gaps."""
    sample = vertices[_sample(vertices)]
    rows, gaps = np.empty((len(frames), _SAMPLES), np.int32), np.empty((len(frames), _SAMPLES))
    for cloud in {frame.cloud for frame in frames}:
        own = [index for index, frame in enumerate(frames) if frame.cloud is cloud]
        rows[own], gaps[own] = cloud.nearest(np.array([frames[i].to_file(sample) for i in own]))
    return rows, gaps * np.array([[frame.scale] for frame in frames])


def _usual_frames(clouds: list[Cloud]) -> Iterator[Frame]:
    for turn, scale, cloud in product(_UP_TURNS, _UNITS, clouds):
        yield Frame(cloud, scale, turn, np.zeros(3))


def _box_frames(vertices: Doubles, clouds: list[Cloud]) -> Iterator[Frame]:
    """Yields the frames that put a cloud's bounding box about the centre of the mesh's."""
    size, centre = diagonal(vertices), (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    for turn, cloud in product(_ALL_TURNS, clouds):
        if size > 0 and (own := diagonal(cloud.box)) > 0:
            yield Frame(
                cloud, size / own, turn, centre - size / own * turn @ cloud.box.mean(axis=0)
            )


def _procrustes_frames(
    vertices: Doubles, clouds: list[Cloud], *, may_mirror: bool
) -> Iterator[Frame]:
    """Yields each cloud's least-squares similarity from point i to vertex i (Umeyama, 1991)."""
    if len(vertices) != len(clouds[0].points):
        return
    for cloud in clouds:
        centre, own_centre = vertices.mean(axis=0), cloud.points.mean(axis=0)
        offsets = cloud.points - own_centre
        u, singular, vt = np.linalg.svd((vertices - centre).T @ offsets)
        signs = np.array([1, 1, 1 if may_mirror else np.sign(np.linalg.det(u @ vt))])
        if (spread := float((offsets**2).sum())) > 0 and (
            scale := float(singular @ signs) / spread
        ) > 0:
            turn = u * signs @ vt
            yield Frame(cloud, scale, turn, centre - scale * turn @ own_centre)
