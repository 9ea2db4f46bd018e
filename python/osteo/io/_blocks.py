"""Splits a long take into blocks of frames, so that its matrices are never all in memory."""

from __future__ import annotations

from osteo._model.skeleton import Skeleton

_JOINT_FRAMES = 2**17  # The matrices of this many joints take 17 MB.


def frame_blocks(frames: int, skeleton: Skeleton) -> list[slice]:
    size = max(1, _JOINT_FRAMES // len(skeleton))
    return [slice(start, start + size) for start in range(0, frames, size)]
