"""Motion from one skeleton onto another.

Each matched joint turns in model space as its source does. The turn is counted from a rest in which
the target's limbs have been swung to lie as the source's lie, so poses, rolls and twist bones at
rest do not matter.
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
from osteo._motion.figure import Figure, arc
from osteo._motion.match import Match, match_joints, resolve
from osteo._motion.standing import stand_up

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
    """The clip's motion on another skeleton, whatever their rest poses, units and axes.

    It starts where the target stands, and travels by the ratio of their legs. The new clip's report
    gives each contact of a foot, with its slide before and after.

    Args:
        clip: Of a body that stands on two legs.
        skeleton: The target.
        match: Default: from `match_joints`.
        lock_feet: Hold each foot still while the source's is planted.
        fps: Keys in a second. Default: at the clip's own, or 30 if those are sparse.
        up: In the clip's model space. Default: that of its rest pose, unless the motion plainly
            stands along another axis. The report says so if there is a doubt.

    Raises:
        InputError: The skeletons cannot be matched; the message lists what is missing.
    """
    if (own := expect.instance("clip", clip, Clip).skeleton) is None:
        raise InputError(f"the clip {clip.name!r} moves no joint")
    expect.instance("skeleton", skeleton, Skeleton)
    parts = resolve(match_joints(own, skeleton) if match is None else match, own, skeleton)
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
        own, skinning = stand_up(own, parts[0], skinning)
    source, target = Figure(own, parts[0]), Figure(skeleton, parts[1])
    axes, doubts = upright.axes_of_motion(source, skinning, up, has_rest=bool(has_rest))
    doubts += _unmatched_fingers(source, target)
    performance = Performance(source, skinning, target.axes @ axes.T)
    plants = contacts.find(source, performance.heads, performance.tails, times, target.axes[:, 1])
    pose = _posed(target, dict(_turns(source, target, performance)))
    _travel(source, target, performance, plants.floor, pose)
    findings = feet.hold(target, pose, times, plants, lock=lock_feet)
    if target.body.parents != skeleton.parents.tolist():
        pose = skeleton.pose_from_matrices(target.skeleton.joint_matrices(pose))
    result = Clip.from_poses(skeleton, times, pose, name=clip.name)
    result._report = Report(tuple(sorted([*doubts, *findings], key=lambda f: f.severity == "note")))
    return result


def _unmatched_fingers(source: Figure, target: Figure) -> list[Finding]:
    """Where both hands have fingers to spare, unless the user took known ones out of the match."""
    joints: list[int] = []
    for side in SIDES:
        spare, is_puzzle = [], False
        for figure in (source, target):
            wrist = figure.parts.get("hand" + side, figure.parts["lower_arm" + side])
            hand = Hand(figure.body, wrist)
            spare.append(hand.chains(without=figure.parts.values()))
            found = hand.fingers().values() if "hand" + side in figure.parts else ()
            known = {*figure.parts.values(), *(joint for chain in found for joint in chain)}
            is_puzzle |= bool(hand.chains(without=known))
        if is_puzzle and min(map(len, spare)) > 1:
            joints += (chain[0] for chain in spare[1])
    names = listed([target.given.names[joint] for joint in joints])
    finding = Finding(
        kind="unmatched_fingers",
        message=f"the fingers at {names} were not matched, and keep still; add them to the match",
        severity="warning",
        joints=np.array(joints, np.int32),
    )
    return [finding] if joints else []


class Performance:
    """The source's joints at each frame, turned so that its up and its ahead are the target's."""

    def __init__(self, source: Figure, skinning: Doubles, world: Doubles) -> None:
        self.home = world @ source.hips
        self.heads, self.tails = (points @ world.T for points in source.posed(skinning))
        self.turns = world @ rotations.to_matrix(rotations.from_matrix(skinning[..., :3, :3]))


def _turns(
    source: Figure, target: Figure, performance: Performance
) -> Iterator[tuple[int, Doubles]]:
    """By the target's joint, (frames, 3, 3) rotations from its rest in model space."""
    facing = source.axes @ target.axes.T
    for top, bottom in (("hips", "chest"), ("chest", "head")):
        if bottom in target.parts:
            yield from (
                (j, turn @ facing)
                for j, turn in _along_chain(source, target, performance, top, bottom)
            )
    aligned = dict.fromkeys(target.parts, facing)
    for side in SIDES:
        aligned |= _align_limbs(source, target, side, facing)
    turns = {
        part: performance.turns[:, source.parts[part]] @ rest for part, rest in aligned.items()
    }
    for limb, side in ((limb, side) for limb in (ARM, LEG) for side in SIDES):
        # Joints between the matched ones, and those that slide, would leave the limb a little off.
        rest = np.diff(target.limb(limb, side, target.given.heads, target.given.tails), axis=0)
        wanted = np.diff(source.limb(limb, side, performance.heads, performance.tails), axis=0)
        for part, bone, way in zip(limb, rest, wanted, strict=False):
            turns[part + side] = arc(turns[part + side] @ bone, way) @ turns[part + side]
    yield target.root, turns["hips"]
    yield from ((target.parts[part], turn) for part, turn in turns.items())


def _align_limbs(source: Figure, target: Figure, side: str, facing: Doubles) -> dict[str, Doubles]:
    """By part, the rotation from the target's rest to the source's. Each is the least from the one
    before."""
    aligned: dict[str, Doubles] = {}
    for limb in (LEG, ARM):
        theirs, own = (
            np.diff(f.limb(limb, side, f.given.heads, f.given.tails), axis=0)
            for f in (source, target)
        )
        upper = arc(facing @ own[0], theirs[0]) @ facing
        lower = arc(upper @ own[1], theirs[1]) @ upper
        # Both feet lie flat at rest, however the knees are bent, unless the whole leg is splayed.
        end = lower if limb == ARM else arc(facing @ own.sum(axis=0), theirs.sum(axis=0)) @ facing
        aligned |= {part + side: turn for part, turn in zip(limb, (upper, lower, end), strict=True)}
    aligned["toes" + side] = aligned["foot" + side]

    def swung(turn: Doubles, part: str, *following: str) -> Doubles:
        if (
            not (tips := [name + side for name in following if name + side in target.parts])
            or part + side not in target.parts
        ):
            return turn
        theirs, own = (
            f.given.heads[f.parts[tips[0]]] - f.given.heads[f.parts[part + side]]
            for f in (source, target)
        )
        return arc(turn @ own, theirs) @ turn

    aligned["hand" + side] = swung(aligned["hand" + side], "hand", "middle_1", "index_1", "ring_1")
    for finger in FINGERS:
        turn = aligned["hand" + side]
        for number in (1, 2, 3):
            turn = aligned[f"{finger}_{number}{side}"] = swung(
                turn, f"{finger}_{number}", f"{finger}_{number + 1}"
            )
    return {part: turn for part, turn in aligned.items() if part in target.parts}


def _along_chain(
    source: Figure, target: Figure, performance: Performance, top: str, bottom: str
) -> Iterator[tuple[int, Doubles]]:
    """Each joint between turns as the source's chain does, at the same share of its length."""
    chains, places = [], []
    for figure in (source, target):
        chains.append(
            [figure.parts[top], *figure.body.between(figure.parts[top], figure.parts[bottom])]
        )
        steps = (
            np.linalg.norm(np.diff(figure.given.heads[chains[-1]], axis=0), axis=1)
            + 1e-9 * figure.leg_length
        )
        ends = np.concatenate([[0], np.cumsum(steps)]) / (steps.sum() or 1)
        places.append(np.append((ends[:-1] + ends[1:]) / 2, 1))
    turns = rotations.from_matrix(performance.turns[:, chains[0]])
    for joint, place in zip(chains[1][1:-1], places[1][1:-1], strict=True):
        at = float(np.interp(place, places[0], np.arange(len(chains[0]))))
        yield (
            joint,
            rotations.to_matrix(
                rotations.slerp(turns[:, int(at)], turns[:, int(np.ceil(at))], at % 1)
            ),
        )


def _posed(target: Figure, turns: dict[int, Doubles]) -> Pose:
    """The other joints stay as they are to their parents."""
    skeleton, frames = target.skeleton, len(turns[target.root])
    pose = Pose(np.tile([1.0, 0, 0, 0], (frames, len(skeleton), 1)))
    for joint, turn in turns.items():
        above = next((turns[j] for j in target.body.line(joint)[1:] if j in turns), np.eye(3))
        frame = rotations.to_matrix(skeleton.orientations[joint]) * np.sign(skeleton.scales[joint])
        pose.rotations[:, joint] = rotations.from_matrix(
            frame.T @ above.swapaxes(-1, -2) @ turn @ frame
        )
    return pose


def _travel(
    source: Figure, target: Figure, performance: Performance, floor: float, pose: Pose
) -> None:
    """The point between the hips goes as the source's does, from where the target stands."""
    up, rest = target.axes[:, 1], target.given
    hips = np.mean(
        [performance.heads[:, source.parts["upper_leg" + side]] for side in SIDES], axis=0
    )
    start = hips[0] - (hips[0] @ up) * up  # A capture may begin anywhere on its stage.
    home = performance.home - (performance.home @ up) * up
    origin = (home if np.linalg.norm(start - home) < source.leg_length else start) + floor * up
    moves = (hips - origin) * target.leg_length / source.leg_length
    ankles = np.mean([target.limb(LEG, side, rest.heads, rest.tails)[2] for side in SIDES], axis=0)
    wanted = target.hips + ((ankles - target.hips) @ up) * up + moves
    heads = target.skeleton.joint_matrices(pose)[..., :3, 3]
    feet.shift(
        target, pose, wanted - heads[:, [target.parts["upper_leg" + s] for s in SIDES]].mean(axis=1)
    )
