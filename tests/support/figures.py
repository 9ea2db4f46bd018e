"""A plain human of blobs with accessories, and its skeleton without tails. Metres, +Y up."""

import numpy as np

import osteo
from osteo.cli._demo.surfaces import Blob, wrap
from support import shapes

_TRUNK = {"pelvis": 0.95, "spine": 1.1, "chest": 1.28, "neck": 1.5, "head": 1.58}
_LIMBS = {
    "chest": {
        "clavicle": (0.03, 1.44, 0),
        "upperarm": (0.18, 1.43, 0),
        "lowerarm": (0.43, 1.28, -0.01),
        "hand": (0.65, 1.15, 0.01),
    },
    "pelvis": {
        "thigh": (0.075, 0.92, 0),
        "calf": (0.062, 0.5, 0.01),
        "foot": (0.06, 0.08, 0),
        "toe": (0.06, 0.03, 0.13),
    },
    "head": {"eye": (0.033, 1.68, 0.088)},
}
_JOINTS = {
    name: (parent, np.array([0, y, 0]))
    for parent, (name, y) in zip([None, *_TRUNK], _TRUNK.items(), strict=False)
}
for _side, _x in (("_l", 1), ("_r", -1)):
    for _base, _chain in _LIMBS.items():
        for _name, _head in _chain.items():
            _JOINTS[_name + _side], _base = (_base, np.multiply(_head, (_x, 1, 1))), _name + _side
FIGURE = osteo.Skeleton(
    [head for _, head in _JOINTS.values()],
    [parent for parent, _ in _JOINTS.values()],
    names=list(_JOINTS),
)


def _at(joint):
    return _JOINTS[joint][1]


def _body():
    """Returns the body's mesh. Its left half is mirrored, so that the two sides match exactly."""
    blobs = [
        Blob((0, 0.97, 0), (0, 1.35, 0), (0.14, 0.15), (1, 1, 0.75)),
        Blob(_at("neck"), _at("head"), (0.05, 0.05)),
        Blob((0, 1.64, 0.015), (0, 1.69, 0), (0.08, 0.095)),
        Blob(_at("hand_l"), _at("hand_l") + (0.1, -0.06, 0), (0.032, 0.035)),
    ]
    for start, end, radii in (
        ("clavicle", "upperarm", (0.055, 0.055)),
        ("upperarm", "lowerarm", (0.05, 0.04)),
        ("lowerarm", "hand", (0.04, 0.03)),
        ("thigh", "calf", (0.065, 0.048)),
        ("calf", "foot", (0.048, 0.035)),
        ("foot", "toe", (0.04, 0.033)),
    ):
        blobs.append(Blob(_at(start + "_l"), _at(end + "_l"), radii, blend=0.005))
    surface = wrap(blobs, (1, 1, 1), 0.016)
    points, faces = surface.points, surface.triangles
    faces = faces[(points[faces, 0] > 0).sum(axis=1) >= 2]
    used, faces = np.unique(faces.ravel(), return_inverse=True)
    points, faces = points[used], faces.reshape(-1, 3)
    points[:, 0] = np.maximum(points[:, 0], 0)
    both, faces = shapes.joined((points, faces), (points * (-1, 1, 1), faces[:, ::-1]))
    both, twins = np.unique(both + 0.0, axis=0, return_inverse=True)
    return both, twins.ravel()[faces]


def dressed_figure():
    """Returns by name the meshes of the body and of its accessories."""
    arc = np.linspace(-0.3, np.pi + 0.3, 16)
    over = np.column_stack([0 * arc + 0.15, 1.432 + 0.062 * np.sin(arc), 0.064 * np.cos(arc)])
    strap = np.stack([over, over + np.array([0.02, 0, 0])], axis=1).reshape(-1, 3)
    points, faces = shapes.tube(0.015, 0.9, 10, 8)
    return {
        "body": _body(),
        "eye_l": shapes.ball(0.013, _at("eye_l")),
        "eye_r": shapes.ball(0.013, _at("eye_r")),
        "teeth": shapes.cube(0.025, (0, 1.61, 0.06)),
        "hat": shapes.moved(shapes.tube(0.08, 0.12, 4), (0, 1.74, 0)),
        "strap": (strap, shapes.grid(16, 2)[1]),
        "staff": (points[:, [0, 2, 1]] + _at("hand_r") + (-0.07, -0.05, -0.3), faces),
    }
