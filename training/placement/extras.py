"""Generated things that hide a body or stick out of it: robes, wings, tails, ears and props."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from osteo._anatomy.build import unit
from osteo._base.arrays import Doubles, Indices
from osteo._placement.landmarks import SIDES, Part
from osteo._placement.networks import MIRROR
from training.placement.figures import Figure
from training.placement.posing import X, Y, Z, turn
from training.primitives import ball, grid_faces

Shape: TypeAlias = tuple[Doubles, Indices]
Extras: TypeAlias = Iterator[tuple[Shape, Part]]


def tube(path: Doubles, radii: ArrayLike, flatness: float = 1, wide: Doubles = X) -> Shape:
    """Returns a tube along a path. Across `wide` its radii are multiplied by `flatness`."""
    along = unit(np.gradient(path, axis=0))
    second = unit(np.cross(along, wide + 1e-3))
    angles = np.arange(8)[:, None] * np.pi / 4
    rings = np.cross(second, along)[:, None] * np.cos(angles)
    rings = rings + flatness * second[:, None] * np.sin(angles)
    points = path[:, None] + rings * np.reshape(radii, (-1, 1, 1))
    return points.reshape(-1, 3), grid_faces(len(path), 8, around=True)


def blob(centre: Doubles, radii: ArrayLike, rng: Generator, tilt: float = 0.1) -> Shape:
    """Returns an ellipsoid, a cylinder, or something between them."""
    points, faces = ball(7, 10, rng.uniform(0.1, 1))
    points = np.roll(points, rng.integers(3), axis=1) * np.asarray(radii)
    return points @ turn(rng.normal(0, tilt, 3)) + centre, faces


def _curve(start: Doubles, first: Doubles, last: Doubles, length: float) -> Doubles:
    """Returns a path whose direction changes from `first` to `last`."""
    steps = unit(np.linspace(unit(first), unit(last), 7)) * length / 7
    path: Doubles = start + np.vstack([np.zeros(3), steps.cumsum(axis=0)])
    return path


def _with_image(shape: Shape, part: Part, middle: float) -> Extras:
    yield shape, part
    yield ((shape[0] - X * middle) * MIRROR + X * middle, shape[1]), part


def _skin(figure: Figure, part: Part, default: str) -> Doubles:
    own: Doubles = figure.vertices[figure.parts == part]
    return own if len(own) > 8 else figure.at(default) + 0.04 * np.vstack([np.eye(3), -np.eye(3)])


def _robe(figure: Figure, rng: Generator) -> Extras:
    legs, top = _skin(figure, Part.LEG, "hips"), figure.at("spine")
    hem = top[1] + (figure.at("leftFoot")[1] - top[1]) * min(rng.uniform(0.35, 1.3), 1.08)
    middle = np.array([top[0], hem, legs[:, 2].mean()])
    wide = np.quantile(abs(legs - middle), 0.98, axis=0) * rng.uniform(1, 1.6)
    wide[2] = max(wide[2], wide[0] * rng.uniform(0.6, 1))
    steps, angles = np.linspace(0, 1, 7)[:, None, None], np.arange(16)[:, None] * np.pi / 8
    ring = (X * np.cos(angles) + Z * np.sin(angles)) * wide * rng.normal(1, 0.04, (16, 1))
    waist = abs(figure.at("leftUpperLeg")[0] - top[0]) * 1.3 / wide[0]
    points = top + (middle - top) * steps
    points = points + ring * (waist + (1 - waist) * steps ** rng.uniform(0.3, 0.8))
    yield (points.reshape(-1, 3), grid_faces(7, 16, around=True)), Part.WORN


def _cape(figure: Figure, rng: Generator) -> Extras:
    neck, back = figure.at("neck"), np.quantile(_skin(figure, Part.TRUNK, "chest")[:, 2], 0.02)
    half = abs(figure.at("leftUpperArm")[0] - neck[0])
    down, across = np.meshgrid(np.linspace(0, 1, 6), np.linspace(-1, 1, 7), indexing="ij")
    x = neck[0] + across * half * (1 + down * rng.uniform(0, 1.2))
    y = neck[1] + down * (figure.at("leftFoot")[1] - neck[1]) * rng.uniform(0.4, 1)
    z = back - down * rng.uniform(0, 0.2) + across**2 * half * rng.uniform(0.2, 0.9)
    yield (np.dstack([x, y, z]).reshape(-1, 3), grid_faces(6, 7, around=False)), Part.WORN


def _wings(figure: Figure, rng: Generator) -> Extras:
    upright = figure.kind == "humanoid"
    back, trail = (-Z, -Y) if upright else (Y, -Z)
    root = figure.at("upperChest") + 0.04 * back + 0.02 * X
    first = X + back * rng.uniform(0.2, 1) - trail * rng.uniform(0, 1.2)
    edge = _curve(root, first, X + rng.normal(0, 0.4, 3), span := rng.uniform(0.25, 0.8))
    chords = span * rng.uniform(0.25, 0.7) * np.sin(np.linspace(0.6, 3, 8)) * rng.normal(1, 0.12, 8)
    sheet = edge[:, None] + np.linspace(0, chords, 3).T[:, :, None] * (trail + 0.2 * back)
    for shape in (
        (sheet.reshape(-1, 3), grid_faces(8, 3, around=False)),
        tube(edge, np.linspace(rng.uniform(0.005, 0.025), 0.002, 8), wide=back),
    ):
        yield from _with_image(shape, Part.WING, figure.at("upperChest")[0])


def _tail(figure: Figure, rng: Generator) -> Extras:
    if (figure.parts == Part.TAIL).any():
        return
    first, last = (
        rng.normal([0, -0.2, -0.9], [0.03 + 0.2 * k, 0.4 + 0.5 * k, 0.2]) for k in (0, 1)
    )
    path = _curve(figure.at("hips"), first, last, rng.uniform(0.25, 0.8))
    bushy = rng.random() < 0.3
    radii = np.sin(np.linspace(0.4, 3.1, 8)) if bushy else np.linspace(1, 0.1, 8)
    yield tube(path, radii * rng.uniform(0.012, 0.07)), Part.TAIL


def _head_ball(figure: Figure) -> tuple[Doubles, float]:
    skin = _skin(figure, Part.HEAD, "head")
    return (skin.min(axis=0) + skin.max(axis=0)) / 2, float(np.ptp(skin, axis=0).mean() / 2)


def _ears(figure: Figure, rng: Generator) -> Extras:
    centre, radius = _head_ball(figure)
    out = unit(rng.normal([0.5, 0.8, -0.2], 0.25))
    path = _curve(
        centre + out * radius * 0.6, out, out + rng.normal(0, 0.6, 3), radius * rng.uniform(1, 3)
    )
    radii = np.sin(np.linspace(0.7, 3.1, 8)) * radius * rng.uniform(0.2, 0.5)
    yield from _with_image(tube(path, radii, rng.uniform(0.2, 0.6)), Part.EAR, centre[0])


def _headgear(figure: Figure, rng: Generator) -> Extras:
    centre, radius = _head_ball(figure)
    if rng.random() < 0.5:
        brim = centre + Y * radius * 0.5
        yield blob(brim, radius * rng.uniform(1, 2.3) * np.array([1, 0.08, 1]), rng), Part.WORN
        crown = _curve(brim, Y, Y + rng.normal(0, 0.4, 3), radius * rng.uniform(0.6, 3))
        yield tube(crown, radius * np.linspace(1, 0, 8) ** rng.uniform(0.2, 1.2)), Part.WORN
        return
    fall = _curve(centre + radius * (Y - Z) / 2, -Z - Y, -Y, radius * rng.uniform(2, 6))
    yield (
        tube(fall, radius * rng.uniform(0.3, 1.2) * np.sin(np.linspace(0.8, 3, 8)), 0.6),
        Part.WORN,
    )


def _luggage(figure: Figure, rng: Generator) -> Extras:
    back = -Z if figure.kind == "humanoid" else Y
    radii = np.exp(rng.uniform(np.log(0.03), np.log(0.17), 3))
    if rng.random() < 0.3:
        radii = np.array([0.02, rng.uniform(0.2, 0.45), 0.015])
    yield blob(figure.at("chest") + back * rng.uniform(0.06, 0.15), radii, rng, 0.3), Part.WORN


def _armour(figure: Figure, rng: Generator) -> Extras:
    name = rng.choice(["UpperArm", "UpperArm", "LowerArm", "LowerLeg", "UpperLeg"])
    radii, offset = rng.uniform(0.03, 0.09, 3), rng.normal([0.015, 0.015, 0], 0.015)
    for side, mirror in zip(SIDES[: rng.integers(1, 3)], (np.ones(3), MIRROR), strict=False):
        yield blob(figure.at(side + name) + offset * mirror, radii, rng), Part.WORN


def _held(figure: Figure, rng: Generator) -> Extras:
    for side in rng.permutation(SIDES)[: rng.integers(1, 3)]:
        grip = (figure.at(side + "Hand") + figure.at(side + "HandTip")) / 2
        if rng.random() < 0.25:
            radii = rng.permutation([0.012, *rng.uniform(0.08, 0.22, 2)])
            yield blob(grip + rng.normal(0, 0.025, 3), radii, rng, 0.4), Part.WORN
            continue
        along = unit((Z if rng.random() < 0.5 else Y) + rng.normal(0, 0.35, 3))
        ends = grip - along * rng.uniform(0.04, 0.4), grip + along * rng.uniform(0.15, 0.6)
        yield tube(np.linspace(*ends, 3), rng.uniform(0.005, 0.025), rng.uniform(0.3, 1)), Part.WORN
        if rng.random() < 0.4:
            yield blob(ends[1], rng.uniform(0.015, 0.09, 3), rng), Part.WORN


def _plinth(figure: Figure, rng: Generator) -> Extras:
    floor, height = figure.vertices[:, 1].min(), rng.uniform(0.003, 0.04)
    radii = np.array([1, 0, 1]) * rng.uniform(0.15, 0.35) + Y * height
    yield blob(figure.at("hips") * [1, 0, 1] + Y * (floor - height), radii, rng, 0), Part.WORN


# Each maker's chance on two legs, and on four.
_MAKERS = {
    _robe: (0.15, 0),
    _cape: (0.08, 0),
    _wings: (0.1, 0.08),
    _tail: (0.14, 0.5),
    _ears: (0.12, 0.2),
    _headgear: (0.18, 0),
    _luggage: (0.15, 0.12),
    _armour: (0.15, 0.03),
    _held: (0.2, 0),
    _plinth: (0.04, 0.04),
}


def with_extras(figure: Figure, rng: Generator) -> Figure:
    """Returns the figure with a random choice of extras. The result cannot be posed again."""
    vertices, faces, parts = [figure.vertices], [figure.faces], [figure.parts]
    for make, chances in _MAKERS.items():
        if rng.random() < chances[figure.kind == "quadruped"]:
            for (points, own), part in make(figure, rng):
                faces.append(own + np.int32(sum(map(len, vertices))))
                vertices.append(points)
                parts.append(np.full(len(points), part, np.int32))
    return replace(
        figure, vertices=np.vstack(vertices), faces=np.vstack(faces), parts=np.concatenate(parts)
    )
