"""Ribbons: a strip of quads that is skinned to a chain of bones along its middle.

In both makers, `bone_count` is the number of bones, which are equally long along the middle, and
`steps` is the number of faces along each bone and across the strip.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from osteo import bezier, rotations
from osteo._base.arrays import Doubles, Indices
from osteo._model.weights import Weights


@dataclass(frozen=True)
class Ribbon:
    """The mesh and the bones of a ribbon, in the space of the curve or patch that it came from."""

    vertices: Doubles
    faces: list[list[int]]
    uvs: Doubles  # By vertex, from 0 to 1: u runs along the ribbon, and v across it.
    weights: Weights  # Linear between the middles of neighbouring bones.
    bone_ends: Doubles  # (bones + 1, 3): bone i runs from point i to point i + 1.
    bone_normals: Doubles  # By bone, the ribbon's normal, which sets the bone's roll.


def ribbon_from_patch(control_points: Doubles, *, bone_count: int, steps: int) -> Ribbon:
    """Returns a ribbon on the Bezier patch with these (along, across, 3) control points."""
    return _ribbon([control_points], bone_count, steps, sweep=None)


def ribbon_from_curve(
    spline: bezier.Spline, tilts: Doubles, *, width: float, bone_count: int, steps: int
) -> Ribbon:
    """Returns a ribbon of constant width that is swept along a spline.

    `tilts` has the angle about the tangent at each end of a segment. No segment may be a point.
    """
    count, order = spline.segments.shape[:2]
    t = (np.arange(count)[:, None] + np.linspace(0, 1, order)) / count
    across = spline.frames(t)[..., 0] * width / 2
    patches = list(np.stack([spline.segments + across, spline.segments - across], axis=2))
    return _ribbon(patches, bone_count, steps, sweep=(width, tilts))


def _ribbon(
    patches: list[Doubles], bone_count: int, steps: int, sweep: tuple[float, Doubles] | None
) -> Ribbon:
    steps_along = -(-bone_count * steps // len(patches))
    sheet = bezier.tessellate(patches, steps=(steps_along, steps))
    uvs = np.column_stack([(sheet.patches + sheet.uvs[:, 0]) / len(patches), sheet.uvs[:, 1]])
    middle = bezier.Spline([[bezier.evaluate(row, 0.5) for row in patch] for patch in patches])
    t = middle.parameters_at(np.linspace(0, middle.length, 2 * bone_count + 1))
    bone_ends, bone_middles = t[::2], t[1::2]
    hat_functions = [np.interp(uvs[:, 0], bone_middles, row) for row in np.eye(bone_count)]
    weights = Weights.from_dense(np.column_stack(hat_functions))
    distances_to_middles = np.abs(uvs[:, :1] - bone_middles) + np.abs(uvs[:, 1:] - 0.5)
    vertices, normals = (
        _swept(middle, uvs, *sweep) if sweep else (sheet.mesh.vertices, sheet.normals)
    )

    # Patches that meet share their vertices, because a host would otherwise shade a seam there.
    _, kept, welded = np.unique(uvs.round(9), axis=0, return_index=True, return_inverse=True)
    triangles = welded.ravel()[sheet.mesh.triangles]
    by_face = np.split(triangles, np.cumsum(sheet.mesh._face_sizes())[:-1])
    return Ribbon(
        vertices=vertices[kept],
        faces=[_polygon(face.astype(np.int32)) for face in by_face],
        uvs=uvs[kept],
        weights=Weights(weights.joints[kept], weights.values[kept]),
        bone_ends=middle.evaluate(bone_ends),
        bone_normals=normals[distances_to_middles.argmin(axis=0)],
    )


def _swept(
    middle: bezier.Spline, uvs: Doubles, width: float, tilts: Doubles
) -> tuple[Doubles, Doubles]:
    """Returns vertices and normals. The patches' own vertices would pinch at bends and tilts."""
    t, v = uvs.T
    angles = np.interp(t, np.linspace(0, 1, len(tilts)), tilts)
    tilted = rotations.to_matrix(rotations.from_vector(np.outer(angles, (0, 1, 0))))
    frames = middle.frames(t) @ tilted
    return middle.evaluate(t) + frames[..., 0] * width * (0.5 - v[:, None]), frames[..., 2]


def _polygon(triangles: Indices) -> list[int]:
    """Returns the corners of the face that one or two triangles were cut from."""
    corners: list[int] = triangles[0].tolist()
    for other in triangles[1:].tolist():
        [new] = (vertex for vertex in other if vertex not in corners)
        corners.insert(corners.index(other[other.index(new) - 1]) + 1, new)
    return corners
