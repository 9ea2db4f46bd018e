"""A take of any length in which every joint moves."""

import numpy as np

import osteo
from osteo.cli._demo import figure


def skeleton_of(*, stretched: bool) -> osteo.Skeleton:
    """Returns the demo's skeleton, or one of other proportions, whose names have a suffix."""
    body = figure.skeleton()
    if not stretched:
        return body
    names = [f"{name}_{index}" for index, name in enumerate(body.names)]
    return osteo.Skeleton(body.heads * (1.2, 0.9, 1), body.parents, names=names)


def swaying(frame_count: int) -> osteo.Clip:
    skeleton, times = skeleton_of(stretched=False), np.arange(frame_count) / 60
    phases = np.random.default_rng(0).uniform(0, 6, (len(skeleton), 3))
    tracks = {
        joint: osteo.Track(times, osteo.rotations.from_vector(0.05 * np.sin(times[:, None] + own)))
        for joint, own in enumerate(phases)
    }
    return osteo.Clip(skeleton, rotations=tracks)
