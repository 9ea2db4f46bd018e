"""Finds the landmarks of the trunk and the limbs, and settles them inside the mesh."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from osteo._anatomy.build import unit
from osteo._base.arrays import Doubles, Floats
from osteo._placement import networks
from osteo._placement.axes import ABOUT_FACE, Stance, runs_of
from osteo._placement.landmarks import ARM, BODY, BODY_IMAGES, LEG, SIDES, TRUNK, other_side
from osteo._placement.proxy import Proxy
from osteo._placement.symmetry import Mirror

Points: TypeAlias = dict[str, Doubles]

_CHAINS = (TRUNK, *([side + part for part in chain] for side in SIDES for chain in (ARM, LEG)))
_VIEWS = 8  # How many samplings are averaged. Every second one is mirrored.
# A point is inside the body if the surface lies beyond it in this fraction of all directions.
ENCLOSED = 0.93
# Lengths in the proxy's frame, where a human is 3.4 high.
_WIDEST_LIMB, _FARTHEST_CENTRING = 0.5, 0.1
# How far each joint is drawn towards the middle of its cross-section. Artists centre the joints
# that are in the open, but not those that lie deep in the trunk.
_CENTRING = {"LowerArm": 0.6, "Hand": 0.7, "LowerLeg": 0.6, "Foot": 0.4}
# A hinge's middle joint is at least the first of these fractions of the limb's length off the
# straight line. Beyond the second, the limb is plainly bent, and is left as it is.
_LEAST_BEND, _PLAIN_BEND = 0.015, 0.1
# A sideways bend would roll the hinge, so up to this much of one is taken out.
_MOST_LEAN = 0.025


class BodyEstimate(NamedTuple):
    """The averaged predictions of the body's network, in the proxy's frame."""

    on_four_legs: bool
    up: Doubles
    points: Points
    doubts: dict[str, float]  # By landmark: how far it may be off.
    patches: Doubles  # (patches, 3)
    parts: Doubles  # (patches, parts): the probability of each `Part`.


def _predict(
    clouds: Floats, frames: list[networks.Frame], on_four_legs: bool, markers: Mapping[str, Doubles]
) -> networks.Prediction:
    """Runs the network in each frame, and returns its results in the proxy's frame."""
    known = np.array([markers.get(name, np.full(3, np.nan)) for name in BODY])
    orders = [BODY_IMAGES if np.linalg.det(f.axes) < 0 else np.arange(len(BODY)) for f in frames]
    found = networks.BODY.predict(
        np.array([frame.cloud(cloud) for frame, cloud in zip(frames, clouds, strict=True)]),
        on_four_legs,
        np.array([frame.into(known[order]) for frame, order in zip(frames, orders, strict=True)]),
    )
    for view, (frame, order) in enumerate(zip(frames, orders, strict=True)):
        found.landmarks[view] = frame.out_of(found.landmarks[view][order])
        found.errors[view] = found.errors[view][order] * frame.unit
        found.centres[view] = frame.out_of(found.centres[view])
    return found


def choose_axes(
    cloud: Floats, stance: Stance, on_four_legs: bool, markers: Mapping[str, Doubles]
) -> tuple[Doubles, float]:
    """Returns the best of the stance's options, and its lead over the next, from 0 to about 2.

    The body's network gives a second opinion: how sure it is of its landmarks, whether it sees a
    back, and how near it comes to the markers without being told them.
    """
    if len(stance.options) == 1:
        return stance.options[0], np.inf
    # By option: the option that is the same but for facing the other way, or else itself.
    gaps = np.abs(stance.options[:, None] * ABOUT_FACE - stance.options).sum(axis=(2, 3))
    twins = np.where(gaps.min(axis=1) < 1e-6, gaps.argmin(axis=1), range(len(gaps)))
    contenders = np.union1d(range(min(3, len(twins))), twins[: 3 if markers else 1])
    frames = [networks.body_frame(cloud, axes) for axes in stance.options[contenders]]
    clouds = np.repeat(cloud[None, : networks.BODY.point_count], len(frames), axis=0)
    found = _predict(clouds, frames, on_four_legs, {})
    scores = stance.scores[contenders] - 0.7 * np.log(found.errors.mean(axis=1))
    scores -= 0.15 * np.logaddexp(0, found.summary[:, 0])
    if markers:
        # Markers are given where the network fails, so they only rank an option against its twin.
        with_markers, twin = scores.copy(), np.searchsorted(contenders, twins[contenders])
        for name in markers.keys() & BODY:
            gaps = found.landmarks[:, BODY.index(name)] - markers[name]
            with_markers -= 5 * np.linalg.norm(gaps, axis=1)
        scores = np.maximum(scores, scores[twin]) - np.maximum(with_markers[twin] - with_markers, 0)
    best, second = np.argsort(-scores)[:2]
    return stance.options[contenders[best]], float(scores[best] - scores[second])


def estimate_body(
    cloud: Floats, axes: Doubles, on_four_legs: bool, markers: Mapping[str, Doubles]
) -> BodyEstimate:
    frames = [networks.body_frame(cloud, axes * networks.MIRROR**view) for view in range(_VIEWS)]
    clouds = runs_of(cloud, _VIEWS, networks.BODY.point_count)
    found = _predict(clouds, frames, on_four_legs, markers)
    points = found.landmarks.mean(axis=0)
    spreads = np.linalg.norm(found.landmarks - points, axis=2).mean(axis=0)
    doubts = np.hypot(found.errors.mean(axis=0), 2 * spreads)
    return BodyEstimate(
        on_four_legs,
        axes[:, 1],
        _drawn_to(markers, dict(zip(BODY, points, strict=True))),
        {name: 0 if name in markers else float(d) for name, d in zip(BODY, doubts, strict=True)},
        found.centres.reshape(-1, 3),
        found.parts.reshape(-1, found.parts.shape[2]),
    )


def _drawn_to(markers: Mapping[str, Doubles], points: Points) -> Points:
    """Puts the marked points on their markers, and shares each shift along its chain.

    The network has seen the markers, so the shifts are mostly small. One fades out over two joints,
    but a chain's tip goes wholly with the joint before it.
    """
    for chain in _CHAINS:
        if marked := [place for place, name in enumerate(chain) if name in markers]:
            shifts = np.array([markers[chain[place]] - points[chain[place]] for place in marked])
            shifts, stops = (
                np.pad(shifts, ((1, 1), (0, 0))),
                [marked[0] - 2, *marked, marked[-1] + 2],
            )
            places = np.minimum(range(len(chain)), len(chain) - 2)
            for name, place in zip(chain, places, strict=True):
                shift = np.array([np.interp(place, stops, axis) for axis in shifts.T])
                points[name] = markers.get(name, points[name] + shift)
    return points


def centre_limbs(proxy: Proxy, points: Points, fixed: Mapping[str, Doubles]) -> None:
    """Moves the limbs' joints into the mesh if they are just outside, and towards its middle."""
    names, axes = [], []
    for side, chain in product(SIDES, (ARM[1:], LEG)):
        for before, part, after in zip((chain[0], *chain), chain, chain[1:], strict=False):
            if side + part not in fixed:
                names.append(side + part)
                # At a wrist or an ankle, the section is cut across the long bone above it.
                end = part if part in ("Hand", "Foot") else after
                axes.append(points[side + end] - points[side + before])
    if not names:
        return
    amounts = [_CENTRING.get(name.removeprefix("left").removeprefix("right"), 0) for name in names]
    found = settle(proxy, np.array([points[n] for n in names]), np.array(axes), np.array(amounts))
    points.update(zip(names, found, strict=True))


def shorten_tips(proxy: Proxy, points: Points) -> None:
    """Draws back the tip of each last bone that sticks far out of the mesh."""
    for *_, last, tip in _CHAINS:
        tries = np.linspace(points[tip], (3 * points[last] + points[tip]) / 4, 7)
        is_near = np.linalg.norm(proxy.project(tries) - tries, axis=1) < 0.03
        is_near |= proxy.sections(tries, np.zeros(3), 0).enclosures >= ENCLOSED
        points[tip] = tries[is_near.argmax()]


def settle(
    proxy: Proxy, points: Doubles, axes: Doubles, amounts: Doubles, scale: float = 1
) -> Doubles:
    """Returns the points inside the mesh, drawn by `amounts` to the middles across their axes.

    `scale` shrinks the distances that a point may move, as for a finger.
    """
    points, reach = points.copy(), _WIDEST_LIMB * scale
    sections = proxy.sections(points, axes, reach)
    for index in np.flatnonzero(sections.enclosures < ENCLOSED):
        # The point is carried through the nearest surface, and tried at a few depths behind it.
        [skin] = proxy.project(points[[index]])
        if np.linalg.norm(skin - points[index]) > 3 * _FARTHEST_CENTRING * scale:
            continue
        tries = skin + unit(skin - points[index]) * scale * np.array([[0.03], [0.012], [0.06]])
        tried = proxy.sections(tries, axes[index], reach)
        best = int((tried.enclosures >= tried.enclosures.max() - 0.03).argmax())
        if tried.enclosures[best] > sections.enclosures[index] + 0.05:
            points[index], sections.middles[index] = tries[best], tried.middles[best]
    shifts = sections.middles - points
    lengths = np.maximum(np.linalg.norm(shifts, axis=1), 1e-12)
    points += shifts * np.minimum(amounts, _FARTHEST_CENTRING * scale / lengths)[:, None]
    return points


def symmetrize(mirror: Mirror, points: Points, fixed: Mapping[str, Doubles]) -> set[str]:
    """Makes the trunk and each pair of limbs symmetric where the mesh is.

    A marker on one side also places the other. Returns "Hand" and "head" if they are symmetric.
    """
    symmetric = set()
    for name in TRUNK:
        if name not in fixed and mirror.holds_near(np.array([points[name], points["chest"]])):
            points[name] = mirror.flatten(points[name])
            symmetric.add(name)
    for chain in (ARM, LEG):
        sides = [np.array([points[side + part] for part in chain]) for side in SIDES]
        if any(map(mirror.holds_near, sides)):
            symmetric |= set(chain)
            pair_up(mirror, points, ["left" + part for part in chain], fixed)
    return symmetric


def pair_up(mirror: Mirror, points: Points, lefts: list[str], fixed: Mapping[str, Doubles]) -> None:
    """Moves each of the left points, and its right twin, to be each other's image."""
    for left in lefts:
        right = other_side(left)
        both = np.array([points[left], mirror.reflect(points[right])])
        if left in fixed and right in fixed:
            continue
        point = both[0] if left in fixed else both[1] if right in fixed else both.mean(axis=0)
        points[left], points[right] = point, mirror.reflect(point)


def bend_hinges(points: Points, axes: Doubles, fixed: Mapping[str, Doubles]) -> None:
    """Bends nearly straight knees a little forward and elbows a little back, as IK needs."""
    _, up, forward = axes.T
    for side, (chain, sign) in product(SIDES, ((ARM[1:4], -1), (LEG[:3], 1))):
        if side + chain[1] in fixed:
            continue
        top, middle, end = (points[side + part] for part in chain)
        along, length = unit(end - top), np.linalg.norm(end - top)
        # A limb that points ahead has its elbow below it, and its knee above.
        natural = sign * (forward + up * (along @ forward))
        natural = unit(natural - along * (natural @ along))
        aside = np.cross(along, natural)
        bend, lean = (middle - top) @ natural, (middle - top) @ aside
        if np.hypot(bend, lean) < _PLAIN_BEND * length:
            straightening = np.clip(lean, -_MOST_LEAN * length, _MOST_LEAN * length)
            wanted = max(bend, _LEAST_BEND * length, abs(lean - straightening))
            points[side + chain[1]] = middle + natural * (wanted - bend) - aside * straightening
