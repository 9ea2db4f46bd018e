"""An FBX file's units and axes, beside glTF's metres and Y up."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from osteo._base.arrays import Doubles
from osteo.io._fbx.scene import Scene

AXES = ("CoordAxis", "UpAxis", "FrontAxis")  # These name the axes that are glTF's X, Y and Z.


@dataclass(frozen=True)
class Space:
    """The conversion of a file's space.

    Every length is scaled, but only the nodes at the top are turned, so that a joint has the same
    axes in the document as in the file.
    """

    turn: Doubles  # The (4, 4) matrix from the file's axes to glTF's.
    metres: float  # The length of the file's unit.

    @classmethod
    def of(cls, scene: Scene) -> Space:
        settings, turn = scene.settings, np.eye(4)
        columns = [settings.number(name, row) for row, name in enumerate(AXES)]
        if sorted(columns) == [0, 1, 2]:
            signs = [-1 if settings.number(f"{name}Sign", 1) < 0 else 1 for name in AXES]
            turn[:3] = turn[list(map(int, columns))] * np.array(signs)[:, None]
        centimetres = settings.number("UnitScaleFactor", 1)
        return cls(turn, (centimetres if 1e-9 < centimetres < 1e9 else 1) / 100)

    def to_gltf(self, matrices: Doubles, *, turned: bool) -> Doubles:
        """Converts (..., 4, 4) transforms. Those that lead to the world must be `turned`."""
        converted = self.turn @ matrices if turned else matrices.copy()
        converted[..., :3, 3] *= self.metres
        return converted

    def from_gltf(self, matrices: Doubles, *, turned: bool) -> Doubles:
        converted = self.turn.T @ matrices if turned else matrices.copy()
        converted[..., :3, 3] /= self.metres
        return converted
