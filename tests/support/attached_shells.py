"""A bust with accessories, for the tests of marks that carry from one shell to another."""

import numpy as np

import osteo
from support import shapes

CENTRE, EYE = np.array([0, 1.2, 0]), np.array([0.04, 1.22, 0.09])
ENDS = np.outer([0, 0.5, 0.95, 1.1, 1.28], [0, 1, 0])
BONES = osteo.Skeleton(
    [*ENDS[:4], EYE],
    [-1, 0, 1, 2, 3],
    tails=[*ENDS[1:], EYE + np.array([0, 0, 0.012])],
    names=["hips", "chest", "neck", "head", "eye"],
)


def body(rings=67, sides=32):
    """Returns a mesh of a trunk of radius 0.1, a neck, and a head of radius 0.1 about CENTRE."""
    angle, y = np.meshgrid(np.arange(sides) * 2 * np.pi / sides, np.linspace(0, 1.298, rings))
    skull = np.sqrt(np.maximum(0.01 - (y - CENTRE[1]) ** 2, 0))
    radius = np.maximum(skull, np.interp(y, [0.9, 1, 1.2, 1.21], [0.1, 0.05, 0.05, 0]))
    return shapes.loft(np.stack([radius * np.cos(angle), y, radius * np.sin(angle)], -1))


def strip(path, width):
    """Returns a ribbon mesh: one row of vertices on `path`, and another offset by `width`."""
    return np.stack([path, path + width], axis=1).reshape(-1, 3), shapes.grid(len(path), 2)[1]


def parts():
    """Returns by name each part's mesh, with its kind of shell."""
    turn, drop = np.linspace(0, np.pi, 15), np.linspace(0, 1, 20)
    band = CENTRE + 0.104 * np.column_stack([np.cos(turn), 0 * turn - 0.1, np.sin(turn)])
    tail = np.column_stack([0 * drop, 1.2 - 0.5 * drop, -0.101 - 0.15 * np.sqrt(drop)])
    return {
        "body": (body(), "skin"),
        "glasses": (strip(band, (0, 0.01, 0)), "rigid"),
        "tooth": (shapes.cube(0.01, (0, 1.16, 0.08)), "rigid"),
        "eye": (shapes.ball(0.012, EYE), "rigid"),
        "hair": (strip(tail, (0.02, 0, 0)), "hangs"),
        "shirt": (shapes.moved(shapes.tube(0.106, 0.8, 41, 24, False), (0, 0.05, 0)), "follows"),
        "button": (shapes.cube(0.01, (0, 0.25, 0.112)), "rigid"),
    }
