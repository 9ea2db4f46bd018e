"""Modelled bodies whose joints are known. No network was trained on any of them."""

from functools import cache

import numpy as np

import osteo
from osteo.cli._demo import figure
from osteo.cli._demo.surfaces import Blob, wrap
from support import shapes

UPRIGHT = {"up": (0, 1, 0), "forward": (0, 0, 1)}
LEFT = np.array([1, 1, 1])
SIDES = {"left": LEFT, "right": np.array([-1, 1, 1])}
_DEMO_NAMES = {
    "UpperArm": "arm",
    "LowerArm": "forearm",
    "Hand": "hand",
    "UpperLeg": "thigh",
    "LowerLeg": "shin",
    "Foot": "foot",
}
# The person is 1.7 high, and has these joints, by their VRM names.
LIMBS = {
    side + name: figure.JOINTS[f"{own}.L"][1] * mirror
    for side, mirror in SIDES.items()
    for name, own in _DEMO_NAMES.items()
}
EYE = np.array([0.047, 1.562, 0.1])


def _meshed(blobs, cell):
    surface = wrap(blobs, (1, 1, 1), cell)
    return surface.points, surface.triangles


def _symmetric(half):
    """Returns a mesh with its mirror image."""
    return shapes.joined(half, (half[0] * [-1, 1, 1], half[1][:, ::-1]))


@cache
def person(hands="fingers", extra=None):
    """Returns the demo's body in an A-pose, with shoes and eyeballs, as overlapping shells."""
    wrist, toes = LIMBS["leftHand"], figure.JOINTS["toes_end.L"][1]
    heel, along = LIMBS["leftFoot"] - (0, 0.055, 0), wrist - LIMBS["leftLowerArm"]
    left = [_meshed([Blob(heel, toes, (0.05, 0.045))], 0.015), shapes.ball(0.028, EYE, 8, 10)]
    if hands == "fingers":
        left.append(_meshed([blob for blob in figure._hands() if blob.end[0] > 0], 0.006))
    else:
        left.append(
            _meshed([Blob(wrist, wrist + 0.45 * along, (0.032, 0.045), (1, 1, 0.6))], 0.012)
        )
    middle = [_meshed([*figure._trunk(), *figure._head(), *figure._arms(), *figure._legs()], 0.018)]
    if extra == "tail":
        tail = [Blob((0, 0.88, -0.05), (0, 0.7, -0.45), (0.05, 0.035))]
        tail.append(Blob((0, 0.7, -0.45), (0, 0.75, -0.85), (0.035, 0.015)))
        middle.append(_meshed(tail, 0.012))
    if extra == "ears":
        ear = Blob((0.06, 1.65, 0), (0.17, 2.0, -0.03), (0.04, 0.03), (1, 1, 0.5))
        left.append(_meshed([ear], 0.01))
    if extra == "wings":
        edge = np.linspace((0.03, 1.25, -0.1), (0.95, 1.75, -0.4), 9)[:, None]
        chords = np.sin(np.linspace(0.6, 3, 9))[:, None, None] * np.linspace(0, (0, -0.5, -0.1), 4)
        left.append(((edge + chords).reshape(-1, 3), shapes.grid(9, 4)[1]))
    if extra == "sword":
        grip = wrist + 0.4 * along
        middle.append(_meshed([Blob(grip - (0, 0, 0.1), grip + (0, 0, 0.8), (0.02, 0.015))], 0.01))
    return shapes.joined(*middle, _symmetric(shapes.joined(*left)))


# The dog's left legs, from the shoulder and the hip down to the paws.
FORELEG = np.array([(0.08, 0.5, 0.27), (0.09, 0.33, 0.22), (0.09, 0.1, 0.24), (0.09, 0.03, 0.29)])
HIND_LEG = np.array(
    [(0.08, 0.52, -0.27), (0.1, 0.34, -0.19), (0.1, 0.17, -0.33), (0.1, 0.03, -0.29)]
)


@cache
def dog():
    blobs = [
        Blob((0, 0.52, -0.25), (0, 0.49, 0.2), (0.11, 0.14), (0.85, 1, 1)),
        Blob((0, 0.54, 0.27), (0, 0.7, 0.42), (0.09, 0.07)),
        Blob((0, 0.73, 0.44), (0, 0.68, 0.62), (0.08, 0.035)),
        Blob((0, 0.57, -0.33), (0, 0.62, -0.7), (0.03, 0.015)),
    ]
    for mirror in SIDES.values():
        for leg in (FORELEG * mirror, HIND_LEG * mirror):
            radii = [0.065, 0.04, 0.026, 0.03]
            blobs += (Blob(leg[i], leg[i + 1], tuple(radii[i : i + 2])) for i in range(3))
    return _meshed(blobs, 0.016)


@cache
def spider():
    """Returns a body with eight bent legs, and the tips of the legs."""
    blobs, tips = [Blob((0, 0.3, -0.45), (0, 0.25, 0.2), (0.17, 0.11))], []
    for z, spread in zip((0.2, 0.1, 0, -0.1), (0.6, 0.2, -0.2, -0.6), strict=True):
        hip, knee, tip = np.array(
            [(0.05, 0.25, z), (0.45, 0.5, z + spread / 2), (0.8, 0, z + spread)]
        )
        for mirror in SIDES.values():
            blobs += (
                Blob(hip * mirror, knee * mirror, (0.03, 0.03)),
                Blob(knee * mirror, tip * mirror, (0.03, 0.02)),
            )
            tips.append(tip * mirror)
    return _meshed(blobs, 0.016), np.array(tips)


@cache
def placed(hands="fingers", extra=None):
    return osteo.place_skeleton(osteo.Mesh(*person(hands, extra)), **UPRIGHT)


def heads(skeleton):
    return dict(zip(skeleton.names, skeleton.heads, strict=True))


def winding_numbers(mesh, points):
    """Returns how many shells each point is inside, by Van Oosterom and Strackee's solid angles."""
    numbers = []
    for point in points:
        rays = mesh[0] - point
        a, b, c = (rays / np.linalg.norm(rays, axis=1, keepdims=True))[mesh[1].T]
        angles = np.arctan2((a * np.cross(b, c)).sum(1), 1 + (a * b + b * c + c * a).sum(1))
        numbers.append(abs(angles.sum()) / (2 * np.pi))
    return np.array(numbers)
