"""Reads and writes motion capture as BVH (Biovision hierarchy)."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from osteo import rotations
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._base.files import blaming, read_bytes, write_atomically
from osteo._base.text import decode
from osteo._errors import InputError
from osteo._model.clip import Clip
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton, parents_first
from osteo._model.track import frame_times

_STATEMENT = re.compile(
    r"\s*(?:(ROOT|JOINT)\b([^\n{]*)|(End\s?Site\b[^\n{]*|[{}]|[^\s{}]+))", re.IGNORECASE
)
_MOTION = re.compile(r"\s*Frames\s*:\s*(\d{1,15})\s+Frame\s*Time\s*:\s*(\S+)", re.IGNORECASE)
_CHANNELS = [axis + kind for kind in ("position", "rotation") for axis in "xyz"]
# Frames times joints may exceed this limit only by one for each character of the file.
_MAX_JOINT_FRAMES = 2**24


@dataclass
class _Joint:
    name: str
    parent: int
    offset: list[float] = field(default_factory=lambda: [0.0] * 3)
    end: list[float] | None = None
    channels: list[int] = field(default_factory=list)


def load_bvh(path: str | os.PathLike[str]) -> Clip:
    """Reads a BVH file as a clip with its skeleton, in the file's own units and axes.

    A position channel takes the place of the joint's offset.

    Raises:
        InputError: The file is cut short or malformed; the message gives the line.
    """
    with blaming(path := expect.path("path", path)):
        text = re.sub("\r\n?", "\n", decode(read_bytes(path)))
        reader = _Reader(text)
        joints = reader.hierarchy()
        step, rows = reader.motion(sum(len(joint.channels) for joint in joints))
        if len(rows) * len(joints) > _MAX_JOINT_FRAMES + len(text):
            raise InputError("it has far more frames and joints than a file of this size can hold")
        skeleton = _skeleton(joints)
        return Clip.from_poses(
            skeleton, step * np.arange(len(rows)), _poses(joints, rows), name=path.stem
        )


def save_bvh(path: str | os.PathLike[str], clip: Clip, *, fps: float | None = None) -> None:
    """Writes a clip as BVH, whole or not at all. BVH holds no scales and no blend shapes.

    Args:
        path: The file to write. Missing folders are made.
        clip: The clip to write, which must have a skeleton.
        fps: The frame rate. Default: that of the clip's keys if they are evenly spaced, or else 30.
    """
    if (skeleton := expect.instance("clip", clip, Clip).skeleton) is None:
        raise InputError(f"the clip {clip.name!r} moves no joint")
    steps = np.diff(clip.times)
    even = len(steps) and np.ptp(steps) < 0.01 * steps.mean()
    rate = (
        arrays.number("fps", fps, 1e-3, 1e4)
        if fps is not None
        else 1 / steps.mean()
        if even
        else 30
    )
    skinning = skeleton.skinning_matrices(
        clip.sample(frame_times(clip.times[0], clip.duration, rate))
    )
    world_rotations = rotations.to_matrix(rotations.from_matrix(skinning[..., :3, :3]))
    heads = (skinning[..., :3, :3] @ skeleton.heads[..., None])[..., 0] + skinning[..., :3, 3]

    lines, columns, open_joints = ["HIERARCHY"], [], list[int]()
    multi_root = bool(np.count_nonzero(skeleton.parents < 0) > 1)
    lines += ["ROOT Root", "{", "OFFSET 0 0 0", "CHANNELS 0"] * multi_root
    for joint in parents_first(skeleton.parents.tolist()):
        parent = skeleton.parents[joint]
        while open_joints and open_joints[-1] != parent:
            open_joints.pop()
            lines.append("\t" * len(open_joints) + "}")
        parent_frame = (
            (np.eye(3), 0, 0)
            if parent < 0
            else (world_rotations[:, parent], heads[:, parent], skeleton.heads[parent])
        )
        to_parent, offset = (
            parent_frame[0].swapaxes(-1, -2),
            skeleton.heads[joint] - parent_frame[2],
        )
        positions = (to_parent @ (heads[:, joint] - parent_frame[1])[..., None])[..., 0]
        has_position = bool(
            parent < 0 or np.abs(positions - offset).max() > 1e-6 * np.ptp(skeleton.heads)
        )
        angles = rotations.to_euler(
            rotations.from_matrix(to_parent @ world_rotations[:, joint]), order="YXZ"
        )
        columns += [positions] * has_position + [
            np.degrees(np.unwrap(angles, axis=0))[:, [2, 0, 1]]
        ]
        indent, name = "\t" * len(open_joints), re.sub(r"[\s{}]", "_", skeleton.names[joint]) or "_"
        lines += [
            f"{indent}{'JOINT' if open_joints or multi_root else 'ROOT'} {name}",
            f"{indent}{{",
            f"{indent}\tOFFSET {_format_numbers(offset)}",
        ]
        lines.append(
            f"{indent}\tCHANNELS {'6 Xposition Yposition Zposition' if has_position else 3} "
            "Zrotation Xrotation Yrotation"
        )
        if joint not in skeleton.parents:
            tip = _format_numbers(skeleton.tails[joint] - skeleton.heads[joint])
            lines += [f"{indent}\t{line}" for line in ("End Site", "{", f"\tOFFSET {tip}", "}")]
        open_joints.append(joint)
    lines += ["\t" * depth + "}" for depth in reversed(range(len(open_joints)))] + [
        "}"
    ] * multi_root
    lines += [
        "MOTION",
        f"Frames: {len(heads)}",
        f"Frame Time: {1 / rate:.9f}",
        *map(_format_numbers, np.hstack(columns)),
    ]
    write_atomically(
        expect.path("path", path), ["\n".join([*lines, ""]).encode("utf-8", "replace")]
    )


def _format_numbers(numbers: Doubles) -> str:
    return " ".join(f"{number:.8g}" for number in numbers.tolist())


class _Reader:
    def __init__(self, text: str) -> None:
        self._text, self._position = text, 0

    def hierarchy(self) -> list[_Joint]:
        if not (start := re.search(r"(?i)\bHIERARCHY\b", self._text[:4096])):
            raise InputError("line 1: it is not BVH, which starts with HIERARCHY")
        self._position, joints, nested = start.end(), list[_Joint](), list[int]()
        while (word := self._next())[0] != "motion" or nested or not joints:
            if word[0] in ("root", "joint"):
                joints.append(
                    _Joint(word[1] or f"joint_{len(joints)}", nested[-1] if nested else -1)
                )
                nested.append(len(joints) - 1)
                self._expect("{")
            elif nested and word[0] == "}":
                nested.pop()
            elif nested and word[0].startswith(("offset", "channels", "end")):
                self._read_property(joints[nested[-1]], word[0])
            else:
                raise self._error(f"{word[0][:30]!r} does not belong here; is a brace missing?")
        return joints

    def motion(self, width: int) -> tuple[float, Doubles]:
        if not (header := _MOTION.match(self._text, self._position)):
            raise self._error("MOTION must be followed by Frames: and Frame Time:")
        self._position, count, rest = header.end(), int(header[1]), self._text[header.end() :]
        step = self._as_number(header[2])
        if step <= 0 and count > 1:
            raise self._error("the Frame Time must be over 0")
        if not (count or rest.strip()) or width == 0:
            return 1, np.full((1, width), np.nan)
        try:
            values = np.array((rest if "." in rest else rest.replace(",", ".")).split(), float)
            if (
                len(values) >= count * width
                and len(values) % width == 0
                and (np.abs(values) <= 1e30).all()
            ):
                return step, values.reshape(-1, width)
        except ValueError:
            pass
        raise next(self._frame_errors(rest, count, width))

    def _frame_errors(self, rest: str, count: int, width: int) -> Iterator[InputError]:
        lines = list(re.finditer(r"\S[^\n]*", rest))
        start = self._position
        for line in lines:
            self._position = start + line.start()
            if len(numbers := list(map(self._as_number, line[0].split()))) != width:
                yield self._error(
                    f"a frame has {len(numbers)} numbers, but there are {width} channels"
                )
        yield self._error(f"it ends after {len(lines):,} of its {count:,} frames")

    def _read_property(self, joint: _Joint, keyword: str) -> None:
        if keyword == "offset":
            joint.offset = self._numbers(3)
        elif keyword == "channels":
            joint.channels = []
            for _ in range(int(self._numbers(1)[0])):
                if (name := self._next()[0]) not in _CHANNELS:
                    raise self._error(
                        f"{name[:30]!r} is not a channel, such as Xposition or Zrotation"
                    )
                joint.channels.append(_CHANNELS.index(name))
        else:
            self._expect("{")
            self._expect("offset")
            joint.end = self._numbers(3)
            self._expect("}")

    def _next(self) -> tuple[str, str]:
        """Returns the next word in lower case, and the joint's name if it is ROOT or JOINT."""
        if not (match := _STATEMENT.match(self._text, self._position)):
            raise self._error("it ends before its MOTION")
        self._position = match.end()
        return (match[1] or match[3]).lower(), (match[2] or "").strip()

    def _expect(self, wanted: str) -> None:
        if (word := self._next()[0]) != wanted:
            raise self._error(f"there is {word[:30]!r} where {wanted.upper()!r} should be")

    def _numbers(self, count: int) -> list[float]:
        return [self._as_number(self._next()[0]) for _ in range(count)]

    def _as_number(self, word: str) -> float:
        try:
            if abs(number := float(word.replace(",", "."))) <= 1e30:
                return number
        except ValueError:
            pass
        raise self._error(f"{word[:30]!r} is not a finite number")

    def _error(self, message: str) -> InputError:
        line = 1 + self._text.count("\n", 0, self._position)
        return InputError(f"line {line}: {message}")


def _skeleton(joints: list[_Joint]) -> Skeleton:
    heads = np.array([joint.offset for joint in joints])
    for index, joint in enumerate(joints):
        heads[index] += heads[joint.parent] if joint.parent >= 0 else 0
    parents, names = [joint.parent for joint in joints], [joint.name for joint in joints]
    guessed = Skeleton(heads, parents).tails
    tails = [
        head + j.end if j.end and any(j.end) else tail
        for j, head, tail in zip(joints, heads, guessed, strict=True)
    ]
    return Skeleton(
        heads, parents, names=names, tails=tails, orientations=[(1, 0, 0, 0)] * len(joints)
    )


def _poses(joints: list[_Joint], rows: Doubles) -> Pose:
    """Returns the pose for each row of channel values. A row of NaN stands for the rest pose."""
    poses, columns = Pose(np.tile([1.0, 0, 0, 0], (len(rows), len(joints), 1))), iter(rows.T)
    for index, joint in enumerate(joints):
        for channel, values in zip(joint.channels, columns, strict=False):
            if channel < 3:
                poses.translations[:, index, channel] = np.nan_to_num(
                    values - joint.offset[channel]
                )
            else:
                quaternions = rotations.from_vector(
                    np.outer(np.radians(np.nan_to_num(values)), np.eye(3)[channel - 3])
                )
                poses.rotations[:, index] = rotations.multiply(
                    poses.rotations[:, index], quaternions
                )
    return poses
