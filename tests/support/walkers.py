"""Bipeds, and a walk whose feet are planted exactly."""

import numpy as np

import osteo
from osteo import rotations

FPS, STEP, SECONDS = 60, 0.45, 0.6


def biped(
    thigh=0.45,
    shin=0.45,
    *,
    droop=0.0,
    roll=0.0,
    spines=1,
    twists=False,
    unit=1.0,
    floor_root=False,
):
    """Returns a skeleton facing +Z, with ankles 0.08 up and arms `droop` radians below level."""
    top = 0.08 + thigh + shin
    joints = {"root": ((0, 0, 0), None)} if floor_root else {}
    joints["hips"], above = ((0, top, 0), "root" if floor_root else None), "hips"
    for index in range(spines + 1):
        joints[f"spine{index}"], above = (
            ((0, top + 0.4 * (index + 1) / (spines + 1), 0), above),
            f"spine{index}",
        )
    joints["head"] = (0, top + 0.55, 0), above
    for side, x in (("L", 1), ("R", -1)):
        out, before = np.array([x * np.cos(droop), -np.sin(droop), 0]), above
        arm = [("upperarm", 0), ("twist", 0.14), ("forearm", 0.28), ("hand", 0.54)]
        for name, reach in (part for part in arm if twists or part[0] != "twist"):
            joints[f"{name}.{side}"], before = (
                ((0.18 * x, top + 0.4, 0) + reach * out, before),
                f"{name}.{side}",
            )
        before = "hips"
        for name, y, z in (
            ("thigh", top, 0),
            ("shin", top - thigh, 0),
            ("foot", 0.08, 0),
            ("toe", 0.02, 0.12),
        ):
            joints[f"{name}.{side}"], before = ((0.1 * x, y, z), before), f"{name}.{side}"
    heads, parents = zip(*joints.values(), strict=True)
    plain = osteo.Skeleton(unit * np.array(heads), parents, names=list(joints))
    aimed = osteo.Skeleton(plain.heads, parents, names=plain.names, tails=plain.tails).orientations
    frames = rotations.multiply(aimed, rotations.from_euler([0, roll, 0]))
    return osteo.Skeleton(plain.heads, parents, names=plain.names, orientations=frames)


def walk(treadmill=False):
    """Returns a clip of four steps by `biped()`, and by side a mask of that foot's planted
    frames."""
    plain = biped()
    skeleton = osteo.Skeleton(plain.heads, plain.parents, names=plain.names)
    times = np.arange(int(4 * SECONDS * FPS) + 1) / FPS
    steps, poses, planted = (
        times / SECONDS,
        osteo.Pose(np.tile([1.0, 0, 0, 0], (len(times), len(plain), 1))),
        {},
    )
    poses.translations[:, 0] = np.column_stack(
        [0 * steps, -0.07 + 0 * steps, STEP * steps * (not treadmill)]
    )

    def turn(name, **angles):
        euler = np.column_stack(
            [np.broadcast_to(angles.get(axis, 0), times.shape) for axis in "xyz"]
        )
        poses.rotations[:, skeleton.index(name)] = rotations.from_euler(euler)

    for side, phase in (("L", 0), ("R", 1)):
        cycle, within = np.divmod(steps + phase + 0.6, 2)
        swing = np.clip((within - 1.2) / 0.8, 0, 1)
        ahead = STEP * (2 * (cycle + swing**2 * (3 - 2 * swing)) - phase - steps)
        below = 0.83 - 0.1 * np.sin(np.pi * swing) ** 2
        lean, bend = -np.arctan2(ahead, below), np.arccos(np.hypot(ahead, below) / 0.9)
        turn(f"thigh.{side}", x=lean - bend)
        turn(f"shin.{side}", x=2 * bend)
        turn(f"foot.{side}", x=-lean - bend)
        turn(f"upperarm.{side}", y=np.sin(np.pi * steps), z=(2 * phase - 1) * 1.1)
        turn(f"forearm.{side}", y=(2 * phase - 1) * 0.6)
        planted[side] = swing == 0
    turn("spine0", y=0.2 * np.sin(np.pi * steps))
    return osteo.Clip.from_poses(skeleton, times, poses, name="Walk"), planted


def heads(clip, times=None):
    return clip.skeleton.joint_matrices(clip.sample(clip.times if times is None else times))[
        ..., :3, 3
    ]


def runs(flags):
    return [
        slice(*ends) for ends in np.flatnonzero(np.diff(np.r_[False, flags, False])).reshape(-1, 2)
    ]


def degrees_between(first, second):
    return np.degrees(
        np.arctan2(np.linalg.norm(np.cross(first, second), axis=-1), (first * second).sum(axis=-1))
    )


def acted(skeleton, moves=None, seconds=1, **turns):
    """Returns a clip that eases from rest into a pose, and holds it for as long again.

    `turns` are rotation vectors in degrees along the model's axes, and `moves` are translations.
    Both are by joint, with "_L" for ".L".
    """
    times = np.arange(2 * seconds * 30 + 1) / 30
    ease = np.sin(np.pi / 2 * np.minimum(times / seconds, 1)) ** 2
    poses = osteo.Pose(np.tile([1.0, 0, 0, 0], (len(times), len(skeleton), 1)))
    frames = rotations.to_matrix(skeleton.orientations)
    for name, vector in turns.items():
        joint = skeleton.index(name.replace("_L", ".L").replace("_R", ".R"))
        own = np.radians(vector) @ frames[joint]
        poses.rotations[:, joint] = rotations.from_vector(np.outer(ease, own))
    for name, vector in (moves or {}).items():
        joint = skeleton.index(name)
        poses.translations[:, joint] = np.outer(ease, vector @ frames[joint])
    return osteo.Clip.from_poses(skeleton, times, poses)


def with_joints(skeleton, **added):
    """Returns the skeleton with more joints, each given as its parent and its offset from that."""
    names, places = list(skeleton.names), list(skeleton.heads)
    parents = skeleton.parents.tolist()
    for name, (parent, offset) in added.items():
        parents.append(names.index(parent))
        places.append(places[parents[-1]] + offset)
        names.append(name)
    return osteo.Skeleton(places, parents, names=names)
