"""The T-pose that VRM asks of a humanoid: arms level, palms down and fingers straight."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from osteo._anatomy.build import unit
from osteo._base.arrays import Doubles
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton, parents_first
from osteo._placement.hinges import frame_of, hinge_of
from osteo._placement.landmarks import FINGERS, SIDES


def t_pose(skeleton: Skeleton, joints: dict[str, int], axes: Doubles) -> Pose:
    """Returns the pose. `joints` has each VRM name's joint, and `axes` the left, up and forward."""
    points = {name: skeleton.heads[joint] for name, joint in joints.items()}
    (left, up, forward), turns = axes.T, dict[int, Doubles]()

    def aim(name: str, along: Doubles, hinge: Doubles, wanted: tuple[Doubles, Doubles]) -> None:
        turns[joints[name]] = frame_of(*wanted) @ frame_of(along, hinge).T

    for side, sign in zip(SIDES, (1, -1), strict=True):
        out, arm = sign * left, [side + part for part in ("UpperArm", "LowerArm", "Hand")]
        top, elbow, wrist = (points[name] for name in arm)
        hinge = hinge_of(arm[0], points, axes, steady=True)
        for name, along in zip(arm, (elbow - top, wrist - elbow), strict=False):
            aim(name, along, hinge, (out, np.cross(out, forward)))
        if side + "MiddleProximal" not in points:
            continue
        curl, flat = hinge_of(arm[2], points, axes), (out, -sign * forward)
        aim(arm[2], points[side + "MiddleProximal"] - wrist, curl, flat)
        for chain in list(FINGERS.values())[1:]:
            names = [side + name for name in chain if side + name in points]
            for name, below in pairwise(names):
                aim(name, points[below] - points[name], curl, flat)
    for side in SIDES:
        hip, knee, ankle = (points[side + part] for part in ("UpperLeg", "LowerLeg", "Foot"))
        if unit(hip - ankle) @ up < 0.97:  # Legs that are nearly upright keep their stance.
            aim(side + "UpperLeg", knee - hip, left, (-up, left))
            aim(side + "LowerLeg", ankle - knee, left, (-up, left))
            turns[joints[side + "Foot"]] = np.eye(3)

    skinning = np.tile(np.eye(4), (len(skeleton) + 1, 1, 1))
    for joint in parents_first(skeleton.parents.tolist()):
        above, head = skinning[skeleton.parents[joint]], skeleton.heads[joint]
        linear = skinning[joint, :3, :3] = turns.get(joint, above[:3, :3])
        skinning[joint, :3, 3] = above[:3, :3] @ head + above[:3, 3] - linear @ head
    return skeleton.pose_from_matrices(skinning[:-1] @ skeleton.joint_matrices())
