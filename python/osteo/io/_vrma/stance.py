"""How a skeleton stands as VRM's humanoid: its bones, its T-pose, its axes and its floor."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from osteo._anatomy.build import Build
from osteo._anatomy.vrm import vrm_joints, vrm_spine
from osteo._base.arrays import Doubles
from osteo._base.words import listed
from osteo._errors import InputError
from osteo._model.skeleton import Skeleton
from osteo._placement.hinges import frame_of, squared
from osteo._placement.t_pose import t_pose
from osteo.io._gltf import humanoid
from osteo.io._vrm import scale_to_metres

_HEAD_JOINT_HEIGHT = 0.88  # This is the height of a person's head joint, in body heights.


@dataclass(frozen=True)
class Stance:
    """A humanoid in its T-pose.

    Attributes:
        joints: The joint of each bone, with parents first and so with the hips first.
        matrices: (bones, 4, 4), from each bone's frame in the T-pose to model space.
        axes: The body's left, up and forward as columns, which become X, Y and Z.
        origin: The point on the floor that the body stands on, measured along `axes`.
        sole: The height of the feet's lowest joint along the up axis.
        scale: The metres in one unit of the model.
    """

    joints: dict[str, int]
    matrices: Doubles
    axes: Doubles
    origin: Doubles
    sole: float
    scale: float


def stance_of(skeleton: Skeleton) -> Stance:
    """Returns the stance that a VRM declares, or else one that is found from the skeleton."""
    is_declared = all(bone in skeleton._humanoid for bone in humanoid.REQUIRED)
    pose = skeleton._t_pose if is_declared else None
    if is_declared:
        joints = dict(skeleton._humanoid)
        axes = _axes(skeleton.joint_matrices(pose)[:, :3, 3], joints)
    else:
        joints, axes = _recognised(skeleton)
    matrices = skeleton.joint_matrices(pose or t_pose(skeleton, joints, axes))
    # A VRM animation may not have eyes, which players aim by other means.
    joints = {b: joints[b] for b in humanoid.PARENTS if b in joints and not b.endswith("Eye")}
    points = {bone: matrices[joint, :3, 3] @ axes for bone, joint in joints.items()}
    sole = float(min(points[bone][1] for bone in feet_among(joints)))
    if not (height := (points["head"][1] - sole) / _HEAD_JOINT_HEIGHT) > 0:
        raise InputError("a .vrma is for a humanoid, whose head is above its feet")

    origin, scale = np.zeros(3), 1.0
    if pose is None:
        origin, scale = points["hips"].copy(), scale_to_metres(height)
        origin[1] = 0 if -0.02 * height < sole < 0.15 * height else sole
    return Stance(joints, matrices[list(joints.values())], axes, origin, sole, scale)


def feet_among(joints: dict[str, int]) -> list[str]:
    return [bone for bone in joints if bone.endswith(("Foot", "Toes"))]


def _axes(heads: Doubles, joints: dict[str, int]) -> Doubles:
    """Returns a declared humanoid's axes. Those of VRM 0.x are half a turn from those of 1.0."""
    left = sum(
        heads[joints["left" + part]] - heads[joints["right" + part]]
        for part in ("UpperArm", "UpperLeg")
    )
    feet = (heads[joints["leftFoot"]] + heads[joints["rightFoot"]]) / 2
    return squared(frame_of(heads[joints["head"]] - feet, np.asarray(left)))


def _recognised(skeleton: Skeleton) -> tuple[dict[str, int], Doubles]:
    build = Build(skeleton)
    joints = vrm_joints(skeleton, build)
    if not build.stands or build.axes is None or not joints:
        raise InputError("a .vrma is for a humanoid that stands on two legs; write a .glb instead")
    joints |= vrm_spine(joints, build)
    if missing := [bone for bone in humanoid.REQUIRED if bone not in joints]:
        raise InputError(f"the skeleton lacks {listed(missing)}, which a .vrma must have")
    return joints, squared(build.axes)
