"""Footskate cleanup: how far a retargeted motion's feet must move to hold their contacts."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from osteo import rotations
from osteo._anatomy.build import unit
from osteo._base.arrays import Doubles
from osteo._base.numerics import smoothstep
from osteo._base.report import Finding
from osteo._base.words import counted
from osteo._model.pose import Pose
from osteo._motion.contacts import FootContacts, runs
from osteo._motion.limb_ik import LimbIk
from osteo._motion.matched_body import END, MIDDLE, TIP, TOP, MatchedBody

# The seconds over which a foot's lock fades out, and over which the hips sink to reach a foot.
_FADE_SECONDS, _SINK_SECONDS = 0.25, 0.15
# The fraction of its slack that a leg may straighten by. A knee pops as the leg becomes straight.
_SLACK = 0.5
_BELOW_THE_FLOOR = 0.15  # A source's foot that is this many leg lengths down is on a lower level.


def foot_offsets(
    body: MatchedBody, points: Doubles, times: Doubles, contacts: FootContacts
) -> Doubles:
    """Returns (frames, legs, 3): how far each foot must move to hold its contacts."""
    return np.stack(
        [_offsets(body, leg, points[:, leg], times, contacts) for leg in body.legs], axis=1
    )


def _offsets(
    body: MatchedBody, leg: int, points: Doubles, times: Doubles, contacts: FootContacts
) -> Doubles:
    up, ankle, toe = body.up, points[:, body.contact], points[:, TIP]
    floor, toe_floor = body.corners[leg, [body.contact, TIP]] @ up
    is_above = contacts.heights[:, leg] > -_BELOW_THE_FLOOR
    offsets, free = np.full(ankle.shape, np.nan), np.ones(len(times), bool)
    for run in contacts.ankles[leg]:
        place = np.median(ankle[run], axis=0)
        grounded = contacts.is_grounded(leg, run) or (place @ up < floor and is_above[run].all())
        offsets[run] = place + grounded * (floor - place @ up) * up - ankle[run]
        free[np.searchsorted(times, times[run.start] - _FADE_SECONDS) : run.stop] = False
    rolling = np.zeros_like(free)
    for run in contacts.toes[leg] if body.carriers[leg, TIP] != body.carriers[leg, END] else ():
        rolling[run] = free[run]
    # While the heel is raised, the toe is held still instead of the ankle.
    for run in runs(rolling):
        last = run.start - 1
        follows_on = last >= 0 and np.isfinite(offsets[last, 0])
        held = toe[last] + offsets[last] if follows_on else np.median(toe[run], axis=0)
        if not follows_on and is_above[run].all():
            held = held + max(toe_floor - held @ up, 0) * up
        offsets[run] = held - toe[run]

    _fade_between(offsets, times)
    depths = np.maximum(floor - (ankle + offsets) @ up, 0)
    lifted: Doubles = offsets + (depths * above_the_floor(contacts)[:, leg])[:, None] * up
    return lifted


def above_the_floor(contacts: FootContacts) -> Doubles:
    """Returns (frames, legs): 1 if the floor holds a foot up, and 0 if the source steps lower."""
    shares: Doubles = np.clip(2 + contacts.heights / (_BELOW_THE_FLOOR / 2), 0, 1)
    return shares


def _fade_between(offsets: Doubles, times: Doubles) -> None:
    """Fills the frames that have no offset, in place, by fading out those on either side."""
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
            offsets[gap] += smoothstep(t) * offsets[end]
            inner = end + (1 if end == gap.stop else -1)
            # Keeps the offset's velocity continuous at the contact's end.
            if 0 <= inner < len(times) and held_now[inner]:
                speed = (offsets[inner] - offsets[end]) / (times[inner] - times[end])
                offsets[gap] += t**3 * since * speed


def sinking(body: MatchedBody, points: Doubles, times: Doubles, offsets: Doubles) -> Doubles:
    """Returns by frame how far the hips must sink, smoothly, for the legs to reach their feet."""
    hip, knee, ankle = (points[:, body.legs, corner] for corner in (TOP, MIDDLE, END))
    length = np.linalg.norm(knee - hip, axis=2) + np.linalg.norm(ankle - knee, axis=2)
    now, wanted = np.linalg.norm(ankle - hip, axis=2), hip - ankle - offsets
    reach, height = now + _SLACK * (length - now), wanted @ body.up
    room = reach**2 - (wanted**2).sum(axis=2) + height**2
    # Sinking does not help a leg that is stretched out level, as when sitting or lying.
    need = np.clip(height - np.sqrt(np.maximum(room, 0)), 0, 0.5 * length) * (height > 0.3 * length)
    half = max(round(_SINK_SECONDS / np.diff(times).mean()), 1)
    most = sliding_window_view(np.pad(need.max(axis=1), half, "edge"), 2 * half + 1).max(axis=1)
    window = np.hanning(2 * half + 3)[1:-1]
    return np.convolve(np.pad(most, half, "edge"), window / window.sum(), "valid")


def keep_sole_up(
    body: MatchedBody, limb: LimbIk, pose: Pose, sole: list[tuple[int, Doubles]], shares: Doubles
) -> None:
    """Turns a foot and its toes towards level, in place, until their soles clear the floor.

    `sole` is a leg's in `Flesh`, and `shares` is how much of that is wanted in each frame.
    """
    own, up = limb.own(pose), body.up

    def depths_of(skinning: Doubles, joint: int, rest: Doubles) -> Doubles:
        heights = up @ skinning[:, limb.joints.index(joint), :3] @ np.insert(rest, 3, 1, axis=1).T
        depths: Doubles = np.maximum(body.floor - heights.min(axis=1) - 1e-4 * body.leg_length, 0)
        return depths

    posed = limb.skeleton.skinning_matrices(own)
    frames = np.flatnonzero(shares * sum(depths_of(posed, *part) for part in sole))
    own, shares = own[frames], shares[frames]
    for joint, rest in sole * 2:  # A sole rises ever more slowly as it nears level.
        at, posed = limb.joints.index(joint), limb.skeleton.skinning_matrices(own)
        skinning, depths = posed[:, at, :3], depths_of(posed, joint, rest)
        head = body.skeleton.heads[joint]
        slack = np.maximum(skinning @ [*head, 1] @ up - head @ up, 1e-6 * body.leg_length)
        level = unit(up @ skinning[..., :3])  # This is up, as the foot sees it.
        axes = np.cross(up, level)
        tilts = np.arctan2(np.linalg.norm(axes, axis=1), level @ up)
        # A foot that is upside down, as when kneeling, does not stand on its sole.
        angles = tilts * depths / (depths + slack) * shares * np.clip(3 - 1.8 * tilts, 0, 1)
        limb.turn(own, at, rotations.to_matrix(rotations.from_vector(unit(axes) * angles[:, None])))
    pose.rotations[frames[:, None], limb.joints] = own.rotations


def findings(
    body: MatchedBody, times: Doubles, contacts: FootContacts, before: Doubles, after: Doubles
) -> Iterator[Finding]:
    """Yields findings on sliding, given the (frames, legs, 3) points of contact."""
    if contacts.in_place:
        yield Finding(kind="in_place", message="it walks in place, so its feet are not locked")
        return
    each, slides = [], []
    for leg, run in ((own, run) for own in body.legs for run in contacts.ankles[own]):
        joint = int(body.carriers[leg, body.contact])
        first, last = (
            float(np.linalg.norm(own[run, leg] - own[run.start, leg], axis=1).max())
            for own in (before, after)
        )
        when = f"from {times[run.start]:.2f} to {times[run.stop - 1]:.2f} s"
        slid = f"it slid {first:.2g} units, and now {last:.2g}"
        message = f"{body.original.names[joint]} is planted {when}: {slid}"
        each.append(
            Finding(kind="contact", message=message, joints=np.array([joint], np.int32), value=last)
        )
        slides.append((first, last))
    if not slides:
        yield Finding(kind="no_contacts", message="no foot is ever planted, so none is locked")
        return
    first, last = np.max(slides, axis=0).tolist()
    was, now = first / body.leg_length, last / body.leg_length
    shares = f"{was:.2%} of the leg's length, and now by {now:.2%}"
    message = f"in {counted(len(slides), 'contact')}, feet slid by up to {shares}"
    yield Finding(kind="foot_slide", message=message, value=last)
    yield from each
