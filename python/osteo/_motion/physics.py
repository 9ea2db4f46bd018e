"""A ragdoll's fall, on MuJoCo.

Nothing may start in conflict, or the solver would throw the bodies apart. So capsules that overlap
do not collide; and limits that are passed, or a floor that is sunk into, give way at first and then
come back to their places.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from osteo import rotations
from osteo._base.arrays import Doubles, Indices
from osteo._base.formats import library
from osteo._base.report import Finding, Report
from osteo._base.words import listed
from osteo._errors import InputError, OsteoError
from osteo._model.clip import Clip
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton, parents_first
from osteo._model.track import frame_times
from osteo._motion.capsule import Capsule
from osteo._motion.figure import unit

_STEP, _EASING, _GLANCE = 1e-3, 0.5, 1 / 60  # Seconds. Speed is measured over the last.


@dataclass(frozen=True)
class Fall:
    start: float
    duration: float
    gravity: Doubles
    floor: float | None
    fps: float


def up_from(gravity: Doubles) -> Doubles:
    return -unit(gravity) if gravity.any() else np.array([0.0, 1, 0])


def simulate(
    skeleton: Skeleton, capsules: Sequence[Capsule], carriers: Indices, lead: Clip, fall: Fall
) -> Clip:
    mujoco = library("mujoco", "mujoco", "simulation")
    capsules, carriers = _depth_first(capsules, carriers)
    glance = -_GLANCE if fall.start >= lead.times[0] + _GLANCE else _GLANCE
    skinning = skeleton.skinning_matrices(lead.sample([fall.start, fall.start + glance]))
    world = _World(skeleton, capsules, skinning[0], fall)
    try:
        model = mujoco.MjModel.from_xml_string(world.describe())
    except ValueError as error:
        raise InputError(f"MuJoCo refuses the capsules: {str(error).splitlines()[0]}") from None
    data, (now, then) = mujoco.MjData(model), map(world.state, skinning)
    then[7:] = now[7:] + (then[7:] - now[7:] + np.pi) % (2 * np.pi) - np.pi
    data.qpos[:] = now
    mujoco.mj_differentiatePos(model, data.qvel, glance, now, then)

    limits = model.jnt_range[1:].copy()
    wide = np.column_stack([np.minimum(limits[:, 0], now[7:]), np.maximum(limits[:, 1], now[7:])])
    times, frames = frame_times(0, fall.duration, fall.fps), []
    for time in times:
        while (elapsed := data.time) < time - _STEP / 2:
            left = max(1 - elapsed / _EASING, 0)
            model.jnt_range[1:] = limits + left * (wide - limits)
            data.mocap_pos[:] = (world.floor - left * world.sunk) * world.up
            mujoco.mj_step(model, data)
            if data.time <= elapsed:  # It starts again when it blows up.
                raise OsteoError(
                    "the simulation blew up; check the capsules, and the units of gravity"
                )
        mujoco.mj_kinematics(model, data)
        frames.append(np.tile(np.eye(4), (len(capsules), 1, 1)))
        frames[-1][:, :3, :3] = data.xmat[-len(capsules) :].reshape(-1, 3, 3)
        frames[-1][:, :3, 3] = data.xpos[-len(capsules) :] * world.size + world.origin

    moves = np.array(frames) @ np.linalg.inv(frames[0])
    fallen = skeleton.pose_from_matrices(
        moves[:, carriers] @ skinning[0] @ skeleton.joint_matrices()
    )
    earlier = lead._baking_times()
    before = lead.sample(earlier := earlier[earlier < fall.start - 1e-4])
    poses = Pose(*map(np.concatenate, zip(before._parts, fallen._parts, strict=True)))
    clip = Clip.from_poses(skeleton, np.append(earlier, fall.start + times), poses, name="Ragdoll")
    found = []
    beyond = (np.abs(wide - limits) > 1e-3).reshape(-1, 6).any(axis=1)
    if joints := [capsule.joint for capsule, out in zip(capsules[1:], beyond, strict=True) if out]:
        message = (
            f"{listed([skeleton.names[joint] for joint in joints])} started beyond the limits, and "
            "eased back"
        )
        value = float(np.abs(wide - limits).max())
        which = np.array(joints, np.int32)
        found.append(Finding(kind="beyond_limits", message=message, joints=which, value=value))
    if 0 < 2 * (pull := float(np.linalg.norm(fall.gravity))) < world.size:
        message = f"it is {world.size:.3g} units across, so a gravity of {pull:.3g} hardly moves it"
        found.append(Finding(kind="weak_gravity", message=message, severity="warning"))
    clip._report = Report(tuple(found))
    return clip


def _depth_first(capsules: Sequence[Capsule], carriers: Indices) -> tuple[list[Capsule], Indices]:
    """As MuJoCo numbers them."""
    order = parents_first([capsule.parent for capsule in capsules])
    places = np.append(np.argsort(order), -1).astype(np.int32)
    return [replace(capsules[i], parent=int(places[capsules[i].parent])) for i in order], places[
        carriers
    ]


class _World:
    """It is scaled so that the ragdoll is one unit across and weighs one, as the solver likes."""

    def __init__(
        self, skeleton: Skeleton, capsules: Sequence[Capsule], skinning: Doubles, fall: Fall
    ) -> None:
        self.skeleton, self.capsules, self.skinning, self.fall = skeleton, capsules, skinning, fall
        ends = np.array([[capsule.start, capsule.end] for capsule in capsules], float)
        self.size = float(np.linalg.norm(np.ptp(ends, axis=(0, 1)))) + 2 * max(
            c.radius for c in capsules
        )
        self.posed = [capsule._moved(skinning) for capsule in capsules]
        self.origin, self.up = self.posed[0].start, up_from(fall.gravity)
        lowest = min(min(c.start @ self.up, c.end @ self.up) - c.radius for c in self.posed)
        self.floor = ((fall.floor or 0) - self.origin @ self.up) / self.size
        self.sunk = max((fall.floor or 0) - lowest, 0) / self.size

    def state(self, skinning: Doubles) -> Doubles:
        first = self.capsules[0]
        place = skinning[first.joint, :3] @ [*self.skeleton.heads[first.joint], 1]
        turn = rotations.multiply(
            rotations.from_matrix(skinning[first.joint, :3, :3]), first.orientation
        )
        angles = [c._angles(skinning, self.capsules[c.parent]) for c in self.capsules[1:]]
        return np.concatenate([(place - self.origin) / self.size, turn, *angles])

    def describe(self) -> str:
        root = Element("mujoco")
        _add(root, "compiler", angle="radian")
        _add(
            root,
            "option",
            timestep=_STEP,
            gravity=self.fall.gravity / self.size,
            integrator="implicitfast",
            cone="elliptic",
            noslip_iterations=3,  # Or soft contacts would let it creep for ever.
        )
        defaults = _add(root, "default")
        _add(defaults, "geom", friction=[0.9, 0.02, 0.02], condim=6, solref=[0.006, 1])
        _add(defaults, "joint", solreflimit=[0.004, 1], solimplimit=[0.99, 0.999, 0.001])
        ground = _add(root, "worldbody")
        if self.fall.floor is not None:
            _add(
                _add(ground, "body", mocap="true"),
                "geom",
                type="plane",
                size=[0, 0, 1],
                zaxis=self.up,
            )
        bodies, total = [ground], sum(capsule.mass for capsule in self.capsules)
        for index, capsule in enumerate(self.capsules):
            bodies.append(self._body(bodies[capsule.parent + 1], index, capsule.mass / total))
        contacts = _add(root, "contact")
        for a, b in combinations(range(len(self.capsules)), 2):
            if any(overlap(own[a], own[b]) for own in (self.capsules, self.posed)):
                _add(contacts, "exclude", body1=str(a), body2=str(b))
        return tostring(root, "unicode")

    def _body(self, holder: Element, index: int, mass: float) -> Element:
        capsule = self.capsules[index]
        head, frame = self.skeleton.heads[capsule.joint], rotations.to_matrix(capsule.orientation)
        if capsule.parent < 0:
            body = _add(holder, "body", name=str(index))
            _add(body, "freejoint")
        else:
            above = self.capsules[capsule.parent]
            turn = rotations.multiply(
                rotations.from_matrix(self.skinning[above.joint, :3, :3]), above.orientation
            )
            offset = self._moved(capsule, head) - self._moved(
                above, self.skeleton.heads[above.joint]
            )
            facing = rotations.multiply(rotations.inverse(above.orientation), capsule.orientation)
            body = _add(
                holder,
                "body",
                name=str(index),
                pos=offset @ rotations.to_matrix(turn) / self.size,
                quat=facing,
            )
            for axis, (low, high) in zip(np.eye(3), capsule.limits, strict=True):
                _add(
                    body,
                    "joint",
                    axis=axis,
                    range=[low, max(high, low + 1e-3)],
                    damping=0.03 * mass,
                    armature=1e-3 * mass,
                    frictionloss=0.02 * mass,
                )
        ends = (np.array([capsule.start, capsule.end]) - head) @ frame / self.size
        _add(body, "geom", type="capsule", fromto=ends, size=capsule.radius / self.size, mass=mass)
        return body

    def _moved(self, capsule: Capsule, point: Doubles) -> Doubles:
        moved: Doubles = self.skinning[capsule.joint, :3] @ [*point, 1]
        return moved


def overlap(first: Capsule, second: Capsule) -> bool:
    return first._gap(np.linspace(second.start, second.end, 16)) < 1.1 * second.radius


def _add(holder: Element, tag: str, **values: Any) -> Element:
    words = {
        key: v if isinstance(v, str) else " ".join(map(repr, np.ravel(v).tolist()))
        for key, v in values.items()
    }
    return SubElement(holder, tag, words)
