"""Simulates a ragdoll's fall with MuJoCo.

No constraint may start violated, or the solver would throw the bodies apart. So capsules that
overlap at the start never collide. Joint limits that the first pose exceeds, and a floor that it
penetrates, are relaxed at first and then eased back.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from osteo import rotations
from osteo._anatomy.build import unit
from osteo._base.arrays import Doubles, Indices
from osteo._base.formats import library
from osteo._base.progress import Progress
from osteo._base.report import Finding, Report
from osteo._base.words import listed
from osteo._errors import InputError, OsteoError
from osteo._model.clip import Clip
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton, parents_first
from osteo._model.track import frame_times
from osteo._motion.capsule import Capsule

# In seconds: the time step, the time to ease relaxed constraints back, and the interval of the
# finite difference that gives the starting velocity.
_STEP, _EASING, _VELOCITY_INTERVAL = 1e-3, 0.5, 1 / 60
# Soft contacts creep for ever, so a ragdoll sleeps once it moves less than this share of its size
# in the time that gravity takes to drop it by half of that size.
_CREEP = 0.005
# What still moves long after the fall is a slow sag. So after the first of these numbers of drop
# times, the share grows with the time, until the second.
_SAGGING = 3, 9


@dataclass(frozen=True)
class FallSettings:
    start: float
    duration: float
    gravity: Doubles
    floor: float | None
    fps: float


def up_from(gravity: Doubles) -> Doubles:
    """Returns the unit vector against gravity, or +Y if there is no gravity."""
    return -unit(gravity) if gravity.any() else np.array([0.0, 1, 0])


def simulate(
    skeleton: Skeleton,
    capsules: Sequence[Capsule],
    capsule_of_joint: Indices,
    lead_in: Clip,
    fall: FallSettings,
    span: Progress,
) -> Clip:
    """Returns a clip that follows `lead_in` until `fall.start`, and then the simulated fall."""
    mujoco = library("mujoco", "mujoco", "simulation")
    capsules, capsule_of_joint = _depth_first(capsules, capsule_of_joint)
    interval = (
        -_VELOCITY_INTERVAL
        if fall.start >= lead_in.times[0] + _VELOCITY_INTERVAL
        else _VELOCITY_INTERVAL
    )
    skinning = skeleton.skinning_matrices(lead_in.sample([fall.start, fall.start + interval]))
    scene = _MujocoScene(skeleton, capsules, skinning[0], fall)
    try:
        model = mujoco.MjModel.from_xml_string(scene.to_mjcf())
    except ValueError as error:
        raise InputError(f"MuJoCo refuses the capsules: {str(error).splitlines()[0]}") from None
    data, (now, then) = mujoco.MjData(model), map(scene.coordinates, skinning)
    then[7:] = now[7:] + (then[7:] - now[7:] + np.pi) % (2 * np.pi) - np.pi
    data.qpos[:] = now
    mujoco.mj_differentiatePos(model, data.qvel, interval, now, then)

    limits = model.jnt_range[1:].copy()
    wide = np.column_stack([np.minimum(limits[:, 0], now[7:]), np.maximum(limits[:, 1], now[7:])])
    times = frame_times(0, fall.duration, fall.fps)
    frames: list[Doubles] = []
    ends: list[list[Doubles]] = []
    drop_time = np.sqrt(scene.size / max(float(np.linalg.norm(fall.gravity)), 1e-300))
    for time in span.over(times):
        since = int(np.searchsorted(times, time - drop_time)) - 1
        is_settled = data.ncon and time > _EASING + drop_time and len(ends) > since + 1
        creep = _CREEP * np.clip(time / drop_time, *_SAGGING) / _SAGGING[0]
        if is_settled and np.ptp(ends[since:], axis=0).max() < creep:
            frames += frames[-1:] * (len(times) - len(frames))
            break
        while (elapsed := data.time) < time - _STEP / 2:
            remaining = max(1 - elapsed / _EASING, 0)
            model.jnt_range[1:] = limits + remaining * (wide - limits)
            data.mocap_pos[:] = (scene.floor - remaining * scene.penetration) * scene.up
            mujoco.mj_step(model, data)
            if data.time <= elapsed:  # MuJoCo resets its clock when the simulation diverges.
                raise OsteoError(
                    "the simulation blew up; check the capsules, and the units of gravity"
                )
        mujoco.mj_kinematics(model, data)
        halves = data.geom_xmat[:, 2::3] * model.geom_size[:, 1:2]
        ends.append([data.geom_xpos - halves, data.geom_xpos + halves])
        frames.append(np.tile(np.eye(4), (len(capsules), 1, 1)))
        frames[-1][:, :3, :3] = data.xmat[-len(capsules) :].reshape(-1, 3, 3)
        frames[-1][:, :3, 3] = data.xpos[-len(capsules) :] * scene.size + scene.origin

    moves = np.array(frames) @ np.linalg.inv(frames[0])
    fallen = skeleton.pose_from_matrices(
        moves[:, capsule_of_joint] @ skinning[0] @ skeleton.joint_matrices()
    )
    earlier = lead_in._baking_times()
    before = lead_in.sample(earlier := earlier[earlier < fall.start - 1e-4])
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
    if 0 < 2 * (g := float(np.linalg.norm(fall.gravity))) < scene.size:
        message = f"it is {scene.size:.3g} units across, so a gravity of {g:.3g} hardly moves it"
        found.append(Finding(kind="weak_gravity", message=message, severity="warning"))
    clip._report = Report(tuple(found))
    return clip


def _depth_first(
    capsules: Sequence[Capsule], capsule_of_joint: Indices
) -> tuple[list[Capsule], Indices]:
    """Renumbers the capsules in depth-first order, which is how MuJoCo numbers its bodies."""
    order = parents_first([capsule.parent for capsule in capsules])
    places = np.append(np.argsort(order), -1).astype(np.int32)
    return [replace(capsules[i], parent=int(places[capsules[i].parent])) for i in order], places[
        capsule_of_joint
    ]


class _MujocoScene:
    """The ragdoll and the floor as a MuJoCo model.

    The ragdoll is scaled to a size and a mass of 1, which suits the solver's tolerances.
    """

    def __init__(
        self, skeleton: Skeleton, capsules: Sequence[Capsule], skinning: Doubles, fall: FallSettings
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
        self.penetration = max((fall.floor or 0) - lowest, 0) / self.size

    def coordinates(self, skinning: Doubles) -> Doubles:
        """Returns MuJoCo's generalised coordinates (`qpos`) for a pose's skinning matrices."""
        first = self.capsules[0]
        place = skinning[first.joint, :3] @ [*self.skeleton.heads[first.joint], 1]
        rotation = rotations.multiply(
            rotations.from_matrix(skinning[first.joint, :3, :3]), first.orientation
        )
        angles = [c._angles(skinning, self.capsules[c.parent]) for c in self.capsules[1:]]
        return np.concatenate([(place - self.origin) / self.size, rotation, *angles])

    def to_mjcf(self) -> str:
        """Returns the model as MJCF, which is MuJoCo's XML."""
        root = Element("mujoco")
        _add_element(root, "compiler", angle="radian")
        _add_element(
            root,
            "option",
            timestep=_STEP,
            gravity=self.fall.gravity / self.size,
            integrator="implicitfast",
            cone="elliptic",
            # Without these iterations, the ragdoll creeps too fast ever to sleep.
            noslip_iterations=3,
        )
        defaults = _add_element(root, "default")
        _add_element(defaults, "geom", friction=[0.9, 0.02, 0.02], condim=6, solref=[0.006, 1])
        _add_element(defaults, "joint", solreflimit=[0.004, 1], solimplimit=[0.99, 0.999, 0.001])
        ground = _add_element(root, "worldbody")
        if self.fall.floor is not None:
            _add_element(
                _add_element(ground, "body", mocap="true"),
                "geom",
                type="plane",
                size=[0, 0, 1],
                zaxis=self.up,
            )
        bodies, total = [ground], sum(capsule.mass for capsule in self.capsules)
        for index, capsule in enumerate(self.capsules):
            bodies.append(self._body(bodies[capsule.parent + 1], index, capsule.mass / total))
        contacts = _add_element(root, "contact")
        for a, b in combinations(range(len(self.capsules)), 2):
            if any(overlap(own[a], own[b]) for own in (self.capsules, self.posed)):
                _add_element(contacts, "exclude", body1=str(a), body2=str(b))
        return tostring(root, "unicode")

    def _body(self, parent_element: Element, index: int, mass: float) -> Element:
        capsule = self.capsules[index]
        head, frame = self.skeleton.heads[capsule.joint], rotations.to_matrix(capsule.orientation)
        if capsule.parent < 0:
            body = _add_element(parent_element, "body", name=str(index))
            _add_element(body, "freejoint")
        else:
            above = self.capsules[capsule.parent]
            rotation = rotations.multiply(
                rotations.from_matrix(self.skinning[above.joint, :3, :3]), above.orientation
            )
            offset = self._moved(capsule, head) - self._moved(
                above, self.skeleton.heads[above.joint]
            )
            facing = rotations.multiply(rotations.inverse(above.orientation), capsule.orientation)
            body = _add_element(
                parent_element,
                "body",
                name=str(index),
                pos=offset @ rotations.to_matrix(rotation) / self.size,
                quat=facing,
            )
            for axis, (low, high) in zip(np.eye(3), capsule.limits, strict=True):
                _add_element(
                    body,
                    "joint",
                    axis=axis,
                    range=[low, max(high, low + 1e-3)],
                    damping=0.03 * mass,
                    armature=1e-3 * mass,
                    frictionloss=0.02 * mass,
                )
        ends = (np.array([capsule.start, capsule.end]) - head) @ frame / self.size
        _add_element(
            body, "geom", type="capsule", fromto=ends, size=capsule.radius / self.size, mass=mass
        )
        return body

    def _moved(self, capsule: Capsule, point: Doubles) -> Doubles:
        moved: Doubles = self.skinning[capsule.joint, :3] @ [*point, 1]
        return moved


def overlap(first: Capsule, second: Capsule) -> bool:
    """Whether two capsules overlap or nearly touch, tested at 16 points on the second's axis."""
    return first._distance_to(np.linspace(second.start, second.end, 16)) < 1.1 * second.radius


def _add_element(parent_element: Element, tag: str, **values: Any) -> Element:
    words = {
        key: v if isinstance(v, str) else " ".join(map(repr, np.ravel(v).tolist()))
        for key, v in values.items()
    }
    return SubElement(parent_element, tag, words)
