"""Splits a long take into blocks of frames, so that its matrices are never all in memory."""

from __future__ import annotations

_JOINTS_IN_A_BLOCK = 2**16  # The matrices of this many joints take 8 MB.


def frame_blocks(frame_count: int, joint_count: int) -> list[slice]:
    size = max(_JOINTS_IN_A_BLOCK // max(joint_count, 1), 1)
    return [slice(start, start + size) for start in range(0, frame_count, size)]
