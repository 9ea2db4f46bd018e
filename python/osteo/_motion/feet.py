"""Footskate cleanup: two-bone IK holds a retargeted motion's feet still during their contacts."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from osteo import rotations
from osteo._anatomy.build import unit
from osteo._anatomy.humanoid import LEG, SIDES
from osteo._base.arrays import Doubles
from osteo._base.report import Finding
from osteo._base.words import counted
from osteo._model.pose import Pose
from osteo._motion.biped import Biped
from osteo._motion.contacts import FootContacts, runs
from osteo.ik import Effector, TwoBone

# The seconds over which a foot's lock fades out, and over which the hips sink to reach a foot.
_FADE_SECONDS, _SINK_SECONDS = 0.25, 0.15
# The fraction of its slack that a leg may straighten by. A knee pops as the leg becomes straight.
_SLACK = 0.5
# Knees are bent forwards by this much before the IK solve, so that a straight one bends correctly.
_LEAST_BEND = np.radians(10)


def lock_contacts(
    biped: Biped, pose: Pose, times: Doubles, foot_contacts: FootContacts, *, lock: bool
) -> list[Finding]:
    """Locks the planted feet in `pose`, in place, if `lock`. Returns findings on sliding."""
    if foot_contacts.in_place:
        return [Finding(kind="in_place", message="it walks in place, so its feet are not locked")]
    before = {side: _leg_points(biped, pose, side)[2] for side in SIDES}
    if lock and any(foot_contacts.ankles.values()):
        toes = {
            s: biped.skeleton.joint_matrices(pose)[:, biped.parts["toes" + s], :3, 3]
            for s in foot_contacts.toes
        }
        goals = {
            s: before[s] + _ankle_offsets(biped, before[s], toes.get(s), times, foot_contacts, s)
            for s in SIDES
        }
        _lower_hips(biped, pose, times, goals)
        for side, goal in goals.items():
            _solve_leg(biped, pose, side, goal)
    after = {side: _leg_points(biped, pose, side)[2] for side in SIDES}
    return list(_findings(biped, times, foot_contacts, before, after))


def translate_root(biped: Biped, pose: Pose, moves: Doubles) -> None:
    """Translates the whole body in `pose`, in place, by (frames, 3) `moves` in model space."""
    frame = biped.skeleton.joint_matrices()[biped.root, :3, :3]
    pose.translations[:, biped.root] += moves @ np.linalg.pinv(frame).T


def _leg_points(biped: Biped, pose: Pose, side: str) -> list[Doubles]:
    """Returns the (frames, 3) positions of one leg's hip, knee and ankle, in model space."""
    rest, skinning = biped.original, biped.skeleton.skinning_matrices(pose)
    joints = [biped.parts[part + side] for part in (*LEG[:2], LEG[1])]
    rest_points = biped.limb_points(LEG, side, rest.heads, rest.tails)
    return [
        skinning[:, joint, :3] @ [*point, 1]
        for joint, point in zip(joints, rest_points, strict=True)
    ]


def _ankle_offsets(
    biped: Biped,
    ankle: Doubles,
    toe: Doubles | None,
    times: Doubles,
    foot_contacts: FootContacts,
    side: str,
) -> Doubles:
    """Returns how far the ankle must move at each frame to hold its contacts, in model space."""
    up, offsets = biped.axes[:, 1], np.full(ankle.shape, np.nan)
    floor = biped.limb_points(LEG, side, biped.original.heads, biped.original.tails)[2] @ up
    free = np.ones(len(times), bool)
    for run in foot_contacts.ankles[side]:
        place = np.median(ankle[run], axis=0)
        grounded = foot_contacts.grounded[side][run].mean() > 0.5 or place @ up < floor
        offsets[run] = place + grounded * (floor - place @ up) * up - ankle[run]
        free[np.searchsorted(times, times[run.start] - _FADE_SECONDS) : run.stop] = False
    rolling = np.zeros_like(free)
    for run in foot_contacts.toes.get(side, []):
        rolling[run] = free[run]
    # While the heel is raised, the toe is held still instead of the ankle.
    for run in runs(rolling) if toe is not None else ():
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
        span = (
            min(_FADE_SECONDS, times[ends[1]] - times[ends[0]]) if len(ends) == 2 else _FADE_SECONDS
        )
        for end in ends:
            since = (times[gap] - times[end])[:, None]
            t = np.clip(1 - np.abs(since) / span, 0, 1)
            offsets[gap] += t * t * (3 - 2 * t) * offsets[end]
            inner = end + (1 if end == gap.stop else -1)
            # Keeps the offset's velocity continuous at the contact's end.
            if 0 <= inner < len(times) and held_now[inner]:
                speed = (offsets[inner] - offsets[end]) / (times[inner] - times[end])
                offsets[gap] += t**3 * since * speed
    lifted: Doubles = offsets + np.maximum(floor - (ankle + offsets) @ up, 0)[:, None] * up
    return lifted


def _lower_hips(biped: Biped, pose: Pose, times: Doubles, goals: dict[str, Doubles]) -> None:
    """Lowers the hips in `pose`, smoothly, by as much as the legs need to reach their goals."""
    up, need = biped.axes[:, 1], np.zeros(len(times))
    for side, goal in goals.items():
        hip, knee, ankle = _leg_points(biped, pose, side)
        length, now = (
            np.linalg.norm([knee - hip, ankle - knee], axis=2).sum(axis=0),
            np.linalg.norm(ankle - hip, axis=1),
        )
        reach, height = now + _SLACK * (length - now), (hip - goal) @ up
        room = reach**2 - ((hip - goal) ** 2).sum(axis=1) + height**2
        need = np.maximum(need, np.minimum(height - np.sqrt(np.maximum(room, 0)), 0.5 * length))
    half = max(round(_SINK_SECONDS / np.diff(times).mean()), 1)
    most = sliding_window_view(np.pad(need, half, "edge"), 2 * half + 1).max(axis=1)
    window = np.hanning(2 * half + 3)[1:-1]
    translate_root(
        biped,
        pose,
        -np.convolve(np.pad(most, half, "edge"), window / window.sum(), "valid")[:, None] * up,
    )


def _solve_leg(biped: Biped, pose: Pose, side: str, goal: Doubles) -> None:
    """Moves one ankle to `goal` by two-bone IK, keeping the foot's rotation in model space."""
    skeleton, (upper, lower) = biped.skeleton, (biped.parts[part + side] for part in LEG[:2])
    matrices, (hip, knee, ankle) = skeleton.joint_matrices(pose), _leg_points(biped, pose, side)
    hinge = unit(skeleton.skinning_matrices(pose)[:, upper, :3, :3] @ biped.axes[:, 0])
    thigh, shin = unit(knee - hip), unit(ankle - knee)
    bend = np.arctan2((np.cross(thigh, shin) * hinge).sum(axis=1), (thigh * shin).sum(axis=1))
    missing_bend = np.where(bend > -np.pi / 2, np.maximum(_LEAST_BEND - bend, 0), 0)
    own = unit((np.linalg.pinv(matrices[:, lower, :3, :3]) @ hinge[..., None])[..., 0]) * np.sign(
        skeleton.scales[lower].prod()
    )
    pose.rotations[:, lower] = rotations.multiply(
        pose.rotations[:, lower], rotations.from_vector(own * missing_bend[:, None])
    )

    foot = biped.parts.get("foot" + side)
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
    biped: Biped,
    times: Doubles,
    foot_contacts: FootContacts,
    before: dict[str, Doubles],
    after: dict[str, Doubles],
) -> Iterator[Finding]:
    contact_findings, slides = [], []
    for side in SIDES:
        joint = biped.parts.get("foot" + side, biped.parts["lower_leg" + side])
        for run in foot_contacts.ankles[side]:
            slides.append(
                [
                    float(np.linalg.norm(own[side][run] - own[side][run.start], axis=1).max())
                    for own in (before, after)
                ]
            )
            when = f"from {times[run][0]:.2f} to {times[run][-1]:.2f} s"
            message = (
                f"{biped.original.names[joint]} is planted {when}: it slid {slides[-1][0]:.2g} "
                f"units, and now {slides[-1][1]:.2g}"
            )
            contact_findings.append(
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
    percentages = (
        f"{first / biped.leg_length:.2%} of the leg's length, and now by "
        f"{last / biped.leg_length:.2%}"
    )
    yield Finding(
        kind="foot_slide",
        message=f"in {counted(len(slides), 'contact')}, feet slid by up to {percentages}",
        value=last,
    )
    yield from contact_findings
