"""Draws training batches: each use of an example sees it from a slightly different frame."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from osteo._base.arrays import Doubles, Floats
from osteo._placement import networks
from osteo._placement.axes import CUBE_TURNS
from osteo._placement.landmarks import BODY_IMAGES, BODY_KINDS
from osteo._placement.networks import MIRROR, Frame, Network
from training.placement.examples import Example
from training.placement.posing import X, Y, turn


class View(NamedTuple):
    """An example in a network's frame, or a batch of them. NaN or -1 stands for the unknown."""

    cloud: Floats
    parts: Doubles
    landmarks: Doubles
    markers: Doubles
    flag: float
    directions: Doubles  # The up and forward directions.
    label: int  # The class that the network's summary should give.


Viewer: TypeAlias = Callable[[Example, Generator], View]


def _draw(
    example: Example, chosen: NDArray[np.intp], count: int, rng: Generator
) -> tuple[Floats, Doubles]:
    """Returns a run of the chosen points, which is evenly spread, and their parts."""
    run = chosen[(rng.integers(len(chosen)) + np.arange(count)) % len(chosen)]
    return example.cloud[run].astype(np.float32), example.parts[run].astype(float)


def _jittered(frame: Frame, shift: float, scale: float, rng: Generator) -> Frame:
    origin = frame.origin + rng.normal(0, shift * frame.unit, 3)
    return Frame(origin, frame.axes, frame.unit * float(np.exp(rng.normal(0, scale))))


def view_of_body(example: Example, rng: Generator) -> View:
    cloud, parts = _draw(example, np.arange(len(example.cloud)), networks.BODY.point_count, rng)
    mirrored, backward = rng.random() < 0.5, rng.random() < 0.07
    axes = turn(rng.normal(0, [0.04, 0.07, 0.02]) + Y * np.pi * backward) * MIRROR**mirrored
    frame = _jittered(networks.body_frame(cloud, axes), 0.03, 0.04, rng)
    landmarks = frame.into(example.landmarks[BODY_IMAGES] if mirrored else example.landmarks)
    markers = landmarks + rng.normal(0, 0.01, landmarks.shape)
    share = rng.uniform(0.03, 0.3) * (rng.random() < 0.25 and not backward)
    markers[rng.random(len(markers)) >= share] = np.nan
    landmarks[:] = np.nan if backward else landmarks
    flag, directions = float(example.kind == "quadruped"), np.full((2, 3), np.nan)
    return View(frame.cloud(cloud), parts, landmarks, markers, flag, directions, int(backward))


def view_of_axes(example: Example, rng: Generator) -> View:
    cloud, parts = _draw(example, np.arange(len(example.cloud)), networks.AXES.point_count, rng)
    yaw = rng.uniform(-0.8, 0.8) * (rng.random() < 0.25)
    axes = turn(Y * yaw + rng.normal(0, 0.04, 3)) @ CUBE_TURNS[rng.integers(len(CUBE_TURNS))]
    axes = axes * (MIRROR ** (rng.random() < 0.5))[:, None]
    frame = _jittered(networks.body_frame(cloud, axes), 0.03, 0.04, rng)
    known = np.array([[example.is_upright], [example.kind != "any"]])
    directions, nothing = np.where(known, axes[1:], np.nan), np.empty((0, 3))
    label = BODY_KINDS.index(example.kind)
    return View(frame.cloud(cloud), parts, nothing, nothing, 0, directions, label)


def view_of_hand(example: Example, rng: Generator) -> View:
    # The stored frame is exact, and the body's network is not, so the frame is disturbed.
    amount = rng.uniform(0.3, 1.3)
    roll = rng.normal(0, 0.35) if rng.random() < 0.85 else rng.uniform(-np.pi, np.pi)
    roll += rng.normal(0, 0.6) * (example.family == "made")
    axes = turn(X * roll) @ turn(rng.normal(0, 0.15 * amount, 3))
    frame = _jittered(Frame(np.zeros(3), axes, 1), 0.17 * amount, 0.12 * amount, rng)
    distances = np.linalg.norm(frame.into(example.cloud[:, :3].astype(float)), axis=1)
    inside = np.flatnonzero(distances <= max(networks.HAND_CROP, np.quantile(distances, 0.2)))
    cloud, parts = _draw(example, inside, networks.HAND.point_count, rng)
    landmarks, directions = frame.into(example.landmarks), np.full((2, 3), np.nan)
    return View(
        frame.cloud(cloud), parts, landmarks, np.empty((0, 3)), 0, directions, example.finger_count
    )


class Batch(NamedTuple):
    points: Floats
    features: Floats
    parts: Doubles  # By patch.
    landmarks: Doubles
    directions: Doubles
    labels: Doubles


def batch_of(network: Network, views: Sequence[View]) -> Batch:
    clouds, parts, landmarks, markers, flags, directions, labels = map(
        np.array, zip(*views, strict=True)
    )
    points, features, seeds = network.inputs(
        clouds, flags, markers if network.takes_markers else None
    )
    return Batch(
        points, features, np.take_along_axis(parts, seeds, 1), landmarks, directions, labels
    )
