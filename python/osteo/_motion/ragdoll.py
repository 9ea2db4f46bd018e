"""Capsules, masses and limits for a character."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from osteo import rotations
from osteo._anatomy.hand import FINGERS
from osteo._anatomy.humanoid import ARM, LEG, NEEDED, SIDES, Body
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles, Indices
from osteo._errors import InputError
from osteo._model.clip import Clip
from osteo._model.mesh import Mesh, join
from osteo._model.skeleton import Skeleton
from osteo._model.tables import Joined
from osteo._model.weights import Weights
from osteo._motion import physics
from osteo._motion.capsule import Capsule
from osteo._motion.figure import Figure, unit

_LEAST_AREA = 0.012  # Of the whole surface, for a joint to have a capsule of its own.
_LEAST_MASS = 0.005  # Of the whole. Solvers shake where a light body joins heavy ones.

# Degrees about x, y and z, for the left side. x bends a limb ahead, y twists it, and z swings it
# in.
_ANY = ((-35, 35), (-15, 15), (-35, 35))
_TRUNK = ((-20, 30), (-15, 15), (-15, 15))
_LIMITS = {
    "head": ((-35, 40), (-45, 45), (-25, 25)),
    "shoulder": ((-10, 10), (-5, 5), (-15, 15)),
    "upper_arm": ((-40, 100), (-45, 45), (-60, 80)),
    "lower_arm": ((0, 140), (-20, 20), (-2, 2)),
    "hand": ((-20, 20), (-20, 20), (-50, 50)),
    "upper_leg": ((-20, 110), (-30, 30), (-45, 15)),
    "lower_leg": ((-140, 0), (-2, 2), (-2, 2)),
    "foot": ((-35, 20), (-10, 10), (-15, 15)),
}


class Ragdoll:
    """Rigid capsules for a character, fitted to the surface that each joint carries.

    Joints with little surface, such as fingers, go with the one above. A body on two legs gets a
    human's limits, and any other 35 degrees of swing and 15 of twist.

    Args:
        mesh: One or several, at rest.
        weights: One for each.
        skeleton: At rest.
        mass: In all. It is shared out by volume.

    Attributes:
        capsules: Parents first. To edit them, set this to others made by `dataclasses.replace`.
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
        parts = body.parts()
        figure = (
            Figure(skeleton, parts)
            if all(p in parts for p in NEEDED) and body.stands(parts)
            else None
        )
        self._body = figure.body if figure else body
        joints = _chosen(
            self._body, np.bincount(owners, areas, len(skeleton)) / areas.sum(), figure
        )
        carriers = self._carriers(joints)[owners]
        capsules: list[Capsule] = []
        for index, joint in enumerate(joints):
            own = (carriers == index) & (areas > 0)
            axes, limits = _freedom(self._body, joint, figure)
            start, end, radius = _fit(
                points[own], areas[own], axes[:, 1], float(np.sqrt(areas.sum()))
            )
            above = [joints.index(j) for j in self._body.line(joint)[1:] if j in joints]
            nearest = min(
                range(index), key=lambda i: capsules[i]._gap(skeleton.heads[joint]), default=-1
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
        shares = np.maximum(volumes / volumes.sum(), _LEAST_MASS)
        self.capsules = tuple(
            replace(c, mass=float(total * s / shares.sum()))
            for c, s in zip(capsules, shares, strict=True)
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
    ) -> Clip:
        """Lets it fall, in MuJoCo, from a moment of a clip and with the speed that it has then.

        A joint that starts beyond its limits is eased back within them, and reported.

        Args:
            clip: Default: the rest pose.
            start: The time in it. The result is the clip until then, and the fall after.
            duration: Of the fall, in seconds.
            gravity: In the model's units a second squared.
            floor: Its height, against gravity; `None` for no floor.
            fps: Keys in a second.

        Raises:
            OsteoError: MuJoCo is not installed.
        """
        lead = Clip(self._skeleton) if clip is None else expect.instance("clip", clip, Clip)
        if lead.skeleton is None or lead.skeleton.names != self._skeleton.names:
            raise InputError(f"the clip {lead.name!r} is for another skeleton; retarget it first")
        if clip is None and arrays.number("start", start, 0):
            raise InputError("a start needs a clip to fall from")
        fall = physics.Fall(
            arrays.number("start", start, 0, lead.duration + 1e-6),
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
        return physics.simulate(self._skeleton, self.capsules, self._carriers(joints), lead, fall)

    def __repr__(self) -> str:
        return f"<osteo.Ragdoll: {len(self.capsules)} capsules>"

    def _carriers(self, joints: list[int]) -> Indices:
        """By joint: the capsule on it or above it. Joints above them all go with the first."""
        lines = map(self._body.line, range(len(self._skeleton)))
        return np.array(
            [next((joints.index(j) for j in line if j in joints), 0) for line in lines], np.int32
        )


def _chosen(body: Body, areas: NDArray[Any], figure: Figure | None) -> list[int]:
    """Parents first. From the tips in, a joint keeps what it has gathered if that is enough."""
    parts = figure.parts if figure else {}
    bending = {parts[p + side] for p in (*ARM[:2], *LEG[:2]) for side in SIDES if parts}
    stiff = {joint for part, joint in parts.items() if part.startswith((*FINGERS, "toes"))}
    for limb, side in ((limb, side) for limb in (ARM, LEG) for side in SIDES if parts):
        chain = [parts[part + side] for part in limb if part + side in parts]
        stiff |= set(body.between(chain[0], chain[-1])) - set(chain)
    chosen, gathered = [], areas.copy()
    for joint in sorted(range(len(areas)), key=lambda joint: -len(body.line(joint))):
        enough = gathered[joint] >= _LEAST_AREA and joint not in stiff
        if enough or (gathered[joint] > 0 and joint in bending):
            chosen.append(joint)
        elif body.parents[joint] >= 0:
            gathered[body.parents[joint]] += gathered[joint]
    return chosen[::-1] or [int(gathered.argmax())]


def _freedom(body: Body, joint: int, figure: Figure | None) -> tuple[Doubles, Doubles]:
    """Its axes as columns, with y along the bone; and its limits about them."""
    skeleton = body.skeleton
    part = next((p for p, j in figure.parts.items() if j == joint), "") if figure else ""
    name, side = part.partition(".")[0], part[-2:]
    along, ahead, limits = (
        skeleton.tails[joint] - skeleton.heads[joint],
        np.eye(3)[2],
        np.array(_ANY, float),
    )
    if figure:
        ahead = figure.axes[:, 2]
        if joint in figure.body.line(figure.parts.get("head", figure.parts["chest"])):
            along, limits = figure.axes[:, 1], np.array(_TRUNK, float)
        limits = np.array(_LIMITS.get(name, limits), float)
        for limb in (limb for limb in (ARM, LEG) if name in limb):
            bones = unit(np.diff(figure.limb(limb, side, skeleton.heads, skeleton.tails), axis=0))
            along = bones[min(limb.index(name), 1)]
            if name == limb[1]:  # It may be bent at rest already.
                limits[0] -= np.degrees(
                    np.arcsin(np.clip(np.cross(*bones) @ unit(np.cross(bones[0], ahead)), -1, 1))
                )
        limits[1:] = -limits[1:, ::-1] if side == ".L" else limits[1:]
    along = unit(along) if along.any() else np.eye(3)[1]
    across = np.cross(along, ahead if abs(along @ ahead) < 0.95 else np.roll(ahead, 1))
    limits = np.column_stack([np.minimum(limits[:, 0], 0), np.maximum(limits[:, 1], 0)])
    return np.column_stack([unit(across), along, np.cross(unit(across), along)]), np.radians(limits)


def _fit(
    points: Doubles, areas: Doubles, along: Doubles, size: float
) -> tuple[Doubles, Doubles, float]:
    """Along the bone, unless the surface is clearly longer another way, as a foot's or a
    pelvis's."""

    def quantiles(values: Doubles, *shares: float) -> Doubles:
        order = values.argsort()
        found: Doubles = np.interp(shares, np.cumsum(areas[order]) / areas.sum(), values[order])
        return found

    middle = np.average(points, axis=0, weights=areas)
    offsets = points - middle
    spread = (offsets * areas[:, None]).T @ offsets
    variances, ways = np.linalg.eigh(spread)
    way = ways[:, 2] if variances[2] > 1.5 * along @ spread @ along else along
    radius = max(
        float(quantiles(np.linalg.norm(np.cross(offsets, way), axis=1), 0.5)[0]), 2e-3 * size
    )
    low, high = quantiles(offsets @ way, 0.02, 0.98)
    half = max((high - low) / 2 - radius, 0.01 * radius)
    centre = middle + (low + high) / 2 * way
    return centre - half * way, centre + half * way, radius
