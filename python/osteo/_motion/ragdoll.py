"""Fits a ragdoll to a character: its capsules, their masses and their joint limits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from osteo import rotations
from osteo._anatomy import Role, joint_roles
from osteo._anatomy.figure import Figure
from osteo._anatomy.hand import FINGERS
from osteo._anatomy.humanoid import ARM, LEG, NEEDED, SIDES, Body
from osteo._anatomy.ranges import JointRange, frame, joint_ranges
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles, Indices
from osteo._base.progress import reporting
from osteo._errors import InputError
from osteo._model.clip import Clip
from osteo._model.mesh import Mesh, join
from osteo._model.skeleton import Skeleton
from osteo._model.tables import Joined
from osteo._model.weights import Weights
from osteo._motion import physics
from osteo._motion.capsule import Capsule
from osteo._motion.matched_body import MatchedBody

_LEAST_AREA = 0.012  # A joint needs this fraction of the surface to have its own capsule.
# A capsule's least fraction of the total mass. Solvers jitter where a light body joins heavy ones.
_LEAST_MASS = 0.005

# The limits of a joint that is no known part of a body, in degrees about x, y and z.
_DEFAULT_LIMITS = ((-35, 35), (-15, 15), (-35, 35))
# A limp body has no strength to reach the ends of its ranges, except that hinges fold all the way.
_LIMP = 0.65
# Euler angles lock at a twist of 90 degrees, and engines need some play in an axis that is fixed.
_MOST_TWIST, _PLAY = np.radians(40), np.radians(2)


class Ragdoll:
    """Rigid capsules for a character, fitted to the surface that each joint moves.

    A joint with little surface, such as a finger, shares its parent's capsule. A body on two legs
    or four gets its limits from `ik.body_limits`, narrowed as for limp limbs. Any other joint has
    35 degrees of swing and 15 of twist.

    Args:
        mesh: The character's mesh or meshes, at rest.
        weights: The skin weights of each mesh.
        skeleton: The skeleton that the weights refer to.
        mass: The total mass, which is divided among the capsules by volume.

    Attributes:
        capsules: The `Capsule`s, parents first.
            To edit them, set this attribute to copies made by `dataclasses.replace`.
    """

    __module__ = "osteo"
    capsules: tuple[Capsule, ...]

    def __init__(
        self,
        mesh: Mesh | Sequence[Mesh],
        weights: Weights | Sequence[Weights],
        skeleton: Skeleton,
        *,
        mass: float = 70.0,
    ) -> None:
        joined, total = Joined(weights, mesh, skeleton), arrays.number("mass", mass, 1e-9)
        points, triangles, _ = join(joined.meshes)
        a, b, c = points[triangles.T]
        areas = np.bincount(
            triangles.ravel(),
            np.repeat(np.linalg.norm(np.cross(b - a, c - a), axis=1), 3),
            len(points),
        )
        areas, owners = areas * (joined.arrays[1][:, 0] > 0), joined.arrays[0][:, 0]
        if not areas.any():
            raise InputError("the mesh has no face with weights, to fit capsules to")

        self._skeleton, body = skeleton, Body(skeleton)
        parts, figure = body.parts(), Figure(skeleton)
        biped = (
            MatchedBody(figure, parts)
            if all(p in parts for p in NEEDED) and body.stands(parts)
            else None
        )
        self._body = biped.body if biped else body
        joints = _joints_with_capsules(
            self._body, np.bincount(owners, areas, len(skeleton)) / areas.sum(), biped
        )
        capsule_of_vertex = self._capsule_of_joint(joints)[owners]
        ranges = joint_ranges(figure)
        capsules: list[Capsule] = []
        for index, joint in enumerate(joints):
            own = (capsule_of_vertex == index) & (areas > 0)
            axes, limits = _axes_and_limits(skeleton, joint, ranges.get(joint))
            start, end, radius = _fit_capsule(
                points[own], areas[own], axes[:, 1], float(np.sqrt(areas.sum()))
            )
            above = [joints.index(j) for j in self._body.ancestry(joint)[1:] if j in joints]
            nearest = min(
                range(index),
                key=lambda i: capsules[i]._distance_to(skeleton.heads[joint]),
                default=-1,
            )
            volume = radius**2 * (float(np.linalg.norm(end - start)) + 4 / 3 * radius)
            capsules.append(
                Capsule(
                    joint=joint,
                    parent=(above or [nearest])[0],
                    start=start,
                    end=end,
                    radius=radius,
                    mass=volume,
                    orientation=rotations.from_matrix(axes),
                    limits=limits,
                )
            )
        volumes = np.array([capsule.mass for capsule in capsules])
        fractions = np.maximum(volumes / volumes.sum(), _LEAST_MASS)
        self.capsules = tuple(
            replace(c, mass=float(total * s / fractions.sum()))
            for c, s in zip(capsules, fractions, strict=True)
        )

    def simulate(
        self,
        clip: Clip | None = None,
        *,
        start: float = 0.0,
        duration: float = 3.0,
        gravity: ArrayLike = (0, -9.81, 0),
        floor: float | None = 0.0,
        fps: float = 30,
        progress: Callable[[float], object] | None = None,
    ) -> Clip:
        """Simulates a fall in MuJoCo, from a clip's pose and velocity at one moment.

        A joint that starts beyond its limits is eased back within them, and reported.

        Args:
            clip: The motion to fall from, on the ragdoll's skeleton. Default: the rest pose.
            start: The time in `clip` at which the fall begins, in seconds.
            duration: The length of the fall, in seconds.
            gravity: (3,): the acceleration, in the model's units per second squared.
            floor: The floor's height, measured against gravity, or `None` for no floor.
            fps: The number of keys per second in the fall.
            progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
                Ctrl-C, cancels the call.

        Returns:
            A new clip that follows `clip` until `start`, and then the fall.

        Raises:
            OsteoError: MuJoCo is not installed.
        """
        with reporting(progress) as span:
            lead_in = Clip(self._skeleton) if clip is None else expect.instance("clip", clip, Clip)
            if lead_in.skeleton is None or lead_in.skeleton.names != self._skeleton.names:
                raise InputError(
                    f"the clip {lead_in.name!r} is for another skeleton; retarget it first"
                )
            if clip is None and arrays.number("start", start, 0):
                raise InputError("a start needs a clip to fall from")
            fall = physics.FallSettings(
                arrays.number("start", start, 0, lead_in.duration + 1e-6),
                arrays.number("duration", duration, 1e-3, 600),
                arrays.finite("gravity", gravity, (3,)).astype(float),
                None if floor is None else arrays.number("floor", floor, -1e30),
                arrays.number("fps", fps, 1, 1000),
            )
            for index, capsule in enumerate(self.capsules):
                expect.instance(f"capsules[{index}]", capsule, Capsule)
                if not (capsule.parent == -1 if index == 0 else 0 <= capsule.parent < index):
                    raise InputError(f"capsules[{index}] needs a parent that comes before it")
            joints = [self._skeleton.index(capsule.joint) for capsule in self.capsules]
            return physics.simulate(
                self._skeleton, self.capsules, self._capsule_of_joint(joints), lead_in, fall, span
            )

    def __repr__(self) -> str:
        return f"<osteo.Ragdoll: {len(self.capsules)} capsules>"

    def _capsule_of_joint(self, joints: list[int]) -> Indices:
        """Returns each joint's capsule: its own, its nearest ancestor's, or else the first."""
        lines = map(self._body.ancestry, range(len(self._skeleton)))
        return np.array(
            [next((joints.index(j) for j in line if j in joints), 0) for line in lines], np.int32
        )


def _joints_with_capsules(body: Body, areas: NDArray[Any], biped: MatchedBody | None) -> list[int]:
    """Returns the joints that get capsules, parents first.

    From the leaves up, a joint gets one if it has gathered enough area, and otherwise passes its
    area to its parent.
    """
    parts = biped.parts if biped else {}
    bending = {parts[p + side] for p in (*ARM[:2], *LEG[:2]) for side in SIDES if parts}
    stiff = {joint for part, joint in parts.items() if part.startswith((*FINGERS, "toes"))}
    stiff |= {*np.flatnonzero(joint_roles(body.skeleton) == Role.END).tolist()}
    for limb, side in ((limb, side) for limb in (ARM, LEG) for side in SIDES if parts):
        chain = [parts[part + side] for part in limb if part + side in parts]
        stiff |= set(body.chain_between(chain[0], chain[-1])) - set(chain)
    chosen, gathered = [], areas.copy()
    for joint in sorted(range(len(areas)), key=lambda joint: -len(body.ancestry(joint))):
        enough = gathered[joint] >= _LEAST_AREA and joint not in stiff
        if enough or (gathered[joint] > 0 and joint in bending):
            chosen.append(joint)
        elif body.parents[joint] >= 0:
            gathered[body.parents[joint]] += gathered[joint]
    return chosen[::-1] or [int(gathered.argmax())]


def _axes_and_limits(
    skeleton: Skeleton, joint: int, own: JointRange | None
) -> tuple[Doubles, Doubles]:
    """Returns a joint's limit axes as columns, with y along the bone, and its limits in radians."""
    if own is None:
        along = skeleton.tails[joint] - skeleton.heads[joint]
        return frame(along if along.any() else np.eye(3)[1], np.eye(3)[2]), np.radians(
            _DEFAULT_LIMITS
        )
    limits = own.bounds * np.array([1 if own.is_hinge else _LIMP, _LIMP, _LIMP])[:, None]
    # A ragdoll's limits count from rest, and not from the neutral pose.
    limits += rotations.to_vector(rotations.from_matrix(own.axes.T @ own.neutral @ own.axes))[
        :, None
    ]
    limits[1] = np.clip(limits[1], -_MOST_TWIST, _MOST_TWIST)
    straightest = 0 if own.is_hinge else -_PLAY
    lows = np.minimum(limits[:, 0], [straightest, -_PLAY, -_PLAY])
    return own.axes, np.column_stack([lows, np.maximum(limits[:, 1], _PLAY)])


def _fit_capsule(
    points: Doubles, areas: Doubles, along: Doubles, size: float
) -> tuple[Doubles, Doubles, float]:
    """Fits a capsule to points weighted by area, and returns its start, end and radius.

    The axis is `along`, the bone's direction, unless the points' principal axis is clearly longer,
    as on a foot or a pelvis.
    """

    def quantiles(values: Doubles, *fractions: float) -> Doubles:
        order = values.argsort()
        found: Doubles = np.interp(fractions, np.cumsum(areas[order]) / areas.sum(), values[order])
        return found

    middle = np.average(points, axis=0, weights=areas)
    offsets = points - middle
    covariance = (offsets * areas[:, None]).T @ offsets
    variances, eigenvectors = np.linalg.eigh(covariance)
    axis = eigenvectors[:, 2] if variances[2] > 1.5 * along @ covariance @ along else along
    radius = max(
        float(quantiles(np.linalg.norm(np.cross(offsets, axis), axis=1), 0.5)[0]), 2e-3 * size
    )
    low, high = quantiles(offsets @ axis, 0.02, 0.98)
    half = max((high - low) / 2 - radius, 0.01 * radius)
    centre = middle + (low + high) / 2 * axis
    return centre - half * axis, centre + half * axis, radius
