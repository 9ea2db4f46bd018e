"""Runs the stages of placement, which end in named points and chains in the proxy's frame."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from osteo._base.arrays import Doubles, Floats
from osteo._errors import InputError
from osteo._model.mesh import Mesh
from osteo._placement import body, branches, hands, networks
from osteo._placement.axes import Stance, find_stance
from osteo._placement.eyes import find_eyes
from osteo._placement.landmarks import ARM, BODY_KINDS, HAND, LEG, SIDES, TRUNK, other_side
from osteo._placement.proxy import Proxy
from osteo._placement.symmetry import Mirror, find_mirror

_CLOUD_SIZE = 4 * networks.BODY.point_count
_MIRROR_POINTS = 1024
# A body of the kind "any" is made symmetric if this fraction of its surface is.
_SYMMETRIC = 0.95
_FARTHEST_MARKER = 3  # From the surface, in RMS radii.


@dataclass(frozen=True)
class Request:
    """The checked arguments of a placement. Markers have VRM names, and are in model space."""

    meshes: Sequence[Mesh]
    kind: str  # A kind of body, or "auto".
    up: Doubles | None
    forward: Doubles | None
    markers: Mapping[str, Doubles]
    given: Mapping[str, Doubles]  # All the markers, under the caller's own names.
    required: frozenset[str] = frozenset()  # Finger joints to find even if the hand is a mitten.


@dataclass
class Survey:
    """All that was found in a mesh. Points and lengths are in the proxy's frame."""

    proxy: Proxy
    kind: str
    is_kind_guessed: bool
    kinds: Doubles  # The probability of each kind of body.
    axes: Doubles  # Left, up and forward as columns.
    lead: float  # How clearly those axes won. It is infinite if they were given.
    mirror: Mirror
    floor: Doubles  # The point of the floor under the body.
    points: body.Points = field(default_factory=dict)
    chains: list[branches.Chain] = field(default_factory=list)
    doubts: dict[str, float] = field(default_factory=dict)  # By landmark: how far it may be off.
    finger_doubts: dict[str, float] = field(default_factory=dict)  # By side, in hand lengths.


def survey_of(request: Request, progress: Callable[[float], object]) -> Survey:
    """Finds the body's axes, its landmarks and its chains."""
    progress(0)
    proxy = Proxy(request.meshes)
    cloud, _, found = proxy.cloud(_CLOUD_SIZE)
    if found < networks.AXES.patch_count:
        raise InputError("almost none of the mesh's surface can be seen from outside")
    _check_near(proxy, request.given)
    markers = {name: proxy.from_model(point) for name, point in request.markers.items()}
    progress(0.2)

    stance = find_stance(proxy, cloud, request.up, request.forward)
    is_guessed = request.kind == "auto"
    kind = BODY_KINDS[int(stance.kinds.argmax())] if is_guessed else request.kind
    progress(0.4)
    if kind == "any":
        survey = _survey_any(proxy, cloud, stance, is_guessed)
        progress(1)
        return survey

    on_four_legs = kind == "quadruped"
    axes, lead = body.choose_axes(cloud, stance, on_four_legs, markers)
    estimate = body.estimate_body(cloud, axes, on_four_legs, markers)
    points = estimate.points
    middle = np.median([points[name] @ axes[:, 0] for name in TRUNK])
    mirror = find_mirror(proxy, cloud[:_MIRROR_POINTS], axes[:, 0], float(middle))
    survey = Survey(proxy, kind, is_guessed, stance.kinds, axes, lead, mirror, np.zeros(3), points)
    survey.doubts = estimate.doubts
    symmetric = body.symmetrize(mirror, points, markers)
    progress(0.6)

    if not on_four_legs:
        _add_hands(survey, markers, request.required, "Hand" in symmetric)
    progress(0.8)
    body.centre_limbs(proxy, points, markers)
    body.shorten_tips(proxy, points)
    body.symmetrize(mirror, points, markers)
    body.bend_hinges(points, axes, markers | _images_of(markers, symmetric))
    _add_eyes(survey, markers)
    survey.floor = _floor_under(proxy, cloud, points["hips"], axes[:, 1])
    survey.chains = branches.trace_appendages(proxy, _along_bones(points), estimate, mirror)
    progress(1)
    return survey


def _check_near(proxy: Proxy, markers: Mapping[str, Doubles]) -> None:
    for name, point in markers.items():
        own = proxy.from_model(point)[None].clip(-1e3, 1e3)
        if np.linalg.norm(proxy.project(own) - own) > _FARTHEST_MARKER:
            raise InputError(
                f"the marker for {name} is far from the mesh; give it in the mesh's space"
            )


def _images_of(markers: body.Points, symmetric: set[str]) -> body.Points:
    """Returns the markers of the symmetric limbs, under the names of the other side."""
    limbs = {side + part for side in SIDES for part in symmetric}
    return {other_side(name): point for name, point in markers.items() if name in limbs}


def _floor_under(proxy: Proxy, cloud: Floats, point: Doubles, up: Doubles) -> Doubles:
    """Returns the point below `point` that is level with the lowest part of the body.

    The search starts from the cloud's lowest points, so a stray speck is not taken for the floor.
    """
    low = cloud[np.argsort(cloud[:, :3] @ up)[:64], :3]
    return point + up * float(((proxy.project(low - 0.5 * up) - point) @ up).min())


def _survey_any(proxy: Proxy, cloud: Floats, stance: Stance, is_guessed: bool) -> Survey:
    """Surveys a body whose front the network does not know, so that symmetry decides its sides."""
    planes = [find_mirror(proxy, cloud[:_MIRROR_POINTS], axis, 0) for axis in stance.options[0].T]
    shares = [plane.share if plane.share >= _SYMMETRIC else 0 for plane in planes]
    sides = np.abs(stance.options[:, :, 0] @ stance.options[0]).argmax(axis=1)
    # The network is a poor judge of these bodies, so symmetry comes first, and then +Y as up.
    scores = 8 * np.take(shares, sides) + 4 * stance.options[:, 1, 1] + stance.scores
    axes = stance.options[best := int(scores.argmax())]
    mirror = find_mirror(proxy, cloud[:_MIRROR_POINTS], axes[:, 0], 0)
    chains = branches.trace_body(proxy, mirror if shares[sides[best]] else None)
    chains = chains or [branches.Chain("body", "root", np.outer([0, 0.5], axes[:, 1]))]
    floor = _floor_under(proxy, cloud, chains[0].points[0], axes[:, 1])
    lead = np.inf if (stance.options[:, :, 1] @ axes[:, 1] > 0.5).all() else 1
    return Survey(proxy, "any", is_guessed, stance.kinds, axes, lead, mirror, floor, chains=chains)


def _add_hands(
    survey: Survey, markers: body.Points, required: frozenset[str], is_symmetric: bool
) -> None:
    proxy, points = survey.proxy, survey.points
    every = {side: hands.estimate_hand(proxy, points, side, survey.axes[:, 2]) for side in SIDES}
    found = {side: hand for side, hand in every.items() if hand}
    counts = {
        side: max(
            hands.count_fingers(proxy, found, side),
            hands.fingers_named({*markers, *required}, side),
        )
        for side in found
    }
    places = [np.array([points[side + name] for name in HAND[:2]]) for side in found]
    is_symmetric &= len(found) == 2 and any(map(survey.mirror.holds_near, places))
    for side, hand in found.items():
        count = max(counts.values()) if is_symmetric else counts[side]
        hands.add_hand(proxy, points, side, hand, count, markers)
        survey.finger_doubts[side] = hand.doubt
    if is_symmetric:
        lefts = ["left" + name for name in HAND if "left" + name in points]
        body.pair_up(survey.mirror, points, lefts, markers)


def _add_eyes(survey: Survey, markers: body.Points) -> None:
    points, names = survey.points, [side + "Eye" for side in SIDES]
    eyes = find_eyes(survey.proxy, points, survey.axes, survey.kind == "quadruped")
    marked = {name: markers[name] for name in names if name in markers}
    images = {other_side(name): survey.mirror.reflect(point) for name, point in marked.items()}
    points |= images | eyes | marked
    if eyes and np.linalg.norm(survey.mirror.reflect(eyes[names[0]]) - eyes[names[1]]) < 0.005:
        body.pair_up(survey.mirror, points, names[:1], markers)


def _along_bones(points: body.Points) -> Doubles:
    """Returns points close together along the trunk and the limbs."""
    chains: list[Sequence[str]] = [TRUNK]
    for side in SIDES:
        chains.append(("upperChest", *(side + part for part in ARM[1:])))
        chains.append(("hips", *(side + part for part in LEG)))
    ends = [(points[a], points[b]) for chain in chains for a, b in pairwise(chain)]
    return np.vstack([*(np.linspace(a, b, 24) for a, b in ends), list(points.values())])
