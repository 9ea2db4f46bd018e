"""Limbs for IK tests, and checks that share nothing with the solvers."""

import numpy as np
from scipy.spatial.transform import Rotation

import osteo
from osteo import rotations


def turn_of(quaternions):
    return Rotation.from_quat(np.roll(np.reshape(quaternions, (-1, 4)), -1, axis=1))


def leg(bend=0, rolls=(0, 0)):
    """Returns two bones of length 1 up +Y from the origin, with the knee bent towards +Z."""
    half = np.radians(bend) / 2
    points = np.array([[0, 0, 0], [0, np.cos(half), np.sin(half)], [0, 2 * np.cos(half), 0]])
    frames = osteo.Skeleton(points[:2], [-1, 0], tails=points[1:]).orientations
    frames = rotations.multiply(
        frames, rotations.from_euler(np.outer(np.radians(rolls), [0, 1, 0]))
    )
    return osteo.Skeleton(points[:2], [-1, 0], tails=points[1:], orientations=frames)


def posed(skeleton, pose):
    """Returns the posed heads and tails, in model space."""
    matrices = skeleton.skinning_matrices(pose)
    ends = (
        np.einsum("...jab,jb->...ja", matrices[..., :3, :3], p)
        for p in (skeleton.heads, skeleton.tails)
    )
    return [end + matrices[..., :3, 3] for end in ends]


def largest_step(pose):
    """Returns the largest rotation of any joint between two frames, in degrees.

    A change of a quaternion's sign counts as a full turn.
    """
    cosines = (pose.rotations[1:] * pose.rotations[:-1]).sum(axis=-1)
    return np.degrees(2 * np.arccos(np.clip(cosines.min(), -1, 1)))


def swing_and_twist(quaternions):
    """Returns (n, 3) angles of a swing-twist decomposition: swing x, twist y, and swing z."""
    turn = turn_of(quaternions)
    _, y, _, w = turn.as_quat(canonical=True).T
    twist = np.outer(2 * np.arctan2(y, w), [0, 1, 0])
    return (turn * Rotation.from_rotvec(-twist)).as_rotvec() + twist


def assert_legal(rig, pose):
    for joint, (low, high) in enumerate(rig.ranges.transpose(0, 2, 1)):
        angles = swing_and_twist(pose.rotations[..., joint, :])
        assert ((angles >= low - 1e-6) & (angles <= high + 1e-6)).all()
        if (high > low)[[0, 2]].all():
            assert rig.in_ellipse(joint, angles).max() <= 1 + 1e-6
