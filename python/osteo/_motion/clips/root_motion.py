"""Moves a body's travel from its hips to its root, or takes it away."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from osteo import rotations
from osteo._anatomy import Role
from osteo._base import expect
from osteo._base.arrays import Bools, Doubles
from osteo._base.progress import Progress, reporting
from osteo._base.report import Finding
from osteo._errors import InputError
from osteo._model.blocks import frame_blocks
from osteo._model.clip import Clip
from osteo._model.pose import Pose
from osteo._model.skeleton import Joint, ancestry
from osteo._motion.clips import keys
from osteo._motion.clips.timing import first_time
from osteo._motion.clips.travel import Travel

# Hips that keep this close to a steady course only sway about it: in leg lengths, and in radians.
_SWAY, _SWING = 0.2, 0.4
_SMOOTHING = 0.2  # The standard deviation, in seconds, of the filter on any other course.
_FILTER_FPS = 120


def extract_root_motion(
    clip: Clip,
    *,
    turning: bool = False,
    root: Joint | None = None,
    up: ArrayLike | None = None,
    progress: Callable[[float], object] | None = None,
) -> Clip:
    """Returns the clip with its travel over the floor on the root. The body moves as before.

    Args:
        clip: A clip whose hips travel. Their sway and their height stay with them.
        turning: Also turn the root with the body, about `up`.
        root: The joint to carry the motion, above the hips. Default: the one on the floor.
        up: (3,): the floor's normal in model space. Default: as the body stands, or else +Y.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels the call.

    Raises:
        InputError: The skeleton has no root to carry the motion.
    """
    with reporting(progress) as span:
        travel = Travel(clip, up)
        skeleton, names = travel.skeleton, travel.skeleton.names
        carrier = _floor_root(travel) if root is None else skeleton._index("root", root)
        if carrier < 0:
            raise InputError(
                "the skeleton has no root to carry the motion, which is a joint on the floor above "
                f"{names[travel.pelvis]!r}; give the character one first, as `osteo export "
                "--engine` does, or remove the motion instead"
            )
        if root is not None and carrier not in travel.figure.ancestry(travel.hips[0])[1:]:
            raise InputError(f"root, {names[carrier]!r}, must be above {names[travel.hips[0]]!r}")
        return _moved(clip, travel, carrier, expect.flag("turning", turning), span, in_place=False)


def remove_root_motion(
    clip: Clip,
    *,
    turning: bool = False,
    up: ArrayLike | None = None,
    progress: Callable[[float], object] | None = None,
) -> Clip:
    """Returns the clip playing in place, whether its root or its hips travelled.

    Args:
        clip: A clip that travels. The sway and the height of the hips are kept.
        turning: Also remove the body's turning about `up`, so that it faces as it does at rest.
        up: (3,): the floor's normal in model space. Default: as the body stands, or else +Y.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels the call.
    """
    with reporting(progress) as span:
        travel = Travel(clip, up)
        return _moved(
            clip, travel, _floor_root(travel), expect.flag("turning", turning), span, in_place=True
        )


def _floor_root(travel: Travel) -> int:
    root = travel.figure.floor_root
    is_pelvis = not travel.figure.limbs and travel.figure.roles[root] == Role.HIPS
    return -1 if is_pelvis else root


def _moved(
    clip: Clip, travel: Travel, root: int, turning: bool, span: Progress, *, in_place: bool
) -> Clip:
    skeleton, times = travel.skeleton, keys.dense_times(clip)
    (old_path, old_angles), (path, angles) = _courses(
        clip, travel, root, times, turning, span.part(0, 0.4)
    )
    # The pivot is the point of the floor that the course carries: the root's, or the hips'.
    rest = skeleton.joint_matrices()
    pivot = travel.position(rest) if root < 0 else travel.level(skeleton.heads[root])
    branches, carried = _branches(clip, travel, root)

    def placement(shifts: Doubles, turns: Doubles) -> Doubles:
        matrices = np.tile(np.eye(4), (len(shifts), 1, 1))
        matrices[:, :3, :3] = rotations.to_matrix(rotations.from_vector(np.outer(turns, travel.up)))
        matrices[:, :3, 3] = shifts + pivot - matrices[:, :3, :3] @ pivot
        return matrices

    def poses(block: slice) -> Pose:
        matrices = skeleton.joint_matrices(clip.sample(times[block]))
        course = placement(path[block], angles[block])
        if root >= 0:
            to_rest = np.linalg.inv(placement(old_path[block], old_angles[block]))
            matrices[:, root] = (to_rest if in_place else course @ to_rest) @ matrices[:, root]
        if in_place:
            matrices[:, carried] = np.linalg.inv(course)[:, None] @ matrices[:, carried]
        return skeleton.pose_from_matrices(matrices)

    joints = [j for j in branches if in_place or skeleton.parents[j] == root] + [root] * (root >= 0)
    distance = float(np.linalg.norm(path[-1] - path[0]))
    message = f"{clip.name!r} travels {distance:.3g} in {times[-1] - times[0]:.3g} s"
    message += f" and turns {np.degrees(angles[-1] - angles[0]):.0f} degrees" * turning
    message += ", which was removed" if in_place else f", now on {skeleton.names[root]!r}"
    finding = Finding(kind="root_motion", message=message, value=distance)
    return keys.remade(
        clip, keys.rekeyed(clip, times, joints, poses, span.part(0.4, 1)), clip.shapes, [finding]
    )


def _branches(clip: Clip, travel: Travel, root: int) -> tuple[list[int], Bools]:
    """Returns the tops of the subtrees that go with the body, and a mask of those subtrees.

    They hang from the root, from a joint above it, or from nothing. A subtree that is no part of
    the body and never moves, such as a camera's socket, is left to follow its parent.
    """
    skeleton = travel.skeleton
    spine = [*ancestry(skeleton.parents, root), -1] if root >= 0 else [-1]
    matters = keys.moving_joints(clip) | travel.body
    tops = [j for j in np.flatnonzero(np.isin(skeleton.parents, spine)).tolist() if j not in spine]
    tops = [top for top in tops if matters[skeleton.below(top)].any()]
    carried = np.zeros(len(skeleton), bool)
    for top in tops:
        carried |= skeleton.below(top)
    return tops, carried


def _courses(
    clip: Clip, travel: Travel, root: int, times: Doubles, turning: bool, span: Progress
) -> tuple[tuple[Doubles, Doubles], tuple[Doubles, Doubles]]:
    """Returns the root's shifts and angles from rest, as they are and as they should be.

    What the root has already is kept as it is, and the course of the hips beyond that is added.
    """
    skeleton, count = travel.skeleton, len(times)
    rest = skeleton.joint_matrices()
    pivot = travel.position(rest) if root < 0 else travel.level(skeleton.heads[root])
    hips, own = np.empty((count, 3)), np.zeros((count, 3))
    facing, own_facing = np.empty((count, 2)), np.tile([1.0, 0], (count, 1))
    # A calibration pose is given the course of the frame after it.
    when = np.maximum(times, first_time(clip)[0])
    for block in span.over(frame_blocks(count, len(skeleton))):
        matrices = skeleton.joint_matrices(clip.sample(when[block]))
        hips[block] = travel.position(matrices) - pivot
        facing[block] = travel.heading(matrices, travel.pelvis)
        if root >= 0:
            own[block] = travel.level(matrices[:, root, :3, 3]) - pivot
            own_facing[block] = travel.heading(matrices, root)

    own_angles = _angles(times, own_facing)
    beyond = _angles(times, facing) - own_angles
    beyond -= 2 * np.pi * np.round(beyond[0] / (2 * np.pi))
    steady = _steadied(times, beyond[:, None], _SWING)[:, 0]
    angles = own_angles + turning * (steady + np.mean(beyond - steady))

    turns = rotations.to_matrix(rotations.from_vector(np.outer(angles, travel.up)))
    shifts = hips - own - turns @ (travel.position(rest) - pivot)
    if np.linalg.norm(shifts[0]) < _SWAY * travel.length:
        shifts -= turns @ (turns[0].T @ shifts[0])  # A stance near the root is kept as it is.
    path = own + _steadied(times, shifts, _SWAY * travel.length)
    return (own, own_angles * turning), (path, angles * turning)


def _angles(times: Doubles, facing: Doubles) -> Doubles:
    """Returns continuous angles for a `Travel.heading`, bridging the frames that have none."""
    lengths = np.linalg.norm(facing, axis=1)
    clear = lengths >= 0.3 * lengths.max()
    angles = np.unwrap(np.arctan2(facing[clear, 1], facing[clear, 0]))
    return np.asarray(np.interp(times, times[clear], angles))


def _steadied(times: Doubles, values: Doubles, sway: float) -> Doubles:
    """Returns (frames, n) values without their sway. The ends are kept, so a loop stays a loop."""
    duration = times[-1] - times[0]
    line: Doubles = values[0] + np.outer(
        (times - times[0]) / (duration or 1), values[-1] - values[0]
    )
    if np.linalg.norm(values - line, axis=1).max() <= sway:
        return line
    grid = np.linspace(times[0], times[-1], 2 + int(duration * _FILTER_FPS))
    half = int(3 * _SMOOTHING * _FILTER_FPS)
    kernel = np.exp(-0.5 * np.linspace(-3, 3, 2 * half + 1) ** 2)
    for column, rest in zip(line.T, (values - line).T, strict=True):
        padded = np.pad(np.interp(grid, times, rest), half, "reflect", reflect_type="odd")
        column[:] += np.interp(times, grid, np.convolve(padded, kernel / kernel.sum(), "valid"))
    return line
