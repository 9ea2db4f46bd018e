"""The demo's animation."""

from __future__ import annotations

import numpy as np

import osteo
from osteo import rotations
from osteo.cli._demo.figure import FINGERS

DURATION = 2.0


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

    angles = np.radians([degrees.get(name, (0, 0, 0)) for name in skeleton.names])
    frames = skeleton.orientations  # The angles are about the model's axes.
    turns = rotations.multiply(rotations.from_euler(angles), frames)
    return osteo.Pose(rotations.multiply(frames * [1, -1, -1, -1], turns))
