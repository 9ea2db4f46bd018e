"""Draws a clip as an animated picture, on a chequered floor that shows whether feet slide."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

import osteo
from osteo._base.arrays import Doubles
from osteo._base.files import write_atomically
from osteo._pictures import characters, panels
from osteo.io import Asset

_FPS, _MAX_FRAMES = 20, 300
_TILES = 12  # The floor's tiles in each direction. A tile is a fifth of the character's size.


def save(asset: Asset, clip: osteo.Clip, height: int, path: Path) -> None:
    """Writes the animated picture. A long clip gets a lower frame rate, and keeps its speed."""
    if path.suffix.lower() in (".jpg", ".jpeg"):
        raise osteo.InputError(f"{path}: a clip needs a .gif, a .webp or a .png")
    count = int(np.clip(round((clip.duration - clip.times[0]) * _FPS), 1, _MAX_FRAMES))
    times, step = np.linspace(clip.times[0], clip.duration, count + 1, retstep=True)
    first, *rest = frames(asset, clip, times, height)
    data = panels.encode(
        first,
        path.suffix,
        save_all=True,
        append_images=rest,
        duration=max(round(1000 * step), 20),
        loop=0,
    )
    write_atomically(path, [data])


def frames(asset: Asset, clip: osteo.Clip, times: Doubles, height: int) -> Iterator[Image.Image]:
    """Yields a picture for each time. The camera follows the character, but not vertically."""
    cast = asset.characters
    rest = np.vstack([mesh.vertices for one in cast for mesh in one.meshes])
    size, floor = float(np.ptp(rest, axis=0).max()) or 1.0, rest[:, 1].min()
    view = osteo.rotations.to_matrix(osteo.rotations.from_euler([0.12, 0, 0])) @ characters.view_of(
        asset
    )
    box = size * np.array(list(product((-0.42, 0.42), (0, 1.1), (-0.42, 0.42)))) + (0, floor, 0)
    for time in times:
        poses = [clip.sample(time) if clip.skeleton is one.skeleton else one.pose for one in cast]
        panel = characters.weights_panel(clip.name, cast, poses, clip.sample_shapes(time))
        centre = panel.vertices.mean(axis=0) * (1, 0, 1)
        yield panels.draw(
            [
                _with_floor(
                    replace(panel, bones=panel.bones[:0], framed=box + centre),
                    centre,
                    floor,
                    size / 5,
                )
            ],
            view,
            height,
        )


def _with_floor(panel: panels.Panel, centre: Doubles, level: float, side: float) -> panels.Panel:
    tiles = np.array(list(product(range(-_TILES, _TILES), [0], range(-_TILES, _TILES)))) + np.round(
        centre / side
    )
    corners = (tiles[:, None] + [(0, 0, 0), (0, 0, 1), (1, 0, 1), (1, 0, 0)]) * side + (0, level, 0)
    triangles = (4 * np.arange(len(tiles))[:, None, None] + [(0, 1, 2), (0, 2, 3)]).reshape(-1, 3)
    greys = np.repeat(0.25 + 0.1 * (tiles.sum(axis=1) % 2), 12).reshape(-1, 3)
    return replace(
        panel,
        vertices=np.vstack([panel.vertices, corners.reshape(-1, 3)]),
        triangles=np.vstack([panel.triangles, triangles + len(panel.vertices)]),
        colours=np.vstack([panel.colours, greys]),
    )
