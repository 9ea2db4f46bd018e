"""Holds a retargeted motion's feet where they are planted."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from osteo import rotations
from osteo._anatomy.humanoid import LEG, SIDES
from osteo._base.arrays import Doubles
from osteo._base.report import Finding
from osteo._base.words import counted
from osteo._model.pose import Pose
from osteo._motion.contacts import Plants, runs
from osteo._motion.figure import Figure, unit
from osteo.ik import Effector, TwoBone

_FADE, _SINKING = 0.25, 0.15  # Seconds: to let a foot go, and for the hips to come down to one.
_SLACK = 0.5  # How much of its bend a leg may give up. A knee pops as the last of it goes.
_LEAST_BEND = np.radians(10)  # Ahead, before the solve, so that a straight knee knows its way.


def hold(
    figure: Figure, pose: Pose, times: Doubles, plants: Plants, *, lock: bool
) -> list[Finding]:
    """Changes the pose."""
    if plants.in_place:
        return [Finding(kind="in_place", message="it walks in place, so its feet are not locked")]
    before = {side: _corners(figure, pose, side)[2] for side in SIDES}
    if lock and any(plants.ankles.values()):
        toes = {
            s: figure.skeleton.joint_matrices(pose)[:, figure.parts["toes" + s], :3, 3]
            for s in plants.toes
        }
        goals = {
            s: before[s] + _offsets(figure, before[s], toes.get(s), times, plants, s) for s in SIDES
        }
        _lower_hips(figure, pose, times, goals)
        for side, goal in goals.items():
            _reach(figure, pose, side, goal)
    after = {side: _corners(figure, pose, side)[2] for side in SIDES}
    return list(_findings(figure, times, plants, before, after))


def shift(figure: Figure, pose: Pose, moves: Doubles) -> None:
    """Moves the whole body, in model space."""
    frame = figure.skeleton.joint_matrices()[figure.root, :3, :3]
    pose.translations[:, figure.root] += moves @ np.linalg.pinv(frame).T


def _corners(figure: Figure, pose: Pose, side: str) -> list[Doubles]:
    rest, skinning = figure.given, figure.skeleton.skinning_matrices(pose)
    joints = [figure.parts[part + side] for part in (*LEG[:2], LEG[1])]
    corners = figure.limb(LEG, side, rest.heads, rest.tails)
    return [
        skinning[:, joint, :3] @ [*point, 1] for joint, point in zip(joints, corners, strict=True)
    ]


def _offsets(
    figure: Figure, ankle: Doubles, toe: Doubles | None, times: Doubles, plants: Plants, side: str
) -> Doubles:
    """How far the ankle must move at each frame."""
    up, offsets = figure.axes[:, 1], np.full(ankle.shape, np.nan)
    floor = figure.limb(LEG, side, figure.given.heads, figure.given.tails)[2] @ up
    free = np.ones(len(times), bool)
    for run in plants.ankles[side]:
        place = np.median(ankle[run], axis=0)
        grounded = plants.grounded[side][run].mean() > 0.5 or place @ up < floor
        offsets[run] = place + grounded * (floor - place @ up) * up - ankle[run]
        free[np.searchsorted(times, times[run.start] - _FADE) : run.stop] = False
    rolling = np.zeros_like(free)
    for run in plants.toes.get(side, []):
        rolling[run] = free[run]
    for run in runs(rolling) if toe is not None else ():  # The heel is up, and the toe stays.
        assert toe is not None
        last = run.start - 1
        held = (
            toe[last] + offsets[last]
            if last >= 0 and np.isfinite(offsets[last, 0])
            else np.median(toe[run], axis=0)
        )
        offsets[run] = held - toe[run]

    held_now = np.isfinite(offsets[:, 0])
    for gap in runs(~held_now):
        offsets[gap] = 0
        ends = [end for end in (gap.start - 1, gap.stop) if 0 <= end < len(times)]
        span = min(_FADE, times[ends[1]] - times[ends[0]]) if len(ends) == 2 else _FADE
        for end in ends:
            since = (times[gap] - times[end])[:, None]
            t = np.clip(1 - np.abs(since) / span, 0, 1)
            offsets[gap] += t * t * (3 - 2 * t) * offsets[end]
            inner = end + (1 if end == gap.stop else -1)
            if 0 <= inner < len(times) and held_now[inner]:  # It leaves at the speed it had.
                speed = (offsets[inner] - offsets[end]) / (times[inner] - times[end])
                offsets[gap] += t**3 * since * speed
    lifted: Doubles = offsets + np.maximum(floor - (ankle + offsets) @ up, 0)[:, None] * up
    return lifted


def _lower_hips(figure: Figure, pose: Pose, times: Doubles, goals: dict[str, Doubles]) -> None:
    """By as much as the legs need to reach, and smoothly."""
    up, need = figure.axes[:, 1], np.zeros(len(times))
    for side, goal in goals.items():
        hip, knee, ankle = _corners(figure, pose, side)
        length, now = (
            np.linalg.norm([knee - hip, ankle - knee], axis=2).sum(axis=0),
            np.linalg.norm(ankle - hip, axis=1),
        )
        reach, height = now + _SLACK * (length - now), (hip - goal) @ up
        room = reach**2 - ((hip - goal) ** 2).sum(axis=1) + height**2
        need = np.maximum(need, np.minimum(height - np.sqrt(np.maximum(room, 0)), 0.5 * length))
    half = max(round(_SINKING / np.diff(times).mean()), 1)
    most = sliding_window_view(np.pad(need, half, "edge"), 2 * half + 1).max(axis=1)
    window = np.hanning(2 * half + 3)[1:-1]
    shift(
        figure,
        pose,
        -np.convolve(np.pad(most, half, "edge"), window / window.sum(), "valid")[:, None] * up,
    )


def _reach(figure: Figure, pose: Pose, side: str, goal: Doubles) -> None:
    """The foot stays turned as it was."""
    skeleton, (upper, lower) = figure.skeleton, (figure.parts[part + side] for part in LEG[:2])
    matrices, (hip, knee, ankle) = skeleton.joint_matrices(pose), _corners(figure, pose, side)
    hinge = unit(skeleton.skinning_matrices(pose)[:, upper, :3, :3] @ figure.axes[:, 0])
    thigh, shin = unit(knee - hip), unit(ankle - knee)
    bend = np.arctan2((np.cross(thigh, shin) * hinge).sum(axis=1), (thigh * shin).sum(axis=1))
    lacking = np.where(bend > -np.pi / 2, np.maximum(_LEAST_BEND - bend, 0), 0)
    own = unit((np.linalg.pinv(matrices[:, lower, :3, :3]) @ hinge[..., None])[..., 0]) * np.sign(
        skeleton.scales[lower].prod()
    )
    pose.rotations[:, lower] = rotations.multiply(
        pose.rotations[:, lower], rotations.from_vector(own * lacking[:, None])
    )

    foot = figure.parts.get("foot" + side)
    effector = lower if foot is None else Effector(foot, offset=(0, 0, 0))
    pose.rotations = (
        TwoBone(skeleton, upper, lower, effector=effector).solve(goal, start=pose).pose.rotations
    )
    if foot is not None:
        change = (
            np.linalg.pinv(skeleton.joint_matrices(pose)[:, foot, :3, :3])
            @ matrices[:, foot, :3, :3]
        )
        pose.rotations[:, foot] = rotations.multiply(
            pose.rotations[:, foot], rotations.from_matrix(change)
        )


def _findings(
    figure: Figure,
    times: Doubles,
    plants: Plants,
    before: dict[str, Doubles],
    after: dict[str, Doubles],
) -> Iterator[Finding]:
    each, slides = [], []
    for side in SIDES:
        joint = figure.parts.get("foot" + side, figure.parts["lower_leg" + side])
        for run in plants.ankles[side]:
            slides.append(
                [
                    float(np.linalg.norm(own[side][run] - own[side][run.start], axis=1).max())
                    for own in (before, after)
                ]
            )
            when = f"from {times[run][0]:.2f} to {times[run][-1]:.2f} s"
            message = (
                f"{figure.given.names[joint]} is planted {when}: it slid {slides[-1][0]:.2g} "
                f"units, and now {slides[-1][1]:.2g}"
            )
            each.append(
                Finding(
                    kind="contact",
                    message=message,
                    joints=np.array([joint], np.int32),
                    value=slides[-1][1],
                )
            )
    if not slides:
        yield Finding(kind="no_contacts", message="no foot is ever planted, so none is locked")
        return
    first, last = np.max(slides, axis=0).tolist()
    shares = (
        f"{first / figure.leg_length:.2%} of the leg's length, and now by "
        f"{last / figure.leg_length:.2%}"
    )
    yield Finding(
        kind="foot_slide",
        message=f"in {counted(len(slides), 'contact')}, feet slid by up to {shares}",
        value=last,
    )
    yield from each
