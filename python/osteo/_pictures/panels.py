"""Draws meshes side by side, with no GPU."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import osteo
from osteo import _core, rotations
from osteo._base.arrays import Doubles, Indices
from osteo._base.files import write_atomically

_BACKGROUND, _TEXT_COLOUR = (34, 37, 43), (222, 226, 232)
_OVERSAMPLING = 2
_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP", ".gif": "GIF"}


@dataclass(frozen=True)
class Panel:
    """The contents of one view of a mesh, with +Y up."""

    caption: str
    vertices: Doubles
    triangles: Indices
    colours: Doubles  # (vertices, 3): RGB from 0 to 1.
    # (bones, 2, 3): the head and tail of each bone to draw over the mesh.
    bones: Doubles = field(default_factory=lambda: np.empty((0, 2, 3)))
    framed: Doubles | None = None  # The points to keep in view. Default: the vertices.


def view_of(vertices: Doubles) -> Doubles:
    """Returns the view rotation that shows most of a mesh.

    A biped is seen from the front, and a fish from the side and above.
    """
    width, height, depth = np.ptp(vertices, axis=0)
    yaw = 60 if depth > 1.2 * width else 20
    pitch = 45 if height < 0.4 * min(width, depth) else 25 if height < 0.5 * width else 8
    return rotations.to_matrix(rotations.from_euler(np.radians([pitch, -yaw, 0]), order="YXZ"))


def draw(panels: Sequence[Panel], view: Doubles, height: int) -> Image.Image:
    """Draws the panels in a row, all at one scale, and each as wide as it needs to be."""
    size = height * _OVERSAMPLING
    flip = view * [[1], [-1], [1]]
    boxes = [
        _bounds((panel.vertices if panel.framed is None else panel.framed) @ flip.T)
        for panel in panels
    ]
    extents = np.array([high - low for low, high in boxes])
    scale = 0.84 * size / max(extents[:, 1].max(), extents[:, 0].max() / 1.3, 1e-300)
    widths = np.maximum(scale * extents[:, 0] + 0.1 * size, 0.45 * size).astype(int)

    picture = Image.new("RGB", (int(widths.sum()), size))
    for index, (panel, (low, high)) in enumerate(zip(panels, boxes, strict=True)):
        offset = np.array([widths[index] / 2, 0.47 * size, 0]) - scale * (low + high) / 2
        part = _draw_panel(panel, scale * flip, offset, int(widths[index]), size)
        picture.paste(part, (int(widths[:index].sum()), 0))
    return picture.reduce(_OVERSAMPLING)


def draw_square(panel: Panel, view: Doubles, side: int) -> Image.Image:
    """Draws one panel as large as fits in a square, over a caption that is legible in a grid."""
    size, flip = side * _OVERSAMPLING, view * [[1], [-1], [1]]
    low, high = _bounds((panel.vertices if panel.framed is None else panel.framed) @ flip.T)
    scale = 0.86 * size / (max(*(high - low)[:2], 1e-12 * np.abs(panel.vertices).max()) or 1)
    offset = np.array([0.5, 0.46, 0]) * size - scale * (low + high) / 2
    picture = _draw_panel(replace(panel, caption=""), scale * flip, offset, size, size)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(size / 22)
    pen.rectangle([0, 0.92 * size, size, size], fill=_BACKGROUND)
    pen.text((size / 2, 0.96 * size), panel.caption, fill=_TEXT_COLOUR, font=font, anchor="mm")
    return picture.reduce(_OVERSAMPLING)


def grid(pictures: Sequence[Image.Image], columns: int) -> Image.Image:
    """Returns pictures of equal size, joined in rows of `columns`."""
    width, height = pictures[0].size
    rows = -(-len(pictures) // columns)
    whole = Image.new("RGB", (columns * width, rows * height), _BACKGROUND)
    for index, picture in enumerate(pictures):
        whole.paste(picture, (index % columns * width, index // columns * height))
    return whole


def check_name(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise osteo.InputError(f"{path}: the picture's name must end in .png, .jpg, .webp or .gif")


def encode(picture: Image.Image, suffix: str, **options: Any) -> bytes:
    encoded = io.BytesIO()
    picture.save(encoded, _FORMATS[suffix.lower()], **options)
    return encoded.getvalue()


def save(picture: Image.Image, path: Path) -> None:
    write_atomically(path, [encode(picture, path.suffix)])


def _bounds(points: Doubles) -> tuple[Doubles, Doubles]:
    return points.min(axis=0), points.max(axis=0)


def _draw_panel(
    panel: Panel, matrix: Doubles, offset: Doubles, width: int, height: int
) -> Image.Image:
    pixels = np.full((height, width, 3), _BACKGROUND, np.uint8)
    mesh = osteo.Mesh(panel.vertices @ matrix.T + offset, panel.triangles)
    _core.draw_mesh(mesh._arrays, np.ascontiguousarray(panel.colours, float), pixels, width)

    picture = Image.fromarray(pixels)
    pen = ImageDraw.Draw(picture, "RGBA")
    dot = height / 420
    bones = (panel.bones @ matrix.T + offset)[..., :2]
    for (x, y), end in np.clip(bones, -4 * height, 5 * height).tolist():
        pen.line([x, y, *end], fill=(255, 255, 255, 150), width=max(1, round(dot * 0.7)))
        pen.ellipse([x - dot, y - dot, x + dot, y + dot], fill=(255, 255, 255, 220))
    font = ImageFont.load_default(height / 36)
    pen.text((width / 2, 0.95 * height), panel.caption, fill=_TEXT_COLOUR, font=font, anchor="mm")
    return picture
