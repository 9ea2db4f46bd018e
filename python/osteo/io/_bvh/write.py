"""Writes a clip as BVH, a block of frames at a time."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from osteo import rotations
from osteo._base import arrays, expect
from osteo._base.arrays import Bools, Doubles
from osteo._base.files import write_atomically
from osteo._errors import InputError
from osteo._model.blocks import frame_blocks
from osteo._model.clip import Clip
from osteo._model.skeleton import Skeleton, parents_first
from osteo._model.track import frame_times


def save_bvh(path: str | os.PathLike[str], clip: Clip, *, fps: float | None = None) -> None:
    """Writes a clip as BVH, whole or not at all. BVH holds no scales and no blend shapes.

    A skeleton of any size is written, but `load_bvh` refuses a file of more than 4,096 joints.

    Args:
        path: The file to write. Missing folders are made.
        clip: The clip to write, which must have a skeleton.
        fps: The frame rate. Default: that of the clip's keys if they are evenly spaced, or else 30.
    """
    if (skeleton := expect.instance("clip", clip, Clip).skeleton) is None:
        raise InputError(f"the clip {clip.name!r} moves no joint")
    target = expect.path("path", path)
    rate = _own_rate(clip) if fps is None else arrays.number("fps", fps, 1e-3, 1e4)
    times = frame_times(clip.times[0], clip.duration, rate)

    has_position = skeleton.parents < 0
    offsets = skeleton.heads - np.where(has_position[:, None], 0, skeleton.heads[skeleton.parents])
    for positions, _ in _local_transforms(clip, skeleton, times):
        has_position |= np.abs(positions - offsets).max(axis=(0, 2)) > 1e-6 * np.ptp(skeleton.heads)
    lines = [
        *_hierarchy(skeleton, offsets, has_position),
        "MOTION",
        f"Frames: {len(times)}",
        f"Frame Time: {1 / rate:.9f}\n",
    ]
    header = "\n".join(lines).encode("utf-8", "replace")
    write_atomically(target, chain([header], _frames(clip, skeleton, times, has_position)))


def _own_rate(clip: Clip) -> float:
    steps = np.diff(clip.times)
    is_even = len(steps) and np.ptp(steps) < 0.01 * steps.mean()
    return float(1 / steps.mean()) if is_even else 30


def _local_transforms(
    clip: Clip, skeleton: Skeleton, times: Doubles
) -> Iterator[tuple[Doubles, Doubles]]:
    """Yields blocks of each joint's position and rotation matrix in its parent's frame.

    In BVH, every joint's frame has the model's axes at rest.
    """
    parents, roots = skeleton.parents, skeleton.parents < 0
    for block in frame_blocks(len(times), len(skeleton)):
        skinning = skeleton.skinning_matrices(clip.sample(times[block]))
        turns = rotations.to_matrix(rotations.from_matrix(skinning[..., :3, :3]))
        heads = (skinning[..., :3, :3] @ skeleton.heads[..., None])[..., 0] + skinning[..., :3, 3]
        to_parent, origins = turns[:, parents].swapaxes(-1, -2), heads[:, parents]
        to_parent[:, roots], origins[:, roots] = np.eye(3), 0
        yield (to_parent @ (heads - origins)[..., None])[..., 0], to_parent @ turns


def _frames(clip: Clip, skeleton: Skeleton, times: Doubles, has_position: Bools) -> Iterator[bytes]:
    """Yields the line of each frame. Angles are unwrapped across blocks, so that none jumps."""
    order = parents_first(skeleton.parents.tolist())
    columns = [6 * j + column for j in order for column in range(0 if has_position[j] else 3, 6)]
    line, last = b" ".join([b"%.8g"] * len(columns)) + b"\n", np.empty((0, len(skeleton), 3))
    for positions, turns in _local_transforms(clip, skeleton, times):
        angles = rotations.to_euler(rotations.from_matrix(turns), order="YXZ")
        angles = np.unwrap(np.concatenate([last, angles]), axis=0)[len(last) :]
        last = angles[-1:]
        channels = np.concatenate([positions, np.degrees(angles)[..., [2, 0, 1]]], axis=-1)
        for row in channels.reshape(len(channels), -1)[:, columns]:
            yield line % tuple(row.tolist())


def _hierarchy(skeleton: Skeleton, offsets: Doubles, has_position: Bools) -> list[str]:
    multi_root = bool(np.count_nonzero(skeleton.parents < 0) > 1)
    lines = ["HIERARCHY", *["ROOT Root", "{", "OFFSET 0 0 0", "CHANNELS 0"] * multi_root]
    open_joints: list[int] = []
    for joint in parents_first(skeleton.parents.tolist()):
        while open_joints and open_joints[-1] != skeleton.parents[joint]:
            open_joints.pop()
            lines.append("\t" * len(open_joints) + "}")
        indent, name = "\t" * len(open_joints), re.sub(r"[\s{}]", "_", skeleton.names[joint]) or "_"
        channels = "6 Xposition Yposition Zposition" if has_position[joint] else "3"
        lines += [
            f"{indent}{'JOINT' if open_joints or multi_root else 'ROOT'} {name}",
            f"{indent}{{",
            f"{indent}\tOFFSET {_format_numbers(offsets[joint])}",
            f"{indent}\tCHANNELS {channels} Zrotation Xrotation Yrotation",
        ]
        if joint not in skeleton.parents:
            tip = _format_numbers(skeleton.tails[joint] - skeleton.heads[joint])
            lines += [f"{indent}\t{line}" for line in ("End Site", "{", f"\tOFFSET {tip}", "}")]
        open_joints.append(joint)
    lines += ["\t" * depth + "}" for depth in reversed(range(len(open_joints)))]
    return lines + ["}"] * multi_root


def _format_numbers(numbers: Doubles) -> str:
    return " ".join(f"{number:.8g}" for number in numbers.tolist())
