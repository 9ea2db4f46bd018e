"""Retargets a motion from one skeleton onto another."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from osteo._anatomy.figure import Figure
from osteo._anatomy.humanoid import Body, Parts
from osteo._anatomy.parts import FoundParts, find_parts
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._base.progress import reporting
from osteo._base.report import Finding, Report
from osteo._errors import InputError
from osteo._model.clip import Clip
from osteo._model.mesh import Mesh, join
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton
from osteo._model.track import frame_times
from osteo._motion import leftovers, one_build, pairing, upright
from osteo._motion.body_retarget import BodyRetarget, Settings
from osteo._motion.calibration import starts_with_calibration
from osteo._motion.clips.keys import skeleton_of
from osteo._motion.gathering import gather
from osteo._motion.match import Match, match_found, pairs_of, resolve_match
from osteo._motion.matched_body import MatchedBody
from osteo._motion.standing import infer_t_pose
from osteo.ik._posture import relink

_LEAST_FPS = 30
_FRAMES_SURVEYED = 500  # The rest pose and the up axis are judged from this many frames at most.


def retarget(
    clip: Clip,
    skeleton: Skeleton,
    *,
    match: Match | None = None,
    lock_feet: bool = True,
    fps: float | None = None,
    up: ArrayLike | None = None,
    lock_hands: bool | None = None,
    keep_arms_out: bool = False,
    mesh: Mesh | Sequence[Mesh] | None = None,
    progress: Callable[[float], object] | None = None,
) -> Clip:
    """Returns a new clip with the clip's motion on another skeleton.

    The two are bodies on two legs, or both on four, or any skeletons of one build. They may differ
    in rest pose, units and axes. The motion starts where the target stands, and its travel is
    scaled by the ratio of the legs' lengths. The new clip's report gives each contact of a foot,
    any guess, and whatever was left still.

    Args:
        clip: The source motion.
        skeleton: The target skeleton.
        match: By body part, the source's joint and the target's. Default: from `match_joints`.
        lock_feet: Hold each foot still while the source's foot is planted, and its sole up.
        fps: Keys per second. Default: the clip's own key times, or 30 if those are sparse.
        up: The up direction in the clip's model space. Default: that of its rest pose, unless the
            motion plainly stands along another axis. The report says so if there is a doubt.
        lock_hands: Let hands meet each other and the floor where the source's do. Default: as
            `lock_feet`.
        keep_arms_out: Push the arms out of the trunk, for a body that is stouter than the source.
        mesh: The target's mesh or meshes at rest, which show its soles and its trunk. Default:
            those are guessed from the skeleton.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels the call.

    Raises:
        InputError: The skeletons cannot be matched; the message lists what is missing.
    """
    with reporting(progress) as span:
        source = skeleton_of(clip)
        expect.instance("skeleton", skeleton, Skeleton)
        flags = {
            "lock_feet": expect.flag("lock_feet", lock_feet),
            "lock_hands": expect.flag(
                "lock_hands", lock_feet if lock_hands is None else lock_hands
            ),
            "keep_arms_out": expect.flag("keep_arms_out", keep_arms_out),
        }
        meshes = (
            []
            if mesh is None
            else [expect.instance("mesh", one, Mesh) for one in expect.one_or_more(mesh)]
        )
        if up is not None:
            arrays.direction("up", up)
        found, same_build = (
            (find_parts(source), find_parts(skeleton)),
            pairing.same_build(source, skeleton),
        )
        is_replica = one_build.is_replica(source, skeleton, same_build)
        times, findings = _key_times(clip, fps)
        is_automatic = match is None or pairs_of(match) == _automatic_match(
            (source, skeleton), found
        )
        if match is None:
            match = match_found((source, skeleton), found)
        if same_build and not any("" not in pair for pair in pairs_of(match).values()):
            result, transfer = one_build.retarget(
                clip, skeleton, same_build, times, span.part(0, 0.9)
            )
            findings += leftovers.left_still(clip, transfer, transfer.paired)
        else:
            parts = resolve_match(match, source, skeleton)
            if is_automatic and not same_build:
                findings += leftovers.guessed_match(found)
            # A part that the user has left out of the match is not paired by its name after all.
            left_out = {
                joint for part, joint in found[1].parts.items() if part in found[0].parts
            } - {*parts[1].values()}
            same_build = {
                joint: other for joint, other in same_build.items() if joint not in left_out
            }
            on_four_legs = found[0].on_four_legs and found[1].on_four_legs
            own, sample = _source_body(
                clip, found[0].figure, parts[0], times, on_four_legs=on_four_legs
            )
            vertices = join(meshes)[0].astype(float) if meshes else None
            target = MatchedBody(
                found[1].figure, parts[1], on_four_legs=on_four_legs, vertices=vertices
            )
            surveyed = own.skeleton.skinning_matrices(
                sample(slice(None, None, 1 + len(times) // _FRAMES_SURVEYED))
            )
            axes, guesses = upright.axes_of_motion(
                own, surveyed, up, has_rest=own.original is source
            )
            if (
                is_replica and up is None
            ):  # A motion stands in its own skeleton's space as it should.
                axes, guesses = own.axes, [guess for guess in guesses if guess.severity == "note"]
            is_upright = own.original is source and bool(axes[:, 1] @ own.up > 0.99)
            work = BodyRetarget(
                own,
                target,
                sample,
                times,
                Settings(
                    turn=target.axes @ axes.T,
                    surveyed=surveyed,
                    displaced=_displaced(clip),
                    same_build=same_build if own.original is source else {},
                    is_replica=is_replica and is_upright,
                    rest_floor=own.floor if is_upright else None,
                    vertices=vertices,
                    **flags,
                ),
                span.part(0.05, 0.45),
            )
            result = gather(skeleton, times, work.poses(span.part(0.5, 0.95)), clip.name)
            findings += [
                *guesses,
                *work.findings(),
                *leftovers.left_still(clip, work.transfer, work.moved),
            ]
            findings += [] if same_build else leftovers.unmatched_fingers(own, target)
        result._report = Report(tuple(sorted(findings, key=lambda f: f.severity == "note")))
        return result


def _automatic_match(
    skeletons: tuple[Skeleton, Skeleton], found: tuple[FoundParts, FoundParts]
) -> Match | None:
    try:
        return match_found(skeletons, found)
    except InputError:
        return None


def _key_times(clip: Clip, fps: float | None) -> tuple[Doubles, list[Finding]]:
    """Returns the times of the new clip's keys, and a finding if the first is left out."""
    times, findings = clip.times, []
    if starts_with_calibration(clip):
        message = "the first frame is a calibration pose, and was left out"
        times, findings = times[1:], [Finding(kind="calibration_pose", message=message)]
    steps = np.diff(times)
    if fps is not None or steps.max(initial=0) > 1.3 / _LEAST_FPS or steps.min(initial=1) < 1e-3:
        rate = _LEAST_FPS if fps is None else arrays.number("fps", fps, 1, 1000)
        times = frame_times(times[0], times[-1], rate)
    return times, findings


def _displaced(clip: Clip) -> set[int]:
    """Returns the joints that the clip ever turns or moves from rest."""
    turned = {j for j, track in clip.rotations.items() if np.abs(track.values[:, 1:]).max() > 1e-6}
    return turned | {
        j for j, track in clip.translations.items() if np.abs(track.values).max() > 1e-9
    }


def _source_body(
    clip: Clip, figure: Figure, parts: Parts, times: Doubles, *, on_four_legs: bool
) -> tuple[MatchedBody, Callable[[slice], Pose]]:
    """Returns the source's body, and a function that gives its poses for some of the times.

    A body whose rest pose does not stand is given a T-pose for its rest.
    """
    given = figure.skeleton
    if on_four_legs or Body(given).stands(parts):
        body = MatchedBody(figure, parts, on_four_legs=on_four_legs)
        return body, lambda frames: relink(clip.sample(times[frames]), given, body.skeleton)
    surveyed = clip.sample(times[:: 1 + len(times) // _FRAMES_SURVEYED])
    standing, t_pose = infer_t_pose(given, parts, given.skinning_matrices(surveyed))
    body, to_joints = (
        MatchedBody(Figure(standing), parts),
        np.linalg.inv(t_pose) @ standing.joint_matrices(),
    )

    def sample(frames: slice) -> Pose:
        return body.skeleton.pose_from_matrices(
            given.skinning_matrices(clip.sample(times[frames])) @ to_joints
        )

    return body, sample
