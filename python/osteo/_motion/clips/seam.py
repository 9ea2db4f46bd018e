"""Closes a loop: makes a clip end in the pose and at the speed that it starts with."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from osteo import rotations
from osteo._anatomy.figure import Segments
from osteo._base.arrays import Doubles
from osteo._base.report import Finding
from osteo._model.blocks import frame_blocks
from osteo._model.clip import Clip
from osteo._model.pose import Pose
from osteo._model.track import Track
from osteo._motion.clips import keys
from osteo._motion.clips.travel import Travel
from osteo.ik import Effector, TwoBone
from osteo.ik._posture import relink

_EASING = 0.15  # A difference in velocity is eased out over this many seconds on each side.
_DRIFT = 0.1  # Less travel than this many leg lengths is drift, which is closed too.
_PLANTED, _SWINGING = 0.3, 1.0  # The speeds of a foot, in leg lengths a second.
_SLIDE = 0.02  # A planted foot that is moved by more leg lengths than this gets a warning.


def closed(clip: Clip, travel: Travel | None, findings: Sequence[Finding]) -> Clip:
    """Returns the clip with the difference between its ends spread over its length."""
    times = keys.dense_times(clip)
    ramp, kink = times / times[-1], _kink(times)
    shapes = {name: _closed_shape(track, times) for name, track in clip.shapes.items()}
    if travel is None:
        return keys.remade(clip, {}, shapes, findings)

    skeleton, edge_times = travel.skeleton, times[[0, 1, -2, -1]]
    edges = clip.sample(edge_times)
    shift, goal = _end_pose(travel, edges)
    turn = _turn(edges.rotations[3], goal.rotations)
    spin = _turn(*edges.rotations[:2]) / times[1]
    spin -= _turn(*edges.rotations[2:]) / (times[-1] - times[-2])
    feet = [_Foot(clip, travel, leg, times, shift) for leg in travel.figure.legs if leg.end >= 0]

    def poses(block: slice) -> Pose:
        pose = clip.sample(times[block])
        along, bend = ramp[block, None, None], kink[block, None, None]
        change = rotations.from_vector(along * turn + bend * spin)
        pose.rotations = rotations.multiply(change, pose.rotations)
        for channel in ("translations", "scales"):
            values, own = getattr(pose, channel), getattr(edges, channel)
            values += along * (getattr(goal, channel) - own[3]) + bend * _jolt(edge_times, own)
        pose = relink(pose, skeleton, travel.figure.linked)
        for foot in feet:
            pose = foot.held(pose, block)
        return relink(pose, travel.figure.linked, skeleton)

    tracks = keys.rekeyed(clip, times, range(len(skeleton)), poses)
    if (slide := max((foot.slide for foot in feet), default=0)) > _SLIDE * travel.length:
        message = f"closing the loop of {clip.name!r} moves a planted foot by {slide:.3g}"
        warning = Finding(kind="loop_slide", message=message, severity="warning", value=slide)
        findings = [*findings, warning]
    return keys.remade(clip, tracks, shapes, findings)


class _Foot:
    """A foot's path with the difference between its ends made up only while it swings.

    Attributes:
        slide: How far the foot has been moved while planted, in the frames solved so far.
    """

    def __init__(
        self, clip: Clip, travel: Travel, leg: Segments, times: Doubles, shift: Doubles
    ) -> None:
        self._skeleton, self._joint = travel.figure.linked, leg.end
        effector = Effector(leg.end, offset=(0, 0, 0))
        self._solver = TwoBone(self._skeleton, leg.joints[0], leg.joints[1], effector=effector)
        matrices = np.concatenate([
            travel.skeleton.joint_matrices(clip.sample(times[block]))[:, leg.end].copy()
            for block in frame_blocks(len(times), len(travel.skeleton))
        ])  # fmt: skip
        points, turns = matrices[:, :3, 3], rotations.from_matrix(matrices[:, :3, :3])
        steps = np.diff(times)
        speeds = np.linalg.norm(np.diff(points, axis=0), axis=1) / steps / travel.length
        swing = np.clip((speeds - _PLANTED) / (_SWINGING - _PLANTED), 0, 1)
        progress = np.r_[0, np.cumsum((swing * np.minimum(speeds, 3) + 1e-4) * steps)]
        progress /= progress[-1]
        self._planted = np.r_[swing[0], swing] == 0
        # The correction is zero, on average, where the foot is planted.
        progress -= progress[self._planted].mean() if self._planted.any() else 0

        ends = [0, 1, -2, -1]
        gap, jolt = points[0] + shift - points[-1], _jolt(times[ends], points[ends])
        moves = np.outer(progress, gap) + np.outer(_kink(times), min(swing[0], swing[-1]) * jolt)
        change = rotations.from_vector(np.outer(progress, _turn(turns[-1], turns[0])))
        self._points, self._turns = points + moves, rotations.multiply(change, turns)
        held = self._planted[1:] & self._planted[:-1]
        self.slide = float(np.diff(progress)[held].sum() * np.linalg.norm(gap))

    def held(self, pose: Pose, block: slice) -> Pose:
        """Returns the poses of a block of frames, with the foot kept on its path by IK."""
        pose = self._solver.solve(self._points[block], start=pose).pose
        reached = self._skeleton.joint_matrices(pose)[:, self._joint]
        back = rotations.inverse(rotations.from_matrix(reached[:, :3, :3]))
        pose.rotations[:, self._joint] = rotations.multiply(
            pose.rotations[:, self._joint], rotations.multiply(back, self._turns[block])
        )
        misses = np.linalg.norm(reached[:, :3, 3] - self._points[block], axis=1)
        self.slide = max(self.slide, float(misses[self._planted[block]].max(initial=0)))
        return pose


def _end_pose(travel: Travel, edges: Pose) -> tuple[Doubles, Pose]:
    """Returns the loop's travel, and its first pose moved on by that."""
    first, last = travel.skeleton.joint_matrices(edges[::3])
    shift = travel.position(last) - travel.position(first)
    shift *= np.linalg.norm(shift) > _DRIFT * travel.length
    # A joint outside the body, such as a root, is moved on only if it has come along.
    moves = last[:, :3, 3] - first[:, :3, 3]
    follows = np.linalg.norm(moves - shift, axis=1) < np.linalg.norm(moves, axis=1)
    first[travel.body | follows, :3, 3] += shift
    goal, same = travel.skeleton.pose_from_matrices(first), edges[0]
    return shift, Pose(same.rotations, goal.translations, same.scales)


def _closed_shape(track: Track, times: Doubles) -> Track:
    if track.interpolation == "step":
        return Track(track.times, np.r_[track.values[:-1], track.values[0]], interpolation="step")
    values = track.sample(times)
    # A shape is kept within the values that it had, so that a blink does not go below zero.
    ramped = values + times / times[-1] * (values[0] - values[-1])
    return Track(times, np.clip(ramped, values.min(), values.max()))


def _kink(times: Doubles) -> Doubles:
    """Returns a curve that is zero at both ends, with slopes of -1/2 and 1/2 there."""
    distance = np.minimum(times, times[-1] - times)
    fade = np.maximum(1 - distance / min(_EASING, times[-1] / 2), 0)
    curve: Doubles = -0.5 * distance * fade**2
    return curve


def _jolt(times: Doubles, values: Doubles) -> Doubles:
    """Returns the first velocity less the last, given the first two and the last two frames."""
    first = (values[1] - values[0]) / (times[1] - times[0])
    jolt: Doubles = first - (values[3] - values[2]) / (times[3] - times[2])
    return jolt


def _turn(start: Doubles, end: Doubles) -> Doubles:
    return rotations.to_vector(rotations.multiply(end, rotations.inverse(start)))
