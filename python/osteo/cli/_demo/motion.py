"""The demo's animations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

import osteo
from osteo import rotations
from osteo.cli._demo.figure import FINGERS

DURATION = 2.0
_STEP, _STEP_SECONDS = 0.42, 0.55


def wave(skeleton: osteo.Skeleton, time: float) -> osteo.Pose:
    """Returns a loop's pose at `time`: one hand waves, and the other rests, curled, by the hip."""
    sway, beat = np.sin(2 * np.pi * time / DURATION), np.sin(4 * np.pi * time / DURATION)
    degrees = {
        "hips": (0, 4 * sway, 0),
        "spine": (0, 3 * sway, -2 - 2 * sway),
        "chest": (0, 3 * sway, -2 - sway),
        "head": (-3, -14, 5 + 4 * sway),
        "clavicle.R": (0, 0, -10),
        "arm.R": (0, 12, -24 - 4 * beat),
        "forearm.R": (0, 0, -66 + 16 * beat),
        "hand.R": (0, 0, -4 + 14 * beat),
        "arm.L": (0, 8, -22 + 2 * sway),
        "forearm.L": (0, -28, -52),
        "hand.L": (0, 0, -6),
        "thigh.L": (-24 - 8 * sway, 8, 5),
        "shin.L": (44 + 14 * sway, 0, 0),
        "foot.L": (4, 0, 0),
        "toes.L": (-22, 0, 0),
        "thigh.R": (0, -4 * sway, 0),
    }
    for finger in FINGERS.keys() - {"thumb"}:
        degrees |= {f"{finger}_{link}.L": (-14, -32 - 6 * sway, 0) for link in "123"}

    return _pose(skeleton, degrees)


def walk(skeleton: osteo.Skeleton) -> osteo.Clip:
    """Returns four steps of a walk, in which each foot stays where it is put down."""
    hip, knee, ankle = (skeleton.heads[skeleton.index(f"{n}.L")] for n in ("thigh", "shin", "foot"))
    leg = float(np.linalg.norm(hip - knee) + np.linalg.norm(knee - ankle))
    times, poses = np.linspace(0, 4 * _STEP_SECONDS, 73), []
    for steps in times / _STEP_SECONDS:
        swing, crouch = np.sin(np.pi * steps), 0.026 - 0.016 * np.cos(2 * np.pi * steps)
        degrees = {"spine": (2, 5 * swing, 0), "head": (-2, -5 * swing, 0)}
        for side, phase, sign in (("L", 0, 1), ("R", 1, -1)):
            stride, within = divmod(steps + phase + 0.55, 2)
            lifted = np.clip((within - 1.1) / 0.9, 0, 1)
            ahead = _STEP * (2 * (stride + lifted**2 * (3 - 2 * lifted)) - phase - steps)
            below = leg - crouch - 0.06 * np.sin(np.pi * lifted) ** 2
            lean = -np.degrees(np.arctan2(ahead, below))
            bend = np.degrees(np.arccos(min(np.hypot(ahead, below) / leg, 1)))
            degrees |= {
                f"thigh.{side}": (lean - bend, 0, 0),
                f"shin.{side}": (2 * bend, 0, 0),
                f"foot.{side}": (-lean - bend, 0, 0),
                f"arm.{side}": (0, -22 * swing, -52 * sign),
                f"forearm.{side}": (0, -20 * sign - 8 * swing, 0),
            }
        pose = _pose(skeleton, degrees)
        frame = rotations.to_matrix(skeleton.orientations[0])
        pose.translations[0] = np.array([0, -crouch, _STEP * steps]) @ frame
        poses.append(pose)
    every = osteo.Pose([p.rotations for p in poses], [p.translations for p in poses])
    return osteo.Clip.from_poses(skeleton, times, every, name="Walk")


def _pose(skeleton: osteo.Skeleton, degrees: Mapping[str, Sequence[float]]) -> osteo.Pose:
    angles = np.radians([degrees.get(name, (0, 0, 0)) for name in skeleton.names])
    frames = skeleton.orientations  # The angles are about the model's axes.
    turns = rotations.multiply(rotations.from_euler(angles), frames)
    return osteo.Pose(rotations.multiply(frames * [1, -1, -1, -1], turns))
