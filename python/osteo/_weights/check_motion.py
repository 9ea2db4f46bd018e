"""Finds the faults in weights that only show when the character moves."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from osteo import _core
from osteo._anatomy import Role
from osteo._anatomy.build import Build
from osteo._base import arrays
from osteo._base.arrays import Bytes, Doubles
from osteo._base.progress import SILENT, Progress
from osteo._base.report import Finding
from osteo._base.words import counted, listed
from osteo._model.mesh import join
from osteo._model.skeleton import Skeleton
from osteo._model.tables import Joined
from osteo._weights.range_of_motion import RangeOfMotion

_FAULTS = {
    _core.MOTION_GAP: ("opening_gaps", "where a gap opens"),
    _core.MOTION_POKE: ("poke_through", "poking through another shell"),
    _core.MOTION_SHEAR: ("sheared_parts", "where a head or a prop loses its shape"),
    _core.MOTION_DRAG: ("dragged_parts", "dragged along by an eye or the jaw"),
}


class MotionCheck:
    """Puts a skin through its range of motion.

    Attributes:
        faults: (poses, vertices), not zero where the pose shows a fault.
    """

    def __init__(self, skin: Joined, motion: RangeOfMotion, span: Progress = SILENT) -> None:
        self._motion, given, body = motion, motion.skeleton, motion.body
        count = len(motion.poses)
        self.faults: Bytes = np.zeros((count, len(skin.arrays[0])), np.uint8)
        self._worst: Doubles = np.zeros((count, len(_FAULTS), len(given)))
        if not count:
            return
        joined_up = Skeleton(given.heads, body.parents, tails=given.tails)
        head, axes = (-1, np.eye(3)) if body.axes is None else (body.head, body.axes)
        # The base of a skull slopes down to the chin, and on four legs it faces mostly ahead.
        skull_axis = axes @ [0, 1, 0.5 if body.stands or not body.legs else 2]
        _core.check_motion(
            join(skin.meshes),
            skin.arrays,
            joined_up._arrays,
            np.array([pose.matrices for pose in motion.poses]),
            (
                _body_parts(body),
                head,
                np.array([axes[:, 1], skull_axis / np.linalg.norm(skull_axis)]),
            ),
            self.faults,
            self._worst,
            span,
        )

    def findings(self) -> Iterator[Finding]:
        """Yields a finding for each kind of fault, with the joints that cause it, worst first."""
        anywhere = np.bitwise_or.reduce(self.faults, axis=0)
        for index, (kind, words) in _FAULTS.items():
            vertices = arrays.where(anywhere & 1 << index)
            if not len(vertices):
                continue
            by_pose, by_joint = (self._worst[:, index].max(axis=axis) for axis in (1, 0))
            # Rounding keeps the order of mirrored joints from depending on the placement.
            order = np.argsort(-np.round(by_joint / by_joint.max(), 5), kind="stable")
            joints = order[: np.count_nonzero(by_joint)].astype(np.int32)
            names = listed([self._motion.skeleton.names[joint] for joint in joints])
            pose = self._motion.poses[int(np.round(by_pose / by_pose.max(), 5).argmax())]
            worst = float(by_joint.max())
            message = (
                f"{counted(len(vertices), 'vertex', 'vertices')} {words} on turning {names}: "
                f'by up to {worst:.2g}, in the pose "{pose.name}"'
            )
            yield Finding(
                kind=kind,
                message=message,
                severity="warning",
                vertices=vertices,
                joints=joints,
                value=worst,
            )


def _body_parts(body: Build) -> Bytes:
    roles = body.roles
    parts = np.full(len(roles), _core.PART_BODY, np.uint8)
    parts[body.below(roles == Role.HAND)] = _core.PART_HAND
    parts[roles == Role.PROP] = _core.PART_PROP
    parts[body.below(np.arange(len(roles)) == body.head)] = _core.PART_HEAD
    parts[body.below(roles == Role.JAW)] = _core.PART_JAW
    parts[body.below(roles == Role.EYE) & (roles != Role.EYELID)] = _core.PART_EYE
    return parts
