"""The demo's character, in metres, with +Y up and facing +Z. Its left is +X."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np

import osteo
from osteo._base.arrays import Doubles
from osteo.cli._demo.surfaces import Blob, Surface, merge, trim, unwrap, wrap

SKIN, HAIR, LIPS = (0.93, 0.71, 0.56), (0.33, 0.2, 0.13), (0.66, 0.3, 0.28)
SHIRT, TROUSERS, SHOES = (0.16, 0.62, 0.66), (0.25, 0.32, 0.52), (0.86, 0.36, 0.24)
WHITE, PUPIL, BRASS = (1.0, 1.0, 1.0), (0.1, 0.12, 0.16), (0.98, 0.83, 0.4)

# Each finger has its knuckle's offset from the wrist, its angle to the arm (degrees) and a length.
FINGERS = {
    "thumb": ((0.035, 0.03), 58, 0.085),
    "index": ((0.105, 0.038), 13, 0.088),
    "middle": ((0.112, 0.011), 2, 0.097),
    "ring": ((0.108, -0.016), -9, 0.09),
    "little": ((0.097, -0.041), -22, 0.074),
}
ARM_ANGLE = np.radians(-24)
SIDES = {"L": np.array([1, 1, 1]), "R": np.array([-1, 1, 1])}


def _direction(angle: float) -> Doubles:
    return np.array([np.cos(angle), np.sin(angle), 0])


def _joints() -> dict[str, tuple[str | None, Doubles]]:
    """Returns each joint's parent and head, by name. An "_end" joint marks where a bone stops."""
    joints: dict[str, tuple[str | None, Doubles]] = {}

    def chain(parent: str | None, side: str, **heads: Doubles | tuple[float, ...]) -> None:
        for name, head in heads.items():
            joints[f"{name}.{side}" if side else name] = parent, np.array(head) * SIDES[side or "L"]
            parent = next(reversed(joints))

    chain(None, "", hips=(0, 0.86, 0), spine=(0, 0.98, 0), chest=(0, 1.13, 0))
    chain("chest", "", neck=(0, 1.34, -0.01), head=(0, 1.42, 0), head_end=(0, 1.68, 0))
    shoulder, arm = np.array([0.175, 1.285, -0.01]), _direction(ARM_ANGLE)
    elbow, wrist = shoulder + 0.25 * arm + [0, 0, -0.01], shoulder + 0.48 * arm + [0, 0, 0.01]
    for side in SIDES:
        chain("chest", side, clavicle=(0.05, 1.29, 0), arm=shoulder, forearm=elbow, hand=wrist)
        for finger, ((out, up), angle, length) in FINGERS.items():
            knuckle = wrist + out * arm + up * _direction(ARM_ANGLE + np.pi / 2)
            reach = length * _direction(ARM_ANGLE + np.radians(angle))
            steps = {"1": 0, "2": 0.4, "3": 0.72, "end": 1}
            heads = {f"{finger}_{key}": knuckle + share * reach for key, share in steps.items()}
            chain(f"hand.{side}", side, **heads)
        chain(
            "hips", side, thigh=(0.09, 0.83, 0), shin=(0.11, 0.47, 0.015), foot=(0.12, 0.1, -0.01)
        )
        chain(f"foot.{side}", side, toes=(0.13, 0.04, 0.1), toes_end=(0.135, 0.04, 0.17))
    return joints


JOINTS = _joints()


def skeleton() -> osteo.Skeleton:
    """Returns the skeleton. Each joint's +Y runs along its bone, as Blender will import it."""
    heads, parents = (
        [head for _, head in JOINTS.values()],
        [parent for parent, _ in JOINTS.values()],
    )
    names, deform = list(JOINTS), ["_end" not in name for name in JOINTS]
    tails = osteo.Skeleton(heads, parents, names=names, deform=deform).tails.copy()
    tails[names.index("hips")] = _head_of("spine")
    return osteo.Skeleton(heads, parents, names=names, tails=tails, deform=deform)


def body() -> list[Blob]:
    return [*_trunk(), *_head(), *_arms(), *_hands(), *_legs()]


def parts() -> dict[str, Surface]:
    """Returns the meshes: separate shells with UV seams and some bad faces, like real ones."""
    surfaces = {
        "Body": _add_defects(unwrap(wrap(body(), SKIN, 0.007))),
        "Face": _face(),
        "Hair": _hair(),
        "Shirt": _shirt(),
        "Trousers": trim(
            wrap([*_trunk(), *_legs()], TROUSERS, 0.011, gap=0.011),
            lambda p: np.maximum(p[:, 1] - 0.96, 0.17 - p[:, 1]),
        ),
        "Shoes": merge([_shoe(side) for side in SIDES]),
    }
    return {name: part if name == "Body" else unwrap(part) for name, part in surfaces.items()}


def _head_of(joint: str) -> Doubles:
    return JOINTS[joint][1]


def _ball(centre: Doubles | tuple[float, ...], radius: float, *squash: float) -> Blob:
    x, y, z = squash or (1, 1, 1)
    return Blob(centre, centre, (radius, radius), (x, y, z))


def _limbs(start: str, end: str, radii: tuple[float, float], blend: float = 0.02) -> list[Blob]:
    return [
        Blob(_head_of(f"{start}.{s}"), _head_of(f"{end}.{s}"), radii, blend=blend) for s in SIDES
    ]


def _trunk() -> list[Blob]:
    return [
        Blob((0, 0.87, -0.005), (0, 1.0, 0), (0.14, 0.122), (1, 0.8, 0.72)),
        Blob((0, 1.04, 0), (0, 1.2, 0), (0.12, 0.15), (1, 0.85, 0.7), blend=0.04),
        Blob((0, 1.3, -0.015), (0, 1.45, 0), (0.048, 0.044), blend=0.03),
    ]


def _head() -> list[Blob]:
    return [
        _ball((0, 1.565, 0), 0.125),
        Blob((0, 1.53, 0.015), (0, 1.47, 0.04), (0.105, 0.068), blend=0.03),
        replace(_ball((0, 1.52, 0.128), 0.019), blend=0.012),
        *(replace(_ball((x, 1.535, 0), 0.03, 0.6, 1, 0.6), blend=0.008) for x in (-0.128, 0.128)),
    ]


def _arms() -> list[Blob]:
    return [
        *_limbs("clavicle", "arm", (0.045, 0.052), blend=0.03),
        *_limbs("arm", "forearm", (0.052, 0.037), blend=0.01),
        *_limbs("forearm", "hand", (0.04, 0.026), blend=0.01),
    ]


def _hands() -> list[Blob]:
    palms = [blob for f in FINGERS for blob in _limbs("hand", f"{f}_1", (0.018, 0.014), 0.012)]
    fingers = [b for f in FINGERS for b in _limbs(f"{f}_1", f"{f}_end", (0.0125, 0.0105), 0.003)]
    return palms + fingers


def _legs() -> list[Blob]:
    return [
        *_limbs("thigh", "shin", (0.078, 0.052), 0.01),
        *_limbs("shin", "foot", (0.053, 0.033), 0.01),
    ]


def _face() -> Surface:
    features = []
    for mirror in SIDES.values():
        eye, brow = (0.047, 1.562, 0.1) * mirror, (0.028, 1.605, 0.114) * mirror
        features += [
            wrap([_ball(eye, 0.028)], WHITE, 0.004),
            wrap([_ball(eye + (0.002, 0, 0.022) * mirror, 0.014, 1, 1, 0.6)], PUPIL, 0.0025),
            wrap([Blob(brow, (0.072, 1.603, 0.095) * mirror, (0.007, 0.005))], HAIR, 0.003),
        ]
    smile = [(x, 1.468 + 9 * x * x, 0.113 - 3 * x * x) for x in np.linspace(-0.036, 0.036, 7)]
    lips = [Blob(a, b, (0.0055, 0.0055), blend=1e-4) for a, b in pairwise(smile)]
    return merge([*features, wrap(lips, LIPS, 0.003)])


def _hair() -> Surface:
    quiff = Blob((-0.04, 1.66, 0.065), (0.05, 1.675, 0.07), (0.035, 0.042), blend=0.04)
    cap = wrap([_ball((0, 1.572, -0.004), 0.125), quiff], HAIR, 0.008, gap=0.011)
    return trim(cap, lambda p: 0.8 * (1.565 + 0.62 * p[:, 2] - p[:, 1]))


def _shirt() -> Surface:
    def signed_distance(p: Doubles) -> Doubles:
        sleeve = (np.abs(p) - _head_of("arm.L")) @ _direction(ARM_ANGLE) - 0.16
        collar = 0.098 - np.linalg.norm(p - (0, 1.405, 0), axis=1)
        hems: Doubles = np.max([0.9 - p[:, 1], p[:, 1] - 1.42, sleeve, collar], axis=0)
        return hems

    cloth = trim(wrap([*_trunk(), *_arms()], SHIRT, 0.011, gap=0.019), signed_distance)
    front = cloth.points[(np.abs(cloth.points[:, 0]) < 0.011) & (cloth.points[:, 2] > 0)]
    places = [front[np.abs(front[:, 1] - y).argmin()] * (0, 1, 1) for y in (1.07, 1.15, 1.23)]
    return merge([cloth, *(wrap([_ball(p, 0.012, 1, 1, 0.5)], BRASS, 0.003) for p in places)])


def _shoe(side: str) -> Surface:
    ankle, toes = _head_of(f"foot.{side}"), _head_of(f"toes_end.{side}")
    heel = ankle - (0, 0.055, 0.005)
    blobs = [Blob(heel, toes - (0, 0, 0.025), (0.05, 0.052), (1, 0.85, 1))]
    return wrap([*blobs, Blob(heel, ankle + np.array([0, 0.01, 0]), (0.047, 0.043))], SHOES, 0.008)


def _add_defects(skin: Surface) -> Surface:
    """Flips three faces, duplicates two and adds two with no area, all under the shirt."""
    centres = skin.points[skin.triangles].mean(axis=1)
    chosen = np.linalg.norm(centres - (0, 1.1, 0.09), axis=1).argsort()[:140:20]
    triangles = skin.triangles.copy()
    triangles[chosen[:3]] = triangles[chosen[:3], ::-1]
    extra = [triangles[chosen[3:5]], triangles[chosen[5:]][:, [0, 0, 1]]]
    return replace(skin, triangles=np.vstack([triangles, *extra]))
