"""Small skins with weights in closed form, each sound or with one fault that shows in motion."""

import numpy as np

import osteo
from support import shapes

EYES = {"eye.L": (0.035, 1.68, 0.085), "eye.R": (-0.035, 1.68, 0.085)}
BUST = osteo.Skeleton(
    [(0, 1.2, 0), (0, 1.42, 0), (0, 1.55, 0), (0, 1.61, 0.01), *EYES.values()],
    [-1, 0, 1, 2, 2, 2],
    names=["chest", "neck", "head", "jaw", *EYES],
)


def ramp(values, start, end):
    return np.clip((values - start) / (end - start), 0, 1)


def skin(parts, skeleton):
    """Returns the arguments of `check_weights`, given (mesh, dense weights) pairs."""
    mesh = osteo.Mesh(*shapes.joined(*(part for part, _ in parts)))
    return mesh, osteo.Weights.from_dense(np.vstack([dense for _, dense in parts])), skeleton


def on(skeleton, mesh, rest, **shares):
    """Returns the mesh and dense weights: `shares` by joint, and the remainder on the joint
    `rest`."""
    dense = np.zeros((len(mesh[0]), len(skeleton)))
    for name, share in shares.items():
        dense[:, skeleton.index(name)] = share
    dense[:, skeleton.index(rest)] += 1 - dense.sum(axis=1)
    return mesh, dense


def bust(fault=None, rings=24):
    """Returns (mesh, dense weights) pairs for a head, a trunk, teeth, hair and two eyeballs."""
    head = shapes.ball(0.1, (0, 1.65, 0), rings, 2 * rings)
    trunk = shapes.ball(0.3, (0, 1.2, 0))
    teeth = shapes.ball(0.012, (0, 1.63, 0.08), 6, 8)
    hair = shapes.ball(0.04, (0.03, 1.78, 0), 6, 8)
    _, y, z = head[0].T
    shares = {"jaw": ramp(y, 1.61, 1.59) * ramp(z, 0, 0.03)}
    if fault == "soft skull":
        shares = {"neck": ramp(y, 1.75, 1.6) * 0.45}
    elif fault in ("eye.L", "jaw"):
        shares = {fault: ramp(y, 1.71, 1.73)}
    parts = [on(BUST, head, "head", **shares), on(BUST, trunk, "chest")]
    parts.append(on(BUST, teeth, "head"))
    if fault == "loose teeth":  # The teeth stay with the neck, and the face moves back over them.
        parts[-1] = on(BUST, shapes.ball(0.012, (0, 1.7, 0.066), 6, 8), "neck")
    parts.append(on(BUST, hair, "eye.L" if fault == "eye.L" else "head"))
    return parts + [on(BUST, shapes.ball(0.012, at, 6, 8), name) for name, at in EYES.items()]


def tube_between(radius, start, end, rings=9, closed=False):
    return shapes.moved(shapes.tube(radius, end - start, rings, closed=closed), (0, start, 0))


def bending(mesh, start=0.7, end=1.3):
    """Weights a mesh to `shapes.two_bones()`, blending from A to B between two heights."""
    return on(shapes.two_bones(), mesh, "A", B=ramp(mesh[0][:, 1], start, end))


def cuff(left_behind):
    """Returns the weighted parts of an arm whose open end is tucked into a hand's cuff."""
    arm, hand = tube_between(0.1, 0, 1.5, 31), tube_between(0.104, 1.48, 2, 14)
    lagging = on(shapes.two_bones(), arm, "A", B=0.3 * ramp(arm[0][:, 1], 0.7, 1.3))
    return [lagging if left_behind else bending(arm), bending(hand)]
