"""What retargeting needs to know of a body's surface: its soles, and how stout its trunk is."""

from __future__ import annotations

import numpy as np

from osteo._base.arrays import Doubles
from osteo._motion.matched_body import END, MIDDLE, TIP, TOP, MatchedBody

_LEVELS = 6  # The trunk is measured at this many heights, from the hips to the shoulders.
_HIGHEST_SEAT = 0.55  # This is in leg lengths.


def guessed_seat(body: MatchedBody) -> float:
    """Returns a body's `seat` from its skeleton: a little over half the width of its hips."""
    width = float(np.linalg.norm(body.corners[0, TOP] - body.corners[1, TOP]))
    return float(np.clip(0.55 * width / body.leg_length, 0.1, _HIGHEST_SEAT)) * body.leg_length


class Flesh:
    """Measures a mesh at rest or, with no `vertices`, guesses from the skeleton.

    Attributes:
        soles: By leg: pairs of a joint and the (points, 3) on the floor that it carries.
        sections: (levels, 4): the trunk as ellipses, each with its centre's distance forwards from
            the line between hips and shoulders, and its half width and half depth. The first column
            is the height, from 0 at the hips to 1 at the shoulders.
        seat: How far above the floor the hips are when the body sits or lies on it.
    """

    def __init__(self, body: MatchedBody, vertices: Doubles | None) -> None:
        self._body = body
        self.soles = [self._sole(leg, vertices) for leg in body.legs]
        self.sections = self._sections(vertices)
        self.seat = guessed_seat(body)
        if vertices is not None:
            behind = float((self.sections[:2, 3] - self.sections[:2, 1]).max())
            self.seat = min(max(self.seat, behind), _HIGHEST_SEAT * body.leg_length)

    @property
    def faces_backwards(self) -> bool:
        """Whether both soles of a body on two legs reach much further behind it than ahead."""
        body = self._body
        reaches = [
            (np.vstack([points for _, points in sole]) - body.corners[leg, END]) @ body.axes[:, 2]
            for leg, sole in enumerate(self.soles)
            if sole and not body.is_hocked(leg)
        ]
        least = 0.05 * body.leg_length
        is_backwards = all(-own.min() > max(1.5 * own.max(), least) for own in reaches)
        return not body.on_four_legs and len(reaches) == 2 and is_backwards

    def _sole(self, leg: int, vertices: Doubles | None) -> list[tuple[int, Doubles]]:
        body = self._body
        (foot, toes), (ankle, ball) = body.carriers[leg, END:].tolist(), body.corners[leg, END:]
        forward, points = body.axes[:, 2], np.array([ankle, ball, ball + 0.4 * (ball - ankle)])
        if vertices is not None:
            low = vertices[vertices @ body.up < body.floor + 0.04 * body.leg_length]
            gaps = np.linalg.norm(low[:, None] - body.corners[body.legs, TIP], axis=2)
            if len(own := low[gaps.argmin(axis=1) == body.legs.index(leg)]):
                angles = np.arange(8)[:, None] * np.pi / 4
                outwards = np.cos(angles) * forward + np.sin(angles) * body.axes[:, 0]
                points = np.vstack([ball, own[(own @ outwards.T).argmax(axis=0)]])
        points = points + np.outer(body.floor - points @ body.up, body.up)
        if foot == body.carriers[leg, MIDDLE]:
            return []
        if foot == toes or body.contact == TIP or body.is_hocked(leg):
            return [(toes, points[1:] if foot != toes else points)]
        is_toes = (points - ball) @ forward > 1e-9 * body.leg_length
        return [
            (joint, own)
            for joint, own in ((foot, points[~is_toes]), (toes, points[is_toes]))
            if len(own)
        ]

    def _sections(self, vertices: Doubles | None) -> Doubles:
        body, heights = self._body, np.linspace(0, 1, _LEVELS)
        tops = body.corners[:, TOP]
        widths = np.interp(
            heights, (0, 1), np.abs((tops[::2] - tops[1::2]) @ body.axes[:, 0]) * (0.85, 0.45)
        )
        sections = np.column_stack([heights, 0 * heights, widths, 0.7 * widths])
        if vertices is None:
            return sections
        line = tops[2:].mean(axis=0) - body.hips
        along = (vertices - body.hips) @ body.up / (line @ body.up)
        x, _, z = ((vertices - body.hips - np.outer(along, line)) @ body.axes).T
        is_trunk = ~self._is_on_arm(vertices)
        for section in sections:
            own = is_trunk & (np.abs(along - section[0]) < 0.6 / (_LEVELS - 1))
            if own.sum() > 3:
                back, front = np.quantile(z[own], (0.02, 0.98))
                section[1:] = (
                    (front + back) / 2,
                    np.quantile(np.abs(x[own]), 0.98),
                    (front - back) / 2,
                )
        # At the shoulders the arms join the trunk, so it is no wider there than they are apart.
        sections[-1, 2] = min(sections[-1, 2], widths[-1])
        return sections

    def _is_on_arm(self, vertices: Doubles) -> np.ndarray[tuple[int], np.dtype[np.bool_]]:
        body = self._body
        arms = body.corners[2:]
        bones = [(arm[TOP], arm[MIDDLE]) for arm in arms]
        bones += [(arm[MIDDLE], 2 * arm[END] - arm[MIDDLE]) for arm in arms]
        trunk = _distances(vertices, body.hips, arms[:, TOP].mean(axis=0))
        # An arm is far thinner than a trunk, so a point must be much nearer to it.
        return np.asarray(
            np.min([_distances(vertices, *bone) for bone in bones], axis=0) < 0.4 * trunk
        )


def _distances(points: Doubles, start: Doubles, end: Doubles) -> Doubles:
    bone = end - start
    along = np.clip((points - start) @ bone / max(float(bone @ bone), 1e-300), 0, 1)
    distances: Doubles = np.linalg.norm(points - start - np.outer(along, bone), axis=1)
    return distances
