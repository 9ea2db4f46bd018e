"""Retargets a motion from one skeleton onto another.

Each matched joint takes its source's rotation in model space. That rotation is measured from a rest
pose in which the target's limbs are aligned with the source's, so differences in rest pose, bone
roll and twist bones do not matter.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from osteo import rotations
from osteo._anatomy.hand import FINGERS, Hand
from osteo._anatomy.humanoid import ARM, LEG, SIDES, Body
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._base.report import Finding, Report
from osteo._base.words import listed
from osteo._errors import InputError
from osteo._model.clip import Clip
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton
from osteo._model.track import frame_times
from osteo._motion import contacts, feet, upright
from osteo._motion.biped import Biped, shortest_arc
from osteo._motion.match import Match, match_joints, resolve_match
from osteo._motion.standing import infer_t_pose

_LEAST_FPS = 30


def retarget(
    clip: Clip,
    skeleton: Skeleton,
    *,
    match: Match | None = None,
    lock_feet: bool = True,
    fps: float | None = None,
    up: ArrayLike | None = None,
) -> Clip:
    """Returns a new clip with the clip's motion on another skeleton.

    The two skeletons may differ in rest pose, units and axes. The motion starts where the target
    stands, and its travel is scaled by the ratio of the legs' lengths. The new clip's report gives
    each contact of a foot, with its slide before and after locking.

    Args:
        clip: The source motion, of a body that stands on two legs.
        skeleton: The target skeleton.
        match: By body part, the source's joint and the target's. Default: from `match_joints`.
        lock_feet: Hold each foot still while the source's foot is planted.
        fps: Keys per second. Default: the clip's own key times, or 30 if those are sparse.
        up: The up direction in the clip's model space. Default: that of its rest pose, unless the
            motion plainly stands along another axis. The report says so if there is a doubt.

    Raises:
        InputError: The skeletons cannot be matched; the message lists what is missing.
    """
    if (own := expect.instance("clip", clip, Clip).skeleton) is None:
        raise InputError(f"the clip {clip.name!r} moves no joint")
    expect.instance("skeleton", skeleton, Skeleton)
    parts = resolve_match(match_joints(own, skeleton) if match is None else match, own, skeleton)
    times, lock_feet = clip.times, expect.flag("lock_feet", lock_feet)
    if (
        fps is not None
        or np.diff(times).max(initial=0) > 1.3 / _LEAST_FPS
        or np.diff(times).min(initial=1) < 1e-3
    ):
        rate = _LEAST_FPS if fps is None else arrays.number("fps", fps, 1, 1000)
        times = frame_times(times[0], times[-1], rate)

    skinning = own.skinning_matrices(clip.sample(times))
    if not (has_rest := Body(own).stands(parts[0])):
        own, skinning = infer_t_pose(own, parts[0], skinning)
    source, target = Biped(own, parts[0]), Biped(skeleton, parts[1])
    axes, guesses = upright.axes_of_motion(source, skinning, up, has_rest=bool(has_rest))
    guesses += _unmatched_fingers(source, target)
    motion = _SourceMotion(source, skinning, target.axes @ axes.T)
    foot_contacts = contacts.find_contacts(
        source, motion.heads, motion.tails, times, target.axes[:, 1]
    )
    pose = _pose_from_rotations(target, dict(_model_rotations(source, target, motion)))
    _add_root_motion(source, target, motion, foot_contacts.floor, pose)
    findings = feet.lock_contacts(target, pose, times, foot_contacts, lock=lock_feet)
    if target.body.parents != skeleton.parents.tolist():
        pose = skeleton.pose_from_matrices(target.skeleton.joint_matrices(pose))
    result = Clip.from_poses(skeleton, times, pose, name=clip.name)
    result._report = Report(
        tuple(sorted([*guesses, *findings], key=lambda f: f.severity == "note"))
    )
    return result


def _unmatched_fingers(source: Biped, target: Biped) -> list[Finding]:
    """Warns if a hand has several unmatched fingers on both skeletons.

    There is no warning if all of them can be identified, since the user then left them out.
    """
    joints: list[int] = []
    for side in SIDES:
        spare, has_unidentified = [], False
        for biped in (source, target):
            wrist = biped.parts.get("hand" + side, biped.parts["lower_arm" + side])
            hand = Hand(biped.body, wrist)
            spare.append(hand.chains(without=biped.parts.values()))
            found = hand.fingers().values() if "hand" + side in biped.parts else ()
            known = {*biped.parts.values(), *(joint for chain in found for joint in chain)}
            has_unidentified |= bool(hand.chains(without=known))
        if has_unidentified and min(map(len, spare)) > 1:
            joints += (chain[0] for chain in spare[1])
    names = listed([target.original.names[joint] for joint in joints])
    finding = Finding(
        kind="unmatched_fingers",
        message=f"the fingers at {names} were not matched, and keep still; add them to the match",
        severity="warning",
        joints=np.array(joints, np.int32),
    )
    return [finding] if joints else []


class _SourceMotion:
    """The source's posed joints at each frame, rotated into the target's up and forward axes."""

    def __init__(self, source: Biped, skinning: Doubles, source_to_target: Doubles) -> None:
        self.rest_hips = source_to_target @ source.hips
        self.heads, self.tails = (points @ source_to_target.T for points in source.posed(skinning))
        self.joint_rotations = source_to_target @ rotations.to_matrix(
            rotations.from_matrix(skinning[..., :3, :3])
        )


def _model_rotations(
    source: Biped, target: Biped, motion: _SourceMotion
) -> Iterator[tuple[int, Doubles]]:
    """Yields target joints, each with (frames, 3, 3) rotations from its rest in model space."""
    facing = source.axes @ target.axes.T
    for top, bottom in (("hips", "chest"), ("chest", "head")):
        if bottom in target.parts:
            yield from (
                (j, rotation @ facing)
                for j, rotation in _chain_rotations(source, target, motion, top, bottom)
            )
    aligned = dict.fromkeys(target.parts, facing)
    for side in SIDES:
        aligned |= _align_limbs(source, target, side, facing)
    joint_rotations = {
        part: motion.joint_rotations[:, source.parts[part]] @ rest for part, rest in aligned.items()
    }
    for limb, side in ((limb, side) for limb in (ARM, LEG) for side in SIDES):
        # Re-aims each limb bone, since unmatched or translating joints would leave it a little off.
        rest = np.diff(
            target.limb_points(limb, side, target.original.heads, target.original.tails), axis=0
        )
        wanted = np.diff(source.limb_points(limb, side, motion.heads, motion.tails), axis=0)
        for part, bone, direction in zip(limb, rest, wanted, strict=False):
            joint_rotations[part + side] = (
                shortest_arc(joint_rotations[part + side] @ bone, direction)
                @ joint_rotations[part + side]
            )
    yield target.root, joint_rotations["hips"]
    yield from ((target.parts[part], rotation) for part, rotation in joint_rotations.items())


def _align_limbs(source: Biped, target: Biped, side: str, facing: Doubles) -> dict[str, Doubles]:
    """Returns by part the rotation that aligns the target's rest pose with the source's.

    Each bone's rotation is that of the bone before it, followed by the shortest arc that aligns it.
    """
    aligned: dict[str, Doubles] = {}
    for limb in (LEG, ARM):
        theirs, own = (
            np.diff(f.limb_points(limb, side, f.original.heads, f.original.tails), axis=0)
            for f in (source, target)
        )
        upper = shortest_arc(facing @ own[0], theirs[0]) @ facing
        lower = shortest_arc(upper @ own[1], theirs[1]) @ upper
        # Both feet lie flat at rest, however the knees are bent, unless the whole leg is splayed.
        end = (
            lower
            if limb == ARM
            else shortest_arc(facing @ own.sum(axis=0), theirs.sum(axis=0)) @ facing
        )
        aligned |= {
            part + side: rotation for part, rotation in zip(limb, (upper, lower, end), strict=True)
        }
    aligned["toes" + side] = aligned["foot" + side]

    def swung(rotation: Doubles, part: str, *following: str) -> Doubles:
        if (
            not (tips := [name + side for name in following if name + side in target.parts])
            or part + side not in target.parts
        ):
            return rotation
        theirs, own = (
            f.original.heads[f.parts[tips[0]]] - f.original.heads[f.parts[part + side]]
            for f in (source, target)
        )
        return shortest_arc(rotation @ own, theirs) @ rotation

    aligned["hand" + side] = swung(aligned["hand" + side], "hand", "middle_1", "index_1", "ring_1")
    for finger in FINGERS:
        rotation = aligned["hand" + side]
        for number in (1, 2, 3):
            rotation = aligned[f"{finger}_{number}{side}"] = swung(
                rotation, f"{finger}_{number}", f"{finger}_{number + 1}"
            )
    return {part: rotation for part, rotation in aligned.items() if part in target.parts}


def _chain_rotations(
    source: Biped, target: Biped, motion: _SourceMotion, top: str, bottom: str
) -> Iterator[tuple[int, Doubles]]:
    """Yields rotations for the target's joints between two parts, such as those of the spine.

    Each is interpolated from the source's chain, at the same fraction of the chain's length.
    """
    chains, places = [], []
    for biped in (source, target):
        chains.append(
            [biped.parts[top], *biped.body.chain_between(biped.parts[top], biped.parts[bottom])]
        )
        steps = (
            np.linalg.norm(np.diff(biped.original.heads[chains[-1]], axis=0), axis=1)
            + 1e-9 * biped.leg_length
        )
        ends = np.concatenate([[0], np.cumsum(steps)]) / (steps.sum() or 1)
        places.append(np.append((ends[:-1] + ends[1:]) / 2, 1))
    joint_rotations = rotations.from_matrix(motion.joint_rotations[:, chains[0]])
    for joint, place in zip(chains[1][1:-1], places[1][1:-1], strict=True):
        at = float(np.interp(place, places[0], np.arange(len(chains[0]))))
        yield (
            joint,
            rotations.to_matrix(
                rotations.slerp(
                    joint_rotations[:, int(at)], joint_rotations[:, int(np.ceil(at))], at % 1
                )
            ),
        )


def _pose_from_rotations(target: Biped, joint_rotations: dict[int, Doubles]) -> Pose:
    """Returns the pose for these model-space rotations. Other joints keep their local rest."""
    skeleton, frames = target.skeleton, len(joint_rotations[target.root])
    pose = Pose(np.tile([1.0, 0, 0, 0], (frames, len(skeleton), 1)))
    for joint, rotation in joint_rotations.items():
        above = next(
            (joint_rotations[j] for j in target.body.ancestry(joint)[1:] if j in joint_rotations),
            np.eye(3),
        )
        frame = rotations.to_matrix(skeleton.orientations[joint]) * np.sign(skeleton.scales[joint])
        pose.rotations[:, joint] = rotations.from_matrix(
            frame.T @ above.swapaxes(-1, -2) @ rotation @ frame
        )
    return pose


def _add_root_motion(
    source: Biped, target: Biped, motion: _SourceMotion, floor: float, pose: Pose
) -> None:
    """Adds root motion to `pose`: the source's hip path, scaled, from the target's place."""
    up, rest = target.axes[:, 1], target.original
    hips = np.mean([motion.heads[:, source.parts["upper_leg" + side]] for side in SIDES], axis=0)
    start = hips[0] - (hips[0] @ up) * up  # A capture may begin anywhere on its stage.
    rest_hips = motion.rest_hips - (motion.rest_hips @ up) * up
    origin = (
        rest_hips if np.linalg.norm(start - rest_hips) < source.leg_length else start
    ) + floor * up
    moves = (hips - origin) * target.leg_length / source.leg_length
    ankles = np.mean(
        [target.limb_points(LEG, side, rest.heads, rest.tails)[2] for side in SIDES], axis=0
    )
    wanted = target.hips + ((ankles - target.hips) @ up) * up + moves
    heads = target.skeleton.joint_matrices(pose)[..., :3, 3]
    feet.translate_root(
        target, pose, wanted - heads[:, [target.parts["upper_leg" + s] for s in SIDES]].mean(axis=1)
    )
