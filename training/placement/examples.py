"""Point clouds with their labels, sampled by the core from altered copies of the figures."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing import get_context

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

import osteo
from osteo._base.arrays import Doubles, Indices
from osteo._placement import networks
from osteo._placement.landmarks import FINGERS, HAND, SIDES, Part
from osteo._placement.proxy import Proxy
from training.placement.extras import blob, with_extras
from training.placement.figures import BODY_JOINTS, INDEX, Figure
from training.placement.made_hands import made_hand
from training.placement.posing import Z, reposed
from training.primitives import grid_faces

# A stored hand has room around it for the jitter of its frame.
_HAND_MARGIN = 1.2


@dataclass(frozen=True)
class Example:
    """A cloud with more points than a network takes, so that each use can draw other ones."""

    family: str
    kind: str  # A kind of body, or "hand".
    cloud: NDArray[np.float16]  # (points, 6)
    parts: NDArray[np.int8]  # By point, or -1 if unknown.
    landmarks: Doubles  # NaN where unknown.
    finger_count: int = -1
    is_upright: bool = True  # Whether the cloud has +Y up.


def _body_example(figure: Figure, proxy: Proxy) -> Example:
    cloud = proxy.cloud(networks.BODY.point_count * 3 // 2)
    points = np.where(figure.known[:, None], proxy.from_model(figure.points), np.nan)
    parts = figure.parts[cloud.vertices].astype(np.int8)
    return Example(
        figure.family, figure.kind, cloud.points.astype(np.float16), parts, points[BODY_JOINTS]
    )


def _hand_example(
    family: str, proxy: Proxy, points: Doubles, parts: Indices, count: int, side: str
) -> Iterator[Example]:
    """Yields the example of the hand with those landmarks, unless too little of it can be seen."""
    points = proxy.from_model(points)
    frame = networks.hand_frame(points[0], points[1], Z, side == "left")
    radius = networks.HAND_CROP * _HAND_MARGIN * frame.unit
    cloud = proxy.cloud(networks.HAND.point_count * 3 // 2, frame.origin, radius)
    if cloud.found >= networks.HAND.point_count // 2:
        stored, own = frame.cloud(cloud.points).astype(np.float16), parts[cloud.vertices]
        yield Example(family, "hand", stored, own.astype(np.int8), frame.into(points), count)


def _real_hands(figure: Figure, proxy: Proxy, rng: Generator) -> Iterator[Example]:
    has_fingers = figure.known[INDEX["leftIndexProximal"]] and figure.finger_count >= 3
    for side in rng.permutation(SIDES)[: 2 if has_fingers else 1]:
        joints = [INDEX[side + name] for name in HAND]
        if not figure.known[joints[:2]].all():
            continue
        part_of_joint = np.zeros(len(figure.points), np.int32)
        part_of_joint[joints[0]] = 1 if has_fingers or figure.finger_count == 0 else -1
        part_of_joint[joints[2:]] = np.repeat(2 + np.arange(len(FINGERS)), 4)
        parts = np.zeros(len(figure.parts), np.int32)
        parts[: len(figure.weights)] = part_of_joint[figure.weights.argmax(axis=1)]
        parts[figure.parts == Part.WORN] = 0
        points = np.where(figure.known[joints, None], figure.points[joints], np.nan)
        points[2:] = points[2:] if has_fingers else np.nan
        yield from _hand_example(figure.family, proxy, points, parts, figure.finger_count, side)


def _figure_examples(figure: Figure, copies: int, seed: int) -> list[Example]:
    osteo.set_thread_count(1)
    rng, examples = np.random.default_rng([seed, zlib.crc32(figure.name.encode())]), []
    for copy in range(copies):
        own = figure
        if copy and figure.kind != "any":
            own = with_extras(reposed(own, rng) if rng.random() < 0.92 else own, rng)
        if copy:
            squash = np.exp(rng.normal(0, 0.15 if figure.kind == "any" else 0.06, 3))
            own = replace(own, vertices=own.vertices * squash, points=own.points * squash)
        proxy = Proxy([osteo.Mesh(own.vertices, own.faces, weld=False)])
        examples.append(_body_example(own, proxy))
        if figure.kind == "humanoid":
            examples += _real_hands(own, proxy, rng)
    return examples


def _made_examples(count: int, seed: int) -> list[Example]:
    """Returns generated hands, and a tenth as many shapes that are no body at all."""
    osteo.set_thread_count(1)
    rng, examples = np.random.default_rng(seed), list[Example]()
    for _ in range(count):
        vertices, faces, parts, points, fingers = made_hand(rng)
        proxy = Proxy([osteo.Mesh(vertices, faces, weld=False)])
        examples += _hand_example("made", proxy, points, parts, fingers, "left")
    for _ in range(count // 10):
        shapes = [
            blob(rng.normal(0, 0.4, 3), np.exp(rng.normal(-0.7, rng.uniform(0, 1), 3)), rng, 0.5)
            for _ in range(rng.choice([1, 1, 2, 3, 6]))
        ]
        if rng.random() < 0.15:
            corners = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]]) * rng.uniform(
                0.2, 1, 3
            )
            shapes = [(corners, grid_faces(2, 2, around=False))]
        cloud = Proxy([osteo.Mesh(*shape) for shape in shapes]).cloud(networks.BODY.point_count)
        unknown, points = np.full(len(cloud.points), -1, np.int8), np.empty((0, 3))
        stored = cloud.points.astype(np.float16)
        examples.append(Example("made", "any", stored, unknown, points, is_upright=False))
    return examples


def examples_of(figures: Sequence[Figure], copies: int, seed: int) -> list[Example]:
    """Returns examples of the figures, of altered copies, and of generated hands and shapes.

    A family's only figure gives `copies` examples, and a family of n gives sqrt(n) times as many in
    all. Quadrupeds are few, and get half as many again.
    """
    sizes = Counter((figure.family, figure.kind) for figure in figures)
    shares = {"humanoid": 1, "quadruped": 1.5, "any": 0.1}
    counts = [
        max(1, round(copies * shares[one.kind] / sizes[one.family, one.kind] ** 0.5))
        for one in figures
    ]
    with ProcessPoolExecutor(osteo.thread_count(), get_context("spawn")) as pool:
        made = pool.submit(_made_examples, 25 * (copies - 1), seed)
        real = pool.map(_figure_examples, figures, counts, [seed] * len(counts))
        return [example for own in (*real, made.result()) for example in own]
