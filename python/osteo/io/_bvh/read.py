"""Reads BVH as a clip, a block of frames at a time."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np

from osteo import rotations
from osteo._base import expect
from osteo._base.arrays import Doubles
from osteo._base.files import blaming
from osteo._base.text import text_blocks
from osteo._errors import InputError
from osteo._model.clip import Clip, continuous
from osteo._model.skeleton import Skeleton
from osteo._model.track import Track

_STATEMENT = re.compile(
    r"\s*(?:(ROOT|JOINT)\b([^\n{]*)|(End\s?Site\b[^\n{]*|[{}]|[^\s{}]+))", re.IGNORECASE
)
_MOTION = re.compile(r"\s*Frames\s*:\s*(\d{1,15})\s+Frame\s*Time\s*:\s*(\S+)", re.IGNORECASE)
_MOTION_START = re.compile(r"Frame\s*Time\s*:\s*\d*[.,]?\d", re.IGNORECASE)
_CHANNELS = [axis + kind for kind in ("position", "rotation") for axis in "xyz"]
_MAX_JOINTS = 4096
# Frames times joints may exceed this limit only by one for each character of the file.
_MAX_JOINT_FRAMES = 2**24
_IDENTITY = (1.0, 0.0, 0.0, 0.0)


@dataclass
class _Joint:
    name: str
    parent: int
    offset: list[float] = field(default_factory=lambda: [0.0] * 3)
    end: list[float] | None = None
    channels: list[int] = field(default_factory=list)
    values: bytearray = field(default_factory=bytearray)  # This has (frames, channels) doubles.


def load_bvh(path: str | os.PathLike[str]) -> Clip:
    """Reads a BVH file as a clip with its skeleton, in the file's own units and axes.

    A position channel takes the place of the joint's offset.

    Raises:
        InputError: The file is cut short or malformed, or has more than 4,096 joints; the
            message gives the line.
    """
    with blaming(path := expect.path("path", path)), closing(text_blocks(path)) as blocks:
        reader = _Reader(_header(blocks))
        joints = reader.hierarchy()
        step, frames = reader.motion(joints, blocks, path)
        return _clip(joints, step * np.arange(frames, dtype=np.float64), path.stem)


def _header(blocks: Iterator[str]) -> str:
    """Takes blocks until the frames begin, and returns their text."""
    taken: list[str] = []
    for block in blocks:
        taken.append(block)
        if _MOTION_START.search(block):
            break
    return "".join(taken)


class _Reader:
    def __init__(self, text: str) -> None:
        self._text, self._position = text, 0
        self._lines_past = 0  # This counts the lines after `_position` that have been read.

    def hierarchy(self) -> list[_Joint]:
        if not (start := re.search(r"(?i)\bHIERARCHY\b", self._text[:4096])):
            raise InputError("line 1: it is not BVH, which starts with HIERARCHY")
        self._position, joints, nested = start.end(), list[_Joint](), list[int]()
        while (word := self._next())[0] != "motion" or nested or not joints:
            if word[0] in ("root", "joint"):
                if len(joints) == _MAX_JOINTS:
                    raise self._error(f"it has more than {_MAX_JOINTS:,} joints, the limit for BVH")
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

    def motion(self, joints: list[_Joint], blocks: Iterator[str], path: Path) -> tuple[float, int]:
        """Reads the frames into the joints' `values`, and returns the frame time and their count.

        `blocks` is the text after the reader's own. A file with no frames has one, at rest.
        """
        if not (header := _MOTION.match(self._text, self._position)):
            raise self._error("MOTION must be followed by Frames: and Frame Time:")
        self._position, count = header.end(), int(header[1])
        step, width = self._as_number(header[2]), sum(len(joint.channels) for joint in joints)
        if step <= 0 and count > 1:
            raise self._error("the Frame Time must be over 0")
        if width == 0:
            return 1, 1
        read = _read_frames(joints, chain([self._text[self._position :]], blocks), width)
        if read is None or read[0] < count:
            raise self._frame_error(path, count, width)
        frames, characters = read
        if frames * len(joints) > _MAX_JOINT_FRAMES + self._position + characters:
            raise InputError("it has far more frames and joints than a file of this size can hold")
        return (step, frames) if frames else (1, 1)

    def _frame_error(self, path: Path, count: int, width: int) -> InputError:
        """Reads the frames again, line by line, and returns the first fault."""
        frames = 0
        with closing(text_blocks(path)) as blocks:
            rest = chain([_header(blocks)[self._position :]], blocks)
            lines = (line for block in rest for line in block.removesuffix("\n").split("\n"))
            for past, line in enumerate(lines):
                if not (words := line.split()):
                    continue
                self._lines_past, frames = past, frames + 1
                if (found := len(list(map(self._as_number, words)))) != width:
                    return self._error(
                        f"a frame has {found} numbers, but there are {width} channels"
                    )
        return self._error(f"it ends after {frames:,} of its {count:,} frames")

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
        line = 1 + self._text.count("\n", 0, self._position) + self._lines_past
        return InputError(f"line {line}: {message}")


def _read_frames(joints: list[_Joint], blocks: Iterable[str], width: int) -> tuple[int, int] | None:
    """Returns how many frames and characters were read, or `None` if they are not whole frames.

    A frame may run over several lines, and so over two blocks.
    """
    frames, characters, spare = 0, 0, np.empty(0)
    for block in blocks:
        try:
            numbers = np.concatenate([spare, np.array(block.replace(",", ".").split(), float)])
        except ValueError:
            return None
        if not (np.abs(numbers) <= 1e30).all():
            return None
        whole = len(numbers) // width * width
        rows, spare, first = numbers[:whole].reshape(-1, width), numbers[whole:], 0
        for joint in joints:
            joint.values += rows[:, first : (first := first + len(joint.channels))].tobytes()
        frames, characters = frames + len(rows), characters + len(block)
    return None if len(spare) else (frames, characters)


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


def _clip(joints: list[_Joint], times: Doubles, name: str) -> Clip:
    """Returns the clip of the joints' values, and frees each joint's as its tracks are made.

    A channel that stays at rest gets no track, and a constant one only a first and a last key.
    """
    skeleton, turns, shifts = _skeleton(joints), dict[int, Track](), dict[int, Track]()
    for index, joint in enumerate(joints):
        if not joint.values:
            continue
        quaternions, translations = _keys(joint)
        joint.values = bytearray()
        for tracks, keys, rest in ((turns, quaternions, _IDENTITY), (shifts, translations, 0)):
            if (keys != rest).any():
                kept = slice(None) if (keys != keys[0]).any() else sorted({0, len(times) - 1})
                tracks[index] = Track(times[kept], keys[kept])
    if not turns and not shifts:  # A clip of rest poses needs one track to keep its duration.
        turns[0] = Track(times, np.tile(_IDENTITY, (len(times), 1)))
    return Clip(skeleton, rotations=turns, translations=shifts, name=name)


def _keys(joint: _Joint) -> tuple[Doubles, Doubles]:
    """Returns a joint's rotation and its translation from rest, in each frame."""
    rows = np.frombuffer(joint.values).reshape(-1, len(joint.channels))
    quaternions, translations = np.tile(_IDENTITY, (len(rows), 1)), np.zeros((len(rows), 3))
    for channel, values in zip(joint.channels, rows.T, strict=True):
        if channel < 3:
            translations[:, channel] = values - joint.offset[channel]
        else:
            turn = rotations.from_vector(np.outer(np.radians(values), np.eye(3)[channel - 3]))
            quaternions = rotations.multiply(quaternions, turn)
    return continuous(quaternions), translations
