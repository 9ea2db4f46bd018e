"""Blend shapes in a compact file.

Format 1: the eight bytes OSTEOSHP, the version as four bytes, and one Zstandard frame with a
checksum. The frame holds the length of a JSON header as four bytes, the header, and these arrays,
little-endian: the base positions; their normals, if any; and for the position deltas and then the
normal deltas, each shape's vertex indices as differences from the index before, and its deltas as
16-bit floats in units of its largest component.

Format 2 adds `pose_correctives` to the header. Shapes that have none are written in format 1.
"""

from __future__ import annotations

import io
import json
import os
import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from osteo._base import expect
from osteo._base.files import blaming, read_bytes, write_atomically
from osteo._base.formats import library
from osteo._base.report import Finding, Report
from osteo._errors import InputError
from osteo._shapes.blend_shapes import BlendShapes
from osteo._shapes.deltas import Sparse

_MAGIC, _VERSION = b"OSTEOSHP", 2
_BASE_ALLOWANCE, _ALLOWANCE_PER_BYTE = 2**28, 1000


def save_shapes(path: str | os.PathLike[str], shapes: BlendShapes) -> Report:
    """Writes blend shapes to a compact file, whole or not at all.

    The base is kept exactly, and the deltas as 16-bit floats.

    Returns:
        A report with the findings "size", in bytes, and "worst_error", the largest error in a
        vertex's position with one shape at 1.
    """
    zstandard = library("zstandard", "zstandard", "the store of shapes")
    base = expect.instance("shapes", shapes, BlendShapes).vertices
    arrays: list[NDArray[Any]] = [base, *([] if shapes._normals is None else [shapes._normals])]
    tables, errors = [], {"": 0.0}
    for table in (shapes._shapes, shapes._normal_deltas):
        tables.append(
            {
                name: (len(deltas), float(np.abs(deltas).max(initial=1e-30)))
                for name, (_, deltas) in table.items()
            }
        )
        for name, (vertices, deltas) in table.items():
            halves = (deltas / np.float64(tables[-1][name][1])).astype(np.float16)
            arrays += [np.diff(vertices, prepend=0).astype(np.int32), halves]
            errors.setdefault(
                name,
                np.linalg.norm(halves.astype(float) * tables[-1][name][1] - deltas, axis=1).max(
                    initial=0
                ),
            )
    header = {
        "vertices": len(base),
        "type": f"<f{base.itemsize}",
        "normals": shapes._normals is not None,
        "shapes": tables[0],
        "normal_deltas": tables[1],
        "inbetweens": dict(shapes.inbetweens),
        "correctives": dict(shapes.correctives),
    }
    if shapes.pose_correctives:
        header["pose_correctives"] = dict(shapes.pose_correctives)
    text = json.dumps(header).encode()
    body = b"".join(
        [
            struct.pack("<I", len(text)),
            text,
            *(a.astype(a.dtype.newbyteorder("<")).tobytes() for a in arrays),
        ]
    )
    data = (
        _MAGIC
        + struct.pack("<I", _VERSION if shapes.pose_correctives else 1)
        + zstandard.ZstdCompressor(12, write_checksum=True).compress(body)
    )
    write_atomically(expect.path("path", path), [data])
    worst = max(errors, key=errors.__getitem__)
    whose = f", in {worst!r}" * bool(worst)
    return Report(
        (
            Finding(
                kind="size",
                message=f"{len(shapes)} shapes take {len(data):,} bytes",
                value=len(data),
            ),
            Finding(
                kind="worst_error",
                message=f"the worst error is {errors[worst]:.3g} units{whose}",
                value=float(errors[worst]),
            ),
        )
    )


def load_shapes(path: str | os.PathLike[str]) -> BlendShapes:
    """Reads blend shapes from a file that `save_shapes` wrote.

    Raises:
        InputError: The file is damaged, or from a newer Osteo.
    """
    with blaming(path := expect.path("path", path)):
        zstandard, data = (
            library("zstandard", "zstandard", "the store of shapes"),
            read_bytes(path),
        )
        if not data.startswith(_MAGIC) or len(data) < 12:
            raise InputError("it is not a store of shapes")
        if not 1 <= (version := struct.unpack_from("<I", data, 8)[0]) <= _VERSION:
            raise InputError(
                f"its version is {version}, and this Osteo reads up to {_VERSION}; update it"
            )
        try:
            if (
                not 0
                <= zstandard.frame_content_size(data[12:])
                <= _BASE_ALLOWANCE + _ALLOWANCE_PER_BYTE * len(data)
            ):
                raise ValueError("it claims far more than a file of this size can hold")
            return _unpack(io.BytesIO(zstandard.ZstdDecompressor().decompress(data[12:])))
        except (
            zstandard.ZstdError,
            struct.error,
            AttributeError,
            KeyError,
            OverflowError,
            RecursionError,
            TypeError,
            ValueError,
        ) as error:
            raise InputError(f"the store is damaged: {error}") from None


def _unpack(stream: io.BytesIO) -> BlendShapes:
    header = json.loads(stream.read(struct.unpack("<I", stream.read(4))[0]))

    def take(dtype: str, *shape: int) -> NDArray[Any]:
        return np.frombuffer(
            stream.read(np.dtype(dtype).itemsize * int(np.prod(shape))), dtype
        ).reshape(shape)

    def table(entries: Mapping[str, Sequence[Any]]) -> Iterator[tuple[str, Sparse]]:
        for name, (count, unit) in entries.items():
            yield name, (take("<i4", count).cumsum(), take("<f2", count, 3).astype(float) * unit)

    base = take(expect.one_of("type", header["type"], ("<f4", "<f8")), header["vertices"], 3)
    normals = take("<f4", *base.shape) if header["normals"] else None
    return BlendShapes(
        base,
        dict(table(header["shapes"])),
        normals=normals,
        normal_deltas=dict(table(header["normal_deltas"])),
        inbetweens=header["inbetweens"],
        correctives=header["correctives"],
        pose_correctives=header.get("pose_correctives"),
    )
