"""Vertex animation as .pc2, which Blender's Mesh Cache modifier reads."""

from __future__ import annotations

import os
import struct
from itertools import chain

import numpy as np

from osteo._base import arrays, expect
from osteo._base.files import blaming, read_bytes, write_atomically
from osteo._errors import InputError
from osteo._model.track import Interpolation, Track, frame_times

# The header holds the signature, version, point count, first frame, frame step and sample count.
_HEADER, _SIGNATURE = struct.Struct("<12siiffi"), b"POINTCACHE2\0"


def save_point_cache(path: str | os.PathLike[str], track: Track, *, fps: float) -> None:
    """Writes a track of (vertices, 3) positions as a .pc2 file, sampled at `fps`.

    `Character.bake` makes such tracks, and Blender's Mesh Cache modifier reads the file.
    """
    shape, rate = (
        expect.instance("track", track, Track).values.shape,
        arrays.number("fps", fps, 1e-3, 1e4),
    )
    if len(shape) != 3 or shape[2] != 3:
        raise InputError(f"the track must have keys of shape (vertices, 3), not {shape[1:]}")
    times = frame_times(track.times[0], track.times[-1], rate)
    frames = (track.sample(time).astype("<f4").tobytes() for time in times)
    write_atomically(
        expect.path("path", path),
        chain([_HEADER.pack(_SIGNATURE, 1, shape[1], times[0] * rate, 1, len(times))], frames),
    )


def load_point_cache(
    path: str | os.PathLike[str], *, fps: float, interpolation: Interpolation = "linear"
) -> Track:
    """Reads a .pc2 file as a track of (vertices, 3) positions.

    The file counts time in frames, so `fps` must give their rate.
    """
    rate = arrays.number("fps", fps, 1e-3, 1e4)
    with blaming(path := expect.path("path", path)):
        data = read_bytes(path)
        if len(data) < _HEADER.size or not data.startswith(_SIGNATURE):
            raise InputError("it is not a point cache")
        _, _, points, start, step, count = _HEADER.unpack_from(data)
        if min(points, count) < 1 or len(data) < _HEADER.size + 12 * points * count:
            raise InputError(f"it is too short for {count:,} frames of {points:,} points")
        values = np.frombuffer(data, "<f4", 3 * points * count, _HEADER.size).reshape(
            count, points, 3
        )
        with np.errstate(invalid="ignore"):
            return Track(
                (start + step * np.arange(count)) / rate, values, interpolation=interpolation
            )
